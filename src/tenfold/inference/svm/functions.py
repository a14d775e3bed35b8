"""Kernel functions, as functions of a squared distance (RBF) or of an inner product (the rest)."""

from typing import NamedTuple

import numpy as np

from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.runtime.jit import kernel
from tenfold.runtime.primitives import SERIES_32, SERIES_64, fast_exp

FORMULAS = ("linear", "poly", "rbf", "sigmoid")


class Kernel(NamedTuple):
    name: str
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    def is_convex(self) -> bool:
        """Say whether every kernel matrix is positive semidefinite, so that no optimum is local."""
        return self.name in ("linear", "rbf") or (self.name == "poly" and self.coef0 >= 0)

    def apply(self, measures: Floats) -> Floats:
        """Turn squared distances or inner products into kernel values, in the same memory."""
        if self.name == "rbf":
            measures = np.ascontiguousarray(measures)
            _decay(measures.reshape(-1), self.gamma)
        elif self.name in ("poly", "sigmoid"):
            measures *= self.gamma
            measures += self.coef0
            if self.name == "sigmoid":
                return np.tanh(measures, out=measures)
            return _whole_power(measures, self.degree)
        return measures

    def store(self, measures: Floats, out: Array, rows: Ints, columns: slice) -> None:
        """Set float32 `out[rows, columns]` to the kernel values, using up the measures."""
        if self.name == "rbf":
            _store_decayed(np.ascontiguousarray(measures), self.gamma, out, rows, columns.start)
        else:
            out[rows, columns] = self.apply(measures)


def _whole_power(base: Floats, degree: int) -> Floats:
    """By repeated squaring, which is many times faster than `pow`."""
    if degree < 2:
        return base**degree
    power = _whole_power(base, degree // 2)
    power *= power
    if degree % 2:
        power *= base
    return power


@kernel(reorder=True, allocates=False)
def _decay(values: Floats, rate: float) -> None:
    for position in range(len(values)):
        values[position] = fast_exp(-rate * values[position], SERIES_64)


@kernel(reorder=True, allocates=False)
def _store_decayed(values: Floats, rate: float, out: Array, rows: Ints, start: int) -> None:
    for position in range(len(rows)):
        target = out[rows[position], start:]
        for column in range(values.shape[1]):
            target[column] = fast_exp(-rate * values[position, column], SERIES_32)
