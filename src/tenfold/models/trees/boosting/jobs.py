"""The parts of growing a tree that visit rows. Each job has parts that threads can share.

A part is one shard of the rows, or else one group of the features.
"""

from typing import Any

import numpy as np

from tenfold.models.trees.boosting.binning import Binned, ByRow
from tenfold.models.trees.boosting.derivatives import TrainingLoss, derive
from tenfold.models.trees.boosting.histograms import (
    as_pair,
    clear,
    complete_usual_bins,
    fill_group,
    magnitudes,
    units_of,
)
from tenfold.models.trees.boosting.records import BLOCK, KEPT, Rules, Work
from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.runtime.primitives import scramble, signed, step, unsigned

# The jobs on shards, and then those on groups of features.
DERIVE, MEASURE, PLANT, PARTITION, FILL_SHARD, SCORE, FILL_GROUP, MERGE = range(8)
N_JOBS = 8
# The fewer bits a number has, the more of them one instruction takes.
narrow: Any = np.uint16
byte: Any = np.uint8
word: Any = np.uint32
# Chances are counted in whole numbers, with this many bits after the point.
_CERTAIN_BITS = 30


@step
def count_parts(job: int, by_row: ByRow, work: Work) -> int:
    return len(work.spans) if job < FILL_GROUP else len(by_row.bounds) - 1


@step
def do_part(
    job: int, part: int, binned: Binned, rules: Rules, objective: TrainingLoss, work: Work
) -> None:
    if job <= MEASURE:
        _measure(part, job == DERIVE, objective, work)
    elif job == PLANT:
        _plant(part, rules, objective, work)
    elif job == PARTITION:
        _partition(part, binned, work)
    elif job == FILL_SHARD:
        _fill_shard(part, binned, rules, work)
    elif job == SCORE:
        _score(part, binned, rules, objective.scores[work.cursor[0]["tree"]], work)
    else:
        _sum_group(part, job == MERGE, binned, rules, work)


