"""The families of models, and which of their candidates `fit` tries on a table.

That choice is data, in `portfolio.json`, which `python -m benchmarks.portfolio` writes. For numbers
and for classes, it lists entries for each effort and for each family. An entry names a function of
`recipes` and gives its parameters.
"""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib import resources
from typing import Any, TypeAlias

from tenfold.workflows.selection import recipes
from tenfold.workflows.selection.candidate import Candidate
from tenfold.workflows.selection.profile import TableProfile
from tenfold.workflows.selection.texts import linear_on_text, svm_on_words

Entry: TypeAlias = Mapping[str, Any]
KERNEL = "kernel"
BLEND = "blend"
# A family's first two entries give most of what its whole list does.
_QUICK_ENTRIES = 2


class Skipped(Exception):
    """A family does not suit this table. The message says why."""


@dataclass(frozen=True)
class Family:
    """A group of related recipes, and the largest table on which it is tried by default."""

    recipes: tuple[Callable[..., Candidate | None], ...]
    most_rows: float = math.inf
    most_classes: float = math.inf
    most_columns: float = math.inf


# From the simplest to explain to the hardest, which is the order of preference among equals.
FAMILIES = {
    "linear": Family(
        (recipes.plain, recipes.reduced, recipes.lasso, recipes.trimmed, recipes.curved)
    ),
    "bayes": Family((recipes.naive_bayes,)),
    "tree": Family((recipes.tree,), most_classes=200, most_columns=5_000),
    "knn": Family((recipes.knn,), most_rows=100_000, most_columns=5_000),
    "svm": Family((recipes.exact_svm,), most_rows=100_000, most_classes=100),
    KERNEL: Family((recipes.centres,), most_rows=100_000, most_classes=100, most_columns=5_000),
    "adaboost": Family((recipes.adaboost,), most_classes=10, most_columns=5_000),
    "forest": Family((recipes.forest,), most_classes=100),
    "boosting": Family((recipes.boosting,), most_classes=40),
}
RECIPES = {own.__name__: (name, own) for name, f in FAMILIES.items() for own in f.recipes}


@cache
def _portfolio() -> dict[str, dict[str, list[Entry]]]:
    return json.loads(resources.files(__package__).joinpath("portfolio.json").read_bytes())


def candidates_of(family: str, table: TableProfile) -> list[Candidate]:
    """Return a family's part of the effort's list, or its own list if the user named it.

    A family that has no part still gets its first candidate, for the leaderboard.
    """
    lists = _portfolio()["classes" if table.n_classes else "numbers"]
    if family not in lists:
        raise Skipped("predicts classes only")
    if table.n_text:
        own = _first(lists[family], table)
        return [replace(candidate, family=family) for candidate in _for_text(family, own, table)]
    shared = [entry for entry in lists[table.effort] if RECIPES[entry["recipe"]][0] == family]
    if family == "boosting" and (table.has_many_classes or table.is_large):
        # Each entry is then slow to screen.
        shared = shared[:_QUICK_ENTRIES]
    if table.is_open:
        return _built(shared, table) or _first(lists[family], table)
    named = lists[family][:_QUICK_ENTRIES] if table.effort == "quick" else lists[family]
    return _built([*named, *shared], table)


def _first(entries: Iterable[Entry], table: TableProfile) -> list[Candidate]:
    return next(filter(None, (_built([entry], table) for entry in entries)), [])


def _for_text(family: str, own: list[Candidate], table: TableProfile) -> Iterator[Candidate]:
    """Linear models win on words, so the other families get one candidate each."""
    if family == "linear":
        yield from linear_on_text(table)
        return
    has_linear_svm = family == "svm" and table.n_classes > 0
    if has_linear_svm:
        yield svm_on_words(table)
    is_all_words = table.n_text == table.n_columns and not table.is_embedded
    if is_all_words and family == KERNEL and table.is_open:
        raise Skipped("distances between bags of words tell little")
    if not (is_all_words and has_linear_svm):
        yield from own


def _built(entries: Iterable[Entry], table: TableProfile) -> list[Candidate]:
    """Build the entries that suit the table, once each, from the simplest recipe on."""
    fitting: list[Entry] = []
    for entry in entries:
        entry = suited(entry, table)
        if entry not in fitting:
            fitting.append(entry)
    fitting.sort(key=lambda entry: list(RECIPES).index(entry["recipe"]))
    return [candidate for entry in fitting if (candidate := build(entry, table))]


def suited(entry: Entry, table: TableProfile) -> Entry:
    return {**entry, "target": table.target_form(entry["target"])} if "target" in entry else entry


def build(entry: Entry, table: TableProfile) -> Candidate | None:
    parameters = dict(entry)
    family, recipe = RECIPES[parameters.pop("recipe")]
    candidate = recipe(table, **parameters)
    return candidate and replace(candidate, family=family)
