"""Effect curves against the true ones of additive data."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import tenfold
from tests.workflows.tables import mixed

SHIFTS = {"basic": 0.0, "plus": 2.0, "gold": -3.0}


def effects_of(frame, models, **options):
    study = tenfold.fit(frame, "y", models=models, effort="quick", split="random", **options)
    return {(effect.column, effect.part): effect for effect in study.insights.effects}, study


def assert_shape(effect, truth, tolerance):
    """Curves are known up to a constant."""
    (answers,) = effect.answers.values()
    gaps = np.subtract(answers[: len(truth)], truth)
    assert np.abs(gaps - gaps.mean()).max() < tolerance


def test_curves_of_numbers_and_levels_follow_the_truth_in_their_own_units():
    rng, n = np.random.default_rng(0), 3000
    kg, x, plan = rng.uniform(50, 110, n).round(1), rng.normal(size=n), rng.choice([*SHIFTS], n)
    y = 3 * np.sin(kg / 10) + 2 * np.abs(x) + [SHIFTS[name] for name in plan]
    columns = {"mass": [f"{v} kg" for v in kg], "x": x, "plan": plan, "idle": rng.normal(size=n)}
    frame = pl.DataFrame({**columns, "y": y + 0.3 * rng.normal(size=n)})
    effects, study = effects_of(frame, ["boosting"])
    assert sorted(name for name, _ in effects) == ["mass", "plan", "x"]
    mass, levels = effects["mass", ""], effects["plan", ""]
    assert_shape(mass, 3 * np.sin(np.array(mass.points) / 10), 0.3)
    assert_shape(effects["x", ""], 2 * np.abs(effects["x", ""].points), 0.3)
    assert_shape(levels, [SHIFTS[name] for name in levels.labels], 0.15)
    assert np.dot(levels.shares, levels.answers["y"]) == pytest.approx(y.mean(), abs=0.5)
    assert ">80 kg</text>" in study.report()
    assert_allclose(mass.shares, np.diff(mass.edges) / 60, atol=0.015)


def test_a_date_has_a_trend_and_a_weekday_that_do_not_blur_each_other():
    rng, n = np.random.default_rng(0), 2000
    days = rng.integers(0, 700, n)
    # The first day is a Monday.
    y = 0.02 * days + 6 * (days % 7 >= 5) + 0.3 * rng.normal(size=n)
    dates = np.datetime64("2024-01-01") + days.astype("m8[D]")
    effects, _ = effects_of(
        pl.DataFrame({"day": dates, "x": rng.normal(size=n), "y": y}), "boosting"
    )
    trend, week = effects["day", ""], effects["day", "weekday"]
    assert_shape(trend, 0.02 * np.array(trend.points) / 86_400, 0.3)
    assert_shape(week, [6 * (name in ("Sat", "Sun")) for name in week.labels], 0.3)
    assert "2025-01" in trend.ticks.values()
    assert len(effects) == 2


def test_a_rare_probability_is_the_weighted_mean_over_all_rows():
    rng, n = np.random.default_rng(0), 6000
    a, b = rng.normal(size=(2, n))
    weights = np.where(b > 0, 4.0, 1.0)
    frame = pl.DataFrame({"a": a, "b": b, "w": weights, "y": rng.random(n) < expit(a + 2 * b - 5)})
    effects, study = effects_of(frame, ["linear"], weights="w")
    curve, model = effects["a", ""], study.tested_model
    exact = [
        np.average(model.predict_proba(frame.with_columns(a=at))[:, 1], weights=weights)
        for at in curve.points
    ]
    assert_allclose(curve.answers["true"], exact, rtol=0.15, atol=0.003)
    above = np.array(effects["b", ""].edges[1:]) > 0
    assert np.sum(effects["b", ""].shares, where=above) == pytest.approx(0.8, abs=0.05)


def test_many_classes_gaps_and_text_have_curves_that_sum_to_one():
    frame = mixed(600).drop("two", "price").rename({"three": "y"})
    effects, _ = effects_of(
        frame.with_columns(size=pl.col("size") + pl.col("weight")).drop("weight"), ["linear"]
    )
    assert effects["size", ""].labels[-1] == "missing"
    assert ("note", "") not in effects
    for effect in effects.values():
        assert_allclose(np.sum(list(effect.answers.values()), axis=0), 1)
