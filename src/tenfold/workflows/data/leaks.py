"""Columns that give the target away: those that restate it, and those that are suspected to."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain

import numpy as np
import polars as pl
from scipy import special

from tenfold.features.encoder.estimator import tree_encoder
from tenfold.features.relevance import relevance
from tenfold.models.trees import DecisionTreeClassifier, DecisionTreeRegressor
from tenfold.results.finding import Finding
from tenfold.results.progress import FindingLog
from tenfold.runtime.arrays import Array, Floats
from tenfold.runtime.options import option
from tenfold.runtime.streams import stream
from tenfold.runtime.wording import listed, quoted
from tenfold.workflows.data.dataset import Dataset, sort_keys
from tenfold.workflows.data.inputs import left_out
from tenfold.workflows.data.sums import MAX_TERMS, summands

# A leak is so strong that a sample of this size shows it.
_MOST_ROWS = 4_000
# In fewer rows, an honest column predicts perfectly by chance too often.
_FEWEST_ROWS = 20
# Even an exact match says nothing in under three rows for each of three values.
_FEWEST_RECODED = 9
# Amounts on a scale of more steps have no names. A column that seems to name them names entities.
_MOST_NAMED_AMOUNTS = 20
# The share of the target that one column must explain, and of classes that it may miss.
_ALMOST_PERFECT = 0.98
_MOST_ERRORS = 0.035
# So that a dominant class cannot hide the errors, each class must be found this often on average.
_LEAST_RECALL = 0.95
# The same amount in other units leaves only rounding unexplained.
_EXACT = 1 - 1e-6
# A line through fewer of the rows says nothing about the column as a whole.
_LEAST_FILLED = 0.9
# Bands of a target touch: the gap between two is under this many of the steps between the values
# within them. With fewer rows in each, any column would seem to give bands.
_WIDEST_GAP = 10
_ROWS_IN_A_BAND = 10
# A column that is filled in for one class may have this share of other rows, as slips of entry.
_MOST_SLIPS = 0.07
# Wide tables have many columns with gaps, so one must be this unlikely to be lopsided by chance.
_BY_CHANCE = 1e-6
# A quick look at every column picks up to this many for a close one. A column that gives the target
# away makes neighbours far more alike than this.
_EXAMINED = 30
_LEAST_AGREEMENT = 0.1


@dataclass(frozen=True)
class Leaks:
    """Columns that may give the target away, or may be honest.

    `strengths` ranks all the columns by how much each says about the target alone.
    """

    suspects: list[str]
    findings: list[Finding]
    strengths: dict[str, float]


def _r_squared(x: Floats, y: Floats) -> float:
    known = np.isfinite(x) & np.isfinite(y)
    if known.mean() < _LEAST_FILLED or np.ptp(x[known]) == 0 or np.ptp(y[known]) == 0:
        return 0.0
    x, y = (values[known] / np.abs(values[known]).max() for values in (x, y))
    return float(np.corrcoef(x, y)[0, 1] ** 2)


def _gives_bands(pairs: pl.DataFrame) -> bool:
    """Say whether the values cut a numeric target into bands that touch but never overlap."""
    target = pl.col("target")
    summary = {"low": target.min(), "high": target.max(), "count": target.n_unique()}
    bands = pairs.group_by("value").agg(**summary).sort("low")
    if bands.height < 2 or pairs.height < max(_ROWS_IN_A_BAND * bands.height, 2 * _FEWEST_ROWS):
        return False
    low, high, counts = (bands[name].to_numpy() for name in summary)
    gaps = low[1:] - high[:-1]
    steps = (high - low) / np.maximum(counts - 1, 1)
    touches = gaps < _WIDEST_GAP * np.maximum(steps[1:], steps[:-1])
    return bool(gaps.min() > 0 and touches.mean() >= 0.5)


def restates_target(name: str, rows: Dataset) -> bool:
    """Say whether a column renames or bands the target, or gives it in other units or as logs."""
    values = rows.table.frame[name]
    y = rows.y
    is_classes = rows.n_classes > 0
    pairs = pl.DataFrame({"value": values, "target": y}).drop_nulls("value")
    if pairs.height < max(len(y) / 2, _FEWEST_RECODED):
        return False
    if not is_classes and values.dtype == pl.Float64:
        x, y = pairs.to_numpy().T
        with np.errstate(all="ignore"):
            forms = [(x, y), (np.log(x), y), (np.log1p(x), y), (x, np.log(y)), (x, np.log1p(y))]
        if any(_r_squared(*form) > _EXACT for form in forms):
            return True
    n_values = pairs["value"].n_unique()
    if pairs.n_unique() == n_values == pairs["target"].n_unique() > 1:
        steps = np.diff(pairs.sort("value")["target"].to_numpy())
        is_in_step = values.dtype == pl.Float64 and (steps.min() >= 0 or steps.max() <= 0)
        names_amounts = bool(is_in_step) or n_values < _MOST_NAMED_AMOUNTS
        return pairs.height >= 3 * n_values and (is_classes or names_amounts)
    return not is_classes and _gives_bands(pairs)


def _is_almost_perfect(X: Floats, is_nominal: bool, rows: Dataset) -> bool:
    """Say whether a small tree on one column, grown on half the rows, predicts the other half."""
    is_classes = rows.n_classes > 0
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
        # In a series, a column that only shares the trend says less than the row before does.
        wandering = np.mean(np.diff(y) ** 2) / y.var() if rows.time else np.inf
        return explained >= _ALMOST_PERFECT and 1 - explained < wandering / 2
    right = predicted == y
    recalls = [right[y == label].mean() for label in np.flatnonzero(np.bincount(y) > 3)]
    # A small table gets lucky, so it is allowed fewer errors than its share.
    allowed = max(_MOST_ERRORS * len(y) - 3, 0)
    return bool(
        len(recalls) > 1 and np.mean(recalls) >= _LEAST_RECALL and np.sum(~right) <= allowed
    )


def _summands(rows: Dataset, *, as_logarithms: bool = False) -> list[str]:
    target = rows.target
    frame = rows.table.frame
    numbers = [column.name for column in rows.columns if frame[column.name].dtype == pl.Float64]
    if len(numbers) < 2:
        return []
    y = rows.y.astype(np.float64)
    if len(target.levels) > 2:
        y = frame[target.name].cast(pl.String).cast(pl.Float64, strict=False).to_numpy()
    X = np.column_stack([frame[name] for name in numbers])
    if as_logarithms:
        X, y = (np.log(np.where(own > 0, own, np.nan)) for own in (X, y))
    return [numbers[i] for i in summands(X, y)]


def _neighbour_agreement(X: Floats, y: Array, is_classes: bool) -> Floats:
    """Return how much more alike the targets of neighbours are in each column's order, up to 1."""
    shuffle = stream("ties", 0).permutation(len(y))
    order = np.column_stack([np.arange(len(y)), np.argsort(X[shuffle], axis=0, kind="stable")])
    steps = np.diff(y[shuffle][order], axis=0)
    sizes = np.mean(steps != 0 if is_classes else np.abs(steps), axis=0)
    return 1 - sizes[1:] / sizes[0]


