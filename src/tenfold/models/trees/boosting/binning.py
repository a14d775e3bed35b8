"""Columns reduced to at most 256 bins of about equal weight."""

from typing import NamedTuple

import numpy as np

from tenfold.models.trees.columns import Exceptions, find_exceptions
from tenfold.models.trees.rows import TreeRows
from tenfold.runtime.arrays import Array, Bools, Floats, Ints, readonly
from tenfold.runtime.jit import kernel
from tenfold.runtime.primitives import midpoint, step
from tenfold.runtime.threads import row_blocks, thread_map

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


def bin_columns(rows: TreeRows, weights: Floats | None, max_bins: int) -> Binned:
    """Bin dense columns. Values that none of the rows has play no part."""
    n_features, n_rows, is_categorical = rows.n_features, len(rows), rows.is_categorical
    bins, edges = np.empty((n_features, n_rows), np.uint8), np.empty((n_features, 256))
    counts = np.empty((n_features, 3), np.int64)
    masses = readonly(np.ones(n_rows) if weights is None else weights)

    def bin_some(own: slice) -> None:
        codes, values, starts = rows.some_columns(own)
        columns = readonly(codes, np.uint32), readonly(values), readonly(starts, np.int64)
        scratch, kinds = np.empty(np.diff(starts).max() + 1), readonly(is_categorical[own], bool)
        _bin(*columns, kinds, masses, max_bins, scratch, bins[own], edges[own], counts[own])

    thread_map(bin_some, row_blocks(n_features, 1 + 2**18 // n_rows))
    sizes, has_missing, n_present = counts[:, 0].copy(), counts[:, 1] > 0, counts[:, 2]
    for j in np.flatnonzero(is_categorical & (n_present > max_bins)):
        raise ValueError(
            f"Column {j} has {n_present[j]} categories, more than max_bins={max_bins}. "
            "Raise max_bins, or merge the rare categories."
        )
    exceptions = find_exceptions(bins)
    # A list for each row costs about as much as one more group.
    is_thin = (exceptions.usual >= 0) & (np.count_nonzero(exceptions.usual >= 0) > GROUP)
    order, starts = np.argsort(is_thin, kind="stable"), np.empty_like(sizes)
    starts[order] = sizes[order].cumsum() - sizes[order]
    # A group that is not full sends its padding to bins of its own, after the last real one.
    n_grouped = n_features - np.count_nonzero(is_thin)
    n_padding = -n_grouped % GROUP
    starts[is_thin] += n_padding
    all_edges = np.zeros(sizes.sum() + n_padding)
    features, places = (np.arange(sizes.max()) < sizes[:, None]).nonzero()
    all_edges[starts[features] + places] = edges[features, places]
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


@kernel(allocates=False)
def _bin(
    codes: Array,
    all_values: Floats,
    value_starts: Ints,
    is_categorical: Bools,
    weights: Floats,
    max_bins: int,
    scratch: Floats,
    bins: Array,
    edges: Floats,
    counts: Ints,
) -> None:
    """Bin some columns. `counts` gets their numbers of bins, of bins for gaps, and of values."""
    for j in range(len(codes)):
        values = all_values[value_starts[j] : value_starts[j + 1]]
        for code in range(len(values) + 1):
            scratch[code] = 0.0
        for row in range(len(weights)):
            scratch[codes[j, row]] += weights[row]
        n_present, full = _full_weight(scratch[: len(values)], max_bins)
        # Each code's weight is replaced by its bin.
        size, n_closed, previous, running, is_closed = 0, 0, -1, 0.0, False
        for code in range(len(values)):
            if scratch[code] > 0:
                if is_closed:
                    low = values[previous]
                    edges[j, size] = low if is_categorical[j] else midpoint(low, values[code])
                    size += 1
                running += scratch[code] if scratch[code] < full else full
                previous, is_closed = code, n_present <= max_bins
                while n_closed + 1 < max_bins and running >= (n_closed + 1 - 1e-9) * full:
                    n_closed, is_closed = n_closed + 1, True
            scratch[code] = size
        if n_present:
            edges[j, size] = values[previous] if is_categorical[j] else np.inf
            size += 1
        has_missing = scratch[len(values)] > 0
        scratch[len(values)], edges[j, size] = size, np.nan
        counts[j, 0], counts[j, 1], counts[j, 2] = size + has_missing, has_missing, n_present
        for row in range(len(weights)):
            bins[j, row] = scratch[codes[j, row]]


@step
def _full_weight(masses: Floats, max_bins: int) -> tuple[int, float]:
    """Return how many values have weight, and the weight of a full bin.

    A very common value fills one bin however heavy it is, which leaves the rest for the others.
    """
    full, n_heavy = np.inf, -1
    while True:
        n_present, count, light = 0, 0, 0.0
        for code in range(len(masses)):
            n_present, count = n_present + (masses[code] > 0), count + (masses[code] > full)
            light += 0.0 if masses[code] > full else masses[code]
        if n_present <= max_bins or not n_heavy < count < max_bins:
            return n_present, full
        full, n_heavy = light / (max_bins - count), count
