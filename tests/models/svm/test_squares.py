"""The least-squares classifier against scikit-learn's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import RidgeClassifier

from tenfold.models.svm.squares import LeastSquaresMachine


@pytest.mark.parametrize("n_classes", [2, 4])
def test_a_margin_is_the_lead_over_the_strongest_rival(n_classes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 5))
    y = X[:, :n_classes].argmax(axis=1)
    weights = rng.random(80)
    expected = RidgeClassifier(3.0).fit(X, y, weights).decision_function(X)
    if n_classes > 2:
        rivals = [np.delete(expected, own, axis=1).max(axis=1) for own in range(n_classes)]
        expected = (expected - np.transpose(rivals)) / 2

    assert_allclose(LeastSquaresMachine(3.0).fit(X, y, weights).decision_function(X), expected)
    swept = LeastSquaresMachine().sweep(X, y, X, [{}, {"alpha": 3.0}], [], weights)
    assert_allclose(swept["decision_function"][1], expected)
