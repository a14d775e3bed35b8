"""What a model is judged by: the task, the metric and the positive class."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tenfold.inference.model import Model
from tenfold.inference.predictors import decide
from tenfold.metrics.choice import choose_metric
from tenfold.metrics.positive import positive_class
from tenfold.metrics.table import METRICS, metric_named
from tenfold.results.assessment import Task
from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.runtime.errors import InputError
from tenfold.runtime.wording import listed, quoted
from tenfold.tables.schema import Column

_ROWS_TO_SCORE = 10


def choose_positive(labels: tuple[str, ...], y: Ints, asked: object) -> int | None:
    """Return the class asked for; else 1, true or yes; else the rarer one."""
    if len(labels) != 2:
        if asked is not None:
            raise InputError("--positive needs a target with exactly two classes. Leave it out.")
        return None
    folded = [label.casefold() for label in labels]
    if asked is not None:
        name = str(asked).strip()
        if sorted(folded) == ["false", "true"]:
            name = {"0": "false", "1": "true"}.get(name, name)
        if name not in labels and name.casefold() not in folded:
            raise InputError(
                f"--positive {quoted(name)} is not a class. Use one of {listed(labels)}."
            )
        return labels.index(name) if name in labels else folded.index(name.casefold())
    return positive_class(labels, [np.count_nonzero(y == label) for label in (0, 1)])


@dataclass(frozen=True)
class Objective:
    """An *answer* is a row of class probabilities, or a number."""

    target: Column
    metric: str
    positive: int | None

    @classmethod
    def choose(cls, target: Column, y: Array, metric: str | None, positive: object) -> Self:
        metric = choose_metric(metric, target.name, target.levels).name
        return cls(target, metric, choose_positive(target.levels, y, positive))

    @property
    def n_classes(self) -> int:
        return len(self.target.levels)

    @property
    def task(self) -> Task:
        return "classification" if self.n_classes else "regression"

    @property
    def sign(self) -> int:
        """Multiplies a score so that more is better."""
        return METRICS[self.metric].sign

    @property
    def tunes_threshold(self) -> bool:
        return self.n_classes == 2 and METRICS[self.metric].stand_in is not None

    @classmethod
    def of(cls, model: Model) -> Self:
        predictor = model.supervised
        return cls(predictor.target, predictor.metric, predictor.positive)

    def labels_of(self, probabilities: Floats, threshold: float | None = None) -> Ints:
        return decide(probabilities, self.positive, threshold)

    def outputs(self, answers: Floats, threshold: float | None = None) -> Array:
        """Return what the metric judges: the answers themselves, or the labels that they give."""
        judges_labels = METRICS[self.metric].judges == "labels"
        return self.labels_of(answers, threshold) if judges_labels else answers

    def score(self, y: Array, outputs: Array) -> Floats:
        """Score a stack of outputs, shape (n_stacked, n_rows, ...). Undefined scores are NaN."""
        n_classes = self.n_classes or None
        return METRICS[self.metric].score(y, outputs, n_classes=n_classes, positive=self.positive)

    def fold_scores(self, y: Array, outputs: Array, fold_of_row: Ints) -> Floats:
        """Return shape (n_stacked, n_parts). A part is a fold, or a few that are too small alone.

        Parts where the metric is undefined are left out; if that is most, all rows are pooled.
        """
        if self.metric == "r2":
            # A part's own variance is too erratic to divide by.
            errors = replace(self, metric="rmse").fold_scores(y, outputs, fold_of_row)
            return 1 - (errors / y.std()) ** 2
        n_parts = max(len(y) // _ROWS_TO_SCORE, 3)
        if self.n_classes == 2:
            n_parts = min(n_parts, max(np.bincount(y, minlength=2).min(), 1))
        part_of_row = fold_of_row % n_parts
        parts = [part_of_row == part for part in np.unique(part_of_row)]
        usable = [rows for rows in parts if self.is_measurable(y[rows])]
        usable = usable if len(usable) >= len(parts) / 2 else [np.ones(len(y), dtype=bool)]
        return np.column_stack([self.score(y[rows], outputs[:, rows]) for rows in usable])

    def is_measurable(self, y: Array) -> bool:
        return METRICS[self.metric].is_defined_on(y)

    def require_measurable(self, test_y: Array) -> None:
        if not self.is_measurable(test_y):
            raise InputError(
                f"{metric_named(self.metric).title} cannot be measured, because every test row "
                "has the same target. Try a larger --test-size, or another --metric."
            )

    def for_ranking_settings(self) -> Self:
        """The threshold comes later, so settings compete on how well they order the rows."""
        if not self.tunes_threshold:
            return self
        return replace(self, metric=METRICS[self.metric].stand_in or self.metric)

    def best_threshold(self, y: Ints, probabilities: Floats) -> float | None:
        """Return the cut that scores best, midway between two rows' probabilities."""
        if not self.tunes_threshold:
            return None
        chances = probabilities[:, self.positive]
        # Quantiles of each class, so that a rare one has its share of the cuts.
        grid = np.linspace(0, 1, 100)
        anchors = [np.quantile(chances[y == c], grid, method="lower") for c in np.unique(y)]
        distinct = np.r_[0.0, np.unique(chances)]
        places = np.searchsorted(distinct, np.unique(np.concatenate(anchors)), side="right") - 1
        cuts = (distinct[places] + distinct[places - 1]) / 2
        labels = np.stack([self.labels_of(probabilities, cut) for cut in cuts])
        scores = np.nan_to_num(self.score(y, labels), nan=-1)
        best = cuts[scores == scores.max()]
        return float(best[len(best) // 2])
