"""What `effects` found."""

import math
from dataclasses import dataclass, replace

import numpy as np

from tenfold.results.columns import ColumnUse, Provenance
from tenfold.results.finding import Finding
from tenfold.runtime.arrays import Floats


@dataclass(frozen=True)
class EffectTerm:
    """A coefficient on the link's scale: for one `unit` of a number, or against a `reference`.

    `column` is None for the intercept, and "A:B" for an interaction. `rows` counts those of a
    level. `note` says why there is no estimate. `step` is a round change in a number, of about its
    spread, and `per` says it in words. `label` names a product or a part of a spline for people.
    `unadjusted` is the same term in a model without the other inputs.
    """

    column: str | None
    level: str | None = None
    estimate: float | None = None
    std_error: float | None = None
    low: float | None = None
    high: float | None = None
    p_value: float | None = None
    ratio: float | None = None
    ratio_low: float | None = None
    ratio_high: float | None = None
    reference: str | None = None
    rows: int | None = None
    unit: str = ""
    step: float = 1.0
    per: str = ""
    note: str = ""
    label: str = ""
    unadjusted: "EffectTerm | None" = None

    @property
    def name(self) -> str:
        if self.column is None:
            return "(intercept)"
        return self.column if self.level is None else f"{self.column} = {self.level}"

    @property
    def title(self) -> str:
        return self.label or self.name

    @property
    def shown_per(self) -> str:
        """`per`, if tables give the ratio for a `step`: one unit is far too little or too much."""
        return "" if self.ratio is None or 0.1 <= self.step <= 10 else self.per


def bounds_of(term: EffectTerm, step: float = 1.0) -> Floats:
    """Return the estimate and its limits for a change of `step`, as ratios if there are any."""
    bounds = step * np.array([term.estimate, term.low, term.high], dtype=float)
    with np.errstate(over="ignore"):
        return bounds if term.ratio is None else np.exp(bounds)


def with_interval(term: EffectTerm, step: float | None = None) -> tuple[str, str]:
    """Write an estimate and its interval, in enough digits to tell the limits apart.

    >>> with_interval(EffectTerm("x", estimate=1234.5, low=969.0, high=1500.0))
    ('1,234', '(969 to 1,500)')
    """
    values = bounds_of(term, step or (term.step if term.shown_per else 1.0)).tolist()
    has_interval = term.low is not None
    width = values[2] - values[1] if has_interval else abs(values[0])
    finest = min(width, np.nanmax(np.abs(values), initial=0) / 10)
    decimals = 1 - math.floor(math.log10(finest)) if 0 < finest < math.inf else 99

    def write(value: float) -> str:
        is_ratio = term.ratio is not None
        if is_ratio and value in (0, math.inf):
            return ">1e+308" if value else "<1e−308"
        places = max(decimals, 2 - (value >= 10) - (value >= 100) if is_ratio else 0)
        if places > 9 or abs(value) >= (1e6 if is_ratio else 1e15) or (is_ratio and value < 0.05):
            return f"{value:.{3 if width > abs(value) / 20 else 8}g}".replace("-", "−")
        return f"{value:,.{places}f}".replace("-", "−")

    size, low, high = map(write, values)
    return size, f"({low} to {high})" if has_interval else ""


def formatted(term: EffectTerm) -> str:
    """Write a term's cell of a paper's table."""
    if term.note:
        return term.note
    numbers = " ".join(with_interval(term)).strip()
    return f"{numbers} per {term.per}" if term.shown_per else numbers


@dataclass(frozen=True)
class AverageEffect:
    """The effect of an input that is curved or interacts, as a `term` averaged over the rows.

    A row's own effect `depends_on` some inputs, and lies from `least` to `most` in nine rows of
    ten, on the term's scale. `joint_p_value` tests all the terms that the input has a part in.
    """

    term: EffectTerm
    depends_on: tuple[str, ...]
    least: float
    most: float
    joint_p_value: float | None


def spread_of(average: AverageEffect) -> str:
    """Write where most rows' own effects lie, or nothing if they are all alike."""
    term = replace(average.term, low=average.least, high=average.most)
    return with_interval(term, term.step)[1].strip("()") if average.least < average.most else ""


@dataclass(frozen=True)
class JointTest:
    """The test that all `df` terms of a column are zero. `statistic` is its chi-square."""

    column: str
    df: int
    statistic: float
    p_value: float


@dataclass(frozen=True, eq=False)
class CurvedRelation:
    """The mean of a column in each of its ranges, with the fitted line and the data there.

    Both are on the link's scale, with the other inputs held equal.
    """

    column: str
    places: Floats
    line: Floats
    observed: Floats
    is_date: bool


@dataclass(frozen=True, eq=False)
class RowDiagnostics:
    """Some rows of a fit, with the most influential first. `residuals` are Pearson's."""

    names: list[str]
    fitted: Floats
    residuals: Floats
    leverage: Floats
    cooks_distances: Floats


@dataclass(frozen=True, eq=False)
class ResidualRanges:
    """In each range of the fitted value: its mean, the mean residual, and two standard errors."""

    fitted: Floats
    residuals: Floats
    margins: Floats


@dataclass(frozen=True, repr=False, eq=False)
class EffectsResult:
    """`ratio` is "odds", "rate" or None. `outcome` is the target, with its positive class if any.

    `errors` is classical, quasi_poisson, quasi_binomial, robust, serial or clustered, and `method`
    says what was done and why. `group` is a column, or a list of several. `explained` is R², or for
    the other families the share of the deviance. `main_terms` are the `averages`, and the `terms`
    that none of those stands for.
    """

    target: str
    positive: str | None
    outcome: str
    family: str
    ratio: str | None
    level: float
    verdict: list[str]
    terms: list[EffectTerm]
    averages: list[AverageEffect]
    main_terms: list[EffectTerm]
    joint_tests: list[JointTest]
    errors: str
    firth: bool
    method: list[str]
    weights_are: str | None
    group: str | list[str] | None
    n_groups: int | None
    dispersion: float | None
    explained: float
    aic: float | None
    rows_read: int
    rows: int
    missing: dict[str, int]
    curves: list[CurvedRelation]
    diagnostics: RowDiagnostics
    residual_ranges: ResidualRanges
    columns: list[ColumnUse]
    findings: list[Finding]
    provenance: Provenance

    def term(self, column: str | None, level: str | None = None) -> EffectTerm:
        """Return a number's term, or a category's for one level; None gives the intercept."""
        return {(term.column, term.level): term for term in self.terms}[column, level]
