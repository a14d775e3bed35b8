"""Do the 95% intervals hold, and is noise called a success? `python -m benchmarks.coverage`.

Each simulated table goes through `tenfold.fit` with its defaults. The model that was tested is then
scored on many fresh rows of the kind that it will meet, which stands for its true score.
"""

import argparse
import warnings
import zlib
from collections.abc import Callable, Iterable
from datetime import date
from typing import Any

import numpy as np
import polars as pl
from joblib import Parallel, delayed

import tenfold

FRESH_ROWS = 30_000
SIGNAL = 1.5
Draw = Callable[[np.random.Generator, int, float], pl.DataFrame]
Source = Callable[[np.random.Generator, float], tuple[pl.DataFrame, pl.DataFrame]]


def _table(X: np.ndarray, y: np.ndarray) -> pl.DataFrame:
    return pl.DataFrame(X).with_columns(y=y)


def _latent(rng: np.random.Generator, n_rows: int, signal: float) -> tuple[np.ndarray, np.ndarray]:
    """Six columns, and a standard normal score of which they explain `signal` to 1."""
    X = rng.normal(size=(n_rows, 6))
    score = signal * X[:, :4].sum(axis=1) / 2 + rng.normal(size=n_rows)
    return X, score / np.hypot(signal, 1)


def of_score(target: Callable[[np.ndarray], np.ndarray]) -> Draw:
    def draw(rng: np.random.Generator, n_rows: int, signal: float) -> pl.DataFrame:
        X, score = _latent(rng, n_rows, signal)
        return _table(X, target(score))

    return draw


def classes(*cuts: float) -> Draw:
    return of_score(lambda score: np.digitize(score, cuts))


def counts(rng: np.random.Generator, n_rows: int, signal: float) -> pl.DataFrame:
    X, score = _latent(rng, n_rows, signal)
    return _table(X, rng.poisson(2 * np.exp(score / 2)))


def separated(rng: np.random.Generator, n_rows: int, signal: float) -> pl.DataFrame:
    y = rng.integers(0, 2, n_rows)
    return _table(rng.normal(size=(n_rows, 6)) + 1.3 * signal * y[:, None], y)


