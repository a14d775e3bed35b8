"""How much each column says about the target on its own, and a step that keeps the best."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from tenfold.base.matrices import marked
from tenfold.base.sweep import Setting, values_of
from tenfold.inference.linear import Subset
from tenfold.runtime.arrays import Array, Floats, Matrix


def relevance(X: Floats, y: Array) -> Floats:
    """Return the share of each column's variance that goes with `y`: classes, unless floats."""
    centred = X - X.mean(axis=0)
    if y.dtype.kind == "f":
        explained = ((y - y.mean()) / (y.std() or 1.0) @ centred) ** 2 / len(y)
    else:
        _, classes, counts = np.unique(y, return_inverse=True, return_counts=True)
        sums = marked(classes[:, None], len(counts)).T @ centred
        explained = (sums**2 / counts[:, None]).sum(axis=0)
    total = np.einsum("ij,ij->j", centred, centred)
    return explained / np.where(total > 0, total, np.inf)


class BestColumns(TransformerMixin, BaseEstimator):
    """Keep the `k` columns of a dense matrix with the greatest `relevance`."""

    def __init__(self, k: int = 10) -> None:
        self.k = k

    def fit(self, X: Floats, y: Array) -> Self:
        self.ranking_ = np.argsort(-relevance(X, np.asarray(y)), kind="stable")
        return self

    def fitted_form(self) -> Subset:
        return Subset(np.sort(self.ranking_[: self.k]))

    def transform(self, X: Floats) -> Floats:
        return self.fitted_form().apply(X)

    def sweepable(self) -> frozenset[str]:
        return frozenset({"k"})

    def sweep_transform(
        self, X: Matrix, y: Any, queries: Matrix, settings: Sequence[Setting]
    ) -> Iterator[tuple[Matrix, Matrix]]:
        fitted = BestColumns().fit(X, y)
        for fitted.k in values_of(self, settings, "k"):
            yield fitted.transform(X), fitted.transform(queries)
