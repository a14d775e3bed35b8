"""A model's parts as users get them: a table of numbers, or the strongest few in words."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from tenfold.columns.category import UNSEEN
from tenfold.columns.kind import Column
from tenfold.columns.text import Text, Words
from tenfold.inference.encoder.layout import Layout
from tenfold.inference.encoder.rows import TableRows
from tenfold.inference.predictors import Supervised, decide
from tenfold.inference.reasons.background import Background
from tenfold.inference.reasons.parts import MemberParts
from tenfold.inference.reasons.words import telling_words
from tenfold.inference.summaries import Summaries
from tenfold.runtime.arrays import Bools, Floats, Ints
from tenfold.runtime.threads import row_blocks, thread_map
from tenfold.tables.table import Table

_CONTEXTS, _BLOCK_ROWS = 4, 4096
_MOST_NAMED = 3
# A part under this share of its row's largest is too slight to come first for its direction alone.
_SLIGHT = 1e-3
_ROUNDING = 1e-12


class Explainer:
    def __init__(self, predictor: Supervised, layout: Layout, summaries: Summaries) -> None:
        self._predictor = predictor
        self._layout = layout
        background = Background.of(layout, summaries)
        ensemble = predictor.ensemble
        # The members for known entities come first, and then any for new ones.
        self._members = [
            [(own.weight, MemberParts(own, ensemble.limits, background)) for own in members]
            for members in (ensemble.members, ensemble.for_new)
        ]
        self._leaders = background.leaders
        self._related = {own.columns[0]: own.columns[1:] for own in summaries.related}
        self._common = {own.column: own for own in summaries.texts}
        self._contexts = background.drawn(_CONTEXTS) if summaries.texts else pl.DataFrame()

    def labels(self, answers: Floats) -> Ints | None:
        """Return the class to explain in each row: the positive one of two, or the predicted."""
        if self._predictor.positive is not None:
            return np.full(len(answers), self._predictor.positive)
        return answers.argmax(axis=1) if self._predictor.n_classes else None

    def parts(self, typed: pl.DataFrame, labels: Ints | None) -> Floats:
        """Return each column's part and then the base, shape (n_rows, n_columns + 1).

        Closely related columns share their part equally.
        """
        parts = self._parts_of_groups(typed, labels)
        parts[:, :-1] = parts[:, self._leaders] / np.bincount(self._leaders)[self._leaders]
        return parts

    def _parts_of_groups(self, typed: pl.DataFrame, labels: Ints | None) -> Floats:
        """Here the first of closely related columns has their whole part."""
        parts = np.empty((typed.height, len(self._layout.columns) + 1))

        def fill(block: slice) -> None:
            rows = TableRows.of(typed[block], self._layout)
            is_new = self._predictor.ensemble.is_new(rows)
            for members, is_theirs in zip(self._members, (~is_new, is_new), strict=True):
                if is_theirs.any():
                    own = None if labels is None else labels[block][is_theirs]
                    each = (weight * member.of(rows[is_theirs], own) for weight, member in members)
                    parts[block][is_theirs] = sum(each)
            if labels is not None and self._predictor.caution:
                self._add_caution(parts[block], rows, labels[block])

        thread_map(fill, row_blocks(typed.height, _BLOCK_ROWS))
        return parts

    def _add_caution(self, parts: Floats, rows: TableRows, labels: Ints) -> None:
        """What an unfamiliar text takes from the members' answer belongs to the text columns."""
        answers = self._predictor.apply(rows)[np.arange(len(rows)), labels]
        places = np.flatnonzero(np.isin(self._layout.names, self._layout.texts))
        change = answers - parts.sum(axis=1)
        parts[:, places] += np.where(np.abs(change) > _ROUNDING, change, 0)[:, None] / len(places)

    def reasons(
        self,
        table: Table,
        answers: Floats,
        count: int,
        threshold: float | None = None,
        is_ranked: bool = False,
    ) -> pl.DataFrame:
        """Return `reason_1` and so on: first those that speak for the row's answer.

        In a list that `is_ranked`, a risk above the average is an answer too.
        """
        labels = self.labels(answers)
        parts = self._parts_of_groups(table.frame, labels)[:, :-1]
        is_high = parts.sum(axis=1) >= 0
        if (positive := self._predictor.positive) is not None:
            cut = self._predictor.threshold if threshold is None else threshold
            is_high = (decide(answers, positive, cut) == positive) | (is_high & is_ranked)
        elif labels is not None:
            is_high[:] = True
        strongest, is_reason = _strongest(np.where(is_high[:, None], parts, -parts), count)

        places = [np.empty(0, np.int64)]
        texts = [pl.Series(dtype=pl.String)]
        for position in np.unique(strongest[is_reason]):
            rows, ranks = (is_reason & (strongest == position)).nonzero()
            places.append(ranks * len(parts) + rows)
            aims = np.zeros_like(rows) if labels is None else labels[rows]
            texts.append(self._in_words(table, position, rows, parts[rows, position], aims))
        # The last text is the empty one of every place that has no reason.
        said = pl.concat(texts).extend_constant(None, 1)
        order = np.full(count * len(parts), len(said) - 1)
        order[np.concatenate(places)] = np.arange(len(said) - 1)
        ranked = enumerate(order.reshape(count, -1), 1)
        return pl.DataFrame([said.gather(own).alias(f"reason_{rank}") for rank, own in ranked])

    def _in_words(
        self, table: Table, position: int, rows: Ints, parts: Floats, labels: Ints
    ) -> pl.Series:
        column = self._layout.columns[position]
        if isinstance(column, Words):
            values = pl.Series(self._words(table.frame[column.name][rows], column, parts, labels))
        else:
            values = _values(table, column, rows)
        others = _with_others(self._related.get(column.name, ()))
        return f"{column.name} = " + values + f"{others} (" + _signed_parts(parts) + ")"

    def _words(self, texts: pl.Series, column: Words, parts: Floats, labels: Ints) -> list[str]:
        known = column, self._common[column.name], self._contexts, self._scores
        named = telling_words(texts.fill_null(""), np.sign(parts), labels, *known)
        is_missing = texts.is_null() & isinstance(column, Text)
        return ["missing" if gap else words for words, gap in zip(named, is_missing, strict=True)]

    def _scores(self, typed: pl.DataFrame) -> Floats:
        """Return numbers, or each class's log odds, which a word can still move near certainty."""
        blocks = (TableRows.of(part, self._layout) for part in typed.iter_slices(_BLOCK_ROWS))
        # The made-up texts would all seem unfamiliar, which says nothing about their words.
        answers = np.concatenate([self._predictor.ensemble.apply(rows) for rows in blocks])
        if not self._predictor.n_classes:
            return answers[:, None]
        return np.log((answers + 1e-12) / (1 - answers + 1e-12))


