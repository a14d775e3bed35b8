"""A saved model: the columns that it reads, and the predictor that answers."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tenfold.base.state import State, describe
from tenfold.results.finding import Finding
from tenfold.runtime.arrays import Array, Floats
from tenfold.runtime.errors import InputError, ModelFileError
from tenfold.runtime.forks import survives_forks
from tenfold.runtime.warning_log import held_warnings, warn
from tenfold.runtime.wording import quoted
from tenfold.store.archive import read_archive, write_archive
from tenfold.store.steps import import_all_steps
from tenfold.tables.conform import conform_batches
from tenfold.tables.names import as_names
from tenfold.tables.options import ReadOptions
from tenfold.tables.schema import Column
from tenfold.tables.table import Table
from tenfold.tables.writing import atomic_file
from tenfold.workflows.predictor import Predictor
from tenfold.workflows.progress import Progress
from tenfold.workflows.supervised.predictor import SupervisedPredictor

MODEL_FILE = "model.tenfold"


class _Warns(Progress):
    def notice(self, finding: Finding) -> None:
        warn(finding.message)


def _typed_labels(labels: Sequence[str]) -> Array:
    """Return labels as integers, floats or booleans, where that loses nothing of their spelling."""
    if sorted(label.lower() for label in labels) == ["false", "true"]:
        return np.array([label.lower() == "true" for label in labels])
    for number in (int, float):
        try:
            if all(str(number(label)) == label for label in labels):
                return np.array([number(label) for label in labels])
        except ValueError:
            continue
    return np.array(labels, dtype=object)


@dataclass(frozen=True, repr=False)
class Model:
    """Predicts from a path or a pandas or polars frame, matching columns by name.

    Keywords that the methods do not name are reading options, as for `tenfold.read_table`.
    """

    columns: tuple[Column, ...]
    predictor: Predictor

    def __repr__(self) -> str:
        return f"<tenfold.Model: {self.predictor.stored_as}, {len(self.columns)} columns>"

    @property
    def classes_(self) -> Array:
        """The labels, in the order of `predict_proba`'s columns."""
        return _typed_labels(self._classifier("classes_").objective.target.levels)

    @survives_forks
    def predict(self, data: Any, *, threshold: float | None = None, **reading: Any) -> Array:
        """Return each row's label, number or cluster, or its row of components."""
        outputs = self.predict_frame(data, threshold=threshold, **reading)
        if not isinstance(self.predictor, SupervisedPredictor):
            return outputs.to_numpy() if outputs.dtypes[0].is_float() else outputs[:, 0].to_numpy()
        if labels := self.predictor.objective.target.levels:
            return self.classes_[outputs["prediction"].cast(pl.Enum(labels)).to_physical()]
        return outputs["prediction"].to_numpy(writable=True)

    @survives_forks
    def predict_proba(self, data: Any, **reading: Any) -> Floats:
        """Return the probability of each of `classes_`, shape (n_rows, n_classes)."""
        self._classifier("predict_proba")
        return self.predict_frame(data, **reading).drop("prediction").to_numpy(writable=True)

    @survives_forks
    def predict_frame(self, data: Any, **options: Any) -> pl.DataFrame:
        """Return the table that `tenfold predict` writes. Options are as for `predict_batches`."""
        return pl.concat(list(self.predict_batches(data, **options)))

    def predict_batches(
        self,
        data: Any,
        *,
        copy: Sequence[str] = (),
        threshold: float | None = None,
        drop: Sequence[str] = (),
        include: Sequence[str] = (),
        progress: Progress | None = None,
        **reading: Any,
    ) -> Iterator[pl.DataFrame]:
        """Yield that table in parts, in flat memory. `copy` names input columns to carry over.

        What is unusual about the rows goes to `progress` at the end, or else into warnings.
        """
        self.check_column_options(drop, include)
        progress = progress or _Warns()
        copy = as_names(copy)
        predictor = self.predictor if threshold is None else self._with_threshold(threshold)
        options = ReadOptions.of(reading)
        findings: Sequence[Finding] = ()
        for table in conform_batches(
            data, self.columns, options, extra=copy, on_progress=progress.advance
        ):
            findings = table.findings
            yield _beside_copies(predictor.outputs(table.frame), table, copy)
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

    def _classifier(self, feature: str) -> SupervisedPredictor:
        if isinstance(self.predictor, SupervisedPredictor) and self.predictor.objective.n_classes:
            return self.predictor
        raise InputError(f"{feature} needs a model that predicts classes, and this one does not.")

    def _with_threshold(self, threshold: float) -> Predictor:
        classifier = self._classifier("--threshold")
        if classifier.objective.n_classes != 2:
            raise InputError("--threshold needs a model of two classes. Leave it out.")
        if not 0 <= threshold <= 1:
            raise InputError(f"--threshold is a probability from 0 to 1, got {threshold}.")
        return replace(classifier, threshold=float(threshold))

    def save(self, path: str | os.PathLike[str], force: bool = False) -> None:
        """Write the model file. `force` replaces an existing one."""
        columns = [column.to_state() for column in self.columns]
        with atomic_file(path, force) as draft:
            write_archive(draft, describe({"columns": columns, "predictor": self.predictor}))


def _beside_copies(outputs: pl.DataFrame, table: Table, copy: Sequence[str]) -> pl.DataFrame:
    names = list(dict.fromkeys(map(table.find, copy)))
    if clashes := set(names) & set(outputs.columns):
        raise InputError(f"--copy {quoted(min(clashes))} is also an output column. Rename it.")
    return pl.DataFrame([*(table.cells[name] for name in names), *outputs])


def _restore(state: State) -> Model:
    columns = tuple(Column.from_state(part) for part in state.parts("columns"))
    model = Model(columns, state.part("predictor").restore(Predictor))
    # Steps check themselves. One blank row shows that they also fit together.
    blank = pl.DataFrame([pl.Series(column.name, [None], column.dtype) for column in columns])
    with held_warnings():
        state.require(model.predictor.outputs(blank).height == 1, "the steps do not fit together")
    return model


@survives_forks
def load(path: str | os.PathLike[str]) -> Model:
    """Open a `model.tenfold`, or the folder that holds it. No code from the file is run."""
    file = Path(path).expanduser()
    file = file / MODEL_FILE if file.is_dir() else file
    if not file.is_file():
        raise InputError(f"There is no model at {file}. Give the folder that `tenfold fit` wrote.")
    import_all_steps("tenfold.features", "tenfold.models", "tenfold.workflows")
    try:
        return _restore(State(read_archive(file)))
    except PermissionError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from error
    except Exception as error:  # Steps that do not fit together fail in ways of their own.
        cause = error if isinstance(error, ModelFileError) else "its parts do not fit together"
        remedy = "Get a fresh copy of the model, or fit it again."
        if file.suffix.lower() in (".csv", ".tsv", ".txt", ".gz", ".xlsx", ".parquet"):
            remedy = "Name the model first, and then the data."
        raise ModelFileError(f"Cannot use {file}: {cause}. {remedy}") from error
