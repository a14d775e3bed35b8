"""One column's cells as they came, from a file, a frame or records, in the form that kinds read."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from numbers import Real

import numpy as np
import polars as pl

from tenfold.columns.names import words_of
from tenfold.columns.shapes import Shape, shapes_of
from tenfold.runtime.arrays import Array, Bools, Floats, Ints
from tenfold.runtime.lazy import lazy

# So many cells show a column's kind, and are quick to look at in Python.
SAMPLE_SIZE = 1000
# Python searches so many cells in the time that polars takes to start a query.
_MOST_LINES = 2000
_ISO_FORMATS = {10: "%Y-%m-%d", 19: "%Y-%m-%d %H:%M:%S"}


def _in_any_case(*words: str) -> list[str]:
    return sorted({form for word in words for form in (word, word.lower(), word.upper())})


MISSING = _in_any_case(
    "", "NA", "N/A", "n.a.", "#N/A", "<NA>", "NaN", "NaT", "Null", "?", "-", "\\N"
)
# "None" or "missing" can be a category, but not a number or a date.
NO_VALUE = MISSING + _in_any_case("None", "Missing", "Na", "Nan", ".", "..", "--", "–", "—")


@dataclass(frozen=True)
class Source:
    """Where cells come from.

    Attributes
    ----------
    row_numbers
        The rows' positions among the source's records, from 1.
    is_new
        Whether these are new rows for a trained model.
    separator, is_sheet
        The separator of a text file; whether the source is a workbook.
    styles
        The styles that the user gave, by option: "decimal" and "date_order".
    """

    row_numbers: Ints
    is_new: bool = False
    separator: str | None = None
    is_sheet: bool = False
    styles: Mapping[str, str | None] = field(default_factory=dict)


class Cells:
    """A column of records, whose values are None or of one type.

    A kind reads `texts`, the different spellings, and `spread`s the results over the rows. Where
    the source held amounts, `numbers` or `moments` has them and nothing needs to be parsed.
    """

    zone: str | None = None

    def __init__(self, name: str, values: Sequence[object], source: Source | None = None) -> None:
        self.name = name
        self.source = source or Source(np.arange(1, len(values) + 1))
        self._values = values

    def __len__(self) -> int:
        return len(self.source.row_numbers)

    @lazy
    def dtype(self) -> pl.DataType:
        return dtype_of(next((value for value in self._values if value is not None), ""))

    @lazy
    def numbers(self) -> Floats | None:
        """The cells as numbers, and durations as seconds, if they all came as such."""
        if self.dtype == pl.String:
            return None
        return np.array([_as_number(value) for value in self._values])

    @lazy
    def moments(self) -> Floats | None:
        """The cells as seconds since 1970 on their own clock, if they all came as dates."""
        return None

    @lazy
    def offsets(self) -> Floats | None:
        """The seconds by which `moments` are ahead of UTC, if they came with a zone."""
        return None

    @lazy
    def untrimmed(self) -> list[str]:
        """The spellings as they came. A cell without a value is spelled as nothing."""
        return list(map(spelled, self._values))

    @lazy
    def texts(self) -> list[str]:
        return list(map(str.strip, self.untrimmed))

    @lazy
    def places(self) -> Ints:
        """Each row's position among the `texts`."""
        return np.arange(len(self))

    @lazy
    def counts(self) -> Ints:
        """The number of rows that have each of the `texts`."""
        return np.bincount(self.places, minlength=len(self.texts))

    @lazy
    def shapes(self) -> list[Shape]:
        return shapes_of(self.texts)

    @lazy
    def words(self) -> list[str]:
        """The words of the column's name."""
        return words_of(self.name)

    @lazy
    def is_filled(self) -> Bools:
        """Mark the rows that hold something, among amounts."""
        absent = set(NO_VALUE)
        return self.spread(np.array([text not in absent for text in self.texts], dtype=bool))

    def spread(self, by_text: Array) -> Array:
        """Give each row the entry of its spelling."""
        return by_text[self.places]

    def parse(self, read_shape: Callable[[Shape], Floats | None]) -> Floats:
        """Return each row's value from a function that reads a shape, or NaN where it cannot."""
        values = np.full(len(self.texts), np.nan)
        for shape in self.shapes:
            if (found := read_shape(shape)) is not None:
                values[shape.positions] = found
        return self.spread(values)

    def at(self, rows: Ints) -> list[str]:
        """Return the text of the cells at some positions."""
        return [self.texts[place] for place in self.places[rows]]

    def first(self, is_chosen: Bools) -> tuple[str, int]:
        """Return the text and the row number of the first marked cell, for a message."""
        row = np.flatnonzero(is_chosen)[:1]
        return self.at(row)[0], int(self.source.row_numbers[row[0]])

    @lazy
    def lines(self) -> str:
        """The cells, or many from all over a long column, each on a line."""
        return "\n".join(self.texts)

    def any_match(self, pattern: str) -> bool:
        """Say whether a pattern is found in some cell."""
        return bool(re.search(pattern, self.lines, re.MULTILINE))

    @lazy
    def has_points(self) -> bool:
        return self.any_match(r"\.")

    @lazy
    def sample(self) -> "Cells":
        """Some of the filled cells, from all over the column."""
        rows = np.flatnonzero(self.is_filled)
        if len(rows) > SAMPLE_SIZE:
            rows = np.random.default_rng(0).choice(rows, SAMPLE_SIZE, replace=False)
        source = replace(self.source, row_numbers=self.source.row_numbers[rows])
        return Cells(self.name, self.at(rows), source)


