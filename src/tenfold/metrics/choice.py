"""Reads the metric that a user asked for: one of ours, or any scikit-learn scorer."""

from collections.abc import Sequence
from typing import Any

from tenfold.metrics.metric import Metric
from tenfold.metrics.table import METRICS, SCORERS, reported_metrics
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.wording import quoted


def choose_metric(
    asked: Any, target: str, classes: Sequence[Any] = (), *, weighted: bool = False
) -> Metric:
    """Return the metric to tune for, given a name, a scorer, or None for the usual one.

    `classes` are the user's own labels, in the order of their positions; numbers have none.
    `weighted` says that the metric will be given row weights.
    """
    n_classes = len(classes)
    allowed = ", ".join(metric.name for metric in reported_metrics(n_classes) if metric.tunable)
    if asked is None or isinstance(asked, str):
        asked = (asked or "").strip().lower().replace("-", "_")
        usual = {0: "rmse", 2: "roc_auc"}.get(n_classes, "accuracy")
        asked = {"": usual, "auc": "roc_auc"}.get(asked, asked)
        metric, average = SCORERS.get(asked, (METRICS.get(asked), None))
        if metric and metric.reported and average is None:
            if not metric.suits(n_classes):
                raise InputError(
                    f"{option('metric', asked)} does not score "
                    f"{'classes' if n_classes else 'numbers'}, which {quoted(target)} holds. "
                    f"Use one of {allowed}, or set {option('task')}."
                )
            if not metric.tunable:
                raise InputError(
                    f"{option('metric')} cannot be {asked}, since a trivial model maximises it. "
                    "It is reported anyway; tune for f1 or balanced_accuracy."
                )
            return metric

    # Only a scorer needs scikit-learn.
    from sklearn.metrics import get_scorer_names

    from tenfold.metrics.scorers import metric_of_scorer

    if not (callable(asked) or asked in get_scorer_names()):
        raise InputError(
            f"There is no {option('metric', asked)}. Use one of {allowed}, or a scikit-learn "
            "scorer or its name."
        )
    return metric_of_scorer(asked, target, classes, weighted=weighted)
