"""What `tenfold.fit` returns."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import polars as pl

from tenfold.inference.model import MODEL_FILE, Model
from tenfold.results.assessment import Assessment, Score
from tenfold.results.finding import Finding
from tenfold.results.study import FitResult, Insights
from tenfold.workflows.outcome import Outcome
from tenfold.workflows.supervised.verdict import assessment_summary


@dataclass(frozen=True, repr=False)
class Study(Outcome):
    """The tuned `model`, and in `result` every number behind its report.

    `tested_model` earned the test scores: it is the same model before it learned the test rows.
    """

    result: FitResult
    model: Model
    tested_model: Model

    def __repr__(self) -> str:
        return self.verdict

    @property
    def verdict(self) -> str:
        return " ".join(self.result.verdict)

    @property
    def best(self) -> str:
        return self.result.best

    @property
    def leaderboard(self) -> pl.DataFrame:
        """One row for each family, best first."""
        rows = [{**asdict(e), "params": e.settings_text} for e in self.result.leaderboard]
        return pl.DataFrame(rows)

    @property
    def test(self) -> dict[str, Score]:
        """Each metric's score on the test rows, with its interval and baseline."""
        return self.result.assessment.scores

    @property
    def findings(self) -> list[Finding]:
        return self.result.findings

    @property
    def assessment(self) -> Assessment:
        """The test rows' truth and predictions."""
        return self.result.assessment

    @property
    def insights(self) -> Insights:
        """Importances, coefficients, words, the small tree and the curves."""
        return self.result.insights

    def summary(self) -> dict[str, Any]:
        result, other = self.result, self.result.without_suspects
        return {
            "verdict": self.verdict,
            **assessment_summary(result.assessment),
            "test_without_suspects": assessment_summary(other)["test"] if other else None,
            "rows": asdict(result.rows),
            "columns": [asdict(column) for column in result.columns],
            "leaderboard": [asdict(entry) for entry in result.leaderboard],
            "best": result.best,
            "findings": result.findings,
            "seed": result.provenance.seed,
            "versions": result.provenance.versions,
        }

    def report(self) -> str:
        from tenfold.report.fit import fit_report  # Matplotlib is slow to import.

        return fit_report(self.result)

    def _write(self, folder: Path) -> None:
        super()._write(folder)
        self.model.save(folder / MODEL_FILE)
