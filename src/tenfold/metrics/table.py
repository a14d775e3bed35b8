"""Every metric, in the order that reports give them. To add one, add its entry.

Examples
--------
>>> METRICS["accuracy"].score(np.array([0, 1, 1, 0]), np.array([[0, 1, 1, 0], [0, 0, 0, 0]]))
array([1. , 0.5])
"""

import numpy as np

from tenfold.metrics import formulas
from tenfold.metrics.areas import Area
from tenfold.metrics.counts import Accuracy, Agreement, ClassRate
from tenfold.metrics.losses import ExplainedVariance, MaxError, MeanError, MeanLogLoss, RSquared
from tenfold.metrics.metric import Formula, Metric


def _with_averages(name: str) -> dict[str, str | None]:
    return {name: None} | {f"{name}_{how}": how for how in ("micro", "macro", "weighted")}


_ENTRIES = [
    Metric(
        "accuracy",
        "accuracy",
        Accuracy(),
        "The share of rows given the right class.",
        needs_variety=False,
        scorers={"accuracy": None},
    ),
    Metric(
        "balanced_accuracy",
        "balanced accuracy",
        Agreement(formulas.balanced_accuracy),
        "The share of each class that is found, averaged over the classes.",
        stand_in="roc_auc",
        scorers={"balanced_accuracy": None},
    ),
    Metric(
        "kappa",
        "kappa",
        Agreement(formulas.kappa, floor=-1.0),
        "Agreement beyond chance: 0 is guessing and 1 is perfect.",
        stand_in="roc_auc",
    ),
    Metric(
        "precision",
        "precision",
        ClassRate(formulas.precision, without_cases=0.0),
        "Of the rows called {positive}, the share that are.",
        "The share of calls for a class that are right, averaged over the classes.",
        tunable=False,
        scorers=_with_averages("precision"),
    ),
    Metric(
        "recall",
        "recall",
        ClassRate(formulas.recall),
        "Of the rows that are {positive}, the share found.",
        "The share of each class that is found, averaged over the classes.",
        tunable=False,
        scorers=_with_averages("recall"),
    ),
    Metric(
        "specificity",
        "specificity",
        ClassRate(formulas.specificity),
        "Of the rows that are not {positive}, the share cleared.",
        "The share of other rows kept out of a class, averaged over the classes.",
        tunable=False,
    ),
    Metric(
        "f1",
        "F1",
        ClassRate(formulas.f1),
        "Precision and recall in one number.",
        "Precision and recall in one number, averaged over the classes.",
        stand_in="average_precision",
        scorers=_with_averages("f1"),
    ),
    Metric(
        "roc_auc",
        "ROC AUC",
        Area(formulas.roc_auc, formulas.roc_auc_slopes),
        "How often a row that is {positive} is ranked above one that is not.",
        "How often a class ranks its own rows above others, averaged over the classes.",
        scorers={"roc_auc": None, "roc_auc_ovr": "macro", "roc_auc_ovr_weighted": "weighted"},
    ),
    Metric(
        "average_precision",
        "average precision",
        Area(
            formulas.average_precision,
            formulas.average_precision_slopes,
            chance_is_share=True,
            when_forced=0.0,
        ),
        "Precision averaged over all levels of recall.",
        scorers={"average_precision": None},
    ),
    Metric(
        "log_loss",
        "log loss",
        MeanLogLoss(),
        "The penalty for probability put on wrong classes.",
        sign=-1,
        needs_variety=False,
        scorers={"neg_log_loss": None},
    ),
    Metric(
        "rmse",
        "RMSE",
        MeanError(np.square, formulas.row_mean, np.sqrt),
        "The typical error, with large ones counting for more.",
        sign=-1,
        needs_variety=False,
        scorers={"neg_root_mean_squared_error": None},
    ),
    Metric(
        "mae",
        "MAE",
        MeanError(np.abs, formulas.median),
        "The average size of an error.",
        sign=-1,
        needs_variety=False,
        scorers={"neg_mean_absolute_error": None},
    ),
    Metric(
        "r2",
        "R²",
        RSquared(),
        "The share of the variance that is explained.",
        scorers={"r2": None},
    ),
    Metric(
        "mse",
        "MSE",
        MeanError(np.square, formulas.row_mean),
        sign=-1,
        reported=False,
        scorers={"neg_mean_squared_error": None},
    ),
    Metric(
        "max_error",
        "largest error",
        MaxError(),
        sign=-1,
        reported=False,
        scorers={"neg_max_error": None},
    ),
    Metric(
        "explained_variance",
        "explained variance",
        ExplainedVariance(),
        reported=False,
        scorers={"explained_variance": None},
    ),
]

METRICS = {metric.name: metric for metric in _ENTRIES}
# By scikit-learn's name for a scorer: the metric, and its average over classes.
SCORERS = {name: (metric, how) for metric in _ENTRIES for name, how in metric.scorers.items()}


def reported_metrics(n_classes: int) -> list[Metric]:
    return [metric for metric in _ENTRIES if metric.reported and metric.suits(n_classes)]


def metric_named(name: str) -> Metric:
    """Describe the metric behind a score. A name that the table lacks is a user's scorer's."""
    metric = METRICS.get(name)
    if metric and metric.reported:
        return metric
    return Metric(name, name.replace("_", " "), Formula(), "Your scorer. Higher is better.")
