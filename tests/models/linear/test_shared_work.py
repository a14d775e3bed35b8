"""Searches, Dask arrays and saved state, for all the linear models and PCA."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

import tenfold
from tenfold.base.sweep import Scaling
from tests.support import assert_search_contract

REGRESSORS = [
    tenfold.LinearRegression(),
    tenfold.Ridge(),
    tenfold.Ridge(fit_intercept=False),
    tenfold.Lasso(0.1),
    tenfold.ElasticNet(0.1),
]
STORABLE = [
    tenfold.Ridge(),
    tenfold.Lasso(0.1),
    tenfold.LogisticRegression(),
    tenfold.TrimmedRegressor(tenfold.Ridge()),
    tenfold.PCA(3, whiten=True),
    tenfold.OrthogonalPolynomials(3, interactions=True),
]


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(90, 5))
    y = X @ [2, -1, 0.5, 0, 0] + rng.normal(size=90)
    return X * [1, 100, 0.1, 1, 1] + [0, 0, 0, 50, 0], y


def outputs(step, X):
    return step.transform(X) if hasattr(step, "transform") else step.predict(X)


@pytest.mark.parametrize("model", REGRESSORS, ids=repr)
@pytest.mark.parametrize("with_mean", [True, False])
def test_a_scaler_acts_on_merged_moments_as_it_does_on_rows(data, model, with_mean):
    X, y = data
    scaler = StandardScaler(with_mean=with_mean).fit(X)
    summary = model.summarise(X[:30], y[:30]).merge(model.summarise(X[30:], y[30:]))
    scaling = Scaling(scaler.mean_ * with_mean, scaler.scale_)

    swept = model.sweep_summary(summary, scaling, X, [{}], ["predict"])

    expected = clone(model).fit(scaler.transform(X), y).predict(scaler.transform(X))
    assert_allclose(swept["predict"][0], expected, atol=1e-9)


@pytest.mark.parametrize("scaler", ["passthrough", StandardScaler(with_mean=False)], ids=str)
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (tenfold.LinearRegression(), {"model__fit_intercept": [True, False]}),
        (tenfold.Ridge(), {"model__alpha": [0, *np.geomspace(1e-3, 1e3, 9)]}),
        (tenfold.Lasso(), {"model__alpha": [0.01, 1, 0.1]}),
        (tenfold.ElasticNet(), {"model__alpha": [0.01, 1], "model__l1_ratio": [0.2, 0.9]}),
        (tenfold.TrimmedRegressor(), {"model__trim": [0, 0.1]}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_searches_keep_the_contract(data, model, grid, scaler, layout):
    X, y = data
    assert_search_contract(Pipeline([("scale", scaler), ("model", model)]), grid, layout(X), y)


def test_a_search_over_components_and_c_keeps_the_contract(data):
    X, y = data
    steps = Pipeline([("pca", tenfold.PCA()), ("model", tenfold.LogisticRegression())])
    grid = {"pca__n_components": [1, 3, 5], "model__C": [0.1, 10]}
    assert_search_contract(steps, grid, X, y > 0, atol=1e-4, scoring="neg_log_loss")


@pytest.mark.parametrize("model", [*REGRESSORS, tenfold.Ridge(0), tenfold.PCA(3)], ids=repr)
def test_a_dask_array_is_read_once_and_gives_the_answer_in_memory(data, model):
    X, y = data
    X, reads = np.c_[X, X[:, 0] + X[:, 2]], []

    def read(block):
        reads.append(len(block))
        return block

    blocks = da.from_array(X, chunks=((2, 40, 1, 47), 6)).map_blocks(read, meta=X[:0])
    streamed = clone(model).fit(blocks, y)

    assert sum(reads) == len(X)
    assert_allclose(
        outputs(streamed, blocks).compute(), outputs(clone(model).fit(X, y), X), atol=1e-9
    )


@pytest.mark.parametrize("step", [*STORABLE[-4:-2], STORABLE[-1]], ids=repr)
def test_the_others_refuse_a_dask_array(data, step):
    with pytest.raises(TypeError, match="Dask"):
        clone(step).fit(da.from_array(data[0]), data[1] > 0)
