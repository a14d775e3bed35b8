"""Minimise the logistic loss plus l1 ||w||_1 + l2/2 ||w||^2, along a path of penalties.

Each iteration measures the curvature once, and then takes limited-memory BFGS steps from it for
about as long as measuring again would take. On small problems that is Newton's method. On wide ones
the curvature is only a diagonal, and with many classes a block for each. The next penalty starts
from where the last solutions point, with the last curvature.

References
----------
Nocedal and Wright (2006), Numerical Optimization, 7.2.
Lee, Sun and Saunders (2014), Proximal Newton-type methods for minimizing composite functions.
Andrew and Gao (2007), Scalable training of L1-regularized log-linear models.
Hsia, Chiang and Lin (2018), Preconditioned conjugate gradient methods in truncated Newton
frameworks for large-scale linear classification.
"""

import math
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import linalg

from tenfold.models.linear.descent import Penalty, Stopping, descend_on_gram
from tenfold.models.linear.log_loss import LogLoss, Point
from tenfold.runtime.arrays import Floats

# The most coefficients for which a Hessian is formed.
_HESSIAN_LIMIT = 2000
# The most steps taken from one diagonal, and the pairs of steps that BFGS remembers.
_DIAGONAL_STEPS = 30
_MEMORY = 8
# The steps taken from the classes' own Hessians, if those cost at most twice as many gradients.
_BY_CLASS_STEPS = 8
# Dearer ones pay once they cost only this share of the steps so far: the columns are correlated.
_BY_CLASS_SHARE = 0.25
# The steps taken from one exact Hessian of a wide problem.
_BY_ROWS_STEPS = 2
# Beside a penalty, a share of the diagonal preconditions better than all of it (Hsia et al.).
_DIAGONAL_SHARE = 0.1
# Two penalties are far apart if solving for the second lowers its objective by this share.
_FAR_APART = 1e-3

# Multiplies by an estimate of the inverse Hessian.
Inverse = Callable[[Floats], Floats]


class Optimum(NamedTuple):
    coef: Floats
    n_iter: int
    converged: bool


