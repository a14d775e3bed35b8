"""What each column, taken alone, says about a target."""

import numpy as np
import polars as pl
from scipy.special import entr
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from tenfold.columns.describe import box_of, describe_text, in_order, quantiles_of
from tenfold.features.text import CountVectorizer
from tenfold.models.bayes import MultinomialNB
from tenfold.results.exploration import TargetRelation, TargetView
from tenfold.results.summaries import Box
from tenfold.runtime.arrays import Floats, Ints
from tenfold.runtime.streams import draw_rows, stream
from tenfold.runtime.threads import thread_map
from tenfold.search.engine import predict_folds
from tenfold.tables.table import as_numbers

_MOST_GROUPS = 30
_MOST_SHOWN = 10
_TEXT_ROWS = 20_000


def _ranges(values: Floats, count: int) -> Ints:
    """Number ranges that hold about equally many rows. Missing values get 0."""
    ordered = in_order(values)
    if not len(ordered):
        return np.zeros(len(values), dtype=np.intp)
    cuts, repeats = np.unique(quantiles_of(ordered, np.arange(count) / count), return_counts=True)
    # A very common value gets a range to itself, so that it hides no other.
    cuts = np.union1d(cuts, np.nextafter(cuts[repeats > 1], np.inf))
    return np.where(np.isnan(values), 0, cuts.searchsorted(values, "right"))


def _levels(column: pl.Series) -> Ints:
    """Number the levels from 1, commonest first; the rare ones share a number. Missing gets 0."""
    codes = column.to_physical().cast(pl.Int64).fill_null(-1).to_numpy() + 1
    ranks = np.argsort(np.argsort(-np.bincount(codes)[1:], kind="stable"))
    return np.append(0, 1 + np.minimum(ranks, _MOST_GROUPS))[codes]


def dealt_folds(classes: Ints, count: int, seed: int) -> list[tuple[Ints, Ints]]:
    """Deal each class's rows out over the folds at random, however few they are."""
    order = stream("dealt folds", seed).permutation(len(classes))
    numbers = np.argsort(order[np.argsort(classes[order], kind="stable")]) % count
    return [
        (np.flatnonzero(numbers != i), np.flatnonzero(numbers == i)) for i in np.unique(numbers)
    ]


def _guesses(texts: pl.Series, classes: Ints, seed: int) -> Ints:
    """Return the class that each text suggests to a model of the other rows' words."""
    # Folds of equal class shares keep a guess from revealing what its fold lacks.
    guesses = np.zeros_like(classes)
    folds = dealt_folds(classes, 5, seed)
    try:
        counts = CountVectorizer().fit_transform(texts.fill_null("").to_list())
        answers = predict_folds(MultinomialNB(), [{}], counts, classes, folds, ["predict"])
    except ValueError:  # There are no words, or no other rows.
        return guesses
    for (_, held_out), answer in zip(folds, answers, strict=True):
        guesses[held_out] = answer.outputs["predict"][0]
    return guesses


def _table(groups: Ints, classes: Ints) -> Ints:
    width = int(classes.max()) + 1
    cells = np.bincount(groups * width + classes, minlength=(int(groups.max()) + 1) * width)
    return cells.reshape(-1, width)


def uncertainty_removed(groups: Ints, classes: Ints) -> float:
    """Return mutual information over the classes' entropy, less Miller's estimate of its bias.

    >>> uncertainty_removed(np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1]))
    0.0
    """
    table = _table(groups, classes) / len(groups)
    by_group = table.sum(axis=1)
    by_class = table.sum(axis=0)
    entropy = entr(by_class).sum()
    shared = entropy + entr(by_group).sum() - entr(table).sum()
    freedom = (np.count_nonzero(by_group) - 1) * (np.count_nonzero(by_class) - 1)
    by_chance = freedom / (2 * len(groups))
    if entropy <= by_chance:
        return 0.0
    return float(np.clip((shared - by_chance) / (entropy - by_chance), 0, 1))


def variance_removed(groups: Ints, values: Floats) -> float:
    """Return the adjusted R² of predicting each value by the mean of its group."""
    gaps = values - values.mean()
    sizes = np.bincount(groups)
    n_groups = np.count_nonzero(sizes)
    if values.min() == values.max() or n_groups == len(values):
        return 0.0
    gaps /= np.abs(gaps).max()
    between = (np.bincount(groups, gaps) ** 2 / np.maximum(sizes, 1)).sum() / (gaps @ gaps)
    return float(np.clip(1 - (1 - between) * (len(values) - 1) / (len(values) - n_groups), 0, 1))


