import numpy as np
import pytest

from tests.search import toys


@pytest.fixture
def calls():
    toys.calls.clear()
    return toys.calls


@pytest.fixture
def numbers():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 4)) * [1, 5, 0.2, 1] + [0, 3, -1, 0]
    return X, X @ [1.0, 0.3, 2.0, 0.0] + rng.normal(size=60)


@pytest.fixture
def labelled():
    rng = np.random.default_rng(1)
    y = rng.permutation(np.arange(60) % 2)
    return rng.normal(size=(60, 4)) + y[:, None] * [1.0, 0.5, 0.0, 0.0], y
