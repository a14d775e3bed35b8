"""Read new rows as a model's training table was read, and say how they differ from it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from tenfold.results.finding import Finding
from tenfold.runtime.errors import InputError
from tenfold.runtime.wording import counted, listed, quoted
from tenfold.tables.formats.sources import all_cells, cell_batches
from tenfold.tables.layout.matching import by_name, by_position, check_alignment, renamed
from tenfold.tables.names import find_name
from tenfold.tables.options import ReadOptions
from tenfold.tables.schema import MISSING, NO_VALUE, UNSEEN, Column
from tenfold.tables.table import Cells, Table
from tenfold.tables.values.categories import match_levels, recode
from tenfold.tables.values.cells import as_text, without
from tenfold.tables.values.labels import missing_target
from tenfold.tables.values.readings import Readings, ValueReader, as_scale, unreadable
from tenfold.tables.values.styles import STYLE_OPTIONS, settle

_EXAMPLES = 6


def conform(
    source: Any,
    columns: Sequence[Column],
    options: ReadOptions | None = None,
    *,
    target: Column | None = None,
    extra: Iterable[str] = (),
    allow_blank: Iterable[str] = (),
) -> Table:
    """Read `columns` by name, with their stored kinds and formats.

    A category that training did not have becomes the spare level `UNSEEN`. With `target`, rows
    that lack it are left out and unknown labels are refused. `extra` columns must be present, and
    are found in the table's `cells`.
    """
    reader = _Conformer(columns, options or ReadOptions(), target, extra)
    return reader.table(all_cells(source, reader.options, reader.kinds))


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
    reader = _Conformer(columns, options or ReadOptions(), target, extra)
    done = 0.0
    for cells in cell_batches(source, reader.options, reader.kinds):
        yield reader.table(cells)
        if on_progress is not None:
            on_progress(cells.share - done)
        done = cells.share


@dataclass
class _Tally:
    """How many cells of a column had one kind of trouble, and the first few of them."""

    place: str
    count: int = 0
    examples: list[str] = field(default_factory=list)


class _Conformer:
    def __init__(
        self,
        columns: Sequence[Column],
        options: ReadOptions,
        target: Column | None,
        extra: Iterable[str],
    ) -> None:
        self.options, self.target, self.extra = options, target, list(extra)
        self.columns = {column.name: column for column in (*columns, target) if column is not None}
        self.kinds = {name: column.kind for name, column in self.columns.items()}
        self.styles = {name: c.decimal or c.date_order for name, c in self.columns.items()}
        # Columns in which a cell that could be read both ways has been handed out.
        self.committed: set[str] = set()
        self.file_names: list[str] = []
        self.notices: dict[tuple[str, tuple[str, ...]], Finding] = {}
        self.tallies: dict[tuple[str, str], _Tally] = {}
        self.unlabelled: list[int] = []
        self.rows_read = self.rows_kept = 0

    def table(self, batch: Cells) -> Table:
        columns = list(self.columns.values())
        if not self.file_names:
            self.file_names, notices = by_position(batch, columns)
            self._notice(notices)
        batch = renamed(batch, self.file_names)
        found = by_name(batch, columns)
        for name in self.extra:
            find_name(name, self.file_names)
        chosen = [batch.frame[found[name]].alias(name) for name in self.columns]
        cells = replace(batch, frame=pl.DataFrame(chosen))

        measures = self._measures(cells)
        typed = []
        for column, values in zip(columns, chosen, strict=True):
            if column.kind == "category":
                typed.append(self._levels(column, values, cells))
            elif column.kind == "text":
                typed.append(without(as_text(values), MISSING))
            else:
                typed.append(measures[column.name])
        frame = pl.DataFrame([s.alias(name) for s, name in zip(typed, self.columns, strict=True)])

        self.rows_read += batch.frame.height
        table = Table(frame, self.columns, batch.frame, batch.row_numbers, (), self.rows_read)
        if self.target is not None:
            absent = frame[self.target.name].is_null().to_numpy()
            self.unlabelled = [*self.unlabelled, *batch.row_numbers[absent][:_EXAMPLES].tolist()][
                :_EXAMPLES
            ]
            table = table.take(~absent)
        self.rows_kept += len(table.row_numbers)
        findings = (*batch.findings, *self._findings(batch.unit))
        if ("target_absent", ()) in self.notices:
            check_alignment(findings)
        return replace(table, findings=findings)

    def _notice(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            self.notices.setdefault((finding.code, finding.columns), finding)

    def _count(self, code: str, name: str, values: pl.Series, cells: Cells) -> None:
        if len(values):
            examples = as_text(values.unique(maintain_order=True).head(_EXAMPLES)).to_list()
            if (code, name) not in self.tallies:
                self.tallies[code, name] = _Tally(cells.locate(name, examples[0]))
            tally = self.tallies[code, name]
            tally.count += len(values)
            tally.examples = list(dict.fromkeys(tally.examples + examples))[:_EXAMPLES]

    def _measures(self, cells: Cells) -> dict[str, pl.Series]:
        reader = ValueReader(cells)
        readings = {
            name: reader.read(column.kind, cells.frame[name])
            for name, column in self.columns.items()
            if column.kind in ("number", "date")
        }
        styles, findings = settle(readings, cells, self.options, self.styles)
        self._notice(findings)
        values = {}
        for name, found in readings.items():
            self._keep_style(name, styles[name], found, cells)
            values[name] = found.values(styles[name])
            self._count("unreadable_cells", name, found.strays, cells)
            column = self.columns[name]
            if column.low is not None and column.high is not None and column is not self.target:
                # Far means by more than the whole width of the range.
                reach = column.high - column.low
                near = as_scale(values[name]).is_between(column.low - reach, column.high + reach)
                if not near.all():
                    self._count("out_of_range", name, found.source.filter(~near), cells)
        return values

    def _keep_style(self, name: str, style: str | None, readings: Readings, cells: Cells) -> None:
        """Follow a file that plainly has another style, unless rows went out in the old one."""
        before = self.styles[name]
        if before not in (None, style) and name in self.committed:
            raise InputError(
                f"Column {quoted(name)} changes its way of writing {readings.kind}s after "
                f"{cells.unit} {cells.row_numbers[0]}, so earlier rows may have been misread. "
                f"Use {STYLE_OPTIONS[readings.kind]}."
            )
        if before not in (None, style):
            message = (
                f"{quoted(name)} is written with {style!r} here, not {before!r} as in training, "
                "and was read that way."
            )
            self._notice([Finding("format_changed", message, (name,))])
        if readings.disputed is not None:
            self.committed.add(name)
        self.styles[name] = style

    def _levels(self, column: Column, values: pl.Series, cells: Cells) -> pl.Series:
        text = without(as_text(values), [""])
        distinct = text.drop_nulls().unique(maintain_order=True)
        meanings = match_levels(distinct, column.levels)
        if column is self.target:
            self._check_labels(column, distinct, meanings)
            return recode(text, distinct, meanings, column.levels)
        unseen = meanings.is_null() & ~distinct.is_in(MISSING)
        self._count(
            "unseen_category",
            column.name,
            text.filter(text.is_in(distinct.filter(unseen).implode())),
            cells,
        )
        meanings = pl.Series([UNSEEN]).zip_with(unseen, meanings) if unseen.any() else meanings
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

    def _findings(self, unit: str) -> Iterator[Finding]:
        yield from self.notices.values()
        for (code, name), tally in self.tallies.items():
            column, examples = self.columns[name], listed(tally.examples)
            if code == "unreadable_cells":
                finding = unreadable(name, column.kind, tally.count, tally.examples, tally.place)
            else:
                trouble = "with a category that training did not have"
                if code == "out_of_range":
                    trouble = f"far outside the training range of {_span(column)}"
                message = (
                    f"{quoted(name)} has {counted(tally.count, 'row')} {trouble}: {examples} "
                    f"(first on {tally.place})."
                )
                finding = Finding(code, message, (name,))
            yield replace(finding, serious=2 * tally.count > self.rows_read)
        if self.target is not None and (count := self.rows_read - self.rows_kept):
            yield missing_target(self.target.name, count, self.unlabelled, unit)


def _span(column: Column) -> str:
    ends = pl.Series([column.low, column.high], dtype=pl.Float64)
    if column.kind == "date":
        ends = (ends * 1e6).cast(pl.Int64, strict=False).cast(pl.Datetime("us"))
    return " to ".join(map(str, as_text(ends)))
