"""Support vector machines: a search over C and gamma, and one fit with predictions."""

from typing import Any

import numpy as np
import sklearn.model_selection
import sklearn.svm
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tenfold
from benchmarks.data import BREAST_CANCER, DIGITS, classification
from benchmarks.harness import Contender, Row, same_search_scores

N_QUERIES = 10_000


def search(searcher: Any, learner: Any) -> Contender:
    def run(X: Any, y: Any) -> Any:
        grid = {"svc__C": np.logspace(-1, 3, 5), "svc__gamma": np.logspace(-3, -1, 4)}
        folds = sklearn.model_selection.StratifiedKFold(5, shuffle=True, random_state=0)
        return searcher(make_pipeline(StandardScaler(), learner()), grid, cv=folds, n_jobs=-1).fit(
            X, y
        )

    return run


def fit_and_predict(learner: Any) -> Contender:
    return lambda X, y: learner().fit(X, y).predict(X[:N_QUERIES])


def intelex(X: Any, y: Any) -> Any:
    from sklearnex.svm import SVC

    return fit_and_predict(SVC)(X, y)


def same_labels(ours: Any, peer: Any, X: Any, y: Any) -> tuple[bool, str]:
    # Each solver stops within 0.001 of the optimum, so a row on the boundary may go either way.
    share = float(np.mean(ours == peer))
    return share >= 0.999, f"{share:.2%} of labels equal"


ROWS = [
    Row(
        "search/svc",
        10,
        [classification(3_000), BREAST_CANCER, BREAST_CANCER.tenfold_rows()],
        search(tenfold.GridSearchCV, tenfold.SVC),
        {"scikit-learn": search(sklearn.model_selection.GridSearchCV, sklearn.svm.SVC)},
        # One such row of the smallest set moves a mean score by 1 / 569.
        same_search_scores(2e-3),
    ),
    Row(
        "fit/svc",
        4,
        [classification(15_000), DIGITS, DIGITS.tenfold_rows()],
        fit_and_predict(tenfold.SVC),
        {"scikit-learn": fit_and_predict(sklearn.svm.SVC), "scikit-learn-intelex": intelex},
        same_labels,
    ),
]
