import json
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import mutual_info_score

import tenfold
from tenfold.workflows.unsupervised import ranking, relations
from tests.support import r_values


def test_iris_has_rs_correlations_and_boxes(iris, tmp_path):
    expected = r_values()["iris"]

    found = tenfold.explore(iris, target="species", quantiles="0.1,0.99")

    saved = json.loads((found.save(tmp_path / "out") / "summary.json").read_text("utf-8"))
    assert_allclose(saved["correlations"]["matrix"], expected["correlation"])
    assert saved["columns"][1]["quantiles"] == pytest.approx({"0.1": 2.5, "0.99": 4.151})
    assert saved["target"]["classes"] == dict.fromkeys(expected["classes"], 50)
    assert (found.pairs[0].first, found.pairs[0].second) == ("Petal.Length", "Petal.Width")
    assert found.repeated_rows.examples == [(143, 102)]
    links = {link.column: link for link in found.target.ranking}
    assert list(links)[2:] == ["Sepal.Length", "Sepal.Width"]
    for name, box in expected["boxplot_petal_length_by_class"].items():
        assert_allclose(links["Petal.Length"].boxes[name].stats, box["stats"])


def test_dots_keep_their_class_when_an_ordered_level_never_occurs(iris):
    order = {"species": ["virginica", "unseen", "setosa", "versicolor"]}

    found = tenfold.explore(iris, target="species", order=order)

    labels = np.array(list(found.target.classes))[found.sample["species"].astype(int)]
    assert labels.tolist() == iris["species"].to_list()


def test_correlations_use_the_rows_that_have_both_values(monkeypatch):
    monkeypatch.setattr(relations, "_BLOCK_CELLS", 1)
    rng = np.random.default_rng(0)
    values = rng.normal(size=(3000, 5)) + rng.normal(size=(3000, 1))
    values[:, :3][rng.random((3000, 3)) < 0.3] = np.nan
    values[values[:, 4] > 0, 0] = np.nan

    found = tenfold.explore(pl.DataFrame(values * [1, 1e-9, 1, 1e9, 1] + [0, 0, 1e7, 0, 0]))

    assert_allclose(found.correlations, pd.DataFrame(values).corr(), atol=1e-8)


def test_near_duplicate_columns_of_every_kind_are_found():
    rng = np.random.default_rng(0)
    celsius, grade = rng.normal(size=400), rng.integers(0, 4, 400)
    notes = [f"the parcel weighs {weight:.5f} kilos in all" for weight in rng.random(400)]
    frame = pl.DataFrame(
        {
            "celsius": celsius,
            "fahrenheit": (celsius * 1.8 + 32).round(1),
            "grade": grade,
            "letter": np.array(list("dacb"))[grade],
            "note": notes,
            "copy": [*notes[:-1], "one of them differs from it"],
            "rare": np.where(np.arange(400) == 3, "y", "n"),
            "also rare": np.where(np.arange(400) == 9, "y", "n"),
        }
    )

    twins = {(t.first, t.second) for t in tenfold.explore(frame).near_duplicates}

    assert twins == {("celsius", "fahrenheit"), ("grade", "letter"), ("note", "copy")}


@pytest.mark.parametrize("as_number", [False, True], ids=["classes", "number"])
def test_columns_of_every_kind_are_ranked_and_noise_comes_last(as_number):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 600)
    hint = np.where(rng.random(600) < 0.9, y, 1 - y)
    frame = pl.DataFrame(
        {
            "curved": rng.choice([-1, 1], 600) * (hint + rng.random(600)),
            "mostly zero": hint * (rng.random(600) < 0.4) * rng.random(600),
            "level": np.array(["a", "b"])[hint],
            "day": [
                date(2020, 1, 1) + timedelta(int(d)) for d in 90 * hint + rng.integers(0, 90, 600)
            ],
            "text": [f"it was a {('bad', 'good')[h]} day number {i}" for i, h in enumerate(hint)],
            "noise": rng.normal(size=600),
            "many levels": [f"town {n}" for n in rng.integers(0, 60, 600)],
            "y": y + rng.normal(size=600) / 10 if as_number else np.array(["no", "yes"])[y],
        }
    )

    found = tenfold.explore(frame, target="y")

    assert {link.column for link in found.target.ranking if link.strength < 0.05} == {
        "noise",
        "many levels",
    }
    assert "What goes with y" in found.report()


def test_the_strength_is_mutual_information_once_there_are_many_rows():
    rng = np.random.default_rng(0)
    classes = rng.integers(0, 3, 100_000)
    groups = classes + rng.integers(0, 3, len(classes))

    share = mutual_info_score(groups, classes) / mutual_info_score(classes, classes)

    assert ranking.uncertainty_removed(groups, classes) == pytest.approx(share, abs=1e-4)


def test_a_target_brings_the_checks_of_fit_and_costs_no_row():
    rng = np.random.default_rng(0)
    y = np.where(np.arange(300) % 10, "stay", "leave")
    frame = pl.DataFrame({"x": rng.normal(size=300), "letter": np.char.upper(y), "y": y})
    frame[0, "y"] = frame[5, "y"] = None

    found = tenfold.explore(frame, target="y")

    assert {"target_leak", "class_imbalance", "missing_target"} <= {f.code for f in found.findings}
    assert found.summaries["x"].count == 300
    assert found.target.classes == {"leave": 29, "stay": 269}
    assert found.target.ranking[0].shares["LEAVE"] == {"leave": 1, "stay": 0}


def test_years_are_written_as_years():
    page = tenfold.explore(pl.DataFrame({"built": 1990 + np.arange(60) % 20})).report()

    assert ">2009<" in page
    assert "2,009" not in page


def test_a_wide_table_gets_a_short_report_and_a_sampled_picture_says_so():
    wide = tenfold.explore(pl.DataFrame(np.random.default_rng(0).normal(size=(700, 400))))

    page = wide.report()

    assert len(wide.summary()["columns"]) == 400
    assert page.count("<svg") < 40
    assert "a random 600 of 700 rows" in page


@pytest.mark.parametrize(
    "columns",
    [
        {"x": [2.5]},
        {"x": [None, None], "y": ["a", "a"]},
        {"x": [1e300, -1e300, 5.0], "y": [1e-300, 0.0, 3e-300], "z": [1.0, None, None]},
    ],
    ids=["one row", "nothing varies", "extremes"],
)
@pytest.mark.filterwarnings("error")
def test_a_degenerate_table_still_gets_a_report(columns, tmp_path):
    folder = tenfold.explore(pl.DataFrame(columns)).save(tmp_path / "out")

    saved = json.loads((folder / "summary.json").read_text("utf-8"), parse_constant=pytest.fail)
    assert [column["name"] for column in saved["columns"]] == list(columns)


@pytest.mark.parametrize("quantiles", ["10,90", "low", [-0.1]])
def test_bad_quantiles_are_refused_with_an_example(iris, quantiles):
    with pytest.raises(tenfold.InputError, match=r"such as 0\.1,0\.99"):
        tenfold.explore(iris, quantiles=quantiles)


def test_rows_without_a_target_are_described_from_one_reading(piped):
    rows = pl.DataFrame({"x": [1.5, 2.5, 4.0, 8.0], "y": ["a", None, "b", "a"]})
    found = tenfold.explore(piped(rows), target="y")
    assert (found.summaries["x"].mean, found.target.classes) == (4.0, {"a": 2, "b": 1})
