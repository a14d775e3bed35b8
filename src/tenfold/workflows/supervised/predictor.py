"""The model that `fit` builds: one pipeline, or a weighted average of a few."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.utils import assert_all_finite

from tenfold.base.state import State
from tenfold.runtime.arrays import Floats
from tenfold.runtime.errors import InputError
from tenfold.workflows.predictor import Predictor
from tenfold.workflows.supervised.member import Member
from tenfold.workflows.supervised.objective import Objective
from tenfold.workflows.supervised.residuals import ResidualBands


@dataclass(frozen=True)
class SupervisedPredictor(Predictor):
    """`group` names the column whose rows belong together, which `evaluate` needs for intervals."""

    stored_as = "supervised"

    title: str
    objective: Objective
    members: list[Member]
    threshold: float | None
    bands: ResidualBands | None
    group: str | None

    def answers(self, rows: pl.DataFrame) -> Floats:
        """Return class probabilities, shape (n_rows, n_classes), or predicted numbers."""
        if rows.height == 0:
            return np.empty((0, self.objective.n_classes) if self.objective.n_classes else 0)
        try:
            with np.errstate(over="ignore", invalid="ignore"):
                weighted = [member.weight * member.predict(rows) for member in self.members]
                answers = np.sum(weighted, axis=0)
            assert_all_finite(answers)
        except ValueError as error:  # One step's output overflowed, and the next refused it.
            raise InputError(
                "Some rows hold numbers so far beyond the training data that no prediction can be "
                "computed. Check the file's units."
            ) from error
        return answers

    def outputs(self, rows: pl.DataFrame) -> pl.DataFrame:
        answers = self.answers(rows)
        if self.bands is not None:
            low, high = self.bands.around(answers)
            return pl.DataFrame({"prediction": answers, "low_90": low, "high_90": high})
        labels = self.objective.target.levels
        chosen = pl.Series(labels).gather(self.objective.labels_of(answers, self.threshold))
        chances = {f"probability_{label}": answers[:, i] for i, label in enumerate(labels)}
        return pl.DataFrame({"prediction": chosen, **chances})

    def to_state(self) -> dict[str, Any]:
        return {
            "title": self.title,
            "objective": self.objective.to_state(),
            "members": [member.to_state() for member in self.members],
            "threshold": self.threshold,
            "bands": self.bands.to_state() if self.bands else None,
            "group": self.group,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        objective = Objective.from_state(state.part("objective"))
        members = [Member.from_state(part, objective.n_classes) for part in state.parts("members")]
        total = sum(member.weight for member in members)
        state.require(abs(total - 1) < 1e-9, "the members' weights do not sum to 1")
        return cls(
            title=state.text("title"),
            objective=objective,
            members=members,
            threshold=state.number("threshold", 0, 1) if state.has("threshold") else None,
            bands=None if objective.n_classes else ResidualBands.from_state(state.part("bands")),
            group=state.text("group") if state.has("group") else None,
        )
