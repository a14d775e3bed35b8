"""Columns that give the target away. Only training rows may be passed in."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from tenfold.features.encoder import TableEncoder
from tenfold.models.trees import DecisionTreeClassifier, DecisionTreeRegressor
from tenfold.results.finding import Finding
from tenfold.runtime.arrays import Array, Floats
from tenfold.runtime.threads import thread_map
from tenfold.tables.schema import Column
from tenfold.tables.wording import listed, quoted
from tenfold.workflows.supervised.problem import Rows, column_kinds
from tenfold.workflows.supervised.splitting import thin_rows

_MAX_ROWS = 4_000
_MIN_ROWS = 20
# The share of the target that one column must explain, and that a sum of columns may miss.
_ALMOST_PERFECT = 0.98
_INEXACT = 1e-4
_MAX_TERMS = 6


@dataclass(frozen=True)
class Leaks:
    """`recodes` are left out. `suspects` may be honest, so the score is also given without them.

    `strengths` says how much of the target each column explains alone, up to 1.
    """

    recodes: list[str]
    suspects: list[str]
    findings: list[Finding]
    strengths: dict[str, float]


def _r_squared(x: Floats, y: Floats) -> float:
    known = np.isfinite(x) & np.isfinite(y)
    if known.mean() < 0.9 or np.ptp(x[known]) == 0 or np.ptp(y[known]) == 0:
        return 0.0
    return float(np.corrcoef(x[known], y[known])[0, 1] ** 2)


def _recodes(values: pl.Series, y: Array, is_classes: bool) -> bool:
    """Say whether the values rename the classes, or give the numbers in other units or as logs."""
    if is_classes or values.dtype != pl.Float64:
        pairs = pl.DataFrame({"value": values, "target": y}).drop_nulls("value")
        n_values, n_pairs = pairs["value"].n_unique(), pairs.n_unique()
        one_to_one = n_pairs == n_values == pairs["target"].n_unique() > 1
        return one_to_one and pairs.height >= max(0.9 * len(y), 3 * n_values, 9)
    x = values.to_numpy()
    with np.errstate(all="ignore"):
        forms = [(x, y), (np.log(x), y), (np.log1p(x), y), (x, np.log(y)), (x, np.log1p(y))]
    return any(_r_squared(*form) > 1 - 1e-6 for form in forms)


def _strength(X: Floats, is_nominal: bool, rows: Rows, is_classes: bool) -> tuple[float, bool]:
    """Return how well a small tree on one column predicts other rows, and if almost perfectly."""
    y = rows.y
    tree = (DecisionTreeClassifier if is_classes else DecisionTreeRegressor)(
        max_leaf_nodes=int(y.max()) + 2 if is_classes else 64,
        categorical_features=[0] if is_nominal else None,
        random_state=0,
    )
    predicted = np.empty_like(y)
    for half in (rows.units % 2 == 0, rows.units % 2 == 1):
        predicted[half] = tree.fit(X[~half], y[~half]).predict(X[half])
    if not is_classes:
        explained = float(1 - np.mean((predicted - y) ** 2) / y.var())
        explained = max(explained, 0.0 if is_nominal else _r_squared(X[:, 0], y))
        return explained, explained >= _ALMOST_PERFECT
    right = predicted == y
    balanced = float(
        np.mean([right[y == c].mean() for c in np.unique(y) if np.sum(y == c) > 3] or 0)
    )
    # A small table gets lucky, so each of its errors counts for more.
    allowed = max((1 - _ALMOST_PERFECT + 0.015) * len(y) - 3, 0)
    return balanced, bool(balanced >= 0.95 and np.sum(~right) <= allowed)


def _exact_sum(X: Floats, y: Floats) -> list[int]:
    """Return a few columns whose weighted sum is the target, or none."""
    X = np.column_stack([X, y])
    X = X[np.isfinite(X[:, -1])]
    X = np.nan_to_num((X - np.nanmean(X, axis=0)) / np.nanstd(X, axis=0), posinf=0, neginf=0)
    X, y = X[:, :-1], X[:, -1]
    left, residual, chosen = X.copy(), y.copy(), []
    # Forward steps may pass through columns that the sum does not need; the way back drops them.
    for _ in range(min(X.shape[1], len(y) // 4, 30)):
        sizes = np.einsum("ij,ij->j", left, left)
        gains = (residual @ left) ** 2 / np.where(sizes > 1e-9 * len(y), sizes, np.inf)
        if gains.max() == 0 or np.mean(residual**2) < _INEXACT:
            break
        chosen.append(int(gains.argmax()))
        direction = left[:, chosen[-1]] / np.sqrt(sizes[chosen[-1]])
        residual -= direction * (direction @ residual)
        left -= np.outer(direction, direction @ left)
    if np.mean(residual**2) >= _INEXACT:
        return []
    for column in chosen[::-1]:
        rest = [other for other in chosen if other != column]
        if rest and np.mean((y - X[:, rest] @ np.linalg.lstsq(X[:, rest], y)[0]) ** 2) < _INEXACT:
            chosen = rest
    return sorted(chosen) if len(chosen) <= _MAX_TERMS else []


def _summands(rows: Rows, columns: list[Column], target: Column) -> list[str]:
    numbers = [column.name for column in columns if column.kind == "number"]
    if len(numbers) < 2:
        return []
    frame = rows.table.frame
    y = frame[target.name].cast(pl.String).cast(pl.Float64, strict=False).to_numpy()
    X = np.column_stack([frame[name].to_numpy() for name in numbers])
    # A gap in a summand would hide the sum, so complete rows are used if there are enough.
    complete = np.isfinite(X[:, np.isfinite(X).mean(axis=0) > 0.5]).all(axis=1)
    X, y = (X[complete], y[complete]) if complete.sum() >= 5 * _MIN_ROWS else (X, y)
    if np.isfinite(y).sum() < _MIN_ROWS or np.nanstd(y) == 0:
        return []
    with np.errstate(all="ignore"):
        return [numbers[i] for i in _exact_sum(X, y)]


def find_leaks(
    rows: Rows, columns: list[Column], target: Column, included: set[str], seed: int
) -> Leaks:
    """A recode that the user `included` is only a suspect. A table's one column is neither."""
    is_classes = target.kind == "category"
    rows = rows.take(
        thin_rows(np.arange(len(rows)), _MAX_ROWS, rows.y if is_classes else None, seed)
    )
    frame, name = rows.table.frame, quoted(target.name)
    if len(columns) < 2 or rows.units.max() < 1 or np.ptp(rows.y) == 0:
        return Leaks([], [], [], {})
    recodes = [
        column.name
        for column in columns
        if column.name not in included and _recodes(frame[column.name], rows.y, is_classes)
    ]
    recodes = recodes if len(recodes) < len(columns) else []
    columns = [column for column in columns if column.name not in recodes]
    findings = [
        Finding(
            "target_leak",
            f"Left out {quoted(column)}, which only restates {name}. To use it, pass --include.",
            (column,),
            serious=True,
        )
        for column in recodes
    ]

    encoder = TableEncoder(
        scale="none",
        categories="codes",
        missing="keep",
        text="counts",
        max_words=100,
        sparse=False,
        **column_kinds(columns),
    )
    X = encoder.fit_transform(pl.DataFrame([frame[column.name] for column in columns]))
    sources, roles = np.asarray(encoder.sources_), np.asarray(encoder.roles_)

    def strength(column: Column) -> tuple[float, bool]:
        own = np.flatnonzero(sources == column.name)
        if len(own) == 0:
            return 0.0, False
        return _strength(X[:, own], roles[own[0]] == "code", rows, is_classes)

    results = dict(zip((c.name for c in columns), thread_map(strength, columns), strict=True))
    strengths = {column: share for column, (share, _) in results.items()}
    if len(columns) < 2 or len(rows) < _MIN_ROWS:
        return Leaks(recodes, [], findings, strengths)
    alone = [column for column, (_, almost_perfect) in results.items() if almost_perfect]
    together = _summands(rows, [c for c in columns if c.name not in alone], target)
    advice = "If that is known only after the outcome, it is a leak: use --drop."
    for column in alone:
        message = f"{quoted(column)} alone predicts {name} almost perfectly. {advice}"
        findings.append(Finding("target_leak", message, (column,), serious=True))
    if together:
        message = f"{name} is an exact weighted sum of {listed(together, _MAX_TERMS)}. {advice}"
        findings.append(Finding("target_leak", message, tuple(together), serious=True))
    return Leaks(recodes, alone + together, findings, strengths)
