"""The report of `reduce`."""

import numpy as np

from tenfold.plots.structure import biplot, component_scores, cumulative_variance, row_map, scree
from tenfold.report.page import render
from tenfold.report.svg import svg
from tenfold.results.reduction import ReduceResult

_COMPONENTS_SHOWN = 6
_CURVE = (4.6, 3.0)


def reduce_report(result: ReduceResult) -> str:
    kept, size = result.n_components, (4.8, 3.9)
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
        scree=svg(scree, result.spectrum, kept, size=_CURVE),
        cumulative=svg(cumulative_variance, result.spectrum, kept, size=_CURVE),
        map=svg(biplot, result.row_map, result.loadings, result.features, size=(5.8, 4.4))
        if kept > 1
        else svg(row_map, result.row_map, size=size),
        curve=result.score_curve and svg(component_scores, result.score_curve, size=_CURVE),
    )
