"""Noticing, by its values, a column that names patients, stores or other repeated entities."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from tenfold.columns.category import Category
from tenfold.columns.kind import Column
from tenfold.columns.names import is_id_name
from tenfold.columns.number import Number
from tenfold.columns.text import Text, Words
from tenfold.runtime.arrays import Array, Ints
from tenfold.runtime.streams import stream
from tenfold.tables.table import Table
from tenfold.workflows.data.dataset import sort_keys

_FEWEST = 12
# With fewer values than this and no other sign, a column is an ordinary category.
_MANY = 20
_SOME_LIKENESS = 0.2
_MOST_ROWS = 6_000
_MOST_INPUTS = 30


@dataclass(frozen=True)
class Entity:
    """If it `fixes_target`, a model could score well by remembering each one.

    Unless it `is_label`, the column is a measurement that happens to tell them apart.
    """

    column: str
    count: int
    fixes_target: bool
    is_label: bool


@dataclass(frozen=True)
class _Pairs:
    """Rows that are each paired with a row of the `same_value`, and with one of an `other_value`.

    For a number the other value is the next one, so that a smooth relation shows no likeness.
    """

    rows: Ints
    same_value: Ints
    other_value: Ints

    @classmethod
    def of(cls, codes: Ints, rng: np.random.Generator) -> Self:
        sizes = np.bincount(codes)
        starts = np.cumsum(sizes) - sizes
        order = np.lexsort((rng.random(len(codes)), codes))
        (places,) = (np.diff(codes[order]) == 0).nonzero()
        places = places[:: len(places) // _MOST_ROWS + 1]
        own = codes[order[places]]
        other = np.where(own + 1 < len(sizes), own + 1, own - 1)
        other_value = order[starts[other] + rng.integers(sizes[other])]
        return cls(order[places], order[places + 1], other_value)

    def likeness(self, values: Array, is_nominal: bool) -> float:
        """Return 1 if rows of one value are equal, and 0 if they differ as much as others do."""
        own = values[self.rows]
        near, far = (
            np.nan_to_num(own != values[rows] if is_nominal else (own - values[rows]) ** 2) * 1.0
            for rows in (self.same_value, self.other_value)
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
    others = [column for column in inputs if not isinstance(column, Words)][:_MOST_INPUTS]
    compared = (*others, table.columns[target])
    values = {own.name: sort_keys(table.frame[own.name]) for own in compared}
    nominal = {own.name for own in compared if isinstance(own, Category)}
    found = [
        entity
        for column in table.columns.values()
        if column.name != target and _may_name_entities(column)
        if (entity := _examine(table, column, target, values, nominal, seed))
    ]
    return max(
        found,
        key=lambda e: (e.fixes_target, is_id_name(e.column), e.is_label, -e.count),
        default=None,
    )


def _may_name_entities(column: Column) -> bool:
    if isinstance(column, Category):
        return not column.is_ordered
    return isinstance(column, Number | Text) and not column.is_time


def _examine(
    table: Table,
    column: Column,
    target: str,
    values: Mapping[str, Array],
    nominal: set[str],
    seed: int,
) -> Entity | None:
    cells = table.frame[column.name]
    is_named = is_id_name(column.name)
    if not _FEWEST <= cells.n_unique() <= 0.8 * cells.count() or 2 * cells.count() < len(cells):
        return None
    known = np.flatnonzero(cells.is_not_null())
    rng = stream("entities", seed)
    distinct, codes, sizes = np.unique(
        sort_keys(cells)[known], return_inverse=True, return_counts=True
    )
    # Repeats that pile up on one value, such as a ceiling or 0, are no sign of entities.
    if sizes.max() - 1 > (len(known) - len(sizes)) / 4:
        return None

    def likeness(pairs: _Pairs, name: str) -> float:
        return pairs.likeness(values[name][known], name in nominal)

    pairs = _Pairs.of(rng.permutation(len(sizes))[codes], rng)
    if (of_target := likeness(pairs, target)) < _SOME_LIKENESS:
        return None
    is_amount = isinstance(column, Number) and not is_named
    is_whole = np.all(distinct % 1 == 0)
    # Issued numbers run on without gaps, each about as common.
    is_issued = (
        is_whole and np.ptp(distinct) < 1.2 * len(sizes) and sizes.std() < 0.6 * sizes.mean()
    )
    beside_neighbours = of_target
    if is_amount:
        pairs = _Pairs.of(codes, rng)
        beside_neighbours = likeness(pairs, target)
    if beside_neighbours < _SOME_LIKENESS and not (is_issued and of_target > 0.7):
        return None
    others = [name for name in values if name not in (column.name, target)]
    # Rows that the other inputs can tell for one entity's give it away even without the column.
    is_recognisable = sum(likeness(pairs, name) > 0.8 for name in others) >= max(2, len(others) / 4)
    # Numbers may have been issued class by class, so that the next value is alike too.
    of_target = of_target if is_issued and is_recognisable else beside_neighbours
    for_classes, for_numbers = (0.75, 0.95) if is_recognisable else (0.9, 0.99)
    is_label = bool(not is_amount or is_issued)
    if of_target >= (for_classes if table.columns[target].levels else for_numbers):
        is_entity = len(sizes) >= _MANY or is_recognisable or is_named
        return Entity(column.name, len(sizes), True, is_label) if is_entity else None
    if of_target < _SOME_LIKENESS or not is_whole or sizes.mean() < 2:
        return None
    is_panel = is_named or _is_panel(
        codes, [values[name][known] for name in others], is_recognisable
    )
    return Entity(column.name, len(sizes), False, is_label) if is_panel else None


def _is_panel(codes: Ints, others: Sequence[Array], is_recognisable: bool) -> bool:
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
