"""What SVC and SVR share: checks, and training every machine under every setting."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_consistent_length, column_or_1d

from tenfold.base.inputs import (
    as_sparse_output,
    check_choice,
    check_integer,
    check_number,
    refuse_dask,
)
from tenfold.base.matrices import dense, suitable_layout
from tenfold.base.sweep import PairsRows, Setting, values_of
from tenfold.base.validation import check_array, check_is_fitted, validate_data
from tenfold.inference.svm.functions import FORMULAS, Kernel
from tenfold.inference.svm.machines import Machines
from tenfold.inference.svm.points import Embedding, Measures, Points, Precomputed, centre_of
from tenfold.models.svm.solver import HARD_MARGIN, Solution, SolverLimits, solve_path
from tenfold.runtime.arrays import Array, Floats, Ints, Matrix, readonly
from tenfold.runtime.threads import thread_map
from tenfold.runtime.warning_log import warn

# With fewer columns, computing a distance again is as quick as fetching it from memory.
_WORTH_SHARING = 48
_LARGEST_VALUE = 1e37


class MachineTask(NamedTuple):
    """One machine's training rows (ascending), with their targets and reach; see `solver`."""

    rows: Ints
    targets: Floats
    reach: Floats


class Trained(NamedTuple):
    """The machines under one kernel: those of every task for the first position, and so on."""

    positions: list[int]
    machines: Machines
    solutions: list[Solution]


class KernelMachine(PairsRows, BaseEstimator):
    """Trains and stores machines. Subclasses pose the tasks and read the machines' values."""

    kernel: Any
    degree: int
    gamma: Any
    coef0: float
    tol: float
    shrinking: bool
    cache_size: float
    max_iter: int

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.kernel != "precomputed"
        return tags

    @property
    def coef_(self) -> Matrix:
        """Each machine's column weights, shape (n_machines, n_features). Linear kernel only."""
        if self.kernel != "linear":
            raise AttributeError("Only kernel='linear' has coef_.")
        check_is_fitted(self)
        planes = self._machines.planes()
        # It is derived, so writing to it would change no prediction.
        is_sparse = sparse.issparse(self.support_vectors_)
        return as_sparse_output(planes) if is_sparse else readonly(planes)

    def fitted_form(self) -> Machines:
        if self.kernel not in FORMULAS:
            raise TypeError("A machine with a precomputed or callable kernel cannot be saved.")
        return replace(self._machines, support=np.empty(0, np.intp))

    def _training_rows(self, X: Matrix, y: Any, **options: Any) -> tuple[Matrix, Array]:
        """Return checked rows, or the kernel matrix if the kernel is not one of our formulas."""
        refuse_dask(self, X)
        if callable(self.kernel):
            # The rows may be anything that the function understands, such as strings.
            check_consistent_length(X, y)
            self._kernel_rows, y = X, column_or_1d(y, warn=True)
            return self._called(X, len(y)), check_array(y, ensure_2d=False, dtype=None)
        check_choice(
            "kernel", self.kernel, (*FORMULAS, "precomputed"), advice="Or give a function."
        )
        if self.kernel == "precomputed" and sparse.issparse(X):
            raise TypeError("Sparse precomputed kernels are not supported: pass X.toarray().")
        X, y = validate_data(self, X, y, **self._formats(), **options)
        if self.kernel == "precomputed" and X.shape[0] != X.shape[1]:
            raise ValueError(f"Precomputed matrix must be a square matrix, got shape {X.shape}.")
        return X, y

    def _queries(self, X: Matrix) -> Matrix:
        refuse_dask(self, X)
        if callable(self.kernel):
            return self._called(X, _length(self._kernel_rows))
        return validate_data(self, X, reset=False, **self._formats())

    def _formats(self) -> dict[str, Any]:
        return {"dtype": np.float64, "accept_sparse": self.kernel != "precomputed" and "csr"}

    def _called(self, X: Matrix, n_columns: int) -> Floats:
        values = self.kernel(X, self._kernel_rows)
        values = check_array(dense(values), dtype=np.float64, input_name="kernel")
        if values.shape != (_length(X), n_columns):
            raise ValueError(
                f"The kernel function returned shape {values.shape}. It must give one row for each "
                "row of its first argument, and one column for each row of its second."
            )
        return values

    def _limits(self) -> SolverLimits:
        max_iter = check_integer("max_iter", self.max_iter, -1)
        return SolverLimits(
            tolerance=check_number("tol", self.tol, above=True),
            max_steps=None if max_iter == -1 else max_iter,
            cache_bytes=check_number("cache_size", self.cache_size, above=True) * 2**20,
            shrinking=bool(self.shrinking),
        )

    def _kernels(self, X: Matrix, settings: Sequence[Setting]) -> dict[Kernel, list[int]]:
        """Return the positions of the settings that use each distinct kernel."""
        name = "precomputed" if callable(self.kernel) else self.kernel
        degree = check_integer("degree", self.degree, 0)
        coef0 = check_number("coef0", self.coef0, -np.inf)
        named = {"auto": 1 / X.shape[1]}
        kernels: dict[Kernel, list[int]] = {}
        for position, gamma in enumerate(values_of(self, settings, "gamma")):
            if isinstance(gamma, str):
                check_choice("gamma", gamma, ("scale", "auto"), advice="Or give a number.")
            else:
                gamma = check_number("gamma", gamma)
            if name in ("linear", "precomputed"):
                gamma = 1.0
            elif gamma == "scale" and gamma not in named:
                named["scale"] = _scaled_gamma(X)
            kernel = Kernel(name, named.get(gamma, gamma), degree, coef0)
            kernels.setdefault(kernel, []).append(position)
        return kernels

    def _train(
        self,
        X: Matrix,
        tasks: Sequence[MachineTask],
        settings: Sequence[Setting],
        epsilons: list[float],
    ) -> list[Trained]:
        X, limits = suitable_layout(X), self._limits()
        costs = [_checked_cost(C) for C in values_of(self, settings, "C")]
        kernels = self._kernels(X, settings)
        for positions in kernels.values():
            positions.sort(key=lambda position: (costs[position], -epsilons[position]))
        everything = _measures(X, max(kernels))

        def solve_task(task: MachineTask) -> list[list[Solution]]:
            n_rows = len(task.rows)
            measures = everything if n_rows == X.shape[0] else everything.take(task.rows)
            can_share = len(kernels) > 1 and 12 * n_rows**2 <= limits.cache_bytes
            if can_share and isinstance(measures, Points) and X.shape[1] >= _WORTH_SHARING:
                measures = measures.tabulate()

            def solve_kernel(kernel: Kernel) -> list[Solution]:
                path = [(costs[position], epsilons[position]) for position in kernels[kernel]]
                solutions = solve_path(measures, kernel, task.targets, task.reach, path, limits)
                return [each._replace(support=task.rows[each.support]) for each in solutions]

            return thread_map(solve_kernel, kernels, n_cells=n_rows**2 / 4)

        solved = thread_map(solve_task, tasks, n_cells=max(len(own.rows) for own in tasks) ** 2)
        trained = []
        for index, (kernel, positions) in enumerate(kernels.items()):
            solutions = [paths[index][step] for step in range(len(positions)) for paths in solved]
            _warn_if_unfinished(solutions)
            trained.append(Trained(positions, _collect(kernel, X, solutions), solutions))
        return trained

    def _keep(self, X: Matrix, trained: Trained, order: Ints, dual_coef: Floats) -> None:
        """Set the fitted attributes, with the support vectors in the given order."""
        self._machines, self.shape_fit_ = trained.machines, X.shape
        self.intercept_ = self._machines.intercepts
        self.support_ = self._machines.support[order].astype(np.int32)
        self.support_vectors_ = X[self.support_] if self.kernel in FORMULAS else np.empty((0, 0))
        self.dual_coef_ = as_sparse_output(dual_coef) if sparse.issparse(X) else dual_coef
        self.fit_status_ = int(not all(solution.converged for solution in trained.solutions))


