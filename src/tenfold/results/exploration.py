"""What `explore` found."""

from collections.abc import Callable
from dataclasses import dataclass, field

from tenfold.results.columns import ColumnUse, Provenance
from tenfold.results.finding import Finding
from tenfold.results.summaries import Box, ColumnSummary
from tenfold.runtime.arrays import Floats


@dataclass(frozen=True)
class CorrelatedPair:
    """Two columns of numbers, and Pearson's correlation over the rows that have both."""

    first: str
    second: str
    correlation: float
    rows: int


@dataclass(frozen=True)
class NearDuplicate:
    """Two columns that say nearly the same. `how` gives the evidence."""

    first: str
    second: str
    how: str


@dataclass(frozen=True)
class RepeatedRows:
    """How many rows equal an earlier one, and a few of them as (row, earlier row).

    `names` are the same rows as they are shown, with the cells of copied columns.
    """

    count: int
    examples: list[tuple[int, int]]
    names: list[tuple[str, str]]


@dataclass(frozen=True)
class TargetRelation:
    """How one column goes with the target. `strength` runs from 0 to 1.

    `boxes` holds the column by class, or a numeric target by the column's level. `shares` holds
    each level's class proportions, and `words` each class's commonest words.
    """

    column: str
    strength: float
    boxes: dict[str, Box]
    shares: dict[str, dict[str, float]]
    words: dict[str, list[str]]


@dataclass(frozen=True)
class TargetView:
    """`classes` counts the rows of each, and is empty for a number. `ranking` falls."""

    name: str
    classes: dict[str, int]
    ranking: list[TargetRelation]


@dataclass(frozen=True, repr=False, eq=False)
class ExploreResult:
    """`summaries` has every column that holds a value, but for identifiers and dropped ones.

    `correlations` is square, over the columns in `correlated`, and `pairs` are its strongest.
    `sample` holds the same few rows of each column that a scatter plot needs. `spellings` write
    the values of columns that have a unit or a clock.
    """

    rows: int
    columns: list[ColumnUse]
    first_rows: dict[str, list[str]]
    summaries: dict[str, ColumnSummary]
    correlated: list[str]
    correlations: Floats
    pairs: list[CorrelatedPair]
    near_duplicates: list[NearDuplicate]
    repeated_rows: RepeatedRows
    target: TargetView | None
    sample: dict[str, Floats]
    findings: list[Finding]
    provenance: Provenance
    spellings: dict[str, Callable[[float], str]] = field(default_factory=dict)
