"""Categories: which spellings are the same level, and in what order the levels come."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from tenfold.columns.cells import MISSING, NO_VALUE, Cells
from tenfold.columns.describe import describe_categories
from tenfold.columns.kind import Column, Measure, NotPlainError, Reading
from tenfold.columns.number import Number
from tenfold.results.finding import Finding
from tenfold.results.summaries import ColumnSummary
from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.runtime.errors import InputError, ModelFileError
from tenfold.runtime.options import option
from tenfold.runtime.wording import listed, quoted

# Stands in a typed frame for a level that training did not have. No real level has its space.
UNSEEN = " (unseen)"
# Letters that abbreviate a word, and so mean the same in either case.
ABBREVIATIONS = ("y", "n", "m", "f", "t")
LABEL_TYPES: dict[str, Callable[[str], Any]] = {
    "str": str,
    "int": int,
    "float": float,
    "bool": lambda label: label.lower() == "true",
}
PLAIN_NUMBER = r"[+\-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+\-]?[0-9]+)?"
# A spelling that has this share of its level's rows is deliberate, and no slip.
_DELIBERATE_SHARE = 0.2
# So many levels with a capital inside, as in "dQw4", show that a program made them.
_GENERATED_CODES = 20

# Levels that differ only in letter case, each with its number of rows.
Rivals = list[dict[str, int]]


@dataclass(frozen=True)
class Category(Column):
    """A column of levels. A value is a level's position, or else one of two further codes.

    Attributes
    ----------
    spellings
        The other ways in which training spelled its levels, which an ONNX graph has to list.
    label_type
        What a target's labels were in Python: one of `LABEL_TYPES`.

    Examples
    --------
    >>> answer = Category.learn(Cells("answer", ["no", "Yes", "yes ", "yes", "?"]))
    >>> answer.levels, answer.read(Cells("answer", ["YES", "maybe", "?"])).values.tolist()
    (('no', 'yes'), [1, 2, 3])
    """

    levels: tuple[str, ...] = ()
    is_ordered: bool = False
    spellings: tuple[str, ...] = ()
    label_type: str | None = None

    kind = "category"

    @property
    def unseen_code(self) -> int:
        return len(self.levels)

    @property
    def missing_code(self) -> int:
        return len(self.levels) + 1

    @property
    def treatment(self) -> str:
        return "as ranks" if self.is_ordered else "as categories"

    @property
    def gap_treatment(self) -> str:
        return super().gap_treatment if self.is_ordered else "a gap is a category of its own"

    @classmethod
    def recognises(cls, cells: Cells) -> bool:
        return True

    @classmethod
    def learn(
        cls,
        cells: Cells,
        missing: Collection[str] | None = None,
        tell_apart: Callable[[Rivals], bool] | None = None,
    ) -> Self:
        """Give each level its commonest spelling.

        `missing` are the spellings of no value, and `tell_apart` may know of a further reason to
        keep apart levels that differ only in letter case.
        """
        absent = set(_missing_spellings(cells.texts) if missing is None else missing)
        level_of = {text: tidied(text) for text in cells.texts if text not in absent}
        levels = set(level_of.values())
        if len(set(map(_key, levels))) < len(levels):
            rivals = _rivals(cells, level_of)
            deliberate = [own for own in map(_deliberate, rivals) if own]
            is_told_apart = bool(deliberate and tell_apart and tell_apart(deliberate))
            if not (is_told_apart or _case_matters(deliberate, levels)):
                levels -= {level for own in rivals for level in list(own)[1:]}
        return cls(cells.name, levels=_in_order(levels), spellings=_other_spellings(cells, levels))

    @classmethod
    def with_order(cls, cells: Cells, order: Sequence[str]) -> Self:
        """Take the levels in the given order, which must hold every value."""
        levels = tuple(tidied(str(level)) for level in order)
        if len(set(levels)) < len(levels) or "" in levels or isinstance(order, str):
            raise InputError(
                f"{option('order')} for {quoted(cells.name)} must list each level once, "
                f"got {listed(levels, 20)}."
            )
        column = cls(cells.name, levels=levels, is_ordered=True)
        is_unknown = column.codes_of(cells.texts) == column.unseen_code
        if unknown := dict.fromkeys(compress(cells.texts, is_unknown)):
            raise InputError(
                f"{option('order')} for {quoted(cells.name)} lacks {listed(unknown, 10)}. "
                "List every level, from low to high."
            )
        return replace(column, spellings=_other_spellings(cells, levels))

    def with_levels(self, kept: Iterable[str]) -> Self:
        """Return the column with only some of its levels, and no trace of the others."""
        levels = tuple(kept)
        codes = [self.missing_code, *(self._positions[level] for level in levels)]
        is_kept = np.isin(self.codes_of([text.strip() for text in self.spellings]), codes)
        return replace(self, levels=levels, spellings=tuple(compress(self.spellings, is_kept)))

    def notices(self) -> list[Finding]:
        if self.is_ordered:
            return []
        merged = set(map(tidied, self.spellings)).difference(self.levels, NO_VALUE)
        if not merged and len(set(map(str.lower, self.levels))) == len(self.levels):
            return []
        names = [*self.levels, *merged]
        keys = list(map(_key, names))
        counts = Counter(keys)
        rivals = sorted(pair for pair in zip(keys, names, strict=True) if counts[pair[0]] > 1)
        if merged:
            outcome = "were merged where they differ only in letter case or a final dot or .0"
        else:
            outcome = "were kept apart, as letter case seems to distinguish them"
        message = f"In {quoted(self.name)}, {listed((name for _, name in rivals), 6)} {outcome}."
        return [Finding("letter_case", message, (self.name,))]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {level: position for position, level in enumerate(self.levels)}

    @cached_property
    def blank_code(self) -> int:
        """pandas blanks the levels NA and None. Where training had no blank, a blank is that."""
        lost = [level for level in ("NA", "None") if level in self._positions]
        if len(lost) == 1 and self.missing_share == 0:
            return self._positions[lost[0]]
        return self.missing_code

    def codes_of(self, texts: Sequence[str]) -> Ints:
        """Return the level that each trimmed text spells. A looser spelling must fit only one.

        >>> Category("x", levels=("male", "2", "01400", "07", "007")).codes_of(
        ...     ["Male", "2.0", "1400", "7", "NA"]
        ... ).tolist()
        [0, 1, 2, 5, 6]
        """
        codes = np.array([self._positions.get(text, -1) for text in texts], dtype=np.int32)
        for place in np.flatnonzero(codes < 0).tolist():
            codes[place] = self._loose_code(texts[place])
        return codes

    def _loose_code(self, text: str) -> int:
        if not text:
            return self.blank_code
        if text in MISSING:
            # "na" spells the level NA, if there is one, but not the level Na.
            return self._positions.get(text.upper(), self.missing_code)
        level = tidied(text)
        if level in self._positions:
            return self._positions[level]
        for key_of in (_key, _digits_key, _value_key):
            index = self._index(key_of)
            if index and (code := index.get(key_of(level))) is not None:
                return code
        return self.unseen_code

    @cached_property
    def _indexes(self) -> dict[Callable[[str], object], dict[object, int]]:
        return {}

    def _index(self, key_of: Callable[[str], object]) -> dict[object, int]:
        """Return the levels' positions by a key, without any key that two levels share."""
        if key_of not in self._indexes:
            keys = list(map(key_of, self.levels))
            counts = Counter(keys)
            self._indexes[key_of] = {
                key: code for code, key in enumerate(keys) if counts[key] == 1 and key is not None
            }
        return self._indexes[key_of]

    def read(self, cells: Cells) -> Reading:
        codes = cells.spread(self.codes_of(cells.texts))
        return Reading(codes, {"unseen_category": codes == self.unseen_code})

    def read_one(self, cell: object) -> int:
        if cell is None:
            return self.blank_code
        if isinstance(cell, str) and cell in self._positions:
            return self._positions[cell]
        if type(cell) is int and str(cell) in self._positions:
            return self._positions[str(cell)]
        raise NotPlainError

    def is_missing(self, value: float | str | None) -> bool:
        return value == self.missing_code

    def series(self, values: Array) -> pl.Series:
        """The type has the level `UNSEEN` only if some cell needs it."""
        levels = [*self.levels, UNSEEN] if np.any(values == self.unseen_code) else [*self.levels]
        choices = pl.Series(self.name, levels, dtype=pl.String)
        return choices.cast(pl.Enum(choices)).extend_constant(None, 2).gather(values)

    def values(self, series: pl.Series) -> Ints:
        assert isinstance(series.dtype, pl.Enum)
        labels = series.dtype.categories.to_list()
        codes = [self._positions.get(label, self.unseen_code) for label in labels]
        places = series.to_physical().cast(pl.Int64).fill_null(len(labels)).to_numpy()
        return np.array([*codes, self.missing_code], dtype=np.int32)[places]

    def numbers(self, series: pl.Series) -> Floats:
        codes = self.values(series)
        return np.where(codes == self.missing_code, np.nan, codes)

    def from_numbers(self, numbers: Floats) -> pl.Series:
        return self.series(np.nan_to_num(numbers, nan=self.missing_code).astype(np.int32))

    @property
    def measures(self) -> list[Measure]:
        return [Measure(self, "rank")] if self.is_ordered else []

    def measure(self, values: Sequence[Any] | Array) -> list[ArrayLike]:
        if not self.is_ordered:
            return []
        return [np.where(np.less(values, self.unseen_code), values, np.nan)]

    def summarise(
        self, series: pl.Series, quantiles: Sequence[float], stop_words: Collection[str]
    ) -> ColumnSummary | None:
        return describe_categories(series, ordered=self.is_ordered)

    def labels(self) -> Array:
        """Return the levels in the type that they came in, or the plainest that spells them."""
        name = self.label_type or _plainest_type(self.levels)
        typed = list(map(LABEL_TYPES[name], self.levels))
        return np.array(typed, dtype=object if name == "str" else None)

    def check(self) -> None:
        if len({*self.levels, UNSEEN}) != len(self.levels) + 1:
            raise ModelFileError("a level is repeated")
        if self.label_type not in (None, *LABEL_TYPES):
            raise ModelFileError("a label's type is unknown")


