import numpy as np
import pytest
from statsmodels.tsa.forecasting.theta import ThetaModel
from statsmodels.tsa.statespace.exponential_smoothing import ExponentialSmoothing

from tenfold.models.smoothing import exponential_smoothing, seasonal_indices, smooth, theta

PATTERN = np.array([3.0, -1.0, -4.0, 2.0])


def seasonal_series(n_steps, seed=0):
    noise = np.random.default_rng(seed).normal(size=(2, n_steps))
    return (
        50
        + 0.2 * np.arange(n_steps)
        + np.resize(PATTERN, n_steps)
        + noise[0].cumsum() / 3
        + noise[1]
    )


@pytest.mark.parametrize("n_steps", [400, 403])
def test_one_setting_forecasts_and_widens_as_statsmodels_does(n_steps):
    values = seasonal_series(n_steps)
    alpha, beta, damping, gamma = 0.3, 0.05, 0.9, 0.35
    settings = np.array([[alpha], [beta], [damping], [gamma]])
    ours = smooth(values[None], PATTERN[None], settings, 9)
    model = ExponentialSmoothing(
        values, trend=True, damped_trend=True, seasonal=4, initialization_method="heuristic"
    )
    theirs = model.smooth([alpha, beta, gamma, damping]).get_forecast(9)
    np.testing.assert_allclose(ours.forecasts[0], theirs.predicted_mean, atol=1e-6)
    np.testing.assert_allclose(
        ours.spreads[0] / ours.spreads[0, 0], theirs.se_mean / theirs.se_mean[0]
    )


def test_theta_is_close_to_statsmodels():
    values = 100 + np.cumsum(np.random.default_rng(1).normal(1, 1, 120))
    theirs = ThetaModel(values, deseasonalize=False).fit().forecast(20)
    np.testing.assert_allclose(theta(values[None], 1, 20)[0], theirs, atol=0.3)


def test_a_late_start_changes_nothing_and_a_gap_little():
    values = seasonal_series(80)
    alone = exponential_smoothing(values[None], 4, 6).forecasts[0]
    rows = np.tile(np.r_[np.full(8, np.nan), values], (2, 1))
    rows[1, 40:43] = np.nan
    late, gapped = exponential_smoothing(rows, 4, 6).forecasts
    np.testing.assert_allclose(late, alone, atol=0.05)
    np.testing.assert_allclose(gapped, alone, atol=0.5)


def test_indices_keep_a_season_and_shrink_noise():
    noise = np.random.default_rng(0).normal(size=(200, 48))
    assert seasonal_indices(noise, 12).std() < 0.2
    np.testing.assert_allclose(
        seasonal_indices(seasonal_series(200)[None], 4)[0], PATTERN, atol=0.4
    )


def test_a_season_that_grows_with_the_level_goes_on_growing():
    values = np.exp(0.02 * np.arange(88) + np.resize(PATTERN, 88) / 10)
    forecasts = exponential_smoothing(values[None, :80], 4, 8).forecasts[0]
    np.testing.assert_allclose(forecasts, values[80:], rtol=0.01)
