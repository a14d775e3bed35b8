"""Exact Shapley values of scores that are sums over the columns."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from tenfold.base.matrices import marked
from tenfold.inference.encoder.layout import Layout
from tenfold.inference.encoder.rows import TableRows
from tenfold.inference.linear import Linear, Projection, spreads
from tenfold.inference.reasons.background import Background
from tenfold.inference.reasons.features import Features, word_owners
from tenfold.runtime.arrays import Floats, Matrix

if TYPE_CHECKING:
    from tenfold.inference.bayes import BayesTables

# Stands for the logarithm of a share of 0.
_IMPOSSIBLE = -1e4


class LinearParts:
    """A feature's part is its coefficient times its distance from its mean."""

    def __init__(self, form: Linear, features: Features, background: Background) -> None:
        self._coefficients, self._means = form.coefficients, features.means(background)
        self._owners = features.owners
        self._to_columns = marked(features.owners[:, None], len(background.shares))
        self.base = form.scores(self._means[None])[0]

    def parts(self, features: Matrix, slopes: Floats) -> Floats:
        if not sparse.issparse(features):
            return ((features - self._means) * (slopes @ self._coefficients)) @ self._to_columns
        cells = sparse.coo_array(features)
        pairs = zip(slopes.T, self._coefficients, strict=True)
        cells.data = cells.data * sum(slope[cells.row] * own[cells.col] for slope, own in pairs)
        average = (self._coefficients * self._means) @ self._to_columns
        return (cells @ self._to_columns).toarray() - slopes @ average


def unprojected(form: Linear, projections: Sequence[Projection]) -> Linear:
    """Return the one linear map that the projections and then `form` amount to."""
    for step in reversed(projections):
        scale = spreads(step.variances) if step.whiten and step.variances is not None else 1.0
        coefficients = (form.coefficients / scale) @ step.axes
        form = Linear(coefficients, form.intercepts - coefficients @ step.mean, form.link)
    return form


def bayes_as_linear(form: "BayesTables", layout: Layout) -> tuple[Features, Linear]:
    """The log posterior is linear in levels, words, and each number's presence, size and square."""
    # Numba is slow to import.
    from tenfold.inference.bayes import numbers_and_codes, one_hot, plain_measures

    centre, unit = form.means.mean(axis=0), spreads(form.variances.max(axis=0))
    means, is_used = (form.means - centre) / unit, form.variances > 0
    gains = is_used * (unit / spreads(form.variances)) ** 2 / 2
    norms = is_used * np.log(np.sqrt(2 * np.pi) * spreads(form.variances))

    def features(rows: TableRows) -> Matrix:
        numbers, codes, sizes = numbers_and_codes(rows)
        x = np.nan_to_num((numbers - centre) / unit)
        blocks = [sparse.csr_array(np.hstack([~np.isnan(numbers), x, x**2])), one_hot(codes, sizes)]
        return sparse.hstack(blocks + [text.words.apply(rows) for text in form.texts], format="csr")

    place = {name: position for position, name in enumerate(layout.names)}
    owners = [place[layout.measures[i].column.name] for i in plain_measures(layout)] * 3
    owners += [place[column.name] for column in layout.categories for _ in column.levels]
    owners += word_owners([text.words for text in form.texts], layout)
    logs = np.hstack([form.log_shares, *(text.log_shares for text in form.texts)])
    numbers = [-gains * means**2 - norms, 2 * gains * means, -gains]
    coefficients = np.hstack([*numbers, np.maximum(logs, _IMPOSSIBLE)])
    linear = Linear(coefficients, np.maximum(form.log_priors, -1e100), "softmax")
    return Features(features, np.array(owners)), linear
