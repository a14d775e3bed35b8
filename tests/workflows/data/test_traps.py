"""Tables on which a careless workflow reports a score that does not hold."""

import numpy as np
import polars as pl
import pytest

import tenfold
from tests.workflows.tables import amounts, classes, codes, flagged, numbers

QUICK = {"models": ["knn", "linear"], "effort": "quick", "test_size": 0.25}


def fit(frame, **options):
    return tenfold.fit(frame, "y", **{**QUICK, **options})


def noise(n_rows, seed=0):
    labels = np.random.default_rng([seed, 1]).choice(["no", "yes"], n_rows)
    return numbers(n_rows, seed=seed).with_columns(y=labels)


def test_copies_with_their_own_ids_do_not_flatter():
    study = fit(pl.concat([noise(120)] * 3).with_row_index("id"))
    assert {"duplicate_rows", "id_column"} <= codes(study)
    assert study.leaderboard["cv_score"].max() < 0.7
    assert study.test["accuracy"].low < 0.5
    assert len(set((study.assessment.row_numbers - 1) % 120)) == study.result.rows.test / 3


def test_rows_that_become_copies_once_a_recode_is_dropped_stay_together():
    frame = pl.concat([noise(100).drop("y")] * 3).with_columns(y=noise(300, seed=1)["y"])
    study = fit(frame.with_columns(code=pl.col("y") == "yes"))
    assert flagged(study, "target_leak") == {"code"}
    assert len(set((study.assessment.row_numbers - 1) % 100)) == study.result.rows.test / 3


def test_chance_repeats_keep_the_ordinary_split():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(rng.integers(0, 3, (400, 2)), schema=["a", "b"])
    study = fit(frame.with_columns(y=frame["a"] + rng.normal(size=400) > 1))
    assert "duplicate_rows" not in codes(study)
    assert study.result.rows.test == 100
    assert study.assessment.beats_baseline


def test_a_group_stays_on_one_side():
    patients = np.repeat(np.arange(60), 5)
    visits = noise(60)[patients]
    visits = (visits.drop("y") + numbers(300, seed=1) * 0.01).with_columns(
        visits["y"], patient=patients
    )
    assert fit(visits, drop=["patient"], split="random").test["roc_auc"].value > 0.95
    study = fit(visits, group="patient")
    assert "no_better_than_baseline" in codes(study)
    assert study.leaderboard["cv_score"].max() < 0.8
    assert set(np.bincount(patients[study.assessment.row_numbers - 1])) == {0, 5}


def test_the_latest_rows_are_tested():
    rng = np.random.default_rng(0)
    days = rng.permutation(200)
    frame = amounts(200).with_columns(day=np.datetime64("2024-01-01") + days.astype("m8[D]"))
    study = fit(frame, time_column="day")
    assert sorted(days[study.assessment.row_numbers - 1]) == list(range(150, 200))
    assert {column.name for column in study.model.columns} == {*"abcd", "day"}


def test_given_test_rows_never_enter_the_model():
    train, test = amounts(100), amounts(40, seed=1)
    study = fit(pl.concat([train, test[:5]]), test=test, models=["knn"], test_size=None)
    other = fit(train, test=test.with_columns(y=pl.col("y") + 100), models=["knn"], test_size=None)
    assert (study.result.rows.train, study.result.rows.test) == (100, 40)
    assert "test_overlap" in codes(study)
    np.testing.assert_array_equal(study.model.predict(test), other.model.predict(test))


def test_the_test_rows_have_no_say_in_tuning():
    frame = classes()
    first = fit(frame)
    is_test = np.isin(np.arange(1, 241), first.assessment.row_numbers)
    second = fit(
        frame.with_columns(a=pl.when(pl.Series(is_test)).then(-3 * pl.col("a")).otherwise("a"))
    )
    assert first.leaderboard.drop("seconds").equals(second.leaderboard.drop("seconds"))
    assert second.test["roc_auc"].value < first.test["roc_auc"].value


def test_a_row_number_is_left_out_of_a_file_sorted_by_the_target():
    study = fit(noise(200).sort("y").with_row_index("n", offset=1))
    assert flagged(study, "id_column") == {"n"}
    assert study.verdict.startswith("The model does not beat the baseline")


