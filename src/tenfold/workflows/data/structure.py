"""Making a split follow the time order and the entities that a table turns out to have."""

from dataclasses import dataclass, fields, replace

import numpy as np
import polars as pl

from tenfold.columns.category import Category
from tenfold.columns.kind import Column
from tenfold.columns.number import Number
from tenfold.results.finding import Finding
from tenfold.runtime.options import option
from tenfold.runtime.wording import quoted
from tenfold.workflows.data.copies import with_units
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.data.entities import Entity, find_entity
from tenfold.workflows.data.time_order import ends_in_one_class, find_time_order


@dataclass(frozen=True)
class Structure:
    """The dataset with its units and time, and what else new rows may be, without being sure to.

    They may come later by the column `later`, or have new values of the column `new_groups`.
    The score along a column in `suspected` is worth telling only if it is clearly worse.
    """

    dataset: Dataset
    later: str | None = None
    new_groups: str | None = None
    findings: tuple[Finding, ...] = ()
    suspected: tuple[str, ...] = ()


def notice_structure(dataset: Dataset) -> Structure:
    """Fill in the group and the time where the user named none."""
    (dataset,) = with_units(dataset)
    findings = []
    suspected = []
    later = None
    new_groups = None
    advice = f"For a plain random split, pass {option('split', 'random')}."
    if not dataset.group and (entity := _entity(dataset)):
        name = entity.column
        column = dataset.table.columns[entity.column]
        if entity.fixes_target:
            if entity.is_label and name not in dataset.roles.insisted and dataset.names != [name]:
                dataset = dataset.without([name])
            (dataset,) = with_units(replace(dataset, group=(name,)))
            message = (
                f"Rows with the same {quoted(name)} have nearly the same target, so each of its "
                f"{entity.count:,} values stays on one side of every split. {advice}"
            )
            findings.append(Finding("repeated_entities", message, (name,)))
        else:
            new_groups = name
            if not entity.is_label:
                suspected.append(name)
            elif isinstance(column, Number) and name in dataset.names:
                dataset = _as_category(dataset, name)
    if dataset.time is None and (order := find_time_order(dataset)):
        if order.is_clear and ends_in_one_class(dataset, order.column):
            message = (
                f"The latest rows by {quoted(order.column)} all have one class, so the split is "
                "random and the score holds only for the period seen. Check whether their outcomes "
                "are still to come."
            )
            findings.append(Finding("time_order", message, (order.column,), serious=True))
        elif order.is_series and order.is_clear:
            (dataset,) = with_units(dataset.in_time_order(order.column))
            message = (
                f"The rows follow {quoted(order.column)}, and later ones are clearly harder to "
                f"predict than shuffled ones, so the test rows are the latest. {advice}"
            )
            findings.append(Finding("time_order", message, (order.column,)))
        else:
            later = order.column
            suspected += [] if order.is_clear else [later]
    return Structure(dataset, later, new_groups, tuple(findings), tuple(suspected))


def _entity(dataset: Dataset) -> Entity | None:
    originals = np.unique(dataset.copies, return_index=True)[1]
    table = dataset.table if len(originals) == len(dataset) else dataset.table.take(originals)
    entity = find_entity(table, dataset.columns, dataset.target.name, dataset.seed)
    return entity if entity and entity.column != dataset.time else None


def _as_category(dataset: Dataset, name: str) -> Dataset:
    """Numbers that only name entities have no order to learn from."""
    table = dataset.table
    cells = table.frame[name].cast(pl.Int128).cast(pl.String)
    levels = tuple(cells.drop_nulls().unique().sort())
    placing = {own.name: getattr(table.columns[name], own.name) for own in fields(Column)}
    column = Category(**placing, levels=levels)
    frame = table.frame.with_columns(cells.cast(pl.Enum(levels)))
    table = replace(table, frame=frame, columns={**table.columns, name: column})
    return replace(dataset, table=table, columns=tuple(table.columns[n] for n in dataset.names))
