"""The words that most of a text's part is owed to."""

from collections.abc import Callable

import numpy as np
import polars as pl

from tenfold.inference.summaries import WordCounts, bags_of_words, word_separator
from tenfold.runtime.arrays import Floats, Ints
from tenfold.runtime.streams import stream
from tenfold.tables.schema import Column

_MOST_NAMED, _FILLER_WORDS = 3, 5
# A word is named if it does this share of what the row's strongest does.
_TELLING = 0.25


def telling_words(
    texts: pl.Series,
    directions: Floats,
    labels: Ints,
    column: Column,
    common: WordCounts,
    contexts: pl.DataFrame,
    scores_of: Callable[[pl.DataFrame], Floats],
) -> list[list[str]]:
    """Return each text's words that push the score of its label furthest in its direction.

    A word's push is the change that it makes when added to a few words in each of the `contexts`.
    So it is a whole word, even for a model that reads stems or runs of letters.
    """
    bags = bags_of_words(texts, column)
    words = pl.Series(["", *bags.terms], dtype=pl.String)
    filler = stream("filler words", 0).permutation(np.array(common.words, object))
    owners = np.repeat(np.arange(len(texts)), np.diff(bags.starts))
    pushes = np.zeros(len(owners))
    for position in range(contexts.height):
        start = word_separator(column).join(
            [*filler[position :: contexts.height][:_FILLER_WORDS], ""]
        )
        rows = contexts[np.full(len(words), position)]
        scores = scores_of(rows.with_columns((start + words).alias(column.name)))
        pushes += scores[bags.columns + 1, labels[owners]] - scores[0, labels[owners]]
    pushes = np.where(np.abs(pushes) > 1e-9 * np.abs(scores[0]).max(), pushes, 0.0)
    pushes = (pushes * directions[owners]).astype(np.float32)
    order = np.lexsort((-pushes, owners))
    firsts = bags.starts[owners]
    is_named = (np.arange(len(owners)) - firsts < _MOST_NAMED) & (
        pushes[order] > _TELLING * np.maximum(pushes[order[firsts]], 0)
    )
    named: list[list[str]] = [[] for _ in texts]
    for row, word in zip(owners[is_named], bags.terms[bags.columns[order[is_named]]], strict=True):
        named[row].append(word)
    return named
