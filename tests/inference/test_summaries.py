"""A model's summaries describe its training columns, and tell of no single row."""

import zipfile

import numpy as np
import polars as pl
import pytest

import tenfold
from tenfold.inference.summarising import with_summaries

RNG = np.random.default_rng(0)
FRAME = pl.DataFrame(
    {
        "amount": np.r_[RNG.lognormal(size=199), 98765.4321],
        "visits": pl.Series([0.0] * 150 + [1.0] * 30 + [None] * 20),
        "town": [*RNG.choice(["Ayr", "Bath"], 199), "Zennor"],
        "note": [f"please call me back about order {i}" for i in range(199)] + ["a xylophone came"],
    }
)


@pytest.fixture(scope="module")
def model():
    return tenfold.cluster(FRAME, k=2).model


def test_bins_keep_each_columns_weighted_mean_and_missing_share(model):
    weights = RNG.random(200)
    typed = tenfold.read_table(FRAME)
    summaries = with_summaries(model, typed, weights).summaries
    amount, visits = summaries.histogram(0), summaries.histogram(1)

    mean = np.average(FRAME["amount"], weights=weights)
    assert amount.values[:-1] @ amount.shares[:-1] == pytest.approx(mean)
    assert visits.values[:-1].tolist() == [0, 1]
    assert visits.counts.tolist() == [150, 30, 20]


def test_nothing_of_one_row_is_kept(model, tmp_path):
    model.save(tmp_path / "model.tenfold")
    summaries = tenfold.load(tmp_path).summaries
    manifest = zipfile.ZipFile(tmp_path / "model.tenfold").read("manifest.json")

    assert summaries.histogram(0).counts[:-1].min() >= 3
    assert not np.isin(summaries.histogram(0).values, FRAME["amount"]).any()
    assert "please" in summaries.texts[0].words
    assert b"xylophone" not in manifest
    assert b"Zennor" not in manifest


def test_a_column_without_any_value_has_only_missing_ones(model):
    typed = tenfold.read_table(FRAME).clear(5)
    summaries = with_summaries(model, typed).summaries

    assert [summaries.histogram(i).shares[-1] for i in range(4)] == pytest.approx([1] * 4)
