"""From one input for each column to the measures and slots of a `Layout`."""

import re
from dataclasses import dataclass
from math import tau

import numpy as np
import polars as pl

from tenfold.inference.encoder.layout import CALENDAR, CYCLES, Layout
from tenfold.inference.onnx.graph import ML, Graph, Tensor, hstack
from tenfold.tables.schema import MISSING, Column
from tenfold.tables.values.categories import lost_level, match_levels

_MEANINGS = {
    "number": "a number",
    "date": "seconds since 1970-01-01 00:00",
    "time": "hours since midnight",
    "duration": "seconds",
    "category": "a category",
    "tags": "tags, with semicolons between them",
    "text": "text, which the model does not use",
}


@dataclass(frozen=True)
class InputRows:
    """As `TableRows`, with `numbers` of shape (n_rows, n_measures)."""

    layout: Layout
    numbers: Tensor
    slots: Tensor


def read_inputs(graph: Graph, layout: Layout) -> InputRows:
    cells = {column.name: _input(graph, column) for column in layout.columns}
    codes = {column.name: _codes(cells[column.name], column) for column in layout.categories}
    measures = []
    for column in layout.amounts:
        if column.ordered:
            ranks = np.r_[np.arange(len(column.levels)), np.nan, np.nan]
            measures.append(codes[column.name].look_up(ranks))
        else:
            values = _amounts(cells[column.name], column)
            measures += _date_measures(values) if column.kind == "date" else [values]
            if column.form == "time":
                angle = values / 24.0 * tau
                measures += [(angle.op(wave) * 1e12).op("Round") / 1e12 for wave in ("Sin", "Cos")]
    measures += [_flag(cells[c.name], tag) for c in layout.tagged for tag in c.levels]
    first = cells[layout.columns[0].name]
    numbers = hstack(measures or [first.for_each_row(np.empty(0))])
    slots = hstack([*codes.values()] or [first.for_each_row(np.empty(0, np.int64))])
    return InputRows(layout, numbers, slots + layout.slot_starts[:-1])


def meaning(column: Column) -> str:
    """Say what the column's input holds."""
    if column.unit and not column.form:
        return "a share, 0.125 for 12.5%" if column.unit == "%" else f"a number in {column.unit}"
    return _MEANINGS[column.form or column.kind]


def _input(graph: Graph, column: Column) -> Tensor:
    dtype = float if column.kind in ("number", "date") else object
    return graph.input(column.name, dtype, meaning(column)).unsqueeze(1)


def _amounts(values: Tensor, column: Column) -> Tensor:
    is_missing = values.op("IsInf")
    for code in column.missing_codes:
        is_missing |= values.op("Equal", float(code))
    return is_missing.where(np.nan, values)


def _flag(cells: Tensor, tag: str) -> Tensor:
    """Find a tag wherever `read_tags` would. The pattern is for RE2, not for Python's `re`."""
    word = r"\s+".join(re.sub(r"([^\w\x80-\U0010ffff])", r"\\\1", part) for part in tag.split())
    pattern = rf"""(?is)(.*[;|,])?[\s"'\[{{]*{word}[\s"'\]}}]*([;|,].*)?"""
    return cells.op("RegexFullMatch", pattern=pattern).doubles()


def _codes(cells: Tensor, column: Column) -> Tensor:
    """A graph cannot fold case, so it lists the usual spellings that the reader would match."""
    unseen = len(column.levels)
    ways = str, str.lower, str.upper, str.title, str.capitalize, "{}.".format, "{}.0".format
    bare = {level.lstrip("0").removesuffix(".0") or "0" for level in column.levels}
    stems = {*column.levels, *bare, "0", "1", "true", "false"}
    spellings = sorted({way(stem) for stem in stems for way in ways} | set(MISSING))
    levels = match_levels(pl.Series(spellings), column.levels)
    code_of = {level: code for code, level in enumerate(column.levels)}
    codes = dict.fromkeys(MISSING, unseen + 1) | {
        spelling: code_of[level]
        for spelling, level in zip(spellings, levels, strict=True)
        if level is not None
    }
    if lost := lost_level(column):
        codes[""] = code_of[lost]
    return _trimmed(cells).op(
        "LabelEncoder",
        domain=ML,
        keys_strings=list(codes),
        values_int64s=list(codes.values()),
        default_int64=unseen,
    )


def _trimmed(cells: Tensor) -> Tensor:
    """Splitting at no space drops those at either end, and gives nothing if all cells are blank."""
    pieces, _ = cells.graph.ops("StringSplit", 2, cells.op("Squeeze", [1]), maxsplit=0)
    return hstack([pieces, cells.for_each_row(np.array([""], object))]).columns([0])


def _date_measures(seconds: Tensor) -> list[Tensor]:
    """Each part depends on the day of the year, the weekday or the minute, and is looked up."""
    microseconds, is_missing = (seconds * 1e6).op("Round"), seconds.op("IsNaN")
    minutes = _floor(is_missing.where(0.0, microseconds), 60e6)
    days = _floor(minutes, 1440)
    year = _floor(days - 1.5, 365.2425) + 1970.0  # The year itself, or the one before.
    year += (days >= _first_day(year + 1.0)).doubles()
    # 1971 and 1972 stand for all common and leap years.
    is_leap = _first_day(year + 1.0) - _first_day(year) - 365.0
    by_day = days - _first_day(year) + is_leap * 365.0, np.arange("1971", "1973", dtype="M8[D]")
    by_weekday = days - _floor(days, 7) * 7.0, np.arange(7).astype("M8[D]")
    by_minute = minutes - days * 1440.0, np.arange(1440).astype("M8[m]")
    clocks = {"weekday": by_weekday, "hour": by_minute, "time of day": by_minute}
    measures = [microseconds / 86_400e6]
    for name, part in (CALENDAR | CYCLES).items():
        position, moments = clocks.get(name.partition(" (")[0], by_day)
        values = position.integers().look_up(part(moments.astype("M8[us]")).astype(float))
        measures.append(is_missing.where(np.nan, values))
    return measures


def _first_day(year: Tensor) -> Tensor:
    """Count the days from 1970 to the start of a year."""
    past = year - 1.0
    return past * 365.0 + _floor(past, 4) - _floor(past, 100) + _floor(past, 400) - 719_162.0


def _floor(values: Tensor, divisor: float) -> Tensor:
    return (values / float(divisor)).op("Floor")
