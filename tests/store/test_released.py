"""Models saved in each format, with their predictions. These files are never written again."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import tenfold
from tenfold.base.state import Storable

SAVED = Path(__file__).parent / "saved"
MODELS = sorted(SAVED.glob("format-*/*.tenfold"))


def expected(model):
    return pl.read_csv(model.with_suffix(".csv"), infer_schema=False)


@pytest.mark.parametrize("model", MODELS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_saved_model_predicts_as_it_did(model):
    outputs = tenfold.load(model).predict_frame(SAVED / "rows.csv")
    assert_frame_equal(outputs, expected(model).cast(outputs.schema), rel_tol=1e-7, abs_tol=1e-9)


def kinds_in(value):
    if isinstance(value, dict):
        yield value.get("kind")
        value = list(value.values())
    for item in value if isinstance(value, list) else []:
        yield from kinds_in(item)


def test_every_kind_of_step_has_a_saved_model():
    tenfold.load(MODELS[0])
    manifests = [json.loads(zipfile.ZipFile(model).read("manifest.json")) for model in MODELS]
    own = {
        kind for kind, step in Storable.registry.items() if step.__module__.startswith("tenfold.")
    }
    assert own <= set(kinds_in(manifests))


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
