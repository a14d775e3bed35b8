"""A saved model: the columns that it reads, and the predictor that answers."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import accumulate, count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from tenfold.columns.kind import Column
from tenfold.inference.encoder.layout import Layout
from tenfold.inference.encoder.rows import TableRows
from tenfold.inference.form import require
from tenfold.inference.predictors import Predictor, Supervised
from tenfold.inference.records import Records, as_records
from tenfold.inference.request import Request
from tenfold.inference.storage.archive import read_archive, write_archive
from tenfold.inference.storage.migrations import migrated
from tenfold.inference.storage.records import describe, restore
from tenfold.inference.summaries import Summaries
from tenfold.results.finding import Finding
from tenfold.results.notebook import as_html
from tenfold.results.progress import Progress
from tenfold.runtime.arrays import Array, Bools, Floats
from tenfold.runtime.errors import InputError, ModelFileError
from tenfold.runtime.extras import import_extra
from tenfold.runtime.forks import require_polars
from tenfold.runtime.options import command, option
from tenfold.runtime.urls import is_url, without_secrets
from tenfold.runtime.warning_log import warn
from tenfold.runtime.wording import quoted
from tenfold.tables.conform import conform_batches
from tenfold.tables.formats.sheets import check_height
from tenfold.tables.names import as_names, find_name
from tenfold.tables.options import ReadOptions
from tenfold.tables.table import Table
from tenfold.tables.writing import MODEL_FILE as MODEL_FILE
from tenfold.tables.writing import atomic_file, write_rows, write_table

if TYPE_CHECKING:
    from tenfold.inference.reasons.explainer import Explainer

_BATCH_CELLS = 2**20
_DATA_ENDINGS = (".csv", ".tsv", ".txt", ".gz", ".xlsx", ".parquet", ".db", ".sqlite", ".duckdb")


class _Warns(Progress):
    def notice(self, finding: Finding) -> None:
        warn(finding.message)


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """A fitted model. It matches the columns of new rows by name, and any thread may call it.

    In every method, `data` is a path, a database's URL, a pandas or polars frame, a record (a dict
    with a value for each column) or a list of records. `reading` holds options as for
    `tenfold.read_table`.
    """

    columns: tuple[Column, ...]
    predictor: Predictor
    summaries: Summaries | None = None

    def __repr__(self) -> str:
        kind = type(self.predictor).__name__.lower()
        return f"<tenfold.Model: {kind}, {len(self.columns)} columns>"

    def _repr_html_(self) -> str:
        from tenfold.inference.overview import overview

        return as_html(overview(self.predictor, self.layout))

    def __reduce__(self) -> tuple[Any, ...]:
        # What is cached is made again when it is needed.
        return Model, (self.columns, self.predictor, self.summaries)

    def check(self) -> None:
        """Forms check themselves. One blank row shows that they also fit together."""
        require(0 < len(self.columns) == len(set(self.layout.names)), "a column is repeated")
        if self.summaries is not None:
            self.summaries.check_columns(self.columns)
        blank = Records.read([dict.fromkeys(self.layout.names)], self.layout)
        self.predictor.check_answers(self.predictor.apply(blank.rows))

    @property
    def holds_rows(self) -> bool:
        """Whether the model keeps training rows, as nearest neighbours and support vectors do."""
        return self.predictor.holds_rows

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.columns)

    def answers(self, typed: pl.DataFrame) -> Array:
        """Return probabilities, numbers, clusters or components, for rows already `typed`."""
        return self.predictor.apply(TableRows.of(typed, self.layout))

    def _answers_to(self, data: Any, reading: dict[str, Any]) -> tuple[Array, Bools | None]:
        """Return the answers, and which records are blank if any is."""
        records = as_records(data)
        if records is not None and reading.keys() <= {"decimal", "date_order"}:
            read = Records.read(records, self.layout, ReadOptions(**reading) if reading else None)
            for finding in read.findings:
                warn(finding.message)
            answers, blank = self.predictor.apply(read.rows), read.blank
        else:
            tables = self.read_batches(data, **reading)
            batches = [(self.answers(table.frame), table.blank) for table in tables]
            answers, blank = map(np.concatenate, zip(*batches, strict=True))
        return answers, blank if blank.any() else None

    @cached_property
    def classes_(self) -> Array:
        """The labels, in the order of `predict_proba`'s columns."""
        return self._classifier("classes_").target.labels()

    def predict(self, data: Any, *, threshold: float | None = None, **reading: Any) -> Array:
        """Return each row's label, number or cluster, or its row of components.

        With `threshold`, the positive class of two is predicted from that probability up.
        A wholly blank record has NaN, or None in place of a label or cluster.
        """
        predictor = Request(threshold).checked(self.predictor)
        answers, blank = self._answers_to(data, reading)
        predictions = predictor.predictions(answers)
        if isinstance(predictor, Supervised) and predictor.n_classes:
            labels = self.classes_ if blank is None else self.classes_.astype(object)
            predictions = labels[predictions]
        predictions = _emptied(predictions, blank)
        for finding in predictor.limit_findings(predictor.count_at_limits(predictions)):
            warn(finding.message)
        return predictions

    def predict_proba(self, data: Any, **reading: Any) -> Floats:
        """Return the probability of each of `classes_`, shape (n_rows, n_classes)."""
        self._classifier("predict_proba")
        return _emptied(*self._answers_to(data, reading))

    def predict_frame(self, data: Any, **options: Any) -> pl.DataFrame:
        """Return the table that `tenfold predict` writes. `options` are `predict_batches`'s."""
        return pl.concat(list(self.predict_batches(data, **options)))

    def predict_batches(
        self,
        data: Any,
        *,
        copy: Sequence[str] = (),
        threshold: float | None = None,
        reasons: int | None = None,
        sort: bool = False,
        top: int | None = None,
        unsure_below: float | None = None,
        level: float | None = None,
        **reading: Any,
    ) -> Iterator[pl.DataFrame]:
        """Yield that table in parts, in flat memory unless it is sorted.

        Parameters
        ----------
        copy
            Input columns to carry over.
        threshold
            Predict the positive class of two from this probability up.
        reasons
            Add this many of each row's parts in words, first those that speak for its answer.
        sort
            Put the highest number or probability first, and add each row's position as `row`.
        top
            Give this many of the likeliest labels, in place of a column for every class.
        unsure_below
            Leave the prediction empty where the best probability is lower.
        level
            The share of outcomes that a number's interval should hold, by default 0.9.
        """
        request = Request(threshold, reasons, bool(sort), top, unsure_below, level)
        tables = self.read_batches(data, extra=as_names(copy), **reading)
        return self._outputs(tables, request, as_names(copy), reading.get("progress") or _Warns())

    def predict_to(
        self,
        data: Any,
        out: str | os.PathLike[str] | None,
        *,
        into: str | None = None,
        force: bool = False,
        copy: Sequence[str] = (),
        progress: Progress | None = None,
        **options: Any,
    ) -> None:
        """Write that table, whole or not at all. `copy` and `options` are `predict_batches`'s.

        Parameters
        ----------
        out
            A .csv, .jsonl, .parquet or .xlsx file, or None for CSV on standard output.
        into
            The name of a new table. `out` is then a SQLite or DuckDB file, or a SQLAlchemy URL.
        force
            Replace that file or table if it exists, unless it is the input.
        progress
            Hears of each notice; by default they are warnings.
        """
        asked = {own.name: options.pop(own.name) for own in fields(Request) if own.name in options}
        progress = progress or _Warns()
        copy = as_names(copy)

        def tables() -> Iterator[Table]:
            if Path(out or "").suffix.lower() == ".xlsx" and not into:
                self._check_sheet_holds(data, options)
            read = self.read_batches(data, extra=copy, progress=progress, **options)
            for number, table in enumerate(read):
                if number == 0 and not copy:
                    self._suggest_copy(table, progress)
                yield table

        frames = self._outputs(tables(), Request(**asked), copy, progress)
        if into is None:
            remedy = f"give {option('out')} a .parquet file"
            write_rows(frames, out, force, inputs=[data], remedy=remedy)
        else:
            chosen = ReadOptions(table=options.get("table"), query=options.get("query"))
            write_table(frames, out, into, force, data, chosen)

    def _check_sheet_holds(self, data: Any, reading: dict[str, Any]) -> None:
        """Count the rows before any is predicted. Those of a pipe can be read only once."""
        is_path = isinstance(data, str | os.PathLike) and not is_url(data)
        if is_path and not os.path.isfile(os.path.expanduser(data)):  # noqa: PTH111, PTH113
            return
        tables = self.read_batches(data, progress=Progress(), **reading)
        for n_rows in accumulate(table.frame.height for table in tables):
            check_height(n_rows)

    def _suggest_copy(self, table: Table, progress: Progress) -> None:
        target = [self.predictor.target.name] if isinstance(self.predictor, Supervised) else []
        if name := table.identifier(besides=target):
            message = (
                f"The answers do not say whose they are. To carry {quoted(name)} over, add "
                f"{option('copy', name)}."
            )
            progress.notice(Finding("identifier_not_copied", message, (name,)))

    def _outputs(
        self, tables: Iterable[Table], request: Request, copy: Sequence[str], progress: Progress
    ) -> Iterator[pl.DataFrame]:
        """Check the request at once, and answer the tables as they are asked for."""
        require_polars()
        predictor = request.checked(self.predictor)
        explainer = self._explainer if request.reasons else None

        def batches() -> Iterator[tuple[pl.DataFrame, Floats]]:
            at_limits = np.zeros(2, np.int64)
            for table in tables:
                rows = TableRows.of(table.frame, self.layout)
                answers, outputs = predictor.answer(rows, **request.output_options)
                at_limits += predictor.count_at_limits(answers[~table.blank])
                if explainer and request.reasons:
                    asked = request.reasons, request.threshold, request.sort
                    outputs = outputs.hstack(explainer.reasons(table, answers, *asked))
                outputs = _beside_copies(_without_blanks(outputs, table), table, copy, request.sort)
                ranks = self.supervised.priorities(answers) if request.sort else 0.0
                yield outputs, np.where(table.blank, -np.inf, ranks)
            for finding in predictor.limit_findings(at_limits):
                progress.notice(finding)

        return _highest_first(batches()) if request.sort else (frame for frame, _ in batches())

    def explain(self, data: Any, *, label: Any = None, **reading: Any) -> pl.DataFrame:
        """Return each column's part in each row's answer, and `base`, the average answer.

        A row sums to its number, or to the probability of `label`. That is by default the positive
        class of two, and among more each row's predicted class.
        """
        require_polars()
        chosen = None if label is None else self._classifier("label=").position_of(label)
        explainer, names, frames = self._explainer, self.layout.names.tolist(), []
        spare = next(name for n in count(1) if (name := "base" + "_input" * n) not in names)
        names = [spare if name == "base" else name for name in names]
        for table in self.read_batches(data, **reading):
            labels = explainer.labels(self.answers(table.frame))
            labels = labels if chosen is None else np.full(table.frame.height, chosen)
            parts = pl.DataFrame(
                explainer.parts(table.frame, labels), [*names, "base"], orient="row"
            )
            frames.append(_without_blanks(parts, table))
        return pl.concat(frames)

    @cached_property
    def _explainer(self) -> "Explainer":
        from tenfold.inference.reasons.explainer import Explainer

        return Explainer(self.supervised, self.layout, self.summaries_for("reasons"))

    def summaries_for(self, purpose: str) -> Summaries:
        """Return the summaries, or say that `purpose` needs them."""
        if self.summaries is None:
            raise InputError(
                f"This model was saved by release 0.1, without the summaries of its training "
                f"columns that are needed for {purpose}. Fit it again."
            )
        return self.summaries

    def read_batches(
        self,
        data: Any,
        *,
        extra: Sequence[str] = (),
        drop: Sequence[str] = (),
        include: Sequence[str] = (),
        allow_blank: Sequence[str] = (),
        progress: Progress | None = None,
        **reading: Any,
    ) -> Iterator[Table]:
        """Yield new rows as the model reads them, few enough at a time for any number of classes.

        `extra` columns are read as well, and those in `allow_blank` may hold no value at all.
        `drop` and `include` are only checked. What is unusual about the rows goes to `progress` at
        the end, or else into warnings.
        """
        self.check_column_options(drop, include)
        progress, options = progress or _Warns(), ReadOptions.of(reading)
        findings: Sequence[Finding] = ()
        width = self.predictor.n_classes if isinstance(self.predictor, Supervised) else 0
        n_inputs = len(self.columns) + sum(own.width for own in self.layout.encoders.values())
        size = max(_BATCH_CELLS // max(width, n_inputs), 256)
        for table in self._tables(data, options, extra, allow_blank, progress):
            findings, n_rows = table.findings, table.frame.height
            if n_rows <= size:
                yield table
            else:
                yield from map(table.take, np.split(np.arange(n_rows), range(size, n_rows, size)))
        for finding in findings:
            progress.notice(finding)

    def _tables(
        self,
        data: Any,
        options: ReadOptions,
        extra: Sequence[str],
        allow_blank: Sequence[str],
        progress: Progress,
    ) -> Iterable[Table]:
        require_polars()
        if (records := as_records(data)) is None:
            return conform_batches(
                data,
                self.columns,
                options,
                extra=extra,
                allow_blank=allow_blank,
                on_progress=progress.advance,
            )
        allowed = [find_name(name, self.layout.names) for name in as_names(allow_blank)]
        return [Records.read(records, self.layout, options, allowed).table()]

    def check_column_options(self, drop: Sequence[str], include: Sequence[str]) -> None:
        """Allow the `drop` and `include` of `fit`, but none that would change the columns read."""
        used = {column.name.casefold() for column in self.columns}
        for name in as_names(drop):
            if name.strip().casefold() in used:
                raise InputError(f"The model needs {quoted(name)}. To do without it, fit again.")
        for name in as_names(include):
            if name.strip().casefold() not in used:
                raise InputError(f"The model does not use {quoted(name)}. To add it, fit again.")

    @property
    def supervised(self) -> Supervised:
        if not isinstance(self.predictor, Supervised):
            raise InputError(f"This model has no target. Use {command('predict')} to apply it.")
        return self.predictor

    def _classifier(self, feature: str) -> Supervised:
        if isinstance(self.predictor, Supervised) and self.predictor.n_classes:
            return self.predictor
        raise InputError(f"{feature} needs a model that predicts classes, and this one does not.")

    def save(self, path: str | os.PathLike[str], force: bool = False) -> None:
        """Write the model file at `path`. `force` replaces an existing one."""
        with atomic_file(path, force) as draft:
            write_archive(draft, describe(self))

    def to_onnx(
        self, path: str | os.PathLike[str], with_rows: bool = False, force: bool = False
    ) -> None:
        """Write the whole model as an ONNX graph at `path`.

        `with_rows` allows a model that `holds_rows`, and `force` replaces an existing file.
        """
        import_extra("onnx", "Exporting a model")
        from tenfold.inference.onnx.export import to_onnx

        with atomic_file(path, force) as draft:
            draft.write_bytes(to_onnx(self.layout, self.predictor, with_rows=with_rows))


def _emptied(answers: Array, blank: Bools | None) -> Array:
    if blank is not None:
        is_float = answers.dtype.kind == "f"
        answers = answers if is_float else answers.astype(object)
        answers[blank] = np.nan if is_float else None
    return answers


def _without_blanks(outputs: pl.DataFrame, table: Table) -> pl.DataFrame:
    if not (blank := table.blank).any():
        return outputs
    return outputs.select(pl.when(pl.Series(~blank)).then(pl.all()).name.keep())


def _beside_copies(
    outputs: pl.DataFrame, table: Table, copy: Sequence[str], numbered: bool
) -> pl.DataFrame:
    names = list(dict.fromkeys(map(table.find, copy)))
    numbers = [pl.Series("row", table.row_numbers, pl.Int64)] if numbered else []
    if clashes := set(names) & {column.name for column in (*numbers, *outputs)}:
        raise InputError(f"{option('copy', min(clashes))} is also an output column. Rename it.")
    return pl.DataFrame([*numbers, *(table.cells(name) for name in names), *outputs])


def _highest_first(batches: Iterable[tuple[pl.DataFrame, Floats]]) -> Iterator[pl.DataFrame]:
    """Equal rows keep their order."""
    frames, priorities = zip(*batches, strict=True)
    whole, order = pl.concat(frames), np.argsort(-np.concatenate(priorities), kind="stable")
    size = max(_BATCH_CELLS // whole.width, 256)
    for rows in np.split(order, range(size, len(order), size)):
        yield whole[rows]


def load(path: str | os.PathLike[str]) -> Model:
    """Open the model file at `path`, or in that folder. No code from the file is run."""
    file = Path(path).expanduser()
    file = file / MODEL_FILE if file.is_dir() else file
    if not file.is_file():
        raise InputError(
            f"There is no model at {without_secrets(file)}. Give the folder that `fit` wrote."
        )
    try:
        return restore(Model, migrated(*read_archive(file)))
    except PermissionError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from error
    except Exception as error:  # Steps that do not fit together fail in ways of their own.
        cause = error if isinstance(error, ModelFileError) else "its parts do not fit together"
        remedy = "Get a fresh copy of the model, or fit it again."
        if file.suffix.lower() in _DATA_ENDINGS:
            remedy = "Name the model first, and then the data."
        raise ModelFileError(f"Cannot use {file}: {cause}. {remedy}") from error
