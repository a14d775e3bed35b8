"""The arrays that pass between the steps of boosting's kernel."""

from typing import NamedTuple

import numpy as np

from tenfold.models.trees.boosting.binning import Binned
from tenfold.models.trees.boosting.histograms import SPAN, UNITS, zero_pairs
from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.runtime.lanes import WIDTH

_HISTOGRAM_BYTES = 2**27

_PLACES = ["n_rows", "left", "depth", "histogram", "feature", "last_left", "missing_left"]
_PAIRS = ["first", "second", "left_first", "left_second"]
_SCORES = ["gradient", "hessian", "lowest", "highest", "value", "gain"]
# A node of the growing tree, with its best split. Its value must lie from `lowest` to `highest`,
# and `histogram` is a place in `Work.sums`, or -1 if none is kept.
LEAF = np.dtype(
    [(name, np.int64) for name in _PLACES + _PAIRS] + [(name, np.float64) for name in _SCORES]
)
# `small` and `large` are the newest leaves, and `parent` is the node that they came from.
# `saving` is the work that histograms would have saved in the last tree, or have in this one.
# A row is drawn with the chance `by_gradient` * |gradient| + `by_hessian` * hessian.
_COUNTS = ["round", "tree", "key", "n_nodes", "n_open", "n_free", "small", "large", "parent"]
_AMOUNTS = ["saving", "by_gradient", "by_hessian"]
_CURSOR = np.dtype(
    [(name, np.int64) for name in _COUNTS] + [(name, float) for name in _AMOUNTS] + UNITS.descr
)
# Floats are added up in blocks of this many rows, so that the number of shards changes no bit.
BLOCK = 1024

# The rows of `Work.lists`.
SHUFFLED, IS_DRAWN, DRAWN, OPEN, FREE = range(5)
# The rows of `Work.scans`. A scan moves `LENGTH` pairs from `START` on to the left, one at a time,
# after the pair at `HEAD`. `SLOT` says which of the features in hand it serves.
# `LAST_ONLY` is -1 if no cut but the last is allowed.
START, LENGTH, HEAD, SLOT, MISSING, LAST_ONLY = range(6)
# The rows of `Work.numbers`.
GAINS, DIRECTIONS, KEYS = range(3)
# The places in `Work.counters`, each on a cache line of its own.
OFFER, N_DONE, IS_GROWING, CLAIMS = 0, 8, 16, 24
# `Work.sums` begins with bins for the features in hand, their sorted categories, and a zero pair.
SORTED, NOTHING = WIDTH * SPAN, 2 * WIDTH * SPAN
KEPT = NOTHING + 8


class Rules(NamedTuple):
    max_leaves: int
    max_depth: int
    min_leaf: int
    l2: float
    learning_rate: float
    max_features: int
    # The share of the rows that a tree learns from, and whether a feature offers one random cut.
    subsample: float
    cuts_at_random: bool
    # For each feature: 1 if the model must rise with it, -1 if it must fall, or else 0.
    directions: Ints
    is_monotonic: bool
    # For each feature, a bit for each group of features that may interact and that it is in.
    groups: Ints
    # False if the caller replaces the leaves' values, and so adds them to the scores itself.
    updates_scores: bool


class Work(NamedTuple):
    """One grower's scratch space.

    Shard s is the rows `shards[s]:shards[s + 1]`. It has those places of `rows` and `pairs` to
    itself, and a histogram of its own, so one thread can work on each shard.
    """

    cursor: Array
    leaves: Array
    # For each leaf, the way that each bin of its best split goes.
    sides: Array
    lists: Array
    shards: Ints
    # Each shard's rows, grouped by leaf; then as much spare room.
    rows: Array
    # For each shard and node, where its rows start and stop.
    spans: Ints
    # Each block's sum of absolute gradients and of hessians; each shard's sum of pairs.
    magnitudes: Floats
    totals: Ints
    # For each shard, the node that each row of one block has reached.
    reached: Array
    # Each row's pair; then those of one leaf's rows, in their order.
    pairs: Ints
    sums: Ints
    scans: Ints
    numbers: Floats
    # For each feature in hand: the bins of a few rows, or those of its sorted categories.
    labels: Array
    # For each leaf, the groups that hold every feature on its path.
    groups: Ints
    n_histograms: int
    counters: Ints


class Output(NamedTuple):
    """Room for many trees, each with a full allowance of nodes. Node i has value i."""

    nodes: Array
    values: Floats
    subsets: Array
    sizes: Ints
    # The rows that each node learned from.
    counts: Floats


def new_work(binned: Binned, rules: Rules, n_shards: int) -> Work:
    max_leaves = rules.max_leaves
    (n_features, n_rows), n_bins = binned.by_feature.shape, len(binned.edges)
    n_kept = max(2, min(max_leaves, _HISTOGRAM_BYTES // (16 * n_bins)))
    cursor = np.zeros(1, _CURSOR)
    cursor["one_row"] = 1 << min(51, 63 - n_rows.bit_length())
    n_blocks = -(-n_rows // BLOCK)
    n_parts = max(n_shards, len(binned.by_row.bounds))
    return Work(
        cursor=cursor,
        leaves=np.zeros(2 * max_leaves, LEAF),
        sides=np.zeros((2 * max_leaves, 256), np.uint8),
        lists=np.zeros((5, max(n_features + WIDTH, max_leaves + 1)), np.uint32),
        shards=np.minimum(BLOCK * (n_blocks * np.arange(n_shards + 1) // n_shards), n_rows),
        rows=np.empty((2, n_rows), np.uint32),
        spans=np.zeros((n_shards, 2 * max_leaves, 2), np.int64),
        magnitudes=np.zeros((n_blocks, 2)),
        totals=np.zeros((n_shards, 2), np.int64),
        reached=np.zeros((n_shards, BLOCK), np.uint16),
        pairs=zero_pairs(2 * n_rows).reshape(2, -1),
        # A scan may read, and ignore, a feature's room past the last histogram.
        sums=zero_pairs((KEPT + SPAN) // 2 + (n_kept + n_shards) * n_bins),
        scans=np.zeros((6, 3 * WIDTH), np.int64),
        numbers=np.zeros((3, 256)),
        labels=np.zeros((WIDTH, 256), np.uint8),
        groups=np.full((2 * max_leaves, rules.groups.shape[1]), -1, np.int64),
        n_histograms=n_kept,
        counters=np.zeros(CLAIMS + 8 * n_parts, np.int64),
    )
