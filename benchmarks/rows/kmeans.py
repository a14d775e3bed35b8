"""k-means: 30 centres and 50 rounds from the same start."""

from typing import Any

import numpy as np
import sklearn.cluster
from sklearn.datasets import make_blobs

import tenfold
from benchmarks.data import HOUSING, Data
from benchmarks.harness import Contender, Row

BLOBS = Data(
    "blobs(200,000)", lambda: make_blobs(200_000, 20, centers=30, cluster_std=6, random_state=0)
)


def _standardised_housing() -> tuple[Any, Any]:
    X, y = HOUSING.load()
    return (X - X.mean(axis=0)) / X.std(axis=0), y


SCALED_HOUSING = Data("housing", _standardised_housing)


def _fitting(estimator: Any, **options: Any) -> Contender:
    return lambda X, y: estimator(30, init=X[:30], n_init=1, max_iter=50, tol=0, **options).fit(X)


def _same_clusters(ours: Any, peer: Any, X: Any, y: Any) -> tuple[bool, str]:
    gap = abs(ours.inertia_ / peer.inertia_ - 1)
    same = float(np.mean(ours.labels_ == peer.labels_))
    agrees = gap < 1e-6 and ours.n_iter_ == peer.n_iter_
    return agrees, f"inertia within {gap:.0e}, {same:.2%} of labels equal"


ROWS = [
    Row(
        "fit/kmeans",
        2,
        [BLOBS, SCALED_HOUSING, SCALED_HOUSING.tenfold_rows()],
        _fitting(tenfold.KMeans),
        {
            "scikit-learn": _fitting(sklearn.cluster.KMeans),
            "scikit-learn, Elkan": _fitting(sklearn.cluster.KMeans, algorithm="elkan"),
        },
        _same_clusters,
    )
]
