"""The form of trees that correct a plane."""

from dataclasses import dataclass

import numpy as np

from tenfold.inference.form import Form, require_shape
from tenfold.inference.linear import Linear
from tenfold.inference.trees.sums import TreeSum
from tenfold.runtime.arrays import Floats


def on_plane(plane: Linear, rows: Floats) -> Floats:
    """A gap, which only a category's code has, adds nothing."""
    return plane.apply(np.nan_to_num(rows))


@dataclass(frozen=True, eq=False)
class SlopedTrees(Form):
    plane: Linear
    rest: TreeSum

    def check(self) -> None:
        shape = len(self.rest.baseline), self.rest.n_inputs
        require_shape(shape, coefficients=self.plane.coefficients)

    def apply(self, rows: Floats) -> Floats:
        return self.rest.apply(rows) + on_plane(self.plane, rows)
