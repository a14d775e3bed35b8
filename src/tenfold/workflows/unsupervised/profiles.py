"""What sets each cluster apart, in the table's own units and words."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from tenfold.results.clustering import Trait
from tenfold.runtime.arrays import Floats, Ints
from tenfold.runtime.threads import thread_map
from tenfold.workflows.unsupervised.source import Source, as_numbers, spelled_rows
from tenfold.workflows.unsupervised.space import Space

MOST_TRAITS = 30
_MOST_LEVELS = 1000


def _number_traits(column: pl.Series, labels: Ints, k: int, used: bool) -> Iterator[Trait | None]:
    values = as_numbers(column)
    present = np.isfinite(values)
    values, labels = values[present], labels[present]
    mean = values.mean() if len(values) else 0.0
    gaps, sizes = values - mean, np.bincount(labels, minlength=k)
    unit = np.abs(gaps).max(initial=0) or 1.0
    spread = unit * np.sqrt(((gaps / unit) ** 2).sum() / max(len(gaps), 1))

    def spelled(value: float) -> float | str:
        if column.dtype.is_float():
            return float(value)
        return str(np.datetime64(int(value), "us").astype("M8[D]" if unit > 2e11 else "M8[s]"))

    for size, total in zip(sizes, np.bincount(labels, gaps, k), strict=True):
        if size and spread:
            gap = total / size
            yield Trait(
                column.name, None, spelled(mean + gap), spelled(mean), float(gap / spread), used
            )
        else:
            yield None


def _level_traits(column: pl.Series, labels: Ints, k: int, used: bool) -> Iterator[Trait | None]:
    """Yield, for each cluster, the level whose share there most exceeds its share overall."""
    levels = [*column.dtype.categories, "(missing)"]  # type: ignore[attr-defined]
    codes = np.nan_to_num(as_numbers(column), nan=len(levels) - 1).astype(np.intp)
    table = np.bincount(labels * len(levels) + codes, minlength=k * len(levels)).reshape(k, -1)
    overall = table.sum(axis=0) / len(codes)
    for counts in table:
        shares = counts / counts.sum()
        best = int(np.argmax(shares - overall))
        here, usual = float(shares[best]), float(overall[best])
        effect = (here - usual) / (usual * (1 - usual)) ** 0.5 if here > usual else 0.0
        yield Trait(column.name, levels[best], here, usual, effect, used) if effect else None


def traits_by_cluster(source: Source, labels: Ints, k: int) -> list[list[Trait]]:
    """Return each cluster's strongest traits. Columns given to --drop are described too."""

    def traits_of(name: str) -> list[Trait | None]:
        column = source.table.frame[name]
        describe = _level_traits if column.dtype == pl.Enum else _number_traits
        return list(describe(column, labels, k, name in used))

    used = set(source.used)
    names = [
        use.name
        for use in source.uses
        if use.kind in ("number", "date")
        or (use.kind == "category" and use.distinct <= _MOST_LEVELS)
    ]
    by_column = thread_map(traits_of, names)
    found = [[traits[cluster] for traits in by_column] for cluster in range(k)]
    return [sorted(filter(None, traits), key=_weight)[:MOST_TRAITS] for traits in found]


def _weight(trait: Trait) -> float:
    # A rare level can be many deviations above its usual share and still describe few rows.
    coverage = float(trait.here) if trait.level is not None else 1.0
    return -abs(trait.effect) * coverage


def words_by_cluster(
    space: Space, centres: Floats, sizes: Ints, limit: int = 10
) -> list[list[str]]:
    """Return the words whose weight in each cluster most exceeds their weight overall."""
    words, weights = space.words, centres[:, space.first_word :]
    excess = weights - sizes @ weights / sizes.sum()
    return [
        [words[place] for place in np.argsort(-row, kind="stable")[:limit] if row[place] > 0.002]
        for row in excess
    ]


def typical_rows(
    source: Source, members: Ints, distances: Floats, traits: list[Trait]
) -> dict[int, dict[str, str]]:
    """Return the three different rows nearest the centre, in the columns that tell most."""
    table = source.table
    texts = [name for name in source.used if table.columns[name].kind == "text"]
    telling = [trait.column for trait in traits if trait.used]
    chosen = set(list(dict.fromkeys([*texts[:2], *telling, *source.used]))[:7])
    names = [name for name in source.used if name in chosen]
    nearest = members[np.argsort(distances, kind="stable")[:100]]
    different: dict[tuple[str, ...], int] = {}
    for row, cells in zip(nearest, spelled_rows(table, nearest, names), strict=True):
        different.setdefault(tuple(cells), int(table.row_numbers[row]))
    first = list(different.items())[:3]
    return {number: dict(zip(names, cells, strict=True)) for cells, number in first}
