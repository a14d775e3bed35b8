"""Maximum likelihood by iteratively reweighted least squares, and Firth's estimate where it fails.

Every step is one weighted least-squares problem for the solver of `LinearRegression`.

References
----------
McCullagh and Nelder (1989), Generalized Linear Models, 2.5.
Firth (1993), Bias reduction of maximum likelihood estimates.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import linalg

from tenfold.base.moments import Factor
from tenfold.models.glm.families import GAUSSIAN, GlmFamily
from tenfold.models.linear.rank import solve_least_squares
from tenfold.runtime.arrays import Bools, Floats, Ints
from tenfold.runtime.threads import row_blocks, thread_map

BLOCK_ROWS = 4096
_TOLERANCE = 1e-8
_ROUNDING = 1e-5
# A prime, so that it falls into step with no repeating design.
_THINNING = 31
_MOST_STEPS = 60
_MOST_FIRTH_STEPS = 1000
# A row with less variance steers no step, and dividing by it would cost the others their digits.
LEAST_VARIANCE = 1e-14


class NoEstimate(ArithmeticError):
    """The steps did not settle, as when the likelihood rises for ever along the last `step`."""

    def __init__(self, step: Floats) -> None:
        self.step = step


@dataclass(frozen=True)
class GlmData:
    """`X` has no column of ones: there is always an intercept. Weights are positive."""

    family: GlmFamily
    X: Floats
    y: Floats
    weights: Floats
    offset: Floats

    def take(self, rows: Ints) -> Self:
        parts = (self.X, self.y, self.weights, self.offset)
        return type(self)(self.family, *(part[rows] for part in parts))

    def deviance(self, linear: Floats) -> float:
        with np.errstate(over="ignore", invalid="ignore"):
            return float(self.weights @ self.family.deviance(self.y, linear))


@dataclass(frozen=True)
class WeightedSolve:
    """Least squares with these row weights. Coefficients start with the intercept.

    `root @ root.T` is the inverse of X'WX, the coefficients' covariance at unit dispersion.
    `inflation` is how many times each slope's variance is raised by the other columns.
    """

    coef: Floats
    root: Floats
    inflation: Floats
    centre: Floats
    weights: Floats

    @classmethod
    def of(cls, X: Floats, y: Floats, weights: Floats) -> Self:
        factor = Factor.of(X, y, weights).prepared()
        solution, centre = solve_least_squares(factor), factor.mean[:-1]
        slopes, root = solution.coef[:, 0], linalg.block_diag(factor.weight**-0.5, solution.spread)
        root[0, 1:] = -centre @ solution.spread
        inflation = np.sum((solution.spread * factor.norms()[:-1, None]) ** 2, axis=1)
        coef = np.r_[factor.mean[-1] - centre @ slopes, slopes]
        return cls(coef, root, inflation, centre, weights)

    def whitened(self, X: Floats) -> Floats:
        """Return rows in the coordinates, the intercept's first, in which X'WX is the identity."""
        return np.column_stack([np.full(len(X), self.root[0, 0]), self._centred(X)])

    def leverage(self, X: Floats) -> Floats:
        def of_block(rows: slice) -> Floats:
            centred = self._centred(X[rows])
            return np.einsum("ij,ij->i", centred, centred)

        distances = np.concatenate(thread_map(of_block, row_blocks(len(X), BLOCK_ROWS)))
        return self.weights * (distances + self.root[0, 0] ** 2)

    def _centred(self, X: Floats) -> Floats:
        return (X - self.centre) @ self.root[1:, 1:]


@dataclass(frozen=True)
class GlmFit:
    """`solve` holds the information at `coef`. `linear` includes the offset.

    If some columns are `separating` the outcomes, the estimate is Firth's.
    """

    data: GlmData
    coef: Floats
    linear: Floats
    solve: WeightedSolve
    separating: tuple[int, ...] = ()

    @property
    def is_firth(self) -> bool:
        return bool(self.separating)

    @property
    def rank(self) -> int:
        return self.solve.root.shape[1]

    @cached_property
    def mean(self) -> Floats:
        return self.data.family.mean(self.linear)

    @cached_property
    def scores(self) -> Floats:
        """The slope of each row's log-likelihood along its linear predictor."""
        return self.data.weights * (self.data.y - self.mean)

    @cached_property
    def pearson(self) -> Floats:
        return self.scores / np.sqrt(self.solve.weights)

    @cached_property
    def leverage(self) -> Floats:
        return self.solve.leverage(self.data.X)


def fit_glm(data: GlmData) -> GlmFit:
    """Fit independent columns. Where they separate the outcomes, give Firth's finite estimate."""
    if data.family is GAUSSIAN:
        solve = WeightedSolve.of(data.X, data.y - data.offset, data.weights)
        return GlmFit(data, solve.coef, _combine(data.X, solve.coef) + data.offset, solve)
    try:
        return _maximise(data, _start(data))
    except NoEstimate as failure:
        reach = np.abs(failure.step[1:]) * np.ptp(data.X, axis=0)
    separating = np.flatnonzero(reach >= 0.1 * reach.max())
    return replace(_maximise_firth(data), separating=tuple(separating.tolist()))


