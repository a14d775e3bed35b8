"""The best split of a leaf, sought in four features at a time.

A leaf whose gradients and hessians sum to G and H takes the value -G / (H + l2), which lowers the
second-order model of the loss by half its score G^2 / (H + l2). The best split raises it most.
"""

from typing import Any

from tenfold.models.trees.boosting.binning import Binned
from tenfold.models.trees.boosting.histograms import (
    SPAN,
    add_up,
    as_floats,
    clear,
    fill_four,
    fill_ranked,
    units_of,
)
from tenfold.models.trees.boosting.records import (
    DIRECTIONS,
    DRAWN,
    GAINS,
    HEAD,
    IS_DRAWN,
    KEYS,
    LAST_ONLY,
    LENGTH,
    MISSING,
    NOTHING,
    SHUFFLED,
    SLOT,
    SORTED,
    START,
    Rules,
    Work,
)
from tenfold.models.trees.categories import ABSENT, LEFT, RIGHT
from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.runtime.lanes import FEW, WIDTH, count_below, load, load_pairs, reinterpret, store
from tenfold.runtime.primitives import draw_below, scramble, signed, step, unsigned

MIN_HESSIAN = 1e-3
# Gains are rounded to drop these bits, about 1e-11 of them, so that noise breaks no tie.
_LOW_BITS = 0xFFFF
_SIGN_BIT = -(2**63)
# Categories with fewer rows than this all go right, and the others are smoothed by as much.
_MIN_SUPPORT = 10.0


@step
def best_value(gradient: Any, hessian: Any, l2: float, leaf: Any) -> Any:
    return min(max((0.0 - gradient) / (hessian + (l2 + 1e-15)), leaf["lowest"]), leaf["highest"])


@step
def _score(gradient: Any, hessian: Any, l2: float, value: Any) -> Any:
    return (0.0 - value) * (2.0 * gradient + (hessian + l2) * value)


@step
def find_split(position: int, key: int, binned: Binned, rules: Rules, work: Work) -> None:
    leaf, scans, sums, units = (
        work.leaves[position],
        work.scans,
        work.sums,
        units_of(work.cursor[0]),
    )
    drawn = work.lists[DRAWN]
    own_score = _score(leaf["gradient"], leaf["hessian"], rules.l2, leaf["value"])
    # With sums L and R of hessian and l2, the sides score `even` + excess^2 (L + R) / (L R).
    both = leaf["hessian"] + 2 * rules.l2
    base, scale = (own_score, 1.0) if rules.is_monotonic else (leaf["gradient"] ** 2 / both, both)
    bar = reinterpret(max(own_score - base + 1e-11 * abs(own_score), 0.0) / scale) | _LOW_BITS
    _draw_features(key, binned.by_size, rules.max_features, work.lists)
    for first in range(0, rules.max_features, WIDTH):
        features, count = drawn[first:], min(WIDTH, rules.max_features - first)
        is_ranked = leaf["histogram"] < 0 and _fill(features, count, position, binned, rules, work)
        n_scans = 0
        for slot in range(count):
            feature = features[slot]
            if not _may_join(feature, position, rules.groups, work.groups):
                continue
            start, n_bins = slot * SPAN, binned.sizes[feature]
            if leaf["histogram"] >= 0:
                start = leaf["histogram"] + 2 * binned.starts[feature]
            length = n_bins - binned.has_missing[feature]
            if is_ranked:
                length = count_below(work.labels[slot], length)
            missing = start + 2 * length
            missing = missing if binned.has_missing[feature] and sums[missing + 1] else NOTHING
            if rules.cuts_at_random and not binned.is_categorical[feature]:
                n_cuts = length - (missing == NOTHING)
                length = min(1 + draw_below(scramble(key) + feature, n_cuts), n_cuts)
            # Numbers try missing values on each side. Categories are taken from each end of their
            # order, as far as the middle, since the rare ones always stay on the right.
            second = start, length * (missing != NOTHING), missing
            if binned.is_categorical[feature]:
                into, order = SORTED + slot * SPAN, work.labels[slot]
                keys = work.numbers[KEYS]
                n_sorted = _sort_categories(sums, start, n_bins, into, leaf, units, order, keys)
                start, length = into, (n_sorted + 1) >> 1
                second = into + 2 * length, n_sorted - length, NOTHING
            for own in ((start, length, NOTHING), second):
                scans[START, n_scans], scans[LENGTH, n_scans], scans[HEAD, n_scans] = own
                scans[SLOT, n_scans], scans[MISSING, n_scans] = slot, missing
                scans[LAST_ONLY, n_scans] = -signed(
                    rules.cuts_at_random and not binned.is_categorical[feature]
                )
                work.numbers[DIRECTIONS, n_scans] = rules.directions[feature]
                n_scans += own[1] > 0
        for idle in range(WIDTH):
            scans[LENGTH, n_scans + idle] = 0

        best = -1
        for scan in range(n_scans):
            if scan & (WIDTH - 1) == 0:
                _scan(scan, leaf, own_score, units, rules, sums, scans, work.numbers)
            gain = reinterpret(work.numbers[GAINS, scan])
            if gain > bar:
                best, bar = scan, gain | _LOW_BITS
        if best >= 0:
            leaf["feature"] = features[scans[SLOT, best]]
            leaf["gain"] = base - own_score + scale * reinterpret(bar)
            _keep(best, is_ranked, leaf, work.sides[position], binned, work)


