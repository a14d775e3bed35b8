"""What every fitted form is: a frozen record of arrays that checks itself and predicts."""

from typing import Annotated, Any, TypeAlias

import numpy as np

from tenfold.runtime.arrays import Floats, Ints, Matrix
from tenfold.runtime.errors import ModelFileError

# Unlike `Floats`, these may be infinite or NaN in a model file.
Unbounded: TypeAlias = Annotated[Floats, "unbounded"]


class Form:
    """A subclass is a frozen dataclass, and has a line in `storage.records.FORMS`."""

    @property
    def holds_rows(self) -> bool:
        """Whether training rows can be read back from the form."""
        return False

    def check(self) -> None:
        """Refuse any shape or index that a kernel would trust. A model file can hold anything."""

    def apply(self, rows: Any) -> Matrix:
        """Return one row of features, scores or answers for each of `rows`."""
        raise NotImplementedError


def require(holds: bool | np.bool_, problem: str) -> None:
    if not holds:
        raise ModelFileError(problem)


def require_shape(shape: tuple[int | None, ...], **arrays: Matrix) -> None:
    """`shape` has the length of each axis, or None where any will do."""
    for name, array in arrays.items():
        fits = (wanted in (None, size) for wanted, size in zip(shape, array.shape, strict=False))
        require(array.ndim == len(shape) and all(fits), f"{name} has the wrong shape")


def require_positions(limit: int, **arrays: Ints) -> None:
    for name, array in arrays.items():
        require(np.all((array >= 0) & (array < limit)), f"{name} is out of range")
