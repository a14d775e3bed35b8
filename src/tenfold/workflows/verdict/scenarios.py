"""The winner's score on later rows and on new groups, where new rows could be either or neither."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tenfold.results.assessment import Assessment, Scenario
from tenfold.runtime.threads import thread_map
from tenfold.workflows.data.copies import with_units
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.data.split import TEST_SHARE, Split
from tenfold.workflows.data.splitting import Fold, latest_split, shuffled_folds
from tenfold.workflows.selection.blend import Blend
from tenfold.workflows.selection.leaderboard import is_close
from tenfold.workflows.selection.refit import refit
from tenfold.workflows.verdict.assess import Predicted, assess, predict_rows

_GROUP_PARTS = 4
_ENOUGH_UNITS = 200


def second_scores(
    winner: Blend, split: Split, first: Assessment
) -> tuple[Scenario | None, Scenario | None]:
    """Return the scores on later rows and on new groups, where those are worth telling."""
    sign = winner.objective.metric.sign
    value = first.scores[first.metric].value

    def told(scenario: Scenario | None) -> Scenario | None:
        if scenario is None or scenario.column not in split.structure.suspected:
            return scenario
        score = scenario.assessment.scores[first.metric]
        at_best = max(sign * score.low, sign * score.high)
        is_worse = at_best < sign * value and not is_close(
            winner.objective.metric, value, score.value
        )
        return scenario if is_worse else None

    return told(_on_later_rows(winner, split)), told(_on_new_groups(winner, split))


def _on_later_rows(winner: Blend, split: Split) -> Scenario | None:
    if (name := split.structure.later) is None:
        return None
    dataset = split.final.in_time_order(name)
    return _scenario(name, winner, dataset, [latest_split(dataset, TEST_SHARE)])


def _on_new_groups(winner: Blend, split: Split) -> Scenario | None:
    if (name := split.structure.new_groups) is None:
        return None
    (dataset,) = with_units(replace(split.final, group=(name,)))
    if dataset.time:
        return _scenario(name, winner, dataset, [latest_split(dataset, TEST_SHARE)])
    # A quarter of a few groups would say little, so each is then tested once.
    folds = shuffled_folds(dataset, _GROUP_PARTS)
    is_few = dataset.n_units < _ENOUGH_UNITS and len(dataset) < 20_000
    return _scenario(name, winner, dataset, folds if is_few else folds[:1])


def _scenario(name: str, winner: Blend, dataset: Dataset, folds: Sequence[Fold]) -> Scenario | None:
    if not all(len(test) > 1 and len(np.unique(dataset.y[train])) > 1 for train, test in folds):
        return None
    parts = thread_map(
        lambda fold: predict_rows(refit(winner, dataset.take(fold[0])), dataset, fold[1]), folds
    )
    assessment = assess(Predicted.joined(parts), winner.objective, winner.threshold)
    # Rows of one class have no AUC.
    return Scenario(name, assessment) if winner.objective.metric.name in assessment.scores else None
