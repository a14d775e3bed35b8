"""From one input for each column to the measures and slots of a `Layout`."""

import re
from dataclasses import dataclass
from math import tau
from typing import NamedTuple, assert_never, cast

import numpy as np

from tenfold.columns.amount import Amount
from tenfold.columns.category import Category
from tenfold.columns.cells import MISSING
from tenfold.columns.clock import Duration, Time
from tenfold.columns.date import Date
from tenfold.columns.kinds import AnyColumn
from tenfold.columns.moment import Moment
from tenfold.columns.number import Number
from tenfold.columns.period import Period
from tenfold.columns.tags import SEPARATORS, WRAPPING, Tags, tag_of
from tenfold.columns.text import Text
from tenfold.inference.encoder.layout import Layout
from tenfold.inference.onnx.graph import ML, Graph, Tensor, hstack


@dataclass(frozen=True)
class InputRows:
    """As `TableRows`, with `numbers` of shape (n_rows, n_measures)."""

    layout: Layout
    numbers: Tensor
    slots: Tensor


class _Input(NamedTuple):
    """A column's values, with a category's as codes, and its measures."""

    values: Tensor
    measures: list[Tensor]


def read_inputs(graph: Graph, layout: Layout) -> InputRows:
    inputs = {column.name: _read(graph, cast(AnyColumn, column)) for column in layout.columns}
    measures = [own for column in layout.measured for own in inputs[column.name].measures]
    codes = [inputs[column.name].values for column in layout.categories]
    first = inputs[layout.columns[0].name].values
    numbers = hstack(measures or [first.for_each_row(np.empty(0))])
    slots = hstack(codes or [first.for_each_row(np.empty(0, np.int64))])
    return InputRows(layout, numbers, slots + layout.slot_starts[:-1])


def _read(graph: Graph, column: AnyColumn) -> _Input:
    """Declare a column's input, and do what the column's `read` and `measure` do."""

    def strings(meaning: str) -> Tensor:
        return graph.input(column.name, object, meaning).unsqueeze(1)

    match column:
        case Number():
            numbers = _doubles(graph, column, column.missing_codes)
            return _Input(numbers, [numbers])
        case Duration():
            seconds = _doubles(graph, column)
            return _Input(seconds, [seconds])
        case Time():
            hours = _doubles(graph, column)
            return _Input(hours, [hours, *_dial(hours)])
        case Date() | Period():
            seconds = _doubles(graph, column)
            return _Input(seconds, _moment_measures(seconds, column))
        case Category():
            codes = _codes(strings("a category"), column)
            ranks = column.measure(np.arange(column.missing_code + 1))
            return _Input(codes, [codes.look_up(own) for own in ranks])
        case Tags():
            cells = strings("tags, with semicolons between them")
            return _Input(cells, [_flag(cells, tag, column) for tag in column.levels])
        case Text():
            return _Input(strings("text, which the model does not use"), [])
        case _:
            assert_never(column)


def meaning(column: Amount) -> str:
    """Say what the input of a column of amounts holds."""
    if isinstance(column, Moment):
        return "seconds since 1970-01-01 00:00 in local time"
    return f"a number in {column.unit_name}" if column.unit_name else "a number"


def _doubles(graph: Graph, column: Amount, missing_codes: tuple[float, ...] = ()) -> Tensor:
    values = graph.input(column.name, float, meaning(column)).unsqueeze(1)
    is_missing = values.op("IsInf")
    for code in missing_codes:
        is_missing |= values.op("Equal", float(code))
    return is_missing.where(np.nan, values)


def _dial(hours: Tensor) -> list[Tensor]:
    """Before version 1.29, ONNX Runtime has Sin for doubles, but no Cos."""
    angle = hours / 24.0 * tau
    return [(own.op("Sin") * 1e12).op("Round") / 1e12 for own in (angle, angle + tau / 4)]


def _flag(cells: Tensor, tag: str, column: Tags) -> Tensor:
    """Find a tag wherever `Tags.read_one` would. The pattern is for RE2, not for Python's `re`."""

    def escaped(text: str) -> str:
        return re.sub(r"([^\w\x80-\U0010ffff])", r"\\\1", text)

    # RE2 folds case in its own way, so each spelling that training had is listed.
    spellings = [tag, *(text for text in column.spellings if tag_of(text) == tag)]
    words = "|".join(r"\s+".join(map(escaped, text.split(" "))) for text in spellings)
    around = rf"[\s\pZ{escaped(WRAPPING)}]*"
    pattern = rf"(?is)(.*[{SEPARATORS}])?{around}({words}){around}([{SEPARATORS}].*)?"
    return cells.op("RegexFullMatch", pattern=pattern).doubles()


def _codes(cells: Tensor, column: Category) -> Tensor:
    """A graph cannot fold case, so it lists training's spellings and the usual others."""
    ways = str, str.lower, str.upper, str.title, str.capitalize, "{}.".format, "{}.0".format
    bare = {level.lstrip("0").removesuffix(".0") or "0" for level in column.levels}
    stems = {*column.levels, *bare, "0", "1", "true", "false"}
    spellings = sorted(
        {*(way(stem) for stem in stems for way in ways), *column.spellings, *MISSING}
    )
    codes = column.codes_of([text.strip() for text in spellings])
    code_of = dict(zip(spellings, codes.tolist(), strict=True))
    known = {text: code for text, code in code_of.items() if code != column.unseen_code}
    return _trimmed(cells).op(
        "LabelEncoder",
        domain=ML,
        keys_strings=list(known),
        values_int64s=list(known.values()),
        default_int64=column.unseen_code,
    )


def _trimmed(cells: Tensor) -> Tensor:
    """Splitting at no space drops those at either end, and gives nothing if all cells are blank."""
    pieces, _ = cells.graph.ops("StringSplit", 2, cells.op("Squeeze", [1]), maxsplit=0)
    return hstack([pieces, cells.for_each_row(np.array([""], object))]).columns([0])


def _moment_measures(seconds: Tensor, column: Moment) -> list[Tensor]:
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
    for name, part in column.parts.items():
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
