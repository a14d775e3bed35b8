"""What `forecast` found, and how well it did on the past."""

from dataclasses import dataclass

from tenfold.results.assessment import Score
from tenfold.results.columns import Provenance
from tenfold.results.finding import Finding
from tenfold.runtime.arrays import Floats


@dataclass(frozen=True)
class MethodScore:
    """A method's `weight` in the final blend, and its MASE at the origins that chose and tested."""

    name: str
    weight: float
    mase: float
    test_mase: float


@dataclass(frozen=True)
class SeriesScore:
    """A series' errors in the test, beside those of repeating its last season."""

    name: str
    mase: float
    mae: float
    baseline_mae: float


@dataclass(frozen=True)
class Path:
    """A forecast from one origin, with the ends of its intervals."""

    times: Floats
    middle: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True)
class Course:
    """The latest history of a series or of the total, its tested forecasts, and its next one."""

    name: str
    times: Floats
    values: Floats
    tests: list[Path]
    forecast: Path


@dataclass(frozen=True, repr=False)
class ForecastResult:
    """Times are in seconds since 1970, or else plain numbers if the table only counts its steps.

    `found` says in words how the table was understood. `scores` is empty, and `coverage` None, if
    the history was too short for a test.
    """

    target: str
    time_columns: list[str]
    series: list[str]
    inputs: list[str]
    n_series: int
    step: str
    season: int
    horizon: int
    level: float
    found: str
    verdict: list[str]
    scores: dict[str, Score]
    coverage: float | None
    leaderboard: list[MethodScore]
    worst: list[SeriesScore]
    total: Course | None
    largest: list[Course]
    has_dates: bool
    findings: list[Finding]
    provenance: Provenance
