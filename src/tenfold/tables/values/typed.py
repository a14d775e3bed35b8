"""Turn the cells of each training column into values of one kind."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar, cast

import polars as pl

from tenfold.results.finding import Finding
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.threads import thread_map
from tenfold.runtime.wording import listed, quoted
from tenfold.tables.limits import MAX_CELL_LENGTH
from tenfold.tables.names import find_name, position_of
from tenfold.tables.options import ReadOptions
from tenfold.tables.schema import MISSING, Column
from tenfold.tables.table import Cells, Table
from tenfold.tables.values import labels
from tenfold.tables.values.categories import learn_levels, missing_levels, order_levels
from tenfold.tables.values.cells import as_scale, as_text, without
from tenfold.tables.values.codes import missing_codes
from tenfold.tables.values.kinds import AMOUNTS, is_text, read_declared, recognise
from tenfold.tables.values.numbers import clashing_units, read_numbers
from tenfold.tables.values.plain import plain_numbers
from tenfold.tables.values.readings import Readings, Remarks
from tenfold.tables.values.styles import STYLES, settle
from tenfold.tables.values.tags import are_tags, common_tags, read_tags

Result = TypeVar("Result")
_TALL = 20_000
_SAMPLE = 2000
_FEW_TIMES = 10


def map_columns(function: Callable[[pl.Series], Result], frame: pl.DataFrame) -> list[Result]:
    """Short columns take their time in Python, where threads would only wait for each other."""
    if frame.height < _TALL:
        return list(map(function, frame))
    return thread_map(function, frame.get_columns())


class _Typed(NamedTuple):
    values: pl.Series
    column: Column
    findings: Sequence[Finding] = ()


class ColumnReader:
    """Gives the columns of one table their kinds, and gathers what it notices."""

    def __init__(self, cells: Cells, options: ReadOptions) -> None:
        self.cells, self.options = cells, options
        names = cells.frame.columns
        self.kinds = {find_name(name, names): kind for name, kind in (options.kind or {}).items()}
        ordered = {find_name(name, names): order for name, order in (options.order or {}).items()}
        for name in ordered:
            if self.kinds.get(name, "category") != "category":
                raise InputError(
                    f"{quoted(name)} has an {option('order')}, so its {option('kind')} must be "
                    "category."
                )
        own = {name: order for name, order in cells.orders.items() if name not in self.kinds}
        self.orders: Mapping[str, Sequence[str]] = own | ordered
        self.kinds |= dict.fromkeys(self.orders, "category")
        self.findings = list(cells.findings)
        self._plain = plain_numbers(cells.frame)

    def table(self, target: str | None, task: str | None, verbatim: set[str]) -> Table:
        cells = self.cells

        def readings_of(column: pl.Series) -> Readings | None:
            if column.name == target:
                return self._target_readings(column, task)
            return None if column.name in verbatim else self._readings(column)

        found = zip(cells.frame.columns, map_columns(readings_of, cells.frame), strict=True)
        readings = {name: each for name, each in found if each is not None}
        styles, findings = settle(readings, cells, self.options)

        def typed_from(column: pl.Series) -> _Typed:
            name = column.name
            if name in readings:
                return self._amounts(readings[name], styles[name])
            if name == target:
                return self._labels(column)
            return self._words(column, name in verbatim)

        typed = map_columns(typed_from, cells.frame)
        findings = [*self.findings, *findings, *(f for each in typed for f in each.findings)]
        columns = {each.column.name: self._described(each, target) for each in typed}
        frame = pl.DataFrame([each.values.alias(each.column.name) for each in typed])
        return Table(
            frame, columns, cells.frame, cells.row_numbers, (*findings,), len(frame), cells.unnamed
        )

    def _described(self, typed: _Typed, target: str | None) -> Column:
        """Add what new rows are checked against."""
        column = replace(
            typed.column,
            missing_share=typed.values.null_count() / len(typed.values),
            name_shared=typed.column.name in self.cells.repeated,
        )
        if self.cells.has_header:
            return column
        width = (position_of(self.cells.frame.columns[-1]) or 0) + 1
        position = None if target is None else position_of(target)
        return replace(column, table_width=width, target_position=position)

    def _readings(self, column: pl.Series) -> Readings | None:
        if (kind := self.kinds.get(column.name)) is None:
            return self._plain.get(column.name) or recognise(column)
        return read_declared(kind, column) if kind in AMOUNTS else None

    def _target_readings(self, column: pl.Series, task: str | None) -> Readings | None:
        """Read a target of amounts, or return None for one of classes."""
        kind = self.kinds.get(column.name)
        if task == "classification" or (task is None and kind and kind not in AMOUNTS):
            return None
        found = self._readings(column)
        if found is not None and found.column.form:
            return found if task or kind or found.values().n_unique() > _FEW_TIMES else None
        if task == "regression" or kind == "number":
            numbers = read_numbers(column, None)
            if 2 * len(numbers.strays) > numbers.source.count():
                raise InputError(
                    f"Regression needs numbers, but the target {quoted(column.name)} holds "
                    f"{listed(numbers.strays.unique(maintain_order=True))}. "
                    f"Use {option('task', 'classification')}, or another {option('target')}."
                )
            return numbers
        if found is None or found.column.kind == "date" or not found.source.count():
            return None
        is_classes, findings = labels.holds_classes(found)
        self.findings += findings
        return None if is_classes else found

    def _amounts(self, readings: Readings, style: str | None) -> _Typed:
        column, values = readings.column, readings.values(style)
        remarked = {"unreadable_cells": readings.strays, **readings.remarks}
        low, high = _span(values)
        if column.kind == "number" and not column.form and column.name not in self.kinds:
            column = replace(column, missing_codes=missing_codes(values, low, high))
        if column.missing_codes:
            is_code = values.is_in(column.missing_codes).fill_null(False)
            remarked["missing_codes"] = readings.source.filter(is_code)
            low, high = _span(values := values.set(is_code, None))
        remarks = Remarks()
        remarks.add(column, remarked, self.cells)
        findings = list(remarks.findings(len(values)))
        if not column.form and (units := clashing_units(column)):
            message = (
                f"{quoted(column.name)} mixes {listed(unit or 'no unit' for unit in units)}, which "
                "cannot all be converted, though 12% is read as 0.12. Put the values on one scale."
            )
            findings.append(Finding("mixed_units", message, (column.name,), serious=True))
        stored = {} if column.form else {STYLES[column.kind]: style}
        return _Typed(values, replace(column, low=low, high=high, **stored), findings)  # type: ignore[arg-type]

    def _labels(self, column: pl.Series) -> _Typed:
        if column.name in self.orders:
            typed = self._words(column, verbatim=False)
        else:
            text, distinct = self._spellings(column)
            missing, findings = labels.missing_labels(distinct)
            inputs = self.cells.frame.drop(column.name)
            values, merged = learn_levels(text, distinct, missing, inputs)
            typed = _category(values, [*findings, *merged])
        kind = labels.label_type(typed.column.levels, self.cells.types.get(column.name))
        return typed._replace(column=replace(typed.column, label_type=kind))

    def _words(self, column: pl.Series, verbatim: bool) -> _Typed:
        name, kind = column.name, self.kinds.get(column.name)
        text, distinct = self._spellings(column)
        if name in self.orders:
            return _category(order_levels(text, self.orders[name], MISSING), ordered=True)
        if kind is None and not verbatim and column.dtype == pl.String:
            kind = _kind_of_words(text, distinct)
        if kind == "tags":
            tags = read_tags(text)
            return _Typed(tags, Column(name, "text", common_tags(tags), form="tags"))
        if kind == "text" and not verbatim:
            return _Typed(without(text, MISSING), Column(name, "text"))
        return _category(
            *learn_levels(text, distinct, [""] if verbatim else missing_levels(distinct))
        )

    def _spellings(self, column: pl.Series) -> tuple[pl.Series, pl.Series]:
        text = as_text(column)
        distinct = text.drop_nulls().unique(maintain_order=True)
        if len(long := distinct.filter(distinct.str.len_chars() > MAX_CELL_LENGTH)):
            row = self.cells.row_numbers[(text == long[0]).arg_max() or 0]
            raise InputError(
                f"Column {quoted(text.name)} has a cell longer than the limit of "
                f"{MAX_CELL_LENGTH:,} characters (row {row}). Shorten it."
            )
        return text, distinct


def _span(values: pl.Series) -> tuple[float | None, float | None]:
    scale = as_scale(values)
    return cast(tuple[float | None, float | None], (scale.min(), scale.max()))


def _category(values: pl.Series, findings: Sequence[Finding] = (), ordered: bool = False) -> _Typed:
    assert isinstance(values.dtype, pl.Enum)
    levels = tuple(values.dtype.categories.to_list())
    return _Typed(values, Column(values.name, "category", levels, ordered), findings)


def _kind_of_words(text: pl.Series, distinct: pl.Series) -> str:
    absent = without(distinct, MISSING).is_null()
    gaps = text.is_in(distinct.filter(absent).implode()).sum() if absent.any() else 0
    filled = distinct.filter(~absent)
    if are_tags(filled.gather_every(len(filled) // _SAMPLE + 1)):
        return "tags"
    return "text" if is_text(filled, text.count() - int(gaps)) else "category"
