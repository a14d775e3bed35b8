"""Documents that are tokenised once, however many folds and settings then select from them."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Any, Self

import numpy as np
from scipy import sparse

from tenfold.inference.text.analysis import Analysis, Tokens
from tenfold.inference.text.bags import Bags
from tenfold.runtime.arrays import Ints, Matrix, PreparedRows, object_array
from tenfold.runtime.threads import thread_map

_CHARACTERS_PER_BLOCK = 1 << 21


def count_terms(documents: Sequence[Any], analysis: Analysis) -> Bags:
    """Count every term in every document."""
    sizes = [len(document) + 1 if isinstance(document, str) else 100 for document in documents]
    # Blocks are cut by the number of tokens to expect, which bounds their time and memory.
    shortest, longest = analysis.ngram_range
    density = (longest - shortest + 1) * (1 if analysis.analyzer == "word" else 4)
    cuts = np.flatnonzero(np.diff(np.cumsum(sizes) * density // _CHARACTERS_PER_BLOCK)) + 1
    blocks = [documents[start:stop] for start, stop in pairwise([0, *cuts, len(documents)])]

    def tokenise(texts: Sequence[Any]) -> Tokens:
        tokens = analysis.tokens(texts)
        return tokens._replace(documents=tokens.documents.astype(np.int32))

    # A user's function may not be safe to call from two threads.
    tokenised = thread_map(tokenise, blocks, None if analysis.is_built_in else 1)

    terms = sorted(dict.fromkeys(chain.from_iterable(tokens.terms for tokens in tokenised)))
    column_of = dict(zip(terms, range(len(terms)), strict=True))

    def count(block: tuple[Sequence[Any], Tokens]) -> Matrix:
        texts, tokens = block
        columns = np.fromiter(map(column_of.__getitem__, tokens.terms), np.int32)
        cells = tokens.documents, columns[tokens.numbers]
        ones = np.ones(len(tokens.numbers), np.int32)
        # Going by way of columns sorts each row by counting, without comparisons.
        return sparse.csc_array((ones, cells), shape=(len(texts), len(terms))).tocsr()

    counts = sparse.vstack(thread_map(count, zip(blocks, tokenised, strict=True)), format="csr")
    return Bags.of(object_array(terms), counts)


class _Counter:
    """Counts the documents under each analysis that is asked for, once."""

    def __init__(self, documents: Sequence[Any], done: Sequence[tuple[Analysis, Bags]] = ()):
        self.documents = documents
        self._done = list(done)
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Counter, (self.documents, self._done)

    def bags(self, analysis: Analysis) -> Bags:
        with self._lock:
            for earlier, bags in self._done:
                if earlier == analysis:
                    return bags
            bags = count_terms(self.documents, analysis)
            self._done.append((analysis, bags))
            return bags


@dataclass(frozen=True, eq=False)
class Corpus(PreparedRows):
    """A selection of documents. All selections from one corpus share its tokens."""

    counter: _Counter
    rows: Ints

    @classmethod
    def of(cls, documents: Sequence[Any]) -> Self:
        return cls(_Counter(documents), np.arange(len(documents)))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, rows=self.rows[rows])

    def bags(self, analysis: Analysis) -> Bags:
        return self.counter.bags(analysis).select(self.rows)
