"""The solver's answers meet the optimality conditions, whatever the cache, scale or start."""

import threading
import tracemalloc
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning

from tenfold import SVC, SVR
from tenfold.inference.svm.functions import Kernel
from tenfold.runtime.threads import using_threads

pytestmark = pytest.mark.filterwarnings("error")
# Cached kernel values are float32, which at these costs moves a margin by less than this.
ROUNDING = 2e-5


def noisy_rings(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 3))
    return X, np.square(X).sum(axis=1) + rng.normal(size=n_rows) - 2.4


def coefs_and_fitted(model, X):
    coefs = np.zeros(len(X))
    coefs[model.support_] = model.dual_coef_[0]
    return coefs, np.exp(-model.gamma * cdist(X, X, "sqeuclidean")) @ coefs + model.intercept_


CACHES = [
    {},
    {"cache_size": 1e-9},
    {"cache_size": 0.2},
    {"cache_size": 0.2, "shrinking": False},
]


@pytest.mark.parametrize("cache", CACHES, ids=str)
@pytest.mark.parametrize(("C", "gamma"), [(0.01, 0.3), (30, 0.3), (2, 8.0)])
def test_classifier_meets_the_kkt_conditions(C, gamma, cache):
    X, radius = noisy_rings(700)
    signs, weights = np.sign(radius), np.arange(700) % 4

    model = SVC(C=C, gamma=gamma, **cache).fit(X, signs, weights)

    coefs, fitted = coefs_and_fitted(model, X)
    alphas, margins, slack = signs * coefs, signs * fitted, model.tol + ROUNDING
    assert np.all((alphas >= 0) & (alphas <= C * weights))
    assert abs(coefs.sum()) < 1e-9
    assert np.all(margins[alphas < C * weights] > 1 - slack)
    assert np.all(margins[alphas > 0] < 1 + slack)


@pytest.mark.parametrize("cache", CACHES, ids=str)
@pytest.mark.parametrize(("C", "epsilon"), [(0.01, 0.1), (5, 0.0), (5, 1.5), (1, 99)])
def test_regressor_meets_the_kkt_conditions(C, epsilon, cache):
    X, y = noisy_rings(600)

    model = SVR(C=C, gamma=0.4, epsilon=epsilon, **cache).fit(X, y)

    coefs, fitted = coefs_and_fitted(model, X)
    errors, slack = y - fitted, model.tol + ROUNDING
    assert np.abs(coefs).max() <= C
    assert abs(coefs.sum()) < 1e-9
    assert np.all(np.abs(errors[np.abs(coefs) < C]) < epsilon + slack)
    assert np.all((errors * np.sign(coefs))[coefs != 0] > epsilon - slack)
    assert_allclose(model.predict(X), fitted, atol=1e-9)


def test_more_free_rows_than_a_working_set_holds():
    X, y = noisy_rings(2600)

    model = SVR(C=100, gamma=300.0, epsilon=0.0).fit(X, y)

    assert_allclose(coefs_and_fitted(model, X)[1], y, atol=model.tol + ROUNDING)


def test_the_exponential_is_accurate_and_never_leaves_its_range():
    values = np.concatenate([np.linspace(0, 79, 10_001), np.logspace(-20, 0)])
    extremes = np.array([-1e-9, 1e3, 1e300, np.inf])

    assert_allclose(Kernel("rbf").apply(values.copy()), np.exp(-values), rtol=2e-14)
    assert_allclose(Kernel("rbf").apply(extremes), [1, 0, 0, 0], atol=1e-30)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("padding", [0, 400], ids=["dense", "sparse"])
def test_an_offset_changes_nothing(kernel, padding):
    X, radius = noisy_rings(120)
    # Multiples of 1/64 survive the offset exactly.
    X, y = np.round(64 * X) / 64, radius + 3 * X[:, 0] > 0

    def scores(rows):
        rows = sparse.csr_array(np.pad(rows, ((0, 0), (0, padding)))) if padding else rows
        return SVC(kernel=kernel, gamma=0.5, tol=1e-7).fit(rows, y).decision_function(rows)

    assert_allclose(scores(X + np.array([1.7e9, 0, -3e8])), scores(X), atol=1e-4)


