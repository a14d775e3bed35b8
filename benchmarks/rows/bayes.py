"""Gaussian Bayes: fit, then predict every row."""

from functools import partial

import numpy as np
from sklearn import naive_bayes

import tenfold
from benchmarks.data import LETTERS, Data, regression
from benchmarks.harness import Row


def signs(data):
    def load():
        X, y = data.load()
        return X, y > 0

    return Data(f"{data.name}, y > 0", load)


def fit_and_predict(library, X, y):
    return library.GaussianNB().fit(X, y).predict(X)


def same_labels(ours, peer, X, y):
    differing = np.count_nonzero(ours != peer)
    return differing == 0, f"{differing} labels differ"


ROWS = [
    Row(
        "fit/bayes",
        5,
        [signs(regression(200_000)), LETTERS, LETTERS.tenfold_rows()],
        partial(fit_and_predict, tenfold),
        {"scikit-learn": partial(fit_and_predict, naive_bayes)},
        same_labels,
    )
]
