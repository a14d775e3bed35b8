"""Columns that give the target away. Only training rows may be passed in."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import special

from tenfold.features.encoder.estimator import tree_encoder
from tenfold.features.relevance import relevance
from tenfold.models.trees import DecisionTreeClassifier, DecisionTreeRegressor
from tenfold.results.finding import Finding
from tenfold.runtime.arrays import Array, Floats
from tenfold.runtime.options import option
from tenfold.runtime.streams import stream
from tenfold.runtime.wording import listed, quoted
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.data.sums import MAX_TERMS, summands

_MAX_ROWS = 4_000
_MIN_ROWS = 20
# The share of the target that one column must explain, and of classes that it may miss.
_ALMOST_PERFECT = 0.98
_MOST_ERRORS = 0.035
# In a wide table, a quick look at every column picks this many for a close one.
_EXAMINED = 30


@dataclass(frozen=True)
class Leaks:
    """`recodes` are left out. `suspects` may be honest, so the score is also given without them.

    `strengths` ranks the columns by how much each says about the target alone.
    """

    recodes: list[str]
    suspects: list[str]
    findings: list[Finding]
    strengths: dict[str, float]


def _r_squared(x: Floats, y: Floats) -> float:
    known = np.isfinite(x) & np.isfinite(y)
    if known.mean() < 0.9 or np.ptp(x[known]) == 0 or np.ptp(y[known]) == 0:
        return 0.0
    x, y = (values[known] / np.abs(values[known]).max() for values in (x, y))
    return float(np.corrcoef(x, y)[0, 1] ** 2)


def _gives_bands(pairs: pl.DataFrame) -> bool:
    """Say whether the values cut a numeric target into bands that touch but never overlap."""
    target = pl.col("target")
    bands = pairs.group_by("value").agg(low=target.min(), high=target.max()).sort("low")
    low, high = bands["low"].to_numpy(), bands["high"].to_numpy()
    gaps = low[1:] - high[:-1]
    enough = bands.height > 1 and pairs.height >= max(10 * bands.height, 2 * _MIN_ROWS)
    return enough and bool(gaps.min() > 0 and np.median(gaps) < 0.05 * (high[-1] - low[0]))


def _recodes(values: pl.Series, y: Array, is_classes: bool) -> bool:
    """Say whether the values rename or band the target, or give it in other units or as logs."""
    pairs = pl.DataFrame({"value": values, "target": y}).drop_nulls("value")
    if pairs.height < max(len(y) / 2, 9):
        return False
    if not is_classes and values.dtype == pl.Float64:
        x, y = pairs.to_numpy().T
        with np.errstate(all="ignore"):
            forms = [(x, y), (np.log(x), y), (np.log1p(x), y), (x, np.log(y)), (x, np.log1p(y))]
        if any(_r_squared(*form) > 1 - 1e-6 for form in forms):
            return True
    n_values = pairs["value"].n_unique()
    if pairs.n_unique() == n_values == pairs["target"].n_unique() > 1:
        return pairs.height >= 3 * n_values
    return not is_classes and _gives_bands(pairs)


def _is_almost_perfect(X: Floats, is_nominal: bool, rows: Dataset, is_classes: bool) -> bool:
    """Say whether a small tree on one column, grown on half the rows, predicts the other half."""
    y = rows.y if is_classes else rows.y / np.abs(rows.y).max()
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
        return explained >= _ALMOST_PERFECT
    right = predicted == y
    recalls = [right[y == label].mean() for label in np.flatnonzero(np.bincount(y) > 3)]
    # A small table gets lucky, so it is allowed fewer errors than its share.
    allowed = max(_MOST_ERRORS * len(y) - 3, 0)
    return bool(len(recalls) > 1 and np.mean(recalls) >= 0.95 and np.sum(~right) <= allowed)


def _summands(rows: Dataset) -> list[str]:
    target, frame = rows.target, rows.table.frame
    numbers = [column.name for column in rows.columns if frame[column.name].dtype == pl.Float64]
    if len(numbers) < 2:
        return []
    y = rows.y.astype(np.float64)
    if len(target.levels) > 2:
        y = frame[target.name].cast(pl.String).cast(pl.Float64, strict=False).to_numpy()
    return [numbers[i] for i in summands(np.column_stack([frame[n] for n in numbers]), y)]


def _neighbour_agreement(X: Floats, y: Array, is_classes: bool) -> Floats:
    """Say how alike the targets of rows are that lie side by side in each column's order."""
    shuffle = stream("ties", 0).permutation(len(y))
    steps = np.diff(y[shuffle][np.argsort(X[shuffle], axis=0, kind="stable")], axis=0)
    return -np.mean(steps != 0 if is_classes else np.abs(steps), axis=0)


