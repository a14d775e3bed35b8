"""Read the table on one sheet of a workbook."""

import re
import zipfile
from dataclasses import replace
from io import BytesIO

import fastexcel
import polars as pl

from tenfold.results.finding import Finding
from tenfold.runtime.errors import InputError
from tenfold.runtime.wording import listed, quoted
from tenfold.tables.layout.body import table_rows
from tenfold.tables.layout.grid import Grid
from tenfold.tables.layout.start import HEAD_ROWS, NoTableError, find_layout
from tenfold.tables.limits import BYTES_PER_CELL, check_memory
from tenfold.tables.names import name_key, suggestion
from tenfold.tables.options import ReadOptions
from tenfold.tables.table import Cells, Expected

# A sheet with fewer full rows is a cover or a key, if the workbook has a larger table.
_TABLE_ROWS = 5


def read_workbook(content: bytes, options: ReadOptions, expected: Expected) -> Cells:
    """Read the sheet that `options` names, or else the first that holds a table."""
    try:
        if content.startswith(b"PK"):
            _check_unpacked_size(content)
        book = fastexcel.read_excel(content)
        if options.sheet is not None:
            name = _find_sheet(str(options.sheet), book.sheet_names)
            return _read_sheet(book, name, options, expected)
        name, cells = _first_table(book, options, expected)
    except (fastexcel.FastExcelError, zipfile.BadZipFile, NotImplementedError) as error:
        raise InputError(
            f"The file is not a workbook that can be read ({str(error).partition(chr(10))[0]}). "
            "Unpack it if it is a zip archive, or remove its password, or save it again as .xlsx."
        ) from None
    if others := [other for other in book.sheet_names if other != name]:
        message = f"Read sheet {quoted(name)}, not {listed(others)}. Choose another with --sheet."
        return replace(cells, findings=(Finding("other_sheets", message), *cells.findings))
    return cells


def _check_unpacked_size(content: bytes) -> None:
    """A sheet is unpacked as a full rectangle, which one stray cell can make enormous."""
    with zipfile.ZipFile(BytesIO(content)) as archive:
        check_memory(3 * sum(part.file_size for part in archive.infolist()))
        for part in archive.infolist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", part.filename) and not part.flag_bits & 1:
                with archive.open(part) as sheet:
                    corner = re.search(
                        rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"', sheet.read(4096)
                    )
                if corner:
                    columns = sum((c - 64) * 26**i for i, c in enumerate(reversed(corner[1])))
                    check_memory(BYTES_PER_CELL * columns * int(corner[2]))


def _find_sheet(wanted: str, names: list[str]) -> str:
    for name in sorted(names, key=lambda name: name != wanted):
        if name_key(name) == name_key(wanted):
            return name
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise InputError(
        f"There is no sheet {quoted(wanted)}.{suggestion(wanted, names)} "
        f"The sheets are {listed(names, most=20)}."
    )


def _first_table(
    book: fastexcel.ExcelReader, options: ReadOptions, expected: Expected
) -> tuple[str, Cells]:
    """Prefer a sheet that shows, has the columns asked for, and is more than a few notes."""
    wanted = set(map(name_key, expected))
    best, refusal = None, None
    for name in book.sheet_names:
        try:
            cells = _read_sheet(book, name, options, expected)
        except NoTableError as error:
            refusal = refusal or error
            continue
        filled = sum(column.count() > column.len() / 2 for column in cells.frame)
        merits = (
            wanted <= set(map(name_key, cells.frame.columns)),
            book.load_sheet(name, n_rows=0).visible == "visible",
            filled > 1,
            min(cells.frame.height, _TABLE_ROWS),
        )
        if best is None or merits > best[0]:
            best = merits, name, cells
        if all(merits) and merits[-1] == _TABLE_ROWS:
            break
    if best is None:
        raise refusal or NoTableError("The workbook has no sheets. It needs one with a table.")
    return best[1:]


def _read_sheet(
    book: fastexcel.ExcelReader, name: str, options: ReadOptions, expected: Expected
) -> Cells:
    # As text, numbers are cut to nine decimals, so their values come from a second pass.
    texts, numbers = (
        book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind).to_polars()
        for kind in ("string", "float")
    )
    grid = Grid.regular(pl.DataFrame(list(map(_as_typed, texts, numbers))), 1)
    head = grid[: (options.header_row or 0) + HEAD_ROWS].records()
    layout = find_layout(head, options.header_row, expected, "row")
    (cells,) = table_rows([grid[layout.first_row - 1 :]], layout, list(layout.findings))
    return replace(cells, from_sheet=True)


def _as_typed(text: pl.Series, numbers: pl.Series) -> pl.Series:
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    exact = numbers.cast(pl.String).zip_with(rounded, text)
    return exact.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1")
