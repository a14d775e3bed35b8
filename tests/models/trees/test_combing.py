"""Many rows meet small trees a column at a time, and reach the leaves that they would alone."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tenfold


@pytest.mark.parametrize("categories", [None, [0]])
def test_a_batch_gets_the_answers_of_its_single_rows(categories):
    rng = np.random.default_rng(0)
    X = np.c_[rng.integers(250, size=20_000), rng.normal(size=(20_000, 2))]
    y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2]
    X[rng.random(X.shape) < 0.1] = np.nan
    model = tenfold.HistGradientBoostingRegressor(max_iter=10, categorical_features=categories)
    form = model.fit(X, y).fitted_form()
    queries = np.r_[X[:600], [[254, np.inf, -np.inf], [1e9, 0, 0]]]

    assert form.trees._is_quick_to_comb(*queries.shape)
    assert not form.trees._is_quick_to_comb(1, 3)
    assert_array_equal(form.apply(queries), np.vstack([form.apply(row[None]) for row in queries]))
