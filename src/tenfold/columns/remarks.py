"""Counting the cells that deserve a notice, over any number of batches, and wording the notices."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from tenfold.columns.amount import Amount
from tenfold.columns.cells import SAMPLE_SIZE, Cells
from tenfold.columns.kind import Column
from tenfold.results.finding import Finding
from tenfold.runtime.arrays import Bools
from tenfold.runtime.options import option
from tenfold.runtime.wording import counted, listed, quoted

_EXAMPLES = 6
# What can be remarked of a cell, by the code of its finding.
_REMARKS = {
    "unreadable_cells": "that could not be read as a {kind}, taken as missing",
    "bounds": "with a bound, taken as that number",
    "converted_units": "in another unit, converted to {unit}",
    "missing_codes": "far from the rest, taken as a code for missing ({keep} keeps such numbers)",
    "same_local_time": "whose local time is the same in another zone, taken as that one time",
    "format_changed": "not in the style of the training file, each read in its own",
    "unseen_category": "with a category that the model does not know",
    "out_of_range": "far outside the training range of {span}",
}
# These are serious where they befall most rows.
_LOSSES = ("unreadable_cells", "unseen_category", "out_of_range")


@dataclass
class _Tally:
    column: Column
    first_row: int
    count: int = 0
    examples: list[str] = field(default_factory=list)


class Remarks:
    def __init__(self) -> None:
        self._tallies: dict[tuple[str, str], _Tally] = {}

    def add(self, column: Column, cells: Cells, remarks: Mapping[str, Bools]) -> None:
        for code, is_remarked in remarks.items():
            if not is_remarked.any():
                continue
            rows = np.flatnonzero(is_remarked)
            first_row = int(cells.source.row_numbers[rows[0]])
            tally = self._tallies.setdefault((code, column.name), _Tally(column, first_row))
            tally.count += len(rows)
            examples = dict.fromkeys([*tally.examples, *cells.at(rows[:SAMPLE_SIZE])])
            tally.examples = list(examples)[:_EXAMPLES]

    def findings(self, n_rows: int) -> Iterator[Finding]:
        for (code, name), tally in self._tallies.items():
            message = (
                f"{quoted(name)} has {counted(tally.count, 'cell')} {_worded(code, tally.column)}: "
                f"{listed(tally.examples)} (first on row {tally.first_row})."
            )
            is_serious = code in _LOSSES and 2 * tally.count > n_rows
            yield Finding(code, message, (name,), is_serious)


def _worded(code: str, column: Column) -> str:
    span = ""
    if isinstance(column, Amount):
        span = f"{column.spell(column.low)} to {column.spell(column.high)}"
    return _REMARKS[code].format(
        kind=column.kind,
        unit=column.unit_name or "plain numbers",
        keep=option("kind", {column.name: "number"}),
        span=span,
    )
