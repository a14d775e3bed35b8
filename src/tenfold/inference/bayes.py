"""The likelihoods of naive Bayes, and the form that multiplies them for a whole table."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tenfold.base.matrices import marked
from tenfold.inference.encoder.layout import Layout
from tenfold.inference.encoder.rows import TableRows
from tenfold.inference.encoder.table import TextForm
from tenfold.inference.form import Form, Unbounded, require, require_shape
from tenfold.inference.links import softmax
from tenfold.runtime.arrays import Floats, Ints, Matrix, readonly
from tenfold.runtime.jit import kernel
from tenfold.runtime.threads import row_blocks, thread_map

_CELLS_PER_BLOCK = 1 << 20


@dataclass(frozen=True, eq=False)
class WordTable:
    words: TextForm
    log_shares: Unbounded


@dataclass(frozen=True, eq=False)
class BayesTables(Form):
    """Each class's normal curve of each number, and its log share of each level and word."""

    log_priors: Unbounded
    means: Floats
    variances: Floats
    log_shares: Unbounded
    texts: tuple[WordTable, ...]

    def check(self) -> None:
        require_shape((None,), log_priors=self.log_priors)
        require_shape((len(self.log_priors), None), means=self.means, shares=self.log_shares)
        require_shape(self.means.shape, variances=self.variances)
        require(np.all(self.variances >= 0), "a variance is negative")
        require(np.isfinite(self.log_priors).any(), "no class is possible")
        for logs in (self.log_priors, self.log_shares, *(text.log_shares for text in self.texts)):
            require(np.all(np.isneginf(logs) | (np.abs(logs) < 1e4)), "a share is out of range")

    def log_likelihood(self, rows: TableRows) -> Floats:
        numbers, codes, sizes = numbers_and_codes(rows)
        require_shape((None, self.means.shape[1]), numbers=numbers)
        total = log_density(numbers, self.means, self.variances)
        if self.log_shares.size:
            total += count_likelihood(one_hot(codes, sizes), self.log_shares)
        for text in self.texts:
            total += count_likelihood(text.words.apply(rows), text.log_shares)
        return total

    def apply(self, rows: TableRows) -> Floats:
        return softmax(with_priors(self.log_likelihood(rows), self.log_priors))


def plain_measures(layout: Layout) -> Ints:
    return np.flatnonzero([own.role in ("value", "hour", "flag") for own in layout.measures])


def numbers_and_codes(rows: TableRows) -> tuple[Floats, Ints, Ints]:
    """Return the numbers and whole dates, each category's codes, and its number of levels."""
    layout, plain = rows.layout, plain_measures(rows.layout)
    codes = rows.slots[rows.rows] - layout.slot_starts[:-1]
    return np.ascontiguousarray(rows.measured(plain).T), codes, np.diff(layout.slot_starts) - 2


def with_priors(likelihoods: Floats, log_priors: Floats) -> Floats:
    """Add the priors, which must survive beside a huge log likelihood that all classes share."""
    if likelihoods.min() < -1e6:
        best = likelihoods[:, log_priors > -np.inf].max(axis=1, keepdims=True)
        with np.errstate(invalid="ignore"):
            likelihoods = np.where(best > -np.inf, likelihoods - best, 0.0)
    return likelihoods + log_priors


def one_hot(codes: Ints, sizes: Ints) -> Matrix:
    """Return CSR rows that mark each code's level. A code outside its column's range marks none."""
    is_known = (codes >= 0) & (codes < sizes)
    return marked(
        np.where(is_known, codes + np.cumsum(sizes) - sizes, -1).astype(np.int32), sizes.sum()
    )


def sum_of_logs(add_up: Callable[[Floats], Floats], table: Floats) -> Floats:
    """Return `add_up(table)`, a linear function of log probabilities, taking 0 * log 0 as 0.

    Classes lie along the first axis of `table`. What no class allows drops out.
    """
    if table.min(initial=0.0) > -np.inf:
        return add_up(table)
    impossible = np.isneginf(table)
    total = add_up(np.where(impossible, 0.0, table))
    total[add_up((impossible & ~impossible.all(axis=0)).astype(float)) > 0] = -np.inf
    return total


def count_likelihood(X: Matrix, table: Floats) -> Floats:
    """Return the log likelihood of rows of counts, shape (n_rows, n_classes)."""
    return sum_of_logs(lambda logs: X @ logs.T, table)


def log_density(X: Floats, means: Floats, variances: Floats) -> Floats:
    """Return the log density of each row under each class, shape (n_rows, n_classes).

    Missing values, and columns of variance 0, add nothing.
    """
    used = variances > 0
    spread = np.sqrt(2 * np.where(used, variances, 1.0))
    model = readonly(means), used / spread, used * np.log(np.sqrt(np.pi) * spread)
    densities = np.empty((len(X), len(means)))
    blocks = row_blocks(len(X), max(16, _CELLS_PER_BLOCK // max(1, means.size)))
    thread_map(lambda rows: _log_density(readonly(X[rows]), *model, densities[rows]), blocks)
    if not np.isfinite(densities).all():
        refuse_infinity(X)
        densities[np.isnan(densities)] = -np.inf
    return densities


def refuse_infinity(values: Floats) -> None:
    if np.isinf(values).any():
        raise ValueError("Input X contains infinity. Replace it with NaN to treat it as missing.")


@kernel(reorder=True, allocates=False)
def _log_density(X: Floats, means: Floats, gains: Floats, log_norms: Floats, out: Floats) -> None:
    for row in range(len(X)):
        for code in range(len(means)):
            total = 0.0
            for column in range(X.shape[1]):
                value = X[row, column]
                distance = (value - means[code, column]) * gains[code, column]
                term = distance * distance + log_norms[code, column]
                total += term if value == value else 0.0
            out[row, code] = -total
