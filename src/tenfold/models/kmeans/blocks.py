"""k-means over a Dask array: one pass for each round, with nothing kept between passes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tenfold.base.streaming import map_row_blocks
from tenfold.base.validation import check_array
from tenfold.models.kmeans.assignment import Assignment, Strays, Tally
from tenfold.models.kmeans.rows import as_rows
from tenfold.runtime.arrays import Floats, Ints, Matrix


def _ask_block(
    question: Callable[[Assignment], Any], origin: Floats, X: Matrix, weights: Floats | None
) -> Any:
    X = check_array(X, accept_sparse="csr", dtype=np.float64, input_name="X")
    weights = np.ones(X.shape[0]) if weights is None else np.asarray(weights, dtype=np.float64)
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("Every value in sample_weight must be finite, and 0 or more.")
    return question(Assignment(as_rows(X, origin[None]), weights))


class DaskSource:
    def __init__(self, X: Any, sample_weight: Any, origin: Floats) -> None:
        self._arrays = (X, sample_weight)
        self.origin = origin
        # The estimator labels the rows lazily instead.
        self.labels: Ints = np.empty(0, dtype=np.intp)

    def _ask(self, question: Callable[..., Any], **arguments: Any) -> list[Any]:
        """Return each field of the answer, as one value from each block."""
        ask = partial(_ask_block, partial(question, **arguments), self.origin)
        return list(zip(*map_row_blocks(ask, *self._arrays), strict=True))

    def forget(self) -> None:
        """Every pass starts from nothing as it is."""

    def tally(self, centres: Floats) -> Tally:
        return Tally(
            *(np.sum(part, axis=0) for part in self._ask(Assignment.tally, centres=centres))
        )

    def strays(self, centres: Floats, count: int) -> Strays:
        found = self._ask(Assignment.strays, centres=centres, count=count)
        merged = Strays(*map(np.concatenate, found))
        far = np.argsort(-merged.distances, kind="stable")[:count]
        return Strays._make(field[far] for field in merged)

    def inertia(self, centres: Floats) -> tuple[float, Ints]:
        totals, sizes = self._ask(Assignment.inertia, centres=centres)
        return sum(totals), np.sum(sizes, axis=0)
