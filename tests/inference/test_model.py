"""The columns that `predict` adds when asked: reasons, order, top labels and intervals."""

import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline
from typer.testing import CliRunner

import tenfold
from tenfold.cli.main import app
from tenfold.inference import model as model_module
from tests.inference.models import coded, encoded, few_values, model_of

FRAME, Y = few_values()
LOGISTIC = encoded(tenfold.LogisticRegression())
REASON = re.compile(r"(\w+) = (.+) \(([+-][\d.e-]+)\)")


@pytest.fixture(scope="module")
def models():
    return {
        "numbers": model_of(FRAME, Y, encoded(tenfold.Ridge())),
        "two": model_of(FRAME, np.where(Y > 2, "yes", "no"), LOGISTIC),
        "four": model_of(FRAME, np.array([*"wxyz"])[np.digitize(Y, [0, 2, 5])], LOGISTIC),
        "clusters": tenfold.cluster(FRAME, k=2).model,
    }


@pytest.mark.parametrize("kind", ["numbers", "two", "four"])
def test_reasons_speak_first_for_the_answer_with_the_rows_own_values(models, kind):
    reasons = models[kind].predict_frame(FRAME[:30], reasons=3).select("^reason_.*$")
    parts = models[kind].explain(FRAME[:30]).drop("base")
    if kind == "two":
        parts = parts * pl.Series(np.where(models[kind].predict(FRAME[:30]) == "yes", 1, -1))
    if kind == "numbers":
        parts = parts * parts.sum_horizontal().sign()

    assert reasons.columns == ["reason_1", "reason_2", "reason_3"]
    for said, part, row in zip(reasons.rows(), parts.to_dicts(), FRAME.to_dicts(), strict=False):
        names, values, sizes = zip(*(REASON.fullmatch(own).groups() for own in said), strict=True)
        assert list(names) == sorted(part, key=lambda name: (part[name] < 0, -abs(part[name])))[:3]
        assert list(values) == [str(row[name] or "missing") for name in names]
        assert_allclose(np.abs(list(map(float, sizes))), [abs(part[n]) for n in names], rtol=0.05)


def test_an_unknown_level_is_named_as_typed_and_spare_reasons_are_empty(models):
    with pytest.warns(UserWarning, match="Derry"):
        (row,) = (
            models["numbers"]
            .predict_frame({**FRAME.row(0, named=True), "town": "Derry"}, reasons=5)
            .rows()
        )

    assert any(reason.startswith("town = Derry (") for reason in row[3:7])
    assert row[7] is None


@pytest.mark.parametrize(
    "pipeline",
    [
        LOGISTIC,
        encoded(tenfold.LinearSVC(), analyzer="char"),
        encoded(tenfold.KNeighborsClassifier(15, metric="cosine"), stemmer="english"),
        make_pipeline(tenfold.MixedNB()),
        coded(tenfold.RandomForestClassifier(10, random_state=0)),
    ],
    ids=["linear", "letters", "stems", "bayes", "forest"],
)
def test_a_texts_reason_names_the_words(pipeline):
    rng = np.random.default_rng(0)
    plain = ["".join(rng.choice([*"abcdhijkm"], 5)) for _ in range(25)]
    is_urgent = rng.random(300) < 0.3
    notes = [" ".join([*rng.choice(plain, 3), "Refunds!" * int(own)]) for own in is_urgent]
    frame = pl.DataFrame({"note": notes, "size": rng.integers(0, 2, 300)})
    model = model_of(frame, np.where(is_urgent, "yes", "no"), pipeline)
    reasons = model.predict_frame(frame, reasons=1)["reason_1"]
    is_caught = is_urgent & (model.predict(frame) == "yes")

    assert is_caught.sum() > 50
    assert reasons.filter(is_caught).str.contains(r'^note = "refunds".* \(\+0\.\d+\)$').all()
    assert not reasons.filter(~is_urgent).str.contains("refunds").any()
    assert model.predict_frame(frame[7:9], reasons=1)["reason_1"].equals(reasons[7:9])


@pytest.mark.parametrize("pipeline", [LOGISTIC, make_pipeline(tenfold.MixedNB())])
def test_the_lack_of_a_tag_is_a_reason(pipeline):
    tags, has = (
        np.array(["cot", "pool", "wifi", "gym"]),
        np.random.default_rng(0).random((300, 4)) < 0.5,
    )
    frame = pl.DataFrame({"extras": [";".join(["bed", *tags[own]]) for own in has]})
    model = model_of(frame, np.where(has[:, 1], "yes", "no"), pipeline, kind={"extras": "tags"})
    reasons = model.predict_frame(frame, reasons=1)["reason_1"]

    assert reasons.filter(has[:, 1]).str.starts_with('extras = "pool" (+').all()
    assert reasons.filter(~has[:, 1]).str.starts_with('extras = no "pool" (-').all()


