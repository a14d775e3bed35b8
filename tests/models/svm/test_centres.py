"""No centre is a training row, or tells what one person's row holds."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose

from tenfold.models.svm.centres import private_centres


def centres_of(X, units=None, classes=None, most=100):
    units = np.arange(len(X)) if units is None else units
    classes = np.zeros(len(X), int) if classes is None else classes
    return private_centres(X, classes, units, most, seed=0)


def normal(n_rows, width=3):
    return np.random.default_rng(0).normal(size=(n_rows, width))


@given(arrays(float, st.tuples(st.integers(1, 60), st.integers(1, 3)), elements=st.integers(-4, 4)))
def test_no_point_is_a_row_even_on_a_grid(X):
    assert not np.isclose(centres_of(X)[:, None], X).all(axis=2).any()


def test_it_takes_five_rows():
    assert not len(centres_of(normal(4)))
    assert_allclose(centres_of(normal(5)), [normal(5).mean(axis=0)])


def test_equal_rows_and_rows_of_one_group_count_once():
    assert not len(centres_of(normal(4).repeat(10, axis=0)))
    assert not len(centres_of(normal(40), units=np.arange(40) % 4))
    assert len(centres_of(normal(40), units=np.arange(40) % 5))


def test_a_far_group_gets_no_centre_of_its_own():
    X = normal(100)
    X[:20] += 100
    units = np.maximum(np.arange(100), 19)
    assert centres_of(X, units).max() < 100 / 5 + 3


def test_no_row_is_in_two_centres():
    """Differences between overlapping means would give rows away."""
    assert_allclose(centres_of(normal(50), most=10).mean(axis=0), normal(50).mean(axis=0))


@pytest.mark.parametrize(("n_holders", "expected"), [(1, 0.0), (2, 2 * 7 / 5)])
def test_a_word_or_amount_shows_only_if_two_of_the_rows_hold_it(n_holders, expected):
    rare = 7.0 * (np.arange(5) < n_holders)
    (centre,) = centres_of(np.c_[normal(5), rare, -rare])
    assert_allclose(centre[-2:], [expected, -expected])


def test_classes_too_small_for_a_centre_share_one():
    assert len(centres_of(normal(6), classes=np.arange(6) % 2)) == 1