@pytest.mark.parametrize("padding", [0, 400], ids=["dense", "sparse"])
def test_distant_clusters_keep_their_detail(padding):
    X, y = noisy_rings(200)
    X[::3, 0] += 1.7e9
    rows = sparse.csr_array(np.pad(X, ((0, 0), (0, padding)))) if padding else X
    matrix = np.exp(-0.5 * cdist(X, X, "sqeuclidean"))

    predicted = SVR(gamma=0.5, tol=1e-7).fit(rows, y).predict(rows)

    expected = SVR(kernel="precomputed", tol=1e-7).fit(matrix, y).predict(matrix)
    assert_allclose(predicted, expected, atol=1e-5)


def test_the_level_of_the_target_only_moves_the_intercept():
    X, y = noisy_rings(100)
    model = SVR(tol=1e-6)
    assert_allclose(
        model.fit(X, y + 1.7e9).predict(X) - 1.7e9, model.fit(X, y).predict(X), atol=1e-4
    )


def test_float32_kernel_values_do_not_limit_the_answer():
    X, y = load_breast_cancer(return_X_y=True)
    signs = 2 * y - 1

    model = SVC(kernel="linear").fit(X, y)

    # These columns are unscaled, so the kernel reaches 1e7, where float32 steps by 1.
    margins = (signs * model.decision_function(X))[model.support_]
    assert_allclose(margins[np.abs(model.dual_coef_[0]) < model.C], 1, atol=2 * model.tol)


@pytest.mark.parametrize("seed", range(5))
def test_a_flat_optimum_is_reached_below_the_rounding_noise(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(130, 1)), rng.random(130) < 0.3

    model = SVC(kernel="linear", C=10, tol=1e-7).fit(X, y)

    # The column is noise, so the best plane ignores it, and countless coefficients give that plane.
    assert_allclose(model.decision_function(X), -1, atol=1e-5)


def hopeless():
    return 1e4 * np.random.default_rng(0).normal(size=(100, 2)), np.arange(100) % 2


def test_a_hopeless_fit_ends_and_suggests_scaling():
    with pytest.warns(ConvergenceWarning, match="terminated early.*Scale the columns"):
        model = SVC(kernel="linear").fit(*hopeless())
    assert model.fit_status_ == 1


def test_a_hopeless_fit_can_be_interrupted():
    cancelled = threading.Event()
    threading.Timer(0.05, cancelled.set).start()
    with pytest.raises(KeyboardInterrupt), using_threads(cancelled=cancelled):
        SVC(kernel="linear", max_iter=10**12).fit(*hopeless())


def test_max_iter_is_obeyed_and_a_sweep_stops_where_a_fit_does():
    X, y = noisy_rings(100)
    with pytest.warns(ConvergenceWarning):
        alone = SVR(C=9, max_iter=70).fit(X, y)
    with warnings.catch_warnings(action="ignore"):
        swept = SVR(max_iter=70).sweep(X, y, X, [{"C": 0.01}, {"C": 9}], ["predict"])

    assert alone.n_iter_ == 70
    assert_allclose(swept["predict"][1], alone.predict(X), atol=1e-12)


def test_threads_change_no_bits():
    X, radius = noisy_rings(3000)
    results = []
    for n_threads in 1, 3:
        with using_threads(n_threads):
            results.append(SVC().fit(X, np.digitize(radius, [0, 4])).decision_function(X))
    assert_array_equal(*results)


def test_memory_stays_near_the_cache_size():
    X, radius = noisy_rings(5000)
    SVC().fit(X[:99], radius[:99] > 0)

    tracemalloc.start()
    with using_threads(1):
        SVC(cache_size=8).fit(X, radius > 0).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < 16e6 < 4 * len(X) ** 2 / 6