@step
def _may_join(feature: int, position: int, of_features: Ints, of_leaves: Ints) -> bool:
    """Say whether the feature shares a group with all those on the leaf's path."""
    shared = signed(of_features.shape[1] == 0)
    for word in range(of_features.shape[1]):
        shared |= of_features[feature, word] & of_leaves[position, word]
    return shared != 0


@step
def _draw_features(key: int, by_size: Ints, count: int, lists: Array) -> None:
    """List some features at random, in order of size, so that those scanned together are alike."""
    shuffled, n_features = lists[SHUFFLED], len(by_size)
    if count < n_features:
        for i in range(count):
            other = unsigned(i + draw_below(key + i, n_features - i))
            shuffled[i], shuffled[other] = shuffled[other], shuffled[i]
            lists[IS_DRAWN, shuffled[i]] = 1
        n_listed = 0
        for i in range(n_features):
            lists[DRAWN, unsigned(n_listed)] = by_size[i]
            n_listed += lists[IS_DRAWN, i]
            lists[IS_DRAWN, i] = 0


@step
def _fill(
    features: Array, count: int, position: int, binned: Binned, rules: Rules, work: Work
) -> bool:
    """Sum the features in hand from the rows, and say whether that is by rank and not by bin."""
    spans = work.spans[:, position]
    rows = work.rows[0][spans[0, 0] : spans[0, 1]]
    is_ranked = len(rows) <= FEW and 2 * len(rows) < binned.sizes[features[0]]
    is_ranked &= len(work.spans) == 1 and not rules.cuts_at_random
    for slot in range(count):
        is_ranked &= not binned.is_categorical[features[slot]]
    for slot in range(count):
        n_bins = len(rows) + 1 if is_ranked else binned.sizes[features[slot]]
        clear(work.sums, slot * SPAN, slot * SPAN + 2 * n_bins)
        if is_ranked:
            bins, few = binned.by_feature[features[slot]], work.labels[slot][:FEW]
            fill_ranked(bins, rows, work.pairs[0], few, work.sums[slot * SPAN :])
    for shard in range(0 if is_ranked else len(work.spans)):
        rows = work.rows[0][spans[shard, 0] : spans[shard, 1]]
        fill_four(binned.by_feature, features, rows, work.pairs[0], work.sums)
    return is_ranked


@step
def _sort_categories(
    sums: Ints,
    start: int,
    n_bins: int,
    into: int,
    leaf: Any,
    units: Any,
    order: Array,
    keys: Floats,
) -> int:
    """Sort the well-supported categories by their smoothed mean gradient, and count them.

    The lower half is laid out rising, and then the upper half falling.
    """
    rows_per_hessian = leaf["n_rows"] / leaf["hessian"]
    count = 0
    for label in range(n_bins):
        gradient, hessian = as_floats(sums[start + 2 * label], sums[start + 2 * label + 1], units)
        if hessian * rows_per_hessian >= _MIN_SUPPORT:
            key, place = gradient / (hessian + _MIN_SUPPORT), count
            while place and keys[place - 1] > key:
                keys[place], order[place] = keys[place - 1], order[place - 1]
                place -= 1
            keys[place], order[place] = key, label
            count += 1
    low, high = (count + 1) >> 1, count - 1
    while low < high:
        order[low], order[high] = order[high], order[low]
        low, high = low + 1, high - 1
    for place in range(count):
        source = start + 2 * order[place]
        sums[into + 2 * place], sums[into + 2 * place + 1] = sums[source], sums[source + 1]
    return count


