"""What a reader must know before trusting a regression's table."""

from collections.abc import Collection, Iterator, Sequence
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
from tenfold.runtime.streams import draw_rows
from tenfold.runtime.wording import counted, listed, quoted
from tenfold.tables.names import name_key
from tenfold.tables.table import as_numbers
from tenfold.workflows.data.groups import group_title
from tenfold.workflows.input_table import InputTable
from tenfold.workflows.regression.design import Design
from tenfold.workflows.regression.estimation import Regression
from tenfold.workflows.regression.factors import are_few_codes
from tenfold.workflows.regression.sample import CompleteRows, RegressionRoles
from tenfold.workflows.regression.terms import columns_of
from tenfold.workflows.regression.uncertainty import Uncertainty, is_exact

_SHOWN_ROWS = 1500
_MOST_NAMED = 5
# With fewer groups than this, clustered intervals hold less often than they say.
_FEW_GROUPS = 15
# With fewer rows than this for each term, or of the rarer class, estimates are unsteady.
_FEW_A_TERM = 5
# This many times the variance makes an interval ten times as wide.
_MOST_INFLATION = 100
# The chance that any of the straight relations is called curved.
_FALSE_CURVES = 0.005
# The textbook limit of Cook's distance, at which one row moves the estimates by about their error.
_INFLUENTIAL = 1
_CURVE_RANGES = 12
_MOST_RESIDUAL_RANGES = 30


def fit_findings(
    regression: Regression, roles: RegressionRoles, rows: CompleteRows, errors: Uncertainty
) -> Iterator[Finding]:
    yield from _dependent_terms(regression)
    yield from _foretold_target(regression, roles)
    yield from _overlapping_inputs(regression)
    yield from _few_rows(regression.fit, errors.counts * rows.trials)
    if rows.groups is not None and (n_groups := rows.groups.max() + 1) < _FEW_GROUPS:
        message = (
            f"With only {n_groups} values of {group_title(roles.group)}, cluster-robust errors are "
            "rough, and the intervals may be too narrow."
        )
        yield Finding("few_groups", message, roles.group, serious=True)


def _dependent_terms(regression: Regression) -> Iterator[Finding]:
    terms = [regressor.term for regressor in regression.columns]
    groups = [[terms[place] for place in group] for group in regression.dependence.groups]
    if alone := [group[0] for group in groups if len(group) == 1]:
        names = listed(term.name for term in alone)
        message = f"No effect can be estimated for {names}: it does not vary in the rows in use."
        yield Finding("constant_term", message, columns_of(alone))
    for columns in (columns_of(group) for group in groups if len(group) > 1):
        message = (
            f"{listed(columns, 10)} are linearly dependent: some follow exactly from the others, "
            "so their separate effects cannot be told apart and get no numbers. The other terms "
            f"are adjusted for them. Leave one out with {option('drop')}, or merge rare levels."
        )
        yield Finding("dependent_columns", message, columns, serious=True)


def _foretold_target(regression: Regression, roles: RegressionRoles) -> Iterator[Finding]:
    fit = regression.fit
    if fit.is_firth:
        columns = columns_of(regression.fitted[place].term for place in fit.separating)
        message = (
            f"{listed(columns)} can foretell {quoted(roles.target)} exactly in "
            "some rows (separation), so ordinary estimates would be infinite. These are Firth's "
            "finite ones; the size of such an effect is rough."
        )
        yield Finding("separation", message, columns, serious=True)
    # Shares of trials have a known variance, so their tests need no residuals.
    if is_exact(fit) and not roles.trials:
        message = (
            f"The inputs give {quoted(roles.target)} exactly, so the tests mean nothing. If one "
            f"was computed from it, leave that out with {option('drop')}."
        )
        yield Finding("exact_fit", message, (roles.target,), serious=True)


def _overlapping_inputs(regression: Regression) -> Iterator[Finding]:
    is_inflated = regression.fit.solve.inflation > _MOST_INFLATION
    overlapping = list(compress(regression.fitted, is_inflated))
    # A product or a curve always overlaps its own inputs, and a level the other levels.
    if any(len(own.factors) > 1 or own.factors[0].kind == "curve" for own in overlapping):
        return
    columns = columns_of(own.term for own in overlapping if own.is_number)
    if len(columns) > 1:
        message = (
            f"{listed(columns, 10)} nearly follow from the other inputs, which widens their "
            f"intervals at least tenfold. Leaving some out with {option('drop')} would narrow them."
        )
        yield Finding("nearly_dependent_columns", message, columns)


