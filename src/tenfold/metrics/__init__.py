"""Scores of predictions, truth first. Where scikit-learn has a metric, this is its function."""

from importlib import import_module
from typing import Any

# Names load on first use, so that the table of metrics can be read without scikit-learn.
_EXPORTS = {
    "sklearn.metrics": [
        "accuracy_score",
        "balanced_accuracy_score",
        "cohen_kappa_score",
        "confusion_matrix",
        "log_loss",
        "mean_absolute_error",
        "mean_squared_error",
        "roc_auc_score",
        "root_mean_squared_error",
        "zero_one_loss",
    ],
    "tenfold.metrics.additions": [
        "average_precision_score",
        "error_rate",
        "explained_variance_score",
        "f1_score",
        "false_positive_rate",
        "max_error",
        "precision_recall_curve",
        "precision_score",
        "r2_score",
        "recall_score",
        "roc_curve",
        "sensitivity_score",
        "specificity_score",
        "sum_squared_error",
    ],
    "tenfold.metrics.confusion": ["ConfusionStats", "confusion_stats"],
    "tenfold.metrics.information": ["entropy", "information_gain"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tenfold.metrics' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