def _checked_cost(C: Any) -> float:
    advice = "It is the cost of a training error: try C=1.0, or C=np.inf to allow none."
    return HARD_MARGIN if np.inf == C else check_number("C", C, above=True, advice=advice)


def _length(rows: Any) -> int:
    return rows.shape[0] if hasattr(rows, "shape") else len(rows)


def _scaled_gamma(X: Matrix) -> float:
    """Return 1 / (n_features * the variance of all values), or 1 if nothing varies."""
    values, size = X.data if sparse.issparse(X) else X, X.shape[0] * X.shape[1]
    with np.errstate(over="ignore", divide="ignore"):
        mean = values.sum() / size
        variance = (np.square(values - mean).sum() + (size - values.size) * mean * mean) / size
        gamma = 1 / (X.shape[1] * variance) if np.any(values != mean) else 1.0
    if not 0 < gamma < np.inf:
        raise ValueError("X is too large or too small to square. Scale it, as StandardScaler does.")
    return float(gamma)


def _measures(X: Matrix, steepest: Kernel) -> Measures:
    """Return what the kernel is a function of, if its values will stay within float32."""
    measures: Measures
    if steepest.name == "precomputed":
        measures, largest = Precomputed(X), max(X.max(), -X.min())
    else:
        measures = Embedding(X, steepest)(X)
        extreme = steepest._replace(coef0=abs(steepest.coef0))
        with np.errstate(over="ignore"):
            largest = extreme.apply(measures.diagonal.copy()).max()
    if not largest < _LARGEST_VALUE:
        raise ValueError(
            f"The kernel reaches {largest:.3g} on these rows, which is too large to work with. "
            "Scale the columns, as StandardScaler does, or lower gamma or degree."
        )
    return measures


def _warn_if_unfinished(solutions: Sequence[Solution]) -> None:
    if unfinished := [solution.steps for solution in solutions if not solution.converged]:
        warn(
            f"Solver terminated early (max_iter={max(unfinished)}). Scale the columns, lower C, or "
            "raise max_iter.",
            ConvergenceWarning,
        )


def _collect(kernel: Kernel, X: Matrix, solutions: Sequence[Solution]) -> Machines:
    rows = np.concatenate([solution.support for solution in solutions])
    used = np.bincount(rows, minlength=X.shape[0]) > 0
    support, columns = np.flatnonzero(used), np.cumsum(used)[rows] - 1
    values = np.concatenate([solution.coefs for solution in solutions])
    starts = np.cumsum([0, *(len(solution.support) for solution in solutions)])
    coefs = sparse.csr_array((values, columns, starts), shape=(len(solutions), len(support)))
    vectors = np.empty((0, 0)) if kernel.name == "precomputed" else suitable_layout(X[support])
    intercepts = np.array([solution.intercept for solution in solutions])
    machines = Machines(kernel, vectors, coefs, intercepts, support)
    if kernel.name == "linear":
        # The solver saw centred rows.
        intercepts -= machines.planes() @ centre_of(X)
    return machines
