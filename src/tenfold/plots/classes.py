"""Pictures of a classifier's answers. Truth comes first, as in `tenfold.metrics`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from numpy.typing import ArrayLike
from scipy.special import betaincinv

from tenfold import metrics
from tenfold.plots.style import BLUE, FAINT, INK, axes, colour, label, legend, thin
from tenfold.runtime.arrays import Array, Bools, Floats

_MOST_NAMED, _MOST_COUNTED = 30, 12


def confusion_matrix(
    truth: ArrayLike,
    predicted: ArrayLike,
    *,
    labels: Sequence[Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the counts, actual classes in rows, shaded by their share of the row."""
    names = list(np.union1d(truth, predicted) if labels is None else labels)
    counts = metrics.confusion_matrix(truth, predicted, labels=names)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    ax = axes(ax, "Predicted", "Actual", size=(5.6, 5.0))
    shades = LinearSegmentedColormap.from_list("shares", ["white", BLUE])
    # The root keeps small shares, which are the mistakes, from fading to white.
    ax.imshow(np.sqrt(shares), cmap=shades, vmin=0, vmax=1, aspect="auto", origin="upper")
    ax.grid(False)
    ticks = range(0, len(names), -(-len(names) // _MOST_NAMED))
    texts = [label(names[tick], 20) for tick in ticks]
    ax.set_xticks(ticks, texts, rotation=90 if max(map(len, texts)) * len(texts) > 48 else 0)
    ax.set_yticks(ticks, texts)
    if len(names) <= _MOST_COUNTED:
        for (row, column), count in np.ndenumerate(counts):
            ink = "white" if shares[row, column] > 0.4 else INK if count else FAINT
            ax.text(column, row, f"{count:,}", ha="center", va="center", color=ink, fontsize=9)
    return ax


def _by_class(
    truth: ArrayLike, scores: ArrayLike, positive: Any, labels: Sequence[Any] | None
) -> list[tuple[Any, Bools, Floats]]:
    """Return each class to draw: its label, which rows belong to it, and their scores for it."""
    actual, values = np.asarray(truth), np.asarray(scores, dtype=float)
    names = list(np.unique(actual) if labels is None else labels)
    if values.ndim == 1:
        if positive is None and len(names) != 2:
            raise ValueError(
                f"One column of scores needs two classes, but there are {len(names)}. "
                "Say which class it scores with positive=, or give a column for each class."
            )
        names, values = [names[1] if positive is None else positive], values[:, None]
    if values.shape != (len(actual), len(names)):
        raise ValueError(
            f"scores has shape {values.shape}, but there are {len(actual)} rows and {len(names)} "
            "classes. Name its columns with labels=, such as the model's classes_."
        )
    if positive is not None and not (positive in names and np.any(actual == positive)):
        raise ValueError(f"positive={positive!r} is not among the labels. Check its spelling.")
    return [
        (name, actual == name, column)
        for name, column in zip(names, values.T, strict=True)
        if positive is None or name == positive
    ]


def _unit_square(ax: Axes | None, xlabel: str, ylabel: str) -> Axes:
    ax = axes(ax, xlabel, ylabel, size=(4.8, 4.4))
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return ax


def _guide(ax: Axes, left: float, right: float) -> None:
    ax.plot([0, 1], [left, right], color=FAINT, linewidth=1, linestyle="--")


def _draw_curves(ax: Axes, curves: dict[Any, tuple[Array, Array]], corner: str) -> Axes:
    lines = [
        ax.plot(*thin(x, y), color=colour(position), linewidth=1.8 if len(curves) < 3 else 1.3)[0]
        for position, (x, y) in enumerate(curves.values())
    ]
    if 1 < len(lines) <= 10:
        legend(ax, lines, list(curves), loc=corner)
    return ax


def roc_curve(
    truth: ArrayLike,
    scores: ArrayLike,
    *,
    positive: Any = None,
    labels: Sequence[Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw recall against the false-positive rate at every threshold, and the diagonal of chance.

    `scores` is one column for the class `positive` (by default the later of two labels), or one
    for each of `labels` (by default the sorted labels). Each class is drawn against all the rest.
    """
    classes = _by_class(truth, scores, positive, labels)
    ax = _unit_square(ax, "False-positive rate", "Recall")
    _guide(ax, 0, 1)
    curves = {
        name: metrics.roc_curve(belongs, column)[:2]
        for name, belongs, column in classes
        if 0 < belongs.sum() < len(belongs)
    }
    return _draw_curves(ax, curves, "lower right")


def precision_recall_curve(
    truth: ArrayLike,
    scores: ArrayLike,
    *,
    positive: Any = None,
    labels: Sequence[Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw precision against recall at every threshold. The arguments are `roc_curve`'s."""
    classes = _by_class(truth, scores, positive, labels)
    ax = _unit_square(ax, "Recall", "Precision")
    if len(classes) == 1:
        prevalence = float(classes[0][1].mean())
        _guide(ax, prevalence, prevalence)
    curves = {}
    for name, belongs, column in classes:
        if belongs.any():
            precision, recall, _ = metrics.precision_recall_curve(belongs, column)
            # Steps, because a straight line between two points promises more than any threshold.
            curves[name] = np.repeat(recall, 2)[1:-1], np.repeat(precision[:-1], 2)
    return _draw_curves(ax, curves, "best")


def calibration_curve(
    truth: ArrayLike,
    probabilities: ArrayLike,
    *,
    positive: Any = None,
    labels: Sequence[Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw how often a prediction came true against its probability, with 95% Jeffreys intervals.

    The arguments are `roc_curve`'s. With several classes, each row's most probable one is judged.
    A larger dot stands for more rows.
    """
    _, belongs, columns = zip(*_by_class(truth, probabilities, positive, labels), strict=True)
    stated = np.max(columns, axis=0)
    if not np.all((stated >= 0) & (stated <= 1 + 1e-9)):
        raise ValueError("Probabilities must lie between 0 and 1. Pass those of predict_proba.")
    came_true = np.array(belongs)[np.argmax(columns, axis=0), np.arange(len(stated))]
    # A good model leaves few rows for the middle bins, however many there are in all.
    n_bins = 5 if np.sum(np.abs(stated - 0.5) < 0.4) < 200 else 10
    bins = np.minimum((stated * n_bins).astype(int), n_bins - 1)
    filled = np.unique(bins)
    rows, hits, total = (np.bincount(bins, each)[filled] for each in (None, came_true, stated))
    low, high = (betaincinv(hits + 0.5, rows - hits + 0.5, tail) for tail in (0.025, 0.975))

    ax = _unit_square(ax, "Predicted probability", "Share that came true")
    _guide(ax, 0, 1)
    ax.vlines(total / rows, low, high, color=BLUE, alpha=0.3, linewidth=2)
    ax.scatter(total / rows, hits / rows, 16 + 54 * rows / rows.max(), BLUE, linewidths=0, zorder=3)
    return ax
