"""`refit` is `fit` with a model's own options."""

import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import make_scorer, median_absolute_error
from typer.testing import CliRunner

import tenfold
from tenfold.cli.main import app
from tenfold.inference.history import FitOptions
from tenfold.workflows.history.options import store_options
from tests.workflows.tables import amounts, classes, codes

QUICK = {"models": "linear", "effort": "quick"}
SAVED = Path(__file__).parents[1] / "inference" / "storage" / "saved"


def visits(seed):
    rng = np.random.default_rng(seed)
    return classes(160, seed=seed).with_columns(
        patient=np.arange(160) // 2, ward=rng.integers(1, 4, 160), share=rng.uniform(1, 2, 160)
    )


def stored(study):
    return json.loads(study.model.supervised.history.options.keywords)


def test_it_gives_the_model_that_retyping_the_options_would(tmp_path):
    options = {
        **QUICK,
        "cost": {"miss": 5, "false_alarm": 1},
        "metric": "log_loss",
        "positive": "no",
        "group": "patient",
        "weights": "share",
        "drop": np.array(["c"]),
        "kind": {"ward": "category"},
        "by": ["ward"],
        "folds": 3,
        "seed": 4,
    }
    saved = tenfold.fit(visits(0), "y", **options).save(tmp_path / "old")
    again = tenfold.refit(saved, visits(1))
    retyped = tenfold.fit(visits(1), "y", **options)
    assert again.verdict == retyped.verdict
    assert again.predictions.equals(retyped.predictions)

    changed = tenfold.refit(again, visits(2), drop="d", cost=None)
    assert "c" in changed.model.layout.names
    assert "d" not in changed.model.layout.names
    assert changed.model.supervised.costs is None
    assert changed.model.supervised.groups == ("patient",)


def test_the_command_keeps_what_is_not_typed_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed in (0, 1):
        Path(f"{seed}.csv").write_text("Export\n" + visits(seed).write_csv(separator="|"))
    fit = "fit 0.csv --target y --models linear --effort quick --shareable --seed 3 --drop c "
    fit += "--by ward --header-row 2 --separator | --out old"
    for words in (fit, "refit old 1.csv --folds 3 --by="):
        assert CliRunner().invoke(app, words.split(), catch_exceptions=False).exit_code == 0
    old, new = (
        json.loads(tenfold.load(name).supervised.history.options.keywords)
        for name in ("old", "1-refit")
    )
    del old["by"]
    assert new == {**old, "folds": 3, "task": "classification", "positive": new["positive"]}
    assert "options_not_repeated" in codes(tenfold.refit("old", visits(1)))


def test_the_positive_class_stays_when_the_other_becomes_the_rarer():
    def rows(cut):
        return classes(cut=cut).with_columns(pl.col("y").replace({"yes": "red", "no": "blue"}))

    study = tenfold.refit(tenfold.fit(rows(1.0), "y", **QUICK), rows(-1.0))
    assert study.summary()["positive"] == "red"


def test_no_path_or_code_is_stored_and_refit_says_so(tmp_path):
    for seed, name in enumerate(["secret_rows.csv", "secret_test.csv"]):
        amounts(seed=seed).write_csv(tmp_path / name)
    scorer = make_scorer(median_absolute_error, greater_is_better=False)
    models = ["linear", tenfold.Candidate("mine", tenfold.Ridge())]
    test = str(tmp_path / "secret_test.csv")
    study = tenfold.fit(
        tmp_path / "secret_rows.csv", "y", test=test, metric=scorer, models=models, effort="quick"
    )
    saved = study.save(tmp_path / "out")
    assert b"secret" not in zipfile.ZipFile(saved / "model.tenfold").read("manifest.json")
    with pytest.warns(UserWarning, match="is not repeated") as raised:
        again = tenfold.refit(saved, amounts(seed=1), test_size=0.3)
    assert ["scorer" in str(own.message) for own in raised] == [True, False]
    assert "Candidate" in str(raised[1].message)
    assert stored(again)["models"] == ["linear"]


def test_no_query_or_address_is_stored():
    given = {"target": "y", "query": "select secret", "table": "rows"}
    options = store_options(given, "postgresql://me:my.secret@127.0.0.1/db")
    assert "secret" not in repr(options)
    assert options.unstored == ("query",)


def test_a_model_file_cannot_make_refit_open_anything_else(tmp_path):
    model = tenfold.fit(amounts(), "y", **QUICK).model
    options = FitOptions(json.dumps({**QUICK, "test": str(tmp_path / "absent.csv")}))
    history = replace(model.supervised.history, options=options)
    model = replace(model, predictor=replace(model.supervised, history=history))
    assert tenfold.refit(model, amounts()).model.supervised.history.options.unstored == ()


def test_an_error_lists_the_options_that_the_user_did_not_type():
    study = tenfold.fit(amounts(), "y", drop="d", **QUICK)
    with pytest.raises(tenfold.InputError, match=r"The model's options are .*drop='d'"):
        tenfold.refit(study, amounts().drop("d"))


@pytest.mark.parametrize(
    ("model", "rows"),
    [("format-1/two-blend", "rows.csv"), ("format-2/price-linear", "format-2/rows.csv")],
)
def test_an_earlier_releases_model_says_what_is_recovered(model, rows):
    old = tenfold.load(SAVED / f"{model}.tenfold")
    with pytest.warns(UserWarning, match="Recovered from the model itself: target=.*only="):
        new = tenfold.refit(old, SAVED / rows, **QUICK).model
    assert set(new.layout.names) == set(old.layout.names)
    assert new.supervised.metric == old.supervised.metric
