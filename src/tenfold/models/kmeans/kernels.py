"""The loops of one round of k-means. Tables of distances have one row for each centre."""

from typing import Any

import numpy as np

from tenfold.base.matrices import Compressed
from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.runtime.jit import kernel
from tenfold.runtime.lanes import WIDTH, load, store
from tenfold.runtime.primitives import step, unsigned


@kernel
def reopen(labels: Ints, margins: Floats, closing: Floats, first: int, positions: Ints) -> int:
    """Narrow each row's margin by `closing[label]`, and list the rows that have none left."""
    count = 0
    for i in range(len(labels)):
        margins[i] -= closing[np.uintp(labels[i])]
        positions[np.uintp(count)] = first + i
        count += not margins[i] > 0.0
    return count


@kernel(reorder=True)
def gather(X: Floats, positions: Ints, origin: Floats, shifted: Array, norms: Floats) -> None:
    """Copy rows as (x - origin, 1), with their squared distances from the origin."""
    for i in range(len(positions)):
        row, out = X[positions[i]], shifted[i]
        norm = 0.0
        for j in range(len(origin)):
            gap = row[j] - origin[j]
            out[j] = gap
            norm += gap * gap
        out[len(origin)] = 1.0
        norms[i] = norm


@kernel(reorder=True, allocates=False)
def dense_distances(X: Floats, positions: Ints, centres: Floats, table: Floats) -> None:
    """Fill in squared distances from the differences, for four centres at a time."""
    last = len(centres) - 1
    for first in range(0, len(centres), 4):
        a, b, c, d = first, min(first + 1, last), min(first + 2, last), min(first + 3, last)
        at_a, at_b, at_c, at_d = centres[a], centres[b], centres[c], centres[d]
        for i in range(len(positions)):
            row = X[positions[i]]
            to_a = to_b = to_c = to_d = 0.0
            for j in range(len(row)):
                to_a, to_b = to_a + (row[j] - at_a[j]) ** 2, to_b + (row[j] - at_b[j]) ** 2
                to_c, to_d = to_c + (row[j] - at_c[j]) ** 2, to_d + (row[j] - at_d[j]) ** 2
            table[a, i], table[b, i], table[c, i], table[d, i] = to_a, to_b, to_c, to_d


@kernel
def two_nearest(
    table: Array, norms: Floats, error: float, positions: Ints, labels: Ints, margins: Floats
) -> int:
    """Record each row's nearest centre, and a lower bound on how much further the next one is.

    A squared distance is `table + norms`, to within `error` times itself plus the norm. Rows that
    this leaves in doubt move to the front of `positions`, and their number is returned.
    """
    count = len(norms)
    best, second = np.empty(count, table.dtype), np.empty(count, table.dtype)
    nearest, gaps = np.empty(count, np.int32), np.empty(count)
    for i in range(count):
        best[i], second[i], nearest[i] = table[0, i], np.inf, 0
    for centre in range(1, len(table)):
        line, label = table[centre], np.int32(centre)
        for i in range(count):
            value, leader, runner_up, before = line[i], best[i], second[i], nearest[i]
            loser = leader if value < leader else value
            second[i] = loser if loser < runner_up else runner_up
            nearest[i] = label if value < leader else before
            best[i] = value if value < leader else leader
    for i in range(count):
        at_most = (best[i] + norms[i]) * (1.0 + error) + error * norms[i]
        at_least = (second[i] + norms[i]) * (1.0 - error) - error * norms[i]
        gaps[i] = np.sqrt(at_least) - np.sqrt(at_most)
    doubtful = 0
    for i in range(count):
        row = np.uintp(positions[i])
        labels[row], margins[row] = nearest[i], gaps[i]
        if not gaps[i] > 0.0:
            positions[doubtful] = row
            doubtful += 1
    return doubtful


@kernel(allocates=False)
def move(
    rows: Compressed,
    origin: Floats,
    weights: Floats,
    before: Ints,
    labels: Ints,
    tally: tuple[Floats, Floats],
) -> None:
    """Move each row whose label has changed between its clusters' sums. Label -1 has no sum.

    The clusters' weights are added up afresh: rounding would leave an emptied one with a trace.
    """
    (values, columns, starts), (totals, sums) = rows, tally
    for i in range(len(labels)):
        totals[unsigned(labels[i])] += weights[i]
        if before[i] == labels[i]:
            continue
        row, places = values[starts[i] : starts[i + 1]], columns[starts[i] : starts[i + 1]]
        for label, weight in ((before[i], -weights[i]), (labels[i], weights[i])):
            total = sums[label]
            for j in range(len(row) * (label >= 0)):
                if len(columns):
                    total[places[j]] += weight * row[j]
                else:
                    total[j] += weight * (row[j] - origin[j])


@step
def _two_sum(total: Any, term: Any) -> tuple[Any, Any]:
    """Return a rounded sum and what the rounding lost (Knuth's two-sum)."""
    rounded = total + term
    taken = rounded - total
    return rounded, (total - (rounded - taken)) + (term - taken)


@kernel(allocates=False)
def split_norms(by_column: Floats, high: Floats, low: Floats) -> None:
    """Add each centre's squared norm to `high + low`, which holds twice the usual digits."""
    for first in range(0, len(high), WIDTH):
        total, rest = load(high, first), load(low, first)
        for j in range(len(by_column)):
            line = load(by_column, j * len(high) + first)
            total, lost = _two_sum(total, line * line)
            rest = rest + lost
        store(high, first, total)
        store(low, first, rest)


@kernel(allocates=False)
def sparse_distances(
    csr: Compressed, positions: Ints, by_column: Floats, norms: tuple[Floats, Floats], table: Floats
) -> None:
    """Fill in squared distances, shape (n_positions, n_centres), visiting only stored entries.

    The other columns add the centre's norm less its part in the stored ones. That subtraction is
    made in twice the usual digits, so a column with a large offset cancels exactly. The centres
    are padded to whole lanes.
    """
    values, columns, starts = csr
    n_centres = by_column.shape[1]
    for i in range(len(positions)):
        for first in range(0, n_centres, WIDTH):
            high, low = load(norms[0], first), load(norms[1], first)
            for entry in range(unsigned(starts[positions[i]]), unsigned(starts[positions[i] + 1])):
                line = load(by_column, columns[entry] * n_centres + first)
                high, lost = _two_sum(high, 0.0 - line * line)
                low = low + (lost + (values[entry] - line) * (values[entry] - line))
            store(table, i * n_centres + first, max(0.0, high + low))
