"""Keep the table's rows, and account for every other row below the header."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from tenfold.results.finding import Finding
from tenfold.runtime.arrays import Bools, Ints
from tenfold.runtime.errors import InputError
from tenfold.runtime.wording import counted, listed, quoted
from tenfold.tables.layout.grid import Grid, Record
from tenfold.tables.layout.shapes import Shape, shapes_of, usual_shapes
from tenfold.tables.layout.start import Layout, NoTableError, skipped
from tenfold.tables.table import Cells

_TAIL_ROWS = 40
_TAIL_COLUMNS = 60
_NOTE = re.compile(
    r"(sources?|notes?|n\.?b\.?)\s*:|[*†©]|# |\(\d+ rows?\b|[-=_`]{3}", re.IGNORECASE
)
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)


def table_rows(grids: Iterable[Grid], layout: Layout, findings: list[Finding]) -> Iterator[Cells]:
    """Yield batches of rows. The last carries the findings, which the reader may still add to."""
    cleaner = _Cleaner(layout)
    pending = None
    for grid in grids:
        # Only the end of the file shows which rows are footnotes, so the last few wait.
        if pending is not None and len(pending) > _TAIL_ROWS:
            if len(rows := cleaner.clean(pending[:-_TAIL_ROWS])):
                yield _named(rows, layout, [])
            pending = pending[-_TAIL_ROWS:]
        pending = grid if pending is None else pending + grid
    if pending is not None:
        tail = pending[-_TAIL_ROWS:]
        end = _table_end(tail, layout)
        if notes := [row for row in tail[end:].records() if row.filled]:
            findings.append(skipped(notes, layout.unit, "below the table"))
        pending = cleaner.clean(pending[: len(pending) - len(tail) + end])
    if pending is None or not cleaner.kept:
        raise NoTableError(
            f"There are no rows under the column names ({listed(layout.names)}). "
            "If those are data, use --header-row 0."
        )
    yield _named(pending, layout, [*findings, *cleaner.findings()])


def _named(rows: Grid, layout: Layout, findings: Sequence[Finding]) -> Cells:
    frame = rows.frame.clone()
    frame.columns = layout.names
    header = layout.header or [""] * frame.width
    return Cells(
        frame,
        rows.numbers,
        layout.unit,
        has_header=layout.header is not None,
        unnamed=frozenset(
            name for name, cell in zip(layout.names, header, strict=True) if not cell
        ),
        findings=tuple(findings),
    )


class _Cleaner:
    """Removes empty rows, comments and repeats of the header, and refuses a row that misfits."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.kept = 0
        self.removed: dict[str, tuple[int, list[int]]] = {}

    def clean(self, grid: Grid) -> Grid:
        layout = self.layout
        width = len(layout.names)
        misfit = (grid.widths < layout.least_width) | (grid.widths > width)
        # With one column, an empty cell (written "") is a missing value and not an empty row.
        most = width if width > 1 else 0
        reasons = {"empty": _equal_rows(grid.frame, [""] * width) & (grid.widths <= most)}
        if layout.header and width > 1:
            reasons["repeated header"] = _equal_rows(grid.frame, layout.header)
        if misfit.any():
            reasons["comment"] = misfit & _holds(grid.frame[:, 0].str.starts_with("#"))
        remove = np.logical_or.reduce(list(reasons.values()))
        if len(wrong := np.flatnonzero(misfit & ~remove)):
            raise InputError(self._misfit(grid, wrong))
        for reason, rows in reasons.items():
            count, first = self.removed.get(reason, (0, []))
            first = (first + grid.numbers[rows][:6].tolist())[:6]
            self.removed[reason] = count + int(rows.sum()), first
        self.kept += len(grid) - int(remove.sum())
        return grid[np.flatnonzero(~remove)] if remove.any() else grid

    def _misfit(self, grid: Grid, wrong: Ints) -> str:
        (row,), found, width = grid[wrong[:1]].records(), grid.widths[wrong[0]], grid.frame.width
        others = (
            f" Other such lines: {listed(grid.numbers[wrong[1:]].tolist())}."
            if len(wrong) > 1
            else ""
        )
        remedy = "Put quotes around a cell that holds the separator"
        if found < width:
            remedy = "Add the missing fields, even as empty ones, or delete the line"
        return (
            f"Line {row.number} has {counted(found, 'field')} where the table has {width}. "
            f"It starts {quoted(' | '.join(row.filled))}.{others} {remedy}. If the table itself "
            "was misjudged, use --separator or --header-row."
        )

    def findings(self) -> list[Finding]:
        unit = self.layout.unit
        return [
            Finding(
                "skipped_rows",
                f"Skipped {counted(count, f'{reason} {unit}')} ({unit} {listed(first)}).",
            )
            for reason, (count, first) in self.removed.items()
            if count
        ]


