import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import decomposition
from sklearn.datasets import load_iris

from tenfold import PCA
from tests.support import r_values

pytestmark = pytest.mark.filterwarnings("error")

LAYOUTS = {
    "tall": (100, 8, 1.0),
    "wide": (12, 60, 1.0),
    "tall sparse": (300, 40, 0.03),
    "wide sparse": (90, 600, 0.02),
}


@pytest.fixture(params=LAYOUTS)
def X(request):
    n_rows, width, density = LAYOUTS[request.param]
    rows = sparse.random_array((n_rows, width), density=density, rng=0) * np.geomspace(9, 1, width)
    return rows.toarray() if density == 1 else rows.tocsr()


@pytest.mark.parametrize("name", ["unscaled", "scaled"])
def test_iris_matches_r(name):
    iris, expected = load_iris().data, r_values()["iris_pca"][name]
    iris = iris / (expected["scale"] or 1)

    model = PCA().fit(iris)

    signs = np.sign(np.sum(model.components_ * expected["components"], axis=1))
    assert_allclose(np.sqrt(model.explained_variance_), expected["sdev"], rtol=1e-8)
    assert_allclose(model.explained_variance_ratio_, expected["variance_ratio"], rtol=1e-8)
    assert_allclose(model.components_ * signs[:, None], expected["components"], atol=1e-8)
    assert_allclose(model.transform(iris[expected["rows"]]) * signs, expected["scores"], atol=1e-8)


@pytest.mark.parametrize("n_components", [3, 0.8])
@pytest.mark.parametrize("whiten", [False, True])
def test_everything_matches_scikit_learns_full_svd(X, n_components, whiten):
    dense = X.toarray() if sparse.issparse(X) else X
    ours = PCA(n_components, whiten=whiten).fit(X)
    theirs = decomposition.PCA(n_components, whiten=whiten, svd_solver="full").fit(dense)

    for name in (name for name in vars(theirs) if name.endswith("_")):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-9, err_msg=name)
    scores = theirs.transform(dense)
    assert_allclose(ours.transform(X), scores, atol=1e-9)
    assert_allclose(ours.inverse_transform(scores), theirs.inverse_transform(scores), atol=1e-9)
    # Whitening changes the scores, not the model of the rows.
    theirs.whiten = False
    assert_allclose(ours.get_covariance(), theirs.get_covariance(), atol=1e-9)
    assert_allclose(ours.get_precision(), theirs.get_precision(), atol=1e-8)
    assert_allclose(ours.score_samples(dense), theirs.score_samples(dense), rtol=1e-9)


def test_all_components_are_orthonormal_and_restore_the_rows(X):
    model = PCA(whiten=True).fit(X)
    assert_allclose(model.components_ @ model.components_.T, np.eye(min(X.shape)), atol=1e-10)
    assert_allclose(model.inverse_transform(model.transform(X)) - X, 0, atol=1e-10)


@pytest.mark.parametrize("seed", range(6))
def test_the_most_likely_count_matches_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(60, 9)) * np.maximum(np.linspace(4, -2, 9), 1)
    assert PCA("mle").fit(X).n_components_ == decomposition.PCA("mle").fit(X).n_components_


@pytest.mark.parametrize(("offset", "dtype"), [(1e8, np.float64), (1e4, np.float32)])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_an_offset_changes_neither_variances_nor_scores(offset, dtype, layout):
    near = np.tile([[2, 0], [-2, 0], [0, 1], [0, -1]], (25, 1))
    X = layout((near + offset).astype(dtype))
    model = PCA().fit(X)
    assert_allclose(model.explained_variance_, [200 / 99, 50 / 99], rtol=1e-12)
    assert_allclose(model.transform(X), near, atol=1e-12)


def test_a_tiny_variance_beside_a_large_one_keeps_its_digits():
    rng = np.random.default_rng(0)
    scores = np.linalg.qr(np.c_[np.ones(200), rng.normal(size=(200, 3))])[0][:, 1:]
    X = scores * [1, 1e-4, 1e-9] @ np.linalg.qr(rng.normal(size=(3, 3)))[0]
    assert_allclose(PCA().fit(X).singular_values_, [1, 1e-4, 1e-9], rtol=1e-6)


@pytest.mark.parametrize("whiten", [False, True])
def test_an_axis_without_variance_scores_zero_and_not_noise(whiten):
    X = np.random.default_rng(0).normal(size=(50, 2)) @ [[1, 0, 0.3], [0, 1, 0.7]]
    model = PCA(whiten=whiten).fit(X)
    assert_array_equal(model.transform(X)[:, 2], 0)
    assert model.transform([[0, 0, 1]])[0, 2] != 0


@pytest.mark.parametrize("shape", [(1, 3), (30, 2), (3, 8)])
def test_rows_that_are_all_alike_give_zeros_and_not_nan(shape):
    model = PCA(0.9, whiten=True)
    assert_array_equal(model.fit_transform(np.full(shape, 0.1)), 0)
    assert_array_equal(model.explained_variance_ratio_, [0])


def test_a_sweep_matches_separate_fits(X):
    settings = [{"n_components": 2}, {"n_components": 0.5, "whiten": True}, {"n_components": None}]
    swept = PCA().sweep_transform(X, None, X[:5], settings)
    for setting, (train, held_out) in zip(settings, swept, strict=True):
        assert_allclose(train, PCA(**setting).fit_transform(X), atol=1e-9)
        assert_allclose(held_out, train[:5], atol=1e-9)


@pytest.mark.parametrize("n_components", [-1, 4, 1.5, "many", "mle"])
def test_an_impossible_count_is_refused(n_components):
    with pytest.raises(ValueError, match=r"n_components=.*(=3|as many rows)"):
        PCA(n_components).fit(np.eye(3, 5))
