"""Trees, forests and boosting. Ties and random draws differ, so held-out scores must be level."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
import sklearn.ensemble
import sklearn.model_selection
import sklearn.tree
from sklearn.metrics import log_loss

import tenfold
from benchmarks.data import (
    BREAST_CANCER,
    DIGITS,
    HOUSING,
    LETTERS,
    WINE,
    Data,
    Unavailable,
    classification,
)
from benchmarks.harness import Check, Contender, Row, same_search_scores
from tenfold.runtime.threads import using_threads

HELD_OUT = 2000
GRID = {"max_depth": list(range(1, 21)), "min_samples_leaf": [1, 5, 20]}
LEAFWISE = {"grow_policy": "lossguide", "max_depth": 0}
ROUNDS = {"n_estimators": 300, "learning_rate": 0.1, "reg_lambda": 1.0, "n_jobs": 1}


def optional(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        raise Unavailable(f"{name} is not installed") from error


def estimator(library: Any, family: str, y: Any, **params: Any) -> Any:
    task = "Regressor" if y.dtype.kind == "f" else "Classifier"
    return getattr(library, family + task)(random_state=0, **params)


def search(searches: Any, trees: Any) -> Contender:
    def run(X: Any, y: Any) -> Any:
        folds = sklearn.model_selection.KFold(5, shuffle=True, random_state=0)
        tree = estimator(trees, "DecisionTree", y)
        return searches.GridSearchCV(tree, GRID, cv=folds, n_jobs=-1).fit(X, y)

    return run


def n_trained(y: Any) -> int:
    return len(y) - min(HELD_OUT, len(y) // 5)


def fit(library: Any, family: str, **params: Any) -> Contender:
    """Fit on all but the last rows. A library given by name is optional."""

    def run(X: Any, y: Any) -> Any:
        module = optional(library) if isinstance(library, str) else library
        return estimator(module, family, y, **params).fit(X[: n_trained(y)], y[: n_trained(y)])

    return run


def forests(family: str) -> dict[str, Contender]:
    libraries = {"scikit-learn-intelex": "sklearnex.ensemble", "scikit-learn": sklearn.ensemble}
    return {
        name: fit(library, family, max_features="sqrt", n_jobs=-1)
        for name, library in libraries.items()
    }


def error(model: Any, X: Any, y: Any) -> float:
    if y.dtype.kind == "f":
        return float(np.sqrt(np.mean((model.predict(X) - y) ** 2)))
    return float(np.mean(model.predict(X) != y))


def loss(model: Any, X: Any, y: Any) -> float:
    if y.dtype.kind == "f":
        return error(model, X, y)
    return log_loss(y, model.predict_proba(X), labels=model.classes_)


def as_good(measure: Callable[[Any, Any, Any], float], slack: float) -> Check:
    def check(ours: Any, peer: Any, X: Any, y: Any) -> tuple[bool, str]:
        own, other = (measure(m, X[n_trained(y) :], y[n_trained(y) :]) for m in (ours, peer))
        return own <= (1 + slack) * other, f"held-out {measure.__name__} {own:.4g} to {other:.4g}"

    return check


def generated(n_rows: int) -> Data:
    """C(n), with further rows to hold out."""
    return Data(classification(n_rows).name, classification(n_rows + HELD_OUT).load)


ROWS = [
    Row(
        "search/tree",
        60,
        [classification(10_000), BREAST_CANCER, BREAST_CANCER.tenfold_rows()],
        search(tenfold, tenfold),
        {"scikit-learn": search(sklearn.model_selection, sklearn.tree)},
        same_search_scores(0.03),
    ),
    Row(
        "fit/tree",
        12,
        [generated(100_000), HOUSING, HOUSING.tenfold_rows()],
        fit(tenfold, "DecisionTree"),
        {"scikit-learn": fit(sklearn.tree, "DecisionTree")},
        as_good(error, 0.1),
    ),
    Row(
        "fit/forest",
        2.5,
        [generated(20_000), WINE, WINE.tenfold_rows()],
        fit(tenfold, "RandomForest", max_features="sqrt"),
        forests("RandomForest"),
        as_good(error, 0.1),
    ),
    Row(
        "fit/extra trees",
        2.5,
        [generated(20_000), WINE],
        fit(tenfold, "ExtraTrees", max_features="sqrt"),
        forests("ExtraTrees"),
        as_good(error, 0.1),
    ),
    Row(
        "fit/boosting",
        2,
        [generated(100_000), HOUSING, HOUSING.tenfold_rows(), LETTERS],
        fit(tenfold, "HistGradientBoosting", early_stopping=False),
        {
            "LightGBM": fit("lightgbm", "LGBM", verbose=-1),
            "XGBoost": fit("xgboost", "XGB", **LEAFWISE, learning_rate=0.1, max_leaves=31),
            "scikit-learn": fit(sklearn.ensemble, "HistGradientBoosting", early_stopping=False),
        },
        as_good(loss, 0.05),
    ),
    Row(
        "fit/boosting as in tenfold fit",
        2,
        [generated(8_000), WINE, DIGITS],
        using_threads(1)(
            fit(
                tenfold,
                "HistGradientBoosting",
                max_iter=300,
                max_leaf_nodes=20,
                max_features=0.25,
                l2_regularization=1.0,
            )
        ),
        {
            "LightGBM": fit(
                "lightgbm",
                "LGBM",
                **ROUNDS,
                num_leaves=20,
                feature_fraction_bynode=0.25,
                verbose=-1,
            ),
            "XGBoost": fit(
                "xgboost", "XGB", **ROUNDS, **LEAFWISE, max_leaves=20, colsample_bynode=0.25
            ),
        },
        as_good(loss, 0.05),
    ),
]