def _best_by_column(sources: Array, scores: Floats) -> dict[str, float]:
    """Return each column's highest score, highest first."""
    best: dict[str, float] = {}
    for i in np.argsort(-scores, kind="stable"):
        best.setdefault(sources[i], float(scores[i]))
    return best


def _leak_findings(
    target: str, recodes: list[str], alone: list[str], filled: dict[str, str], together: list[str]
) -> list[Finding]:
    name = quoted(target)
    advice = f"If that is known only after the outcome, it is a leak: use {option('drop')}."
    include = option("include")
    messages = [
        *(
            ([c], f"Left out {quoted(c)}, which only restates {name}. To use it, pass {include}.")
            for c in recodes
        ),
        *(([c], f"{quoted(c)} alone predicts {name} almost perfectly. {advice}") for c in alone),
        *(
            ([c], f"{quoted(c)} is filled in almost only where {name} is {quoted(label)}. {advice}")
            for c, label in filled.items()
        ),
    ]
    if together:
        terms = listed(together, MAX_TERMS)
        messages.append(
            (together, f"{name} follows exactly from a weighted sum of {terms}. {advice}")
        )
    return [Finding("target_leak", text, tuple(names), serious=True) for names, text in messages]


def _filled_for_one_class(cells: pl.Series, rows: Dataset) -> str | None:
    """Return the label that nearly all rows with a value have, if that cannot be chance."""
    if not (rows.n_classes and 0 < cells.null_count() < len(rows)):
        return None
    # The rows of one unit are one piece of evidence.
    first = np.unique(rows.units, return_index=True)[1]
    y, is_filled = rows.y[first], cells.is_not_null().to_numpy()[first]
    counts, totals = (np.bincount(own, minlength=rows.n_classes) for own in (y[is_filled], y))
    top, n_filled, share = counts.argmax(), counts.sum(), totals[counts.argmax()] / len(y)
    is_lopsided = n_filled - counts[top] <= n_filled * min(0.07, (1 - share) / 5)
    is_clear = special.bdtrc(counts[top] - 1, n_filled, share) < 1e-6
    is_common = counts[top] > totals[top] / 10
    return rows.target.levels[top] if is_lopsided and is_clear and is_common else None


def find_leaks(dataset: Dataset, included: Collection[str] = ()) -> Leaks:
    """A recode that the user `included` is only a suspect, as is one that would leave no column.

    A table of one column is expected to predict well, so only a recode is remarked on there. So is
    the time, with which a target may simply rise.
    """
    rows, is_classes = dataset.take(dataset.sample(_MAX_ROWS)), dataset.n_classes > 0
    if rows.n_units < 2 or np.ptp(rows.y) == 0:
        return Leaks([], [], [], {})
    frame, encoder = rows.table.frame, tree_encoder(max_words=100)
    X = encoder.fit_transform(rows.features)
    sources, roles = np.asarray(encoder.sources_), np.asarray(encoder.roles_)
    strengths = _best_by_column(sources, relevance(np.nan_to_num(X), rows.y))

    ranked = list(_best_by_column(sources, _neighbour_agreement(X, rows.y, is_classes)))
    times = {rows.time, *(column.name for column in rows.columns if column.is_time)}
    examined = [name for name in rows.names if name in ranked[:_EXAMINED] and name not in times]
    recodes = [n for n in examined if n not in included and _recodes(frame[n], rows.y, is_classes)]
    alone: list[str] = []
    filled, together = {}, []
    if len(recodes) == len(rows.columns):
        alone, recodes = recodes, []
    elif len(rows.columns) > 1 and len(rows) >= _MIN_ROWS:
        for name in rows.without(recodes).names:
            own = np.flatnonzero(sources == name) if name in examined else np.empty(0, int)
            if len(own) and _is_almost_perfect(
                X[:, own], roles[own[0]] == "code", rows, is_classes
            ):
                alone.append(name)
            elif label := _filled_for_one_class(frame[name], rows):
                filled[name] = label
        together = _summands(rows.without(recodes + alone))
    findings = _leak_findings(rows.target.name, recodes, alone, filled, together)
    return Leaks(recodes, [*alone, *filled, *together], findings, strengths)
