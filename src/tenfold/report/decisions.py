"""What acting on the predictions would bring: gains, thresholds, and answering only when sure."""

from dataclasses import dataclass

import numpy as np

from tenfold.metrics.formulas import ratio
from tenfold.report.page import percent
from tenfold.results.assessment import FEWEST_SHARED, Assessment
from tenfold.runtime.arrays import Floats
from tenfold.runtime.wording import counted

_TOPS = (0.01, 0.05, 0.1, 0.2, 0.3, 0.5)
_ROUND_THRESHOLDS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, *(tenth / 10 for tenth in range(1, 10)))
_SURE_FROM = (0.0, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_BANDS = 10


@dataclass(frozen=True)
class Gains:
    """The share of all cases, or of a number's total, `held` by the `tops` of the ranking."""

    tops: Floats
    held: Floats
    mean: float

    @property
    def table(self) -> list[tuple[float, float]]:
        return [
            (top, float(np.interp(top, self.tops, self.held)))
            for top in _TOPS
            if top >= self.tops[1]
        ]

    @property
    def headline(self) -> tuple[float, float]:
        return min(self.table, key=lambda row: abs(row[0] - 0.1))


def gains(assessment: Assessment) -> Gains | None:
    """Rows that tie share their place. Every step of the curve takes in several rows."""
    if len(assessment.labels) > 2:
        return None
    worth = assessment.outcomes
    weights = assessment.row_weights
    steps = next((n for n in (100, 20, 10) if len(worth) >= n * FEWEST_SHARED), 0)
    if not steps or worth.min() < 0 or worth.min() == worth.max():
        return None
    ranks = np.unique(-assessment.priorities, return_inverse=True)[1]
    tops = np.arange(steps + 1) / steps
    taken, held = (np.r_[0, np.bincount(ranks, weights * x).cumsum()] for x in (1, worth))
    found = Gains(tops, np.interp(tops, taken / taken[-1], held / held[-1]), held[-1] / taken[-1])
    # The total of a number is worth ranking for where a few rows make much of it, as with claims.
    top, share = found.headline
    return found if assessment.labels or share >= 2 * top else None


@dataclass(frozen=True)
class Thresholds:
    """Each stop holds what the page shows at one threshold. `start` is the model's own, and the
    `listed` ones are in the table."""

    stops: list[dict[str, str]]
    start: int
    listed: list[int]


def thresholds(assessment: Assessment) -> Thresholds | None:
    """Work out every stop here, so that the page's script holds no rows and no formulas."""
    positive = assessment.positive
    probabilities = assessment.probabilities
    if positive is None or probabilities is None:
        return None
    truth = assessment.truth
    weights = assessment.row_weights
    own = 0.5 if assessment.threshold is None else assessment.threshold
    # The thresholds that matter for a rare class lie below the first hundredth.
    fine = np.arange(10 if np.average(truth == positive, weights=weights) < 0.05 else 0) / 1000
    cuts = np.unique([*np.arange(101) / 100, *fine, own])
    start = int(np.searchsorted(cuts, own))
    reached = np.searchsorted(cuts, probabilities[:, positive], "right")
    # With no threshold, an exact tie goes to the first class, positive or not.
    acts = assessment.predicted == positive
    reached = np.where(acts, np.maximum(reached, start + 1), np.minimum(reached, start))

    def below_and_from(rows: Floats) -> tuple[Floats, Floats]:
        below = np.bincount(reached, weights * rows, len(cuts) + 1).cumsum()
        return below[:-1], below[-1] - below[:-1]

    (missed, found), (cleared, alarms) = map(below_and_from, (truth == positive, truth != positive))
    counts = {"missed": missed, "found": found, "cleared": cleared, "alarms": alarms}
    shares = {
        "flagged": (found + alarms) / len(truth),
        "recall": ratio(found, found + missed),
        "precision": ratio(found, found + alarms),
        "specificity": ratio(cleared, cleared + alarms),
        "accuracy": (found + cleared) / len(truth),
    }
    texts = {
        "threshold": [f"{cut:.2f}" if round(cut, 2) == cut else f"{cut:.3g}" for cut in cuts],
        **{name: [counted(round(x)) for x in own.tolist()] for name, own in counts.items()},
        **{name: [percent(x, 1) for x in own.round(12).tolist()] for name, own in shares.items()},
    }
    if cost := assessment.cost:
        costs = (cost.miss * missed + cost.false_alarm * alarms) / len(truth)
        texts["cost"] = [cost.spelled(x) for x in costs]
    stops = [dict(zip(texts, stop, strict=True)) for stop in zip(*texts.values(), strict=True)]
    # Below a tenth of the class's own share, a threshold flags next to everything.
    usable = np.isin(cuts, _ROUND_THRESHOLDS) & (cuts >= (found[0] + missed[0]) / len(truth) / 10)
    usable &= (shares["flagged"] > 1e-9) & (shares["flagged"] < 0.99)
    return Thresholds(stops, start, sorted({start, *np.flatnonzero(usable).tolist()}))


@dataclass(frozen=True)
class Routing:
    """The share of rows whose best probability reaches `least`, and the accuracy on each side."""

    least: float
    answered: float
    accuracy: float
    accuracy_of_rest: float


def routes(assessment: Assessment) -> list[Routing]:
    """A model with a threshold of its own has none: it flags rows that it is sure are no cases."""
    if assessment.probabilities is None or assessment.threshold is not None:
        return []
    if not assessment.beats_baseline:
        return []
    sureness = assessment.probabilities.max(axis=1)
    weights = assessment.row_weights
    right = weights * (assessment.truth == assessment.predicted)
    found: dict[int, Routing] = {}
    for least in _SURE_FROM:
        is_sure = sureness >= least
        if (n_sure := int(is_sure.sum())) >= FEWEST_SHARED:
            rates = (float(ratio(right @ side, weights @ side)) for side in (is_sure, ~is_sure))
            answered = np.average(is_sure, weights=weights)
            found.setdefault(n_sure, Routing(least, float(answered), *rates))
    return list(found.values()) if len(found) > 1 else []


def bands(assessment: Assessment) -> Floats:
    """Sort the rows by their predicted number, and return for each of some equal parts its share
    of the rows and its mean prediction, actual value and error, shape (n_parts, 4)."""
    actual = assessment.truth
    predicted = assessment.predicted
    weights = assessment.row_weights
    n_parts = min(_BANDS, len(actual) // (4 * FEWEST_SHARED))
    if assessment.labels or n_parts < 2:
        return np.empty((0, 4))
    levels = np.arange(1, n_parts) / n_parts
    edges = np.quantile(predicted, levels, weights=weights, method="inverted_cdf")
    parts = np.searchsorted(edges, predicted)
    values = (1, predicted, actual, np.abs(actual - predicted))
    sums = np.array([np.bincount(parts, weights * x) for x in values])
    sums = sums[:, np.bincount(parts) >= FEWEST_SHARED]
    return np.vstack([sums[0] / len(actual), sums[1:] / sums[0]]).T
