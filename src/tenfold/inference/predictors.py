"""What a model answers: a target's labels or numbers, a cluster, or components."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from tenfold.inference.encoder.rows import TableRows
from tenfold.inference.ensemble import Ensemble
from tenfold.inference.form import Form, require
from tenfold.inference.intervals import Intervals
from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.tables.schema import Column


class Predictor(Form):
    """`apply` gives the answers for a table's rows, and the other methods put them into words."""

    def predictions(self, answers: Array) -> Array:
        return answers

    def as_numbers(self, answers: Array) -> Floats:
        """Return the answers as columns whose means describe many rows."""
        return answers if answers.ndim == 2 else answers[:, None]

    def outputs(self, answers: Array) -> pl.DataFrame:
        """Return the columns that the command `predict` writes."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Supervised(Predictor):
    """`positive` is the position of one of two classes, which is predicted from `threshold` up.

    `group` names the column whose rows belong together, which `evaluate` needs for intervals.
    `importances` say how much the model leans on each of its columns.
    """

    title: str
    target: Column
    metric: str
    ensemble: Ensemble
    positive: int | None = None
    threshold: float | None = None
    intervals: Intervals | None = None
    group: str | None = None
    importances: tuple[float, ...] = ()

    def check(self) -> None:
        is_classes = self.target.kind == "category" and self.n_classes > 1
        is_numbers = self.target.kind != "category" and not self.n_classes
        require(is_classes or is_numbers, "the target is neither classes nor numbers")
        require(is_numbers == (self.intervals is not None), "the intervals are missing")
        require(self.positive in ((0, 1) if self.n_classes == 2 else (None,)), "no such class")
        require(0 <= (self.threshold or 0) <= 1, "the threshold is no probability")

    @property
    def holds_rows(self) -> bool:
        return self.ensemble.holds_rows

    @property
    def n_classes(self) -> int:
        return len(self.target.levels)

    def apply(self, rows: TableRows) -> Floats:
        shape = (len(rows), self.n_classes) if self.n_classes else (len(rows),)
        return self.ensemble.apply(rows).reshape(shape) if len(rows) else np.empty(shape)

    def predictions(self, answers: Floats) -> Array:
        """Return numbers, or positions among the labels."""
        return decide(answers, self.positive, self.threshold) if self.n_classes else answers

    def outputs(self, answers: Floats) -> pl.DataFrame:
        if self.intervals is not None:
            low, high = self.intervals.around(answers)
            return pl.DataFrame({"prediction": answers, "low_90": low, "high_90": high})
        labels = self.target.levels
        chosen = pl.Series(labels).gather(self.predictions(answers))
        chances = {f"probability_{label}": answers[:, i] for i, label in enumerate(labels)}
        return pl.DataFrame({"prediction": chosen, **chances})


def decide(probabilities: Floats, positive: int | None, threshold: float | None) -> Ints:
    """Return the likeliest class, or with a threshold the positive one from there up."""
    if threshold is None or positive is None:
        return probabilities.argmax(axis=-1)
    return np.where(probabilities[..., positive] >= threshold, positive, 1 - positive)
