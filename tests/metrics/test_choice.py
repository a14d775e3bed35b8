"""The table of metrics, the user's own scorers, and the positive class."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from tenfold import InputError
from tenfold.metrics.choice import choose_metric
from tenfold.metrics.estimates import estimate_scores
from tenfold.metrics.positive import positive_class
from tenfold.metrics.table import METRICS, SCORERS, metric_named

# Not in sorted order, as the levels of an ordered category need not be.
LABELS = ["low", "high"]


@pytest.fixture(scope="module")
def fitted():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2))
    truth = (X[:, 0] + rng.normal(size=300) > 0.5).astype(int)
    y = np.array(LABELS)[truth]
    model = LogisticRegression().fit(X, y)
    return model, X, y, truth, model.predict_proba(X)[:, ::-1]


def test_the_table_needs_neither_scikit_learn_nor_scipy():
    code = "import sys, tenfold.metrics.choice; sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_table_refers_only_to_what_exists():
    assert set(SCORERS) <= set(metrics.get_scorer_names())
    assert {m.stand_in for m in METRICS.values()} <= {None, *METRICS}
    assert all(name.startswith("neg_") == (m.sign < 0) for name, (m, _) in SCORERS.items())


def test_names_are_read_as_people_write_them():
    asked = [None, "AUC", " Log-Loss", "neg_log_loss"]
    names = [choose_metric(name, "y", LABELS).name for name in asked]
    assert names == ["roc_auc", "roc_auc", "log_loss", "log_loss"]


@pytest.mark.parametrize(
    ("scorer", "name", "judges"),
    [
        ("matthews_corrcoef", "matthews_corrcoef", "labels"),
        ("f1_macro", "f1_macro", "labels"),
        (
            metrics.make_scorer(metrics.fbeta_score, beta=2, pos_label="high"),
            "fbeta_score",
            "labels",
        ),
        (metrics.get_scorer("roc_auc"), "roc_auc_score", "probabilities"),
        (metrics.get_scorer("neg_log_loss"), "neg_log_loss", "probabilities"),
    ],
)
def test_a_scorer_gives_what_it_gives_on_the_model(fitted, scorer, name, judges):
    model, X, y, truth, probabilities = fitted
    weights = 1 + np.arange(300) % 3
    metric = choose_metric(scorer, "y", LABELS, weighted=True)
    assert (metric.name, metric.judges, metric_named(name).sign) == (name, judges, 1)

    expected = metrics.get_scorer(scorer)(model, X, y, sample_weight=weights)
    outputs = probabilities.argmax(axis=1) if judges == "labels" else probabilities
    assert metric.score(truth, outputs[None], weights) == pytest.approx([expected])
    columns = truth, probabilities.argmax(axis=1), probabilities
    found = estimate_scores(*columns, weights=weights, only=[metric])[name]
    assert found.score.low < found.score.value == pytest.approx(expected)


@pytest.mark.parametrize("n_rows", [400, 20_000])
def test_a_scorers_interval_and_baseline_are_like_our_own(n_rows):
    signal, noise = np.random.default_rng(0).normal(size=(2, n_rows))
    metric = choose_metric(metrics.get_scorer("neg_mean_absolute_error"), "y")
    found = estimate_scores(signal + noise, signal, only=[choose_metric("mae", "y"), metric])
    ours, theirs = found["mae"].score, found[metric.name].score
    assert (theirs.value, theirs.baseline) == pytest.approx((-ours.value, -ours.baseline), rel=1e-3)
    assert theirs.high - theirs.low == pytest.approx(ours.high - ours.low, rel=0.25)
    assert found[metric.name].beats_baseline


@pytest.mark.parametrize(
    ("asked", "classes", "message"),
    [
        ("recall", LABELS, "trivial model"),
        ("rmse", LABELS, "does not score classes"),
        ("rmsee", (), "There is no metric='rmsee'"),
        (3, (), "There is no metric=3"),
        ("neg_brier_score", (), "cannot score"),
        (metrics.make_scorer(metrics.f1_score), LABELS, "pos_label=1 is not a valid label"),
        (metrics.mean_squared_error, (), "make_scorer"),
        (lambda model, X, y: X[:, 0].mean(), (), "predict or predict_proba"),
    ],
)
def test_a_metric_that_cannot_serve_is_refused_at_once(asked, classes, message):
    with pytest.raises(InputError, match=message):
        choose_metric(asked, "y", classes)


@pytest.mark.parametrize(
    "pair",
    [
        "Y/N",
        "y/n",
        "T/F",
        "positive/negative",
        "POS/NEG",
        "Yes/No",
        "TRUE/FALSE",
        "1/0",
        "1/-1",
        "+/-",
        "oui/non",
        "Ja/Nein",
        "present/absent",
        "tested_positive/tested_negative",
        "P/N",
    ],
)
def test_the_class_that_says_yes_is_positive_even_if_it_is_the_commoner(pair):
    classes = pair.split("/")
    assert positive_class(classes, [90, 10]) == 0
    assert positive_class(classes[::-1], [10, 90]) == 1


@pytest.mark.parametrize("pair", ["T/N", "Y/O", "M/F", "class 1/class 2", "not positive/other"])
def test_otherwise_the_rarer_class_is_positive(pair):
    assert positive_class(pair.split("/"), [90, 10]) == 1


@pytest.mark.parametrize("positive", [0, 1])
def test_a_scorers_name_is_about_the_positive_class(fitted, positive):
    *_, truth, probabilities = fitted
    predicted = probabilities.argmax(axis=1)
    jaccard, brier = (choose_metric(name, "y", LABELS) for name in ("jaccard", "neg_brier_score"))
    found = estimate_scores(truth, predicted, probabilities, positive=positive, only=[jaccard])
    expected = metrics.jaccard_score(truth, predicted, pos_label=positive)
    assert found["jaccard"].score.value == pytest.approx(expected)
    assert jaccard.score(truth, predicted[None], positive=positive) == pytest.approx([expected])
    expected = -metrics.brier_score_loss(truth, probabilities[:, 1])
    assert brier.score(truth, probabilities[None], positive=positive) == pytest.approx([expected])
