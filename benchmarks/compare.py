"""Whether the interval of `compare` holds the true difference, and its warning is deserved.

Run it with `python -m benchmarks.compare`.
"""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy.signal import lfilter
from scipy.special import expit

import tenfold
from tenfold.metrics.table import METRICS
from tenfold.results.assessment import Costs
from tenfold.tables.conform import conform
from tenfold.workflows.comparing.paired import Paired, cost_metric, difference
from tenfold.workflows.history.overlap import overlap_findings, tally_rows

_METRICS = {**METRICS, "cost": cost_metric(Costs(miss=10, false_alarm=1))}


def simulate(
    rng: np.random.Generator,
    n_rows: int,
    *,
    is_classes: bool,
    offset: float = 0.0,
    blur: tuple[float, float] = (0.5, 1.0),
    group_size: int = 1,
    skewed: bool = False,
    serial: float = 0.0,
) -> Paired:
    """Each model sees the signal through its own `blur`, which a group's rows share."""
    units = np.arange(n_rows) // group_size
    signal = offset + 2 * rng.normal(size=n_rows)
    slips = lfilter([np.sqrt(1 - serial**2)], [1, -serial], rng.normal(size=(2, n_rows)))
    seen = signal + np.array(blur)[:, None] * slips[:, units]
    times = np.arange(float(n_rows)) if serial else None
    weights = np.ones(n_rows)
    if not is_classes:
        noise = rng.lognormal(size=n_rows) if skewed else rng.normal(size=n_rows)
        return Paired(signal + noise, seen, seen, weights, units, times=times)
    truth = (signal + rng.logistic(size=n_rows) > 0).astype(int)
    probabilities = np.stack([expit(-seen), expit(seen)], axis=-1)
    return Paired(truth, probabilities, (seen > 0).astype(int), weights, units, 1, times)


def coverage(name: str, n_rows: int, n_tables: int, **design: object) -> float:
    """Return the share of the tables that give an interval, whose interval holds the truth."""
    rng = np.random.default_rng(0)
    metric = _METRICS[name]
    design["is_classes"] = metric.judges != "numbers"
    first, second = simulate(rng, 400_000, **design).scores(metric)
    found = (difference(simulate(rng, n_rows, **design), metric) for _ in range(n_tables))
    return float(np.mean([own.low <= second - first <= own.high for own in found if own]))


def warning_rate(n_trained: int, n_old: int, n_new: int, n_tables: int, levels: int = 0) -> float:
    """Old and new rows are shuffled. With `levels`, each of four columns has so many values."""
    rng = np.random.default_rng(0)

    def rows(n_rows: int) -> pl.DataFrame:
        values = rng.binomial(levels - 1, 0.5, (n_rows, 4)) if levels else rng.random((n_rows, 4))
        return pl.DataFrame(values.astype(float), list("abcy"), orient="row")

    model = tenfold.fit(rows(200), "y", task="regression", models="linear", effort="quick").model
    predictor = model.supervised
    warnings = 0
    for seed in range(n_tables):
        trained = rows(n_trained)
        given = pl.concat([trained.sample(n_old, seed=seed), rows(n_new)])
        given = given.sample(fraction=1, shuffle=True, seed=seed)
        old, new = (conform(x, model.columns, target=predictor.target) for x in (trained, given))
        history = replace(predictor.history, tally=tally_rows(model, old))
        model = replace(model, predictor=replace(predictor, history=history))
        warnings += bool(overlap_findings(model, new))
    return warnings / n_tables


CASES: dict[str, tuple[str, dict[str, object]]] = {
    "ROC AUC": ("roc_auc", {}),
    "ROC AUC, a class of 7%": ("roc_auc", {"offset": -4.0}),
    "ROC AUC, groups of 10": ("roc_auc", {"group_size": 10}),
    "Accuracy, nearly equal models": ("accuracy", {"blur": (0.05, 0.1)}),
    "F1, a class of 7%": ("f1", {"offset": -4.0}),
    "Log loss": ("log_loss", {}),
    "Cost a row": ("cost", {}),
    "RMSE": ("rmse", {}),
    "RMSE, lognormal errors": ("rmse", {"skewed": True}),
    "RMSE, groups of 10": ("rmse", {"group_size": 10}),
    "RMSE, errors of AR(1) at 0.8": ("rmse", {"serial": 0.8}),
}
# Rows trained on; of those, how many are given; fresh rows given; values in a column.
OVERLAPS = [
    *(
        (200, 0, 200, 0),
        (2000, 0, 50, 0),
        (2000, 0, 5000, 0),
        (2000, 0, 2000, 3),
        (2000, 0, 2000, 30),
    ),
    *((200, 200, 50, 0), (1000, 1000, 1000, 0), (1000, 1000, 4000, 0), (5000, 100, 0, 0)),
    *((5000, 300, 0, 0), (5000, 1000, 1000, 0)),
]

if __name__ == "__main__":
    print("Coverage at 100 and at 1,000 rows")
    for title, (name, design) in CASES.items():
        print(f"{title:30}", *(f"{coverage(name, n, 200, **design):4.0%}" for n in (100, 1000)))
    print("Trained   Old   New Values Warned")
    for n_trained, n_old, n_new, levels in OVERLAPS:
        rate = warning_rate(n_trained, n_old, n_new, 200, levels)
        print(f"{n_trained:7} {n_old:5} {n_new:5} {levels or '':6} {rate:6.1%}", flush=True)