@step
def _measure(shard: int, derives: bool, objective: TrainingLoss, work: Work) -> None:
    tree = work.cursor[0]["tree"]
    for start in range(work.shards[shard], work.shards[shard + 1], BLOCK):
        stop = min(start + BLOCK, len(objective.y))
        if derives:
            derive(objective, start, stop)
        own = work.magnitudes[start // BLOCK]
        own[0], own[1] = magnitudes(
            objective.gradients[tree][start:stop], objective.hessians[tree][start:stop]
        )


@step
def _plant(shard: int, rules: Rules, objective: TrainingLoss, work: Work) -> None:
    """Put the shard's rows, or a sample of them, in the root, and write their pairs."""
    cursor = work.cursor[0]
    start, stop = work.shards[shard], work.shards[shard + 1]
    gradients, hessians = objective.gradients[cursor["tree"]], objective.hessians[cursor["tree"]]
    rows, pairs, units = work.rows[0], work.pairs[0], units_of(cursor)
    first = second = 0
    if rules.subsample < 1:
        rates = cursor["by_gradient"], cursor["by_hessian"]
        stop = _draw(start, stop, cursor["key"], rates, gradients, hessians, rows)
        for place in range(unsigned(start), unsigned(stop)):
            row = rows[place]
            weight = 1 / _chance(gradients[row], hessians[row], rates)
            pair = as_pair(weight * gradients[row], weight * hessians[row], units)
            _put(pair, row, pairs)
            _put(pair, place, work.pairs[1])
            first, second = first + pair[0], second + pair[1]
    else:
        for row in range(unsigned(start), unsigned(stop)):
            rows[row] = row
            pair = as_pair(gradients[row], hessians[row], units)
            _put(pair, row, pairs)
            first, second = first + pair[0], second + pair[1]
    work.spans[shard, 0, 0], work.spans[shard, 0, 1] = start, stop
    work.totals[shard, 0], work.totals[shard, 1] = first, second


@step
def _put(pair: tuple[int, int], place: int, pairs: Ints) -> None:
    pairs[unsigned(2 * signed(place))], pairs[unsigned(2 * signed(place) + 1)] = pair


@step
def _chance(gradient: float, hessian: float, rates: tuple[float, float]) -> float:
    return min(rates[0] * abs(gradient) + rates[1] * hessian, 1.0)


@step
def _draw(
    start: int, stop: int, key: int, rates: Any, gradients: Floats, hessians: Floats, rows: Array
) -> int:
    """List a sample of the rows from `rows[start]` on, and return where the list ends.

    Rows that the model gets most wrong are the likeliest to be drawn. The chances in a block are
    added up from a random start, and a row is drawn whenever the sum passes a whole number.

    References
    ----------
    Ibragimov and Gusev (2019), Minimal variance sampling in stochastic gradient boosting.
    """
    end = start
    for first in range(start, stop, BLOCK):
        total = scramble(key + first) >> (63 - _CERTAIN_BITS)
        for row in range(unsigned(first), unsigned(min(first + BLOCK, stop))):
            rows[unsigned(end + (total >> _CERTAIN_BITS))] = row
            total += signed(_chance(gradients[row], hessians[row], rates) * 2.0**_CERTAIN_BITS)
        end += total >> _CERTAIN_BITS
    return end


@step
def _partition(shard: int, binned: Binned, work: Work) -> None:
    """Share a node's rows between its children, and line up the smaller one's pairs."""
    cursor, spans = work.cursor[0], work.spans[shard]
    parent, left = cursor["parent"], cursor["n_nodes"] - 2
    start, stop = spans[parent, 0], spans[parent, 1]
    rows, spare = work.rows[0][start:stop], work.rows[1][start:stop]
    sides, bins = work.sides[parent], binned.by_feature[work.leaves[parent]["feature"]]
    n_left = 0
    for i in range(len(rows)):
        rows[unsigned(n_left)] = spare[unsigned(i - n_left)] = row = rows[i]
        n_left += sides[bins[row]]
    moved = rows[n_left:]
    for i in range(len(moved)):
        moved[i] = spare[i]
    spans[left, 0], spans[left + 1, 1] = start, stop
    spans[left, 1] = spans[left + 1, 0] = start + n_left

    if work.leaves[cursor["small"]]["histogram"] >= 0:
        span = spans[cursor["small"]]
        rows, pairs = work.rows[0][span[0] : span[1]], work.pairs[0]
        lined_up = work.pairs[1][2 * work.shards[shard] :]
        for i in range(len(rows)):
            source = unsigned(2 * rows[i])
            _put((pairs[source], pairs[source + unsigned(1)]), i, lined_up)


@step
def _add_rows(shard: int, group: int, by_row: ByRow, rules: Rules, work: Work, at: int) -> None:
    """Add the smaller new leaf's rows to the histogram `at` a place in the sums."""
    small = work.cursor[0]["small"]
    is_whole = (small == 0) & (rules.subsample == 1)
    pairs = work.pairs[1 - is_whole][2 * work.shards[shard] :]
    span = work.spans[shard, small]
    fill_group(by_row, group, work.rows[0][span[0] : span[1]], pairs, work.sums[at:])


@step
def _histogram_of(shard: int, binned: Binned, work: Work) -> int:
    return KEPT + 2 * (work.n_histograms + shard) * len(binned.edges)


@step
def _fill_shard(shard: int, binned: Binned, rules: Rules, work: Work) -> None:
    own, bounds = _histogram_of(shard, binned, work), binned.by_row.bounds
    for group in range(len(bounds) - 1):
        clear(work.sums, own + 2 * bounds[group], own + 2 * bounds[group + 1])
        _add_rows(shard, group, binned.by_row, rules, work, own)


@step
def _sum_group(group: int, merges: bool, binned: Binned, rules: Rules, work: Work) -> None:
    """Make a group of the smaller new leaf's histogram, from the shards' own or from the rows.

    What that leaves of the parent's histogram is the larger leaf's.
    """
    cursor, by_row, sums = work.cursor[0], binned.by_row, work.sums
    small, large = work.leaves[cursor["small"]], work.leaves[cursor["large"]]
    own, low, high = small["histogram"], 2 * by_row.bounds[group], 2 * by_row.bounds[group + 1]
    cells = sums[own + low : own + high]
    clear(sums, own + low, own + high)
    for shard in range(len(work.spans)):
        if merges:
            _add_cells(cells, sums[_histogram_of(shard, binned, work) + low :], signed(1))
        else:
            _add_rows(shard, group, by_row, rules, work, own)
    if group == len(by_row.groups):
        complete_usual_bins(by_row, small["first"], small["second"], sums[own:])
    if cursor["small"]:
        _add_cells(sums[large["histogram"] + low :][: len(cells)], cells, signed(-1))


@step
def _add_cells(cells: Ints, others: Ints, sign: int) -> None:
    for cell in range(len(cells)):
        cells[cell] += sign * others[cell]


@step
def _score(shard: int, binned: Binned, rules: Rules, scores: Floats, work: Work) -> None:
    """Add the finished tree to the scores of all the shard's rows."""
    leaves = work.leaves
    if rules.subsample == 1:
        for position in range(work.cursor[0]["n_nodes"]):
            if leaves[position]["left"] == 0:
                span = work.spans[shard, position]
                rows, value = work.rows[0][span[0] : span[1]], leaves[position]["value"]
                for i in range(len(rows)):
                    scores[rows[i]] += value
        return
    for start in range(work.shards[shard], work.shards[shard + 1], BLOCK):
        own = scores[start : start + BLOCK]
        reached = work.reached[shard][: len(own)]
        _send_down(start, reached, binned, work)
        for i in range(len(own)):
            own[i] += leaves[reached[i]]["value"]


@step
def _send_down(start: int, reached: Array, binned: Binned, work: Work) -> None:
    """Find some rows' leaves. Each split looks at every row, in a loop that vectorises."""
    for i in range(len(reached)):
        reached[i] = 0
    for position in range(work.cursor[0]["n_nodes"]):
        node, sides = work.leaves[position], work.sides[position]
        if node["left"] == 0:
            continue
        feature = node["feature"]
        bins = binned.by_feature[feature][start:]
        here, left, right = narrow(position), narrow(node["left"]), narrow(node["left"] + 1)
        if binned.is_categorical[feature]:
            # Looking each category up would not vectorise, so 32 at a time are bits of a word.
            for first in range(0, binned.sizes[feature], 32):
                goes_left = 0
                for place in range(min(32, binned.sizes[feature] - first)):
                    goes_left |= signed(sides[first + place]) << place
                for i in range(len(reached)):
                    offset = word(bins[i] - first)
                    child = left if word(word(goes_left) >> word(offset & 31)) & word(1) else right
                    reached[i] = child if (reached[i] == here) & (offset < 32) else reached[i]
            continue
        last = byte(node["last_left"])
        gap = byte(
            (binned.sizes[feature] - 1) * (binned.has_missing[feature] & node["missing_left"])
        )
        for i in range(len(reached)):
            child = left if (bins[i] <= last) | (bins[i] == gap) else right
            reached[i] = child if reached[i] == here else reached[i]
