"""Our search against scikit-learn's, over the same estimators."""

import inspect

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn import linear_model, neighbors, svm
from sklearn import model_selection as selection
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectKBest, SelectPercentile
from sklearn.metrics import make_scorer, matthews_corrcoef, max_error
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import tenfold
from tenfold.search.sklearn_compat.scorers import _STACKED
from tests.search.toys import Shift, ToyCentroids, ToyRidge
from tests.support import assert_search_contract

pytestmark = pytest.mark.filterwarnings("ignore:This search would be faster")

ALPHAS = [0.01, 3.0, 100.0]
SHRINKS = {"shrink": [0.0, 0.5, 0.9]}
FOR_NUMBERS = [n for n in _STACKED if "error" in n or n in ("r2", "explained_variance")]
FOR_TWO_CLASSES = [name for name in _STACKED if name not in FOR_NUMBERS]
FOR_MANY_CLASSES = [name for name in FOR_TWO_CLASSES if not _STACKED[name].is_binary]
SPLITTERS = [
    selection.KFold(4, shuffle=True, random_state=0),
    selection.RepeatedKFold(n_splits=3, n_repeats=2, random_state=0),
    selection.ShuffleSplit(3, train_size=0.5, test_size=0.3, random_state=0),
    selection.TimeSeriesSplit(3, gap=2, max_train_size=25),
    selection.PredefinedSplit(np.arange(60) % 3 - 1),
    [(np.r_[0:30, 0:10], np.arange(25, 60)), (np.arange(60) > 9, np.arange(60) < 20)],
]


def scaled_ridge(**options):
    return Pipeline([("scale", StandardScaler(**options)), ("model", ToyRidge())])


@pytest.mark.filterwarnings("ignore:.*sample_weight", "ignore:.*ill-defined")
@pytest.mark.parametrize("weighted", [False, True], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    ("labels", "names"),
    [
        (None, FOR_NUMBERS),
        ([0, 1], FOR_TWO_CLASSES),
        # Beside roc_auc, scikit-learn would reuse the second class's scores for average_precision.
        ([1, 2], [name for name in FOR_TWO_CLASSES if name != "roc_auc"]),
        (["a", "b", "c"], FOR_MANY_CLASSES),
    ],
    ids=["numbers", "0 and 1", "1 and 2", "three classes"],
)
def test_every_stacked_scorer_agrees(labels, names, weighted, calls):
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=(48, 2)).astype(float)  # Few distinct rows, so scores tie.
    y = X[:, 0] + rng.normal(size=48) if labels is None else rng.permutation(np.resize(labels, 48))
    estimator, grid = (
        (ToyRidge(), {"alpha": ALPHAS}) if labels is None else (ToyCentroids(), SHRINKS)
    )
    params = {"sample_weight": rng.integers(4, size=48) / 2} if weighted else {}

    tenfold.GridSearchCV(estimator, grid, scoring=names, refit=False).fit(X, y, **params)
    assert calls["fit"] == 0
    assert_search_contract(
        estimator, grid, X, y, fit_params=params, scoring=names, cv=2, return_train_score=True
    )


@pytest.mark.parametrize("cv", SPLITTERS, ids=lambda cv: type(cv).__name__)
def test_summaries_serve_any_splitter(cv, numbers):
    grid = {
        "model__alpha": ALPHAS,
        "scale": [StandardScaler(with_std=False), StandardScaler(), None],
    }
    assert_search_contract(scaled_ridge(), grid, *numbers, cv=cv)


def test_training_scores_through_a_pipeline(labelled):
    model = make_pipeline(MinMaxScaler(), SelectKBest(k=2), ToyCentroids())
    grid = {"selectkbest__k": [1, 3], "toycentroids__shrink": [0.0, 0.5]}
    assert_search_contract(model, grid, *labelled, return_train_score=True)


def test_leave_one_out_with_more_folds_than_blocks():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(70, 3)), rng.normal(size=70)
    options = {"cv": selection.LeaveOneOut(), "scoring": "neg_mean_absolute_error"}
    assert_search_contract(ToyRidge(), {"alpha": [2.0]}, X, y, **options)


