"""Exact Shapley values of a polynomial whose terms are products of several columns.

If column j's factor of a term is f[j] in the row and averages m[j] in the background, column i gets
the integral over t from 0 to 1 of (f[i] - m[i]) times the product of m[j] + t (f[j] - m[j]) over
the other columns. A few Gauss-Legendre points give that exactly.
"""

from itertools import groupby

import numpy as np

from tenfold.inference.linear import Linear
from tenfold.inference.polynomials import Polynomials
from tenfold.inference.reasons.background import Background
from tenfold.inference.reasons.features import Features
from tenfold.runtime.arrays import Floats, Matrix


class ProductParts:
    def __init__(
        self, expansion: Polynomials, form: Linear, features: Features, background: Background
    ) -> None:
        self._expansion = expansion
        self._n_columns = len(background.shares)
        self._coefficients = form.coefficients.T / np.sqrt(expansion.n_rows)
        owners = features.owners
        # What one column gives to a term is itself a term, so factors are named by position.
        positions = {term: position for position, term in enumerate(expansion.terms)}
        self._factors = []
        for term in expansion.terms:
            ordered = sorted(term, key=lambda factor: owners[factor[0]])
            by_owner = groupby(ordered, key=lambda factor: owners[factor[0]])
            self._factors.append([positions[tuple(own)] for _, own in by_owner])
        self._owners = owners[[term[0][0] for term in expansion.terms]]
        values = self._values(features.of(background.rows))
        self._means = (values * background.shares[self._owners]).sum(axis=1)
        averages = np.array([self._means[own].prod() for own in self._factors])
        self.base = form.intercepts + averages @ self._coefficients

    def _values(self, features: Matrix) -> Floats:
        return np.multiply(
            self._expansion.apply(features).T, np.sqrt(self._expansion.n_rows), order="C"
        )

    def parts(self, features: Matrix, slopes: Floats) -> Floats:
        gaps = self._values(features) - self._means[:, None]
        parts = np.zeros((self._n_columns, len(slopes)))
        points, weights = np.polynomial.legendre.leggauss((max(map(len, self._factors)) + 1) // 2)
        for point, weight in zip((points + 1) / 2, weights / 2, strict=True):
            between = self._means[:, None] + point * gaps
            worths = np.dot(weight * self._coefficients, slopes.T)
            for factors, worth in zip(self._factors, worths, strict=True):
                for factor in factors:
                    part = worth * gaps[factor]
                    for other in set(factors) - {factor}:
                        part *= between[other]
                    parts[self._owners[factor]] += part
        return parts.T
