"""A table with rows to spare sets few aside, and fits its boosting once."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import tenfold
from tenfold.models.trees.boosting.model import Boosting


def rows(n_rows, seed=0):
    a, b, c, noise = np.random.default_rng(seed).normal(size=(4, n_rows))
    return pl.DataFrame({"a": a, "b": b, "c": c, "y": np.sign(a) * b + c + noise})


@pytest.fixture
def large_fits(monkeypatch):
    """The number of rows of each fit of boosting on over half of 100,000."""
    sizes = []
    fit = Boosting._fit

    def counted(self, X, y, *arguments, **options):
        sizes.extend([len(y)] * (len(y) > 50_000))
        return fit(self, X, y, *arguments, **options)

    monkeypatch.setattr(Boosting, "_fit", counted)
    return sizes


def test_the_tested_model_of_a_very_large_table_is_saved_and_its_score_holds(large_fits):
    study = tenfold.fit(rows(400_000), "y", effort="quick", split="random")
    new = rows(50_000, seed=1)
    outputs = study.model.predict_frame(new)

    assert large_fits == [pytest.approx(370_500, abs=10)]
    assert study.result.rows.test == 20_000
    assert "the one that was tested" in study.result.rows.method
    assert_allclose(study.tested_model.predict(new), outputs["prediction"])
    error = np.sqrt(((outputs["prediction"] - new["y"]) ** 2).mean())
    assert 1 < error < 1.03
    assert error == pytest.approx(study.test["rmse"].value, rel=0.02)
    assert 0.89 < new["y"].is_between(outputs["low_90"], outputs["high_90"]).mean() < 0.91


def test_a_smaller_table_still_learns_from_every_row_at_last(large_fits):
    study = tenfold.fit(rows(100_000), "y", effort="quick", split="random")

    assert sorted(large_fits) == [72_000, 100_000]
    assert "fitted on all rows" in study.result.rows.method


def test_beside_a_test_file_the_model_learns_from_every_row(large_fits):
    tenfold.fit(rows(100_000), "y", test=rows(500, seed=1), effort="quick", split="random")

    assert large_fits == [90_000, 100_000]


def test_a_rare_class_keeps_its_quarter_and_its_folds():
    frame = rows(100_000).with_columns(y=pl.col("y") > 4.5)
    counts = tenfold.fit(frame, "y", models="bayes", split="random").result.rows

    assert counts.test == 25_000
    assert "3-fold" in counts.method
