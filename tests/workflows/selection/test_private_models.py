"""A model holds training rows only if the user named a family that does."""

import io
import zipfile
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import tenfold
from tenfold.inference.encoder.rows import TableRows
from tenfold.inference.encoder.table import Encoder
from tenfold.tables.reading import read
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.selection.plan import Plan
from tenfold.workflows.selection.refit import fit_pipeline
from tests.inference.onnx.running import assert_agrees
from tests.workflows.tables import mixed, numbers


def shells(target, n_rows=300, seed=0):
    """The target depends on the distance from the origin, which suits kernels best."""
    frame = numbers(n_rows, 5, seed)
    radius = np.linalg.norm(frame.to_numpy(), axis=1)
    targets = {
        "two": np.where(radius > 2.1, "out", "in"),
        "three": np.array(["in", "between", "out"])[np.digitize(radius, [1.8, 2.4])],
        "number": np.cos(1.5 * radius),
    }
    return frame.with_columns(y=targets[target])


def rows_in_file(model, frame, folder):
    """Count the training rows, as any member encodes them, that the saved arrays hold."""
    model.save(folder / "model.tenfold", force=True)
    with zipfile.ZipFile(folder / "model.tenfold") as archive:
        names = [name for name in archive.namelist() if name.endswith(".npy")]
        stored = [np.load(io.BytesIO(archive.read(name))) for name in names]
    rows = TableRows.of(frame, model.layout)
    encoders = [member.steps[0] for member in model.supervised.ensemble.members]
    return sum(
        np.isclose(encoded[:, None], array, atol=1e-5).all(axis=2).any(axis=1).sum()
        for encoded in (own.apply(rows) for own in encoders if isinstance(own, Encoder))
        for array in stored
        if array.shape[1:] == encoded.shape[1:]
    )


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("target", ["two", "three", "number"])
def test_a_default_model_has_the_kernels_accuracy_and_no_row(target, tmp_path):
    frame, fresh = shells(target), shells(target, 1000, seed=1)
    study = tenfold.fit(frame, "y")
    exact = tenfold.fit(frame, "y", models=["svm"]).model

    assert rows_in_file(study.model, frame, tmp_path) == 0
    assert not study.summary()["holds_rows"]
    notes = dict(study.leaderboard.drop_nulls("cv_score").select("model", "note").rows())
    assert all("only if named in models=" in notes[family] for family in ("knn", "svm"))

    def error(model):
        if target == "number":
            return np.std(model.predict(fresh) - fresh["y"].to_numpy())
        return np.mean(model.predict(fresh) != fresh["y"].to_numpy())

    model = tenfold.load(tmp_path)
    assert error(model) < error(exact) + 0.02
    assert model.predict_frame(fresh.head(3), reasons=2)["reason_2"].null_count() == 0
    assert_agrees(model, fresh, tmp_path)


@pytest.mark.parametrize(
    ("models", "holds_rows"),
    [(["blend"], False), (["kernel"], False), (["svm", "tree", "blend"], True), (["knn"], True)],
)
def test_only_naming_the_family_saves_rows(models, holds_rows, tmp_path):
    frame = shells("three")
    model = tenfold.fit(frame, "y", models=models, effort="quick").model
    assert model.holds_rows == holds_rows
    assert (rows_in_file(model, frame, tmp_path) > 0) == holds_rows
    assert_agrees(model, frame, tmp_path)


@pytest.mark.parametrize("target", ["two", "three", "price"])
def test_the_saved_forms_answer_as_the_fitted_pipeline(target):
    typed = read(mixed().select("size", "colour", "day", "note", y=target), target="y")
    *inputs, y = typed.columns.values()
    dataset = Dataset.of(typed, inputs, y)
    for candidate in Plan(("kernel",)).candidates(dataset)[0]:
        pipeline = fit_pipeline(candidate, candidate.settings[-1], dataset)
        encoder, weighing, machines = pipeline[0].forms_with(pipeline[1])
        expected = getattr(pipeline, candidate.method(target != "price"))(dataset.features)
        found = machines.apply(weighing.apply(encoder.apply(dataset.features)))
        assert_allclose(found.reshape(expected.shape), expected, atol=1e-7)

        in_four_groups = replace(dataset, units=np.arange(len(dataset)) % 4)
        assert len(pipeline[0].centres_) > 1
        assert len(fit_pipeline(candidate, {}, in_four_groups)[0].centres_) == 1


def test_a_table_of_few_different_rows_still_fits():
    frame = pl.DataFrame({"a": [0, 1] * 40, "b": [0, 0, 1, 1] * 20, "y": list("nyyn") * 20})
    model = tenfold.fit(frame, "y", split="random").model
    assert model.predict(frame).tolist() == frame["y"].to_list()
    assert not model.holds_rows
