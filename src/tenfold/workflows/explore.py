"""The first minute with a file: what each column holds, and how the columns go together."""

from collections.abc import Sequence
from dataclasses import asdict
from numbers import Real
from typing import Any

import numpy as np
import polars as pl
from sklearn import config_context
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from tenfold.results.columns import ColumnUse
from tenfold.results.exploration import ExploreResult, NearDuplicate, RepeatedRows, TargetView
from tenfold.results.finding import Finding
from tenfold.results.progress import Progress
from tenfold.results.summaries import ColumnSummary, NumberSummary
from tenfold.runtime.arrays import Floats
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.streams import draw_rows
from tenfold.runtime.threads import thread_map, using_threads
from tenfold.runtime.wording import counted, quoted
from tenfold.tables.table import as_numbers
from tenfold.workflows.data.roles import Roles
from tenfold.workflows.input_table import InputTable, open_table, spelled_rows
from tenfold.workflows.outcome import Outcome
from tenfold.workflows.provenance import changed_options, provenance
from tenfold.workflows.unsupervised import relations

_SCATTER_ROWS = 600
# A larger table of correlations stays in the result, but would swamp summary.json.
_MOST_CORRELATIONS_SAVED = 100


class Exploration(ExploreResult, Outcome):
    """What `explore` returns.

    It has `summaries`, `correlations`, `pairs`, `near_duplicates`, `repeated_rows` and `target`.
    """

    def __repr__(self) -> str:
        return f"<Exploration: {self.rows:,} rows, {len(self.columns):,} columns>"

    def report(self) -> str:
        from tenfold.report.explore import explore_report

        return explore_report(self)

    def _summary(self) -> dict[str, Any]:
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
                "strongest": self.pairs,
            },
            "near_duplicates": self.near_duplicates,
            "repeated_rows": self.repeated_rows,
            "target": self.target,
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
    raise InputError(
        f"{option('quantiles')} must be shares from 0 to 1, such as 0.1,0.99, got {given!r}."
    )


def _summarise(source: InputTable, quantiles: list[float]) -> dict[str, ColumnSummary]:
    def summarise(name: str) -> ColumnSummary | None:
        cells = source.table.frame[name]
        column = source.table.columns[name]
        source.log.progress.advance()
        return column.summarise(cells, quantiles, ENGLISH_STOP_WORDS)

    source.log.progress.stage("Describing the columns", len(source.shown))
    summaries = zip(source.shown, thread_map(summarise, source.shown), strict=True)
    return {name: summary for name, summary in summaries if summary}


def _view_target(source: InputTable, target: str, seed: int) -> TargetView:
    from tenfold.workflows.data.checks import data_findings
    from tenfold.workflows.unsupervised.ranking import view_target

    source.log.progress.stage(f"Comparing the columns with {target}")
    table = source.table
    if table.frame[target].null_count():
        table = table.take(table.frame[target].is_not_null().to_numpy())
    if source.used:
        source.log.add(data_findings(table, source.used, target, seed))
    return view_target(table.frame, source.used, target, seed)


def _repetition_findings(
    source: InputTable, twins: list[NearDuplicate], repeats: RepeatedRows
) -> list[Finding]:
    findings = []
    if twins:
        one = twins[0]
        message = f"{quoted(one.first)} and {quoted(one.second)} say nearly the same ({one.how})."
        if len(twins) > 1:
            message += f" The report lists {counted(len(twins) - 1, 'more such pair')}."
        findings.append(Finding("near_duplicate_columns", message, (one.first, one.second)))
    if repeats.count and all(finding.code != "duplicate_rows" for finding in source.log.findings):
        rows = "1 row repeats" if repeats.count == 1 else f"{repeats.count:,} rows repeat"
        row, earlier = repeats.names[0]
        message = f"{rows} an earlier one: row {row} equals row {earlier}."
        findings.append(Finding("duplicate_rows", message))
    return findings


def _sample(source: InputTable, numbers: list[str], seed: int) -> dict[str, Floats]:
    """Return some rows' numbers, and their positions among the classes that occur."""
    frame = source.table.frame
    rows = draw_rows(frame.height, _SCATTER_ROWS, seed)
    columns = [frame[name] for name in numbers]
    if source.roles.target and frame[source.roles.target].dtype == pl.Enum:
        columns.append(frame[source.roles.target].to_physical().rank("dense") - 1)
    return {column.name: as_numbers(column.gather(rows)) for column in columns}


def explore(
    data: Any,
    *,
    target: str | None = None,
    quantiles: Sequence[float] | str | None = None,
    drop: Sequence[str] = (),
    include: Sequence[str] = (),
    only: Sequence[str] | None = None,
    copy: Sequence[str] = (),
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
    copy
        Columns that name the rows shown. Otherwise no cell of an identifier is shown.
    data, drop, include, only, seed, jobs, progress, **reading
        As for `tenfold.fit`.

    Examples
    --------
    >>> found = explore(pl.DataFrame({"x": [1.5, 2.5, 8.0], "y": [3.0, 5.0, 16.0]}))
    >>> found.summaries["x"].mean, round(found.pairs[0].correlation, 6)
    (4.0, 1.0)
    """
    origin = provenance("explore", data, changed_options(explore, locals()), seed)
    shares = [0.05, 0.95] if quantiles is None else _checked_quantiles(quantiles)
    with using_threads(jobs), config_context(transform_output="default"):
        roles = Roles.of(target, drop=drop, include=include, only=only, copy=copy)
        source = open_table(data, roles, reading, progress)
        table = source.table
        frame = source.table.frame
        columns = source.columns
        if not source.shown:
            source.inputs()  # Says why nothing is left.
        summaries = _summarise(source, shares)

        source.log.progress.stage("Comparing the columns")
        distinct = {use.name: use.distinct for use in columns if use.used}
        numbers = {
            name: summary
            for name, summary in summaries.items()
            if name in distinct and isinstance(summary, NumberSummary) and summary.range > 0
        }
        correlations, counts = relations.correlate(frame, numbers)
        pairs = relations.strongest_pairs(list(numbers), correlations, counts)
        twins = relations.near_duplicates(frame, distinct, pairs)
        repeats = relations.repeated_rows(source, list(distinct))
        view = _view_target(source, source.roles.target, seed) if source.roles.target else None
        source.log.add(_repetition_findings(source, twins, repeats))

    kept = list(dict.fromkeys([*source.roles.copy, *source.shown]))
    first_rows = spelled_rows(table, np.arange(min(5, frame.height)), kept)
    return Exploration(
        rows=frame.height,
        columns=columns,
        first_rows={name: [row[i] for row in first_rows] for i, name in enumerate(kept)},
        summaries=summaries,
        spellings={c.name: c.spell for c in table.columns.values() if c.unit_name},
        correlated=list(numbers),
        correlations=correlations,
        pairs=pairs,
        near_duplicates=twins,
        repeated_rows=repeats,
        target=view,
        sample=_sample(source, list(numbers), seed),
        findings=source.log.findings,
        provenance=origin,
    )
