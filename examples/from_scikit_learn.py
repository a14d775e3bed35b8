"""Run the same grid search with scikit-learn and with Tenfold. Only the import differs."""

from time import perf_counter

import numpy as np
from sklearn import model_selection, neighbors
from sklearn.datasets import load_breast_cancer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

import tenfold

X, y = load_breast_cancer(return_X_y=True)
grid = {"knn__n_neighbors": range(1, 16), "knn__weights": ["uniform", "distance"]}


def search(GridSearchCV, KNeighborsClassifier, grid):
    model = Pipeline([("scale", StandardScaler()), ("knn", KNeighborsClassifier())])
    return GridSearchCV(model, grid, cv=10).fit(X, y)


libraries = {
    "scikit-learn": (model_selection.GridSearchCV, neighbors.KNeighborsClassifier),
    "tenfold": (tenfold.GridSearchCV, tenfold.KNeighborsClassifier),
}

# scikit-learn scales and searches for neighbours 300 times: for each fold and each setting. Tenfold
# does both once for each fold, and reads all 30 settings off the same list of neighbours.
print(f"{'':14}{'seconds':>8}{'accuracy':>10}  best setting")
scores = []
for name, classes in libraries.items():
    # A small search first, so that neither time includes loading or compiling code.
    search(*classes, {"knn__n_neighbors": [1, 2]})
    start = perf_counter()
    found = search(*classes, grid)
    print(f"{name:14}{perf_counter() - start:8.3f}{found.best_score_:10.4f}  {found.best_params_}")
    scores.append(found.cv_results_["mean_test_score"])

print(f"\nLargest difference between the 30 scores: {np.abs(scores[0] - scores[1]).max():.1g}")
