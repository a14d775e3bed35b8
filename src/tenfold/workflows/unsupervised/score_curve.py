"""How well the first components predict a target, with every step learned inside the fold."""

from collections.abc import Callable

import numpy as np
import polars as pl
from sklearn.model_selection import KFold, StratifiedKFold

from tenfold.features.pca import PCA
from tenfold.metrics import accuracy_score, r2_score
from tenfold.models.linear import LogisticRegression, Ridge
from tenfold.results.progress import Progress
from tenfold.results.reduction import ScoreCurve
from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.runtime.threads import thread_map
from tenfold.runtime.warning_log import held_warnings
from tenfold.workflows.unsupervised.source import as_numbers, draw_rows
from tenfold.workflows.unsupervised.space import Space

FOLDS = 5
FEWEST_ROWS = 4 * FOLDS
_MOST_ROWS = 5000


def _counts(most: int, kept: int) -> list[int]:
    ladder = range(1, most + 1) if most <= 12 else np.geomspace(1, most, 9).round().astype(int)
    return sorted({*map(int, ladder), min(kept, most)})


def _score(train: Floats, y: Array, held_out: Floats, truth: Array) -> float:
    if y.dtype.kind == "f":
        return float(r2_score(truth, Ridge().fit(train, y).predict(held_out)))
    if y.min() == y.max():
        return float(np.mean(truth == y[0]))
    return float(accuracy_score(truth, LogisticRegression().fit(train, y).predict(held_out)))


def score_curve(
    rows: pl.DataFrame,
    target: pl.Series,
    fit_space: Callable[[pl.DataFrame], Space],
    kept: int,
    available: int,
    seed: int,
    progress: Progress,
) -> ScoreCurve | None:
    """Return the curve up to at least `kept` components, or None if the target cannot give one."""
    labelled = target.is_not_null().arg_true().to_numpy()
    chosen = labelled[draw_rows(len(labelled), _MOST_ROWS, seed)]
    rows, y = rows[chosen], as_numbers(target.gather(chosen))
    if len(y) < FEWEST_ROWS or y.min() == y.max():
        return None
    is_number = target.dtype.is_float()
    y = y if is_number else y.astype(np.intp)
    counts = _counts(min(available, max(kept, 50), len(y) * 3 // 4), kept)

    def score_fold(fold: tuple[Ints, Ints]) -> list[float]:
        train, held_out = (rows[part] for part in fold)
        space = fit_space(train)
        points = space.points(train)
        pca = PCA(min(counts[-1], *points.shape)).fit(points)
        # One unit for all components, so that the penalty does not depend on the columns' own.
        unit = np.sqrt(pca.explained_variance_.mean()) or 1.0
        known, new = pca.transform(points) / unit, pca.transform(space.points(held_out)) / unit
        scores = [_score(known[:, :n], y[fold[0]], new[:, :n], y[fold[1]]) for n in counts]
        progress.advance()
        return scores

    progress.stage("Scoring the components", FOLDS)
    stratify = not is_number and np.bincount(y).max() >= FOLDS
    splitter = (StratifiedKFold if stratify else KFold)(FOLDS, shuffle=True, random_state=seed)
    with held_warnings():
        scores = np.array(thread_map(score_fold, splitter.split(y, y)))
    # R² is undefined on a fold whose target is constant.
    scores = scores[np.isfinite(scores).all(axis=1)]
    if len(scores) < 2:
        return None
    means, errors = scores.mean(axis=0), scores.std(axis=0, ddof=1) / np.sqrt(len(scores))
    return ScoreCurve(
        metric="r2" if is_number else "accuracy",
        counts=counts,
        scores=means.tolist(),
        std_errors=errors.tolist(),
        baseline=0.0 if is_number else float(np.bincount(y).max() / len(y)),
        enough=counts[int(np.argmax(means >= (means - errors)[means.argmax()]))],
        rows=len(y),
    )
