"""Prediction intervals claim only what the rows support, and keep to the target's values."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import tenfold
from tenfold.workflows.selection.residuals import fit_intervals

X = np.linspace(0, 10, 300)
NOISE = np.random.default_rng(0).normal(size=300)


def fitted(y, name="y", x=X):
    frame = pl.DataFrame({"x": x, name: y})
    options = {"models": ["linear"], "effort": "quick", "split": "random", "include": ["x"]}
    return tenfold.fit(frame, name, task="regression", **options).model


def intervals_of(errors, weights=None, **options):
    return fit_intervals(errors, np.zeros(len(errors)), weights, is_series=False, **options)


@pytest.mark.parametrize(("n_rows", "highest"), [(14, 0.9), (40, 0.951), (200, 0.99)])
def test_a_level_beyond_the_rows_is_refused_with_the_highest(n_rows, highest, tmp_path):
    fitted(X[:n_rows] + NOISE[:n_rows], x=X[:n_rows]).save(tmp_path / "model.tenfold")
    model = tenfold.load(tmp_path)
    assert model.predict_frame({"x": 0.2}, level=highest).width == 3
    with pytest.raises(tenfold.InputError, match=f"level={highest} or less"):
        model.predict_frame({"x": 0.2}, level=highest + 0.001)


@pytest.mark.parametrize(("n_rows", "highest"), [(40, 0.95), (200, 0.99)])
def test_a_file_without_the_count_of_rows_shows_it_in_its_quantiles(n_rows, highest):
    intervals = replace(intervals_of(NOISE[:n_rows]), n_rows=None)
    with pytest.raises(tenfold.InputError, match=f"level={highest} or less"):
        intervals.check_level(0.999)


def test_copies_and_light_rows_add_no_evidence():
    intervals_of(NOISE).check_level(0.99)
    copied = intervals_of(NOISE[:30].repeat(10), copies=np.arange(30).repeat(10))
    weighted = intervals_of(NOISE, np.where(np.arange(300) < 30, 1, 1e-6))
    for intervals in (copied, weighted):
        with pytest.raises(tenfold.InputError, match=r"level=0\.935 or less"):
            intervals.check_level(0.95)


@pytest.mark.parametrize("n_rows", [12, 19, 40])
def test_the_usual_level_holds_on_few_rows(n_rows):
    draws = np.random.default_rng(1).normal(size=(400, n_rows))
    bounds = [intervals_of(errors).around(np.zeros(1)) for errors in draws]
    held = [np.mean((low <= NOISE) & (high >= NOISE)) for low, high in bounds]
    assert 0.875 < np.mean(held) < 0.925


@pytest.mark.filterwarnings("ignore:.*(outside|beyond)")
def test_a_target_that_happened_to_be_positive_goes_on_below_zero():
    temperatures = 22 - 2 * X + 0.5 * NOISE
    assert temperatures.min() > 0
    prediction, low, high = fitted(temperatures).predict_frame({"x": 15}).row(0)
    assert low < -8 < high < 0
    assert prediction == pytest.approx(-8, abs=0.5)


def test_a_count_has_whole_bounds_and_says_when_it_stops_at_zero():
    counts = np.random.default_rng(0).poisson(10.2 - X)
    model = fitted(counts)
    with pytest.warns(UserWarning, match="2 predictions reached 0") as raised:
        answers = model.predict_frame(pl.DataFrame({"x": [*X[:280], 14, 15]}))
    prediction, low, high = answers.to_numpy().T
    assert np.all((low % 1 == 0) & (high % 1 == 0) & (low >= 0))
    assert np.all((low <= prediction) & (prediction <= high))
    assert np.mean((low[:280] <= counts[:280]) & (counts[:280] <= high[:280])) > 0.9
    assert sum("reached" in str(warning.message) for warning in raised) == 1
    with pytest.warns(UserWarning, match="1 prediction reached 0"):
        assert model.predict({"x": 15}) == [0]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("spelled", "top"), [(lambda y: y, 100), (lambda y: y / 100, 1), ("{:.1f}%".format, 1)]
)
def test_a_share_stays_within_its_range(spelled, top):
    model = fitted([spelled(y) for y in np.clip(10 * X + 6 * NOISE, 0, 100)])
    answers = model.predict_frame(pl.DataFrame({"x": np.linspace(-3, 13, 50)})).to_numpy()
    assert (answers.min(), answers.max()) == (0, top)


def held_in_each_fifth(draw, n_rows, n_tables):
    held = []
    for seed in range(n_tables):
        rng = np.random.default_rng(seed)
        intervals = fit_intervals(*draw(n_rows, rng), None, is_series=False)
        y, level = draw(2000, rng)
        low, high = intervals.around(level)
        held.append(((low <= y) & (y <= high))[np.argsort(level)].reshape(5, -1).mean(axis=1))
    return np.mean(held, axis=0)


def test_intervals_hold_in_each_fifth_of_a_skewed_price_from_150_rows():
    def prices(n_rows, rng):
        level = np.exp(5 + 0.8 * rng.normal(size=n_rows))
        return level * rng.lognormal(0, 0.3, n_rows), level

    assert np.all(np.abs(held_in_each_fifth(prices, 150, 20) - 0.9) < 0.05)


@pytest.mark.parametrize("n_rows", [150, 2000])
@pytest.mark.parametrize("is_flipped", [False, True])
def test_intervals_hold_in_each_fifth_where_many_rows_are_at_a_limit(n_rows, is_flipped):
    def shares(n_rows, rng):
        chance = rng.beta(2, 5, n_rows)
        y = rng.beta(2, 6, n_rows) * (rng.random(n_rows) < chance)
        return (1 - y, 1 - chance / 4) if is_flipped else (y, chance / 4)

    # No row can pass the limit, so only the 5% beyond the other bound are missed.
    fifths = held_in_each_fifth(shares, n_rows, 10)
    assert 0.85 < fifths.min() <= fifths.max() < 0.98
