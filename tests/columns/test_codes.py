"""Long codes, and the numbers that stand for a missing value."""

import numpy as np
import polars as pl
import pytest

from tenfold.tables.reading import read


@pytest.mark.parametrize("first", [1_700_000_000_000_000_001, 9_007_199_254_740_993, -(10**18)])
@pytest.mark.parametrize("dtype", [pl.Int64, pl.String])
def test_codes_that_a_float_would_merge_are_levels(first, dtype):
    codes = pl.Series([first + n % 8 for n in range(80)]).cast(dtype)
    assert len(read(pl.DataFrame({"x": codes})).columns["x"].levels) == 8


def test_a_target_keeps_the_rows_at_its_cap():
    rng = np.random.default_rng(0)
    days = np.r_[rng.uniform(1, 200, 265).round(), np.full(35, 999)]
    table = read(pl.DataFrame({"x": rng.normal(size=300), "y": days}), target="y")
    assert table.frame["y"].to_list() == days.tolist()
    assert [finding.code for finding in table.findings] == ["capped_target"]


@pytest.mark.parametrize("code", [-9999, 999])
def test_a_code_that_other_columns_use_is_missing_in_all(code):
    rng = np.random.default_rng(0)
    gaps = rng.random((3, 200)) < 0.4
    values = [rng.normal(50, 5, 200), np.ones(200), rng.normal(9, 1, 200)]
    frame = pl.DataFrame(dict(zip(["x", "flag", "y"], np.where(gaps, code, values), strict=True)))
    table = read(frame, target="y")
    assert table.frame["flag"].to_list() == [None if gap else 1 for gap in gaps[1][~gaps[2]]]
    assert read(frame.select("flag")).frame["flag"].null_count() == 0
