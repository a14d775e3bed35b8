"""The pictures of the textbooks, for any fitted estimator with the methods that each one needs."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from numpy.typing import ArrayLike

from tenfold.charts.chart import BLUE, FAINT, INK, MAX_POINTS, ORANGE, colour
from tenfold.plots.style import axes, legend, note_sample, points
from tenfold.runtime.arrays import Array, Floats, Matrix
from tenfold.runtime.streams import draw_rows

_BESIDE = {"loc": "upper left", "bbox_to_anchor": (1, 1), "handletextpad": 0.3}


def _columns(X: Matrix, needed: int) -> tuple[Floats, list[object]]:
    """Return the values of X, and names for its columns."""
    values = np.asarray(X, dtype=float)
    values = values.reshape(len(values), -1)
    if values.shape[1] != needed:
        raise ValueError(
            f"This picture needs {('one column', 'two columns')[needed - 1]}, but X has "
            f"{values.shape[1]}. Choose among them, or reduce them with PCA, and fit on the result."
        )
    return values, list(getattr(X, "columns", ["x"] if needed == 1 else ["x₁", "x₂"]))


def _like(X: Matrix, values: Floats) -> Matrix:
    """Return new rows in X's kind of frame, since an estimator fitted on names expects them."""
    if hasattr(X, "columns"):
        return type(X)(dict(zip(X.columns, values.T, strict=True)))
    return values


def _span(values: Floats, steps: int, margin: float = 0.05) -> Floats:
    low, high = np.nanmin(values), np.nanmax(values)
    pad = margin * (high - low) if high > low else 0.5
    return np.linspace(low - pad, high + pad, steps)


def _dots(ax: Axes, places: Floats, color: str, **options: Any) -> Artist:
    return points(ax, places[:, 0], places[:, 1], color, **options)


def _points_by_class(ax: Axes, values: Floats, y: Array, classes: Array) -> dict[object, Artist]:
    rows = draw_rows(len(values), MAX_POINTS)
    note_sample(ax, len(rows), len(values))
    return {
        name: _dots(ax, values[rows][y[rows] == name], colour(position), among=len(rows))
        for position, name in enumerate(classes)
    }


def decision_regions(
    estimator: Any, X: Matrix, y: ArrayLike | None = None, *, ax: Axes | None = None
) -> Axes:
    """Shade the plane by the class, or cluster, that an estimator fitted on two columns predicts.

    The rows of X go on top, coloured by `y`, or without it by their predictions.
    """
    values, names = _columns(X, 2)
    across, up = np.meshgrid(_span(values[:, 0], 250), _span(values[:, 1], 250))
    answers = np.asarray(estimator.predict(_like(X, np.column_stack([across.flat, up.flat]))))
    labels = np.asarray(estimator.predict(X) if y is None else y).ravel()
    classes = np.union1d(answers, labels)
    if len(classes) > 100:
        raise ValueError(
            f"There are {len(classes):,} different predictions and labels, too many to be classes. "
            "Regions need a classifier or a clustering; for a regression see fitted_curve."
        )

    ax = axes(ax, names[0], names[1])
    ax.imshow(
        np.searchsorted(classes, answers).reshape(across.shape),
        cmap=ListedColormap([colour(position) for position in range(len(classes))]),
        vmin=-0.5, vmax=len(classes) - 0.5, alpha=0.18, interpolation="nearest",
        extent=(across.min(), across.max(), up.min(), up.max()), origin="lower", aspect="auto",
    )  # fmt: skip
    ax.grid(False)
    dots = _points_by_class(ax, values, labels, classes)
    if len(classes) <= 10:
        legend(ax, list(dots.values()), list(dots), **_BESIDE)
    return ax