@pytest.mark.parametrize(
    ("frame", "recode"),
    [
        (classes(), pl.col("y").replace({"yes": "sick", "no": "well"})),
        (classes(), (pl.col("y") == "no").cast(pl.Int8)),
        (amounts(), pl.col("y") * 1.8 + 32),
        (amounts(), pl.col("y").log()),
        (amounts(), (pl.col("y") / 2).floor()),
        (classes(), pl.when(pl.col("d") > -0.8).then(pl.col("y") == "yes")),
    ],
    ids=["renamed", "coded", "units", "logarithm", "bands", "gaps"],
)
def test_a_recode_of_the_target_is_left_out(frame, recode):
    study = fit(frame.with_columns(other=recode))
    assert flagged(study, "target_leak") == {"other"}
    assert study.test == fit(frame).test


@pytest.mark.parametrize("kind", ["number", "missing", "text"])
def test_a_near_perfect_column_is_named_and_the_score_given_without_it(kind):
    frame, rng = classes(400), np.random.default_rng(2)
    sick = (frame["y"] == "yes").to_numpy() ^ (np.arange(400) < 3)
    leak = {
        "number": sick * 5 + rng.random(400),
        "missing": np.where(sick, rng.random(400), np.nan),
        "text": [
            f"seen in room {i} and {'treated' if s else 'sent home'}" for i, s in enumerate(sick)
        ],
    }[kind]
    study = fit(frame.with_columns(dose=pl.Series(leak)))
    assert flagged(study, "target_leak") == {"dose"}
    honest = study.result.without_suspects.scores["roc_auc"]
    assert honest == fit(frame).test["roc_auc"]
    assert "'dose'" in study.verdict
    assert str(honest) in study.verdict


def test_an_exact_sum_is_named_even_if_its_terms_nearly_cancel():
    frame = numbers(200, 10).with_columns(b=100 * pl.col("a") + pl.col("b"), a=100 * pl.col("a"))
    study = fit(frame.with_columns(y=pl.col("b") - pl.col("a") + pl.col("e")))
    assert flagged(study, "target_leak") == {"a", "b", "e"}
    assert not study.result.without_suspects.beats_baseline


def test_a_strong_honest_model_raises_no_alarm():
    assert not codes(fit(amounts(noise=0.2)))


def test_selection_among_thousands_of_noise_columns_finds_nothing():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(rng.normal(size=(80, 1000))).with_columns(y=np.arange(80) % 2)
    study = fit(frame, models=["linear"], effort="normal")
    assert not study.assessment.beats_baseline
    assert study.leaderboard["cv_score"].max() < 0.8


def test_a_sorted_file_is_shuffled():
    x = np.arange(100) ** 1.1
    study = fit(pl.DataFrame({"x": x, "y": x}), models=["knn"], metric="r2")
    assert study.leaderboard["cv_score"][0] > 0.95


def test_a_rare_class_is_named_and_its_threshold_is_tuned_and_stored(tmp_path):
    frame = classes(1200, cut=2.6).with_columns(pl.col("y").replace({"yes": "fraud", "no": "fine"}))
    study = fit(frame, metric="balanced_accuracy", models=["linear"])
    assert "class_imbalance" in codes(study)
    assert study.summary()["positive"] == "fraud"
    assert study.assessment.threshold < 0.3
    study.model.save(tmp_path / "model.tenfold")
    model, fresh = tenfold.load(tmp_path), classes(3000, cut=2.6, seed=1)
    truth = (fresh["y"] == "yes").to_numpy()
    tuned, halfway = (
        tenfold.metrics.balanced_accuracy_score(truth, model.predict(fresh, threshold=t) == "fraud")
        for t in (None, 0.5)
    )
    assert tuned > halfway + 0.1


@pytest.mark.parametrize("family", ["bayes", "svm", "adaboost"])
def test_probabilities_are_calibrated_and_the_label_is_the_most_probable(family):
    def echoed(frame):
        # Repeated evidence makes naive Bayes far too sure.
        return frame.with_columns(
            **{f"a{i}": pl.col("a") + i * pl.col("d") / 50 for i in range(1, 6)}
        )

    model = fit(echoed(classes(1000)), models=[family]).model
    fresh = echoed(classes(4000, seed=1))
    chances = model.predict_proba(fresh)
    np.testing.assert_array_equal(model.predict(fresh), model.classes_[chances.argmax(axis=1)])
    for low in (0.0, 0.25, 0.5, 0.75):
        inside = (low <= chances[:, 1]) & (chances[:, 1] < low + 0.25)
        share = (fresh["y"] == "yes").to_numpy()[inside].mean()
        assert share == pytest.approx(chances[inside, 1].mean(), abs=0.08)


