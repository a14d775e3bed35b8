"""What all tree estimators promise: scikit-learn's API, exact sharing and safe storage."""

import threading

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import ParameterGrid
from sklearn.utils.estimator_checks import parametrize_with_checks

import tenfold
from tenfold import (
    AdaBoostClassifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreesClassifier,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from tenfold.runtime.threads import using_threads
from tests.support import assert_search_contract, assert_sweep_matches_fits

MIXED = {"categorical_features": [0], "random_state": 0}
TREE_GRID = {"max_depth": [1, 4, None], "min_samples_split": [2, 0.1], "ccp_alpha": [0, 0.01]}
BEST_FIRST_GRID = {"max_leaf_nodes": [3, 10, None], "min_impurity_decrease": [0, 0.02]}
STOPPING = {"early_stopping": True, "n_iter_no_change": 2, "learning_rate": 0.5}
CASES = [
    (DecisionTreeClassifier(max_features=2, **MIXED), TREE_GRID),
    (DecisionTreeRegressor(min_samples_leaf=3, **MIXED), BEST_FIRST_GRID),
    (RandomForestClassifier(6, **MIXED), {"n_estimators": [6, 1, 4], "max_depth": [2, None]}),
    (
        RandomForestRegressor(5, splitter="random", **MIXED),
        {"n_estimators": [2, 5], "ccp_alpha": [0, 0.01]},
    ),
    (ExtraTreesClassifier(6, **MIXED), {"n_estimators": [6, 1], "max_depth": [2, None]}),
    (
        AdaBoostClassifier(DecisionTreeClassifier(max_depth=2, **MIXED), random_state=0),
        {"n_estimators": [9, 1, 4]},
    ),
    (HistGradientBoostingClassifier(**STOPPING, **MIXED), {"max_iter": [2, 60, 4, 50]}),
    (
        HistGradientBoostingRegressor(max_iter=9, max_features=0.5, max_bins=40, **MIXED),
        {"max_iter": [3, 140]},
    ),
]
each_case = pytest.mark.parametrize(("model", "grid"), CASES, ids=lambda own: type(own).__name__)
each_model = pytest.mark.parametrize("model", [m for m, _ in CASES], ids=lambda m: type(m).__name__)


def problem(model, n_rows=240, n_columns=5):
    """Rare and common categories, gaps, ties, and three classes or a number."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    X[:, 0], X[:, 1] = rng.geometric(0.25, n_rows).clip(max=30), X[:, 1].round()
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + rng.normal(size=n_rows) / 2
    X[rng.random(X.shape) < 0.05] = np.nan
    return X, np.digitize(y, [-0.5, 0.5]) if is_classifier(model) else y


def answers(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)


def expected_failures(model):
    if not isinstance(model, RandomForestClassifier | RandomForestRegressor):
        return {}
    reason = "Repeating rows changes which of them a bootstrap sample draws."
    return {f"check_sample_weight_equivalence_on_{own}_data": reason for own in ("dense", "sparse")}


@parametrize_with_checks(
    [
        DecisionTreeClassifier(),
        DecisionTreeRegressor(),
        RandomForestClassifier(5),
        RandomForestRegressor(5),
        AdaBoostClassifier(n_estimators=5),
        HistGradientBoostingClassifier(max_iter=10, min_samples_leaf=1),
        HistGradientBoostingRegressor(max_iter=10, min_samples_leaf=1),
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@each_case
def test_a_sweep_gives_the_bits_of_separate_fits(model, grid):
    X, y = problem(model)
    methods = [m for m in ("predict", "predict_proba", "decision_function") if hasattr(model, m)]
    weights = np.random.default_rng(1).integers(4, size=180) / 3
    data = X[:180], y[:180], X[180:]

    assert_sweep_matches_fits(model, ParameterGrid(grid), *data, methods, 0, sample_weight=weights)


@each_case
def test_the_search_scores_as_scikit_learns_does(model, grid):
    assert_search_contract(model, grid, *problem(model))


@pytest.mark.parametrize("depths", [[1, 5, 20], [20, 5, 1]])
def test_the_first_of_tied_depths_wins(depths):
    y = np.arange(40) % 2
    search = tenfold.GridSearchCV(DecisionTreeClassifier(random_state=0), {"max_depth": depths})

    assert search.fit(y[:, None], y).best_params_ == {"max_depth": depths[0]}


@each_model
def test_a_fold_of_prepared_rows_fits_as_its_own_rows_do(model):
    X, y = problem(model, 900)
    fold = np.random.default_rng(2).integers(900, size=200)

    prepared = model.prepare_rows(X)

    shared, alone = clone(model).fit(prepared[fold], y[fold]), clone(model).fit(X[fold], y[fold])
    for fitted, rows in [(shared, prepared), (shared, X), (alone, prepared)]:
        assert_array_equal(answers(fitted, rows), answers(alone, X))


@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeClassifier(**MIXED),
        RandomForestRegressor(5, max_features=2, **MIXED),
        HistGradientBoostingClassifier(max_iter=3, **MIXED),
        HistGradientBoostingRegressor(max_iter=3, max_features=0.7, **MIXED),
    ],
    ids=lambda model: type(model).__name__,
)
def test_any_number_of_threads_gives_the_same_bits(model):
    X, y = problem(model, 40_000, 20)

    results = []
    for count in (1, 3):
        with using_threads(count):
            results.append(answers(clone(model).fit(X, y), X))

    assert_array_equal(*results)


@each_model
def test_a_cancelled_fit_stops(model):
    X, y = problem(model, 30_000, 20)
    prepared, cancelled = model.prepare_rows(X), threading.Event()
    cancelled.set()
    model = clone(model).set_params(**{"max_features": None} if hasattr(model, "get_depth") else {})

    with pytest.raises(KeyboardInterrupt), using_threads(1, cancelled):
        model.fit(prepared, y)


@pytest.mark.parametrize("kind", [DecisionTreeRegressor, HistGradientBoostingRegressor])
@pytest.mark.parametrize("chosen", ["from_dtype", ["colour"], [1], [False, True]])
def test_text_categories_are_matched_by_name_in_any_frame(kind, chosen):
    colours, y = ["red", "green", "blue", None] * 30, [1.0, 5.0, 1.0, 5.0] * 30
    training = pd.DataFrame({"size": 0.0, "colour": pd.Categorical(colours)})
    queries = pl.DataFrame({"size": 0, "colour": ["blue", "green", "mauve", None]})

    model = kind(max_leaf_nodes=2, categorical_features=chosen).fit(training, y)

    assert_array_equal(model.predict(queries).round(2), [1, 5, 5, 5])
    assert_array_equal(model.predict(queries.rows()).round(2), [1, 5, 5, 5])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (DecisionTreeRegressor(criterion="median"), "criterion must be"),
        (DecisionTreeRegressor(criterion="poisson"), "negative"),
        (DecisionTreeRegressor(monotonic_cst=[1] * 2), "monotonic_cst has"),
        (DecisionTreeRegressor(categorical_features=[2]), "at most 255"),
        (DecisionTreeRegressor(categorical_features=[5]), "positions in"),
        (DecisionTreeRegressor(min_samples_leaf=1.5), "min_samples_leaf"),
        (RandomForestRegressor(bootstrap=False, oob_score=True), "bootstrap=True"),
        (HistGradientBoostingRegressor(interaction_cst=[[0, 9]]), "positions in"),
        (HistGradientBoostingRegressor("quantile"), "quantile must be"),
        (HistGradientBoostingRegressor(max_bins=256), "max_bins"),
        (HistGradientBoostingRegressor(max_bins=4, **MIXED), "more than max_bins"),
    ],
)
def test_what_cannot_be_done_is_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*problem(model, 400))


@each_model
def test_a_failed_refit_leaves_the_model_unfitted(model):
    X, y = problem(model)
    model = clone(model).fit(X, y)

    with pytest.raises(ValueError, match="inconsistent numbers"):
        model.fit(X[:, :2], y[:-1])

    with pytest.raises(NotFittedError):
        model.predict(X[:, :2])


@pytest.mark.parametrize("kind", [DecisionTreeRegressor, HistGradientBoostingRegressor])
@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_targets_that_cannot_be_squared_are_refused(kind, unit):
    with pytest.raises(ValueError, match="Rescale"):
        kind().fit([[0], [1]], [0, unit])


def test_sparse_queries_may_repeat_cells_or_have_none():
    rng = np.random.default_rng(0)
    # Rows past the first 1,000 are empty, which fills whole blocks.
    starts = np.minimum(np.arange(3001), 1000) * 6
    X = sparse.csr_array((rng.random(6000), rng.integers(9, size=6000), starts), shape=(3000, 9))
    model = RandomForestRegressor(3, random_state=0).fit(X.toarray(), rng.normal(size=3000))

    assert not X.has_canonical_format
    assert_array_equal(model.predict(X), model.predict(X.toarray()))
    assert_array_equal(model.apply(X[:1]), model.apply(X[:1].toarray()))


@pytest.mark.parametrize(("density", "is_sifted"), [(0.01, True), (0.9, False)])
def test_many_sparse_rows_reach_the_leaves_that_dense_ones_do(density, is_sifted):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4500, 70)) * (rng.random((4500, 70)) < density)
    model = RandomForestClassifier(3, random_state=0).fit(X, rng.integers(3, size=4500))
    # Every cell is stored twice, as two halves.
    rows = sparse.csr_array(X / 2)
    rows = sparse.csr_array((rows.data.repeat(2), rows.indices.repeat(2), 2 * rows.indptr), X.shape)

    assert model._trees._is_quick_to_sift(rows) == is_sifted
    assert_array_equal(model.apply(rows), model.apply(X))
    assert_array_equal(model.predict_proba(rows), model.predict_proba(X))


def test_sparse_rows_are_not_changed():
    X = sparse.csc_array(([1.0, 2.0, 3.0], [2, 0, 0], [0, 3]), shape=(3, 1))

    model = DecisionTreeRegressor().fit(X, [5.0, 0.0, 1.0])

    assert_array_equal(model.predict([[5], [0], [1]]), [5, 0, 1])
    assert_array_equal(X.indices, [2, 0, 0])
