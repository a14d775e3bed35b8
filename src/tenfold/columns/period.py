"""Years, halves, quarters, months and weeks, as spreadsheets, offices and programs spell them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any, ClassVar, Literal, Self, get_args

import numpy as np
import polars as pl

from tenfold.columns.amount import Readings
from tenfold.columns.calendar import (
    DAY,
    MONTH_NAMES,
    WEEK,
    WORD,
    day_starts,
    first_mondays,
    is_likely_year,
    month_number,
)
from tenfold.columns.cells import Cells
from tenfold.columns.date import DATE_NAMES, Date
from tenfold.columns.kind import NotPlainError
from tenfold.columns.moment import CALENDAR, CYCLES, Moment, Part, as_datetime
from tenfold.columns.names import is_id_name, says
from tenfold.columns.number import Number
from tenfold.columns.shapes import Shape
from tenfold.columns.ticks import MONTHS
from tenfold.runtime.arrays import Floats, Ints
from tenfold.runtime.errors import ModelFileError

Step = Literal["year", "half", "quarter", "month", "week"]
_MONTHS_IN = {"year": 12, "half": 6, "quarter": 3, "month": 1}

# The patterns match shapes, in which every digit is a 9. `number` counts within the year.
_GAP = r"[\-_ /:.,']{0,2}"
_YEAR = r"(?:[fc]y ?)?(?P<year>9999)"
_ANY_YEAR = r"(?:[fc]y ?)?(?P<year>9999|99)"
_SPAN = rf"{_YEAR}[\-/](?P<next>9999|99)"
_NAME = rf"(?P<name>{WORD}\.?)"


def _lettered(letters: str, digits: str) -> tuple[str, ...]:
    """Return the forms 1990Q1, Q1 1990, Q1-90 and 1Q90, with the letters of a step."""
    mark = f"(?:{letters})"
    number = f"(?P<number>{digits})"
    return (
        rf"{_YEAR}{_GAP}{mark} ?{number}",
        rf"{mark} ?{number}{_GAP}{_YEAR}",
        rf"{mark}{number}(?:[\-']| '?|(?=f)){_ANY_YEAR}",
        rf"{number}(?:st|nd|rd|th|\.)? ?{mark}{_GAP}(?:of )?{_YEAR}",
    )


_FORMS: dict[Step, tuple[str, ...]] = {
    "year": (_SPAN, r"(?:[fc]y|yr) ?(?P<year>9999|99)", r"(?P<year>9999)年"),
    "half": _lettered("h|s|half", "9"),
    "quarter": (
        *_lettered("q|k|t|qtr|quarter|quartal", "9"),
        r"(?P<number>9)q(?P<year>99)",
        rf"{_SPAN}{_GAP}q(?P<number>9)",
        rf"q(?P<number>9){_GAP}{_SPAN}",
        # 1990:1 and the Dutch 1990KW01 are a month and a week only beside a number over 4.
        r"(?P<year>9999):(?P<number>9)",
        r"(?P<year>9999)kw(?P<number>99)",
    ),
    "month": (
        *_lettered("mm?|month", "99?"),
        r"(?P<year>9999)[\-_/:](?P<number>99?)",
        r"(?P<year>9999)年(?P<number>99?)月",
        r"(?P<number>99?)[\-/.](?P<year>9999)",
        rf"(?P<year>9999){_GAP}{_NAME}",
        rf"{_NAME}(?: de |{_GAP})(?P<year>9999)",
        rf"{_NAME}(?:-| ?')(?P<year>99)",
    ),
    "week": (
        *_lettered("w|wk|week|[kc]w", "99?"),
        # pandas gives a week's first and last day.
        r"(?P<year>9999)-(?P<month>99)-(?P<day>99)/(?P<end>9999-99-99)",
    ),
}
# Without a letter, as in 199001 or 1990-52, only the column's name tells the step.
_YEAR_NAMES = r"years?|yr|yyyy|fy|fyear|jahr|jaar|ann[eé]e|a[nñ]o|anno|år"
_MONTH_NAMES = r".*month|(?:year)?mon|mth|yyyymm|ym|mes|mois|monat"
_ANY_NAMES = rf"{DATE_NAMES}|period[eo]?|time"
_COMPACT: dict[Step, tuple[str, str]] = {
    "week": (r".*week|wk|yyyyww", r"(?P<year>9999)(?:[\-_/ ]|(?=99))(?P<number>99?)"),
    "quarter": (r".*quarter|.*qtr|yyyyq|yq", r"(?P<year>9999)[\-_/ .]?(?P<number>9)"),
    "month": (rf"{_MONTH_NAMES}|{_ANY_NAMES}", r"(?P<year>9999)(?P<number>99)"),
}
_USUAL_TEMPLATES: dict[Step, str] = {
    "year": "<year>",
    "half": "<year>H<number>",
    "quarter": "<year>Q<number>",
    "month": "<year>-<padded>",
    "week": "<year>-W<padded>",
}
# Twelve names in a few styles, and some strays. Codes such as 7590-VHVEG have many more shapes.
_MOST_SHAPES = 100
_SATURDAY = 5
_SUNDAY = 6


@dataclass(frozen=True)
class Year(Number):
    """Years that are written as plain numbers, and stay those numbers."""

    kind = "period"
    is_time = True
    directions = ("earlier", "later")

    @classmethod
    def recognises(cls, cells: Cells) -> bool:
        """The name must end in the word: "model year" is a time, and "year built" an age."""
        is_named = says(cells.words[-1:], _YEAR_NAMES) or says(["".join(cells.words)], _ANY_NAMES)
        if not is_named or cells.numbers is None:
            return False
        years = cells.numbers[~np.isnan(cells.numbers)]
        return len(years) > 0 and bool(is_likely_year(years).all())

    def roughly(self, value: float, step: float | None = None) -> str:
        return self.spell(np.floor(value))


@dataclass(frozen=True)
class Period(Moment):
    """A column of periods, each of which is held as the moment at which it starts.

    Attributes
    ----------
    template
        How training spelled a period, with each field's name in angle brackets.
    month_names
        The names of the twelve months as training spelled them, where it had names.

    Examples
    --------
    >>> cells = Cells("when", ["Q4 1999", "Q1 2000"])
    >>> quarter = Period.learn(cells)
    >>> quarter.step, quarter.spell(quarter.read(cells).values[1] + 100 * 86_400)
    ('quarter', 'Q2 2000')
    """

    step: Step = "month"
    template: str = _USUAL_TEMPLATES["month"]
    month_names: tuple[str, ...] = ()

    kind = "period"
    parts: ClassVar[Mapping[str, Part]] = {
        "month": CALENDAR["month"],
        **{name: part for name, part in CYCLES.items() if name.startswith("time of year")},
    }

    @classmethod
    def recognises(cls, cells: Cells) -> bool:
        if cells.numbers is not None:
            is_named = any(says(cells.words, names) for names, _ in _COMPACT.values())
            if not is_named or is_id_name(cells.name) or not np.any(cells.numbers > 10_000):
                return False
        elif cells.dtype not in (pl.String, pl.Categorical) or cells.moments is not None:
            return False
        sample = cells.sample
        if not 0 < len(sample.shapes) <= _MOST_SHAPES:
            return False
        named = _named_step(cells)
        n_matched = (sum(len(s.cells) for s, _ in _matches(sample, step, named)) for step in _FORMS)
        # A few dates among periods are read, but dates with a few periods among them are dates.
        if 2 * max(n_matched) <= len(sample) or _are_days(cells):
            return False
        return cls.try_reading(cells) is not None

    @classmethod
    def learn(cls, cells: Cells) -> Self:
        """Take the step that reads most cells, or for dates the longest that keeps them apart."""
        drafts = [cls._with_step(cells, step) for step in get_args(Step)]
        counts = [np.sum(~np.isnan(draft._written(cells))) for draft in drafts]
        if not any(counts):
            distinct = [len(np.unique(draft.parse(cells).values())) for draft in drafts]
            return drafts[int(np.argmax(distinct))]
        # 2011-12 is a financial year beside 2010-11, and a month by itself.
        if counts[0] == max(counts) and len(set(cells.sample.texts)) == 1:
            counts[0] -= 0.5
        # 2024-01 to 2024-12 could be months, unless the column is called a week.
        if _named_step(cells) == "week":
            counts[-1] += 0.5
        return drafts[int(np.argmax(counts))]

    @classmethod
    def _with_step(cls, cells: Cells, step: Step) -> Self:
        matches = list(_matches(cells, step, _named_step(cells)))
        column = cls(cells.name, step=step, template=_USUAL_TEMPLATES[step])
        if not matches:
            return column
        return replace(
            column,
            last_year=cls._learn_century(cells, matches),
            template=_template(matches),
            month_names=_month_names(matches),
        )

    def parse(self, cells: Cells) -> Readings:
        """A spreadsheet turns Jan-90 into a date, so a date stands for the period that it is in."""
        if cells.moments is not None:
            return Readings.of_numbers(self, cells, self._starts(cells.moments))
        starts = self._written(cells)
        if np.any(np.isnan(starts) & cells.is_filled):
            dates = Date(self.name, last_year=self.last_year, in_utc=True).parse(cells)
            days = np.where(dates.is_disputed, np.nan, dates.values())
            starts = np.where(np.isnan(starts), self._starts(days), starts)
        return Readings.of_texts(self, cells, {"": starts})

    def _written(self, cells: Cells) -> Floats:
        """Return the starts of the cells that are spelled as periods of this step."""
        is_compact = cells.source.is_new or self.step == _named_step(cells)

        def starts_of(shape: Shape) -> Floats | None:
            match = _match(shape, self.step, is_compact)
            return self._shape_starts(shape, match) if match else None

        return cells.parse(starts_of)

    def _shape_starts(self, shape: Shape, match: re.Match[str]) -> Floats:
        fields = match.groupdict()
        years = self._years(shape, match)
        years[~is_likely_year(years)] = 0
        numbers = shape.numbers(match, "number", default=1)
        if "name" in fields:
            numbers[:] = month_number(fields["name"]) or 0
        if "next" in fields:
            is_following = shape.numbers(match, "next") == (years + 1) % 10 ** len(fields["next"])
            years[~is_following] = 0
        if "day" in fields:
            return day_starts(years, shape.numbers(match, "month"), shape.numbers(match, "day"))
        if self.step == "week":
            return _week_starts(years, numbers)
        return day_starts(years, (numbers - 1) * _MONTHS_IN[self.step] + 1)

    def _starts(self, moments: Floats) -> Floats:
        """Return the start of the period that each moment lies in."""
        if self.step == "week":
            # Weeks that were given by their days start on the weekday of the earliest.
            first = self.low if "<day>" in self.template and self.low is not None else -3 * DAY
            return moments - (moments - first) % WEEK
        months = MONTHS.numbers(np.nan_to_num(moments))
        months -= months % _MONTHS_IN[self.step]
        return np.where(np.isnan(moments), np.nan, day_starts(months // 12 + 1970, months % 12 + 1))

    def read_one(self, cell: object) -> float:
        if cell is not None:
            raise NotPlainError
        return super().read_one(cell)

    def _spell(self, value: Any) -> str:
        start = as_datetime(value)
        year = start.year
        if self.step != "week":
            number = (start.month - 1) // _MONTHS_IN[self.step] + 1
        elif "<day>" in self.template:
            number = start.month
        elif start.weekday() == _SATURDAY:
            year = (start - timedelta(days=7)).year
            number = 53
        elif start.weekday() == _SUNDAY:
            year = (start + timedelta(days=7)).year
            number = 0
        else:
            year, number, _ = start.isocalendar()
        fields = {
            "year": str(year),
            "short year": f"{year % 100:02}",
            "next": str(year + 1),
            "short next": f"{(year + 1) % 100:02}",
            "number": str(number),
            "padded": f"{number:02}",
            "name": (self.month_names or MONTH_NAMES)[start.month - 1],
            "month": f"{start.month:02}",
            "day": f"{start.day:02}",
            "end": str(np.datetime64(start.date()) + 6),
        }
        return re.sub("<([a-z ]+)>", lambda field: fields.get(field[1], ""), self.template)

    def roughly(self, value: float, step: float | None = None) -> str:
        return self.spell(self._starts(np.array([value]))[0])

    def ticks(self, low: float, high: float) -> dict[float, str]:
        starts = np.unique(self._starts(np.array(list(super().ticks(low, high)))))
        return {start: self.spell(start) for start in starts[starts >= low].tolist()}

    def bins(self, values: Floats) -> tuple[list[str], Ints]:
        _, codes = super().bins(values)
        members = (values[codes == code] for code in range(codes.max() + 1))
        ends = (dict.fromkeys(map(self.spell, (own.min(), own.max()))) for own in members)
        return [" to ".join(pair) for pair in ends], codes

    def check(self) -> None:
        super().check()
        if len(self.month_names) not in (0, len(MONTH_NAMES)):
            raise ModelFileError("a month has no name")


def _named_step(cells: Cells) -> Step | None:
    """Return the step that the column's name gives to digits alone."""
    return next((step for step, (names, _) in _COMPACT.items() if says(cells.words, names)), None)


