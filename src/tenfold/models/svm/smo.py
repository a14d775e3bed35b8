"""The compiled steps of sequential minimal optimisation; `solver` states the problem.

A coefficient's `rise` is what the objective gains for each unit added to it, and its `fall` what
the objective loses for each unit taken away. Moving weight from j to i pays while
rise[i] > fall[j], and the largest such difference, the gap, is zero at the optimum.
"""

from typing import NamedTuple

import numpy as np

from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.runtime.jit import kernel

# A position in the working set fits in the lowest bits of a sort key.
LARGEST_WORKING_SET = 2048
_POSITION = LARGEST_WORKING_SET - 1
# Read from here, positions stay 32 bits wide; a loop counter would halve what a vector holds.
_POSITIONS = np.arange(LARGEST_WORKING_SET, dtype=np.int32)
_LOWEST, _MAGNITUDE = np.iinfo(np.int64).min, np.iinfo(np.int64).max
_LOWEST_32, _MAGNITUDE_32 = np.iinfo(np.int32).min, np.iinfo(np.int32).max
# Stands in for a curvature that is zero or, under an indefinite kernel, negative.
_FLAT = 1e-12
_CRUMB = 1e-11
BINS = 256


class Dual(NamedTuple):
    """`residuals` is y - Kb. `bounds` has two rows: how far each b may go up, and down."""

    coefs: Floats
    residuals: Floats
    bounds: Floats
    epsilon: float


@kernel(inline=True, allocates=False)
def _rise_offset(coef: float, upper: float, epsilon: float) -> float:
    """Return rise - residual. By symmetry, residual - fall is this for -coef and -lower."""
    return -np.inf if coef >= upper else (-epsilon if coef >= 0 else epsilon)


@kernel(inline=True, allocates=False)
def _slopes(dual: Dual, row: int, residual: float, unit: float) -> tuple[float, float]:
    rise = residual + _rise_offset(dual.coefs[row], dual.bounds[0, row], dual.epsilon)
    fall = residual - _rise_offset(-dual.coefs[row], dual.bounds[1, row], dual.epsilon)
    return rise / unit, fall / unit


@kernel(inline=True, allocates=False)
def _bits_32(value: float) -> np.int32:
    return np.float32(value).view(np.int32)


@kernel(inline=True, allocates=False)
def _sort_key(value: float) -> np.int64:
    """Integers in the order of the floats, because a loop for the largest integer vectorises."""
    bits = np.float64(value).view(np.int64)
    return bits ^ ((bits >> 63) & _MAGNITUDE)


@kernel(allocates=False)
def measure_pulls(
    coefs: Floats, residuals: Floats, bounds: Floats, epsilon: float, pulls: Floats, tops: Floats
) -> float:
    """Fill `pulls` with each rise and minus each fall, `tops` with their maxima; return the gap."""
    for side in range(2):
        sign, top = 1.0 - 2.0 * side, np.int64(_LOWEST)
        for row in range(len(coefs)):
            offset = _rise_offset(sign * coefs[row], bounds[side, row], epsilon)
            pulls[side, row] = pull = sign * residuals[row] + offset
            key = _sort_key(pull)
            top = key if key > top else top
        tops[side] = np.int64(top ^ ((top >> 63) & _MAGNITUDE)).view(np.float64)
    return tops[0] + tops[1]


@kernel(allocates=False)
def choose(
    coefs: Floats,
    pulls: Floats,
    tops: Floats,
    previous: Ints,
    n_new: int,
    working: Ints,
    scratch: Ints,
) -> int:
    """Fill `working`, and return its size: the rows pulled hardest, then the earlier free ones.

    `scratch` has a zero for each row, which are restored, and then `BINS` counters.
    """
    n_rows, size = len(coefs), 0
    counts, per_bin = scratch[n_rows:], BINS / (tops[0] + tops[1])
    kept, new = 1, 2
    room = len(working) - n_new
    for row in previous:
        if room > 0 and coefs[row] != 0 and pulls[0, row] + pulls[1, row] > -np.inf:
            scratch[row] = kept
            room -= 1
    for side in range(2):
        # A histogram of the pulls finds the strongest well enough, without sorting.
        top, hardest = tops[side], -1
        for level in range(BINS):
            counts[level] = 0
        for row in range(n_rows):
            depth = (top - pulls[side, row]) * per_bin
            if depth < BINS and scratch[row] == 0:
                counts[int(depth)] += 1
                hardest = row if depth == 0 and hardest < 0 else hardest
        last_level, quota = 0, n_new // 2 - 1
        while last_level < BINS - 1 and counts[last_level] < quota:
            quota -= counts[last_level]
            last_level += 1
        for row in range(n_rows):
            depth = (top - pulls[side, row]) * per_bin
            if depth < last_level + 1 and scratch[row] == 0:
                if depth >= last_level and row != hardest:
                    if quota == 0:
                        continue
                    quota -= 1
                scratch[row], working[size] = new, row
                size += 1
    for row in previous:
        if scratch[row] == kept:
            working[size] = row
            size += 1
    for position in range(size):
        scratch[working[position]] = 0
    return size


@kernel(inline=True, allocates=False)
def _tagged(key: np.int32, position: int) -> np.int32:
    """Put a position in the lowest bits of a key, so that the largest key says where it is."""
    return np.int32(key & ~_POSITION | _POSITIONS[position])


