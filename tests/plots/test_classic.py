"""The textbook pictures work for any estimator, so most are tried on scikit-learn's."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tenfold import GradientDescentRegressor, plots

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

X = np.random.default_rng(0).normal(size=(60, 2)) * [1, 100]
SIDES = np.where(X[:, 1] > 0, "_up", "down $")


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_regions_have_the_class_predicted_there(frame):
    rows = frame({"across": X[:, 0], "up": X[:, 1]})
    ax = plots.decision_regions(KNeighborsClassifier(1).fit(rows, SIDES), rows, SIDES)
    (image,) = ax.images
    assert image.origin == "lower"
    assert_array_equal(image.get_array()[0], 1)
    assert_array_equal(image.get_array()[-1], 0)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("across", "up")
    assert_array_equal(ax.lines[0].get_xydata(), X[SIDES == "_up"])
    assert len(ax.get_legend().get_texts()) == 2


def test_regions_of_a_clustering_need_no_labels():
    clusters = KMeans(3, n_init=1, random_state=0).fit(X)
    ax = plots.decision_regions(clusters, X)
    assert [len(dots.get_xdata()) for dots in ax.lines] == np.bincount(clusters.labels_).tolist()


def test_regions_refuse_what_they_cannot_draw():
    with pytest.raises(ValueError, match="two columns, but X has 4"):
        plots.decision_regions(None, np.hstack([X, X]))
    with pytest.raises(ValueError, match="fitted_curve"):
        plots.decision_regions(LinearRegression().fit(X, X[:, 0]), X)


@pytest.mark.parametrize(
    ("model", "y"), [(KNeighborsClassifier(4), SIDES), (KNeighborsRegressor(4), X[:, 0])]
)
def test_neighbours_are_the_nearest_in_the_pipelines_own_space(model, y):
    query = np.array([0.5, 20.0])
    ax = plots.nearest_neighbors(make_pipeline(StandardScaler(), model).fit(X, y), X, y, query)
    nearest = np.argsort(np.linalg.norm((X - query) / X.std(axis=0), axis=1))[:4]
    rings, star = ax.lines[-2:]
    assert_array_equal(rings.get_xydata(), X[nearest])
    assert_array_equal(star.get_xydata(), [query])


def test_stalks_run_from_the_curve_to_each_row():
    x, y = X[:, :1], 2 * X[:, 0] + X[:, 1] / 100
    line = np.polynomial.Polynomial.fit(x[:, 0], y, 1)
    ax = plots.fitted_curve(LinearRegression().fit(x, y), x, y)
    stalks = np.array(ax.collections[0].get_segments())
    assert_allclose(stalks[:, :, 1], np.column_stack([line(x[:, 0]), y]))
    grid, curve = ax.lines[-1].get_data()
    assert_allclose(curve, line(grid))


def test_descent_ends_at_the_cross_and_contours_join_equal_costs():
    x, y = X[:, :1] + 1, 2 * X[:, 0] + X[:, 1] / 100
    descent = GradientDescentRegressor(0.3, scale=False).fit(x, y)
    assert_array_equal(plots.descent_cost(descent).lines[0].get_ydata(), descent.cost_history_)

    ax = plots.descent_path(descent, x, y)
    steps, _, cross = ax.lines
    assert_allclose(cross.get_xydata()[0], np.polyfit(x[:, 0], y, 1)[::-1])
    assert_allclose(steps.get_xydata()[-1], cross.get_xydata()[0], atol=1e-4)
    contour = ax.collections[0].get_paths()[-2].vertices
    costs = [np.mean((intercept + slope * x[:, 0] - y) ** 2) / 2 for intercept, slope in contour]
    # Contours are interpolated on a grid of 150 by 150.
    assert_allclose(costs, costs[0], rtol=1e-3)