@pytest.mark.parametrize(("kind", "by"), [("numbers", "prediction"), ("two", "probability_yes")])
def test_sorting_goes_across_batches_and_keeps_ties_in_order(models, kind, by, monkeypatch):
    plain = models[kind].predict_frame(FRAME, copy=["town"]).with_row_index("row", 1)
    monkeypatch.setattr(model_module, "_BATCH_CELLS", 1)
    batches = list(models[kind].predict_batches(FRAME, copy=["town"], sort=True))

    assert len(batches) == 2
    assert pl.concat(batches).equals(plain.sort(by, descending=True, maintain_order=True))


def test_top_labels_and_unsure_rows(models):
    chances = models["four"].predict_proba(FRAME)
    routed = models["four"].predict_frame(FRAME, top=2, unsure_below=0.6)

    assert routed.columns == ["prediction", "label_1", "probability_1", "label_2", "probability_2"]
    assert_allclose(routed["probability_2"], np.sort(chances)[:, -2])
    assert routed["label_2"].to_list() == ["wxyz"[i] for i in np.argsort(chances)[:, -2]]
    assert 0 < routed["prediction"].null_count() < FRAME.height
    assert (routed["prediction"].is_null() == pl.Series(chances.max(axis=1) < 0.6)).all()


@pytest.mark.parametrize(("level", "percent"), [(0.8, "80"), (0.975, "97.5"), (0.57, "57")])
def test_an_interval_at_any_level(models, level, percent):
    answers = models["numbers"].predict_frame(FRAME, level=level)

    assert answers.columns == ["prediction", f"low_{percent}", f"high_{percent}"]
    assert_allclose(answers[:, 2] - answers[:, 1], 2 * level)


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("two", {"reasons": 0}, "reasons= is a count"),
        ("two", {"reasons": 2.5}, "reasons= is a count"),
        ("four", {"top": 5}, "the model's 4 classes"),
        ("four", {"unsure_below": 80}, "a probability from 0 to 1, got 80"),
        ("four", {"unsure_below": float("nan")}, "a probability"),
        ("four", {"threshold": 0.5}, "two classes"),
        ("two", {"level": 0.8}, "level= needs a model that predicts numbers"),
        ("numbers", {"top": 1}, "top= needs a model that predicts classes"),
        ("numbers", {"level": 80}, "such as 0.8"),
        ("numbers", {"level": 0.999}, "up to 98%"),
        ("clusters", {"reasons": 1}, "a model with a target"),
        ("clusters", {"sort": True}, "a model with a target"),
    ],
)
def test_a_bad_option_is_refused_before_any_row_is_read(models, kind, options, message):
    with pytest.raises(tenfold.InputError, match=message):
        models[kind].predict_batches(Path("absent.csv"), **options)


def test_a_model_without_summaries_gives_no_reasons(models):
    with pytest.raises(tenfold.InputError, match="Fit it again"):
        replace(models["two"], summaries=None).predict_batches(FRAME, reasons=1)


def test_a_call_list_from_the_command_line(models, tmp_path):
    models["two"].save(tmp_path / "model.tenfold")
    FRAME.with_row_index("id", 100).write_csv(tmp_path / "new.csv")
    options = ["--sort", "--reasons", "2", "--copy", "id", "--top", "1", "--quiet"]
    run = CliRunner().invoke(app, ["predict", str(tmp_path), str(tmp_path / "new.csv"), *options])
    calls = pl.read_csv(run.stdout_bytes)

    assert " ".join(calls.columns) == "row id prediction label_1 probability_1 reason_1 reason_2"
    assert (calls["id"] == calls["row"] + 99).all()
    assert (calls["prediction"][0], calls["prediction"][-1]) == ("yes", "no")


def test_a_plain_prediction_loads_no_more_than_it_needs(models, tmp_path):
    models["two"].save(tmp_path / "model.tenfold")
    FRAME.write_csv(tmp_path / "new.csv")
    command = [sys.executable, "-X", "importtime", "-m", "tenfold", "predict", ".", "new.csv"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("| ")[2].strip() for line in run.stderr.splitlines()}
    heavy = {"sklearn", "numba", "joblib", "rich", "tenfold.inference.reasons"}

    assert len(run.stdout.splitlines()) == FRAME.height + 1
    assert "polars" in loaded
    assert not loaded & heavy


def test_reasons_follow_a_threshold_and_a_ranking(models):
    model = models["two"]
    parts = model.explain(FRAME).drop("base")
    chances = model.predict_proba(FRAME)[:, 1]
    has_both = (parts.max_horizontal() > 0.01) & (parts.min_horizontal() < -0.01)
    rows = FRAME.filter(has_both & (parts.sum_horizontal() > 0) & pl.Series(chances < 0.9))

    def rises(**options):
        return model.predict_frame(rows, reasons=1, **options)["reason_1"].str.contains(r"\(\+")

    assert rows.height > 10
    assert not rises(threshold=0.9).any()
    assert rises(threshold=0.01).all()
    assert rises(threshold=0.9, sort=True).all()
