from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import stats

from tenfold.tables.reading import read
from tenfold.workflows.data.copies import copy_sets, join_units
from tenfold.workflows.data.dataset import Dataset, renumber
from tenfold.workflows.data.splitting import (
    forward_folds,
    latest_split,
    random_split,
    shuffled_folds,
)


def dataset_of(y, **fields):
    table = read(pl.DataFrame({"t": np.arange(len(y)) * 7 // 90, "y": y}), target="y")
    return replace(Dataset.of(table, [], table.columns["y"]), **fields)


@pytest.mark.parametrize("seed", range(20))
def test_no_split_cuts_a_unit_and_every_row_is_validated_once(seed):
    rng = np.random.default_rng(seed)
    units = renumber(rng.integers(0, rng.integers(15, 200), 300))
    y = rng.choice(list("abc"), 300, p=[0.8, 0.15, 0.05]) if seed % 2 else rng.normal(size=300)
    dataset = dataset_of(y, units=units, seed=seed)

    folds = shuffled_folds(dataset, 5)
    assert sorted(np.concatenate([valid for _, valid in folds])) == list(range(300))
    for train, valid in [random_split(dataset, 0.25), *folds]:
        assert len(train) + len(valid) == 300 > len(train)
        assert not set(units[train]) & set(units[valid])


def test_a_quarter_of_each_class_is_set_aside_and_stray_classes_train():
    dataset = dataset_of(np.repeat(list("abcd"), [400, 40, 3, 2]))
    test = random_split(dataset, 0.25)[1]
    assert np.bincount(dataset.y[test], minlength=4).tolist() == [100, 10, 1, 0]


@pytest.mark.parametrize("units", [None, np.arange(400) % 40, np.arange(400) // 10])
def test_time_runs_forward_and_neither_a_moment_nor_a_group_is_cut(units):
    dataset = dataset_of(np.random.default_rng(0).normal(size=400), time="t")
    dataset = dataset if units is None else replace(dataset, group=("g",), units=units)
    folds = [latest_split(dataset, 0.25), *forward_folds(dataset, 5)]
    assert len(folds) == 6
    assert len(folds[0][1]) >= (80 if units is None else 30)
    for train, valid in folds:
        assert dataset.times[train].max() < dataset.times[valid].min()
        assert not set(dataset.units[train]) & set(dataset.units[valid])


def test_our_seed_does_not_undo_the_users_shuffle():
    order = np.random.default_rng(0).permutation(4000)
    test = random_split(dataset_of(np.tile(["a", "b"], 2000)), 0.25)[1]
    assert stats.kstest(order[test] / 4000, "uniform").pvalue > 0.01


def sets_of(columns, target=None):
    frame = pl.DataFrame(columns)
    return copy_sets(frame, pl.Series([0] * frame.height if target is None else target), seed=0)


def test_copies_are_found_whatever_their_target():
    rng = np.random.default_rng(0)
    X = np.tile(rng.normal(size=(50, 3)), (3, 1))
    assert sets_of(X, rng.integers(0, 2, 150)).tolist() == list(range(50)) * 3


@pytest.mark.parametrize("levels", [2, 4, 8, 20])
@pytest.mark.parametrize("seed", range(5))
def test_chance_repeats_are_not_copies(levels, seed):
    X = np.random.default_rng(seed).integers(0, levels, (600, 3))
    assert len(set(sets_of(X))) == 600


def test_correlated_coarse_columns_are_not_copies():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 4, (1000, 1)) + rng.integers(0, 2, (1000, 3))
    assert len(set(sets_of(X))) == 1000


def test_a_coarse_table_pasted_three_times_is_copies():
    rng = np.random.default_rng(0)
    X, y = np.tile(rng.integers(0, 4, (200, 3)), (3, 1)), np.tile(rng.integers(0, 2, 200), 3)
    sets = sets_of(X, y)
    assert np.bincount(sets).tolist() == [3] * 200
    assert len(np.unique(np.column_stack([sets, X, y]), axis=0)) == 200


def test_one_very_common_row_does_not_become_a_giant_unit():
    X = np.random.default_rng(0).normal(size=(400, 4))
    X[:150] = 0
    assert np.bincount(sets_of(X)).max() == 1


def test_repeated_messages_are_copies_despite_case_and_spaces():
    texts = ["Call me now", "see you at six", "call me  now ", "what a day"]
    assert sets_of({"text": texts}).tolist() == [0, 1, 0, 2]


def test_units_chain_through_copies_and_groups():
    joined = join_units(np.array([0, 0, 1, 2, 3]), np.array([0, 1, 1, 2, 2]))
    assert joined.tolist() == [0, 0, 0, 1, 1]


@pytest.mark.parametrize("n_rows", [200, 2000])
def test_related_columns_are_not_copies(n_rows):
    rng = np.random.default_rng(0)
    age, mood = rng.integers(20, 40, n_rows), rng.normal(size=(n_rows, 1))
    answers = np.clip(np.round(3 + mood + 0.5 * rng.normal(size=(n_rows, 5))), 1, 5)
    doses = np.repeat(np.arange(10.0), n_rows // 10)[:, None] ** [1, 2, 3]
    for X in (np.column_stack([age, 2025 - age]), answers, doses):
        assert len(set(sets_of(X, rng.integers(0, 2, n_rows)))) == n_rows


def test_replicates_of_an_experiment_are_not_copies():
    X = np.tile(np.indices((10, 10)).reshape(2, -1).T, (2, 1))
    assert len(set(sets_of(X, np.random.default_rng(0).integers(0, 2, 200)))) == 200


@pytest.mark.parametrize("kind", ["one column", "flags"])
def test_pasted_rows_are_found_where_shuffling_shows_nothing(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 1)) if kind == "one column" else rng.integers(0, 2, (300, 9))
    sets = sets_of(np.tile(X, (3, 1))[1:], np.tile(rng.integers(0, 2, 300), 3)[1:])
    assert len(set(sets)) == 300
