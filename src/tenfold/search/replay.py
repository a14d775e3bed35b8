"""Lets scorers from `make_scorer` score a sweep, by replaying its predictions to them."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, cast, get_args

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.metrics import accuracy_score, make_scorer
from sklearn.utils import ClassifierTags, Tags, TargetTags

from tenfold.base.sweep import CannotShare, Method, Predictions
from tenfold.runtime.arrays import Array, Ints
from tenfold.search.job import FAILURE, Values
from tenfold.search.rows import Fold, Target
from tenfold.search.scoring import ModelScorer, scored_rows
from tenfold.search.sharing import offers

# These call one method of the model, and never look at the rows. Any other callable might.
_MADE_SCORER = type(make_scorer(accuracy_score))


class _StandIn:
    """As much of a fitted learner as such a scorer sees."""

    def __init__(
        self, classes: Array | None, methods: Iterable[str], answer: Callable[[str, Any], Array]
    ) -> None:
        self.classes_, self._methods, self._answer = classes, set(methods), answer

    def __sklearn_tags__(self) -> Tags:
        if self.classes_ is None:
            return Tags("regressor", TargetTags(required=True))
        return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags())

    def __getattr__(self, name: str) -> Callable[[Any], Array]:
        if name not in self._methods:
            raise AttributeError(name)

        def method(X: Any) -> Array:
            return self._answer(name, X)

        method.__name__ = name
        return method


class _Asked(Exception):
    """Stops a scorer as soon as it has named its method."""


def _method_asked(scorer: Any, learner: Any) -> str | None:
    def interrupt(name: str, X: Any) -> Array:
        raise _Asked(name)

    offered = [name for name in dir(learner) if name.startswith(("predict", "decision"))]
    try:
        scorer(_StandIn(None, (n for n in offered if hasattr(learner, n)), interrupt), None, None)
    except _Asked as asked:
        return str(asked)
    except AttributeError:
        pass
    return None


def can_replay(
    scorers: Collection[Any], learners: Sequence[Any], target: Target, folds: Sequence[Fold]
) -> bool:
    """Say whether the scorers would see just what each fitted candidate would show them."""
    is_right_kind = is_regressor if target.classes is None else is_classifier
    return (
        target.truth is not None
        and target.truth.ndim == 1
        and all(type(scorer) is _MADE_SCORER for scorer in scorers)
        and all(offers(learner, "sweep") and is_right_kind(learner) for learner in learners)
        and all(_method_asked(s, each) in get_args(Method) for s in scorers for each in learners)
        and all(target.has_all_classes(fold.train) for fold in folds)
    )


@dataclass(frozen=True)
class ReplayScorer:
    """Scores stacked predictions one candidate at a time, as `plain` scores fitted models."""

    plain: ModelScorer
    scorers: Sequence[Any]
    classes: Array | None

    def queries(self, fold: Fold) -> Ints:
        return scored_rows(fold, self.plain.with_train)

    def methods(self, learner: Any) -> Collection[Method]:
        return cast(set[Method], {_method_asked(scorer, learner) for scorer in self.scorers})

    def read(self, predictions: Predictions, fold: Fold) -> Values:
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
                return {**values, FAILURE: np.array([failure])}
            scores.append(values)
        return {key: np.concatenate([values[key] for values in scores]) for key in scores[0]}

    def _stand_in(self, predictions: Predictions, candidate: int) -> _StandIn:
        def answer(name: str, places: Ints) -> Array:
            outputs = predictions[cast(Method, name)][candidate][places]
            return outputs if self.classes is None or name != "predict" else self.classes[outputs]

        return _StandIn(self.classes, predictions, answer)
