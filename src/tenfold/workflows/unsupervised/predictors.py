"""The saved models of cluster and reduce."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from tenfold.base.state import State
from tenfold.models.kmeans import KMeans
from tenfold.runtime.arrays import Floats, Matrix
from tenfold.runtime.threads import row_blocks, thread_map
from tenfold.workflows.predictor import Predictor
from tenfold.workflows.unsupervised.space import Space, dense


@dataclass(frozen=True)
class ClusterPredictor(Predictor):
    """Gives the nearest centre, counted from 1."""

    stored_as = "clusters"

    space: Space
    kmeans: KMeans

    def outputs(self, rows: pl.DataFrame) -> pl.DataFrame:
        labels = self.kmeans.predict(self.space.points(rows)) if rows.height else np.empty(0)
        return pl.DataFrame({"cluster": np.asarray(labels, dtype=np.int64) + 1})

    def to_state(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state.part("space").restore(Space), state.part("kmeans").restore(KMeans))


@dataclass(frozen=True)
class ComponentPredictor(Predictor):
    """Gives (point - mean) times each row of `matrix`: principal axes, or an unmixing matrix."""

    stored_as = "components"

    space: Space
    mean: Floats
    matrix: Floats

    def scores(self, points: Matrix) -> Floats:
        scores = np.empty((points.shape[0], len(self.matrix)))

        def project(block: slice) -> None:
            np.matmul(dense(points[block]) - self.mean, self.matrix.T, out=scores[block])

        thread_map(project, row_blocks(len(scores), max(256, 2**18 // len(self.mean))))
        return scores

    def named(self, scores: Floats) -> pl.DataFrame:
        names = [f"component_{number + 1}" for number in range(len(self.matrix))]
        return pl.DataFrame(dict(zip(names, scores.T, strict=True)))

    def outputs(self, rows: pl.DataFrame) -> pl.DataFrame:
        points = self.space.points(rows) if rows.height else np.empty((0, len(self.mean)))
        return self.named(self.scores(points))

    def to_state(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def from_state(cls, state: State) -> Self:
        space = state.part("space").restore(Space)
        matrix = state.floats("matrix", (None, len(space.kept)))
        state.require(matrix.size > 0, "there are no components")
        return cls(space, state.floats("mean", (len(space.kept),)), matrix)
