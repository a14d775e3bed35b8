"""Rounding the training rows, so that no number in a shared model can be a row's own cell."""

import math
from dataclasses import replace

import numpy as np

from tenfold.columns.amount import Amount
from tenfold.columns.moment import Moment
from tenfold.runtime.arrays import Floats
from tenfold.workflows.data.dataset import Dataset

# Values with so many rows each are codes or small counts, and name no row.
_ROWS_TO_A_CODE = 20
# Rounding by this share of a value's distance from the middle costs a model next to nothing.
_FINEST_STEP = 0.05


def _rounded(values: Floats) -> Floats:
    """Keep two or three digits of each value's distance from the middle, or of the usual one."""
    known = values[np.isfinite(values)]
    if len(np.unique(known)) <= len(known) / _ROWS_TO_A_CODE:
        return values
    middle = np.median(known)
    usual = np.median(np.abs(known[known != middle] - middle))
    middle = np.round(middle, 1 - math.floor(math.log10(usual)))
    steps = 10 ** np.floor(np.log10(np.maximum(np.abs(values - middle), usual) * _FINEST_STEP))
    return np.round(values / steps) * steps


def coarsened(dataset: Dataset) -> Dataset:
    frame = dataset.table.frame
    columns = {}
    for column in (*dataset.columns, dataset.target):
        if isinstance(column, Amount) and frame[column.name].count():
            values = _rounded(column.values(frame[column.name]))
            column = column.with_range(values)
            # Rounding a moment would move the hours that the model has learned from.
            if not isinstance(column, Moment):
                frame = frame.with_columns(column.series(values))
        columns[column.name] = column
    target = columns.pop(dataset.target.name)
    y = dataset.y if dataset.n_classes else frame[target.name].to_numpy()
    table = replace(dataset.table, frame=frame)
    return replace(dataset, table=table, columns=tuple(columns.values()), target=target, y=y)
