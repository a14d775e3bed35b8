"""A saved model: the columns that it reads, and the predictor that answers."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tenfold.inference.encoder.layout import Layout
from tenfold.inference.encoder.rows import TableRows
from tenfold.inference.form import require
from tenfold.inference.predictors import Predictor, Supervised
from tenfold.inference.records import PlainRecords, as_records, as_table
from tenfold.inference.storage.archive import read_archive, write_archive
from tenfold.inference.storage.migrations import migrated
from tenfold.inference.storage.records import describe, restore
from tenfold.inference.summaries import Summaries
from tenfold.results.finding import Finding
from tenfold.results.progress import Progress
from tenfold.runtime.arrays import Array, Floats
from tenfold.runtime.errors import InputError, ModelFileError
from tenfold.runtime.extras import import_extra
from tenfold.runtime.forks import survives_forks
from tenfold.runtime.options import command, option
from tenfold.runtime.warning_log import warn
from tenfold.runtime.wording import quoted
from tenfold.tables.conform import conform_batches
from tenfold.tables.names import as_names
from tenfold.tables.options import ReadOptions
from tenfold.tables.schema import Column
from tenfold.tables.table import Table
from tenfold.tables.writing import atomic_file

MODEL_FILE = "model.tenfold"


class _Warns(Progress):
    def notice(self, finding: Finding) -> None:
        warn(finding.message)


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """Predicts from a path, a pandas or polars frame, or records, matching columns by name.

    A record is a dict with a value for each column; give one, or a list. Any thread may call.
    Keywords that the methods do not name are reading options, as for `tenfold.read_table`.
    """

    columns: tuple[Column, ...]
    predictor: Predictor
    summaries: Summaries | None = None

    def __repr__(self) -> str:
        return (
            f"<tenfold.Model: {type(self.predictor).__name__.lower()}, {len(self.columns)} columns>"
        )

    def check(self) -> None:
        """Forms check themselves. One blank row shows that they also fit together."""
        require(0 < len(self.columns) == len(set(self.layout.names)), "a column is repeated")
        blank = pl.DataFrame(
            [pl.Series(column.name, [None], column.dtype) for column in self.columns]
        )
        self.predictor.outputs(self.answers(blank))

    @property
    def holds_rows(self) -> bool:
        """Whether the model keeps training rows, as nearest neighbours and support vectors do."""
        return self.predictor.holds_rows

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.columns)

    def answers(self, typed: pl.DataFrame) -> Array:
        """Return probabilities, numbers, clusters or components, for rows that are already read."""
        return self.predictor.apply(TableRows.of(typed, self.layout))

    @cached_property
    def _plain_records(self) -> PlainRecords:
        return PlainRecords(self.layout)

    def _answers_to(self, data: Any, reading: dict[str, Any]) -> Array:
        records = None if reading else as_records(data)
        if records and (rows := self._plain_records.rows(records)):
            return self.predictor.apply(rows)
        return np.concatenate([self.answers(table.frame) for table in self._read(data, **reading)])

    @cached_property
    def classes_(self) -> Array:
        """The labels, in the order of `predict_proba`'s columns."""
        return self._classifier("classes_").target.labels()

    @survives_forks
    def predict(self, data: Any, *, threshold: float | None = None, **reading: Any) -> Array:
        """Return each row's label, number or cluster, or its row of components."""
        predictor = self._with_threshold(threshold)
        predictions = predictor.predictions(self._answers_to(data, reading))
        has_labels = isinstance(predictor, Supervised) and predictor.n_classes
        return self.classes_[predictions] if has_labels else predictions

    @survives_forks
    def predict_proba(self, data: Any, **reading: Any) -> Floats:
        """Return the probability of each of `classes_`, shape (n_rows, n_classes)."""
        self._classifier("predict_proba")
        return self._answers_to(data, reading)

    @survives_forks
    def predict_frame(self, data: Any, **options: Any) -> pl.DataFrame:
        """Return the table that `tenfold predict` writes. Options are as for `predict_batches`."""
        return pl.concat(list(self.predict_batches(data, **options)))

    def predict_batches(
        self, data: Any, *, copy: Sequence[str] = (), threshold: float | None = None, **reading: Any
    ) -> Iterator[pl.DataFrame]:
        """Yield that table in parts, in flat memory. `copy` names input columns to carry over."""
        predictor, copy = self._with_threshold(threshold), as_names(copy)
        for table in self._read(data, extra=copy, **reading):
            yield _beside_copies(predictor.outputs(self.answers(table.frame)), table, copy)

    def _read(
        self,
        data: Any,
        *,
        extra: Sequence[str] = (),
        drop: Sequence[str] = (),
        include: Sequence[str] = (),
        progress: Progress | None = None,
        **reading: Any,
    ) -> Iterator[Table]:
        """What is unusual about the rows goes to `progress` at the end, or else into warnings."""
        self.check_column_options(drop, include)
        progress, options = progress or _Warns(), ReadOptions.of(reading)
        findings: Sequence[Finding] = ()
        data = as_table(data, self.columns)
        for table in conform_batches(
            data, self.columns, options, extra=extra, on_progress=progress.advance
        ):
            findings = table.findings
            yield table
        for finding in findings:
            progress.notice(finding)

    def check_column_options(self, drop: Sequence[str], include: Sequence[str]) -> None:
        """Allow the options that `fit` was given, but none that would change the columns read."""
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

    def _with_threshold(self, threshold: float | None) -> Predictor:
        if threshold is None:
            return self.predictor
        name = option("threshold")
        if (classifier := self._classifier(name)).n_classes != 2:
            raise InputError(f"{name} needs a model of two classes. Leave it out.")
        if not 0 <= threshold <= 1:
            raise InputError(f"{name} is a probability from 0 to 1, got {threshold}.")
        return replace(classifier, threshold=float(threshold))

    def save(self, path: str | os.PathLike[str], force: bool = False) -> None:
        """Write the model file. `force` replaces an existing one."""
        with atomic_file(path, force) as draft:
            write_archive(draft, describe(self))

    def to_onnx(
        self, path: str | os.PathLike[str], with_rows: bool = False, force: bool = False
    ) -> None:
        """Write the whole model as an ONNX graph. `with_rows` allows one that `holds_rows`."""
        import_extra("onnx", "Exporting a model")
        from tenfold.inference.onnx.export import to_onnx

        with atomic_file(path, force) as draft:
            draft.write_bytes(to_onnx(self.layout, self.predictor, with_rows=with_rows))


