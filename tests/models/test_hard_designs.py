"""On awkward tables, no estimator's objective or score is materially worse than scikit-learn's.

`TENFOLD_SEEDS=30 pytest tests/test_hard_designs.py` searches more widely.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import product

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, is_classifier
from sklearn.metrics.pairwise import polynomial_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.utils import all_estimators

import tenfold
from tenfold.base.matrices import dense

pytestmark = pytest.mark.filterwarnings("ignore")
THEIRS = dict(all_estimators())


def polynomial(rng, z):
    width = rng.integers(1, 4)
    x = rng.choice([0, 0, 3]) + rng.choice([1, 50]) * (z[:, :width].argsort(0).argsort(0) / len(z))
    return PolynomialFeatures(rng.integers(4, [26, 11, 7][width - 1])).fit_transform(x)


def units(rng, X):
    return X * 10.0 ** rng.integers(-7, 8, X.shape[1])


def wide(rng, z):
    return z @ rng.normal(size=(z.shape[1], 600)) + rng.normal(size=(len(z), 600))


# Each turns six normal columns, of which the first three carry the signal, into a table.
DESIGNS = {
    "plain": lambda rng, z: z,
    "polynomial": polynomial,
    "offsets": lambda rng, z: z + 10.0 ** rng.integers(0, 10, 6),
    "units": units,
    "ties": lambda rng, z: np.c_[z.round(), z[:, 0] > 2, np.ones(len(z)), z[:, :2].round()],
    "near copies": lambda rng, z: np.c_[z, z + units(rng, rng.normal(size=z.shape)) / 1e9],
    "long tails": lambda rng, z: np.exp(4 * z),
    "wide": wide,
    "wide units": lambda rng, z: units(rng, wide(rng, z)),
    "wide sparse": lambda rng, z: units(rng, np.maximum(wide(rng, z) - 5, 0)) ** 0.3,
}


@dataclass
class Rows:
    X: np.ndarray
    y: np.ndarray
    new_X: np.ndarray
    new_y: np.ndarray


def scores(model, X):
    return X @ np.atleast_2d(model.coef_).T + model.intercept_


def squared_error(model, rows):
    return np.mean((rows.y - model.predict(rows.X)) ** 2)


def ridge(model, rows):
    return squared_error(model, rows) + model.alpha * np.sum(model.coef_**2) / len(rows.y)


def mixed_penalty(coef, ratio):
    return ratio * np.abs(coef).sum() + (1 - ratio) * np.sum(coef**2) / 2


def elastic_net(model, rows):
    return squared_error(model, rows) + 2 * model.alpha * mixed_penalty(model.coef_, model.l1_ratio)


def logistic(model, rows):
    logits = scores(model, rows.X)
    logits = np.c_[0 * logits, logits] if logits.shape[1] == 1 else logits
    losses = np.logaddexp.reduce(logits, axis=1) - logits[np.arange(len(logits)), rows.y]
    return losses.mean() + mixed_penalty(model.coef_, model.l1_ratio) / model.C / len(losses)


def linear_margin(model, rows):
    signs = np.where(rows.y[:, None] == model.classes_[-len(model.coef_) :], 1, -1)
    slack = np.maximum(1 - signs * scores(model, rows.X), 0) ** (1 if model.loss == "hinge" else 2)
    penalty = mixed_penalty(np.c_[model.coef_, model.intercept_], model.penalty == "l1")
    return (slack.sum() + penalty / model.C) / len(slack)


def kernel_margin(model, rows):
    vectors, coefs, gamma = rows.X[model.support_], dense(model.dual_coef_)[0], model.gamma
    if not len(vectors):
        length = 0
    elif model.kernel == "rbf":
        length = coefs @ np.expm1(-gamma * cdist(vectors, vectors, "sqeuclidean")) @ coefs
    elif model.kernel == "linear":
        length = np.sum((coefs @ (vectors - vectors[0])) ** 2)
    else:
        length = coefs @ polynomial_kernel(vectors, gamma=gamma, coef0=model.coef0) @ coefs
    if is_classifier(model):
        slack = 1 - (2 * rows.y - 1) * model.decision_function(rows.X)
    else:
        slack = np.abs(rows.y - model.predict(rows.X)) - model.epsilon
    return np.maximum(slack, 0).mean() + length / 2 / model.C / len(slack)


def training_error(model, rows):
    return 1 - model.score(rows.X, rows.y)


def new_error(model, rows):
    return 1 - model.score(rows.new_X, rows.new_y)


def neighbour_distances(model, rows):
    chosen = model.kneighbors(rows.new_X, return_distance=False)
    distances = cdist(rows.new_X, rows.X, "minkowski", p=model.p)
    return np.mean(np.log(np.take_along_axis(distances, chosen, 1).sum(axis=1) + 1e-300))


def unexplained(model, rows):
    centred = rows.X - rows.X.mean(axis=0)
    rest = centred - centred @ model.components_.T @ model.components_
    return np.linalg.norm(rest) / np.linalg.norm(centred)


def inertia(model, rows):
    nearest = cdist(rows.X, model.cluster_centers_, "sqeuclidean").min(axis=1)
    return np.log(nearest.sum())


def trimmed_error(model, rows):
    return np.sort((rows.y - model.predict(rows.X)) ** 2)[: -len(rows.y) // 10].mean()


@dataclass
class Case:
    """`loss` is about 1 for a useless model, or a logarithm. Ours may be higher by `slack`."""

    loss: Callable
    slack: float
    choices: dict = field(default_factory=dict)
    # For an estimator that scikit-learn lacks: the one to set it against.
    rival: str | None = None


def powers(low, high):
    return (10.0 ** np.arange(low, high + 1)).tolist()


BOTH = [True, False]
KERNELS = {"kernel": ["rbf", "rbf", "linear", "poly"], "C": powers(-4, 9), "coef0": [0, 1]}
KERNELS |= {"gamma": powers(-10, 3), "max_iter": [200_000]}
TREES = {"max_depth": [1, 2], "min_samples_leaf": [1, 5]}
FORESTS = {"n_estimators": [60], "max_features": ["sqrt", 0.2], "min_samples_leaf": [1, 5]}
BOOSTING = {"max_iter": [10], "learning_rate": [0.1, 0.5], "l2_regularization": [0, 1e3]}
BOOSTING |= {"min_samples_leaf": [2, 20], "max_leaf_nodes": [4]}
NEIGHBOURS = {"n_neighbors": [1, 5, 50], "p": [1, 2, 2, 3]}
COUNTS = {"alpha": powers(-9, 6), "fit_prior": BOTH}
CASES = {
    "LinearRegression": Case(squared_error, 1e-6, {"fit_intercept": BOTH}),
    "Ridge": Case(ridge, 1e-6, {"alpha": [0, *powers(-14, 9)], "fit_intercept": BOTH}),
    "Lasso": Case(elastic_net, 1e-3, {"alpha": [0, *powers(-9, 3)], "positive": BOTH}),
    "ElasticNet": Case(elastic_net, 1e-3, {"alpha": powers(-9, 3), "l1_ratio": [0, 0.01, 0.5]}),
    "GradientDescentRegressor": Case(squared_error, 1e-3, rival="SGDRegressor"),
    "TrimmedRegressor": Case(trimmed_error, 1e-6, rival="LinearRegression"),
    "OrthogonalPolynomials": Case(squared_error, 1e-6, {"degree": [2, 9]}, "PolynomialFeatures"),
    "LogisticRegression": Case(
        logistic,
        1e-4,
        {"C": [np.inf, *powers(-6, 9)], "l1_ratio": [0, 0, 0.5, 1], "fit_intercept": BOTH},
    ),
    "LinearSVC": Case(
        linear_margin,
        0.01,
        {"C": powers(-6, 6), "penalty": ["l2", "l2", "l1"], "loss": ["hinge", "squared_hinge"]},
    ),
    "SVC": Case(kernel_margin, 0.01, KERNELS),
    "SVR": Case(kernel_margin, 0.01, KERNELS | {"epsilon": [0, 0.1, 5]}),
    "GaussianNB": Case(new_error, 0.05),
    "MixedNB": Case(new_error, 0.05, rival="GaussianNB"),
    "BernoulliNB": Case(new_error, 0.02, COUNTS),
    "MultinomialNB": Case(new_error, 0.02, COUNTS),
    "CategoricalNB": Case(new_error, 0.02, COUNTS | {"min_categories": [7]}),
    "KNeighborsClassifier": Case(neighbour_distances, 1e-9, NEIGHBOURS),
    "KNeighborsRegressor": Case(neighbour_distances, 1e-9, NEIGHBOURS),
    "DecisionTreeClassifier": Case(
        training_error, 0.03, TREES | {"criterion": ["gini", "entropy"]}
    ),
    "DecisionTreeRegressor": Case(training_error, 1e-9, TREES),
    "ExtraTreesClassifier": Case(new_error, 0.1, FORESTS),
    "ExtraTreesRegressor": Case(new_error, 0.1, FORESTS),
    "RandomForestClassifier": Case(new_error, 0.1, FORESTS),
    "RandomForestRegressor": Case(new_error, 0.1, FORESTS),
    "AdaBoostClassifier": Case(training_error, 0.05, {"learning_rate": [0.01, 1]}),
    "HistGradientBoostingClassifier": Case(training_error, 0.03, BOOSTING),
    "HistGradientBoostingRegressor": Case(training_error, 0.01, BOOSTING),
    "PCA": Case(unexplained, 1e-7, {"n_components": [1, 3, 5]}),
    "KMeans": Case(inertia, 0.1, {"n_clusters": [2, 8], "n_init": [10]}),
}
# These do not learn from a table of numbers, and their own tests compare them with scikit-learn's.
ELSEWHERE = {"CountVectorizer", "TfidfVectorizer", "TableEncoder"}
ELSEWHERE |= {"GridSearchCV", "RandomizedSearchCV"}


def draw_rows(rng, name, design):
    z = rng.normal(size=(400, 6))
    X = DESIGNS[design](rng, z)
    y = np.sin(2 * z[:, 0]) + z[:, 0] + z[:, 1] / 2 + z[:, 2] / 2 + 0.3 * rng.normal(size=len(z))
    y /= y.std()
    if is_classifier(getattr(tenfold, name)()):
        y = np.digitize(y, [0] if name == "SVC" or rng.integers(2) else [-0.5, 0.8])
    if name == "MultinomialNB":
        X = np.abs(X)
    if name == "CategoricalNB":
        X = np.abs(X).round() % 7
    return Rows(X[:120], y[:120], X[120:], y[120:])


def draw_pair(rng, name):
    case = CASES[name]
    options = {key: values[rng.integers(len(values))] for key, values in case.choices.items()}
    if options.get("penalty") == "l1":
        options["loss"] = "squared_hinge"
    pair = [getattr(tenfold, name)(**options), THEIRS[case.rival or name](**options)]
    for model in pair:
        if "random_state" in model.get_params():
            model.set_params(random_state=0)
    if name == "LogisticRegression" and options["l1_ratio"]:
        pair[1].set_params(solver="saga", max_iter=30)
    return pair


# Draws that a wider search found to be hard.
HARD = [
    ("Ridge", "wide sparse", 4),
    ("Ridge", "wide sparse", 5),
    ("LogisticRegression", "wide units", 1),
    ("LogisticRegression", "wide sparse", 6),
    ("LinearSVC", "polynomial", 4),
    ("LinearSVC", "units", 2),
    ("GaussianNB", "long tails", 7),
]
SEEDS = range(int(os.environ.get("TENFOLD_SEEDS", "1")))


@pytest.mark.parametrize(
    ("name", "design", "seed"), sorted({*product(CASES, DESIGNS, SEEDS), *HARD})
)
def test_never_materially_worse_than_scikit_learn(name, design, seed):
    rng = np.random.default_rng([seed, *f"{name} {design}".encode()])
    case, rows, (ours, theirs) = CASES[name], draw_rows(rng, name, design), draw_pair(rng, name)
    if name == "OrthogonalPolynomials":
        rows.X = rows.X[:, -2:]
        ours = make_pipeline(ours.set_params(interactions=True), tenfold.LinearRegression())
        theirs = make_pipeline(theirs, THEIRS["LinearRegression"]())
    if name == "GradientDescentRegressor":
        theirs = make_pipeline(StandardScaler(), theirs)
    X = rows.X
    if design == "wide sparse" and all(
        m.__sklearn_tags__().input_tags.sparse for m in (ours, theirs)
    ):
        X = sparse.csr_matrix(X)

    try:
        theirs.fit(X, rows.y)
    except ValueError:
        pytest.skip("scikit-learn cannot fit this")
    if name in ("SVC", "SVR") and (theirs.fit_status_ or not 0 <= case.loss(theirs, rows) < 2):
        pytest.skip("scikit-learn does not solve this, so there is nothing to match")
    ours.fit(X, rows.y)

    assert case.loss(ours, rows) <= np.nan_to_num(case.loss(theirs, rows), nan=1) + case.slack, ours


def test_every_estimator_has_a_case():
    exported = {name: getattr(tenfold, name) for name in tenfold.__all__}
    classes = {name for name, value in exported.items() if isinstance(value, type)}
    estimators = {name for name in classes if issubclass(exported[name], BaseEstimator)}
    assert estimators - ELSEWHERE == set(CASES)
