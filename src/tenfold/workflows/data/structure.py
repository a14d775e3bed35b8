"""How new rows may differ from a table's own, and which of those ways the test rows follow."""

from dataclasses import dataclass, fields, replace

import polars as pl

from tenfold.columns.category import Category
from tenfold.columns.kind import Column
from tenfold.results.finding import Finding
from tenfold.runtime.options import option
from tenfold.runtime.wording import quoted
from tenfold.workflows.data.copies import with_units
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.data.entities import Entity, find_entity
from tenfold.workflows.data.time_order import (
    ROW_ORDER,
    ends_in_one_class,
    find_time_order,
    with_row_order,
)


@dataclass(frozen=True)
class Structure:
    """The dataset with the groups and time that the test rows follow, and the other ways.

    New rows may also come `later` by a column, or be of other `entities` than the test rows: new
    ones if those are of known ones, and the reverse.
    """

    dataset: Dataset
    later: str | None = None
    entities: str | None = None
    findings: tuple[Finding, ...] = ()


def named_structure(dataset: Dataset) -> Structure:
    """Follow only what the user named. A group that is also an input has known and new values."""
    (dataset,) = with_units(dataset)
    if len(dataset.group) == 1 and _is_learned_by_name(dataset, dataset.group[0]):
        name = dataset.group[0]
        dataset = replace(dataset, entity=name, persons=dataset.units)
        return Structure(dataset.of_new_entities(), entities=name)
    return Structure(dataset)


def notice_structure(dataset: Dataset, has_test_file: bool) -> Structure:
    """Fill in the group and the time where the user named none."""
    structure = named_structure(dataset)
    dataset = structure.dataset
    entity = None if dataset.group else find_entity(dataset)
    order = None if dataset.time else find_time_order(dataset, entity.column if entity else None)
    is_series = bool(order and order.is_series and not (entity and entity.fixes_target))
    if order and order.falls:
        structure = _along_time(structure, order.column, is_series)
    elif order:
        structure = replace(structure, later=order.column)
    return _across_entities(structure, entity, has_test_file) if entity else structure


def _advice() -> str:
    return f"For a plain random split, pass {option('split', 'random')}."


def _along_time(structure: Structure, name: str, is_series: bool) -> Structure:
    dataset = structure.dataset
    columns: tuple[str, ...] = (name,)
    if name == ROW_ORDER:
        dataset = with_row_order(dataset)
        columns = ()
    if ends_in_one_class(dataset, name):
        message = (
            f"The latest rows by {time_title(name)} all have one class, so the split is random and "
            "the score holds only for the period seen. Check whether their outcomes are still to "
            "come."
        )
        return replace(structure, findings=(Finding("time_order", message, columns, True),))
    if not is_series:
        return replace(structure, dataset=dataset, later=name)
    (dataset,) = with_units(dataset.in_time_order(name))
    message = (
        f"By {time_title(name)}, later rows are clearly harder to predict than shuffled ones, so "
        f"the test rows are the latest. {_advice()}"
    )
    return replace(structure, dataset=dataset, findings=(Finding("time_order", message, columns),))


def time_title(name: str) -> str:
    return name if name == ROW_ORDER else quoted(name)


def _across_entities(structure: Structure, entity: Entity, has_test_file: bool) -> Structure:
    """Known entities will most likely come again, unless their target or their name is no news."""
    dataset = structure.dataset
    name = entity.column
    is_input = name in dataset.names
    if entity.is_label and is_input and name not in dataset.roles.typed:
        dataset = _as_category(dataset, name)
    (grouped,) = with_units(replace(dataset, group=(name,)))
    if _is_learned_by_name(dataset, name):
        dataset = replace(dataset, entity=name, persons=grouped.units)
        grouped = dataset.of_new_entities()
    elif entity.is_label and dataset.names != [name]:
        dataset = replace(dataset, persons=grouped.units)
    expects_new = entity.fixes_target or not (is_input or dataset.time)
    # With no other input, there would be nothing to predict a new one from.
    expects_new &= dataset.names != [name]
    # A model that answers for both is tested on whichever the user's own test rows hold.
    if not expects_new or (has_test_file and dataset.entity):
        return replace(structure, dataset=dataset, entities=name)
    why = "have the same target" if entity.fixes_target else "are alike"
    message = (
        f"Rows with the same {quoted(name)} {why}, so each of its {entity.count:,} values stays on "
        f"one side of every split. {_advice()}"
    )
    if not (is_input or entity.fixes_target or name in dataset.roles.drop):
        message += f" To learn and store each one's own level, pass {option('include', name)}."
    findings = (*structure.findings, Finding("repeated_entities", message, (name,)))
    return replace(structure, dataset=grouped, entities=name, findings=findings)


def _is_learned_by_name(dataset: Dataset, name: str) -> bool:
    """Say whether a model could learn each value of the column, and has other inputs beside it."""
    column = dataset.table.columns[name]
    is_nominal = isinstance(column, Category) and not column.is_ordered
    return is_nominal and name in dataset.names and len(dataset.names) > 1


def _as_category(dataset: Dataset, name: str) -> Dataset:
    """Numbers that only name entities have no order to learn from."""
    table = dataset.table
    if isinstance(table.columns[name], Category):
        return dataset
    cells = table.frame[name].cast(pl.Int128).cast(pl.String)
    levels = tuple(cells.drop_nulls().unique().sort())
    placing = {own.name: getattr(table.columns[name], own.name) for own in fields(Column)}
    column = Category(**placing, levels=levels)
    frame = table.frame.with_columns(cells.cast(pl.Enum(levels)))
    table = replace(table, frame=frame, columns={**table.columns, name: column})
    return replace(dataset, table=table, columns=tuple(table.columns[n] for n in dataset.names))