def _beside_copies(outputs: pl.DataFrame, table: Table, copy: Sequence[str]) -> pl.DataFrame:
    names = list(dict.fromkeys(map(table.find, copy)))
    if clashes := set(names) & set(outputs.columns):
        raise InputError(f"{option('copy', min(clashes))} is also an output column. Rename it.")
    return pl.DataFrame([*(table.cells[name] for name in names), *outputs])


@survives_forks
def load(path: str | os.PathLike[str]) -> Model:
    """Open a `model.tenfold`, or the folder that holds it. No code from the file is run."""
    file = Path(path).expanduser()
    file = file / MODEL_FILE if file.is_dir() else file
    if not file.is_file():
        raise InputError(f"There is no model at {file}. Give the folder that `fit` wrote.")
    try:
        return restore(Model, migrated(*read_archive(file)))
    except PermissionError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from error
    except Exception as error:  # Steps that do not fit together fail in ways of their own.
        cause = error if isinstance(error, ModelFileError) else "its parts do not fit together"
        remedy = "Get a fresh copy of the model, or fit it again."
        if file.suffix.lower() in (".csv", ".tsv", ".txt", ".gz", ".xlsx", ".parquet"):
            remedy = "Name the model first, and then the data."
        raise ModelFileError(f"Cannot use {file}: {cause}. {remedy}") from error
