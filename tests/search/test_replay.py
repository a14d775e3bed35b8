"""Scorers from `make_scorer` share sweeps, and score as they would score fitted models."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics, model_selection
from sklearn.metrics import make_scorer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tenfold
from tests.search.toys import ToyCentroids, ToyRidge
from tests.support import assert_search_contract

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 3))
NUMBERS = X[:, 0] + RNG.normal(size=60)
LABELS = pd.Series(np.where(NUMBERS > 0, "ill", "well"), index=RNG.permutation(60))
GRID = {"shrink": [0.0, 0.4, 0.8]}
SCORERS = {
    "f2": make_scorer(metrics.fbeta_score, beta=2, pos_label="ill"),
    "brier": make_scorer(
        metrics.brier_score_loss,
        response_method="predict_proba",
        greater_is_better=False,
        pos_label="ill",
    ),
    "precision": make_scorer(
        metrics.average_precision_score,
        response_method=("decision_function", "predict_proba"),
        pos_label="ill",
    ),
    "named": "matthews_corrcoef",
}


@pytest.mark.parametrize("scoring", [*SCORERS.values(), SCORERS], ids=[*SCORERS, "all"])
def test_each_fold_is_swept_once(scoring, calls):
    tenfold.GridSearchCV(ToyCentroids(), GRID, scoring=scoring, cv=3, refit=False).fit(X, LABELS)
    assert calls == {"sweep": 3}


@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (ToyCentroids(), GRID),
        (tenfold.KNeighborsClassifier(), {"n_neighbors": [1, 4]}),
        (tenfold.GaussianNB(), {"var_smoothing": [1e-9, 1.0]}),
    ],
)
def test_scores_are_those_of_fitted_models(model, grid):
    overlapping = [(np.arange(40), np.arange(30, 60)), (np.r_[20:60, 20:30], np.arange(20)[::-1])]
    options = {"scoring": SCORERS, "cv": overlapping, "return_train_score": True}
    assert_search_contract(model, grid, X, LABELS, **options)


def test_weighted_numbers_from_one_pass(calls):
    scorer = make_scorer(metrics.mean_pinball_loss, alpha=0.9, greater_is_better=False)
    grid, weights = {"alpha": [0.1, 30.0]}, {"sample_weight": np.linspace(1, 3, 60)}
    tenfold.GridSearchCV(ToyRidge(), grid, scoring=scorer, refit=False).fit(X, NUMBERS, **weights)
    assert calls == {"rows summarised": 60}
    assert_search_contract(ToyRidge(), grid, X, NUMBERS, scoring=scorer, fit_params=weights)


def test_a_score_function_that_writes_to_its_predictions_spoils_no_other_score():
    def clipped_error(truth, predicted):
        predicted -= truth
        return -np.abs(predicted).clip(max=1).mean()

    model, grid = make_pipeline(StandardScaler(), ToyRidge()), {"toyridge__alpha": [0.1, 30.0]}
    options = {"cv": [(np.arange(40), np.arange(30, 60))], "return_train_score": True}
    assert_search_contract(model, grid, X, NUMBERS, scoring=make_scorer(clipped_error), **options)


def test_a_scorer_sees_only_the_classes_that_a_fold_has():
    width = make_scorer(lambda truth, shares: shares.shape[1], response_method="predict_proba")
    y = np.r_[3, np.arange(59) % 3]
    assert_search_contract(
        ToyCentroids(), GRID, X, y, scoring=width, cv=model_selection.KFold(3), plain=[ToyCentroids]
    )


def test_a_method_that_no_sweep_gives_is_asked_of_fitted_models():
    methods = ("predict_log_proba", "predict_proba")
    scorer = make_scorer(lambda truth, logs: logs.mean(), response_method=methods)
    grid = {"var_smoothing": [1e-9, 1.0]}
    assert_search_contract(
        tenfold.GaussianNB(), grid, X, LABELS, scoring=scorer, plain=[tenfold.GaussianNB]
    )


@pytest.mark.filterwarnings("ignore:One or more of the test scores")
def test_a_failing_scorer_costs_only_its_own_score_of_that_candidate():
    def spread(truth, predicted):
        if predicted.std() < 0.01:
            raise ZeroDivisionError("too flat")
        return predicted.std()

    options = {"scoring": {"spread": make_scorer(spread), "r2": "r2"}, "refit": False}
    arguments = ToyRidge(), {"alpha": [1.0, 1e9]}
    with pytest.warns(UserWarning, match="too flat"):
        ours = tenfold.GridSearchCV(*arguments, **options).fit(X, NUMBERS).cv_results_
    assert np.isnan(ours["mean_test_spread"]).tolist() == [False, True]
    plain = model_selection.GridSearchCV(*arguments).fit(X, NUMBERS).cv_results_
    assert_allclose(ours["mean_test_r2"], plain["mean_test_score"])
    with pytest.raises(ZeroDivisionError):
        tenfold.GridSearchCV(*arguments, **options, error_score="raise").fit(X, NUMBERS)


def test_a_dask_array_is_refused_with_advice():
    blocks = pytest.importorskip("dask.array").from_array(X, chunks=20)
    search = tenfold.GridSearchCV(tenfold.Ridge(), {}, scoring=make_scorer(metrics.r2_score))
    with pytest.raises(TypeError, match="scorer given by name"):
        search.fit(blocks, NUMBERS)
