"""Large mixed tables, from file to report: `python -m benchmarks.large [--against COMMAND]`.

The peer is a script that reads the same file and fits one LightGBM, which stops early on a tenth of
the rows. Each run is a new process, and the loss is 1 - AUC on 200,000 further rows.
"""

import argparse
import shlex
import sys
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from benchmarks.commands import TENFOLD, measure

LEVELS = 5, 30, 400, 8_000
TEST_ROWS = 200_000
READ = """
import sys, lightgbm, pandas
X = pandas.read_csv(sys.argv[1], dtype={f"c{n}": "category" for n in (5, 30, 400, 8000)})
y = X.pop("y")
"""
FIT = f"""{READ}
n = len(X) * 9 // 10
model = lightgbm.LGBMClassifier(n_estimators=2000, verbose=-1)
stop = lightgbm.early_stopping(50, verbose=False)
model.fit(X[:n], y[:n], eval_X=X[n:], eval_y=y[n:], callbacks=[stop])
model.booster_.save_model("lightgbm.txt")
"""
PREDICT = f"""{READ}
answers = lightgbm.Booster(model_file="lightgbm.txt").predict(X)
pandas.DataFrame({{"p": answers}}).to_csv("answers.csv", index=False)
"""


def mixed(n_rows: int, seed: int) -> pl.DataFrame:
    """Sixteen numbers and four categories, with curves and interactions."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 16))
    codes = [rng.integers(n, size=n_rows) for n in LEVELS]
    a, b, c, d = (rng.normal(size=n)[own] for n, own in zip(LEVELS, codes, strict=True))
    scores = X[:, 0] + X[:, 1] * X[:, 2] + np.sin(2 * X[:, 3]) + X[:, 4] * (X[:, 5] > 0) / 2
    scores += 0.3 * X[:, 6:10].sum(axis=1) + a * (0.7 * X[:, 7] + b / 2) + (b + c + d) / 2
    names = {
        f"c{n}": np.char.add("L", own.astype(str)) for n, own in zip(LEVELS, codes, strict=True)
    }
    y = 1 * (rng.random(n_rows) < expit(scores))
    return pl.DataFrame(X.round(4)).with_columns(**names, y=y)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=shlex.split, help="such as 'old/bin/tenfold'")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    rows = mixed(TEST_ROWS + 1_000_000, options.seed)
    fit = ["fit", "train.csv", "--target", "y", "--quiet", "--force", "--out"]
    runs = {
        "`tenfold fit`": ([*TENFOLD, *fit, "ours"], [*TENFOLD, "predict", "ours"]),
        "With `--jobs 1`": ([*TENFOLD, *fit, "one", "--jobs", "1"], [*TENFOLD, "predict", "one"]),
        "LightGBM": ([sys.executable, "-c", FIT, "train.csv"], None),
    }
    if other := options.against:
        runs["The other release"] = [*other, *fit, "other"], [*other, "predict", "other"]

    print("| Rows | Run | Fit | Peak memory | Loss | Predicting as many rows |")
    print("| ---: | --- | ---: | ---: | ---: | ---: |")
    for n_rows in (100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            rows[:TEST_ROWS].write_csv(folder / "test.csv")
            rows[TEST_ROWS:][:n_rows].write_csv(folder / "train.csv")
            turns = [
                [measure(command, folder) for command, _ in runs.values()]
                for _ in range(options.repeats)
            ]
            for (title, (_, predict)), own in zip(
                runs.items(), zip(*turns, strict=True), strict=True
            ):
                start = predict or [sys.executable, "-c", PREDICT]
                rest = ["--out", "answers.csv", "--force", "--quiet"] if predict else []
                predicting = measure([*start, "train.csv", *rest], folder)[0]
                measure([*start, "test.csv", *rest], folder)
                answers = pl.read_csv(folder / "answers.csv").to_series(-1)
                loss = 1 - roc_auc_score(rows["y"][:TEST_ROWS], answers)
                seconds, peak = map(median, zip(*own, strict=True))
                print(
                    f"| {n_rows:,} | {title} | {seconds:.1f} s | {peak:,.0f} MB | {loss:.4f} "
                    f"| {predicting:.1f} s |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
