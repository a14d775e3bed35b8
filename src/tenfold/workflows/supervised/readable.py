"""What the simple models learned, in the table's own names."""

from dataclasses import replace

import numpy as np

from tenfold.features.encoder import TableEncoder
from tenfold.models.trees import DecisionTreeClassifier, DecisionTreeRegressor
from tenfold.results.study import Branch, Coefficients
from tenfold.workflows.supervised.combining import fit_trial
from tenfold.workflows.supervised.problem import Problem
from tenfold.workflows.supervised.tuning import Trial

_TERMS_SHOWN = 15
_WORDS_SHOWN = 10
_OUTCOMES_SHOWN = 8
_TREE_DEPTH = 3
_TREE_ROWS = 50_000

Words = dict[str, list[tuple[str, float]]]


def linear_terms(trial: Trial) -> tuple[Coefficients | None, Words]:
    """Return the largest coefficients of a linear model, and its most telling words."""
    problem = trial.runner.problem
    plain = replace(trial, setting={**trial.setting, "encode__scale": "z"})
    objective, fitted = problem.objective, fit_trial(plain, problem.rows)
    encoder, model = fitted[0], fitted[-1]
    names, is_word = encoder.get_feature_names_out(), np.asarray(encoder.roles_) == "word"
    weights, labels = np.atleast_2d(model.coef_), objective.target.levels
    step = "A number counts per standard deviation, and a category when it applies."
    if (scale := trial.runner.scale) is not None:
        weights, outcomes = weights * scale.scale, [objective.target.name]
        sides = {"higher": weights[0], "lower": -weights[0]}
        note = f"The change in the predicted target, with the other columns held still. {step}"
    else:
        seen = [labels[i] for i in model.classes_]
        sides = dict(
            zip(seen, [-weights[0], weights[0]] if len(seen) == 2 else weights, strict=True)
        )
        outcomes = seen if objective.positive is None else [labels[objective.positive]]
        outcomes = outcomes[:_OUTCOMES_SHOWN]
        weights = np.array([sides[outcome] for outcome in outcomes])
        note = f"The change in the log odds of the class, with the other columns held still. {step}"

    terms = np.flatnonzero(~is_word)
    terms = terms[np.argsort(-np.abs(weights[:, terms]).max(axis=0), kind="stable")[:_TERMS_SHOWN]]
    table = Coefficients(names[terms].tolist(), outcomes, weights[:, terms].T.tolist(), note)
    one_source = len(set(np.asarray(encoder.sources_)[is_word])) == 1
    words: Words = {}
    for outcome, side in list(sides.items())[:_OUTCOMES_SHOWN] if is_word.any() else []:
        strongest = np.argsort(-np.where(is_word, side, -np.inf), kind="stable")[:_WORDS_SHOWN]
        words[outcome] = [
            (names[i].rpartition(": ")[2] if one_source else names[i], float(side[i]))
            for i in strongest
            if is_word[i] and side[i] > 0
        ]
    return table if len(terms) else None, words


def small_tree(problem: Problem) -> Branch | None:
    """Grow a tree of three questions on the training rows, to be read rather than used."""
    labels = problem.objective.target.levels
    rows = problem.thinned(np.arange(len(problem.rows)), _TREE_ROWS)
    encoder = TableEncoder(scale="none", missing="keep", text="counts", max_words=200, sparse=False)
    X = encoder.fit_transform(problem.prepared[rows])
    learner = DecisionTreeClassifier if labels else DecisionTreeRegressor
    model = learner(
        max_depth=_TREE_DEPTH, min_samples_leaf=max(len(rows) // 100, 2), random_state=0
    )
    nodes = model.fit(X, problem.rows.y[rows]).tree_
    names, roles = encoder.get_feature_names_out(), encoder.roles_
    ordered = {column.name: column.levels for column in problem.columns if column.ordered}

    def branch(node: int) -> Branch:
        value, size = nodes.value[node, 0], int(nodes.n_node_samples[node])
        share = float(value.max() / value.sum()) if labels else None
        answer = labels[model.classes_[value.argmax()]] if labels else _number(value[0])
        if nodes.children_left[node] < 0:
            return Branch(answer, size, share)
        low, high = branch(nodes.children_left[node]), branch(nodes.children_right[node])
        feature, cut = nodes.feature[node], nodes.threshold[node]
        name, values = names[feature], X[:, feature]
        if not cut < np.nanmax(values):
            return Branch(answer, size, share, f"{name} is missing", high, low)
        if roles[feature] != "number":
            question = f"{name} (over {int(cut)} times)" if cut >= 1 else name
            return Branch(answer, size, share, question, high, low)
        limit = ordered[name][int(cut)] if name in ordered else _number(cut)
        gaps = " or missing" if nodes.missing_go_to_left[node] and np.isnan(values).any() else ""
        return Branch(answer, size, share, f"{name} ≤ {limit}{gaps}", low, high)

    root = branch(0)
    return root if root.question else None


def _number(value: float) -> str:
    return f"{value:,.0f}" if 1_000 <= abs(value) < 1e15 else f"{value:.4g}"
