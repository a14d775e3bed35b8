"""Scores of predictions: truth first, and scikit-learn's names where it has the metric."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tenfold.metrics.classification import (
        accuracy_score,
        balanced_accuracy_score,
        cohen_kappa_score,
        confusion_matrix,
        error_rate,
        f1_score,
        false_positive_rate,
        precision_score,
        recall_score,
        sensitivity_score,
        specificity_score,
        zero_one_loss,
    )
    from tenfold.metrics.confusion import ConfusionStats, confusion_stats
    from tenfold.metrics.information import entropy, information_gain
    from tenfold.metrics.ranking import (
        average_precision_score,
        log_loss,
        precision_recall_curve,
        roc_auc_score,
        roc_curve,
    )
    from tenfold.metrics.regression import (
        explained_variance_score,
        max_error,
        mean_absolute_error,
        mean_squared_error,
        r2_score,
        root_mean_squared_error,
        sum_squared_error,
    )

__all__ = [
    "ConfusionStats",
    "accuracy_score",
    "average_precision_score",
    "balanced_accuracy_score",
    "cohen_kappa_score",
    "confusion_matrix",
    "confusion_stats",
    "entropy",
    "error_rate",
    "explained_variance_score",
    "f1_score",
    "false_positive_rate",
    "information_gain",
    "log_loss",
    "max_error",
    "mean_absolute_error",
    "mean_squared_error",
    "precision_recall_curve",
    "precision_score",
    "r2_score",
    "recall_score",
    "roc_auc_score",
    "roc_curve",
    "root_mean_squared_error",
    "sensitivity_score",
    "specificity_score",
    "sum_squared_error",
    "zero_one_loss",
]

# These load on first use, so that the table of metrics can be read without scikit-learn.
_MODULES = ("regression", "classification", "ranking", "information", "confusion")

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module 'tenfold.metrics' has no attribute {name!r}")
        modules = (import_module(f"{__name__}.{module}") for module in _MODULES)
        return next(getattr(module, name) for module in modules if hasattr(module, name))

    def __dir__() -> list[str]:
        return __all__
