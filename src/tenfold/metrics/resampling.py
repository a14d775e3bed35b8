"""Plausible other test sets, drawn unit by unit, from which intervals are read."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from tenfold.results.assessment import FEWEST_UNITS, Score
from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.runtime.streams import stream

N_DRAWS = 1000
_MAX_BLOCKS = 1000
# Enough stretches of time to resample, each long enough to be nearly unrelated to the next.
TIME_BLOCKS = 30
_MAX_PIVOT = 8
_TAILS = (0.025, 0.975)

Shared = TypeVar("Shared")


@dataclass(frozen=True)
class Estimate:
    """`beats_baseline` means that the paired interval of the difference excludes zero."""

    score: Score
    beats_baseline: bool


class Sample:
    """Test rows, and random weights for their units. A unit is a row, a group or a set of copies.

    Many units are pooled into blocks, which changes nothing but the cost. Rows `in_time_order`
    resemble their neighbours, so their blocks are stretches of time.
    """

    def __init__(
        self,
        truth: Array,
        predicted: Array,
        probabilities: Floats | None,
        *,
        positive: int | None,
        units: Ints,
        weights: Floats,
        in_time_order: bool,
        seed: int,
        widening: float = 1.0,
    ) -> None:
        self.truth, self.predicted, self.positive = truth, predicted, positive
        self.probabilities = np.empty((len(truth), 0)) if probabilities is None else probabilities
        self.n_classes = self.probabilities.shape[1]
        # Only their proportions matter. On this scale a typical row weighs 1.
        weights = weights / weights.max()
        self.weights = weights * (weights.sum() / (weights @ weights))
        self._seed, self._widening = seed, widening
        self._shared: dict[Callable[..., Any], Any] = {}

        self.units = np.unique(units, return_inverse=True)[1]
        if self.units.max() + 1 < FEWEST_UNITS:
            # One or two groups say nothing about others, so the intervals speak of those alone.
            self.units = np.arange(len(truth))
        self._sizes = np.bincount(self.units, self.weights)
        self.effective_units = float(self._sizes.sum() ** 2 / (self._sizes @ self._sizes))
        if in_time_order and len(self._sizes) > TIME_BLOCKS:
            self.blocks = np.arange(len(truth)) * TIME_BLOCKS // len(truth)
        else:
            order = self.stream("blocks").permutation(len(self._sizes))
            self.blocks = (order % _MAX_BLOCKS)[self.units]
        self.n_blocks = int(self.blocks.max()) + 1

    def stream(self, purpose: str) -> np.random.Generator:
        """Return random numbers that depend neither on other scores nor on the user's streams."""
        return stream(purpose, self._seed)

    def shared(self, work: Callable[["Sample"], Shared]) -> Shared:
        """Do work that several metrics need, once."""
        if work not in self._shared:
            self._shared[work] = work(self)
        return self._shared[work]

    @cached_property
    def _block_weights(self) -> Floats:
        return self.stream("weights").standard_exponential((N_DRAWS, self.n_blocks))

    @cached_property
    def _block_counts(self) -> Floats:
        """How often each block is picked in each draw of the ordinary bootstrap."""
        picks = self.stream("picks").integers(0, self.n_blocks, (N_DRAWS, self.n_blocks))
        picks += self.n_blocks * np.arange(N_DRAWS)[:, None]
        return np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape).astype(float)

    def by_block(self, values: Array, cells: Ints | int = 0, n_cells: int = 1) -> Floats:
        """Return the weighted sum of the rows' values, shape (n_blocks, n_cells)."""
        places, size = self.blocks * n_cells + cells, self.n_blocks * n_cells
        return np.bincount(places, values * self.weights, size).reshape(-1, n_cells).astype(float)

    def redrawn(self, by_block: Floats) -> Floats:
        """Add up the blocks under every draw of the Bayesian bootstrap (Rubin 1981)."""
        return self._block_weights @ by_block

    @cached_property
    def imagined_size(self) -> float:
        """The weight of a unit that the test set happens to lack.

        It starts as that of a typical row's unit, and shrinks by as much as errors are seen to
        strike rows singly: each unit with an error is one piece of evidence, against one that
        whole units fail.
        """
        total = self._sizes.sum()
        errors = np.bincount(self.units, self.weights * (self.truth != self.predicted))
        rate, evidence = errors.sum() / total, np.count_nonzero(errors)
        whole = float(total / self.effective_units)
        if not 0 < rate < 1:
            return whole
        design_effect = np.sum((errors - rate * self._sizes) ** 2) / (total * rate * (1 - rate))
        return float(evidence * np.clip(design_effect, 1, whole) + whole) / (evidence + 1)

    def interval(self, value: float, draws: Floats) -> tuple[float, float]:
        """Return the middle 95% of the draws, widened as Student's t is when blocks are few."""
        draws = draws[np.isfinite(draws)]
        low, high = np.quantile(draws, _TAILS) if len(draws) else (-np.inf, np.inf)
        n = max(min(self.n_blocks, self.effective_units), 2)
        widening = self._widening * _student(n - 1) / _student(np.inf) * np.sqrt(n / (n - 1))
        return value - widening * max(value - low, 0), value + widening * max(high - value, 0)

    def estimate(
        self,
        value: float,
        draws: Floats,
        baseline: float,
        baseline_draws: Floats,
        bounds: tuple[float, float] = (0.0, 1.0),
    ) -> Estimate:
        """Read an estimate from the paired draws of a score of which more is better."""
        low, high = np.clip(self.interval(value, draws), *bounds).tolist()
        least_gain, _ = self.interval(value - baseline, draws - baseline_draws)
        return Estimate(Score(value, low, high, baseline), bool(least_gain > 1e-12 * abs(value)))

    def ratio_interval(self, top: Floats, bottom: Floats) -> tuple[float, float]:
        """Return the 95% interval of the ratio of two weighted sums, by the bootstrap t.

        Losses are skewed, and studentising is what keeps their intervals honest.

        References
        ----------
        Efron and Tibshirani (1993), An Introduction to the Bootstrap, 12.5.
        """
        top, bottom = (self.by_block(x)[:, 0] for x in (top, bottom))
        value = top.sum() / bottom.sum()
        excess = top - value * bottom
        error = np.sqrt(excess @ excess) / bottom.sum()
        if not error > 0:
            return value, value
        sums = self._block_counts @ np.column_stack(
            [excess, bottom, excess**2, excess * bottom, bottom**2]
        )
        with np.errstate(all="ignore"):
            shifts = sums[:, 0] / sums[:, 1]
            squares = sums[:, 2] - 2 * shifts * sums[:, 3] + shifts**2 * sums[:, 4]
            pivots = sums[:, 0] / np.sqrt(np.fmax(squares, 1e-3 * (excess @ excess)))
        # One wild row makes the pivots wild too, and the interval would then say nothing.
        under, over = np.clip(np.quantile(pivots, _TAILS), -_MAX_PIVOT, _MAX_PIVOT)
        # With a handful of blocks the draws are too coarse, and Student's t is the better guide.
        least = _student(len(top) - 1) * (len(top) < 10)
        error *= self._widening
        low, high = value - max(over, least) * error, value + max(-under, least) * error
        # Leaving the wild rows out is as low as a loss can plausibly go.
        if len(top) >= 10 and top.min() >= 0:
            low = max(low, min(np.nanquantile(value + self._widening * shifts, 0.001), value))
        return low, high


def _student(degrees: float) -> float:
    from scipy.special import stdtrit  # Slow to import, and the table of metrics does not need it.

    return float(stdtrit(degrees, _TAILS[1]))
