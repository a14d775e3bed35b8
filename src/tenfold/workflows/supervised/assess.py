"""Scoring a model on labelled rows that it has not seen."""

from collections.abc import Sequence

import numpy as np

from tenfold.inference.model import Model
from tenfold.metrics.estimates import estimate_scores
from tenfold.results.assessment import Assessment, Mistake
from tenfold.runtime.arrays import Array
from tenfold.tables.table import Table
from tenfold.workflows.supervised.objective import Objective
from tenfold.workflows.supervised.problem import Rows

_MISTAKES_SHOWN = 10
_CELLS_SHOWN = 4


def _spell(value: object) -> str:
    return "" if value is None else f"{value:,.7g}" if isinstance(value, float) else str(value)


def worst_mistakes(assessment: Assessment, table: Table, columns: Sequence[str]) -> list[Mistake]:
    """Return the most confident wrong labels, or the largest errors, with the first columns."""
    truth, predicted, labels = assessment.truth, assessment.predicted, assessment.labels
    chances = assessment.probabilities
    badness = (
        np.abs(predicted - truth) if chances is None else chances[np.arange(len(truth)), predicted]
    )
    # A column without a header can have another name in this file than in the model.
    source = table.cells if set(columns) <= set(table.cells.columns) else table.frame
    shown = {name: source[name] for name in columns[:_CELLS_SHOWN]}
    wrong = np.flatnonzero(truth != predicted)
    return [
        Mistake(
            row=int(table.row_numbers[i]),
            actual=labels[truth[i]] if labels else _spell(float(truth[i])),
            predicted=labels[predicted[i]] if labels else _spell(float(f"{predicted[i]:.4g}")),
            confidence=float(badness[i]) if labels else None,
            cells={name: _spell(cells[i]) for name, cells in shown.items()},
        )
        for i in wrong[np.argsort(-badness[wrong], kind="stable")[:_MISTAKES_SHOWN]].tolist()
    ]


def assess(model: Model, rows: Rows, seed: int, in_time_order: bool = False) -> Assessment:
    predictor, objective, truth = model.supervised, Objective.of(model), rows.y
    answers = model.answers(rows.table.frame)
    n_units = int(rows.units.max()) + 1
    coverage = None
    if predictor.intervals is None:
        predicted: Array = objective.labels_of(answers, predictor.threshold)
    else:
        predicted = answers
        low, high = predictor.intervals.around(answers)
        coverage = float(np.mean((low <= truth) & (truth <= high)))
    estimates = estimate_scores(
        truth,
        predicted,
        answers if objective.n_classes else None,
        positive=objective.positive,
        units=rows.units,
        in_time_order=in_time_order,
        seed=seed,
    )
    metric = objective.metric
    if not (metric in estimates and objective.is_measurable(truth)):
        metric = "accuracy" if objective.n_classes else "rmse"
    return Assessment(
        task=objective.task,
        target=objective.target.name,
        metric=metric,
        scores={name: estimate.score for name, estimate in estimates.items()},
        beats_baseline=estimates[metric].beats_baseline,
        truth=truth,
        predicted=predicted,
        row_numbers=rows.table.row_numbers,
        mistakes=[],
        labels=objective.target.levels,
        positive=objective.positive,
        probabilities=answers if objective.n_classes else None,
        threshold=predictor.threshold,
        coverage=coverage,
        n_units=n_units,
    )
