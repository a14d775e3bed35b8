"""Models saved in each format, with their predictions. These files are never written again."""

import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import tenfold
from tenfold.inference.storage.records import FORMS, describe

SAVED = Path(__file__).parent / "saved"
MODELS = sorted(SAVED.glob("format-*/*.tenfold"))
EMBEDDED = SAVED / "embedded" / "topics.tenfold"

pytestmark = pytest.mark.filterwarnings("ignore:.*the model does not know")


def rows_for(model):
    """A later format has rows of its own, with the kinds of column that it added."""
    return next(path for path in (model.parent / "rows.csv", SAVED / "rows.csv") if path.exists())


def expected(model):
    return pl.read_csv(model.with_suffix(".csv"), infer_schema=False)


@pytest.mark.parametrize("model", MODELS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_saved_model_predicts_as_it_did(model):
    outputs = tenfold.load(model).predict_frame(rows_for(model))
    assert_frame_equal(outputs, expected(model).cast(outputs.schema), rel_tol=1e-7, abs_tol=1e-9)


def test_a_saved_model_still_accepts_its_encoder_and_predicts_as_it_did(monkeypatch):
    pytest.importorskip("onnxruntime")
    monkeypatch.setenv("TENFOLD_ENCODERS", str(EMBEDDED.parent / "encoder"))
    outputs = tenfold.load(EMBEDDED).predict_frame(rows_for(EMBEDDED))
    assert_frame_equal(outputs, expected(EMBEDDED).cast(outputs.schema), abs_tol=1e-5)


def forms_in(value):
    if isinstance(value, dict):
        yield value.get("form")
        value = list(value.values())
    for item in value if isinstance(value, list) else []:
        yield from forms_in(item)


def test_every_form_has_a_saved_model():
    records = [describe(tenfold.load(model)) for model in [*MODELS, EMBEDDED]]
    assert set(FORMS) <= set(forms_in(records))


@pytest.mark.parametrize("model", MODELS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_model_is_whole_when_saved_again(model, tmp_path):
    tenfold.load(model).save(tmp_path / "again")
    outputs = tenfold.load(tmp_path / "again").predict_frame(rows_for(model))
    assert outputs.equals(tenfold.load(model).predict_frame(rows_for(model)))


def test_loading_and_predicting_import_no_training_code():
    program = (
        "import sys, tenfold\n"
        "for path, rows in zip(sys.argv[1::2], sys.argv[2::2]): tenfold.load(path).predict(rows)\n"
        "print(*sys.modules)"
    )
    command = [sys.executable, "-c", program, *(path for m in MODELS for path in (m, rows_for(m)))]
    modules = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    heavy = ("sklearn", "tenfold.models", "tenfold.features", "tenfold.search", "tenfold.workflows")
    assert "tenfold.inference.trees.sums" in modules
    assert not [name for name in modules if name.startswith(heavy)]


def test_labels_survive_a_locale_that_cannot_spell_them(tmp_path):
    model = SAVED / "format-1" / "two-blend.tenfold"
    environment = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}

    def run(*arguments):
        command = [sys.executable, "-m", "tenfold", *arguments, model, SAVED / "rows.csv"]
        return subprocess.run(
            command, env=environment, cwd=tmp_path, capture_output=True, check=True
        )

    printed = pl.read_csv(run("predict").stdout, infer_schema=False)
    assert printed["prediction"].to_list() == expected(model)["prediction"].to_list()
    assert set(printed["prediction"]) == {"007", "ɛ"}
    run("evaluate", "--out", "scored")
    assert "ɛ" in (tmp_path / "scored" / "report.html").read_text(encoding="utf-8")
