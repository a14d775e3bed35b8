"""`tenfold fit` with defaults on forty tables: `python -m benchmarks.suite [NAME ...]`.

Each table is split 70 to 30 by the suite's own protocol, which also gives the loss. Scripts that
fit and save the defaults of CatBoost and of ChimeraBoost are timed in turn with ours; their losses
are the suite's. With `--against`, the command of another release is timed and scored too.
"""

import argparse
import json
import runpy
import shlex
import sys
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import gmean

import tenfold
from benchmarks.commands import TENFOLD, measure
from benchmarks.data import public_file

READ = """
import sys, pandas
X = pandas.read_csv("train.csv")
y, levels = X.pop("target"), list(X.select_dtypes(exclude="number"))
X[levels] = X[levels].astype(object).fillna("").astype(str)
kind = "Regressor" if sys.argv[1] == "regression" else "Classifier"
"""
PEERS = {
    "catboost": f"""{READ}
import catboost
model = getattr(catboost, "CatBoost" + kind)(verbose=0, cat_features=levels)
model.fit(X, y).save_model("model.cbm")
""",
    "chimeraboost": f"""{READ}
import chimeraboost, pickle
model = getattr(chimeraboost, "ChimeraBoost" + kind)()
model.fit(X, y, cat_features=[X.columns.get_loc(name) for name in levels])
pickle.dump(model, open("model.pickle", "wb"))
""",
}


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
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    suite = public_file("suite/manifest.json").parent
    protocol = runpy.run_path(str(suite / "protocol.py"))
    reference = json.loads((suite / "reference.json").read_text())

    others = [*PEERS, "the other release"]
    titles = [f"{what} {name}" for what in ("Loss over", "Sooner than") for name in others]
    print(f"| Table | Seconds | {' | '.join(titles)} |\n| --- |{' ---: |' * 7}")
    rows = []
    for entry in protocol["entries"](suite):
        name = entry["file"].removesuffix(".csv.gz")
        if options.filters and not any(text in name for text in options.filters):
            continue
        train, test = protocol["split"](suite, entry)
        fit = ["fit", "train.csv", "--target", "target", "--task", entry["task"], "--quiet"]
        # Each run's loss and seconds, ours first.
        runs = []
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            train.to_csv(folder / "train.csv", index=False)
            for out, command in {"ours": TENFOLD, "other": options.against}.items():
                runs.append((np.nan, np.nan))
                if command:
                    seconds = measure([*command, *fit, "--out", out], folder)[0]
                    model = tenfold.load(folder / out)
                    runs[-1] = (
                        loss_of(model, test, protocol, entry["task"] != "regression"),
                        seconds,
                    )
            for peer, script in PEERS.items():
                runs.insert(-1, (np.nan, np.nan))
                if known := reference[entry["file"]].get(peer):
                    seconds = measure([sys.executable, "-c", script, entry["task"]], folder)[0]
                    runs[-2] = known["loss"], seconds
        (loss, seconds), *theirs = runs
        ratios = [protocol["ratio"](entry, loss, own[0]) for own in theirs]
        rows.append([seconds, *ratios, *(own[1] / seconds for own in theirs)])
        print(f"| {name} | {line(rows[-1])} |", flush=True)
    print(f"| **All** ({len(rows)}) | {line(gmean(rows, nan_policy='omit'))} |")


def line(row: Sequence[float]) -> str:
    return " | ".join(f"{value:.3f}" for value in row).replace("nan", "")


if __name__ == "__main__":
    main()