def null_deviance(data: GlmData) -> float:
    return data.deviance(_intercept_only(data)[0] + data.offset)


def _combine(X: Floats, coef: Floats) -> Floats:
    parts = thread_map(lambda rows: X[rows] @ coef[1:], row_blocks(len(X), 16 * BLOCK_ROWS))
    return np.concatenate(parts) + coef[0]


def _intercept_only(data: GlmData) -> Floats:
    """Only the log link takes an offset, and there this is exact too."""
    mean = data.weights @ data.y / (data.weights @ np.exp(data.offset))
    return np.r_[data.family.link(mean), np.zeros(data.X.shape[1])]


def _start(data: GlmData) -> Floats:
    """On many rows, the fit of a few of them saves half the steps."""
    plain, few = _intercept_only(data), data.take(np.arange(0, len(data.y), _THINNING))
    if len(few.y) < max(2000, 50 * len(plain)) or few.y.min() == few.y.max():
        return plain
    try:
        coef = _maximise(few, _intercept_only(few)).coef
    except NoEstimate:
        return plain
    is_better = data.deviance(_combine(data.X, coef) + data.offset) < null_deviance(data)
    return coef if is_better else plain


def _newton_step(data: GlmData, linear: Floats, leverage: Floats | None = None) -> WeightedSolve:
    """Firth's penalty acts as a further `leverage` of a row in each row, with a neutral outcome."""
    family = data.family
    mean = family.mean(linear)
    variance = np.maximum(family.variance(mean), LEAST_VARIANCE)
    scores, weights = data.weights * (data.y - mean), data.weights * variance
    if leverage is not None:
        scores += leverage * family.skew(mean) / 2
        weights += leverage * np.minimum(variance, 0.5)
    return WeightedSolve.of(data.X, scores / weights, weights)


def _relative_size(move: Floats, linear: Floats) -> float:
    return float((np.abs(move) / (1 + np.abs(linear))).max())


def _has_settled(size: float, before: float) -> bool:
    """Where the columns are nearly dependent, rounding keeps the last steps from shrinking."""
    return size < _TOLERANCE or before <= size < _ROUNDING


def _maximise(data: GlmData, coef: Floats) -> GlmFit:
    linear, size = _combine(data.X, coef) + data.offset, np.inf
    for _ in range(_MOST_STEPS):
        solve = _newton_step(data, linear)
        step, move = solve.coef, _combine(data.X, solve.coef)
        before, size = size, _relative_size(move, linear)
        if _has_settled(size, before):
            return GlmFit(data, coef + step, linear + move, solve)
        # Under separation some rows move as far in every step, for ever less gain.
        if size > 0.02 and solve.weights @ move**2 < 1e-8 * data.weights.min():
            break
        # A shorter move changes no row's variance enough to overshoot.
        if np.abs(move).max() > 0.5:
            deviance = data.deviance(linear)
            while not data.deviance(linear + move) <= deviance + 1e-9 * (abs(deviance) + 1):
                step, move = step / 2, move / 2
        coef, linear = coef + step, linear + move
    raise NoEstimate(step)


def _maximise_firth(data: GlmData) -> GlmFit:
    coef = _intercept_only(data)
    linear, size = coef[0] + data.offset, np.inf
    for _ in range(_MOST_FIRTH_STEPS):
        solve = _newton_step(data, linear)
        step = _newton_step(data, linear, solve.leverage(data.X)).coef
        move = _combine(data.X, step)
        before, size = size, _relative_size(move, linear)
        if _has_settled(size, before):
            return GlmFit(data, coef + step, linear + move, solve)
        damping = min(1.0, 1 / size)
        coef, linear = coef + damping * step, linear + damping * move
    raise NoEstimate(step)


@dataclass(frozen=True)
class Dependence:
    """`groups` are the sets of columns whose effects cannot be told apart.

    The `kept` columns give the same fit as all. `is_estimable` starts with the intercept.
    """

    groups: list[list[int]]
    kept: Ints
    is_estimable: Bools

    @classmethod
    def of(cls, X: Floats) -> Self:
        is_estimable = np.ones(1 + X.shape[1], dtype=bool)
        # Columns that are independent in a few rows are so in all.
        for rows in (X[::_THINNING], X) if len(X) > 1000 * X.shape[1] else (X,):
            factor = Factor.of(rows).prepared()
            if not (solution := solve_least_squares(factor)).dependent:
                return cls([], np.arange(X.shape[1]), is_estimable)
        norms = np.where(factor.norms() > 0, factor.norms(), 1.0)
        scaled, centre = factor.scatter / norms, factor.mean / norms
        kept, spare = np.split(linalg.qr(scaled, mode="r", pivoting=True)[1], [solution.rank])
        # The intercept takes part if a spare column is the others' combination plus a constant.
        recipes = np.linalg.lstsq(scaled[:, kept], scaled[:, spare])[0]
        constants = np.abs(centre[spare] - centre[kept] @ recipes)
        is_estimable[0] = np.all(constants <= 1e-7 * (np.abs(centre).max() + len(X) ** -0.5))
        is_estimable[1 + np.concatenate(solution.dependent)] = False
        return cls(solution.dependent, np.sort(kept), is_estimable)
