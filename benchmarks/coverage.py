"""Do the 95% intervals hold, and is noise called a success? `python -m benchmarks.coverage`.

Each simulated table goes through `tenfold.fit` whole. The model that was tested is then scored on
many fresh rows from the same source, which stands for its true score.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

import tenfold

FRESH_ROWS = 20_000
Draw = Callable[[np.random.Generator, int, float], pl.DataFrame]


def _table(X: np.ndarray, y: np.ndarray) -> pl.DataFrame:
    return pl.DataFrame(X).with_columns(y=y)


def _latent(rng: np.random.Generator, n_rows: int, signal: float) -> tuple[np.ndarray, np.ndarray]:
    """Six columns, and a standard normal score of which they explain `signal` to 1."""
    X = rng.normal(size=(n_rows, 6))
    score = signal * X[:, :4].sum(axis=1) / 2 + rng.normal(size=n_rows)
    return X, score / np.hypot(signal, 1)


def classes(*cuts: float) -> Draw:
    def draw(rng: np.random.Generator, n_rows: int, signal: float) -> pl.DataFrame:
        X, score = _latent(rng, n_rows, signal)
        return _table(X, np.digitize(score, cuts))

    return draw


def numbers(rng: np.random.Generator, n_rows: int, signal: float) -> pl.DataFrame:
    return _table(*_latent(rng, n_rows, signal))


def skewed(rng: np.random.Generator, n_rows: int, signal: float) -> pl.DataFrame:
    X, score = _latent(rng, n_rows, signal)
    return _table(X, np.exp(score / 2))


def separated(rng: np.random.Generator, n_rows: int, signal: float) -> pl.DataFrame:
    y = rng.integers(0, 2, n_rows)
    return _table(rng.normal(size=(n_rows, 6)) + 1.3 * signal * y[:, None], y)


def copies(rng: np.random.Generator, n_rows: int, signal: float) -> pl.DataFrame:
    originals = classes(0)(rng, n_rows // 3, signal)
    return originals[np.repeat(np.arange(originals.height), rng.integers(1, 6, originals.height))]


def groups(rng: np.random.Generator, n_rows: int, signal: float) -> pl.DataFrame:
    X, score = _latent(rng, n_rows // 5, signal)
    patient = np.repeat(np.arange(len(X)), rng.integers(2, 9, len(X)))
    visits = X[patient] + 0.2 * rng.normal(size=(len(patient), 6))
    y = score[patient] + 0.2 * rng.normal(size=len(patient)) > 0
    return _table(visits, y.astype(int)).with_columns(patient=patient)


@dataclass(frozen=True)
class Scenario:
    name: str
    draw: Draw
    n_rows: int
    group: str | None = None


SCENARIOS = [
    Scenario("two classes", classes(0), 300),
    Scenario("three classes", classes(-0.5, 0.5), 300),
    Scenario("rare class (5%)", classes(1.645), 800),
    Scenario("near-perfect", separated, 400),
    Scenario("copies", copies, 600),
    Scenario("groups", groups, 600, "patient"),
    Scenario("numbers", numbers, 300),
    Scenario("skewed numbers", skewed, 300),
]


def simulate(scenario: Scenario, signal: float, seed: int, **options: Any) -> tuple[Any, Any]:
    rng = np.random.default_rng([seed, SCENARIOS.index(scenario), int(signal > 0)])
    table = scenario.draw(rng, scenario.n_rows, signal)
    study = tenfold.fit(table, "y", group=scenario.group, seed=seed, **options)
    return study, scenario.draw(rng, FRESH_ROWS, signal)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--tables", type=int, default=50, help="of each kind, with and without signal"
    )
    parser.add_argument("--models", default="linear,bayes,knn,tree,blend")
    arguments = parser.parse_args()
    options = {"models": arguments.models, "effort": "quick"}

    print("| Tables | Main metric covered | All metrics covered | Noise called a success |")
    print("| --- | ---: | ---: | ---: |")
    totals: list[list[bool]] = [[], [], []]
    by_metric = defaultdict(list)
    for scenario in SCENARIOS:
        main_covered, covered, successes = [], [], []
        for seed in range(arguments.tables):
            study, fresh = simulate(scenario, 1.5, seed, **options)
            for metric, truth in tenfold.evaluate(study.tested_model, fresh).test.items():
                covered.append(study.test[metric].low <= truth.value <= study.test[metric].high)
                by_metric[metric].append(covered[-1])
            main_covered.append(by_metric[study.assessment.metric][-1])
            successes.append(simulate(scenario, 0, seed, **options)[0].assessment.beats_baseline)
        print_line(scenario.name, [main_covered, covered, successes])
        for total, part in zip(totals, (main_covered, covered, successes), strict=True):
            total += part
    print_line("**All**", totals)
    print("\n" + ", ".join(f"{metric} {np.mean(hits):.1%}" for metric, hits in by_metric.items()))


def print_line(name: str, outcomes: list[list[bool]]) -> None:
    shares = " | ".join(f"{np.mean(part):.1%}" for part in outcomes)
    print(f"| {name} ({len(outcomes[0])}) | {shares} |", flush=True)


if __name__ == "__main__":
    main()
