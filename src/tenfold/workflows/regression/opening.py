"""Opening the table so that every column which the user names as an input becomes one."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from tenfold.results.progress import Progress
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.tables.names import as_names, name_key
from tenfold.workflows.data.roles import Roles
from tenfold.workflows.input_table import InputTable, open_table


def open_inputs(
    data: object,
    roles: Roles,
    served: Mapping[str, Sequence[str]],
    reading: Mapping[str, Any],
    progress: Progress | None,
) -> InputTable:
    """`served` maps each keyword such as "target" or "group" to the columns that it names."""
    target = _keys(served["target"])
    if target & _keys(roles.include):
        raise InputError(f"{option('include')} cannot be the target. Choose another column.")
    parts = [part for name in roles.only for part in name.split(",")]
    wanted = _keys([*roles.insisted, *parts]) - target
    purposes = {name: f"the {role}" for role, names in served.items() for name in names}
    reserved = {name: purpose for name, purpose in purposes.items() if name_key(name) not in wanted}

    # Saying how to read a column asks for it, unless another option says what it is for.
    kinds = reading.get("kind") or {}
    described = as_names([*kinds, *(reading.get("order") or {})])
    if not roles.only:
        placed = _keys([*purposes, *roles.drop, *roles.copy])
        asked = [name for name in described if name_key(name) not in placed]
        roles = replace(roles, include=(*roles.include, *asked))

    # A group's values are labels even where they are numbers, so each gets a term and not a slope.
    undescribed = wanted - _keys(described)
    labels = {name: "category" for name in served["group"] if name_key(name) in undescribed}
    return open_table(data, roles, {**reading, "kind": {**kinds, **labels}}, progress, reserved)


def _keys(names: Iterable[str]) -> set[str]:
    return set(map(name_key, names))
