"""Prediction intervals at any level, from quantiles of out-of-fold residuals."""

import math
from dataclasses import dataclass

import numpy as np

from tenfold.inference.form import require, require_shape
from tenfold.runtime.arrays import Floats
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option

# Every model gives this level, however few its rows.
USUAL_LEVEL = 0.9


@dataclass(frozen=True, eq=False)
class Intervals:
    """Errors often grow with the prediction, so residuals are measured in their local size.

    That size is `below` or `above` a prediction, interpolated between `centres`. In those units,
    `quantiles` are the residuals' at each of `shares`. They come from `n_rows` separate rows.
    The bounds keep to the target's own limits, and are whole numbers if it `is_whole`.
    """

    centres: Floats
    below: Floats
    above: Floats
    shares: Floats
    quantiles: Floats
    never_negative: bool
    ceiling: float | None = None
    is_whole: bool = False
    n_rows: float | None = None

    def check(self) -> None:
        require_shape(self.centres.shape[:1], c=self.centres, below=self.below, above=self.above)
        require_shape(self.shares.shape[:1], shares=self.shares, quantiles=self.quantiles)
        require(len(self.centres) > 0 < len(self.shares), "there are no residuals")
        require(self.n_rows is None or self.n_rows > 0, "the residuals have no rows")

    def check_level(self, level: float) -> None:
        if len(self.shares) == 2 and level != USUAL_LEVEL:
            raise InputError("This model holds only 90% intervals. Fit it again for other levels.")
        tail = max(self._thinnest_tail(), self.shares[0], 1 - self.shares[-1])
        highest = max(math.floor(1000 * (1 - 2 * tail) + 1e-6) / 1000, USUAL_LEVEL)
        if level > highest:
            raise InputError(
                f"This model's training rows support intervals of up to {100 * highest:.4g}%. "
                f"Use {option('level', highest)} or less."
            )

    def _thinnest_tail(self) -> float:
        """Return the chance that a new error is larger than any of the residuals."""
        if self.n_rows is not None:
            return 1 / (self.n_rows + 1)
        # Release 0.2 did not store the count, but its quantiles stop changing where the rows end.
        ends = self.quantiles[[0, -1], None]
        n_equal = int((self.quantiles == ends).sum(axis=1).min())
        return float(self.shares[n_equal]) if 1 < n_equal < len(self.shares) else 0.0

    def around(self, predictions: Floats, level: float = USUAL_LEVEL) -> tuple[Floats, Floats]:
        """Return the lower and upper bounds, which always hold the prediction between them."""
        low, high = np.interp([(1 - level) / 2, (1 + level) / 2], self.shares, self.quantiles)
        lowest = predictions + min(low, 0) * np.interp(predictions, self.centres, self.below)
        highest = predictions + max(high, 0) * np.interp(predictions, self.centres, self.above)
        if self.never_negative:
            lowest = np.maximum(lowest, np.minimum(predictions, 0))
        if self.ceiling is not None:
            highest = np.minimum(highest, np.maximum(predictions, self.ceiling))
        if self.is_whole:
            lowest = np.minimum(np.round(lowest), np.floor(predictions))
            highest = np.maximum(np.floor(highest), np.ceil(predictions))
        return lowest, highest
