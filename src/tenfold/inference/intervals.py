"""Prediction intervals at any level, from quantiles of out-of-fold residuals."""

from dataclasses import dataclass

import numpy as np

from tenfold.inference.form import require, require_shape
from tenfold.runtime.arrays import Floats
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option


@dataclass(frozen=True, eq=False)
class Intervals:
    """Errors often grow with the prediction, so residuals are measured in their local size.

    That size is `below` or `above` a prediction, interpolated between `centres`. In those units,
    `quantiles` are the residuals' at each of `shares`.
    """

    centres: Floats
    below: Floats
    above: Floats
    shares: Floats
    quantiles: Floats
    never_negative: bool

    def check(self) -> None:
        require_shape(self.centres.shape[:1], c=self.centres, below=self.below, above=self.above)
        require_shape(self.shares.shape[:1], shares=self.shares, quantiles=self.quantiles)
        require(len(self.centres) > 0 < len(self.shares), "there are no residuals")

    def check_level(self, level: float) -> None:
        if len(self.shares) == 2 and level != 0.9:
            raise InputError("This model holds only 90% intervals. Fit it again for other levels.")
        widest = 1 - 2 * max(self.shares[0], 1 - self.shares[-1])
        if level > widest + 1e-9:
            raise InputError(
                f"This model holds intervals of up to {100 * widest:.4g}%. "
                f"Use {option('level', round(float(widest), 6))} or less."
            )

    def around(self, predictions: Floats, level: float = 0.9) -> tuple[Floats, Floats]:
        low, high = np.interp([(1 - level) / 2, (1 + level) / 2], self.shares, self.quantiles)
        lowest = predictions + min(low, 0) * np.interp(predictions, self.centres, self.below)
        if self.never_negative:
            lowest = np.maximum(lowest, np.minimum(predictions, 0))
        return lowest, predictions + max(high, 0) * np.interp(predictions, self.centres, self.above)