def nearest_neighbors(
    estimator: Any, X: Matrix, y: ArrayLike, query: ArrayLike, *, ax: Axes | None = None
) -> Axes:
    """Draw a query joined to the rows that decide its prediction.

    `estimator` has `kneighbors`, or is a pipeline that ends in one that has, and was fitted on
    the two columns of X and on y.
    """
    values, names = _columns(X, 2)
    place = _columns(np.reshape(query, (1, -1)), 2)[0]
    rows = _like(X, place)
    answer = estimator.predict(rows)[0]
    if hasattr(estimator, "steps"):
        rows = estimator[:-1].transform(rows) if len(estimator) > 1 else rows
        estimator = estimator[-1]
    nearest = values[estimator.kneighbors(rows, return_distance=False)[0]]

    ax = axes(ax, names[0], names[1])
    if hasattr(estimator, "classes_"):
        dots = _points_by_class(ax, values, np.ravel(y), estimator.classes_)
    else:
        dots = _points_by_class(ax, values, np.full(len(values), "rows"), np.array(["rows"]))
        answer = f"{answer:.4g}"
    spokes = np.stack([np.broadcast_to(place, nearest.shape), nearest])
    ax.plot(spokes[..., 0], spokes[..., 1], color=INK, linewidth=0.7, zorder=1.5)
    ring = {"markersize": 9, "markeredgewidth": 0.9, "markerfacecolor": "none", "alpha": 1}
    dots[f"{len(nearest)} nearest"] = _dots(ax, nearest, INK, **ring)
    dots[f"query: {answer}"] = _dots(ax, place, INK, marker="*", markersize=14, alpha=1)
    legend(ax, list(dots.values())[-12:], list(dots)[-12:], **_BESIDE)
    return ax


def fitted_curve(estimator: Any, X: Matrix, y: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw the curve of a regression on one column, and a stalk for each row's residual."""
    values, (name,) = _columns(X, 1)
    rows = draw_rows(len(values), MAX_POINTS)
    x = values[rows, 0]
    actual = np.ravel(y)[rows]
    grid = _span(values, 400, margin=0)

    ax = axes(ax, name, getattr(y, "name", None) or "y")
    ax.vlines(x, np.ravel(estimator.predict(_like(X, values[rows]))), actual, FAINT, linewidth=0.8)
    points(ax, x, actual)
    ax.plot(grid, estimator.predict(_like(X, grid[:, None])), color=ORANGE, linewidth=2)
    note_sample(ax, len(rows), len(values))
    return ax


def descent_cost(estimator: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the `cost_history_` of a fitted `GradientDescentRegressor`."""
    costs = np.asarray(estimator.cost_history_)
    ax = axes(ax, "Pass over the rows", "Cost")
    ax.plot(np.arange(len(costs)), costs, color=BLUE, linewidth=1.8)
    return ax


def descent_path(estimator: Any, X: Matrix, y: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw the steps of a `GradientDescentRegressor` on one column over the contours of its cost.

    The cost is SSE / 2m, and the cross marks its minimum, the least-squares line.
    """
    x = _columns(X, 1)[0][:, 0]
    actual = np.asarray(y, dtype=float).ravel()
    path = np.asarray(estimator.coef_history_)
    centred = x - x.mean()
    slope = np.linalg.lstsq(centred[:, None], actual - actual.mean())[0][0]
    best = np.array([actual.mean() - slope * x.mean(), slope])
    intercepts, slopes = np.meshgrid(*(_span(each, 150, 0.3) for each in np.vstack([path, best]).T))
    # The cost above its minimum, from moments: the grid never meets the rows.
    level_error = intercepts + slopes * x.mean() - actual.mean()
    excess = (level_error**2 + (slopes - slope) ** 2 * x.var()) / 2

    ax = axes(ax, "Intercept", "Slope")
    ax.grid(False)
    levels = excess.max() * np.geomspace(2e-4, 0.7, 12)
    ax.contour(intercepts, slopes, excess, levels, colors=FAINT, linewidths=0.7)
    (steps,) = ax.plot(*path.T, "o-", color=BLUE, linewidth=1.2, markersize=2.5)
    start = _dots(ax, path[:1], INK, markersize=7, alpha=1)
    goal = _dots(ax, best[None], ORANGE, marker="X", markersize=10, alpha=1)
    legend(ax, [start, steps, goal], ["start", "steps", "least squares"], **_BESIDE)
    return ax
