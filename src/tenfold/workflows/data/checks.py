"""What the target and its columns show before any model is tuned."""

from collections.abc import Collection, Sequence

import numpy as np

from tenfold.columns.kind import Column
from tenfold.columns.names import is_id_name
from tenfold.metrics.metric import Metric
from tenfold.results.finding import Finding
from tenfold.runtime.arrays import Array
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.wording import quoted
from tenfold.tables.table import Table
from tenfold.workflows.data.copies import copies_findings, with_units
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.data.leaks import find_leaks
from tenfold.workflows.data.split import Split
from tenfold.workflows.input_table import FEWEST_ENTITIES

_RARE_ROWS = 20


def class_findings(y: Array, target: Column) -> list[Finding]:
    if not target.levels:
        return []
    counts, findings = np.bincount(y, minlength=len(target.levels)), []
    is_dominant = counts.max() > 1.8 * len(y) / max(len(counts), 2.5)
    if is_dominant and counts.max() >= 4 * counts[counts > 0].min():
        message = (
            f"The classes are uneven: always answering {quoted(target.levels[counts.argmax()])} is "
            f"right for {np.floor(1000 * counts.max() / len(y)) / 10:g}% of rows, so accuracy "
            "flatters. Read balanced accuracy and the scores of each class."
        )
        findings.append(Finding("class_imbalance", message, (target.name,)))
    rare = [i for i in np.argsort(counts, kind="stable") if 0 < counts[i] < _RARE_ROWS]
    if rare:
        shown = ", ".join(f"{quoted(target.levels[i])} ({counts[i]})" for i in rare[:5])
        more = f" and {len(rare) - 5} more" if len(rare) > 5 else ""
        message = f"Few rows to learn and test these classes: {shown}{more}."
        findings.append(Finding("rare_class", message, (target.name,), serious=len(counts) == 2))
    return findings


def group_findings(table: Table, n_units: int, unless: Collection[str | None]) -> list[Finding]:
    """Point out an identifier that several rows share, which no split has been told about."""
    return [
        Finding(
            "possible_group",
            f"Several rows share each {quoted(name)}, and may fall on both sides of the split. If "
            f"new rows will have new ones, the score flatters: use {option('group', name)}.",
            (name,),
            serious=True,
        )
        for name in table.columns
        if name not in unless
        and is_id_name(name)
        and (distinct := table.frame[name].n_unique()) >= FEWEST_ENTITIES
        and distinct < 0.8 * min(n_units, table.frame[name].count())
    ]


def data_findings(table: Table, used: Sequence[str], target: str, seed: int = 0) -> list[Finding]:
    """Return the findings of `fit` for a table that is not going to be split."""
    rows = Dataset.of(table, (table.columns[n] for n in used), table.columns[target], seed=seed)
    (rows,) = with_units(rows)
    findings = class_findings(rows.y, rows.target)
    return [*copies_findings(rows.copies, ""), *findings, *find_leaks(rows).findings]


def split_findings(split: Split, metric: Metric) -> list[Finding]:
    """Refuse test rows that the metric cannot score, and say what the split shows."""
    rows = split.final
    if split.test is not None and not metric.is_defined_on(split.test.y):
        is_noticed = split.refits_with_test and any(f.code == "time_order" for f in split.findings)
        remedy = option("split", "random") if is_noticed else f"a larger {option('test_size')}"
        raise InputError(
            f"{metric.title} cannot be measured, because every test row has the same target. Try "
            f"{remedy}, or another {option('metric')}."
        )
    findings = [*split.findings, *class_findings(rows.y, rows.target)]
    if not (rows.group or rows.time or split.has_test_file):
        unless = [rows.target.name, split.structure.new_groups]
        findings += group_findings(rows.table, rows.n_units, unless)
    return findings
