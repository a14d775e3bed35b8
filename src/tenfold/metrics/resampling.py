"""Plausible other test sets, drawn unit by unit, from which intervals are read."""

from functools import cached_property

import numpy as np
from scipy import sparse, special

from tenfold.runtime.arrays import Array, Bools, Floats, Ints

N_DRAWS = 1000
_MAX_BLOCKS = 1000
_TIME_BLOCKS = 30
_MAX_PIVOT = 8
_TAILS = (0.025, 0.975)


class Resampler:
    """Reweights the units of a test set at random. A unit is a row, a group or a set of copies.

    Many units are pooled into blocks, which changes nothing but the cost. Rows `in_time_order`
    resemble their neighbours, so their blocks are stretches of time.
    """

    def __init__(self, units: Ints, seed: int = 0, in_time_order: bool = False) -> None:
        self.rng = np.random.default_rng(seed)
        _, units, sizes = np.unique(units, return_inverse=True, return_counts=True)
        # An imagined unit is as large as the one that a typical row belongs to.
        self._units, self._imagined_rows = units, float(sizes @ sizes / len(units))
        self.effective_units = len(units) / self._imagined_rows
        if in_time_order and len(sizes) > _TIME_BLOCKS:
            self.blocks = np.arange(len(units)) * _TIME_BLOCKS // len(units)
        else:
            self.blocks = (self.rng.permutation(len(sizes)) % _MAX_BLOCKS)[units]
        self.n_blocks = int(self.blocks.max()) + 1
        self._weights = self.rng.standard_exponential((self.n_blocks, N_DRAWS))

    def learn_clustering(self, is_wrong: Bools) -> None:
        """Shrink the imagined units by as much as errors are seen to strike rows singly.

        Each unit with an error is one piece of evidence, against one that whole units fail.
        """
        errors, sizes = np.bincount(self._units, is_wrong), np.bincount(self._units)
        rate, evidence = is_wrong.mean(), np.count_nonzero(errors)
        if 0 < rate < 1:
            design_effect = np.sum((errors - rate * sizes) ** 2) / (sizes.sum() * rate * (1 - rate))
            seen = np.clip(design_effect, 1, self._imagined_rows)
            self._imagined_rows = float(evidence * seen + self._imagined_rows) / (evidence + 1)

    @cached_property
    def _counts(self) -> Floats:
        """How often each block is picked in each draw of the ordinary bootstrap."""
        picks = self.rng.integers(0, self.n_blocks, (N_DRAWS, self.n_blocks))
        picks += self.n_blocks * np.arange(N_DRAWS)[:, None]
        return np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape).astype(float)

    def totals(self, cells: Ints, n_cells: int, counted: Array | None = None) -> Floats:
        """Return the weight of the rows in each cell under every draw, shape (N_DRAWS, n_cells).

        This is the Bayesian bootstrap of Rubin (1981).
        """
        counted = np.ones(len(cells)) if counted is None else counted
        table = sparse.csr_array((counted, (cells, self.blocks)), shape=(n_cells, self.n_blocks))
        return (table @ self._weights).T

    def imagined(self, n_units: float, n_cells: int) -> Floats:
        """Return the weight of `n_units` units in each cell that the test set happens to lack."""
        return self._imagined_rows * self.rng.standard_gamma(n_units, (N_DRAWS, n_cells))

    def interval(self, value: float, draws: Floats) -> tuple[float, float]:
        """Return the middle 95% of the draws, widened as Student's t is when blocks are few."""
        low, high = np.nanquantile(draws, _TAILS)
        n = max(min(self.n_blocks, self.effective_units), 2)
        widening = (
            special.stdtrit(n - 1, _TAILS[1]) / special.ndtri(_TAILS[1]) * np.sqrt(n / (n - 1))
        )
        return value - widening * max(value - low, 0), value + widening * max(high - value, 0)

    def ratio_interval(self, top: Floats, bottom: Floats) -> tuple[float, float]:
        """Return the 95% interval of sum(top) / sum(bottom), over rows, by the bootstrap t.

        Losses are skewed, and studentising is what keeps their intervals honest.

        References
        ----------
        Efron and Tibshirani (1993), An Introduction to the Bootstrap, 12.5.
        """
        top, bottom = (np.bincount(self.blocks, x).astype(np.float64) for x in (top, bottom))
        value = top.sum() / bottom.sum()
        excess = top - value * bottom
        error = np.sqrt(excess @ excess) / bottom.sum()
        if not error > 0:
            return value, value
        sums = self._counts @ np.column_stack(
            [excess, bottom, excess**2, excess * bottom, bottom**2]
        )
        with np.errstate(all="ignore"):
            shifts = sums[:, 0] / sums[:, 1]
            squares = sums[:, 2] - 2 * shifts * sums[:, 3] + shifts**2 * sums[:, 4]
            pivots = sums[:, 0] / np.sqrt(np.maximum(squares, 1e-3 * (excess @ excess)))
        # One wild row makes the pivots wild too, and the interval would then say nothing.
        under, over = np.clip(np.quantile(pivots, _TAILS), -_MAX_PIVOT, _MAX_PIVOT)
        # With a handful of blocks the draws are too coarse, and Student's t is the better guide.
        least = special.stdtrit(len(top) - 1, _TAILS[1]) * (len(top) < 10)
        low, high = value - max(over, least) * error, value + max(-under, least) * error
        # Leaving the wild rows out is as low as a loss can plausibly go.
        if len(top) >= 10 and top.min() >= 0:
            low = max(low, min(np.nanquantile(value + shifts, 0.001), value))
        return low, high