def _few_rows(fit: GlmFit, counts: Floats) -> Iterator[Finding]:
    family = fit.data.family
    support = counts.sum()
    what = "rows"
    if family is BINOMIAL:
        support = min(counts @ fit.data.y, counts @ (1 - fit.data.y))
        what = "rows of the rarer class"
    if support < _FEW_A_TERM * (fit.rank - 1):
        message = (
            f"{support:,.0f} {what} are few for {counted(fit.rank - 1, 'term')}, so the estimates "
            f"are unsteady. Choose fewer inputs with {option('only')}."
        )
        yield Finding("few_rows", message, serious=family is not GAUSSIAN)


def code_findings(design: Design, described: Collection[str]) -> Iterator[Finding]:
    """Point out slopes of what may be codes, except in the columns whose kind the user gave."""
    spared = set(map(name_key, described))
    for regressor in design.regressors:
        name = str(regressor.term.column)
        if not regressor.is_number or regressor.term.unit or name_key(name) in spared:
            continue
        if are_few_codes(regressor.values()):
            message = (
                f"{quoted(name)} holds a few small whole numbers, and got one slope. If they are "
                f"codes, pass {option('kind', {name: 'category'})} to compare them."
            )
            yield Finding("integer_codes", message, (name,))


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
    fitted = regression.fitted
    checked = regression.checked
    places = [place for place, own in enumerate(fitted) if own.is_number and own.term.per]
    if not places or is_exact(fit):
        return []
    p_values = checks.curvature_p(fit, places, checked, errors.blocks)
    weights = fit.solve.weights[checked]
    curves = []
    n_curved = np.count_nonzero(p_values * len(places) < _FALSE_CURVES)
    for order in np.argsort(p_values)[:n_curved]:
        place = places[order]
        cells = rows.frame[str(fitted[place].term.column)]
        x = fit.data.X[checked, place]
        line = fit.coef[1 + place] * (x - fit.solve.centre[place])
        parts = as_numbers(cells)[checked], line, line + fit.scores[checked] / weights
        _, across, line, observed = _range_means(x, _CURVE_RANGES, weights, *parts)
        curves.append(
            CurvedRelation(cells.name, across, line, observed, cells.dtype == pl.Datetime)
        )
    return curves


def curve_findings(
    curves: Sequence[CurvedRelation], regression: Regression, has_formula: bool
) -> Iterator[Finding]:
    if not (names := tuple(curve.column for curve in curves)):
        return
    name = names[0]
    n_terms = sum(own.inputs == {name} for own in regression.columns)
    spline = f"bs({name if name.isidentifier() else f'`{name}`'}, 5)"
    remedy = f"In {option('formula')}, replace its terms with a spline such as {spline}."
    if n_terms > 1:
        message = f"The relation with {listed(names)} bends more than its terms allow. {remedy}"
    else:
        if not has_formula:
            square = option("interaction", f"{name}:{name}")
            remedy = f"Add its square with {square}, or use {spline} in {option('formula')}."
        message = (
            f"The relation with {listed(names)} is clearly curved, so one slope is only an "
            f"average. {remedy}"
        )
    yield Finding("curved_relation", message, names, serious=True)


def residual_ranges(regression: Regression, errors: Uncertainty) -> ResidualRanges:
    fit = regression.fit
    checked = regression.checked
    fitted = fit.mean[checked]
    weights = fit.data.weights[checked]
    variances = fit.data.family.variance(fitted) * (errors.dispersion or 1.0)
    count = int(np.clip(np.sqrt(len(checked)), 2, _MOST_RESIDUAL_RANGES))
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
    shown = np.r_[top, np.setdiff1d(draw_rows(len(distances), _SHOWN_ROWS), top)]
    names = source.row_names(rows.positions[top])
    if (count := np.count_nonzero(distances[top] > _INFLUENTIAL)) and not is_exact(fit):
        message = (
            f"Row {', '.join(names[:count])} alone moves the estimates far (Cook's distance "
            f"{distances.max():.3g}). Check it for errors."
        )
        source.log.add([Finding("influential_rows", message, serious=True)])
    parts = fit.mean, fit.pearson, fit.leverage, distances
    return RowDiagnostics(names, *(part[shown] for part in parts))