def tidied(text: str) -> str:
    """Return text with single spaces and composed letters, which is how a level is spelled."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def _key(level: str) -> str:
    """Return what spellings of one level share. A frame with gaps writes 1 as 1.0."""
    key = unicodedata.normalize("NFKC", level).lower()
    if key.endswith((".", ".0")):
        return re.sub(r"^(-?[0-9]+)\.0$|([^\W\d_])\.$", r"\1\2", key)
    return key


def _digits_key(level: str) -> str:
    """Return what is left of a code when a spreadsheet or pandas has taken it for a number."""
    key = _key(level).removeprefix("'")
    key = {"true": "1", "false": "0"}.get(key, key)
    key = re.sub(r"^\+?0*([0-9]+(?:[.,][0-9]+)?)$", r"\1", key)
    return re.sub(r"^(-?[0-9]+)(?:[.,]0+|(\.[0-9]*[1-9])0+)$", r"\1\2", key)


def _value_key(level: str) -> float | None:
    """Return the number that a level spells, such as 1e3 or 10%, unless a float would round it."""
    if re.search("[0-9]{16}", level) and level.isdecimal():
        return None
    if re.fullmatch(PLAIN_NUMBER, level):
        return float(level)
    if not re.fullmatch(r"\W*[0-9][0-9\W]*", level):
        return None
    readings = Number("", units=("", "%")).parse(Cells("", [level]))
    value = float(readings.values(".")[0])
    is_bound = np.any(readings.remarks.get("bounds", False))
    return None if np.isnan(value) or is_bound else value


def _missing_spellings(texts: Sequence[str]) -> list[str]:
    """Return the spellings of a missing value. NA is a region beside EU, and - a sign beside +.

    >>> "NA" in _missing_spellings(["EU", "NA", "AS"])
    False
    """
    missing = list(MISSING)
    if "-" in texts and "+" in texts:
        missing.remove("-")
    if "NA" in texts:
        others = set(texts).difference(MISSING)
        codes = {text for text in others if re.fullmatch("[A-Z]{2,5}", text)}
        if len(codes - {"YES", "TRUE", "FALSE"}) > 0.8 * len(others):
            missing.remove("NA")
    return missing


def _other_spellings(cells: Cells, levels: Collection[str]) -> tuple[str, ...]:
    spellings = set(cells.untrimmed).difference(levels)
    return tuple(sorted({text.strip(" ") for text in spellings}.difference(levels, MISSING)))


def _in_order(levels: Collection[str]) -> tuple[str, ...]:
    ordered = pl.Series(list(levels), dtype=pl.String).sort().to_list()
    if all(re.fullmatch(PLAIN_NUMBER, level) for level in ordered):
        ordered.sort(key=float)
    return tuple(ordered)


def _rivals(cells: Cells, level_of: dict[str, str]) -> Rivals:
    """Return the sets of levels that share a key, each with its commonest spelling first."""
    by_key: dict[str, Counter[str]] = defaultdict(Counter)
    for text, count in zip(cells.texts, cells.counts.tolist(), strict=True):
        if text in level_of:
            by_key[_key(level_of[text])][level_of[text]] += count
    sets = (own for own in by_key.values() if len(own) > 1)
    return [dict(sorted(own.items(), key=lambda pair: (-pair[1], pair[0]))) for own in sets]


def _deliberate(rivals: dict[str, int]) -> dict[str, int]:
    """Return the common spellings of a level, if there are several that differ in their letters."""
    least = _DELIBERATE_SHARE * sum(rivals.values())
    common = {level: count for level, count in rivals.items() if count >= least}
    return common if len({level.removesuffix(".") for level in common}) > 1 else {}


def _case_matters(deliberate: Rivals, levels: Collection[str]) -> bool:
    """Recognise codes such as a and A, AA and Aa, or mW and MW, as against careless typing."""
    n_generated = sum(" " not in level and "aA" in _cases(level) for level in levels)
    if n_generated > max(len(levels) / 4, _GENERATED_CODES):
        return True
    # "iPhone" beside "iphone" is a slip, but "aB" beside "Ab" is not, nor are several like "khId".
    n_humped = 0
    for spellings in deliberate:
        key = _key(next(iter(spellings)))
        is_letter = len(key) == 1 and key not in ABBREVIATIONS
        is_doubled = len(key) == 2 and key[0] == key[1]
        cases = list(map(_cases, spellings))
        if (key.isalpha() and (is_letter or is_doubled)) or {"aA", "aAa", "aAA"} & set(cases):
            return True
        n_humped += any(re.match("a+A", own) for own in cases)
    return n_humped > 1


def _cases(text: str) -> str:
    """Write each small letter as a, each capital as A, and anything else as a dash."""
    return "".join("a" if letter.islower() else "A" if letter.isupper() else "-" for letter in text)


def _plainest_type(labels: Sequence[str]) -> str:
    if sorted(label.lower() for label in labels) == ["false", "true"]:
        return "bool"
    for number in (int, float):
        try:
            if all(str(number(label)) == label for label in labels):
                return number.__name__
        except ValueError:
            continue
    return "str"
