"""Write rows as an Excel workbook."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date, datetime
from pathlib import Path
from typing import IO, TYPE_CHECKING

import polars as pl

from tenfold.columns.cells import as_text
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.wording import quoted

if TYPE_CHECKING:
    import xlsxwriter  # type: ignore[import-untyped]

# A sheet's size, less the row of names.
MAX_ROWS = 2**20 - 1
MAX_COLUMNS = 2**14
MAX_CHARACTERS = 2**15 - 1
# Excel keeps 15 digits of a number, and its calendar is wrong before March 1900.
_FIRST_INEXACT = 10**15
_FIRST_YEAR = 1901


def check_height(n_rows: int) -> None:
    if n_rows > MAX_ROWS:
        raise _too_large(f"A sheet holds {MAX_ROWS:,} rows under its names, and the data has more")


def _too_large(cause: str) -> InputError:
    return InputError(f"{cause}. Give {option('out')} a .csv, .jsonl or .parquet file.")


@contextmanager
def _workbook(stream: IO[bytes], scratch: Path) -> Iterator["xlsxwriter.Workbook"]:
    import xlsxwriter

    options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
    try:
        with xlsxwriter.Workbook(stream, options) as book:
            yield book
    except xlsxwriter.exceptions.FileCreateError as error:  # This is how it reports a full disk.
        raise OSError(str(error)) from error


def write_sheet(frames: Iterable[pl.DataFrame], stream: IO[bytes], scratch: Path) -> None:
    """Text stays text, whatever it looks like. Finished rows wait in the folder `scratch`."""
    with _workbook(stream, scratch) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        day = book.add_format({"num_format": "yyyy-mm-dd"})
        moment = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})

        def write(row: int, column: int, value: object) -> None:
            match value:
                case None:
                    pass
                case bool():
                    sheet.write_boolean(row, column, value)
                case int() if abs(value) < _FIRST_INEXACT:
                    sheet.write_number(row, column, value)
                case float() if math.isfinite(value):
                    sheet.write_number(row, column, value)
                case date() if value.year >= _FIRST_YEAR:
                    style = moment if isinstance(value, datetime) else day
                    sheet.write_datetime(row, column, value, style)
                case str() if value.startswith("<r>") and value.endswith("</r>"):
                    # XlsxWriter would take this for its own markup, unless it comes in pieces.
                    sheet.write_rich_string(row, column, value[0], value[1], value[2:])
                case _:
                    sheet.write_string(row, column, str(value))

        n_rows = 0
        for number, frame in enumerate(frames):
            check_height(n_rows + frame.height)
            if frame.width > MAX_COLUMNS:
                raise _too_large(f"A sheet holds {MAX_COLUMNS:,} columns, not {frame.width:,}")
            if number == 0:
                for position, name in enumerate(frame.columns):
                    sheet.set_column(position, position, max(len(name) + 2, 20))
                    write(0, position, name)
            for values in frame.with_columns(map(_for_sheet, frame)).iter_rows():
                n_rows += 1
                for position, value in enumerate(values):
                    write(n_rows, position, value)


def _for_sheet(column: pl.Series) -> pl.Series:
    """Spell out what Excel has no type for, and refuse text that it would cut short."""
    if column.dtype.is_float():
        return column.fill_nan(None)
    if isinstance(column.dtype, pl.Decimal):
        return column.cast(pl.Float64 if column.dtype.scale else pl.Int128)
    if getattr(column.dtype, "time_zone", None):
        return as_text(column)
    if column.dtype == pl.String and (column.str.len_chars() > MAX_CHARACTERS).any():
        raise _too_large(
            f"A cell holds {MAX_CHARACTERS:,} characters, and one of {quoted(column.name)} has more"
        )
    return column
