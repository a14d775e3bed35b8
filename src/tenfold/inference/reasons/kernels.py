"""The parts of a sum of Gaussian kernels, in a few matrix products.

Each kernel value is a product over the columns, and so is its mean over the background. The
difference of the two is shared out in proportion to the logarithms of the columns' factors. That
agrees with the Shapley values to second order, at about the cost of two predictions.

References
----------
Ang (2005), The LMDI approach to decomposition analysis.
"""

from typing import NamedTuple

import numpy as np

from tenfold.base.matrices import dense, marked
from tenfold.inference.reasons.background import Background
from tenfold.inference.reasons.features import Features
from tenfold.runtime.arrays import Floats, Matrix
from tenfold.runtime.threads import row_blocks

_BLOCK_CELLS = 2**16


class KernelSum(NamedTuple):
    """Score k is `intercepts[k]` + sum_s `coefs[k, s]` exp(-`gamma` |x - `centres[s]`|^2)."""

    gamma: float
    centres: Floats
    coefs: Floats
    intercepts: Floats


def log_kernel(gamma: float, rows: Floats, centres: Floats) -> Floats:
    middle = centres.mean(axis=0)
    rows = rows - middle
    centres = centres - middle
    logs = rows @ (2 * gamma * centres).T
    logs -= gamma * np.square(rows).sum(axis=1, keepdims=True)
    logs -= gamma * np.square(centres).sum(axis=1)
    return logs


class KernelParts:
    def __init__(self, form: KernelSum, features: Features, background: Background) -> None:
        self._form = form
        self._to_columns = marked(features.owners[:, None], len(background.shares))
        cells = dense(features.of(background.rows))
        # The logarithm of each column's mean factor, for each centre.
        self._log_means = np.zeros((len(form.centres), len(background.shares)))
        for column in np.unique(features.owners):
            is_own = features.owners == column
            shares = background.shares[column]
            logs = log_kernel(form.gamma, cells[shares > 0][:, is_own], form.centres[:, is_own])
            top = logs.max(axis=0)
            self._log_means[:, column] = top + np.log(shares[shares > 0] @ np.exp(logs - top))
        self._log_average = self._log_means.sum(axis=1)
        self.base = form.coefs @ np.exp(self._log_average) + form.intercepts

    def parts(self, features: Matrix, slopes: Floats) -> Floats:
        gamma, centres, coefs, _ = self._form
        rows = dense(features)
        terms = np.hstack([centres, centres**2, self._log_means, np.ones((len(centres), 1))])
        sums = np.empty((len(rows), terms.shape[1]))
        for block in row_blocks(len(rows), max(_BLOCK_CELLS // len(centres), 64)):
            logs = log_kernel(gamma, rows[block], centres)
            # The logarithmic mean of each kernel value and its average, times its coefficient.
            weights = np.exp(logs) - np.exp(self._log_average)
            logs -= self._log_average
            np.divide(weights, logs, out=weights, where=logs != 0)
            weights *= np.dot(slopes[block], coefs)
            sums[block] = weights @ terms
        width = centres.shape[1]
        linear, squares, means, totals = np.split(sums, [width, 2 * width, -1], axis=1)
        return -gamma * (rows**2 * totals - 2 * rows * linear + squares) @ self._to_columns - means
