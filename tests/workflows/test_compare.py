"""Two models on the same rows."""

import json

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import f1_score, roc_auc_score, root_mean_squared_error
from typer.testing import CliRunner

import tenfold
from tenfold.cli.main import app
from tests.workflows.tables import amounts, classes, codes

QUICK = {"models": "linear", "effort": "quick"}
NEW = classes(500, seed=1)


@pytest.fixture(scope="module")
def weak():
    cost = {"miss": 4, "false_alarm": 1}
    return tenfold.fit(classes(), "y", only="a,c", cost=cost, **QUICK).model


@pytest.fixture(scope="module")
def strong():
    return tenfold.fit(classes(), "y", positive="no", **QUICK).model


def test_models_with_other_inputs_and_positive_classes_are_judged_alike(weak, strong):
    found = tenfold.compare(weak, strong, NEW)
    summary = found.summary()
    is_case = NEW["y"].to_numpy() == "yes"
    for side, model in (("first", weak), ("second", strong)):
        acts = model.predict(NEW) == "yes"
        risks = model.predict_frame(NEW)["probability_yes"]
        assert summary[side] == pytest.approx(roc_auc_score(is_case, risks))
        assert summary["scores"]["f1"][side] == pytest.approx(f1_score(is_case, acts))
        cost = np.mean(4 * (is_case & ~acts) + (acts & ~is_case))
        assert summary["cost"][side] == pytest.approx(cost)
    assert summary["better"] == "second"
    assert found.verdict.startswith("The second model is better, by 0.1")
    assert codes(found) == {"different_terms"}

    swapped = tenfold.compare(strong, weak, NEW).summary()
    assert swapped["better"] == "first"
    assert swapped["difference"]["low"] == pytest.approx(-summary["difference"]["high"])
    assert swapped["cost"]["second"] == pytest.approx(summary["cost"]["first"])


def test_a_given_cost_sets_both_thresholds(weak, strong):
    found = tenfold.compare(weak, strong, NEW, cost="miss=1,false_alarm=3").summary()["cost"]
    is_case = NEW["y"].to_numpy() == "yes"
    acts = strong.predict_frame(NEW)["probability_yes"].to_numpy() >= 0.75
    assert found["second"] == pytest.approx(np.mean((is_case & ~acts) + 3 * (acts & ~is_case)))


def test_a_model_ties_with_itself_and_one_class_falls_back_to_accuracy(strong):
    assert tenfold.compare(strong, strong, NEW).verdict.startswith("These rows cannot tell")
    assert tenfold.compare(strong, strong, NEW.filter(y="no")).summary()["metric"] == "accuracy"


def test_only_the_model_that_learned_the_rows_is_named(weak):
    found = tenfold.compare(weak, tenfold.fit(NEW, "y", **QUICK), NEW)
    assert found.verdict.startswith("These rows look like those that the second model learned")
    assert "the first model learned" not in found.verdict


def test_other_targets_are_refused(weak):
    with pytest.raises(tenfold.InputError, match="first predicts 'y', and the second 'a'"):
        tenfold.compare(weak, tenfold.fit(classes(), "a", **QUICK), NEW)
    with pytest.raises(tenfold.InputError, match="as classes, and the other as a number"):
        tenfold.compare(weak, tenfold.fit(amounts(), "y", **QUICK), NEW)


def test_labels_are_matched_by_name_and_a_class_may_be_new(weak):
    label = pl.when(pl.col("d") > 1).then(pl.lit("Maybe")).otherwise(pl.col("y").str.to_titlecase())
    three = tenfold.fit(classes().with_columns(y=label), "y", **QUICK).model
    found = tenfold.compare(weak, three, NEW, metric="accuracy")
    is_right = pl.Series(three.predict(NEW)).str.to_lowercase() == NEW["y"]
    assert found.difference.second == pytest.approx(is_right.mean())


def test_groups_weights_and_subgroups_from_the_command_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "ab":
        rows = amounts().with_columns(y=pl.col(name) * 5 + pl.col("c"), person=np.arange(240) // 4)
        tenfold.fit(rows, "y", only=name, group="person", **QUICK).model.save(name)
    new = amounts(400, seed=1).with_columns(
        town=np.where(np.arange(400) < 320, "<north>", "south"),
        person=np.arange(400) // 4,
        share=1 + np.arange(400) % 3,
    )
    new = new.with_columns(y=5 * pl.when(town="south").then("b").otherwise("a") + pl.col("c"))
    new.write_csv("new.csv")
    result = CliRunner().invoke(
        app, ["compare", "a", "b", "new.csv", "--by", "town", "--weights", "share"]
    )
    summary = json.loads((tmp_path / "new-compare" / "summary.json").read_text())
    predicted = tenfold.load("a").predict(new)
    expected = root_mean_squared_error(new["y"], predicted, sample_weight=new["share"])
    assert summary["first"] == pytest.approx(expected)
    assert [own["better"] for own in summary["by"]["town"].values()] == ["first", "second"]
    assert "But the second is clearly better where 'town' is 'south'." in result.stdout
    report = (tmp_path / "new-compare" / "report.html").read_text(encoding="utf-8")
    assert "100 groups" in report
    assert "&lt;north&gt;" in report
    assert "tenfold compare a b new.csv" in report


def test_both_models_are_scored_from_one_reading(weak, strong, piped):
    found = tenfold.compare(weak, strong, piped(NEW))
    assert found.difference == tenfold.compare(weak, strong, NEW).difference


def test_each_model_gets_the_labels_or_the_codes_of_a_stata_file(tmp_path):
    pyreadstat = pytest.importorskip("pyreadstat")
    path = tmp_path / "survey.dta"
    rows = classes().select("y", answer=(pl.col("a") > 0).cast(pl.Float64))
    pyreadstat.write_dta(rows, path, variable_value_labels={"answer": {0: "never", 1: "often"}})
    studies = [tenfold.fit(path, "y", kind=kind, **QUICK) for kind in ({}, {"answer": "number"})]
    found = tenfold.compare(*studies, path).difference
    assert found.first == found.second > 0.6