def _best_by_column(sources: Array, scores: Floats) -> dict[str, float]:
    """Return each column's highest score, highest first."""
    best: dict[str, float] = {}
    for i in np.argsort(-scores, kind="stable"):
        best.setdefault(sources[i], float(scores[i]))
    return best


def _filled_for_one_class(cells: pl.Series, rows: Dataset) -> str | None:
    """Return the label that nearly all rows with a value have, if that cannot be chance."""
    if not (rows.n_classes and 0 < cells.null_count() < len(rows)):
        return None
    # The rows of one unit are one piece of evidence.
    first = np.unique(rows.units, return_index=True)[1]
    y = rows.y[first]
    is_filled = cells.is_not_null().to_numpy()[first]
    counts, totals = (np.bincount(own, minlength=rows.n_classes) for own in (y[is_filled], y))
    top = counts.argmax()
    n_filled = counts.sum()
    share = totals[top] / len(y)
    is_lopsided = n_filled - counts[top] <= n_filled * min(_MOST_SLIPS, (1 - share) / 5)
    is_clear = special.bdtrc(counts[top] - 1, n_filled, share) < _BY_CHANCE
    is_common = counts[top] > totals[top] / 10
    return rows.target.levels[top] if is_lopsided and is_clear and is_common else None


def _worth_examining(rows: Dataset, agreement: Mapping[str, float]) -> list[str]:
    """Return the columns that agree best, less times and entities, which are judged apart."""
    best = {name for name in list(agreement)[:_EXAMINED] if agreement[name] > _LEAST_AGREEMENT}
    best -= {rows.time, rows.entity}
    return [own.name for own in rows.columns if own.name in best and not own.is_time]


