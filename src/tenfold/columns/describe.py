"""Summaries of one column, over all its rows, with R's conventions."""

import math
from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from tenfold.results.summaries import (
    BinCounts,
    Box,
    CategorySummary,
    Level,
    NumberSummary,
    TextSummary,
)
from tenfold.runtime.arrays import Floats
from tenfold.runtime.threads import check_cancelled

FEW_VALUES = 12
_OUTLIERS_SHOWN = 40
_TEXT_BATCH = 100_000
_WORD = r"[\p{L}\p{N}][\p{L}\p{M}\p{N}'’]*"


def in_order(values: Floats) -> Floats:
    """Return the finite values, sorted."""
    kept = values[np.isfinite(values)]
    kept.sort()
    return kept


def quantiles_of(ordered: Floats, shares: Sequence[float] | Floats) -> Floats:
    """Interpolate between sorted values: R's type 7, which is NumPy's default.

    >>> quantiles_of(np.array([1.0, 2.0, 4.0]), [0.25, 1.0])
    array([1.5, 4. ])
    """
    return _at(ordered, np.asarray(shares, dtype=float) * (len(ordered) - 1))


def _at(ordered: Floats, places: Floats) -> Floats:
    below = ordered[places.astype(int)]
    above = ordered[np.ceil(places).astype(int)]
    part = places % 1
    return np.where(below == above, below, (1 - part) * below + part * above)


def _unit(ordered: Floats) -> float:
    """Return a power of two to divide by: that is exact, and keeps powers of the values finite."""
    return math.ldexp(0.5, math.frexp(max(-ordered[0], ordered[-1]))[1])


def _mean(ordered: Floats, trim: float = 0.0) -> float:
    cut = int(len(ordered) * trim)
    kept = ordered[cut : len(ordered) - cut]
    unit = _unit(kept)
    scaled = kept / unit
    rough = scaled.mean()
    # The second pass recovers what rounding took from the first.
    scaled -= rough
    return float(rough + scaled.mean()) * unit


def _spread(ordered: Floats, mean: float) -> tuple[float, float]:
    """Return the standard deviation and the moment coefficient of skewness, m3 / m2^1.5."""
    if ordered[0] == ordered[-1]:
        return (0.0 if len(ordered) > 1 else math.nan), math.nan
    unit = _unit(ordered)
    gaps = ordered / unit - mean / unit
    gaps -= gaps.mean()
    powers = gaps * gaps
    second = float(powers.mean())
    powers *= gaps
    sd = math.sqrt(second * len(gaps) / (len(gaps) - 1)) * unit
    return sd, float(powers.mean()) / second**1.5


