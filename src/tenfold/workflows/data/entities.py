"""Noticing, by its values, a column that names patients, stores or other repeated entities."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from tenfold.runtime.arrays import Array, Ints
from tenfold.runtime.streams import stream
from tenfold.tables.schema import Column
from tenfold.tables.table import Table
from tenfold.tables.values.identifiers import is_id_name

_FEWEST = 12
# With fewer values than this and no other sign, a column is an ordinary category.
_MANY = 20
_MOST_ROWS = 6_000
_MOST_INPUTS = 30


@dataclass(frozen=True)
class Entity:
    """If it `fixes_target`, a model could score well by remembering each one."""

    column: str
    count: int
    fixes_target: bool


@dataclass(frozen=True)
class _Pairs:
    """Rows that have a `mate` with the same value, and a `stranger` with another.

    For a number the stranger has the next value, so that a smooth relation shows no likeness.
    """

    rows: Ints
    mates: Ints
    strangers: Ints

    @classmethod
    def of(cls, codes: Ints, rng: np.random.Generator) -> Self:
        sizes = np.bincount(codes)
        starts, order = np.cumsum(sizes) - sizes, np.lexsort((rng.random(len(codes)), codes))
        (places,) = (np.diff(codes[order]) == 0).nonzero()
        places = places[:: len(places) // _MOST_ROWS + 1]
        own = codes[order[places]]
        other = np.where(own + 1 < len(sizes), own + 1, own - 1)
        strangers = order[starts[other] + rng.integers(sizes[other])]
        return cls(order[places], order[places + 1], strangers)

    def likeness(self, values: Array, is_nominal: bool) -> float:
        """Return 1 if mates are equal, and 0 if they differ as much as strangers do."""
        own = values[self.rows]
        near, far = (
            np.nan_to_num(own != values[rows] if is_nominal else (own - values[rows]) ** 2) * 1.0
            for rows in (self.mates, self.strangers)
        )
        gaps = far - near
        is_clear = gaps.mean() > 4 * gaps.std() / np.sqrt(len(gaps))
        return float(gaps.mean() / far.mean()) if is_clear else 0.0


def find_entity(
    table: Table, inputs: Sequence[Column], target: str, seed: int = 0
) -> Entity | None:
    """Look in every column, used or not, of a table without copies.

    An entity's rows have nearly the same target. Or they have more in common than others do, and
    the table shows that they are repeated measurements and no ordinary category.
    """
    is_classes = table.columns[target].kind == "category"
    y, used = _values(table.frame[target]), {column.name for column in inputs}
    found: list[tuple[tuple[bool, bool, bool, int], Entity]] = []
    for name, column in table.columns.items():
        cells = table.frame[name]
        if name == target or column.kind == "date" or column.form or column.ordered:
            continue
        if not _FEWEST <= cells.n_unique() <= 0.8 * cells.count():
            continue
        known, rng = np.flatnonzero(cells.is_not_null()), stream("entities", seed)
        codes = np.unique(_values(cells)[known], return_inverse=True)[1]
        sizes, is_named = np.bincount(codes), is_id_name(name)
        if len(known) < len(y) / 2 or sizes.max() > len(known) / 4:
            continue
        is_number = column.kind == "number" and not is_named
        pairs = _Pairs.of(codes if is_number else rng.permutation(len(sizes))[codes], rng)
        is_issued = is_number and is_serial(cells)
        likeness = pairs.likeness(y[known], is_classes)
        if likeness < 0.2 and not is_issued:
            continue
        others = [c for c in inputs if c.name != name and c.kind != "text"][:_MOST_INPUTS]
        values = [(_values(table.frame[c.name])[known], c) for c in others]
        alike = np.array([pairs.likeness(x, c.kind == "category") for x, c in values])
        # Rows that the other inputs can tell for one entity's give it away even without the column.
        is_recognisable = bool(np.sum(alike > 0.8) >= max(2, len(alike) / 4))
        if is_issued and is_recognisable:
            # Numbers may have been issued class by class, so that neighbours are no strangers.
            shuffled = _Pairs.of(rng.permutation(len(sizes))[codes], rng)
            likeness = shuffled.likeness(y[known], is_classes)
        nearly_all = (0.75, 0.95) if is_recognisable else (0.9, 0.99)
        fixes_target = likeness >= nearly_all[not is_classes]
        is_label = not is_number or _is_whole(cells)
        if fixes_target:
            counts = len(sizes) >= _MANY or is_recognisable or is_named
        else:
            is_repeated = is_named or _is_repeated(codes, [x for x, _ in values], is_recognisable)
            counts = likeness >= 0.2 and is_label and is_repeated
        if counts and (name in used or is_recognisable or is_named or fixes_target):
            rank = fixes_target, is_named, not is_number or is_issued, -len(sizes)
            found.append((rank, Entity(name, len(sizes), fixes_target)))
    return max(found, key=lambda pair: pair[0])[1] if found else None


def _values(cells: pl.Series) -> Array:
    cells = cells.rank("dense") if cells.dtype == pl.String else cells.to_physical()
    return cells.cast(pl.Float64).to_numpy()


def _is_whole(cells: pl.Series) -> bool:
    return bool((cells == cells.floor()).all())


def is_serial(cells: pl.Series) -> bool:
    """Say whether numbers run on without gaps, each about as common, as issued ones do."""
    counts = cells.drop_nulls().unique_counts().to_numpy()
    is_even = counts.std() < 0.6 * counts.mean()
    return bool(
        is_even and _is_whole(cells) and np.ptp(cells.drop_nulls().to_numpy()) < 1.2 * len(counts)
    )


def _is_repeated(codes: Ints, others: Sequence[Array], is_recognisable: bool) -> bool:
    """Say whether values come as the subjects of a study or a panel do, and not as they fall."""
    sizes = np.bincount(codes)
    is_balanced = sizes.var() < sizes.mean() / 5
    is_sparse = len(sizes) >= 100 and sizes.mean() <= 10
    if len(sizes) >= _MANY and (is_balanced or is_sparse or is_recognisable):
        return True
    for other in others:
        occasions = np.unique(other, return_inverse=True)[1]
        chance = (
            np.sum((np.bincount(occasions) / len(codes)) ** 2) * np.sum(sizes * (sizes - 1)) / 2
        )
        # No entity comes twice on one occasion, though chance would make many.
        if (
            len(codes) - len(np.unique(codes * len(codes) + occasions))
            < min(chance, len(codes)) / 20 - 1
        ):
            return True
    return False
