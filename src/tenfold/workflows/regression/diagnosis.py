"""What a reader must know before trusting a regression's table."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np
import polars as pl

from tenfold.models.glm import checks
from tenfold.models.glm.families import BINOMIAL, GAUSSIAN
from tenfold.models.glm.fitting import GlmFit
from tenfold.results.effects import CurvedRelation, ResidualRanges, RowDiagnostics
from tenfold.results.finding import Finding
from tenfold.runtime.arrays import Floats
from tenfold.runtime.options import option
from tenfold.runtime.wording import counted, listed, quoted
from tenfold.workflows.data.groups import group_title
from tenfold.workflows.input_table import InputTable, as_numbers, draw_rows
from tenfold.workflows.regression.estimation import Regression
from tenfold.workflows.regression.sample import CompleteRows, RegressionRoles
from tenfold.workflows.regression.terms import columns_of
from tenfold.workflows.regression.uncertainty import Uncertainty, is_exact

_SHOWN_ROWS = 1500
_MOST_NAMED = 5
_FEW_GROUPS = 15
_FEW_A_TERM = 5
_MOST_INFLATION = 100
# The chance that any of the straight relations is called curved.
_FALSE_CURVES = 0.005


def fit_findings(
    regression: Regression, roles: RegressionRoles, rows: CompleteRows, errors: Uncertainty
) -> Iterator[Finding]:
    fit = regression.fit
    terms = regression.terms
    family = fit.data.family
    y = fit.data.y
    if fit.is_firth:
        columns = columns_of([terms[place] for place in fit.separating])
        message = (
            f"{listed(columns)} can foretell {quoted(roles.target)} exactly in "
            "some rows (separation), so ordinary estimates would be infinite. These are Firth's "
            "finite ones; the size of such an effect is rough."
        )
        yield Finding("separation", message, columns, serious=True)
    if is_exact(fit):
        message = (
            f"The inputs give {quoted(roles.target)} exactly, so the tests mean nothing. If one "
            f"was computed from it, leave that out with {option('drop')}."
        )
        yield Finding("exact_fit", message, (roles.target,), serious=True)
    # A product always overlaps its factors, and a level the other levels.
    overlapping = list(compress(terms, fit.solve.inflation > _MOST_INFLATION))
    columns = columns_of([term for term in overlapping if term.level is None])
    if len(columns) > 1 and all(name in rows.frame for name in columns_of(overlapping)):
        message = (
            f"{listed(columns, 10)} nearly follow from the other inputs, which widens their "
            f"intervals at least tenfold. Leaving some out with {option('drop')} would narrow them."
        )
        yield Finding("nearly_dependent_columns", message, columns)
    counts = np.broadcast_to(errors.counts, y.shape)
    support = counts.sum()
    what = "rows"
    if family is BINOMIAL:
        support = min(counts @ y, counts @ (1 - y))
        what = "rows of the rarer class"
    if support < _FEW_A_TERM * (fit.rank - 1):
        message = (
            f"{support:,.0f} {what} are few for {counted(fit.rank - 1, 'term')}, so the estimates "
            f"are unsteady. Choose fewer inputs with {option('only')}."
        )
        yield Finding("few_rows", message, serious=family is not GAUSSIAN)
    if rows.groups is not None and (n_groups := rows.groups.max() + 1) < _FEW_GROUPS:
        message = (
            f"With only {n_groups} values of {group_title(roles.group)}, cluster-robust errors are "
            "rough, and the intervals may be too narrow."
        )
        yield Finding("few_groups", message, roles.group, serious=True)
    is_low = y.min() == 0 and y.mean() < min(30, y.max() / 3)
    if family is GAUSSIAN and is_low and np.all(y % 1 == 0):
        message = (
            f"{quoted(roles.target)} looks like a count. For rate ratios, use "
            f"{option('family', 'poisson')}."
        )
        yield Finding("count_target", message, (roles.target,))


def _range_means(by: Floats, count: int, weights: Floats, *values: Floats) -> list[Floats]:
    """Cut rows into ranges of `by`. Return each range's weight, then the weighted means."""
    ranges = np.unique(np.quantile(by, np.arange(1, count) / count)).searchsorted(by)
    totals = np.bincount(ranges, weights).astype(float)
    sums = (np.bincount(ranges, weights * each)[totals > 0] for each in values)
    return [totals[totals > 0], *(each / totals[totals > 0] for each in sums)]


