"""A column's values in each of the styles that it could be written in, and remarks on its cells."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from tenfold.results.finding import Finding
from tenfold.runtime.options import option
from tenfold.runtime.wording import counted, listed, quoted
from tenfold.tables.schema import Column
from tenfold.tables.table import Cells
from tenfold.tables.values.cells import as_text

# A column may have this share of slips in the other style and still show which is its own.
_SLIPS = 0.05
_EXAMPLES = 6
_NO_CELLS = pl.Series(dtype=pl.String)
# What can be remarked of a cell, by the code of its finding.
_REMARKS = {
    "unreadable_cells": "that could not be read as a {kind}, taken as missing",
    "bounds": "with a bound, taken as that number",
    "converted_units": "in another unit, converted to {unit}",
    "missing_codes": "far from the rest, taken as a code for missing ({keep} keeps such numbers)",
    "two_digit_years": "with a year of two digits, taken to be from {years}",
    "format_changed": "not in the style of the training file, each read in its own",
    "unseen_category": "with a category that the model does not know",
    "out_of_range": "far outside the training range of {span}",
}
_LOSSES = ("unreadable_cells", "unseen_category", "out_of_range")


@dataclass(frozen=True)
class Readings:
    """A column's values by style, null where a style cannot read the cell.

    `column` holds what the cells showed of their kind, such as a unit. `source` has the cells,
    null where missing, and `remarks` those that deserve a notice, by its code.
    """

    column: Column
    source: pl.Series
    by_style: Mapping[str, pl.Series]
    remarks: Mapping[str, pl.Series] = field(default_factory=dict)

    def values(self, style: str | None = None) -> pl.Series:
        """Return the values in `style`. A cell that only the other can read is not in doubt."""
        first, second = self._both
        if first is second or not second.count():
            return first
        if style == list(self.by_style)[1]:
            first, second = second, first
        return first.fill_null(second)

    @property
    def _both(self) -> tuple[pl.Series, pl.Series]:
        values = list(self.by_style.values())
        return values[0], values[-1]

    @cached_property
    def proofs(self) -> dict[str, int]:
        """For each style, the number of cells that only it can read."""
        readable = self.values().count()
        lacking = [readable - values.count() for values in self.by_style.values()]
        return dict(zip(self.by_style, reversed(lacking), strict=True))

    @property
    def shown(self) -> str | None:
        """The style that some cells prove, unless others prove the opposite."""
        if min(self.proofs.values()) >= _SLIPS * max(self.proofs.values()):
            return None
        return max(self.proofs, key=self.proofs.__getitem__)

    @cached_property
    def disputed(self) -> pl.Series:
        """The cells that have another value in each style."""
        first, second = self._both
        if first is second or not second.count():
            return self.source.clear()
        return self.source.filter(first != second)

    @cached_property
    def strays(self) -> pl.Series:
        """The cells that hold something else, such as a word."""
        values = self.values()
        if values.null_count() == self.source.null_count():
            return _NO_CELLS
        return as_text(self.source.filter(values.is_null())).drop_nulls()


@dataclass
class _Tally:
    column: Column
    first_row: int
    count: int = 0
    examples: list[str] = field(default_factory=list)


class Remarks:
    """Counts the cells that deserve a notice, over any number of batches."""

    def __init__(self) -> None:
        self._tallies: dict[tuple[str, str], _Tally] = {}

    def add(self, column: Column, remarks: Mapping[str, pl.Series], cells: Cells) -> None:
        for code, remarked in remarks.items():
            if not len(remarked):
                continue
            examples = as_text(remarked.unique(maintain_order=True).head(_EXAMPLES)).to_list()
            if (key := (code, column.name)) not in self._tallies:
                self._tallies[key] = _Tally(column, row_of(cells, column.name, examples[0]))
            tally = self._tallies[key]
            tally.count += len(remarked)
            tally.examples = list(dict.fromkeys(tally.examples + examples))[:_EXAMPLES]

    def findings(self, rows: int, span: Callable[[Column], str] = str) -> Iterator[Finding]:
        """Word the counts. `span` words a column's training range."""
        for (code, name), tally in self._tallies.items():
            column = tally.column
            trouble = _REMARKS[code].format(
                kind=column.form or column.kind,
                unit=column.unit or "plain numbers",
                keep=option("kind", {name: "number"}),
                years=f"{column.last_year - 99} to {column.last_year}",
                span=span(column) if code == "out_of_range" else "",
            )
            message = (
                f"{quoted(name)} has {counted(tally.count, 'cell')} {trouble}: "
                f"{listed(tally.examples)} (first on row {tally.first_row})."
            )
            yield Finding(code, message, (name,), code in _LOSSES and 2 * tally.count > rows)


def row_of(cells: Cells, name: str, cell: str) -> int:
    """Return the number of the first row in which a column holds `cell`."""
    holds = as_text(cells.frame[name]).str.strip_chars() == cell
    return int(cells.row_numbers[holds.arg_max() or 0])
