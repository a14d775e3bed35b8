"""Everything that a two-class confusion matrix says, as R's caret reports it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats
from sklearn.utils.multiclass import unique_labels
from sklearn.utils.validation import check_consistent_length

from tenfold.metrics import formulas
from tenfold.metrics.formulas import ratio
from tenfold.metrics.positive import positive_class


@dataclass(frozen=True)
class ConfusionStats:
    """Counts, rates and tests. A rate with no denominator is NaN."""

    positive: Any
    tp: int
    fp: int
    fn: int
    tn: int
    accuracy: float
    error_rate: float
    accuracy_ci95: tuple[float, float]
    no_information_rate: float
    p_accuracy_above_nir: float
    mcnemar_p: float
    expected_agreement: float
    kappa: float
    sensitivity: float
    specificity: float
    false_positive_rate: float
    precision: float
    recall: float
    f1: float
    negative_predictive_value: float
    prevalence: float
    balanced_accuracy: float


def confusion_stats(
    y_true: ArrayLike, y_pred: ArrayLike, *, pos_label: Any = None
) -> ConfusionStats:
    """Describe the predictions `y_pred` of `y_true`'s two classes.

    The positive class is `pos_label`; by default 1, true or yes, otherwise the rarer class. The
    interval is Clopper and Pearson's, the test against always guessing the larger class is a
    one-sided binomial test, and McNemar's test has the continuity correction.

    Examples
    --------
    >>> result = confusion_stats(["ham", "ham", "ham", "spam"], ["ham", "ham", "spam", "spam"])
    >>> result.positive, result.precision, result.recall
    ('spam', 0.5, 1.0)
    """
    check_consistent_length(y_true, y_pred)
    classes = unique_labels(y_true, y_pred)
    truth, predicted = (np.searchsorted(classes, np.ravel(y)) for y in (y_true, y_pred))
    labels, n_rows = classes.tolist(), len(truth)
    if len(labels) != 2:
        raise ValueError(f"confusion_stats needs two classes, got {labels}; see confusion_matrix.")
    if pos_label is not None and pos_label not in labels:
        raise ValueError(f"pos_label={pos_label!r} is not one of the labels {labels}.")
    counts = formulas.tally(truth, predicted, 2, None)
    yes = positive_class(classes, counts.actual) if pos_label is None else labels.index(pos_label)
    no = 1 - yes

    def rate(formula: formulas.Rate, of_class: int = yes) -> float:
        return float(ratio(*formula(counts))[of_class])

    tp, tn = int(counts.hits[yes]), int(counts.hits[no])
    fp, fn = int(counts.predicted[yes]) - tp, int(counts.predicted[no]) - tn
    larger_class = float(counts.actual.max() / n_rows)
    interval = stats.binomtest(tp + tn, n_rows).proportion_ci(0.95)
    return ConfusionStats(
        positive=labels[yes],
        tp=tp,
        fp=fp,
        fn=fn,
        tn=tn,
        accuracy=(tp + tn) / n_rows,
        error_rate=(fp + fn) / n_rows,
        accuracy_ci95=(float(interval.low), float(interval.high)),
        no_information_rate=larger_class,
        p_accuracy_above_nir=float(stats.binom.sf(tp + tn - 1, n_rows, larger_class)),
        mcnemar_p=float(stats.chi2.sf(ratio(max(abs(fp - fn) - 1, 0) ** 2, fp + fn), df=1)),
        expected_agreement=float(np.dot(counts.actual, counts.predicted) / n_rows**2),
        kappa=float(formulas.kappa(counts)),
        sensitivity=rate(formulas.recall),
        specificity=rate(formulas.specificity),
        false_positive_rate=rate(formulas.false_positive_rate),
        precision=rate(formulas.precision),
        recall=rate(formulas.recall),
        f1=rate(formulas.f1),
        negative_predictive_value=rate(formulas.precision, no),
        prevalence=(tp + fn) / n_rows,
        balanced_accuracy=float(formulas.balanced_accuracy(counts)),
    )
