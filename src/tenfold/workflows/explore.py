"""The first minute with a file: what each column holds, and how the columns go together."""

from collections.abc import Sequence
from dataclasses import asdict
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from tenfold.results.columns import ColumnUse
from tenfold.results.exploration import ExploreResult, Repeats, TargetView, Twins
from tenfold.results.finding import Finding
from tenfold.results.progress import Progress
from tenfold.results.summaries import NumberSummary, Summary
from tenfold.runtime.arrays import Floats
from tenfold.runtime.errors import InputError
from tenfold.runtime.forks import survives_forks
from tenfold.runtime.threads import thread_map, using_threads
from tenfold.runtime.wording import counted, quoted
from tenfold.tables import describe
from tenfold.tables.names import as_names
from tenfold.workflows.outcome import Outcome
from tenfold.workflows.provenance import provenance
from tenfold.workflows.unsupervised import relations
from tenfold.workflows.unsupervised.source import (
    Source,
    as_numbers,
    draw_rows,
    open_source,
    spelled_rows,
)

_SCATTER_ROWS = 600
# A larger table of correlations stays in the result, but would swamp summary.json.
_MOST_CORRELATIONS_SAVED = 100


class Exploration(ExploreResult, Outcome):
    """What `explore` returns. A notebook shows its report; `save` writes it to a folder."""

    def __repr__(self) -> str:
        return f"<Exploration: {self.rows:,} rows, {len(self.columns):,} columns>"

    def report(self) -> str:
        from tenfold.report.explore import explore_report

        return explore_report(self)

    def summary(self) -> dict[str, Any]:
        def described(use: ColumnUse) -> dict[str, Any]:
            summary = self.summaries.get(use.name)
            return asdict(use) | (asdict(summary) if summary else {})

        small = len(self.correlated) <= _MOST_CORRELATIONS_SAVED
        return {
            "rows": {"read": self.rows},
            "columns": [described(use) for use in self.columns],
            "correlations": {
                "columns": self.correlated,
                "matrix": self.correlations if small else None,
                "strongest": [asdict(pair) for pair in self.pairs],
            },
            "near_duplicates": [asdict(twins) for twins in self.near_duplicates],
            "repeated_rows": asdict(self.repeated_rows),
            "target": self.target and asdict(self.target),
            "findings": self.findings,
        }


def _checked_quantiles(given: Any) -> list[float]:
    parts = given.split(",") if isinstance(given, str) else given
    try:
        shares = [float(part) for part in ([parts] if isinstance(parts, Real) else parts)]
        if all(0 <= share <= 1 for share in shares):
            return shares
    except (TypeError, ValueError):
        pass
    raise InputError(f"--quantiles must be shares from 0 to 1, such as 0.1,0.99, got {given!r}.")


def _all_columns(source: Source) -> list[ColumnUse]:
    uses = {use.name: use for use in source.uses}
    if name := source.target:
        values = source.table.frame[name].drop_nulls()
        kind, missing = source.table.columns[name].kind, source.table.frame.height - len(values)
        uses[name] = ColumnUse(name, kind, True, missing, values.n_unique(), "the target")
    return [uses[name] for name in source.table.columns]


def _summarise(source: Source, names: list[str], quantiles: list[float]) -> dict[str, Summary]:
    def summarise(name: str) -> Summary | None:
        cells, column = source.table.frame[name], source.table.columns[name]
        source.progress.advance()
        if column.kind == "number":
            return describe.describe_numbers(cells.to_numpy(), quantiles)
        if column.kind == "category":
            return describe.describe_categories(cells, ordered=column.ordered)
        return (describe.describe_text if column.kind == "text" else describe.describe_dates)(cells)

    source.progress.stage("Describing the columns", len(names))
    summaries = zip(names, thread_map(summarise, names), strict=True)
    return {name: summary for name, summary in summaries if summary}


def _view_target(source: Source, target: str, seed: int) -> TargetView:
    from tenfold.workflows.checks import data_findings
    from tenfold.workflows.unsupervised.ranking import view_target

    source.progress.stage(f"Comparing the columns with {target}")
    table = source.table
    if table.frame[target].null_count():
        table = table.take(table.frame[target].is_not_null().to_numpy())
    if source.used:
        source.note(data_findings(table, source.used, target, seed))
    return view_target(table.frame, source.used, target, seed)


