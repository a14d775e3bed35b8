"""The reports of `cluster` and `reduce`."""

import numpy as np

from tenfold.charts import structure as charts
from tenfold.charts.chart import colour
from tenfold.charts.svg import HALF_PAGE, as_svg
from tenfold.report.page import number, percent, render
from tenfold.results.clustering import Breakdown, ClusterResult
from tenfold.results.reduction import ReduceResult
from tenfold.runtime.wording import shorten

_COMPONENTS_SHOWN = 6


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
        map=as_svg(charts.row_map(result.row_map), 380, 300),
        elbow=as_svg(charts.elbow(result.trials, result.k), *HALF_PAGE),
        silhouette=as_svg(charts.silhouette(result.trials, result.k), *HALF_PAGE),
    )


def reduce_report(result: ReduceResult) -> str:
    kept = result.n_components
    shown = result.loadings[:_COMPONENTS_SHOWN]
    # Each component's leading features come first, taking turns.
    ranks = np.argsort(-np.abs(shown), axis=1, kind="stable").T.ravel()
    order = range(shown.shape[1]) if shown.shape[1] <= 16 else dict.fromkeys(ranks.tolist())
    worst = np.argsort(-result.feature_errors, kind="stable")[:10]
    rows = charts.row_map(result.row_map)
    if kept > 1:
        rows = charts.biplot(result.row_map, result.loadings, result.features)
    return render(
        "reduce.html",
        provenance=result.provenance,
        result=result,
        loadings=[(result.features[place], shown[:, place].tolist()) for place in order],
        largest=float(np.abs(shown).max()),
        errors=[(result.features[place], result.feature_errors[place]) for place in worst],
        scree=as_svg(charts.scree(result.spectrum, kept), *HALF_PAGE),
        cumulative=as_svg(charts.cumulative_variance(result.spectrum, kept), *HALF_PAGE),
        map=as_svg(rows, 620, 420),
        curve=result.score_curve
        and as_svg(charts.component_scores(result.score_curve), *HALF_PAGE),
    )
