"""Read Stata, SPSS and SAS files, with their value labels, dates and durations."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from typing import TypeAlias

import polars as pl

from tenfold.columns.calendar import DAY
from tenfold.columns.cells import as_text
from tenfold.columns.clock import spell_duration
from tenfold.runtime.extras import import_extra
from tenfold.tables.formats.frames import from_polars
from tenfold.tables.formats.opened import Opened
from tenfold.tables.limits import BYTES_PER_CELL, check_memory, check_width
from tenfold.tables.names import as_name, name_key
from tenfold.tables.options import ReadRequest
from tenfold.tables.table import RawTable

# What a number means, by the pattern of the display format that its variable has.
Formats: TypeAlias = Mapping[str, Callable[[pl.Series], pl.Series]]
Labels: TypeAlias = Mapping[float | str, str]

# With more values than this that have no label, the labels only annotate a measurement.
_UNLABELLED = 10
_STATA_AND_SAS_START = date(1960, 1, 1)
_SPSS_START = date(1582, 10, 14)


def _dates(start: date, seconds_each: float, counts: pl.Series) -> pl.Series:
    seconds = counts.cast(pl.Float64) * seconds_each + (start - date(1970, 1, 1)).total_seconds()
    is_date = seconds.is_between(-719_162 * DAY, 2_932_897 * DAY, "left")  # Years 1 to 9999.
    milliseconds = pl.select(pl.when(is_date).then(1000 * seconds)).to_series().round()
    return (1000 * milliseconds.cast(pl.Int64)).cast(pl.Datetime("us"))


def _clock(seconds: pl.Series) -> pl.Series:
    """Write h:mm:ss. As in a text file, the column's reader tells times from durations."""
    return pl.Series([s if s is None else spell_duration(s) for s in seconds], dtype=pl.String)


def _periods(letter: str, in_a_year: int, counts: pl.Series) -> pl.Series:
    """Write periods since 1960 as Stata does: 1990m1, 1990q1."""
    whole = counts.floor().cast(pl.Int64, strict=False)
    years = _STATA_AND_SAS_START.year + whole // in_a_year
    return years.cast(pl.String) + letter + (whole % in_a_year + 1).cast(pl.String)


_STATA: Formats = {
    r"%-?t[cC][Hh][HhMmSs:._aApP]*": lambda milliseconds: _clock(milliseconds / 1000 % DAY),
    r"%-?t[cC].*": partial(_dates, _STATA_AND_SAS_START, 0.001),
    r"%-?t?d.*": partial(_dates, _STATA_AND_SAS_START, DAY),
    r"%-?tw.*": partial(_periods, "w", 52),
    r"%-?tm.*": partial(_periods, "m", 12),
    r"%-?tq.*": partial(_periods, "q", 4),
    r"%-?th.*": partial(_periods, "h", 2),
    r"%-?ty.*": as_text,
}
_SPSS: Formats = {
    r"[DM]?TIME.*": _clock,
    r"([AEJS]?DATE|QYR|MOYR|WKYR|YMDHMS).*": partial(_dates, _SPSS_START, 1),
}
_SAS: Formats = {
    r"(TIME|TIMEAMPM|TOD|HHMM|MMSS|(IS|E|B)8601TM)[\d.]*": _clock,
    r"(DATETIME|DTDATE|DATEAMPM|MDYAMPM|NLDATM|(IS|E|B)8601D[TNZ])[\d.]*": partial(
        _dates, _STATA_AND_SAS_START, 1
    ),
    r"(DATE|NLDATE|JULIAN|MONYY|YYMON|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQ)[BCDNPS]?"
    r"|(WEEK|WORD)DAT[EX]|(IS|E|B)8601DA)[\d.]*": partial(_dates, _STATA_AND_SAS_START, DAY),
}


def _read(
    function: str, program: str, formats: Formats, file: Opened, request: ReadRequest
) -> Iterator[RawTable]:
    pyreadstat = import_extra("pyreadstat", f"Reading {program} file")
    content = file.whole()
    # The library's own conversion knows few display formats, and wraps durations at 24 hours.
    read = partial(
        getattr(pyreadstat, function),
        content,
        output_format="polars",
        disable_datetime_conversion=True,
    )
    if request.options.encoding and function != "read_por":
        read = partial(read, encoding=request.options.encoding)
    try:
        _, about = read(metadataonly=True)
        check_width(about.number_columns)
        check_memory(2 * BYTES_PER_CELL * (about.number_rows or 0) * about.number_columns)
        content.seek(0)
        frame, about = read()
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise EOFError(error) from None
    kinds = {name_key(as_name(name)): kind for name, kind in (request.options.kind or {}).items()}
    stored = {name_key(name): levels for name, levels in request.levels.items()}
    columns = []
    for codes in frame:
        labels = about.variable_value_labels.get(codes.name)
        key = name_key(codes.name)
        if labels and kinds.get(key) != "number" and _are_levels(labels, codes, stored.get(key)):
            values = _labelled(codes, labels)
        else:
            values = _displayed(codes, about.original_variable_types.get(codes.name), formats)
        columns.append(values.alias(codes.name))
    yield replace(from_polars(pl.DataFrame(columns)), orders={})


def _displayed(values: pl.Series, display: str | None, formats: Formats) -> pl.Series:
    for pattern, convert in formats.items():
        if values.dtype.is_numeric() and re.fullmatch(pattern, display or ""):
            return convert(values)
    return values


def _are_levels(labels: Labels, codes: pl.Series, stored: Sequence[str] | None) -> bool:
    """Tell the names of categories from notes on a few values of a scale, as training did."""
    if stored is not None:
        spelled = _labelled(pl.Series(list(labels), strict=False), labels)
        return not set(map(name_key, spelled)).isdisjoint(map(name_key, stored))
    distinct = codes.drop_nulls().unique()
    return sum(code not in labels for code in distinct) <= min(_UNLABELLED, len(distinct) / 2)


def _labelled(codes: pl.Series, labels: Labels) -> pl.Series:
    """Replace codes by their labels. One that several codes share also names the code."""
    uses = Counter(labels.values())
    distinct = codes.drop_nulls().unique()
    spelled = []
    for code, text in zip(distinct, as_text(distinct), strict=True):
        label = labels.get(code, text)
        spelled.append(f"{label} ({text})" if uses[label] > 1 else label)
    return codes.replace_strict(distinct, spelled, default=None, return_dtype=pl.Categorical)


read_stata = partial(_read, "read_dta", "a Stata", _STATA)
read_spss = partial(_read, "read_sav", "an SPSS", _SPSS)
read_spss_portable = partial(_read, "read_por", "an SPSS", _SPSS)
read_sas = partial(_read, "read_sas7bdat", "a SAS", _SAS)
read_sas_transport = partial(_read, "read_xport", "a SAS", _SAS)
