"""Test scores with 95% intervals, each paired with the best constant prediction."""

from collections.abc import Iterable

import numpy as np

from tenfold.metrics.metric import Metric
from tenfold.metrics.resampling import Estimate, Sample
from tenfold.metrics.table import reported_metrics
from tenfold.runtime.arrays import Array, Floats, Ints


def estimate_scores(
    truth: Array,
    predicted: Array,
    probabilities: Floats | None = None,
    *,
    positive: int | None = None,
    units: Ints | None = None,
    weights: Floats | None = None,
    in_time_order: bool = False,
    seed: int = 0,
    only: Iterable[Metric] | None = None,
    widening: float = 1.0,
) -> dict[str, Estimate]:
    """Return, by name, every reported metric that is defined on these rows.

    Parameters
    ----------
    truth, predicted
        Numbers, or with `probabilities` positions among their columns.
    positive
        Of two classes, the one that rates and areas are about. More classes are averaged.
    units
        Equal for rows that are not independent: a group, or a set of copies.
    weights
        How much each row counts, in every score, baseline and interval. A row of weight 2 is
        still one observation, so only the proportions matter.
    only
        The metrics to estimate in place of the reported ones. An estimate does not depend on which
        others are made.
    widening
        Multiplies the sampling error, for predictions whose errors are not independent.
    """
    weights = np.ones(len(truth)) if weights is None else np.asarray(weights, dtype=np.float64)
    if not weights.any():
        return {}
    rows = slice(None) if weights.all() else weights > 0
    kind = np.float64 if probabilities is None else np.intp
    sample = Sample(
        np.asarray(truth, dtype=kind)[rows],
        np.asarray(predicted, dtype=kind)[rows],
        None if probabilities is None else probabilities[rows],
        positive=positive,
        units=(np.arange(len(truth)) if units is None else units)[rows],
        weights=weights[rows],
        in_time_order=in_time_order,
        seed=seed,
        widening=widening,
    )
    wanted = reported_metrics(sample.n_classes) if only is None else only
    by_name = {metric.name: metric for metric in wanted}
    estimates = {name: metric.formula.estimate(sample) for name, metric in by_name.items()}
    return {name: estimate for name, estimate in estimates.items() if estimate}
