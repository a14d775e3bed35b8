"""Time order and repeated entities are noticed, and ordinary columns are left alone."""

import numpy as np
import polars as pl
import pytest

import tenfold
from tests.workflows.tables import amounts, classes, codes, flagged, numbers

QUICK = {"models": ["linear", "knn", "forest"], "effort": "quick"}
START = np.datetime64("2021-01-01")


def fit(frame, **options):
    return tenfold.fit(frame, "y", **{**QUICK, **options})


def daily(n_rows, trend=0.2, seed=0):
    rng, t = np.random.default_rng(seed), np.arange(n_rows)
    y = 100 + trend * t + np.array([0, 2, 4, 3, 8, -9, -8])[t % 7] + 3 * rng.normal(size=n_rows)
    return pl.DataFrame({"day": START + t.astype("m8[D]"), "x": rng.normal(size=n_rows), "y": y})


def patients(names=range(101, 161), seed=0, labels=None):
    rng, who = np.random.default_rng(seed), np.repeat(np.arange(60), 12)
    X = rng.normal(size=(60, 5))[who] + 0.05 * rng.normal(size=(720, 5))
    labels = rng.choice(["ill", "well"], 60) if labels is None else labels
    return pl.DataFrame(X).with_columns(who=np.asarray(names)[who], y=labels[who]), who


def towns(n_towns, n_rows, seed=0, spread=10):
    rng = np.random.default_rng(seed)
    town = rng.permutation(n_rows) % n_towns
    effects, x = np.random.default_rng(99).normal(0, spread, n_towns), rng.normal(size=n_rows)
    y = effects[town] + x + 3 * rng.normal(size=n_rows)
    return pl.DataFrame({"town": [f"town {k}" for k in town], "x": x, "y": y})


@pytest.mark.parametrize("order", ["as it came", "reversed", "shuffled"])
def test_a_trend_is_tested_on_the_latest_rows_and_the_claim_holds(order):
    frame = daily(1100)
    past = {
        "reversed": frame[:900].reverse(),
        "shuffled": frame[:900].sample(900, shuffle=True, seed=1),
    }
    study = fit(past.get(order, frame[:900]))
    assert flagged(study, "time_order") == {"day"}
    assert "target_leak" not in codes(study)
    assert "later rows" in study.verdict
    later = tenfold.evaluate(study, frame[900:]).test["rmse"].value
    assert later < 1.1 * study.test["rmse"].high < 6.5
    assert "time_order" not in codes(fit(frame[:900], split="random"))


def test_latest_rows_that_cannot_be_scored_are_refused_with_the_way_out():
    frame = daily(400).with_columns(y=pl.col("y").clip(upper_bound=140))
    with pytest.raises(tenfold.InputError, match=r"same target\. Try split='random'"):
        fit(frame, metric="r2")


def test_rows_without_a_date_are_still_learned_from():
    frame = daily(400).with_columns(day=pl.when(pl.int_range(400) % 40 > 0).then("day"))
    rows = (study := fit(frame)).result.rows
    assert "time_order" in codes(study)
    assert rows.train + rows.test == 400


def test_a_series_that_does_not_change_keeps_the_random_split():
    study = fit(daily(900, trend=0))
    assert "time_order" not in codes(study)
    assert study.summary()["test_later"] is None


@pytest.mark.parametrize("is_sorted", [False, True])
def test_a_sign_up_date_and_ordinary_categories_set_nothing_off(is_sorted):
    rng, frame = np.random.default_rng(0), amounts(2000)
    state, product = rng.integers(0, 50, 2000), rng.integers(0, 30, 2000)
    frame = frame.with_columns(
        joined=START + rng.integers(0, 1500, 2000).astype("m8[D]"),
        state=pl.Series([f"state {k}" for k in state]),
        product=pl.Series([f"product {k}" for k in product]),
        age=rng.integers(18, 80, 2000),
    )
    effects = (rng.normal(size=50)[state] + rng.normal(size=30)[product]) / 2
    frame = frame.with_columns(y=pl.col("y") + effects + pl.col("age") / 5)
    summary = fit(frame.sort("joined") if is_sorted else frame).summary()
    assert summary["findings"] == []
    assert summary["test_later"] is summary["test_new_groups"] is None


