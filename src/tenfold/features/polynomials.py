"""Polynomials of each column that are orthogonal over the training rows."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin

from tenfold.base.centring import is_constant
from tenfold.base.fitting import all_or_nothing
from tenfold.base.inputs import check_choice, check_integer, refuse_dask
from tenfold.base.sweep import Setting, values_of
from tenfold.base.validation import check_array, check_is_fitted, validate_data
from tenfold.inference.polynomials import MAX_DEGREE, Polynomials, standardised
from tenfold.runtime.arrays import Array, Floats, Matrix


class OrthogonalPolynomials(TransformerMixin, BaseEstimator):
    """Expand each column into polynomials that are centred, orthogonal and of unit length.

    For one column this is R's `poly`. Unlike plain powers, the result stays well conditioned at
    high degrees. New rows reuse the training recurrence,

        p[k+1](x) = ((x - centres[k]) p[k](x) - steps[k-1] p[k-1](x)) / steps[k].

    Outputs come in order of total degree, so a lower degree gives the first columns of a higher.
    A column with d distinct values stops at degree d - 1, and a constant gives one column of zeros.

    Parameters
    ----------
    degree
        The highest degree.
    interactions
        Add the products of different columns' polynomials, up to that total degree. They are
        scaled to have unit length when the columns are independent.
    bounded
        Hold the curved terms still beyond the training range, so that only straight ones go on.

    Attributes
    ----------
    degrees_ : shape (n_features,)
        The degree that each column reached.
    terms_
        For each output, the (column, degree) of its factors.

    References
    ----------
    Kennedy and Gentle (1980), Statistical Computing, pages 343 to 344.

    Examples
    --------
    >>> OrthogonalPolynomials(2).fit_transform([[1], [2], [3], [4]]).round(3)
    array([[-0.671,  0.5  ],
           [-0.224, -0.5  ],
           [ 0.224, -0.5  ],
           [ 0.671,  0.5  ]])
    """

    def __init__(
        self, degree: int = 2, *, interactions: bool = False, bounded: bool = False
    ) -> None:
        self.degree = degree
        self.interactions = interactions
        self.bounded = bounded

    @all_or_nothing
    def fit(self, X: Matrix, y: Array | None = None) -> Self:
        refuse_dask(self, X)
        X = validate_data(self, X, dtype=np.float64)
        degree = _check_degree(self.degree)
        check_choice("interactions", self.interactions, [True, False])
        self.n_samples_ = len(X)
        # Working on values from -1 to 1 makes the result independent of offset and units.
        low, high = X.min(axis=0) / 2, X.max(axis=0) / 2
        self.shift_ = low + high
        self.scale_ = np.where(is_constant(self.shift_, high - low), 0.0, high - low)
        self.centres_, self.steps_ = np.zeros((2, degree, X.shape[1]))
        for column, x in enumerate(standardised(X, self.shift_, self.scale_)):
            for k, (centre, step) in enumerate(_recurrence(x, degree)):
                self.centres_[k, column], self.steps_[k, column] = centre, step
        recurrence = self.shift_, self.scale_, self.centres_, self.steps_
        self._form = Polynomials(len(X), *recurrence, bool(self.interactions), bool(self.bounded))
        self.degrees_, self.terms_ = self._form.degrees, self._form.terms
        return self

    def transform(self, X: Matrix) -> Floats:
        check_is_fitted(self)
        return self._form.apply(validate_data(self, X, dtype=np.float64, reset=False))

    def fitted_form(self) -> Polynomials:
        return self._form

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return names such as "age", "age^2" and "age * fare"."""
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        labels = [
            " * ".join(names[j] + (f"^{degree}" if degree > 1 else "") for j, degree in term)
            for term in self.terms_
        ]
        return np.array(labels, dtype=object)

    def sweepable(self) -> frozenset[str]:
        return frozenset({"degree"})

    def sweep_transform(
        self, X: Matrix, y: Array | None, queries: Matrix, settings: Sequence[Setting]
    ) -> Iterator[tuple[Matrix, Matrix]]:
        degrees = [_check_degree(degree) for degree in values_of(self, settings, "degree")]
        widest = type(self)(max(degrees), interactions=self.interactions, bounded=self.bounded)
        train = widest.fit(X)._form.apply(check_array(X))
        held_out = widest._form.apply(check_array(queries))
        totals = [sum(degree for _, degree in term) for term in widest.terms_]
        for count in np.searchsorted(totals, degrees, side="right"):
            yield np.ascontiguousarray(train[:, :count]), np.ascontiguousarray(held_out[:, :count])


def _check_degree(degree: Any) -> int:
    if check_integer("degree", degree) > MAX_DEGREE:
        raise ValueError(f"degree must be at most {MAX_DEGREE}, got {degree}.")
    return int(degree)


def _recurrence(x: Floats, degree: int) -> Iterator[tuple[float, float]]:
    """Yield the centre and step of each degree, for as long as the values can support one."""
    current, earlier = np.ones_like(x), np.zeros_like(x)
    for _ in range(min(degree, len(np.unique(x)) - 1)):
        centre = np.mean(x * current**2)
        rising = (x - centre) * current - earlier
        step = np.sqrt(np.mean(rising**2))
        # Values that differ only by rounding leave nothing but noise here.
        if step < 1e-12:
            return
        yield float(centre), float(step)
        current, earlier = rising / step, step * current
