"""Our tree models in the dictionary form that `shap.TreeExplainer` documents for custom models.

Passing for scikit-learn's would not do: shap rounds their rows to float32, so a row near one of our
thresholds would take another path, and its parts would add up to another prediction.
"""

from functools import wraps
from typing import Any

import numpy as np
from shap.explainers._tree import TreeEnsemble
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from tenfold.inference.trees.nodes import WEIGHT
from tenfold.inference.trees.sums import TreeSum
from tenfold.runtime.arrays import Floats


def register(family: type) -> None:
    """shap has no registry of models, so its reader is taught to translate ours first."""
    read = TreeEnsemble.__init__

    @wraps(read)
    def read_ours_too(self: Any, model: Any, data: Any = None, *rest: Any, **options: Any) -> None:
        if isinstance(model, family):
            model = describe(model)
            for tree in model["trees"] if data is not None else ():
                tree["thresholds"] = _as_float32(tree["thresholds"])
        read(self, model, data, *rest, **options)

    TreeEnsemble.__init__ = read_ours_too


def _as_float32(thresholds: Floats) -> Floats:
    """With background rows, shap holds thresholds in float32, so choose which way each rounds.

    A row that close to a threshold is most often the short decimal beside it, such as 0.2 between
    0.1 and 0.3. That one keeps its side.
    """
    is_left = np.array([float(f"{each:.12g}") for each in thresholds]) <= thresholds
    nearest = thresholds.astype(np.float32)
    is_wrong = np.where(is_left, nearest < thresholds, nearest > thresholds)
    other = np.nextafter(nearest, np.where(is_left, np.inf, -np.inf).astype(np.float32))
    return np.where(is_wrong, other, nearest).astype(np.float64)


def describe(model: Any) -> dict[str, Any]:
    check_is_fitted(model)
    form: TreeSum = model._explained_sum()
    if model._levels:
        raise TypeError(
            "shap cannot read a model with categorical_features. Encode those columns first, or "
            "use shap.Explainer(model.predict, X)."
        )
    is_share = is_classifier(model) and form.link == "identity"
    is_log_odds = form.link == "softmax" and len(form.baseline) == 1
    return {
        "trees": [_describe_tree(form, position) for position in range(len(form.trees))],
        "base_offset": form.baseline / form.divisor,
        "tree_output": "probability" if is_share else "log_odds" if is_log_odds else "raw_value",
        "objective": "binary_crossentropy" if is_classifier(model) else "squared_error",
        "input_dtype": np.float64,
    }


def _describe_tree(form: TreeSum, position: int) -> dict[str, Any]:
    tree = form.trees.part(position, position + 1)
    nodes, width = tree.nodes, tree.values.shape[1]
    is_split, left = nodes["left"] > 0, nodes["left"].astype(np.int64)
    values = np.zeros((len(nodes), len(form.baseline)))
    first = position * width % len(form.baseline)
    values[:, first : first + width] = tree.values[nodes["value"]] / form.divisor
    return {
        "children_left": np.where(is_split, left, -1),
        "children_right": np.where(is_split, left + 1, -1),
        "children_default": np.where(is_split, left + 1 - nodes["missing_left"], -1),
        "features": np.where(is_split, nodes["feature"].astype(np.int64), -2),
        "thresholds": nodes["threshold"].copy(),
        "values": values,
        "node_sample_weight": tree.measured()[:, WEIGHT].copy(),
    }
