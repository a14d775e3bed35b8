"""Rounding the training rows, so that no number in a shared model can be a row's own cell."""

import math
from dataclasses import replace

import numpy as np
import polars as pl

from tenfold.runtime.arrays import Floats
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.input_table import as_numbers


def _rounded(values: Floats) -> Floats:
    """Keep two or three digits of each value's distance from the middle, or of the usual one."""
    known = values[np.isfinite(values)]
    # A few values are codes or small counts, which many rows share.
    if len(np.unique(known)) <= len(known) / 20:
        return values
    middle = np.median(known)
    usual = np.median(np.abs(known[known != middle] - middle))
    middle = np.round(middle, 1 - math.floor(math.log10(usual)))
    steps = 10 ** np.floor(np.log10(np.maximum(np.abs(values - middle), usual) / 20))
    return np.round(values / steps) * steps


def coarsened(dataset: Dataset) -> Dataset:
    frame, columns = dataset.table.frame, {}
    for column in (*dataset.columns, dataset.target):
        if column.kind in ("number", "date") and frame[column.name].count():
            values = _rounded(as_numbers(frame[column.name]))
            rounded = pl.Series(column.name, values, nan_to_null=True)
            # Rounding microseconds would move the hours that the model has learned from.
            frame = frame.with_columns(rounded) if column.kind == "number" else frame
            unit = 1e6 if column.kind == "date" else 1.0
            column = replace(column, low=np.nanmin(values) / unit, high=np.nanmax(values) / unit)
        columns[column.name] = column
    target = columns.pop(dataset.target.name)
    y = dataset.y if dataset.n_classes else frame[target.name].to_numpy()
    table = replace(dataset.table, frame=frame)
    return replace(dataset, table=table, columns=tuple(columns.values()), target=target, y=y)
