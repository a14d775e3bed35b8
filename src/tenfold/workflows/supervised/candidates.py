"""The models that `fit` tries. A new learner gets one function here, and a line in `FAMILIES`.

Every list of values runs from the simplest model to the most flexible, since ties go to the first.
Plans depend on the table's shape and the effort asked for, never on the clock.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sklearn.feature_selection import SelectKBest, f_classif, f_regression

from tenfold.features.pca import PCA
from tenfold.features.polynomials import OrthogonalPolynomials
from tenfold.models import bayes, linear, neighbors, svm, trees
from tenfold.workflows.supervised.plan import Candidate, Shape, Skipped, grid


def _powers(high: float, low: float, count: int) -> list[float]:
    return [float(f"{value:.2g}") for value in np.logspace(high, low, count)]


def _bayes(shape: Shape) -> Iterator[Candidate]:
    if not shape.n_classes:
        raise Skipped("predicts classes only")
    axis = "alpha" if shape.n_text or shape.n_nominal else "var_smoothing"
    values = {"alpha": [10, 3, 1, 0.3, 0.1, 0.03], "var_smoothing": [1, 0.1, 0.01, 1e-3, 1e-9]}
    settings = grid(**{axis: values[axis]})
    yield Candidate("naive Bayes", [("model", bayes.MixedNB())], settings, axis)


def _linear(shape: Shape) -> Iterator[Candidate]:
    encode = shape.encoder(scale="z")
    if shape.n_classes:
        title, axis = "logistic regression", "C"
        model = linear.LogisticRegression(max_iter=300)
        count = shape.by_effort(5, 11, 19)
        values = _powers(-2, 2, count // 2 + 1) if shape.n_text else _powers(-3, 3, count)
    else:
        title, axis, model = "ridge regression", "alpha", linear.Ridge()
        values = _powers(4, -3, 15)
    # Taming long tails usually helps, but it bends a relation that is truly straight.
    scales = {"encode__scale": ["z", "robust"]} if shape.n_numbers else {}
    steps = [encode, ("model", model)]
    settings = shape.with_text_forms(grid(**({} if shape.n_text else scales), **{axis: values}))
    yield Candidate(title, steps, settings, axis, readable=True)
    if shape.is_skewed:
        # An exponential would make the most of any straight line's excess.
        tamed = [shape.encoder(), ("model", model)]
        yield Candidate(title, tamed, grid(**{axis: values}), axis, log_target=True)
    if shape.n_text or shape.effort == "quick":
        return

    if not shape.n_classes:
        lasso = [encode, ("model", linear.Lasso())]
        yield Candidate("lasso", lasso, grid(**scales, alpha=_powers(-0.5, -3, 11)), axis)
        trimmed = [encode, ("model", linear.TrimmedRegressor(linear.Ridge()))]
        settings = grid(trim=[0.02, 0.05, 0.1])
        yield Candidate("ridge with outliers trimmed", trimmed, settings, "trim", max_rows=100_000)

    coarse = {axis: values[::2]}
    # These columns have length 1 where z-scores have length sqrt(n), so penalties shrink by n.
    factor = shape.n_rows if shape.n_classes else 1 / shape.n_rows
    scaled = {axis: [float(f"{value * factor:.2g}") for value in coarse[axis]]}
    for kind, interactions in (("additive", False), ("polynomial", True)):
        if degrees := shape.polynomial_degrees(interactions):
            curved = [
                encode,
                ("expand", OrthogonalPolynomials(interactions=interactions)),
                steps[-1],
            ]
            forms = scales if interactions else {"encode__scale": ["robust"]}
            settings = grid(**forms, expand__degree=degrees, **scaled)
            yield Candidate(f"{kind} {title}", curved, settings, "expand__degree", pilot_rows=5_000)
    if shape.is_wide:
        most = min(shape.n_columns, shape.n_rows // 2)
        sizes = [size for size in (2, 5, 10, 20, 50, 100) if size < most] or [1]
        select = ("select", SelectKBest(f_classif if shape.n_classes else f_regression))
        for words, step, axis in (
            ("the best columns", select, "select__k"),
            ("principal components", ("reduce", PCA()), "reduce__n_components"),
        ):
            steps = [shape.encoder(scale="z", sparse=False), step, ("model", model)]
            settings = grid(**{axis: sizes}, **coarse)
            yield Candidate(f"{title} on {words}", steps, settings, axis, pilot_rows=5_000)


def _knn(shape: Shape) -> Iterator[Candidate]:
    shape.require_at_most(rows=100_000)
    root = round(math.sqrt(shape.n_rows))
    counts = {1, 3, 5, 7, 11, 15, 21, 31, 51, root}
    settings = grid(
        n_neighbors=sorted((k for k in counts if k <= max(shape.n_rows // 4, root)), reverse=True),
        weights=["uniform", "distance"],
    )
    metrics = ["cosine"] if shape.n_text else ["euclidean", "manhattan"]
    is_small = shape.n_rows**2 * shape.width <= shape.by_effort(0, 2e9, 1e11)
    learner = neighbors.KNeighborsClassifier if shape.n_classes else neighbors.KNeighborsRegressor
    for metric in metrics if is_small else metrics[:1]:
        steps = [shape.encoder(), ("model", learner(metric=metric))]
        title = f"nearest neighbours ({metric})"
        yield Candidate(title, steps, settings, "n_neighbors", max_rows=shape.rows(30_000))


def _svm(shape: Shape) -> Iterator[Candidate]:
    if shape.n_text and shape.n_classes:
        steps = [shape.encoder(), ("model", svm.LinearSVC(random_state=shape.seed))]
        yield Candidate(
            "linear SVM", steps, shape.with_text_forms(grid(C=_powers(-1.5, 0.5, 5))), "C"
        )
        if shape.n_text == shape.n_columns:
            return
    shape.require_at_most(rows=100_000)
    # Each column adds about 1 to the squared distance between two rows, whatever its width.
    widths = shape.by_effort([0.3, 2], [0.1, 0.3, 1, 3, 8], [0.03, 0.1, 0.3, 1, 2, 4, 8])
    settings = grid(
        gamma=[float(f"{width / shape.n_columns:.2g}") for width in widths],
        C=shape.by_effort([1, 10], [0.3, 1, 3, 10, 30], [0.1, 0.3, 1, 3, 10, 30, 100]),
    )
    # Fitting grows with the square of the rows in each pair of classes.
    max_rows = shape.rows(int(6_000 * math.sqrt(max(shape.n_classes, 2) / 2)))
    steps = [shape.encoder(), ("model", svm.SVC() if shape.n_classes else svm.SVR())]
    yield Candidate(
        "support vector machine",
        steps,
        settings,
        "C",
        max_rows=max_rows,
        pilot_rows=min(max_rows // 3, shape.rows(4_000)),
        log_target=shape.is_skewed,
    )


def _tree(shape: Shape) -> Iterator[Candidate]:
    learner = trees.DecisionTreeClassifier if shape.n_classes else trees.DecisionTreeRegressor
    settings = grid(max_depth=[1, 2, 3, 4, 6, 8, 11, 15, 20, 30], min_samples_leaf=[20, 5, 1])
    steps = shape.tree_steps(learner)
    max_rows = shape.rows(100_000)
    yield Candidate("decision tree", steps, settings, "max_depth", max_rows, pilot_rows=20_000)


def _forest(shape: Shape) -> Iterator[Candidate]:
    learner = trees.RandomForestClassifier if shape.n_classes else trees.RandomForestRegressor
    n_trees = shape.by_effort(50, 100, 300)
    few = "sqrt" if shape.n_classes or shape.n_text else 0.3
    leaves = shape.by_effort([5, 1], [5, 1], [10, 5, 2, 1])
    kinds: dict[str, dict[str, Any]] = {"random forest": {"max_features": few}}
    if shape.effort != "quick" and not shape.n_text:
        # Random cuts are weak one by one, so these trees get more columns to choose among.
        more = few if shape.width > 100 else 0.4 if shape.n_classes else 0.7
        kinds["extra trees"] = {"max_features": more, "splitter": "random", "bootstrap": False}
    for title, options in kinds.items():
        steps = shape.tree_steps(learner, n_estimators=n_trees, **options)
        settings = grid(min_samples_leaf=leaves)
        max_rows = shape.rows(50_000)
        yield Candidate(title, steps, settings, "min_samples_leaf", max_rows, pilot_rows=20_000)


def _adaboost(shape: Shape) -> Iterator[Candidate]:
    if not shape.n_classes:
        raise Skipped("predicts classes only")
    # A weak learner must be able to tell most classes apart.
    base = trees.DecisionTreeClassifier(max_depth=math.ceil(math.log2(shape.n_classes)))
    model = trees.AdaBoostClassifier(base, random_state=shape.seed)
    steps = [
        shape.encoder(scale="none", sparse=False, max_words=shape.tree_words),
        ("model", model),
    ]
    rounds = [10, 25, 50, 100, 200][: shape.by_effort(3, 4, 5)]
    max_rows = shape.rows(10_000)
    yield Candidate("AdaBoost", steps, grid(n_estimators=rounds), "n_estimators", max_rows)


def _boosting(shape: Shape) -> Iterator[Candidate]:
    learner = (
        trees.HistGradientBoostingClassifier
        if shape.n_classes
        else trees.HistGradientBoostingRegressor
    )
    # Each round grows a tree for every class, so many classes get fewer, longer steps.
    many = shape.n_classes > 4
    most = shape.by_effort(150, 300 if shape.n_rows < 3_000 else 1_000, 2_000) // (4 if many else 1)
    # A few hundred words are soon used up.
    most //= 4 if shape.n_text == shape.n_columns and most > 300 else 1
    rate = shape.by_effort(0.15, 0.06, 0.03) * (2.5 if many else 1)
    leaves = [3, 8, 24] if shape.n_rows < 3_000 else [6, 20, 64]
    settings = grid(
        max_leaf_nodes=leaves[1:2] if shape.effort == "quick" or many or shape.n_text else leaves,
        max_iter=sorted({max(round(most * 0.7**step), 1) for step in range(9)}),
    )
    steps = shape.tree_steps(
        learner,
        learning_rate=round(rate, 3),
        early_stopping=False,
        max_features=0.5 if shape.width < 30 else 0.25,
        min_samples_leaf=int(np.clip(shape.n_rows // 60, 2, 20)),
        l2_regularization=1.0,
    )
    yield Candidate("gradient boosting", steps, settings, "max_iter", pilot_rows=50_000, path=True)


# From the simplest to explain to the hardest: the order of `--prefer simple`, and of ties.
FAMILIES: dict[str, Callable[[Shape], Iterator[Candidate]]] = {
    "linear": _linear,
    "bayes": _bayes,
    "tree": _tree,
    "knn": _knn,
    "svm": _svm,
    "adaboost": _adaboost,
    "forest": _forest,
    "boosting": _boosting,
}
BLEND = "blend"
