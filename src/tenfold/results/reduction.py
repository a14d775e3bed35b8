"""What `reduce` found."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tenfold.results.columns import ColumnUse, Provenance
from tenfold.results.finding import Finding
from tenfold.runtime.arrays import Floats


@dataclass(frozen=True, eq=False)
class RowMap:
    """Some of `n_rows` rows in two dimensions, shape (n_shown, 2), along the named `axes`.

    `colour_by` holds each row's position in `groups`, or without groups a number to shade by.
    """

    points: Floats
    axes: tuple[str, str]
    n_rows: int
    colour_by: Floats | None = None
    groups: tuple[str, ...] = ()

    @classmethod
    def of(cls, scores: Floats, shares: Floats, *rest: Any) -> Self:
        """Take the first two components, or the only one, with their shares of the variance."""
        names = [f"Component {i + 1} ({share:.0%} of variance)" for i, share in enumerate(shares)]
        points = np.column_stack([scores[:, :2], np.zeros(len(scores))])[:, :2]
        return cls(points, (names[0], names[1] if names[1:] else ""), *rest)


@dataclass(frozen=True)
class ScoreCurve:
    """The cross-validated score of a linear model on the first components, from `rows` rows.

    `enough` is the fewest components within one standard error of the best score.
    """

    metric: str
    counts: list[int]
    scores: list[float]
    std_errors: list[float]
    baseline: float
    enough: int
    rows: int


@dataclass(frozen=True, repr=False, eq=False)
class ReduceResult:
    """`features` name the coordinates that the columns became.

    `loadings` has a row for each kept component: a principal axis, or for ICA the change in each
    feature for one unit of the component. `explained_variance_ratio` is each kept component's
    share of the variance, and `spectrum` that of every principal component. `feature_errors` is
    the share of each feature's variance that is lost, and `reconstruction_error` the root mean
    square of what is lost in a cell, after scaling.
    """

    rows: int
    method: str
    verdict: list[str]
    features: list[str]
    loadings: Floats
    explained_variance: Floats
    explained_variance_ratio: Floats
    spectrum: Floats
    reconstruction_error: float
    feature_errors: Floats
    row_map: RowMap
    target: str | None
    score_curve: ScoreCurve | None
    preparation: str
    columns: list[ColumnUse]
    findings: list[Finding]
    provenance: Provenance

    @property
    def n_components(self) -> int:
        return len(self.loadings)

    def leading(self, component: int, limit: int = 3) -> list[tuple[str, float]]:
        """Return the features with the largest loadings on a component, counted from 0."""
        weights = self.loadings[component]
        order = (-abs(weights)).argsort(kind="stable")[:limit]
        return [(self.features[place], float(weights[place])) for place in order]