class SeriesCells(Cells):
    """A column of a file or a frame. Polars does what touches every row of it."""

    def __init__(self, series: pl.Series, source: Source | None = None) -> None:
        self.name = series.name
        self.source = source or Source(np.arange(1, len(series) + 1))
        self.zone = getattr(series.dtype, "time_zone", None)
        self._series = series

    @lazy
    def dtype(self) -> pl.DataType:
        return self._series.dtype

    @lazy
    def numbers(self) -> Floats | None:
        """Text counts too, if all of it is numbers as a program writes them."""
        series = self._series
        if self.dtype == pl.String:
            return self._plain_numbers()
        if self.dtype == pl.Duration:
            return series.dt.total_microseconds().to_numpy() / 1e6
        if not (self.dtype.is_numeric() or self.dtype in (pl.Boolean, pl.Null)):
            return None
        # Widened directly, 0.1 would become 0.10000000149, which no CSV of the same table holds.
        if self.dtype == pl.Float32:
            series = series.cast(pl.String)
        return series.cast(pl.Float64).to_numpy()

    def _plain_numbers(self) -> Floats | None:
        # The first cells rule out a column of words before all of it is tried.
        for text in (self._series.head(SAMPLE_SIZE), self._series):
            numbers = text.cast(pl.Float64, strict=False)
            if numbers.null_count() > text.null_count():
                others = text.filter(numbers.is_null())
                if without(others, NO_VALUE).count():
                    return None
        return numbers.to_numpy()

    @lazy
    def moments(self) -> Floats | None:
        """Text counts too, if all of it is dates as a program writes them."""
        if self.dtype in (pl.Date, pl.Datetime):
            return as_seconds(self._series)
        if self.dtype != pl.String or self.numbers is not None:
            return None
        text = self._distinct.str.replace("T", " ", literal=True)
        for length, layout in _ISO_FORMATS.items():
            if ((text.str.len_bytes() == length) & (text.str.slice(4, 1) == "-")).all():
                dates = text.str.to_datetime(layout, time_unit="us", strict=False, cache=False)
                if not dates.has_nulls():
                    return self.spread(np.append(as_seconds(dates), np.nan))
        return None

    @lazy
    def offsets(self) -> Floats | None:
        if self.zone is None:
            return None
        return np.round(self.moments - self._series.dt.epoch("us").to_numpy() / 1e6)

    @lazy
    def _text(self) -> pl.Series:
        return as_text(self._series)

    @lazy
    def _distinct(self) -> pl.Series:
        return filled(self._text.unique(maintain_order=True))

    @lazy
    def untrimmed(self) -> list[str]:
        return [*self._distinct.to_list(), ""]

    @lazy
    def places(self) -> Ints:
        codes = self._text.cast(pl.Enum(self._distinct)).to_physical().cast(pl.Int32)
        if codes.has_nulls():
            codes = codes.fill_null(len(self._distinct))
        return codes.to_numpy()

    def at(self, rows: Ints) -> list[str]:
        return [(text or "").strip() for text in as_text(self._series.gather(rows)).to_list()]

    @lazy
    def lines(self) -> str:
        text = self._text
        if len(self) >= _MOST_LINES:
            text = text.gather_every(len(self) // _MOST_LINES + 1)
        return "\n".join(filter(None, text.to_list()))

    def any_match(self, pattern: str) -> bool:
        if super().any_match(pattern):
            return True
        return len(self) >= _MOST_LINES and bool(self._text.str.contains(pattern).any())


def dtype_of(value: object) -> pl.DataType:
    """Return the type that a record's value counts as. A date or a time is read from its text."""
    if isinstance(value, bool | np.bool_):
        return pl.Boolean()
    if isinstance(value, timedelta | np.timedelta64):
        return pl.Duration()
    return pl.Float64() if isinstance(value, Real) else pl.String()


def _as_number(value: object) -> float:
    if isinstance(value, timedelta | np.timedelta64):
        return float(np.timedelta64(value) / np.timedelta64(1, "s"))
    if isinstance(value, bool | np.bool_):
        return float(value)
    return float(spelled(value) or "nan")


def spelled(value: object) -> str:
    """Spell a record's value as `as_text` spells a column of such values."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, list | tuple | set | np.ndarray):
        return ";".join(map(str, value))
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, timedelta | np.timedelta64):
        value = _as_number(value)
    if isinstance(value, float | np.floating):
        return str(value).removesuffix(".0")
    return str(value).removesuffix(" 00:00:00")


def as_text(values: pl.Series) -> pl.Series:
    """Spell values as a CSV file would, with no decimals on whole numbers.

    >>> as_text(pl.Series([1.0, 2.5, float("nan")])).to_list()
    ['1', '2.5', None]
    """
    if values.dtype == pl.Duration:
        values = values.dt.total_microseconds() / 1e6
    if values.dtype.is_float():
        return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if values.dtype == pl.Datetime:
        text = values.dt.cast_time_unit("us").cast(pl.String)
        return text.str.replace(r"( 00:00:00)?\.0+$", "")
    if values.dtype == pl.Time:
        return values.dt.to_string("%H:%M:%S%.f")
    return values.cast(pl.String)


def as_seconds(dates: pl.Series) -> Floats:
    """Return seconds since 1970 on the dates' own clock, so that an hour is the one they show."""
    if getattr(dates.dtype, "time_zone", None):
        dates = dates.dt.replace_time_zone(None)
    return dates.cast(pl.Datetime("us"), strict=False).to_physical().to_numpy() / 1e6


def without(text: pl.Series, spellings: list[str]) -> pl.Series:
    """Trim the cells, and make null those spelled as one of `spellings`."""
    text = text.str.strip_chars()
    absent = text.is_in(spellings)
    return text.zip_with(~absent, pl.Series([None], dtype=pl.String)) if absent.any() else text


def filled(cells: pl.Series) -> pl.Series:
    """Drop the nulls. That runs a query, which a wide table would wait for in each column."""
    return cells.drop_nulls() if cells.has_nulls() else cells
