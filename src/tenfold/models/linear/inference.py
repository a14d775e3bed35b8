"""Standard errors, tests and intervals for a least-squares fit."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse, special

from tenfold.base.inputs import check_number
from tenfold.base.moments import Factor
from tenfold.base.validation import check_array
from tenfold.models.linear.rank import LeastSquares
from tenfold.runtime.arrays import Floats, Matrix


@dataclass(frozen=True)
class Evidence:
    """What a fit keeps so that it can be summarised without its rows."""

    solution: LeastSquares
    n_rows: int
    weight: float
    mean: Floats
    has_intercept: bool
    residual_squares: Floats
    total_squares: Floats

    @classmethod
    def of(cls, factor: Factor, solution: LeastSquares, *, has_intercept: bool) -> "Evidence":
        columns, targets = np.hsplit(factor.scatter, [factor.n_features])
        with np.errstate(over="ignore"):
            residual = np.sum((targets - columns @ solution.coef) ** 2, axis=0)
            total = np.sum(targets**2, axis=0)
        return cls(
            solution, factor.n_rows, factor.weight, factor.mean, has_intercept, residual, total
        )

    @property
    def df_residual(self) -> int:
        return self.n_rows - self.solution.rank - self.has_intercept

    def leverage(self, X: Floats) -> Floats:
        """Return the variance of the fitted value at each row, over the residual variance."""
        spread = self.solution.spread
        distances = np.sum(((X - self.mean[: len(spread)]) @ spread) ** 2, axis=1)
        return distances + self.has_intercept / self.weight


@dataclass(frozen=True, repr=False, eq=False)
class CoefficientTable:
    """Estimates with their t tests. `intervals` has a lower and an upper limit for each."""

    coefficients: Floats
    standard_errors: Floats
    t_values: Floats
    p_values: Floats
    intervals: Floats


def coefficient_table(
    coef: Floats, errors: Floats, df: Floats | int, level: float
) -> CoefficientTable:
    """`df` gives the degrees of freedom of all the coefficients, or of each."""
    margins = _t_quantile(level, df) * errors
    with np.errstate(divide="ignore", invalid="ignore"):
        t_values = coef / errors
    p_values = 2 * special.stdtr(df, -np.abs(t_values))
    intervals = np.column_stack([coef - margins, coef + margins])
    return CoefficientTable(coef, errors, t_values, p_values, intervals)


@dataclass(frozen=True, repr=False, eq=False)
class RegressionSummary(CoefficientTable):
    """A coefficient table with its tests, as R's `summary.lm` gives. Print it to read it.

    Arrays have one entry for each of `terms`, the intercept first. `intervals` has a lower and an
    upper limit for each, at `level`. The data cannot tell apart the effects of the columns in a
    group of `dependent_columns`, so their standard errors, tests and intervals are NaN.
    Without an intercept, `r2` and `f` compare the fit with zero instead of with the mean.
    """

    terms: list[str]
    level: float
    r2: float
    adjusted_r2: float
    sigma: float
    sse: float
    f: float
    f_p_value: float
    df_model: int
    df_residual: int
    dependent_columns: list[list[str]]
    _evidence: Evidence = field(kw_only=True)

    def confidence_interval(self, X: Matrix, level: float | None = None) -> Floats:
        """Return (fit, lower, upper) for the mean response at each row."""
        return self._interval(X, level, noise=0.0)

    def prediction_interval(self, X: Matrix, level: float | None = None) -> Floats:
        """Return (fit, lower, upper) for one new observation, of weight 1, at each row."""
        return self._interval(X, level, noise=1.0)

    def _interval(self, X: Matrix, level: float | None, noise: float) -> Floats:
        has_intercept = self._evidence.has_intercept
        names = self.terms[has_intercept:]
        columns = list(getattr(X, "columns", names))
        if columns != names and set(columns) == set(names):
            X = X[names]
        X = check_array(X.toarray() if sparse.issparse(X) else X, dtype=np.float64, input_name="X")
        if X.shape[1] != len(names):
            raise ValueError(f"X has {X.shape[1]} columns, but the fit has {len(names)}.")
        fit = X @ self.coefficients[has_intercept:] + has_intercept * self.coefficients[0]
        quantile = _t_quantile(self.level if level is None else level, self.df_residual)
        margin = quantile * self.sigma * np.sqrt(self._evidence.leverage(X) + noise)
        return np.column_stack([fit, fit - margin, fit + margin])

    def __repr__(self) -> str:
        percent = f"{100 * self.level:g}%"
        table = [["", "Estimate", "Std. error", "t", "p", f"{percent} low", f"{percent} high"]]
        numbers = [self.coefficients, self.standard_errors, self.t_values, self.p_values]
        for term, row in zip(self.terms, np.column_stack([*numbers, self.intervals]), strict=True):
            cells = list(map(_format, row, [5, 4, 4, 3, 5, 5]))
            table.append([_printable(term), *cells[:3], _format_p(row[3]), *cells[4:]])
        first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
        lines = [
            "  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in table
        ]
        lines += [
            "",
            f"Residual standard error {_format(self.sigma)} "
            f"on {self.df_residual} degrees of freedom",
            f"R-squared {_format(self.r2)}, adjusted {_format(self.adjusted_r2)}",
            f"F {_format(self.f)} on {self.df_model} and {self.df_residual} degrees of freedom, "
            f"p {_format_p(self.f_p_value)}",
        ]
        for group in self.dependent_columns:
            problem = "Linearly dependent" if len(group) > 1 else "Constant"
            lines.append(f"{problem}, so not tested: {', '.join(map(_printable, group))}")
        return "\n".join(lines)


def summarise_fit(
    evidence: Evidence, names: list[str], level: float, target: int
) -> RegressionSummary:
    """Work out the table for one target, assuming independent normal errors of equal variance."""
    solution, df_residual = evidence.solution, evidence.df_residual
    width = len(names)
    sse, total = evidence.residual_squares[target], evidence.total_squares[target]
    sigma = np.sqrt(sse / df_residual)
    terms, coef = names, solution.coef[:, target]
    errors = sigma * np.hypot.reduce(solution.spread, axis=1, initial=0.0)
    errors[[column for group in solution.dependent for column in group]] = np.nan
    if evidence.has_intercept:
        terms = ["(Intercept)", *names]
        coef = np.r_[evidence.mean[width + target] - evidence.mean[:width] @ coef, coef]
        errors = np.r_[sigma * np.sqrt(evidence.leverage(np.zeros((1, width)))), errors]
    with np.errstate(divide="ignore", invalid="ignore"):
        unexplained = sse / total
        f = max(total - sse, 0.0) / np.float64(solution.rank) / sigma**2
    return RegressionSummary(
        **vars(coefficient_table(coef, errors, df_residual, level)),
        terms=terms,
        level=level,
        r2=float(1 - unexplained),
        adjusted_r2=float(1 - unexplained * (df_residual + solution.rank) / df_residual),
        sigma=float(sigma),
        sse=float(sse),
        f=float(f),
        f_p_value=float(special.fdtrc(solution.rank, df_residual, f)),
        df_model=solution.rank,
        df_residual=df_residual,
        dependent_columns=[[names[column] for column in group] for group in solution.dependent],
        _evidence=evidence,
    )


def _t_quantile(level: float, degrees: Floats | int) -> Floats:
    level = check_number("level", level, 0, 1, above=True, advice="For 95%, pass level=0.95.")
    return np.asarray(special.stdtrit(degrees, (1 + level) / 2))


def _format(value: Any, digits: int = 4) -> str:
    if 10 ** (digits - 1) <= abs(value) < 1e9:
        return f"{value:.0f}"
    return "-" if np.isnan(value) else f"{value:.{digits}g}"


def _format_p(value: float) -> str:
    return "<1e-300" if value < 1e-300 else _format(value, 3)


def _printable(name: str) -> str:
    return name if name.isprintable() else repr(name)
