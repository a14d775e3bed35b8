"""Columns that a program added around the table when it was saved."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from tenfold.columns.cells import as_text, without
from tenfold.results.finding import Finding
from tenfold.runtime.wording import counted
from tenfold.tables.names import position_of
from tenfold.tables.table import RawTable

_PANDAS_INDEX = re.compile(r"Unnamed: 0(\.\d+)?|__index_level_0__")
# Row numbers that start again after a join still count up in this share of the rows.
_MOSTLY_COUNTING = 0.9


def without_margins(cells: RawTable, asked: set[str]) -> RawTable:
    """Drop the empty columns that have no name, and an index that R or pandas added."""
    frame = cells.frame
    findings = list(cells.findings)
    empty = [
        name
        for name in frame.columns
        if name in cells.unnamed and name not in asked and _is_empty(frame[name])
    ]
    if empty:
        message = f"Skipped {counted(len(empty), 'empty column')} with no name."
        findings.append(Finding("skipped_columns", message, tuple(empty)))
    index = [
        name
        for name in frame.columns
        if (_PANDAS_INDEX.fullmatch(name) or (name in cells.unnamed and position_of(name) == 0))
        and cells.has_header
        and name not in asked
        and _are_row_numbers(frame[name])
    ]
    if len(index) + len(empty) >= frame.width:
        index = []
    if index:
        message = "Skipped the unnamed column of row numbers that R or pandas adds to a table."
        findings.append(Finding("id_column", message, tuple(index)))
    gone = {*empty, *index}
    if gone:
        frame = pl.DataFrame([column for column in frame if column.name not in gone])
    return replace(cells, frame=frame, findings=tuple(findings))


def _is_empty(cells: pl.Series) -> bool:
    return not any(without(as_text(part), [""]).count() for part in (cells.head(100), cells))


def _are_row_numbers(cells: pl.Series) -> bool:
    """Frames that were joined end to end repeat their numbers, but those still count up."""
    numbers = as_text(cells).str.strip_chars().cast(pl.UInt64, strict=False)
    if numbers.has_nulls():
        return False
    return numbers.is_unique().all() or np.mean(np.diff(numbers.to_numpy()) == 1) > _MOSTLY_COUNTING
