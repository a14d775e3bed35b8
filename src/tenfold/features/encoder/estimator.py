"""The encoder itself."""

from collections.abc import Iterator
from typing import Any, Literal, Self, get_args

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from tenfold.base.fitting import all_or_nothing, keep_parameters
from tenfold.base.inputs import as_sparse_output, check_choice, check_integer, check_number
from tenfold.features.encoder.categories import fit_categories, fit_target_means
from tenfold.features.encoder.frames import Kinds, Ordered
from tenfold.features.encoder.numbers import FOR_CUTS, FOR_DISTANCES, fit_numbers
from tenfold.features.encoder.reading import ReadsTables
from tenfold.features.text.documents import check_ngram_range
from tenfold.features.text.selection import choose_terms, inverse_frequency
from tenfold.inference.encoder.categories import TargetMeans
from tenfold.inference.encoder.embeddings import Embeddings, vectors_of
from tenfold.inference.encoder.layout import Output
from tenfold.inference.encoder.numbers import Scale
from tenfold.inference.encoder.rows import TableRows
from tenfold.inference.encoder.table import Encoder
from tenfold.inference.encoder.words import Words, bags_of
from tenfold.inference.text.analysis import STEMMERS, Analysis
from tenfold.runtime.arrays import Array, Floats, Ints, Matrix, object_array

# With more cells than this (400 MB), a matrix that is nine tenths zeros is kept sparse.
_MOST_DENSE_CELLS = 50_000_000
# The mean of fewer vectors would give their texts away, and could teach a model nothing.
_FEWEST_TEXTS = 5