def box_of(ordered: Floats) -> Box:
    """Tukey's box plot: whiskers reach the last values within 1.5 box lengths of the hinges."""
    last = len(ordered) - 1
    hinge = (last // 2) / 2
    low, median, high = _at(ordered, np.array([hinge, last / 2, last - hinge])).tolist()
    # The rarer value of a yes/no column is no outlier.
    has_two_values = ordered.searchsorted(ordered[0], "right") >= ordered.searchsorted(ordered[-1])
    reach = math.inf if has_two_values else 1.5 * (high - low)
    start = ordered.searchsorted(low - reach)
    stop = ordered.searchsorted(high + reach, "right")
    beyond = np.concatenate([ordered[:start], ordered[stop:]])
    shown = np.linspace(0, len(beyond) - 1, min(len(beyond), _OUTLIERS_SHOWN)).round().astype(int)
    stats = [float(ordered[start]), low, median, high, float(ordered[stop - 1])]
    return Box(len(ordered), _mean(ordered), stats, len(beyond), beyond[shown].tolist())


def histogram_of(ordered: Floats) -> BinCounts:
    """About log2(n) + 1 bins (Sturges), each 1, 2 or 5 times a power of ten wide.

    >>> histogram_of(np.array([0.0, 2.0, 3.0, 7.0]))
    BinCounts(breaks=[0.0, 2.0, 4.0, 6.0, 8.0], counts=[2, 1, 0, 1])
    """
    low = float(ordered[0])
    high = float(ordered[-1])
    bins = math.ceil(math.log2(len(ordered)) + 1)
    wanted = high / bins - low / bins
    if not max(1e-300, 1e-14 * abs(low)) < wanted < 1e306:
        return BinCounts([low, high], [len(ordered)])
    power = 10.0 ** math.floor(math.log10(wanted))
    # These thresholds lean towards the wider bin just as R's do.
    width = power * (1, 2, 5, 10)[sum(wanted / power > limit for limit in (1.4, 2.8, 7))]
    steps = np.arange(math.floor(low / width + 1e-7), math.ceil(high / width - 1e-7) + 1)
    breaks = steps * width if width >= 1 else steps / round(1 / width, 0)
    # A value typed as 0.3 belongs to the bin that ends at 0.3, however either was rounded.
    inner = ordered.searchsorted(breaks[1:-1] + 1e-7 * width, "right")
    return BinCounts(breaks.tolist(), np.diff([0, *inner, len(ordered)]).tolist())


def _has_valley(counts: Sequence[int]) -> bool:
    """Say whether some bin is under half as tall as a sizeable peak on each side of it."""
    bins = np.array(counts)
    rims = np.minimum(np.maximum.accumulate(bins), np.maximum.accumulate(bins[::-1])[::-1])
    beyond_chance = rims - bins > 3 * np.sqrt(rims + bins)
    return bool((beyond_chance & (2 * bins < rims) & (5 * rims > bins.max())).any())


def _shape(skew: float, distinct: int, histogram: BinCounts) -> str:
    count = sum(histogram.counts)
    if distinct <= 2:
        return "constant" if distinct == 1 else "two values"
    # Coarsely rounded values leave empty bins that are not valleys.
    if distinct > 2 * len(histogram.counts) and _has_valley(histogram.counts):
        return "more than one peak"
    # The second limit is two standard errors of the skewness of a normal sample.
    if abs(skew) < max(0.5, 2 * math.sqrt(6 / count)):
        return "no clear skew" if abs(skew) >= 0.5 else "roughly symmetric"
    return f"{'long ' if abs(skew) > 1 else ''}{'right' if skew > 0 else 'left'} tail"


def describe_numbers(values: Floats, quantiles: Sequence[float] = ()) -> NumberSummary | None:
    """Summarise the finite values, or return None if there are none."""
    ordered = in_order(values)
    if not len(ordered):
        return None
    box = box_of(ordered)
    histogram = histogram_of(ordered)
    sd, skew = _spread(ordered, box.mean)
    low, q1, median, q3, high = quantiles_of(ordered, [0, 0.25, 0.5, 0.75, 1]).tolist()
    changes = ordered[1:] != ordered[:-1]
    distinct = int(np.count_nonzero(changes)) + 1
    each = {}
    if distinct <= FEW_VALUES:
        edges = np.array([0, *(np.flatnonzero(changes) + 1), len(ordered)])
        each = dict(zip(ordered[edges[:-1]].tolist(), np.diff(edges).tolist(), strict=True))
    return NumberSummary(
        count=len(ordered),
        min=low,
        q1=q1,
        median=median,
        mean=box.mean,
        q3=q3,
        max=high,
        range=high - low,
        iqr=q3 - q1,
        var=sd * sd,
        sd=sd,
        trimmed_mean_10=_mean(ordered, trim=0.1),
        trimmed_mean_20=_mean(ordered, trim=0.2),
        quantiles=dict(zip(quantiles, quantiles_of(ordered, quantiles).tolist(), strict=True)),
        skew=skew,
        shape=_shape(skew, distinct, histogram),
        boxplot=box,
        histogram=histogram,
        values=each,
    )


def _commonest(counts: pl.DataFrame, limit: int) -> pl.DataFrame:
    return counts.top_k(limit, by=["count", "name"], reverse=[False, True]).sort(
        ["count", "name"], descending=[True, False]
    )


def _levels(counts: pl.DataFrame, total: int) -> list[Level]:
    return [Level(name, count, count / total) for name, count in counts.iter_rows()]


def describe_categories(
    cells: pl.Series, limit: int = 30, ordered: bool = False, separator: str | None = None
) -> CategorySummary | None:
    """Count the commonest levels. Those of an `ordered` column are listed in their own order.

    With a `separator`, a cell holds several levels, and counts for each of them.
    """
    cells = cells.drop_nulls().alias("name")
    if cells.is_empty():
        return None
    uses = cells if separator is None else cells.str.split(separator).explode()
    counts = uses.value_counts()
    top = _commonest(counts, limit)
    levels = _levels(top.sort("name") if ordered else top, len(cells))
    other_rows = len(uses) - sum(level.count for level in levels)
    return CategorySummary(len(cells), levels, len(counts) - len(top), other_rows)


def describe_text(
    cells: pl.Series, stop_words: Collection[str], limit: int = 15
) -> TextSummary | None:
    """Measure the texts and find their commonest words, leaving out the stop words."""
    cells = cells.drop_nulls().alias("name")
    if cells.is_empty():
        return None
    tallies = []
    n_words = 0.0
    for start in range(0, len(cells), _TEXT_BATCH):
        check_cancelled()
        words = cells.slice(start, _TEXT_BATCH).str.to_lowercase().str.extract_all(_WORD)
        n_words += float(words.list.len().sum())
        tallies.append(words.list.unique().explode().drop_nulls().value_counts())
    word = pl.col("name")
    is_content = word.str.contains(r"\p{L}.|[^\x00-\x7f]") & ~word.is_in(sorted(stop_words))
    counts = pl.concat(tallies).group_by("name").sum().filter(is_content)
    lengths = cells.str.len_chars().to_numpy()
    return TextSummary(
        count=len(cells),
        shortest=int(lengths.min()),
        median_length=float(np.median(lengths)),
        longest=int(lengths.max()),
        mean_words=n_words / len(cells),
        words=_levels(_commonest(counts, limit), len(cells)),
    )
