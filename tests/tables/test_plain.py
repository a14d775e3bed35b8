"""Numbers that are recognised in bulk are read as each column would be by itself."""

import numpy as np
import polars as pl

from tenfold.tables.values.kinds import recognise
from tenfold.tables.values.plain import plain_numbers

CELLS = [
    *(
        "0",
        "7",
        "-3",
        "2024",
        "20240131",
        "1200",
        "0.5",
        "1.234",
        "12.50",
        "12.5",
        "-0.125",
        "1e-05",
    ),
    *("2.5E+20", "007", "1,5", "1234567890123456789", "3+", "NA", "inf", " 4", "250.10", "250.1"),
    None,
]


def test_bulk_and_single_columns_agree():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(
        pl.Series(f"code {i}", rng.choice(rng.choice(CELLS, 3), 30).tolist(), pl.String)
        for i in range(600)
    )
    found = plain_numbers(frame)
    assert 50 < len(found) < 300
    for name, readings in found.items():
        alone = recognise(frame[name])
        assert (alone.column, alone.shown) == (readings.column, readings.shown)
        for style, values in alone.by_style.items():
            assert values.to_list() == readings.by_style[style].to_list()
