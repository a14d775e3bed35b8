"""Does the verdict hold on real tables? `python -m benchmarks.verdicts`.

First, tables with entities, time order or neither go through `fit`, to see which get a second
score. Then subsamples of large tables are fitted, and the claim is set against the other rows.
"""

import argparse
import json
import warnings
from typing import Any

import numpy as np

import tenfold
from benchmarks.data import public_file

LARGE = {
    "panels/telco.csv.gz": "Churn",
    "suite/card_default.csv.gz": "default",
    "suite/elevators.csv.gz": "y",
    "california_housing.csv": "median_house_value",
}


def ways_reported(summary: dict[str, Any]) -> set[str]:
    ways = {"entities": summary["test_new_groups"], "time": summary["test_later"]}
    return {way for way, scores in ways.items() if scores}


def structures(folder: str) -> None:
    for entry in json.loads(public_file(f"{folder}/manifest.json").read_text()):
        reading = {} if entry.get("has_header", True) else {"header_row": 0}
        data = public_file(f"{folder}/{entry['file']}")
        study = tenfold.fit(data, entry["target"], drop=entry["drop"], effort="quick", **reading)
        reported = ", ".join(sorted(ways_reported(study.summary()))) or "none"
        print(f"| {entry['file']} | {entry.get('structure', 'none')} | {reported} |", flush=True)


def misses(name: str, n_rows: int, n_samples: int) -> tuple[list[float], list[bool]]:
    """Return how far each claim is from the truth, as a share of it, and whether it holds it."""
    frame = tenfold.read_table(public_file(name))
    gaps, held = [], []
    for seed in range(n_samples):
        rows = frame.sample(fraction=1, shuffle=True, seed=seed)
        study = tenfold.fit(rows[:n_rows], LARGE[name], seed=seed, split="random")
        claim = study.test[study.assessment.metric]
        truth = tenfold.evaluate(study, rows[n_rows:]).test[study.assessment.metric].value
        gaps.append(claim.value / truth - 1)
        held.append(claim.low <= truth <= claim.high)
    return gaps, held


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["panels", "suite", "samples"])
    parser.add_argument("--rows", type=int, default=4_000, help="in each subsample")
    parser.add_argument("--samples", type=int, default=10, help="of each large table")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    if arguments.part != "samples":
        print("| Table | Has | Reported |\n| --- | --- | --- |")
        structures(arguments.part)
        return
    print("| Table | Mean miss | Intervals that hold |\n| --- | ---: | ---: |")
    for name in LARGE:
        gaps, held = misses(name, arguments.rows, arguments.samples)
        print(f"| {name} | {np.mean(np.abs(gaps)):.2%} | {sum(held)} of {len(held)} |", flush=True)


if __name__ == "__main__":
    main()
