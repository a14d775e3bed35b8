"""Which candidate wins, and what happens when scores or fits go wrong."""

import pickle
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model, model_selection
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import f1_score, make_scorer
from sklearn.pipeline import make_pipeline

from tenfold import GridSearchCV
from tenfold.search.sklearn_compat import evaluation
from tests.search.toys import ToyCentroids, ToyRidge

pytestmark = pytest.mark.filterwarnings(
    "ignore:The least populated class", "ignore:One or more of the", "ignore:This search would"
)

NOISE = np.random.default_rng(0).normal(size=(21, 2))
SHRINKS = {"shrink": [0.0, 0.5]}


def test_log_loss_is_aligned_where_a_fold_lacks_a_class():
    y = [0] * 10 + [1] * 10 + [2]
    model = linear_model.LogisticRegression()
    search = GridSearchCV(model, {"C": [100, 1, 0.01]}, scoring="neg_log_loss").fit(NOISE, y)
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()
    assert search.best_params_ == {"C": 0.01}


def test_it_refuses_to_choose_where_roc_auc_is_undefined():
    search = GridSearchCV(ToyCentroids(), SHRINKS, scoring="roc_auc")
    with pytest.raises(ValueError, match=r"in 2 of 5 folds.*fewer folds"):
        search.fit(NOISE, [0] * 18 + [1] * 3)
    assert not hasattr(search.set_params(refit=False).fit(NOISE, [0] * 18 + [1] * 3), "best_index_")


@pytest.mark.filterwarnings("ignore:R.2 score is not well-defined")
@pytest.mark.parametrize("others", [{}, {"own": lambda model, X, y: 0.0}], ids=["stacked", "plain"])
@pytest.mark.parametrize("name", ["explained_variance", "r2"])
def test_one_row_explains_no_variance(name, others):
    options = {"scoring": {name: name, **others}, "refit": name}
    search = GridSearchCV(ToyRidge(), {}, cv=model_selection.LeaveOneOut(), **options)
    with pytest.raises(ValueError, match="No candidate can be chosen"):
        search.fit(NOISE[:, :1], NOISE[:, 1])


@pytest.mark.parametrize("scoring", [None, lambda model, X, y: model.score(X, y)])
@pytest.mark.parametrize("shrinks", [[0.0, 0.1, 0.2], [0.2, 0.1, 0.0]])
def test_a_tie_goes_to_the_first_listed(shrinks, scoring):
    y = np.arange(40) % 2
    search = GridSearchCV(ToyCentroids(), {"shrink": shrinks}, scoring=scoring).fit(y[:, None], y)
    assert search.best_params_ == {"shrink": shrinks[0]}
    assert_array_equal(search.cv_results_["rank_test_score"], [1, 1, 1])


@pytest.mark.parametrize(
    ("labels", "positive"), [(["no", "yes", "yes"], "yes"), (["ham", "a spam", "ham"], "a spam")]
)
def test_the_positive_class_is_chosen_and_named(labels, positive):
    y = np.resize(labels, 21)
    with pytest.warns(UserWarning, match=f"'{positive}' as the positive class"):
        ours = GridSearchCV(ToyCentroids(), SHRINKS, scoring="f1").fit(NOISE, y)
    scorer = make_scorer(f1_score, pos_label=positive)
    told = model_selection.GridSearchCV(ToyCentroids(), SHRINKS, scoring=scorer).fit(NOISE, y)
    assert_allclose(ours.cv_results_["mean_test_score"], told.cv_results_["mean_test_score"])
    assert ours.score(NOISE, y) == told.score(NOISE, y)


def test_one_standard_error_takes_the_first_that_is_near_enough(numbers):
    grid = {"alpha": [1000.0, 3.0, 1.0, 0.1]}
    search = GridSearchCV(ToyRidge(), grid, refit="one_se").fit(*numbers)
    folds = np.array([search.cv_results_[f"split{k}_test_score"] for k in range(5)])
    means, best = folds.mean(axis=0), folds.mean(axis=0).argmax()
    floor = means[best] - folds[:, best].std(ddof=1) / np.sqrt(5)

    assert means[0] < floor <= means[1] < means[best]
    assert search.best_estimator_.alpha == 3.0
    assert search.best_score_ == pytest.approx(means[1])


def test_a_rule_of_your_own_may_pick_anything_but_nan(numbers):
    search = GridSearchCV(ToyRidge(), {"alpha": [1.0, -1.0, 50.0]}, refit=lambda results: 2)
    with pytest.warns(FitFailedWarning):
        assert search.fit(*numbers).best_estimator_.alpha == 50.0
    search.set_params(refit=lambda results: np.argmax(results["mean_test_score"]))
    with pytest.warns(FitFailedWarning), pytest.raises(ValueError, match="all NaN"):
        search.fit(*numbers)


