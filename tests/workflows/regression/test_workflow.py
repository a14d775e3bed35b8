"""What `effects` does with a raw table, says about it, and writes."""

import json
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit
from typer.testing import CliRunner

import tenfold
from tenfold.cli.main import app

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def births():
    rng = np.random.default_rng(0)
    smoker, age = rng.random(500) < 0.35, rng.normal(28, 6, 500).round()
    low = rng.random(500) < expit(-1.2 + smoker)
    columns = {
        "mother_id": [f"ZQX{i}" for i in range(500)],
        "smoker": np.where(smoker, "yes", "no"),
        "age": age,
        "size": rng.choice(["S", "M", "L"], 500, p=[0.2, 0.5, 0.3]),
        "note": [f"seen on visit {i} by the usual staff" for i in range(500)],
        "low": np.where(low, "yes", "no"),
    }
    return pl.DataFrame(columns)


def codes(found):
    return {finding.code: finding for finding in found.findings}


def test_the_command_writes_a_report_a_summary_and_a_table(births, tmp_path):
    births.write_csv(tmp_path / "births.csv")
    options = ["--target", "low", "--reference", "size=L", "--out", str(tmp_path / "out")]

    result = CliRunner().invoke(app, ["effects", str(tmp_path / "births.csv"), *options])

    files = {file.name: file.read_text("utf-8") for file in (tmp_path / "out").iterdir()}
    assert set(files) == {"report.html", "summary.json", "effects.csv"}
    terms = json.loads(files["summary.json"], parse_constant=pytest.fail)["terms"]
    assert [(t["column"], t["level"]) for t in terms if t["estimate"] is None] == [
        ("smoker", "no"),
        ("size", "L"),
    ]
    assert terms[0]["column"] is None
    table, smoking = pl.read_csv(tmp_path / "out" / "effects.csv"), terms[2]
    assert table["ratio"].to_list() == [term["ratio"] for term in terms]
    assert table["formatted"][2] == "{ratio:.2f} ({ratio_low:.2f} to {ratio_high:.2f})".format(
        **smoking
    )
    sentence = (
        f"smoker = yes rather than no is associated with {smoking['ratio']:.2f} times the odds"
    )
    assert sentence in result.stdout
    assert sentence in files["report.html"]
    assert "--reference size=L" in files["report.html"]
    assert "ZQX" not in result.output + "".join(files.values())


def test_the_summary_is_what_the_file_holds(births, tmp_path):
    found = tenfold.effects(births, "low")

    assert found.findings
    assert found.summary() == json.loads((found.save(tmp_path) / "summary.json").read_text("utf-8"))


def test_text_and_identifiers_are_left_out_with_a_way_forward(births):
    found = tenfold.effects(births, "low", copy="mother_id")

    assert [use.name for use in found.columns if not use.used] == ["mother_id", "note"]
    assert "kind={'note': 'category'}" in codes(found)["text_column"].message
    assert "(ZQX" in found.report()


def test_the_reference_is_the_commonest_level_or_the_lowest(births):
    def reference(**options):
        return tenfold.effects(births, "low", **options).term("size", "L").reference

    assert reference() == "M"
    assert reference(order={"size": ["S", "M", "L"]}) == "S"


def test_the_other_positive_class_inverts_the_odds(births):
    yes, no = (tenfold.effects(births, "low", positive=p).term("age").ratio for p in (None, "no"))

    assert yes * no == pytest.approx(1)


def test_rows_left_out_are_counted_by_column_and_keep_the_others_numbers(births):
    births[list(range(90)), "age"] = None
    births[[0, 100], "low"] = None
    births[300, "age"] = 900.0
    births = births.with_columns(rare=pl.Series([1.5, 2.5] * 20 + [None] * 460))

    found = tenfold.effects(births, "age")

    assert (found.rows_read, found.rows, found.missing) == (500, 409, {"age": 90, "low": 2})
    assert codes(found)["missing_values"].serious
    assert codes(found)["mostly_missing"].columns == ("rare",)
    assert found.diagnostics.names[0] == "301"


def test_a_few_whole_numbers_are_an_amount_and_counts_get_a_hint():
    rng = np.random.default_rng(0)

    found = tenfold.effects(pl.DataFrame({"x": rng.random(300), "n": rng.poisson(0.8, 300)}), "n")

    assert found.family == "gaussian"
    assert "family='poisson'" in codes(found)["count_target"].message


@pytest.mark.parametrize(("name", "shared"), [("subject", 1.5), ("clinic_id", 0.3)])
def test_repeated_entities_are_noticed_and_get_clustered_errors(name, shared):
    rng = np.random.default_rng(0)
    entity = np.arange(600) // 10
    y = shared * rng.normal(size=60)[entity] + rng.normal(size=600)
    frame = pl.DataFrame({name: 101 + entity, "treated": entity % 2, "x": rng.random(600), "y": y})

    found = tenfold.effects(frame, "y")

    assert (found.errors, found.group, found.n_groups) == ("clustered", name, 60)
    assert found.terms == tenfold.effects(frame, "y", group=name).terms
    assert tenfold.effects(frame, "y", drop=name).group == name
    assert tenfold.effects(frame, "y", include=name).group is None


def test_a_dose_that_repeats_is_no_entity_however_well_it_fixes_the_target():
    dose = np.arange(300) % 30
    y = 2 * dose + np.random.default_rng(0).normal(size=300) / 100

    found = tenfold.effects(pl.DataFrame({"level": dose, "odd": np.arange(300) % 7, "y": y}), "y")

    assert found.term("level").estimate == pytest.approx(2, abs=0.001)


