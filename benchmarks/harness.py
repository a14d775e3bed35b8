"""Times us and the peers in turn, and checks in the same run that the answers agree."""

import time
import tracemalloc
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any

import numpy as np

from benchmarks.data import Data

WARM_UP_ROWS = 1500

# Takes X and y, does the timed work, and returns whatever the check needs.
Contender = Callable[[Any, Any], Any]
# Takes our result, a peer's, X and y. Returns whether they agree, and the evidence in a few words.
Check = Callable[[Any, Any, Any, Any], tuple[bool, str]]


@dataclass(frozen=True)
class Row:
    """One workload. `goal` is the ratio to reach against the first peer on the first data set."""

    name: str
    goal: float
    data: Sequence[Data]
    ours: Contender
    peers: Mapping[str, Contender]
    check: Check


def same_search_scores(tolerance: float) -> Check:
    """Two fitted searches give every candidate the same mean score."""

    def check(ours: Any, peer: Any, X: Any, y: Any) -> tuple[bool, str]:
        gaps = ours.cv_results_["mean_test_score"] - peer.cv_results_["mean_test_score"]
        gap = float(np.abs(gaps).max())
        return gap <= tolerance, f"scores within {gap:.0e}" if gap else "scores equal"

    return check


def measure(row: Row, data: Data, repeats: int) -> dict[str, Any]:
    X, y = data.load()
    contenders = {"tenfold": row.ours, **row.peers}
    warm_up = np.random.default_rng(0).permutation(len(y))[:WARM_UP_ROWS]
    for contender in contenders.values():
        contender(X[warm_up], y[warm_up])

    # Tracing slows the run, so memory has one of its own.
    tracemalloc.start()
    row.ours(X, y)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    results = {}
    for _ in range(repeats):
        for name, contender in contenders.items():
            # OpenMP and BLAS threads spin for a while after their work, on the next one's cores.
            time.sleep(0.2)
            start = time.perf_counter()
            results[name] = contender(X, y)
            seconds[name].append(time.perf_counter() - start)

    peers = {}
    for name in row.peers:
        ratios = np.divide(seconds[name], seconds["tenfold"])
        agrees, evidence = row.check(results["tenfold"], results[name], X, y)
        peers[name] = {
            "seconds": median(seconds[name]),
            "ratio": median(seconds[name]) / median(seconds["tenfold"]),
            "spread": [float(ratios.min()), float(ratios.max())],
            "agrees": bool(agrees),
            "evidence": evidence,
        }
    return {
        "row": row.name,
        "data": data.name,
        "goal": row.goal if data is row.data[0] else None,
        "seconds": median(seconds["tenfold"]),
        "peak_megabytes": peak_bytes / 1e6,
        "peers": peers,
    }
