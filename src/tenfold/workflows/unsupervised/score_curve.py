"""How well the first components predict a target, with every step learned inside the fold."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from tenfold.features.pca import PCA
from tenfold.metrics import accuracy_score, r2_score
from tenfold.models.linear import LogisticRegression, Ridge
from tenfold.results.finding import Finding
from tenfold.results.reduction import ScoreCurve
from tenfold.runtime.arrays import Array, Floats
from tenfold.runtime.streams import draw_rows
from tenfold.runtime.warning_log import held_warnings
from tenfold.search.engine import predict_folds
from tenfold.tables.table import as_numbers
from tenfold.workflows.input_table import InputTable
from tenfold.workflows.unsupervised.ranking import dealt_folds
from tenfold.workflows.unsupervised.space import RowSpace

FOLDS = 5
FEWEST_ROWS = 4 * FOLDS
_MOST_ROWS = 5000


def _counts(most: int, kept: int) -> list[int]:
    ladder = range(1, most + 1) if most <= 12 else np.geomspace(1, most, 9).round().astype(int)
    return sorted({*map(int, ladder), min(kept, most)})


class _Components(BaseEstimator):
    """All components get one unit, so that a penalty does not depend on the columns' own."""

    def __init__(self, fit_space: Callable[[pl.DataFrame], RowSpace], count: int) -> None:
        self.fit_space = fit_space
        self.count = count

    def fit(self, rows: pl.DataFrame, y: Any = None) -> Self:
        self.space_ = self.fit_space(rows)
        points = self.space_.points(rows)
        self.pca_ = PCA(min(self.count, *points.shape)).fit(points)
        return self

    def transform(self, rows: pl.DataFrame) -> Floats:
        unit = np.sqrt(self.pca_.explained_variance_.mean()) or 1.0
        return self.pca_.transform(self.space_.points(rows)) / unit


def score_curve(
    source: InputTable,
    target: str,
    fit_space: Callable[[pl.DataFrame], RowSpace],
    kept: int,
    available: int,
    seed: int,
) -> ScoreCurve | None:
    """Return the curve up to at least `kept` components, or None if the target cannot give one."""
    column = source.table.frame[target]
    labelled = column.is_not_null().arg_true().to_numpy()
    chosen = labelled[draw_rows(len(labelled), _MOST_ROWS, seed)]
    is_number = column.dtype.is_float()
    y: Array = as_numbers(column.gather(chosen))
    if not is_number:
        y = np.unique(y, return_inverse=True)[1]
    counts = _counts(min(available, max(kept, 50), len(y) * 3 // 4), kept)
    found = []
    if len(y) >= FEWEST_ROWS and y.min() < y.max():
        source.log.progress.stage("Scoring the components", 1)
        learner, score = (
            (Ridge(), r2_score) if is_number else (LogisticRegression(), accuracy_score)
        )
        first = FunctionTransformer(lambda scores, count: scores[:, :count])
        steps = {"components": _Components(fit_space, counts[-1]), "first": first, "model": learner}
        settings = [{"first__kw_args": {"count": count}} for count in counts]
        folds = dealt_folds(np.zeros(len(y), dtype=int) if is_number else y, FOLDS, seed)
        with held_warnings():
            answers = predict_folds(
                Pipeline(list(steps.items())), settings, source.inputs()[0][chosen], y, folds,
                ["predict"], on_fold=source.log.progress.advance,
            )  # fmt: skip
        found = [
            [score(y[held_out], predicted) for predicted in answer.outputs["predict"]]
            for (_, held_out), answer in zip(folds, answers, strict=True)
            # R² is undefined on a fold whose target is constant.
            if not answer.errors and (not is_number or np.ptp(y[held_out]))
        ]
    if len(scores := np.array(found)) < 2:
        message = (
            f"Scoring the components needs a target that varies, in {FEWEST_ROWS} rows or more."
        )
        source.log.add([Finding("no_score_curve", message, (target,))])
        return None
    means = scores.mean(axis=0)
    errors = scores.std(axis=0, ddof=1) / np.sqrt(len(scores))
    return ScoreCurve(
        metric="r2" if is_number else "accuracy",
        counts=counts,
        scores=means.tolist(),
        std_errors=errors.tolist(),
        baseline=0.0 if is_number else float(np.bincount(y).max() / len(y)),
        enough=counts[int(np.argmax(means >= (means - errors)[means.argmax()]))],
        rows=len(y),
    )