def _match(shape: Shape, step: Step, is_compact: bool) -> re.Match[str] | None:
    forms = _FORMS[step]
    if is_compact and step in _COMPACT:
        forms = (*forms, _COMPACT[step][1])
    matches = (re.fullmatch(form, shape.text, re.IGNORECASE) for form in forms)
    return next(filter(None, matches), None)


def _matches(cells: Cells, step: Step, named: Step | None) -> Iterator[tuple[Shape, re.Match[str]]]:
    for shape in cells.shapes:
        if match := _match(shape, step, step == named):
            yield shape, match


def _week_starts(years: Floats, weeks: Floats) -> Floats:
    """Return the Monday of each ISO week.

    Other systems have a week 0, and a week 53 in more years. Those few days must not become the
    week beside them, so they are put on the Sunday and the Saturday before week 1.
    """

    first = first_mondays(years)
    following = first_mondays(years + 1)
    starts = np.where(weeks == 0, first - DAY, first + (weeks - 1) * WEEK)
    starts = np.where(starts == following, following - 2 * DAY, starts)
    return np.where(weeks <= 53, starts, np.nan)


def _are_days(cells: Cells) -> bool:
    """Recognise Jan-01 to Jan-31 as the days of a month, and not as thirty years."""
    numbers = set()
    for shape in cells.shapes:
        if match := re.fullmatch(rf"{_NAME}-(?P<day>99)", shape.text, re.IGNORECASE):
            numbers.update(shape.numbers(match, "day").tolist())
    return bool(numbers) and 1 <= min(numbers) <= 3 and 28 <= max(numbers) <= 31


