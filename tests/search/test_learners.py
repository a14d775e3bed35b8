"""The contract again, over real learners, where several kinds of sharing meet in one pipeline."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.feature_selection import SelectKBest, SelectPercentile, chi2
from sklearn.model_selection import KFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import tenfold
from tests.support import assert_search_contract

RNG = np.random.default_rng(0)
COUNTS = RNG.integers(3, size=(150, 6)).astype(float)
LABELS = pd.Series(np.where(COUNTS[:, :2].sum(axis=1) + RNG.normal(size=150) > 2, "high", "low"))


def test_neighbours_at_equal_distances_after_a_scaler():
    model = make_pipeline(StandardScaler(), tenfold.KNeighborsClassifier())
    grid = {"kneighborsclassifier__n_neighbors": [1, 4, 9]}
    assert_search_contract(model, grid, COUNTS, LABELS, atol=0)


def test_components_or_selected_columns_then_bayes():
    model = Pipeline([("scale", StandardScaler()), ("reduce", None), ("nb", tenfold.GaussianNB())])
    grid = [
        {"reduce": [tenfold.PCA()], "reduce__n_components": [1, 4, 0.8]},
        {"reduce": [SelectPercentile()], "reduce__percentile": [20, 50]},
        {"nb__var_smoothing": [1e-9, 0.5]},
    ]
    assert_search_contract(model, grid, COUNTS, LABELS, scoring="neg_log_loss")


def test_sparse_counts_selected_then_smoothed():
    model = make_pipeline(SelectKBest(chi2), tenfold.MultinomialNB())
    grid = {"selectkbest__k": [2, 5], "multinomialnb__alpha": [0.1, 10]}
    assert_search_contract(model, grid, sparse.csr_array(COUNTS), LABELS, scoring="neg_log_loss")


def test_a_mixed_frame_whose_folds_see_different_categories():
    frame = pd.DataFrame({"size": COUNTS[:, 0], "town": np.repeat(list("abcde"), 30)})
    options = {"scoring": "neg_log_loss"}
    assert_search_contract(tenfold.MixedNB(), {"alpha": [0.5, 5]}, frame, LABELS, **options)


@pytest.mark.parametrize("name", ["Ridge", "Lasso"])
def test_a_scaler_acting_on_merged_moments_of_awkward_columns(name):
    almost_constant = np.resize([0.1, 0.1 + 0.2 - 0.2], 150)
    X = np.c_[COUNTS * [1e-8, 1e6, 1, 1, 1, 1] + [0, 0, 1.7e9, 0, 0, 0], almost_constant]
    y = COUNTS[:, :3].sum(axis=1) + np.random.default_rng(1).normal(size=150)
    model = Pipeline([("scale", StandardScaler()), ("model", getattr(tenfold, name)(tol=1e-10))])
    # A mean near 1.7e9 is stored only to 2e-7.
    assert_search_contract(model, {"model__alpha": [0.01, 0.3]}, X, y, atol=1e-6)


def test_log_loss_of_two_classes_rounds_near_certainty_as_the_plain_scorer_does():
    X = np.array([-1.0, 1, 7, 9, 8.3, 8])[:, None]
    options = {"scoring": "neg_log_loss", "cv": [(np.arange(4), np.arange(4, 6))]}
    assert_search_contract(tenfold.GaussianNB(), {}, X, [0, 0, 1, 1, 0, 1], **options)


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@pytest.mark.parametrize("model", [tenfold.GaussianNB(), tenfold.MultinomialNB(fit_prior=False)])
def test_a_class_that_a_fold_lacks_takes_no_part_in_its_fit(model):
    y = np.r_[np.zeros(5), 1 + np.arange(145) % 2]
    assert_search_contract(model, {}, COUNTS, y, cv=KFold(3), scoring="balanced_accuracy")


AMOUNTS = COUNTS[:, :2].sum(axis=1) + RNG.normal(size=150)
SEEDED = {"random_state": 0}

FAMILIES = [
    (tenfold.KNeighborsClassifier(), {"n_neighbors": [1, 5], "weights": ["uniform", "distance"]}),
    (tenfold.KNeighborsRegressor(), {"n_neighbors": [1, 5]}),
    (tenfold.GaussianNB(), {"var_smoothing": [1e-9, 0.1]}),
    (tenfold.MultinomialNB(), {"alpha": [0.1, 10]}),
    (tenfold.BernoulliNB(), {"alpha": [0.1, 10]}),
    (tenfold.CategoricalNB(), {"alpha": [0.1, 10]}),
    (tenfold.MixedNB(), {"alpha": [0.1, 10]}),
    (tenfold.LinearRegression(), {}),
    (tenfold.Ridge(), {"alpha": [0.1, 10]}),
    (tenfold.Lasso(tol=1e-10), {"alpha": [0.01, 0.1]}),
    (tenfold.ElasticNet(tol=1e-10), {"alpha": [0.01, 0.1], "l1_ratio": [0.2, 0.8]}),
    (tenfold.LogisticRegression(tol=1e-10), {"C": [0.1, 10]}),
    (tenfold.LinearSVC(tol=1e-10), {"C": [0.1, 1]}),
    (tenfold.SVC(tol=1e-9), {"C": [0.1, 10]}),
    (tenfold.SVR(tol=1e-9), {"C": [0.1, 10]}),
    (tenfold.DecisionTreeClassifier(**SEEDED), {"max_depth": [1, 4]}),
    (tenfold.DecisionTreeRegressor(**SEEDED), {"max_depth": [1, 4]}),
    (tenfold.RandomForestClassifier(**SEEDED), {"n_estimators": [2, 5], "max_depth": [1, 4]}),
    (tenfold.RandomForestRegressor(**SEEDED), {"n_estimators": [2, 5], "max_depth": [1, 4]}),
    (tenfold.ExtraTreesClassifier(**SEEDED), {"n_estimators": [2, 5], "max_depth": [1, 4]}),
    (tenfold.ExtraTreesRegressor(**SEEDED), {"n_estimators": [2, 5], "max_depth": [1, 4]}),
    (tenfold.HistGradientBoostingClassifier(**SEEDED), {"max_iter": [2, 5]}),
    (tenfold.HistGradientBoostingRegressor(**SEEDED), {"max_iter": [2, 5]}),
    (tenfold.AdaBoostClassifier(**SEEDED), {"n_estimators": [2, 5]}),
]


@pytest.mark.parametrize(("model", "grid"), FAMILIES, ids=[type(m).__name__ for m, _ in FAMILIES])
def test_every_family_does_one_piece_of_work_a_fold_for_all_its_settings(model, grid):
    y, name = LABELS if is_classifier(model) else AMOUNTS, type(model).__name__
    ways = assert_search_contract(model, grid, COUNTS, y, atol=1e-6).sharing_
    is_summarised = "NB" in name or name in ("LinearRegression", "Ridge", "Lasso", "ElasticNet")
    assert ways[name, "swept"] == (0 if is_summarised else 3)
    assert bool(ways[name, "summarised"]) == is_summarised
    if "Tree" in name or "Forest" in name:
        assert ways[name, "prepared"] == 1


@pytest.mark.parametrize(
    ("step", "grid", "X"),
    [
        (tenfold.PCA(), {"step__n_components": [1, 2, 4]}, COUNTS),
        (tenfold.OrthogonalPolynomials(), {"step__degree": [1, 2, 3]}, AMOUNTS[:, None]),
        (
            tenfold.TfidfVectorizer(),
            {"step__min_df": [1, 5]},
            [f"w{i % 7} v{i % 40}" for i in range(150)],
        ),
        (SelectKBest(), {"step__k": [1, 3]}, COUNTS),
        (StandardScaler(), {}, COUNTS),
    ],
    ids=["pca", "polynomials", "words", "selector", "scaler"],
)
def test_every_transformer_is_fitted_once_a_fold_for_all_its_settings(step, grid, X):
    model = Pipeline([("step", step), ("model", tenfold.LogisticRegression())])
    ways = assert_search_contract(model, grid, X, LABELS).sharing_
    assert ways[type(step).__name__, "swept"] == 3
    assert not [way for _, way in ways if way == "plain"]
