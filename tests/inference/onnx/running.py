"""Runs an exported model as the manual says, in ONNX Runtime."""

import numpy as np
import onnx
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal


def session_of(model, folder):
    model.to_onnx(path := folder / "model.onnx", with_rows=True, force=True)
    onnx.checker.check_model(path, full_check=True)
    return pytest.importorskip("onnxruntime").InferenceSession(path)


def answers(session, frame):
    inputs = {}
    for wanted in session.get_inputs():
        cells = frame[wanted.name]
        if wanted.type == "tensor(string)":
            inputs[wanted.name] = cells.cast(pl.String).fill_null("").to_numpy()
        elif cells.dtype.is_temporal():
            inputs[wanted.name] = cells.dt.epoch("us").to_numpy() / 1e6
        else:
            inputs[wanted.name] = cells.cast(pl.Float64).to_numpy()
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(names, inputs), strict=True))


def assert_agrees(model, frame, folder):
    session = session_of(model, folder)
    found, expected = answers(session, frame), model.predict(frame)
    assert (found["prediction"].dtype, found["prediction"].shape) == (
        expected.dtype,
        expected.shape,
    )
    if "probabilities" in found:
        assert_allclose(found["probabilities"], model.predict_proba(frame), rtol=0, atol=1e-9)
        assert_array_equal(found["prediction"], expected)
    else:
        assert_allclose(found["prediction"], expected, rtol=1e-9, atol=1e-11 * np.ptp(expected))
    for size in (0, 1):
        assert len(answers(session, frame.head(size))["prediction"]) == size
