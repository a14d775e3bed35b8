"""Reasons for a prediction: `python -m benchmarks.reasons [shap|cost]`."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import numpy as np
import polars as pl

import tenfold
from tenfold.inference.encoder.rows import TableRows


def table(n_rows: int, seed: int = 0) -> pl.DataFrame:
    """Friedman's first problem. Its columns are independent, so both methods mean the same."""
    rng = np.random.default_rng(seed)
    x = rng.random((20, n_rows))
    y = 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]
    return pl.DataFrame(x.T).with_columns(y=y + rng.normal(size=n_rows))


def seconds(work: Callable[[], Any]) -> float:
    start = perf_counter()
    work()
    return perf_counter() - start


def as_shap_trees(form: Any, training: np.ndarray) -> dict[str, Any]:
    """Give shap the very same trees, with the number of training rows in each node."""
    trees, described = form.trees, []
    for (first, stop), leaves in zip(pairwise(trees.starts), trees.leaves(training), strict=True):
        nodes = trees.nodes[first:stop]
        left = np.where(nodes["left"] > 0, nodes["left"].astype(int), -1)
        right = np.where(left > 0, left + 1, -1)
        counts = np.bincount(leaves, minlength=len(nodes)) + 1e-9
        for node in np.flatnonzero(left > 0)[::-1]:
            counts[node] = counts[left[node]] + counts[right[node]]
        described.append(
            {
                "children_left": left,
                "children_right": right,
                "children_default": left,
                "features": nodes["feature"].astype(int),
                "thresholds": nodes["threshold"].copy(),
                "values": trees.values[nodes["value"]] / form.divisor,
                "node_sample_weight": counts,
            }
        )
    return {"trees": described, "base_offset": form.baseline[0] / form.divisor}


def against_shap() -> None:
    import shap

    print("| Model | Nodes | Rows | shap | `reasons=3` | Ratio | Correlation of the parts |")
    print("| --- | ---: | ---: | ---: | ---: | ---: | ---: |")
    # shap explains one sum of trees, and the families of `fit` may give a blend.
    for name, estimator, n_rows in (
        ("Random forest", tenfold.RandomForestRegressor(random_state=0), 200),
        ("Boosted trees", tenfold.HistGradientBoostingRegressor(max_iter=500), 2_000),
    ):
        training, new = table(3_000), table(n_rows, seed=1)
        model = tenfold.fit(training, "y", models=[tenfold.Candidate(name, estimator)]).model
        encoder, form = model.supervised.ensemble.members[0].steps
        known, X = (encoder.apply(TableRows.of(own, model.layout)) for own in (training, new))
        peer = shap.TreeExplainer(as_shap_trees(form, known))
        ours = model.explain(new).drop("base").to_numpy()
        agreement = np.corrcoef(peer.shap_values(X).ravel(), ours.ravel())[0, 1]
        turns = [
            (
                seconds(partial(peer.shap_values, X, check_additivity=False)),
                seconds(partial(model.predict_frame, new, reasons=3)),
            )
            for _ in range(3)
        ]
        theirs, own = map(median, zip(*turns, strict=True))
        print(
            f"| {name} | {len(form.trees.nodes):,} | {n_rows:,} | {theirs:.2f} s | {own:.2f} s "
            f"| {theirs / own:.1f}x | {agreement:.4f} |",
            flush=True,
        )


def command_seconds(*arguments: object) -> tuple[float, float]:
    """Run a command in a process of its own, and return its wall-clock and its CPU time."""
    command = [sys.executable, "-m", "tenfold", *map(str, arguments), "--quiet", "--force"]
    before = os.times()
    wall = seconds(partial(subprocess.run, command, check=True, capture_output=True))
    after = os.times()
    cpu = after.children_user + after.children_system
    return wall, cpu - before.children_user - before.children_system


def winners() -> Iterator[tuple[str, pl.DataFrame, list[str]]]:
    """Yield a title, training rows, and the families among which `fit` is to choose."""
    numbers = table(3_000)
    two = numbers.with_columns(pl.col("y") > 14)
    five = numbers.with_columns(pl.format("grade {}", (pl.col("y").rank("ordinal") - 1) // 600))
    for family in ("linear", "bayes", "tree", "adaboost", "forest", "boosting", "kernel", "knn"):
        yield "2 classes", two, [family]
    yield "2 classes", two, []
    yield "A number", numbers, []
    yield "A number", numbers.select(*numbers.columns[:6], "y"), ["linear"]
    for families in (["linear"], ["forest"], ["kernel"], []):
        yield "5 classes", five, families


def cost() -> None:
    print("| Target | Winner | `predict` | `--reasons 3` | Ratio | Ratio of CPU time |")
    print("| --- | --- | ---: | ---: | ---: | ---: |")
    with TemporaryDirectory() as name:
        folder = Path(name)
        table(100_000, seed=1).drop("y").write_csv(folder / "new.csv", float_precision=4)
        predict = "predict", folder / "model", folder / "new.csv", "--out", folder / "out.csv"
        for title, training, families in winners():
            model = tenfold.fit(training, "y", models=families).model
            model.save(folder / "model", force=True)
            model.explain(training[:1])  # Compiles any kernel that is not yet in the cache.
            plain, plain_cpu = command_seconds(*predict)
            own, own_cpu = command_seconds(*predict, "--reasons", 3)
            print(
                f"| {title} | {model.supervised.title} | {plain:.1f} s | {own:.1f} s "
                f"| {own / plain:.1f} | {own_cpu / plain_cpu:.1f} |",
                flush=True,
            )


def main() -> None:
    sections = {"shap": against_shap, "cost": cost}
    for name in sys.argv[1:] or sections:
        sections[name]()
        print()


if __name__ == "__main__":
    main()
