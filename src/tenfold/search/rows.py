"""Folds, the target, and taking rows from whatever holds them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import _safe_indexing  # Public and documented, despite its name.

from tenfold.runtime.arrays import Array, Ints, Matrix, PreparedRows


@dataclass(frozen=True)
class FoldRows:
    """One split. Training rows that are simply all the others are not stored, since under
    leave-one-out they would fill an n-by-n table."""

    valid: Ints
    n_rows: int
    listed_train: Ints | None = None

    @property
    def train(self) -> Ints:
        if self.listed_train is not None:
            return self.listed_train
        others = np.ones(self.n_rows, dtype=bool)
        others[self.valid] = False
        return np.flatnonzero(others)


def make_folds(splits: Iterable[tuple[ArrayLike, ArrayLike]], n_rows: int) -> list[FoldRows]:
    """Read (train, valid) pairs of positions or masks."""
    positions = np.arange(n_rows)
    folds = []
    for split in splits:
        train, valid = (
            positions[np.asarray(rows)] if np.size(rows) else positions[:0] for rows in split
        )
        fold = FoldRows(valid, n_rows)
        folds.append(fold if np.array_equal(train, fold.train) else FoldRows(valid, n_rows, train))
    return folds


def is_partition(folds: Sequence[FoldRows]) -> bool:
    """Say whether every row is validated exactly once."""
    rows = np.concatenate([fold.valid for fold in folds])
    return bool((np.bincount(rows, minlength=folds[0].n_rows) == 1).all())


@dataclass(frozen=True)
class Target:
    """`y` as given, as an array, and as the metrics take it: numbers or class positions.

    `truth` is None where the predictions cannot be stacked, as with several columns of labels.
    """

    given: Any
    values: Any
    truth: Any = None
    classes: Array | None = None

    @property
    def n_classes(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    def classes_among(self, rows: Ints) -> Ints | None:
        """Return the positions of the classes that these rows have, if there are classes."""
        return None if self.classes is None else np.flatnonzero(np.bincount(self.truth[rows]))

    def has_all_classes(self, rows: Ints) -> bool:
        known = self.classes_among(rows)
        return known is None or len(known) == self.n_classes


def read_target(y: Any, *, is_classes: bool) -> Target:
    if y is None or sparse.issparse(y):
        return Target(y, y)
    try:
        values = np.asarray(y)
        if is_classes and values.ndim == 1 and not (values != values).any():
            if values.dtype == object and set(map(type, values)) == {str}:
                values = values.astype(str)  # Every sweep sorts them, and objects sort slowly.
            classes, positions = np.unique(values, return_inverse=True)
            return Target(y, values, positions, classes)
    except (TypeError, ValueError):  # Ragged or unordered: the estimator will judge it.
        return Target(y, y)
    is_numbers = not is_classes and values.dtype.kind in "iufb" and values.ndim in (1, 2)
    if is_numbers and np.isfinite(values).all():
        return Target(y, values, np.asarray(values, dtype=np.float64))
    return Target(y, values)


def count_rows(X: Matrix) -> int:
    return int(X.shape[0]) if getattr(X, "shape", ()) else len(X)


def take(values: Any, rows: Ints) -> Any:
    if values is None:
        return None
    if type(values) is np.ndarray and values.flags.c_contiguous:
        return values.take(rows, axis=0)  # Quicker than indexing, for this layout only.
    if isinstance(values, np.ndarray | PreparedRows):
        return values[rows]
    return _safe_indexing(values.tocsr() if sparse.issparse(values) else values, rows)


def take_pairs(X: Matrix, rows: Ints, train: Ints) -> Matrix:
    """Take rows of a precomputed kernel or distance matrix, against the training rows."""
    if len(getattr(X, "shape", ())) != 2 or X.shape[0] != X.shape[1]:
        raise ValueError("A precomputed X should be a square kernel matrix, dense or sparse.")
    return (X if sparse.issparse(X) else np.asarray(X))[np.ix_(rows, train)]


def take_params(params: Mapping[str, Any], rows: Ints, n_rows: int) -> dict[str, Any]:
    """Take the rows of each parameter that has a value for every row."""

    def is_by_row(value: Any) -> bool:
        is_listed = isinstance(value, list | tuple) or len(getattr(value, "shape", ())) > 0
        return is_listed and count_rows(value) == n_rows

    return {
        name: take(value, rows) if is_by_row(value) else value for name, value in params.items()
    }


def private_copy(X: Matrix) -> Matrix:
    """Copy rows that other candidates will read too, since a step may write to its input."""
    if isinstance(X, np.ndarray):
        return X.copy(order="K")
    return X.copy() if hasattr(X, "copy") else X
