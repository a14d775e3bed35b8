"""Whole commands, each in a new process: `python -m benchmarks.commands [SECTION ...]`."""

import compileall
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median
from timeit import repeat, timeit

import duckdb
import numpy as np
import pandas as pd
import polars as pl
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import tenfold
from benchmarks.data import classification, public_file

TENFOLD = [sys.executable, "-m", "tenfold"]


def measure(command: list[str | Path], folder: Path, **variables: str) -> tuple[float, float]:
    """Return a command's seconds and its peak megabytes."""
    # Installing compiles the peers' modules, whereas a checkout may have no bytecode.
    compileall.compile_dir(Path(tenfold.__file__).parent, quiet=1)
    # A child starts with its parent's peak, so a small go-between starts the command.
    between = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    environment = {**os.environ, **variables}
    printed = subprocess.check_output(
        [sys.executable, "-c", between, *command], cwd=folder, env=environment
    )
    seconds, peak = map(float, printed.split())
    return seconds, peak / (1e6 if sys.platform == "darwin" else 1e3)


def generated(n_rows: int) -> pl.DataFrame:
    X, y = classification(n_rows).load()
    return pl.DataFrame(X).with_columns(y=y)


def start(folder: Path) -> None:
    fit = [*TENFOLD, "fit", public_file("wdbc.data").resolve(), "--target", "column_2", "--quiet"]
    # Compiled code is read wherever it is found, so the first run needs a package without any.
    fresh = folder / "fresh"
    package = Path(tenfold.__file__).parent
    shutil.copytree(package, fresh / "tenfold", ignore=shutil.ignore_patterns("kernels-*"))
    compileall.compile_dir(fresh, quiet=1)
    cache = {"PYTHONPATH": str(fresh), "XDG_CACHE_HOME": str(folder), "NUMBA_CACHE_DIR": ""}
    first, _ = measure(fit, folder, **cache)
    commands = {
        "`import sklearn.ensemble`": [sys.executable, "-c", "import sklearn.ensemble"],
        "`tenfold --help`": [*TENFOLD, "--help"],
        "`tenfold fit` on breast cancer, with its report": fit,
    }
    turns = [[measure(c, folder, **cache)[0] for c in commands.values()] for _ in range(5)]
    seconds = dict(zip(commands, map(median, zip(*turns, strict=True)), strict=True))
    seconds["The same, first run after installing (timed once)"] = first
    print("| Command | Seconds | Over the import |\n| --- | ---: | ---: |")
    for title, value in seconds.items():
        print(f"| {title} | {value:.2f} | {value / next(iter(seconds.values())):.1f}x |")


def awkward_tables() -> dict[str, pl.DataFrame]:
    rng = np.random.default_rng(0)
    labels = np.arange(10_000) % 500
    points = rng.normal(size=(500, 20))[labels] + 0.7 * rng.normal(size=(10_000, 20))
    genes = rng.normal(size=(300, 20_000)).round(3)
    is_ill = genes[:, :10].sum(axis=1) + rng.normal(size=300) > 0
    # A third of a text's words are its class's own, and the others follow Zipf's law.
    topics = np.arange(10_000) % 77
    own = rng.integers(50, 3_000, (77, 12))[topics[:, None], rng.integers(12, size=(10_000, 12))]
    words = np.where(rng.random(own.shape) < 0.3, own, rng.zipf(1.3, own.shape) % 3_000)
    spellings = np.array(["".join(rng.choice([*"aeioubcdlmnprst"], 6)) for _ in range(3_000)])
    texts = [" ".join(row) for row in spellings[words]]
    return {
        "500 classes of 20 rows": pl.DataFrame(points).with_columns(y="c" + labels.astype(str)),
        "300 rows of 20,000 numbers": pl.DataFrame(genes).with_columns(y=is_ill),
        "10,000 texts of 77 classes": pl.DataFrame({"text": texts, "y": "c" + topics.astype(str)}),
    }


