"""Names for the arrays that pass between modules, and the one layout that kernels take."""

from collections.abc import Sequence
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
# A dense array, a SciPy sparse matrix or a frame: whatever an estimator takes as X.
Matrix: TypeAlias = Any

EPSILON = float(np.finfo(np.float64).eps)


class PreparedRows:
    """Work done once for all folds because it cannot leak: tokens, parsed cells, an ordering.

    The estimator that made it accepts it, and any selection of its rows, wherever it takes `X`.
    """

    def __len__(self) -> int:
        raise NotImplementedError

    def __getitem__(self, rows: Any) -> Self:
        """Select rows by an array of positions, which may repeat and come in any order."""
        raise NotImplementedError


def readonly(values: ArrayLike, dtype: DTypeLike = np.float64) -> Array:
    """Return a read-only, C-ordered view, copying only if the type or layout differs.

    Numba compiles a kernel again for each layout and for read-only arrays, which pandas and
    polars hand out. Passing every input through here means one compilation.
    """
    view = np.ascontiguousarray(values, dtype=dtype).view()
    view.setflags(write=False)
    return view


def object_array(items: Sequence[Any]) -> Array:
    return np.fromiter(items, object, len(items))
