"""Whatever the workflow can pick survives the model file."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import tenfold
from tenfold.tables.reading import read
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.data.splitting import shuffled_folds
from tenfold.workflows.selection.blend import alone, tune
from tenfold.workflows.selection.objective import Objective
from tenfold.workflows.selection.out_of_fold import cross_validate
from tenfold.workflows.selection.plan import Plan
from tenfold.workflows.selection.refit import refit
from tests.workflows.tables import mixed


def table(shape, target):
    frame = mixed(120)
    if shape == "wide":
        noise = pl.DataFrame(np.random.default_rng(0).normal(size=(120, 25)))
        return frame.select("weight", y=target).hstack(noise)
    columns = ["size", "weight", "colour", "day", "note"] if shape == "mixed" else ["weight"]
    return frame.select(*columns, y=target)


@pytest.mark.parametrize("target", ["two", "three", "price"])
@pytest.mark.parametrize("shape", ["mixed", "narrow", "wide"])
def test_every_candidate_predicts_the_same_after_loading(shape, target, tmp_path):
    """Each is fitted at its most flexible setting."""
    frame = table(shape, target)
    typed = read(frame, target="y")
    inputs = [column for column in typed.columns.values() if column.name != "y"]
    dataset = Dataset.of(typed, inputs, typed.columns["y"])
    candidates, objective = Plan().candidates(dataset)[0], Objective.choose(dataset, None, None)
    assert len(candidates) >= 6
    for number, candidate in enumerate(candidates):
        candidate = replace(candidate, grid={k: [v] for k, v in candidate.settings[-1].items()})
        result = cross_validate(candidate, dataset, shuffled_folds(dataset, 2))
        model = refit(alone(tune(result, objective), objective), dataset)
        model.save(tmp_path / str(number))
        loaded = tenfold.load(tmp_path / str(number))
        assert loaded.predict_frame(frame).equals(model.predict_frame(frame)), candidate.title
        assert loaded.holds_rows == candidate.holds_rows
