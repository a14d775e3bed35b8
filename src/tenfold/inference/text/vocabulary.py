"""The terms that have columns."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Any, Self

import numpy as np

from tenfold.inference.form import require
from tenfold.inference.text.bags import Bags, Weighting
from tenfold.runtime.arrays import Array, Ints, Matrix, object_array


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
            if len(set(terms.values())) < len(terms):
                raise ValueError("Vocabulary contains repeated indices: give a column one term.")
            if gaps := set(range(len(terms))) - set(terms.values()):
                raise ValueError(
                    f"Vocabulary of size {len(terms)} doesn't contain index {min(gaps)}."
                )
            terms = sorted(terms, key=terms.__getitem__)
        terms = sorted(terms) if isinstance(terms, set | frozenset) else list(terms)
        if not terms:
            raise ValueError("empty vocabulary passed: give some terms, or None to learn them.")
        if repeated := [term for term, count in Counter(terms).items() if count > 1]:
            raise ValueError(f"Duplicate term in vocabulary: {repeated[0]!r}. List each once.")
        return cls.of(terms)

    def packed(self) -> "PackedVocabulary":
        return PackedVocabulary(tuple(self.terms))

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


@dataclass(frozen=True)
class PackedVocabulary:
    terms: tuple[str, ...]

    def unpacked(self) -> Vocabulary:
        require(0 < len(self.terms) == len(set(self.terms)), "terms are missing or repeated")
        return Vocabulary.of(self.terms)
