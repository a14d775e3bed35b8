"""Principal component analysis."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Self, cast

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from tenfold.base.fitting import all_or_nothing, keep_parameters
from tenfold.base.inputs import check_choice, is_dask
from tenfold.base.moments import Factor
from tenfold.base.streaming import lazily, summarise_blocks
from tenfold.base.sweep import Setting, values_of
from tenfold.base.validation import check_array, check_by_results, check_is_fitted, validate_data
from tenfold.features.spectrum import (
    Spectrum,
    find_spectrum,
    most_likely_count,
    spectrum_of_factor,
)
from tenfold.inference.linear import Projection, spreads
from tenfold.interop import offer_to_skl2onnx
from tenfold.runtime.arrays import Array, Floats, Matrix
from tenfold.runtime.threads import using_threads

_ROWS = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}
_SOLVERS = "auto", "full", "covariance_eigh", "arpack", "randomized"


class PCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Project rows on the orthogonal axes along which they vary most.

    The attributes are scikit-learn's. Dense, sparse and Dask arrays are accepted.

    Parameters
    ----------
    n_components
        A count, a share of the variance to exceed, "mle", or None for all.
    whiten
        Scale each component's scores to a variance of 1.
    svd_solver, tol, iterated_power, n_oversamples, power_iteration_normalizer, random_state, copy
        Change no answer: rows are centred before any product is formed, and the answer is exact.

    Examples
    --------
    >>> X = 1e8 + np.array([[2.0, 0], [-2, 0], [0, 1], [0, -1]])
    >>> PCA().fit(X).explained_variance_ratio_
    array([0.8, 0.2])
    """

    def __init__(
        self,
        n_components: float | str | None = None,
        *,
        copy: bool = True,
        whiten: bool = False,
        svd_solver: str = "auto",
        tol: float = 0.0,
        iterated_power: int | str = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: Any = None,
    ) -> None:
        keep_parameters(locals())

    @all_or_nothing
    def fit(self, X: Matrix, y: Array | None = None) -> Self:
        if is_dask(X):
            self.__dict__.pop("feature_names_in_", None)
            return self.fit_summary(cast(Factor, summarise_blocks(self, X)))
        # NaN and infinity show in the statistics, which saves a pass.
        X = validate_data(self, X, ensure_all_finite=False, **_ROWS)
        self._check_solver(X, self.n_components)
        return self._keep(_spectrum_for(X, [self.n_components]))

    def _check_solver(self, X: Matrix, request: Any) -> None:
        """Refuse to pass our answer off as that of a named solver which could not give one."""
        solver, size = self.svd_solver, min(X.shape)
        is_partial, remedy = solver in ("arpack", "randomized"), "Leave svd_solver as 'auto'."
        if sparse.issparse(X) and solver in ("full", "randomized"):
            raise TypeError(f"svd_solver={solver!r} takes no sparse rows. {remedy}")
        limits = {
            "cannot be a string": is_partial and request == "mle",
            f"must be between 1 and min(n_samples, n_features)={size}": is_partial and request == 0,
            f"must be strictly less than min(n_samples, n_features)={size}": (
                solver == "arpack" and request == size
            ),
        }
        for limit in filter(limits.get, limits):
            raise ValueError(
                f"n_components={request!r} {limit} with svd_solver={solver!r}. {remedy}"
            )

    def summarise(
        self,
        X: Matrix,
        y: Array | None,
        sample_weight: Floats | None = None,
        classes: Array | None = None,
    ) -> Factor:
        return Factor.of(check_array(X, ensure_all_finite=False, input_name="X", **_ROWS))

    def fit_summary(self, summary: Factor) -> Self:
        _fixed_count(self.n_components, summary.n_rows, summary.n_features)
        with using_threads():
            return self._keep(spectrum_of_factor(summary))

    def _keep(self, spectrum: Spectrum) -> Self:
        check_choice("whiten", self.whiten, [True, False])
        check_choice("svd_solver", self.svd_solver, _SOLVERS)
        count, degrees = _count(self.n_components, spectrum), max(spectrum.n_rows - 1, 1)
        squares = spectrum.squares[:count]
        self.n_samples_, self.n_features_in_ = spectrum.n_rows, len(spectrum.mean)
        self.n_components_, self.mean_ = count, spectrum.mean
        self.components_ = spectrum.axes[:count].copy()
        self.singular_values_ = np.sqrt(squares)
        self.explained_variance_ = squares / degrees
        self.explained_variance_ratio_ = squares / (spectrum.total or 1.0)
        is_whole = len(spectrum.squares) == spectrum.size
        rest = spectrum.squares[count:].sum() if is_whole else spectrum.total - squares.sum()
        self.noise_variance_ = max(rest, 0.0) / degrees / max(spectrum.size - count, 1)
        return self

    def transform(self, X: Matrix) -> Floats:
        """Return the scores, shape (n_rows, n_components); lazily, for a Dask array."""
        check_is_fitted(self)
        if is_dask(X):
            return lazily(self.transform, X)
        X = validate_data(self, X, reset=False, ensure_all_finite=False, **_ROWS)
        with np.errstate(invalid="ignore"):
            scores = self.fitted_form().apply(X)
        check_by_results(scores, X, self)
        return scores.astype(X.dtype, copy=False)

    def _project(self, X: Matrix) -> Floats:
        return replace(self.fitted_form(), whiten=False).apply(X)

    def fitted_form(self) -> Projection:
        return Projection(self.mean_, self.components_, self.explained_variance_, bool(self.whiten))

    def _finished(self, scores: Floats, dtype: Any) -> Floats:
        scores = scores[:, : self.n_components_]
        scores = scores / spreads(self.explained_variance_) if self.whiten else scores
        return scores.astype(dtype, copy=False)

    def inverse_transform(self, X: Matrix) -> Floats:
        """Return the rows, in the original columns, that have these scores."""
        check_is_fitted(self)
        if is_dask(X):
            return lazily(self.inverse_transform, X)
        X = check_array(X, dtype=_ROWS["dtype"], ensure_min_features=0, input_name="X")
        if X.shape[1] != self.n_components_:
            raise ValueError(
                f"X has {X.shape[1]} columns; give one for each of {self.n_components_} components."
            )
        scores = X * spreads(self.explained_variance_) if self.whiten else X
        return (scores @ self.components_ + self.mean_).astype(X.dtype, copy=False)

    def get_covariance(self) -> Floats:
        """Return the covariance that the components and `noise_variance_` model."""
        check_is_fitted(self)
        excess = np.maximum(self.explained_variance_ - self.noise_variance_, 0.0)
        noise = self.noise_variance_ * np.eye(self.n_features_in_)
        return self.components_.T * excess @ self.components_ + noise

    def get_precision(self) -> Floats:
        """Return the inverse of `get_covariance()`, or its pseudo-inverse if it is singular."""
        inside, outside = self._precisions()
        noise = outside * np.eye(self.n_features_in_)
        return self.components_.T * (inside - outside) @ self.components_ + noise

    def _precisions(self) -> tuple[Floats, float]:
        """Return one over the variance along each axis and off them all, or 0 if there is none."""
        check_is_fitted(self)
        variances = np.r_[self.explained_variance_, self.noise_variance_]
        inverses = np.divide(1, variances, out=np.zeros_like(variances), where=variances > 0)
        return inverses[:-1], inverses[-1]

    def score_samples(self, X: Matrix) -> Floats:
        """Return each row's log likelihood under probabilistic PCA: -inf if that is singular."""
        inside, outside = self._precisions()
        X = validate_data(self, X, reset=False, dtype=np.float64)
        scores, n_others = self._project(X), self.n_features_in_ - self.n_components_
        residuals = X - self.mean_ - scores @ self.components_
        distances = scores**2 @ inside + outside * np.sum(residuals**2, axis=1)
        with np.errstate(divide="ignore"):
            log_determinant = np.log(np.r_[inside, np.full(n_others, outside)]).sum()
        return (log_determinant - distances - self.n_features_in_ * np.log(2 * np.pi)) / 2

    def score(self, X: Matrix, y: Array | None = None) -> float:
        """Return the mean log likelihood of the rows."""
        return float(self.score_samples(X).mean())

    def sweepable(self) -> frozenset[str]:
        return frozenset({"n_components", "whiten"})

    def sweep_transform(
        self, X: Matrix, y: Array | None, queries: Matrix, settings: Sequence[Setting]
    ) -> Iterator[tuple[Matrix, Matrix]]:
        X = check_array(X, ensure_all_finite=False, input_name="X", **_ROWS)
        queries = check_array(queries, input_name="X", **_ROWS)
        requests = values_of(self, settings, "n_components")
        for request in requests:
            self._check_solver(X, request)
        spectrum = _spectrum_for(X, requests)
        shared = self.get_params()
        models = [type(self)(**{**shared, **setting})._keep(spectrum) for setting in settings]
        widest = max(models, key=lambda model: model.n_components_)
        train, held_out = widest._project(X), widest._project(queries)
        for model in models:
            yield model._finished(train, X.dtype), model._finished(held_out, queries.dtype)

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _spectrum_for(X: Matrix, requests: Sequence[Any]) -> Spectrum:
    """Return a spectrum that serves each of these values of `n_components`."""
    counts = [_fixed_count(request, *X.shape) for request in requests]
    known = [count for count in counts if count is not None]
    with using_threads():
        return find_spectrum(
            X.astype(np.float64) if sparse.issparse(X) else X,
            lambda spectrum: max(_count(request, spectrum) for request in requests),
            max(known) if len(known) == len(counts) else None,
        )