@pytest.mark.parametrize("error_score", [np.nan, -5])
def test_a_bad_setting_fails_alone(error_score, numbers):
    search = GridSearchCV(ToyRidge(), {"alpha": [-1.0, 1.0]}, error_score=error_score)
    with pytest.warns(FitFailedWarning, match=r"(?s)5 fits failed out of a total of 10.*negative"):
        search.fit(*numbers)
    assert_array_equal(search.cv_results_["mean_test_score"][0], error_score)
    assert_array_equal(search.cv_results_["rank_test_score"], [2, 1])


def test_a_bad_size_fails_only_the_candidates_that_have_it(labelled):
    model = make_pipeline(SelectKBest(), ToyCentroids())
    with pytest.warns(FitFailedWarning, match="'k' parameter"):
        search = GridSearchCV(model, {"selectkbest__k": [1, -1, 2]}).fit(*labelled)
    assert_array_equal(np.isnan(search.cv_results_["mean_test_score"]), [False, True, False])


def test_one_failing_scorer_spares_the_others(numbers):
    scoring = {"good": "r2", "bad": lambda model, X, y: 1 / 0}
    with pytest.warns(UserWarning, match="(?s)Scoring failed.*ZeroDivisionError"):
        search = GridSearchCV(ToyRidge(), {}, scoring=scoring, refit="good").fit(*numbers)
    assert search.best_score_ > 0.5
    assert np.isnan(search.cv_results_["mean_test_bad"]).all()


@pytest.mark.parametrize(
    ("grid", "options", "message"),
    [
        ({"alpha": [-1.0]}, {}, "All the 5 fits failed"),
        ({"alpha": [1.0, -1.0]}, {"error_score": "raise"}, "^alpha is negative"),
        ({"alfa": [1.0]}, {}, "Invalid parameter 'alfa'"),
        ({}, {"scoring": "rsquared"}, "scoring"),
        ({}, {"scoring": ["r2", "neg_max_error"]}, "refit must be one of"),
        ({}, {"error_score": "ignore"}, "error_score must be"),
        ({}, {"cv": []}, "No fits were performed"),
        ({}, {"scoring": lambda model, X, y: "high", "error_score": "raise"}, "return a number"),
    ],
)
def test_mistakes_are_named(grid, options, message, numbers):
    with pytest.raises(ValueError, match=message):
        GridSearchCV(ToyRidge(), grid, **options).fit(*numbers)


@pytest.mark.parametrize("in_kernel", [False, True])
def test_ctrl_c_is_not_one_failed_fit(in_kernel, labelled):
    class Interrupted(ToyCentroids):
        def sweep(self, *arguments):
            if in_kernel:
                raise SystemError(
                    "returned a result with an exception set"
                ) from KeyboardInterrupt()
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        GridSearchCV(Interrupted(), SHRINKS).fit(*labelled)


@pytest.mark.parametrize("scoring", [None, "roc_auc", lambda model, X, y: model.score(X, y)])
def test_out_of_fold_predictions_are_those_of_the_winner(scoring, labelled):
    X, y = labelled[0], np.array(["benign", "malign"])[labelled[1]]
    cv = model_selection.KFold(4, shuffle=True, random_state=0)
    search = GridSearchCV(ToyCentroids(), {"shrink": [1.5, 0.0]}, scoring=scoring, cv=cv).fit(X, y)
    expected = model_selection.cross_val_predict(search.best_estimator_, X, y, cv=cv)
    assert_array_equal(search.oof_predictions_, expected)


def test_there_are_none_where_folds_overlap(numbers):
    search = GridSearchCV(ToyRidge(), {}).fit(*numbers)
    search.set_params(cv=model_selection.ShuffleSplit(2, random_state=0)).fit(*numbers)
    with pytest.raises(AttributeError, match="exactly once"):
        _ = search.oof_predictions_


def test_a_pickle_holds_no_training_rows(labelled):
    X, y = labelled
    search = GridSearchCV(ToyCentroids(), SHRINKS, scoring="roc_auc").fit(X, y)
    assert X[0].tobytes() not in pickle.dumps(search)


def test_displaying_a_search_fits_nothing(labelled, calls):
    search = GridSearchCV(ToyCentroids(), SHRINKS, scoring="roc_auc").fit(*labelled)
    calls.clear()
    assert "ToyCentroids" in search._repr_html_()
    assert not calls


def test_the_faster_twin_is_mentioned_once(numbers, monkeypatch):
    monkeypatch.setattr(evaluation, "_mentioned", set())
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for model in (linear_model.Ridge(), linear_model.Ridge(), linear_model.BayesianRidge()):
            GridSearchCV(model, {}, cv=2).fit(*numbers)
    assert [str(warning.message).split(": ")[1] for warning in caught] == [
        "from tenfold import Ridge"
    ]
    assert caught[0].filename == __file__
