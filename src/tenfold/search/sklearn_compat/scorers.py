"""Reads a search's `scoring`: which scorers it names, and whether they can score a stack."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from inspect import signature
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier
from sklearn.metrics import check_scoring, make_scorer

from tenfold import metrics
from tenfold.metrics.positive import positive_class
from tenfold.metrics.table import SCORERS
from tenfold.models.scoring import Regressor
from tenfold.runtime.warning_log import warn
from tenfold.search.rows import Target
from tenfold.search.scoring import UNNAMED, Stacked

_STACKED = {name: Stacked(*entry) for name, entry in SCORERS.items()}
_ABOUT_ONE_CLASS = {
    "precision": metrics.precision_score,
    "recall": metrics.recall_score,
    "f1": metrics.f1_score,
    "average_precision": metrics.average_precision_score,
}
# scikit-learn's versions go wrong on a constant truth, a single row or small integers.
_CORRECTED = {
    "r2": metrics.r2_score,
    "explained_variance": metrics.explained_variance_score,
    "neg_max_error": metrics.max_error,
}


@dataclass(frozen=True)
class Scorers:
    """The scorers by name; one callable for them all; and their stacked forms, if all have one."""

    by_name: dict[str, Any]
    together: Any
    stacked: dict[str, Stacked] | None


def read_scoring(
    estimator: Any, scoring: Any, learners: Sequence[Any], target: Target, *, raises: bool
) -> Scorers:
    # Checked first in the form given, so that a mistake gets scikit-learn's own message.
    check_scoring(estimator, scoring)
    if isinstance(scoring, list | tuple | set):
        specs = {name: name for name in scoring}
    else:
        specs = dict(scoring) if isinstance(scoring, dict) else {UNNAMED: scoring}
    positive = _choose_positive(specs, target)
    by_name = {name: _scorer(estimator, spec, target, positive) for name, spec in specs.items()}
    together = by_name.get(UNNAMED) or check_scoring(estimator, by_name, raise_exc=raises)
    stacked = {name: _stacked(spec, learners, target, positive) for name, spec in specs.items()}
    complete = {name: form for name, form in stacked.items() if form}
    return Scorers(by_name, together, complete if len(complete) == len(specs) else None)


def takes_weights(estimator: Any, scoring: Any, scorers: Scorers) -> bool:
    """Say whether any scorer takes `sample_weight`, and warn of each that does not."""
    answers = []
    for scorer in scorers.by_name.values():
        requests = getattr(getattr(scorer, "get_metadata_routing", dict)(), "score", None)
        if scoring is not None and requests is not None:
            answers.append("sample_weight" in requests.requests)
        else:
            function = estimator.score if scoring is None else scorer
            answers.append("sample_weight" in signature(function).parameters)
        if not answers[-1]:
            warn(
                f"The scoring {scorer} does not support sample_weight, so the weights act on "
                "the fits but not on this score.",
            )
    return any(answers)


def _is_about_one_class(spec: Any) -> bool:
    return isinstance(spec, str) and spec in _ABOUT_ONE_CLASS


def _choose_positive(specs: Mapping[str, Any], target: Target) -> int | None:
    named = [spec for spec in specs.values() if _is_about_one_class(spec)]
    if target.classes is None or target.n_classes != 2 or not named:
        return None
    classes = target.classes.tolist()
    if 1 in classes:
        return int(classes.index(1))
    positive = positive_class(classes, np.bincount(target.truth))
    warn(
        f"Taking {classes[positive]!r} as the positive class. For the other one, pass scoring="
        f"make_scorer({named[0]}_score, pos_label={classes[1 - positive]!r}).",
    )
    return positive


def _scorer(estimator: Any, spec: Any, target: Target, positive: int | None) -> Any:
    if target.classes is not None and positive is not None and _is_about_one_class(spec):
        label = target.classes.tolist()[positive]
        if label != 1:
            methods = _STACKED[spec].methods
            return make_scorer(_ABOUT_ONE_CLASS[spec], response_method=methods, pos_label=label)
    if isinstance(spec, str) and spec in _CORRECTED:
        return make_scorer(_CORRECTED[spec], greater_is_better=_STACKED[spec].metric.sign > 0)
    return check_scoring(estimator, spec)


def _stacked(
    spec: Any, learners: Sequence[Any], target: Target, positive: int | None
) -> Stacked | None:
    has_classes = target.classes is not None
    if spec is None:
        usual = [ClassifierMixin.score] if has_classes else [RegressorMixin.score, Regressor.score]
        if all(getattr(type(learner), "score", None) in usual for learner in learners):
            spec = "accuracy" if has_classes else "r2"
    form = _STACKED.get(spec) if isinstance(spec, str) else None
    if (
        form is None
        or target.truth is None
        or any(is_classifier(learner) != has_classes for learner in learners)
        or not form.metric.suits(target.n_classes)
        or (form.is_binary and target.n_classes != 2)
    ):
        return None
    return replace(form, positive=positive) if _is_about_one_class(spec) else form
