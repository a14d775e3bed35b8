"""Whether new rows, without labels, are still like those that a model learned from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tenfold.inference.predictors import Supervised
from tenfold.report.page import render
from tenfold.results.drift import Change, DriftResult
from tenfold.results.finding import Finding
from tenfold.results.progress import Progress
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import command
from tenfold.runtime.threads import using_threads
from tenfold.runtime.wording import counted, listed, share
from tenfold.workflows.any_model import AnyModel, as_model
from tenfold.workflows.changes.chance import FALSE_ALARMS
from tenfold.workflows.changes.columns import column_change
from tenfold.workflows.changes.predictions import prediction_change
from tenfold.workflows.changes.tallies import Spreads, Tally
from tenfold.workflows.outcome import Judgement
from tenfold.workflows.provenance import provenance

_NAMED = 5
_DESCRIBED = 3
# In fewer rows, only a large change can be told from chance.
_FEW_ROWS = 200
# The model leans on a column from the first share of its importance, and heavily from the second.
_SOME_IMPORTANCE = 0.05
_HEAVY_IMPORTANCE = 0.2


@dataclass(frozen=True, repr=False)
class Drift(Judgement):
    """What `drift` returns. `columns` and `predictions` say what changed in each."""

    result: DriftResult

    @property
    def drifted(self) -> bool:
        """Whether any column has drifted, or the predictions have."""
        return self.result.drifted

    @property
    def columns(self) -> list[Change]:
        return self.result.columns

    @property
    def predictions(self) -> Change:
        return self.result.predictions

    def _summary(self) -> dict[str, Any]:
        def entry(change: Change) -> dict[str, Any]:
            return {name: value for name, value in vars(change).items() if name != "shares"}

        return {
            "verdict": self.verdict,
            "drifted": self.drifted,
            "rows": self.result.rows,
            "columns": list(map(entry, self.columns)),
            "predictions": entry(self.predictions),
            "findings": self.findings,
        }

    def report(self) -> str:
        return render("drift.html", result=self.result, provenance=self.result.provenance)


class _Reading(Progress):
    """Keeps the reader's findings, apart from those that the tests here judge better."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self.findings: list[Finding] = []

    def advance(self, n: float = 1) -> None:
        self._progress.advance(n)

    def notice(self, finding: Finding) -> None:
        if finding.code not in ("unseen_category", "out_of_range"):
            self.findings.append(finding.hiding_cells(()))
            self._progress.notice(finding)


def drift(
    model: AnyModel,
    data: Any,
    *,
    jobs: int | None = None,
    progress: Progress | None = None,
    **reading: Any,
) -> Drift:
    """Compare new rows with a model's training rows, column by column and in its predictions.

    A change is reported if it is both beyond chance and large enough to matter.

    Parameters
    ----------
    model
        A `Model`, a result that has one, or its path.
    data, jobs, progress, **reading
        As for `tenfold.fit`. The rows are read in batches, and need no labels.
    """
    progress = progress or Progress()
    origin = provenance("drift", data, reading, models=[model])
    model = as_model(model)
    summaries = model.summaries_for("drift")
    reader = _Reading(progress)

    common = {own.column: own for own in summaries.texts}
    tallies = [
        Tally(column, summaries.histogram(position), common.get(column.name))
        for position, column in enumerate(model.columns)
    ]
    answers = Spreads(summaries.answer_means, summaries.answer_spreads)
    progress.stage("Comparing", 1)
    # A column that has gone blank is a finding here, not an error.
    reading = {**reading, "allow_blank": model.layout.names.tolist()}
    with using_threads(jobs):
        for batch in model.read_batches(data, progress=reader, **reading):
            table = batch.take(~blank) if (blank := batch.blank).any() else batch
            answers.add(model.predictor.as_numbers(model.answers(table.frame)))
            for tally in tallies:
                tally.add(table)
    if not answers.count:
        raise InputError("Every row of the data is blank, so there is nothing to compare.")

    # The predictions get a quarter of the chance of a false alarm, and the columns share the rest.
    alpha = 0.75 * FALSE_ALARMS / len(tallies)
    columns = [
        column_change(*own, alpha) for own in zip(tallies, summaries.inflations, strict=True)
    ]
    if isinstance(model.predictor, Supervised):
        columns = _with_importances(columns, model.predictor.importances)
    columns.sort(key=lambda own: (not own.drifted, -(own.importance or 0), -own.size))
    predictions = prediction_change(model.predictor, summaries, answers, FALSE_ALARMS / 4)
    n_compared = min(answers.count, int(summaries.histogram(0).counts.sum()))
    verdict = list(_verdict(columns, predictions, answers.count, n_compared < _FEW_ROWS))
    if isinstance(model.predictor, Supervised):
        verdict.append(
            f"Only labelled rows show if the model is still right: use {command('evaluate')}."
        )
    return Drift(DriftResult(verdict, answers.count, columns, predictions, reader.findings, origin))


def _with_importances(columns: list[Change], importances: Sequence[float]) -> list[Change]:
    weights = np.maximum(importances, 0.0)
    if not weights.any():
        return columns

    def weighed(change: Change, part: float) -> Change:
        how = " heavily" if part >= _HEAVY_IMPORTANCE else ""
        if part < _SOME_IMPORTANCE:
            how = " little"
        said = f" The model leans on it{how} ({share(part)} of its importance)." * change.drifted
        return replace(change, importance=part, description=change.description + said)

    return list(map(weighed, columns, (weights / weights.sum()).tolist()))


def _verdict(
    columns: list[Change], predictions: Change, n_rows: int, is_few: bool
) -> Iterator[str]:
    drifted = [own for own in columns if own.drifted]
    rows = counted(n_rows, "new row")
    if drifted:
        verb = "has" if len(drifted) == 1 else "have"
        others = len(drifted) - _NAMED
        more = f" and {others:,} more" if others > 0 else ""
        names = listed(own.name for own in drifted[:_NAMED]) + more
        some = f"{len(drifted):,} of {counted(len(columns), 'column')}"
        yield f"{some} {verb} drifted in {rows}: {names}."
        yield from (own.description for own in drifted[:_DESCRIBED])
    elif predictions.drifted:
        yield f"The predictions for {rows} have drifted, though no single column clearly has."
    else:
        yield f"No drift was found in {rows}, in any column or in the predictions."
    yield predictions.description
    if is_few and not drifted:
        yield "With so few rows to compare, only a large change would show."
