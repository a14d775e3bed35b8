"""The validation functions: a curve over k, one score for each fold, and a learning curve."""

from functools import partial

import numpy as np
from sklearn import feature_extraction, linear_model, model_selection, naive_bayes, neighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tenfold
from benchmarks.data import DIGITS, HOUSING, SMS, classification, regression
from benchmarks.harness import Row

FOLDS = {"cv": model_selection.KFold(10, shuffle=True, random_state=0), "n_jobs": -1}


def over_k(functions, learners, X, y):
    ks = {"param_name": "n_neighbors", "param_range": range(1, 30, 2)}
    return functions.validation_curve(learners.KNeighborsClassifier(), X, y, **ks, n_jobs=-1)


def ridge(function, learners, X, y):
    return function(make_pipeline(StandardScaler(), learners.Ridge()), X, y, **FOLDS)


def words(function, vectorizers, learners, X, y):
    model = make_pipeline(vectorizers.TfidfVectorizer(), learners.MultinomialNB())
    return function(model, X, y, **FOLDS)


def same_numbers(tolerance):
    def check(ours, peer, X, y):
        gap = max(np.abs(one - other).max() for one, other in zip(ours, peer, strict=True))
        return gap <= tolerance, f"scores within {gap:.0e}" if gap else "scores equal"

    return check


ROWS = [
    Row(
        "validation_curve/knn",
        20,
        [classification(6_000), DIGITS],
        partial(over_k, tenfold, tenfold),
        {"scikit-learn": partial(over_k, model_selection, neighbors)},
        # Rows of whole numbers lie at equal distances, which each side may order differently.
        same_numbers(0.01),
    ),
    *[
        Row(
            f"{name}/{run.__name__}",
            3,
            data,
            partial(run, getattr(tenfold, name), *[tenfold] * len(peers)),
            {"scikit-learn": partial(run, getattr(model_selection, name), *peers)},
            same_numbers(1e-6),
        )
        for name in ("cross_val_score", "learning_curve")
        for run, peers, data in [
            (ridge, [linear_model], [regression(50_000), HOUSING]),
            (words, [feature_extraction.text, naive_bayes], [SMS]),
        ]
    ],
]
