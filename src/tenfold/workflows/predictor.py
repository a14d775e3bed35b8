"""The part of a saved model that turns typed rows into answers."""

import polars as pl

from tenfold.base.state import Storable


class Predictor(Storable):
    def outputs(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Return the columns that `tenfold predict` writes, one row for each of `rows`."""
        raise NotImplementedError