def test_prediction_intervals_hold_for_small_and_large_values():
    def growing(n_rows, seed):
        return amounts(n_rows, seed=seed).with_columns(y=((pl.col("y") - 50) / 3).exp())

    model, fresh = fit(growing(3000, 0)).model, growing(4000, 1)
    outputs = model.predict_frame(fresh)
    inside = ((outputs["low_90"] <= fresh["y"]) & (fresh["y"] <= outputs["high_90"])).to_numpy()
    large = (outputs["prediction"] > outputs["prediction"].median()).to_numpy()
    assert [inside[large].mean(), inside[~large].mean()] == pytest.approx([0.9, 0.9], abs=0.04)


def test_a_class_with_one_row_does_not_end_the_run():
    frame = classes(60).with_columns(
        y=pl.when(pl.int_range(60) == 7).then(pl.lit("odd")).otherwise("y")
    )
    study = fit(frame, metric="log_loss", models=["linear", "svm", "blend"])
    assert "rare_class" in codes(study)
    assert np.isfinite(study.leaderboard["cv_score"].drop_nulls().to_numpy()).all()
    assert study.model.predict_proba(frame).shape == (60, 3)


@pytest.mark.parametrize("seed", range(3))
def test_an_easy_table_gets_sure_probabilities_and_both_labels(seed):
    def easy(n_rows, seed):
        y = np.random.default_rng([seed, 1]).random(n_rows) < 0.3
        return pl.DataFrame(numbers(n_rows, seed=seed).to_numpy() + 2.5 * y[:, None]).with_columns(
            y=y
        )

    study = fit(easy(60, seed), effort="normal", models=["linear"])
    assert tenfold.evaluate(study, easy(2000, 9)).test["accuracy"].value > 0.96


def test_copies_do_not_flatter_when_time_or_groups_cut_through_them():
    rng = np.random.default_rng(0)
    frame = pl.concat([noise(200)] * 2).with_columns(
        t=rng.permutation(400), g=rng.integers(0, 40, 400)
    )
    for study in (fit(frame.drop("g"), time_column="t"), fit(frame.drop("t"), group="g")):
        assert {"duplicate_rows", "test_overlap"} <= codes(study)
        assert max(study.test["roc_auc"].value, study.leaderboard["cv_score"].max()) < 0.7
    with pytest.raises(tenfold.InputError, match="would mean nothing"):
        fit(frame, time_column="t", test=frame, test_size=None)


def test_rows_that_recur_in_every_period_are_pointed_out():
    study = fit(pl.concat([noise(100)] * 4).with_columns(t=np.arange(400) // 100), time_column="t")
    assert any(f.code == "test_overlap" and f.serious for f in study.findings)


def test_a_trend_is_learned_from_the_time_column():
    frame = amounts(200).with_columns(t=np.arange(200), y=pl.col("y") + np.arange(200) / 10)
    assert fit(frame, time_column="t").test["rmse"].value < 1.3
    assert "poor_coverage" in codes(fit(frame, time_column="t", drop="t"))


def test_early_folds_with_one_class_are_skipped():
    frame = classes(200).with_row_index("t")
    frame = frame.with_columns(y=pl.when(pl.col("t") < 100).then(pl.lit("no")).otherwise("y"))
    assert fit(frame, time_column="t", models=["linear"]).result.rows.folds < 5


def test_a_good_model_beats_the_baseline_on_a_few_large_groups():
    frame = classes(1600).with_columns(site=np.arange(1600) % 32)
    study = fit(frame, group="site")
    assert study.assessment.n_units <= 9
    assert study.test["roc_auc"].low > 0.7
    one_site = tenfold.evaluate(study, classes(seed=1).with_columns(SITE=1))
    assert "few_groups" in codes(one_site)
    assert all(score.low < score.high for score in one_site.test.values())


def test_a_class_that_a_difference_decides_is_named():
    frame = numbers(300, 8).with_columns(y=pl.col("c") - pl.col("f") > 0)
    assert flagged(fit(frame), "target_leak") == {"c", "f"}


def test_a_table_of_one_column_that_restates_the_target_says_so():
    study = fit(amounts().select("y", cents=100 * pl.col("y")))
    assert "'cents' gives away" in study.verdict


def test_small_folds_are_scored_together():
    def top(frame, **options):
        return fit(frame, models=["linear"], **options).leaderboard["cv_score"][0]

    for frame, metric in (
        (amounts(80), "rmse"),
        (amounts(80), "r2"),
        (classes(80), "average_precision"),
    ):
        assert top(frame, metric=metric, folds=60) == pytest.approx(
            top(frame, metric=metric, folds=5), rel=0.1
        )
