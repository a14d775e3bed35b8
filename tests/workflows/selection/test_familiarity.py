"""A text that is unlike the training texts gets no confident class."""

import numpy as np
import polars as pl
import pytest

import tenfold
from tests.workflows.tables import classes

COMMON = ["please", "could", "about", "today", "thanks", "again", "really", "would"]
OWN = {
    "bill": ["invoice", "payment", "refund", "charged", "receipt"],
    "post": ["parcel", "courier", "delivery", "tracking", "shipped"],
    "login": ["password", "account", "locked", "username", "verify"],
}
STRANGE = ["zebras gallop across wintry tundra invoice", "xqzv wkkj pflm", "сегодня тепло", "!!"]


def messages(n_rows=240, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.choice(list(OWN), n_rows)
    words = [[*rng.choice(COMMON, 4), *rng.choice(OWN[label], 2)] for label in labels]
    return pl.DataFrame({"text": [" ".join(rng.permutation(own)) for own in words], "y": labels})


@pytest.fixture(scope="module", params=["linear", "bayes", "forest"])
def model(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "model.tenfold"
    tenfold.fit(messages(), "y", models=request.param, effort="quick").model.save(path)
    return tenfold.load(path)


def test_strange_texts_are_unsure_and_their_parts_add_up(model):
    rows = pl.DataFrame({"text": STRANGE})
    best = model.predict_proba(rows).max(axis=1)
    assert best.max() < 0.45
    np.testing.assert_allclose(model.explain(rows).sum_horizontal(), best)
    assert model.predict_frame(rows, unsure_below=0.5)["prediction"].null_count() == len(STRANGE)
    assert not model.holds_rows


def test_a_new_word_among_known_ones_costs_nothing(model):
    known = model.predict_proba({"text": "please refund payment today"})
    assert known.max() > 0.8
    np.testing.assert_allclose(
        model.predict_proba({"text": "please refund payment today zebra"}), known
    )


def test_a_strange_text_leaves_the_other_columns_their_say():
    frame = classes(noise=0.1).with_columns(messages()["text"])
    model = tenfold.fit(frame, "y", models="linear", effort="quick").model
    assert model.predict_proba({"a": 2, "b": 2, "c": 0, "d": 0, "text": STRANGE[1]}).max() > 0.95


def test_a_script_of_many_letters_is_judged_by_shorter_runs():
    rng = np.random.default_rng(0)
    letters = np.array([chr(0x4E00 + number) for number in range(400)]).reshape(2, -1)
    labels = np.arange(300) % 2
    texts = ["".join(rng.choice(letters[label], 14)) for label in labels]
    frame = pl.DataFrame({"text": texts, "y": labels})
    model = tenfold.fit(frame[:240], "y", models="linear").model
    assert model.supervised.caution.spelling.length < 3
    assert np.median(model.predict_proba(frame[240:]).max(axis=1)) > 0.9
    assert model.predict_proba({"text": STRANGE[2] + letters[0, 0]}).max() < 0.6
