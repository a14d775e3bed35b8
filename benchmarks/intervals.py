"""How often the intervals of RMSE, MAE and R² hold the truth, under errors of several shapes.

Run `python -m benchmarks.intervals`. The signal is standard normal and the errors have variance 1.
"""

import argparse
from typing import Any

import numpy as np
from scipy import stats

from tenfold.metrics.estimates import estimate_scores

SHAPES = {
    "normal": stats.norm(),
    "Student's t, 5 degrees": stats.t(5),
    "Student's t, 3 degrees": stats.t(3),
    "lognormal, sigma 0.5": stats.lognorm(0.5),
    "lognormal, sigma 1": stats.lognorm(1),
}


def simulate(shape: Any, n_rows: int, n_sets: int) -> tuple[dict[str, float], float]:
    """Return each metric's share of intervals that hold the truth, and RMSE's median width."""
    rng, mean, spread = np.random.default_rng(n_rows), shape.mean(), shape.std()
    mae = 2 * shape.expect(lambda x: mean - x, ub=mean) / spread
    truths = {"rmse": 1.0, "mae": mae, "r2": 0.5}
    held, widths = dict.fromkeys(truths, 0.0), []
    for seed in range(n_sets):
        signal, errors = rng.normal(size=n_rows), (shape.rvs(n_rows, rng) - mean) / spread
        estimates = estimate_scores(signal + errors, signal, seed=seed)
        for name, truth in truths.items():
            held[name] += (
                estimates[name].score.low <= truth <= estimates[name].score.high
            ) / n_sets
        widths.append(estimates["rmse"].score.high - estimates["rmse"].score.low)
    return held, float(np.median(widths))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=500, help="test sets for each line")
    parser.add_argument("--rows", type=int, nargs="+", default=[75, 300, 2000])
    options = parser.parse_args()
    print("| Errors | Rows | RMSE | MAE | R² | Width of RMSE's |\n| --- |" + " ---: |" * 5)
    for title, shape in SHAPES.items():
        for n_rows in options.rows:
            held, width = simulate(shape, n_rows, options.sets)
            shares = " | ".join(f"{share:.1%}" for share in held.values())
            print(f"| {title} | {n_rows:,} | {shares} | {width:.2f} |", flush=True)


if __name__ == "__main__":
    main()