def _commonest_levels(column: pl.Series, limit: int) -> dict[str, int]:
    """Return the commonest levels with their positions, in the column's own order."""
    names = column.dtype.categories  # type: ignore[attr-defined]
    counts = np.bincount(column.drop_nulls().to_physical().to_numpy(), minlength=len(names))
    top = np.sort(np.argsort(-counts, kind="stable")[:limit])
    return {names[int(code)]: int(code) for code in top if counts[code]}


def _boxes(values: Floats, rows_of: dict[str, Ints]) -> dict[str, Box]:
    parts = {name: in_order(values[rows]) for name, rows in rows_of.items()}
    return {name: box_of(part) for name, part in parts.items() if len(part)}


def _rows_of(column: pl.Series, limit: int) -> dict[str, Ints]:
    codes = as_numbers(column)
    levels = _commonest_levels(column, limit)
    return {name: np.flatnonzero(codes == code) for name, code in levels.items()}


class _Ranker:
    def __init__(self, target: pl.Series, seed: int) -> None:
        self._values = as_numbers(target)
        self._seed = seed
        self._is_number = target.dtype.is_float()
        self._classes = _ranges(self._values, 5) if self._is_number else self._values.astype(int)
        self._labels = {} if self._is_number else _commonest_levels(target, _MOST_GROUPS)
        self._rows_of = {} if self._is_number else _rows_of(target, _MOST_GROUPS)

    def _strength(self, groups: Ints, rows: Ints | slice = slice(None)) -> float:
        if self._is_number:
            return variance_removed(groups, self._values[rows])
        return uncertainty_removed(groups, self._classes[rows])

    def link(self, column: pl.Series) -> TargetRelation:
        if column.dtype == pl.String:
            return self._text(column)
        if column.dtype == pl.Enum:
            return self._category(column)
        values = as_numbers(column)
        groups = _ranges(values, int(np.clip(len(values) // 15, 2, 10)))
        boxes = _boxes(values, self._rows_of) if column.dtype.is_float() else {}
        few = np.unique(values[: 1000 if self._labels and column.dtype.is_float() else 0])
        shares = {}
        # A number with a handful of values reads better as levels than as a box.
        if 0 < len(few) <= _MOST_SHOWN and column.drop_nulls().is_in(list(few)).all():
            shares = self._shares(column, {f"{v:.12g}": np.flatnonzero(values == v) for v in few})
        return TargetRelation(column.name, self._strength(groups), boxes, shares, {})

    def _shares(self, column: pl.Series, rows_of: dict[str, Ints]) -> dict[str, dict[str, float]]:
        shares = {}
        for level, rows in {**rows_of, "(missing)": column.is_null().arg_true().to_numpy()}.items():
            if len(rows):
                counts = np.bincount(self._classes[rows], minlength=max(self._labels.values()) + 1)
                shares[level] = {
                    name: int(counts[i]) / len(rows) for name, i in self._labels.items()
                }
        return shares

    def _category(self, column: pl.Series) -> TargetRelation:
        strength = self._strength(_levels(column))
        rows_of = _rows_of(column, _MOST_SHOWN)
        if not self._is_number:
            return TargetRelation(column.name, strength, {}, self._shares(column, rows_of), {})
        rows_of["(missing)"] = column.is_null().arg_true().to_numpy()
        return TargetRelation(column.name, strength, _boxes(self._values, rows_of), {}, {})

    def _text(self, column: pl.Series) -> TargetRelation:
        rows = draw_rows(len(column), _TEXT_ROWS, self._seed)
        strength = self._strength(
            _guesses(column.gather(rows), self._classes[rows], self._seed), rows
        )
        words = {
            label: [word.name for word in summary.words]
            for label, members in self._rows_of.items()
            if (summary := describe_text(column.gather(members), ENGLISH_STOP_WORDS, limit=8))
        }
        return TargetRelation(column.name, strength, {}, {}, words)


def view_target(frame: pl.DataFrame, names: list[str], target: str, seed: int) -> TargetView:
    """Rank the named columns of rows that all have a target."""
    ranker = _Ranker(frame[target], seed)
    links = thread_map(ranker.link, [frame[name] for name in names])
    counts = frame[target].alias("label").value_counts().sort("label")
    classes = {} if frame[target].dtype.is_float() else dict(counts.iter_rows())
    return TargetView(target, classes, sorted(links, key=lambda link: -link.strength))
