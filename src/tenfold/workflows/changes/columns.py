"""Whether a column has drifted, and how to say it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tenfold.columns.amount import Amount
from tenfold.columns.category import Category
from tenfold.columns.text import Words
from tenfold.results.drift import Change, Shares
from tenfold.runtime.arrays import Bools, Floats, Ints
from tenfold.runtime.wording import listed, quoted, share
from tenfold.workflows.changes.chance import (
    Comparison,
    chance_of_outliers,
    is_rare,
    rank_shift,
    spread_thinly,
)
from tenfold.workflows.changes.spans import span
from tenfold.workflows.changes.tallies import OUTLIER_DISTANCES, Tally

_SHOWN = 8
_RANGES_SHOWN = 5
# Overlapping ranges amount to fewer tests than there are ranges.
_MOST_RANGE_TESTS = 200
# Each column is looked at in at most this many ways, which share its chance of a false alarm.
_WAYS = 4
# A model can only guess at values far outside its range, so even this share of them matters.
_FEWEST_OUTLIERS = 0.002


@dataclass(frozen=True)
class _Sign:
    """One way in which a column may have changed. `words` follow the column's name."""

    drifted: bool
    size: float
    words: str


def column_change(tally: Tally, inflation: float, alpha: float) -> Change:
    """`inflation` rows are worth one independent row. `alpha` is the chance of a false alarm."""
    look = _Look(tally, inflation, alpha / _WAYS)
    signs = [look.missing()]
    if look.n_training and look.n_new:
        signs += look.levels() if isinstance(tally.column, Category) else [look.ranges()]
        signs += [look.words()] if tally.words.size else []
        signs += [look.outliers()] if tally.outliers.any() else []
    found = sorted((sign for sign in signs if sign.drifted), key=lambda sign: -sign.size)
    name = quoted(tally.column.name)
    size = max(sign.size for sign in found or signs)
    said = [f"{'It' if n else name} {sign.words}." for n, sign in enumerate(found)]
    description = " ".join(said) or f"{name} shows no clear change."
    return Change(tally.column.name, bool(found), float(size), description, look.shown())


def _against(comparison: Comparison, position: int, what: str, noun: str = "rows") -> str:
    new = comparison.new[position]
    training = comparison.training[position]
    return f"{share(new)} of {noun} {what}, against {share(training)} in training"


def _clearest(comparison: Comparison, is_drifted: Bools) -> int:
    return int((comparison.evidence + 1e9 * is_drifted).argmax())