@kernel(inline=True, allocates=False)
def _gather(block: Array, position: int, source: Array, working: Ints) -> None:
    for column in range(len(working)):
        block[position, column] = source[np.uintp(working[column])]


@kernel(inline=True, reorder=True, allocates=False)
def _move(rises: Array, falls: Array, gained: Array, lost: Array, step: float) -> int:
    """Apply a step between two kernel rows, and return the position of the highest rise."""
    best = np.int32(_LOWEST_32)
    for t in range(len(rises)):
        change = np.float32(step) * (gained[t] - lost[t])
        rises[t] -= change
        falls[t] -= change
        bits = _bits_32(rises[t])
        key = _tagged(bits ^ _MAGNITUDE_32 if bits < 0 else bits, t)
        best = key if key > best else best
    return int(best & _POSITION)


@kernel(inline=True, reorder=True, allocates=False)
def _partner(falls: Array, diagonal: Array, row: Array, i: int, rise: float, goal: float) -> int:
    """Return the position that gains most with i, or -1 if no slope reaches the goal.

    The gain is slope^2 / curvature (Fan, Chen and Lin 2005, JMLR 6, section 3). A float's bits
    are nearly its logarithm, which ranks the gains well enough without dividing.
    """
    best = steepest = np.int32(_LOWEST_32)
    own, flat = diagonal[i], _bits_32(_FLAT)
    for t in range(len(falls)):
        slope = _bits_32(np.float32(rise) - falls[t])
        slope = slope if slope > 0 else np.int32(0)
        curvature = _bits_32(own + diagonal[t] - row[t] - row[t])
        curvature = curvature if curvature > flat else flat
        key = _tagged(slope - (curvature >> 1), t)
        best = key if key > best else best
        steepest = slope if slope > steepest else steepest
    return int(best & _POSITION) if steepest >= _bits_32(goal) else -1


@kernel(allocates=False)
def optimise(
    dual: Dual,
    cache: tuple[Array, Array, Ints],
    working: Ints,
    scratch: tuple[Array, Array, Floats],
    tops: Floats,
    share: float,
    most_steps: int,
) -> int:
    """Step within the working set until `share` of the gap is left; return the steps taken.

    Each step is two short vector loops over a gathered block of the kernel matrix. They steer by
    float32 copies of the rises and falls, measured from the middle of the gap and in units of it.
    The true residuals are updated once, at the end, so that rounding does not build up.
    """
    coefs, residuals, bounds, epsilon = dual
    values, all_diagonal, slots = cache
    block, local, changes = scratch
    rises, falls, diagonal, gathered = local[0], local[1], local[2], local[3]
    middle, gap = (tops[0] - tops[1]) / 2, tops[0] + tops[1]
    for t in range(len(working)):
        row = working[t]
        rises[t], falls[t] = _slopes(dual, row, residuals[row] - middle, gap)
        diagonal[t], gathered[t], changes[t] = all_diagonal[row], 0, -coefs[row]

    steps, i = 0, _move(rises, falls, diagonal, diagonal, 0.0)
    while steps < most_steps:
        if not gathered[i]:
            _gather(block, i, values[slots[i]], working)
            gathered[i] = 1
        j = _partner(falls, diagonal, block[i], i, rises[i], share)
        if j < 0:
            break
        if not gathered[j]:
            _gather(block, j, values[slots[j]], working)
            gathered[j] = 1

        # A step ends at a bound, or at zero, where the slope of epsilon |coef| changes.
        up, down = working[i], working[j]
        ceiling = 0.0 if coefs[up] < 0 else bounds[0, up]
        floor = 0.0 if coefs[down] > 0 else -bounds[1, down]
        room_up, room_down = ceiling - coefs[up], coefs[down] - floor
        curvature = np.float64(diagonal[i]) + diagonal[j] - 2.0 * block[i, j]
        step = gap * (rises[i] - falls[j]) / (curvature if curvature > 0 else _FLAT)
        step = step if step < room_up else room_up
        step = step if step < room_down else room_down
        residual_up = gap * rises[i] - _rise_offset(coefs[up], bounds[0, up], epsilon)
        residual_down = gap * falls[j] + _rise_offset(-coefs[down], bounds[1, down], epsilon)
        # Left a rounding error short of its bound, a row would count as free and fix the intercept.
        reach = step + _CRUMB * (step + abs(coefs[up]) + abs(coefs[down]))
        coefs[up] = coefs[up] + step if reach < room_up else ceiling
        coefs[down] = coefs[down] - step if reach < room_down else floor
        rises[i], falls[i] = _slopes(dual, up, residual_up, gap)
        rises[j], falls[j] = _slopes(dual, down, residual_down, gap)
        i = _move(rises, falls, block[i], block[j], step / gap)
        steps += 1

    for t in range(len(working)):
        changes[t] += coefs[working[t]]
    subtract_rows(residuals, values, slots, changes)
    return steps


@kernel(allocates=False)
def subtract_rows(residuals: Floats, values: Array, slots: Ints, changes: Floats) -> None:
    """Bring the residuals up to date with changes to the coefficients of the cached rows."""
    for position in range(len(slots)):
        change, slot = changes[position], slots[position]
        if change != 0:
            for column in range(len(residuals)):
                residuals[column] -= change * values[slot, column]
