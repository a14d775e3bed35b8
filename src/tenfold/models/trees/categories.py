"""Which columns hold categories, and how their cells become codes."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from tenfold.inference.trees.walking import MAX_CATEGORIES, SUBSET_BYTES
from tenfold.runtime.arrays import Array, Floats, Matrix
from tenfold.runtime.primitives import step

# The sorted categories, numbers or text, of each column that has them.
Levels: TypeAlias = Mapping[int, Array]
# Where a category goes at a split that is being chosen.
RIGHT, LEFT, ABSENT = range(3)


def categorical_columns(X: Matrix, chosen: Any) -> list[int]:
    """Resolve `categorical_features`: "from_dtype", positions, names or a mask."""
    if chosen is None:
        return []
    if isinstance(chosen, str) and chosen == "from_dtype":
        kinds = map(str, X.dtypes) if hasattr(X, "columns") else ()
        return [j for j, kind in enumerate(kinds) if kind.startswith(("categ", "Categ", "Enum"))]
    chosen = np.asarray(chosen)
    if chosen.size == 0:
        return []
    n_columns, names = np.shape(X)[-1], list(getattr(X, "columns", ()))
    if chosen.ndim == 1:
        if chosen.dtype.kind == "b":
            if len(chosen) == n_columns:
                return np.flatnonzero(chosen).tolist()
            raise ValueError(
                f"As a mask, categorical_features needs {n_columns} values, not {len(chosen)}."
            )
        if chosen.dtype.kind in "iu":
            if chosen.min() >= 0 and chosen.max() < n_columns:
                return np.unique(chosen).tolist()
            raise ValueError(
                f"The positions in categorical_features run from 0 to {n_columns - 1}, got "
                f"{chosen.tolist()}."
            )
        if all(isinstance(name, str) for name in chosen):
            return _positions(chosen.tolist(), names)
    types = sorted({type(each).__name__ for each in chosen.flat})
    raise ValueError(
        "categorical_features takes booleans, positions, names or 'from_dtype', not "
        f"{', '.join(types) if chosen.dtype == object else chosen.dtype.name}."
    )


def _positions(chosen: list[str], names: list[Any]) -> list[int]:
    if not names:
        raise ValueError(
            "categorical_features names columns, but X has no names. Give positions, or a frame."
        )
    if unknown := [name for name in chosen if name not in names]:
        raise ValueError(f"categorical_features names {unknown[0]!r}, which is no column of X.")
    return sorted(set(map(names.index, chosen)))


def cells_of(X: Matrix, column: int) -> Array:
    """Return a column as floats with NaN, or else as objects with None, where it is missing."""
    cells = np.asarray(X.iloc[:, column] if hasattr(X, "iloc") else X[:, column])
    if cells.dtype.kind in "biuf":
        return cells.astype(float)
    if not any(isinstance(cell, str) for cell in cells):
        return np.array([cell if isinstance(cell, Real) else np.nan for cell in cells], float)
    return np.array([_as_text(cell) for cell in cells.tolist()], object)


def _as_text(cell: Any) -> str | None:
    if isinstance(cell, str):
        return cell
    return f"{cell:.15g}" if isinstance(cell, Real) and cell == cell else None


def learn_levels(cells: Array, column: int) -> Array:
    if cells.dtype == object:
        levels = np.array(sorted(set(cells) - {None}), object)
    else:
        levels = np.unique(cells[np.isfinite(cells)])
    if len(levels) > MAX_CATEGORIES:
        raise ValueError(
            f"Column {column} has {len(levels):,} categories, and a tree can split at most "
            f"{MAX_CATEGORIES}. Merge the rare ones, as TableEncoder(categories='codes') does."
        )
    return levels


def encode(cells: Array, levels: Array) -> Floats:
    """Return each cell's position among the levels, or NaN if it is missing or new.

    >>> encode(np.array(["b", None, "z"], object), np.array(["a", "b"], object))
    array([ 1., nan, nan])
    """
    if object in (cells.dtype, levels.dtype) or len(levels) == 0:
        positions = {_as_text(level): position for position, level in enumerate(levels.tolist())}
        return np.array([positions.get(_as_text(cell), np.nan) for cell in cells.tolist()], float)
    nearest = np.searchsorted(levels[:-1], cells)
    return np.where(levels[nearest] == cells, nearest, np.nan)


@step
def write_subset(categories: Floats, sides: Array, node: Any, subset: Array) -> None:
    """Set the bits of the categories that go left. Any other goes the way of missing values."""
    for byte in range(SUBSET_BYTES):
        subset[byte] = 255 * node["missing_left"]
    for i in range(len(categories)):
        if sides[i] != ABSENT and sides[i] != node["missing_left"]:
            subset[int(categories[i]) >> 3] ^= 1 << (int(categories[i]) & 7)
