"""The metrics against R, scikit-learn and arithmetic done by hand."""

import inspect
import re
from dataclasses import asdict

import numpy as np
import pytest
import sklearn.metrics
from numpy.testing import assert_allclose
from sklearn.exceptions import UndefinedMetricWarning

import tenfold
from tenfold import metrics
from tenfold.metrics.table import METRICS
from tests.support import r_values

RNG = np.random.default_rng(0)
WEIGHTS = RNG.integers(4, size=80) / 2
TWO, TWO_GUESSED = RNG.integers(2, size=(2, 80))
MANY, MANY_GUESSED = RNG.choice(list("abcd"), 80), RNG.choice(list("bcde"), 80)
SCORES = np.round(RNG.uniform(size=80) * 0.7 + 0.3 * TWO, 1)  # Rounded, so that many tie.
SHARES = RNG.dirichlet(np.ones(4), size=80)
NUMBERS, NUMBERS_GUESSED = RNG.normal(size=(2, 80, 2)) * [1, 5]

RATES = ["precision_score", "recall_score", "f1_score"]
SHARES_EXPLAINED = ["r2_score", "explained_variance_score"]
CASES = [
    *[(name, TWO, TWO_GUESSED, options) for name in RATES for options in [{}, {"pos_label": 0}]],
    *[
        (name, MANY, MANY_GUESSED, {"average": average, **options})
        for name in RATES
        for average, options in [
            (None, {"zero_division": 1}),
            ("macro", {}),
            ("macro", {"zero_division": np.nan}),
            ("micro", {"labels": list("abz")}),
            ("weighted", {}),
        ]
    ],
    *[
        (name, TWO, SCORES, options)
        for name in ["roc_curve", "precision_recall_curve"]
        for options in [{"drop_intermediate": True}, {"drop_intermediate": False, "pos_label": 0}]
    ],
    ("average_precision_score", TWO, SCORES, {}),
    ("average_precision_score", MANY, SHARES, {"average": "macro"}),
    *[
        (name, NUMBERS, NUMBERS_GUESSED, {"multioutput": how})
        for name in SHARES_EXPLAINED
        for how in ["uniform_average", "raw_values", [1, 3]]
    ],
    ("r2_score", NUMBERS, NUMBERS_GUESSED, {"multioutput": "variance_weighted"}),
]


def assert_same_as_scikit_learn(name, *arguments, **options):
    ours, theirs = (
        getattr(home, name)(*arguments, **options) for home in (metrics, sklearn.metrics)
    )
    pairs = zip(ours, theirs, strict=True) if isinstance(theirs, tuple) else [(ours, theirs)]
    for found, expected in pairs:
        assert np.shape(found) == np.shape(expected)
        assert_allclose(found, expected, atol=1e-12)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("name", "truth", "guess", "options"), CASES, ids=[f"{c[0]}{c[3]}" for c in CASES]
)
def test_scikit_learn_agrees(name, truth, guess, options):
    assert_same_as_scikit_learn(name, truth, guess, **options)
    assert_same_as_scikit_learn(name, truth, guess, sample_weight=WEIGHTS, **options)


@pytest.mark.parametrize("average", [None, "micro", "macro", "weighted"])
def test_specificity_is_the_recall_of_the_other_classes(average):
    counts = sklearn.metrics.multilabel_confusion_matrix(MANY, MANY_GUESSED, sample_weight=WEIGHTS)
    right, negatives, sizes = counts[:, 0, 0], counts[:, 0].sum(axis=1), counts[:, 1].sum(axis=1)
    expected = {
        None: right / negatives,
        "micro": right.sum() / negatives.sum(),
        "macro": np.mean(right / negatives),
        "weighted": np.average(right / negatives, weights=sizes),
    }
    found = metrics.specificity_score(MANY, MANY_GUESSED, average=average, sample_weight=WEIGHTS)
    assert_allclose(found, expected[average])


def test_confusion_stats_equal_carets():
    expected = r_values()["confusion_stats"]
    sizes = np.ravel(expected["confusion"])
    truth = np.repeat(["ham", "ham", "spam", "spam"], sizes)
    guess = np.repeat(["ham", "spam", "ham", "spam"], sizes)

    found = asdict(metrics.confusion_stats(truth, guess))

    assert found.pop("positive") == "spam"
    for name, value in found.items():
        assert_allclose(value, expected[name], rtol=1e-8, err_msg=name)
    assert metrics.confusion_matrix(truth, guess).tolist() == expected["confusion"]
    assert_allclose(metrics.error_rate(truth, guess), expected["error_rate"])
    assert_allclose(metrics.roc_auc_score(truth, guess == "spam"), expected["hard_label_auc"])
    for function, name in [
        (metrics.sensitivity_score, "sensitivity"),
        (metrics.specificity_score, "specificity"),
        (metrics.false_positive_rate, "false_positive_rate"),
    ]:
        assert_allclose(function(truth, guess, pos_label="spam"), expected[name])


