"""What `tenfold.fit` returns."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import polars as pl

from tenfold.inference.foreign import foreign_part
from tenfold.inference.model import Model
from tenfold.results.assessment import Assessment, Score
from tenfold.results.study import Branch, FitResult, Formula, Insights
from tenfold.runtime.warning_log import warn
from tenfold.tables.writing import MODEL_FILE, write_rows
from tenfold.workflows.outcome import Judgement

PREDICTIONS_FILE = "predictions.csv"


@dataclass(frozen=True, repr=False)
class Study(Judgement):
    """What `fit` returns.

    Attributes
    ----------
    model
        The winner, fitted on all rows. This is the `Model` that is saved.
    tested_model
        The same before it learned the test rows. Where every row was tested, it is `model`.
    predictions
        The table of predictions.csv.
    result
        Every number behind the report.
    """

    result: FitResult
    model: Model
    tested_model: Model
    predictions: pl.DataFrame

    @property
    def best(self) -> str:
        """The winner's name on the leaderboard."""
        return self.result.best

    @property
    def leaderboard(self) -> pl.DataFrame:
        """One row for each family, best first."""
        rows = [{**asdict(e), "params": e.settings_text} for e in self.result.leaderboard]
        return pl.DataFrame(rows)

    @property
    def test(self) -> dict[str, Score]:
        """Each metric's score on the test rows: `value`, `low`, `high` and `baseline`."""
        return self.result.assessment.scores

    @property
    def assessment(self) -> Assessment:
        """The test rows' truth, predictions and worst mistakes, `by` and `doubtful` labels."""
        return self.result.assessment

    @property
    def insights(self) -> Insights:
        """`importances`, `effects` (the curves), `related` columns, coefficients and words."""
        return self.result.insights

    @property
    def formula(self) -> Formula | None:
        """The model's own formula, if it is linear or a polynomial. It prints as one."""
        return self.insights.formula

    @property
    def rules(self) -> Branch | None:
        """The model's own rules, if it is one tree. They print as nested conditions."""
        return self.insights.tree if self.insights.is_own_tree else None

    def _summary(self) -> dict[str, Any]:
        result = self.result
        first = result.assessment
        others = {
            "test_without_suspects": result.without_suspects,
            "test_later": result.later and result.later.assessment,
            "test_new_groups": result.new_groups and result.new_groups.assessment,
            "test_known_groups": first.known_groups and first.known_groups.assessment,
        }
        if result.new_groups:
            others["test_known_groups"] = first
        if first.tested_on != "rows":
            others[f"test_{first.tested_on}"] = first
        return {
            "verdict": self.verdict,
            **assessment_summary(first),
            "tested_on": first.tested_on,
            **{name: own and own.scores for name, own in others.items()},
            "holds_rows": result.holds_rows,
            "rows": result.rows,
            "columns": result.columns,
            "leaderboard": result.leaderboard,
            "best": result.best,
            "findings": result.findings,
            "seed": result.provenance.seed,
            "versions": result.provenance.versions,
        }

    def report(self) -> str:
        from tenfold.report.fit import fit_report  # Only a report needs Jinja.

        return fit_report(self.result)

    def _write(self, folder: Path) -> None:
        super()._write(folder)
        if self.assessment.shows_rows:
            write_rows([self.predictions], folder / PREDICTIONS_FILE)
        if foreign := foreign_part(self.model.supervised.ensemble):
            warn(f"Saved everything but the model. {foreign.refusal}")
        else:
            self.model.save(folder / MODEL_FILE)


def assessment_summary(assessment: Assessment) -> dict[str, Any]:
    """Return the entries that the summaries of `fit` and `evaluate` share."""
    positive = assessment.positive
    return {
        "task": assessment.task,
        "target": assessment.target,
        "positive": None if positive is None else assessment.labels[positive],
        "metric": assessment.metric,
        "test": assessment.scores,
        "threshold": assessment.threshold,
        "interval_coverage": assessment.coverage,
        "cost": assessment.cost,
        "by": {
            name: {
                group.level: {
                    "rows": group.rows,
                    "scores": group.scores,
                    "clearly_worse": group.worse_than is not None,
                }
                for group in groups
            }
            for name, groups in assessment.by.items()
        },
    }
