"""Lets scorers from `make_scorer` score a sweep, by replaying its predictions to them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, cast, get_args

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.metrics import accuracy_score, make_scorer

from tenfold.base.sweep import CannotShare, Method, Predictions
from tenfold.metrics.scorers import StoredModel
from tenfold.runtime.arrays import Array, Ints
from tenfold.search.plan import Stage
from tenfold.search.readers import Readings
from tenfold.search.rows import FoldRows, Target
from tenfold.search.scoring import ModelScorer, scored_rows

# These call one method of the model, and never look at the rows. Any other callable might.
_MADE_SCORER = type(make_scorer(accuracy_score))


class _Asked(Exception):
    """Stops a scorer as soon as it has named its method."""


def _method_asked(scorer: Any, learner: Any) -> str | None:
    def interrupt(name: str, X: Any) -> Array:
        raise _Asked(name)

    offered = [name for name in dir(learner) if name.startswith(("predict", "decision"))]
    try:
        scorer(
            StoredModel(None, (n for n in offered if hasattr(learner, n)), interrupt), None, None
        )
    except _Asked as asked:
        return str(asked)
    except AttributeError:
        pass
    return None


def can_replay(
    scorers: Collection[Any], learners: Sequence[Stage], target: Target, folds: Sequence[FoldRows]
) -> bool:
    """Say whether the scorers would see just what each fitted candidate would show them."""
    is_right_kind = is_regressor if target.classes is None else is_classifier
    return (
        target.truth is not None
        and target.truth.ndim == 1
        and all(type(scorer) is _MADE_SCORER for scorer in scorers)
        and all(each.offers.sweep is not None and is_right_kind(each.step) for each in learners)
        and all(
            _method_asked(s, each.step) in get_args(Method) for s in scorers for each in learners
        )
        and all(target.has_all_classes(fold.train) for fold in folds)
    )


@dataclass(frozen=True)
class ReplayScorer:
    """Scores stacked predictions one candidate at a time, as `plain` scores fitted models."""

    plain: ModelScorer
    scorers: Sequence[Any]
    classes: Array | None

    def queries(self, fold: FoldRows) -> Ints:
        return scored_rows(fold, self.plain.with_train)

    def methods(self, learner: Any) -> Collection[Method]:
        return cast(set[Method], {_method_asked(scorer, learner) for scorer in self.scorers})

    def read(self, predictions: Predictions, fold: FoldRows) -> tuple[Readings, str | None]:
        # The scorers pass X on unread, so it can be the rows' places among the queries.
        queries = self.queries(fold)
        places = np.empty(fold.n_rows, dtype=np.intp)
        places[queries] = np.arange(len(queries))
        n_candidates = len(next(iter(predictions.values())))
        scores = []
        for candidate in range(n_candidates):
            model = self._stand_in(predictions, candidate)
            values, failure = self.plain.read_model(model, fold, places.take)
            if failure and n_candidates > 1:
                raise CannotShare  # A failure is reported for one candidate at a time.
            if failure:
                return values, failure
            scores.append(values)
        return {key: np.concatenate([values[key] for values in scores]) for key in scores[0]}, None

    def _stand_in(self, predictions: Predictions, candidate: int) -> StoredModel:
        def answer(name: str, places: Ints) -> Array:
            outputs = predictions[cast(Method, name)][candidate][places]
            return outputs if self.classes is None or name != "predict" else self.classes[outputs]

        return StoredModel(self.classes, predictions, answer)
