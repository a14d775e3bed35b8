"""Whole models leave through `tenfold export`, or are refused with the way out."""

import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import HuberRegressor

import tenfold
from tenfold.runtime.errors import InputError
from tests.inference.onnx.running import answers, assert_agrees, session_of
from tests.inference.storage.test_released import rows_for
from tests.workflows.tables import shops

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # Unseen levels and far values.

SAVED = Path(__file__).parents[1] / "storage" / "saved"
LASSO = SAVED / "format-1" / "price-lasso.tenfold"
ROWS = pl.read_csv(SAVED / "rows.csv", try_parse_dates=True)
FAMILIES = ["linear", "bayes", "knn", "svm", "kernel", "tree", "forest", "adaboost", "boosting"]


def fit(frame, target, **options):
    return tenfold.fit(frame, target, effort="quick", **options).model


def export(*arguments, folder):
    command = [sys.executable, "-m", "tenfold", "export", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    return done.returncode, " ".join((done.stdout + done.stderr).split())


@pytest.mark.parametrize("path", sorted(SAVED.glob("format-*/*.tenfold")), ids=lambda p: p.stem)
def test_a_saved_model_agrees_unless_it_reads_text(path, tmp_path):
    model = tenfold.load(path)
    if "note" not in model.layout.texts:
        assert_agrees(model, tenfold.read_table(rows_for(path)), tmp_path)
        return
    with pytest.raises(InputError, match=r"free text.*'note'.*drop=\['note'\]"):
        model.to_onnx(tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("family", FAMILIES)
def test_a_family_agrees_on_a_real_table(family, data_dir, tmp_path):
    frame = pl.read_csv(data_dir / "suite" / "credit_data.csv.gz").drop(pl.first())
    model = fit(frame.head(600), "Status", models=[family])
    unseen = pl.col("Home").replace("rent", "houseboat")
    assert_agrees(model, frame.tail(1000).with_columns(unseen), tmp_path)


@pytest.mark.parametrize("command", [tenfold.cluster, tenfold.reduce])
def test_a_model_without_a_target_agrees(command, tmp_path):
    assert_agrees(command(ROWS.select("size", "weight", "colour", "day")).model, ROWS, tmp_path)


def test_clusters_agree_with_a_flag_and_a_long_tail(tmp_path):
    rng = np.random.default_rng(0)
    rows = pl.DataFrame({"spend": rng.lognormal(0, 2, 200), "sex": rng.choice(["f", "m"], 200)})
    assert_agrees(tenfold.cluster(rows, k=4).model, rows, tmp_path)


def test_a_code_for_a_missing_number_is_missing(tmp_path):
    model = tenfold.load(LASSO)
    coded = replace(model, columns=tuple(replace(c, missing_codes=(-99.0,)) for c in model.columns))
    rows = pl.DataFrame({"size": [-99.0, None, -98.0], "weight": 1.0})
    found = answers(session_of(coded, tmp_path), rows)["prediction"]
    assert found[0] == found[1] != found[2]


@pytest.mark.parametrize(
    ("levels", "spellings"),
    [
        (["New York", "Zürich"], [" new york  ", "NEW YORK", "zürich", "Zürich.", "Rome", "?", ""]),
        (["007", "012"], ["7", "12.0", "007", "8", "NA"]),
        (["None", "Some"], ["", "None", "none", "NA"]),  # pandas reads None as a blank.
        (["False", "True"], ["true", "FALSE", "1", "0", "2"]),
    ],
)
def test_a_level_is_recognised_as_the_reader_would(levels, spellings, tmp_path):
    frame = pl.DataFrame({"level": levels * 50, "x": np.sin(np.arange(100))})
    frame = frame.with_columns(y=pl.col("x") + 3 * (pl.col("level") == levels[0]))
    model = fit(frame, "y", models=["linear"], kind={"level": "category"})
    assert_agrees(model, pl.DataFrame({"level": [*levels, *spellings], "x": 0.5}), tmp_path)


@pytest.mark.parametrize("family", ["linear", "bayes", "boosting"])
def test_times_shares_and_tags_agree(family, tmp_path):
    rng = np.random.default_rng(0)
    minutes, seconds, percent = (rng.integers(0, most, 300) for most in (1440, 200_000, 100))
    known = ["wifi", "hot tub", "tub", "c++", "café"]
    tags = [rng.choice(known, rng.integers(0, 4), replace=False).tolist() for _ in minutes]
    signal = np.cos(minutes / 230) + percent / 50 + seconds / 1e5 + [("tub" in t) for t in tags]
    cells = {
        "at": [f"{m // 60:02}:{m % 60:02}" for m in minutes],
        "took": [f"{s // 3600}:{s // 60 % 60:02}:{s % 60:02}" for s in seconds],
        "share": [f"{p}%" for p in percent],
        "has": list(map(";".join, tags)),
        "y": signal + rng.normal(size=300) / 3 > 2.3,
    }
    model = fit(frame := pl.DataFrame(cells), "y", models=[family])
    frame = frame.with_columns(has=pl.Series([" | ".join([*t, "new"]).title() for t in tags]))
    plain = frame.with_columns(at=minutes / 60, took=seconds, share=percent / 100)

    found = answers(session_of(model, tmp_path), plain)["probabilities"]

    assert [column.kind for column in model.columns] == ["time", "duration", "number", "tags"]
    assert_allclose(found, model.predict_proba(frame), rtol=0, atol=1e-9)


def test_another_library_s_estimator_is_refused_by_name(tmp_path):
    candidate = tenfold.Candidate("mine", HuberRegressor(), {})
    model = fit(ROWS.select("size", "price"), "price", models=[candidate])
    with pytest.raises(InputError, match=r"HuberRegressor.*models="):
        model.to_onnx(tmp_path / "model.onnx")


def test_the_command_says_how_to_give_a_date(tmp_path):
    fit(ROWS.select("size", "day", "price"), "price", models=["linear"]).save(tmp_path / "saved")
    _, message = export("saved", "--out", "a.onnx", folder=tmp_path)
    assert message == "Saved in a.onnx. Give 'day' as seconds since 1970-01-01 00:00 in local time."


@pytest.mark.parametrize("family", ["knn", "svm"])
def test_training_rows_leave_only_when_asked(family, tmp_path):
    fit(ROWS.select("size", "colour", "two"), "two", models=[family]).save(tmp_path / "saved")

    code, message = export("saved", "--out", "model.onnx", folder=tmp_path)

    assert code == 2
    assert re.search("holds training rows.* --with-rows .* --models", message)
    assert [path.name for path in tmp_path.iterdir()] == ["saved"]
    assert export("saved", "--out", "model.onnx", "--with-rows", folder=tmp_path)[0] == 0


def test_a_file_is_replaced_only_when_asked_and_the_model_never(tmp_path):
    (out := tmp_path / "model.onnx").write_text("mine")
    (saved := tmp_path / "model.tenfold").write_bytes(LASSO.read_bytes())

    assert export(".", "--out", out, folder=tmp_path)[0] == 2
    assert out.read_text() == "mine"
    assert export(".", "--out", saved, "--force", folder=tmp_path)[0] == 2
    assert saved.read_bytes() == LASSO.read_bytes()
    assert export(".", "--out", out, "--force", folder=tmp_path)[0] == 0
    assert b"tenfold" in out.read_bytes()


def test_columns_may_have_any_name_but_an_output_s(tmp_path):
    def renamed(*names):
        columns = (replace(c, name=name) for c, name in zip(model.columns, names, strict=True))
        return replace(model, columns=tuple(columns))

    model = tenfold.load(LASSO)
    assert_agrees(
        renamed("_3", "größe (m)"), ROWS.select(_3="size", **{"größe (m)": "weight"}), tmp_path
    )
    with pytest.raises(InputError, match="'prediction' has the name of an output"):
        renamed("prediction", "weight").to_onnx(tmp_path / "clash.onnx")


def test_a_graph_beyond_the_format_s_size_is_refused(monkeypatch, tmp_path):
    (model := tenfold.load(LASSO)).to_onnx(small := tmp_path / "small.onnx")
    monkeypatch.setattr("tenfold.inference.onnx.graph.MOST_BYTES", small.stat().st_size // 2)
    with pytest.raises(InputError, match="2 GB"):
        model.to_onnx(tmp_path / "large.onnx")
    assert list(tmp_path.iterdir()) == [small]


def test_without_the_extra_the_message_has_the_install_command(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(InputError, match="pip install onnx"):
        tenfold.load(LASSO).to_onnx(tmp_path / "model.onnx")


def test_predicting_does_not_import_onnx():
    program = "import sys, tenfold.cli.main; tenfold.load(sys.argv[1]); print(*sys.modules)"
    assert b"onnx" not in subprocess.check_output([sys.executable, "-c", program, LASSO])


@pytest.mark.filterwarnings("ignore:.*the model does not know")
@pytest.mark.parametrize("is_classes", [False, True])
def test_known_and_new_entities_agree(is_classes, tmp_path):
    frame = shops(0).with_columns(y=pl.col("y") > 0) if is_classes else shops(0)
    model = fit(frame, "y", models=["linear"])
    rows = pl.concat([shops(0)[:20], shops(100)[:20]]).drop("y")

    assert model.supervised.ensemble.entity == "shop"
    assert_agrees(model, rows, tmp_path)
