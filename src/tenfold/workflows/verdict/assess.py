"""Scoring predictions for labelled rows that the model had not seen."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from tenfold.inference.encoder.rows import TableRows
from tenfold.inference.model import Model
from tenfold.inference.predictors import Supervised, decide
from tenfold.metrics.estimates import estimate_scores
from tenfold.metrics.metric import Metric
from tenfold.metrics.resampling import Estimate
from tenfold.metrics.table import METRICS, reported_metrics
from tenfold.results.assessment import Assessment, CostResult, TestedOn
from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.data.splitting import Fold
from tenfold.workflows.selection.blend import Blend
from tenfold.workflows.selection.leaderboard import Selection, choose, contenders
from tenfold.workflows.selection.objective import Objective

# Folds share their training rows, so their errors vary together and an interval must be wider. The
# excess fades as models settle with more rows (Bayle et al. 2020): it is this over their root, and
# at most the second. `benchmarks.coverage` shows that both are enough.
_SHARED_ROWS = 1.5
_MOST_EXCESS = 0.15
# Where two classes are barely told apart, every fold finds the same accident. Each pair of rows
# then counts twice, once with either held out, which doubles the variance.
_SHARED_ACCIDENTS = np.sqrt(2)
# The saved model learns from more rows than any fold's, and is a little better for it. It gains
# most where it learns entities one by one, from a few rows each. These are about the least
# widenings of the good side that cover every kind in `benchmarks.coverage`.
_GOOD_SIDE = 1.15
_GOOD_SIDE_WITH_ENTITIES = 1.5


@dataclass(frozen=True)
class Predicted:
    """Answers for the `rows` of a dataset, and the labels, numbers or bounds that follow.

    Answers `by_folds` come from several models that learned from each other's rows.
    """

    dataset: Dataset
    rows: Ints
    answers: Floats
    predictions: Array
    bounds: Floats | None
    by_folds: bool = False

    @classmethod
    def by(cls, judge: Blend | Supervised, dataset: Dataset, rows: Ints, answers: Floats) -> Self:
        if judge.intervals is not None:
            return cls(dataset, rows, answers, answers, np.array(judge.intervals.around(answers)).T)
        positive = judge.objective.positive if isinstance(judge, Blend) else judge.positive
        return cls(dataset, rows, answers, decide(answers, positive, judge.threshold), None)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Return all the parts' rows, in the order of their dataset."""
        order = np.argsort(np.concatenate([part.rows for part in parts]))
        columns: list[Any] = [
            None if arrays[0] is None else np.concatenate(arrays)[order]
            for arrays in zip(
                *([p.rows, p.answers, p.predictions, p.bounds] for p in parts), strict=True
            )
        ]
        return replace(cls(parts[0].dataset, *columns), by_folds=len(parts) > 1)

    def take(self, places: Ints) -> Self:
        arrays = {name: x[places] for name, x in vars(self).items() if isinstance(x, np.ndarray)}
        return replace(self, **arrays)  # type: ignore[arg-type]


def predict_rows(model: Model, dataset: Dataset, rows: Ints | None = None) -> Predicted:
    frame = dataset.table.frame if rows is None else dataset.table.frame[rows]
    rows = np.arange(len(dataset)) if rows is None else rows
    predictor = model.supervised
    inputs = TableRows.of(frame, model.layout)
    predicted = Predicted.by(predictor, dataset, rows, predictor.apply(inputs))
    if predictor.n_classes:
        return predicted
    bounds = predictor.bounds(predicted.answers, predictor.ensemble.is_new(inputs))
    return replace(predicted, bounds=bounds.T)


def predict_by_folds(selection: Selection, folds: Sequence[Fold]) -> Predicted:
    """Answer each fold's rows with the model that the other folds' answers would have chosen.

    That removes the winner's luck, as nested folds would, and needs no further fits.

    References
    ----------
    Tsamardinos, Greasidou and Borboudakis (2018), Bootstrapping the out-of-sample predictions for
    efficient and accurate cross-validation, which resamples the choice where this leaves folds out.
    """
    results = selection.race.finishers
    objective = selection.winner.objective
    plan = selection.plan

    def answer(fold: Fold) -> Predicted:
        is_own = np.isin(results[0].rows, fold[1])
        winner = choose(contenders([r.take(~is_own) for r in results], objective, plan), plan)
        own = [result.take(is_own) for result in results]
        return Predicted.by(winner, own[0].dataset, own[0].rows, winner.answers_to(own))

    return Predicted.joined([answer(fold) for fold in folds])


