"""`tenfold fit` against FLAML and a default forest: `python -m benchmarks.whole_job [SET ...]`.

Tenfold runs first, with its defaults. The peers then get its training rows and the columns that it
kept, and all three are scored on its test rows. Loss is 1 - AUC, the error rate or RMSE.
"""

import argparse
import tempfile
import time
import warnings
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from scipy.stats import gmean
from sklearn import compose, ensemble, impute, metrics, preprocessing
from sklearn.feature_extraction.text import TfidfVectorizer

import tenfold
from benchmarks.data import public_file
from tenfold.tables.reading import read

# Each set once: the other files are copies of these in other formats.
TARGETS = {
    "iris.csv": "species",
    "penguins.csv": "species",
    "wdbc.data": "column_2",
    "titanic_train.csv": "Survived",
    "house_prices_train.csv": "SalePrice",
    "winequality-white.csv": "quality",
    "SMSSpamCollection": "column_1",
    "ag_news_test.csv.gz": "column_1",
    "Folds5x2_pp.xlsx": "PE",
    "letter-recognition.data": "column_1",
    "california_housing.csv": "median_house_value",
    "adult.data.gz": "column_15",
}


def loss(metric: str, truth: Any, model: Any, X: Any) -> float:
    if metric == "roc_auc":
        return 1 - metrics.roc_auc_score(truth, model.predict_proba(X)[:, 1])
    if metric == "accuracy":
        return float(np.mean(model.predict(X) != truth))
    return metrics.root_mean_squared_error(truth, model.predict(X))


def encoded(kinds: dict[str, str], train: pd.DataFrame, test: pd.DataFrame) -> tuple[Any, Any]:
    """The usual scikit-learn recipe: medians, one-hot categories and TF-IDF."""
    recipes = {
        "number": impute.SimpleImputer(strategy="median"),
        "category": preprocessing.OneHotEncoder(handle_unknown="ignore"),
    }
    steps = [
        (str(i), TfidfVectorizer(), name) if kind == "text" else (str(i), recipes[kind], [name])
        for i, (name, kind) in enumerate(kinds.items())
    ]
    encoder = compose.ColumnTransformer(steps)
    return encoder.fit_transform(train), encoder.transform(test)


def contest(name: str, budget: float, seed: int) -> tuple[str, dict[str, tuple[float, float]], int]:
    """Return the metric, each contender's loss and seconds, and the number of test rows."""
    from flaml import AutoML

    path, target = public_file(name), TARGETS[name]
    start = time.perf_counter()
    study = tenfold.fit(path, target, seed=seed)
    with tempfile.TemporaryDirectory() as folder:
        study.save(folder)
    metric, task = study.assessment.metric, study.assessment.task
    score = study.test[metric].value
    results = {"tenfold": (score if metric == "rmse" else 1 - score, time.perf_counter() - start)}

    table = read(path, target=target)
    kinds = {column.name: column.kind for column in study.model.columns}
    frame = table.frame.select(*kinds).with_columns(pl.selectors.string().fill_null(""))
    X = pd.DataFrame(frame.to_dict(as_series=False))
    y = table.frame[target].to_physical().to_numpy().astype(float if metric == "rmse" else int)
    is_test = np.isin(table.row_numbers, study.assessment.row_numbers)
    matrices = encoded(kinds, X[~is_test], X[is_test])

    # FLAML takes numbers and categories as they are, but has no words of its own.
    only_text = set(kinds.values()) == {"text"}
    train, test = matrices if only_text else (X[~is_test], X[is_test])
    flaml = AutoML(task=task, metric=metric, time_budget=budget, n_jobs=-1, seed=seed, verbose=0)
    learner = (
        ensemble.RandomForestRegressor if metric == "rmse" else ensemble.RandomForestClassifier
    )
    forest = learner(n_jobs=-1, random_state=seed)
    for peer, model, (X_train, X_test) in (
        ("FLAML", flaml, (train, test)),
        ("forest", forest, matrices),
    ):
        start = time.perf_counter()
        model.fit(X_train, y[~is_test])
        results[peer] = (loss(metric, y[is_test], model, X_test), time.perf_counter() - start)
    return metric, results, int(is_test.sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filters", nargs="*")
    parser.add_argument("--budget", type=float, default=60, help="FLAML's seconds")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore")

    print("| Set | Loss | Tenfold | Seconds | FLAML | Seconds | Forest | Seconds |")
    print("| --- | --- | ---: | ---: | ---: | ---: | ---: | ---: |")
    losses = []
    for name in TARGETS:
        if options.filters and not any(text in name for text in options.filters):
            continue
        metric, results, n_test = contest(name, options.budget, options.seed)
        title = {"roc_auc": "1 - AUC", "accuracy": "error", "rmse": "RMSE"}[metric]
        cells = " | ".join(f"{value:.5g} | {seconds:.1f}" for value, seconds in results.values())
        print(f"| {name} | {title} | {cells} |", flush=True)
        # A loss of 0 would swamp a geometric mean, so it counts as half a wrong row.
        losses.append([value or 0.5 / n_test for value, _ in results.values()])
    ours, flaml, forest = gmean(losses)
    print(f"\nOur loss over FLAML's: {ours / flaml:.3f}; over the forest's: {ours / forest:.3f}.")


if __name__ == "__main__":
    main()
