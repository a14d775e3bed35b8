"""Linear machines under an L1 penalty, which sets weights to exactly zero.

Minimise |w|_1 + sum_i cost_i max(0, 1 - sign_i w.x_i)^2.

References
----------
Yuan, Chang, Hsieh and Lin (2010), A comparison of optimization methods and software for
large-scale L1-regularized linear classification, JMLR 11, 4.1.2 and appendix F.
"""

import math

import numpy as np

from tenfold.base.matrices import Compressed, dense
from tenfold.models.linear.descent import Penalty, Stopping, descend_on_gram, shrink
from tenfold.models.svm.primal import Fit
from tenfold.runtime.arrays import Floats, Ints, Matrix
from tenfold.runtime.jit import kernel
from tenfold.runtime.primitives import draw_below, step, unsigned
from tenfold.runtime.threads import check_cancelled

_MOST_IN_NEWTON = 2000
# What descent remembers between calls: `_WORST` is the last pass's largest unmet slope.
_N_ACTIVE, _WORST, _READ = range(3)


def least_absolute(
    X: Matrix, columns: Compressed, signs: Floats, costs: Floats, tolerance: float, max_iter: int
) -> Fit:
    """Descend one column at a time, between Newton steps that take about as long.

    Stop when each slope is within the root of `tolerance` of the penalty's, which leaves the
    objective within about `tolerance` of its minimum. An iteration reads the data once.
    """
    width, size = X.shape[1], len(columns[0]) + X.shape[1]
    weights, slack, active = np.zeros(width), np.ones(len(signs)), np.arange(width)
    rows, progress = (signs, costs, slack), np.array([width, np.inf, 0.0])
    last_newton = 0.0
    while (read := progress[_READ]) < max_iter * size:
        check_cancelled()
        if _descend(columns, rows, weights, active, progress, tolerance**0.5, read + size):
            return weights, int(-(-progress[_READ] // size)), True
        count = int(progress[_N_ACTIVE])
        cost = size + count**3 / 30 + count**2 * size / width / 30
        if count <= _MOST_IN_NEWTON and progress[_READ] - last_newton >= cost:
            chosen = np.sort(active[:count])
            _newton_step(X[:, chosen], chosen, rows, weights)
            last_newton = progress[_READ]
    return weights, max_iter, False


def _newton_step(
    X: Matrix, chosen: Ints, rows: tuple[Floats, Floats, Floats], weights: Floats
) -> None:
    """Move the chosen columns together, which copes with correlations and offsets."""
    signs, costs, slack = rows
    inside, start = np.flatnonzero(slack > 0), weights[chosen]
    roots = np.sqrt(2 * costs[inside])
    scaled = X[inside] * roots[:, None]
    gram, target = dense(scaled.T @ scaled), start.copy()
    linear = (roots * (signs * slack)[inside]) @ scaled + gram @ start
    descend_on_gram(
        gram, linear, np.ones(len(start)), Penalty(1.0, 0.0), target, Stopping(1e-4, 50)
    )
    gains, before = signs * (X @ (target - start)), np.maximum(slack, 0.0)
    for length in 0.5 ** np.arange(20):
        moved, after = start + length * (target - start), np.maximum(slack - length * gains, 0.0)
        if (np.abs(moved) - np.abs(start)).sum() + costs @ (
            (after - before) * (after + before)
        ) < 0:
            weights[chosen] = moved
            slack -= length * gains
            return


@kernel(reorder=True, allocates=False, unrolls=False)
def _descend(
    columns: Compressed,
    rows: tuple[Floats, Floats, Floats],
    weights: Floats,
    active: Ints,
    progress: Floats,
    goal: float,
    stop: float,
) -> bool:
    """Pass over the active columns until `stop` values have been read, or all are optimal.

    A column that is well inside the penalty's reach sits out until the others have settled.
    """
    while progress[_READ] < stop:
        count, worst, position = int(progress[_N_ACTIVE]), 0.0, 0
        was_everyone, reach = count == len(active), 1 - progress[_WORST]
        for i in range(count):
            other = i + draw_below(int(progress[_READ]) + i, count - i)
            active[i], active[other] = active[other], active[i]
        while position < count:
            j = active[position]
            first, end = columns[2][j], columns[2][j + 1]
            values, places = columns[0][first:end], columns[1][first:end]
            progress[_READ] += len(values) + 1
            slope, curvature, _ = _move(values, places, rows, 0.0)
            weight = weights[j]
            if weight == 0 and abs(slope) < reach:
                count -= 1
                active[position], active[count] = active[count], j
                continue
            position += 1
            unmet = abs(slope) - 1 if weight == 0 else abs(slope + (1 if weight > 0 else -1))
            # On a column in large units, rounding alone leaves this much.
            unmet -= 1e-12 * math.sqrt(curvature * len(values))
            worst = unmet if unmet > worst else worst
            # With no row inside the margin, the loss is flat here and the weight may fall to zero.
            change = shrink(curvature * weight - slope, 1.0, False) / curvature - weight
            # A Newton step, halved while it gains too little.
            made = loss = 0.0
            for _ in range(30 * (change != 0)):
                loss += _move(values, places, rows, change - made)[2]
                made, penalty = change, abs(weight + change) - abs(weight)
                if loss + penalty <= 0.01 * (slope * change + penalty):
                    break
                change /= 2
            weights[j] += made
        if worst <= goal and was_everyone:
            return True
        progress[_N_ACTIVE], progress[_WORST] = len(active) if worst <= goal else count, worst
    return False


@kernel(inline=True, reorder=True, allocates=False)
def _move(
    values: Floats, places: Ints, rows: tuple[Floats, Floats, Floats], change: float
) -> tuple[float, float, float]:
    """Change one weight and return the rise in loss, or else its slope and curvature."""
    signs, costs, slack = rows
    slope, curvature, rise = 0.0, 1e-100, 0.0
    for i in range(len(values)):
        row = unsigned(places[i]) if len(places) else unsigned(i)
        before = _positive(slack[row])
        if change == 0:
            slope -= 2 * costs[row] * signs[row] * values[i] * before
            curvature += 2 * costs[row] * values[i] * values[i] * (before > 0)
        else:
            slack[row] = after = slack[row] - change * signs[row] * values[i]
            rise += costs[row] * (_positive(after) - before) * (_positive(after) + before)
    return slope, curvature, rise


@step
def _positive(value: float) -> float:
    return value if value > 0 else 0.0
