"""What a model answers: a target's labels or numbers, a cluster, or components."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from tenfold.columns.amount import Amount
from tenfold.columns.category import Category
from tenfold.columns.kind import Column
from tenfold.inference.encoder.rows import TableRows
from tenfold.inference.ensemble import Ensemble
from tenfold.inference.form import Form, require
from tenfold.inference.history import History
from tenfold.inference.intervals import USUAL_LEVEL, Intervals
from tenfold.results.finding import Finding
from tenfold.runtime.arrays import Array, Bools, Floats, Ints
from tenfold.runtime.errors import InputError
from tenfold.runtime.wording import counted, listed, quoted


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

    def answer(self, rows: TableRows, **options: Any) -> tuple[Array, pl.DataFrame]:
        """Return the rows' answers, and their `outputs` under these options."""
        answers = self.apply(rows)
        return answers, self.outputs(answers, **options)

    def check_answers(self, answers: Array) -> None:
        """Fail if the answers to one row cannot be put into words, as in a damaged model."""
        self.predictions(answers)

    def count_at_limits(self, answers: Array) -> Ints:
        """Return how many answers are the lowest that the model gives, and how many the highest."""
        return np.zeros(2, np.int64)

    def limit_findings(self, counts: Ints) -> list[Finding]:
        """Put those counts into words."""
        return []


class Caution(Form):
    """Stands for `Familiarity`, so that only a model with text imports what reads it."""

    def tempered(self, rows: TableRows, probabilities: Floats) -> Floats:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Supervised(Predictor):
    """`positive` is the position of one of two classes, which is predicted from `threshold` up.

    `groups` names the columns whose rows belong together, which `evaluate` needs for intervals.
    `costs` are those of a miss and of a false alarm.
    `importances` say how much the model leans on each of its columns.
    `caution` makes it unsure of a text that is unlike those that it learned from.
    """

    title: str
    target: Column
    metric: str
    ensemble: Ensemble
    positive: int | None = None
    threshold: float | None = None
    intervals: Intervals | None = None
    importances: tuple[float, ...] = ()
    groups: tuple[str, ...] = ()
    costs: tuple[float, float] | None = None
    history: History | None = None
    caution: Caution | None = None

    def check(self) -> None:
        is_classes = isinstance(self.target, Category) and self.n_classes > 1
        is_numbers = isinstance(self.target, Amount)
        require(is_classes or is_numbers, "the target is neither classes nor numbers")
        require(is_numbers == (self.intervals is not None), "the intervals are missing")
        require(self.positive in ((0, 1) if self.n_classes == 2 else (None,)), "no such class")
        require(0 <= (self.threshold or 0) <= 1, "the threshold is no probability")
        require(not self.costs or (self.n_classes == 2 and min(self.costs) > 0), "no such costs")

    @property
    def holds_rows(self) -> bool:
        return self.ensemble.holds_rows

    @property
    def n_classes(self) -> int:
        return len(self.target.levels)

    def apply(self, rows: TableRows) -> Floats:
        shape = (len(rows), self.n_classes) if self.n_classes else (len(rows),)
        if not len(rows):
            return np.empty(shape)
        answers = self.ensemble.apply(rows).reshape(shape)
        return self.caution.tempered(rows, answers) if self.caution else answers

    def predictions(self, answers: Floats) -> Array:
        """Return numbers, or positions among the labels."""
        return decide(answers, self.positive, self.threshold) if self.n_classes else answers

    def check_answers(self, answers: Floats) -> None:
        super().check_answers(answers)
        if self.intervals is not None:
            self.intervals.around(answers, USUAL_LEVEL)

    def count_at_limits(self, answers: Floats) -> Ints:
        if self.ensemble.limits is None:
            return super().count_at_limits(answers)
        # A blend's weighted sum of equal limits can differ from them in the last digits.
        low, high = self.ensemble.limits
        slack = 1e-12 * (high - low)
        return np.array([(answers <= low + slack).sum(), (answers >= high - slack).sum()])

    def limit_findings(self, counts: Ints) -> list[Finding]:
        ends = zip(counts.tolist(), self.ensemble.limits or (), ("lower", "higher"), strict=False)
        return [
            Finding(
                "at_limit",
                f"{counted(count, 'prediction')} reached {limit:g}, and this model gives no "
                f"{side} {quoted(self.target.name)}.",
            )
            for count, limit, side in ends
            if count
        ]

    def position_of(self, label: Any) -> int:
        spellings = zip(self.target.levels, self.target.labels().tolist(), strict=True)
        for position, (level, typed) in enumerate(spellings):
            if label == typed or str(label) == level:
                return position
        known = listed(self.target.levels, 20)
        raise InputError(f"The model has no label {quoted(label)}. It knows {known}.")

    def priorities(self, answers: Floats) -> Floats:
        """Return what ranks the rows: the number, or the positive or else the best probability."""
        if self.positive is not None:
            return answers[:, self.positive].copy()
        return answers.max(axis=1) if self.n_classes else answers

    def answer(self, rows: TableRows, **options: Any) -> tuple[Array, pl.DataFrame]:
        return super().answer(rows, is_new=self.ensemble.is_new(rows), **options)

    def bounds(self, answers: Floats, is_new: Bools | None, level: float = USUAL_LEVEL) -> Floats:
        """Return the lows and the highs, which lie further apart where the entity `is_new`."""
        assert self.intervals is not None
        bounds = np.array(self.intervals.around(answers, level))
        if is_new is not None and (wider := self.ensemble.new_intervals) is not None:
            bounds[:, is_new] = wider.around(answers[is_new], level)
        return bounds

    def outputs(
        self,
        answers: Floats,
        top: int = 0,
        unsure_below: float = 0.0,
        level: float = USUAL_LEVEL,
        is_new: Bools | None = None,
    ) -> pl.DataFrame:
        if self.intervals is not None:
            low, high = self.bounds(answers, is_new, level)
            percent = f"{100 * level:.10g}"
            columns = {"prediction": answers, f"low_{percent}": low, f"high_{percent}": high}
            return pl.DataFrame(columns)
        labels = pl.Series("prediction", self.target.levels)
        chosen = labels.gather(self.predictions(answers))
        if unsure_below:
            chosen = chosen.set(pl.Series(answers.max(axis=1) < unsure_below), None)
        if not top:
            names = [f"probability_{label}" for label in self.target.levels]
            return pl.DataFrame([chosen, *map(pl.Series, names, np.ascontiguousarray(answers.T))])
        ranked, rest, rows = [chosen], answers.copy(), np.arange(len(answers))
        for rank in range(1, top + 1):
            best = rest.argmax(axis=1)
            ranked.append(labels.gather(best).alias(f"label_{rank}"))
            ranked.append(pl.Series(f"probability_{rank}", answers[rows, best]))
            rest[rows, best] = -1.0
        return pl.DataFrame(ranked)


def decide(probabilities: Floats, positive: int | None, threshold: float | None) -> Ints:
    """Return the likeliest class, or with a threshold the positive one from there up."""
    if threshold is None or positive is None:
        return probabilities.argmax(axis=-1)
    return np.where(probabilities[..., positive] >= threshold, positive, 1 - positive)
