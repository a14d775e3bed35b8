"""What a column holds and how it was written, which a model keeps in order to read new rows."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
import polars as pl

from tenfold.runtime.arrays import Array
from tenfold.runtime.errors import ModelFileError

Kind = Literal["number", "category", "text", "date"]
KINDS: tuple[Kind, ...] = get_args(Kind)
# Kinds that the typed frame holds as one of the above, and that a column names as its `form`.
FORMS: dict[str, Kind] = {"time": "number", "duration": "number", "tags": "text"}
LABEL_TYPES: dict[str, Callable[[str], Any]] = {
    "str": str,
    "int": int,
    "float": float,
    "bool": lambda x: x.lower() == "true",
}
DECIMALS = (".", ",")
DATE_ORDERS = ("day-first", "month-first")
# The spare level of new rows' categories. No real level equals it, as levels are trimmed.
UNSEEN = " (unseen)"


def _in_any_case(*words: str) -> list[str]:
    return sorted({form for word in words for form in (word, word.lower(), word.upper())})


MISSING = _in_any_case(
    "", "NA", "N/A", "n.a.", "#N/A", "<NA>", "NaN", "NaT", "Null", "?", "-", "\\N"
)
# "None" or "missing" can be a category, but not a number or a date.
NO_VALUE = MISSING + _in_any_case("None", "Missing", "Na", "Nan", ".", "..", "--", "–", "—")


def _plainest_type(labels: Sequence[str]) -> str:
    if sorted(label.lower() for label in labels) == ["false", "true"]:
        return "bool"
    for number in (int, float):
        with suppress(ValueError):
            if all(str(number(label)) == label for label in labels):
                return number.__name__
    return "str"


@dataclass(frozen=True)
class Column:
    """One column of a typed table.

    Attributes
    ----------
    levels
        A category's levels, or the tags that get a flag.
    decimal, date_order, last_year
        How the training file wrote its values, if it showed that. A year of two digits falls in
        the century that ends with `last_year`.
    low, high
        The range of the values, dates as seconds since 1970.
    table_width, target_position
        For a file without a header: its number of columns, and the target's position from 0.
    form
        "time" is hours since midnight, "duration" is seconds, and "tags" are joined by ";".
    units
        The units that numbers were written in, "" for none. The values are in the first.
    missing_codes
        Numbers such as -999 that stand for a missing value.
    missing_share
        The share of training rows without a value.
    label_type
        What a target's labels were in Python: one of `LABEL_TYPES`.
    name_shared
        Whether another column of the training file had the same name.
    """

    name: str
    kind: Kind
    levels: tuple[str, ...] = ()
    ordered: bool = False
    decimal: str | None = None
    date_order: str | None = None
    low: float | None = None
    high: float | None = None
    table_width: int | None = None
    target_position: int | None = None
    form: str | None = None
    units: tuple[str, ...] = ()
    missing_codes: tuple[float, ...] = ()
    missing_share: float | None = None
    last_year: int = 2068
    label_type: str | None = None
    name_shared: bool = False

    @property
    def unit(self) -> str:
        """The unit of the values, or nothing."""
        return self.units[0] if self.units else ""

    def labels(self) -> Array:
        """Return the levels in the type that they came in, or the plainest that spells them."""
        name = self.label_type or _plainest_type(self.levels)
        typed = list(map(LABEL_TYPES[name], self.levels))
        return np.array(typed, dtype=object if name == "str" else None)

    @property
    def dtype(self) -> pl.DataType:
        """The column's type in a typed frame."""
        if self.kind == "category":
            return pl.Enum(self.levels)
        return {"number": pl.Float64(), "text": pl.String(), "date": pl.Datetime("us")}[self.kind]

    def check(self) -> None:
        if len({*self.levels, UNSEEN}) != len(self.levels) + 1:
            raise ModelFileError("a level is repeated")
        if self.decimal not in (None, ".", ",") or self.date_order not in (None, *DATE_ORDERS):
            raise ModelFileError("a column's style is unknown")
        is_form = self.form is None or FORMS.get(self.form) == self.kind
        if not is_form or self.label_type not in (None, *LABEL_TYPES):
            raise ModelFileError("a column's kind is unknown")
