"""The saved models of cluster and reduce."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from tenfold.inference.encoder.rows import TableRows
from tenfold.inference.encoder.table import Encoder
from tenfold.inference.form import Form, require, require_positions, require_shape
from tenfold.inference.linear import Projection
from tenfold.inference.neighbors.search import Scan, in_blocks
from tenfold.inference.neighbors.space import Space
from tenfold.inference.predictors import Predictor
from tenfold.runtime.arrays import Floats, Ints, Matrix


@dataclass(frozen=True, eq=False)
class Coordinates(Form):
    """The `kept` outputs of an encoder: numbers, then one-hot categories, then words.

    Numbers are multiplied by `factor`, and each row's words have length 1. So under z-scores a
    number, a category and the text each add about 2 to the squared distance of unrelated rows.
    Last, each coordinate is multiplied by its part of `weights`, if there are any.
    """

    encoder: Encoder
    kept: Ints
    n_numbers: int
    n_words: int
    factor: float
    weights: Floats | None = None

    def check(self) -> None:
        require_shape((None,), kept=self.kept)
        require(np.all(np.diff(self.kept, prepend=-1) > 0), "the kept columns are out of order")
        require_positions(len(self.kept) + 1, counts=np.array([self.n_numbers, self.n_words]))
        if self.weights is not None:
            require_shape((len(self.kept),), weights=self.weights)

    def apply(self, rows: TableRows) -> Matrix:
        points = self._unweighted(rows)
        if self.weights is None:
            return points
        if sparse.issparse(points):
            points.data *= self.weights[points.indices]
        else:
            points *= self.weights
        return points

    def _unweighted(self, rows: TableRows) -> Matrix:
        encoded = self.encoder.apply(rows)
        if not sparse.issparse(encoded):
            points = encoded if len(self.kept) == encoded.shape[1] else encoded.take(self.kept, 1)
            points[:, : self.n_numbers] *= self.factor
            return points
        first_word = len(self.kept) - self.n_words
        plain, words = (encoded[:, part] for part in np.split(self.kept, [first_word]))
        plain.data[plain.indices < self.n_numbers] *= self.factor
        words.data /= np.repeat(np.sqrt(words.power(2).sum(axis=1)), np.diff(words.indptr))
        return sparse.hstack([plain, words], format="csr") if self.n_words else plain


@dataclass(frozen=True, eq=False)
class Clusters(Predictor):
    """Gives the nearest centre, counted from 1."""

    coordinates: Coordinates
    centres: Floats

    def check(self) -> None:
        require_shape((None, len(self.coordinates.kept)), centres=self.centres)
        require(self.centres.size > 0, "there are no centres")

    def apply(self, rows: TableRows) -> Ints:
        if not len(rows):
            return np.empty(0, np.int64)
        search = Scan(Space(self.centres, 2.0, np.ones(self.centres.shape[1])))
        return in_blocks(search, self.coordinates.apply(rows), 1, None)[1][:, 0] + 1

    def as_numbers(self, answers: Ints) -> Floats:
        return np.eye(len(self.centres))[answers - 1]

    def outputs(self, answers: Ints) -> pl.DataFrame:
        return pl.DataFrame({"cluster": answers})


@dataclass(frozen=True, eq=False)
class Components(Predictor):
    """The projection's axes are principal ones, or the rows of an unmixing matrix."""

    coordinates: Coordinates
    projection: Projection

    def apply(self, rows: TableRows) -> Floats:
        if not len(rows):
            return np.empty((0, len(self.projection.axes)))
        return self.projection.apply(self.coordinates.apply(rows))

    def outputs(self, answers: Floats) -> pl.DataFrame:
        return pl.DataFrame({f"component_{i + 1}": own for i, own in enumerate(answers.T)})
