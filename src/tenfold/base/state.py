"""How a fitted step describes itself to the model file, and reads itself back with checks."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from scipy import sparse

from tenfold.runtime.arrays import Array, Bools, Floats, Ints, Matrix
from tenfold.runtime.errors import ModelFileError

Choice = TypeVar("Choice")
Step = TypeVar("Step")
# The length of each axis, or None where any will do.
Shape = Sequence[int | None]


class Storable:
    """A fitted step that can be saved. `stored_as` names it in the file, and never changes.

    The state describes the model (nodes, coefficients, vocabulary), not the class, and holds what
    prediction needs. Its values are JSON values (finite numbers only), NumPy arrays of numbers,
    sparse matrices, other storable steps, and lists and dicts of those. Classes are stored as
    integers: the labels that they stand for belong to the model as a whole.
    """

    stored_as: ClassVar[str]
    registry: ClassVar[dict[str, type["Storable"]]] = {}

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "stored_as" in vars(cls):
            Storable.registry[cls.stored_as] = cls

    def to_state(self) -> dict[str, Any]:
        raise NotImplementedError

    @classmethod
    def from_state(cls, state: "State") -> Self:
        """Rebuild the step. The file is untrusted: check every shape and index a kernel uses."""
        raise NotImplementedError


class State:
    """The stored values of one step. Each accessor checks type and range, or refuses the file."""

    def __init__(self, values: Any, where: str = "model") -> None:
        self._values: Mapping[str, Any] = values
        self._where = where
        self.require(isinstance(values, dict), "it should be a set of named values")

    def require(self, holds: bool | np.bool_, problem: str) -> None:
        if not holds:
            raise ModelFileError(f"in {self._where}, {problem}")

    def has(self, name: str) -> bool:
        """Say whether an optional value is present and not None."""
        return self._values.get(name) is not None

    def _get(self, name: str, *types: type) -> Any:
        value = self._values.get(name)
        self.require(type(value) in types, f"{name} is missing or of the wrong type")
        return value

    def flag(self, name: str) -> bool:
        return self._get(name, bool)

    def integer(self, name: str, low: int = 0, high: int = 2**31 - 1) -> int:
        """Return a whole number from `low` to `high` inclusive."""
        value = self._get(name, int)
        self.require(low <= value <= high, f"{name} is out of range")
        return value

    def number(self, name: str, low: float = -math.inf, high: float = math.inf) -> float:
        value = self._get(name, int, float)
        self.require(low <= value <= high and abs(value) < 1.8e308, f"{name} is out of range")
        return float(value)

    def text(self, name: str) -> str:
        return self._get(name, str)

    def texts(self, name: str) -> list[str]:
        values = self._get(name, list)
        self.require(all(type(value) is str for value in values), f"{name} should hold text")
        return values

    def choice(self, name: str, options: Collection[Choice]) -> Choice:
        value: Any = self._values.get(name)
        self.require(value in list(options), f"{name} has an unknown value")
        return value

    def _array(self, name: str, kinds: str, shape: Shape) -> Array:
        array = self._get(name, np.ndarray)
        fits = array.ndim == len(shape) and all(
            wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
        )
        self.require(fits and array.dtype.kind in kinds, f"{name} has the wrong shape or type")
        return array

    def floats(self, name: str, shape: Shape, *, finite: bool = True) -> Floats:
        array = np.ascontiguousarray(self._array(name, "f", shape), dtype=np.float64)
        self.require(not finite or np.isfinite(array).all(), f"{name} is not finite")
        return array

    def integers(self, name: str, shape: Shape, low: int = 0, high: int = 2**31 - 1) -> Ints:
        """Return int64 values from `low` to `high` inclusive."""
        array = self._array(name, "iu", shape)
        self.require(np.all((low <= array) & (array <= high)), f"{name} is out of range")
        return np.ascontiguousarray(array, dtype=np.int64)

    def flags(self, name: str, shape: Shape) -> Bools:
        return self._array(name, "b", shape).view(np.uint8) != 0

    def matrix(self, name: str, shape: Shape) -> Matrix:
        """Return finite rows: dense, or sparse (CSR) with every index checked."""
        if isinstance(self._values.get(name), np.ndarray):
            return self.floats(name, shape)
        part = self.part(name)
        width = part.integer("width")
        values = part.floats("values", (None,))
        columns = part.integers("columns", values.shape, high=width - 1)
        starts = part.integers("starts", (None,), high=len(values))
        ordered = len(starts) > 0 and starts[0] == 0 and starts[-1] == len(values)
        part.require(ordered and np.all(np.diff(starts) >= 0), "rows are out of order")
        fits = shape[0] in (None, len(starts) - 1) and shape[1] in (None, width)
        part.require(fits, "the shape is wrong")
        return sparse.csr_array((values, columns, starts), shape=(len(starts) - 1, width))

    def part(self, name: str) -> "State":
        return State(self._values.get(name), f"{self._where}.{name}")

    def parts(self, name: str) -> list["State"]:
        values = self._get(name, list)
        return [State(value, f"{self._where}.{name}[{i}]") for i, value in enumerate(values)]

    def restore(self, expected: type[Step]) -> Step:
        """Rebuild the storable step that these values describe."""
        kind = Storable.registry.get(self.text("kind"))
        self.require(kind is not None and issubclass(kind, expected), "the kind of step is unknown")
        assert kind is not None
        step: Any = kind.from_state(self)
        return step


def describe(value: Any) -> Any:
    """Reduce a storable step, or any value inside one, to JSON values and arrays."""
    if isinstance(value, Storable):
        return {**describe(value.to_state()), "kind": value.stored_as}
    if sparse.issparse(value):
        rows = sparse.csr_array(value, dtype=np.float64)
        width = int(rows.shape[1])
        return {"width": width, "values": rows.data, "columns": rows.indices, "starts": rows.indptr}
    if isinstance(value, Mapping):
        return {name: describe(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [describe(item) for item in value]
    if isinstance(value, np.ndarray):
        if value.dtype.kind not in "biuf":
            raise TypeError(f"only arrays of numbers can be stored, not {value.dtype}")
        return np.asarray(value)
    return value.item() if isinstance(value, np.generic) else value
