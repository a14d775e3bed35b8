"""Which columns a model learns from, and how."""

from collections.abc import Sequence
from dataclasses import replace

from tenfold.results.columns import ColumnUse
from tenfold.results.finding import Finding
from tenfold.runtime.errors import InputError
from tenfold.runtime.wording import quoted
from tenfold.tables.names import as_names
from tenfold.tables.roles import choose_columns
from tenfold.tables.schema import Column
from tenfold.tables.table import Table
from tenfold.workflows.supervised.partition import SplitRule


def _treatment(use: ColumnUse, column: Column) -> str:
    how = {
        "number": "as an amount",
        "category": "as ranks" if column.ordered else "as categories",
        "text": "as words",
        "date": "as elapsed time and calendar parts",
    }[column.kind]
    if not use.missing or column.kind == "text":
        return how
    is_nominal = column.kind == "category" and not column.ordered
    gaps = "a gap is a category of its own" if is_nominal else "gaps are flagged and get the median"
    return f"{how}; {gaps}"


def assign_columns(
    table: Table, rule: SplitRule, drop: str | Sequence[str], include: str | Sequence[str]
) -> tuple[list[ColumnUse], set[str], list[Finding]]:
    """Return each column's use, the names that the user insisted on, and what was left out."""
    dropped, included = (set(map(table.find, as_names(names))) for names in (drop, include))
    target = rule.target.name
    if target in dropped | included:
        raise InputError(f"{quoted(target)} is the target. Take it out of --drop and --include.")
    groups = {rule.group} - included - {rule.time} if rule.group else set()
    # A trend can be learned from the time, and forward validation shows whether that helps.
    times = {rule.time} - dropped if rule.time else set()
    uses, findings = choose_columns(
        table, drop=dropped | groups, include=included | times, reserved=[target]
    )
    if not any(use.used for use in uses):
        raise InputError(
            f"No column is left to predict {quoted(target)} from. If the file has more columns, "
            "check --separator; to use one that was left out, pass --include."
        )
    notes = {use.name: _treatment(use, table.columns[use.name]) for use in uses if use.used}
    notes |= dict.fromkeys(groups, "names the groups")
    return [replace(use, note=notes.get(use.name, use.note)) for use in uses], included, findings
