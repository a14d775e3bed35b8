"""Names for the arrays that pass between modules, and the one layout that kernels take."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
# A dense array, a SciPy sparse matrix or a frame: whatever an estimator takes as X.
Matrix: TypeAlias = Any


def readonly(values: ArrayLike, dtype: DTypeLike = np.float64) -> Array:
    """Return a read-only, C-ordered view, copying only if the type or layout differs.

    Numba compiles a kernel again for each layout and for read-only arrays, which pandas and
    polars hand out. Passing every input through here means one compilation.
    """
    view = np.ascontiguousarray(values, dtype=dtype).view()
    view.flags.writeable = False
    return view
