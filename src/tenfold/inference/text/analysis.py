"""Turns documents into terms: normalise, split, drop stop words, stem, form n-grams."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, compress
from typing import Any, NamedTuple

import numpy as np
import snowballstemmer

from tenfold.inference.text.spans import code_points, find_windows, find_words, number_spans
from tenfold.runtime.arrays import Ints

ANALYZERS = ("word", "char", "char_wb")
STEMMERS = (None, *snowballstemmer.algorithms())

_RUN_OF_SPACES = re.compile(r"\s\s+")


class Tokens(NamedTuple):
    """The distinct terms of some documents and, for each occurrence, its term and its document."""

    terms: list[Any]
    numbers: Ints
    documents: Ints


@dataclass(frozen=True)
class Analysis:
    """How a document becomes terms. It looks at one document at a time, so folds can share it.

    Without a `tokenizer`, words are those of `find_words`.

    Examples
    --------
    >>> Analysis(stemmer="english", ngram_range=(1, 2)).terms_of("Running ponies!")
    ['run', 'poni', 'run poni']
    """

    analyzer: str | Callable[[Any], Iterable[Any]] = "word"
    ngram_range: tuple[int, int] = (1, 1)
    lowercase: bool = True
    strip_accents: str | Callable[[str], str] | None = None
    preprocessor: Callable[[Any], Any] | None = None
    tokenizer: Callable[[Any], Iterable[str]] | re.Pattern[str] | None = None
    stop_words: frozenset[str] = frozenset()
    stemmer: str | None = None

    @property
    def is_built_in(self) -> bool:
        """Say whether no function or regular expression of the user's takes part."""
        hooks = self.analyzer, self.strip_accents, self.preprocessor, self.tokenizer
        return all(hook is None or isinstance(hook, str) for hook in hooks)

    def normalise(self, document: Any) -> Any:
        """Fold case and accents as asked, and compose what remains (NFC)."""
        if self.preprocessor is not None:
            return self.preprocessor(document)
        if not isinstance(document, str):
            if self.tokenizer is not None and not self.lowercase:
                return document
            raise ValueError(
                f"A document must be text, got {type(document).__name__}. Pass one string for "
                "each row, such as one column of a frame; TableEncoder takes a whole frame."
            )
        if document.isascii() and self.strip_accents is None:
            return document.lower() if self.lowercase else document
        if self.lowercase:
            # Python lowers the dotted capital I to an i with a second dot above it.
            document = unicodedata.normalize("NFC", document).replace("İ", "i").lower()
        if callable(self.strip_accents):
            document = self.strip_accents(document)
        elif self.strip_accents is not None:
            keep = str.isascii if self.strip_accents == "ascii" else _is_no_accent
            document = "".join(filter(keep, unicodedata.normalize("NFKD", document)))
        return unicodedata.normalize("NFC", document)

    def split(self, texts: Sequence[Any]) -> Tokens:
        """Return the words of normalised documents."""
        if isinstance(self.tokenizer, re.Pattern):
            return _numbered(map(self.tokenizer.findall, texts))
        if self.tokenizer is not None:
            return _numbered(map(self.tokenizer, texts))
        text = "".join(texts)
        points = code_points(text)
        starts, lengths, documents = find_words(points, np.cumsum(_lengths(texts)))
        numbers, spans = number_spans(points, starts, lengths)
        return Tokens([text[start:stop] for start, stop in spans], numbers, documents)

    def tokens(self, documents: Sequence[Any]) -> Tokens:
        if callable(self.analyzer):
            return _numbered(map(self.analyzer, documents))
        texts = list(map(self.normalise, documents))
        if self.analyzer == "char":
            squeezed = [_RUN_OF_SPACES.sub(" ", text) for text in texts]
            return _character_ngrams(squeezed, np.arange(len(texts)), *self.ngram_range)
        if self.analyzer == "char_wb":
            words = [text.split() for text in texts]
            padded = [f" {word} " for word in chain.from_iterable(words)]
            return _character_ngrams(padded, _owners(words), *self.ngram_range, keep_short=True)
        tokens = self.split(texts)
        if self.stop_words:
            tokens = _without(tokens, self.stop_words)
        if self.stemmer:
            stems = _numbered([snowballstemmer.stemmer(self.stemmer).stemWords(tokens.terms)])
            tokens = Tokens(stems.terms, stems.numbers[tokens.numbers], tokens.documents)
        return tokens if self.ngram_range == (1, 1) else _word_ngrams(tokens, *self.ngram_range)

    def terms_of(self, document: Any) -> list[Any]:
        return spelled_out(self.tokens([document]))


def _is_no_accent(character: str) -> bool:
    return not unicodedata.combining(character)


def spelled_out(tokens: Tokens) -> list[Any]:
    return [tokens.terms[number] for number in tokens.numbers.tolist()]


def _lengths(parts: Sequence[Any]) -> Ints:
    return np.fromiter(map(len, parts), np.int64, len(parts))


def _owners(parts: Sequence[Any]) -> Ints:
    """Return, for each item of the parts laid end to end, the part that it came from."""
    return np.repeat(np.arange(len(parts)), _lengths(parts))


def _numbered(documents: Iterable[Iterable[Any]]) -> Tokens:
    parts = [list(document) for document in documents]
    found = list(chain.from_iterable(parts))
    number_of = {term: number for number, term in enumerate(dict.fromkeys(found))}
    numbers = np.fromiter(map(number_of.__getitem__, found), np.int64, len(found))
    return Tokens(list(number_of), numbers, _owners(parts))


def _without(tokens: Tokens, stop_words: frozenset[str]) -> Tokens:
    wanted = np.array([term not in stop_words for term in tokens.terms], dtype=bool)
    kept = wanted[tokens.numbers]
    numbers = (np.cumsum(wanted) - 1)[tokens.numbers[kept]]
    return Tokens(list(compress(tokens.terms, wanted)), numbers, tokens.documents[kept])


def _word_ngrams(words: Tokens, shortest: int, longest: int) -> Tokens:
    starts, lengths = find_windows(words.documents, shortest, longest)
    numbers, spans = number_spans(words.numbers, starts, lengths)
    spelled = spelled_out(words)
    terms = [" ".join(spelled[start:stop]) for start, stop in spans]
    return Tokens(terms, numbers, words.documents[starts])


def _character_ngrams(
    pieces: list[str], documents: Ints, shortest: int, longest: int, *, keep_short: bool = False
) -> Tokens:
    """Return the n-grams inside each piece. With `keep_short`, a piece too short counts whole."""
    text, piece_of = "".join(pieces), _owners(pieces)
    starts, lengths = find_windows(piece_of, shortest, longest)
    if keep_short:
        sizes = _lengths(pieces)
        short = sizes < shortest
        starts = np.concatenate([starts, (np.cumsum(sizes) - sizes)[short]])
        lengths = np.concatenate([lengths, sizes[short]])
    numbers, spans = number_spans(code_points(text), starts, lengths)
    return Tokens([text[start:stop] for start, stop in spans], numbers, documents[piece_of[starts]])
