"""Pictures of predictions against the truth. Truth comes first, as in `tenfold.metrics`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from numpy.typing import ArrayLike

from tenfold import metrics
from tenfold.charts import scores as charts
from tenfold.charts.chart import BLUE, FAINT, INK
from tenfold.metrics.formulas import RankedRows, rank
from tenfold.plots.style import axes, draw, label
from tenfold.runtime.arrays import Bools, Floats

_SQUARE = (4.8, 4.4)
_MOST_NAMED = 30
_MOST_COUNTED = 12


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
    actual = np.asarray(truth)
    values = np.asarray(scores, dtype=float)
    names = list(np.unique(actual) if labels is None else labels)
    if values.ndim == 1:
        if positive is None and len(names) != 2:
            raise ValueError(
                f"One column of scores needs two classes, but there are {len(names)}. "
                "Say which class it scores with positive=, or give a column for each class."
            )
        names = [names[1] if positive is None else positive]
        values = values[:, None]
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


def _ranked(classes: list[tuple[Any, Bools, Floats]]) -> dict[str, RankedRows]:
    return {str(name): rank(belongs, column, None) for name, belongs, column in classes}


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
    return draw(charts.roc_curve(_ranked(classes)), ax, _SQUARE)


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
    return draw(charts.precision_recall_curve(_ranked(classes)), ax, _SQUARE)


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
    return draw(charts.calibration_curve(stated, came_true), ax, _SQUARE)


def _paired(truth: ArrayLike, predicted: ArrayLike) -> tuple[Floats, Floats]:
    actual, fitted = (np.asarray(values, dtype=float).ravel() for values in (truth, predicted))
    if len(actual) != len(fitted) or not len(actual):
        raise ValueError(
            f"There are {len(actual)} actual values and {len(fitted)} predictions. "
            "Give one prediction for each row, and at least one row."
        )
    return actual, fitted


def predicted_against_actual(
    truth: ArrayLike, predicted: ArrayLike, *, ax: Axes | None = None
) -> Axes:
    """Draw a dot for each row, and the line on which a perfect model would put them all."""
    return draw(charts.predicted_against_actual(*_paired(truth, predicted)), ax, (4.8, 4.4))


def residuals(truth: ArrayLike, predicted: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw each residual against its prediction. A shapeless band around zero is the ideal."""
    return draw(charts.residuals(*_paired(truth, predicted)), ax)


def normal_quantiles(truth: ArrayLike, predicted: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw the sorted residuals against a normal sample's, with the line through the quartiles.

    Every row counts. Only dots that would hide under their neighbours are left out.
    """
    return draw(charts.normal_quantiles(*_paired(truth, predicted)), ax)