def copies(rng: np.random.Generator, n_rows: int, signal: float) -> pl.DataFrame:
    originals = classes(0)(rng, n_rows // 3, signal)
    return originals[np.repeat(np.arange(originals.height), rng.integers(1, 6, originals.height))]


def entities(rng: np.random.Generator, n_rows: int, signal: float) -> pl.DataFrame:
    """Visits of people with one outcome each, under a column whose name gives nothing away."""
    X, score = _latent(rng, n_rows // 5, signal)
    person = np.repeat(np.arange(len(X)), rng.integers(2, 9, len(X)))
    visits = X[person] + 0.2 * rng.normal(size=(len(person), 6))
    names = rng.integers(10**9, size=len(X))[person]
    return _table(visits, (score[person] > 0).astype(int)).with_columns(
        who=pl.Series([f"w{name}" for name in names])
    )


def alike(draw: Draw, fewest: int, most: int | None = None) -> Source:
    def source(rng: np.random.Generator, signal: float) -> tuple[pl.DataFrame, pl.DataFrame]:
        n_rows = int(rng.integers(fewest, (most or fewest) + 1))
        return draw(rng, n_rows, signal), draw(rng, FRESH_ROWS, signal)

    return source


def many_levels(rng: np.random.Generator, signal: float) -> tuple[pl.DataFrame, pl.DataFrame]:
    effects, shares = rng.normal(size=200), 1 / np.arange(5, 205)

    def draw(rng: np.random.Generator, n_rows: int, signal: float) -> pl.DataFrame:
        X, score = _latent(rng, n_rows, signal)
        level = rng.choice(len(effects), n_rows, p=shares / shares.sum())
        table = _table(X, score + signal / 2 * effects[level])
        return table.with_columns(product=pl.Series([f"p{own}" for own in level]))

    return alike(draw, 1_200)(rng, signal)


def trend(rng: np.random.Generator, signal: float) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Daily rows on a bent trend. The fresh rows are other ways that the last quarter could go."""
    n_days, bend = 600, rng.uniform(1.5, 2.5)

    def on(days: np.ndarray) -> pl.DataFrame:
        X, score = _latent(rng, len(days), signal)
        table = _table(X, score + 3 * signal * (days / n_days) ** bend)
        return table.with_columns(day=np.datetime64(date(2020, 1, 1)) + days)

    return on(np.arange(n_days)), on(rng.integers(n_days * 3 // 4, n_days, FRESH_ROWS))


def panel(n_firms: int, n_years: int, *, are_new: bool) -> Source:
    """Firms with levels of their own. The fresh rows are of the same firms, or of new ones."""

    def source(rng: np.random.Generator, signal: float) -> tuple[pl.DataFrame, pl.DataFrame]:
        levels = signal / 2 * rng.normal(size=FRESH_ROWS)

        def of(firms: np.ndarray) -> pl.DataFrame:
            X, score = _latent(rng, len(firms), signal)
            names = pl.Series([f"f{firm}" for firm in firms])
            return _table(X, score + levels[firms]).with_columns(firm=names)

        fresh = np.arange(n_firms, FRESH_ROWS) if are_new else np.arange(FRESH_ROWS) % n_firms
        return of(np.repeat(np.arange(n_firms), n_years)), of(fresh)

    return source


SOURCES = {
    "two classes, 100 to 300 rows": alike(classes(0), 100, 300),
    "three classes, 100 to 300 rows": alike(classes(-0.5, 0.5), 100, 300),
    "numbers, 100 to 300 rows": alike(of_score(lambda score: score), 100, 300),
    "skewed numbers": alike(of_score(lambda score: np.exp(score / 2)), 300),
    "counts": alike(counts, 400),
    "rare class (5%)": alike(classes(1.645), 1_200),
    "near-perfect": alike(separated, 300),
    "copies": alike(copies, 400),
    "repeated entities": alike(entities, 500),
    "200 levels": many_levels,
    "trend": trend,
    "known firms": panel(30, 12, are_new=False),
    "six named groups": panel(6, 40, are_new=True),
}
OPTIONS = {"six named groups": {"group": "firm"}}


def fitted(
    kind: str, seed: int, signal: float, **options: Any
) -> tuple[tenfold.Study, pl.DataFrame]:
    rng = np.random.default_rng([seed, zlib.crc32(kind.encode())])
    table, fresh = SOURCES[kind](rng, signal)
    return tenfold.fit(table, "y", seed=seed, jobs=1, **OPTIONS.get(kind, {}), **options), fresh


def coverage(kind: str, seed: int, **options: Any) -> tuple[bool, float]:
    """Return whether the main metric is covered, and what share of all are."""
    study, fresh = fitted(kind, seed, SIGNAL, **options)
    with warnings.catch_warnings(action="ignore"):
        truth = tenfold.evaluate(study.tested_model, fresh, jobs=1).test
    holds = {name: own.low <= truth[name].value <= own.high for name, own in study.test.items()}
    return holds[study.assessment.metric], float(np.mean(list(holds.values())))


def is_noise_a_success(kind: str, seed: int) -> bool:
    return fitted(kind, seed, 0)[0].assessment.beats_baseline


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="part of a kind's name")
    parser.add_argument("--tables", type=int, default=200, help="of each kind")
    parser.add_argument("--noise", type=int, default=30, help="tables of each kind with no signal")
    arguments = parser.parse_args()

    print("| Tables | Main metric covered | All metrics covered | Noise called a success |")
    print("| --- | ---: | ---: | ---: |")
    lines = []
    for kind in SOURCES:
        if arguments.pattern in kind:
            held = Parallel(-1)(delayed(coverage)(kind, s) for s in range(arguments.tables))
            wins = Parallel(-1)(
                delayed(is_noise_a_success)(kind, s) for s in range(arguments.noise)
            )
            lines.append([*np.mean(held, axis=0), np.mean(wins)])
            print_line(kind.capitalize(), lines[-1])
    print_line("**All**", np.mean(lines, axis=0))


def print_line(name: str, shares: Iterable[float]) -> None:
    print(f"| {name} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)


if __name__ == "__main__":
    main()
