"""A tree's questions in the table's own names and units."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tenfold.base.matrices import dense
from tenfold.columns.amount import Amount
from tenfold.columns.calendar import DAY
from tenfold.columns.category import Category
from tenfold.columns.kind import Column
from tenfold.columns.moment import Moment
from tenfold.features.encoder.estimator import tree_encoder
from tenfold.inference.encoder.layout import Layout, Output
from tenfold.inference.encoder.rows import TableRows
from tenfold.inference.encoder.table import Encoder
from tenfold.inference.linear import Subset
from tenfold.inference.model import Model
from tenfold.inference.trees.sums import TreeSum
from tenfold.models.trees import DecisionTreeClassifier, DecisionTreeRegressor
from tenfold.models.trees.view import NO_CHILD, Tree
from tenfold.results.study import Branch
from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.workflows.data.dataset import Dataset

_SMALL_DEPTH = 3
_ROWS_READ = 3_000
# No tree of `fit` learns from more rows than these, unless its effort is thorough.
_ROWS_COUNTED = 100_000


def own_tree(model: Model, dataset: Dataset) -> Branch:
    """Return the rules of a model that is one tree, with the rows that reach each of its nodes."""
    predictor = model.supervised
    encoder, *subsets, form = predictor.ensemble.members[0].steps
    assert isinstance(encoder, Encoder)
    assert isinstance(form, TreeSum)
    dataset = dataset.take(dataset.sample(_ROWS_COUNTED))
    rows = TableRows.of(dataset.table.frame, model.layout)
    X = dense(encoder.apply(rows))
    outputs = encoder.outputs(model.layout)
    for subset in subsets:
        assert isinstance(subset, Subset)
        X = X[:, subset.columns]
        outputs = [outputs[position] for position in subset.columns]
    tree = Tree(form.trees, form.n_inputs, np.ones(1, np.intp), {})
    return _Reader(tree, X, outputs, model.layout, dataset).root(
        predictor.apply(rows), predictor.predictions
    )


def small_tree(dataset: Dataset) -> Branch | None:
    """Grow a tree of three questions on the training rows, to be read rather than used."""
    sample = dataset.sample(_ROWS_READ)
    rows = dataset.features[sample]
    dataset = dataset.take(sample)
    encoder = tree_encoder(max_words=200, categories="onehot", min_df=2, max_categories=30)
    X = dense(encoder.fit_transform(rows))
    learner = DecisionTreeClassifier if dataset.n_classes else DecisionTreeRegressor
    model = learner(
        max_depth=_SMALL_DEPTH, min_samples_leaf=max(len(rows) // 100, 5), random_state=0
    ).fit(X, dataset.y, dataset.weights)
    reader = _Reader(
        model.tree_, X, encoder.fitted_form().outputs(rows.layout), rows.layout, dataset
    )
    if dataset.n_classes:
        root = reader.root(model.predict_proba(X), lambda own: model.classes_[own.argmax(axis=1)])
    else:
        root = reader.root(model.predict(X), lambda own: own)
    root = _merged(root)
    return root if root.question else None


def _merged(node: Branch) -> Branch:
    """Leave out the questions whose answers make no difference."""
    if node.yes is None or node.no is None:
        return node
    yes = _merged(node.yes)
    no = _merged(node.no)
    if yes.question or no.question or yes.prediction != no.prediction:
        return replace(node, yes=yes, no=no)
    return Branch(node.prediction, node.rows, node.share)


class _Reader:
    """Reads a tree by the rows that go through it. `X` has their `outputs`, which it splits on."""

    def __init__(
        self, tree: Tree, X: Floats, outputs: list[Output], layout: Layout, dataset: Dataset
    ) -> None:
        self._tree = tree
        self._X = X
        self._outputs = outputs
        self._dataset = dataset
        self._columns = {column.name: column for column in layout.columns}
        self._paths = tree.paths(tree.apply(X)).tocsc()

    def _rows(self, node: int) -> Ints:
        return self._paths.indices[self._paths.indptr[node] : self._paths.indptr[node + 1]]

    def root(self, answers: Floats, decide: Callable[[Floats], Array]) -> Branch:
        """`answers` are the tree's own for the rows, and `decide` makes predictions of them."""
        target = self._dataset.target

        def branch(node: int) -> Branch:
            rows = self._rows(node)
            (answer,) = decide(answers[rows].mean(axis=0, keepdims=True))
            if target.levels:
                share = float(np.mean(self._dataset.y[rows] == answer))
                leaf = Branch(target.levels[answer], len(rows), share)
            else:
                leaf = Branch(target.spell(float(f"{answer:.4g}")), len(rows))
            left = int(self._tree.children_left[node])
            if left == NO_CHILD:
                return leaf
            sides = [branch(child) for child in (left, left + 1) if len(self._rows(child))]
            if len(sides) == 1:
                return sides[0]
            question, is_left = self._question(node, left)
            yes, no = sides if is_left else sides[::-1]
            return Branch(leaf.prediction, leaf.rows, leaf.share, question, yes, no)

        return branch(0)

    def _question(self, node: int, left: int) -> tuple[str, bool]:
        """Return what a split asks, and whether the rows that answer yes go left."""
        feature = self._tree.feature[node]
        name, source, role = self._outputs[feature]
        column = self._columns[source]
        if isinstance(column, Category) and not column.is_ordered:
            levels = [*column.levels, "(other)", "missing"]
            codes = column.values(self._dataset.table.frame[source])
            sides = [np.unique(codes[self._rows(own)]) for own in (left, left + 1)]
            is_left = len(sides[0]) <= len(sides[1])
            named = " or ".join(levels[code] for code in sides[0 if is_left else 1])
            return f"{source} = {named}", is_left
        cut = float(self._tree.threshold[node])
        if np.isnan(self._X[self._rows(left + 1), feature]).all():
            return f"{name} is missing", False
        if role == "word":
            word = name.removeprefix(f"{source}: ")
            often = f" {int(cut) + 1} times or more" if cut >= 1 else ""
            return f'{source} has "{word}"{often}', False
        if role not in ("number", "embedding"):
            return name, False
        gaps = " or missing" if np.isnan(self._X[self._rows(left), feature]).any() else ""
        return f"{name} ≤ {_limit(self._columns.get(name), cut)}{gaps}", True


def _limit(column: Column | None, cut: float) -> str:
    """Spell a cut in its column's own form. A part of a date has no column of its own."""
    if isinstance(column, Category):
        return column.levels[int(cut)]
    if isinstance(column, Moment):
        return column.roughly(cut * DAY)
    return column.spell(cut) if isinstance(column, Amount) else f"{cut:.6g}"