def _strongest(pushes: Floats, count: int) -> tuple[Ints, Bools]:
    """Rank each row's columns, those that push up before the others, and say which push at all.

    >>> _strongest(np.array([[-1.0, 0.0005, 0.002, 0.0]]), 4)
    (array([[2, 0, 1, 3]]), array([[ True,  True,  True, False]]))
    """
    sizes = np.abs(pushes)
    # Rounding keeps the order of equal parts from hanging on the last digits.
    sizes = (sizes / (sizes.max(axis=1, keepdims=True) + 1e-300)).round(9)
    merits = sizes + ((pushes > 0) & (sizes > _SLIGHT))
    strongest = np.argsort(-merits, axis=1, kind="stable")[:, :count]
    return strongest, np.take_along_axis(sizes, strongest, axis=1) > 0


def _with_others(names: Sequence[str]) -> str:
    """Name the columns that a reason also stands for.

    >>> _with_others(["b"]), _with_others("bc"), _with_others("bcdef")
    (', with b', ', with b and c', ', with b, c, d and 2 more')
    """
    if len(names) > _MOST_NAMED + 1:
        names = [*names[:_MOST_NAMED], f"{len(names) - _MOST_NAMED:,} more"]
    if len(names) > 1:
        return f", with {', '.join(names[:-1])} and {names[-1]}"
    return f", with {names[0]}" if names else ""


def _values(table: Table, column: Column, rows: Ints) -> pl.Series:
    """A level that the model does not know is given as it was typed."""
    values = table.frame[column.name][rows].to_list()
    if UNSEEN in values:
        typed = zip(values, table.texts(column)[rows], strict=True)
        values = [cell if value == UNSEEN else value for value, cell in typed]
    spelled = {value: column.spell(value) for value in set(values)}
    return pl.Series([spelled[value] for value in values])


def _signed_parts(parts: Floats) -> pl.Series:
    """Rounded parts have few different values, and each is written once."""
    units = 10.0 ** -_decimals(parts)
    distinct, places = np.unique(np.round(parts / units) * units, return_inverse=True)
    return pl.Series(list(map(signed, distinct.tolist()))).gather(places)


def _decimals(parts: Floats) -> Floats:
    powers = np.floor(np.log10(np.abs(parts) + 1e-300))
    return np.maximum(2 - powers - (powers < 0), 0)


def signed(part: float) -> str:
    """Write a part with its sign, to two digits if it is under 1 and otherwise to three or more.

    >>> [signed(part) for part in (0.184, -0.0042, 3.14159, -12345.6, 2e-7)]
    ['+0.18', '-0.0042', '+3.14', '-12346', '+2.0e-07']
    """
    if not 1e-5 <= abs(part) < 1e15:
        return f"{part:+.1e}"
    return f"{part:+.{int(_decimals(np.array(part)))}f}"