def test_entropy_and_gain_of_quinlans_weather():
    play = np.repeat(["yes", "no", "yes", "yes", "no"], [2, 3, 4, 3, 2])
    outlook = np.repeat(["sunny", "overcast", "rain"], [5, 4, 5])
    assert metrics.entropy(play) == pytest.approx(0.940, abs=1e-3)
    assert metrics.information_gain(play, outlook) == pytest.approx(0.246, abs=1e-3)
    assert metrics.entropy(["yes", "no"], sample_weight=[9, 5]) == metrics.entropy(play)


def test_sum_of_squared_errors():
    assert metrics.sum_squared_error([1, 2, 3], [2, 2, 5]) == pytest.approx(5)
    assert metrics.sum_squared_error([1, 2, 3], [2, 2, 5], sample_weight=[3, 1, 0]) == 3


@pytest.mark.parametrize("name", SHARES_EXPLAINED)
def test_a_constant_truth_or_one_row_has_no_variance_to_explain(name):
    score = getattr(metrics, name)
    assert score([0.1, 0.1, 0.1], [0.1, 0.1, 0.2]) == 0
    assert score([0.1, 0.1 + 0.2 - 0.2, 0.1], [0.1, 0.1, 0.2]) == 0
    assert score([0.1, 0.1, 7.0], [0.1, 0.2, 7.0], sample_weight=[1, 2, 0]) == 0
    assert score([0.1, 0.1, 0.1], [0.1, 0.1, 0.1]) == 1
    assert score([0.1, 0.1, 0.1], [0.1, 0.1, 0.2], force_finite=False) == -np.inf
    with pytest.warns(UndefinedMetricWarning):
        assert np.isnan(score([1.0], [2.0]))


@pytest.mark.parametrize(("offset", "unit"), [(1.7e9, 1.0), (0.0, 1e-20)])
def test_r2_ignores_offset_and_units(offset, unit):
    truth, guess = offset + unit * np.array([[1, 2, 3], [1, 2, 4]])
    assert metrics.r2_score(truth, guess) == pytest.approx(0.5)


@pytest.mark.parametrize("name", ["max_error", "mean_absolute_error", "root_mean_squared_error"])
def test_small_integers_do_not_wrap(name):
    assert getattr(metrics, name)(np.uint8([0]), np.uint8([200])) == 200


def test_the_positive_class_is_named_and_can_be_set():
    truth, guess = ["no", "yes", "yes", "yes"], ["no", "no", "yes", "yes"]
    with pytest.warns(UserWarning, match="'yes' as the positive class"):
        assert metrics.f1_score(truth, guess) == pytest.approx(0.8)
    assert metrics.f1_score(truth, guess, pos_label="no") == pytest.approx(2 / 3)


def test_a_stack_scores_each_candidate_as_if_alone():
    guesses = np.stack([TWO_GUESSED, TWO, SCORES > 0.5]).astype(int)
    kappas = [sklearn.metrics.cohen_kappa_score(TWO, g, sample_weight=WEIGHTS) for g in guesses]
    assert_allclose(METRICS["kappa"].score(TWO, guesses, WEIGHTS), kappas)
    specificities = [sklearn.metrics.recall_score(TWO, g, pos_label=0) for g in guesses]
    assert_allclose(METRICS["specificity"].score(TWO, guesses), specificities)


@pytest.mark.parametrize(
    ("metric", "truth", "outputs"),
    [
        ("precision", [0, 1], [0, 0]),
        ("kappa", [1, 1], [1, 1]),
        ("roc_auc", [0, 0], [0.1, 0.2]),
        ("roc_auc", [0, 1], [np.nan, np.nan]),
        ("roc_auc", [0, 1, 2], np.full((3, 3), np.nan)),
        ("average_precision", [0, 0], [0.1, 0.2]),
        ("r2", [0.1, 0.1], [0.1, 0.2]),
    ],
)
def test_a_stack_gives_nan_where_a_score_is_undefined(metric, truth, outputs):
    assert np.isnan(METRICS[metric].score(np.array(truth), np.array([outputs]))).all()


def test_a_stack_averages_over_a_class_that_is_only_predicted():
    truth, guess = np.array([0, 0, 1, 1]), np.array([0, 2, 1, 1])
    expected = sklearn.metrics.f1_score(truth, guess, average="macro")
    assert_allclose(METRICS["f1"].score(truth, guess[None], n_classes=4), [expected])


def test_every_parameter_of_a_metric_or_workflow_is_in_its_docstring():
    workflows = ("fit", "evaluate", "drift", "effects", "explore", "cluster", "reduce", "Candidate")
    functions = [getattr(metrics, n) for n in metrics.__all__ if n.islower()]
    functions = [own for own in functions if own.__module__.startswith("tenfold")]
    assert not [
        (function.__name__, name)
        for function in [*functions, *(getattr(tenfold, name) for name in workflows)]
        for name in inspect.signature(function).parameters
        if not re.search(rf"\b{name}\b", function.__doc__)
    ]
