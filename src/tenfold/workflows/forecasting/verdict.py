"""Scoring the back-tests, and saying what they show."""

import numpy as np
from scipy import special

from tenfold.models.smoothing import known_mean
from tenfold.results.assessment import Score
from tenfold.results.forecast import MethodScore
from tenfold.runtime.arrays import Floats
from tenfold.runtime.wording import counted
from tenfold.workflows.forecasting.backtest import Backtest, Trial
from tenfold.workflows.forecasting.methods import BASELINE, METHODS, STAND_INS

# A smaller share would be printed as 0%.
_LEAST_GAIN = 0.005


def _means(values: Floats, axis: int) -> Floats:
    return np.where(np.isnan(values).all(axis), np.nan, known_mean(values, axis=axis))


def mean_errors(forecasts: Floats, actual: Floats) -> Floats:
    """Return the mean absolute error of each forecast, as (n_origins, n_series)."""
    return _means(np.abs(forecasts - actual), axis=2)


def by_series(errors: Floats) -> Floats:
    return _means(errors, axis=0)


def _mean(errors: Floats) -> float:
    return float(_means(errors.ravel(), axis=0))


def _margin(errors: Floats, n_independent: float) -> float:
    """Return half of a 95% interval of the mean, from how it varies between origins."""
    means = _means(errors, axis=1)
    means = means[~np.isnan(means)]
    if len(means) < 2:
        return np.nan
    return float(special.stdtrit(len(means) - 1, 0.975) * means.std(ddof=1) / n_independent**0.5)


def _score(errors: Floats, baseline: Floats, n_independent: float) -> Score:
    value = _mean(errors)
    margin = _margin(errors, n_independent)
    return Score(value, float(np.maximum(value - margin, 0)), value + margin, _mean(baseline))


def _comparison(errors: Floats, rival: Floats, n_independent: float, name: str) -> str:
    """Say how the forecasts' scaled errors compare with those of repeating something."""
    gains = rival - errors
    gain = _mean(gains)
    size = _mean(rival)
    if not (size > 0 and abs(gain) >= _LEAST_GAIN * size):
        return f"do as well as {name}"
    words = f"err {abs(gain) / size:.0%} {'less' if gain > 0 else 'more'} than {name}"
    return words if abs(gain) > _margin(gains, n_independent) else f"{words}, which may be chance"


def judge(run: Backtest, season: int) -> tuple[dict[str, Score], float | None, list[str]]:
    """Return the test's scores, the share of values that its intervals held, and the verdict."""
    if run.tested is None:
        return (
            {},
            None,
            ["The history is too short for a test, so nothing shows how good the forecast is."],
        )
    origins, attempts, actual = run.trials[-1]
    errors = mean_errors(run.tested.middle, actual)
    repeated = mean_errors(attempts.forecasts[BASELINE], actual)
    scales = attempts.scales[..., 0]
    # Origins less than a horizon apart are scored on the same values.
    n_independent = min(len(origins), 1 + (origins[-1] - origins[0]) / actual.shape[2])
    mase = _score(errors / scales, repeated / scales, n_independent)
    mae = _score(errors, repeated, n_independent)
    is_held = (run.tested.low <= actual) & (actual <= run.tested.high)
    coverage = float(is_held[~np.isnan(actual)].mean())

    name = "repeating the last season" if season > 1 else "repeating the last value"
    comparison = _comparison(errors / scales, repeated / scales, n_independent, name)
    error = mae.rounded(mae.value) if np.isnan(mae.high) else str(mae)
    sentences = [
        f"In a test from {counted(len(origins), 'past origin')} that had no part in choosing, the "
        f"forecasts {comparison}.",
        f"The mean error is {error}, against {mae.rounded(mae.baseline)}.",
    ]
    if not np.isnan(mase.value):
        sentences.append(f"MASE is {mase.value:.2f}, against {mase.baseline:.2f}.")
    # Where the level wanders, last season is easy to beat, and that gain alone would flatter.
    held = mean_errors(attempts.forecasts[METHODS.index("last value")], actual) / scales
    if _mean(held) < mase.baseline:
        comparison = _comparison(errors / scales, held, n_independent, "that")
        sentences.append(f"Repeating the last value is the harder test: they {comparison}.")
    return {"mase": mase, "mae": mae}, coverage, sentences


def leaderboard(run: Backtest, season: int) -> list[MethodScore]:
    """Score each method on the origins that chose and on those that tested, best first."""
    # A method that could not run repeated another, which gets its weight.
    stand_ins = {"last season": "last value"} if season == 1 else {}
    if not run.has_lags:
        stand_ins |= STAND_INS
    weights = dict(zip(METHODS, run.blend.weights.tolist(), strict=True))
    for name, other in stand_ins.items():
        weights[other] += weights.pop(name)

    def mase(name: str, trial: Trial) -> float:
        _, attempts, actual = trial
        if name in STAND_INS and not attempts.has_lags:
            return np.nan
        errors = mean_errors(attempts.forecasts[METHODS.index(name)], actual)
        return _mean(errors / attempts.scales[..., 0])

    entries = []
    for name, weight in weights.items():
        choice, test = [np.nan, np.nan, *(mase(name, trial) for trial in run.trials)][-2:]
        entries.append(MethodScore(name, weight, choice, test))
    return sorted(entries, key=lambda entry: np.nan_to_num(entry.test_mase, nan=np.inf))
