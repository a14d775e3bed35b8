import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from tenfold.base.centring import CentredRows
from tenfold.base.moments import CrossProducts, Factor
from tenfold.runtime.threads import using_threads

KINDS = pytest.mark.parametrize("kind", [CrossProducts, Factor])


def products_of(moments):
    scatter = moments.scatter
    return scatter.T @ scatter if isinstance(moments, Factor) else scatter


@KINDS
@pytest.mark.parametrize("cuts", [[], [1], [3, 5, 2000], range(1, 30)], ids=len)
def test_merged_blocks_give_numpys_weighted_covariance_far_from_the_origin(kind, cuts):
    rng = np.random.default_rng(0)
    # Whole numbers take the offset without rounding, so the oracle can work near zero.
    near = rng.integers(-50, 50, size=(3000, 5)).astype(float)
    weights = rng.integers(0, 3, size=3000).astype(float)
    parts = zip(np.split(near + 1e12, cuts), np.split(weights, cuts), strict=True)

    first, *others = (kind.of(rows[:, :4], rows[:, 4], w) for rows, w in parts)
    for other in others:
        first = first.merge(other)

    expected = np.cov(near.T, aweights=weights, bias=True)
    assert_allclose(products_of(first) / first.weight, expected, atol=1e-9)
    assert_allclose(first.column_moments()[2], expected.diagonal()[:4], rtol=1e-12)
    assert_allclose(first.mean, 1e12 + np.average(near, 0, weights), rtol=1e-15)
    assert first.n_rows == np.count_nonzero(weights)


def test_sparse_rows_with_one_far_column_lose_no_digits():
    rng = np.random.default_rng(0)
    near = sparse.random_array((300, 80), density=0.01, rng=rng).toarray()
    near[:, 0] = rng.integers(1, 9, size=300)
    X = sparse.csr_array(near + 1e10 * np.eye(1, 80))
    centred = near - near.mean(axis=0)

    assert_allclose(CrossProducts.of(X).scatter, centred.T @ centred, atol=1e-8)
    assert_allclose(CentredRows(X).to_dense(), centred, atol=1e-12)


@KINDS
def test_threads_do_not_change_a_bit(kind):
    X = np.random.default_rng(0).normal(size=(150_000, 4))
    with using_threads(1):
        alone = kind.of(X)
    with using_threads(3):
        assert_array_equal(kind.of(X).scatter, alone.scatter)


@KINDS
@pytest.mark.parametrize(("bad", "named"), [(np.nan, "NaN"), (np.inf, "infinity")])
def test_a_bad_value_is_named_even_in_a_row_without_weight(kind, bad, named):
    X, weights = np.ones((3000, 2)), np.ones(3000)
    X[2500, 1], weights[2500] = bad, 0
    with pytest.raises(ValueError, match=named):
        kind.of(X, None, weights)


def test_squares_that_overflow_are_refused_with_a_remedy():
    with pytest.raises(ValueError, match="power of ten"):
        CrossProducts.of(np.array([[1e200], [-1e200]]))


@pytest.mark.parametrize("offset", [0, 1, 3, 1e8])
def test_columns_near_the_origin_or_not_give_numpys_covariance(offset):
    rows = np.random.default_rng(0).normal(size=(5000, 41)) + np.r_[np.full(40, offset), 1e8]
    moments = CrossProducts.of(rows[:, :-1], rows[:, -1])
    assert_allclose(moments.scatter / 4999, np.cov((rows - rows[0]).T), rtol=0, atol=1e-13)
