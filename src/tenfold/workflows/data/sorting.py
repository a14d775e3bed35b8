"""Telling rows that follow on from each other, as in a series, from rows that were only sorted."""

import numpy as np

from tenfold.runtime.arrays import Floats

# A column that was sorted within groups still steps the same way this often.
_SORTED_SHARE = 0.9
# A curve of this many straight pieces follows an input's effect, but not a series' wandering.
_PIECES = 10
_ROWS_A_PIECE = 15


def is_sorted(values: Floats) -> bool:
    """Say whether values nearly always step the same way, or come in a few blocks."""
    steps = np.diff(values)
    rises = np.sum(steps > 0)
    falls = np.sum(steps < 0)
    is_blocked = rises + falls < min(_PIECES, len(values) / _ROWS_A_PIECE)
    return bool(is_blocked or max(rises, falls) >= _SORTED_SHARE * (rises + falls))


def neighbour_correlation(series: Floats) -> float:
    centred = series - series.mean()
    return float(centred[1:] @ centred[:-1] / (centred @ centred or 1.0))


def correlation_beside(residuals: Floats, key: Floats) -> float:
    """Return the correlation of neighbours that a curve in the sorted `key` does not explain."""
    key = np.nan_to_num(key, nan=np.nanmin(key, initial=0))
    pieces = np.clip(len(key) // _ROWS_A_PIECE, 1, _PIECES)
    knots = np.unique(np.quantile(key, np.linspace(0, 1, pieces + 1), method="nearest"))
    curve = np.column_stack([np.interp(key, knots, tent) for tent in np.eye(len(knots))])
    left = residuals - curve @ np.linalg.lstsq(curve, residuals)[0]
    # Fitting the curve lowers the correlation even of independent rows, by this much.
    return neighbour_correlation(left) + len(knots) / len(key)
