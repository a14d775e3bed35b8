"""How each kind of candidate is built for a table. The portfolio says with which parameters.

A recipe returns None if it does not suit the table. Its grid holds the values that one fit can
share, from the simplest model to the most flexible, since ties go to the first.
"""

import math
from functools import partial
from typing import Any

from tenfold.base.sweep import Setting
from tenfold.features.pca import PCA
from tenfold.features.polynomials import OrthogonalPolynomials
from tenfold.features.relevance import BestColumns
from tenfold.models import bayes, linear, neighbors, svm, trees
from tenfold.models.svm.nystroem import Nystroem
from tenfold.models.svm.squares import LeastSquaresMachine
from tenfold.models.trees.boosting.model import LEAST_SUBSAMPLE
from tenfold.models.trees.boosting.sloped import SlopedBoosting
from tenfold.workflows.selection.candidate import Candidate, TargetForm, powers_of_ten
from tenfold.workflows.selection.profile import LARGE_ROWS, TableProfile

# Boosting is screened with this learning rate and these rounds, which scale to any other rate.
_PILOT_RATE = 0.2
_PILOT_ROUNDS = 200
# The leaves that the portfolio names are for a table of this many rows.
_USUAL_ROWS = 3_000
# A tree of a large table learns from a sample of about this many rows, drawn by their errors.
_ROWS_FOR_A_TREE = 160_000
# In a large table, sampling the rows varies the trees enough, so a node may see more columns.
_SHARE_OF_MANY_ROWS = 0.6
# Left to itself, boosting stops after so many rounds without a gain.
_PATIENCE = 20


def _regression(table: TableProfile) -> tuple[str, Any, str, list[float]]:
    """Return the linear model's name, its estimator, its penalty, and that penalty's values."""
    if not table.n_classes:
        return "ridge regression", linear.Ridge(), "alpha", powers_of_ten(4, -3, 15)
    values = powers_of_ten(-3, 2, 6 if table.has_many_classes else 11)
    return "logistic regression", linear.LogisticRegression(max_iter=300, tol=1e-3), "C", values


def _linear_candidate(table: TableProfile, *arguments: Any, **fields: Any) -> Candidate:
    usual = {"pilot_rows": table.rows(3_000), "max_rows": table.rows(100_000)}
    return Candidate(*arguments, is_likelihood=True, **{**usual, **fields})


def plain(table: TableProfile, scale: str, target: TargetForm = "standard") -> Candidate:
    name, model, axis, values = _regression(table)
    return _linear_candidate(
        table,
        name,
        model,
        {"encode__scale": [scale], axis: values},
        steps=table.encoder(),
        axis=axis,
        target=target,
        is_readable=True,
        max_rows=None,
        pilot_rows=table.rows(8_000),
    )


def lasso(table: TableProfile, scale: str, target: TargetForm = "standard") -> Candidate:
    grid = {"encode__scale": [scale], "alpha": powers_of_ten(-0.5, -3, 8)}
    fields = {"steps": table.encoder(), "axis": "alpha", "target": target, "is_readable": True}
    return _linear_candidate(table, "lasso", linear.Lasso(), grid, **fields, max_rows=None)


def trimmed(table: TableProfile, scale: str) -> Candidate:
    name = "ridge with outliers trimmed"
    model = linear.TrimmedRegressor(linear.Ridge())
    grid = {"trim": [0.02, 0.1]}
    return _linear_candidate(table, name, model, grid, steps=table.encoder(scale), axis="trim")