def _fixed_count(request: Any, n_rows: int, width: int) -> int | None:
    """Check `n_components`, and return its count unless that depends on the variances."""
    size = min(n_rows, width)
    if request is None:
        return size
    if isinstance(request, Integral):
        if 0 <= int(request) <= size:
            return int(request)
    elif (isinstance(request, Real) and 0 < float(request) < 1) or (
        request == "mle" and n_rows >= width
    ):
        return None
    if request == "mle":
        raise ValueError("n_components='mle' needs at least as many rows as columns.")
    raise ValueError(
        f"n_components={request!r} does not suit n_samples={n_rows} and n_features={width}. "
        f"Give a count up to {size}, a share of the variance between 0 and 1, "
        'None for all, or "mle".'
    )


def _count(request: Any, spectrum: Spectrum) -> int:
    """Return how many components are asked for, which a partial spectrum may not yet hold."""
    fixed = _fixed_count(request, spectrum.n_rows, len(spectrum.mean))
    if fixed is not None:
        return fixed
    if request == "mle":
        if len(spectrum.squares) < spectrum.size:
            return spectrum.size
        return most_likely_count(spectrum.squares / max(spectrum.n_rows - 1, 1), spectrum.n_rows)
    short = np.searchsorted(np.cumsum(spectrum.squares), request * spectrum.total, side="right")
    return min(int(short) + 1, spectrum.size) if spectrum.total else 1


offer_to_skl2onnx(PCA)
