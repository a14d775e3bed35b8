"""The reports of `cluster` and `reduce`."""

import numpy as np

from tenfold.charts.chart import colour
from tenfold.plots import structure as draw
from tenfold.report.page import number, percent, render
from tenfold.report.svg import svg
from tenfold.results.clustering import Breakdown, ClusterResult
from tenfold.results.reduction import ReduceResult
from tenfold.runtime.wording import shorten

_COMPONENTS_SHOWN = 6
_CURVE, _MAP = (4.6, 3.0), (4.8, 3.9)


def breakdown_table(breakdown: Breakdown, most_levels: int = 8) -> list[list[str]]:
    """Return a header, a row for each cluster and one for all rows, in the commonest levels."""
    keys = list(breakdown.overall)
    if keys[most_levels:]:
        keys = sorted(keys, key=breakdown.overall.__getitem__, reverse=True)[:most_levels]

    def spell(value: float | str) -> str:
        if isinstance(value, str):
            return value
        return percent(value) if breakdown.has_levels else number(value, 4)

    summaries = [*enumerate(breakdown.clusters, 1), ("All", breakdown.overall)]
    rows = [[str(name), *(spell(summary[key]) for key in keys)] for name, summary in summaries]
    return [["Cluster", *(shorten(key, 20) for key in keys)], *rows]


def cluster_report(result: ClusterResult) -> str:
    return render(
        "cluster.html",
        provenance=result.provenance,
        result=result,
        colour=colour,
        breakdown_table=breakdown_table,
        map=svg(draw.row_map, result.row_map, size=_MAP),
        elbow=svg(draw.elbow, result.trials, result.k),
        silhouette=svg(draw.silhouette, result.trials, result.k),
    )


def reduce_report(result: ReduceResult) -> str:
    kept = result.n_components
    shown = result.loadings[:_COMPONENTS_SHOWN]
    # Each component's leading features come first, taking turns.
    ranks = np.argsort(-np.abs(shown), axis=1, kind="stable").T.ravel()
    order = range(shown.shape[1]) if shown.shape[1] <= 16 else dict.fromkeys(ranks.tolist())
    worst = np.argsort(-result.feature_errors, kind="stable")[:10]
    return render(
        "reduce.html",
        provenance=result.provenance,
        result=result,
        loadings=[(result.features[place], shown[:, place].tolist()) for place in order],
        largest=float(np.abs(shown).max()),
        errors=[(result.features[place], result.feature_errors[place]) for place in worst],
        scree=svg(draw.scree, result.spectrum, kept, size=_CURVE),
        cumulative=svg(draw.cumulative_variance, result.spectrum, kept, size=_CURVE),
        map=svg(draw.biplot, result.row_map, result.loadings, result.features, size=(5.8, 4.4))
        if kept > 1
        else svg(draw.row_map, result.row_map, size=_MAP),
        curve=result.score_curve and svg(draw.component_scores, result.score_curve, size=_CURVE),
    )
