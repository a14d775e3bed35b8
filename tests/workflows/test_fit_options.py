"""Weights, costs, the user's own models and metrics, and what must stay private."""

import json
import re
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.metrics import fbeta_score, make_scorer, roc_auc_score

import tenfold
from tests.workflows.tables import amounts, classes, codes, mixed, numbers

QUICK = {"models": ["linear"], "effort": "quick"}


def fit(frame, **options):
    return tenfold.fit(frame, "y", **{**QUICK, **options})


def test_predictions_name_their_rows_and_give_the_test_score(tmp_path):
    frame = classes(1200).with_columns(id=pl.format("c{}", pl.int_range(1200)))
    study = fit(frame, copy="id")
    study.save(tmp_path)
    written = pl.read_csv(tmp_path / "predictions.csv")
    assert written.columns == [
        "row",
        "id",
        "part",
        "actual",
        *study.model.predict_frame(frame).columns,
    ]
    assert written.select("id", y="actual").equals(frame.select("id", "y"))
    test = written.filter(part="test")
    assert roc_auc_score(test["actual"], test["probability_yes"]) == pytest.approx(
        study.test["roc_auc"].value
    )
    assert all(m.cells["id"] == f"c{m.row - 1}" for m in study.assessment.mistakes)
    assert study.summary() == json.loads((tmp_path / "summary.json").read_text())
    assert tenfold.evaluate(study, frame, copy="id").predictions.columns == written.columns


@pytest.mark.parametrize("family", ["linear", "tree", "svm", "forest", "boosting"])
def test_weights_count_in_learning_and_in_the_scores(family):
    frame, is_heavy = amounts(1200, noise=0.3), np.arange(1200) % 2 == 0
    frame = frame.with_columns(w=np.where(is_heavy, 1000, 1), y=frame["y"] + 10 * ~is_heavy)
    study = fit(frame, weights="w", models=[family])
    assert np.mean(study.model.predict(frame)) == pytest.approx(50, abs=1.5)
    test = study.predictions.filter(part="test")
    errors, weights = (test["actual"] - test["prediction"]) ** 2, frame["w"][test["row"] - 1]
    assert study.test["rmse"].value == pytest.approx(np.average(errors, weights=weights) ** 0.5)
    assert "w" not in [column.name for column in study.model.columns]
    assert tenfold.evaluate(study, frame, weights="w").test["rmse"].value < 2.5


def test_a_wild_row_is_blamed_by_its_weight():
    frame = amounts().with_columns(w=1.0)
    frame[7, "y"] = 100.0
    assert "Row 8 alone makes" in fit(frame, weights="w").verdict
    frame[7, "w"] = 0.001
    assert "alone makes" not in fit(frame, weights="w").verdict


def test_an_index_column_that_reading_skips_may_still_be_dropped(tmp_path):
    pd.DataFrame(amounts().to_dict(as_series=False)).to_csv(tmp_path / "rows.csv")
    assert fit(tmp_path / "rows.csv", drop="column_1").test == fit(amounts()).test


def test_costs_set_the_threshold():
    study = fit(classes(3000, cut=1.5), cost="miss=500,false_alarm=50")
    cost, test = study.summary()["cost"], study.predictions.filter(part="test")
    assert cost["threshold"] == pytest.approx(50 / 550, abs=0.03)
    missed, alarms = (
        test.filter(actual=a, prediction=b).height for a, b in (("yes", "no"), ("no", "yes"))
    )
    assert cost["per_row"] == pytest.approx((500 * missed + 50 * alarms) / test.height)
    assert cost["act_on_all"] == pytest.approx(50 * (test["actual"] == "no").mean())
    assert cost["per_row"] < min(cost["act_on_all"], cost["act_on_none"])
    other = tenfold.evaluate(study, classes(seed=1), cost={"miss": 1, "false_alarm": 3})
    assert other.summary()["threshold"] == 0.75


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (classes(), {"weights": "a"}, "weights='a' is negative in row"),
        (classes().with_columns(w=pl.when(pl.col("a") > 0).then(1)), {"weights": "w"}, "missing"),
        (mixed().select("weight", y="three"), {"cost": "miss=1,false_alarm=2"}, "two classes"),
        (classes(), {"cost": "miss=1"}, "each kind of mistake"),
        (classes(), {"cost": {"miss": -1, "false_alarm": 1}}, "above 0"),
        (classes(), {"split": "time"}, "auto or random"),
        (classes(), {"models": [tenfold.Ridge()]}, "needs a scikit-learn classifier"),
        (
            amounts(),
            {"models": [tenfold.Candidate("r", tenfold.Ridge(), {"C": [1]})]},
            "grid of 'r'",
        ),
        (classes(), {"drop": "y"}, "out of drop= and include="),
    ],
)
def test_a_bad_option_names_its_cause(frame, options, message):
    with pytest.raises(tenfold.InputError, match=message):
        fit(frame, **options)


