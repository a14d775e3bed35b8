"""Kernel functions, as functions of a squared distance (RBF) or of an inner product (the rest)."""

import math
from typing import NamedTuple

import numpy as np

from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.runtime.jit import kernel

FORMULAS = ("linear", "poly", "rbf", "sigmoid")

_LN2 = math.log(2)
# Adding this to a whole n leaves the exponent field of 2^n in the lowest bits.
_TO_EXPONENT = 2.0**52 + 1023
# As much of the exponential series, highest power first, as each precision can show.
_SERIES_64 = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
_SERIES_32 = _SERIES_64[-8:]
# e^-80 is as good as zero, but still a normal float32; smaller numbers make arithmetic slow.
_LOWEST_EXPONENT = -80.0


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


@kernel(inline=True, reorder=True, allocates=False)
def _exp(exponent: float, series: tuple[float, ...]) -> float:
    """Return e^exponent, at most 1, in a form that vectorises, as the C library's does not.

    With exponent = n ln 2 + r and |r| <= ln 2 / 2, that is 2^n times a short series in r.
    """
    exponent = exponent if exponent > _LOWEST_EXPONENT else _LOWEST_EXPONENT
    exponent = exponent if exponent < 0 else 0.0
    whole = np.rint(exponent * (1 / _LN2))
    rest, total = exponent - whole * _LN2, 0.0
    for coefficient in series:
        total = total * rest + coefficient
    return total * np.int64(np.float64(whole + _TO_EXPONENT).view(np.int64) << 52).view(np.float64)


@kernel(reorder=True, allocates=False)
def _decay(values: Floats, rate: float) -> None:
    for position in range(len(values)):
        values[position] = _exp(-rate * values[position], _SERIES_64)


@kernel(reorder=True, allocates=False)
def _store_decayed(values: Floats, rate: float, out: Array, rows: Ints, start: int) -> None:
    for position in range(len(rows)):
        target = out[rows[position], start:]
        for column in range(values.shape[1]):
            target[column] = _exp(-rate * values[position, column], _SERIES_32)
