"""Which terms become columns, and how much each weighs."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from numbers import Integral
from typing import Any, Self

import numpy as np

from tenfold.base.inputs import check_integer, check_number
from tenfold.base.state import State
from tenfold.features.text.bags import Bags, Weighting, object_array
from tenfold.runtime.arrays import Array, Floats, Ints, Matrix


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The `kept` positions among some `candidates`, in the order of their columns.

    Bags over those very candidates, as in every fold of one corpus, need no look-up by spelling.
    """

    candidates: Array
    kept: Ints

    @classmethod
    def of(cls, terms: Any) -> Self:
        return cls(object_array(terms), np.arange(len(terms)))

    @classmethod
    def given(cls, terms: Any) -> Self:
        """Check a user's terms: listed in order, as a set, or mapped to their columns."""
        if isinstance(terms, Mapping):
            if set(terms.values()) != set(range(len(terms))):
                raise ValueError("A vocabulary must give each column from 0 to exactly one term.")
            terms = sorted(terms, key=terms.__getitem__)
        terms = sorted(terms) if isinstance(terms, set | frozenset) else list(terms)
        if not terms:
            raise ValueError("empty vocabulary passed: give some terms, or None to learn them.")
        if repeated := [term for term, count in Counter(terms).items() if count > 1]:
            raise ValueError(f"Duplicate term in vocabulary: {repeated[0]!r}. List each once.")
        return cls.of(terms)

    @classmethod
    def from_state(cls, state: State) -> Self:
        terms = state.texts("terms")
        state.require(0 < len(terms) == len(set(terms)), "terms are missing or repeated")
        return cls.of(terms)

    def __reduce__(self) -> tuple[Any, ...]:
        # The other candidates may come from rows that the model never learned from.
        return Vocabulary.of, (self.terms,)

    def __len__(self) -> int:
        return len(self.kept)

    @property
    def terms(self) -> Array:
        return self.candidates[self.kept]

    @cached_property
    def index(self) -> dict[Any, int]:
        return dict(zip(self.terms, range(len(self)), strict=True))

    def matrix(self, bags: Bags, weighting: Weighting) -> Matrix:
        if bags.terms is self.candidates:
            places = np.full(len(self.candidates), -1, np.int32)
            places[self.kept] = np.arange(len(self))
            return bags.matrix(places, len(self), weighting)
        places = np.fromiter(map(self.index.get, bags.terms, repeat(-1)), np.int32)
        if places.max(initial=-1) >= len(self):
            raise ValueError(
                "vocabulary_ was changed in place. Assign a new mapping to it instead."
            )
        matrix = bags.matrix(places, len(self), weighting)
        matrix.sort_indices()
        return matrix


def choose_terms(
    bags: Bags,
    *,
    min_df: float = 1,
    max_df: float = 1.0,
    min_count: int = 1,
    limit: int | None = None,
    binary: bool = False,
) -> Vocabulary:
    """Keep the terms within the bounds, and of those the `limit` most frequent.

    Terms that tie at the limit are kept in sorted order. With `binary`, the limit ranks by the
    number of documents; `min_count` always counts occurrences.
    """
    fewest = _documents("min_df", min_df, len(bags.rows))
    most = _documents("max_df", max_df, len(bags.rows))
    in_rows, in_total = bags.frequencies
    is_frequent = (in_rows >= fewest) & (in_total >= check_integer("min_count", min_count))
    kept = np.flatnonzero(is_frequent & (in_rows <= most))
    if limit is not None and len(kept) > limit:
        ranked = np.argsort(-(in_rows if binary else in_total)[kept], kind="stable")
        kept = np.sort(kept[ranked[:limit]])
    return Vocabulary(bags.terms, kept)


def inverse_frequency(in_rows: Ints, n_rows: int, *, smooth: bool = True) -> Floats:
    """Return 1 + log(n / df). Smoothing adds one document that holds every term.

    A term in no document gets the weight of a term in one, not infinity.

    Examples
    --------
    >>> inverse_frequency(np.array([3, 1]), 3)
    array([1.        , 1.69314718])
    """
    return 1.0 + np.log((n_rows + smooth) / np.maximum(in_rows + smooth, 1))


def _documents(name: str, value: Any, n_rows: int) -> float:
    advice = "A whole number counts documents, and a fraction is a share of them."
    if isinstance(value, Integral):
        return check_integer(name, value, advice=advice)
    return n_rows * check_number(name, value, high=1.0, advice=advice)