def test_a_foreign_winner_predicts_and_says_what_cannot_be_saved(tmp_path):
    frame = numbers(400).with_columns(y=pl.col("a") ** 2 + pl.col("b") * pl.col("c") > 0.5)
    mine = tenfold.Candidate("mine", QuadraticDiscriminantAnalysis(), {"reg_param": [0, 0.9]})
    study = fit(frame, models=["bayes", mine])
    assert study.leaderboard.select("model", "settings_tried").row(0) == ("mine", 2)
    assert np.mean(study.model.predict(frame) == frame["y"].to_numpy()) > 0.8
    assert "not_saved" in codes(study)
    with pytest.warns(UserWarning, match="everything but the model"):
        study.save(tmp_path / "out")
    assert {path.name for path in (tmp_path / "out").iterdir()} == {
        "report.html",
        "summary.json",
        "predictions.csv",
    }
    with pytest.raises(tenfold.InputError, match="runs no code"):
        study.model.save(tmp_path / "model")


def test_one_of_our_estimators_can_be_entered_and_saved(tmp_path):
    fit(amounts(), models=[tenfold.Lasso(0.01)]).save(tmp_path)
    assert tenfold.evaluate(tmp_path, amounts(seed=1)).test["rmse"].value < 1.2


def test_any_scorer_is_a_metric():
    study = fit(classes(), metric=make_scorer(fbeta_score, beta=2, pos_label="yes"))
    expected = fbeta_score(
        study.predictions["actual"], study.predictions["prediction"], beta=2, pos_label="yes"
    )
    assert study.test[study.assessment.metric].value == pytest.approx(expected)


def test_columns_may_be_named_by_numbers_and_output_set_to_pandas():
    frame = pd.DataFrame(amounts().to_numpy())
    plain = tenfold.fit(frame, 4, drop=[1], copy=[2], **QUICK)
    assert [column.name for column in plain.model.columns] == ["0", "2", "3"]
    with sklearn.config_context(transform_output="pandas"):
        assert tenfold.fit(frame, 4, only=[0, 2, 3], **QUICK).test == plain.test


def saved_text(folder):
    with zipfile.ZipFile(folder / "model.tenfold") as archive:
        model = b"".join(map(archive.read, archive.namelist()))
    return model, b"".join((folder / name).read_bytes() for name in ("report.html", "summary.json"))


def private_table():
    frame = mixed(150)
    own = pl.Series([f"zq{chr(97 + k % 26)}{chr(97 + k // 26)}xv" for k in range(150)])
    return frame.select(
        weight=pl.when(pl.int_range(150) == 3).then(987654.321).otherwise("weight"),
        note=pl.col("note") + " says " + own,
        colour=pl.when(pl.int_range(150) < 9).then(own).otherwise("colour"),
        ssn=pl.when(pl.int_range(150) == 5)
        .then(pl.lit("zqkeptxv"))
        .otherwise(pl.int_range(150) * 7 + 50_000_000),
        y=pl.col("price").log(),
    )


@pytest.mark.parametrize("family", ["linear", "bayes", "tree", "knn", "svm", "boosting"])
def test_no_word_or_level_of_one_row_is_saved(family, tmp_path):
    frame = private_table().with_columns(y=pl.col("y") > 0)
    fit(frame, models=[family], drop="ssn").save(tmp_path)
    model, report = saved_text(tmp_path)
    assert b"angry" in model
    assert not re.search(rb"zq[a-z]+xv", model)
    assert not re.search(rb"zqkeptxv|50,?000,?\d\d\d", report)


def test_a_shareable_model_and_report_hold_no_cell(tmp_path):
    frame = private_table()
    study = fit(frame, models=(), shareable=True)
    study.save(tmp_path)
    assert not study.summary()["holds_rows"]
    assert study.assessment.beats_baseline
    saved = b"".join(saved_text(tmp_path))
    assert not re.search(rb"zq[a-z]+xv|987,?654", saved)
    for cell in [*frame["weight"], *frame["y"]]:
        assert np.float64(cell).tobytes() not in saved
        assert repr(cell).encode() not in saved
