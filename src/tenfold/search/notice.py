"""Says, once, that a scikit-learn learner has a faster twin."""

from collections.abc import Iterable
from importlib import import_module
from typing import Any

from tenfold.runtime.warning_log import warn
from tenfold.search.sharing import from_scikit_learn

_mentioned: set[str] = set()


def mention_twins(steps: Iterable[Any]) -> None:
    ours = import_module("tenfold").__all__
    names = {type(step).__name__ for step in steps if from_scikit_learn(step)}
    if new := sorted(names.intersection(ours) - _mentioned):
        _mentioned.update(new)
        warn(
            "This search would be faster with tenfold's estimators of the same name, which share "
            f"work between candidates: from tenfold import {', '.join(new)}",
        )
