"""Encodes the free text of a table."""

from dataclasses import dataclass
from typing import Literal

from tenfold.inference.encoder.layout import Output
from tenfold.inference.encoder.rows import TableRows
from tenfold.inference.encoder.table import TextForm
from tenfold.inference.form import require
from tenfold.inference.text.analysis import STEMMERS, Analysis
from tenfold.inference.text.bags import Bags, Weighting
from tenfold.inference.text.corpus import Corpus
from tenfold.inference.text.vocabulary import Vocabulary
from tenfold.runtime.arrays import Floats, Matrix

# A longer n-gram in a model file could make one document take quadratic memory.
_LONGEST_NGRAM = 16


@dataclass(frozen=True, eq=False)
class Words(TextForm):
    """The counts of terms in some text columns taken together, or with `idf` their TF-IDF."""

    columns: tuple[str, ...]
    vocabulary: Vocabulary
    idf: Floats | None = None
    analyzer: Literal["word", "char_wb"] = "word"
    ngram_range: tuple[int, int] = (1, 1)
    stemmer: str | None = None

    def check(self) -> None:
        shortest, longest = self.ngram_range
        is_known = 0 < shortest <= longest <= _LONGEST_NGRAM and self.stemmer in STEMMERS
        require(is_known and len(self.columns) > 0, "the way of splitting text is unknown")

    def apply(self, rows: TableRows) -> Matrix:
        analysis = Analysis(self.analyzer, self.ngram_range, stemmer=self.stemmer)
        tfidf = Weighting(sublinear=True, idf=self.idf, norm="l2")
        bags = bags_of(rows, self.columns, analysis)
        return self.vocabulary.matrix(bags, Weighting() if self.idf is None else tfidf)

    def outputs(self) -> list[Output]:
        source = " + ".join(self.columns)
        # Quotes show the spaces in a run of letters, and tell it from a word of the same spelling.
        quote = "" if self.analyzer == "word" else '"'
        terms = self.vocabulary.terms
        return [Output(f"{source}: {quote}{term}{quote}", source, "word") for term in terms]


def bags_of(rows: TableRows, names: tuple[str, ...], analysis: Analysis) -> Bags:
    """Count the terms of these text columns, taken together."""
    if names not in rows.corpora:
        cells = [[text or "" for text in rows.frame[name].to_list()] for name in names]
        documents = list(map("\n".join, zip(*cells, strict=True)))
        rows.corpora.setdefault(names, Corpus.of(documents))
    return rows.corpora[names][rows.rows].bags(analysis)
