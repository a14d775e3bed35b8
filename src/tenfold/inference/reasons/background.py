"""What a row is compared with: each column drawn by itself from its training distribution."""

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
    """Column j takes the value that it has in row i of `rows` with probability `shares[j, i]`."""

    rows: TableRows
    shares: Floats

    @classmethod
    def of(cls, layout: Layout, summaries: Summaries) -> Self:
        random = stream("background texts", 0)
        most = int(np.clip(_MOST_CELLS // len(layout.columns), _TEXTS, _MOST_VALUES))
        size = int(np.clip(np.diff(summaries.starts).max(), _TEXTS, most))
        texts = {own.column: own for own in summaries.texts}
        cells, shares = [], np.zeros((len(layout.columns), size))
        for position, column in enumerate(layout.columns):
            bins = summaries.histogram(position)
            if isinstance(column, Words):
                values = _made_up_texts(column, texts[column.name], bins.shares[-1], random)
                own = np.full(_TEXTS, 1 / _TEXTS)
            else:
                values, own = column.from_numbers(bins.values), bins.shares
            if len(own) > size:
                values, own = values.gather(_evenly(own, size)), np.full(size, 1 / size)
            cells.append(values.alias(column.name).extend_constant(None, size - len(own)))
            shares[position, : len(own)] = own
        return cls(TableRows.of(pl.DataFrame(cells), layout), shares)

    def drawn(self, count: int) -> pl.DataFrame:
        """Return rows in which each column follows its shares as closely as so few can."""
        random = stream("background rows", count)
        return pl.DataFrame(
            [
                cells.gather(random.permutation(_evenly(shares, count)))
                for cells, shares in zip(self.rows.frame, self.shares, strict=True)
            ]
        )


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
