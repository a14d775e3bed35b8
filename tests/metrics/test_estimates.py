import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from tenfold.metrics.estimates import estimate_scores
from tenfold.metrics.formulas import RankedRows
from tenfold.metrics.table import METRICS
from tenfold.results.assessment import Score
from tests.support import r_values


def class_estimates(truth, probabilities, units=None, positive=1):
    predicted = probabilities.argmax(axis=1)
    return estimate_scores(truth, predicted, probabilities, positive=positive, units=units)


def noisy_classes(n_rows, n_classes, signal, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.integers(0, n_classes, n_rows)
    odds = np.exp(signal * np.eye(n_classes)[truth] + rng.normal(size=(n_rows, n_classes)))
    return truth, odds / odds.sum(axis=1, keepdims=True)


def test_accuracy_agrees_with_the_binomial_interval_of_r():
    expected = r_values()["confusion_stats"]
    counts = np.ravel(expected["confusion"])
    truth, predicted = np.repeat([0, 0, 1, 1], counts), np.repeat([0, 1, 0, 1], counts)
    estimates = class_estimates(truth, np.eye(2)[predicted])
    score = estimates["accuracy"].score
    # R's interval is exact and a little conservative; ours comes from a thousand draws.
    assert (score.low, score.high) == pytest.approx(expected["accuracy_ci95"], abs=1.5e-3)
    assert score.baseline == pytest.approx(expected["no_information_rate"])
    for name in ("kappa", "recall", "precision", "specificity", "f1", "balanced_accuracy"):
        assert estimates[name].score.value == pytest.approx(expected[name])


def test_auc_agrees_with_delong():
    truth, probabilities = noisy_classes(800, 2, 1.0)
    wins = probabilities[truth == 1, 1][:, None] > probabilities[truth == 0, 1]
    error = np.hypot(stats.sem(wins.mean(axis=0)), stats.sem(wins.mean(axis=1)))
    score = class_estimates(truth, probabilities)["roc_auc"].score
    assert score.value == pytest.approx(wins.mean())
    assert score.high - score.low == pytest.approx(2 * 1.96 * error, rel=0.12)


def test_many_classes_are_averaged_as_in_scikit_learn():
    truth, probabilities = noisy_classes(300, 4, 1.5)
    estimates, predicted = (
        class_estimates(truth, probabilities, positive=None),
        probabilities.argmax(1),
    )
    expected = {
        "f1": metrics.f1_score(truth, predicted, average="macro"),
        "roc_auc": metrics.roc_auc_score(truth, probabilities, multi_class="ovr"),
        "log_loss": metrics.log_loss(truth, probabilities),
    }
    assert {name: estimates[name].score.value for name in expected} == pytest.approx(expected)
    assert all(e.score.low < e.score.value < e.score.high for e in estimates.values())


def test_copies_do_not_narrow_an_interval():
    truth, probabilities = noisy_classes(120, 2, 1.5)
    once = class_estimates(truth, probabilities)
    copies = np.tile(np.arange(120), 5)
    five_times = class_estimates(truth[copies], probabilities[copies], units=copies)
    for name, estimate in once.items():
        assert vars(five_times[name].score) == pytest.approx(vars(estimate.score), abs=0.02), name


@pytest.mark.parametrize("n_rows", [10, 200, 20_000])
def test_a_perfect_score_has_room_below_it(n_rows):
    truth = np.arange(n_rows) % 2
    estimates = class_estimates(truth, np.eye(2)[truth])
    numbers = np.random.default_rng(0).normal(size=n_rows)
    estimates |= estimate_scores(numbers, numbers)
    assert all(e.score.low < e.score.high for e in estimates.values())
    # With no error in n rows, the error rate may still be about 3 / n.
    assert 2 / n_rows < 1 - estimates["accuracy"].score.low < 5 / n_rows


def test_intervals_of_numbers_cover_and_noise_is_rarely_a_success():
    covered, successes = [], []
    for seed in range(150):
        rng = np.random.default_rng(seed)
        truth, guess = rng.normal(size=(2, 60))
        estimates = estimate_scores(truth, 0.2 * guess)
        score = estimates["rmse"].score
        covered.append(score.low <= np.hypot(1, 0.2) <= score.high)
        successes.append(estimates["rmse"].beats_baseline)
    # Three standard errors of a share of 150.
    assert np.mean(covered) > 0.95 - 0.054
    assert np.mean(successes) < 0.05


def test_a_score_shows_only_the_digits_it_supports():
    assert str(Score(0.97202, 0.9301, 0.9911, 0.6)) == "0.97 (95% interval 0.93 to 0.99)"
    assert str(Score(47123.4, 45410.0, 48990.1, 1e5)) == "47,100 (95% interval 45,400 to 49,000)"


def test_weights_count_in_every_score_and_baseline_as_repeated_rows_do():
    truth, probabilities = noisy_classes(90, 3, 1.0)
    rng = np.random.default_rng(1)
    weights, numbers = rng.integers(4, size=90), rng.normal(size=(2, 90))
    rows = np.repeat(np.arange(90), weights)
    for columns in [(truth, probabilities.argmax(axis=1), probabilities), numbers]:
        weighted = estimate_scores(*columns, weights=1e-3 * weights)
        repeated = estimate_scores(*(column[rows] for column in columns), units=rows)
        assert list(weighted) == list(repeated)
        for name, estimate in weighted.items():
            found, expected = estimate.score, repeated[name].score
            assert (found.value, found.baseline) == pytest.approx(
                (expected.value, expected.baseline)
            )
            assert vars(found) == pytest.approx(vars(expected), abs=0.02), name


def test_an_estimate_does_not_depend_on_which_others_are_made():
    truth, probabilities = noisy_classes(200, 2, 1.0)
    columns = truth, probabilities.argmax(axis=1), probabilities
    for name, estimate in estimate_scores(*columns).items():
        assert estimate_scores(*columns, only=[METRICS[name]]) == {name: estimate}


@pytest.mark.parametrize("name", ["roc_auc", "average_precision"])
def test_the_slopes_of_an_area_are_its_derivatives(name):
    rng, area = np.random.default_rng(0), METRICS[name].formula
    weights = rng.uniform(0.5, 2, (2, 12))

    def ranking(weights):
        return RankedRows(None, *weights.cumsum(axis=1), None)

    nudges = 1e-6 * np.eye(24).reshape(24, 2, 12)
    rises = [area.area(ranking(weights + nudge)) - area.area(ranking(weights)) for nudge in nudges]
    assert np.ravel(area.slopes(ranking(weights))) == pytest.approx(
        np.divide(rises, 1e-6), abs=1e-6
    )


@pytest.mark.parametrize("n_rows", [1, 2, 3, 7])
def test_a_few_rows_of_one_class_or_value_give_finite_estimates(n_rows):
    ones, chances = np.ones(n_rows), np.tile([0.3, 0.7], (n_rows, 1))
    estimates = estimate_scores(ones, ones, chances, positive=1) | estimate_scores(ones, 2 * ones)
    assert {"accuracy", "log_loss", "rmse"} <= set(estimates) - {"roc_auc", "r2"} == set(estimates)
    for name, estimate in estimates.items():
        assert np.isfinite(list(vars(estimate.score).values())).all(), name
        assert not estimate.beats_baseline, name


@pytest.mark.parametrize("shape", [stats.t(3), stats.lognorm(1)], ids=["t", "lognormal"])
def test_intervals_hold_under_long_tails(shape):
    rng, held = np.random.default_rng(0), []
    for seed in range(300):
        signal, errors = rng.normal(size=75), (shape.rvs(75, rng) - shape.mean()) / shape.std()
        estimates = estimate_scores(signal + errors, signal, seed=seed)
        rmse, r2 = estimates["rmse"].score, estimates["r2"].score
        held.append([rmse.low < 1 < rmse.high, r2.low < 0.5 < r2.high])
    # The bootstrap alone holds 83%.
    assert np.mean(held, axis=0).min() > 0.9


def test_normal_errors_are_not_given_room_for_a_long_tail():
    errors = np.random.default_rng(0).normal(size=(30, 200))
    scores = [estimate_scores(row, np.zeros(200))["rmse"].score for row in errors]
    by_theory = 2 * 1.96 / np.sqrt(2 * 200)
    assert np.median([score.high - score.low for score in scores]) < 1.15 * by_theory


@pytest.mark.parametrize("n_groups", [5, 10])
def test_a_few_groups_that_happen_to_be_alike_do_not_flatter(n_groups):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(n_groups), 20)
    is_flattered = []
    for seed in range(300):
        errors = rng.normal(size=n_groups)[groups] + rng.normal(size=len(groups)) / 2
        found = estimate_scores(errors, 0 * errors, units=groups, only=[METRICS["rmse"]], seed=seed)
        is_flattered.append(found["rmse"].score.high < np.hypot(1, 0.5))
    assert 0.005 < np.mean(is_flattered) < 0.045