def awkward(folder: Path) -> None:
    print("| Table | `fit --effort quick` | Peak memory |\n| --- | ---: | ---: |")
    for title, table in awkward_tables().items():
        table.write_csv(folder / "rows.csv")
        options = ["--target", "y", "--effort", "quick", "--quiet"]
        seconds, peak = measure([*TENFOLD, "fit", "rows.csv", *options], folder)
        print(f"| {title} | {seconds:.0f} s | {peak:,.0f} MB |", flush=True)


def predict(folder: Path) -> None:
    million = generated(1_000_000).select(pl.nth(range(8)).round(4), "y")
    million[:2_000].write_csv(folder / "train.csv")
    training = ["fit", "train.csv", "--target", "y", "--models", "linear", "--effort", "quick"]
    measure([*TENFOLD, *training, "--out", "model", "--quiet"], folder)
    print("| Rows of 8 numbers | Format | `tenfold predict` | Peak memory |")
    print("| ---: | --- | ---: | ---: |")
    for form in ("csv", "parquet"):
        for millions in (1, 10):
            getattr(pl.concat([million] * millions), f"write_{form}")(folder / f"new.{form}")
            arguments = ["model", f"new.{form}", "--out", f"answers.{form}", "--force", "--quiet"]
            seconds, peak = measure([*TENFOLD, "predict", *arguments], folder)
            print(
                f"| {millions * 10**6:,} | {form} | {seconds:.1f} s | {peak:,.0f} MB |", flush=True
            )


def light(folder: Path) -> None:
    titanic = public_file("titanic_train.csv").resolve()
    measure([*TENFOLD, "fit", titanic, "--target", "Survived", "--out", "model", "--quiet"], folder)
    commands = (
        [sys.executable, "-c", "import numpy, polars"],
        [*TENFOLD, "predict", "model", titanic, "--quiet"],
    )
    turns = [[measure(command, folder)[0] for command in commands] for _ in range(8)]
    imports, whole = map(median, zip(*turns[1:], strict=True))
    peer, ours = _one_record(pl.read_csv(titanic))
    print("| What | Time | Against | Ratio |\n| --- | ---: | --- | ---: |")
    print(
        f"| `tenfold predict` on Titanic | {whole:.2f} s | `import numpy, polars`, {imports:.2f} s "
        f"| {whole / imports:.1f} times as long |"
    )
    print(
        f"| One record through a linear model | {1e6 * ours:,.0f} µs | scikit-learn, "
        f"{1e6 * peer:,.0f} µs | {peer / ours:.0f}x sooner |"
    )


def _one_record(passengers: pl.DataFrame) -> tuple[float, float]:
    """Return the seconds of scikit-learn on a ready one-row frame, and of ours on a dict."""
    numbers, levels = ["Pclass", "Age", "SibSp", "Parch", "Fare"], ["Sex", "Embarked"]
    rows = passengers.select(*numbers, *levels, "Survived")
    model = tenfold.fit(rows, "Survived", models=["linear"], effort="quick").model
    scaled = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    encoder = make_column_transformer((scaled, numbers), (OneHotEncoder(), levels))
    frame = pd.DataFrame(rows.drop("Survived").to_dict(as_series=False))
    peer = make_pipeline(encoder, LogisticRegression()).fit(frame, rows["Survived"])
    assert (
        np.corrcoef(peer.predict_proba(frame)[:, 1], model.predict_proba(rows)[:, 1])[0, 1] > 0.95
    )
    record, one_row = rows.drop("Survived").row(0, named=True), frame[:1]
    calls = (lambda: peer.predict_proba(one_row)), (lambda: model.predict_proba(record))
    turns = [[timeit(call, number=50) / 50 for call in calls] for _ in range(8)]
    theirs, ours = map(median, zip(*turns[1:], strict=True))
    return theirs, ours


def classes(folder: Path) -> None:
    rng = np.random.default_rng(0)
    centres, labels = 3 * rng.normal(size=(500, 8)), np.arange(200_000) % 500
    rows = pl.DataFrame((centres[labels] + rng.normal(size=(len(labels), 8))).round(3))
    training = rows[:5_000].with_columns(y=np.char.add("c", labels[:5_000].astype(str)))
    tenfold.fit(training, "y", models=["bayes"], effort="quick").model.save(folder / "model")
    print("| Rows, of 500 classes | Written | `tenfold predict` | Peak memory |")
    print("| ---: | --- | ---: | ---: |")
    for n_rows in (20_000, 200_000):
        rows[:n_rows].write_csv(folder / "new.csv")
        for options in ("--out all.csv", "--out all.parquet", "--out top.csv --top 3"):
            command = [*TENFOLD, "predict", "model", "new.csv", "--force", "--quiet"]
            seconds, peak = measure([*command, *options.split()], folder)
            print(f"| {n_rows:,} | `{options}` | {seconds:.1f} s | {peak:,.0f} MB |", flush=True)