class TableEncoder(ReadsTables, TransformerMixin, BaseEstimator):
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
        Maps names to kinds, such as "number" or "category". Other columns' kinds are inferred.
    ordered
        The names of ordered categories, whose levels keep the order of their type; or a mapping
        from each name to its levels, from low to high.
    analyzer, ngram_range, stemmer, char_ngram_range
        "word" for n-grams of words (`ngram_range`, `stemmer`), "char" for runs of characters
        inside words (`char_ngram_range`), or "both".
    min_df
        Leave out terms found in fewer rows. Within `tenfold.fit`, a group or a set of copies
        counts as one row.
    join_text
        Take all text columns as one document, with one vocabulary.
    target_means
        A nominal column with more levels than this also gives each level's shrunken mean of `y`
        (classes, unless it holds floats) and its count, ahead of the numbers. `fit_transform`
        takes each row's from other rows, so it differs from `transform`.
    clip
        Hold a number within this many widths of its training range, on either side.
    embed
        Within `tenfold.fit(embed=True)`, give a text's sentence embedding in place of its words.

    Attributes
    ----------
    sources_, roles_
        Each output column's input column, and whether it is a "number", "indicator", "category",
        "code", "mean" or "word".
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
        target_means: int | None = None,
        clip: float | None = None,
        embed: bool = False,
    ) -> None:
        keep_parameters(locals())

    @all_or_nothing
    def fit(self, X: Any, y: Any = None) -> Self:
        self._fit(self.prepare_rows(X), y)
        return self

    def _fit(self, rows: TableRows, y: Any) -> Floats | None:
        """Return the rows' own target means, if there are any."""
        scale = check_choice("scale", self.scale, get_args(Scale))
        one_hot = check_choice("categories", self.categories, ["onehot", "codes"]) == "onehot"
        impute = check_choice("missing", self.missing, ["impute", "keep"]) == "impute"
        may_be_sparse = check_choice("sparse", self.sparse, ["auto", False]) == "auto"
        most = check_integer("max_categories", self.max_categories, 2)
        fewest_rows = check_integer("min_frequency", self.min_frequency)
        clip = None if self.clip is None else check_number("clip", self.clip)
        if not len(rows):
            raise ValueError("There are no rows to learn from.")

        embedded = list(rows.layout.encoders) if self.embed else []
        words = tuple(self._fit_words(rows, [n for n in rows.layout.texts if n not in embedded]))
        embeddings = tuple(_fit_embeddings(rows, name) for name in embedded)
        numbers = fit_numbers(rows, scale, FOR_DISTANCES if one_hot else FOR_CUTS, impute, clip)
        categories = fit_categories(rows, most, fewest_rows, one_hot)
        means, own_means = self._fit_means(rows, y, categories.columns)
        width, filled = numbers.width + categories.width, numbers.width + len(categories.columns)
        is_hollow = len(rows) * width > _MOST_DENSE_CELLS and 10 * filled < width
        is_sparse = may_be_sparse and (bool(words) or is_hollow)
        self._form = Encoder(numbers, categories, (*words, *embeddings), is_sparse, means)
        self._adopt(rows.layout, rows.given_names)
        return own_means

    def _fit_means(
        self, rows: TableRows, y: Any, nominal: Ints
    ) -> tuple[TargetMeans, Floats] | tuple[None, None]:
        if self.target_means is None:
            return None, None
        if y is None or np.shape(y) != (len(rows),):
            raise ValueError("target_means needs y, with one value for each row.")
        sizes = np.diff(rows.layout.slot_starts)[nominal] - 2
        columns = nominal[sizes > check_integer("target_means", self.target_means, 0)]
        return fit_target_means(rows, np.asarray(y), columns) if len(columns) else (None, None)

    def _fit_words(self, rows: TableRows, texts: list[str]) -> Iterator[Words]:
        weighted = check_choice("text", self.text, ["tfidf", "counts"]) == "tfidf"
        limit = None if self.max_words is None else check_integer("max_words", self.max_words)
        analyzer = check_choice("analyzer", self.analyzer, ["word", "char", "both"])
        ways: list[tuple[Any, tuple[int, int], str | None]] = []
        if analyzer != "char":
            lengths = check_ngram_range("ngram_range", self.ngram_range)
            ways.append(("word", lengths, check_choice("stemmer", self.stemmer, STEMMERS)))
        if analyzer != "word":
            lengths = check_ngram_range("char_ngram_range", self.char_ngram_range)
            ways.append(("char_wb", lengths, None))
        for columns in [tuple(texts)] if self.join_text and texts else zip(texts):
            for way, lengths, stemmer in ways:
                bags = bags_of(rows, columns, Analysis(way, lengths, stemmer=stemmer))
                vocabulary = choose_terms(bags, min_df=self.min_df, limit=limit, people=rows.people)
                if len(vocabulary):
                    idf = inverse_frequency(bags.frequencies[0][vocabulary.kept], len(rows))
                    yield Words(
                        columns, vocabulary, idf if weighted else None, way, lengths, stemmer
                    )

    @all_or_nothing
    def fit_transform(self, X: Any, y: Any = None) -> Matrix:
        rows = self.prepare_rows(X)
        return self._encode(rows, self._fit(rows, y))

    def transform(self, X: Any) -> Matrix:
        check_is_fitted(self)
        return self._encode(self._rows_like_training(X))

    def _encode(self, rows: TableRows, means: Floats | None = None) -> Matrix:
        matrix = self._form.apply(rows, means)
        return as_sparse_output(matrix) if self._form.is_sparse else matrix

    def fitted_form(self) -> Encoder:
        return self._form

    def _outputs(self) -> list[Output]:
        check_is_fitted(self)
        return self._form.outputs(self._layout)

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
        counted = {name for part in self._form.words for name in part.columns}
        return [name for name in self._layout.texts if name not in counted]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _fit_embeddings(rows: TableRows, name: str) -> Embeddings:
    """Centre the vectors and give them a mean squared length of 1, as rows of TF-IDF have.

    One grid of penalties then suits every encoder, however close together its vectors lie.
    """
    vectors = vectors_of(rows, name)
    vectors = vectors[vectors.any(axis=1)]
    if len(vectors) < _FEWEST_TEXTS or not (spread := vectors.var(axis=0).sum()):
        return Embeddings((name,), np.zeros(vectors.shape[1]), 0.0)
    return Embeddings((name,), vectors.mean(axis=0, dtype=np.float64), float(spread**-0.5))


def tree_encoder(max_words: int, **options: Any) -> TableEncoder:
    """Trees take categories and gaps as they are."""
    as_they_are = {"scale": "none", "categories": "codes", "missing": "keep", "text": "counts"}
    return TableEncoder(sparse=False, max_words=max_words, **{**as_they_are, **options})
