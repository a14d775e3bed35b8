"""What the simple models learned, in the table's own names."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from tenfold.columns.amount import Amount
from tenfold.columns.calendar import DAY
from tenfold.columns.category import Category
from tenfold.columns.kind import Column
from tenfold.columns.moment import Moment
from tenfold.features.encoder.estimator import tree_encoder
from tenfold.models.trees import DecisionTreeClassifier, DecisionTreeRegressor
from tenfold.results.study import Branch, Coefficients
from tenfold.runtime.arrays import Floats, Matrix
from tenfold.runtime.options import command
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.selection.blend import Tuned
from tenfold.workflows.selection.objective import Objective
from tenfold.workflows.selection.out_of_fold import target_scale
from tenfold.workflows.selection.refit import fit_pipeline

_TERMS_SHOWN = 15
_WORDS_SHOWN = 10
_FEWEST_ROWS = 8
_TREE_DEPTH = 3
_ROWS_READ = 5_000

TellingWords = dict[str, list[tuple[str, float]]]


def _influence(X: Matrix) -> Floats:
    """Return each column's standard deviation, or 0 if it concerns only a handful of rows."""
    X = sparse.csr_array(X)
    variances = X.multiply(X).mean(axis=0) - X.mean(axis=0) ** 2
    is_common = (X != 0).sum(axis=0) >= min(_FEWEST_ROWS, X.shape[0] / 10)
    return np.sqrt(np.maximum(variances, 0)) * is_common


def _largest(merit: Floats, count: int) -> list[int]:
    return [i for i in np.argsort(-merit, kind="stable")[:count].tolist() if merit[i] > 0]


def linear_terms(tuned: Tuned, objective: Objective) -> tuple[Coefficients | None, TellingWords]:
    """Return the terms that move a linear model's answers most, and its most telling words."""
    dataset = tuned.result.dataset
    candidate = tuned.candidate
    # Whole words are what a reader can make sense of, so the title says if the model had others.
    setting = {k: v for k, v in tuned.setting.items() if "encode" not in k or "scale" in k}
    shown = ", ".join(f"{name.split('__')[-1]}={value}" for name, value in setting.items())
    title = f"{candidate.title} ({shown})" + ("" if setting == tuned.setting else " on whole words")
    fitted = fit_pipeline(replace(candidate, max_rows=2 * _ROWS_READ), setting, dataset)
    encoder = fitted[0]
    model = fitted[-1]
    names = encoder.get_feature_names_out()
    sources = encoder.sources_
    roles = encoder.roles_
    weights = np.atleast_2d(model.coef_)
    labels = dataset.target.levels
    if not labels:
        weights = weights * target_scale(candidate, dataset).scale
        outcomes = [dataset.target.name]
        subject = "logarithm of the prediction" if candidate.target == "log" else "prediction"
        sides = {"higher": weights[0], "lower": -weights[0]}
    else:
        seen = [labels[i] for i in model.classes_]
        both = [-weights[0], weights[0]] if len(seen) == 2 else weights
        sides = dict(zip(seen, both, strict=True))
        subject = "log odds of the class"
        outcomes = seen if objective.positive is None else [labels[objective.positive]]
        weights = np.array([sides[outcome] for outcome in outcomes])

    sample = dataset.features[dataset.sample(_ROWS_READ)]
    influence = _influence(encoder.transform(sample))
    is_word = roles == "word"
    # The two sides of a yes-or-no column mirror each other, so one is shown against the other.
    for source in set(sources[roles == "category"]):
        pair = np.flatnonzero((sources == source) & (roles == "category"))
        if len(pair) == 2:
            weights[:, pair[1]] -= weights[:, pair[0]]
            influence[pair[0]] = 0
    terms = _largest(np.abs(weights).max(axis=0) * influence * ~is_word, _TERMS_SHOWN)
    tamed = " once its long tails are drawn in" if encoder.scale == "robust" else ""
    note = (
        f"The weight of each term in this model's {subject}. A number counts per standard "
        f"deviation{tamed}, and a category when it applies. The penalty shrinks every weight "
        "towards 0, so these describe the model and are no estimates of effects; "
        f"{command('effects')} gives those."
    )
    table = Coefficients(names[terms].tolist(), outcomes, weights[:, terms].T.tolist(), note, title)

    words: TellingWords = {}
    if is_word.any():
        prefix = f"{sources[is_word][0]}: " if len(set(sources[is_word])) == 1 else ""
        for outcome, side in sides.items():
            telling = _largest(side * (is_word & (influence > 0)), _WORDS_SHOWN)
            words[outcome] = [(names[i].removeprefix(prefix), float(side[i])) for i in telling]
    return table if terms else None, words


def small_tree(dataset: Dataset) -> Branch | None:
    """Grow a tree of three questions on the training rows, to be read rather than used."""
    labels = dataset.target.levels
    rows = dataset.sample(_ROWS_READ)
    encoder = tree_encoder(max_words=200, categories="onehot", min_df=2, max_categories=30)
    X = encoder.fit_transform(dataset.features[rows])
    learner = DecisionTreeClassifier if labels else DecisionTreeRegressor
    model = learner(
        max_depth=_TREE_DEPTH, min_samples_leaf=max(len(rows) // 100, 5), random_state=0
    )
    nodes = model.fit(X, dataset.y[rows], dataset.weights_of(rows)).tree_
    names = encoder.get_feature_names_out()
    sources = encoder.sources_
    roles = encoder.roles_
    columns = {column.name: column for column in dataset.features.layout.columns}

    def branch(node: int) -> Branch:
        value = nodes.value[node, 0]
        size = int(nodes.n_node_samples[node])
        share = float(value.max() / value.sum()) if labels else None
        answer = (
            labels[model.classes_[value.argmax()]]
            if labels
            else dataset.target.spell(float(f"{value[0]:.3g}"))
        )
        if nodes.children_left[node] < 0:
            return Branch(answer, size, share)
        low, high = branch(nodes.children_left[node]), branch(nodes.children_right[node])
        if labels and not (low.question or high.question) and low.prediction == high.prediction:
            return Branch(answer, size, share)
        feature = nodes.feature[node]
        cut = nodes.threshold[node]
        name = names[feature]
        values = X[:, feature]
        if not cut < np.nanmax(values):
            return Branch(answer, size, share, f"{name} is missing", high, low)
        if roles[feature] == "word":
            word = name.removeprefix(f"{sources[feature]}: ")
            often = f" {int(cut) + 1} times or more" if cut >= 1 else ""
            return Branch(answer, size, share, f'{sources[feature]} has "{word}"{often}', high, low)
        if roles[feature] != "number":
            return Branch(answer, size, share, name, high, low)
        limit = _limit(columns.get(name), cut)
        gaps = " or missing" if nodes.missing_go_to_left[node] and np.isnan(values).any() else ""
        return Branch(answer, size, share, f"{name} ≤ {limit}{gaps}", low, high)

    root = branch(0)
    return root if root.question else None


def _limit(column: Column | None, cut: float) -> str:
    """Spell a cut in its column's own form. A part of a date has no column of its own."""
    if isinstance(column, Category):
        return column.levels[int(cut)]
    if isinstance(column, Moment):
        return column.roughly(cut * DAY, DAY)
    return column.roughly(cut) if isinstance(column, Amount) else f"{cut:.4g}"
