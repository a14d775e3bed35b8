"""What sets each cluster apart, in the table's own units and words."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from tenfold.base.matrices import dense
from tenfold.columns.amount import Amount
from tenfold.columns.kind import Column
from tenfold.columns.moment import Moment
from tenfold.columns.tags import Tags
from tenfold.columns.text import Words
from tenfold.results.clustering import Breakdown, OddRow, Trait
from tenfold.runtime.arrays import Floats, Ints, Matrix
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.threads import thread_map
from tenfold.runtime.wording import quoted
from tenfold.tables.table import as_numbers
from tenfold.workflows.input_table import InputTable, spelled_rows
from tenfold.workflows.unsupervised.ranking import uncertainty_removed, variance_removed
from tenfold.workflows.unsupervised.space import RowSpace

MOST_TRAITS = 30
_MOST_LEVELS = 1000
_MOST_BY_LEVELS = 100
_MOST_ODD_ROWS = 10
# An odd row is shown with each column that makes at least this share of its squared distance.
_TELLING_SHARE = 0.2


def _spelled(value: float, column: Amount) -> float | str:
    """Return a bare number as it is."""
    if np.isnan(value) or not (column.unit_name or isinstance(column, Moment)):
        return float(value)
    return column.roughly(value)


def _level_counts(column: pl.Series, labels: Ints, k: int) -> tuple[list[str], Ints, Ints]:
    """Return the levels, each row's position among them, and their counts in each cluster."""
    levels = [*column.dtype.categories, "(missing)"]  # type: ignore[attr-defined]
    codes = np.nan_to_num(as_numbers(column), nan=len(levels) - 1).astype(np.intp)
    counts = np.bincount(labels * len(levels) + codes, minlength=k * len(levels))
    return levels, codes, counts.reshape(k, -1)


def _number_traits(
    cells: pl.Series, column: Amount, labels: Ints, k: int, used: bool
) -> Iterator[Trait | None]:
    values = column.values(cells)
    present = np.isfinite(values)
    values = values[present]
    labels = labels[present]
    mean = values.mean() if len(values) else 0.0
    gaps = values - mean
    sizes = np.bincount(labels, minlength=k)
    unit = np.abs(gaps).max(initial=0) or 1.0
    spread = unit * np.sqrt(((gaps / unit) ** 2).sum() / max(len(gaps), 1))
    for size, total in zip(sizes, np.bincount(labels, gaps, k), strict=True):
        if size and spread:
            gap = total / size
            here, overall = (_spelled(value, column) for value in (mean + gap, mean))
            yield Trait(column.name, None, here, overall, float(gap / spread), used, column.is_time)
        else:
            yield None


def _median_traits(
    cells: pl.Series, column: Amount, labels: Ints, k: int, placed: Floats
) -> Iterator[Trait | None]:
    """A long tail pulls every mean. `placed` is the column's coordinate, of deviation 1."""
    values = column.values(cells)
    present = np.isfinite(values)
    overall = _spelled(np.median(values[present]), column)
    middle = np.median(placed[present])
    for own in (present & (labels == cluster) for cluster in range(k)):
        if not own.any():
            yield None
            continue
        here = _spelled(np.median(values[own]), column)
        effect = float(np.median(placed[own]) - middle)
        yield Trait(column.name, None, here, overall, effect, True, column.is_time, is_median=True)


def _level_traits(
    cells: pl.Series, column: Column, labels: Ints, k: int, used: bool
) -> Iterator[Trait | None]:
    """Yield, for each cluster, the level or tag whose share there most exceeds that overall."""
    if isinstance(column, Tags):
        levels = list(column.levels)
        flags = column.flags(column.values(cells))
        counts = np.array([flags[:, labels == cluster].sum(axis=1) for cluster in range(k)])
    elif isinstance(column, Amount):
        values = column.values(cells)
        both = np.unique(values[~np.isnan(values)])
        levels = list(map(column.spell, both))
        counts = np.array([np.bincount(labels[values == own], minlength=k) for own in both]).T
    else:
        levels, _, counts = _level_counts(cells, labels, k)
    overall = counts.sum(axis=0) / len(labels)
    for shares in counts / np.bincount(labels)[:, None]:
        if not (shares > overall).any():
            yield None
            continue
        best = int(np.argmax(shares - overall))
        here = float(shares[best])
        usual = float(overall[best])
        effect = (here - usual) / (usual * (1 - usual)) ** 0.5
        yield Trait(column.name, levels[best], here, usual, effect, used)


