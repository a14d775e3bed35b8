"""A model's parts as users get them: a table of numbers, or the strongest few in words."""

import math

import numpy as np
import polars as pl

from tenfold.columns.category import UNSEEN
from tenfold.columns.kind import Column
from tenfold.columns.text import Text, Words
from tenfold.inference.encoder.layout import Layout
from tenfold.inference.encoder.rows import TableRows
from tenfold.inference.predictors import Supervised
from tenfold.inference.reasons.background import Background
from tenfold.inference.reasons.parts import MemberParts
from tenfold.inference.reasons.words import telling_words
from tenfold.inference.summaries import Summaries
from tenfold.runtime.arrays import Floats, Ints
from tenfold.runtime.threads import row_blocks
from tenfold.tables.table import Table

_CONTEXTS, _BLOCK_ROWS = 4, 4096


class Explainer:
    def __init__(self, predictor: Supervised, layout: Layout, summaries: Summaries) -> None:
        self._predictor, self._layout = predictor, layout
        background = Background.of(layout, summaries)
        members, limits = predictor.ensemble.members, predictor.ensemble.limits
        self._members = [(own.weight, MemberParts(own, limits, background)) for own in members]
        self._common = {own.column: own for own in summaries.texts}
        self._contexts = background.drawn(_CONTEXTS) if summaries.texts else pl.DataFrame()

    def labels(self, answers: Floats) -> Ints | None:
        """Return the class to explain in each row: the positive one of two, or the predicted."""
        if self._predictor.positive is not None:
            return np.full(len(answers), self._predictor.positive)
        return answers.argmax(axis=1) if self._predictor.n_classes else None

    def parts(self, typed: pl.DataFrame, labels: Ints | None) -> Floats:
        """Return each column's part and then the base, shape (n_rows, n_columns + 1)."""
        parts = np.empty((typed.height, len(self._layout.columns) + 1))
        for block in row_blocks(typed.height, _BLOCK_ROWS):
            rows = TableRows.of(typed[block], self._layout)
            own = None if labels is None else labels[block]
            parts[block] = sum(weight * member.of(rows, own) for weight, member in self._members)
        return parts

    def reasons(self, table: Table, answers: Floats, count: int) -> pl.DataFrame:
        """Return `reason_1` and so on. A column without any part is no reason."""
        labels = self.labels(answers)
        parts = self.parts(table.frame, labels)[:, :-1]
        # Rounding keeps the order of equal parts from hanging on the last digits.
        sizes = np.abs(parts)
        sizes = (sizes / (sizes.max(axis=1, keepdims=True) + 1e-300)).round(9)
        strongest = np.argsort(-sizes, axis=1, kind="stable")[:, :count]
        is_reason = np.take_along_axis(sizes, strongest, axis=1) > 0
        reasons = np.full((count, len(parts)), None, object)
        for position in np.unique(strongest[is_reason]):
            rows, ranks = (is_reason & (strongest == position)).nonzero()
            column, own = self._layout.columns[position], parts[rows, position]
            if isinstance(column, Words):
                aims = np.zeros_like(rows) if labels is None else labels[rows]
                values = self._words(table.frame[column.name][rows], column, own, aims)
            else:
                values = _values(table, column, rows)
            reasons[ranks, rows] = [
                f"{column.name} = {value} ({signed(part)})"
                for value, part in zip(values, own.tolist(), strict=True)
            ]
        return pl.DataFrame(
            [
                pl.Series(f"reason_{rank}", own.tolist(), pl.String)
                for rank, own in enumerate(reasons, 1)
            ]
        )

    def _words(self, texts: pl.Series, column: Words, parts: Floats, labels: Ints) -> list[str]:
        known = column, self._common[column.name], self._contexts, self._scores
        named = telling_words(texts.fill_null(""), np.sign(parts), labels, *known)
        is_missing = texts.is_null() & isinstance(column, Text)
        return ["missing" if gap else words for words, gap in zip(named, is_missing, strict=True)]

    def _scores(self, typed: pl.DataFrame) -> Floats:
        """Return numbers, or each class's log odds, which a word can still move near certainty."""
        blocks = (TableRows.of(part, self._layout) for part in typed.iter_slices(_BLOCK_ROWS))
        answers = np.concatenate([self._predictor.apply(rows) for rows in blocks])
        if not self._predictor.n_classes:
            return answers[:, None]
        return np.log((answers + 1e-12) / (1 - answers + 1e-12))


def _values(table: Table, column: Column, rows: Ints) -> list[str]:
    """A level that the model does not know is given as it was typed."""
    values = table.frame[column.name][rows].to_list()
    if UNSEEN in values:
        typed = zip(values, table.texts(column)[rows], strict=True)
        values = [cell if value == UNSEEN else value for value, cell in typed]
    spelled = {value: column.spell(value) for value in set(values)}
    return [spelled[value] for value in values]


def signed(part: float) -> str:
    """Write a part with its sign, to two digits if it is under 1 and otherwise to three or more.

    >>> [signed(part) for part in (0.184, -0.0042, 3.14159, -12345.6, 2e-7)]
    ['+0.18', '-0.0042', '+3.14', '-12346', '+2.0e-07']
    """
    if not 1e-5 <= abs(part) < 1e15:
        return f"{part:+.1e}"
    power = math.floor(math.log10(abs(part)))
    return f"{part:+.{max(0, 2 - power - (power < 0))}f}"
