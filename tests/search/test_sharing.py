"""What the search does once rather than many times, and that doing so changes nothing."""

import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.feature_selection import SelectKBest, SelectPercentile, f_classif
from sklearn.model_selection import KFold, LeaveOneOut
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

import tenfold
from tenfold import GridSearchCV
from tenfold.base.sweep import CannotShare
from tenfold.search.engine import predict_folds
from tenfold.search.plan import make_plan
from tenfold.search.rows import make_folds
from tenfold.search.shortcuts import apply_scaling, fit_scaler
from tests.search.toys import Shift, ToyCentroids, ToyParser, ToyRidge
from tests.support import assert_search_contract

ALPHAS = [0.1, 1.0, 10.0]


def test_each_row_is_summarised_once_for_all_folds_and_settings(numbers, calls):
    model = make_pipeline(StandardScaler(), ToyRidge())
    GridSearchCV(model, {"toyridge__alpha": ALPHAS}, cv=10, refit=False).fit(*numbers)
    assert calls == {"rows summarised": 60}


def test_a_learner_that_declines_summaries_is_swept(numbers, calls):
    GridSearchCV(ToyRidge(shares=False), {"alpha": ALPHAS}, cv=4, refit=False).fit(*numbers)
    assert calls == {"sweep": 4}


@pytest.mark.parametrize("scoring", [None, lambda model, X, y: 0.0], ids=["stacked", "custom"])
def test_each_prefix_is_fitted_once_a_fold(scoring, labelled, calls):
    grid = {"shift__by": [1.0, 2.0], "toycentroids__power": [1, 2], "toycentroids__shrink": [0, 1]}
    model = make_pipeline(Shift(), ToyCentroids())
    GridSearchCV(model, grid, cv=3, refit=False, scoring=scoring).fit(*labelled)
    assert calls == ({"shift": 6, "sweep": 12} if scoring is None else {"shift": 6, "fit": 24})


def test_rows_are_prepared_once_and_a_transform_is_swept(labelled, calls):
    X, y = labelled
    lines = [" ".join(map(str, row)) for row in X]
    model, grid = make_pipeline(ToyParser(), ToyCentroids()), {"toyparser__width": [1, 2, 4]}
    GridSearchCV(model, grid, cv=3, refit=False).fit(lines, y)
    assert calls == {"lines parsed": 60, "sweep_transform": 3, "sweep": 9}
    assert_search_contract(model, grid, lines, y, scoring="neg_log_loss")


@pytest.mark.parametrize(
    ("selector", "sizes"),
    [
        (SelectKBest, {"select__k": [1, 2, "all"]}),
        (SelectPercentile, {"select__percentile": [25, 70]}),
    ],
)
def test_columns_are_scored_once_for_every_size(selector, sizes, labelled):
    scored = []
    step = selector(lambda X, y: scored.append(len(y)) or f_classif(X, y))
    model = Pipeline([("select", step), ("model", ToyCentroids())])
    GridSearchCV(model, sizes, cv=3, refit=False).fit(*labelled)
    assert scored == [40, 40, 40]


def test_selection_inside_the_folds_finds_nothing_in_noise():
    X, y = np.random.default_rng(0).normal(size=(60, 2000)), np.arange(60) % 2
    model = make_pipeline(SelectKBest(), ToyCentroids())
    assert GridSearchCV(model, {"selectkbest__k": [20]}).fit(X, y).best_score_ < 0.65


def test_values_that_are_equal_but_mean_different_things_are_kept_apart():
    plan = make_plan(ToyCentroids(), [{"power": 1}, {"power": 1.0}, {"power": 1}], {})
    assert [root.candidates for root in plan.roots] == [[0, 2], [1]]


def test_what_is_sweepable_may_depend_on_other_parameters():
    class Picky(ToyCentroids):
        def sweepable(self):
            return frozenset({"shrink"} if self.power == 2 else ())

    candidates = [{"power": power, "shrink": shrink} for power in (1, 2) for shrink in (0, 1)]
    plan = make_plan(Picky(), candidates, {})
    assert [root.candidates for root in plan.roots] == [[0], [1], [2, 3]]


def test_leave_one_out_stores_no_training_rows():
    folds = make_folds(LeaveOneOut().split(range(5)), 5)
    assert all(fold.listed_train is None for fold in folds)
    assert_array_equal(folds[2].train, [0, 1, 3, 4])


@pytest.mark.parametrize("options", [{}, {"with_mean": False}, {"with_std": False}], ids=str)
@pytest.mark.parametrize("shape", [(7, 4), (20_000, 40)], ids=str)
def test_the_quick_scaler_has_the_same_bits_as_the_real_one(shape, options):
    X = np.random.default_rng(0).normal(size=shape) + 3
    X[:, 0] = np.resize([0.1, 0.1 + 0.2 - 0.2], len(X))
    X[:, 1] = np.resize([1e-20, 3e-20], len(X))
    X[:, 2] += 1.7e9
    quick, real = StandardScaler(**options), StandardScaler(**options).fit(X)

    assert_array_equal(apply_scaling(fit_scaler(quick, X), X), real.transform(X))
    assert vars(quick).keys() == vars(real).keys()
    for name, expected in vars(real).items():
        assert_array_equal(getattr(quick, name), expected, strict=True)


