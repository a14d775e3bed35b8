"""One function for each picture. Each takes `ax=` and returns the Axes.

Without `ax`, a picture gets a new pyplot figure, which a notebook shows and `pyplot.show()` opens.
"""

from tenfold.plots.classic import (
    decision_regions,
    descent_cost,
    descent_path,
    fitted_curve,
    nearest_neighbors,
)
from tenfold.plots.insights import (
    forest,
    importances,
    leaderboard,
    learning_curve,
    setting_curve,
    tree,
    words,
)
from tenfold.plots.predictions import (
    calibration_curve,
    confusion_matrix,
    normal_quantiles,
    precision_recall_curve,
    predicted_against_actual,
    residuals,
    roc_curve,
)
from tenfold.plots.structure import (
    biplot,
    box_plots,
    component_scores,
    correlation_matrix,
    cumulative_variance,
    distribution,
    elbow,
    row_map,
    scatter,
    scree,
    silhouette,
)

__all__ = [
    "biplot",
    "box_plots",
    "calibration_curve",
    "component_scores",
    "confusion_matrix",
    "correlation_matrix",
    "cumulative_variance",
    "decision_regions",
    "descent_cost",
    "descent_path",
    "distribution",
    "elbow",
    "fitted_curve",
    "forest",
    "importances",
    "leaderboard",
    "learning_curve",
    "nearest_neighbors",
    "normal_quantiles",
    "precision_recall_curve",
    "predicted_against_actual",
    "residuals",
    "roc_curve",
    "row_map",
    "scatter",
    "scree",
    "setting_curve",
    "silhouette",
    "tree",
    "words",
]
