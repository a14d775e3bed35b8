"""The columns that the user named, and what each is for."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.wording import quoted
from tenfold.tables.names import as_name, as_names, find_name
from tenfold.tables.options import ReadOptions
from tenfold.tables.reading import read
from tenfold.tables.table import Table

Names: TypeAlias = str | Sequence[str] | None


@dataclass(frozen=True)
class Roles:
    """The options that name columns, each under its keyword.

    `ordered` has the columns whose levels the user spelled out, so that those reveal no row.
    `typed` has those whose kind the user gave.
    """

    target: str | None = None
    time_column: str | None = None
    weights: str | None = None
    group: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    only: tuple[str, ...] = ()
    copy: tuple[str, ...] = ()
    ordered: tuple[str, ...] = ()
    typed: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        target: str | None = None,
        time_column: str | None = None,
        weights: str | None = None,
        **lists: Names,
    ) -> Self:
        """Take the options as a user gives them, where one name may stand for a list."""
        if hasattr(target, "__len__") and not isinstance(target, str):
            raise InputError("target is the name of a column. Add the values to the table first.")
        singles = {"target": target, "time_column": time_column, "weights": weights}
        fields: dict[str, Any] = {role: tuple(as_names(names)) for role, names in lists.items()}
        fields |= {role: as_name(name) for role, name in singles.items() if name is not None}
        return cls(**fields)

    @property
    def insisted(self) -> set[str]:
        """The inputs that the user asked for by name, which no rule may leave out."""
        return {*self.include, *self.only}

    def found_in(self, table: Table) -> Self:
        """Return the roles under the table's own names, or refuse two that contradict."""

        def find_one(name: str | None) -> str | None:
            return None if name is None else table.find(name)

        def find_each(names: Iterable[str]) -> tuple[str, ...]:
            return tuple(dict.fromkeys(map(table.find, names)))

        # Asking to drop an index column that reading has already skipped is no mistake.
        skipped = [name for finding in table.findings for name in finding.columns]
        droppable = dict.fromkeys([*table.columns, *skipped])
        found = replace(
            self,
            target=find_one(self.target),
            time_column=find_one(self.time_column),
            weights=find_one(self.weights),
            group=find_each(self.group),
            drop=tuple(find_name(name, droppable) for name in self.drop),
            include=find_each(self.include),
            only=find_each(_split_at_commas(self.only, table)),
            copy=find_each(self.copy),
            ordered=find_each(self.ordered),
            typed=find_each(self.typed),
        )
        found._check()
        return found

    def _check(self) -> None:
        for role in ("time_column", "weights", "group"):
            if self.target in as_names(getattr(self, role)):
                raise InputError(f"{option(role)} cannot be the target, {quoted(self.target)}.")
        if self.target in (*self.drop, *self.include):
            raise InputError(
                f"{quoted(self.target)} is the target. Take it out of {option('drop')} and "
                f"{option('include')}."
            )
        for role in ("include", "only"):
            if both := set(self.drop) & set(getattr(self, role)):
                raise InputError(
                    f"{quoted(min(both))} is given to both {option('drop')} and {option(role)}. "
                    "Choose one."
                )


def _split_at_commas(names: Iterable[str], table: Table) -> Iterator[str]:
    """Take "a,b" as two names, unless a column is called that."""
    for name in names:
        yield from [name] if name in table.columns else name.split(",")


def read_with_roles(
    data: object,
    roles: Roles,
    options: ReadOptions,
    task: str | None = None,
    *,
    keep_unlabelled: bool = False,
) -> tuple[Table, Roles]:
    """Read a table to learn from, and find the named columns in it."""
    # Groups are told apart by their labels as typed, so 007 is not 7.
    labels = [name for name in roles.group if name not in (roles.time_column, roles.target)]
    table = read(
        data,
        options,
        target=roles.target,
        task=task,
        as_typed=labels,
        keep_unlabelled=keep_unlabelled,
    )
    roles = replace(
        roles, ordered=tuple(as_names(options.order)), typed=tuple(as_names(options.kind))
    )
    return table, roles.found_in(table)
