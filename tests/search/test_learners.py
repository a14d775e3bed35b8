"""The contract again, over real learners, where several kinds of sharing meet in one pipeline."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_selection import SelectKBest, SelectPercentile, chi2
from sklearn.model_selection import KFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import tenfold
from tests.support import assert_search_contract

RNG = np.random.default_rng(0)
COUNTS = RNG.integers(3, size=(150, 6)).astype(float)
LABELS = pd.Series(np.where(COUNTS[:, :2].sum(axis=1) + RNG.normal(size=150) > 2, "high", "low"))


@pytest.fixture(autouse=True)
def no_sweep_fails(caplog):
    """A sweep that breaks would fall back to plain fits, and so keep the contract unnoticed."""
    with caplog.at_level("DEBUG", logger="tenfold.search"):
        yield
    assert not [record for record in caplog.get_records("call") if record.name == "tenfold.search"]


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
