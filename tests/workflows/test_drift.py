"""A fresh sample raises nothing, and a changed column is named in plain words."""

import json
from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from scipy import stats
from typer.testing import CliRunner

import tenfold
from tenfold.cli.main import app
from tenfold.inference import model as model_module
from tenfold.inference.summarising import with_summaries
from tenfold.workflows.changes.chance import Comparison, rank_shift
from tests.inference.models import encoded, model_of

WORDS = np.array([f"word{rank}" for rank in range(2000)])
LOGISTIC = encoded(tenfold.LogisticRegression())


def source(n_rows, seed):
    rng = np.random.default_rng([7, seed])
    words = WORDS[rng.zipf(1.3, (n_rows, 6)) % len(WORDS)]
    return pl.DataFrame(
        {
            "age": rng.normal(40, 10, n_rows),
            "spend": np.where(rng.random(n_rows) < 0.1, np.nan, rng.lognormal(3, 1.5, n_rows)),
            "claims": rng.poisson(0.05, n_rows),
            "plan": rng.choice(["basic", "plus", "gold"], n_rows, p=[0.6, 0.3, 0.1]),
            "town": [f"town {code}" for code in rng.integers(0, 300, n_rows)],
            "joined": np.datetime64("2024-01-01") + rng.integers(0, 365, n_rows).astype("m8[D]"),
            "note": list(map(" ".join, words)),
        },
        nan_to_null=True,
    )


def trained(n_rows, seed=0):
    frame = source(n_rows, seed)
    y = np.where(frame["age"] + 5 * np.random.default_rng(seed).normal(size=n_rows) > 42, "y", "n")
    model = model_of(frame, y, LOGISTIC, kind={"town": "category", "note": "text"})
    importances = (7.0, 1.0, 0.0, 1.0, 0.5, 0.5, -0.1)
    return replace(model, predictor=replace(model.predictor, importances=importances))


@pytest.fixture(scope="module")
def model():
    return trained(2000)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_training", [30, 300, 3000])
def test_a_fresh_sample_raises_nothing_at_any_size(n_training):
    for seed in range(3):
        model = trained(n_training, seed)
        for n_new in (1, 10, 200, 10_000):
            found = tenfold.drift(model, source(n_new, 100 + seed))
            assert not found.drifted, found.verdict


def rows_in(share):
    return pl.int_range(pl.len()) < share * pl.len()


AGE, TOWN = pl.col("age"), pl.col("town")
CHANGES = {
    "'age' is higher": AGE + 3.5,
    "'age' is lower": AGE / 100,
    "'age' is more spread out": (AGE - 40) * 1.6 + 40,
    "'age' is less spread out": (AGE - 40) / 2 + 40,
    "'age' has another shape": pl.when(rows_in(0.15)).then(40.0).otherwise(AGE).alias("age"),
    "'age' is missing more often: 100% of rows": pl.lit(None, pl.Float64).alias("age"),
    "'spend' is missing less often": pl.col("spend").fill_null(strategy="backward"),
    "'claims' is higher": pl.col("claims") + rows_in(0.1),
    "'claims' is lower": pl.col("claims") - rows_in(0.05),
    "'plan' has another mix: 0% of rows are 'plus'": pl.col("plan").replace("plus", "basic"),
    "does not know in 10% of rows, such as 'Platinum'": pl.col("plan").replace("gold", "Platinum"),
    "'town' has another mix": TOWN.str.replace(r"[2-9]$", "1"),
    "'joined' is later": pl.col("joined") + timedelta(90),
    "'note' is longer": pl.col("note") + " " + pl.col("note"),
    "'note' has other words": pl.col("note").str.replace_all(r"word2\b", "wordx"),
}


@pytest.mark.parametrize("words", CHANGES)
def test_a_changed_column_alone_is_named(model, words):
    found = tenfold.drift(model, source(1000, 1).with_columns(CHANGES[words]))
    name = CHANGES[words].meta.output_name()

    assert [change.name for change in found.columns if change.drifted] == [name]
    assert words in found.columns[0].description
    assert found.columns[0].description in found.verdict


def test_a_change_too_small_to_matter_is_not_drift_however_sure():
    found = tenfold.drift(trained(20_000), source(20_000, 1).with_columns(AGE + 1.2))

    assert not found.drifted
    assert found.columns[0].size == pytest.approx(2 * stats.norm.cdf(0.06) - 1, abs=0.015)


