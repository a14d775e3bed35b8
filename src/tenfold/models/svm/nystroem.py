"""Features on which a linear model is a kernel machine that holds centres in place of rows."""

import math
from typing import Any, Self

import numpy as np
from scipy import linalg, sparse
from sklearn.base import BaseEstimator, TransformerMixin, clone

from tenfold.features.encoder.estimator import TableEncoder
from tenfold.inference.encoder.rows import TableRows
from tenfold.inference.form import Form
from tenfold.inference.linear import Subset
from tenfold.inference.svm.functions import Kernel
from tenfold.inference.svm.machines import Machines
from tenfold.models.svm.centres import private_centres, squared_distances
from tenfold.runtime.arrays import Array, Floats

# A fit takes about n_rows * n_centres^2 steps. This allows about 450 centres for 1,000 rows.
_MOST_STEPS = 2e8
# Keeps the centres' kernel matrix invertible where some of them nearly coincide.
_JITTER = 1e-7
# The fit that weighs the columns: its penalty, and its most rows.
_PENALTY = 0.1
_WEIGHING_ROWS = 3_000


class Nystroem(TransformerMixin, BaseEstimator):
    """Nyström's features of the RBF kernel, on the `private_centres` of a table's rows.

    With K(centres, centres) = L L', a row x becomes L^-1 K(centres, x). It takes the table and a
    dense `encoder`, since a matrix would no longer say which rows belong together.

    Columns that tell nothing blur every distance. So in each of some `passes`, a first model is
    fitted, and every column is weighed by how much that model's answer moves with it.

    References
    ----------
    Radhakrishnan, Beaglehole, Pandit and Belkin (2024), Mechanism for feature learning in neural
    networks and backpropagation-free machine learning models.
    """

    def __init__(
        self, encoder: TableEncoder, gamma: float = 1.0, passes: int = 0, seed: int = 0
    ) -> None:
        self.passes = passes
        self.encoder = encoder
        self.gamma = gamma
        self.seed = seed

    def fit(self, X: TableRows, y: Array) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: TableRows, y: Array) -> Floats:
        """`y` holds classes, unless it holds floats."""
        self.encoder_ = clone(self.encoder)
        encoded = self.encoder_.fit_transform(X, y)
        # There a level's mean of the target differs from row to row, which would hide equal rows.
        plain = self.encoder_.transform(X) if self.encoder_.fitted_form().means else encoded
        classes = np.zeros(len(y), int) if y.dtype.kind == "f" else y
        units = X.rows if X.units is None else X.units[X.rows]
        most = math.isqrt(int(_MOST_STEPS / len(X)))
        self.centres_ = private_centres(plain, classes, units, most, self.seed)
        if not len(self.centres_):
            # Too few rows differ. Any point that does not come from them gives a valid model.
            self.centres_ = np.full((1, plain.shape[1]), 0.5)
        self.weights_ = np.ones(plain.shape[1])
        some = slice(None, None, len(y) // _WEIGHING_ROWS + 1)
        for _ in range(self.passes):
            self.weights_ = self._reweighed(encoded[some], y[some])
        self.factor_ = linalg.cholesky(self._among_centres(), lower=True)
        return self._features(encoded)

    def _reweighed(self, encoded: Floats, y: Array) -> Floats:
        """Return each column's typical slope, scaled so that distances stay as large as before."""
        targets = y[:, None] if y.dtype.kind == "f" else 1.0 * (y[:, None] == np.unique(y))
        similarities = self._similarities(encoded)
        centred = similarities - similarities.mean(axis=0)
        products = centred.T @ centred + _PENALTY * self._among_centres()
        coefs = np.linalg.solve(products, centred.T @ targets)
        squares = np.zeros(encoded.shape[1])
        for first, own in enumerate(coefs.T):
            # The classes share the rows out, so that many classes take no longer than two.
            rows = slice(first, None, coefs.shape[1])
            terms = similarities[rows] * own
            slopes = terms.sum(axis=1, keepdims=True) * encoded[rows] - terms @ self.centres_
            squares += np.square(slopes).sum(axis=0)
        weights = self.weights_**2 * np.sqrt(squares)
        variances = encoded.var(axis=0)
        spread = variances @ weights**2
        return weights * np.sqrt(variances.sum() / spread) if spread > 0 else self.weights_

    def transform(self, X: TableRows) -> Floats:
        return self._features(self.encoder_.transform(X))

    def forms_with(self, learner: Any) -> list[Form]:
        """Return the forms that answer as these features do, followed by a linear `learner`."""
        planes = np.atleast_2d(learner.coef_)
        coefs = linalg.solve_triangular(self.factor_, planes.T, lower=True, trans="T").T
        machines = Machines(
            Kernel("rbf", self.gamma),
            self.centres_ * self.weights_,
            sparse.csr_array(coefs),
            np.atleast_1d(learner.intercept_),
            support=np.empty(0, np.intp),
            by_margin=True,
            are_centres=True,
        )
        weighing = Subset(np.arange(len(self.weights_)), self.weights_)
        return [self.encoder_.fitted_form(), weighing, machines]

    def _similarities(self, encoded: Floats) -> Floats:
        distances = squared_distances(encoded * self.weights_, self.centres_ * self.weights_)
        return Kernel("rbf", self.gamma).apply(distances)

    def _among_centres(self) -> Floats:
        return self._similarities(self.centres_) + _JITTER * np.eye(len(self.centres_))

    def _features(self, encoded: Floats) -> Floats:
        similarities = self._similarities(encoded).T
        return linalg.solve_triangular(self.factor_, similarities, lower=True, overwrite_b=True).T
