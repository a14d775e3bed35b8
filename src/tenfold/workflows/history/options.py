"""Which of a fit's options a model stores, and which can be told from a model that has none."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer_names

from tenfold.columns.category import Category
from tenfold.inference.history import FitOptions
from tenfold.inference.model import Model
from tenfold.metrics.table import METRICS
from tenfold.runtime.errors import ModelFileError

# These say where the table lies in one type of source, and mean nothing for another.
SOURCE_OPTIONS = ("sheet", "table", "separator", "encoding", "header_row")
# Any other option is neither written to a model nor taken from one, since it might hold a path, an
# address or a query. `refit` then asks for it again.
_STORED = {
    *("target", "task", "metric", "positive", "cost"),
    *("models", "effort", "prefer", "shareable", "embed", "seed"),
    *("split", "group", "time_column", "weights", "test_size", "folds"),
    *("drop", "include", "only", "copy", "by"),
    *("kind", "order", "decimal", "date_order", *SOURCE_OPTIONS),
}


def store_options(given: Mapping[str, object], data: object) -> FitOptions:
    keywords: dict[str, object] = {}
    unstored = []
    for name, value in given.items():
        try:
            plain = _as_data(value)
        except TypeError:
            unstored.append(name)
            if name == "models" and isinstance(value, list | tuple):
                keywords[name] = [family for family in value if isinstance(family, str)]
            continue
        if name in _STORED:
            keywords[name] = plain
        elif not is_unset(plain):
            unstored.append(name)
    keywords = {name: value for name, value in keywords.items() if not is_unset(value)}
    source = source_type(data) if keywords.keys() & SOURCE_OPTIONS else ""
    return FitOptions(json.dumps(keywords, sort_keys=True), tuple(unstored), source)


def stored_keywords(options: FitOptions) -> dict[str, Any]:
    try:
        keywords = dict(json.loads(options.keywords))
    except (ValueError, TypeError) as error:
        raise ModelFileError("The model's options are damaged. Fit it again.") from error
    return {name: value for name, value in keywords.items() if name in _STORED}


def is_unset(value: object) -> bool:
    if isinstance(value, list | tuple):
        return all(map(is_unset, value))
    return value is None or (isinstance(value, str | Mapping) and not value)


def source_type(data: object) -> str:
    """Name the type of a source, with nothing of its path or address."""
    if not isinstance(data, str | os.PathLike):
        return "object"
    if "://" in str(data):
        return "url"
    return Path(data).suffix.lower()


def _as_data(value: object) -> object:
    """Return JSON values, or raise `TypeError`."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {str(key): _as_data(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    # A list of names may come as an array or an index. A frame has two dimensions.
    if isinstance(value, list | tuple | range) or len(getattr(value, "shape", ())) == 1:
        return [_as_data(item) for item in value]  # type: ignore[attr-defined]
    raise TypeError(type(value))


def question_of(model: Model) -> dict[str, Any]:
    """Return the task and the positive class, which other rows alone might settle differently."""
    predictor = model.supervised
    question = {"task": "classification" if predictor.n_classes else "regression"}
    if predictor.positive is not None:
        question["positive"] = predictor.target.levels[predictor.positive]
    return question


def recover_options(model: Model) -> dict[str, Any]:
    """Return the options that a model's own parts show."""
    predictor = model.supervised
    categories = [column for column in model.columns if isinstance(column, Category)]
    is_named = predictor.metric in METRICS or predictor.metric in get_scorer_names()
    options = {
        "target": predictor.target.name,
        **question_of(model),
        "metric": predictor.metric if is_named else None,
        "cost": dict(zip(("miss", "false_alarm"), predictor.costs or (), strict=False)),
        "group": list(predictor.groups),
        "only": [column.name for column in model.columns],
        # Left to themselves, codes such as 1, 2 and 3 would be read as amounts.
        "kind": {own.name: "category" for own in categories if "".join(own.levels).isdecimal()},
        "order": {own.name: list(own.levels) for own in categories if own.is_ordered},
    }
    return {name: value for name, value in options.items() if not is_unset(value)}
