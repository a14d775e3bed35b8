"""Prediction intervals from out-of-fold residuals."""

import numpy as np

from tenfold.inference.intervals import Intervals
from tenfold.runtime.arrays import Floats

_TAIL = 0.05
_ROWS_PER_BAND = 300


def fit_intervals(y: Floats, predictions: Floats) -> Intervals:
    n_bands = int(np.clip(len(y) // _ROWS_PER_BAND, 1, 10))
    edges = np.quantile(predictions, np.linspace(0, 1, n_bands + 1)[1:-1])
    band_of_row = np.searchsorted(edges, predictions)
    bands = []
    for band in np.unique(band_of_row):
        inside = band_of_row == band
        residuals = y[inside] - predictions[inside]
        low, high = np.quantile(residuals, [_TAIL, 1 - _TAIL], method="weibull")
        bands.append((np.median(predictions[inside]), min(low, 0), max(high, 0)))
    centres, below, above = np.array(bands).T.copy()
    return Intervals(
        centres,
        -below,
        above,
        np.array([_TAIL, 1 - _TAIL]),
        np.array([-1.0, 1.0]),
        bool(y.min() >= 0),
    )