class Minimiser:
    """Holds the current point and curvature, from one penalty to the next."""

    def __init__(self, loss: LogLoss, stopping: Stopping, start: Floats | None = None) -> None:
        self.loss, self.stopping = loss, stopping
        self.point = loss.at(loss.start() if start is None else start)
        self.penalised = np.ones(loss.shape[1])
        self.penalised[-1] = not loss.intercept
        self.can_form_hessian = self.point.coef.size <= _HESSIAN_LIMIT
        self.hessian_cost = loss.hessian_cost()
        self.hessian: Floats | None = None
        # Steps in the last iteration, or in all of them until there is a Hessian.
        self.steps = 0
        # Steps, and the changes in the loss's gradient over them.
        self.pairs: deque[tuple[Floats, Floats]] = deque(maxlen=_MEMORY)
        # The last few solutions without an L1 part, by the logarithm of their penalty.
        self.trail: dict[float, Floats] = {}
        self.last_gain = 0.0

    def solve(self, penalty: Penalty) -> Optimum:
        """Stop when the decrease that is still predicted is a tiny share of the objective.

        Unlike the size of the gradient, that does not depend on the columns' units.
        """
        self.l1, self.l2 = penalty.l1 * self.penalised, penalty.l2 * self.penalised
        self.is_smooth = penalty.l1 == 0
        self.objective = first = self._objective(self.point)
        place = math.log(penalty.l2) if self.is_smooth and penalty.l2 > 0 else None
        # Where solutions lie close, the last curvature points the way at no cost.
        if place is not None and len(self.trail) > 1 and self.last_gain > _FAR_APART:
            self._follow_trail(place)
        for n_iter in range(1, self.stopping.max_iter + 1):
            if self._is_hessian_due(n_iter):
                self.hessian = self.loss.hessian(self.point)
                self.pairs.clear()
            if self.hessian is not None:
                self.steps = 0
            use_proximal = self.hessian is not None and not self.is_smooth
            last_step = self._proximal_step() if use_proximal else self._quasi_newton_steps()
            if last_step is not None:
                coef = self._polished(last_step)
                self.last_gain = (first - self.objective) / max(first, 1e-300)
                if place is not None:
                    self.trail = dict([*self.trail.items()][-2:]) | {place: coef}
                return Optimum(coef, n_iter, converged=True)
        return Optimum(self.point.coef, self.stopping.max_iter, converged=False)

    def _follow_trail(self, place: float) -> None:
        """Start on the parabola through the last solutions, if that is better than the last."""
        coef = np.zeros(self.loss.shape)
        for own, solution in self.trail.items():
            others = (other for other in self.trail if other != own)
            coef += solution * math.prod((place - other) / (own - other) for other in others)
        point = self.loss.at(coef)
        if (objective := self._objective(point)) < self.objective:
            self._move_to(point, objective)

    def _move_to(self, point: Point, objective: float) -> None:
        self.pairs.append((point.coef - self.point.coef, point.gradient - self.point.gradient))
        self.point, self.objective = point, objective

    def _polished(self, step: Floats) -> Floats:
        """Take the last step, unless it is so long that the curvature no longer vouches for it."""
        coef = self.point.coef + step
        is_short = self.loss.largest_score(step) < 1
        is_safe = is_short or self._objective(self.loss.at(coef)) <= self.objective
        return coef if is_safe else self.point.coef

    def _is_hessian_due(self, n_iter: int) -> bool:
        """Pay for a Hessian once the steps taken without it have cost about as much."""
        if self.hessian is None:
            is_exact = self.is_smooth and self._suits_rows()
            return self.can_form_hessian and not is_exact and self.steps + 3 >= self.hessian_cost
        return n_iter > 1 or self.hessian_cost < 1 or self.steps > 4 + self.hessian_cost / 2

    def is_running_away(self, outcome: Optimum) -> bool:
        """Say whether a further step would move scores though the loss has stopped falling.

        Without a penalty, that is the mark of classes that a plane separates.
        """
        if self.point.loss < 1e-6 * self.loss.weight:
            return True
        if not (outcome.converged and self.can_form_hessian):
            return False
        step = self._hessian_inverse(self.loss.hessian(self.point))(self.point.gradient)
        return self.loss.largest_score(step) > 0.3

    def _objective(self, point: Point) -> float:
        penalty = np.vdot(point.coef * self.l2, point.coef) / 2
        return point.loss + penalty + (0 if self.is_smooth else (abs(point.coef) @ self.l1).sum())

    def _is_negligible(self, decrease: float) -> bool:
        share = max(self.stopping.tol**2, 1e-20)
        return decrease <= share * (self.objective + 1e-6 * self.loss.weight)

    def _advance(self, direction: Floats, decrease: float, signs: Floats | None = None) -> bool:
        """Move along `direction`, by less until the objective falls. Keep to `signs` if given."""
        length = 1.0
        while length > 1e-12:
            coef = self.point.coef + length * direction
            if signs is not None:
                coef[coef * signs < 0] = 0.0
            point = self.loss.at(coef)
            objective = self._objective(point)
            self.steps += 1
            rise = objective - self.objective
            # The second term lets the last steps through, whose gain is below the rounding.
            if rise <= -1e-4 * length * decrease + 1e-14 * self.objective:
                self._move_to(point, objective)
                return True
            parabola = length * decrease / (2 * (rise + length * decrease))
            length *= min(0.5, parabola) if parabola > 0.1 else 0.1
        return False

    def _proximal_step(self) -> Floats | None:
        """Take one step to the minimum of the quadratic model. Return it if it is the last."""
        assert self.hessian is not None
        coef, n_outputs = self.point.coef, self.loss.shape[0]
        gradient = (self.point.gradient + self.l2 * coef).ravel()
        gram = self.hessian + np.diag(np.tile(self.l2, n_outputs) + 1e-10 * self.hessian.diagonal())
        l1, target = np.tile(self.l1, n_outputs), coef.flatten()
        linear = gram @ target - gradient
        for _ in range(20):
            made = descend_on_gram(gram, linear, l1, Penalty(0.0, 0.0), target, Stopping(1e-7, 99))
            if made == 1:
                break
        step = target - coef.ravel()
        decrease = -gradient @ step - l1 @ (np.abs(target) - np.abs(coef.ravel()))
        step = step.reshape(coef.shape)
        if self._is_negligible(decrease):
            return step
        self._advance(step, decrease)
        return None

    def _quasi_newton_steps(self) -> Floats | None:
        """Take steps from one measure of curvature. On converging, return the last, untaken one."""
        is_rough = False
        if self.hessian is None:
            cost = self.loss.class_hessians_cost()
            if self.is_smooth and cost <= max(2 * _BY_CLASS_STEPS, _BY_CLASS_SHARE * self.steps):
                inverse, is_rough = self._by_class_inverse(), True
                steps = max(_BY_CLASS_STEPS, int(cost / 2))
            elif self.is_smooth and self._suits_rows():
                inverse, steps = self._by_rows_inverse(), _BY_ROWS_STEPS
                self.pairs.clear()
            else:
                inverse, steps, is_rough = self._diagonal_inverse(), _DIAGONAL_STEPS, True
            steps = min(steps, int(self.hessian_cost)) if self.can_form_hessian else steps
        else:
            inverse, steps = self._hessian_inverse(self.hessian), int(self.hessian_cost)
        history = deque(self._with_penalty(*pair) for pair in self.pairs)
        for taken in range(steps + 2):
            coef = self.point.coef
            gradient, signs, free = self.point.gradient + self.l2 * coef, None, None
            if not self.is_smooth:
                at_zero = np.sign(gradient) * np.maximum(np.abs(gradient) - self.l1, 0.0)
                gradient = np.where(coef == 0, at_zero, gradient + self.l1 * np.sign(coef))
                signs = np.sign(np.where(coef == 0, -gradient, coef)) * self.penalised
                free = (signs != 0) | (self.penalised == 0)
                history = deque(self._with_penalty(s * free, y * free) for s, y in self.pairs)
            direction = -_two_loops(gradient, history, inverse, rescale=is_rough)
            if signs is not None:
                direction *= free & ((coef != 0) | (direction * signs >= 0))
            decrease = -float(np.vdot(gradient, direction))
            if self._is_negligible(decrease):
                return direction if self.is_smooth else np.zeros_like(direction)
            if taken > steps:
                break
            if not self._advance(direction, decrease, signs):
                self.pairs.clear()
                self.steps += steps
                break
            history.append(self._with_penalty(*self.pairs[-1]))
            if len(history) > _MEMORY:
                history.popleft()
        return None

    def _with_penalty(self, step: Floats, change: Floats) -> tuple[Floats, Floats, float]:
        change = change + self.l2 * step
        return step, change, float(np.vdot(step, change))

    def _hessian_inverse(self, hessian: Floats) -> Inverse:
        n_outputs, width = self.loss.shape
        system = hessian.copy()
        diagonal = system.reshape(-1)[:: len(system) + 1]
        diagonal.reshape(n_outputs, width)[:] += self.l2
        if n_outputs > 1:
            # Adding one vector to every class changes no probability. No step goes that way, so
            # giving that direction some curvature alters nothing but the conditioning.
            shared = hessian.diagonal().reshape(n_outputs, width).mean(axis=0)
            system += np.tile(np.diag(shared / n_outputs), (n_outputs, n_outputs))
        norms = np.sqrt(diagonal + (diagonal == 0))
        system /= norms * norms[:, None]
        # Dependent columns leave the Hessian singular without a penalty.
        for excess in (1e-12, 1e-8, 1.0):
            diagonal += excess
            upper, failed = linalg.lapack.dpotrf(system.T, clean=False)
            if not failed:
                break

        def inverse(gradient: Floats) -> Floats:
            # For one vector, these are several times quicker than LAPACK's solver.
            halfway = linalg.blas.dtrsv(upper, gradient.ravel() / norms, trans=1)
            solved = linalg.blas.dtrsv(upper, halfway)
            return (solved / norms).reshape(gradient.shape)

        return inverse

    def _by_class_inverse(self) -> Inverse:
        """Invert each class's block of the Hessian, which allows for correlated columns."""
        blocks = self.loss.class_hessians(self.point) + np.diag(self.l2)
        squares = blocks.diagonal(axis1=1, axis2=2)
        is_curved = self.loss.varies & (squares > 1e-280)
        scales = is_curved / np.sqrt(np.where(is_curved, squares, 1.0))
        outer = scales[:, :, None] * scales[:, None]
        inverses = np.linalg.inv(blocks * outer + 1e-10 * np.eye(len(self.l2))) * outer

        def inverse(gradient: Floats) -> Floats:
            step = (inverses @ gradient[:, :, None])[:, :, 0]
            return step - step.mean(axis=0)

        return inverse

    def _suits_rows(self) -> bool:
        """Say whether the rows are few, and the penalty large enough to survive the subtraction."""
        if not self.loss.is_wide or self.l2[0] == 0:
            return False
        return bool(self.loss.row_products.trace() * self.loss.weight < 1e13 * self.l2[0])

    def _by_rows_inverse(self) -> Inverse:
        """Invert a wide Hessian through a matrix with a line for each row (Woodbury's identity)."""
        (block,), (wrong,) = self.loss.blocks, self.point.chances[0]
        roots = np.sqrt(block.weights * wrong * (1 - wrong))
        spreads = np.full(self.loss.shape[1], 1 / self.l2[0]) * self.loss.varies
        system = self.loss.row_products / self.l2[0]
        if self.loss.intercept:
            # The identity needs some penalty on the intercept too.
            spreads[-1] = 1e3 / max(roots @ roots, 1e-100)
            system += spreads[-1]
        system *= roots * roots[:, None]
        system.flat[:: len(system) + 1] += 1.0
        factor = linalg.cho_factor(system.T, overwrite_a=True, check_finite=False)

        def inverse(gradient: Floats) -> Floats:
            free = gradient[0] * spreads
            pulls = linalg.cho_solve(factor, roots * (free @ block.columns), check_finite=False)
            return (free - spreads * (block.columns @ (roots * pulls)))[None]

        return inverse

    def _diagonal_inverse(self) -> Inverse:
        """Invert the diagonal for columns centred by their curvature-weighted means."""
        squares, sums = self.loss.diagonal(self.point)
        means = np.zeros_like(sums)
        if self.loss.intercept and self.is_smooth:
            means[:, :-1] = sums[:, :-1] / np.maximum(sums[:, -1:], 1e-300)
        squares = np.maximum(squares - means * sums, 1e-12 * squares)
        squares[:, self.l2 > 0] *= _DIAGONAL_SHARE
        curvature = squares + self.l2
        scale = np.divide(self.loss.varies, curvature, out=squares * 0, where=curvature > 1e-300)
        # The smooth optimum sums to zero over the classes, so steps should too.
        is_balanced = len(scale) > 1 and self.is_smooth

        def inverse(gradient: Floats) -> Floats:
            step = (gradient - means * gradient[:, -1:]) * scale
            step[:, -1] -= np.einsum("kj,kj->k", means, step)
            return step - step.mean(axis=0) if is_balanced else step

        return inverse


def _two_loops(
    gradient: Floats,
    history: deque[tuple[Floats, Floats, float]],
    inverse: Inverse,
    *,
    rescale: bool,
) -> Floats:
    """Multiply the gradient by `inverse` as corrected by the remembered steps."""
    usable = [pair for pair in history if pair[2] > 0]
    if not usable:
        return inverse(gradient)
    vector, shares = gradient.flatten(), []
    for step, change, overlap in reversed(usable):
        shares.append(np.vdot(step, vector) / overlap)
        linalg.blas.daxpy(change.ravel(), vector, a=-shares[-1])
    vector = inverse(vector.reshape(gradient.shape)).ravel()
    if rescale:
        _, change, overlap = usable[-1]
        vector *= overlap / np.vdot(change, inverse(change))
    for (step, change, overlap), share in zip(usable, reversed(shares), strict=True):
        linalg.blas.daxpy(step.ravel(), vector, a=share - np.vdot(change, vector) / overlap)
    return vector.reshape(gradient.shape)
