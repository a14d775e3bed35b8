"""Nearest neighbours: a search over k, and one fit with predictions."""

from typing import Any

import numpy as np
import sklearn.model_selection
import sklearn.neighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tenfold
from benchmarks.data import BREAST_CANCER, DIGITS, LETTERS, classification
from benchmarks.harness import Contender, Row, same_search_scores

K = 10
N_QUERIES = 10_000


def search(searcher: Any, learner: Any) -> Contender:
    def run(X: Any, y: Any) -> Any:
        grid = {"kneighborsclassifier__n_neighbors": range(1, 50, 2)}
        folds = sklearn.model_selection.StratifiedKFold(10, shuffle=True, random_state=0)
        model = make_pipeline(StandardScaler(), learner())
        return searcher(model, grid, cv=folds, n_jobs=-1).fit(X, y)

    return run


def queries_near(X: Any) -> Any:
    """Training rows moved a little, so that no contender meets exact matches or ties."""
    rows = X[:N_QUERIES]
    return rows + 0.3 * rows.std(axis=0) * np.random.default_rng(1).normal(size=rows.shape)


def fit_and_predict(learner: Any) -> Contender:
    return lambda X, y: learner(K, n_jobs=-1).fit(X, y).predict(queries_near(X))


def intelex(X: Any, y: Any) -> Any:
    from sklearnex.neighbors import KNeighborsClassifier

    return fit_and_predict(KNeighborsClassifier)(X, y)


def faiss_flat(X: Any, y: Any) -> Any:
    import faiss

    index = faiss.IndexFlatL2(X.shape[1])
    index.add(X.astype(np.float32))
    labels = y[index.search(queries_near(X).astype(np.float32), K)[1]]
    return (labels[:, :, None] == np.arange(y.max() + 1)).sum(axis=1).argmax(axis=1)


def same_labels(ours: Any, peer: Any, X: Any, y: Any) -> tuple[bool, str]:
    # Peers may order copies of a row differently, and Faiss rounds to float32.
    share = float(np.mean(ours == peer))
    return share >= 0.999, f"{share:.2%} of labels equal"


OUR_SEARCH = search(tenfold.GridSearchCV, tenfold.KNeighborsClassifier)
PEER_SEARCH = search(sklearn.model_selection.GridSearchCV, sklearn.neighbors.KNeighborsClassifier)

ROWS = [
    Row(
        name,
        goal,
        data,
        OUR_SEARCH,
        {"scikit-learn": PEER_SEARCH},
        same_search_scores(1e-9),
    )
    for name, goal, data in [
        ("search/knn", 25, [classification(10_000), DIGITS]),
        ("search/knn-small", 12, [BREAST_CANCER, BREAST_CANCER.tenfold_rows()]),
    ]
] + [
    Row(
        "fit/knn",
        3,
        [classification(50_000), LETTERS, LETTERS.tenfold_rows()],
        fit_and_predict(tenfold.KNeighborsClassifier),
        {
            "scikit-learn": fit_and_predict(sklearn.neighbors.KNeighborsClassifier),
            "scikit-learn-intelex": intelex,
            "Faiss": faiss_flat,
        },
        same_labels,
    )
]
