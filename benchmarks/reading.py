"""Time and peak memory of reading: `python -m benchmarks.reading [--scale 0.01]`.

Each run has a process of its own, so that its peak memory is its own too. Needs Linux or macOS.
"""

import argparse
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl

from tenfold.tables.conform import conform_batches
from tenfold.tables.reading import read, read_table

CHUNK_ROWS = 50_000
GOAL = 3.0


def random_rows(count: int, seed: int) -> pl.DataFrame:
    """Twelve columns: seven of decimals, one with gaps, two of integers, two categories, a date."""
    rng = np.random.default_rng(seed)
    columns = {f"x{n}": rng.normal(size=count).round(6) for n in range(7)}
    columns["x6"][rng.random(count) < 0.05] = np.nan
    return pl.DataFrame(
        {
            **columns,
            "visits": rng.poisson(4, count),
            "income": rng.integers(10_000, 200_000, count),
            "region": rng.choice(["north", "south", "east", "west"], count),
            "day": np.datetime64("2020-01-01") + rng.integers(1500, size=count),
            "label": rng.choice(["yes", "no"], count),
        },
        nan_to_null=True,
    )


def write_csv(path: Path, rows: float = np.inf, size: float = np.inf) -> None:
    with path.open("wb") as file:
        written = 0
        while written < rows and file.tell() < size:
            count = int(min(CHUNK_ROWS, rows - written))
            random_rows(count, seed=written).write_csv(file, include_header=not written)
            written += count


def streamed(path: Path) -> tuple[int, float]:
    columns = list(read(random_rows(1000, seed=0)).columns.values())
    parts = [_digest(batch.frame) for batch in conform_batches(path, columns)]
    return sum(rows for rows, _ in parts), sum(total for _, total in parts)


def _digest(frame: pl.DataFrame) -> tuple[int, float]:
    return frame.height, float(frame["income"].sum()) + float(frame["x6"].sum())


READERS = {
    "tenfold": lambda path: _digest(read_table(path)),
    "streamed": streamed,
    "polars": lambda path: _digest(pl.read_csv(path)),
}


def run(reader: str, path: Path, warm_up: Path) -> tuple[float, float, tuple[int, float]]:
    READERS[reader](warm_up)
    start = time.perf_counter()
    digest = READERS[reader](path)
    seconds = time.perf_counter() - start
    unit = 1 if sys.platform == "darwin" else 1024
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit, digest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="shrink every file by this factor")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    scale = options.scale

    print("| Rows | File | read_table | polars.read_csv | Ratio | Streamed for predict |")
    print("| --- " * 6 + "|")
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh,
    ):
        path, warm_up = Path(folder, "table.csv"), Path(folder, "small.csv")
        write_csv(warm_up, rows=1000)
        for extent in ({"rows": 5e5 * scale}, {"rows": 5e6 * scale}, {"size": 1e9 * scale}):
            write_csv(path, **extent)
            runs = {name: [] for name in READERS}
            for name in [*READERS] * options.repeats:
                runs[name].append(fresh.submit(run, name, path, warm_up).result())
            digests = [digest for results in runs.values() for *_, digest in results]
            np.testing.assert_allclose(digests, [digests[0]] * len(digests), rtol=1e-12)
            seconds = {name: median(r[0] for r in results) for name, results in runs.items()}
            cost = {
                name: f"{seconds[name]:.2f} s, {max(r[1] for r in results) / 1e6:,.0f} MB"
                for name, results in runs.items()
            }
            print(
                f"| {digests[0][0]:,} | {path.stat().st_size / 1e6:,.0f} MB | {cost['tenfold']} | "
                f"{cost['polars']} | {seconds['tenfold'] / seconds['polars']:.1f}x | "
                f"{cost['streamed']} |"
            )
    print(f"\nThe goal for the largest file is a ratio of at most {GOAL:g}.")


if __name__ == "__main__":
    main()