def _template(matches: list[tuple[Shape, re.Match[str]]]) -> str:
    """Return the commonest spelling, with the name of each field in its place."""
    shape, match = max(matches, key=lambda pair: len(pair[0].cells))
    # Months 10 to 12 do not show whether the others have a leading zero.
    has_one_digit = any(own.groupdict().get("number") == "9" for _, own in matches)
    template = shape.text
    for field in sorted(match.groupdict(), key=match.start, reverse=True):
        name = field
        if field in ("year", "next") and len(match[field]) == 2:
            name = f"short {field}"
        elif field == "number" and not has_one_digit:
            name = "padded"
        template = f"{template[: match.start(field)]}<{name}>{template[match.end(field) :]}"
    return template


def _month_names(matches: list[tuple[Shape, re.Match[str]]]) -> tuple[str, ...]:
    """Return the names as they were spelled. A month that training lacked gets its English one."""
    words = [match["name"] for _, match in matches if "name" in match.groupdict()]
    if not words:
        return ()
    seen = {month_number(word): word for word in words}
    length = 3 if max(map(len, words)) <= len("Sept.") else None
    others = [
        name[:length].upper() if words[0].isupper() else name[:length] for name in MONTH_NAMES
    ]
    return tuple(seen.get(number, other) for number, other in enumerate(others, 1))
