"""Dask arrays give the answer that the same rows give in memory, in a fixed number of passes."""

import dask
import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.model_selection import KFold, ShuffleSplit, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import tenfold
from tenfold.base.streaming import lazily, map_row_blocks

pytestmark = pytest.mark.filterwarnings("ignore:This search would be faster")

RNG = np.random.default_rng(0)
X = RNG.integers(4, size=(120, 5)).astype(float)
NUMBERS = X @ [1.0, -2.0, 0.0, 0.5, 0.0] + RNG.normal(size=120)
LABELS = np.array(["low", "mid", "top"])[np.digitize(NUMBERS, [-2, 1])]
WEIGHTS = np.r_[np.zeros(30), RNG.uniform(0.5, 2, size=90)]
CHUNKS = (30, 0, 1, 49, 40)  # A chunk without weight, one without rows, one of a single row.

ONE_PASS = [
    "LinearRegression",
    "Ridge",
    "Lasso",
    "ElasticNet",
    "GaussianNB",
    "MultinomialNB",
    "BernoulliNB",
    "CategoricalNB",
    "MixedNB",
    "PCA",
]
IN_MEMORY = [
    name
    for name in tenfold.__all__
    if name[0].isupper()
    and name not in [*ONE_PASS, "KMeans", "GridSearchCV", "RandomizedSearchCV"]
    and issubclass(getattr(tenfold, name), BaseEstimator)
]


@pytest.fixture(autouse=True)
def in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


class Source:
    """Rows in chunks, and a count of the passes made over them."""

    def __init__(self, rows=X):
        self.rows_read = 0
        chunked = da.from_array(rows, chunks=(CHUNKS, -1))
        self.array = chunked.map_blocks(self.read, meta=rows[:0], name=f"read-{id(self)}")

    def read(self, block):
        self.rows_read += len(block)
        return block

    @property
    def passes(self):
        return self.rows_read / len(X)


@pytest.mark.parametrize("name", ONE_PASS)
def test_a_fit_takes_one_pass_and_gives_the_answer_in_memory(name):
    model, source = getattr(tenfold, name)(), Source()
    y = LABELS if is_classifier(model) else NUMBERS
    params = {} if name == "PCA" else {"sample_weight": WEIGHTS}
    method = next(m for m in ("transform", "predict_proba", "predict") if hasattr(model, m))

    streamed = clone(model).fit(source.array, da.from_array(y, chunks=50), **params)
    answer = getattr(streamed, method)(source.array)

    assert source.passes == 1
    assert_allclose(answer.compute(), getattr(model.fit(X, y, **params), method)(X), atol=1e-9)


@pytest.mark.parametrize("name", IN_MEMORY)
def test_any_other_estimator_refuses_by_name_and_reads_nothing(name):
    model, source = getattr(tenfold, name)(), Source()
    with pytest.raises(TypeError, match=f"{name} needs all rows in memory"):
        model.fit(source.array, LABELS if is_classifier(model) else NUMBERS)
    assert source.passes == 0


def assert_search_streams(model, grid, y, passes, rows=X, params=None, **options):
    source, params = Source(rows), params or {}
    streamed = tenfold.GridSearchCV(model, grid, **options).fit(source.array, y, **params)
    in_memory = tenfold.GridSearchCV(model, grid, **options).fit(rows, np.asarray(y), **params)
    answer = streamed.predict(source.array)

    assert source.passes == passes
    for key in (key for key in in_memory.cv_results_ if key.startswith("split")):
        assert_allclose(
            streamed.cv_results_[key], in_memory.cv_results_[key], atol=1e-8, err_msg=key
        )
    compare = assert_array_equal if is_classifier(model) else assert_allclose
    compare(answer.compute(), in_memory.predict(rows))


@pytest.mark.parametrize(
    "cv",
    [KFold(7, shuffle=True, random_state=0), TimeSeriesSplit(3), ShuffleSplit(2, random_state=0)],
    ids=lambda cv: type(cv).__name__,
)
def test_a_search_takes_two_passes_and_a_scaled_refit_one_more(cv):
    model = make_pipeline(StandardScaler(), tenfold.Ridge())
    grid = {"ridge__alpha": [0.1, 30.0], "ridge__fit_intercept": [True, False]}
    assert_search_streams(model, grid, da.from_array(NUMBERS, chunks=45), passes=3, cv=cv)


@pytest.mark.parametrize(
    ("name", "y", "scoring"),
    [
        ("Lasso", NUMBERS, ["r2", "neg_mean_absolute_error", "explained_variance"]),
        ("Ridge", np.c_[NUMBERS, X[:, 0] ** 2], ["neg_root_mean_squared_error", "r2"]),
        ("MultinomialNB", LABELS, ["neg_log_loss", "accuracy", "f1_macro", "roc_auc_ovr"]),
    ],
)
def test_weighted_scores_add_up_across_chunks(name, y, scoring):
    assert_search_streams(
        getattr(tenfold, name)(),
        {"alpha": [0.05, 0.5]},
        y,
        passes=2,
        params={"sample_weight": WEIGHTS},
        scoring=scoring,
        refit=scoring[0],
        cv=KFold(3, shuffle=True, random_state=0),
        return_train_score=True,
    )


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (tenfold.KNeighborsRegressor(), {}, "over KNeighborsRegressor"),
        (linear_model.Ridge(), {}, "over Ridge"),
        (make_pipeline(MinMaxScaler(), tenfold.Ridge()), {}, "over MinMaxScaler"),
        (tenfold.Ridge(), {"scoring": lambda model, X, y: 0.0}, "scorer given by name"),
    ],
)
def test_a_search_that_needs_the_rows_refuses(model, options, message):
    source = Source()
    with pytest.raises(TypeError, match=message):
        tenfold.GridSearchCV(model, {}, **options).fit(source.array, NUMBERS)
    assert source.passes == 0


def test_blocks_are_aligned_however_each_array_is_cut():
    rows = da.from_array(X, chunks=(50, 2))
    kept = rows[rows[:, 0] >= 0]  # Its size is not known until it is computed.
    found = map_row_blocks(lambda *block: block, kept, da.arange(120, chunks=7), NUMBERS, None)
    assert [len(block) for block, *_ in found] == [50, 50, 20]
    for block, numbers, y, nothing in found:
        assert_array_equal(block, X[numbers])
        assert_array_equal(y, NUMBERS[numbers])
        assert nothing is None


def test_a_lazy_answer_knows_its_shape():
    answer = lazily(lambda block: block[:, :2] > 1, Source().array)
    assert (answer.shape, answer.dtype) == ((120, 2), bool)
    assert_array_equal(answer.compute(), X[:, :2] > 1)


def test_a_target_of_another_length_is_refused():
    with pytest.raises(ValueError, match="120 rows"):
        tenfold.Ridge().fit(Source().array, NUMBERS[:-1])


@pytest.mark.parametrize("options", [{"alpha": 1e-12}, {"positive": True}], ids=str)
def test_fuller_statistics_are_asked_for_where_cross_products_fail(options):
    rows = np.c_[X, X[:, 0] + 1e-6 * np.random.default_rng(1).normal(size=120)]
    search = tenfold.GridSearchCV(tenfold.Ridge(**options), {})
    streamed = clone(search).fit(Source(rows).array, NUMBERS)
    assert_allclose(streamed.best_score_, search.fit(rows, NUMBERS).best_score_, rtol=1e-6)
