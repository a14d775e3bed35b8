"""Made-up results of any size and with any names, so that reports need no model to be fitted."""

import numpy as np
from scipy.special import softmax
from sklearn import metrics

from tenfold.results.assessment import (
    Assessment,
    EvaluationResult,
    Mistake,
    Score,
    Subgroup,
    Timeline,
)
from tenfold.results.brief import Bar, Brief, Driver
from tenfold.results.columns import ColumnUse, Provenance
from tenfold.results.finding import Finding
from tenfold.results.study import (
    Branch,
    Coefficients,
    Curve,
    Effect,
    Entry,
    FitResult,
    Importance,
    Insights,
    RowCounts,
)


def _score(value, baseline, width=0.04):
    return Score(value, value * (1 - width), value * (1 + width / 4), baseline)


def classified(n_rows=300, labels=("no", "yes"), name=str):
    rng = np.random.default_rng(0)
    truth = rng.integers(len(labels), size=n_rows)
    logits = rng.normal(size=(n_rows, len(labels)))
    logits[np.arange(n_rows), truth] += 2
    probabilities = softmax(2 * logits, axis=1)
    predicted = probabilities.argmax(axis=1)
    scores = {
        "accuracy": _score(np.mean(truth == predicted), 1 / len(labels)),
        "kappa": _score(metrics.cohen_kappa_score(truth, predicted), 0.0),
        "recall": _score(0.9, 1.0),
        "precision": _score(0.92, 0.5),
        "roc_auc": _score(0.91, 0.5),
        "log_loss": _score(0.21, 0.69),
    }
    cells = {name("age"): "41", name("message"): name("See you at eight")}
    mistakes = [
        Mistake(
            row + 2, labels[truth[row]], labels[predicted[row]], probabilities[row].max(), cells
        )
        for row in np.flatnonzero(truth != predicted)[:10]
    ]
    return Assessment(
        *("classification", name("outcome"), "accuracy", scores, True, truth, predicted),
        *(np.arange(n_rows) + 2, mistakes, tuple(labels)),
        positive=1 if len(labels) == 2 else None,
        probabilities=probabilities,
        by={
            name("region"): [
                Subgroup(
                    name("north"), 90, 90, 90, {"accuracy": _score(0.61, 0.5)}, 0.9, "accuracy"
                ),
                Subgroup(name("south"), 2, 2, 2, {}),
            ]
        },
        timeline=Timeline(name("day"), "day", np.arange(3) * 86_400.0, *probabilities[:3, :2].T),
        doubtful=mistakes[:3],
        n_doubtful=3,
    )


def regressed(n_rows=300, name=str):
    rng = np.random.default_rng(0)
    predicted = rng.lognormal(12, 0.4, n_rows)
    truth = predicted * rng.lognormal(0, 0.12, n_rows)
    scores = {"rmse": _score(23456.7, 79e3), "mae": _score(16543.2, 55e3), "r2": _score(0.9, 0.0)}
    mistakes = [Mistake(7, "755,000", "512,000", None, {name("area"): "4316"})]
    return Assessment(
        *("regression", name("price"), "rmse", scores, True, truth, predicted),
        *(np.arange(n_rows) + 2, mistakes),
        coverage=0.89,
    )


def small_tree(name=str, depth=3):
    if not depth:
        return Branch(name("yes"), 40, 0.85)
    child = small_tree(name, depth - 1)
    return Branch(name("no"), 2 * child.rows, 0.5, name(f"age ≤ {10 * depth}"), child, child)


def _provenance(name):
    command = name("tenfold fit data.csv --target outcome")
    return Provenance(name("data.csv"), command, 0, {"tenfold": "1.0"})


def _brief(name):
    return Brief(
        quality=[name("It is right more often than a guess."), "It was tested on 300 rows."],
        measure=name("How often it is right"),
        bars=[Bar("the model", "91%", 0.91), Bar(name("a guess"), "50%", 0.5)],
        action=name("Use it."),
        gain=name("That saves work."),
        doubt=name("Times may change."),
        statistics=[name("Expect about this score on new rows.")],
        drivers=[Driver(name(f"column {at}"), name("More goes with more.")) for at in range(3)],
    )


def fit_result(assessment, n_columns=6, name=str):
    columns = [name(f"column {position}") for position in range(n_columns)]
    outcomes = list(assessment.labels[1:] if assessment.positive else assessment.labels) or ["y"]
    weights = np.random.default_rng(0).normal(size=(len(columns[:12]), len(outcomes)))
    train, validation = [1.0, 0.95, 0.93, 0.9], [0.85, 0.9, 0.91, 0.89]
    answers = {outcome: [0.2, 0.6] for outcome in outcomes[:3]}
    insights = Insights(
        importances=[
            Importance(c, loss := 0.2 / (i + 1) - 0.02, 0.01, loss - 0.02, loss + 0.02)
            for i, c in enumerate(columns)
        ],
        effects=[
            Effect(columns[0], ["1", "2"], [1.0], [1, 2], [1, 2], {1: "1"}, answers=answers),
            Effect(columns[1], [name("red"), name("blue")], [0.7, 0.3], answers=answers),
        ],
        coefficients=Coefficients(columns[:12], outcomes, weights.tolist(), name("Per unit.")),
        tree=small_tree(name),
        words={label: [(name("free"), 3.2), (name("call"), 1.1)] for label in assessment.labels},
        setting_curves=[
            Curve("Neighbours", name("k"), [1, 3, 9, 27], train, validation, name("Fine."), 9)
        ],
        learning_curve=Curve("More rows", "rows", [50, 100, 200, 400], train, validation, "Flat."),
        dispensable_columns=columns[3:],
    )
    n_rows = len(assessment.truth)
    by_class = np.bincount(assessment.truth).tolist() if assessment.labels else []
    return FitResult(
        brief=_brief(name),
        columns=[
            *(ColumnUse(column, "number", True, 3, 120, name("scaled")) for column in columns),
            ColumnUse(name("id"), "identifier", False, 0, n_rows, "differs in every row"),
        ],
        rows=RowCounts(
            *(4 * n_rows, 3 * n_rows, n_rows, 10, name("A random quarter was set aside.")),
            {label: (3 * n, n) for label, n in zip(assessment.labels, by_class, strict=False)},
        ),
        leaderboard=[
            Entry("svm", "kernel SVM", {"C": 10.0, "gamma": 0.0123}, 0.921, 0.006, 0.31, 25, True),
            Entry("knn", "nearest neighbours", {"k": name("9")}, 0.915, 0.008, 0.004, 20, True),
            Entry("tree", "decision tree", {"max_depth": None}, 0.85, 0.012, 12.3, 30),
            Entry("forest", "random forest", note=name("skipped: too many columns")),
        ],
        best="svm",
        assessment=assessment,
        insights=insights,
        findings=[
            Finding("id_column", name("An identifier was left out.")),
            Finding("target_leak", name("One column gives the answer away."), serious=True),
        ],
        provenance=_provenance(name),
    )


def evaluation_result(assessment, name=str):
    findings = [Finding("unseen_category", name("Three cells hold a new category."))]
    return EvaluationResult(_brief(name), "SVM", assessment, findings, _provenance(name))