class _Look:
    """Shares are among the rows that have a value."""

    def __init__(self, tally: Tally, inflation: float, alpha: float) -> None:
        self._tally = tally
        self._inflation = inflation
        self._alpha = alpha
        self._column = tally.column
        training, new = tally.training[:-1], tally.new[:-1]
        self._training, self._new = training / max(training.sum(), 1), new / max(new.sum(), 1)
        self.n_training, self.n_new = training.sum() / inflation, new.sum() / inflation

    def _compare(self, training: Floats, new: Floats) -> Comparison:
        return Comparison.of(training, self.n_training, new, self.n_new)

    def missing(self) -> _Sign:
        training, new = self._tally.training, self._tally.new
        gaps = Comparison.of(
            training[-1:] / training.sum(),
            training.sum() / self._inflation,
            new[-1:] / new.sum(),
            new.sum() / self._inflation,
        )
        how = "more" if gaps.new[0] > gaps.training[0] else "less"
        words = f"is missing {how} often: {_against(gaps, 0, 'have no value')}"
        return _Sign(bool(gaps.drifted(self._alpha)[0]), gaps.sizes[0], words)

    def ranges(self) -> _Sign:
        """Compare every run of bins, and test for a shift as a whole, which needs fewer rows."""
        firsts, stops = np.triu_indices(len(self._new) + 1, 1)
        training, new = (np.r_[0, own.cumsum()] for own in (self._training, self._new))
        runs = self._compare(training[stops] - training[firsts], new[stops] - new[firsts])
        is_drifted = runs.drifted(self._alpha / min(len(firsts), _MOST_RANGE_TESTS))
        is_tail = (firsts == 0) != (stops == len(self._new))
        shift = rank_shift(self._training, self.n_training, self._new, self.n_new)
        if is_rare(shift, self._alpha):
            is_drifted |= is_tail & runs.matters
        # A tail is the easier to grasp, so it is named unless a middle range is much clearer.
        best = int((runs.sizes * np.where(is_tail, 1.3, 1.0) + 2 * is_drifted).argmax())
        first = firsts[best]
        stop = stops[best]
        if is_tail[best] and runs.new[best] < runs.training[best]:
            first, stop = (stop, len(self._new)) if first == 0 else (0, first)
        best = int(np.flatnonzero((firsts == first) & (stops == stop))[0])
        kind = "texts" if isinstance(self._column, Words) else "rows"
        detail = _against(runs, best, f"are {span(self._tally, first, stop)}", kind)
        if is_tail[best]:
            words = f"is {self._column.directions[int(first > 0)]}: {detail}{self._means()}"
        elif min(training[first], 1 - training[stop]) > 0.01 and runs.training[best] > 0.3:
            is_wider = runs.new[best] < runs.training[best]
            agree = (new[first] > training[first]) == (new[stop] < training[stop])
            spread = f"is {'more' if is_wider else 'less'} spread out"
            words = f"{spread if agree else 'has another shape'}: {detail}"
        else:
            words = f"has another shape: {detail}"
        return _Sign(bool(is_drifted.any()), runs.sizes[best], words)

    def outliers(self) -> _Sign:
        """Look for a few values in another unit or scale, which move no bin's share by much."""
        column = self._column
        counts = self._tally.outliers / self._inflation
        assert isinstance(column, Amount)
        assert column.low is not None
        assert column.high is not None
        chances = chance_of_outliers(counts, OUTLIER_DISTANCES, self.n_training, self.n_new)
        shares = counts / self.n_new
        is_drifted = (chances < self._alpha / len(chances)) & (shares >= _FEWEST_OUTLIERS)
        width = column.high - column.low
        low, high = (column.roughly(end, width / 10) for end in (column.low, column.high))
        words = (
            f"is far outside its training range of {low} to {high} in {share(shares[0])} of rows"
        )
        return _Sign(bool(is_drifted.any()), shares[0], words)

    def _means(self) -> str:
        if not isinstance(self._column, Amount) or self._column.is_time:
            return ""
        means = self._tally.training_mean, self._tally.mean
        before, after = (self._column.roughly(own, abs(means[1] - means[0])) for own in means)
        return f", and its mean went from {before} to {after}"

    def levels(self) -> Iterator[_Sign]:
        tally = self._tally
        training = self._training[:-1]
        new = self._new[:-1]
        if len(training):
            levels = self._compare(training, new)
            # Levels that training did not have were as free to stand out by chance.
            is_drifted = levels.drifted(self._alpha / (len(training) + tally.new[-2]))
            is_thin = spread_thinly(training, self.n_training, new, self.n_new, self._alpha)
            best = _clearest(levels, is_drifted)
            detail = _against(levels, best, f"are {quoted(self._column.levels[best])}")
            moved = levels.sizes.sum() / 2 if is_thin else levels.sizes[best]
            yield _Sign(bool(is_drifted.any()) or is_thin, moved, f"has another mix: {detail}")
        # Leave any row out, and its level is unknown if two rows or fewer had it.
        rare = tally.training[-2] + 2 * (tally.training[:-2] == 2).sum()
        expected = np.array([rare / tally.training[:-1].sum()])
        unknown = Comparison.of(
            expected, self.n_training / (3 if rare else 1), self._new[-1:], self.n_new
        )
        rise = max(unknown.new[0] - expected[0], 0)
        # A level that only one row holds could name a person.
        examples = listed(level for level, count in tally.unknown.most_common(3) if count > 1)
        words = f"has levels that the model does not know in {share(unknown.new[0])} of rows"
        if examples:
            words += f", such as {examples}"
        yield _Sign(bool(rise and unknown.drifted(self._alpha)[0]), rise, words)

    def _words(self) -> Comparison:
        common = self._tally.common
        n_new = max(self._tally.new[:-1].sum(), 1)
        assert common
        shares = common.counts / common.n_texts, self._tally.words / n_new
        return Comparison.of(shares[0], common.n_texts / self._inflation, shares[1], self.n_new)

    def words(self) -> _Sign:
        words = self._words()
        common = self._tally.common
        assert common
        assert isinstance(self._column, Words)
        # Each new text may bring words of its own.
        is_drifted = words.drifted(self._alpha / (common.n_words + self.n_new))
        best = _clearest(words, is_drifted)
        detail = _against(words, best, f"have {quoted(common.words[best])}")
        what = f"{self._column.noun}s"
        return _Sign(bool(is_drifted.any()), words.sizes[best], f"has other {what}: {detail}")

    def shown(self) -> list[Shares]:
        """Return a few shares of all rows, which show the column's shape or its largest changes."""
        tally = self._tally
        training, new = tally.training / tally.training.sum(), tally.new / tally.new.sum()
        if isinstance(self._column, Category):
            labels = [*self._column.levels, "unknown to the model"]
            chosen = _largest(np.abs(new - training)[:-1])
            shares = [Shares(labels[i], training[i], new[i]) for i in chosen]
        else:
            middles = self._training.cumsum() - self._training / 2
            groups = np.where(self._training > 0, middles * _RANGES_SHOWN // 1, middles * 99 - 1)
            starts = np.flatnonzero(np.diff(groups, prepend=-9)).tolist()
            shares = [
                Shares(span(tally, first, stop), training[first:stop].sum(), new[first:stop].sum())
                for first, stop in zip(starts, [*starts[1:], len(groups)], strict=True)
            ]
        if tally.common and tally.words.size:
            words = self._words()
            shares += [
                Shares(quoted(tally.common.words[i]), words.training[i], words.new[i])
                for i in _largest(words.sizes)[:_RANGES_SHOWN]
            ]
        shares.append(Shares("missing", training[-1], new[-1]))
        return [own for own in shares if own.training or own.new]


def _largest(changes: Floats) -> Ints:
    return np.sort(np.argsort(-changes, kind="stable")[:_SHOWN])
