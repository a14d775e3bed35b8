"""Opening the table so that every column which the user names as an input becomes one."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tenfold.results.progress import Progress
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.tables.names import as_names, name_key
from tenfold.workflows.input_table import InputTable, open_table


@dataclass(frozen=True)
class ColumnChoices:
    """The options that name columns, as typed. `roles` maps a keyword, such as "group", to its."""

    roles: Mapping[str, Sequence[str]]
    drop: Sequence[str]
    include: Sequence[str]
    only: Sequence[str]
    copy: Sequence[str]


def open_inputs(
    data: object, choices: ColumnChoices, reading: Mapping[str, Any], progress: Progress | None
) -> tuple[InputTable, set[str]]:
    """Return the table, and the inputs that the user has named, which no rule may leave out."""
    target = _keys(choices.roles["target"])
    if target & _keys(choices.include):
        raise InputError(f"{option('include')} cannot be the target. Choose another column.")
    parts = [part for name in choices.only for part in name.split(",")]
    wanted = _keys([*choices.include, *choices.only, *parts]) - target
    served = {name: f"the {role}" for role, names in choices.roles.items() for name in names}
    reserved = {name: role for name, role in served.items() if name_key(name) not in wanted}

    # Saying how to read a column asks for it, unless another option says what it is for.
    kinds = reading.get("kind") or {}
    described = as_names([*kinds, *(reading.get("order") or {})])
    placed = _keys([*served, *choices.drop, *choices.copy])
    include = list(choices.include)
    if not choices.only:
        include += [name for name in described if name_key(name) not in placed]

    # A group's values are labels even where they are numbers, so each gets a term and not a slope.
    undescribed = wanted - _keys(described)
    labels = {name: "category" for name in choices.roles["group"] if name_key(name) in undescribed}
    reading = {**reading, "kind": {**kinds, **labels}}
    source = open_table(
        data,
        choices.drop,
        include,
        choices.only,
        choices.copy,
        reading,
        progress,
        reserved=reserved,
    )
    return source, set(source.used if choices.only else map(source.table.find, include))


def _keys(names: Iterable[str]) -> set[str]:
    return set(map(name_key, names))
