"""What every estimator promises."""

import re
from inspect import getdoc, isfunction, signature

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

import tenfold

EXPORTED = [getattr(tenfold, name) for name in tenfold.__all__ if "Search" not in name]
ESTIMATORS = [
    each for each in EXPORTED if isinstance(each, type) and issubclass(each, BaseEstimator)
]


ON_FOLDS = [
    each
    for each in (getattr(tenfold, name) for name in tenfold.__all__)
    if getattr(each, "__module__", "").startswith("tenfold.search")
]


@pytest.mark.parametrize("kind", [*ESTIMATORS, *ON_FOLDS])
def test_every_parameter_is_documented(kind):
    section = getdoc(kind).split("Parameters\n----------\n")[1].split("\n\n")[0]
    headings = [line.split(" : ")[0] for line in section.splitlines() if line[0] != " "]
    assert set(re.findall(r"\w+", " ".join(headings))) == set(signature(kind).parameters)


def test_every_parameter_of_a_saved_model_is_documented():
    for name, method in vars(tenfold.Model).items():
        if isfunction(method) and name[0] != "_":
            named = re.findall(r"`(\w+)`|^(\w+)$", f"{getdoc(method)}{getdoc(tenfold.Model)}", re.M)
            assert set(signature(method).parameters) - {"self"} <= set(map("".join, named)), name


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("was_fitted", [False, True])
@pytest.mark.parametrize("kind", ESTIMATORS)
def test_a_fit_that_fails_leaves_the_estimator_unfitted(kind, was_fitted):
    X = pd.DataFrame(np.random.default_rng(0).integers(5, size=(30, 2)), columns=["a", "b"])
    X, y = ["red fox", "old dog"] * 15 if "Vectorizer" in kind.__name__ else X, np.arange(30) % 2
    n_failures = 0
    for name in kind().get_params().keys() - {"estimator", "warm_start"}:
        model = kind().fit(X, y) if was_fitted else kind()
        try:
            model.set_params(**{name: -1j}).fit(X, y)
        except (ValueError, TypeError, AttributeError):
            n_failures += 1
            with pytest.raises(NotFittedError):
                check_is_fitted(model)
    assert n_failures


@pytest.mark.parametrize("kind", [tenfold.LogisticRegression, tenfold.RandomForestClassifier])
def test_a_warm_start_that_fails_keeps_the_earlier_fit(kind):
    X, y = np.arange(12.0).reshape(6, 2), [0, 0, 0, 1, 1, 1]
    model = kind(warm_start=True).fit(X, y)
    with pytest.raises(ValueError, match="sample_weight"):
        model.fit(X[:, :1], y, sample_weight=[1])
    assert model.score(X, y) == 1


@pytest.mark.parametrize(
    "model",
    [
        tenfold.LogisticRegression(solver="lbgfs"),
        tenfold.Ridge(solver="svd", positive=True),
        tenfold.Lasso(selection="greedy"),
        tenfold.PCA("mle", svd_solver="randomized"),
        tenfold.KMeans(2, algorithm="fast"),
        tenfold.KNeighborsRegressor(p=0.5, algorithm="kd_tree"),
    ],
    ids=repr,
)
def test_a_solver_that_scikit_learn_would_refuse_is_named(model):
    with pytest.raises(ValueError, match=r"solver|selection|algorithm"):
        model.fit(np.arange(12.0).reshape(6, 2) ** 2, [0, 0, 0, 1, 1, 1])
