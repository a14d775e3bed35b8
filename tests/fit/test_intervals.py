import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from tenfold.metrics import intervals
from tenfold.metrics.resampling import Resampler
from tenfold.results.assessment import Score
from tests.support import r_values


def class_estimates(truth, probabilities, units=None, positive=1):
    resampler = Resampler(np.arange(len(truth)) if units is None else units)
    predicted, n_classes = probabilities.argmax(axis=1), probabilities.shape[1]
    return {
        **intervals.label_estimates(resampler, truth, predicted, n_classes, positive),
        **intervals.ranking_estimates(resampler, truth, probabilities, positive),
        "log_loss": intervals.log_loss_estimate(resampler, truth, probabilities),
    }


def noisy_classes(n_rows, n_classes, signal, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.integers(0, n_classes, n_rows)
    odds = np.exp(signal * np.eye(n_classes)[truth] + rng.normal(size=(n_rows, n_classes)))
    return truth, odds / odds.sum(axis=1, keepdims=True)


def test_accuracy_agrees_with_the_binomial_interval_of_r():
    expected = r_values()["confusion_stats"]
    counts = np.ravel(expected["confusion"])
    truth, predicted = np.repeat([0, 0, 1, 1], counts), np.repeat([0, 1, 0, 1], counts)
    estimates = intervals.label_estimates(Resampler(np.arange(len(truth))), truth, predicted, 2, 1)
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
    estimates |= intervals.number_estimates(Resampler(np.arange(n_rows)), numbers, numbers)
    assert all(e.score.low < e.score.high for e in estimates.values())
    # With no error in n rows, the error rate may still be about 3 / n.
    assert 2 / n_rows < 1 - estimates["accuracy"].score.low < 5 / n_rows


def test_intervals_of_numbers_cover_and_noise_is_rarely_a_success():
    covered, successes = [], []
    for seed in range(150):
        rng = np.random.default_rng(seed)
        truth, guess = rng.normal(size=(2, 60))
        estimates = intervals.number_estimates(Resampler(np.arange(60)), truth, 0.2 * guess)
        score = estimates["rmse"].score
        covered.append(score.low <= np.hypot(1, 0.2) <= score.high)
        successes.append(estimates["rmse"].beats_baseline)
    # Three standard errors of a share of 150.
    assert np.mean(covered) > 0.95 - 0.054
    assert np.mean(successes) < 0.05


def test_a_score_shows_only_the_digits_it_supports():
    assert str(Score(0.97202, 0.9301, 0.9911, 0.6)) == "0.97 (95% interval 0.93 to 0.99)"
    assert str(Score(47123.4, 45410.0, 48990.1, 1e5)) == "47,100 (95% interval 45,400 to 49,000)"
