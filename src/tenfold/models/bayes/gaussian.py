"""Naive Bayes for measurements."""

from typing import Any

import numpy as np

from tenfold.base.inputs import check_number
from tenfold.base.validation import check_array
from tenfold.inference.bayes import log_density
from tenfold.models.bayes.base import NaiveBayes
from tenfold.models.bayes.labels import Labels
from tenfold.models.bayes.moments import ClassMoments
from tenfold.runtime.arrays import Floats, Matrix


class NormalColumns(NaiveBayes):
    """The part of a model in which numbers are normal within each class."""

    priors: Any
    var_smoothing: float

    def _learn_numbers(self, moments: ClassMoments) -> None:
        smoothing = check_number("var_smoothing", self.var_smoothing, advice="Try 1e-9.")
        self.theta_, self.var_, self.epsilon_ = moments.smoothed(smoothing)
        self.class_prior_ = self._checked_priors(self.priors, sum_to_one=True)
        self._set_priors(self.class_prior_)


class GaussianNB(NormalColumns):
    """Naive Bayes in which each column is normal within each class.

    `var_smoothing` times each column's own variance is added to its variances (`epsilon_`), so no
    probability depends on a column's units or offset. A missing value drops out of the product,
    and so does a constant column, whose `var_` is 0. A class in which a column never varies gets a
    thousandth of that column's variance within classes, unless `var_smoothing` is 0.

    Parameters
    ----------
    priors
        The probability of each class. None takes their shares in training.
    var_smoothing
        The share of a column's variance that is added to it in every class.

    References
    ----------
    Hastie, Tibshirani and Friedman (2009), The Elements of Statistical Learning, 6.6.3.

    Examples
    --------
    >>> model = GaussianNB().fit([[0.0], [2.0], [4.0], [6.0]], ["low", "low", "high", "high"])
    >>> model.predict_proba([[1.0], [np.nan]]).round(3)
    array([[0. , 1. ],
           [0.5, 0.5]])
    """

    def __init__(self, *, priors: Any = None, var_smoothing: float = 1e-9) -> None:
        self.priors = priors
        self.var_smoothing = var_smoothing

    def sweepable(self) -> frozenset[str]:
        return frozenset({"priors", "var_smoothing"})

    def _checked(self, X: Matrix) -> Floats:
        # Infinities show in the kernels' sums, which saves a pass over the rows.
        if type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and X.size:
            return X
        return check_array(X, dtype=np.float64, ensure_all_finite=False, input_name="X")

    def _statistics(self, rows: Floats, labels: Labels) -> ClassMoments:
        return ClassMoments.of(rows, labels)

    def _learn(self, statistics: ClassMoments) -> None:
        self._learn_numbers(statistics)

    def _log_likelihood(self, rows: Floats) -> Floats:
        if not self.theta_.shape == self.var_.shape == (len(self.classes_), rows.shape[1]):
            raise ValueError("theta_ and var_ must have one value for each class and column.")
        return log_density(rows, self.theta_, self.var_)
