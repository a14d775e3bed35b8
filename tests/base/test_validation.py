"""The quick checks of input give exactly what scikit-learn's give."""

import itertools
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import validation as theirs

import tenfold
from tenfold.base import validation as ours

PLAIN = np.arange(6.0).reshape(3, 2)
GAP, HUGE = (np.where(PLAIN == 3, bad, PLAIN) for bad in (np.nan, np.inf))
ROWS = [
    *(PLAIN, GAP, HUGE, np.asfortranarray(PLAIN), PLAIN[:0], PLAIN[:, :0], PLAIN[:, :1]),
    *(PLAIN[:, 0], PLAIN[None], PLAIN.astype(np.float32), PLAIN.astype(int), PLAIN.tolist()),
    *(sparse.csr_array(PLAIN), sparse.csr_matrix(GAP), sparse.csc_array(PLAIN)),
    pd.DataFrame(PLAIN, columns=["a", "b"]),
]
TARGETS = [
    (),
    *(
        (np.array(y),)
        for y in ([0, 1, 0], [0, np.nan, 1], ["a", "b", "a"], [0, 1], [[0], [1], [0]])
    ),
]
OPTIONS = [
    {},
    {"accept_sparse": "csr", "dtype": np.float64, "order": "C"},
    {"accept_sparse": ["csc"], "dtype": np.float32},
    {"ensure_all_finite": "allow-nan", "dtype": [np.float64, np.float32]},
    {"ensure_all_finite": False, "ensure_2d": False},
    {"ensure_min_samples": 4},
    {"skip_check_array": True},
]


def outcome(module, fitted_on, X, *y, **options):
    model = BaseEstimator()
    if fitted_on is not None:
        theirs.validate_data(model, fitted_on)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            result = module.validate_data(model, X, *y, **options)
    except (ValueError, TypeError, Warning) as error:
        return repr(error)
    return repr(result), (result[0] if y else result) is X, repr(vars(model))


@pytest.mark.parametrize("options", OPTIONS)
def test_results_errors_and_warnings_are_scikit_learns(options):
    states = [(None, True), (PLAIN, False), (ROWS[-1], False), (ROWS[-1], True)]
    for (fitted_on, reset), X, y in itertools.product(states, ROWS, TARGETS):
        given = fitted_on, X, *y

        own = outcome(ours, *given, reset=reset, **options)

        assert own == outcome(theirs, *given, reset=reset, **options)


@pytest.mark.parametrize(
    "name", ["Ridge", "LogisticRegression", "LinearSVC", "SVC", "KNeighborsRegressor", "GaussianNB"]
)
def test_plain_rows_never_reach_scikit_learns_checks(name, monkeypatch):
    X, y = np.random.default_rng(0).normal(size=(20, 3)), np.arange(20) % 2
    for check in ("validate_data", "check_is_fitted"):
        monkeypatch.setattr(theirs, check, None)

    assert getattr(tenfold, name)().fit(X, y).predict(X).shape == y.shape


@pytest.mark.parametrize("bad", [GAP, HUGE, sparse.csr_array(GAP)])
def test_a_column_without_weight_is_still_checked(bad):
    model = tenfold.Lasso(alpha=1e9).fit(PLAIN, [0, 1, 2])

    with pytest.raises(ValueError, match="Input X contains"):
        model.predict(bad)