def find_curves(
    regression: Regression, rows: CompleteRows, errors: Uncertainty
) -> list[CurvedRelation]:
    """Return the numbers and dates whose relation clearly bends, the clearest first."""
    fit = regression.fit
    terms = regression.terms
    checked = regression.checked
    places = [i for i, term in enumerate(terms) if term.per and str(term.column) in rows.frame]
    if not places or is_exact(fit):
        return []
    p_values = checks.curvature_p(fit, places, checked, errors.blocks)
    weights = fit.solve.weights[checked]
    curves = []
    n_curved = np.count_nonzero(p_values * len(places) < _FALSE_CURVES)
    for order in np.argsort(p_values)[:n_curved]:
        place = places[order]
        cells = rows.frame[str(terms[place].column)]
        x = fit.data.X[checked, place]
        line = fit.coef[1 + place] * (x - fit.solve.centre[place])
        parts = as_numbers(cells)[checked], line, line + fit.scores[checked] / weights
        _, across, line, observed = _range_means(x, 12, weights, *parts)
        curves.append(
            CurvedRelation(cells.name, across, line, observed, cells.dtype == pl.Datetime)
        )
    return curves


def curve_findings(curves: Sequence[CurvedRelation]) -> Iterator[Finding]:
    if names := tuple(curve.column for curve in curves):
        message = (
            f"The relation with {listed(names)} is clearly curved, so one slope is only an "
            "average. Use a logarithm or ranges of it, or add its square with "
            f"{option('interaction', f'{names[0]}:{names[0]}')}."
        )
        yield Finding("curved_relation", message, names, serious=True)


def residual_ranges(regression: Regression, errors: Uncertainty) -> ResidualRanges:
    fit = regression.fit
    checked = regression.checked
    fitted = fit.mean[checked]
    weights = fit.data.weights[checked]
    variances = fit.data.family.variance(fitted) * (errors.dispersion or 1.0)
    count = int(np.clip(np.sqrt(len(checked)), 2, 30))
    parts = fitted, fit.data.y[checked] - fitted, variances
    totals, fitted, residuals, variances = _range_means(fitted, count, weights, *parts)
    return ResidualRanges(fitted, residuals, 2 * np.sqrt(variances / totals))


def row_diagnostics(
    source: InputTable, fit: GlmFit, rows: CompleteRows, errors: Uncertainty
) -> RowDiagnostics:
    """Return the most influential rows and a sample of the rest, and note any that dominate."""
    distances = checks.cooks_distances(fit, errors.dispersion or 1.0, errors.counts)
    top = np.argpartition(-distances, min(_MOST_NAMED, len(distances) - 1))[:_MOST_NAMED]
    top = top[np.argsort(-distances[top], kind="stable")]
    shown = np.r_[top, np.setdiff1d(draw_rows(len(distances), _SHOWN_ROWS, seed=0), top)]
    names = source.row_names(rows.positions[top])
    if (count := np.count_nonzero(distances[top] > 1)) and not is_exact(fit):
        message = (
            f"Row {', '.join(names[:count])} alone moves the estimates far (Cook's distance "
            f"{distances.max():.3g}). Check it for errors."
        )
        source.log.add([Finding("influential_rows", message, serious=True)])
    parts = fit.mean, fit.pearson, fit.leverage, distances
    return RowDiagnostics(names, *(part[shown] for part in parts))