def test_a_change_along_scattered_dates_gets_both_scores():
    rng, frame = np.random.default_rng(0), amounts(1500)
    days = rng.integers(0, 1000, 1500)
    frame = frame.with_columns(sold=START + days.astype("m8[D]"), y=frame["y"] + 8 * (days > 800))
    summary = fit(frame, models=["boosting"]).summary()
    assert summary["test_later"]["rmse"]["value"] > 2 * summary["test"]["rmse"]["value"]
    assert "for later ones by 'sold'" in summary["verdict"]


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (patients(), {}),
        (patients(), {"drop": "who"}),
        (patients([f"P-{k * 37 % 101}" for k in range(60)]), {}),
        (patients(labels=np.random.default_rng(1).normal(size=60)), {}),
        (patients(labels=np.repeat(["ill", "well"], 30)), {}),
    ],
    ids=["numbers", "dropped", "codes", "amounts", "issued by class"],
)
def test_patients_stay_together_whatever_their_column_is_called(table, options):
    study = fit(table[0], **options)
    assert flagged(study, "repeated_entities") == {"who"}
    assert study.summary()["tested_on"] == "new_groups"
    metric = "roc_auc" if study.assessment.labels else "r2"
    known = study.summary()["test_known_groups"][metric]["value"]
    assert study.test[metric].value < (0.8 if study.assessment.labels else 0.2)
    assert known > (0.7 if options else 0.99)


@pytest.mark.parametrize("frame", [patients()[0], daily(720)], ids=["patients", "days"])
def test_a_test_file_is_not_said_to_be_new_groups_or_later_rows_unless_it_is_checked(frame):
    is_test = np.arange(720) % 4 == 0
    study = fit(
        frame.filter(~is_test),
        test=frame.filter(is_test),
        models="linear",
        drop=frame.select(pl.col("^who$")).columns,
    )
    assert "On new rows, expect" in study.verdict
    assert "every split" not in study.result.rows.method
    (noticed,) = (f for f in study.findings if f.code in ("repeated_entities", "time_order"))
    assert "for the folds only" in noticed.message


def test_a_group_and_a_time_are_both_honoured():
    frame, who = patients()
    day = np.tile(np.arange(12), 60)
    study = fit(frame.with_columns(day=day), group="who", time_column="day")
    assert not study.assessment.beats_baseline
    parts = study.predictions.partition_by("part", as_dict=True)
    test, train = (parts[part,]["row"].to_numpy() - 1 for part in ("test", "cross_validation"))
    assert day[test].min() > day[train].max()
    assert not set(who[test]) & set(who[train])


@pytest.mark.parametrize("as_numbers", [False, True])
def test_stores_that_will_come_again_get_both_scores(as_numbers):
    frame = towns(40, 1200)
    if as_numbers:
        frame = frame.with_columns(pl.col("town").str.slice(5).cast(pl.Int64))
    study = fit(frame)
    summary = study.summary()
    assert summary["test"]["rmse"]["value"] < 3.5 < 8 < summary["test_new_groups"]["rmse"]["value"]
    assert "for those with a new one" in study.verdict
    assert tenfold.evaluate(study, frame).test["rmse"].value < 3.5


@pytest.mark.parametrize("family", ["linear", "tree", "knn", "svm", "forest", "boosting"])
def test_every_family_learns_a_thousand_towns(family):
    """The SVM learns from a sample, with two rows of each town."""
    study = fit(towns(1000, 10_000), models=[family], split="random")
    fresh = tenfold.evaluate(study, towns(1000, 3000, seed=1)).test["rmse"].value
    assert max(study.test["rmse"].value, fresh) < {"knn": 4.2, "svm": 5.2}.get(family, 3.6)


