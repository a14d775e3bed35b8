"""Subgroups, the course over time and doubtful labels."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import accuracy_score, roc_auc_score, root_mean_squared_error

import tenfold
from benchmarks.subgroups import alarm_rate
from tenfold.results.progress import Progress
from tests.workflows.tables import amounts, classes, flagged

DAYS = np.datetime64("2024-01-01") + np.arange(366).astype("m8[D]")


def fit(frame, **options):
    return tenfold.fit(frame, "y", **{"models": ["linear"], "effort": "quick", **options})


def regions(n_rows=900, seed=0):
    """In the north, the labels are noise."""
    rng, frame = np.random.default_rng([seed, 2]), classes(n_rows, noise=0.5, seed=seed)
    region = rng.choice(["north", "south", "east"], n_rows, p=[0.2, 0.4, 0.4])
    return frame.with_columns(
        y=np.where(region == "north", rng.choice(["yes", "no"], n_rows), frame["y"]),
        region=region,
        day=rng.choice(DAYS, n_rows),
        pay=pl.Series([f"${pay:,.0f}" for pay in rng.uniform(0, 50_000, n_rows)]),
        w=rng.integers(1, 6, n_rows),
    )


def test_subgroups_have_weighted_scores_and_the_verdict_names_the_worse():
    frame = regions()
    study = fit(frame, by=["Region", "pay"], drop=["region", "day"], weights="w")
    by, rows = study.summary()["by"], study.predictions.hstack(frame.select("region", "w"))
    assert sorted(by["region"]) == ["east", "north", "south"]
    for (level,), own in rows.group_by("region"):
        found = by["region"][level]
        area = roc_auc_score(own["actual"], own["probability_yes"], sample_weight=own["w"])
        right = accuracy_score(own["actual"], own["prediction"], sample_weight=own["w"])
        assert found["rows"] == len(own)
        assert found["scores"]["roc_auc"]["value"] == pytest.approx(area)
        assert found["scores"]["accuracy"]["value"] == pytest.approx(right)
        assert found["scores"]["roc_auc"]["low"] < area < found["scores"]["roc_auc"]["high"]
        assert found["clearly_worse"] == (level == "north")
    assert "clearly worse where 'region' is 'north'" in study.verdict
    assert flagged(study, "weak_subgroup") == {"region"}
    assert study.report().count("clearly worse where") == 1


@pytest.mark.parametrize("run", ["test", "evaluate"])
def test_other_rows_are_scored_by_columns_that_the_model_lacks(run):
    train, new = regions(300), regions(900, seed=1)
    new = new.with_columns(pl.col("region").replace("east", "west"), pl.col("day").cast(pl.String))
    by, only = ["region", "day", "pay"], "a,b,region"
    if run == "test":
        outcome = fit(train, only=only, test=new, by=by)
    else:
        outcome = tenfold.evaluate(fit(train, only=only), new, by=by)
    found = {
        name: {level: own["rows"] for level, own in levels.items()}
        for name, levels in outcome.summary()["by"].items()
    }
    assert found["region"] == dict(new["region"].value_counts().iter_rows())
    assert found["day"] == dict(new["day"].str.slice(0, 7).value_counts().iter_rows())
    pay = new["pay"].str.replace_all("[$,]", "").cast(float)
    first, *_, last = found["pay"]
    assert (
        found["pay"][first] == (pay < float(first.removeprefix("under $").replace(",", ""))).sum()
    )
    assert last.endswith(",000 or more")
    assert sum(found["pay"].values()) == 900
    assert "where 'region' is 'north'" in outcome.verdict


def test_ties_gaps_and_few_numbers_make_sensible_subgroups():
    rng = np.random.default_rng(0)
    frame = amounts(400).with_columns(
        debt=np.where(rng.random(400) < 0.9, 0, rng.integers(1, 900, 400)),
        floor=pl.Series(rng.choice([1, 2, 10, np.nan], 400), nan_to_null=True),
    )
    study = fit(frame, by=["debt", "floor"], only="a,b")
    by, rows = study.summary()["by"], study.predictions.filter(frame["debt"] == 0)
    assert list(by["floor"]) == ["1", "2", "10", "(missing)"]
    assert list(by["debt"]) == ["under 1", "1 or more"]
    expected = root_mean_squared_error(rows["actual"], rows["prediction"])
    assert by["debt"]["under 1"]["scores"]["rmse"]["value"] == pytest.approx(expected)


@pytest.mark.parametrize("values", [np.arange(3000), [f"c{n % 1500}x" for n in range(3000)]])
def test_a_column_of_thousands_of_names_is_refused_before_any_work(values):
    class Stages(Progress):
        def stage(self, title, total=None):
            assert title == "Reading"

    frame = classes(3000).with_columns(customer=pl.Series(values))
    with pytest.raises(tenfold.InputError, match=r"by='customer' has \d,\d00 different.*Choose"):
        fit(frame, by="customer", progress=Stages())


@pytest.mark.parametrize("metric", ["roc_auc", "accuracy", "rmse"])
def test_equal_subgroups_are_seldom_called_worse(metric):
    assert alarm_rate(metric, n_rows=600, n_levels=12, n_tables=20) <= 0.1


def test_a_shareable_report_names_no_rare_level_and_lists_no_row():
    frame = regions(300)
    frame[7, "region"] = "Zanzibar"
    new = regions(300, seed=1)
    new[7, "region"] = "Zanzibar City"
    for options in ({}, {"test": new}):
        study = fit(frame, by="region", shareable=True, **options)
        assert study.summary()["by"]["region"]["(rare values)"]["rows"] == 1
        assert "Zanzibar" not in study.report() + str(study.summary())
        assert not study.assessment.doubtful + study.assessment.mistakes


def test_the_timeline_has_weighted_means_of_each_period():
    frame = regions().drop("pay")
    study = fit(frame, weights="w", split="random")
    line, rows = study.assessment.timeline, study.predictions.hstack(frame.select("day", "w"))
    means = (
        rows.group_by(pl.col("day").dt.truncate("1w"))
        .agg(
            (pl.col("actual") == "yes").dot("w") / pl.sum("w"),
            pl.col("probability_yes").dot("w") / pl.sum("w"),
        )
        .filter(pl.col("day").dt.epoch("s").is_in(line.starts.astype(int).tolist()))
        .sort("day")
    )
    assert (line.column, line.period) == ("day", "week")
    assert len(means) >= 52
    np.testing.assert_allclose([line.actual, line.predicted], means.drop("day").to_numpy().T)
    assert ">2024-03</text>" in study.report()
    assert fit(frame, drop="day").assessment.timeline is None


def test_flipped_labels_are_listed_by_row_and_copied_name():
    frame = classes(1200, noise=0.1).with_columns(id=pl.format("P-{}", pl.int_range(1, 1201)))
    flipped = np.flatnonzero((frame["a"] + frame["b"]).abs().to_numpy() > 1.5)[:12]
    frame[flipped, "y"] = frame["y"][flipped].replace({"yes": "no", "no": "yes"})
    study = fit(frame, copy="id")
    doubtful = study.assessment.doubtful
    assert {mistake.row for mistake in doubtful[:12]} == set(flipped + 1)
    assert study.assessment.n_doubtful < 16
    assert all(mistake.cells["id"] == f"P-{mistake.row}" for mistake in doubtful)
    assert f"P-{flipped[0] + 1}<" in study.report().partition("Likely wrong labels")[2]


def test_a_rare_class_that_the_inputs_hardly_tell_is_not_doubted():
    assert fit(classes(2000, noise=8, cut=15)).assessment.n_doubtful == 0


def test_the_commands_print_subgroups_and_never_import_matplotlib(tmp_path):
    regions().write_csv(tmp_path / "rows.csv")
    script = """
import sys
from tenfold.cli.main import main
for line in ("fit rows.csv --target y --models linear --out m", "evaluate m rows.csv"):
    sys.argv = ["tenfold", *line.split(), "--by", "region"]
    try:
        main()
    except SystemExit as end:
        assert not end.code
assert "matplotlib" not in sys.modules
"""
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    marked = [line for line in done.stdout.splitlines() if line.rstrip().endswith("clearly worse")]
    assert [line.split()[0] for line in marked] == ["north", "north"]
    assert "--unsure-below" in (tmp_path / "m" / "report.html").read_text(encoding="utf-8")
