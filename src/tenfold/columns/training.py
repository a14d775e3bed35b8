"""Give each column of a training table its kind, and read its cells."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from tenfold.columns.amount import Amount, Readings
from tenfold.columns.category import Category
from tenfold.columns.cells import Cells, SeriesCells, Source
from tenfold.columns.codes import missing_codes
from tenfold.columns.kind import Column
from tenfold.columns.kinds import KINDS
from tenfold.columns.number import Number
from tenfold.columns.remarks import Remarks
from tenfold.columns.styles import settle_styles
from tenfold.columns.target import label_type, learn_labels, target_codes, target_kind
from tenfold.results.finding import Finding
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.threads import map_columns
from tenfold.runtime.wording import listed, quoted


@dataclass(frozen=True)
class Declared:
    """What the user, or a frame's own types, say about a table's columns.

    `kinds` and `orders` are by column. `verbatim` columns are categories of their cells as typed,
    whatever those look like. `label_type` names the Python type that a frame's target had.
    """

    kinds: Mapping[str, str] = field(default_factory=dict)
    orders: Mapping[str, Sequence[str]] = field(default_factory=dict)
    verbatim: Collection[str] = ()
    target: str | None = None
    task: str | None = None
    label_type: str | None = None


class Learned(NamedTuple):
    column: Column
    series: pl.Series
    findings: list[Finding]


def learn_columns(
    frame: pl.DataFrame, source: Source, declared: Declared
) -> tuple[list[Learned], list[Finding]]:
    """Return each column with its values, and what was inferred about the table as a whole."""
    findings: list[Finding] = []

    def start(series: pl.Series) -> Learned | Readings:
        cells = SeriesCells(series, source)
        if cells.name == declared.target:
            return _start_target(cells, frame, declared, findings)
        column = _learn(cells, declared)
        return column.parse(cells) if isinstance(column, Amount) else _read(column, cells)

    # Amounts wait for each other, since one column may show how another is written.
    started = map_columns(start, frame.get_columns(), frame.height)
    amounts = [each for each in started if isinstance(each, Readings)]
    styles, inferred = settle_styles(amounts)
    style_of = {own.column.name: style for own, style in zip(amounts, styles, strict=True)}
    with_codes = [own for own in amounts if _may_have_codes(own.column, declared)]
    codes = _missing_codes(with_codes, style_of, declared.target, findings)

    def finish(each: Learned | Readings) -> Learned:
        if isinstance(each, Learned):
            return each
        name = each.column.name
        return _finish(each, style_of[name], codes.get(name, ()))

    return map_columns(finish, started, frame.height), [*findings, *inferred]


def recognised(cells: Cells) -> type[Column]:
    return next(kind for kind in KINDS if kind.recognises(cells))


def _learn(cells: Cells, declared: Declared) -> Column:
    name = cells.name
    if name in declared.orders:
        return Category.with_order(cells, declared.orders[name])
    if name in declared.verbatim:
        return Category.learn(cells, missing=[""])
    if name in declared.kinds:
        return _learn_declared(cells, declared.kinds[name])
    return recognised(cells).learn(cells)


def _learn_declared(cells: Cells, kind_name: str) -> Column:
    """Learn the kind that the user named. A time or a duration passes for a number."""
    named = [kind for kind in KINDS if kind.kind == kind_name]
    if kind_name == "number":
        named += [kind for kind in KINDS if kind.kind in ("time", "duration")]
    for kind in named:
        column = kind.learn(cells)
        if not isinstance(column, Amount):
            return column
        readings = column.parse(cells)
        if not (readings.strays.any() and np.isnan(readings.values()).all()):
            return column
    examples = dict.fromkeys(cells.sample.texts)
    raise InputError(
        f"Column {quoted(cells.name)} holds no {kind_name}s, but {listed(examples)}. "
        f"Give it another {option('kind')}."
    )


def _start_target(
    cells: Cells, frame: pl.DataFrame, declared: Declared, findings: list[Finding]
) -> Learned | Readings:
    """Read the target as amounts or as classes."""
    if cells.name in declared.orders:
        column = Category.with_order(cells, declared.orders[cells.name])
    else:
        is_declared = cells.name in declared.kinds
        found = None if declared.task == "classification" else _learn(cells, declared)
        if amount := target_kind(cells, found, is_declared, declared.task, findings):
            return amount.parse(cells)
        column = learn_labels(cells, frame.drop(cells.name), findings)
    return _read(replace(column, label_type=label_type(column.levels, declared.label_type)), cells)


def _read(column: Column, cells: Cells) -> Learned:
    values = column.read(cells).values
    if isinstance(column, Category):
        # What training did not make a level of is one of its spellings for a missing value.
        values[values == column.unseen_code] = column.missing_code
    return Learned(column, column.series(values), column.notices())


def _may_have_codes(column: Column, declared: Declared) -> bool:
    return isinstance(column, Number) and column.name not in declared.kinds


def _missing_codes(
    columns: list[Readings],
    style_of: Mapping[str, str | None],
    target: str | None,
    findings: list[Finding],
) -> dict[str, tuple[float, ...]]:
    """Find each column's codes for missing. Those that are plain in one count in the others."""
    values = {own.column.name: own.values(style_of[own.column.name]) for own in columns}
    codes = {name: missing_codes(own) for name, own in values.items()}
    known = {code for name, own in codes.items() if name != target for code in own}
    if known:
        codes = {name: missing_codes(own, known) for name, own in values.items()}
    if target in codes:
        codes[target] = target_codes(target, codes[target], known, findings)
    return codes


def _finish(readings: Readings, style: str | None, codes: tuple[float, ...]) -> Learned:
    column = replace(readings.column, style=style)
    values = readings.values(style)
    remarked = {"unreadable_cells": readings.strays, **readings.remarks}
    if codes and isinstance(column, Number):
        column = replace(column, missing_codes=codes)
        remarked["missing_codes"] = np.isin(values, codes)
        values = column.without_codes(values)
    column = column.with_range(values)
    remarks = Remarks()
    remarks.add(column, readings.cells, remarked)
    findings = [*remarks.findings(len(values)), *column.notices()]
    return Learned(column, column.series(values), findings)
