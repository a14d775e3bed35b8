"""Keep the table's rows, and account for every other line below the header."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from tenfold.columns.cells import NO_VALUE
from tenfold.results.finding import Finding
from tenfold.runtime.arrays import Bools, Ints
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.wording import counted, listed, quoted
from tenfold.tables.layout.ending import TAIL_ROWS, is_second_header, table_end
from tenfold.tables.layout.grid import Grid
from tenfold.tables.layout.shapes import Shape, shapes_of
from tenfold.tables.layout.start import NoTableError, Placement
from tenfold.tables.table import RawTable

# Of so many doubtful rows in a batch, the first few show what they all are.
_LOOKED_AT = 200
_EXAMPLES = 6


def table_rows(
    grids: Iterable[Grid], layout: Placement, findings: list[Finding]
) -> Iterator[RawTable]:
    """Yield batches of rows. The last carries the findings, which the reader may still add to."""
    cleaner = _Cleaner(layout)
    pending = None
    for grid in grids:
        # Only the end of the file shows which rows are footnotes, so the last few wait.
        if pending is not None and len(pending) > TAIL_ROWS:
            if len((cells := cleaner.clean(pending[:-TAIL_ROWS])).frame):
                yield cells
            pending = pending[-TAIL_ROWS:]
        pending = grid if pending is None else pending + grid
    if pending is not None:
        tail = pending[-TAIL_ROWS:]
        end = table_end(tail, layout, findings)
        cells = cleaner.clean(pending[: len(pending) - len(tail) + end], findings)
    if not cleaner.kept:
        raise NoTableError(
            f"There are no rows under the column names ({listed(layout.names)}). "
            f"If those are data, use {option('header_row', 0)}."
        )
    yield cells


class _Cleaner:
    """Numbers the records, removes what is not one, and refuses a row that misfits."""

    def __init__(self, layout: Placement) -> None:
        self.layout = layout
        self.kept = 0
        self.records = layout.records_above
        self.after_gap = False
        self.counts: Counter[str] = Counter()
        self.examples: defaultdict[str, list[int]] = defaultdict(list)

    def clean(self, grid: Grid, findings: Sequence[Finding] | None = None) -> RawTable:
        """Return the rows to keep. `findings` come with the last of them."""
        layout = self.layout
        width = len(self.layout.names)
        misfit = (grid.widths < layout.least_width) | (grid.widths > width)
        blank = _equal_rows(grid.frame, [""] * width) & (grid.widths <= width)
        # A line with nothing on it is a record only where there is one column, and so no comma.
        lines = {"empty": blank & (grid.widths <= 1) & (width > 1)}
        if layout.header and width > 1:
            lines["repeated header"] = _equal_rows(grid.frame, layout.header)
        if misfit.any():
            mark = "^#([^0-9A-Z]|$)" if layout.new_rows else "^#"
            lines["comment"] = misfit & _holds(grid.frame[:, 0].str.contains(mark))
        is_record = ~np.logical_or.reduce(list(lines.values()))
        if not layout.new_rows:
            lines["empty"] = blank & ((grid.widths == 0) | (width > 1))
        keep = ~np.logical_or.reduce(list(lines.values()))
        self._check_one_table(grid, blank, keep)
        misfit &= keep & ~blank
        self._check_widths(grid, np.flatnonzero(misfit))
        for reason, rows in {**lines, "short": misfit}.items():
            self.counts[reason] += int(rows.sum())
            self.examples[reason] += grid.numbers[rows][:_EXAMPLES].tolist()
        numbers = (self.records + np.cumsum(is_record))[keep]
        self.records += int(is_record.sum())
        self.kept += len(numbers)
        frame = grid.frame.clone() if keep.all() else grid.frame.filter(keep)
        frame.columns = layout.names
        header = layout.header or [""] * width
        return RawTable(
            frame,
            numbers,
            has_header=layout.header is not None,
            unnamed=frozenset(n for n, cell in zip(layout.names, header, strict=True) if not cell),
            repeated=layout.repeated,
            findings=() if findings is None else (*findings, *self._findings()),
        )

    def _check_one_table(self, grid: Grid, blank: Bools, keep: Bools) -> None:
        """Look for a header after each gap, and among the rows with words in place of numbers."""
        after_gap = np.concatenate([[self.after_gap], blank])
        self.after_gap = bool(after_gap[-1])
        # A second table may have a title of its own.
        near_gap = after_gap[:-1] | np.concatenate([[False], after_gap[:-2]])[: len(grid)]
        doubtful = np.flatnonzero(near_gap & keep & ~blank)[:_LOOKED_AT]
        if not self.layout.new_rows:
            doubtful = np.union1d(doubtful, _worded_rows(grid.frame, self.layout, keep))
        for at, row in zip(doubtful, grid[doubtful].records(), strict=True):
            if is_second_header(row, self.layout, bool(near_gap[at])):
                raise InputError(
                    f"A second table starts on {self.layout.unit} {row.number} "
                    f"({listed(row.filled, 3)}). Save each table in a file of its own."
                )

    def _check_widths(self, grid: Grid, misfits: Ints) -> None:
        """A short row has left off its last fields, unless its cells have moved out of place."""
        if not len(misfits):
            return
        width = grid.frame.width
        usual = self.layout.shapes
        is_long = grid.widths[misfits] > width
        short = misfits[~is_long][: 10 * _LOOKED_AT]
        shapes = shapes_of(grid[short].records(), range(len(usual)))
        alien = (shapes != usual) & (shapes != Shape.BLANK) & (usual != Shape.BLANK)
        moved = alien[:, :-1] & (shapes[:, :-1] == usual[1:]) & self.layout.uniform[:-1]
        is_lone = grid.widths[short] == 1
        is_text = alien[:, 0] & (shapes[:, 0] == Shape.WORD)
        is_wrong = np.where(is_lone, is_text & (not self.layout.new_rows), moved.any(axis=1))
        if not len(wrong := np.union1d(misfits[is_long], short[is_wrong])):
            return
        (row,) = grid[wrong[:1]].records()
        found = grid.widths[wrong[0]]
        later = grid.numbers[wrong[1:]].tolist()
        others = f" Other such lines: {listed(later)}." if later else ""
        remedy = "Put quotes around a cell that holds the separator"
        if found < width:
            remedy = "Add the missing fields, even as empty ones, or delete the line"
        raise InputError(
            f"Line {row.number} has {counted(found, 'field')} where the table has {width}. "
            f"It starts {quoted(' | '.join(row.filled))}.{others} {remedy}. If the table itself "
            f"was misjudged, use {option('separator')} or {option('header_row')}."
        )

    def _findings(self) -> Iterator[Finding]:
        unit = self.layout.unit
        for reason, count in (+self.counts).items():
            first = listed(self.examples[reason][:_EXAMPLES])
            lines = f"{counted(count, f'{reason} {unit}')} ({unit} {first})"
            if reason == "short":
                yield Finding("short_rows", f"Took the last fields of {lines} to be empty.")
            else:
                yield Finding("skipped_rows", f"Skipped {lines}.")


def _holds(test: pl.Series) -> Bools:
    return test.fill_null(False).to_numpy()


def _equal_rows(frame: pl.DataFrame, cells: Sequence[str]) -> Bools:
    """Mark the rows that equal `cells`, spaces aside."""
    # A cheap test of the first column rules out nearly every row.
    first = frame.to_series()
    likely = first < "!" if not cells[0] else (first < "!") | first.str.starts_with(cells[0])
    rows = np.flatnonzero(likely.fill_null(True).to_numpy())
    for column, cell in zip(frame, cells, strict=True):
        if not len(rows):
            break
        rows = rows[_holds(column.gather(rows).str.strip_chars().fill_null("") == cell)]
    mask = np.zeros(frame.height, dtype=bool)
    mask[rows] = True
    return mask


def _worded_rows(frame: pl.DataFrame, layout: Placement, keep: Bools) -> Ints:
    """Return the rows with words in the first two columns of numbers or dates."""
    typed = np.flatnonzero(layout.shapes >= Shape.NUMBER)[:2].tolist()
    if len(typed) < 2 or not (frame.to_series(typed[0]) >= "A").any():
        return np.array([], dtype=np.int64)
    rows = np.flatnonzero(keep & _holds(frame.to_series(typed[0]) >= "A"))
    for column in typed:
        cells = frame.to_series(column).gather(rows)
        rows = rows[_holds((cells >= "A") & ~cells.is_in(NO_VALUE))]
    return rows[:_LOOKED_AT]
