"""Two models on the same labelled rows."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

from tenfold.results.assessment import Costs, supported_digits
from tenfold.results.columns import Provenance
from tenfold.results.finding import Finding

Side: TypeAlias = Literal["first", "second"]


@dataclass(frozen=True)
class Difference:
    """Two scores by one measure, and the paired 95% interval of the second less the first.

    The interval is infinite if the rows are too few for one. `better` is None unless it is clear.
    """

    title: str
    first: float
    second: float
    low: float
    high: float
    better: Side | None

    @property
    def value(self) -> float:
        return self.second - self.first

    @property
    def has_interval(self) -> bool:
        return math.isfinite(self.high - self.low)

    def rounded(self, number: float, *, signed: bool = False) -> str:
        """Show a number on this scale with the digits that the interval supports."""
        if not math.isfinite(number):
            return "-"
        # However wide the interval, two digits of the scores' own scale remain.
        scale = max(abs(self.first), abs(self.second))
        text = supported_digits(number, min((self.high - self.low) / 2, scale / 4))
        return f"+{text}" if signed and float(text.replace(",", "")) > 0 else text


@dataclass(frozen=True)
class SubgroupDifference:
    """`difference` is None where the rows are too few, or too alike, for the metric."""

    level: str
    rows: int
    difference: Difference | None


@dataclass(frozen=True)
class ComparedModel:
    """`name` is the path that it was loaded from, if any."""

    name: str | None
    title: str
    inputs: tuple[str, ...]


@dataclass(frozen=True)
class ComparisonResult:
    """`differences` has each metric by name. `cost` is the mean cost of a row, under `costs`."""

    verdict: list[str]
    target: str
    positive: str | None
    metric: str
    models: tuple[ComparedModel, ...]
    rows: int
    n_units: int
    differences: dict[str, Difference]
    costs: Costs | None
    cost: Difference | None
    by: dict[str, list[SubgroupDifference]]
    findings: list[Finding]
    provenance: Provenance
