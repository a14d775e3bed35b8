"""The loops of one round of k-means. Tables of distances have one row for each centre."""

import numpy as np

from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.runtime.jit import kernel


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


@kernel
def move_dense(
    X: Floats, origin: Floats, positions: Ints, weights: Floats, labels: Ints, sums: Floats
) -> None:
    """Add `weights[i]` times row `positions[i]` to the sum of cluster `labels[i]`."""
    for i in range(len(positions)):
        row, total, weight = X[positions[i]], sums[labels[i]], weights[i]
        for j in range(len(origin)):
            total[j] += weight * (row[j] - origin[j])


@kernel
def move_sparse(
    csr: tuple[Floats, Ints, Ints], positions: Ints, weights: Floats, labels: Ints, sums: Floats
) -> None:
    values, columns, starts = csr
    for i in range(len(positions)):
        for entry in range(starts[positions[i]], starts[positions[i] + 1]):
            sums[labels[i], columns[entry]] += weights[i] * values[entry]


@kernel(inline=True)
def _two_sum(total: float, term: float) -> tuple[float, float]:
    """Return a rounded sum and what the rounding lost (Knuth's two-sum)."""
    rounded = total + term
    taken = rounded - total
    return rounded, (total - (rounded - taken)) + (term - taken)


@kernel
def split_norms(by_column: Floats, high: Floats, low: Floats) -> None:
    """Add each centre's squared norm to `high + low`, which holds twice the usual digits."""
    for j in range(len(by_column)):
        line = by_column[j]
        for centre in range(len(high)):
            high[centre], lost = _two_sum(high[centre], line[centre] * line[centre])
            low[centre] += lost


@kernel
def sparse_distances(
    csr: tuple[Floats, Ints, Ints],
    positions: Ints,
    by_column: Floats,
    norms: tuple[Floats, Floats],
    table: Floats,
) -> None:
    """Fill in squared distances, visiting only the stored entries of each row.

    The other columns add the centre's norm less its part in the stored ones. That subtraction is
    made in twice the usual digits, so a column with a large offset cancels exactly.
    """
    values, columns, starts = csr
    high, low = np.empty(len(table)), np.empty(len(table))
    for i in range(len(positions)):
        for centre in range(len(table)):
            high[centre], low[centre] = norms[0][centre], norms[1][centre]
        for entry in range(starts[positions[i]], starts[positions[i] + 1]):
            line, value = by_column[columns[entry]], values[entry]
            for centre in range(len(table)):
                high[centre], lost = _two_sum(high[centre], -line[centre] * line[centre])
                low[centre] += lost + (value - line[centre]) * (value - line[centre])
        for centre in range(len(table)):
            table[centre, i] = max(high[centre] + low[centre], 0.0)
