"""Columns reduced to at most 256 bins of about equal weight."""

from typing import NamedTuple

import numpy as np

from tenfold.models.trees.columns import Columns, Exceptions, find_exceptions
from tenfold.runtime.arrays import Array, Bools, Floats, Ints
from tenfold.runtime.threads import thread_map

# The histograms of this many features are filled in one pass over the rows.
GROUP = 8
_SHARED_ROWS = 10_000


class ByRow(NamedTuple):
    """The bins again, laid out for filling histograms.

    `groups` has shape (n_groups, n_rows * GROUP), for `n_grouped` features and some padding. Group
    g has the bins `bounds[g]:bounds[g + 1]`, and its entries are flat indexes into that part of a
    histogram. The bins of nearly constant features make one more span of `bounds`. `thin` has the
    first, end and usual bin of each, and row i's unusual bins among them have the flat indexes
    `unusual[starts[i]:starts[i + 1]]`.
    """

    groups: Array
    n_grouped: int
    bounds: Ints
    thin: Ints
    starts: Ints
    unusual: Array


class Binned(NamedTuple):
    """Feature j has `sizes[j]` bins from `starts[j]` on, the last for missing values if it has any.

    `edges` holds the largest number that belongs in each bin, or the bin's category. `by_size`
    lists the features from the most bins to the fewest.
    """

    by_feature: Array
    by_row: ByRow
    starts: Ints
    sizes: Ints
    by_size: Ints
    edges: Floats
    has_missing: Bools
    is_categorical: Bools


def bin_columns(
    columns: Columns, is_categorical: Bools, weights: Floats | None, max_bins: int
) -> Binned:
    """Bin dense columns. Values that none of the rows has play no part."""
    codes = columns.codes
    (n_features, n_rows), bins = codes.shape, np.empty(codes.shape, np.uint8)
    has_missing = np.zeros(n_features, bool)

    def bin_one(j: int) -> Floats:
        values = columns.values[columns.value_starts[j] : columns.value_starts[j + 1]]
        masses = np.bincount(codes[j], weights, minlength=len(values) + 1)
        has_missing[j] = masses[-1] > 0
        (present,) = (masses[:-1] > 0).nonzero()
        if is_categorical[j] and len(present) > max_bins:
            raise ValueError(
                f"Column {j} has {len(present)} categories, more than max_bins={max_bins}. "
                "Raise max_bins, or merge the rare categories."
            )
        ends = bin_ends(masses[present], max_bins)
        # A bin takes the codes from its first up to the next bin's.
        firsts = np.concatenate([present[:1] * 0, present[ends + 1], [len(values), len(masses)]])
        bin_of = np.arange(len(firsts) - 1).astype(np.uint8).repeat(firsts[1:] - firsts[:-1])
        bin_of.take(codes[j], out=bins[j], mode="clip")
        if is_categorical[j] or len(present) == 0:
            edges = values[present]
        else:
            low, high = values[present[ends]], values[present[ends + 1]]
            middle = low / 2 + high / 2
            edges = np.concatenate(
                [np.where((low <= middle) & (middle < high), middle, low), [np.inf]]
            )
        return np.append(edges, np.nan) if has_missing[j] else edges

    edges = thread_map(bin_one, range(n_features), None if n_rows > _SHARED_ROWS else 1)
    sizes, exceptions = np.array([len(own) for own in edges]), find_exceptions(bins)
    # A list for each row costs about as much as one more group.
    is_thin = (exceptions.usual >= 0) & (np.count_nonzero(exceptions.usual >= 0) > GROUP)
    order, starts = np.argsort(is_thin, kind="stable"), np.empty_like(sizes)
    starts[order] = sizes[order].cumsum() - sizes[order]
    # A group that is not full sends its padding to bins of its own, after the last real one.
    n_grouped = n_features - np.count_nonzero(is_thin)
    padding = np.zeros(-n_grouped % GROUP)
    starts[is_thin] += len(padding)
    in_order = [edges[j] for j in order]
    all_edges = np.concatenate([*in_order[:n_grouped], padding, *in_order[n_grouped:]])
    by_row = _lay_out_rows(bins, starts, sizes, len(all_edges), is_thin, exceptions)
    by_size = np.argsort(-sizes, kind="stable")
    return Binned(bins, by_row, starts, sizes, by_size, all_edges, has_missing, is_categorical)


def _lay_out_rows(
    bins: Array, starts: Ints, sizes: Ints, n_bins: int, is_thin: Bools, exceptions: Exceptions
) -> ByRow:
    (n_features, n_rows), (grouped,) = bins.shape, (~is_thin).nonzero()
    firsts = np.append(starts[grouped[::GROUP]], starts[is_thin][:1])
    bounds = np.append(firsts, n_bins)
    groups = np.empty((-(-len(grouped) // GROUP), n_rows, GROUP), np.uint16)

    def lay_out(group: int) -> None:
        own = grouped[group * GROUP : (group + 1) * GROUP]
        offsets = (starts[own, None] - bounds[group]).astype(np.uint16)
        groups[group, :, : len(own)] = (2 * (offsets + bins[own])).T
        groups[group, :, len(own) :] = 2 * (sizes[own].sum() + np.arange(GROUP - len(own)))

    thread_map(lay_out, range(len(groups)), None if n_rows > _SHARED_ROWS else 1)
    thin = np.column_stack([starts, starts + sizes, starts + exceptions.usual])[is_thin]
    owners = np.repeat(np.arange(n_features), np.diff(exceptions.starts))
    order = np.argsort(exceptions.rows, kind="stable")
    unusual = 2 * (starts[owners] + exceptions.codes)[order].astype(np.uint32)
    row_starts = np.append(0, np.bincount(exceptions.rows, minlength=n_rows).cumsum())
    return ByRow(
        groups.reshape(-1, n_rows * GROUP), len(grouped), bounds, thin, row_starts, unusual
    )


def bin_ends(masses: Array, max_bins: int) -> Ints:
    """Return the last value of each bin but the final one, given the weight of each value.

    A very common value fills one bin however heavy it is, which leaves the rest for the others.

    >>> bin_ends(np.array([90, 1, 1, 1, 1]), 3)
    array([0, 2])
    """
    if len(masses) <= max_bins:
        return np.arange(len(masses) - 1)
    full, n_heavy = masses.sum() / max_bins, 0
    while n_heavy < (count := int(np.count_nonzero(masses > full))) < max_bins:
        full, n_heavy = masses[masses <= full].sum() / (max_bins - count), count
    running = np.minimum(masses, full).cumsum()
    ends = running.searchsorted((np.arange(1, max_bins) - 1e-9) * full)
    return ends[ends < np.concatenate([ends[1:], [len(masses) - 1]])]
