"""Fitted machines that share their support vectors, and their values on new rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from tenfold.base.state import State
from tenfold.models.layout import Compressed, canonical, compressed, dense, suitable_layout
from tenfold.models.svm.functions import FORMULAS, Kernel
from tenfold.models.svm.points import Embedding, centre_of, centred
from tenfold.models.svm.solver import Solution
from tenfold.runtime.arrays import Floats, Ints, Matrix, readonly
from tenfold.runtime.jit import kernel
from tenfold.runtime.threads import check_cancelled, row_blocks, thread_map

Result = TypeVar("Result")
_BLOCK_QUERIES = 256
_TILE_VECTORS = 384
_BLOCK_VALUES = 2**20


@dataclass(frozen=True)
class Machines:
    """Machine m gives sum_s coefs[m, s] K(vectors[s], x) + intercepts[m]. `coefs` is sparse.

    `support` holds the vectors' training rows. Under a precomputed kernel only they are used.
    """

    kernel: Kernel
    support: Ints
    vectors: Matrix
    coefs: Matrix
    intercepts: Floats

    @classmethod
    def collect(cls, kernel: Kernel, X: Matrix, solutions: Sequence[Solution]) -> "Machines":
        rows = np.concatenate([solution.support for solution in solutions])
        used = np.bincount(rows, minlength=X.shape[0]) > 0
        support, columns = np.flatnonzero(used), np.cumsum(used)[rows] - 1
        values = np.concatenate([solution.coefs for solution in solutions])
        starts = np.cumsum([0, *(len(solution.support) for solution in solutions)])
        coefs = sparse.csr_array((values, columns, starts), shape=(len(solutions), len(support)))
        vectors = np.empty((0, 0)) if kernel.name == "precomputed" else suitable_layout(X[support])
        intercepts = np.array([solution.intercept for solution in solutions])
        machines = cls(kernel, support, vectors, coefs, intercepts)
        if kernel.name == "linear":
            # The solver saw centred rows.
            intercepts -= machines.planes() @ centre_of(X)
        return machines

    def planes(self) -> Matrix:
        """Return each machine's column weights under a linear kernel."""
        # Coefficients sum to zero, so centring changes nothing but the rounding.
        return self.coefs @ centred(self.vectors, centre_of(self.vectors))

    def evaluate(self, queries: Matrix, finish: Callable[[Floats], Result]) -> list[Result]:
        """Pass the values (n_machines, n) of each block of n queries through `finish`."""
        expand = self._expansion()
        size = min(max(1, _BLOCK_VALUES // len(self.intercepts)), _BLOCK_QUERIES)

        def evaluate_block(block: slice) -> Result:
            values = expand(queries[block]) + self.intercepts[:, None]
            if not np.isfinite(values).all():
                raise ValueError("The kernel overflows on these rows. Check them for huge values.")
            return finish(values)

        return thread_map(evaluate_block, row_blocks(queries.shape[0], size))

    def _expansion(self) -> Callable[[Matrix], Floats]:
        if self.kernel.name == "precomputed":
            return lambda queries: self.coefs @ queries[:, self.support].T
        if self.kernel.name == "linear":
            planes = self.planes()
            return lambda queries: dense(planes @ queries.T)
        embed = Embedding(self.vectors, self.kernel)
        points, tiles = embed(self.vectors), row_blocks(len(self.support), _TILE_VECTORS)
        coefs = compressed(self.coefs)

        def expand(queries: Matrix) -> Floats:
            placed, cursors = embed(queries), coefs[2][:-1].copy()
            totals = np.zeros((len(cursors), queries.shape[0]))
            for tile in tiles:
                check_cancelled()
                values = self.kernel.apply(points.against(tile, placed, slice(None)))
                _accumulate(coefs, cursors, readonly(values), tile.start, totals)
            return totals

        return expand

    def to_state(self) -> dict[str, Any]:
        if self.kernel.name not in FORMULAS:
            raise TypeError("A machine with a precomputed or callable kernel cannot be stored.")
        name, gamma, degree, coef0 = self.kernel
        return {
            **{"kernel": name, "gamma": gamma, "degree": degree, "coef0": coef0},
            **{"vectors": self.vectors, "coefs": self.coefs, "intercepts": self.intercepts},
        }

    @classmethod
    def from_state(cls, state: State, n_machines: int) -> "Machines":
        name, gamma = state.choice("kernel", FORMULAS), state.number("gamma", 0)
        kernel = Kernel(name, gamma, state.integer("degree"), state.number("coef0"))
        intercepts = state.floats("intercepts", (n_machines,))
        vectors = state.matrix("vectors", (None, None))
        state.require(vectors.shape[1] > 0, "vectors has no columns")
        coefs = canonical(state.matrix("coefs", (n_machines, vectors.shape[0])))
        return cls(kernel, np.arange(vectors.shape[0]), suitable_layout(vectors), coefs, intercepts)


@kernel(reorder=True, allocates=False)
def _accumulate(coefs: Compressed, cursors: Ints, tile: Floats, first: int, totals: Floats) -> None:
    """Add the terms of the vectors from `first` on; `cursors` hold each machine's next term."""
    values, vectors, starts = coefs
    for machine in range(len(cursors)):
        cursor, total = cursors[machine], totals[machine]
        while cursor < starts[machine + 1] and vectors[cursor] < first + len(tile):
            coef, row = values[cursor], tile[vectors[cursor] - first]
            for query in range(len(total)):
                total[query] += coef * row[query]
            cursor += 1
        cursors[machine] = cursor
