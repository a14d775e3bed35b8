"""What a row is compared with: each column drawn from its training distribution.

Closely related columns are drawn together, and all others independently.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from tenfold.columns.text import Words
from tenfold.inference.encoder.layout import Layout
from tenfold.inference.encoder.rows import TableRows
from tenfold.inference.summaries import Summaries, WordCounts
from tenfold.runtime.arrays import Floats, Ints
from tenfold.runtime.streams import stream

_TEXTS, _MOST_VALUES, _MOST_CELLS = 64, 2048, 2**21


@dataclass(frozen=True, eq=False)
class Background:
    """Column j takes the value that it has in row i of `rows` with probability `shares[j, i]`.

    Columns with the same position in `leaders` take their values from the same row.
    """

    rows: TableRows
    shares: Floats
    leaders: Ints

    @classmethod
    def of(cls, layout: Layout, summaries: Summaries) -> Self:
        random = stream("background texts", 0)
        most = int(np.clip(_MOST_CELLS // len(layout.columns), _TEXTS, _MOST_VALUES))
        size = int(np.clip(np.diff(summaries.starts).max(), _TEXTS, most))
        texts = {own.column: own for own in summaries.texts}
        cells, shares = [], np.zeros((len(layout.columns), size))
        places = {name: position for position, name in enumerate(layout.names)}
        leaders = np.arange(len(places))
        groups = {name: group for group in summaries.related for name in group.columns}
        for position, column in enumerate(layout.columns):
            bins = summaries.histogram(position)
            if isinstance(column, Words):
                values = _made_up_texts(column, texts[column.name], bins.shares[-1], random)
                own = np.full(_TEXTS, 1 / _TEXTS)
            elif group := groups.get(column.name):
                leaders[position] = places[group.columns[0]]
                values = column.from_numbers(group.values[group.columns.index(column.name)])
                own = group.shares
            else:
                values, own = column.from_numbers(bins.values), bins.shares
            if len(own) > size:
                values, own = values.gather(_evenly(own, size)), np.full(size, 1 / size)
            cells.append(values.alias(column.name).extend_constant(None, size - len(own)))
            shares[position, : len(own)] = own
        return cls(TableRows.of(pl.DataFrame(cells), layout), shares, leaders)

    def drawn(self, count: int) -> pl.DataFrame:
        """Return rows in which each column follows its shares as closely as so few can."""
        random = stream("background rows", count)
        rows = [random.permutation(_evenly(shares, count)) for shares in self.shares]
        pairs = zip(self.rows.frame, self.leaders, strict=True)
        return pl.DataFrame([cells.gather(rows[leader]) for cells, leader in pairs])


def _evenly(shares: Floats, count: int) -> Ints:
    return shares.cumsum().searchsorted((np.arange(count) + 0.5) / count)


def _made_up_texts(
    column: Words, counts: WordCounts, missing: float, random: np.random.Generator
) -> pl.Series:
    """Put each common word into its share of the texts, at random."""
    filled = round(_TEXTS * (1 - missing))
    texts: list[list[str]] = [[] for _ in range(filled)]
    for word in random.permutation(len(counts.words)):
        holders = int(filled * counts.counts[word] / counts.n_texts + random.random())
        for text in random.permutation(filled)[:holders]:
            texts[text].append(counts.words[word])
    written = [column.separator.join(words) for words in texts]
    return pl.Series(written, dtype=pl.String).extend_constant(None, _TEXTS - filled)
