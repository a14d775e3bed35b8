"""Noticing that the rows of a regression are repeated measurements of a few entities."""

from collections.abc import Collection
from dataclasses import replace

import polars as pl

from tenfold.columns.names import is_id_name
from tenfold.results.columns import ColumnUse
from tenfold.results.finding import Finding
from tenfold.runtime.options import option
from tenfold.runtime.wording import quoted
from tenfold.workflows.data.entities import find_entity
from tenfold.workflows.data.identifiers import FEWEST_ENTITIES
from tenfold.workflows.input_table import InputTable
from tenfold.workflows.regression.sample import RegressionRoles

_MOST_ROWS_AN_ENTITY = 500


def notice_entity(
    source: InputTable, roles: RegressionRoles, insisted: Collection[str]
) -> tuple[str, ...]:
    """Return the column that names repeated entities, if any does, and take it from the inputs."""
    table = source.table
    spared = {*insisted, roles.target, roles.weights, roles.exposure}
    repeating = [
        use.name
        for use in source.columns
        if use.name not in spared and _may_name_entities(use, table.frame[use.name])
    ]
    if not repeating or (len(source.used) == 1 and source.used[0] in repeating):
        return ()
    among = replace(table, columns={n: table.columns[n] for n in (*repeating, roles.target)})
    # Leaving the column out does not make its rows independent, so it is judged as an input.
    inputs = [table.columns[name] for name in dict.fromkeys([*source.used, *repeating])]
    labelled = table.frame[roles.target].is_not_null().to_numpy()
    found = find_entity(among if labelled.all() else among.take(labelled), inputs, roles.target)
    # A likeness too faint to flatter a score can still shrink a standard error by half.
    name = found.column if found else next(filter(is_id_name, repeating), None)
    if name is None or (not is_id_name(name) and _is_a_trend(table.frame, name, roles.target)):
        return ()
    source.set_aside(name, "the group", used=True)
    message = (
        f"Rows that share a {quoted(name)} look like those of one entity, so it was taken as the "
        f"group and not as an input. To give each its own term too, pass "
        f"{option('group', name)} and {option('include', name)}."
    )
    source.log.add([Finding("repeated_entities", message, (name,))])
    return (name,)


def _may_name_entities(use: ColumnUse, values: pl.Series) -> bool:
    filled = values.count()
    if use.kind in ("date", "period") or not FEWEST_ENTITIES <= use.distinct <= 0.8 * filled:
        return False
    # A column that the user left out is still heeded, unless most of its values occur once.
    if not use.used and use.kind != "identifier" and filled < 2 * use.distinct:
        return False
    if is_id_name(use.name) or not values.dtype.is_float():
        return 2 * filled >= len(values)
    return bool(filled < _MOST_ROWS_AN_ENTITY * use.distinct and (values % 1 == 0).all())


def _is_a_trend(frame: pl.DataFrame, name: str, target: str) -> bool:
    """Say whether a number fixes the target only as a precise dose does."""
    if not (frame[name].dtype.is_float() and frame[target].dtype.is_float()):
        return False
    return bool(abs(pl.select(pl.corr(frame[name], frame[target])).item()) > 0.9)
