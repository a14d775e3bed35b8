"""Any scikit-learn scorer as a metric, computed from stored predictions.

Its scores are the scorer's own, so more is better and a loss is negative.
"""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.metrics import get_scorer
from sklearn.utils import ClassifierTags, Tags, TargetTags

from tenfold.metrics import formulas
from tenfold.metrics.metric import Conventions, Formula, Judged, Metric
from tenfold.metrics.resampling import Estimate, Sample
from tenfold.metrics.table import METRICS, metric_named
from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.runtime.errors import InputError
from tenfold.runtime.wording import quoted

# Each draw is a call of the scorer, so there are fewer than for our own metrics, on fewer rows.
_N_DRAWS = 200
_ROWS_DRAWN = 5000
_FEWEST_BLOCKS_DRAWN = 30
_CONSTANTS_TRIED = 19


def metric_of_scorer(asked: Any, target: str, classes: Sequence[Any], *, weighted: bool) -> Metric:
    """Try the scorer on a few made-up rows, to learn what it judges and to fail before any work."""
    scorer, name = get_scorer(asked), _name_of(asked)
    labels = np.asarray(classes) if len(classes) else None
    is_named = isinstance(asked, str)
    truth: Array = np.arange(1.0, 9.0) if labels is None else np.tile(np.arange(len(labels)), 2)
    trials: dict[Judged, Array] = {"numbers": truth + 0.5}
    if labels is not None:
        trials = {
            "labels": truth,
            "probabilities": (np.eye(len(labels))[truth] + 1 / len(labels)) / 2,
        }
    failures = []
    for judges, outputs in trials.items():
        formula = Scored(scorer, labels, is_named, judges)
        try:
            formula.about(None).call(truth, outputs, np.ones(len(truth)) if weighted else None)
        except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
            failures.append(error)
        else:
            stand_in = "roc_auc" if judges == "labels" else None
            return replace(
                metric_named(name), formula=formula, stand_in=stand_in, needs_variety=False
            )
    # Asking for a method that is not there is the less telling failure.
    cause = min(failures, key=lambda error: isinstance(error, AttributeError))
    raise InputError(
        f"The scorer {name} cannot score {quoted(target)}: {str(cause).rstrip('.')}. "
        "A scorer is given the true values with those of predict or predict_proba"
        f"{', and sample_weight' if weighted else ''}. Make one with sklearn.metrics.make_scorer."
    ) from cause


def _name_of(asked: Any) -> str:
    name = asked
    if not isinstance(asked, str):
        # A scorer has no public name, and nothing but the name rests on these two.
        function, sign = getattr(asked, "_score_func", asked), getattr(asked, "_sign", 1)
        name = getattr(function, "__name__", "")
        name = ("neg_" if sign < 0 else "") + (name if name.isidentifier() else "score")
    return f"own_{name}" if name in METRICS and METRICS[name].reported else str(name)


class StoredModel:
    """As much of a fitted model as a scorer sees, for predictions that are already known."""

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


@dataclass(frozen=True, eq=False)
class Scored(Formula):
    """The interval is the ordinary bootstrap's, and the baseline the best of some constants."""

    scorer: Any
    labels: Array | None
    is_named: bool
    judges: Judged
    _known: dict[bytes, float] = field(default_factory=dict, repr=False)
    is_slow = True

    def about(self, positive: int | None) -> Self:
        """A scorer's name cannot say which class is positive, so that class is spelled 1."""
        if not self.is_named or self.labels is None or len(self.labels) != 2:
            return self
        return replace(self, labels=np.array([1, 0] if positive == 0 else [0, 1]))

    def call(self, truth: Array, outputs: Array, weights: Floats | None) -> float:
        method, classes = "predict", None
        if self.labels is not None:
            order = np.argsort(self.labels)
            truth, classes = self.labels[truth], self.labels[order]
            if self.judges == "labels":
                outputs = self.labels[outputs]
            else:
                method, outputs = "predict_proba", outputs[:, order]
        model = StoredModel(classes, [method], lambda name, X: outputs.copy())
        given = {} if weights is None else {"sample_weight": weights}
        return float(self.scorer(model, np.empty((len(truth), 0)), truth, **given))

    def score(
        self, truth: Array, outputs: Array, weights: Floats | None, rules: Conventions
    ) -> Floats:
        return np.array(
            [self.about(rules.positive)._or_nan(truth, one, weights) for one in outputs]
        )

    def _or_nan(self, truth: Array, outputs: Array, weights: Floats | None) -> float:
        """A score of labels follows from the confusion matrix, and a fit meets the same often."""
        if self.labels is None or self.judges != "labels":
            return self._call_or_nan(truth, outputs, weights)
        cells, places = np.unique(truth * len(self.labels) + outputs, return_inverse=True)
        counts = np.bincount(places, weights)
        key = hashlib.sha256(self.labels.tobytes() + cells.tobytes() + counts.tobytes()).digest()
        if key not in self._known:
            self._known[key] = self._call_or_nan(truth, outputs, weights)
        return self._known[key]

    def _call_or_nan(self, truth: Array, outputs: Array, weights: Floats | None) -> float:
        try:
            # The trial call has checked the scorer's parameters.
            with config_context(skip_parameter_validation=True):
                return self.call(truth, outputs, weights)
        except ValueError:  # How scikit-learn says that rows lack a class, or are out of range.
            return np.nan

    def estimate(self, sample: Sample) -> Estimate | None:
        outputs = sample.probabilities if self.judges == "probabilities" else sample.predicted
        weights = sample.weights if np.ptp(sample.weights) else None

        def on(rows: Ints | slice, outputs: Array) -> float:
            given = None if weights is None else weights[rows]
            return self.about(sample.positive)._or_nan(sample.truth[rows], outputs[rows], given)

        value = on(slice(None), outputs)
        if not np.isfinite(value):
            return None
        constants = [np.broadcast_to(one, outputs.shape) for one in self._constants(sample)]
        baselines = np.array([on(slice(None), constant) for constant in constants])
        best = int(np.nan_to_num(baselines, nan=-np.inf).argmax())

        order = np.argsort(sample.blocks, kind="stable")
        blocks = np.split(order, np.cumsum(np.bincount(sample.blocks))[:-1])
        n_picked = max(len(blocks) * _ROWS_DRAWN // len(order), _FEWEST_BLOCKS_DRAWN)
        n_picked = min(n_picked, len(blocks))
        seen, draws = np.array([value, baselines[best]]), []
        for picks in sample.stream("scorer").integers(len(blocks), size=(_N_DRAWS, n_picked)):
            rows = np.concatenate([blocks[pick] for pick in picks])
            draws.append([on(rows, outputs), on(rows, constants[best])])
        own, rival = (seen + (draws - seen) * np.sqrt(n_picked / len(blocks))).T
        return sample.estimate(value, own, float(seen[1]), rival, (-np.inf, np.inf))

    def _constants(self, sample: Sample) -> Array:
        truth, weights = sample.truth, sample.weights
        if self.judges == "numbers":
            levels = np.linspace(0.05, 0.95, _CONSTANTS_TRIED)
            quantiles = np.quantile(truth, levels, weights=weights, method="inverted_cdf")
            return np.r_[formulas.row_mean(truth, weights), quantiles]
        shares = np.bincount(truth, weights, sample.n_classes) / weights.sum()
        return np.argsort(-shares)[:_CONSTANTS_TRIED] if self.judges == "labels" else shares[None]