def traits_by_cluster(
    source: InputTable, space: RowSpace, points: Matrix, labels: Ints, k: int
) -> list[list[Trait]]:
    """Return each cluster's strongest traits."""

    def traits_of(name: str) -> list[Trait | None]:
        column, cells = source.table.columns[name].comparable(source.table.frame[name])
        # A number of two values is described as a category is.
        is_flag = isinstance(column, Amount) and name in flags
        if is_flag or 0 < len(column.levels) <= _MOST_LEVELS:
            return list(_level_traits(cells, column, labels, k, name in used))
        if isinstance(column, Amount) and name in space.drawn_in:
            placed = dense(points[:, [space.sources.tolist().index(name)]])[:, 0]
            return list(_median_traits(cells, column, labels, k, placed))
        if isinstance(column, Amount):
            return list(_number_traits(cells, column, labels, k, name in used))
        return [None] * k

    used = set(source.used)
    flags = {use.name for use in source.columns if use.distinct == 2}
    names = [use.name for use in source.columns if use.used]
    by_column = thread_map(traits_of, names)
    found = [[traits[cluster] for traits in by_column] for cluster in range(k)]
    return [sorted(filter(None, traits), key=_weight)[:MOST_TRAITS] for traits in found]


def _weight(trait: Trait) -> float:
    # A rare level can be many deviations above its usual share and still describe few rows.
    coverage = float(trait.here) if trait.level is not None else 1.0
    return -abs(trait.effect) * coverage


def words_by_cluster(
    space: RowSpace, centres: Floats, sizes: Ints, limit: int = 10
) -> list[list[str]]:
    """Return the words whose weight in each cluster most exceeds their weight overall."""
    words = space.words
    weights = centres[:, space.first_word :]
    excess = weights - sizes @ weights / sizes.sum()
    return [
        [words[place] for place in np.argsort(-row, kind="stable")[:limit] if row[place] > 0.002]
        for row in excess
    ]


def typical_rows(
    source: InputTable, members: Ints, distances: Floats, traits: list[Trait]
) -> dict[int, dict[str, str]]:
    """Return the three different rows nearest the centre, in the columns that tell most."""
    table = source.table
    texts = [name for name in source.used if isinstance(table.columns[name], Words)]
    telling = [trait.column for trait in traits if trait.used]
    chosen = set(list(dict.fromkeys([*texts[:2], *telling, *source.used]))[:7])
    names = [name for name in source.used if name in chosen]
    shown = list(dict.fromkeys([*source.roles.copy, *names]))
    nearest = members[np.argsort(distances, kind="stable")[:100]]
    different: dict[tuple[str, ...], int] = {}
    for row, cells in zip(nearest, spelled_rows(table, nearest, names), strict=True):
        different.setdefault(tuple(cells), int(row))
    rows = np.array(list(different.values())[:3])
    cells_of = zip(table.row_numbers[rows].tolist(), spelled_rows(table, rows, shown), strict=True)
    return {number: dict(zip(shown, cells, strict=True)) for number, cells in cells_of}


def oddest_rows(
    source: InputTable,
    space: RowSpace,
    points: Matrix,
    centres: Floats,
    labels: Ints,
    distances: Floats,
) -> list[OddRow]:
    furthest = np.argsort(-distances, kind="stable")[:_MOST_ODD_ROWS]
    furthest = furthest[distances[furthest] > 0]
    squares = (dense(points[furthest]) - centres[labels[furthest]]) ** 2
    inputs, owners = np.unique(space.sources, return_inverse=True)
    found = []
    for row, name, own in zip(furthest, source.row_names(furthest), squares, strict=True):
        shares = np.bincount(owners, own) / own.sum()
        count = max(1, np.count_nonzero(shares >= _TELLING_SHARE))
        # The words of all texts together belong to no one column.
        columns = [n for n in inputs[np.argsort(-shares)[:count]] if n in source.used]
        cells = spelled_rows(source.table, np.array([row]), columns) or [[]]
        shown = dict(zip(columns, cells[0], strict=True))
        found.append(OddRow(name, int(labels[row]) + 1, float(distances[row]), shown))
    return found


def check_breakdown(column: pl.Series) -> None:
    distinct = column.drop_nulls().n_unique()
    is_words = column.dtype == pl.String or (column.dtype == pl.Enum and distinct > _MOST_BY_LEVELS)
    if is_words or not distinct:
        raise InputError(
            f"{option('by')} needs numbers, dates or at most {_MOST_BY_LEVELS} levels, and "
            f"{quoted(column.name)} has {distinct:,} different values. Choose another column."
        )


def breakdown(source: InputTable, name: str, labels: Ints, k: int) -> Breakdown:
    column = source.table.frame[name]
    described = source.table.columns[name]
    summaries: list[dict[str, float | str]]
    if has_levels := column.dtype == pl.Enum:
        levels, codes, table = _level_counts(column, labels, k)
        totals = table.sum(axis=0)
        explained = uncertainty_removed(labels, codes)
        summaries = [
            {levels[i]: float(counts[i] / counts.sum()) for i in np.flatnonzero(totals)}
            for counts in (*table, totals)
        ]
    else:
        assert isinstance(described, Amount)
        present = column.is_not_null().to_numpy()
        values = described.numbers(column)[present]
        labels = labels[present]
        explained = variance_removed(labels, values)
        summaries = [
            {
                average.__name__: _spelled(average(part) if len(part) else np.nan, described)
                for average in (np.mean, np.median)
            }
            for part in (*(values[labels == label] for label in range(k)), values)
        ]
    return Breakdown(column.name, has_levels, summaries[:-1], summaries[-1], explained)
