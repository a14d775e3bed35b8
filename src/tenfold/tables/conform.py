"""Read new rows as a model's training table was read, and say how they differ from it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any

import polars as pl

from tenfold.results.finding import Finding
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.wording import counted, listed, quoted
from tenfold.tables.formats.sources import all_cells, cell_batches
from tenfold.tables.layout.matching import by_name, by_position, check_alignment
from tenfold.tables.names import as_names, find_name
from tenfold.tables.options import ReadOptions, ReadRequest
from tenfold.tables.schema import MISSING, NO_VALUE, UNSEEN, Column
from tenfold.tables.table import Cells, Table
from tenfold.tables.values.categories import lost_level, match_levels, recode
from tenfold.tables.values.cells import as_scale, as_text, without
from tenfold.tables.values.kinds import AMOUNTS, spell
from tenfold.tables.values.labels import missing_target
from tenfold.tables.values.readings import Readings, Remarks, row_of
from tenfold.tables.values.styles import STYLES, in_stored_style, may_hold_commas, settle
from tenfold.tables.values.tags import read_tags
from tenfold.tables.values.typed import map_columns

# A column without any value is an error from this many rows on, unless the gaps in training make
# that likelier than `_CHANCE`. Fewer rows are records that happen to lack it.
_ENOUGH_ROWS = 10
_CHANCE = 1e-4


def conform(
    source: Any,
    columns: Sequence[Column],
    options: ReadOptions | None = None,
    *,
    target: Column | None = None,
    extra: Iterable[str] = (),
    allow_blank: Iterable[str] = (),
) -> Table:
    """Read `columns` by name, with their stored kinds and formats, keeping every record.

    A category that training did not have becomes the spare level `UNSEEN`. With `target`, rows
    that lack it are left out and unknown labels are refused. `extra` columns must be present, and
    are found in the table's `cells`. Only `allow_blank` columns may be empty in all of many rows.
    """
    reader = _Conformer(columns, options, target, extra, allow_blank)
    return reader.table(all_cells(source, reader.request), is_last=True)


def conform_batches(
    source: Any,
    columns: Sequence[Column],
    options: ReadOptions | None = None,
    *,
    target: Column | None = None,
    extra: Iterable[str] = (),
    allow_blank: Iterable[str] = (),
    on_progress: Callable[[float], object] | None = None,
) -> Iterator[Table]:
    """Do as `conform` in batches, holding only a few of a text or Parquet file's at a time.

    Each table's `findings` and `rows_read` cover all the batches so far. `on_progress` is given
    shares of the file, which sum to 1.
    """
    reader = _Conformer(columns, options, target, extra, allow_blank)
    done = 0.0
    for cells, following in pairwise(chain(cell_batches(source, reader.request), [None])):
        assert cells is not None
        yield reader.table(cells, is_last=following is None)
        if on_progress is not None:
            on_progress(cells.share - done)
        done = cells.share


class _Conformer:
    def __init__(
        self,
        columns: Sequence[Column],
        options: ReadOptions | None,
        target: Column | None,
        extra: Iterable[str],
        allow_blank: Iterable[str],
    ) -> None:
        self.options, self.target, self.extra = options or ReadOptions(), target, as_names(extra)
        self.columns = {column.name: column for column in (*columns, target) if column is not None}
        kinds = {name: column.kind for name, column in self.columns.items()}
        self.request = ReadRequest(self.options, kinds, new_rows=True)
        allowed = {find_name(name, self.columns) for name in as_names(allow_blank)}
        self.empty = [c.name for c in columns if c.name not in allowed and c.missing_share != 1]
        # Training on ISO dates stores no order, so the first rows that show one settle it.
        self.date_orders: dict[str, str | None] = {}
        self.file_names: list[str] = []
        self.notices: dict[tuple[str, tuple[str, ...]], Finding] = {}
        self.remarks = Remarks()
        self.unlabelled: list[int] = []
        self.rows_read = self.rows_kept = 0

    def table(self, batch: Cells, is_last: bool) -> Table:
        columns = list(self.columns.values())
        if not self.file_names:
            self.file_names, notices = by_position(batch, columns)
            self._notice(notices)
        batch = replace(batch, frame=batch.frame.clone())
        batch.frame.columns = self.file_names
        found = by_name(batch, columns)
        for name in self.extra:
            find_name(name, self.file_names)
        chosen = pl.DataFrame([batch.frame[found[name]].alias(name) for name in self.columns])
        frame = self._typed(replace(batch, frame=chosen))

        self.rows_read += frame.height
        self.empty = [name for name in self.empty if not frame[name].count()]
        unnamed = batch.unnamed if batch.has_header else frozenset()
        table = Table(
            frame, self.columns, batch.frame, batch.row_numbers, (), self.rows_read, unnamed
        )
        if self.target is not None:
            absent = frame[self.target.name].is_null().to_numpy()
            self.unlabelled = [*self.unlabelled, *batch.row_numbers[absent][:6].tolist()][:6]
            table = table.take(~absent)
        self.rows_kept += len(table.row_numbers)
        findings = (*batch.findings, *self._findings())
        if ("target_absent", ()) in self.notices:
            check_alignment(findings)
        if is_last:
            self._check_filled(findings)
        return replace(table, findings=findings)

    def _notice(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            self.notices.setdefault((finding.code, finding.columns), finding)

    def _typed(self, cells: Cells) -> pl.DataFrame:
        def readings_of(values: pl.Series) -> Readings | None:
            column = self.columns[values.name]
            if (amount := AMOUNTS.get(column.form or column.kind)) is None:
                return None
            # The reader tries a decimal comma too, unless the column says that it has points.
            is_open = may_hold_commas(cells) or self._style(column) == ","
            found = amount.read(values, replace(column, decimal=None if is_open else "."))
            return replace(found, column=column)

        readings = {
            r.column.name: r for r in map_columns(readings_of, cells.frame) if r is not None
        }
        if any(self._style(r.column) is None and len(r.disputed) for r in readings.values()):
            unset = {name: r for name, r in readings.items() if r.column.kind == "date"}
            self._settle_dates(unset, cells)
        typed = []
        for values in cells.frame:
            column = self.columns[values.name]
            if values.name in readings:
                typed.append(self._amounts(readings[values.name], cells))
            elif column.kind == "category":
                typed.append(self._levels(column, values, cells))
            else:
                typed.append(
                    read_tags(values) if column.form else without(as_text(values), MISSING)
                )
        return pl.DataFrame([s.alias(name) for s, name in zip(typed, self.columns, strict=True)])

    def _style(self, column: Column) -> str | None:
        if column.kind == "date":
            return self.options.date_order or column.date_order or self.date_orders.get(column.name)
        return self.options.decimal or column.decimal or "."

    def _settle_dates(self, dates: dict[str, Readings], cells: Cells) -> None:
        wanted = {n: r for n, r in dates.items() if r.shown or self._style(r.column) is None}
        styles, findings = settle(wanted, cells, self.options)
        self.date_orders = styles | {name: s for name, s in self.date_orders.items() if s}
        self._notice(findings)

    def _amounts(self, readings: Readings, cells: Cells) -> pl.Series:
        column, source = readings.column, readings.source
        remarks = {"unreadable_cells": readings.strays, **readings.remarks}
        style = None if column.form else self._style(column)
        if style is None or (getattr(self.options, STYLES[column.kind]) and not cells.from_sheet):
            values = readings.values(style)
        else:
            values, departing = in_stored_style(readings, style, cells)
            is_stored = column.decimal or column.date_order
            remarks["format_changed"] = departing if is_stored else departing.clear()
        if column.missing_codes:
            is_code = values.is_in(column.missing_codes).fill_null(False)
            values = values.set(is_code, None)
        changed = remarks.pop("changed_unit", source.clear())
        if column.low is not None and column.high is not None:
            # Far means by more than the whole width of the range.
            reach = column.high - column.low
            far = ~as_scale(values).is_between(column.low - reach, column.high + reach)
            if column is not self.target:
                remarks["out_of_range"] = source.filter(far)
            if column.units == ("%",) and not len(changed):
                bare = as_text(source.filter(far & (values.abs() > 1)))
                changed = bare.filter(~bare.str.contains("[%％]"))
        if len(changed):
            trained = spell(column, column.high) if column.high is not None else column.unit
            raise InputError(
                f"{quoted(column.name)} has {quoted(changed[0])} (row "
                f"{row_of(cells, column.name, changed[0])}), but the model was trained on values "
                f"such as {quoted(trained)}. Its unit has changed: write it as in training."
            )
        self.remarks.add(column, remarks, cells)
        return values

    def _levels(self, column: Column, values: pl.Series, cells: Cells) -> pl.Series:
        text = without(as_text(values), [""])
        if (lost := lost_level(column)) and column is not self.target:
            text = text.fill_null(lost)
        distinct = text.drop_nulls().unique(maintain_order=True)
        meanings = match_levels(distinct, column.levels)
        if column is self.target:
            self._check_labels(column, distinct, meanings)
            return recode(text, distinct, meanings, column.levels)
        unseen = meanings.is_null() & ~distinct.is_in(MISSING)
        if unseen.any():
            strangers = text.filter(text.is_in(distinct.filter(unseen).implode()))
            self.remarks.add(column, {"unseen_category": strangers}, cells)
            meanings = pl.Series([UNSEEN]).zip_with(unseen, meanings)
        return recode(text, distinct, meanings, [*column.levels, UNSEEN])

    def _check_labels(self, column: Column, distinct: pl.Series, meanings: pl.Series) -> None:
        dotted = distinct.filter(distinct.str.ends_with(".") != meanings.str.ends_with("."))
        if len(dotted):
            message = f"Read {listed(dotted)} as the trained labels that differ by a final dot."
            self._notice([Finding("labels_respelled", message, (column.name,))])
        unknown = distinct.filter(meanings.is_null())
        if not pl.Series(column.levels).cast(pl.Float64, strict=False).has_nulls():
            unknown = unknown.filter(~unknown.is_in(NO_VALUE))
        if len(unknown):
            raise InputError(
                f"{quoted(column.name)} has labels that the model never saw: "
                f"{listed(unknown, 20)}. It knows {listed(column.levels, 20)}. "
                "Correct or remove those rows."
            )

    def _check_filled(self, findings: Sequence[Finding]) -> None:
        """Refuse a column that has no value in any row, as when an export has lost it."""
        rows = self.rows_read
        lost = [n for n in self.empty if (self.columns[n].missing_share or 0) ** rows < _CHANCE]
        if rows < _ENOUGH_ROWS or not lost:
            return
        why = [f.message for f in findings if f.code == "unreadable_cells" and f.columns[0] in lost]
        raise InputError(
            f"The model needs {listed(lost, 20)}, which {'is' if len(lost) == 1 else 'are'} empty"
            f"{' or unreadable' * bool(why)} in all {counted(rows, 'row')}. {' '.join([*why, ''])}"
            f"Supply the values, or go on without them with {option('allow_blank', lost)}."
        )

    def _findings(self) -> Iterator[Finding]:
        yield from self.notices.values()
        yield from self.remarks.findings(self.rows_read, _span)
        if self.target is not None and (count := self.rows_read - self.rows_kept):
            yield missing_target(self.target.name, count, self.unlabelled)


def _span(column: Column) -> str:
    return f"{spell(column, column.low)} to {spell(column, column.high)}"
