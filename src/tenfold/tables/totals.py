"""Find the rows that are sums of other rows: grand totals and subtotals.

A total stands at one end of the block of rows that it sums. So the search starts at the table's
last row, finds the block above that adds up to it, tries the row above that block, and so on.
Totals that precede their blocks are found in the reversed table, and totals of subtotals once the
subtotals are gone. A run of such blocks counts only if honest rows would hardly ever form it.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl

from tenfold.runtime.arrays import Bools, Floats, Ints
from tenfold.runtime.threads import map_columns

# The odds of a coincidence below which a run of blocks is believed.
_COINCIDENCE = 1e-5
# So many rows in a row may be something else, such as a mean or a total of a higher level.
_OTHER_ROWS = 3
# Only so many columns are tried, chosen by so many last rows, and a run is judged by its first
# blocks. This keeps the search of a large table short.
_COLUMNS_TRIED = 12
_EDGE_ROWS = 40
_BLOCKS_JUDGED = 30
# Values of both signs may add up to a total at any distance. They are followed this far.
_LONGEST_WALK = 4096
# Rounding explains no more than this share of a total, so small counts must add up exactly.
_MOST_ROUNDING = 0.02
# The relative error of a sum that was taken in single precision.
_PRECISION = 1e-6
# About so many of a column's values show the step in which it is written.
_VALUES_READ = 200
_LABEL = r"(?i)^\s*((grand )?totals?|sum):?\s*$"


class _Block(NamedTuple):
    """The rows from `start` up to `total`, which holds their sum."""

    start: int
    total: int

    @property
    def size(self) -> int:
        return self.total - self.start


@np.errstate(over="ignore", invalid="ignore")
def total_rows(numbers: pl.DataFrame, cells: pl.DataFrame) -> Bools:
    """Mark the totals, given a table's columns of numbers and all of its cells as typed.

    >>> sales = pl.DataFrame({"sales": [120.5, 80.27, 310.1, 510.87]})
    >>> total_rows(sales, sales)
    array([False, False, False,  True])
    """
    is_total = np.zeros(cells.height, dtype=bool)
    while numbers.width and (~is_total).sum() > 2:
        rows = np.flatnonzero(~is_total)
        rest = numbers[rows] if is_total.any() else numbers
        for order in (slice(None), slice(None, None, -1)):
            columns = _likeliest_columns(rest, order)
            found = _totals(columns, numbers.width) or _labelled(columns, cells, rows[order])
            if found:
                is_total[rows[order][found]] = True
                break
        else:
            break
    return is_total


class _Amounts:
    """One column, with 0 for what is missing."""

    def __init__(self, values: Floats) -> None:
        self.values = values
        self._sum = values.sum()
        self._is_filled = (values != 0).tobytes()

    def filled_above(self, row: int) -> int:
        """Return the nearest row above this one that has a value, or -1."""
        return self._is_filled.rfind(True, 0, max(row, 0))

    @cached_property
    def unit(self) -> float:
        """The step in which the values are written, or 0 if they have all their digits."""
        ends = range(len(self.values), 0, -(len(self.values) // _VALUES_READ + 1))
        rows = {self.filled_above(end) for end in ends} - {-1}
        return _common_step(self.values[list(rows)])

    @cached_property
    def _sizes(self) -> Floats:
        return np.sort(np.abs(self.values))

    def rounding(self, total: float, n_rows: Ints | int) -> Floats:
        """Return how far a total may be from its rows' sum, if either has been rounded."""
        digits = f"{abs(total):.11e}".split("e")
        last_digit = 10.0 ** (int(digits[1]) + 2 - len(digits[0].rstrip("0")))
        # The rows' errors add up as a random walk, and this is 3.5 of its standard deviations.
        errors = last_digit / 2 + self.unit * np.sqrt(n_rows)
        return np.minimum(errors, _MOST_ROUNDING * abs(total)) + _PRECISION * abs(total)

    def block_above(self, row: int, whole: bool) -> _Block | None:
        """Find the nearest block that adds up to a row. `whole` first tries all rows above it."""
        total = self.values[row]
        if whole and abs(self._sum - self.values[row:].sum() - total) <= self.rounding(total, row):
            return _Block(0, row)
        reach = 16
        while True:
            reach *= 4
            sums = self.values[max(row - reach, 0) : row][::-1].cumsum()
            errors = np.abs(sums - total)
            fits = errors <= _PRECISION * abs(total)
            if not fits.any():
                fits = errors <= self.rounding(total, np.arange(1, len(sums) + 1))
            # Zeros at the top of a block belong to it, so it ends where the sums cease to fit.
            ends = np.flatnonzero(fits & ~np.append(fits[1:], reach < row))
            if len(ends):
                return _Block(row - int(ends[0]) - 1, row)
            if reach >= row or (reach >= _LONGEST_WALK and np.abs(sums).max() > abs(total)):
                return None

    def run_from(self, row: int, whole: bool) -> Iterator[_Block]:
        """Yield blocks upwards, each with its total right above the one before."""
        while row > 0 and self.values[row] and (block := self.block_above(row, whole)):
            yield block
            row = block.start - 1
            whole = False

    def surprise(self, run: Sequence[_Block]) -> float:
        """Return minus the log of the chance that honest rows in this column would add up so."""
        totals = self.values[[block.total for block in run]]
        errors = np.abs([self.values[start:stop].sum() for start, stop in run] - totals)
        allowed = np.array(list(map(self.rounding, totals, [block.size for block in run])))
        if (errors > allowed).any():
            return 0.0
        if (errors <= _PRECISION * np.abs(totals)).all():
            allowed = _PRECISION * np.abs(totals)
        telling = [i for i, block in enumerate(run) if self._is_telling(block)]
        # Blocks of one shape, such as doses of 1, 2 and 3 for each patient, are a design.
        shapes = {i: round(self.values[run[i].total - 1] / totals[i], 6) for i in telling}
        repeats = Counter(shapes.values())
        chances = [count / len(run) for count in repeats.values() if count > 1]
        chances += [self._chance(totals[i], allowed[i]) for i in telling if repeats[shapes[i]] == 1]
        return -float(np.log(chances).sum())

    def _is_telling(self, block: _Block) -> bool:
        """A copy of one value shows nothing. Nor does a series in which every row is such a sum."""
        start, row = block
        if not self.values[row] or np.count_nonzero(self.values[start:row]) < 2:
            return False
        before = self.values[max(start - 1, 0) : row - 1].sum()
        return not math.isclose(before, self.values[row - 1], rel_tol=2 * _MOST_ROUNDING)

    def _chance(self, total: float, allowed: float) -> float:
        """Return the chance of an honest value so near a total, in a tail as heavy as Cauchy's."""
        sizes = self._sizes
        size = abs(total)
        first = int(sizes.searchsorted(size))
        n_equal = int(sizes.searchsorted(size, side="right")) - first - 1
        n_beyond = len(sizes) - first - 1 + min(sizes[-2] / size, 1)
        width = max(2 * allowed, self.unit)
        return min(max(n_equal, n_beyond * width / size) / len(sizes), 1.0)