def scaling(folder: Path) -> None:
    """Ten times the rows should cost ten times as much at most."""
    sizes = 2_000, 20_000, 200_000
    for n_rows in sizes:
        generated(n_rows).with_columns(pl.exclude("y").round(4)).write_csv(folder / f"{n_rows}.csv")
    training = "fit 2000.csv --target y --models boosting --out model --quiet"
    measure([*TENFOLD, *training.split()], folder)
    print(f"| Command, on 30 numbers | {' | '.join(f'{n:,} rows' for n in sizes)} |")
    print("| --- | ---: | ---: | ---: |")
    for line in (
        "explore FILE --target y",
        "cluster FILE --by y",
        "reduce FILE --target y",
        "effects FILE --target y",
        "evaluate model FILE",
        "drift model FILE",
        "predict model FILE --reasons 3",
    ):
        commands = ([*TENFOLD, *line.replace("FILE", f"{n}.csv").split(), "--quiet"] for n in sizes)
        seconds = [measure(command, folder)[0] for command in commands]
        print(f"| `{line}` | {' | '.join(f'{own:.1f} s' for own in seconds)} |", flush=True)


def databases(folder: Path) -> None:
    """Set the same rows in a database against a CSV file, by the command and in Python."""
    print("| Rows of 30 numbers | Source | `fit --models linear` | `predict` | `read_table` |")
    print("| ---: | --- | ---: | ---: | ---: |")
    for n_rows in (2_000, 200_000):
        rows = generated(n_rows).with_columns(pl.exclude("y").round(4))
        rows.write_csv(folder / f"{n_rows}.csv")
        with closing(sqlite3.connect(folder / f"{n_rows}.sqlite")) as connection:
            pd.DataFrame(rows.to_dict(as_series=False)).to_sql("rows", connection, index=False)
        with duckdb.connect(folder / f"{n_rows}.duckdb") as connection:
            connection.execute(
                "CREATE TABLE rows AS FROM read_csv(?)", [f"{folder / str(n_rows)}.csv"]
            )
        for form in ("csv", "sqlite", "duckdb"):
            source = f"{n_rows}.{form}"
            into = "" if form == "csv" else "--into answers"
            lines = (
                f"fit {source} --target y --models linear --effort quick --out model --force",
                f"predict model {source} --out answers{n_rows}.{form} {into}",
            )
            seconds = [measure([*TENFOLD, *own.split(), "--quiet"], folder)[0] for own in lines]
            seconds.append(
                min(repeat(partial(tenfold.read_table, folder / source), number=1, repeat=2))
            )
            print(f"| {n_rows:,} | {form} | {' | '.join(f'{own:.2f} s' for own in seconds)} |")


def texts(folder: Path) -> None:
    tables = {
        "7,000 rows of 30 numbers": generated(7_000),
        "7,000 texts of 77 classes": awkward_tables()["10,000 texts of 77 classes"][:7_000],
    }
    print("| Table | `tenfold fit` |\n| --- | ---: |")
    for title, table in tables.items():
        table.write_csv(folder / "rows.csv")
        seconds, _ = measure([*TENFOLD, "fit", "rows.csv", "--target", "y", "--quiet"], folder)
        print(f"| {title} | {seconds:.1f} s |", flush=True)


def main() -> None:
    sections = {
        "start": start,
        "texts": texts,
        "databases": databases,
        "awkward": awkward,
        "predict": predict,
        "light": light,
        "classes": classes,
        "scaling": scaling,
    }
    for name in sys.argv[1:] or sections:
        with tempfile.TemporaryDirectory() as folder:
            sections[name](Path(folder))
        print()


if __name__ == "__main__":
    main()
