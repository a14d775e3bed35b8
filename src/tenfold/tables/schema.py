"""What a column holds and how it was written, which a model keeps in order to read new rows."""

from dataclasses import dataclass, fields
from typing import Any, Literal, Self, get_args

import polars as pl

from tenfold.base.state import State

Kind = Literal["number", "category", "text", "date"]
KINDS: tuple[Kind, ...] = get_args(Kind)
DECIMALS = (".", ",")
DATE_ORDERS = ("day-first", "month-first")
# The spare level of new rows' categories. No real level equals it, as levels are trimmed.
UNSEEN = " (unseen)"


@dataclass(frozen=True)
class Column:
    """One column of a typed table.

    `decimal` and `date_order` say how the training file wrote its values, if it showed that.
    `low` and `high` bound the values seen, dates as seconds since 1970. A column of a file without
    a header has `table_width`, that file's number of columns, and `target_position`, from 0.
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

    @property
    def dtype(self) -> pl.DataType:
        """The column's type in a typed frame."""
        if self.kind == "category":
            return pl.Enum(self.levels)
        return {"number": pl.Float64(), "text": pl.String(), "date": pl.Datetime("us")}[self.kind]

    def to_state(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {**values, "levels": list(self.levels)}

    @classmethod
    def from_state(cls, state: State) -> Self:
        levels = tuple(state.texts("levels"))
        state.require(len({*levels, UNSEEN}) == len(levels) + 1, "a level is repeated")
        low, high = (state.number(name) if state.has(name) else None for name in ("low", "high"))
        width, position = (
            state.integer(name) if state.has(name) else None
            for name in ("table_width", "target_position")
        )
        return cls(
            name=state.text("name"),
            kind=state.choice("kind", KINDS),
            levels=levels,
            ordered=state.flag("ordered"),
            decimal=state.choice("decimal", (*DECIMALS, None)),
            date_order=state.choice("date_order", (*DATE_ORDERS, None)),
            low=low,
            high=high,
            table_width=width,
            target_position=position,
        )