def estimates_of(
    predicted: Predicted, objective: Objective, metrics: Iterable[Metric]
) -> dict[str, Estimate]:
    dataset = predicted.dataset
    rows = predicted.rows
    estimate = partial(
        estimate_scores,
        dataset.y[rows],
        predicted.predictions,
        predicted.answers if dataset.n_classes else None,
        positive=objective.positive,
        units=dataset.units[rows],
        weights=dataset.weights_of(rows),
        in_time_order=dataset.time is not None,
        seed=dataset.seed,
    )
    if not predicted.by_folds:
        return estimate(only=metrics)
    widening = 1 + min(_SHARED_ROWS / np.sqrt(dataset.n_units), _MOST_EXCESS)
    if dataset.n_classes == 2:
        widest = widening * _SHARED_ACCIDENTS
        ranking = estimate(only=[METRICS["roc_auc"]], widening=widest).get("roc_auc")
        widening = widening if ranking and ranking.beats_baseline else widest
    by_name = {metric.name: metric for metric in metrics}
    estimates = estimate(only=by_name.values(), widening=widening)
    knows_entities = dataset.entity is not None and not dataset.group
    room = max((_GOOD_SIDE_WITH_ENTITIES if knows_entities else _GOOD_SIDE) / widening, 1.0)
    return {name: _with_room_to_gain(own, by_name[name], room) for name, own in estimates.items()}


def _with_room_to_gain(estimate: Estimate, metric: Metric, room: float) -> Estimate:
    """Let the interval reach `room` times as far on its good side, but not past a perfect score."""
    score = estimate.score
    if metric.sign > 0:
        high = score.value + room * (score.high - score.value)
        # A user's scorer may be a negated error, whose best is 0, or have no best at all.
        perfect = next(best for best in (0.0, 1.0, np.inf) if not score.high > best)
        return replace(estimate, score=replace(score, high=min(high, perfect)))
    low = score.value - room * (score.value - score.low)
    return replace(estimate, score=replace(score, low=max(low, score.low / 2)))


def _tested_on(dataset: Dataset) -> TestedOn:
    if dataset.group:
        return "new_groups"
    return "later" if dataset.time else "rows"


def assess(predicted: Predicted, objective: Objective, threshold: float | None) -> Assessment:
    dataset = predicted.dataset
    rows = predicted.rows
    metric = objective.metric
    truth = dataset.y[rows]
    weights = dataset.weights_of(rows)
    units = dataset.units[rows]
    probabilities = predicted.answers if dataset.n_classes else None
    estimates = estimates_of(predicted, objective, [*reported_metrics(dataset.n_classes), metric])
    name = metric.name
    if not (name in estimates and metric.is_defined_on(truth)):
        name = "accuracy" if dataset.n_classes else "rmse"
    coverage = cost = None
    if predicted.bounds is not None:
        low, high = predicted.bounds.T
        coverage = float(np.average((low <= truth) & (truth <= high), weights=weights))
    if costs := objective.costs:
        is_case = truth == objective.positive
        acts = predicted.predictions == objective.positive
        by_rule = (
            np.average(costs.of(is_case, rule), weights=weights) for rule in (acts, True, False)
        )
        cost = CostResult(costs.miss, costs.false_alarm, threshold, *map(float, by_rule))
    return Assessment(
        task="classification" if dataset.n_classes else "regression",
        target=dataset.target.name,
        metric=name,
        scores={name: estimate.score for name, estimate in estimates.items()},
        beats_baseline=estimates[name].beats_baseline,
        truth=truth,
        predicted=predicted.predictions,
        row_numbers=dataset.table.row_numbers[rows],
        mistakes=[],
        labels=dataset.target.levels,
        positive=objective.positive,
        probabilities=probabilities,
        threshold=threshold,
        coverage=coverage,
        n_units=len(np.unique(units)),
        weights=weights,
        cost=cost,
        tested_on=_tested_on(dataset),
    )
