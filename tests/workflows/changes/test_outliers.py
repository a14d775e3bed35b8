"""A few values in another unit are drift, and the new records of a long tail are not."""

import numpy as np
import polars as pl
import pytest

import tenfold
from tenfold.workflows.changes.chance import chance_of_outliers
from tests.inference.models import encoded, model_of


def source(n_rows, seed):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "centred": rng.normal(size=n_rows),
            "weight": rng.normal(70, 10, n_rows),
            "share": rng.random(n_rows),
            "price": rng.lognormal(3, 1, n_rows),
            "wealth": rng.pareto(1, n_rows),
            "ratio": rng.standard_cauchy(n_rows),
            "claim": rng.lognormal(5, 2, n_rows) * (rng.random(n_rows) < 0.1),
        }
    )


def trained(n_rows, seed=0):
    frame = source(n_rows, seed)
    return model_of(frame, frame["centred"], encoded(tenfold.Ridge()))


def scaled(frame, name, n_rows, factor):
    return frame.with_columns(pl.col(name) * np.where(np.arange(len(frame)) < n_rows, factor, 1))


def named(model, rows):
    return [change.name for change in tenfold.drift(model, rows).columns if change.drifted]


@pytest.mark.parametrize(("n_training", "n_new"), [(300, 300), (200, 5000), (3000, 500)])
@pytest.mark.parametrize("name", ["centred", "weight", "share", "price"])
def test_a_few_values_in_another_unit_are_named(name, n_training, n_new):
    rows = scaled(source(n_new, 1), name, 0.02 * n_new, 1000)
    assert named(trained(n_training), rows) == [name]


@pytest.mark.parametrize("factor", [-1, 0.001, 1000])
def test_the_description_gives_their_share(factor):
    found = tenfold.drift(trained(2000), scaled(source(1000, 1), "weight", 20, factor))
    assert "'weight' is far outside its training range of " in found.verdict
    assert "in 2% of rows" in found.verdict


@pytest.mark.parametrize("n_training", [60, 1000])
def test_long_tails_raise_no_alarm(n_training):
    for seed in range(10):
        model = trained(n_training, seed)
        assert not named(model, source(100, 100 + seed))
        assert not named(model, source(3000, 200 + seed))


def test_outliers_must_be_common_enough_and_far_enough():
    model, rows = trained(5000), source(10_000, 1)

    assert not named(model, scaled(rows, "weight", 15, 1000))
    assert named(model, scaled(rows, "weight", 25, 1000)) == ["weight"]
    assert not named(model, scaled(source(100, 1), "weight", 1, 1e9))
    for value, expected in [(1.1, []), (1.2, ["share"])]:
        moved = rows.with_columns(rows["share"].clone().scatter(range(200), value))
        assert named(model, moved) == expected


def test_the_chance_agrees_with_simulated_cauchy_tails():
    values = np.abs(np.random.default_rng(0).standard_cauchy((10_000, 400)))
    training, new = values[:, :100], values[:, 100:]
    counts = (new > 5 * training.max(axis=1, keepdims=True)).sum(axis=1)
    chance = chance_of_outliers(np.array([2.0]), np.array([5.0]), 100, 300)
    assert chance == pytest.approx(np.mean(counts >= 2), rel=0.1)
