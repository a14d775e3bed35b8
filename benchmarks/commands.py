"""Whole commands, each in a new process: `python -m benchmarks.commands [SECTION ...]`."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import polars as pl

from benchmarks.data import classification, public_file

TENFOLD = [sys.executable, "-m", "tenfold"]


def measure(command: list[str | Path], folder: Path, **variables: str) -> tuple[float, float]:
    """Return a command's seconds and its peak megabytes."""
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
    cache = {"NUMBA_CACHE_DIR": str(folder / "cache")}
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


def fit(folder: Path) -> None:
    print("| Rows of 30 numbers | `tenfold fit` | Peak memory |\n| ---: | ---: | ---: |")
    for n_rows in (100_000, 1_000_000):
        generated(n_rows).write_parquet(folder / "rows.parquet")
        seconds, peak = measure(
            [*TENFOLD, "fit", "rows.parquet", "--target", "y", "--quiet"], folder
        )
        print(f"| {n_rows:,} | {seconds:.0f} s | {peak:,.0f} MB |", flush=True)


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


def scaling(folder: Path) -> None:
    """Ten times the rows should cost ten times as much at most."""
    sizes, target = (2_000, 20_000, 200_000), ["--target", "y"]
    for n_rows in sizes:
        generated(n_rows).with_columns(pl.exclude("y").round(4)).write_csv(folder / f"{n_rows}.csv")
    print(f"| Command, on 30 numbers | {' | '.join(f'{n:,} rows' for n in sizes)} |")
    print("| --- | ---: | ---: | ---: |")
    for name in ("explore", "cluster", "reduce", "effects"):
        options = [*(["--by", "y"] if name == "cluster" else target), "--quiet"]
        runs = [measure([*TENFOLD, name, f"{n}.csv", *options], folder) for n in (sizes[0], *sizes)]
        print(
            f"| `{name}` | {' | '.join(f'{seconds:.1f} s' for seconds, _ in runs[1:])} |",
            flush=True,
        )


def main() -> None:
    sections = {"start": start, "fit": fit, "predict": predict, "scaling": scaling}
    for name in sys.argv[1:] or sections:
        with tempfile.TemporaryDirectory() as folder:
            sections[name](Path(folder))
        print()


if __name__ == "__main__":
    main()
