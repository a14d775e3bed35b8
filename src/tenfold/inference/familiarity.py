"""Takes the confidence out of the answer to a text that is unlike the training texts.

A classifier has no evidence about such a text, yet its score may still land far from any boundary.
"""

from dataclasses import dataclass

import numpy as np

from tenfold.inference.encoder.embeddings import vectors_of
from tenfold.inference.encoder.rows import TableRows
from tenfold.inference.encoder.words import bags_of
from tenfold.inference.form import require, require_shape
from tenfold.inference.predictors import Caution
from tenfold.inference.text.analysis import Analysis
from tenfold.inference.text.bags import Bags, Weighting
from tenfold.inference.text.vocabulary import Vocabulary
from tenfold.runtime.arrays import Bools, Floats

LONGEST_RUN = 5
# The strangest text keeps this much of its answer, so that such texts can still be ranked.
_LEAST_TRUST = 0.1


@dataclass(frozen=True)
class Ramp:
    """Trust rises in a straight line from a likeness of `strange` to one of `familiar`."""

    strange: float
    familiar: float

    def check(self) -> None:
        require(self.strange <= self.familiar, "a ramp falls")

    def trust(self, likeness: Floats) -> Floats:
        return np.interp(likeness, [self.strange, self.familiar], [_LEAST_TRUST, 1.0])


@dataclass(frozen=True, eq=False)
class Spelling:
    """Likeness as the share of a text's runs of `length` letters that are `known`."""

    length: int
    known: Vocabulary
    ramp: Ramp

    def check(self) -> None:
        require(0 < self.length <= LONGEST_RUN, "the runs of letters are too long")

    def trust(self, rows: TableRows) -> Floats:
        return self.ramp.trust(known_share(runs_of(rows, self.length), self.known))


@dataclass(frozen=True, eq=False)
class Meaning:
    """Likeness as the cosine between a text's embedding and the nearest of the classes' means."""

    centres: Floats
    ramp: Ramp

    def check(self) -> None:
        require_shape((None, None), centres=self.centres)

    def trust(self, rows: TableRows) -> Floats:
        return self.ramp.trust((directions_of(rows) @ self.centres.T).max(axis=1))


@dataclass(frozen=True, eq=False)
class Familiarity(Caution):
    """Moves probabilities towards the classes' `shares` of the training rows.

    `reliance` is the part of the answers that comes from text, and no more than that is taken away.
    So a new name beside telling numbers changes little.
    """

    shares: Floats
    reliance: float
    spelling: Spelling | None = None
    meaning: Meaning | None = None

    def check(self) -> None:
        require_shape((None,), shares=self.shares)
        require(self.shares.min() >= 0 and np.isclose(self.shares.sum(), 1), "a share is wrong")
        require(0 <= self.reliance <= 1, "the reliance on text is no share")

    def tempered(self, rows: TableRows, probabilities: Floats) -> Floats:
        trust = np.ones(len(rows))
        if self.spelling:
            trust = self.spelling.trust(rows)
        if self.meaning:
            trust = np.minimum(trust, self.meaning.trust(rows))
        doubt = self.reliance * (1 - trust) * has_text(rows)
        return probabilities + doubt[:, None] * (self.shares - probabilities)


def has_text(rows: TableRows) -> Bools:
    """A missing text is no strange one: the model has learned what to make of it."""
    cells = [rows.frame[name].is_not_null().to_numpy() for name in rows.layout.texts]
    return np.any(cells, axis=0)[rows.rows]


def runs_of(rows: TableRows, length: int) -> Bags:
    return bags_of(rows, tuple(rows.layout.texts), Analysis("char_wb", (length, length)))


def known_share(bags: Bags, known: Vocabulary) -> Floats:
    n_known = known.matrix(bags, Weighting(binary=True)).sum(axis=1)
    return n_known / np.diff(bags.starts)[bags.rows].clip(1)


def directions_of(rows: TableRows) -> Floats:
    """Return one vector of length 1 for all of a row's texts."""
    vectors = [vectors_of(rows, name) for name in rows.layout.encoders]
    return unit_rows(np.sum(vectors, axis=0, dtype=np.float64))


def unit_rows(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
