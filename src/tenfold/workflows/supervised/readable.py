"""What the simple models learned, in the table's own names."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from tenfold.models.trees import DecisionTreeClassifier, DecisionTreeRegressor
from tenfold.results.study import Branch, Coefficients
from tenfold.runtime.arrays import Floats, Matrix
from tenfold.workflows.supervised.combining import fit_trial
from tenfold.workflows.supervised.plan import tree_encoder
from tenfold.workflows.supervised.problem import Problem
from tenfold.workflows.supervised.tuning import Trial

_TERMS_SHOWN = 15
_WORDS_SHOWN = 10
_FEWEST_ROWS = 8
_TREE_DEPTH = 3
_ROWS_READ = 20_000

Words = dict[str, list[tuple[str, float]]]


def _influence(X: Matrix) -> Floats:
    """Return each column's standard deviation, or 0 if it concerns only a handful of rows."""
    X = sparse.csr_array(X)
    variances = X.multiply(X).mean(axis=0) - X.mean(axis=0) ** 2
    is_common = (X != 0).sum(axis=0) >= min(_FEWEST_ROWS, X.shape[0] / 10)
    return np.sqrt(np.maximum(variances, 0)) * is_common


def _largest(merit: Floats, count: int) -> list[int]:
    return [i for i in np.argsort(-merit, kind="stable")[:count].tolist() if merit[i] > 0]


def linear_terms(trial: Trial) -> tuple[Coefficients | None, Words]:
    """Return the terms that move a linear model's answers most, and its most telling words."""
    problem = trial.runner.problem
    # Whole words and plain z-scores are what a reader can make sense of.
    plain = replace(trial, setting={k: v for k, v in trial.setting.items() if "model" in k})
    objective, fitted = problem.objective, fit_trial(plain, problem.prepared, problem.rows.y)
    encoder, model = fitted[0], fitted[-1]
    names, sources, roles = encoder.get_feature_names_out(), encoder.sources_, encoder.roles_
    weights, labels = np.atleast_2d(model.coef_), objective.target.levels
    if (scale := trial.runner.scale) is not None:
        weights, outcomes, subject = weights * scale.scale, [objective.target.name], "prediction"
        sides = {"higher": weights[0], "lower": -weights[0]}
    else:
        seen = [labels[i] for i in model.classes_]
        both = [-weights[0], weights[0]] if len(seen) == 2 else weights
        sides, subject = dict(zip(seen, both, strict=True)), "log odds of the class"
        outcomes = seen if objective.positive is None else [labels[objective.positive]]
        weights = np.array([sides[outcome] for outcome in outcomes])

    sample = problem.thinned(np.arange(len(problem.rows)), _ROWS_READ)
    influence, is_word = _influence(encoder.transform(problem.prepared[sample])), roles == "word"
    # The two sides of a yes-or-no column mirror each other, so one is shown against the other.
    for source in set(sources[roles == "category"]):
        pair = np.flatnonzero((sources == source) & (roles == "category"))
        if len(pair) == 2:
            weights[:, pair[1]] -= weights[:, pair[0]]
            influence[pair[0]] = 0
    terms = _largest(np.abs(weights).max(axis=0) * influence * ~is_word, _TERMS_SHOWN)
    note = (
        f"The change in the {subject}, with the other columns held still. A number counts per "
        "standard deviation, and a category when it applies."
    )
    table = Coefficients(names[terms].tolist(), outcomes, weights[:, terms].T.tolist(), note)

    words: Words = {}
    if is_word.any():
        prefix = f"{sources[is_word][0]}: " if len(set(sources[is_word])) == 1 else ""
        for outcome, side in sides.items():
            telling = _largest(side * (is_word & (influence > 0)), _WORDS_SHOWN)
            words[outcome] = [(names[i].removeprefix(prefix), float(side[i])) for i in telling]
    return table if terms else None, words


def small_tree(problem: Problem) -> Branch | None:
    """Grow a tree of three questions on the training rows, to be read rather than used."""
    labels = problem.objective.target.levels
    rows = problem.thinned(np.arange(len(problem.rows)), _ROWS_READ)
    encoder = tree_encoder(max_words=200, categories="onehot")
    X = encoder.fit_transform(problem.prepared[rows])
    learner = DecisionTreeClassifier if labels else DecisionTreeRegressor
    model = learner(
        max_depth=_TREE_DEPTH, min_samples_leaf=max(len(rows) // 100, 2), random_state=0
    )
    nodes = model.fit(X, problem.rows.y[rows]).tree_
    names, sources, roles = encoder.get_feature_names_out(), encoder.sources_, encoder.roles_
    ordered = {column.name: column.levels for column in problem.columns if column.ordered}

    def branch(node: int) -> Branch:
        value, size = nodes.value[node, 0], int(nodes.n_node_samples[node])
        share = float(value.max() / value.sum()) if labels else None
        answer = (
            labels[model.classes_[value.argmax()]] if labels else _number(float(f"{value[0]:.3g}"))
        )
        if nodes.children_left[node] < 0:
            return Branch(answer, size, share)
        low, high = branch(nodes.children_left[node]), branch(nodes.children_right[node])
        if labels and not (low.question or high.question) and low.prediction == high.prediction:
            return Branch(answer, size, share)
        feature, cut = nodes.feature[node], nodes.threshold[node]
        name, values = names[feature], X[:, feature]
        if not cut < np.nanmax(values):
            return Branch(answer, size, share, f"{name} is missing", high, low)
        if roles[feature] == "word":
            word = name.removeprefix(f"{sources[feature]}: ")
            often = f" {int(cut) + 1} times or more" if cut >= 1 else ""
            return Branch(answer, size, share, f'{sources[feature]} has "{word}"{often}', high, low)
        if roles[feature] != "number":
            return Branch(answer, size, share, name, high, low)
        limit = ordered[name][int(cut)] if name in ordered else _number(cut)
        gaps = " or missing" if nodes.missing_go_to_left[node] and np.isnan(values).any() else ""
        return Branch(answer, size, share, f"{name} ≤ {limit}{gaps}", low, high)

    root = branch(0)
    return root if root.question else None


def _number(value: float) -> str:
    return f"{value:,.0f}" if 1_000 <= abs(value) < 1e15 else f"{value:.4g}"