@pytest.mark.parametrize("weighted", [["model"], ["scale"], ["scale", "model"]], ids=str)
def test_weights_reach_only_the_steps_they_name(weighted, numbers):
    weights = np.random.default_rng(0).uniform(0.1, 3, size=60)
    params = {f"{step}__sample_weight": weights for step in weighted}
    assert_search_contract(scaled_ridge(), {"model__alpha": ALPHAS}, *numbers, fit_params=params)


@pytest.mark.parametrize("seed", range(6))
def test_random_pipelines_and_grids(seed, labelled):
    rng = np.random.default_rng(seed)
    pipeline = Pipeline(
        [
            ("shift", Shift()),
            ("scale", None),
            ("select", SelectKBest(k=2)),
            ("model", ToyCentroids()),
        ]
    )
    axes = {
        "shift__by": [0.0, 2.0],
        "scale": ["passthrough", StandardScaler(copy=False), MinMaxScaler(copy=False)],
        "select__k": [1, 3, "all"],
        "model__shrink": [0.0, 0.7],
        "model__power": [1, 2],
    }
    grid = [{name: axes[name] for name in map(str, rng.choice(list(axes), 2, replace=False))}]
    grid += [{"select": [SelectPercentile()], "select__percentile": [30, 80]}]
    grid += [{"model": [linear_model.LogisticRegression()]}] * (seed % 2)
    scoring = ["neg_log_loss", None, make_scorer(matthews_corrcoef)][seed % 3]
    # A made scorer is replayed only if every learner sweeps.
    plain = [ToyCentroids] if seed == 5 else []
    assert_search_contract(pipeline, grid, *labelled, scoring=scoring, plain=plain)


@pytest.mark.parametrize(
    "hold", [pd.DataFrame, pl.DataFrame, np.ndarray.tolist, np.float32, np.asfortranarray]
)
def test_any_holder_of_rows(hold, numbers):
    X, y = numbers
    assert_search_contract(scaled_ridge(), {"model__alpha": ALPHAS}, hold(X), pd.Series(y))


def test_sparse_rows_and_several_targets(numbers):
    X, y = numbers
    model = make_pipeline(StandardScaler(with_mean=False), linear_model.Ridge())
    assert_search_contract(model, {"ridge__alpha": ALPHAS}, sparse.coo_array(X), np.c_[y, y**2])


def test_several_columns_of_labels(labelled):
    X, y = labelled
    model = neighbors.KNeighborsClassifier()
    assert_search_contract(model, {"n_neighbors": [1, 5]}, X, np.c_[y, 1 - y], scoring="f1_macro")


def test_precomputed_kernel(labelled):
    X, y = labelled
    assert_search_contract(svm.SVC(kernel="precomputed"), {"C": [0.01, 1]}, X @ X.T, y)


def test_no_target(labelled):
    model = make_pipeline(StandardScaler(), GaussianMixture(random_state=0))
    assert_search_contract(model, {"gaussianmixture__n_components": [1, 2]}, labelled[0], None)


def test_groups_reach_the_splitter(numbers):
    options = {"cv": selection.GroupKFold(3), "fit_params": {"groups": np.arange(60) % 7}}
    assert_search_contract(ToyRidge(), {"alpha": ALPHAS}, *numbers, **options)


def test_a_scorer_sees_the_whole_model_and_the_rows_as_given(numbers):
    def scorer(model, X, y):
        return {"shift": model["shift"].by, "first": X[0, 0], "fit": model.score(X, y)}

    model = Pipeline([("none", "passthrough"), ("shift", Shift()), ("model", ToyRidge())])
    grid = {"shift__by": [1.0, 2.0], "model__alpha": ALPHAS}
    assert_search_contract(model, grid, *numbers, scoring=scorer, plain=[ToyRidge])


@pytest.mark.filterwarnings("ignore:.*sample_weight")
@pytest.mark.parametrize("scoring", [make_scorer(max_error), lambda model, X, y: y.sum()])
def test_weights_pass_by_a_scorer_that_takes_none(scoring, numbers):
    options = {"scoring": scoring, "fit_params": {"sample_weight": np.arange(60.0)}}
    plain = [ToyRidge] if inspect.isfunction(scoring) else []
    assert_search_contract(ToyRidge(), {"alpha": ALPHAS}, *numbers, plain=plain, **options)


