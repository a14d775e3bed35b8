"""What `cluster` found."""

from dataclasses import dataclass
from typing import Literal

from tenfold.results.columns import ColumnUse, Provenance
from tenfold.results.finding import Finding
from tenfold.results.reduction import RowMap


@dataclass(frozen=True)
class CountTrial:
    """One number of clusters, tried on a sample of rows.

    `spread_left` is the inertia as a share of that of one cluster. `by_chance` is the widest
    silhouette that the same procedure reached on similar tables without clusters.
    """

    k: int
    spread_left: float
    silhouette: float
    by_chance: float
    beats_chance: bool


@dataclass(frozen=True)
class Trait:
    """How a cluster differs in one column: a number's or date's mean, or a `level`'s share.

    A number with a long tail has its median instead.

    `effect` is the difference from all rows in their standard deviations. A column that is not
    `used`, as one given to `by`, describes the cluster without having shaped it. Dates and
    values with a unit are written in their column's own form.
    """

    column: str
    level: str | None
    here: float | str
    overall: float | str
    effect: float
    used: bool
    is_moment: bool = False
    is_median: bool = False

    @property
    def phrase(self) -> str:
        if self.level is not None:
            return f"{self.column} = {self.level}"
        low, high = ("early", "late") if self.is_moment else ("low", "high")
        return f"{high if self.effect > 0 else low} {self.column}"


@dataclass(frozen=True)
class ClusterProfile:
    """`traits` and `words` come strongest first. `typical` maps row numbers to their cells."""

    number: int
    description: str
    size: int
    share: float
    silhouette: float
    traits: list[Trait]
    words: list[str]
    typical: dict[int, dict[str, str]]


@dataclass(frozen=True)
class OddRow:
    """A row far from its cluster's centre, with its `cells` in the columns that put it there."""

    name: str
    cluster: int
    distance: float
    cells: dict[str, str]


@dataclass(frozen=True)
class Breakdown:
    """A column that took no part in the clustering, in each cluster and in all rows.

    A summary holds the share of each level, or else the mean and the median. `explained` is the
    share of the column's uncertainty or variance that the clusters remove, beyond chance.
    """

    column: str
    has_levels: bool
    clusters: list[dict[str, float | str]]
    overall: dict[str, float | str]
    explained: float


@dataclass(frozen=True, repr=False, eq=False)
class ClusterResult:
    """`structure` judges the `k` clusters. Silhouettes and trials come from `sampled` rows."""

    rows: int
    k: int
    structure: Literal["clear", "weak", "none"]
    verdict: list[str]
    silhouette: float
    variance_explained: float
    clusters: list[ClusterProfile]
    oddest: list[OddRow]
    by: list[Breakdown]
    trials: list[CountTrial]
    elbow: int
    sampled: int
    row_map: RowMap
    method: str
    columns: list[ColumnUse]
    findings: list[Finding]
    provenance: Provenance
