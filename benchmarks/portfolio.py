"""Choose the candidates of `tenfold fit` by evidence: `python -m benchmarks.portfolio CACHE`.

Every entry of a large pool meets three folds of every table of the suite, and of a few generated
tables of kinds that the suite lacks. Its held-out answers and its seconds are kept in the folder
CACHE. Entries are then added one at a time, each the one that most improves the blend for its cost.
The choice is judged on tables that had no part in it, and `--write` stores it in the package.

Salinas and Erickson (2024), TabRepo: a large scale repository of tabular model evaluations.
"""

import argparse
import itertools
import json
import pickle
import runpy
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.data import public_file
from tenfold.results.progress import FindingLog, Progress
from tenfold.runtime.threads import using_threads
from tenfold.tables.options import ReadOptions
from tenfold.workflows.data.preparing import prepare
from tenfold.workflows.data.roles import Roles, read_with_roles
from tenfold.workflows.data.split import SplitRule, split_rows
from tenfold.workflows.selection import families
from tenfold.workflows.selection.blend import tune, weights_from_products
from tenfold.workflows.selection.leaderboard import is_small
from tenfold.workflows.selection.objective import Objective
from tenfold.workflows.selection.plan import Contest, Plan
from tenfold.workflows.selection.profile import TableProfile
from tenfold.workflows.selection.race import Track

Entry = dict[str, Any]
TASKS = {"numbers": "regression", "classes": "classification"}
# What 1% more time must gain, in percent of the loss. Each effort goes on from the one before.
PRICES = {"quick": 0.07, "normal": 0.02, "thorough": 0.0}
MOST_ENTRIES = {"quick": 8, "normal": 15, "thorough": 20}
LEAST_GAIN = 1e-4
# Whoever names one family wants it soon. Only the linear ones are cheap enough to have them all.
MOST_OF_A_FAMILY = 3
# A table's gain or loss counts less and less beyond this share, so that no one table chooses.
USUAL_GAIN = 0.02
# Starting, reading and the report always take these seconds. Two cores share the rest.
FIXED_SECONDS = 1.9
CORES = 1.7
MOST_ROWS = 9_000


def grid(recipe: str, **values: list[Any]) -> list[Entry]:
    settings = itertools.product(*values.values())
    return [{"recipe": recipe, **dict(zip(values, own, strict=True))} for own in settings]


def pool(kind: str) -> list[Entry]:
    is_numbers = kind == "numbers"
    targets = {"target": ["standard", "log"]} if is_numbers else {}
    scales = ["z", "robust"]
    entries = [
        *grid("plain", scale=scales, **targets),
        *grid("reduced", by=["the best columns", "principal components"]),
        *grid("curved", interactions=[False], scale=["robust"], **targets),
        *grid("curved", interactions=[True], scale=scales),
        *grid("tree", min_leaf=[2, 10]),
        *grid("knn", metric=["euclidean", "manhattan"]),
        *grid("exact_svm", sharpness=[0.1, 0.3, 1, 3]),
        *grid("centres", sharpness=[0.3, 1], passes=[0, 1, 2], pairs=[False]),
        *grid("forest", splitter=["best", "random"], features=[0.2, 0.5], min_split=[3]),
    ]
    boosting = grid(
        "boosting",
        leaves=[4, 8, 16],
        features=[0.3, 0.6],
        min_leaf=[2, 5, 20],
        rate=[0.04, 0.07],
        subsample=[0.5, 0.7],
        l2_regularization=[0.3, 5],
        splitter=["best", "random"],
        **({"plane": [False, True], "target": ["standard", "log", "rate"]} if is_numbers else {}),
    )
    boosting = [own for own in boosting if not (own.get("plane") and own["target"] == "rate")]
    drawn = np.random.default_rng(0).permutation(len(boosting))[: 28 if is_numbers else 18]
    entries += [boosting[place] for place in drawn]
    if is_numbers:
        return entries + grid("lasso", scale=scales) + grid("trimmed", scale=["z"])
    entries += grid("centres", sharpness=[0.5, 1, 2], passes=[0, 1], pairs=[True])
    return entries + grid("naive_bayes") + grid("adaboost", rounds=[48, 200])


