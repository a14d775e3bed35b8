"""A ridge search over more rows than the workers can hold, and what a cluster costs on one machine.

Run with `python -m benchmarks.dask_search`. `--scale 0.05` is a quick trial, which proves nothing
about memory.
"""

import argparse
import resource
import time
from statistics import median

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster
from sklearn.datasets import make_classification
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tenfold

WORKERS = 2
WORKER_BYTES = 600_000_000
COLUMNS = 100
CHUNK_ROWS = 20_000
NOISE = 5.0


def beyond_memory(client: Client, scale: float) -> None:
    """The rows are drawn afresh, from one seed, on every pass; no process ever holds them all."""
    n_rows = int(scale * 3.2 * WORKERS * WORKER_BYTES / (8 * COLUMNS))
    rng, coef = da.random.default_rng(0), np.random.default_rng(0).normal(size=COLUMNS)
    X = rng.random((n_rows, COLUMNS), chunks=(CHUNK_ROWS, COLUMNS))
    y = X.map_blocks(np.dot, coef, drop_axis=1, dtype=float)
    y += rng.normal(scale=NOISE, size=n_rows, chunks=CHUNK_ROWS)
    search = tenfold.GridSearchCV(
        make_pipeline(StandardScaler(), tenfold.Ridge()),
        {"ridge__alpha": np.logspace(-2, 7, 30)},
        cv=KFold(10, shuffle=True, random_state=0),
        client=client,
    )
    search.fit(X[:2000], y[:2000])

    workers = set(client.nthreads())
    start = time.perf_counter()
    search.fit(X, y)
    seconds = time.perf_counter() - start

    peaks = client.run(lambda: 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    limit, signal = WORKERS * WORKER_BYTES, coef @ coef / 12
    scaler, ridge = search.best_estimator_
    # A uniform column has variance 1/12, which gives each coefficient this standard error.
    misses = np.abs(ridge.coef_ / scaler.scale_ - coef) / (NOISE * np.sqrt(12 / n_rows))
    print(f"Ridge, 30 alphas, 10 folds, {n_rows:,} x {COLUMNS}: {seconds:.1f} s")
    print(f"  data {X.nbytes / 1e9:.2f} GB, {X.nbytes / limit:.1f} times the workers' limit")
    print(f"  largest worker {max(peaks.values()) / 1e6:.0f} MB of {WORKER_BYTES / 1e6:.0f} MB")
    print(f"  R2 {search.best_score_:.4f}; the true model's is {signal / (signal + NOISE**2):.4f}")
    print(f"  coefficients within {misses.max():.1f} standard errors of the true ones")
    if set(peaks) != workers or misses.max() > 5:
        raise SystemExit("A worker was restarted, or the answer is wrong.")


def overhead(client: Client, scale: float) -> None:
    workloads = {
        "kNN, 25 values of k": (
            10_000,
            tenfold.KNeighborsClassifier(),
            {"n_neighbors": range(1, 50, 2)},
        ),
        "RBF SVC, 5 C by 4 gammas": (
            3_000,
            tenfold.SVC(),
            {"C": np.logspace(-1, 3, 5), "gamma": np.logspace(-3, -1, 4)},
        ),
    }
    print(f"{WORKERS} threads against {WORKERS} worker processes, 10 folds, median of 3")
    for name, (n_rows, learner, grid) in workloads.items():
        n_rows = max(200, int(scale * n_rows))
        X, y = make_classification(n_rows, 30, n_informative=12, random_state=0)
        X = StandardScaler().fit_transform(X)
        searches = [
            tenfold.GridSearchCV(learner, grid, cv=10, refit=False, **where)
            for where in ({"n_jobs": WORKERS}, {"client": client})
        ]
        # The first round loads the kernels.
        rounds = [[seconds_to_fit(search, X, y) for search in searches] for _ in range(4)][1:]
        local, remote = map(median, zip(*rounds, strict=True))
        print(f"  {name}, {n_rows:,} rows: {local:.2f} s against {remote:.2f} s")
        if not np.array_equal(*(search.cv_results_["mean_test_score"] for search in searches)):
            raise SystemExit("The cluster's scores differ from the local ones.")


def seconds_to_fit(search: tenfold.GridSearchCV, X: np.ndarray, y: np.ndarray) -> float:
    start = time.perf_counter()
    search.fit(X, y)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="share of the full row counts")
    scale = parser.parse_args().scale
    cluster = LocalCluster(
        n_workers=WORKERS,
        threads_per_worker=1,
        memory_limit=WORKER_BYTES,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
    )
    with cluster, Client(cluster, set_as_default=False) as client:
        beyond_memory(client, scale)
        overhead(client, scale)


if __name__ == "__main__":
    main()
