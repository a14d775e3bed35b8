"""Every estimator, on every shape of data, in every call, against scikit-learn's of the same name.

`python -m benchmarks.shapes [FILTER ...]` prints scikit-learn's time over ours. A filter is a
pattern for "Estimator shape", such as `SVC` or `"Lasso (wide|sparse)"`. Each seed draws new sizes.
"""

import argparse
import os
import re
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from statistics import median
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import all_estimators, get_tags
from threadpoolctl import threadpool_limits

import tenfold

# Rows, columns and classes.
SHAPES = {
    "tiny": (100, 5, 2),
    "medium": (4000, 30, 2),
    "wide": (250, 2500, 2),
    "many-class": (2000, 20, 30),
    "sparse": (2000, 5000, 2),
}
CALLS = ["fit", "all rows", "one row"]
PEERS = dict(all_estimators())


@dataclass(frozen=True)
class Case:
    name: str
    params: dict[str, Any] = field(default_factory=dict)
    title: str = ""
    takes_counts: bool = False


CASES = [
    Case("LinearRegression"),
    Case("Ridge"),
    Case("Lasso", {"alpha": 0.01}),
    Case("ElasticNet", {"alpha": 0.01}),
    Case("LogisticRegression"),
    Case("LinearSVC"),
    Case("LinearSVC", {"penalty": "l1"}, "LinearSVC(l1)"),
    Case("SVC"),
    Case("SVR"),
    Case("KNeighborsClassifier"),
    Case("KNeighborsRegressor"),
    Case("GaussianNB"),
    Case("MultinomialNB", takes_counts=True),
    Case("BernoulliNB"),
    Case("CategoricalNB", takes_counts=True),
    Case("DecisionTreeClassifier"),
    Case("DecisionTreeRegressor"),
    Case("RandomForestClassifier", {"n_estimators": 20}),
    Case("RandomForestRegressor", {"n_estimators": 10, "max_features": "sqrt"}),
    Case("ExtraTreesClassifier", {"n_estimators": 20}),
    Case("ExtraTreesRegressor", {"n_estimators": 10, "max_features": "sqrt"}),
    Case("AdaBoostClassifier", {"n_estimators": 10}),
    Case("HistGradientBoostingClassifier", {"max_iter": 10}),
    Case("HistGradientBoostingRegressor", {"max_iter": 10}),
    Case("KMeans"),
    Case("PCA", {"n_components": 3}),
]


def draw(shape: str, seed: int) -> tuple[Any, Any, Any]:
    """Return rows, a number and a class for each."""
    rng = np.random.default_rng(seed)
    n_rows, n_columns = (round(size * rng.uniform(0.8, 1.25)) for size in SHAPES[shape][:2])
    n_classes = SHAPES[shape][2]
    if shape == "sparse":
        X = sparse.random_array((n_rows, n_columns), density=0.005, format="csr", rng=rng)
        weights = rng.normal(size=(n_columns, n_classes))
    else:
        X = rng.normal(size=(n_rows, n_columns))
        X += rng.normal(size=(n_rows, 3)) @ rng.normal(size=(3, n_columns)) / 2
        weights = rng.normal(size=(n_columns, n_classes)) * (np.arange(n_columns) < 20)[:, None]
    scores = X @ weights
    scores = scores / scores.std(axis=0) + rng.normal(size=scores.shape) / 3
    return X, scores[:, 0], scores.argmax(axis=1)


def ratio(ours: Callable[[], Any], peer: Callable[[], Any], clock: Callable[[], float]) -> float:
    """Take turns three times or more, or once if that is slow, and compare the medians."""
    times: tuple[list[float], list[float]] = [], []
    while len(times[0]) < (3 if sum(times[1]) < 0.5 else 1) or sum(map(sum, times)) < 0.02:
        for call, own in zip((ours, peer), times, strict=True):
            start = clock()
            call()
            own.append(clock() - start)
    return median(times[1]) / median(times[0])


def quality(model: Any, X: Any, y: Any) -> float:
    """Return a score on the training rows that two fits of the same model should share."""
    if hasattr(model, "explained_variance_ratio_"):
        return float(model.explained_variance_ratio_.sum())
    return -float(np.log(model.inertia_)) if hasattr(model, "inertia_") else model.score(X, y)


def measure(case: Case, data: Any, clock: Callable[[], float]) -> tuple[list[float], float] | None:
    """Return the ratio of each call, and how much better our fit is."""
    X, numbers, classes = data
    ours, peer = getattr(tenfold, case.name)(**case.params), PEERS[case.name](**case.params)
    if sparse.issparse(X) and not get_tags(peer).input_tags.sparse:
        return None
    if case.takes_counts:
        X = abs(X * 2).ceil() if sparse.issparse(X) else np.abs(X * 2).round()
    y = numbers if is_regressor(peer) else classes
    for model in (ours, peer):
        model.set_params(**{"random_state": 0} if "random_state" in model.get_params() else {})
    method = "predict" if hasattr(peer, "predict") else "transform"
    getattr(ours.fit(X, y), method)(X)
    ratios = [ratio(lambda: ours.fit(X, y), lambda: peer.fit(X, y), clock)]
    for rows in (X, X[:1]):
        calls = (
            lambda model=model, rows=rows: getattr(model, method)(rows) for model in (ours, peer)
        )
        ratios.append(ratio(*calls, clock))
    return ratios, quality(ours, X, y) - quality(peer, X, y)


def cells(filters: list[str], seed: int) -> Iterator[tuple[str, Case, Any]]:
    data = {shape: draw(shape, seed) for shape in SHAPES}
    for case in CASES:
        for shape in SHAPES:
            title = f"{case.title or case.name} {shape}"
            applies = shape != "many-class" or is_classifier(PEERS[case.name]())
            if applies and (not filters or any(re.search(own, title) for own in filters)):
                yield title, case, data[shape]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filters", nargs="*")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--busy", action="store_true", help="use one thread, and count CPU time")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    limit, clock = (1, time.process_time) if options.busy else (None, time.perf_counter)
    os.environ |= {"OMP_NUM_THREADS": "1"} if options.busy else {}

    print(f"| Estimator and data | {' | '.join(CALLS)} | Training score, ours less theirs |")
    print("| --- |" + " ---: |" * (len(CALLS) + 1))
    ratios: list[float] = []
    with threadpool_limits(limit):
        for title, case, data in cells(options.filters, options.seed):
            if result := measure(case, data, clock):
                ratios += result[0]
                shown = " | ".join(f"{x:.1f}" if x >= 1 else f"**{x:.2f}**" for x in result[0])
                print(f"| {title} | {shown} | {result[1]:+.3f} |", flush=True)
    n_slower = sum(own < 1 for own in ratios)
    print(f"\n{len(ratios)} cells: median {median(ratios):.1f}x, {n_slower} under 1x")
    return 0


if __name__ == "__main__":
    sys.exit(main())