def test_columns_are_ranked_by_importance_and_the_predictions_follow(model, monkeypatch):
    new = source(1000, 1).with_columns(AGE + 5, pl.col("claims") + 3)
    found = tenfold.drift(model, new)
    with pytest.warns(UserWarning, match="row"):
        mean = model.predict_proba(new)[:, 1].mean()

    assert [(own.name, own.importance) for own in found.columns[:2]] == [
        ("age", 0.7),
        ("claims", 0),
    ]
    assert "leans on it heavily (70%" in found.columns[0].description
    assert found.predictions.drifted
    assert f"to {mean:.0%}." in found.predictions.description
    monkeypatch.setattr(model_module, "_BATCH_CELLS", 1)
    assert tenfold.drift(model, new).verdict == found.verdict


def test_rows_of_one_unit_count_as_fewer():
    def patients(seed):
        rng = np.random.default_rng(seed)
        return pl.DataFrame(rng.normal(size=(25, 3)).repeat(40, 0) + rng.normal(size=(1000, 3)) / 9)

    plain = model_of(patients(0), patients(0)[:, 0], encoded(tenfold.Ridge()))
    grouped = with_summaries(plain, patients(0), units=np.arange(1000) // 40)

    assert tenfold.drift(plain, patients(1)).drifted
    assert not any(tenfold.drift(grouped, patients(seed)).drifted for seed in range(1, 9))


def test_weights_in_training_are_no_drift():
    frame = source(2000, 0).select("age")
    model = model_of(frame, frame["age"], encoded(tenfold.Ridge()))
    weighted = with_summaries(model, frame, np.exp(frame["age"].to_numpy() / 10))

    assert not tenfold.drift(weighted, source(2000, 1)).drifted


@pytest.mark.parametrize("command", [tenfold.cluster, tenfold.reduce])
def test_models_without_a_target_can_drift(command):
    made = command(source(600, 0).drop("note", "town"))

    assert not tenfold.drift(made, source(2000, 1)).drifted
    assert tenfold.drift(made, source(2000, 1).with_columns(AGE + 30)).columns[0].name == "age"


def test_the_tests_agree_with_scipy():
    counts = np.array([[30, 70], [10, 140]])
    ours = Comparison.of(np.array([0.3]), 100, np.array([10 / 150]), 150).evidence[0]
    assert ours**2 == pytest.approx(stats.chi2_contingency(counts, lambda_=0).statistic)

    x, y = np.split(np.random.default_rng(0).permutation(300), [100])
    shares = (np.bincount(own, minlength=300) / len(own) for own in (x, y))
    z = rank_shift(next(shares), 100, next(shares), 200)
    assert z == pytest.approx(stats.ranksums(y, x).statistic, rel=0.01)


def test_a_model_without_summaries_is_to_be_fitted_again(model):
    with pytest.raises(tenfold.InputError, match="Fit it again"):
        tenfold.drift(replace(model, summaries=None), "absent.csv")


def test_the_command_writes_a_report_and_a_summary(model, tmp_path):
    model.save(tmp_path / "model.tenfold")
    new = source(500, 1).with_columns(pl.col("plan").replace("plus", "<b>new</b>"))
    new.write_csv(tmp_path / "new.csv")
    paths = [str(tmp_path / name) for name in ("model.tenfold", "new.csv", "out")]
    run = CliRunner().invoke(app, ["drift", *paths[:2], "--out", paths[2]])
    summary = json.loads((tmp_path / "out" / "summary.json").read_text())
    page = (tmp_path / "out" / "report.html").read_text()

    assert run.stdout.startswith("1 of 7 columns has drifted in 500 new rows: 'plan'.")
    assert summary["columns"][0].keys() == {"name", "drifted", "size", "description", "importance"}
    assert [own["drifted"] for own in summary["columns"]] == [True] + [False] * 6
    assert "&lt;b&gt;new" in page
    assert "<b>new" not in page


def test_a_rare_class_that_grows_by_half_has_drifted():
    rng = np.random.default_rng(0)
    x = rng.normal(size=8_000)
    rows = pl.DataFrame({"x": x, "y": rng.random(8_000) < 1 / (1 + np.exp(4 - x))})
    model = tenfold.fit(rows, "y", models=["linear"], effort="quick").model

    assert tenfold.drift(model, rows.with_columns(x=x + 0.45)).predictions.drifted
    assert not tenfold.drift(model, rows.with_columns(x=rng.permutation(x))).predictions.drifted