def test_a_subclass_that_changes_the_model_is_not_swept(numbers):
    class Doubled(ToyRidge):
        def predict(self, X):
            return 2 * super().predict(X)

    class OwnScore(ToyRidge):
        def score(self, X, y):
            return -self.alpha

    assert_search_contract(Doubled(), {"alpha": ALPHAS}, *numbers, plain=[Doubled])
    assert_search_contract(OwnScore(), {"alpha": ALPHAS}, *numbers, plain=[OwnScore])


def test_frames_between_steps_on_every_thread(numbers):
    X = pd.DataFrame(numbers[0], columns=list("abcd"))
    by_name = ColumnTransformer([("kept", "passthrough", ["a", "c"])])
    model = Pipeline([("scale", StandardScaler()), ("pick", by_name), ("model", ToyRidge())])
    with sklearn.config_context(transform_output="pandas"):
        assert_search_contract(model, {"model__shares": [True, False]}, X, numbers[1], n_jobs=None)


def test_routed_metadata(numbers):
    with sklearn.config_context(enable_metadata_routing=True):
        model = scaled_ridge()
        model["scale"].set_fit_request(sample_weight=False)
        model["model"].set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        params = {"sample_weight": np.arange(60.0), "groups": np.arange(60) % 5}
        options = {"fit_params": params, "cv": selection.GroupKFold(3)}
        assert_search_contract(model, {"model__alpha": ALPHAS}, *numbers, **options)


def test_other_learners_run_on_joblib_workers(labelled):
    model = make_pipeline(StandardScaler(), linear_model.LogisticRegression())
    with joblib.parallel_config(backend="threading"):
        assert_search_contract(model, {"logisticregression__C": ALPHAS}, *labelled, n_jobs=2)


def test_every_attribute_matches(numbers):
    grid = [{"model__alpha": ALPHAS}, {"scale": [None], "model__shares": [False]}]
    options = {"scoring": {"fit": "r2", "size": "neg_max_error"}, "refit": "fit"}
    ours = tenfold.GridSearchCV(scaled_ridge(), grid, **options).fit(*numbers)
    theirs = selection.GridSearchCV(scaled_ridge(), grid, **options).fit(*numbers)

    assert list(ours.cv_results_) == list(theirs.cv_results_)
    for key, expected in theirs.cv_results_.items():
        if key.startswith("param_"):
            assert ours.cv_results_[key].tolist() == expected.tolist()
        if key != "params":
            assert ours.cv_results_[key].dtype == expected.dtype
        if "_test_" in key:
            assert_allclose(ours.cv_results_[key], expected)
    for name in ["best_index_", "best_params_", "n_splits_", "multimetric_", "n_features_in_"]:
        assert getattr(ours, name) == getattr(theirs, name)
    assert ours.score(*numbers) == pytest.approx(theirs.score(*numbers))
    assert_array_equal(ours.predict(numbers[0]), theirs.predict(numbers[0]))


def test_random_search_draws_the_same_candidates(numbers):
    arguments = ToyRidge(), {"alpha": stats.loguniform(0.01, 100)}
    ours = tenfold.RandomizedSearchCV(*arguments, n_iter=4, random_state=0).fit(*numbers)
    theirs = selection.RandomizedSearchCV(*arguments, n_iter=4, random_state=0).fit(*numbers)
    assert ours.cv_results_["params"] == theirs.cv_results_["params"]
    assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])


def test_nested_in_cross_validation(labelled):
    ours, theirs = (
        selection.cross_val_score(search(ToyCentroids(), SHRINKS, cv=3), *labelled, cv=3)
        for search in (tenfold.GridSearchCV, selection.GridSearchCV)
    )
    assert_array_equal(ours, theirs)


@parametrize_with_checks(
    [
        tenfold.GridSearchCV(linear_model.Ridge(), {"alpha": [1, 2]}, cv=2, error_score="raise"),
        tenfold.RandomizedSearchCV(
            linear_model.LogisticRegression(), {"C": [1]}, n_iter=1, cv=2, error_score="raise"
        ),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)
