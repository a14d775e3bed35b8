"""A model for `fit` to try, and the settings to try it at."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
from sklearn.pipeline import Pipeline

from tenfold.base.sweep import Method, Setting

Step: TypeAlias = tuple[str, Any]
Grid: TypeAlias = Mapping[str, Any]
TargetForm: TypeAlias = Literal["plain", "standard", "log", "rate"]


def powers_of_ten(first: float, last: float, count: int) -> list[float]:
    return [float(f"{value:.2g}") for value in np.logspace(first, last, count)]


@dataclass(frozen=True, eq=False)
class Candidate:
    """Any scikit-learn estimator, to compete on the same folds and leaderboard as Tenfold's own.

    Parameters
    ----------
    name
        What the leaderboard calls it.
    estimator
        It is given a dense matrix: numbers as z-scores with the median in gaps, categories one-hot
        and text as TF-IDF. It learns classes as positions, and numbers as they are.
    grid
        The values to try for each of its parameters, or a list of such grids.

    The other fields serve Tenfold's own candidates:

    family
        Its line on the leaderboard.
    steps
        What comes before the estimator. A grid names their parameters as a pipeline would.
    axis
        The main parameter. Its values run from the simplest model to the most flexible.
    target
        Whether the estimator sees numbers as they are, as z-scores, as those of their logarithms,
        or over their mean.
    max_rows, pilot_rows
        The most rows in any fit, and in those that screen the settings of a large table.
    refine
        Given the setting that screened best, returns the slower and better candidate to go on with.
    final
        Parameters for the model that is kept, which make it steadier at a cost that no fold is
        worth.
    is_likelihood
        Whether its probabilities mean what they say, so that their error can judge its settings.
    is_readable, holds_rows
        Whether the report can list its coefficients; whether its model keeps training rows.

    Examples
    --------
    >>> from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    >>> lda = Candidate("LDA", LinearDiscriminantAnalysis(solver="lsqr"), {"shrinkage": [0, 0.5]})
    >>> lda.settings
    [{'shrinkage': 0}, {'shrinkage': 0.5}]
    """

    name: str
    estimator: Any
    grid: Grid | Sequence[Grid] | None = None
    _: KW_ONLY
    family: str = ""
    steps: Sequence[Step] = ()
    axis: str | None = None
    target: TargetForm = "standard"
    max_rows: int | None = None
    pilot_rows: int | None = None
    refine: Callable[[Setting], "Candidate"] | None = None
    final: Setting = field(default_factory=dict)
    is_likelihood: bool = False
    is_readable: bool = False
    holds_rows: bool = False

    @property
    def title(self) -> str:
        return f"{self.name} on the log target" if self.target == "log" else self.name

    @cached_property
    def settings(self) -> list[dict[str, Any]]:
        """Every combination, the last name changing fastest."""
        grids = [self.grid or {}] if isinstance(self.grid, Mapping | None) else self.grid
        return [
            dict(zip(grid, values, strict=True))
            for grid in grids
            for values in itertools.product(*grid.values())
        ]

    def pipeline(self) -> Pipeline:
        return Pipeline([*self.steps, ("model", self.estimator)])

    def parameters(self, setting: Setting) -> dict[str, Any]:
        """Return a setting under the pipeline's names."""
        prefixes = tuple(f"{name}__" for name, _ in self.steps)
        return {k if k.startswith(prefixes) else f"model__{k}": v for k, v in setting.items()}

    def method(self, is_classes: bool) -> Method:
        """Name the method that gives the estimator's raw output."""
        methods: list[Method] = ["predict_proba", "decision_function"] if is_classes else []
        return next((name for name in methods if hasattr(self.estimator, name)), "predict")

    def along_axis(self, setting: Setting) -> list[dict[str, Any]]:
        """Return the settings that differ from this one in the main parameter at most."""
        axis = self.axis
        if axis is None:
            return [dict(setting)]
        return [own for own in self.settings if {**own, axis: setting[axis]} == setting]

    def narrowed(self, best: Setting) -> "Candidate":
        """Return the candidate with only the settings next to the best one."""
        if self.refine is not None:
            return self.refine(best)
        along = self.along_axis(best)
        place = along.index(dict(best)) if along[1:] else 0
        near = along[max(place - 1, 0) : place + 2]
        return replace(self, grid=[{name: [value] for name, value in own.items()} for own in near])
