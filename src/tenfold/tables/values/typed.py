"""Turn the cells of each column into values of one kind."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from tenfold.results.finding import Finding
from tenfold.runtime.errors import InputError
from tenfold.runtime.threads import thread_map
from tenfold.runtime.wording import listed, quoted
from tenfold.tables.limits import check_cell_length
from tenfold.tables.names import find_name, position_of
from tenfold.tables.options import ReadOptions
from tenfold.tables.schema import MISSING, Column
from tenfold.tables.table import Cells, Table
from tenfold.tables.values import labels
from tenfold.tables.values.categories import learn_levels, order_levels
from tenfold.tables.values.cells import as_text, without
from tenfold.tables.values.kinds import is_text, read_declared, recognise
from tenfold.tables.values.readings import Readings, ValueReader, span_of, unreadable
from tenfold.tables.values.styles import settle

_TALL = 50_000


def _holds_text(column: pl.Series, distinct: pl.Series, kind: str | None) -> bool:
    if kind is not None or column.dtype != pl.String:
        return False
    absent = without(distinct, MISSING).is_null()
    gaps = column.is_in(distinct.filter(absent).implode()).sum() if absent.any() else 0
    return is_text(distinct.filter(~absent), column.count() - int(gaps))


class _Typed(NamedTuple):
    values: pl.Series
    column: Column
    findings: list[Finding]


class ColumnReader:
    """Gives the columns of one table their kinds, and gathers what it notices."""

    def __init__(self, cells: Cells, options: ReadOptions) -> None:
        self.cells, self.options = cells, options
        names = cells.frame.columns
        self.kinds = {find_name(name, names): kind for name, kind in (options.kind or {}).items()}
        ordered = {find_name(name, names): order for name, order in (options.order or {}).items()}
        for name in ordered:
            if self.kinds.get(name, "category") != "category":
                raise InputError(f"{quoted(name)} has an --order, so its --kind must be category.")
        own = {name: order for name, order in cells.orders.items() if name not in self.kinds}
        self.orders: Mapping[str, Sequence[str]] = own | ordered
        self.kinds |= dict.fromkeys(self.orders, "category")
        self.values = ValueReader(cells)
        self.findings = list(cells.findings)

    def table(self, target: str | None, task: str | None, verbatim: set[str]) -> Table:
        cells = self.cells

        def readings_of(column: pl.Series) -> Readings | None:
            if column.name == target:
                return self._target_readings(column, task)
            kind = "category" if column.name in verbatim else self.kinds.get(column.name)
            return self._readings(column, kind)

        # Short columns take their time in Python, where threads would only wait for each other.
        threads = None if cells.frame.height > _TALL else 1
        found = thread_map(readings_of, cells.frame.get_columns(), threads)
        readings = {each.source.name: each for each in found if each is not None}
        styles, findings = settle(readings, cells, self.options, {})

        def typed_from(column: pl.Series) -> _Typed:
            name = column.name
            if name in readings:
                return self._measures(readings[name], styles[name])
            return self._words(column, name == target, name in verbatim)

        typed = thread_map(typed_from, cells.frame.get_columns(), threads)
        findings = [*self.findings, *findings, *(f for each in typed for f in each.findings)]
        columns = {each.column.name: each.column for each in typed}
        if not cells.has_header:
            width = (position_of(cells.frame.columns[-1]) or 0) + 1
            position = None if target is None else position_of(target)
            for name, column in columns.items():
                columns[name] = replace(column, table_width=width, target_position=position)
        frame = pl.DataFrame([each.values.alias(each.column.name) for each in typed])
        return Table(
            frame,
            columns,
            cells.frame,
            cells.row_numbers,
            tuple(findings),
            len(frame),
            cells.unnamed,
        )

    def _readings(self, column: pl.Series, kind: str | None) -> Readings | None:
        if kind is None:
            return recognise(column, self.values)
        return read_declared(kind, column, self.values) if kind in ("number", "date") else None

    def _target_readings(self, column: pl.Series, task: str | None) -> Readings | None:
        """Read a target of amounts, or return None for one of classes."""
        kind = self.kinds.get(column.name)
        if task == "classification" or (task is None and kind in ("category", "text")):
            return None
        if task == "regression" or kind == "number":
            numbers = self.values.read("number", column)
            if 2 * len(numbers.strays) > numbers.source.count():
                raise InputError(
                    f"Regression needs numbers, but the target {quoted(column.name)} holds "
                    f"{listed(numbers.strays.unique(maintain_order=True))}. "
                    "Use --task classification, or another --target."
                )
            return numbers
        found = self._readings(column, kind)
        if found is None or found.kind == "date" or not found.source.count():
            return None
        if not labels.holds_classes(found):
            return found
        if (count := found.values(None).drop_nulls().n_unique()) > 1:
            self.findings.append(labels.integer_classes(column.name, count))
        return None

    def _measures(self, readings: Readings, style: str | None) -> _Typed:
        name, values, findings = readings.source.name, readings.values(style), []
        if len(strays := readings.strays):
            examples = strays.unique(maintain_order=True).head(6).to_list()
            place = self.cells.locate(name, examples[0])
            findings.append(unreadable(name, readings.kind, len(strays), examples, place))
        low, high = span_of(values)
        if readings.kind == "date":
            return _Typed(
                values, Column(name, "date", date_order=style, low=low, high=high), findings
            )
        return _Typed(values, Column(name, "number", decimal=style, low=low, high=high), findings)

    def _words(self, column: pl.Series, is_target: bool, verbatim: bool) -> _Typed:
        name, kind = column.name, self.kinds.get(column.name)
        text = as_text(column)
        distinct = text.drop_nulls().unique(maintain_order=True)
        check_cell_length(distinct, self.cells)
        missing = [""] if verbatim else MISSING
        findings: list[Finding] = []
        if name in self.orders:
            values = order_levels(text, self.orders[name], MISSING)
        else:
            if is_target:
                missing, findings = labels.missing_labels(distinct)
            elif not verbatim and (kind == "text" or _holds_text(column, distinct, kind)):
                return _Typed(without(text, MISSING), Column(name, "text"), [])
            values, merged = learn_levels(text, distinct, missing)
            findings += merged
        assert isinstance(values.dtype, pl.Enum)
        levels = tuple(values.dtype.categories.to_list())
        return _Typed(values, Column(name, "category", levels, name in self.orders), findings)
