"""Encodes the free text of a table."""

from dataclasses import asdict, dataclass
from typing import Any, Self

from tenfold.base.state import State
from tenfold.features.encoder.layout import Layout
from tenfold.features.encoder.outputs import Output
from tenfold.features.encoder.rows import TableRows
from tenfold.features.text.analysis import Analysis
from tenfold.features.text.bags import Weighting
from tenfold.features.text.vocabulary import Vocabulary
from tenfold.runtime.arrays import Matrix


@dataclass(frozen=True)
class Words:
    """The terms that one analysis finds in one text column, or in several taken together."""

    columns: tuple[str, ...]
    analysis: Analysis
    vocabulary: Vocabulary
    weighting: Weighting

    def sparse_rows(self, rows: TableRows) -> Matrix:
        return self.vocabulary.matrix(rows.bags(self.columns, self.analysis), self.weighting)

    def outputs(self) -> list[Output]:
        source = " + ".join(self.columns)
        # Quotes show the spaces in a run of letters, and tell it from a word of the same spelling.
        quote = "" if self.analysis.analyzer == "word" else '"'
        terms = self.vocabulary.terms
        return [Output(f"{source}: {quote}{term}{quote}", source, "word") for term in terms]

    def to_state(self) -> dict[str, Any]:
        return {
            "columns": self.columns,
            "terms": self.vocabulary.terms.tolist(),
            **self.analysis.to_state(),
            **asdict(self.weighting),
        }

    @classmethod
    def from_state(cls, state: State, layout: Layout) -> Self:
        columns, vocabulary = tuple(state.texts("columns")), Vocabulary.from_state(state)
        is_text = 0 < len(columns) == len(set(columns) & set(layout.texts))
        state.require(is_text, "words come from no text column")
        weighting = Weighting.from_state(state, len(vocabulary))
        return cls(columns, Analysis.from_state(state), vocabulary, weighting)
