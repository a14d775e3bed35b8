"""The covariance of a fit's coefficients under each assumption, and the tests that follow from it.

References
----------
MacKinnon and White (1985), Some heteroskedasticity-consistent covariance matrix estimators with
improved finite sample properties, for HC3.
Liang and Zeger (1986), Longitudinal data analysis using generalized linear models.
Carter, Schnepel and Steigerwald (2017), Asymptotic behavior of a t-test robust to cluster
heterogeneity, for the effective number of groups.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from tenfold.models.glm.fitting import BLOCK_ROWS, GlmFit
from tenfold.runtime.arrays import Floats, Ints
from tenfold.runtime.threads import row_blocks, thread_map

# Beyond this leverage a row is fitted exactly, so its residual says nothing of its variance.
EXACTLY_FITTED = 1 - 1e-8


@dataclass(frozen=True)
class Covariance:
    """`df` holds each coefficient's degrees of freedom, infinite for a normal distribution."""

    matrix: Floats
    df: Floats

    @property
    def errors(self) -> Floats:
        return np.sqrt(self.matrix.diagonal())

    def of(self, contrasts: Floats) -> "Covariance":
        """Return that of weighted sums of the coefficients, one for each row of `contrasts`.

        A sum has the degrees of freedom of its least certain coefficient.
        """
        used = np.flatnonzero(contrasts.any(axis=0))
        weights = contrasts[:, used]
        df = np.where(weights != 0, self.df[used], np.inf).min(axis=1)
        return Covariance(weights @ self.matrix[np.ix_(used, used)] @ weights.T, df)

    def joint_test(self, estimates: Floats) -> tuple[float, float]:
        """Return Wald's chi-square for these all being zero, and p. Too few groups give NaN."""
        errors = self.errors
        if not errors.all():
            return np.nan, np.nan
        correlation = self.matrix / errors / errors[:, None]
        z = estimates / errors
        solved, _, rank, _ = np.linalg.lstsq(correlation, z, rcond=1e-11)
        wald = float(z @ solved) if rank == len(z) else np.nan
        return wald, joint_p_value(wald, self.df)


def joint_p_value(statistic: float, df: Floats) -> float:
    """Refer a chi-square to F, given the degrees of freedom of each coefficient that it tests."""
    if np.isinf(df.mean()):
        return float(special.chdtrc(len(df), statistic))
    return float(special.fdtrc(len(df), df.mean(), statistic / len(df)))


def dispersion(fit: GlmFit, df: float) -> float:
    """Return Pearson's estimate; in a linear model, the variance of the noise."""
    return float(fit.pearson @ fit.pearson / df)


def model_covariance(fit: GlmFit, df: float = np.inf) -> Covariance:
    """Trust the family's variance. With finite `df`, trust it up to an estimated factor."""
    root, scale = fit.solve.root, 1.0 if np.isinf(df) else dispersion(fit, df)
    return Covariance(scale * root @ root.T, np.full(len(root), df))


def robust_covariance(fit: GlmFit, counts: Floats | float = 1.0) -> Covariance:
    """Let each row have its own variance (HC3). A row may stand for `counts` equal ones."""
    df = np.broadcast_to(counts, fit.scores.shape).sum() - fit.rank
    leverage = fit.leverage / counts
    sizes = np.where(
        leverage < EXACTLY_FITTED,
        fit.scores / np.sqrt(counts) / (1 - np.minimum(leverage, EXACTLY_FITTED)),
        np.sqrt(dispersion(fit, df) * fit.solve.weights),
    )

    def of_blocks(blocks: list[slice]) -> Floats:
        parts = (fit.solve.whitened(fit.data.X[rows]) * sizes[rows, None] for rows in blocks)
        return np.asarray(sum(part.T @ part for part in parts))

    blocks, root = row_blocks(len(sizes), BLOCK_ROWS), fit.solve.root
    meat = sum(thread_map(of_blocks, [blocks[start::8] for start in range(min(8, len(blocks)))]))
    return sandwich(fit, root @ meat @ root.T, np.full(len(root), float(df)))


def clustered_covariance(fit: GlmFit, groups: Ints, df_residual: float) -> Covariance:
    """Let the rows of a group, numbered from 0, go together in any way (CR1).

    A coefficient that rests on few of the groups gets as few degrees of freedom.
    """
    n_rows, n_groups, root = len(groups), int(groups.max()) + 1, fit.solve.root
    order = np.argsort(groups, kind="stable")
    totals, shares = np.zeros((2, n_groups, len(root)))
    for block in row_blocks(n_rows, BLOCK_ROWS):
        rows = order[block]
        pulls, present = fit.solve.whitened(fit.data.X[rows]) @ root.T, groups[rows]
        span = slice(present[0], present[-1] + 1)
        totals[span] += group_sums(pulls * fit.scores[rows, None], present - present[0])
        shares[span] += group_sums(pulls**2 * fit.solve.weights[rows, None], present - present[0])
    effective = 1 / ((shares / shares.sum(axis=0)) ** 2).sum(axis=0)
    correction = n_groups / (n_groups - 1) * (df_residual + fit.rank - 1) / df_residual
    return sandwich(fit, correction * totals.T @ totals, np.maximum(effective - 1, 1.0))


def group_intercepts(fit: GlmFit, groups: Ints) -> list[int]:
    """Where each group has its own intercept, return the coefficients that rest on one group.

    A group's residuals then sum to zero, so clustered errors say nothing about these.
    """
    if fit.rank <= groups.max():
        return []
    columns = enumerate(fit.data.X.T, 1)
    places = [place for place, values in columns if np.ptp(groups[values != 0]) == 0]
    return [0, *places] if len(places) >= groups.max() else []


def group_sums(values: Floats, groups: Ints) -> Floats:
    members = sparse.csc_array((np.ones(len(groups)), groups, np.arange(len(groups) + 1)))
    return members @ values


def sandwich(fit: GlmFit, matrix: Floats, df: Floats) -> Covariance:
    if fit.is_firth:
        # Separated rows have almost no residuals, which a sandwich would take for certainty.
        shortfall = model_covariance(fit).matrix.diagonal() - matrix.diagonal()
        matrix = matrix + np.diag(np.maximum(shortfall, 0))
    return Covariance(matrix, df)
