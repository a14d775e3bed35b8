"""`tenfold fit` with defaults on forty tables: `python -m benchmarks.suite [NAME ...]`.

Each table is split 70 to 30 by the suite's own protocol, which also gives the loss. Every third
table was kept aside while the defaults were tuned, and is reported apart. The peers' losses are
the suite's. With `--against`, the command of another install is timed in turn with ours, and
with `--catboost`, a script that fits and saves CatBoost's defaults, in a Python that has it.
"""

import argparse
import json
import runpy
import shlex
import tempfile
import warnings
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import gmean

import tenfold
from benchmarks.commands import TENFOLD, measure
from benchmarks.data import public_file

PEERS = {"tenfold_0_1": "0.1", "catboost": "CatBoost"}
CATBOOST = """
import sys, catboost, pandas
X = pandas.read_csv("train.csv")
y, levels = X.pop("target"), list(X.select_dtypes(exclude="number"))
X[levels] = X[levels].astype(object).fillna("").astype(str)
kind = catboost.CatBoostRegressor if sys.argv[1] == "regression" else catboost.CatBoostClassifier
kind(verbose=0, cat_features=levels).fit(X, y).save_model("model.cbm")
"""


def loss_of(model: tenfold.Model, test: Any, protocol: dict[str, Any], is_classes: bool) -> float:
    if not is_classes:
        return protocol["loss"](test["target"], model.predict(test))
    # A class that only the training rows hold has no column in the protocol.
    present = np.isin(model.classes_, test["target"])
    answers = model.predict_proba(test)[:, present][:, np.argsort(model.classes_[present])]
    return protocol["loss"](test["target"].to_numpy(), answers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filters", nargs="*")
    parser.add_argument("--against", type=shlex.split, help="such as 'old/bin/tenfold'")
    parser.add_argument("--catboost", help="such as 'other/bin/python'")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    suite = public_file("suite/manifest.json").parent
    protocol = runpy.run_path(str(suite / "protocol.py"))
    reference = json.loads((suite / "reference.json").read_text())

    print(
        "| Table | Loss | Over 0.1's | Over CatBoost's | Seconds | Sooner than 0.1 | Than CatBoost "
        "|"
    )
    print("| --- | ---: | ---: | ---: | ---: | ---: | ---: |")
    results: dict[str, list[list[float]]] = {"Tuned on": [], "Kept aside": []}
    for number, entry in enumerate(protocol["entries"](suite)):
        name = entry["file"].removesuffix(".csv.gz")
        if options.filters and not any(text in name for text in options.filters):
            continue
        train, test = protocol["split"](suite, entry)
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            train.to_csv(folder / "train.csv", index=False)
            fit = ["fit", "train.csv", "--target", "target", "--task", entry["task"], "--quiet"]
            seconds = measure([*TENFOLD, *fit, "--out", "ours"], folder)[0]
            theirs = measure([*options.against, *fit], folder)[0] if options.against else np.nan
            is_compared = options.catboost and reference[entry["file"]].get("catboost")
            script = [options.catboost, "-c", CATBOOST, entry["task"]]
            catboost = measure(script, folder)[0] if is_compared else np.nan
            model = tenfold.load(folder / "ours")
        loss = loss_of(model, test, protocol, entry["task"] == "classification")
        peers = [reference[entry["file"]].get(peer) or {"loss": np.nan} for peer in PEERS]
        row = [
            *(protocol["ratio"](entry, loss, peer["loss"]) for peer in peers),
            seconds,
            theirs / seconds,
            catboost / seconds,
        ]
        results["Kept aside" if number % 3 == 2 else "Tuned on"].append(row)
        print(f"| {name} | {loss:.5g} | {line(row)} |", flush=True)
    for title, rows in {**results, "All": [*chain(*results.values())]}.items():
        if rows:
            print(f"| **{title}** ({len(rows)}) | | {line(gmean(rows, nan_policy='omit'))} |")


def line(row: Sequence[float]) -> str:
    return "{:.3f} | {:.3f} | {:.1f} | {:.2f} | {:.2f}".format(*row).replace("nan", "")


if __name__ == "__main__":
    main()
