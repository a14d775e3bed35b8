"""`tenfold.effects`: do its intervals hold, and how fast is it? `python -m benchmarks.effects`."""

import argparse
import time
import tracemalloc
from collections import Counter
from collections.abc import Callable
from statistics import median
from typing import Any

import numpy as np
import polars as pl
import statsmodels.api as sm
from scipy.signal import lfilter
from scipy.special import expit
from scipy.stats import norm, poisson

import tenfold

Random = np.random.Generator
SLOPES = np.array([0.5, -0.3, 0.0])
N_ROWS, N_GROUPS = 480, 40
SERIES = [(365, 0), (365, 0.5), (365, 0.9), (365, 1), (2000, 0.9), (100, 0.9), (40, 0.8)]


def shared_noise(rng: Random, groups: np.ndarray) -> np.ndarray:
    """Standard normal, with a correlation of a half within each group."""
    return (rng.normal(size=groups.max() + 1)[groups] + rng.normal(size=len(groups))) / np.sqrt(2)


def independent(rng: Random, groups: np.ndarray) -> np.ndarray:
    return rng.normal(size=len(groups))


def with_noise(family: str, noise: Callable[[Random, np.ndarray], np.ndarray]) -> Callable:
    """Each row's outcome has the family's own distribution, however the rows go together."""

    def draw(rng: Random, linear: np.ndarray, X: np.ndarray, groups: np.ndarray) -> np.ndarray:
        z = noise(rng, groups)
        if family == "binomial":
            return norm.cdf(z) < expit(linear)
        return linear + z if family == "gaussian" else poisson.ppf(norm.cdf(z), np.exp(1 + linear))

    return draw


POISSON, GROUPED = {"family": "poisson"}, {"group": "site"}
# Each case is a draw of the outcome and the options to give.
CASES: dict[str, tuple[Callable, dict[str, Any]]] = {
    "linear": (with_noise("gaussian", independent), {}),
    "linear, variance rising": (lambda r, m, X, g: r.normal(m, np.exp(X[:, 0] / 2)), {}),
    "linear, variance wide at both ends": (lambda r, m, X, g: r.normal(m, np.abs(X[:, 0])), {}),
    "linear, clustered": (with_noise("gaussian", shared_noise), GROUPED),
    "logistic": (with_noise("binomial", independent), {}),
    "logistic, clustered": (with_noise("binomial", shared_noise), GROUPED),
    "logistic, sampling weights": (with_noise("binomial", independent), {"weights": "w"}),
    "Poisson": (with_noise("poisson", independent), POISSON),
    "Poisson, variance 3 times the mean": (
        lambda r, m, X, g: r.negative_binomial(np.exp(1 + m) / 2, 1 / 3),
        POISSON,
    ),
    "Poisson, negative binomial of size 2": (
        lambda r, m, X, g: r.poisson(np.exp(1 + m) * r.gamma(2, 0.5, len(m))),
        POISSON,
    ),
    "Poisson, clustered": (with_noise("poisson", shared_noise), POISSON | GROUPED),
}


def coverage(tables: int, n_groups: int) -> None:
    print(f"{'95% intervals that held':38}{'number':>8}{'yes/no':>8}{'by group':>9}  errors chosen")
    groups = np.arange(N_ROWS) % n_groups
    for name, (draw, options) in CASES.items():
        held, kinds = np.zeros(len(SLOPES)), Counter()
        for seed in range(tables):
            rng = np.random.default_rng(seed)
            by_group = rng.normal(size=n_groups)[groups]
            X = np.column_stack([rng.normal(size=N_ROWS), rng.random(N_ROWS) < 0.3, by_group])
            others = {"site": groups, "w": rng.lognormal(5, 0.7, N_ROWS)}
            frame = pl.DataFrame(X, schema=["a", "b", "c"]).with_columns(
                y=draw(rng, X @ SLOPES, X, groups),
                **{name: values for name, values in others.items() if name in options.values()},
            )
            found = tenfold.effects(frame, "y", jobs=1, **options)
            held += [
                t.low <= slope <= t.high for t, slope in zip(found.terms[1:], SLOPES, strict=True)
            ]
            kinds[found.errors] += 1
        print(f"{name:38}{''.join(f'{share:8.1%}' for share in held / tables)}   {dict(kinds)}")


def series(tables: int) -> None:
    print("Unrelated series with p < 0.05: by default, and with classical errors")
    for n_rows, correlation in SERIES:
        alarms = Counter()
        for seed in range(tables):
            shocks = np.random.default_rng(seed).normal(size=(2, n_rows + 200))
            x, y = lfilter([1], [1, -correlation], shocks)[:, -n_rows:]
            days = np.datetime64("2020-01-01") + np.arange(n_rows)
            frame = pl.DataFrame({"day": days, "x": x, "y": y})
            for errors in ("auto", "classical"):
                found = tenfold.effects(frame, "y", errors=errors, jobs=1)
                alarms[errors] += found.term("x").p_value < 0.05
        shares = " | ".join(f"{count / tables:.1%}" for count in alarms.values())
        print(f"| {n_rows:,} rows, correlation {correlation} | {shares} |")


def speed(n_rows: int, repeats: int) -> None:
    """We get a frame and do the whole job, checks included. statsmodels gets a design matrix."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 30))
    linear, design = X @ rng.normal(0, 0.15, 30), sm.add_constant(X)
    for family in ("gaussian", "binomial", "poisson"):
        y = with_noise(family, independent)(rng, linear, X, linear).astype(float)
        frame = pl.DataFrame(X).with_columns(y=y)

        def ours(frame: pl.DataFrame = frame, family: str = family) -> np.ndarray:
            terms = tenfold.effects(frame, "y", family=family).terms
            return np.array([(term.estimate, term.std_error) for term in terms])

        def theirs(y: np.ndarray = y, family: str = family) -> np.ndarray:
            fit = sm.GLM(y, design, getattr(sm.families, family.capitalize())()).fit()
            return np.column_stack([fit.params, fit.bse])

        tracemalloc.start()
        ours()
        peak = tracemalloc.get_traced_memory()[1] / X.nbytes
        tracemalloc.stop()
        runs = [[timed(work) for work in (ours, theirs)] for _ in range(repeats)]
        wall, cpu = ([median(run[i][clock] for run in runs) for i in (0, 1)] for clock in (0, 1))
        gap = np.abs(runs[0][0][2] / runs[0][1][2] - 1).max()
        print(
            f"{family:9} {wall[0]:5.2f} s against {wall[1]:5.2f} s: {wall[1] / wall[0]:4.1f}x "
            f"({cpu[1] / cpu[0]:.1f}x by CPU time), agreeing within {gap:.0e}; "
            f"peak memory {peak:.1f} times the table"
        )


def timed(work: Callable[[], np.ndarray]) -> tuple[float, float, np.ndarray]:
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    return time.perf_counter() - wall, time.process_time() - cpu, result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["coverage", "series", "speed"], nargs="?")
    parser.add_argument("--tables", type=int, default=400)
    parser.add_argument("--groups", type=int, default=N_GROUPS)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    if options.part in (None, "coverage"):
        coverage(options.tables, options.groups)
    if options.part in (None, "series"):
        series(options.tables)
    if options.part in (None, "speed"):
        speed(options.rows, options.repeats)


if __name__ == "__main__":
    main()
