"""Read Stata, SPSS and SAS files, with their value labels."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from tenfold.runtime.extras import import_extra
from tenfold.tables.formats.frames import from_polars
from tenfold.tables.formats.opened import Opened
from tenfold.tables.limits import BYTES_PER_CELL, check_memory
from tenfold.tables.options import ReadRequest
from tenfold.tables.table import Cells
from tenfold.tables.values.cells import as_text

# With more values than this that have no label, the labels only annotate a measurement.
_UNLABELLED = 10


def _read(function: str, form: str, file: Opened, request: ReadRequest) -> Iterator[Cells]:
    pyreadstat = import_extra("pyreadstat", f"Reading {form} file")
    content = file.whole()
    read = partial(getattr(pyreadstat, function), content, output_format="polars")
    if request.options.encoding and function != "read_por":
        read = partial(read, encoding=request.options.encoding)
    try:
        _, about = read(metadataonly=True)
        check_memory(2 * BYTES_PER_CELL * (about.number_rows or 0) * about.number_columns)
        content.seek(0)
        frame, about = read()
    except (
        pyreadstat.ReadstatError,
        pyreadstat.PyreadstatError,
        UnicodeError,
        OverflowError,
    ) as error:
        raise EOFError(error) from None
    labels = about.variable_value_labels
    cells = from_polars(
        frame.with_columns(_labelled(frame[n], labels[n]) for n in labels if n in frame)
    )
    yield replace(cells, orders={})


def _labelled(codes: pl.Series, labels: Mapping[Any, str]) -> pl.Series:
    """Replace codes by their labels. One that several codes share also names the code."""
    distinct = codes.drop_nulls().unique()
    names = [labels.get(code) for code in distinct]
    if names.count(None) > min(_UNLABELLED, len(names) / 2):
        return codes
    spelled = [
        code if name is None else name if names.count(name) == 1 else f"{name} ({code})"
        for code, name in zip(as_text(distinct), names, strict=True)
    ]
    return codes.replace_strict(distinct, spelled, default=None, return_dtype=pl.Categorical)


read_stata = partial(_read, "read_dta", "a Stata")
read_spss = partial(_read, "read_sav", "an SPSS")
read_spss_portable = partial(_read, "read_por", "an SPSS")
read_sas = partial(_read, "read_sas7bdat", "a SAS")
read_sas_transport = partial(_read, "read_xport", "a SAS")