def test_any_number_of_threads_gives_the_same_bits(numbers):
    grid = {"toyridge__alpha": ALPHAS, "toyridge__shares": [True, False]}
    model = make_pipeline(StandardScaler(), ToyRidge())
    X, y = np.tile(numbers[0], (500, 1)), np.tile(numbers[1], 500)  # Enough to be shared out.
    one, three = (GridSearchCV(model, grid, n_jobs=n).fit(X, y) for n in (1, 3))
    assert_array_equal(one.cv_results_["mean_test_score"], three.cv_results_["mean_test_score"])
    assert_array_equal(one.oof_predictions_, three.oof_predictions_)


@pytest.mark.parametrize(
    ("model", "X"),
    [
        (tenfold.SVC(), np.arange(400.0)[:, None]),
        (
            make_pipeline(tenfold.CountVectorizer(), tenfold.LogisticRegression()),
            np.array(["red fox", "old dog"] * 200),
        ),
    ],
    ids=["kernel", "texts"],
)
def test_folds_of_few_cells_but_much_work_run_side_by_side(model, X):
    both = threading.Barrier(2, timeout=30)

    def meet(*_):
        return both.wait()

    y = np.arange(400) % 2
    scores = tenfold.cross_val_score(model, X, y, scoring=meet, cv=2, n_jobs=2, error_score="raise")
    assert sorted(scores) == [0, 1]


def test_predict_folds_equals_separate_fits_and_reports_failures(numbers):
    X, y = numbers
    weights, shares = np.linspace(1, 2, 60), []
    model = Pipeline([("scale", StandardScaler()), ("model", ToyRidge())])
    settings = [{"model__alpha": 9.0}, {"model__alpha": -1.0}, {"scale": "passthrough"}]
    folds = [*KFold(2).split(X), (np.arange(40), np.arange(30, 60))]

    results = predict_folds(
        model, settings, X, y, folds, ["predict"], sample_weight=weights, on_fold=shares.append
    )

    assert sum(shares) == pytest.approx(1)
    for (train, valid), result in zip(folds, results, strict=True):
        assert result.errors == {1: "ValueError: alpha is negative"}
        assert np.isnan(result.outputs["predict"][1]).all()
        for number in (0, 2):
            alone = clone(model).set_params(**settings[number])
            alone.fit(X[train], y[train], model__sample_weight=weights[train])
            assert_allclose(result.outputs["predict"][number], alone.predict(X[valid]))


@pytest.mark.parametrize("swept", [True, False])
def test_predict_folds_aligns_a_fold_that_lacks_a_class(swept):
    class Unswept(ToyCentroids):
        def fit(self, X, y):
            return super().fit(X, y)

    X, y = np.array([[0.0], [4.0], [2.0], [5.0]]), np.array(["a", "c", "b", "c"])
    methods = ["predict", "predict_proba", "decision_function"]
    model = ToyCentroids() if swept else Unswept()

    (result,) = predict_folds(model, [{}], X, y, [([0, 1], [3])], methods)

    assert_array_equal(result.outputs["predict"], [[2]])
    assert_allclose(result.outputs["predict_proba"], [[[0, 0, 1]]], atol=1e-9)
    assert_array_equal(result.outputs["decision_function"], [[[-24, -np.inf, 24]]])


def broken(kind, method, error, monkeypatch):
    def fail(*arguments):
        raise error

    monkeypatch.setattr(kind, method, fail)


@pytest.mark.parametrize(
    ("kind", "method"),
    [
        (ToyRidge, "summarise"),
        (ToyRidge, "sweep_summary"),
        (ToyRidge, "sweep"),
        (ToyParser, "sweep_transform"),
    ],
)
def test_an_error_that_no_setting_explains_is_raised(kind, method, numbers, monkeypatch):
    X, y = numbers
    model = ToyRidge()
    if "summar" not in method:
        model, X = make_pipeline(ToyParser(), model), [" ".join(map(str, row)) for row in X]
    broken(kind, method, IndexError("a slip"), monkeypatch)
    with pytest.raises(IndexError, match=f"(?s)a slip.*Sharing work in {kind.__name__} failed"):
        GridSearchCV(model, {}).fit(X, y)
    with pytest.raises(IndexError):
        predict_folds(model, [{}], X, y, KFold(2).split(X), ["predict"])


def test_a_sweep_that_refuses_good_input_is_named_and_the_scores_stand(labelled, monkeypatch):
    search = GridSearchCV(ToyCentroids(), {"shrink": [0, 0.5]})
    expected = search.fit(*labelled).best_score_
    broken(ToyCentroids, "sweep", ValueError("too strict"), monkeypatch)
    with pytest.warns(RuntimeWarning, match="ToyCentroids failed.*too strict"):
        assert search.fit(*labelled).best_score_ == expected


def test_the_contract_fails_when_a_sweep_declines(labelled, monkeypatch):
    broken(ToyCentroids, "sweep", CannotShare(), monkeypatch)
    with pytest.raises(AssertionError):
        assert_search_contract(ToyCentroids(), {"shrink": [0, 0.5]}, *labelled)


def test_weights_pass_by_a_learner_that_takes_none(numbers):
    X, y = numbers
    weights, fold = np.linspace(1, 9, 60), (np.arange(40), np.arange(40, 60))
    learners = [tenfold.KNeighborsRegressor(), tenfold.Ridge(), make_pipeline(SVR())]
    model, settings = Pipeline([("model", None)]), [{"model": one} for one in learners]
    (found,) = predict_folds(model, settings, X, y, [fold], ["predict"], sample_weight=weights)
    given = [{}, {"sample_weight": weights[:40]}, {"svr__sample_weight": weights[:40]}]
    expected = [
        m.fit(X[:40], y[:40], **g).predict(X[40:]) for m, g in zip(learners, given, strict=True)
    ]
    assert_allclose(found.outputs["predict"], expected)