def _holds(test: pl.Series) -> Bools:
    return test.fill_null(False).to_numpy()


def _equal_rows(frame: pl.DataFrame, cells: Sequence[str]) -> Bools:
    """Mark the rows that equal `cells`, spaces aside."""
    # A cheap test of the first column rules out nearly every row.
    first = frame[:, 0]
    likely = first < "!" if not cells[0] else (first < "!") | first.str.starts_with(cells[0])
    rows = np.flatnonzero(likely.fill_null(True).to_numpy())
    for column, cell in zip(frame, cells, strict=True):
        if not len(rows):
            break
        rows = rows[_holds(column.gather(rows).str.strip_chars().fill_null("") == cell)]
    mask = np.zeros(frame.height, dtype=bool)
    mask[rows] = True
    return mask


def _table_end(tail: Grid, layout: Layout) -> int:
    """Return how many of the last rows come before any footnotes, totals and empty rows."""
    width = len(layout.names)
    rows = tail.records()
    most = width if width > 1 else 0
    filled = [i for i, row in enumerate(rows) if row.filled or tail.widths[i] > most]
    fits = (tail.widths >= layout.least_width) & (tail.widths <= width)
    shapes = shapes_of(rows, range(min(width, _TAIL_COLUMNS)))
    full = [i for i in filled if fits[i] and len(rows[i].filled) >= min(2, width)]
    if not full:
        return filled[-1] + 1 if filled else 0
    typed = usual_shapes(shapes[full]) >= Shape.NUMBER
    has_prose = any(len(rows[i].fields[0].split()) >= 3 for i in full[:-1] or full)
    # An empty row sets notes apart, unless the table has them between its own rows.
    gaps = [after for before, after in pairwise(filled) if after > before + 1]
    apart_from = next((i for i in gaps if 2 * sum(j >= i for j in full) < len(full)), len(rows))

    def is_note(i: int) -> bool:
        row = rows[i]
        if not row.filled or i == full[0]:
            return False
        if _is_total(row, rows[:i]) and typed.any():
            return True
        lone, apart = len(row.filled) == 1, i >= apart_from
        values = shapes[i][typed]
        if width == 1:
            return apart and bool(_NOTE.match(row.filled[0]) or (values == Shape.WORD).any())
        if apart and not fits[i] and 2 * len(row.filled) <= width and shapes[i, 0] == Shape.WORD:
            return True
        if (values >= Shape.NUMBER).any() or not (shapes[i] == Shape.WORD).any():
            return False
        if _NOTE.match(row.filled[0]) and (lone or typed.any() or not fits[i]):
            return apart or not has_prose or not fits[i]
        if apart:
            return lone or not fits[i] or bool((values == Shape.WORD).any())
        sentence = len(row.fields[0].split()) >= 3 and not has_prose
        return (sentence and (lone or not fits[i])) or (lone and bool(typed[0]) and width > 2)

    while filled and is_note(filled[-1]):
        filled.pop()
    return filled[-1] + 1 if filled else 0


def _is_total(row: Record, above: Sequence[Record]) -> bool:
    label = row.filled[0]
    return bool(_TOTAL.fullmatch(label)) and not any(label in other.filled for other in above)
