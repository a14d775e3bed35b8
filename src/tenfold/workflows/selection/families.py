"""The models that `fit` tries. A new learner gets one function here, and a line in `FAMILIES`.

Every list of values runs from the simplest model to the most flexible, since ties go to the first.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from tenfold.base.sweep import Setting
from tenfold.features.pca import PCA
from tenfold.features.polynomials import OrthogonalPolynomials
from tenfold.features.relevance import BestColumns
from tenfold.models import bayes, linear, neighbors, svm, trees
from tenfold.models.svm.nystroem import Nystroem
from tenfold.models.svm.squares import LeastSquaresMachine
from tenfold.models.trees.boosting.sloped import SlopedBoosting
from tenfold.workflows.selection.candidate import Candidate, TargetForm
from tenfold.workflows.selection.profile import TableProfile
from tenfold.workflows.selection.texts import linear_on_text, svm_on_words

KERNEL = "kernel"


class Skipped(Exception):
    """A family does not suit this table. The message says why."""


def _powers(first: float, last: float, count: int) -> list[float]:
    return [float(f"{value:.2g}") for value in np.logspace(first, last, count)]


def _linear(table: TableProfile) -> Iterator[Candidate]:
    if table.n_text:
        yield from linear_on_text(table)
        return
    encode = table.encoder("z" if table.n_classes <= 10 else "robust")
    if table.n_classes:
        name = "logistic regression"
        axis = "C"
        model = linear.LogisticRegression(max_iter=300, tol=1e-3)
        count = table.by_effort(4, 6, 11) if table.n_classes > 10 else table.by_effort(6, 11, 16)
        values = _powers(-3, 2, count)
    else:
        name = "ridge regression"
        axis = "alpha"
        model = linear.Ridge()
        values = _powers(4, -3, 15)
    plain = partial(Candidate, axis=axis, is_likelihood=True, pilot_rows=2 * table.pilot_rows)
    # Taming long tails usually helps, but it bends a relation that is truly straight.
    has_forms = table.n_numbers and table.n_classes <= 10
    scales = {"encode__scale": ["z", "robust"]} if has_forms else {}
    yield plain(name, model, {**scales, axis: values}, steps=encode, is_readable=True)
    if table.is_skewed:
        # An exponential would make the most of any straight line's excess.
        yield plain(
            name, model, {axis: values}, steps=table.encoder(), target="log", is_readable=True
        )

    other = partial(plain, pilot_rows=table.rows(3_000), max_rows=table.rows(100_000))
    coarse = values[2:-2:2] or values
    if table.is_wide:
        most = min(table.n_columns, table.n_rows // 2)
        sizes = [size for size in (2, 5, 15, 40, 100) if table.n_classes / 2 <= size < most] or [1]
        reductions = (
            ("the best columns", ("select", BestColumns()), "select__k"),
            ("principal components", ("reduce", PCA()), "reduce__n_components"),
        )
        for words, step, size in reductions[: table.by_effort(1, 2, 2)]:
            steps = [*table.encoder("z", sparse=False), step]
            by_size = {size: sizes, axis: coarse}
            yield other(f"{name} on {words}", model, by_size, steps=steps, axis=size)
    if table.effort == "quick":
        return

    if not table.n_classes:
        grid = {**scales, "alpha": _powers(-0.5, -3, 8)}
        yield plain("lasso", linear.Lasso(), grid, steps=encode, is_readable=True)
        trimmed = linear.TrimmedRegressor(linear.Ridge())
        yield plain(
            "ridge with outliers trimmed",
            trimmed,
            {"trim": [0.02, 0.1]},
            steps=encode,
            axis="trim",
            max_rows=100_000,
            pilot_rows=table.rows(2_000),
        )

    # These columns have length 1 where z-scores have length sqrt(n), so penalties shrink by n.
    factor = table.n_rows if table.n_classes else 1 / table.n_rows
    scaled = {axis: [float(f"{value * factor:.2g}") for value in coarse]}
    for kind, interactions in (("additive", False), ("polynomial", True)):
        if degrees := table.polynomial_degrees(interactions):
            expand = "expand", OrthogonalPolynomials(interactions=interactions, bounded=True)
            forms = scales if interactions else {"encode__scale": ["robust"]}
            curved = {**forms, "expand__degree": degrees, **scaled}
            yield other(f"{kind} {name}", model, curved, steps=[*encode, expand])


def _bayes(table: TableProfile) -> Iterator[Candidate]:
    if not table.n_classes:
        raise Skipped("predicts classes only")
    axis = "alpha" if table.n_text or table.n_nominal else "var_smoothing"
    values = {"alpha": [10, 3, 1, 0.3, 0.1, 0.03], "var_smoothing": [1, 0.1, 0.01, 1e-9]}
    model = bayes.MixedNB(min_df=2)
    yield Candidate(
        "naive Bayes", model, {axis: values[axis]}, axis=axis, pilot_rows=4 * table.pilot_rows
    )


def _tree(table: TableProfile) -> Iterator[Candidate]:
    learner = trees.DecisionTreeClassifier if table.n_classes else trees.DecisionTreeRegressor
    leaves = [20, 5, table.min_leaf] if table.is_small else table.by_effort([10], [10], [20, 5])
    grid = {
        "min_samples_leaf": list(dict.fromkeys(leaves)),
        "max_depth": [1, 2, 3, 4, 6, 8, 12, 30],
    }
    yield Candidate(
        "decision tree",
        table.tree_learner(learner),
        grid,
        steps=table.tree_encoder(),
        axis="max_depth",
        max_rows=table.rows(100_000),
        pilot_rows=table.pilot_rows,
    )


def _knn(table: TableProfile) -> Iterator[Candidate]:
    root = round(math.sqrt(min(table.n_rows, 5_000)))
    counts = [k for k in (51, 31, 21, 15, 11, 7, 5, 3, 1) if k <= max(table.n_rows // 4, root)]
    grid = {"weights": ["uniform", "distance"], "n_neighbors": counts}
    metrics = ["cosine"] if table.n_text else ["euclidean", "manhattan"]
    is_cheap = table.n_rows**2 * table.width <= table.by_effort(0, 2e8, 1e11)
    learner = neighbors.KNeighborsClassifier if table.n_classes else neighbors.KNeighborsRegressor
    for metric in metrics if is_cheap else metrics[:1]:
        yield Candidate(
            f"nearest neighbours ({metric})",
            learner(metric=metric),
            grid,
            steps=table.encoder(max_categories=30),
            axis="n_neighbors",
            max_rows=table.rows(30_000),
            pilot_rows=table.rows(5_000),
            holds_rows=True,
        )


def _svm(table: TableProfile) -> Iterator[Candidate]:
    if table.n_text and table.n_classes:
        yield svm_on_words(table)
        if table.n_text == table.n_columns and not table.is_embedded:
            return
    costs = table.by_effort([1, 10], [0.3, 1, 3, 10, 30], [0.1, 0.3, 1, 3, 10, 30, 100])
    if table.has_many_classes and table.effort == "normal":
        # Every pair of classes is a problem of its own, and many classes are seldom noisy ones.
        costs = [2, 20]
    yield Candidate(
        "support vector machine",
        svm.SVC(decision_function_shape="margin") if table.n_classes else svm.SVR(),
        {"gamma": _gammas(table), "C": costs},
        steps=table.encoder(max_categories=30),
        axis="C",
        target="log" if table.is_skewed else "standard",
        max_rows=_kernel_rows(table),
        pilot_rows=_kernel_rows(table) // 4,
        stand_ins=lambda best: _kernel(table, best["gamma"]),
        holds_rows=True,
    )


def _gammas(table: TableProfile) -> list[float]:
    """Each column adds about 1 to the squared distance between two rows, whatever its width."""
    usual = [0.3, 1, 3] if table.has_many_classes else [0.1, 0.3, 1, 3]
    widths = table.by_effort([0.3, 2], usual, [0.03, 0.1, 0.3, 1, 2, 4, 8])
    return [float(f"{width / table.n_columns:.2g}") for width in widths]


def _kernel_rows(table: TableProfile) -> int:
    """Fitting grows with the square of the rows in each pair of classes."""
    return table.rows(int(6_000 * math.sqrt(max(table.n_classes, 2) / 2)))


def _kernel(table: TableProfile, gamma: float | None = None) -> Iterator[Candidate]:
    ((_, encoder),) = table.encoder(max_categories=30, sparse=False, max_words=table.dense_words)
    gammas = {"centres__gamma": _gammas(table) if gamma is None else [gamma]}
    on_centres = partial(
        Candidate,
        family=KERNEL,
        steps=[("centres", Nystroem(encoder, seed=table.seed))],
        target="log" if table.is_skewed else "standard",
        max_rows=_kernel_rows(table),
        pilot_rows=_kernel_rows(table) // 4,
    )
    ridge = LeastSquaresMachine() if table.n_classes else linear.Ridge()
    grid = {**gammas, "alpha": _powers(1, -3, 5)}
    yield on_centres("kernel ridge on centres", ridge, grid, axis="alpha")
    if table.n_classes > 2:
        # Least squares blurs a class that lies between others, which a fit for each pair does not.
        pairs = svm.SVC(kernel="linear", decision_function_shape="margin")
        yield on_centres("SVM on centres", pairs, {**gammas, "C": [3, 30]}, axis="C")


def _adaboost(table: TableProfile) -> Iterator[Candidate]:
    if not table.n_classes:
        raise Skipped("predicts classes only")
    # A weak learner must be able to tell most classes apart.
    depth = math.ceil(math.log2(table.n_classes))
    base = trees.DecisionTreeClassifier(max_depth=depth, min_samples_leaf=table.min_leaf)
    yield Candidate(
        "AdaBoost",
        trees.AdaBoostClassifier(base, random_state=table.seed),
        {"n_estimators": [10, 25, 50, 100, 200][: table.by_effort(2, 3, 5)]},
        steps=table.encoder("none", sparse=False, max_words=table.dense_words, max_categories=30),
        axis="n_estimators",
        max_rows=table.rows(10_000),
        pilot_rows=table.rows(2_000),
    )


def _forest(table: TableProfile) -> Iterator[Candidate]:
    learner = trees.RandomForestClassifier if table.n_classes else trees.RandomForestRegressor
    n_trees = table.by_effort(
        40, 100 if table.is_small else 60 if table.n_rows < 5_000 else 40, 300
    )
    few = "sqrt" if table.n_classes or table.n_text or table.width > 1_000 else 0.3
    kinds: dict[str, dict[str, Any]] = {"random forest": {"max_features": few}}
    if table.effort != "quick" and not table.n_text:
        # Random cuts are weak one by one, so these trees get more columns to choose among.
        more = few if table.width > 100 else 0.4 if table.n_classes else 0.7
        kinds["extra trees"] = {"max_features": more, "splitter": "random", "bootstrap": False}
    # Two classes and numbers are noisy enough that the last splits of a large tree add nothing.
    splits = [60, 20, 6] if table.n_rows > 3_000 and table.n_classes <= 2 else [30, 10, 3]
    for name, options in kinds.items():
        yield Candidate(
            name,
            table.tree_learner(
                learner, n_estimators=n_trees, min_samples_leaf=table.min_leaf, **options
            ),
            {"min_samples_split": splits},
            steps=table.tree_encoder(),
            axis="min_samples_split",
            final={"n_estimators": 3 * n_trees}
            if table.effort == "normal" and table.n_rows < 5_000
            else {},
            max_rows=table.rows(40_000),
            pilot_rows=min(table.pilot_rows, table.rows(10_000)),
        )


def _boosting(table: TableProfile) -> Iterator[Candidate]:
    # A plane gives trees what they lack: smooth slopes, and trends that go on beyond the rows seen.
    has_plane = not table.n_classes and (table.is_series or table.effort != "quick")
    takes_logs = has_plane and (table.is_skewed or (table.is_series and table.is_positive))
    if table.is_series or not takes_logs:
        yield _boosted(table, "gradient boosting", "standard")
    if table.is_count:
        yield _boosted(table, "gradient boosting for counts", "rate", loss="poisson")
    if has_plane:
        yield _boosted(table, "ridge plus boosting", "standard", is_sloped=True)
    if takes_logs:
        yield _boosted(table, "ridge plus boosting", "log", is_sloped=True)


def _boosted(
    table: TableProfile,
    name: str,
    target: TargetForm,
    *,
    is_sloped: bool = False,
    **parameters: Any,
) -> Candidate:
    """Tune the leaves and rounds at a high learning rate, then refit at a low one."""
    is_classes = table.n_classes > 0
    learner = (
        trees.HistGradientBoostingClassifier if is_classes else trees.HistGradientBoostingRegressor
    )
    # Each round grows a tree for every class, so many classes or rows get a higher rate.
    rate_factor = float(np.clip((table.n_rows / 30_000) ** 0.4, 1, 2))
    if table.has_many_classes:
        rate_factor = 2.0
    low_rate = rate_factor * table.by_effort(0.15, 0.05, 0.025)
    high_rate = rate_factor * 0.15

    pilot_rows = table.pilot_rows * (1 if table.has_many_classes else 3)

    def candidate(rate: float, most: float, leaves: Sequence[int], **fields: Any) -> Candidate:
        model = table.tree_learner(
            learner,
            learning_rate=round(rate, 3),
            early_stopping=False,
            max_features=0.5 if table.width < 30 else min(0.25, max(8 / table.width**0.5, 0.02)),
            min_samples_leaf=int(np.clip(table.n_rows // 60, max(table.min_leaf, 2), 20)),
            l2_regularization=1.0 if table.is_small or table.has_many_classes else 5.0,
            **parameters,
        )
        rounds = sorted({max(round(most * 0.7**step), 1) for step in range(8)})
        grid = {"max_leaf_nodes": leaves, "max_iter": rounds}
        # Beside a logarithm of the target, long tails are drawn in, but that would bend a trend.
        for_plane = {
            "missing": "impute",
            "clip": 1.0,
            "scale": "robust" if target == "log" and not table.is_series else "none",
        }
        steps = table.tree_encoder(**for_plane if is_sloped else {})
        return Candidate(
            name,
            SlopedBoosting(model) if is_sloped else model,
            grid,
            steps=steps,
            axis="max_iter",
            target=target,
            is_likelihood=True,
            **fields,
        )

    def refine(best: Setting) -> Candidate:
        growth = max(table.n_rows / pilot_rows, 1)
        leaves = round(best["max_leaf_nodes"] * min(growth**0.3, 2))
        most = 1.4 * best["max_iter"] * max(high_rate / low_rate, 1) * min(growth**0.3, 2)
        most = min(most, table.by_effort(200, 1_500, 4_000) / rate_factor**2)
        return candidate(low_rate, most, [leaves])

    is_single = table.effort == "quick" or table.has_many_classes or table.n_text
    if table.is_small:
        return candidate(low_rate, 14 / low_rate / rate_factor, [8] if is_single else [4, 14])
    leaves = [4, 10, 24] if table.n_rows < 3_000 else [6, 16, 40]
    most = (8 if table.has_many_classes else 30) / high_rate
    return candidate(
        high_rate, most, leaves[1:2] if is_single else leaves, pilot_rows=pilot_rows, refine=refine
    )


@dataclass(frozen=True)
class Family:
    """A group of related models, and the largest table on which it is tried by default."""

    candidates: Callable[[TableProfile], Iterator[Candidate]]
    most_rows: float = math.inf
    most_classes: float = math.inf
    most_columns: float = math.inf


# From the simplest to explain to the hardest, which is the order of preference among equals.
FAMILIES = {
    "linear": Family(_linear),
    "bayes": Family(_bayes),
    "tree": Family(_tree, most_classes=200, most_columns=5_000),
    "knn": Family(_knn, most_rows=100_000, most_columns=5_000),
    "svm": Family(_svm, most_rows=100_000, most_classes=100),
    KERNEL: Family(_kernel),
    "adaboost": Family(_adaboost, most_classes=10, most_columns=5_000),
    "forest": Family(_forest, most_classes=100),
    "boosting": Family(_boosting, most_classes=40),
}
BLEND = "blend"
