"""The class and weight of each row, and sums by class."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils import assert_all_finite, column_or_1d

from tenfold.base.inputs import check_weights, encode_classes
from tenfold.runtime.arrays import Array, Floats, Ints, Matrix, readonly
from tenfold.runtime.jit import kernel


@dataclass(frozen=True)
class Labels:
    """`codes` are positions in the sorted `classes`."""

    classes: Array
    codes: Ints
    weights: Floats

    @classmethod
    def of(cls, y: Any, n_rows: int, sample_weight: Any, classes: Any) -> Self:
        if y is None:
            raise ValueError("Naive Bayes requires y to be passed, but the target y is None.")
        if not (isinstance(y, np.ndarray) and y.ndim == 1):
            y = column_or_1d(y, warn=True)
        if y.dtype.kind not in "iubU":
            assert_all_finite(y, input_name="y")
        if len(y) != n_rows:
            raise ValueError(
                f"Found input variables with inconsistent numbers of samples: X has {n_rows} rows "
                f"and y has {len(y)}."
            )
        found, codes = encode_classes(y)
        if classes is not None:
            if len(strays := np.setdiff1d(found, classes)):
                raise ValueError(
                    f"y has the labels {strays}, which are not among the initial classes {classes}."
                )
            classes = np.unique(classes)
            found, codes = classes, classes.searchsorted(found)[codes]
        weights = check_weights(sample_weight, n_rows)
        weights = np.ones(n_rows) if weights is None else weights
        return cls(found, readonly(codes, np.int64), readonly(weights))

    def select(self, rows: slice) -> Self:
        if rows == slice(0, len(self.codes)):
            return self
        return type(self)(self.classes, self.codes[rows], self.weights[rows])

    @cached_property
    def class_count(self) -> Array:
        return np.bincount(self.codes, self.weights, len(self.classes))

    def sums(self, X: Matrix) -> Floats:
        """Return the weighted sum of each class's rows, dense or CSR: (n_classes, n_features)."""
        if sparse.issparse(X):
            sums = np.zeros((len(self.classes), X.shape[1]))
            rows = readonly(X.indptr, np.int64), readonly(X.indices, np.int32), readonly(X.data)
            _add_sparse_rows(*rows, self.codes, self.weights, sums)
            return sums
        columns = self.weights, self.codes, np.arange(len(X) + 1)
        return sparse.csc_array(columns, shape=(len(self.classes), len(X))) @ X


@kernel
def _add_sparse_rows(
    starts: Ints, columns: Ints, values: Floats, codes: Ints, weights: Floats, sums: Floats
) -> None:
    for row in range(len(codes)):
        code, weight = codes[row], weights[row]
        for at in range(starts[row], starts[row + 1]):
            sums[code, columns[at]] += weight * values[at]
