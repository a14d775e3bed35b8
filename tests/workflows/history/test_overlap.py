"""`evaluate` notices the rows that a model learned from, and no others."""

import numpy as np
import polars as pl
import pytest

import tenfold
from benchmarks.compare import warning_rate
from tenfold.tables.conform import conform
from tenfold.workflows.history.overlap import _hashes, tally_rows
from tests.workflows.tables import amounts, codes, mixed

QUICK = {"models": "linear", "effort": "quick"}


def is_warned(model, rows):
    found = tenfold.evaluate(model, rows)
    assert ("training_rows" in codes(found)) == ("learned from" in found.result.verdict[0])
    return "training_rows" in codes(found)


def test_every_kind_of_column_is_recognised_in_another_order_and_format(tmp_path):
    old, new = (mixed(600, seed).drop("two", "three") for seed in (0, 1))
    saved = tenfold.fit(old, "price", **QUICK).save(tmp_path / "out")
    pl.concat([old, new]).sample(fraction=1, shuffle=True, seed=0).write_csv(tmp_path / "both.csv")
    assert is_warned(saved, tmp_path / "both.csv")
    assert is_warned(saved, old.tail(400))
    assert not is_warned(saved, new)


def test_a_small_table_is_found_whole_among_other_rows():
    old, new = amounts(40), amounts(160, seed=1)
    study = tenfold.fit(old, "y", **QUICK)
    assert len(study.model.supervised.history.tally.counts) == 0
    assert is_warned(study, old.reverse())
    verdict = tenfold.evaluate(study, pl.concat([new[:60], old, new[60:]])).verdict
    assert verdict.startswith("Roughly 20% of these rows")
    assert not is_warned(study, new)


def test_given_test_rows_are_not_training_rows():
    new = amounts(300, seed=1)
    assert not is_warned(tenfold.fit(amounts(300), "y", test=new, **QUICK), new)


@pytest.mark.parametrize("levels", [0, 2, 8, 30])
def test_fresh_rows_raise_no_alarm_even_where_they_repeat_by_chance(levels):
    assert warning_rate(1500, 0, 1500, n_tables=15, levels=levels) == 0


def test_the_tally_says_next_to_nothing_of_one_row():
    old, new = amounts(1000), amounts(1000, seed=1)
    model = tenfold.fit(old, "y", **QUICK).model
    counts = model.supervised.history.tally.counts
    inside, outside = (
        counts[_hashes(model, conform(rows, model.columns, target=model.supervised.target)) % 100]
        for rows in (old, new)
    )
    best_guess = max(np.mean(inside > cut) + np.mean(outside <= cut) for cut in range(30)) / 2
    assert best_guess < 0.6


def test_the_hash_never_changes_since_saved_models_rely_on_it():
    rows = pl.DataFrame({"x": np.arange(30) % 7 / 4, "y": np.arange(30) ** 2 / 8})
    model = tenfold.fit(rows, "y", split="random", **QUICK).model
    table = conform(rows, model.columns, target=model.supervised.target)
    assert tally_rows(model, table).total == 5972530964886987
