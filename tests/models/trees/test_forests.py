import numpy as np
import pytest
import sklearn.ensemble
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_digits, make_friedman1

import tenfold
from tenfold import RandomForestClassifier, RandomForestRegressor


@pytest.fixture(scope="module")
def digits():
    return load_digits(return_X_y=True)


@pytest.mark.parametrize("splitter", ["best", "random"])
def test_each_tree_is_the_single_tree_of_its_sample(digits, splitter):
    X, y = digits
    forest = RandomForestClassifier(4, splitter=splitter, ccp_alpha=1e-3, random_state=0).fit(X, y)

    alone = [
        clone(member).fit(X, y, np.bincount(rows, minlength=len(y)))
        for member, rows in zip(forest.estimators_, forest.estimators_samples_, strict=True)
    ]

    assert_allclose(forest.predict_proba(X), np.mean([t.predict_proba(X) for t in alone], axis=0))
    importances = np.mean([tree.feature_importances_ for tree in alone], axis=0)
    assert_allclose(forest.feature_importances_, importances)
    assert_array_equal(forest.apply(X).T, [tree.apply(X) for tree in alone])
    paths, starts = forest.decision_path(X)
    assert (paths[:, starts[2] : starts[3]] != alone[2].decision_path(X)).nnz == 0


@pytest.mark.parametrize(
    ("peer", "params"),
    [("RandomForest", {}), ("ExtraTrees", {"splitter": "random", "bootstrap": False})],
)
def test_held_out_scores_and_tree_sizes_are_level_with_scikit_learns(digits, peer, params):
    numbers = make_friedman1(1500, noise=1, random_state=0)
    for kind, (X, y) in {RandomForestClassifier: digits, RandomForestRegressor: numbers}.items():
        peer_kind = getattr(sklearn.ensemble, kind.__name__.replace("RandomForest", peer))
        models = kind(40, random_state=0, **params), peer_kind(40, random_state=0)

        scores = [model.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) for model in models]

        # Seeds alone move these scores by about 0.01, and the sizes by about 2%.
        assert scores[0] == pytest.approx(scores[1], abs=0.02)
        sizes = [sum(tree.get_n_leaves() for tree in model.estimators_) for model in models]
        assert sizes[0] == pytest.approx(sizes[1], rel=0.05)


def test_out_of_bag_predictions_use_only_trees_that_left_the_row_out():
    X, y = make_friedman1(100, random_state=0)

    forest = RandomForestRegressor(40, oob_score=True, random_state=0).fit(X, y)

    left_out = [~np.isin(np.arange(100), rows) for rows in forest.estimators_samples_]
    expected = np.average([t.predict(X) for t in forest.estimators_], axis=0, weights=left_out)
    assert_allclose(forest.oob_prediction_, expected)
    assert forest.oob_score_ == pytest.approx(1 - np.mean((y - expected) ** 2) / y.var())


def test_rows_that_every_tree_drew_are_left_out_of_the_score(digits):
    X, y = digits
    with pytest.warns(UserWarning, match="drawn for every tree"):
        forest = RandomForestClassifier(1, oob_score=True, random_state=0).fit(X, y)

    unseen = np.setdiff1d(np.arange(len(y)), forest.estimators_samples_[0])
    assert forest.oob_score_ == pytest.approx(forest.score(X[unseen], y[unseen]))


def test_rows_are_drawn_in_proportion_to_their_weights():
    weights = np.array([0.0, 1.0, 2.0, 0.0, 5.0, 0.0])
    forest = RandomForestRegressor(2, max_samples=40_000, random_state=0)

    drawn = forest.fit(np.eye(6), np.arange(6), weights).estimators_samples_[1]

    # Four standard errors.
    assert_allclose(np.bincount(drawn, minlength=6) / 40_000, weights / 8, atol=0.01)
    assert set(drawn) == {1, 2, 4}


def test_balanced_subsample_evens_the_classes_in_each_tree():
    X, y = np.arange(100.0)[:, None], np.arange(100) % 5 == 0

    forest = RandomForestClassifier(3, class_weight="balanced_subsample", random_state=0).fit(X, y)

    assert_allclose([tree.tree_.value[0, 0] for tree in forest.estimators_], 0.5)


def test_a_warm_start_ends_at_the_same_forest(digits):
    X, y = digits
    warm = RandomForestClassifier(3, warm_start=True, random_state=0).fit(X, y)

    warm.set_params(n_estimators=7).fit(X, y)

    cold = RandomForestClassifier(7, random_state=0).fit(X, y)
    assert_array_equal(warm.predict_proba(X), cold.predict_proba(X))
    with pytest.raises(ValueError, match="same columns"):
        warm.set_params(n_estimators=9).fit(X, y % 2)
    assert_array_equal(warm.predict_proba(X), cold.predict_proba(X))


def test_class_counts_of_several_outputs_are_a_list():
    X, y = np.eye(4), [[0, 0], [0, 1], [1, 2], [1, 0]]

    assert RandomForestClassifier(2).fit(X, y).n_classes_ == [2, 3]


@pytest.mark.parametrize("name", ["ExtraTreesRegressor", "RandomForestRegressor"])
@pytest.mark.parametrize(
    "options", [{}, {"monotonic_cst": [1, -1, 0]}, {"criterion": "absolute_error"}], ids=str
)
def test_forests_score_as_scikit_learns(name, options):
    X, noise = np.hsplit(np.random.default_rng(0).normal(size=(900, 4)), [3])
    y = X @ [2, -1, 1] + 0.3 * noise[:, 0]
    ours, theirs = (
        getattr(library, name)(40, random_state=0, **options).fit(X[:300], y[:300])
        for library in (tenfold, sklearn.ensemble)
    )
    assert ours.score(X[300:], y[300:]) == pytest.approx(theirs.score(X[300:], y[300:]), abs=0.05)
    assert theirs.get_params().items() <= ours.get_params().items()


def test_a_forest_is_a_sequence_of_its_trees():
    X, y = np.arange(20.0)[:, None], np.arange(20) % 3
    forest = tenfold.ExtraTreesClassifier(4)
    assert forest
    forest.fit(X, y)
    assert len(forest) == 4
    assert list(forest) == [*forest[:3], forest[-1]] == forest.estimators_
    assert forest[0].splitter == "random"
    np.testing.assert_array_equal(forest[1].tree_.apply(X), forest.apply(X)[:, 1])
    np.testing.assert_array_equal(forest[1].tree_.predict(X), forest[1].predict_proba(X))
