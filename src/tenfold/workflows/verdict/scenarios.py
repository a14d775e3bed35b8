"""The scores on rows that differ from the test rows: later ones, or known or new entities."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tenfold.metrics.table import metric_named
from tenfold.results.assessment import Assessment, Scenario
from tenfold.runtime.threads import thread_map
from tenfold.workflows.data.copies import with_units
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.data.split import TEST_SHARE, tests_every_row
from tenfold.workflows.data.splitting import Fold, latest_split, shuffled_folds
from tenfold.workflows.data.structure import time_title
from tenfold.workflows.selection.blend import Blend
from tenfold.workflows.selection.leaderboard import is_close
from tenfold.workflows.selection.refit import refit
from tenfold.workflows.verdict.assess import Predicted, assess, predict_rows
from tenfold.workflows.verdict.repeating import assess_after
from tenfold.workflows.verdict.trial import Trial

_N_FOLDS = 4


@dataclass(frozen=True)
class Scenarios:
    """The scores that differ enough from that of the test rows to be worth telling."""

    later: Scenario | None = None
    new_groups: Scenario | None = None
    known_groups: Scenario | None = None

    def sentences(self) -> list[str]:
        ways = (
            (self.later, "within the period seen", "for later ones by {}"),
            (self.new_groups, "whose {} has been seen", "for those with a new one"),
            (self.known_groups, "with a new {}", "where it has been seen"),
        )
        sentences = []
        for scenario, usual, other in ways:
            if scenario is not None:
                name = time_title(scenario.column)
                metric = scenario.assessment.metric
                score = f"{metric_named(metric).title} {scenario.assessment.scores[metric]}"
                first = f"The first score is for rows {usual.format(name)}"
                sentences.append(f"{first}; {other.format(name)}, expect {score}.")
        return sentences


def other_scores(trial: Trial) -> Scenarios:
    if trial.split.has_test_file:
        return Scenarios()
    first = trial.assessment
    metric = trial.selection.winner.objective.metric

    def told(name: str | None, other: Assessment | None, side: int) -> Scenario | None:
        """Keep a score that is clearly on this side of the first: -1 for worse, 1 for better."""
        if name is None or other is None or other.metric != first.metric:
            return None
        values = [own.scores[first.metric].value for own in (first, other)][::-side]
        is_apart = metric.sign * (values[0] - values[1]) > 0 and not is_close(metric, *values)
        return Scenario(name, other) if is_apart else None

    structure = trial.split.structure
    later = told(structure.later, _on_later_rows(trial), -1)
    if later and _holds(later.assessment, first.scores[first.metric].value):
        later = None
    other = _on_other_entities(trial)
    if trial.split.final.group:
        return Scenarios(later, known_groups=told(structure.entities, other, 1))
    return Scenarios(later, new_groups=told(structure.entities, other, -1))


def _holds(assessment: Assessment, value: float) -> bool:
    score = assessment.scores[assessment.metric]
    return score.low <= value <= score.high


def _on_later_rows(trial: Trial) -> Assessment | None:
    if (name := trial.split.structure.later) is None:
        return None
    dataset = trial.split.final.in_time_order(name)
    fold = latest_split(dataset, TEST_SHARE)
    winner = trial.selection.winner
    if (predicted := _refitted(winner, dataset, [fold])) is None:
        return None
    return assess_after(dataset.take(fold[0]), predicted, winner.objective, winner.threshold)


def _on_other_entities(trial: Trial) -> Assessment | None:
    if trial.other is not None:
        return trial.other.assessment
    if (name := trial.split.structure.entities) is None:
        return None
    rows = trial.split.final
    (dataset,) = with_units(replace(rows, group=() if rows.group else (name,), time=None))
    folds = shuffled_folds(dataset, _N_FOLDS)
    winner = trial.selection.winner
    predicted = _refitted(winner, dataset, folds if tests_every_row(dataset) else folds[:1])
    return None if predicted is None else assess(predicted, winner.objective, winner.threshold)


def _refitted(winner: Blend, dataset: Dataset, folds: Sequence[Fold]) -> Predicted | None:
    if not all(len(test) > 1 and np.ptp(dataset.y[train]) > 0 for train, test in folds):
        return None

    def answer(fold: Fold) -> Predicted:
        return predict_rows(refit(winner, dataset.take(fold[0])), dataset, fold[1])

    return Predicted.joined(thread_map(answer, folds))