def generated() -> dict[str, tuple[str, pd.DataFrame]]:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1_500, 400))
    a, b, c = X[:, :3].T
    noise = rng.normal(size=len(X))
    slips = 30 * (rng.random(len(X)) < 0.03) * rng.normal(size=len(X))
    line = X[:, :5].sum(axis=1)
    # Each of a few dozen amounts has an effect of its own, as prices and doses often do.
    X[:, -1] = (8 * X[:, -1]).round()
    coded = 2 * rng.normal(size=100)[X[:, -1].astype(int)]
    made = {
        "one curve": (150, range(1), np.sin(2 * a) + noise / 4),
        "steps and curves": (1_500, range(6), 3 * a + 2 * b**2 + 2 * np.sign(c) + noise / 3),
        "ripples": (400, range(4), np.cos(2 * np.linalg.norm(X[:, :4], axis=1)) + noise / 10),
        "products": (600, range(4), a * b + c + noise / 2),
        "wrong targets": (400, range(8), line + noise / 2 + slips),
        "few causes": (150, range(200), line + noise),
        "counts": (1_500, range(6), rng.poisson(np.exp(a / 2 + b * (c > 0) - 0.5)).astype(float)),
        "genes": (150, range(400), line + noise > 0),
        "coded amounts": (1_500, [0, 1, -1], coded + b + noise / 2 > 0),
        "ring": (400, range(3), a**2 + b**2 + noise / 3 > 1.5),
        "plane": (300, range(10), line + noise > 0),
    }
    return {
        name: (
            "classes" if y.dtype == bool else "numbers",
            pd.DataFrame(X[:n_rows, columns]).add_prefix("x").assign(target=y[:n_rows]),
        )
        for name, (n_rows, columns, y) in made.items()
    }


def tables() -> dict[str, tuple[str, pd.DataFrame]]:
    suite = public_file("suite/manifest.json").parent
    protocol = runpy.run_path(str(suite / "protocol.py"))
    kinds = {task: kind for kind, task in TASKS.items()}
    real = {
        entry["file"].removesuffix(".csv.gz"): (
            kinds[entry["task"]],
            pd.concat(protocol["split"](suite, entry), ignore_index=True)[:MOST_ROWS],
        )
        for entry in protocol["entries"](suite)
    }
    return {**real, **generated()}


def fill_cache(folder: Path, name: str, table: tuple[str, pd.DataFrame]) -> None:
    """Run the pool's entries that the cache lacks, as `fit` would screen and finish them."""
    kind, frame = table
    path = folder / f"{name}.pickle"
    cache = pickle.loads(path.read_bytes()) if path.exists() else {}
    missing = [entry for entry in pool(kind) if str(entry) not in cache]
    if not missing:
        return
    warnings.simplefilter("ignore")
    with using_threads(1):
        read = read_with_roles(frame, Roles.of("target", None, None), ReadOptions(), TASKS[kind])
        split = split_rows(
            prepare(*read, 0, FindingLog(Progress())), None, SplitRule("random", None, 3)
        )
        rows = split.train
        objective = Objective.choose(rows, None, None)
        profile = TableProfile.of(rows, "normal", 1)
        track = Track(rows, split.folds, is_small(rows), Contest(objective, Plan()))
        cache["folds"] = [rows.y[valid] for _, valid in split.folds]
        for entry in missing:
            cache[str(entry)] = None
            if candidate := families.build(families.suited(entry, profile), profile):
                start = time.process_time()
                screened = track.screen(candidate)
                middle = time.process_time()
                answers = tune(track.finish(screened), objective).answers.astype(np.float32)
                cache[str(entry)] = answers, middle - start, time.process_time() - middle
    path.write_bytes(pickle.dumps(cache))


class Evidence:
    """One table's cache, as the products of the entries' errors in each fold."""

    def __init__(self, path: Path, entries: list[Entry]) -> None:
        cache = pickle.loads(path.read_bytes())
        runs = [cache[str(entry)] for entry in entries]
        self.applies = np.array([run is not None for run in runs])
        usable = next(run for run in runs if run)
        answers, self.screening, self.finishing = map(
            np.array, zip(*(run or (usable[0], 0, 0) for run in runs), strict=True)
        )
        y = np.concatenate(cache["folds"])
        self.is_classes = answers.ndim == 3
        truth = y[:, None] == np.arange(answers.shape[2]) if self.is_classes else y
        errors = (answers - truth).reshape(len(entries), len(y), -1).astype(float)
        ends = np.cumsum([len(fold) for fold in cache["folds"]])[:-1]
        folds = [part.reshape(len(entries), -1) for part in np.split(errors, ends, axis=1)]
        self.products = np.array([fold @ fold.T for fold in folds]) / len(y)
        self.uncertainty = np.square(errors).sum(axis=2).std(axis=1) / np.sqrt(len(y))
        self.best = self.judge([list(np.flatnonzero(self.applies))])[0][0]

    def judge(self, sets: list[list[int]]) -> tuple[Any, Any]:
        """Return the logarithms of each set's loss and seconds, with weights from other folds."""
        members = np.array(sets)
        own = self.products[:, members[:, :, None], members[:, None, :]]
        others = own.sum(axis=0) - own
        totals = np.einsum("...ii->...i", others)
        totals += np.where(self.applies[members], 0, 1e6 * self.products.max())
        leaders = np.take_along_axis(members[None], totals.argmin(axis=2, keepdims=True), 2)
        weights = weights_from_products(others, self.uncertainty[leaders[..., 0]])
        squares = np.einsum("fsi,fsij,fsj->s", weights, own, weights)
        # As in the suite's own ratio, a floor keeps a nearly perfect classifier from ruling.
        losses = np.log(squares + 0.01) if self.is_classes else np.log(squares) / 2
        # A member is also fitted for the saved model and for the report.
        finishing = 2 * self.finishing[members] * (weights >= 0.1).mean(axis=0)
        seconds = FIXED_SECONDS + (self.screening[members] + finishing).sum(axis=1) / CORES
        return np.where(self.applies[members].any(axis=1), losses, np.inf), np.log(seconds)


