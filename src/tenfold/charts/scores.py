"""Charts of predictions against the truth, and of scores along a setting."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.special import betaincinv, ndtri

from tenfold.charts.chart import (
    FAINT,
    MAX_POINTS,
    MUTED,
    ORANGE,
    Axis,
    Chart,
    Mark,
    colour,
    sample_note,
    thin,
)
from tenfold.metrics.formulas import RankedRows, precisions
from tenfold.metrics.table import metric_named
from tenfold.results.study import Curve
from tenfold.runtime.arrays import Array, Bools, Floats
from tenfold.runtime.streams import draw_rows
from tenfold.runtime.wording import capital

DIAGONAL = Mark("dashes", [0, 1], [0, 1], FAINT)
_RESIDUAL = Axis("Actual − predicted")


def _unit_square(x: str, y: str, marks: list[Mark]) -> Chart:
    return Chart(Axis(x, span=(0, 1)), Axis(y, span=(0, 1)), marks)


def _lines(curves: Mapping[str, tuple[Floats, Floats]]) -> list[Mark]:
    return [
        Mark("line", *thin(x, y), colour(position), name if 1 < len(curves) <= 10 else "")
        for position, (name, (x, y)) in enumerate(curves.items())
    ]


def roc_curve(by_class: Mapping[str, RankedRows]) -> Chart:
    curves = {}
    for name, ranking in by_class.items():
        alarms, hits = (np.r_[0, x] for x in (ranking.false_positives, ranking.true_positives))
        if alarms[-1] and hits[-1]:
            curves[name] = alarms / alarms[-1], hits / hits[-1]
    return _unit_square("False-positive rate", "Recall", [DIAGONAL, *_lines(curves)])


def precision_recall_curve(by_class: Mapping[str, RankedRows]) -> Chart:
    curves = {}
    for name, ranking in by_class.items():
        if (hits := np.r_[0, ranking.true_positives])[-1]:
            # Steps, because a straight line between two points promises more than any threshold.
            curves[name] = np.repeat(hits / hits[-1], 2)[1:-1], np.repeat(precisions(ranking), 2)
    guesses = [Mark("dashes", [0, 1], y[[-1, -1]], FAINT) for _, y in curves.values()]
    return _unit_square("Recall", "Precision", guesses * (len(by_class) == 1) + _lines(curves))


def calibration_curve(stated: Floats, came_true: Bools, weights: Floats | None = None) -> Chart:
    """The bars are 95% Jeffreys intervals, and a larger dot stands for more rows."""
    weights = np.ones(len(stated)) if weights is None else weights
    # A good model leaves few rows for the middle bins, however many there are in all.
    n_bins = 5 if np.sum(np.abs(stated - 0.5) < 0.4) < 200 else 10
    bins = np.minimum((stated * n_bins).astype(int), n_bins - 1)
    sums = np.array([np.bincount(bins, weights * x) for x in (1, weights, came_true, stated)])
    total, squares, hits, claimed = sums[:, sums[0] > 0]
    shares = hits / total
    rows = total**2 / squares
    low, high = (
        betaincinv(shares * rows + 0.5, (1 - shares) * rows + 0.5, tail) for tail in (0.025, 0.975)
    )
    dots = Mark("estimates", claimed / total, shares, low=low, high=high, sizes=total / total.max())
    return _unit_square("Predicted probability", "Share that came true", [DIAGONAL, dots])


def _scatter(across: Axis, up: Axis, x: Floats, y: Floats, guide: Mark) -> Chart:
    rows = draw_rows(len(x), MAX_POINTS)
    dots = Mark("dots", x[rows], y[rows])
    return Chart(across, up, [dots, guide], sample_note(len(rows), len(x)))


def predicted_against_actual(actual: Floats, predicted: Floats) -> Chart:
    ends = [actual.min(), actual.max()]
    perfect = Mark("dashes", ends, ends, MUTED)
    return _scatter(Axis("Actual"), Axis("Predicted"), actual, predicted, perfect)


def residuals(actual: Floats, predicted: Floats) -> Chart:
    perfect = Mark("dashes", [predicted.min(), predicted.max()], [0, 0], MUTED)
    return _scatter(Axis("Predicted"), _RESIDUAL, predicted, actual - predicted, perfect)


def normal_quantiles(actual: Floats, predicted: Floats) -> Chart:
    errors = np.sort(actual - predicted)
    expected = ndtri((np.arange(len(errors)) + 0.5) / len(errors))
    (lower, upper) = np.quantile(errors, [0.25, 0.75])
    ends = expected[[0, -1]]
    line = (lower + upper) / 2 + ends * (upper - lower) / (2 * ndtri(0.75))
    marks = [Mark("dots", *thin(expected, errors)), Mark("dashes", ends, line, MUTED)]
    return Chart(Axis("Normal quantile"), _RESIDUAL, marks)


def _two_scores(axis: Axis, x: Array, curve: Curve, metric: str) -> Chart:
    marks = [
        Mark("dashes", x, curve.train, ORANGE, "training"),
        Mark("trace" if len(x) <= 15 else "line", x, curve.validation, name="validation"),
    ]
    return Chart(axis, Axis(capital(metric_named(metric).title)), marks)


def _setting(value: float) -> str:
    if math.isinf(value):
        return "no limit"
    return f"{value:,.0f}" if 10 <= abs(value) < 1e6 else f"{value:.2g}"


def setting_curve(curve: Curve, metric: str) -> Chart:
    places = np.arange(len(curve.values))
    chosen = curve.values.index(curve.chosen) if curve.chosen in curve.values else None
    stride = max(1, -(-len(places) // 6))
    ticks = {at: _setting(curve.values[at]) for at in places[(chosen or 0) % stride :: stride]}
    chart = _two_scores(Axis(curve.parameter, ticks), places, curve, metric)
    rules = [] if chosen is None else [Mark("rule", [chosen], colour=FAINT, name="chosen")]
    return replace(chart, marks=[*chart.marks, *rules])


def learning_curve(curve: Curve, metric: str) -> Chart:
    return _two_scores(Axis("Training rows"), np.array(curve.values), curve, metric)
