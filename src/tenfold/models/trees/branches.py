"""A fitted decision tree as the record that pictures are drawn from."""

from collections.abc import Sequence

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from tenfold.models.trees.view import NO_CHILD, Tree
from tenfold.results.study import Branch


def branches_of(estimator: BaseEstimator, names: Sequence[str] | None, max_depth: int) -> Branch:
    """Read Tenfold's or scikit-learn's tree, alone, at the end of a pipeline or in a search."""
    estimator = getattr(estimator, "best_estimator_", estimator)
    if isinstance(estimator, Pipeline):
        if names is None and len(estimator) > 1:
            names = estimator[:-1].get_feature_names_out()
        estimator = estimator[-1]
    if not hasattr(estimator, "get_n_leaves"):
        raise TypeError(
            f"Expected one decision tree, got {type(estimator).__name__}. Of a forest, pass one of "
            "its estimators_, and of a study, its insights.tree."
        )
    check_is_fitted(estimator)
    tree = estimator.tree_
    unnamed = [f"x{feature}" for feature in range(tree.n_features)]
    features = list(getattr(estimator, "feature_names_in_", unnamed) if names is None else names)
    if len(features) != tree.n_features:
        raise ValueError(f"feature_names has {len(features)} names for {tree.n_features} features.")
    classes = getattr(estimator, "classes_", None)
    if classes is not None and tree.n_outputs > 1:
        classes = classes[0]

    def branch(node: int, depth: int) -> Branch:
        values = tree.value[node, 0]
        rows = int(tree.n_node_samples[node])
        if classes is None:
            leaf = Branch(f"{values[0]:,.6g}", rows)
        else:
            leaf = Branch(str(classes[values.argmax()]), rows, float(values.max() / values.sum()))
        if tree.children_left[node] == NO_CHILD or depth == max_depth:
            return leaf
        if isinstance(tree, Tree) and not np.isfinite(tree.threshold[node]):
            question = tree.condition(node, features)
        else:
            question = f"{features[tree.feature[node]]} ≤ {tree.threshold[node]:.6g}"
        yes = branch(tree.children_left[node], depth + 1)
        no = branch(tree.children_right[node], depth + 1)
        return Branch(leaf.prediction, rows, leaf.share, question, yes, no)

    return branch(0, 0)
