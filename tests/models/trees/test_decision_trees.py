from itertools import combinations

import numpy as np
import pytest
import sklearn.tree
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_iris

from tenfold import DecisionTreeClassifier, DecisionTreeRegressor, RandomForestClassifier

CRITERIA = ["gini", "entropy", "squared_error", "poisson"]


def tree_for(criterion, library=None, **params):
    name = "DecisionTree" + ("Classifier" if criterion in CRITERIA[:2] else "Regressor")
    kind = getattr(library, name) if library else globals()[name]
    return kind(criterion=criterion, random_state=0, **params)


def problem(criterion, n_rows=400, n_classes=3, n_outputs=1, gaps=0.0, seed=0):
    """Columns that float32 holds exactly, and weights that keep different splits from tying."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 5)).astype(np.float32).astype(float)
    X[:, 3:] = np.round(X[:, 3:] * 2)
    X[rng.random(n_rows) < 0.92, 2] = 0.25
    X[:, 2] *= 4
    signal = X @ rng.normal(size=(5, n_outputs)) + rng.normal(size=(n_rows, n_outputs))
    is_class = criterion in CRITERIA[:2]
    y = np.floor(signal / 3).astype(int) % n_classes if is_class else np.exp(signal / 4)
    X[rng.random(X.shape) < gaps] = np.nan
    return X, y.squeeze(), rng.uniform(0.5, 2, n_rows)


def impurity(criterion, y, weights):
    if criterion in CRITERIA[:2]:
        shares = np.bincount(y, weights) / weights.sum()
        shares = shares[shares > 0]
        return 1 - shares @ shares if criterion == "gini" else -shares @ np.log2(shares)
    mean = np.average(y, weights=weights)
    losses = y * np.log(y / mean) if criterion == "poisson" else (y - mean) ** 2
    return np.average(losses, weights=weights)


def cost(criterion, y, weights, goes_left):
    sides = goes_left, ~goes_left
    return sum(weights[s].sum() * impurity(criterion, y[s], weights[s]) for s in sides)


def every_split(X):
    for column in X.T:
        for value in np.unique(column[~np.isnan(column)]):
            yield column <= value
            yield ~(column > value)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize(("gaps", "min_leaf"), [(0.0, 1), (0.2, 1), (0.2, 4)])
def test_every_node_has_its_rows_impurity_and_the_best_split(criterion, gaps, min_leaf):
    X, y, weights = problem(criterion, n_rows=60, gaps=gaps)

    model = tree_for(criterion, min_samples_leaf=min_leaf).fit(X, y, weights)

    tree, passes = model.tree_, model.decision_path(X).toarray().T > 0
    assert_array_equal(tree.n_node_samples, passes.sum(axis=1))
    assert (tree.impurity >= 0).all()
    for node, rows in enumerate(passes):
        own = criterion, y[rows], weights[rows]
        assert tree.impurity[node] == pytest.approx(impurity(*own), rel=1e-12, abs=1e-12)
        allowed = [s for s in every_split(X[rows]) if min(s.sum(), (~s).sum()) >= min_leaf]
        if tree.children_left[node] < 0:
            assert tree.impurity[node] == 0 or not allowed
        else:
            best = min(cost(*own, split) for split in allowed)
            assert cost(*own, passes[tree.children_left[node]][rows]) == pytest.approx(best)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_large_nodes_find_the_best_cut_wherever_it_lies(criterion, seed):
    """Noise, rare classes and long tails put it inside a bin, and often next to an end."""
    rng = np.random.default_rng(seed)
    X, weights = rng.normal(size=(1500, 3)), rng.lognormal(sigma=seed % 2, size=1500)
    y = rng.standard_t(1 + seed, size=1500)
    y = (y > seed / 3).astype(int) if criterion == "gini" else y
    min_leaf = 1 + 20 * (seed % 3 == 0)

    model = tree_for(criterion, min_samples_leaf=min_leaf, min_samples_split=100).fit(X, y, weights)

    tree, passes = model.tree_, model.decision_path(X).toarray().T > 0
    for node in np.flatnonzero(tree.children_left >= 0):
        rows = passes[node]
        order, own = X[rows].argsort(axis=0), weights[rows]
        amounts = own * (y[rows] - np.average(y[rows], weights=own))
        left, excess = own[order].cumsum(axis=0)[:-1], amounts[order].cumsum(axis=0)[:-1]
        gains = (excess**2 / (left * (own.sum() - left)))[min_leaf - 1 : rows.sum() - min_leaf]
        side = passes[tree.children_left[node]][rows]
        gain = amounts[side].sum() ** 2 / (own[side].sum() * own[~side].sum())
        assert gain == pytest.approx(gains.max(), rel=1e-7)
        column = X[rows, tree.feature[node]]
        assert tree.threshold[node] == pytest.approx((column[side].max() + column[~side].min()) / 2)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize(
    ("shape", "params"),
    [
        ({"n_rows": 6000}, {"min_samples_leaf": 30, "min_impurity_decrease": 1e-5}),
        ({"n_rows": 3000, "n_classes": 2}, {"max_depth": 4, "min_samples_leaf": 0.01}),
        ({"n_rows": 2000, "n_classes": 9}, {"max_leaf_nodes": 12, "min_samples_split": 100}),
        ({"n_outputs": 2}, {"min_weight_fraction_leaf": 0.05}),
        ({"gaps": 0.1}, {"ccp_alpha": 0.01, "min_samples_leaf": 15}),
    ],
    ids=["leaf", "depth", "best first", "outputs", "pruned"],
)
def test_the_tree_is_scikit_learns(criterion, shape, params):
    X, y, weights = problem(criterion, **shape)

    ours = tree_for(criterion, **params).fit(X, y, weights)
    theirs = tree_for(criterion, sklearn.tree, **params).fit(X, y, weights)

    method = "predict_proba" if criterion in CRITERIA[:2] else "predict"
    assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-10)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)
    assert (ours.get_depth(), ours.get_n_leaves()) == (theirs.get_depth(), theirs.get_n_leaves())


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_the_pruning_path_is_scikit_learns_and_each_alpha_gives_its_tree(criterion):
    X, y, weights = problem(criterion)
    model = tree_for(criterion, min_samples_leaf=12)

    path = model.cost_complexity_pruning_path(X, y, weights)

    peer = tree_for(criterion, sklearn.tree, min_samples_leaf=12)
    expected = peer.cost_complexity_pruning_path(X, y, weights)
    assert_allclose(path.ccp_alphas, expected.ccp_alphas, atol=1e-12)
    assert_allclose(path.impurities, expected.impurities)
    for alpha, total in zip(path.ccp_alphas, path.impurities, strict=True):
        tree = model.set_params(ccp_alpha=alpha).fit(X, y, weights).tree_
        costs = (tree.impurity * tree.weighted_n_node_samples)[tree.children_left < 0]
        assert costs.sum() / weights.sum() == pytest.approx(total)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_a_category_split_is_the_best_of_all_subsets(criterion):
    X, y, weights = problem(criterion, n_classes=2)
    codes = np.digitize(X[:, 0], [-1, -0.5, 0, 0.3, 0.8, 1.2]) * 3 % 7
    column = np.where(codes == 6, np.nan, 10.0 * codes)[:, None]

    model = tree_for(criterion, max_depth=1, categorical_features=[0]).fit(column, y, weights)

    subsets = [subset for size in (1, 2, 3) for subset in combinations(range(7), size)]
    best = min(cost(criterion, y, weights, np.isin(codes, subset)) for subset in subsets)
    goes_left, tree = model.apply(column) == 1, model.tree_
    assert cost(criterion, y, weights, goes_left) == pytest.approx(best)
    listed = np.isin(column[:, 0], tree.left_categories(0))
    assert_array_equal(goes_left, np.where(codes == 6, tree.missing_go_to_left[0], listed))
    assert model.apply([[999.0]]) == model.apply([[np.nan]])


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("shape", [{"n_classes": 2}, {}, {"n_outputs": 2}])
@pytest.mark.parametrize("splitter", ["best", "random"])
def test_sparse_rows_give_the_dense_tree(criterion, shape, splitter):
    X, y, weights = problem(criterion, **shape)
    X[np.abs(X) < 0.8] = 0
    model = tree_for(criterion, splitter=splitter, min_samples_leaf=2)

    dense, thin = clone(model).fit(X, y, weights), model.fit(sparse.csc_array(X), y, weights)

    assert_array_equal(thin.tree_.threshold, dense.tree_.threshold)
    assert_array_equal(thin.predict(sparse.coo_array(X)), dense.predict(X))


@pytest.mark.parametrize(
    "x",
    [1.7e9 + np.arange(10), 1e-9 * np.arange(10), [1 + 2**-52, 1 + 2**-51], [1e308, 1.7e308]],
    ids=["offset", "tiny", "neighbours", "huge"],
)
def test_a_threshold_separates_any_two_float64_values(x):
    X, y = np.array(x)[:, None], np.arange(len(x)) >= len(x) // 2

    model = DecisionTreeClassifier().fit(X, y)

    assert model.get_n_leaves() == 2
    assert X[~y].max() <= model.tree_.threshold[0] < X[y].min()
    assert_array_equal(model.predict(X), y)


@pytest.mark.parametrize(("offset", "unit"), [(1.7e9, 1.0), (0.0, 1e-30), (0.0, 1e100)])
def test_the_targets_offset_and_units_do_not_change_the_splits(offset, unit):
    X, y, _ = problem("squared_error")
    y, model = np.round(20 * y), DecisionTreeRegressor(random_state=0)

    moved = clone(model).fit(X, offset + unit * y)

    assert_array_equal(moved.apply(X), model.fit(X, y).apply(X))


@pytest.mark.parametrize("splitter", ["best", "random"])
def test_missing_values_alone_can_make_a_split(splitter):
    X, y = [[1.0], [1.0], [np.nan], [np.nan]], [0, 0, 1, 1]

    model = DecisionTreeClassifier(splitter=splitter).fit(X, y)

    assert_array_equal(model.predict([*X, [5.0]]), [*y, 0])
    assert model.export_rules().startswith("if x0 is present:")


def test_weights_act_as_repeats_except_in_counts_of_rows():
    X = np.random.default_rng(0).normal(size=(30, 2))
    y, counts = X.prod(axis=1) > 0, np.random.default_rng(1).integers(4, size=30)

    def thresholds(min_leaf, *data):
        return tree_for("gini", min_samples_leaf=min_leaf).fit(*data).tree_.threshold.tolist()

    repeated = X.repeat(counts, axis=0), y.repeat(counts)
    assert thresholds(1, X, y, counts) == thresholds(1, *repeated)
    assert thresholds(3, X, y, counts) != thresholds(3, *repeated)


def test_a_tree_grown_in_branches_is_the_tree_grown_whole():
    X, y, weights = problem("gini", n_rows=70_000, gaps=0.05)
    params = {"max_features": 4, "min_weight_fraction_leaf": 1e-3, "categorical_features": [4]}
    forest = RandomForestClassifier(1, bootstrap=False, random_state=0, **params)
    (whole,) = forest.fit(X, y, weights).estimators_

    in_branches = clone(whole).fit(X, y, weights)

    assert in_branches.tree_.feature.tolist() != whole.tree_.feature.tolist()
    assert in_branches.export_rules() == whole.export_rules()
    assert in_branches.get_depth() == whole.get_depth()
    assert_array_equal(in_branches.predict_proba(X), whole.predict_proba(X))


def test_rules_name_columns_classes_and_counts():
    iris = load_iris()
    model = DecisionTreeClassifier(criterion="entropy")
    model.fit(iris.data[:, 3:], iris.target_names[iris.target])

    assert model.tree_.impurity[0] == pytest.approx(np.log2(3))
    assert model.export_rules(["width"], max_depth=2).splitlines() == [
        "if width <= 0.8:",
        "    setosa, 100% (50 rows)",
        "else:",
        "    if width <= 1.75 or missing:",
        "        versicolor, 91% (54 rows)",
        "    else:",
        "        virginica, 98% (46 rows)",
    ]


def test_a_tree_may_be_deeper_than_pythons_stack():
    X, y = np.arange(1500.0)[:, None], np.arange(1500) % 2

    model = DecisionTreeClassifier().fit(X, y)

    assert model.get_depth() == 1499
    assert_array_equal(model.predict(X), y)
    assert model.export_rules().count("else:") == 1499


@pytest.mark.parametrize("tree", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_queries_are_checked_whatever_check_input_says(tree):
    model = tree().fit([[0, 0], [1, 1]], [0, 1])

    for name in {"predict", "predict_proba", "apply", "decision_path"} & set(dir(model)):
        assert getattr(model, name)([[1, 1]], check_input=False).shape[0] == 1
        with pytest.raises(ValueError, match="features"):
            getattr(model, name)([[1]], check_input=False)
    assert "check_input" not in str(model.get_metadata_routing())


def least_absolute_error(X, y, weights):
    """Try every split, and every target as the value of each side."""

    def error(rows):
        distances = np.abs(y[rows, None] - y[rows])
        return np.tensordot(weights[rows], distances, 1).min(axis=0).sum()

    sides = (x <= value for x in X.T for value in np.unique(x)[:-1])
    return min(error(left) + error(~left) for left in sides)


@pytest.mark.parametrize("layout", [np.array, sparse.csr_array])
@pytest.mark.parametrize("n_outputs", [1, 2])
@pytest.mark.parametrize("seed", range(4))
def test_the_absolute_error_finds_the_best_split(seed, n_outputs, layout):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(60, 4)).round(seed) * (rng.random((60, 4)) < [1, 1, 0.5, 0.08])
    y = 1e6 + rng.standard_cauchy((60, n_outputs)).round(1) + 5 * X[:, seed, None]
    weights = rng.integers(1, 4, 60) * 0.1

    tree = DecisionTreeRegressor(criterion="absolute_error", max_depth=1).fit(layout(X), y, weights)

    error = (weights @ np.abs(y - tree.predict(X).reshape(y.shape))).sum()
    assert error == pytest.approx(least_absolute_error(X, y, weights))
    nodes = tree.tree_
    assert nodes.impurity[1:] @ nodes.weighted_n_node_samples[1:] * n_outputs == pytest.approx(
        error
    )


def test_leaves_of_the_absolute_error_are_medians():
    X, y = np.hsplit(np.random.default_rng(0).normal(size=(300, 4)), [3])
    tree = DecisionTreeRegressor(criterion="absolute_error", min_samples_leaf=9).fit(X, y)
    leaves = tree.apply(X)
    np.testing.assert_allclose(tree.predict(X), [np.median(y[leaves == leaf]) for leaf in leaves])


@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize(
    "criterion", ["gini", "entropy", "squared_error", "friedman_mse", "absolute_error", "poisson"]
)
def test_predictions_keep_to_monotonic_cst(criterion, splitter):
    rng = np.random.default_rng(0)
    X, queries = rng.normal(size=(2, 400, 3))
    y = np.exp(X @ [0.5, -0.5, 0.3] + 0.3 * rng.normal(size=400))
    is_classifier = criterion in ("gini", "entropy")
    model = DecisionTreeClassifier if is_classifier else DecisionTreeRegressor
    y = y > 1 if is_classifier else y
    tree = model(criterion=criterion, splitter=splitter, monotonic_cst=[1, -1, 0], random_state=0)
    tree.fit(X, y)

    answer = (lambda rows: tree.predict_proba(rows)[:, 1]) if is_classifier else tree.predict
    for step in [[0.1, 0, 0], [1, 0, 0], [0, -0.1, 0], [0, -1, 0]]:
        assert np.all(answer(queries + step) >= answer(queries))
    assert tree.score(X, y) > (0.6 if splitter == "best" else 0.1)
