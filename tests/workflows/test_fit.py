import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from scipy import stats

import tenfold
from tenfold.workflows.selection.blend import blend_weights
from tenfold.workflows.selection.leaderboard import is_within_chance
from tests.workflows.tables import amounts, classes, codes, mixed

QUICK = {"models": ["knn", "linear"], "effort": "quick"}
FAMILIES = {
    "knn",
    "bayes",
    "linear",
    "svm",
    "kernel",
    "tree",
    "forest",
    "adaboost",
    "boosting",
    "blend",
}


@pytest.fixture(scope="module")
def study():
    return tenfold.fit(classes(), "y", effort="quick", test_size=0.25)


def test_the_summary_has_the_documented_entries(study, tmp_path):
    study.save(tmp_path / "out")
    summary = json.loads((tmp_path / "out" / "summary.json").read_text(encoding="utf-8"))
    assert (summary["task"], summary["positive"], summary["metric"]) == (
        "classification",
        "yes",
        "roc_auc",
    )
    assert [summary["rows"][part] for part in ("read", "train", "test")] == [240, 180, 60]
    assert {entry["model"] for entry in summary["leaderboard"]} == FAMILIES
    assert summary["leaderboard"][0]["model"] == summary["best"]
    assert all(s["low"] <= s["value"] <= s["high"] for s in summary["test"].values())
    assert len(summary["test"]) == 10


def test_the_test_score_holds_on_fresh_rows(study):
    fresh = tenfold.evaluate(study.model, classes(5000, seed=1)).test["roc_auc"].value
    assert study.test["roc_auc"].low < fresh < study.test["roc_auc"].high


def test_insights_point_at_the_columns_that_matter(study):
    insights = study.insights
    assert {item.column for item in insights.importances[:2]} == {"a", "b"}
    assert set(insights.coefficients.terms[:2]) == {"a", "b"}
    assert min(insights.coefficients.weights[0][0], insights.coefficients.weights[1][0]) > 0
    assert insights.tree.question[0] in "ab"
    assert not {"a", "b"} & set(insights.dispensable_columns)


def test_mistakes_name_their_rows(study):
    frame, mistakes = classes(), study.assessment.mistakes
    assert mistakes
    assert all(frame["y"][m.row - 1] == m.actual != m.predicted for m in mistakes)


def test_the_result_depends_on_the_seed_alone(study, tmp_path):
    def saved(name, **options):
        other = tenfold.fit(classes(), "y", effort="quick", test_size=0.25, **options)
        other.model.save(tmp_path / name)
        return other.test, (tmp_path / name).read_bytes()

    study.model.save(tmp_path / "first")
    assert saved("second", jobs=1) == (study.test, (tmp_path / "first").read_bytes())
    assert saved("third", seed=1)[0] != study.test


def test_fits_can_run_side_by_side():
    with ThreadPoolExecutor(3) as pool:
        tests = list(pool.map(lambda _: tenfold.fit(amounts(), "y", **QUICK).test, range(3)))
    assert tests[0] == tests[1] == tests[2]


def test_prefer_simple_takes_the_simplest_tied_model():
    frame = classes().select("a", "b", y=(3 * pl.col("a")).sin() * pl.col("b") > 0)
    options = {"models": ["linear", "knn", "svm"], "effort": "quick", "prefer": "simple"}
    study = tenfold.fit(frame, "y", **options)
    tied = study.leaderboard.filter("tied")["model"].to_list()
    assert "linear" not in tied
    assert study.best == ("knn" if "knn" in tied else "svm")
    assert tenfold.fit(classes(), "y", **options).best == "linear"


def test_ties_follow_the_corrected_t_test():
    gaps = np.random.default_rng(0).normal(size=10)
    gaps = (gaps - gaps.mean()) / gaps.std(ddof=1)
    edge = stats.t.ppf(0.975, 9) * np.sqrt(1 / 10 + 1 / 9)
    assert is_within_chance(gaps + 0.99 * edge)
    assert not is_within_chance(gaps + 1.01 * edge)


def test_blend_weights_are_inverse_to_independent_variances():
    errors = np.random.default_rng(0).normal(size=(3, 20_000)) * np.array([[1], [2], [30]])
    assert blend_weights(errors, np.zeros(20_000)) == pytest.approx([0.8, 0.2, 0], abs=0.03)


def test_a_family_that_does_not_apply_is_shown_with_the_reason():
    board = tenfold.fit(amounts(), "y", models="bayes,linear", effort="quick").leaderboard
    assert board.select("model", "note").rows() == [
        ("linear", ""),
        ("bayes", "skipped: predicts classes only"),
    ]


