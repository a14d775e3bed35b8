"""The classes of some rows, and what is kept of those rows."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from tenfold.base.sweep import CannotShare
from tenfold.models.bayes.moments import ClassMoments
from tenfold.runtime.arrays import Array, Floats


@dataclass(frozen=True)
class ClassSummary:
    """The weight of each class, and the mergeable `statistics` that one kind of model needs."""

    classes: Array
    class_count: Floats
    n_features: int
    statistics: Any

    def merge(self, other: Self) -> Self:
        if self.n_features != other.n_features or not np.array_equal(self.classes, other.classes):
            raise ValueError("Only rows with the same columns and classes can be merged.")
        statistics = self.statistics.merge(other.statistics)
        return replace(
            self, class_count=self.class_count + other.class_count, statistics=statistics
        )

    def column_moments(self) -> tuple[float, Floats, Floats]:
        if not isinstance(self.statistics, ClassMoments):
            raise CannotShare("counts do not follow from scaled rows")
        if np.ptp(self.statistics.weight, axis=1).any():
            raise CannotShare("columns with missing values have no common total weight")
        return float(self.class_count.sum()), *self.statistics.pooled()
