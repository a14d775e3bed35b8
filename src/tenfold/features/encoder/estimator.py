"""The encoder itself."""

from collections.abc import Iterator
from typing import Any, Literal, Self

import numpy as np
import scipy.sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from tenfold.base.inputs import check_choice, check_integer
from tenfold.base.state import State, Storable
from tenfold.features.encoder.categories import Categories
from tenfold.features.encoder.frames import Kinds, Ordered
from tenfold.features.encoder.layout import CALENDAR, CYCLES
from tenfold.features.encoder.numbers import CELLS_PER_BLOCK, SCALES, Numbers
from tenfold.features.encoder.outputs import Output
from tenfold.features.encoder.rows import ReadsTables, TableRows
from tenfold.features.encoder.words import Words
from tenfold.features.text.analysis import Analysis, check_ngram_range
from tenfold.features.text.bags import Weighting, as_configured, object_array
from tenfold.features.text.vocabulary import choose_terms, inverse_frequency
from tenfold.runtime.arrays import Array, Floats, Matrix
from tenfold.runtime.threads import check_cancelled, row_blocks

# With more cells than this (400 MB), a matrix that is nine tenths zeros is kept sparse.
_MOST_DENSE_CELLS = 50_000_000


class TableEncoder(ReadsTables, Storable, TransformerMixin, BaseEstimator):
    """Turn a frame of numbers, categories, dates and free text into one matrix.

    The output holds the numbers (ordered categories and dates among them), their indicators of
    missing values, the one-hot categories and then the words. With `categories="codes"` the codes
    come first instead, one column for each nominal column. New rows are matched by column name.
    A plain array counts as numbers. If there is nothing at all to encode, the output is one
    column of zeros.

    Parameters
    ----------
    scale
        "z", "minmax", "none", or "robust": the z-score of asinh((x - median) / spread), which
        leaves the bulk of a column nearly as it is and draws in long tails. Under any but "none",
        a column that was constant in training becomes 0.
    categories
        "onehot", where an unseen level is all zeros and dates give cycles; or "codes" below 255,
        where unseen and missing levels are NaN and dates give month, day, weekday and hour.
    missing
        "impute" the median and add an indicator, or "keep" NaN. Infinities count as missing.
    text
        "tfidf" (of 1 + log count, each row of unit length) or "counts".
    max_words
        The most terms to keep for each text column and analyzer.
    max_categories, min_frequency
        Levels in fewer than `min_frequency` rows are merged into one, and so are the rarest of a
        column that would otherwise have more than `max_categories`.
    sparse
        "auto" gives CSR rows if there are words, or a great many one-hot zeros. False never does.
    kinds
        Maps names to "number", "category", "text" or "date". Other columns' kinds are inferred.
    ordered
        The names of ordered categories, whose levels keep the order of their type; or a mapping
        from each name to its levels, from low to high.
    analyzer
        "word" for n-grams of words (`ngram_range`, `stemmer`), "char" for runs of characters
        inside words (`char_ngram_range`), or "both".
    min_df
        Leave out terms found in fewer rows.
    join_text
        Take all text columns as one document, with one vocabulary.

    Attributes
    ----------
    sources_, roles_
        Each output column's input column, and whether it is a "number", "indicator", "category",
        "code" or "word".
    skipped_
        The text columns that held no term to count.

    Examples
    --------
    >>> import polars as pl
    >>> frame = pl.DataFrame({"age": [20.0, None, 40.0], "sex": ["f", "m", "f"]})
    >>> encoder = TableEncoder(scale="minmax", kinds={"sex": "category"})
    >>> encoder.fit_transform(frame)
    array([[0. , 0. , 1. , 0. ],
           [0.5, 1. , 0. , 1. ],
           [1. , 0. , 1. , 0. ]])
    >>> encoder.get_feature_names_out().tolist()
    ['age', 'age missing', 'sex = f', 'sex = m']
    """

    stored_as = "table_encoder"

    def __init__(
        self,
        *,
        scale: str = "z",
        categories: str = "onehot",
        missing: str = "impute",
        text: str = "tfidf",
        max_words: int | None = None,
        max_categories: int = 100,
        min_frequency: int = 1,
        sparse: Literal["auto", False] = "auto",
        kinds: Kinds = None,
        ordered: Ordered = None,
        analyzer: str = "word",
        ngram_range: tuple[int, int] = (1, 1),
        char_ngram_range: tuple[int, int] = (2, 4),
        stemmer: str | None = None,
        min_df: float = 1,
        join_text: bool = False,
    ) -> None:
        self.scale = scale
        self.categories = categories
        self.missing = missing
        self.text = text
        self.max_words = max_words
        self.max_categories = max_categories
        self.min_frequency = min_frequency
        self.sparse = sparse
        self.kinds = kinds
        self.ordered = ordered
        self.analyzer = analyzer
        self.ngram_range = ngram_range
        self.char_ngram_range = char_ngram_range
        self.stemmer = stemmer
        self.min_df = min_df
        self.join_text = join_text

    def fit(self, X: Any, y: Any = None) -> Self:
        scale = check_choice("scale", self.scale, SCALES)
        one_hot = check_choice("categories", self.categories, ["onehot", "codes"]) == "onehot"
        impute = check_choice("missing", self.missing, ["impute", "keep"]) == "impute"
        may_be_sparse = check_choice("sparse", self.sparse, ["auto", False]) == "auto"
        most = check_integer("max_categories", self.max_categories, 2)
        fewest_rows = check_integer("min_frequency", self.min_frequency)
        rows = self.prepare_rows(X)
        if not len(rows):
            raise ValueError("There are no rows to learn from.")

        self._words = list(self._fit_words(rows))
        self._numbers = Numbers.fit(rows, scale, CYCLES if one_hot else CALENDAR, impute=impute)
        self._categories = Categories.fit(rows, most, fewest_rows, one_hot=one_hot)
        width = self._numbers.width + self._categories.width
        filled = self._numbers.width + len(rows.layout.categories)
        is_hollow = len(rows) * width > _MOST_DENSE_CELLS and 10 * filled < width
        self._is_sparse = may_be_sparse and (bool(self._words) or is_hollow)
        self._adopt(rows.layout, rows.given_names)
        return self

    def _fit_words(self, rows: TableRows) -> Iterator[Words]:
        weighted = check_choice("text", self.text, ["tfidf", "counts"]) == "tfidf"
        limit = None if self.max_words is None else check_integer("max_words", self.max_words)
        analyzer = check_choice("analyzer", self.analyzer, ["word", "char", "both"])
        analyses = []
        if analyzer != "char":
            lengths = check_ngram_range("ngram_range", self.ngram_range)
            analyses.append(Analysis("word", lengths, stemmer=self.stemmer))
        if analyzer != "word":
            lengths = check_ngram_range("char_ngram_range", self.char_ngram_range)
            analyses.append(Analysis("char_wb", lengths))
        texts = rows.layout.texts
        for columns in [tuple(texts)] if self.join_text and texts else zip(texts):
            for analysis in analyses:
                bags = rows.bags(columns, analysis)
                vocabulary = choose_terms(bags, min_df=self.min_df, limit=limit)
                if len(vocabulary):
                    idf = inverse_frequency(bags.frequencies[0][vocabulary.kept], len(rows))
                    tfidf = Weighting(sublinear=True, idf=idf, norm="l2")
                    yield Words(columns, analysis, vocabulary, tfidf if weighted else Weighting())

    def fit_transform(self, X: Any, y: Any = None) -> Matrix:
        rows = self.prepare_rows(X)
        return self.fit(rows)._encode(rows)

    def transform(self, X: Any) -> Matrix:
        check_is_fitted(self)
        return self._encode(self._rows_like_training(X))

    def _encode(self, rows: TableRows) -> Matrix:
        numbers, categories = self._numbers, self._categories
        words = [part.sparse_rows(rows) for part in self._words]
        if self._is_sparse:
            blocks = []
            if numbers.width:
                blocks.append(scipy.sparse.csr_array(_written(rows, [numbers], numbers.width)))
            if categories.width:
                blocks.insert(int(categories.one_hot), categories.sparse_rows(rows))
            blocks += words
            return as_configured(blocks[0] if len(blocks) == 1 else scipy.sparse.hstack(blocks))
        start = numbers.width + categories.width
        parts = [numbers, categories] if categories.one_hot else [categories, numbers]
        matrix = _written(rows, parts, max(1, start + sum(block.shape[1] for block in words)))
        for block in map(scipy.sparse.coo_array, words):
            matrix[block.row, start + block.col] = block.data
            start += block.shape[1]
        return matrix

    def _outputs(self) -> list[Output]:
        check_is_fitted(self)
        numbers, categories = self._numbers.outputs(self._layout), self._categories.outputs()
        outputs = numbers + categories if self._categories.one_hot else categories + numbers
        outputs += [output for part in self._words for output in part.outputs()]
        return outputs or [Output("(nothing to encode)", self._layout.names[0], "indicator")]

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return a readable name for each output column."""
        outputs = self._outputs()
        known = getattr(self, "feature_names_in_", self._layout.names).tolist()
        given = known if input_features is None else list(input_features)
        if len(given) != len(known):
            raise ValueError(f"input_features should have length equal to {len(known)}.")
        if given == known:
            return object_array([output.name for output in outputs])
        if hasattr(self, "feature_names_in_"):
            raise ValueError("input_features is not equal to feature_names_in_.")
        renamed = dict(zip(known, given, strict=True))
        return object_array(
            [renamed.get(source, source) + name[len(source) :] for name, source, _ in outputs]
        )

    @property
    def sources_(self) -> Array:
        return object_array([output.source for output in self._outputs()])

    @property
    def roles_(self) -> Array:
        return object_array([output.role for output in self._outputs()])

    @property
    def skipped_(self) -> list[str]:
        check_is_fitted(self)
        counted = {name for part in self._words for name in part.columns}
        return [name for name in self._layout.texts if name not in counted]

    def to_state(self) -> dict[str, Any]:
        check_is_fitted(self)
        return {
            **self._table_state(),
            "numbers": self._numbers.to_state(self._layout),
            "categories": self._categories.to_state(),
            "words": [part.to_state() for part in self._words],
            "sparse": self._is_sparse,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        encoder = cls()
        layout = encoder._restore_table(state)
        encoder._numbers = Numbers.from_state(state.part("numbers"), layout)
        encoder._categories = Categories.from_state(state.part("categories"), layout)
        encoder._words = [Words.from_state(part, layout) for part in state.parts("words")]
        has_columns = bool(encoder._words or encoder._categories.width)
        encoder._is_sparse = state.flag("sparse") and has_columns
        encoder.scale = encoder._numbers.scale
        encoder.missing = "impute" if encoder._numbers.impute else "keep"
        encoder.categories = "onehot" if encoder._categories.one_hot else "codes"
        return encoder

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _written(rows: TableRows, parts: list[Any], width: int) -> Floats:
    """Return these parts side by side, written one cache-sized block of rows at a time."""
    matrix = np.zeros((len(rows), width))
    for block in row_blocks(len(rows), max(256, CELLS_PER_BLOCK // width)):
        check_cancelled()
        chosen, start = rows[block], 0
        for part in parts:
            if part.width:
                part.write(chosen, matrix[block, start : start + part.width])
                start += part.width
    return matrix
