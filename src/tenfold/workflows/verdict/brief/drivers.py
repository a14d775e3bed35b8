"""The few columns that a model relies on most, and how the target differs along each.

The figures are the rows' own, so a reader can check them in the file.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from tenfold.columns.amount import Amount
from tenfold.columns.category import UNSEEN
from tenfold.columns.kind import Column
from tenfold.columns.text import Words
from tenfold.inference.model import Model
from tenfold.results.assessment import Assessment
from tenfold.results.brief import Driver
from tenfold.results.study import Importance, related_title
from tenfold.runtime.arrays import Bools
from tenfold.runtime.wording import listed, quoted, share, shorten
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.verdict.brief.comparison import error_scale
from tenfold.workflows.verdict.brief.terms import Terms
from tenfold.workflows.verdict.subgroups import Grouping

TellingWords = Mapping[str, Sequence[tuple[str, float]]]

_MOST_DRIVERS = 3
# A column that matters less than this share of the first is no driver, however sure that is.
_LEAST_LOSS = 0.01
_WORDS_SHOWN = 4
# The highest and lowest of many small subgroups are mostly luck.
_FEWEST_ROWS = 10
_LEAST_SHARE = 0.02
# Up to this many different amounts are each a subgroup, and more are cut into ranges.
_FEW_VALUES = 5
# The two ends of a scale are the easiest to read, and do if they show this much of the difference.
_MOST_OF_IT = 2 / 3
_MISSING = "missing"


def stored_importances(model: Model) -> list[Importance]:
    """Return what a saved model remembers of its importances, which is without their errors."""
    names = (column.name for column in model.columns)
    losses = dict(zip(names, model.supervised.importances, strict=False))
    groups = [list(own.columns) for own in model.summaries.related] if model.summaries else []
    groups += [[name] for name in losses if not any(name in own for own in groups)]
    totals = (sum(losses.get(name, 0.0) for name in own) for own in groups)
    return [
        Importance(own[0], total, 0.0, total, total, own)
        for own, total in zip(groups, totals, strict=True)
    ]


def describe_drivers(
    importances: Sequence[Importance],
    words: TellingWords,
    dataset: Dataset,
    assessment: Assessment,
    terms: Terms,
) -> list[Driver]:
    """Describe the most important columns, less any that may matter only by chance."""
    by_loss = sorted(importances, key=lambda own: -own.loss)
    least = _LEAST_LOSS * max((own.loss for own in by_loss), default=0.0)
    relied_on = [own.columns for own in by_loss if own.loss > max(own.std_error, least, 0.0)]
    inputs = {column.name: column for column in dataset.columns}
    # The telling words of several texts are pooled, and would be credited to each.
    n_texts = sum(isinstance(column, Words) for column in dataset.columns)
    drivers = []
    for names in relied_on[:_MOST_DRIVERS]:
        column = inputs[names[0]]
        if isinstance(column, Words):
            reading = _telling_words(words if n_texts == 1 else {}, assessment, terms)
        else:
            reading = _contrast(column, dataset, assessment, terms)
        drivers.append(Driver(related_title([shorten(name, 40) for name in names]), reading))
    return drivers


def _telling_words(words: TellingWords, assessment: Assessment, terms: Terms) -> str:
    outcome = "higher"
    meaning = f"a higher {terms.name}"
    if assessment.labels:
        position = assessment.positive
        if position is None:
            position = int(np.bincount(assessment.truth).argmax())
        outcome = assessment.labels[position]
        meaning = terms.label(position)
    if not (telling := [shorten(word, 20) for word, _ in words.get(outcome, ())]):
        return "The model goes by the words that it holds."
    return f"Words such as {listed(telling[:_WORDS_SHOWN])} point to {meaning}."


def _subgroups(column: Column, dataset: Dataset) -> dict[str, Bools]:
    """Mark the rows of each large level or range, under words that can follow "is"."""
    table = dataset.table
    values = table.frame[column.name]
    is_binned = isinstance(column, Amount) and values.drop_nulls().n_unique() > _FEW_VALUES
    grouping = Grouping(column, values, table.row_numbers, is_binned)
    levels, codes = grouping.levels_of(table.row_numbers)
    # A level that one person holds could name that person.
    shared = set(levels) if is_binned else grouping.shared_levels([dataset]) - {UNSEEN}
    is_large = np.bincount(codes) >= max(_FEWEST_ROWS, _LEAST_SHARE * len(dataset))
    names = [level if isinstance(column, Amount) else quoted(level, 40) for level in levels[:-1]]
    names.append(_MISSING)
    return {names[at]: codes == at for at in np.flatnonzero(is_large) if levels[at] in shared}


def _contrast(column: Column, dataset: Dataset, assessment: Assessment, terms: Terms) -> str:
    """Set a subgroup with a high mean against one with a low mean."""
    subgroups = _subgroups(column, dataset)
    if len(subgroups) < 2:
        return f"Too few {terms.rows} share a value of it to give an example."
    weights = np.ones(len(dataset)) if dataset.weights is None else dataset.weights
    position = assessment.positive
    if dataset.n_classes > 2:
        # Of many classes, take the one whose share differs most.
        counts = [np.bincount(dataset.y, weights * own) for own in subgroups.values()]
        position = int(np.ptp([own / own.sum() for own in counts], axis=0).argmax())
    y = dataset.y if position is None else dataset.y == position
    means = {name: float(np.average(y, weights=weights * own)) for name, own in subgroups.items()}
    lowest, highest = _extremes(means, isinstance(column, Amount))
    name = quoted(column.name, 40)
    where_high = f"where {name} is {highest}"
    where_low = f"where it is {lowest}"
    if column.name in (*dataset.group, dataset.entity):
        # An entity may be a person, who is not to be named beside their own outcome.
        where_high = f"at the top {name}"
        where_low = "at the bottom one"
    if position is None:
        scale = min(error_scale(assessment), means[highest] - means[lowest])
        high, low = (terms.amount(means[level], scale) for level in (highest, lowest))
        return f"{terms.name} averages {high} {where_high}, and {low} {where_low}."
    return (
        f"{terms.case(position)} for {share(means[highest])} {where_high}, and for "
        f"{share(means[lowest])} {where_low}."
    )


def _extremes(means: Mapping[str, float], is_ordered: bool) -> tuple[str, str]:
    lowest, *_, highest = sorted(means, key=means.__getitem__)
    known = [level for level in means if level != _MISSING]
    low_end, high_end = sorted((known[0], known[-1]), key=means.__getitem__)
    widest = means[highest] - means[lowest]
    if is_ordered and means[high_end] - means[low_end] > _MOST_OF_IT * widest:
        return low_end, high_end
    return lowest, highest