@step
def _scan(
    at: int,
    leaf: Any,
    own_score: float,
    units: Any,
    rules: Rules,
    sums: Ints,
    scans: Ints,
    numbers: Floats,
) -> None:
    """Run four scans. Each notes its best gain, with the number of later cuts in its low bits.

    A cut that is not allowed gets a minus sign, so the loop has no branch and keeps one maximum.
    """
    starts, heads, sizes = scans[START][at:], scans[HEAD][at:], scans[LENGTH][at:]
    cells = starts[0], starts[1], starts[2], starts[3]
    first, second = load_pairs(sums, (heads[0], heads[1], heads[2], heads[3]), 0)
    n_later, directions = load(sizes, 0) - 1, load(numbers[DIRECTIONS], at)
    last_only = load(scans[LAST_ONLY], at)
    fewest = rules.min_leaf * units[2]
    most = (leaf["n_rows"] - rules.min_leaf + 1) * units[2] - 1
    all_gradient, all_hessian, l2 = leaf["gradient"], leaf["hessian"], rules.l2
    mean, best = all_gradient / (all_hessian + 2 * l2), reinterpret(n_later & 0)
    for place in range(max(max(sizes[0], sizes[1]), max(sizes[2], sizes[3]))):
        pair = load_pairs(sums, cells, 2 * place)
        first, second = first + pair[0], second + pair[1]
        gradient, hessian = as_floats(first, second, units)
        other = all_hessian - hessian
        slack = (second - fewest) | (most - second) | reinterpret(min(hessian, other) - MIN_HESSIAN)
        slack = slack | ((0 - n_later) & last_only)
        if rules.is_monotonic:
            rest = all_gradient - gradient
            low, high = best_value(gradient, hessian, l2, leaf), best_value(rest, other, l2, leaf)
            gain = _score(gradient, hessian, l2, low) + _score(rest, other, l2, high) - own_score
            # Adding zero takes the sign off a negative zero.
            slack = slack | reinterpret(directions * (high - low) + 0.0)
        else:
            left = hessian + l2
            excess = gradient - mean * left
            gain = excess * excess / (left * (other + l2))
        rounded = (reinterpret(gain) + _LOW_BITS // 2) & ~_LOW_BITS
        best = max(reinterpret(rounded | n_later | (slack & _SIGN_BIT)), best)
        n_later = n_later - 1
    store(numbers[GAINS], at, best)


@step
def _keep(scan: int, is_ranked: bool, leaf: Any, sides: Array, binned: Binned, work: Work) -> None:
    """Put a scan's best cut in the leaf."""
    sums, scans, feature = work.sums, work.scans, leaf["feature"]
    start, head, slot = scans[START, scan], scans[HEAD, scan], scans[SLOT, scan]
    cut = scans[LENGTH, scan] - 1 - (reinterpret(work.numbers[GAINS, scan]) & _LOW_BITS)
    first, second = add_up(sums, start, cut + 1)
    leaf["left_first"], leaf["left_second"] = first + sums[head], second + sums[head + 1]
    leaf["last_left"], leaf["missing_left"] = cut, head != NOTHING
    labels, n_rows = work.labels[slot], leaf["n_rows"]
    if is_ranked:
        # Only a bin that holds rows is ever cut after, so some row has this rank.
        for i in range(n_rows):
            if count_below(labels, labels[i]) == cut:
                leaf["last_left"] = labels[i]
    elif binned.is_categorical[feature]:
        own = leaf["histogram"] + 2 * binned.starts[feature]
        own, skipped = own if leaf["histogram"] >= 0 else slot * SPAN, (start - SORTED) >> 1 & 255
        for label in range(binned.sizes[feature]):
            sides[label] = RIGHT if sums[own + 2 * label + 1] else ABSENT
        for place in range(cut + 1):
            sides[labels[skipped + place]] = LEFT
        leaf["missing_left"] = sides[binned.sizes[feature] - 1] == LEFT
    if scans[MISSING, scan] == NOTHING:
        leaf["missing_left"] = (
            leaf["left_second"] >= ((n_rows >> 1) + 1) * work.cursor[0]["one_row"]
        )
