"""Oracles that the tests of every family share."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import sklearn.model_selection
from numpy.testing import assert_allclose
from sklearn.base import clone, is_classifier

import tenfold
from tenfold.base.sweep import Sweeps, SweepsTransform
from tenfold.inference.form import Form
from tenfold.inference.storage.records import describe, restore


@cache
def r_values():
    """Textbook examples computed in R 4.2.2. Confusion matrices have actual classes in rows."""
    return json.loads((Path(__file__).parent / "r_values.json").read_text(encoding="utf-8"))


def round_trip(estimator):
    """Return the fitted form, as it comes back from a model file."""
    return restore(Form, describe(estimator.fitted_form()))


def assert_sweep_matches_fits(estimator, settings, X, y, queries, methods, atol=1e-9, **fit_params):
    """One sweep predicts what a separate fit for each setting predicts."""
    assert all(set(setting) <= estimator.sweepable() for setting in settings)
    swept = estimator.sweep(X, y, queries, settings, methods, **fit_params)
    for position, setting in enumerate(settings):
        alone = clone(estimator).set_params(**setting).fit(X, y, **fit_params)
        for method in methods:
            expected = getattr(alone, method)(queries)
            if method == "predict" and is_classifier(estimator):
                expected = np.searchsorted(alone.classes_, expected)
            assert_allclose(swept[method][position], expected, atol=atol, err_msg=str(setting))


def assert_search_contract(estimator, grid, X, y, atol=1e-9, fit_params=None, plain=(), **options):
    """Our search scores every fold as scikit-learn's does, and gets there by sharing work.

    `plain` lists the classes that can share but are expected to be fitted on their own here.
    """
    options = {"cv": 3, "refit": False, "error_score": "raise", **options}
    ours = tenfold.GridSearchCV(estimator, grid, **options).fit(X, y, **(fit_params or {}))
    theirs = sklearn.model_selection.GridSearchCV(estimator, grid, **options)
    theirs.fit(X, y, **(fit_params or {}))
    assert ours.cv_results_["params"] == theirs.cv_results_["params"]
    for key in (key for key in theirs.cv_results_ if key.startswith("split")):
        assert_allclose(ours.cv_results_[key], theirs.cv_results_[key], atol=atol, err_msg=key)
    assert fitted_plainly(ours) == {kind.__name__ for kind in plain}
    return ours


def fitted_plainly(search):
    """Name the steps that ought to share work and were fitted for one setting on one fold."""
    tried = [{"": search.estimator}, search.estimator.get_params(), *search.cv_results_["params"]]
    kinds = {type(value) for params in tried for value in params.values()}
    ours = [kind for kind in kinds if kind.__module__.startswith("tenfold.models")]
    able = [kind for kind in kinds if issubclass(kind, Sweeps | SweepsTransform)]
    return {kind.__name__ for kind in ours + able if search.sharing_[kind.__name__, "plain"]}
