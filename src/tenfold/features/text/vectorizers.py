"""The two vectorizers."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_array, metadata_routing
from sklearn.utils.validation import check_is_fitted

from tenfold.base.fitting import all_or_nothing, keep_parameters
from tenfold.base.inputs import as_sparse_output, check_choice, check_integer
from tenfold.base.sweep import CannotShare, Setting
from tenfold.features.text.documents import WHOLE_WORDS, ReadsDocuments
from tenfold.features.text.selection import choose_terms, inverse_frequency
from tenfold.inference.text.bags import NORMS, Bags, Weighting
from tenfold.inference.text.vocabulary import Vocabulary
from tenfold.runtime.arrays import Array, Floats, Ints, Matrix
from tenfold.runtime.warning_log import warn


class CountVectorizer(ReadsDocuments, BaseEstimator):
    """Count the terms of each document, as scikit-learn's class of this name does.

    Words stay whole in any script, accents are composed first, and scripts written without spaces
    give single characters and pairs. A missing document is empty. Terms that tie at
    `max_features` are kept in sorted order.

    Parameters
    ----------
    input, encoding, decode_error
        Whether a document is its "content", a "file" or a "filename", and how bytes are decoded.
    lowercase, strip_accents, preprocessor
        How text is normalised. Accents go under "ascii" or "unicode"; a function replaces both.
    analyzer, ngram_range
        Terms are runs of "word", "char" or "char_wb" (characters within words), from the shortest
        length to the longest. A function turns a document into terms by itself.
    token_pattern, tokenizer
        A regular expression that finds words, or a function that does.
    stop_words
        Words to leave out: "english", or a list.
    min_df, max_df
        Keep the terms in at least, and at most, this count or share of the documents.
    max_features
        Keep only this many of the most frequent terms.
    vocabulary
        The terms to count, as a list or a mapping to columns, in place of those learned.
    binary
        Count a term once in a document.
    dtype
        The type of the matrix.
    stemmer
        A Snowball language, such as "english". Stop words are removed before stemming.
    min_count
        Keep the terms that occur at least this often in all, however many documents hold them.

    Examples
    --------
    >>> vectorizer = CountVectorizer(stemmer="english", min_count=2)
    >>> vectorizer.fit_transform(["Dogs run", "a running dog runs far"]).toarray()
    array([[1, 1],
           [1, 2]])
    >>> vectorizer.vocabulary_
    {'dog': 0, 'run': 1}
    """

    __metadata_request__fit = {"raw_documents": metadata_routing.UNUSED}  # noqa: RUF012
    __metadata_request__transform = __metadata_request__fit

    def __init__(
        self,
        *,
        input: str = "content",
        encoding: str = "utf-8",
        decode_error: str = "strict",
        strip_accents: Any = None,
        lowercase: bool = True,
        preprocessor: Any = None,
        tokenizer: Any = None,
        stop_words: Any = None,
        token_pattern: str | None = WHOLE_WORDS,
        ngram_range: tuple[int, int] = (1, 1),
        analyzer: Any = "word",
        max_df: float = 1.0,
        min_df: float = 1,
        max_features: int | None = None,
        vocabulary: Any = None,
        binary: bool = False,
        dtype: Any = np.int64,
        stemmer: str | None = None,
        min_count: int = 1,
    ) -> None:
        keep_parameters(locals())

    def fit(self, raw_documents: Iterable[Any], y: Any = None) -> Self:
        self._fit(raw_documents)
        return self

    def fit_transform(self, raw_documents: Iterable[Any], y: Any = None) -> Matrix:
        return self._matrix(self._fit(raw_documents))

    def transform(self, raw_documents: Iterable[Any]) -> Matrix:
        self._require_vocabulary()
        return self._matrix(self._bags(raw_documents))

    def inverse_transform(self, X: Matrix) -> list[Array]:
        """Return the terms present in each row."""
        terms = np.array(self.get_feature_names_out().tolist())
        present = sparse.csr_array(check_array(X, accept_sparse="csr") != 0)
        return np.split(terms[present.indices], present.indptr[1:-1])

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        self._require_vocabulary()
        return self._vocabulary.terms

    @property
    def vocabulary_(self) -> dict[Any, int]:
        """The column of each term."""
        self._require_vocabulary()
        return self._vocabulary.index

    @vocabulary_.setter
    def vocabulary_(self, terms: Any) -> None:
        self._vocabulary = Vocabulary.given(terms)

    @property
    def fixed_vocabulary_(self) -> bool:
        """Whether the terms were given, and not learned."""
        return self.vocabulary is not None

    def sweepable(self) -> frozenset[str]:
        return frozenset({"min_df", "max_df", "min_count", "max_features", "binary"})

    def sweep_transform(
        self, X: Matrix, y: Array | None, queries: Matrix, settings: Sequence[Setting]
    ) -> Iterator[tuple[Matrix, Matrix]]:
        """Count once; each setting keeps some of the columns, then weighs them."""
        if type(self) not in (CountVectorizer, TfidfVectorizer):
            raise CannotShare("a subclass may fit or transform in its own way")
        training, asked = self._bags(X), self._bags(queries)
        for setting in settings:
            variant = copy(self)
            variant.__dict__.update(setting)
            variant._learn(training)
            yield variant._matrix(training), variant._matrix(asked)

    def _bags(self, documents: Iterable[Any]) -> Bags:
        analysis = self._analysis()
        return self.prepare_rows(documents).bags(analysis)

    @all_or_nothing
    def _fit(self, documents: Iterable[Any]) -> Bags:
        self._warn_of_idle_parameters()
        bags = self._bags(documents)
        self._learn(bags)
        if self.fixed_vocabulary_ and self.lowercase and any(map(_has_capital, self.vocabulary_)):
            warn(
                "The vocabulary has capitals, which lowercased text never matches. Lowercase it, "
                "or pass lowercase=False.",
            )
        return bags

    def _learn(self, bags: Bags) -> None:
        if self.vocabulary is not None:
            self.vocabulary_ = self.vocabulary
            return
        limit = self.max_features
        vocabulary = choose_terms(
            bags,
            min_df=self.min_df,
            max_df=self.max_df,
            min_count=self.min_count,
            limit=None if limit is None else check_integer("max_features", limit),
            binary=self.binary,
        )
        if not bags.frequencies[0].any():
            raise ValueError(
                "empty vocabulary; the documents hold only stop words, or no word of two letters "
                'or more. Try analyzer="char".'
            )
        if not len(vocabulary):
            raise ValueError(
                "After pruning, no terms remain. Lower min_df or min_count, or raise max_df."
            )
        self._vocabulary = vocabulary

    def _require_vocabulary(self) -> None:
        if not self.__sklearn_is_fitted__() and self.vocabulary is not None:
            self.vocabulary_ = self.vocabulary
        check_is_fitted(self)

    def _flag(self, name: str) -> bool:
        return bool(check_choice(name, getattr(self, name), [True, False]))

    def _weighting(self) -> Weighting:
        return Weighting(binary=self._flag("binary"))

    def _output_type(self) -> Any:
        return np.dtype(self.dtype)

    def _matrix(self, bags: Bags) -> Matrix:
        matrix = self._vocabulary.matrix(bags, self._weighting())
        matrix.data = matrix.data.astype(self._output_type(), copy=False)
        return as_sparse_output(matrix)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_vocabulary")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags


class TfidfVectorizer(CountVectorizer):
    """Weigh the counts of `CountVectorizer` by how rare each term is, and normalise each row.

    A term in df of n documents has the weight 1 + log((1 + n) / (1 + df)).

    Parameters
    ----------
    norm : {"l2", "l1"} or None
        The length of a row that is made 1.
    use_idf, smooth_idf
        Whether to weigh by rarity at all, and whether with the two 1s inside the logarithm.
    sublinear_tf
        Replace a count c by 1 + log(c).
    input, encoding, decode_error, lowercase, strip_accents, preprocessor, analyzer, ngram_range
    token_pattern, tokenizer, stop_words, min_df, max_df, max_features, vocabulary, binary, dtype
    stemmer, min_count
        As in `CountVectorizer`.

    References
    ----------
    Manning, Raghavan and Schütze (2008), Introduction to Information Retrieval, 6.2 to 6.4.

    Examples
    --------
    >>> TfidfVectorizer().fit_transform(["good day", "good night"]).toarray().round(2)
    array([[0.81, 0.58, 0.  ],
           [0.  , 0.58, 0.81]])
    """

    def __init__(
        self,
        *,
        input: str = "content",
        encoding: str = "utf-8",
        decode_error: str = "strict",
        strip_accents: Any = None,
        lowercase: bool = True,
        preprocessor: Any = None,
        tokenizer: Any = None,
        analyzer: Any = "word",
        stop_words: Any = None,
        token_pattern: str | None = WHOLE_WORDS,
        ngram_range: tuple[int, int] = (1, 1),
        max_df: float = 1.0,
        min_df: float = 1,
        max_features: int | None = None,
        vocabulary: Any = None,
        binary: bool = False,
        dtype: Any = np.float64,
        norm: str | None = "l2",
        use_idf: bool = True,
        smooth_idf: bool = True,
        sublinear_tf: bool = False,
        stemmer: str | None = None,
        min_count: int = 1,
    ) -> None:
        keep_parameters(locals())

    @property
    def idf_(self) -> Floats:
        """The weight of each term."""
        if "idf_" not in vars(self):
            raise NotFittedError("There is no idf_ before fit, or with use_idf=False.")
        return vars(self)["idf_"]

    @idf_.setter
    def idf_(self, weights: Floats) -> None:
        if not self.use_idf:
            raise ValueError("`idf_` cannot be set when `use_idf=False`.")
        if self.fixed_vocabulary_ and len(weights) != len(self.vocabulary):
            raise ValueError(f"idf_ has {len(weights)} weights for {len(self.vocabulary)} terms.")
        self.__dict__["idf_"] = weights

    def sweepable(self) -> frozenset[str]:
        return super().sweepable() | {"norm", "use_idf", "smooth_idf", "sublinear_tf"}

    def _learn(self, bags: Bags) -> None:
        super()._learn(bags)
        if np.dtype(self.dtype).kind != "f":
            warn(f"'dtype' should be used for floats only: {np.dtype(self.dtype)} becomes float64.")
        self.__dict__.pop("idf_", None)
        if not self._flag("use_idf"):
            return
        if self.fixed_vocabulary_:
            columns = self._vocabulary.matrix(bags, Weighting()).indices
            in_rows: Ints = np.bincount(columns, minlength=len(self._vocabulary))
        else:
            in_rows = bags.frequencies[0][self._vocabulary.kept]
        idf = inverse_frequency(in_rows, len(bags.rows), smooth=self._flag("smooth_idf"))
        self.idf_ = idf.astype(self._output_type())

    def _weighting(self) -> Weighting:
        if self.use_idf and not hasattr(self, "idf_"):
            raise NotFittedError("The TF-IDF weights are learned from documents: call fit first.")
        idf = self.idf_ if self.use_idf else None
        return Weighting(
            self._flag("binary"),
            self._flag("sublinear_tf"),
            idf,
            check_choice("norm", self.norm, NORMS),
        )

    def _output_type(self) -> Any:
        return np.dtype(np.float32 if np.dtype(self.dtype) == np.float32 else np.float64)


def _has_capital(term: Any) -> bool:
    return isinstance(term, str) and term != term.lower()
