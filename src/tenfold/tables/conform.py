"""Find a model's columns in a new table, and read them as its training table was read."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any

import polars as pl

from tenfold.columns.category import Category
from tenfold.columns.cells import SeriesCells
from tenfold.columns.kind import Column
from tenfold.columns.new_rows import NewRows
from tenfold.columns.target import check_labels, missing_target
from tenfold.results.finding import Finding
from tenfold.tables.formats.sources import all_cells, cell_batches
from tenfold.tables.layout.matching import by_name, by_position, check_alignment
from tenfold.tables.names import as_names, find_name
from tenfold.tables.options import ReadOptions, ReadRequest
from tenfold.tables.table import RawTable, Table
from tenfold.tables.typed import source_of

_ROWS_NAMED = 6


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
    The `source` may be cells that were read before.
    """
    reader = _Conformer(columns, options, target, extra, allow_blank)
    cells = source if isinstance(source, RawTable) else all_cells(source, reader.request)
    return reader.table(cells, is_last=True)


def conform_batches(
    source: Any,
    columns: Sequence[Column],
    options: ReadOptions | None = None,
    *,
    extra: Iterable[str] = (),
    allow_blank: Iterable[str] = (),
    on_progress: Callable[[float], object] | None = None,
) -> Iterator[Table]:
    """Do as `conform` in batches, holding only a few of a text or Parquet file's at a time.

    Each table's `findings` and `rows_read` cover all the batches so far. `on_progress` is given
    shares of the file, which sum to 1.
    """
    reader = _Conformer(columns, options, None, extra, allow_blank)
    done = 0.0
    for cells, following in pairwise(chain(cell_batches(source, reader.request), [None])):
        assert cells is not None
        yield reader.table(cells, is_last=following is None)
        if on_progress is not None:
            on_progress(cells.share - done)
        done = cells.share


class _Conformer:
    """Reads the batches of one source, and keeps count over them."""

    def __init__(
        self,
        columns: Sequence[Column],
        options: ReadOptions | None,
        target: Column | None,
        extra: Iterable[str],
        allow_blank: Iterable[str],
    ) -> None:
        self._options = options or ReadOptions()
        self._target = target
        self._extra = as_names(extra)
        self._columns = [*columns, target] if target else list(columns)
        self.request = ReadRequest.of_new_rows(self._options, self._columns)
        self._options.check_against(self._columns)
        allowed = {find_name(name, self.request.columns) for name in as_names(allow_blank)}
        self._reader = NewRows(self._columns, target.name if target else None, allowed)
        self._empty = [column.name for column in columns]
        self._file_names: list[str] = []
        self._notices: dict[str, Finding] = {}
        self._unlabelled: list[int] = []
        self._rows_read = 0
        self._rows_kept = 0

    def table(self, batch: RawTable, is_last: bool) -> Table:
        batch = self._named(batch)
        frame = self._typed(batch)
        self._rows_read += frame.height
        self._empty = [name for name in self._empty if not frame[name].count()]
        columns = {column.name: column for column in self._columns}
        unnamed = batch.unnamed if batch.has_header else frozenset()
        table = Table(frame, columns, batch.frame, batch.row_numbers, (), self._rows_read, unnamed)
        if self._target is not None:
            absent = frame[self._target.name].is_null().to_numpy()
            self._unlabelled += batch.row_numbers[absent][:_ROWS_NAMED].tolist()
            table = table.take(~absent)
        self._rows_kept += len(table.row_numbers)
        findings = (*batch.findings, *self._findings())
        if "target_absent" in self._notices:
            check_alignment(findings)
        if is_last:
            self._reader.check_filled(self._empty, self._rows_read)
        return replace(table, findings=findings)

    def _named(self, batch: RawTable) -> RawTable:
        """Name the columns of a file without a header, as its first batch shows them to lie."""
        if not self._file_names:
            self._file_names, notices = by_position(batch, self._columns)
            self._notice(notices)
        for name in self._extra:
            find_name(name, self._file_names)
        frame = batch.frame.clone()
        frame.columns = self._file_names
        return replace(batch, frame=frame)

    def _typed(self, batch: RawTable) -> pl.DataFrame:
        found = by_name(batch.frame.columns, self._columns, batch.repeated, batch.has_header)
        source = source_of(batch, self._options, is_new=True)
        cells = [
            SeriesCells(batch.frame[found[column.name]].alias(column.name), source)
            for column in self._columns
        ]
        values = self._reader.read(cells)
        if isinstance(self._target, Category):
            self._notice(check_labels(self._target, cells[-1], values[-1]))
            values[-1][values[-1] == self._target.unseen_code] = self._target.missing_code
        pairs = zip(self._columns, values, strict=True)
        return pl.DataFrame([column.series(own) for column, own in pairs])

    def _notice(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            self._notices.setdefault(finding.code, finding)

    def _findings(self) -> Iterator[Finding]:
        yield from self._notices.values()
        yield from self._reader.findings(self._rows_read)
        if self._target is not None and (count := self._rows_read - self._rows_kept):
            yield missing_target(self._target.name, count, self._unlabelled)