def test_every_kind_of_column_has_terms_in_its_own_units():
    rng = np.random.default_rng(0)
    days, kilos, minutes, hour = (rng.integers(1, top, 400) for top in (2000, 99, 59, 24))
    names = np.array(["bar", "gym", "pool", "spa", "wifi", "sauna", "lift", "garden"])
    tags = [rng.choice(names, rng.integers(2, 5), replace=False) for _ in range(400)]
    pool = np.array(["pool" in some for some in tags])
    columns = {
        "day": [str(date(2018, 1, 1) + timedelta(int(n))) for n in days],
        "load": [f"{n} kg" for n in kilos],
        "took": [f"0:{n:02}:{30 * (n == 7):02}" for n in minutes],
        "at": [f"{n:02}:15" for n in hour],
        "has": [";".join(some) for some in tags],
        "y": days / 365.25
        + 2 * kilos
        + 3 * (minutes + (minutes == 7) / 2)
        + 4 * (hour < 6)
        + 5 * pool
        + rng.normal(size=400) / 100,
    }

    found = tenfold.effects(pl.DataFrame(columns), "y")

    terms = [found.term(name) for name in ("day", "load", "took")]
    assert [term.unit for term in terms] == ["year", "kg", "minute"]
    terms += [found.term("at", "00:00–06:00"), found.term("has", "pool")]
    assert [term.estimate for term in terms] == pytest.approx([1, 2, 3, 4, 5], abs=0.01)
    assert "Each 10 kg more in load" in found.verdict[0]


@pytest.mark.parametrize(("spread", "step", "per"), [(2e4, 1e4, "10,000"), (0.002, 1e-3, "0.001")])
def test_a_ratio_in_awkward_units_is_shown_for_a_round_step(spread, step, per, tmp_path):
    rng = np.random.default_rng(0)
    z, age = rng.normal(size=600), rng.integers(20, 70, 600)
    frame = pl.DataFrame({"x": spread * (5 + z), "age": age, "y": rng.random(600) < expit(z)})
    frame.write_csv(tmp_path / "rows.csv")
    options = ["--target", "y", "--out", str(tmp_path / "out")]

    printed = CliRunner().invoke(app, ["effects", str(tmp_path / "rows.csv"), *options]).stdout

    _, x, age = pl.read_csv(tmp_path / "out" / "effects.csv").to_dicts()
    assert x["estimate"] == pytest.approx(1 / spread, rel=0.2)
    size, low, high = (f"{np.exp(step * x[name]):.2f}" for name in ("estimate", "low", "high"))
    assert x["formatted"] == f"{size} ({low} to {high}) per {per}"
    assert float(age["formatted"].split()[0]) == pytest.approx(age["ratio"], abs=1e-3)
    assert f"x, per {per} {size} " in " ".join(printed.split())
    assert f">per {per}</span>" in (tmp_path / "out" / "report.html").read_text("utf-8")


def test_noise_is_not_announced_as_a_discovery():
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(300, 41)))

    assert "chance alone could give" in tenfold.effects(frame, "column_0").verdict[-1]
    assert "No input has a clear" in tenfold.effects(frame[:, :2], "column_0").verdict[0]


def test_a_target_that_follows_from_the_inputs_is_pointed_out():
    x = np.random.default_rng(0).normal(size=(30, 2))

    found = tenfold.effects(pl.DataFrame(x).with_columns(y=x.sum(axis=1)), "y")

    assert list(codes(found)) == ["exact_fit"]
    assert "How to repeat this" in found.report()


def test_columns_may_be_named_by_integers():
    frame = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, size=(60, 5)))

    found = tenfold.effects(frame, 0, weights=1, drop=[2], interaction=[(3, 4)])

    assert [term.column for term in found.terms] == [None, "3", "4", "3:4"]


def test_users_text_stays_text(tmp_path):
    rng = np.random.default_rng(0)
    name, levels = "<img src=x> $a^$", np.array(["=1+1", "</svg><img>$_{$"])
    arm = np.arange(90) % 3 > 0
    frame = pl.DataFrame({name: levels[1 * arm], "=y": arm + rng.normal(size=90)})

    with pytest.warns(UserWarning, match="apostrophe"):
        folder = tenfold.effects(frame, "=y").save(tmp_path / "out")

    assert "<img" not in (folder / "report.html").read_text("utf-8")
    assert "'=1+1" in pl.read_csv(folder / "effects.csv")["level"]


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"target": "size"}, "one class against the rest"),
        ({"target": "mother_id"}, "500 different values"),
        ({"target": "age", "family": "binomial"}, "needs two classes"),
        ({"target": "age", "positive": 3}, "Leave it out"),
        ({"target": "gain", "family": "poisson"}, "family='gaussian'"),
        ({"family": "gamma"}, "gaussian, binomial, poisson"),
        ({"family": "binomial", "exposure": "age"}, "needs family='poisson'"),
        ({"include": "mother_id"}, r"too many for 500 usable rows.*'mother_id' \(499\).*only="),
        ({"only": ["note", "age"]}, "free text"),
        ({"level": 95}, "such as 0.95"),
        ({"reference": {"size": "XL"}}, "one of 'L', 'M', 'S'"),
        ({"reference": {"age": 30}}, "kind={'age': 'category'}"),
        ({"interaction": "age"}, "two columns"),
        ({"interaction": "age:low"}, "not an input"),
        ({"weights": "gain"}, "'gain'"),
        ({"weights": "size"}, "'size'"),
        ({"exposure": "gain"}, "'gain'"),
        ({"group": "low"}, "cannot be the target"),
        ({"group": "size", "errors": "classical"}, "Leave out errors="),
    ],
)
def test_bad_input_is_refused_with_the_remedy(births, options, remedy):
    with pytest.raises(tenfold.InputError, match=remedy):
        tenfold.effects(
            births.with_columns(gain=births["age"] - 30), **{"target": "low", **options}
        )
