"""The graph reads each kind of column as `predict` does."""

import numpy as np
import onnx
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tenfold
from tenfold.columns.number import Number
from tenfold.inference.ensemble import Ensemble, Member, TargetScale
from tenfold.inference.linear import Linear
from tenfold.inference.predictors import Supervised
from tests.columns.strategies import columns
from tests.inference.models import INTERVALS
from tests.inference.onnx.running import answers, session_of

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

WORDS = ["iPhone Pro", "İzmir", "Straße", "ΟΔΟΣ", "café au lait", "ǅem", "no. 5", "07"]
RESPELLINGS = [
    str,
    str.lower,
    str.upper,
    str.swapcase,
    lambda word: word[:-1] + word[-1].upper(),
    lambda word: word.replace(" ", "  "),
    lambda word: word.replace(" ", "\u00a0"),
    lambda word: word.replace("é", "e\u0301"),
    " {} ".format,
    "\t{}\u00a0".format,
    "{}.".format,
]
spellings = st.builds(
    lambda word, way: way(word), st.sampled_from(WORDS), st.sampled_from(RESPELLINGS)
)
tag_lists = st.builds(str.join, st.sampled_from(";|,"), st.lists(spellings, min_size=1, max_size=3))


def model_of(frame, **kinds):
    """A linear model that gives every encoded number a weight of its own."""
    encoder = tenfold.TableEncoder(kinds=kinds).fit(frame)
    weights = np.random.default_rng(0).normal(size=(1, len(encoder.sources_)))
    steps = encoder.fitted_form(), Linear(weights, np.zeros(1))
    ensemble = Ensemble((Member(steps, TargetScale(0.0, 1.0, None), 1.0, None),), None)
    target = Number("y")
    predictor = Supervised("", target, "rmse", ensemble, intervals=INTERVALS)
    return tenfold.Model(encoder.prepare_rows(frame).layout.columns, predictor)


def assert_same_answers(model, frame, folder):
    """The graph gets amounts as numbers, and everything else as it was typed."""
    typed = next(model.read_batches(frame)).frame
    amounts = typed.select(pl.selectors.float() | pl.selectors.temporal())
    found = answers(session_of(model, folder), frame.with_columns(amounts))["prediction"]
    np.testing.assert_allclose(found, model.answers(typed), atol=1e-8)


@settings(max_examples=40)
@given(st.lists(st.tuples(spellings, tag_lists), min_size=12, max_size=30))
def test_every_spelling_seen_in_training_matches(tmp_path_factory, rows):
    frame = pl.DataFrame(rows * 2, ["level", "tags"], orient="row")
    model = model_of(frame, level="category", tags="tags")
    assert_same_answers(model, frame, tmp_path_factory.mktemp("graph"))


@settings(max_examples=40)
@given(st.lists(columns(12), min_size=3, max_size=3))
def test_every_kind_agrees(tmp_path_factory, cells):
    frame = pl.DataFrame(dict(zip("abc", cells, strict=True)))
    texts = tenfold.TableEncoder().prepare_rows(frame).layout.texts
    frame = frame.drop(texts).with_columns(row=pl.int_range(12) / 7)
    assert_same_answers(model_of(frame), frame, tmp_path_factory.mktemp("graph"))


def test_a_time_of_day_needs_no_operator_that_older_runtimes_lack(tmp_path):
    model_of(pl.DataFrame({"at": ["09:30", "14:05", "23:59"]})).to_onnx(tmp_path / "a.onnx")
    operators = {node.op_type for node in onnx.load(tmp_path / "a.onnx").graph.node}
    assert "Sin" in operators and "Cos" not in operators
