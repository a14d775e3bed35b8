"""The stored portfolio is one that its script could have chosen, and serves every family."""

import json
from importlib import resources

import numpy as np
import polars as pl
import pytest

import tenfold
from benchmarks.portfolio import pool
from tenfold.workflows.selection.families import FAMILIES
from tests.workflows.tables import classes

STORED = json.loads(
    resources.files("tenfold.workflows.selection").joinpath("portfolio.json").read_bytes()
)


@pytest.mark.parametrize("kind", STORED)
def test_every_entry_comes_from_the_pool_and_each_effort_extends_the_last(kind):
    lists = STORED[kind]
    assert all(entry in pool(kind) for entries in lists.values() for entry in entries)
    assert lists["normal"][: len(lists["quick"])] == lists["quick"]
    assert lists["thorough"][: len(lists["normal"])] == lists["normal"]


def test_every_family_has_a_score_on_the_leaderboard():
    board = tenfold.fit(classes(), "y", effort="quick").leaderboard
    assert set(board.drop_nulls("cv_score")["model"]) >= set(FAMILIES)


def test_the_kernel_model_sees_past_columns_that_tell_nothing():
    X = np.random.default_rng(0).normal(size=(1_200, 12))
    frame = pl.DataFrame(X).with_columns(y=np.sin(2 * X[:, 0]) + X[:, 1] ** 2)

    def error(family):
        return tenfold.fit(frame, "y", models=family, split="random").test["rmse"].value

    assert error("kernel") < error("svm") / 2