def reduced(table: TableProfile, by: str) -> Candidate | None:
    if not table.is_wide:
        return None
    name, model, axis, values = _regression(table)
    most = min(table.n_columns, table.n_rows // 2)
    sizes = [size for size in (2, 5, 15, 40, 100) if table.n_classes / 2 <= size < most] or [1]
    step, size = {
        "the best columns": (BestColumns(), "reduce__k"),
        "principal components": (PCA(), "reduce__n_components"),
    }[by]
    steps = [*table.encoder("z", sparse=False), ("reduce", step)]
    grid = {size: sizes, axis: values[2:-2:2]}
    return _linear_candidate(table, f"{name} on {by}", model, grid, steps=steps, axis=size)


def curved(
    table: TableProfile, interactions: bool, scale: str, target: TargetForm = "standard"
) -> Candidate | None:
    if not (degrees := table.polynomial_degrees(interactions)):
        return None
    name, model, axis, values = _regression(table)
    # These columns have length 1 where z-scores have length sqrt(n), so penalties shrink by n.
    factor = table.n_rows if table.n_classes else 1 / table.n_rows
    scaled = [float(f"{value * factor:.2g}") for value in values[2:-2:2]]
    expand = OrthogonalPolynomials(interactions=interactions, bounded=True)
    return _linear_candidate(
        table,
        f"{'polynomial' if interactions else 'additive'} {name}",
        model,
        {"expand__degree": degrees, axis: scaled},
        steps=[*table.encoder(scale), ("expand", expand)],
        axis=axis,
        target=target,
    )


def naive_bayes(table: TableProfile) -> Candidate:
    axis = "alpha" if table.n_text or table.n_nominal else "var_smoothing"
    values = {"alpha": [10, 3, 1, 0.3, 0.1, 0.03], "var_smoothing": [1, 0.1, 0.01, 1e-9]}
    model = bayes.MixedNB(min_df=2)
    grid = {axis: values[axis]}
    return Candidate("naive Bayes", model, grid, axis=axis, pilot_rows=4 * table.pilot_rows)


def tree(table: TableProfile, min_leaf: int) -> Candidate:
    learner = trees.DecisionTreeClassifier if table.n_classes else trees.DecisionTreeRegressor
    return Candidate(
        "decision tree",
        table.tree_learner(learner),
        {"min_samples_leaf": [table.leaf_rows(min_leaf)], "max_depth": [1, 2, 3, 4, 6, 8, 12, 30]},
        steps=table.tree_encoder(),
        axis="max_depth",
        max_rows=table.rows(100_000),
        pilot_rows=table.pilot_rows,
    )


def knn(table: TableProfile, metric: str) -> Candidate:
    metric = "cosine" if table.n_text else metric
    root = round(math.sqrt(min(table.n_rows, 5_000)))
    counts = [k for k in (51, 31, 21, 15, 11, 7, 5, 3, 1) if k <= max(table.n_rows // 4, root)]
    learner = neighbors.KNeighborsClassifier if table.n_classes else neighbors.KNeighborsRegressor
    return Candidate(
        f"nearest neighbours ({metric})",
        learner(metric=metric),
        {"weights": ["uniform", "distance"], "n_neighbors": counts},
        steps=table.encoder(max_categories=30),
        axis="n_neighbors",
        max_rows=table.rows(30_000),
        pilot_rows=table.rows(2_000),
        holds_rows=True,
    )


def _kernel_candidate(table: TableProfile, *arguments: Any, **fields: Any) -> Candidate:
    # Fitting grows with the square of the rows in each pair of classes.
    most = table.rows(int(6_000 * math.sqrt(max(table.n_classes, 2) / 2)))
    target: TargetForm = "log" if table.is_skewed else "standard"
    return Candidate(*arguments, target=target, max_rows=most, pilot_rows=most // 4, **fields)


def _gamma(table: TableProfile, sharpness: float) -> list[float]:
    """Each column adds about 1 to the squared distance between two rows, whatever its width."""
    return [float(f"{sharpness / table.n_columns:.2g}")]


def exact_svm(table: TableProfile, sharpness: float) -> Candidate:
    model = svm.SVC(decision_function_shape="margin") if table.n_classes else svm.SVR()
    # Every pair of classes is a problem of its own, and many classes are seldom noisy ones.
    costs = [2, 20] if table.has_many_classes else [0.3, 1, 3, 10, 30]
    grid = {"gamma": _gamma(table, sharpness), "C": costs}
    fields = {"steps": table.encoder(max_categories=30), "axis": "C", "holds_rows": True}
    return _kernel_candidate(table, "support vector machine", model, grid, **fields)


def centres(table: TableProfile, sharpness: float, passes: int, pairs: bool) -> Candidate | None:
    """Least squares blurs a class that lies between others, which SVMs for `pairs` do not."""
    if pairs and table.n_classes <= 2:
        return None
    ((_, encoder),) = table.encoder(max_categories=30, sparse=False, max_words=table.dense_words)
    steps = [("centres", Nystroem(encoder, passes=passes, seed=table.seed))]
    gamma = {"centres__gamma": _gamma(table, sharpness)}
    on_centres = partial(_kernel_candidate, table, steps=steps)
    if pairs:
        machines = svm.SVC(kernel="linear", decision_function_shape="margin")
        return on_centres("SVM on centres", machines, {**gamma, "C": [3, 30]}, axis="C")
    ridge = LeastSquaresMachine() if table.n_classes else linear.Ridge()
    grid = {**gamma, "alpha": powers_of_ten(1, -3, 5)}
    return on_centres("kernel ridge on centres", ridge, grid, axis="alpha")


def adaboost(table: TableProfile, rounds: int) -> Candidate:
    # A weak learner must be able to tell most classes apart.
    depth = math.ceil(math.log2(table.n_classes))
    base = trees.DecisionTreeClassifier(max_depth=depth, min_samples_leaf=table.min_leaf)
    return Candidate(
        "AdaBoost",
        trees.AdaBoostClassifier(base, random_state=table.seed),
        {"n_estimators": [rounds // 4, rounds // 2, rounds]},
        steps=table.encoder("none", sparse=False, max_words=table.dense_words, max_categories=30),
        axis="n_estimators",
        max_rows=table.rows(10_000),
        pilot_rows=table.rows(2_000),
    )


def forest(table: TableProfile, splitter: str, features: float, min_split: int) -> Candidate:
    learner = trees.RandomForestClassifier if table.n_classes else trees.RandomForestRegressor
    n_trees = table.by_effort(30, 100 if table.is_small else 40, 200)
    model = table.tree_learner(
        learner,
        n_estimators=n_trees,
        min_samples_leaf=table.min_leaf,
        max_features=table.share_of_columns(features),
        splitter=splitter,
        bootstrap=splitter == "best",
    )
    return Candidate(
        "random forest" if splitter == "best" else "extra trees",
        model,
        {"min_samples_split": [10 * min_split, 3 * min_split, min_split]},
        steps=table.tree_encoder(),
        axis="min_samples_split",
        final={"n_estimators": 3 * n_trees} if table.n_rows < 5_000 else {},
        max_rows=table.rows(40_000),
        pilot_rows=min(table.pilot_rows, table.rows(10_000)),
    )


def boosting(
    table: TableProfile,
    leaves: int,
    features: float,
    min_leaf: int,
    rate: float,
    subsample: float,
    plane: bool = False,
    target: TargetForm = "standard",
    **options: Any,
) -> Candidate:
    """Find the rounds at a high learning rate, and then go as far at the lower `rate`.

    A `plane` gives trees what they lack: smooth slopes, and trends that go on beyond the rows seen.
    """
    kind = trees.HistGradientBoostingClassifier
    learner = kind if table.n_classes else trees.HistGradientBoostingRegressor
    name = "ridge plus boosting" if plane else "gradient boosting"
    steps = table.tree_encoder()
    if plane:
        # Beside a logarithm of the target, long tails are drawn in, but that would bend a trend.
        scale = "robust" if target == "log" and not table.is_series else "none"
        steps = table.tree_encoder(missing="impute", clip=1.0, scale=scale)
    # Among more columns than rows, a random cut of the right one loses to a lucky one of another.
    # Many rows give smooth curves without random cuts, which take more rounds.
    if table.width >= table.n_rows or table.is_large:
        options["splitter"] = "best"
    if target == "rate":
        name += " for counts"
        options["loss"] = "poisson"

    def candidate(
        rate: float, most: float, sizes: list[int], n_rows: int, **fields: Any
    ) -> Candidate:
        model = table.tree_learner(
            learner,
            learning_rate=round(rate, 3),
            early_stopping=False,
            n_iter_no_change=_PATIENCE,
            max_features=table.share_of_columns(features),
            min_samples_leaf=table.leaf_rows(min_leaf),
            subsample=max(min(subsample, _ROWS_FOR_A_TREE / n_rows), LEAST_SUBSAMPLE),
            **options,
        )
        rounds = sorted({max(round(most * 0.7**step), 1) for step in range(9)})
        return Candidate(
            name,
            SlopedBoosting(model) if plane else model,
            {"max_leaf_nodes": sizes, "max_iter": rounds},
            steps=steps,
            axis="max_iter",
            target=target,
            is_likelihood=True,
            **fields,
        )

    rate *= table.by_effort(2, 1, 0.5)
    # Each round grows a tree for every class, and those trees learn together.
    reach = _PILOT_RATE * _PILOT_ROUNDS / (4 if table.has_many_classes else 1)
    pilot_rows = min(table.pilot_rows * (1 if table.has_many_classes else 2), table.n_rows)
    size = max(round(leaves * (min(table.n_rows, LARGE_ROWS) / _USUAL_ROWS) ** 0.25), 2)
    if table.is_small:
        return candidate(rate, reach / rate / 2, [size], table.n_rows)
    growth = (table.n_rows / pilot_rows) ** 0.25

    def refine(best: Setting) -> Candidate:
        # More rows steady each step, and support a longer way.
        own_rate = min(rate * growth, _PILOT_RATE)
        most = 1.4 * best["max_iter"] * growth * _PILOT_RATE / own_rate
        return candidate(own_rate, most, [best["max_leaf_nodes"]], table.n_rows)

    sizes = [size]
    if table.is_large:
        sizes = [size // 2, 2 * size]
        features = max(features, _SHARE_OF_MANY_ROWS)
    most = reach / _PILOT_RATE
    return candidate(_PILOT_RATE, most, sizes, pilot_rows, pilot_rows=pilot_rows, refine=refine)
