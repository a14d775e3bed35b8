"""Prediction intervals from out-of-fold residuals."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tenfold.base.state import State
from tenfold.runtime.arrays import Floats

_TAIL = 0.05
_ROWS_PER_BAND = 300


@dataclass(frozen=True)
class ResidualBands:
    """The 5th and 95th percentiles of the residuals at several sizes of prediction.

    Errors often grow with the prediction, so one width for all rows would be too wide for some
    and too narrow for others. The ranks are those of split conformal prediction.
    """

    centres: Floats
    below: Floats
    above: Floats
    never_negative: bool

    @classmethod
    def fit(cls, y: Floats, predictions: Floats) -> Self:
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
        return cls(centres, below, above, bool(y.min() >= 0))

    def around(self, predictions: Floats) -> tuple[Floats, Floats]:
        low = predictions + np.interp(predictions, self.centres, self.below)
        if self.never_negative:
            low = np.maximum(low, np.minimum(predictions, 0))
        return low, predictions + np.interp(predictions, self.centres, self.above)

    def to_state(self) -> dict[str, Any]:
        return vars(self)

    @classmethod
    def from_state(cls, state: State) -> Self:
        centres = state.floats("centres", (None,))
        state.require(len(centres) > 0, "there are no bands")
        below, above = (state.floats(name, centres.shape) for name in ("below", "above"))
        return cls(centres, below, above, state.flag("never_negative"))
