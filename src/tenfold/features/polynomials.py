"""Polynomials of each column that are orthogonal over the training rows."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from tenfold.base.centring import is_constant
from tenfold.base.inputs import check_choice, check_integer, refuse_dask
from tenfold.base.state import State, Storable
from tenfold.base.sweep import Setting, values_of
from tenfold.runtime.arrays import Array, Floats, Ints, Matrix

MAX_DEGREE = 100
# Interactions multiply quickly: 30 columns have over 46,000 up to degree 4.
MAX_TERMS = 20_000

# The (column, degree) of each factor of one output column.
Term = tuple[tuple[int, int], ...]


class OrthogonalPolynomials(Storable, TransformerMixin, BaseEstimator):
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

    stored_as = "orthogonal_polynomials"

    def __init__(self, degree: int = 2, *, interactions: bool = False) -> None:
        self.degree = degree
        self.interactions = interactions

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
        for column, x in enumerate(self._standardised(X)):
            for k, (centre, step) in enumerate(_recurrence(x, degree)):
                self.centres_[k, column], self.steps_[k, column] = centre, step
        self._list_terms()
        return self

    def _list_terms(self) -> None:
        self.degrees_ = np.count_nonzero(self.steps_, axis=0)
        terms = _terms(self.degrees_, len(self.steps_), interactions=self.interactions)
        limit = max(MAX_TERMS, self.steps_.size)
        self.terms_ = list(islice(terms, limit + 1))
        if len(self.terms_) > limit:
            raise ValueError(
                f"{len(self.degrees_)} columns have more than {limit:,} terms up to degree "
                f"{len(self.steps_)}. Lower the degree, or pass interactions=False."
            )

    def _standardised(self, X: Floats) -> Floats:
        """Return the columns as rows."""
        return np.ascontiguousarray(
            ((X - self.shift_) / np.where(self.scale_, self.scale_, np.inf)).T
        )

    def transform(self, X: Matrix) -> Floats:
        check_is_fitted(self)
        x = self._standardised(validate_data(self, X, dtype=np.float64, reset=False))
        # Each polynomial has a mean square of 1 until the end, and so has a product of them.
        values, earlier = [np.ones_like(x)], np.zeros_like(x)
        reached = max(self.degrees_.max(), 1)
        for centre, step in zip(self.centres_[:reached], self.steps_[:reached], strict=True):
            rising = (x - centre[:, None]) * values[-1] - earlier
            earlier = step[:, None] * values[-1]
            values.append(rising / np.where(step, step, np.inf)[:, None])
        outputs = np.full((len(self.terms_), x.shape[1]), 1 / np.sqrt(self.n_samples_))
        for output, term in zip(outputs, self.terms_, strict=True):
            for column, degree in term:
                output *= values[degree][column]
        return np.ascontiguousarray(outputs.T)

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
        widest = type(self)(max(degrees), interactions=self.interactions)
        train = np.asarray(widest.fit_transform(check_array(X)))
        held_out = np.asarray(widest.transform(check_array(queries)))
        totals = [sum(degree for _, degree in term) for term in widest.terms_]
        for count in np.searchsorted(totals, degrees, side="right"):
            yield np.ascontiguousarray(train[:, :count]), np.ascontiguousarray(held_out[:, :count])

    def to_state(self) -> dict[str, Any]:
        return {
            "rows": self.n_samples_,
            "shift": self.shift_,
            "scale": self.scale_,
            "centres": self.centres_,
            "steps": self.steps_,
            "interactions": bool(self.interactions),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        steps = state.floats("steps", (None, None))
        degree, width = steps.shape
        state.require(0 < degree <= MAX_DEGREE and width > 0, "steps has the wrong shape")
        model = cls(degree, interactions=state.flag("interactions"))
        model.steps_, model.centres_ = steps, state.floats("centres", steps.shape)
        model.shift_, model.scale_ = (
            state.floats("shift", (width,)),
            state.floats("scale", (width,)),
        )
        model.n_samples_, model.n_features_in_ = state.integer("rows", 1), width
        model._list_terms()
        return model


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


def _terms(degrees: Ints, highest: int, *, interactions: bool) -> Iterator[Term]:
    """Yield the terms in order of total degree, each column's own before the products."""
    live = [(column, int(degree)) for column, degree in enumerate(degrees) if degree]
    # The highest total degree that the columns from each position on can make up.
    reach = np.cumsum([degree for _, degree in live][::-1])[::-1]

    def products(total: int, start: int) -> Iterator[Term]:
        if total == 0:
            yield ()
            return
        for position in range(start, len(live)):
            if reach[position] < total:
                return
            column, limit = live[position]
            for degree in range(min(limit, total), 0, -1):
                for rest in products(total - degree, position + 1):
                    yield ((column, degree), *rest)

    yield from (((column, 1),) for column in range(len(degrees)))
    for total in range(2, highest + 1):
        yield from (((column, total),) for column, limit in live if limit >= total)
        if interactions:
            yield from (term for term in products(total, 0) if len(term) > 1)
