"""What the target and its columns show before any model is tuned."""

from collections.abc import Sequence

import numpy as np

from tenfold.columns.kind import Column
from tenfold.metrics.metric import Metric
from tenfold.results.finding import Finding
from tenfold.results.progress import FindingLog
from tenfold.runtime.arrays import Array
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.wording import quoted
from tenfold.tables.table import Table
from tenfold.workflows.data.copies import copies_findings, with_units
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.data.leaks import find_leaks, without_recodes
from tenfold.workflows.data.split import Split

# With fewer rows of a class, its test rows number only a few.
_RARE_ROWS = 20
_RARE_CLASSES_NAMED = 5
# Classes are uneven if the largest has this many times the rows of the smallest, and also this many
# times an even share. Of two classes that would be 90%, so they count as two and a half: 72%.
_UNEVEN_RATIO = 4
_DOMINANT = 1.8
_FEWEST_SHARES = 2.5


def class_findings(y: Array, target: Column) -> list[Finding]:
    if not target.levels:
        return []
    counts = np.bincount(y, minlength=len(target.levels))
    findings = []
    is_dominant = counts.max() > _DOMINANT * len(y) / max(len(counts), _FEWEST_SHARES)
    if is_dominant and counts.max() >= _UNEVEN_RATIO * counts[counts > 0].min():
        message = (
            f"The classes are uneven: always answering {quoted(target.levels[counts.argmax()])} is "
            f"right for {np.floor(1000 * counts.max() / len(y)) / 10:g}% of rows, so accuracy "
            "flatters. Read balanced accuracy and the scores of each class."
        )
        findings.append(Finding("class_imbalance", message, (target.name,)))
    rare = [i for i in np.argsort(counts, kind="stable") if 0 < counts[i] < _RARE_ROWS]
    if rare:
        named = rare[:_RARE_CLASSES_NAMED]
        shown = ", ".join(f"{quoted(target.levels[i])} ({counts[i]})" for i in named)
        more = f" and {len(rare) - len(named)} more" if rare != named else ""
        message = f"Few rows to learn and test these classes: {shown}{more}."
        findings.append(Finding("rare_class", message, (target.name,), serious=len(counts) == 2))
    return findings


def data_findings(table: Table, used: Sequence[str], target: str, seed: int = 0) -> list[Finding]:
    """Return the findings of `fit` for a table that is not going to be split."""
    inputs = (table.columns[name] for name in used)
    (rows,) = with_units(Dataset.of(table, inputs, table.columns[target], seed=seed))
    log = FindingLog()
    log.add([*copies_findings(rows.copies, ""), *class_findings(rows.y, rows.target)])
    log.add(find_leaks(without_recodes(rows, log)).findings)
    return log.findings


def split_findings(split: Split, metric: Metric) -> list[Finding]:
    """Refuse test rows that the metric cannot score, and say what the split shows."""
    rows = split.final
    if split.test is not None and not metric.is_defined_on(split.test.y):
        is_noticed = split.sets_rows_aside and any(f.code == "time_order" for f in split.findings)
        remedy = option("split", "random") if is_noticed else f"a larger {option('test_size')}"
        raise InputError(
            f"{metric.title} cannot be measured, because every test row has the same target. Try "
            f"{remedy}, or another {option('metric')}."
        )
    return [*split.findings, *class_findings(rows.y, rows.target)]
