import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from tenfold import Ridge, TrimmedRegressor
from tests.support import assert_sweep_matches_fits

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def spoiled():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 2))
    y = X @ [1, -2] + 0.1 * rng.normal(size=200)
    y[:12] += 50
    return X, y


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_the_final_fit_sets_aside_its_own_worst_tenth(spoiled, layout):
    X, y = spoiled
    model = TrimmedRegressor(Ridge(0.1)).fit(layout(X), y)

    worst = np.argsort(np.abs(y - model.predict(X)))[-20:]
    refit = Ridge(0.1).fit(np.delete(X, worst, axis=0), np.delete(y, worst))
    assert_array_equal(model.trimmed_, np.sort(worst))
    assert set(range(12)) <= set(model.trimmed_)
    assert_allclose(model.estimator_.coef_, refit.coef_)
    assert_allclose(model.estimator_.coef_, [1, -2], atol=0.03)


@pytest.mark.parametrize(("trim", "count"), [(0, 0), (0.001, 0), (0.29, 58), (0.5, 100)])
def test_an_exact_fit_ends_at_once_with_the_share_asked_for(spoiled, trim, count):
    X, _ = spoiled
    model = TrimmedRegressor(trim=trim).fit(X, X @ [1, -2] + 0.3)
    assert len(model.trimmed_) == count
    assert model.n_iter_ <= 2


def test_a_sweep_matches_separate_fits(spoiled):
    X, y = spoiled
    settings = [{"trim": trim} for trim in (0.2, 0, 0.05)]
    assert_sweep_matches_fits(TrimmedRegressor(Ridge()), settings, X, y, X, ["predict"])


def test_running_out_of_rounds_warns(spoiled):
    with pytest.warns(ConvergenceWarning, match="still changing"):
        TrimmedRegressor(max_iter=1).fit(*spoiled)


def test_trimming_most_rows_is_refused(spoiled):
    with pytest.raises(ValueError, match=r"trim must be .* at most 0.5"):
        TrimmedRegressor(trim=10).fit(*spoiled)
