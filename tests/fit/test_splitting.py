import numpy as np
import polars as pl
import pytest

from tenfold.workflows.supervised import splitting
from tenfold.workflows.supervised.copies import copy_sets, join_units, renumber


@pytest.mark.parametrize("seed", range(20))
def test_no_split_cuts_a_unit_and_every_row_is_validated_once(seed):
    rng = np.random.default_rng(seed)
    units = renumber(rng.integers(0, rng.integers(15, 200), 300))
    is_classes = seed % 2 == 0
    y = rng.choice(3, 300, p=[0.8, 0.15, 0.05]) if is_classes else rng.normal(size=300)

    is_test = splitting.stratified_test_rows(y, units, is_classes, 0.25, seed)
    assert is_test.any()
    assert not set(units[is_test]) & set(units[~is_test])

    folds = splitting.shuffled_folds(y, units, is_classes, 5, seed)
    assert sorted(np.concatenate([valid for _, valid in folds])) == list(range(300))
    for train, valid in folds:
        assert len(train) + len(valid) == 300
        assert not set(units[train]) & set(units[valid])


def test_a_quarter_of_each_class_is_set_aside_and_stray_classes_train():
    y = np.repeat([0, 1, 2, 3], [400, 40, 3, 2])
    is_test = splitting.stratified_test_rows(y, np.arange(len(y)), True, 0.25, 0)
    assert np.bincount(y[is_test], minlength=4).tolist() == [100, 10, 1, 0]


def test_time_runs_forward_and_a_moment_is_never_cut():
    times = np.sort(np.random.default_rng(0).integers(0, 30, 400))
    is_test = splitting.latest_rows(times, 0.25)
    assert times[is_test].min() > times[~is_test].max()
    assert 0.2 < is_test.mean() < 0.3
    folds = splitting.forward_folds(times, 5)
    assert len(folds) == 5
    assert all(times[train].max() < times[valid].min() for train, valid in folds)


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
