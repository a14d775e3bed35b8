"""Pictures of a table: its columns, its clusters and its components."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from tenfold.charts import columns, structure
from tenfold.plots.style import draw
from tenfold.results.clustering import CountTrial
from tenfold.results.reduction import RowMap, ScoreCurve
from tenfold.results.summaries import Box, NumberSummary


def distribution(summary: NumberSummary, *, ax: Axes | None = None) -> Axes:
    """Draw a histogram over a box plot. A column with few values gets a bar for each."""
    return draw(columns.distribution(summary), ax)


def box_plots(boxes: Mapping[str, Box], name: str = "", *, ax: Axes | None = None) -> Axes:
    """Draw a box plot of the column `name` for each group."""
    return draw(columns.box_plots(boxes, name), ax, (6.0, 1.0 + 0.28 * len(boxes)))


def correlation_matrix(
    correlations: ArrayLike, names: Sequence[str], *, ax: Axes | None = None
) -> Axes:
    """Draw correlations from -1 in orange to 1 in blue, with their values if there is room."""
    return draw(columns.correlation_matrix(np.asarray(correlations, float), names), ax, (6.4, 5.6))


def scatter(
    x: ArrayLike,
    y: ArrayLike,
    names: Sequence[str] = ("", ""),
    *,
    colour_by: ArrayLike | None = None,
    groups: Sequence[str] = (),
    n_rows: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw one column against another; a sample, if there are many rows.

    `colour_by` holds positions in `groups`, or without `groups` a number to shade by. `n_rows` is
    the size of the table, if the values are already a sample.
    """
    return draw(columns.scatter(x, y, names, colour_by, groups, n_rows), ax)


def elbow(
    trials: Sequence[CountTrial], chosen: int | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw the share of the spread that is left inside the clusters, for each number of them."""
    return draw(structure.elbow(trials, chosen), ax)


def silhouette(
    trials: Sequence[CountTrial], chosen: int | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw the mean silhouette for each number of clusters, beside what chance reaches."""
    return draw(structure.silhouette(trials, chosen), ax)


def row_map(rows: RowMap, *, ax: Axes | None = None) -> Axes:
    """Draw the rows along two components, coloured by cluster or target."""
    return draw(structure.row_map(rows), ax)


def biplot(
    rows: RowMap,
    loadings: ArrayLike,
    names: Sequence[str],
    *,
    limit: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """Draw the map of rows, with an arrow for each of the features that load most on its axes."""
    return draw(structure.biplot(rows, loadings, names, limit), ax)


def scree(shares: ArrayLike, kept: int | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw each principal component's share of the variance, those kept in blue."""
    return draw(structure.scree(shares, kept), ax)


def cumulative_variance(
    shares: ArrayLike, kept: int | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw the share of the variance that the first principal components hold together."""
    return draw(structure.cumulative_variance(shares, kept), ax)


def component_scores(curve: ScoreCurve, *, ax: Axes | None = None) -> Axes:
    """Draw the cross-validated score against the number of components, with its standard error."""
    return draw(structure.component_scores(curve), ax)