def _common_step(values: Floats) -> float:
    for decimals in range(7):
        scaled = values * 10.0**decimals
        if np.abs(scaled).max() < 1e15 and np.allclose(scaled, scaled.round(), 1e-13, 0):
            return float(np.gcd.reduce(scaled.round().astype(np.int64))) / 10.0**decimals
    return 0.0


def _likeliest_columns(numbers: pl.DataFrame, order: slice) -> list[_Amounts]:
    """Return the columns in which one of the last rows stands out most, with rows in `order`."""
    edge = numbers.head(_EDGE_ROWS) if order.step else numbers.tail(_EDGE_ROWS)
    sizes = np.nan_to_num(np.abs(edge.to_numpy()[order]))
    usual = sizes.sum(axis=0) / np.maximum(np.count_nonzero(sizes, axis=0), 1)
    merits = sizes[-_OTHER_ROWS - 1 :].max(axis=0) / np.where(usual > 0, usual, 1)
    # A flag or a constant adds up to nothing but itself.
    varied = np.flatnonzero(sizes.max(axis=0) > usual)
    chosen = varied[np.argsort(-merits[varied], kind="stable")[:_COLUMNS_TRIED]]

    def amounts(cells: pl.Series) -> _Amounts:
        return _Amounts(cells.fill_null(0).to_numpy()[order])

    return map_columns(amounts, numbers[:, chosen.tolist()].get_columns(), numbers.height)


def _totals(columns: Sequence[_Amounts], n_columns: int) -> list[int]:
    """Return the totals of the column whose blocks cover most rows."""
    best: list[_Block] = []
    for column in columns:
        blocks = _believed_blocks(column, columns, n_columns)
        best = max(best, blocks, key=lambda own: sum(block.size for block in own))
        if best and best[-1].start == 0:
            break
    return [block.total for block in best]


def _believed_blocks(column: _Amounts, columns: Sequence[_Amounts], n_columns: int) -> list[_Block]:
    blocks: list[_Block] = []
    row = column.filled_above(len(column.values))
    n_missed = 0
    while column.filled_above(row) >= 0 and n_missed <= _OTHER_ROWS:
        found = column.run_from(row, whole=not blocks)
        run = list(islice(found, _BLOCKS_JUDGED))
        # One block amid rows that have no totals is more likely an accident than a subtotal.
        is_lone = not blocks and len(run) == 1 and run[0].start > 0
        if not run or is_lone or not _is_beyond_chance(run, columns, n_columns):
            row = column.filled_above(row)
            n_missed += 1
            continue
        run += found
        while run[-1].start > 0 and run[-1].size == 1:
            run.pop()
        blocks += run
        row = column.filled_above(run[-1].start)
        n_missed = 0
    # A row that equals its neighbour is the total of a group of one only among other subtotals.
    longer = [block for block in blocks if block.size > 1]
    return blocks if len(longer) > 1 else longer


def _is_beyond_chance(run: Sequence[_Block], columns: Sequence[_Amounts], n_columns: int) -> bool:
    """Weigh the columns that add up against the freedom to choose them and the blocks' sizes."""
    sizes = [block.size for block in run if block.size > 1]
    if not sizes:
        return False
    # Columns that restate each other are equally surprising, and count once.
    surprises = sorted({round(column.surprise(run), 6) for column in columns}, reverse=True)
    choices = [math.log(math.comb(n_columns, n + 1)) for n in range(len(surprises))]
    evidence = (np.cumsum(surprises) - choices).max()
    # The last block's size is no choice if it ends with the table.
    n_free = len(sizes) - (run[-1].start == 0)
    freedom = n_free * math.log(math.e * np.mean(sizes))
    return bool(evidence - freedom > -math.log(_COINCIDENCE))


def _labelled(columns: Sequence[_Amounts], cells: pl.DataFrame, rows: Ints) -> list[int]:
    """Believe a last row that alone is called a total, if it is no less than the others' sum.

    The table may be too short to rule out chance, or may list only some of what was summed.
    """
    last = cells.row(int(rows[-1]), named=True)
    names = [
        name for name, cell in last.items() if isinstance(cell, str) and re.match(_LABEL, cell)
    ]
    counts = [cells[name].gather(rows).cast(pl.String).str.contains(_LABEL).sum() for name in names]
    if 1 in counts and any(0 < own.values[:-1].sum() <= own.values[-1] for own in columns):
        return [len(rows) - 1]
    return []
