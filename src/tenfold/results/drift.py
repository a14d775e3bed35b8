"""How new rows differ from a model's training rows."""

from dataclasses import dataclass
from typing import NamedTuple

from tenfold.results.columns import Provenance
from tenfold.results.finding import Finding


class Shares(NamedTuple):
    """A range, level or word, with its share of the training rows and of the new ones."""

    label: str
    training: float
    new: float


@dataclass(frozen=True)
class Change:
    """One column, or the predictions.

    Attributes
    ----------
    drifted
        Whether the change is both beyond chance and large enough to matter.
    size
        For a column, the largest change in the share of rows that a range, level or word has. For
        predictions, how far their mean moved, in standard deviations.
    importance
        The column's share of the model's importances, if it has them.
    """

    name: str
    drifted: bool
    size: float
    description: str
    shares: list[Shares]
    importance: float | None = None


@dataclass(frozen=True)
class DriftResult:
    """`columns` start with those that drifted, the most important first."""

    verdict: list[str]
    rows: int
    columns: list[Change]
    predictions: Change
    findings: list[Finding]
    provenance: Provenance

    @property
    def drifted(self) -> bool:
        return any(change.drifted for change in (*self.columns, self.predictions))
