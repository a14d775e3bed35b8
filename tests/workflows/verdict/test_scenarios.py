"""Known and new entities, later rows and few groups each get the score that holds for them."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import root_mean_squared_error

import tenfold
from benchmarks import coverage
from tests.workflows.tables import amounts, codes, flagged, shops

pytestmark = pytest.mark.filterwarnings("ignore:.*the model does not know")
QUICK = {"models": ["linear", "boosting"], "effort": "quick"}


def error(model, frame):
    return root_mean_squared_error(frame["y"], model.predict(frame))


@pytest.fixture(scope="module")
def study():
    return tenfold.fit(shops(0), "y", **QUICK)


def test_a_known_entity_is_used_and_a_new_one_is_answered_as_without_the_column(study, tmp_path):
    study.model.save(tmp_path / "model")
    model = tenfold.load(tmp_path / "model")
    known, new = shops(0, seed=1), shops(100, 300)
    without = tenfold.fit(shops(0), "y", group="shop", **QUICK).model

    assert error(model, known) < 1.15
    assert error(model, new) < 1.02 * error(without, new) < 7
    mixed = pl.concat([known[:3], new[:3]])
    assert model.predict(mixed) == pytest.approx(
        [model.predict(row)[0] for row in mixed.to_dicts()]
    )


def test_both_scores_are_given_and_hold(study):
    summary = study.summary()
    assert summary["tested_on"] == "rows"
    for name, fresh in (("known", shops(0, seed=1)), ("new", shops(100, 300))):
        score = summary[f"test_{name}_groups"]["rmse"]
        assert 0.95 * score["low"] < error(study.model, fresh) < score["high"]
    assert flagged(study, "known_entities") == {"shop"}
    assert "target_leak" not in codes(study)


def test_a_new_entity_gets_an_interval_of_its_own_width(study):
    for fresh, least in ((shops(0, seed=1), 0.85), (shops(100, 300), 0.8)):
        _, low, high = study.model.predict_frame(fresh).to_numpy().T
        held = np.mean((low <= fresh["y"].to_numpy()) & (fresh["y"].to_numpy() <= high))
        assert least < held < 0.97
        assert tenfold.evaluate(study, fresh).result.assessment.coverage == pytest.approx(held)


def test_the_parts_of_known_and_new_entities_add_up(study):
    rows = pl.concat([shops(100)[:5], shops(0, seed=1)[:5]]).sample(10, shuffle=True, seed=0)
    parts = study.model.explain(rows)

    assert parts.sum_horizontal().to_numpy() == pytest.approx(study.model.predict(rows))
    alone = pl.concat(study.model.explain(rows[row : row + 1]) for row in range(10))
    assert parts.to_numpy() == pytest.approx(alone.to_numpy())


def test_a_word_that_one_known_entity_holds_is_not_saved():
    frame = shops(0)
    note = pl.when(pl.col("shop") == "s1").then(pl.lit("ask kowalczyk")).otherwise(pl.lit("all is"))
    frame = frame.with_columns(note=pl.format("{} well on visit {}", note, pl.int_range(900)))
    found = tenfold.fit(frame, "y", models="linear", kind={"note": "text"})
    ensemble = found.model.supervised.ensemble

    assert ensemble.entity == "shop"
    for member in (*ensemble.members, *ensemble.for_new):
        names = [own.name for own in member.steps[0].outputs(found.model.layout)]
        assert any("visit" in name for name in names)
        assert not any("kowalczyk" in name for name in names)


@pytest.mark.parametrize(("drop", "tested_on"), [((), "new_groups"), ("x", "rows")])
def test_a_product_that_decides_the_class_is_not_thrown_away(drop, tested_on):
    rng = np.random.default_rng(0)
    product = rng.integers(40, size=900)
    y = rng.choice(list("abc"), 40)[product]
    frame = pl.DataFrame({"product": [f"p{n}" for n in product], "x": rng.normal(size=900), "y": y})
    found = tenfold.fit(frame, "y", drop=drop, **QUICK)

    assert found.model.predict(frame).tolist() == y.tolist()
    assert found.summary()["tested_on"] == tested_on
    assert found.summary()["test_new_groups"]["accuracy"]["value"] < 0.6
    assert "Do not rely on this model" not in found.verdict


def test_five_groups_are_enough_and_four_are_not():
    assert tenfold.fit(shops(0, 5), "y", group="shop", **QUICK).assessment.n_units == 5
    with pytest.raises(tenfold.InputError, match=r"4 groups.* 5 groups"):
        tenfold.fit(shops(0, 4), "y", group="shop", **QUICK)


def stores(n_days=280):
    rng = np.random.default_rng(0)
    level = 100 + 3 * rng.normal(size=(3, n_days)).cumsum(axis=1)
    y = level + 30 * (np.arange(n_days) % 7 > 4) + [[0], [200], [400]]
    days = np.tile(np.datetime64("2023-01-02") + np.arange(n_days), 3)
    frame = pl.DataFrame({"day": days, "store": np.repeat(list("abc"), n_days), "y": y.ravel()})
    return frame.with_columns(x=rng.normal(size=len(frame)))


def test_a_series_is_set_against_last_season_in_each_store():
    frame = stores()
    study = tenfold.fit(frame.sample(fraction=1, shuffle=True, seed=0), "y", **QUICK)
    test = frame.with_columns(before=pl.col("y").shift(7).over("store")).sort("day")
    test = test.tail(len(study.assessment.truth))

    assert study.summary()["tested_on"] == "later"
    assert study.test["rmse"].baseline == pytest.approx(
        root_mean_squared_error(test["y"], test["before"])
    )
    assert not study.assessment.beats_baseline
    assert "forecast" in study.verdict


def test_an_input_that_shares_a_trend_is_no_leak_and_a_noisy_copy_is():
    rng, t = np.random.default_rng(0), np.arange(400)
    y, other = t + rng.normal(size=(2, 400)).cumsum(axis=1)
    frame = pl.DataFrame({"day": np.datetime64("2023-01-02") + t, "other": other, "y": y})
    copied = frame.with_columns(copy=y + rng.normal(size=400) / 3)

    assert "target_leak" not in codes(tenfold.fit(frame, "y", models="linear"))
    assert flagged(tenfold.fit(copied, "y", models="linear"), "target_leak") == {"copy"}


def test_a_ratio_of_two_inputs_is_suspected():
    top, bottom, other = np.random.default_rng(0).lognormal(size=(3, 300))
    frame = pl.DataFrame({"top": top, "bottom": bottom, "other": other, "y": 100 * top / bottom})
    assert flagged(tenfold.fit(frame, "y", models="linear"), "target_leak") == {"top", "bottom"}


@pytest.mark.parametrize(("n_rows", "n_tested"), [(20_000, 20_000), (20_004, 5_001)])
def test_every_row_is_tested_up_to_twenty_thousand(n_rows, n_tested):
    study = tenfold.fit(amounts(n_rows), "y", models="linear", effort="quick")
    assert len(study.assessment.truth) == n_tested


def test_the_interval_of_rmse_is_no_wider_than_light_tails_need():
    score = tenfold.fit(amounts(600), "y", models="linear").test["rmse"]
    needed = 2 * 1.96 / np.sqrt(2 * 600)
    assert 0.9 < (score.high - score.low) / needed < 1.25


def test_intervals_hold_on_a_short_run_of_the_coverage_benchmark():
    held = [
        coverage.coverage(kind, seed, models="linear", effort="quick")[0]
        for kind in coverage.SOURCES
        for seed in range(3)
    ]
    # Intervals that hold 95% of the time fall below this once in 300 runs.
    assert np.mean(held) >= 0.84


def test_wrong_decisions_in_a_subgroup_are_named_though_its_ranking_is_as_good():
    rng = np.random.default_rng(0)
    x, site = rng.normal(size=3000), rng.choice(list("abcdefg"), 3000)
    y = 2 * x - 3 + 5 * (site == "a") + rng.logistic(size=3000) > 0
    frame = pl.DataFrame({"x": x, "site": site, "y": y})

    def named(**options):
        groups = tenfold.fit(frame, "y", by="site", models="linear", **options).assessment.by
        return [(own.level, own.worse_in) for own in groups["site"] if own.worse_in]

    assert named(drop="site") == [("a", "accuracy")]
    assert named() == []


@pytest.mark.parametrize(("noisy", "expected"), [(None, []), (1, ["s1"]), (4, ["s4"])])
def test_a_subgroup_is_judged_on_its_own_scale(noisy, expected):
    rng = np.random.default_rng(0)
    store, x = rng.integers(5, size=2000), rng.normal(size=2000)
    noise = rng.normal(size=2000) * np.where(store == noisy, 0.2, 0.05)
    y = 10 * 1.6**store * np.exp(0.1 * x + noise)
    frame = pl.DataFrame({"store": [f"s{n}" for n in store], "x": x, "y": y})
    groups = tenfold.fit(frame, "y", by="store", models="linear").assessment.by["store"]
    assert [own.level for own in groups if own.worse_in] == expected
