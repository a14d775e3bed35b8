"""The words or tags that most of a text's part is owed to."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from tenfold.columns.tags import Tags
from tenfold.columns.text import Words
from tenfold.inference.summaries import WordCounts, bags_of_words
from tenfold.runtime.arrays import Floats, Ints
from tenfold.runtime.streams import stream

_MOST_NAMED, _FILLER_WORDS = 3, 5
# A word is named if it does this share of what the row's strongest does.
_TELLING = 0.25


class _Mentions(NamedTuple):
    """What could be said of each text, in order: it has one of `words`, by a surprise of that size.

    A negative surprise says that it lacks the word.
    """

    words: list[str]
    texts: Ints
    positions: Ints
    surprises: Floats


def _mentions(texts: pl.Series, column: Words, common: WordCounts) -> _Mentions:
    bags = bags_of_words(texts, column)
    owners = np.repeat(np.arange(len(texts)), np.diff(bags.starts))
    if not isinstance(column, Tags):
        return _Mentions(bags.terms.tolist(), owners, bags.columns, np.ones(len(owners)))
    # Tags are few, so the lack of a common one is worth saying too.
    tags = list(dict.fromkeys([*common.words, *bags.terms]))
    surprises = np.zeros((len(texts), len(tags)))
    surprises[owners, np.array([*map(tags.index, bags.terms)], int)[bags.columns]] = 1.0
    surprises[:, : len(common.words)] -= common.counts / max(common.n_texts, 1)
    owners, positions = surprises.nonzero()
    return _Mentions(tags, owners, positions, surprises[owners, positions])


def telling_words(
    texts: pl.Series,
    directions: Floats,
    labels: Ints,
    column: Words,
    common: WordCounts,
    contexts: pl.DataFrame,
    scores_of: Callable[[pl.DataFrame], Floats],
) -> list[str]:
    """Name each text's words that push the score of its label furthest in its direction.

    A word's push is the change that it makes when added to a few words in each of the `contexts`.
    So it is a whole word, even for a model that reads stems or runs of letters.
    """
    words, owners, positions, surprises = _mentions(texts, column, common)
    added, pushes = pl.Series(["", *words], dtype=pl.String), np.zeros(len(owners))
    filler = stream("filler words", 0).permutation(np.array(common.words, object))
    for context in range(contexts.height):
        start = [*filler[context :: contexts.height][:_FILLER_WORDS], ""]
        cells = (column.separator.join(start) + added).alias(column.name)
        scores = scores_of(contexts[np.full(len(added), context)].with_columns(cells))
        push = scores[positions + 1, labels[owners]] - scores[0, labels[owners]]
        pushes += np.where(np.abs(push) > 1e-9 * np.abs(scores[0]).max(), push, 0.0)
    # Rounding keeps the order of equal pushes from hanging on the last digits.
    pushes = (pushes * surprises * directions[owners]).astype(np.float32)
    order, firsts = np.lexsort((-pushes, owners)), owners.searchsorted(owners)
    is_telling = pushes[order] > _TELLING * np.maximum(pushes[order[firsts]], 0)
    named: list[list[str]] = [[] for _ in texts]
    for at in order[is_telling & (np.arange(len(owners)) - firsts < _MOST_NAMED)]:
        named[owners[at]].append(f'{"no " * int(surprises[at] < 0)}"{words[positions[at]]}"')
    return [", ".join(own) or f"no telling {column.noun}" for own in named]
