"""A model that was loaded before a fork, as a preloading web server does it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")

SAVED = Path(__file__).parents[1] / "inference" / "storage" / "saved" / "format-2"
START = f"""
import csv, os, signal, sys, traceback, warnings
import numpy as np
import tenfold

rows = {str(SAVED / "rows.csv")!r}
with open(rows, encoding="utf-8") as file:
    records = list(csv.DictReader(file))
path = {str(SAVED / "two-blend.tenfold")!r}
model = tenfold.load(path)
warnings.simplefilter("ignore")
expected = model.predict_proba(records)

def in_child(work):
    if not (child := os.fork()):
        signal.alarm(120)
        try:
            work()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    sys.exit(os.waitpid(child, 0)[1] != 0)
"""


def run(program):
    done = subprocess.run([sys.executable, "-c", START + program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows whether polars has started")
def test_everything_works_where_the_parent_only_answered_records():
    run("""
def work():
    np.testing.assert_allclose(model.predict_proba(rows), expected)
    assert next(model.predict_batches(records[0], reasons=2)).write_csv().count("\\n") == 2
in_child(work)
""")


def test_records_are_answered_and_the_rest_raises_once_polars_has_run():
    run("""
np.testing.assert_allclose(model.predict_proba(rows), expected)
frame = tenfold.read_table(rows)

def work():
    for own in (model, tenfold.load(path)):
        answers = np.concatenate([own.predict_proba(record) for record in records])
        np.testing.assert_allclose(answers, expected)
    level = model.layout.categories[0].name
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        model.predict({**records[0], level: "never seen"})
    assert any("never seen" in str(warning.message) for warning in said)
    X = np.random.default_rng(0).normal(size=(50, 3))
    assert tenfold.Ridge().fit(X, X[:, 0]).score(X, X[:, 0]) > 0.9
    for call in (
        lambda: model.predict(rows),
        lambda: model.predict_frame(records[0]),
        lambda: model.predict_batches(records[0], sort=True),
        lambda: model.explain(records[0]),
        lambda: tenfold.read_table(frame),
        lambda: tenfold.fit(rows, "two"),
        lambda: tenfold.drift(model, rows),
        lambda: tenfold.TableEncoder().fit(frame),
    ):
        try:
            call()
        except RuntimeError as error:
            assert "forkserver" in str(error)
        else:
            raise AssertionError("no error")
in_child(work)
""")