def extend(
    chosen: list[int], offered: list[int], evidence: list[Evidence], price: float, most: int
) -> list[int]:
    def costs(sets: list[list[int]]) -> Any:
        total = 0.0
        for table in evidence:
            losses, seconds = table.judge(sets)
            total += USUAL_GAIN * np.arcsinh((losses - table.best) / USUAL_GAIN) + price * seconds
        return total / len(evidence)

    # One step that gains nothing may lead to others that do, so the way is followed to its end.
    best = chosen
    least = costs([chosen])[0] if chosen else np.inf
    while len(chosen) < most and (sets := [[*chosen, n] for n in offered if n not in chosen]):
        tried = costs(sets)
        chosen = sets[tried.argmin()]
        if tried.min() < least - LEAST_GAIN:
            best, least = chosen, tried.min()
    return best


def choose(entries: list[Entry], evidence: list[Evidence]) -> dict[str, list[int]]:
    of = [families.RECIPES[entry["recipe"]][0] for entry in entries]
    # A default model holds no training rows.
    offered = [place for place, family in enumerate(of) if family not in ("knn", "svm")]
    lists: dict[str, list[int]] = {}
    # The report shows a plain linear model's coefficients, for the target or its logarithm.
    plain = [place for place in offered if entries[place]["recipe"] == "plain"]
    first: list[int] = []
    for target in dict.fromkeys(entries[place].get("target") for place in plain):
        alike = [place for place in plain if entries[place].get("target") == target]
        first += extend([], alike, evidence, 0.0, 1)
    chosen = first
    for effort, price in PRICES.items():
        chosen = lists[effort] = extend(chosen, offered, evidence, price, MOST_ENTRIES[effort])
    for family in filter(of.__contains__, families.FAMILIES):
        own = [place for place, name in enumerate(of) if name == family]
        start, most = (first, len(own)) if family == "linear" else ([], MOST_OF_A_FAMILY)
        lists[family] = extend(start, own, evidence, PRICES["normal"], most)
    return lists


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    options.cache.mkdir(exist_ok=True)
    every = tables()
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as workers:
        list(workers.map(partial(fill_cache, options.cache), every, every.values()))

    portfolio = {}
    print("| Target | Effort | Entries | Loss over the whole pool's | On tables left out |")
    print("| --- | --- | ---: | ---: | ---: |")
    for kind in TASKS:
        entries = pool(kind)
        names = [name for name, table in every.items() if table[0] == kind]
        evidence = [Evidence(options.cache / f"{name}.pickle", entries) for name in names]
        lists = choose(entries, evidence)
        portfolio[kind] = {name: [entries[n] for n in own] for name, own in lists.items()}
        parts = [evidence[start::4] for start in range(4)]
        without = [choose(entries, [t for t in evidence if t not in part]) for part in parts]
        for effort in PRICES:
            seen = [t.judge([lists[effort]])[0] - t.best for t in evidence]
            pairs = zip(parts, without, strict=True)
            unseen = [t.judge([own[effort]])[0] - t.best for part, own in pairs for t in part]
            ratios = " | ".join(f"{np.exp(np.mean(gaps)):.3f}" for gaps in (seen, unseen))
            print(f"| {kind} | {effort} | {len(lists[effort])} | {ratios} |")
    if options.write:
        # One entry to a line.
        text = (
            json.dumps(portfolio).replace('{"recipe"', '\n    {"recipe"').replace("], ", "],\n  ")
        )
        text = text.replace(", \n", ",\n").replace("]}, ", "]},\n")
        Path(families.__file__).with_name("portfolio.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