def find_recodes(dataset: Dataset) -> list[str]:
    """Return the columns that only restate the target, unless the user insists or no other is left.

    This may see the test rows, since leaving such a column out cannot flatter a score.
    """
    rows = dataset.take(dataset.sample(_MOST_ROWS))
    if len(rows) < _FEWEST_RECODED or np.ptp(rows.y) == 0:
        return []
    X = np.column_stack([sort_keys(rows.table.frame[name]) for name in rows.names])
    agreement = _neighbour_agreement(X, rows.y, rows.n_classes > 0)
    ranked = _best_by_column(np.array(rows.names, dtype=object), agreement)
    insisted = rows.roles.insisted
    examined = [name for name in _worth_examining(rows, ranked) if name not in insisted]
    recodes = [name for name in examined if restates_target(name, rows)]
    return recodes if len(recodes) < len(rows.columns) else []


def without_recodes(dataset: Dataset, log: FindingLog) -> Dataset:
    recodes = find_recodes(dataset)
    reason = f"only restates {quoted(dataset.target.name)}"
    log.add(left_out(name, "target_leak", reason, serious=True) for name in recodes)
    return dataset.without(recodes)


def find_leaks(train: Dataset) -> Leaks:
    """Look in the training rows for columns that predict the target too well."""
    rows = train.take(train.sample(_MOST_ROWS))
    if rows.n_units < 2 or np.ptp(rows.y) == 0:
        return Leaks([], [], {})
    encoder = tree_encoder(max_words=100)
    X = encoder.fit_transform(rows.features)
    sources = np.asarray(encoder.sources_)
    is_code = np.asarray(encoder.roles_) == "code"
    strengths = _best_by_column(sources, relevance(np.nan_to_num(X), rows.y))
    agreement = _best_by_column(sources, _neighbour_agreement(X, rows.y, rows.n_classes > 0))

    # A table of one column is expected to predict well, so only a recode is remarked on there.
    may_judge = len(rows.columns) > 1 and len(rows) >= _FEWEST_ROWS
    target = quoted(rows.target.name)
    claims: dict[tuple[str, ...], str] = {}
    for name in _worth_examining(rows, agreement):
        own = sources == name
        if restates_target(name, rows) or (
            may_judge and _is_almost_perfect(X[:, own], is_code[own][0], rows)
        ):
            claims[name,] = f"{quoted(name)} alone predicts {target} almost perfectly."
    if may_judge:
        others = rows.without([name for (name,) in claims])
        for name in others.names:
            if label := _filled_for_one_class(rows.table.frame[name], rows):
                where = f"{target} is {quoted(label)}"
                claims[name,] = f"{quoted(name)} is filled in almost only where {where}."
        if terms := tuple(_summands(others)):
            total = f"a weighted sum of {listed(terms, MAX_TERMS)}"
            claims[terms] = f"{target} follows exactly from {total}."
        elif not rows.n_classes and (terms := tuple(_summands(others, as_logarithms=True))):
            product = f"a product or ratio of {listed(terms, MAX_TERMS)}"
            claims[terms] = f"{target} follows exactly from {product}."

    advice = f"If that is known only after the outcome, it is a leak: use {option('drop')}."
    findings = [
        Finding("target_leak", f"{claim} {advice}", names, serious=True)
        for names, claim in claims.items()
    ]
    return Leaks(list(dict.fromkeys(chain(*claims))), findings, strengths)
