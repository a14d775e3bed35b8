"""Whatever the workflow can pick survives the model file."""

import numpy as np
import polars as pl
import pytest

import tenfold
from tenfold.workflows.supervised import contest
from tenfold.workflows.supervised.candidates import FAMILIES
from tests.fit.tables import mixed


def table(shape, target):
    frame = mixed(120)
    if shape == "wide":
        noise = pl.DataFrame(np.random.default_rng(0).normal(size=(120, 25)))
        return frame.select("weight", y=target).hstack(noise)
    columns = ["size", "weight", "colour", "day", "note"] if shape == "mixed" else ["weight"]
    return frame.select(*columns, y=target)


@pytest.mark.parametrize("target", ["two", "three", "price"])
@pytest.mark.parametrize("shape", ["mixed", "narrow", "wide"])
def test_every_candidate_predicts_the_same_after_loading(shape, target, tmp_path, monkeypatch):
    """Each is made the only candidate in turn, at its most flexible setting."""
    frame, seen = table(shape, target), []

    def record(shape):
        for family in FAMILIES.values():
            try:
                seen.extend(family(shape))
            except contest.Skipped:
                continue
        yield from FAMILIES["tree"](shape)

    monkeypatch.setattr(contest, "FAMILIES", {"tree": record})
    tenfold.fit(frame, "y", folds=2)
    assert len(seen) >= 6
    for number, candidate in enumerate(seen):
        candidate.settings[:-1] = []
        monkeypatch.setattr(contest, "FAMILIES", {"only": lambda _, c=candidate: [c]})
        model = tenfold.fit(frame, "y", folds=2).model
        model.save(tmp_path / str(number))
        loaded = tenfold.load(tmp_path / str(number))
        assert loaded.predict_frame(frame).equals(model.predict_frame(frame)), candidate.title
