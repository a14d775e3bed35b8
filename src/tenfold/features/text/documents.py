"""The part of a vectorizer that reads documents and decides how they are split."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from tenfold.base.inputs import check_choice, check_integer, refuse_dask
from tenfold.inference.text.analysis import ANALYZERS, STEMMERS, Analysis, spelled_out
from tenfold.inference.text.corpus import Corpus
from tenfold.runtime.warning_log import warn

# scikit-learn's default, which here selects the tokeniser for whole words in any script.
WHOLE_WORDS = r"(?u)\b\w\w+\b"


class ReadsDocuments:
    """scikit-learn's hooks for text. A subclass may override any of the public ones."""

    input: str
    encoding: str
    decode_error: str
    strip_accents: Any
    lowercase: bool
    preprocessor: Any
    tokenizer: Any
    stop_words: Any
    token_pattern: str | None
    ngram_range: tuple[int, int]
    analyzer: Any
    stemmer: str | None

    def decode(self, doc: Any) -> Any:
        """Return one document as text. A missing document is empty."""
        if self.input == "filename":
            doc = Path(doc).read_bytes()
        elif self.input == "file":
            doc = doc.read()
        if isinstance(doc, str):
            return doc
        if isinstance(doc, bytes):
            return doc.decode(self.encoding, self.decode_error)
        is_nan = isinstance(doc, float) and doc != doc
        return "" if doc is None or is_nan or type(doc).__name__ == "NAType" else doc

    def get_stop_words(self) -> frozenset[str] | None:
        if isinstance(self.stop_words, str):
            check_choice("stop_words", self.stop_words, ["english"], advice="Or pass a list.")
            return ENGLISH_STOP_WORDS
        return None if self.stop_words is None else frozenset(self.stop_words)

    def build_preprocessor(self) -> Callable[[Any], Any]:
        """Return the function that normalises a document."""
        return self._stated_analysis().normalise

    def build_tokenizer(self) -> Callable[[Any], list[str]]:
        """Return the function that splits a normalised document into words."""
        return partial(_words_of, self._stated_analysis())

    def build_analyzer(self) -> Callable[[Any], list[Any]]:
        """Return the function that turns a document into its terms."""
        return partial(self._terms_of, self._analysis_of_parts())

    def _terms_of(self, analysis: Analysis, doc: Any) -> list[Any]:
        return analysis.terms_of(self.decode(doc))

    def prepare_rows(self, X: Iterable[Any]) -> Corpus:
        """Read the documents. They are tokenised once, for every selection of them."""
        if isinstance(X, Corpus):
            return X
        refuse_dask(self, X)
        if isinstance(X, str | bytes):
            raise ValueError(
                "Got one string where documents are expected. Pass a list, such as [text]."
            )
        if len(getattr(X, "shape", ())) > 1 and self._analysis().is_built_in:
            raise ValueError(
                f"{type(self).__name__} takes one string for each row and was given a table. "
                'Pass one column, such as X["text"], or use TableEncoder for the whole table.'
            )
        check_choice("input", self.input, ["content", "file", "filename"])
        check_choice("decode_error", self.decode_error, ["strict", "ignore", "replace"])
        # An analyzer from `build_analyzer` does its own decoding.
        return Corpus.of(list(X if self._overrides("build_analyzer") else map(self.decode, X)))

    def _overrides(self, hook: str) -> bool:
        return getattr(type(self), hook) is not getattr(ReadsDocuments, hook)

    def _analysis(self) -> Analysis:
        if self._overrides("build_analyzer"):
            return Analysis(analyzer=self.build_analyzer())
        return self._analysis_of_parts()

    def _analysis_of_parts(self) -> Analysis:
        analysis = self._stated_analysis()
        if self._overrides("build_preprocessor"):
            analysis = replace(analysis, preprocessor=self.build_preprocessor())
        if self._overrides("build_tokenizer"):
            analysis = replace(analysis, tokenizer=self.build_tokenizer())
        return analysis

    def _stated_analysis(self) -> Analysis:
        tokenizer = self.tokenizer
        if tokenizer is None and self.token_pattern not in (WHOLE_WORDS, None):
            tokenizer = re.compile(str(self.token_pattern))
            if tokenizer.groups > 1:
                raise ValueError(
                    "More than 1 capturing group in token pattern: write the others as (?:...)."
                )
        if not callable(self.analyzer):
            check_choice("analyzer", self.analyzer, ANALYZERS, advice="Or pass a function.")
        if not callable(self.strip_accents):
            check_choice("strip_accents", self.strip_accents, [None, "ascii", "unicode"])
        if check_choice("stemmer", self.stemmer, STEMMERS) and self.analyzer != "word":
            raise ValueError('A stemmer works on words: use analyzer="word", or stemmer=None.')
        return Analysis(
            analyzer=self.analyzer,
            ngram_range=check_ngram_range("ngram_range", self.ngram_range or (1, 1)),
            lowercase=bool(check_choice("lowercase", self.lowercase, [True, False])),
            strip_accents=self.strip_accents,
            preprocessor=self.preprocessor,
            tokenizer=tokenizer,
            stop_words=self.get_stop_words() or frozenset(),
            stemmer=self.stemmer,
        )

    def _warn_of_idle_parameters(self) -> None:
        for_words = self.analyzer == "word"
        has_pattern = self.token_pattern not in (WHOLE_WORDS, None)
        overruled = {
            "'tokenizer' is not None": (self.tokenizer is not None, {"token_pattern": has_pattern}),
            "'analyzer' != 'word'": (
                not for_words,
                {
                    "token_pattern": has_pattern,
                    "tokenizer": self.tokenizer is not None,
                    "stop_words": self.stop_words is not None,
                },
            ),
            "'analyzer' is callable": (
                callable(self.analyzer),
                {
                    "preprocessor": self.preprocessor is not None,
                    "ngram_range": self.ngram_range not in ((1, 1), None),
                },
            ),
        }
        for reason, (holds, given) in overruled.items():
            for name in filter(given.get, given if holds else ()):
                warn(f"The parameter '{name}' will not be used since {reason}.")
        analysis = self._stated_analysis()
        if for_words and analysis.stop_words and analysis.is_built_in:
            words = analysis.split(list(map(analysis.normalise, analysis.stop_words))).terms
            if strays := sorted(set(words) - analysis.stop_words):
                warn(
                    f"Your stop_words may be inconsistent with your preprocessing: they split "
                    f"into {strays}, which are not stop words. Add those to the list.",
                )


def _words_of(analysis: Analysis, text: Any) -> list[str]:
    return spelled_out(analysis.split([text]))


def check_ngram_range(name: str, value: Any) -> tuple[int, int]:
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise ValueError(f"{name} must be (shortest, longest), such as (1, 2), got {value!r}.")
    shortest = check_integer(f"The lower end of {name}", value[0])
    if (longest := check_integer(f"The upper end of {name}", value[1])) < shortest:
        raise ValueError(
            f"Invalid value for {name}={value} lower boundary larger than the upper boundary."
        )
    return shortest, longest
