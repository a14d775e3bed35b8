"""Turns a table of scores into `cv_results_`, and picks from it."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from tenfold.base.sweep import Setting
from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.runtime.warning_log import warn
from tenfold.search.scoring import UNNAMED
from tenfold.search.sklearn_compat.evaluation import FoldScores

ONE_STANDARD_ERROR = "one_se"


def tabulate(candidates: Sequence[Setting], found: FoldScores) -> dict[str, Any]:
    """Return `cv_results_`, with scikit-learn's keys in its order."""
    results = _spread("fit_time", found.fit_time) | _spread("score_time", found.score_time)
    results |= _parameter_columns(candidates) | {"params": list(candidates)}
    for (part, name), table in found.scores.items():
        label = f"{part}_{name or 'score'}"
        results |= {f"split{fold}_{label}": table[:, fold] for fold in range(table.shape[1])}
        results |= _spread(label, table)
        means = results[f"mean_{label}"]
        if part == "test":
            results[f"rank_{label}"] = _ranks(means)
        if not np.isfinite(means).all():
            warn(f"One or more of the {part} scores are non-finite: {means}")
    return results


def choose(results: Mapping[str, Any], refit: Any, name: str, n_folds: int) -> int:
    """Return the best candidate by the scorer `name`; of those tied, the first listed."""
    label = f"test_{name or 'score'}"
    means = results[f"mean_{label}"]
    if np.isnan(means).all():
        table = np.array([results[f"split{fold}_{label}"] for fold in range(n_folds)])
        undefined = np.isnan(table).all(axis=1).sum()
        raise ValueError(
            f"No candidate can be chosen, because each has a NaN {name or 'score'}; in {undefined} "
            f"of {n_folds} folds all do. A score is undefined where a fold is too small for it: "
            "ROC AUC needs both classes, and R² two rows. Use fewer folds or another scoring."
        )
    best = int(results[f"rank_{label}"].argmin())
    if refit != ONE_STANDARD_ERROR or name != UNNAMED or n_folds < 2:
        return best
    standard_error = results[f"std_{label}"][best] / np.sqrt(n_folds - 1)
    return int(np.argmax(means >= means[best] - np.nan_to_num(standard_error)))


def ask(refit: Any, results: Mapping[str, Any]) -> int:
    """Return the candidate that the user's own rule picks."""
    means = [values for key, values in results.items() if key.startswith("mean_test_")]
    index = refit(results)
    if not isinstance(index, Integral):
        raise TypeError(f"best_index_ returned is not an integer: refit gave {index!r}.")
    if not 0 <= int(index) < len(results["params"]):
        raise IndexError(f"best_index_ index out of range: refit gave {index}.")
    if all(np.isnan(values[index]) for values in means):
        raise ValueError(
            f"refit chose candidate {index}, whose scores are all NaN. "
            "np.argmax takes NaN for the largest; use np.nanargmax or the ranks."
        )
    return int(index)


def _spread(label: str, table: Floats) -> dict[str, Any]:
    with np.errstate(invalid="ignore"):
        return {f"mean_{label}": table.mean(axis=1), f"std_{label}": table.std(axis=1)}


def _ranks(means: Floats) -> Ints:
    """Rank from 1. Tied scores share the better rank, and NaN, which sorts last, comes last."""
    return (1 + np.searchsorted(np.sort(-means), -means)).astype(np.int32)


def _parameter_columns(candidates: Sequence[Setting]) -> dict[str, Array]:
    columns: dict[str, Array] = {}
    for name in dict.fromkeys(name for candidate in candidates for name in candidate):
        given = {i: candidate[name] for i, candidate in enumerate(candidates) if name in candidate}
        is_numeric = all(isinstance(v, int | float | np.number | np.bool_) for v in given.values())
        dtype = np.array(list(given.values())).dtype if is_numeric else object
        values, is_absent = np.zeros(len(candidates), dtype), np.ones(len(candidates), bool)
        for position, value in given.items():
            values[position], is_absent[position] = value, False
        columns[f"param_{name}"] = np.ma.MaskedArray(values, is_absent)
    return columns
