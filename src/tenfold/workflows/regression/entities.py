"""Noticing that the rows of a regression are repeated measurements of a few entities."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from tenfold.columns.category import Category
from tenfold.columns.names import is_id_name
from tenfold.columns.text import Words
from tenfold.results.finding import Finding
from tenfold.runtime.options import option
from tenfold.runtime.wording import quoted
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.data.entities import beside_a_plane, codes_of, find_entity, repeating_columns
from tenfold.workflows.data.identifiers import FEWEST_ENTITIES
from tenfold.workflows.data.probe import targets_of
from tenfold.workflows.data.sorting import neighbour_correlation
from tenfold.workflows.data.split import MIN_UNITS
from tenfold.workflows.input_table import InputTable
from tenfold.workflows.regression.sample import RegressionRoles

# Terms for a category's levels may take one of this many rows each. More would swamp the rows.
_ROWS_A_TERM = 5
_MOST_TERMS = 200
# Independent rows seem to follow on from each other this clearly once in 700 tables.
_STANDARD_ERRORS = 3


def notice_entity(
    source: InputTable, roles: RegressionRoles, insisted: Collection[str]
) -> tuple[str, ...]:
    """Return the column that names repeated entities, if any does.

    It stays an input if it is a category whose terms leave room for the others.
    """
    rows = _labelled_rows(source, roles, insisted)
    if rows is None:
        return ()
    entity = find_entity(rows, counts_unused=True)
    entity = entity if entity and entity.is_label else None
    # A likeness too faint to flatter a score can still shrink a standard error by half.
    named = [
        column.name
        for column in repeating_columns(rows)
        if is_id_name(column.name) and rows.table.frame[column.name].n_unique() >= FEWEST_ENTITIES
    ]
    if entity is None and not named:
        return ()
    name = entity.column if entity else named[0]
    if rows.names == [name]:
        return ()
    has_terms = _has_room_for_terms(rows, name)
    if has_terms and not _follow_on(rows, name):
        return ()
    message = (
        f"Rows that share a {quoted(name)} look like those of one entity, so it was taken as the "
        "group"
    )
    if not has_terms:
        source.set_aside(name, "the group", used=True)
        message += (
            f" and not as an input. To give each its own term too, pass {option('group', name)} "
            f"and {option('include', name)}"
        )
    source.log.add([Finding("repeated_entities", f"{message}.", (name,))])
    return (name,)


def _labelled_rows(
    source: InputTable, roles: RegressionRoles, insisted: Collection[str]
) -> Dataset | None:
    table = source.table
    target = table.columns[roles.target]
    table = table.take(table.frame[roles.target].is_not_null().to_numpy())
    if isinstance(target, Words) or not source.used or table.frame.height < MIN_UNITS:
        return None
    rows = Dataset.of(table, (table.columns[name] for name in source.used), target)
    spared = {*insisted, roles.target, roles.weights, roles.exposure}
    return replace(rows, uses=tuple(use for use in source.columns if use.name not in spared))


def _has_room_for_terms(rows: Dataset, name: str) -> bool:
    """A term for each level would swallow any input that is constant within the levels."""
    column = rows.table.columns[name]
    most = min(len(rows) // _ROWS_A_TERM, _MOST_TERMS)
    if not (name in rows.names and isinstance(column, Category) and len(column.levels) <= most):
        return False
    frame = rows.table.frame
    others = rows.without([name]).names
    return all(frame.select(name, other).n_unique() > frame[name].n_unique() for other in others)


def _follow_on(rows: Dataset, name: str) -> bool:
    """Say whether the rows of one level follow on from each other, as a firm's years do.

    Terms take out each level's mean, which is all that the rows of an ordinary category share.
    """
    codes = codes_of(rows, name)
    order = np.argsort(codes, kind="stable")
    left = beside_a_plane(rows, targets_of(rows), within=codes)[order, 0]
    return neighbour_correlation(left) > _STANDARD_ERRORS / np.sqrt(len(left))
