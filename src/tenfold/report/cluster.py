"""The report of `cluster`."""

from tenfold.plots.structure import elbow, row_map, silhouette
from tenfold.plots.style import colour
from tenfold.report.page import render
from tenfold.report.svg import svg
from tenfold.results.clustering import ClusterResult


def cluster_report(result: ClusterResult) -> str:
    return render(
        "cluster.html",
        provenance=result.provenance,
        result=result,
        colour=colour,
        map=svg(row_map, result.row_map, size=(4.8, 3.9)),
        elbow=svg(elbow, result.trials, result.k),
        silhouette=svg(silhouette, result.trials, result.k),
    )