def test_levels_that_mean_nothing_do_not_leak_the_target():
    study = fit(towns(1000, 4000, spread=0).drop("x"), models=["boosting", "linear"])
    assert not study.assessment.beats_baseline
    assert study.leaderboard["cv_score"].min() > 3


def test_dropping_a_column_moves_the_test_rows_only_as_far_as_copies_ask():
    frame = classes(1200)
    # Without `d`, a few rows become copies.
    frame = pl.concat([frame, frame[:20].with_columns(d=numbers(20, seed=5)["a"])])
    first, second = (set(fit(frame, drop=drop).assessment.row_numbers) for drop in ([], ["d"]))
    assert len(first ^ second) <= 20


def test_growth_is_followed_beyond_the_rows_seen_with_intervals_that_hold():
    rng, t = np.random.default_rng(0), np.arange(1300)
    x, shop = rng.normal(size=1300), rng.choice(["high street", "station", None], 1300)
    level = (300 + 0.5 * t) * (1 + 0.4 * (t % 7 > 4) * (x > 0)) * (1 + 0.3 * (shop == "station"))
    y = level * rng.lognormal(0, 0.05, 1300)
    frame = pl.DataFrame({"day": START + t.astype("m8[D]"), "x": x, "shop": list(shop), "y": y})
    model = fit(frame[:1100], models=["linear", "boosting", "blend"]).model

    predicted, low, high = model.predict_frame(frame[1100:]).to_numpy().T
    assert abs(np.mean(predicted / level[1100:]) - 1) < 0.05
    assert np.std(predicted / level[1100:]) < 0.06
    assert np.mean((low <= y[1100:]) & (y[1100:] <= high)) > 0.85
    parts = model.explain(frame[1100:])
    assert parts.sum_horizontal().to_numpy() == pytest.approx(predicted)
    assert parts["day"].mean() == pytest.approx(0.5 * 650 * level.mean() / 625, rel=0.15)


def test_a_measurement_that_piles_up_at_its_ceiling_names_no_entities():
    rng = np.random.default_rng(0)
    x = np.minimum(rng.normal(size=300), 0.8)
    y = np.where(x == 0.8, True, rng.random(300) < 0.3)
    frame = pl.DataFrame({"x": x, "other": rng.normal(size=300), "y": y})
    assert "repeated_entities" not in codes(fit(frame, models="linear"))


def journeys(n_rows=12_000, wind=8):
    """A route's length gives most of the time, and each day's wind the rest."""
    rng = np.random.default_rng(0)
    day, route = np.sort(rng.integers(300, size=n_rows)), rng.integers(150, size=n_rows)
    length = rng.integers(100, 2_500, 150)[route]
    y = length / 25 + wind * rng.normal(size=300)[day] + 4 * rng.normal(size=150)[route]
    y += 4 * rng.normal(size=n_rows)
    columns = {"day": START + day.astype("m8[D]"), "length": length, "x": rng.normal(size=n_rows)}
    return pl.DataFrame({**columns, "y": y})


def test_what_the_rows_of_one_day_share_is_not_promised_for_later_days():
    study = fit(journeys(), models=["boosting"])

    assert "time_order" in codes(study)
    assert study.test["rmse"].high > np.hypot(8, 4)
    assert study.model.columns[1].kind == "number"


def test_days_that_share_nothing_keep_the_random_split():
    assert fit(journeys(6_000, wind=0), models="linear").summary()["test_later"] is None


@pytest.mark.parametrize("seed", range(4))
def test_a_class_that_the_latest_rows_lack_still_gets_a_verdict(seed):
    frame = daily(400, seed=seed)
    rows = frame.with_columns(y=(frame["x"] > 1).to_numpy() & (np.arange(400) < 280))

    study = fit(rows)

    assert study.test["roc_auc"].value > 0.8
    assert study.result.later is None
    assert any("all have one class" in own.message for own in study.findings if own.serious)
