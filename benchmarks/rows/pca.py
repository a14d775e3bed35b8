"""PCA: a search over the number of components, and one fit."""

from functools import partial

import numpy as np
from sklearn import decomposition, model_selection, naive_bayes
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

import tenfold
from benchmarks.data import BREAST_CANCER, DIGITS, classification, regression
from benchmarks.harness import Row, same_search_scores


def search(searcher, pca, bayes, X, y):
    pipeline = Pipeline([("scale", StandardScaler()), ("pca", pca()), ("model", bayes())])
    folds = model_selection.KFold(10, shuffle=True, random_state=0)
    return searcher(pipeline, {"pca__n_components": range(1, 31)}, cv=folds, n_jobs=-1).fit(X, y)


def fit(library, X, y):
    return library.PCA(10).fit(X)


def fit_with_intelex(X, y):
    import sklearnex.decomposition

    return fit(sklearnex.decomposition, X, y)


def same_variances(ours, peer, X, y):
    gap = np.abs(ours.explained_variance_ / peer.explained_variance_ - 1).max()
    return gap <= 1e-8, f"variances within {gap:.0e}"


ROWS = [
    Row(
        "search/pca",
        8,
        [classification(20_000), BREAST_CANCER, BREAST_CANCER.tenfold_rows()],
        partial(search, tenfold.GridSearchCV, tenfold.PCA, tenfold.GaussianNB),
        {
            "scikit-learn": partial(
                search, model_selection.GridSearchCV, decomposition.PCA, naive_bayes.GaussianNB
            )
        },
        same_search_scores(1e-4),
    ),
    Row(
        "fit/pca",
        1.5,
        [regression(200_000), DIGITS, DIGITS.tenfold_rows()],
        partial(fit, tenfold),
        {"scikit-learn": partial(fit, decomposition), "scikit-learn-intelex": fit_with_intelex},
        same_variances,
    ),
]