def _repetition_findings(source: Source, twins: list[Twins], repeats: Repeats) -> list[Finding]:
    findings = []
    if twins:
        one = twins[0]
        message = f"{quoted(one.first)} and {quoted(one.second)} say nearly the same ({one.how})."
        if len(twins) > 1:
            message += f" The report lists {counted(len(twins) - 1, 'more such pair')}."
        findings.append(Finding("near_duplicate_columns", message, (one.first, one.second)))
    if repeats.count and all(finding.code != "duplicate_rows" for finding in source.findings):
        rows = "1 row repeats" if repeats.count == 1 else f"{repeats.count:,} rows repeat"
        row, earlier = repeats.examples[0]
        message = f"{rows} an earlier one: row {row} equals row {earlier}."
        findings.append(Finding("duplicate_rows", message))
    return findings


def _sample(source: Source, numbers: list[str], seed: int) -> dict[str, Floats]:
    """Return some rows' numbers, and their positions among the classes that occur."""
    frame = source.table.frame
    rows, columns = draw_rows(frame.height, _SCATTER_ROWS, seed), [frame[name] for name in numbers]
    if source.target and frame[source.target].dtype == pl.Enum:
        columns.append(frame[source.target].to_physical().rank("dense") - 1)
    return {column.name: as_numbers(column.gather(rows)) for column in columns}


@survives_forks
def explore(
    data: Any,
    *,
    target: str | None = None,
    quantiles: Sequence[float] | str | None = None,
    drop: Sequence[str] = (),
    include: Sequence[str] = (),
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
    **reading: Any,
) -> Exploration:
    """Describe a file or a pandas or polars frame. Every summary uses every row.

    Parameters
    ----------
    target
        Also compare each column with this one, and check the data as `tenfold.fit` does.
    quantiles
        Shares from 0 to 1 to give for each number, beside the quartiles; by default 0.05 and 0.95.
    reading
        Options as for `tenfold.read_table`.

    Examples
    --------
    >>> found = explore(pl.DataFrame({"x": [1.5, 2.5, 8.0], "y": [3.0, 5.0, 16.0]}))
    >>> found.summaries["x"].mean, round(found.pairs[0].correlation, 6)
    (4.0, 1.0)
    """
    shares = [0.05, 0.95] if quantiles is None else _checked_quantiles(quantiles)
    given = None if quantiles is None else shares
    options = {"target": target, "quantiles": given, "drop": drop, "include": include, **reading}
    with using_threads(jobs):
        source = open_source(data, target, drop, include, reading, progress)
        table, frame, columns = source.table, source.table.frame, _all_columns(source)
        dropped = {table.find(name) for name in as_names(drop)}
        kept = [name for name in table.columns if name not in dropped - {source.target}]
        if not kept:
            raise InputError("--drop leaves no column to describe. Drop fewer.")
        summaries = _summarise(source, kept, shares)

        source.progress.stage("Comparing the columns")
        distinct = {use.name: use.distinct for use in columns if use.used}
        numbers = {
            name: summary
            for name, summary in summaries.items()
            if name in distinct and isinstance(summary, NumberSummary) and summary.range > 0
        }
        correlations, counts = relations.correlate(frame, numbers)
        pairs = relations.strongest_pairs(list(numbers), correlations, counts)
        twins = relations.near_duplicates(frame, distinct, pairs)
        repeats = relations.repeated_rows(table, list(distinct))
        view = _view_target(source, source.target, seed) if source.target else None
        source.note(_repetition_findings(source, twins, repeats))

    first_rows = spelled_rows(table, np.arange(min(5, frame.height)), kept)
    return Exploration(
        rows=frame.height,
        columns=columns,
        first_rows={name: [row[i] for row in first_rows] for i, name in enumerate(kept)},
        summaries=summaries,
        correlated=list(numbers),
        correlations=correlations,
        pairs=pairs,
        near_duplicates=twins,
        repeated_rows=repeats,
        target=view,
        sample=_sample(source, list(numbers), seed),
        findings=source.findings,
        provenance=provenance("explore", data, options, seed),
    )
