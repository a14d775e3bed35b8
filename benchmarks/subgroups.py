"""How often a verdict calls a subgroup clearly worse when none is, and when one is.

Run it with `python -m benchmarks.subgroups`.
"""

import numpy as np
import polars as pl
from scipy.special import expit

from tenfold.metrics.table import METRICS
from tenfold.tables.options import ReadOptions
from tenfold.tables.reading import read
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.selection.objective import Objective
from tenfold.workflows.verdict.assess import Predicted
from tenfold.workflows.verdict.subgroups import Grouping, score_subgroups


def alarm_rate(
    metric: str,
    n_rows: int,
    n_levels: int,
    n_tables: int,
    *,
    slope: float = 2.0,
    offset: float = 0.0,
    skewed: bool = False,
    harm: float = 1.0,
) -> float:
    """Levels are of unequal sizes. The noise in the largest is `harm` times that in the others."""
    rng, alarms, rows = np.random.default_rng(0), 0, np.arange(n_rows)
    sizes = 1 / np.arange(2, n_levels + 2)
    for seed in range(n_tables):
        levels = rng.choice(n_levels, n_rows, p=sizes / sizes.sum())
        signal = offset + slope * rng.normal(size=n_rows)
        noise = rng.lognormal(size=n_rows) if skewed else rng.logistic(size=n_rows)
        y = signal + noise * np.where(levels == 0, harm, 1)
        answers, predictions, objective = signal, signal, Objective(METRICS[metric], 0)
        if not objective.metric.suits(0):
            y, predictions = y > 0, (signal > 0).astype(int)
            answers, objective = expit([-signal, signal]).T, Objective(METRICS[metric], 2, 1)
        table = read(pl.DataFrame({"level": [f"g{n}" for n in levels], "y": y}), target="y")
        dataset = Dataset.of(table, [], table.columns["y"], seed=seed)
        predicted = Predicted(dataset, rows, answers, predictions, None)
        places = Grouping.of(table, "level", ReadOptions()).places(predicted, [], [], 1)
        groups = score_subgroups(predicted, objective, objective.metric, {"level": places})["level"]
        alarms += any(group.worse_than is not None for group in groups)
    return alarms / n_tables


CASES: dict[str, tuple[str, dict[str, float]]] = {
    "ROC AUC": ("roc_auc", {}),
    "ROC AUC, a class of 7%": ("roc_auc", {"offset": -4.0}),
    "Accuracy": ("accuracy", {}),
    "Accuracy near 97%": ("accuracy", {"slope": 20.0}),
    "RMSE": ("rmse", {}),
    "RMSE, lognormal errors": ("rmse", {"skewed": True}),
}

if __name__ == "__main__":
    shapes = ((300, 2, 1.0), (600, 12, 1.0), (1500, 5, 2.0))
    print("Rows, levels and harm:", *shapes)
    for title, (name, case) in CASES.items():
        rates = (alarm_rate(name, n, k, 100, harm=harm, **case) for n, k, harm in shapes)  # type: ignore[arg-type]
        print(f"{title:25}", *(f"{rate:4.0%}" for rate in rates), flush=True)
