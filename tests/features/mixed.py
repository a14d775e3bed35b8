"""A typed frame with every kind of column, and gaps in each."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl

KINDS = {"title": "text", "note": "text"}


def mixed_frame(seed, n_rows=60):
    rng = np.random.default_rng(seed)

    def with_gaps(values, dtype):
        return pl.Series([None if rng.random() < 0.1 else value for value in values], dtype=dtype)

    def sentences():
        words = [f"word{rank}" for rank in rng.zipf(1.5, 4 * n_rows)]
        return with_gaps([" ".join(words[row::n_rows]) for row in range(n_rows)], pl.String)

    colours, sizes = list("abcdefghijklmnop"), ["small", "medium", "large"]
    hours = rng.integers(0, 20_000, n_rows).tolist()
    return pl.DataFrame(
        {
            "x": with_gaps(rng.lognormal(size=n_rows).tolist(), pl.Float64),
            "colour": with_gaps(rng.choice(colours, n_rows).tolist(), pl.Enum(colours)),
            "size": with_gaps(rng.choice(sizes, n_rows).tolist(), pl.Enum(sizes)),
            "when": with_gaps([datetime(2020, 1, 1) + timedelta(hours=h) for h in hours], None),
            "title": sentences(),
            "note": sentences(),
        }
    )