def test_a_family_that_fails_does_not_end_the_run(monkeypatch):
    def fail(*arguments, **options):
        raise RuntimeError("out of luck")

    monkeypatch.setattr(tenfold.KNeighborsRegressor, "fit", fail)
    monkeypatch.setattr(tenfold.KNeighborsRegressor, "sweep", fail)
    study = tenfold.fit(amounts(), "y", **QUICK)
    assert study.best == "linear"
    assert "out of luck" in study.leaderboard["note"][1]


@pytest.mark.parametrize("factor", [1e-9, 1e12])
def test_the_units_of_the_target_do_not_matter(factor):
    options = {"models": ["svm", "linear"], "effort": "quick"}
    plain = tenfold.fit(amounts(), "y", **options).test["rmse"].value
    scaled = tenfold.fit(amounts().with_columns(pl.col("y") * factor), "y", **options)
    assert scaled.test["rmse"].value == pytest.approx(plain * factor, rel=1e-3)


def test_a_large_table_says_what_was_sampled():
    study = tenfold.fit(classes(5000), "y", models=["svm"], effort="quick")
    assert "sample of about" in study.leaderboard["note"][0]
    assert study.assessment.beats_baseline


def test_new_rows_are_matched_by_name_and_oddities_are_counted():
    frame = mixed().select("weight", "colour", "two")
    model = tenfold.fit(frame, "two", **QUICK).model
    expected = model.predict_proba(frame)
    messy = frame.select(
        pl.lit(1).alias("extra"), " " + pl.col("colour").str.to_uppercase().alias("x"), "weight"
    )
    messy.columns = ["extra", "Colour", "weight"]
    np.testing.assert_array_equal(model.predict_proba(messy), expected)
    assert set(model.predict(frame)) == {"007", "ɛ"}
    with pytest.warns(UserWarning, match="pink"):
        model.predict(frame.with_columns(colour=pl.lit("pink")))
    with pytest.raises(tenfold.InputError, match="weight"):
        model.predict(frame.drop("weight"))
    with pytest.raises(tenfold.InputError, match="maybe"):
        tenfold.evaluate(model, frame.with_columns(two=pl.lit("maybe")))


@pytest.mark.parametrize("dtype", [pl.Int64, pl.Boolean])
def test_labels_come_back_in_the_type_they_came_in(dtype):
    frame = classes().with_columns((pl.col("y") == "yes").cast(dtype))
    predicted = tenfold.fit(frame, "y", **QUICK).model.predict(frame)
    assert predicted.dtype == frame["y"].to_numpy().dtype
    assert np.mean(predicted == frame["y"].to_numpy()) > 0.7


def test_rows_without_a_target_are_counted():
    frame = classes().with_columns(y=pl.when(pl.int_range(240) >= 40).then("y"))
    study = tenfold.fit(frame, "y", **QUICK)
    assert "missing_target" in codes(study)
    assert (study.result.rows.read, study.result.rows.train) == (240, 200)


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (classes(8), {}, "too little to learn from"),
        (classes().with_columns(y=pl.lit("no")), {}, "nothing to predict"),
        (classes(60).with_columns(y=pl.int_range(60) == 0), {}, "at least 3 separate rows"),
        (classes().select("y", one=1), {}, "No column is left"),
        (classes(), {"metric": "recall"}, "trivial model"),
        (classes(), {"metric": "rmse"}, "does not score classes"),
        (classes(), {"positive": "maybe"}, "not a class"),
        (classes(), {"models": ["xgboost"]}, "Choose from"),
        (classes(), {"test_size": 25}, "between 0 and 1"),
        (classes(), {"drop": ["y"]}, "is the target"),
        (classes(), {"test": classes()}, "would mean nothing"),
        (mixed().select("weight", "colour", y="two"), {"time_column": "colour"}, "neither dates"),
        (amounts(), {"models": ["bayes"]}, "predicts classes only"),
    ],
)
def test_bad_input_names_its_cause(frame, options, message):
    with pytest.raises(tenfold.InputError, match=message):
        tenfold.fit(frame, "y", **{**QUICK, **options})


def test_numpy_values_serve_as_options():
    study = tenfold.fit(classes(), "y", folds=np.int64(3), drop=np.array(["c", "d"]), **QUICK)
    assert "folds=3, drop=['c', 'd']" in study.result.provenance.call


def test_rows_of_one_class_can_be_evaluated(study):
    evaluation = tenfold.evaluate(study, classes(seed=1).filter(y="yes"))
    assert evaluation.summary()["metric"] == "accuracy"
    assert evaluation.test["accuracy"].value == evaluation.test["recall"].value


def test_habits_from_scikit_learn_get_a_pointer():
    with pytest.raises(tenfold.InputError, match="name of a column"):
        tenfold.fit(classes().drop("y"), classes()["y"])
    with pytest.raises(TypeError, match="no option 'random_state'"):
        tenfold.fit(classes(), "y", random_state=0)
