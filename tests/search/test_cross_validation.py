"""The validation functions return what scikit-learn's do, and share work to get there."""

import inspect

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import model_selection
from sklearn.callback import FitCallback
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import BayesianRidge, SGDRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tenfold
from tests.search.toys import ToyCentroids, ToyRidge

NAMES = [
    "cross_val_score",
    "cross_validate",
    "cross_val_predict",
    "validation_curve",
    "learning_curve",
]
GROUPED = {"cv": model_selection.GroupKFold(3), "groups": np.arange(60) % 7}
WEIGHTED = {"params": {"sample_weight": np.linspace(1, 5, 60)}}


def both(name, *arguments, **options):
    return (getattr(home, name)(*arguments, **options) for home in (tenfold, model_selection))


@pytest.mark.parametrize("name", NAMES)
def test_the_parameters_are_scikit_learns(name):
    ours, theirs = (
        [(p.name, p.kind, repr(p.default)) for p in inspect.signature(function).parameters.values()]
        for function in (getattr(tenfold, name), getattr(model_selection, name))
    )
    assert ours == theirs


@pytest.mark.parametrize(
    "model", [tenfold.Ridge(), tenfold.SVR(tol=1e-10), BayesianRidge()], ids=repr
)
@pytest.mark.parametrize("options", [{}, GROUPED, WEIGHTED], ids=["plain", "grouped", "weighted"])
def test_scores_and_predictions_agree(model, options, numbers):
    for name in ("cross_val_score", "cross_val_predict"):
        assert_allclose(*both(name, model, *numbers, **options), atol=1e-7, strict=True)
    sizes = {"train_sizes": [0.4, 0.7, 1.0], "shuffle": True, "random_state": 0}
    for ours, theirs in zip(
        *both("learning_curve", model, *numbers, **sizes, **options), strict=True
    ):
        assert_allclose(ours, theirs, atol=1e-7, strict=True)


@pytest.mark.parametrize(
    "scoring", [None, ["r2", "neg_median_absolute_error"], lambda m, X, y: {"n": len(y)}]
)
@pytest.mark.parametrize("return_estimator", [False, True])
def test_cross_validate_gives_the_same_entries(scoring, return_estimator, numbers):
    model = make_pipeline(StandardScaler(), tenfold.Ridge())
    asked = {
        "return_train_score": True,
        "return_indices": True,
        "return_estimator": return_estimator,
    }
    ours, theirs = both("cross_validate", model, *numbers, scoring=scoring, **asked)
    assert list(ours) == list(theirs)
    for key in (key for key in theirs if key.startswith(("test", "train"))):
        assert_allclose(ours[key], theirs[key])
    for part in ("train", "test"):
        assert_array_equal(ours["indices"][part], theirs["indices"][part])
    for one, other in zip(ours.get("estimator", []), theirs.get("estimator", []), strict=True):
        assert_allclose(one.predict(numbers[0]), other.predict(numbers[0]))


@pytest.mark.parametrize(
    "method", ["predict", "predict_proba", "predict_log_proba", "decision_function"]
)
def test_each_method_is_predicted_in_the_rows_order(method, labelled):
    X, y = labelled[0], pd.Series(np.array(["no", "yes"], dtype=object)[labelled[1]], dtype=object)
    cv = model_selection.KFold(4, shuffle=True, random_state=0)
    model = tenfold.LogisticRegression(tol=1e-10)
    ours, theirs = both("cross_val_predict", model, X, y, cv=cv, method=method)
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    (assert_array_equal if method == "predict" else assert_allclose)(ours, theirs)


def test_predictions_where_a_fold_lacks_a_class_or_folds_overlap(labelled):
    X, y = labelled[0], np.r_[2, labelled[1][1:]]
    splits = model_selection.KFold(3).split(X)
    with pytest.warns(RuntimeWarning, match="Number of classes"):
        shares = tenfold.cross_val_predict(
            tenfold.GaussianNB(), X, y, cv=splits, method="predict_proba"
        )
    assert not shares[:20, 2].any()
    with pytest.raises(ValueError, match="only works for partitions"):
        tenfold.cross_val_predict(
            tenfold.GaussianNB(), *labelled, cv=model_selection.ShuffleSplit()
        )


def test_a_validation_curve_sweeps_each_fold_once(labelled, calls):
    options = {"param_name": "shrink", "param_range": [0, 0.5, 0.9], "scoring": "neg_log_loss"}
    ours = tenfold.validation_curve(ToyCentroids(), *labelled, **options)
    assert calls == {"sweep": 5}
    assert_allclose(ours, model_selection.validation_curve(ToyCentroids(), *labelled, **options))


@pytest.mark.parametrize("name", ["cross_val_score", "cross_val_predict"])
def test_all_folds_come_from_one_pass(name, numbers, calls):
    getattr(tenfold, name)(make_pipeline(StandardScaler(), ToyRidge()), *numbers, cv=10)
    assert calls == {"rows summarised": 60}


def test_a_learning_curve_fits_nothing_that_it_can_summarise(numbers, calls):
    sizes, *tables = tenfold.learning_curve(
        ToyRidge(), *numbers, train_sizes=[12, 48], return_times=True
    )
    assert set(calls) == {"rows summarised"}
    assert sizes.tolist() == [12, 48]
    assert [table.shape for table in tables] == [(2, 5)] * 4


def test_incremental_learning(numbers):
    model = SGDRegressor(random_state=0)
    ours, theirs = both("learning_curve", model, *numbers, exploit_incremental_learning=True)
    assert_allclose(ours[2], theirs[2])


def test_routed_metadata(numbers):
    with sklearn.config_context(enable_metadata_routing=True):
        model = ToyRidge().set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        params = {**WEIGHTED["params"], "groups": GROUPED["groups"]}
        for name in ("cross_val_score", "cross_val_predict"):
            assert_allclose(*both(name, model, *numbers, cv=GROUPED["cv"], params=params))


def test_failures_are_told_apart(numbers):
    with pytest.raises(ValueError, match="All the 5 fits failed"):
        tenfold.cross_val_score(ToyRidge(alpha=-1), *numbers)
    with pytest.warns(FitFailedWarning, match="5 fits failed out of a total of 10"):
        _, test = tenfold.validation_curve(
            ToyRidge(), *numbers, param_name="alpha", param_range=[-1, 1]
        )
    assert np.isnan(test).all(axis=1).tolist() == [True, False]
    with pytest.warns(UserWarning, match="Scoring failed"):
        scores = tenfold.cross_val_score(ToyRidge(), *numbers, scoring="accuracy", error_score=-1)
    assert scores.tolist() == [-1] * 5


def test_verbose_gives_each_folds_scores(numbers, capsys):
    scores = tenfold.cross_val_score(ToyRidge(), *numbers, cv=2, verbose=2)
    lines = capsys.readouterr().out.splitlines()[1:]
    assert lines == [f"[CV {n}/2] END score={score:.3f}" for n, score in enumerate(scores, 1)]


def test_a_search_with_callbacks_reports_every_fit(numbers):
    ended = []

    # scikit-learn 1.9 has a protocol here, and later releases a base class.
    class Counting(FitCallback):
        def setup(self, estimator, context): ...
        def teardown(self, estimator, context): ...
        def on_fit_task_begin(self, estimator, context): ...
        def on_fit_task_end(self, estimator, context):
            ended.append(context.task_name)

    tenfold.GridSearchCV(ToyRidge(), {"alpha": [1, 9]}, cv=3).set_callbacks(Counting()).fit(
        *numbers
    )
    assert max(map(ended.count, ended)) == 6
