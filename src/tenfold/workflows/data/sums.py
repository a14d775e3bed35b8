"""Finding a few columns whose weighted sum gives the target, or decides between two classes."""

from collections.abc import Callable

import numpy as np

from tenfold.models.linear import LogisticRegression
from tenfold.runtime.arrays import Floats
from tenfold.runtime.warning_log import held_warnings

# A total that someone computed has a few terms, and a rule that decides a class has fewer.
MAX_TERMS = 6
_MAX_DECIDING_TERMS = 3
# Forward selection may need this many steps to come upon them all, and the first few for a rule.
_MOST_STEPS = 30
_MOST_DECIDING_STEPS = 8
# Fewer rows are fitted exactly by chance.
_MIN_ROWS = 20
# The share of the target's variance that a sum may miss, for rounding.
_INEXACT = 1e-4


def _forward_selection(X: Floats, y: Floats, steps: int) -> list[int]:
    """Add the column that explains most of what is left, again and again."""
    residual = y.copy()
    # The squared length of each column's part that the chosen ones do not span.
    sizes = np.einsum("ij,ij->j", X, X)
    chosen: list[int] = []
    basis = np.empty((0, len(y)))
    for _ in range(steps):
        gains = (residual @ X) ** 2 / np.where(sizes > 1e-9 * len(y), sizes, np.inf)
        if gains.max() == 0 or np.mean(residual**2) < _INEXACT:
            break
        chosen.append(int(gains.argmax()))
        direction = X[:, chosen[-1]] - basis @ X[:, chosen[-1]] @ basis
        direction /= np.linalg.norm(direction)
        basis = np.vstack([basis, direction])
        residual -= direction * (direction @ residual)
        sizes -= (direction @ X) ** 2
    return chosen


def _fewest(chosen: list[int], suffice: Callable[[list[int]], bool], most: int) -> list[int]:
    """Forward steps may pass through columns that are not needed; the way back drops them."""
    if not (chosen and suffice(chosen)):
        return []
    for column in chosen[::-1]:
        rest = [other for other in chosen if other != column]
        if rest and suffice(rest):
            chosen = rest
    return sorted(chosen) if len(chosen) <= most else []


def summands(X: Floats, y: Floats) -> list[int]:
    """Return the positions of those columns, or none. Both arrays may have gaps."""
    # A gap in a summand would hide the sum, so complete rows are used if there are enough.
    complete = np.isfinite(X[:, np.isfinite(X).mean(axis=0) > 0.5]).all(axis=1)
    rows = np.isfinite(y) & (complete if complete.sum() >= 5 * _MIN_ROWS else True)
    if rows.sum() < _MIN_ROWS or np.ptp(y[rows]) == 0:
        return []
    with np.errstate(all="ignore"), held_warnings():
        table = np.column_stack([X, y])[rows]
        counts = np.isfinite(table).sum(axis=0)
        table = table - np.nansum(table, axis=0) / counts
        table /= np.sqrt(np.nansum(table**2, axis=0) / counts)
        table = np.nan_to_num(table, posinf=0, neginf=0)
        X = table[:, :-1]
        y = table[:, -1]
        chosen = _forward_selection(X, y, min(X.shape[1], len(y) // 4, _MOST_STEPS))

        def give_target(columns: list[int]) -> bool:
            residual = y - X[:, columns] @ np.linalg.lstsq(X[:, columns], y)[0]
            return bool(np.mean(residual**2) < _INEXACT)

        def decide_class(columns: list[int]) -> bool:
            model = LogisticRegression(C=1e8).fit(X[:, columns], y > 0)
            return bool(np.all(model.predict(X[:, columns]) == (y > 0)))

        found = _fewest(chosen, give_target, MAX_TERMS)
        # A few rows of a class can always be cut off by some plane.
        if found or len(np.unique(y)) != 2 or min(np.sum(y > 0), np.sum(y < 0)) < 2 * _MIN_ROWS:
            return found
        return _fewest(chosen[:_MOST_DECIDING_STEPS], decide_class, _MAX_DECIDING_TERMS)
