"""Read the table on one sheet of a workbook."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO
from xml.etree import ElementTree

import fastexcel
import polars as pl

from tenfold.results.finding import Finding
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.wording import listed, quoted
from tenfold.tables.formats.opened import Opened
from tenfold.tables.layout.body import table_rows
from tenfold.tables.layout.grid import Grid
from tenfold.tables.layout.start import HEAD_ROWS, NoTableError, find_layout
from tenfold.tables.limits import BYTES_PER_CELL, check_memory
from tenfold.tables.names import name_key, suggestion
from tenfold.tables.options import ReadRequest
from tenfold.tables.table import Cells
from tenfold.tables.values.clocks import spell_duration

# A sheet with fewer full rows is a cover or a key, if the workbook has a larger table.
_TABLE_ROWS = 5
_DIMENSION = re.compile(rb'<dimension ref="(?:\w+:)?([A-Z]{1,3})(\d{1,7})"')
# A cell with something in it, unlike one that only has a format.
_FILLED = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,7})"[^>]*(?<!/)>(?!</)')
_ERROR = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,7})"[^>]* t="e"[^>]*>.{0,2000}?v>(#[^<]*)<')
# A sheet that declares no more cells than this is not searched for its true size.
_SMALL_SHEET = 10**7
# Spreadsheets count days from here, so that a time or a duration looks like a date soon after.
_EPOCHS = "^(?:1899-12|1900-|1904-)"


class _Workbook:
    def __init__(self, content: bytes) -> None:
        self.archive = zipfile.ZipFile(BytesIO(content)) if content.startswith(b"PK") else None
        if self.archive:
            check_memory(3 * sum(part.file_size for part in self.archive.infolist()))
        self.reader = fastexcel.read_excel(content)

    def grid(self, name: str) -> Grid:
        """Return a sheet's cells as the text that would be typed for them."""
        errors = self._inspect(name)

        def load(kind: fastexcel.DType) -> pl.DataFrame:
            return self.reader.load_sheet(
                name, header_row=None, skip_rows=0, dtypes=kind
            ).to_polars()

        # As text, numbers are cut to nine decimals, so their values come from a second pass.
        columns = list(map(_as_typed, load("string"), load("float")))
        if any(column.str.contains(_EPOCHS).any() for column in columns):
            columns = list(map(_with_durations, columns, load("duration")))
        for (position, error), rows in errors.items():
            if position < len(columns) and max(rows) < len(columns[position]):
                columns[position] = columns[position].scatter(rows, error)
        return Grid.regular(pl.DataFrame(columns), 1)

    def _inspect(self, name: str) -> dict[tuple[int, str], list[int]]:
        """Refuse a sheet too large to unpack, and return the rows of each column's error cells.

        The library unpacks a full rectangle, which one stray cell can make enormous, and without
        pyarrow it gives an error such as #DIV/0! as a blank.
        """
        if self.archive is None or "xl/workbook.xml" not in self.archive.namelist():
            return {}
        sheets, links = (
            ElementTree.fromstring(self.archive.read(f"xl/{part}"))
            for part in ("workbook.xml", "_rels/workbook.xml.rels")
        )
        sheet = next(each for each in sheets.iterfind(".//{*}sheet") if each.get("name") == name)
        link = next(value for key, value in sheet.items() if key.endswith("}id"))
        target = next(each.get("Target", "") for each in links if each.get("Id") == link)
        text = self.archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
        corner = _DIMENSION.search(text, 0, 4096)
        is_small = corner and 1 < _column(corner[1]) * int(corner[2]) <= _SMALL_SHEET
        if is_small and b't="e"' not in text:
            return {}
        letters, last_row = set(), 0
        for cell in _FILLED.finditer(text):
            letters.add(cell[1])
            last_row = max(last_row, int(cell[2]))
        columns = sorted(map(_column, letters)) or [0]
        check_memory(BYTES_PER_CELL * (columns[-1] - columns[0] + 1) * last_row)
        errors: dict[tuple[int, str], list[int]] = {}
        for column, row, error in _ERROR.findall(text):
            errors.setdefault((_column(column) - columns[0], error.decode()), []).append(
                int(row) - 1
            )
        return errors


def _column(letters: bytes) -> int:
    return sum((letter - 64) * 26**i for i, letter in enumerate(reversed(letters)))


def read_workbook(file: Opened, request: ReadRequest) -> Iterator[Cells]:
    """Read the sheet that the options name, or else the first that holds a table."""
    try:
        book = _Workbook(file.whole().getvalue())
        names = book.reader.sheet_names
        if request.options.sheet is not None:
            yield _read_sheet(book, _find_sheet(str(request.options.sheet), names), request)
            return
        name, cells = _first_table(book, request)
    except (fastexcel.FastExcelError, ElementTree.ParseError, KeyError) as error:
        raise InputError(
            f"The file is not a workbook that can be read ({str(error).partition(chr(10))[0]}). "
            "Remove its password, or save it again as .xlsx."
        ) from None
    if others := [other for other in names if other != name]:
        message = (
            f"Read sheet {quoted(name)}, not {listed(others)}. "
            f"Choose another with {option('sheet')}."
        )
        cells = replace(cells, findings=(Finding("other_sheets", message), *cells.findings))
    yield cells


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


def _first_table(book: _Workbook, request: ReadRequest) -> tuple[str, Cells]:
    """Prefer a sheet that shows, has the columns asked for, and is more than a few notes."""
    wanted = set(map(name_key, request.columns))
    best, refusal = None, None
    for name in book.reader.sheet_names:
        try:
            cells = _read_sheet(book, name, request)
        except NoTableError as error:
            refusal = refusal or error
            continue
        filled = sum(column.count() > column.len() / 2 for column in cells.frame)
        merits = (
            wanted <= set(map(name_key, cells.frame.columns)),
            book.reader.load_sheet(name, n_rows=0).visible == "visible",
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


def _read_sheet(book: _Workbook, name: str, request: ReadRequest) -> Cells:
    grid = book.grid(name)
    head = grid[: (request.options.header_row or 0) + HEAD_ROWS].records()
    layout = find_layout(head, request, "sheet row")
    (cells,) = table_rows([grid[layout.first_row - 1 :]], layout, list(layout.findings))
    return replace(cells, from_sheet=True)


def _with_durations(text: pl.Series, lengths: pl.Series) -> pl.Series:
    """Write as h:mm:ss the cells of a column whose dates all lie in a spreadsheet's first year."""
    if not lengths.count() or not text.filter(lengths.is_not_null()).str.contains(_EPOCHS).all():
        return text
    seconds = lengths.dt.total_milliseconds() / 1000
    return (
        pl.Series([s if s is None else spell_duration(s) for s in seconds])
        .fill_null(text)
        .alias(text.name)
    )


def _as_typed(text: pl.Series, numbers: pl.Series) -> pl.Series:
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    exact = numbers.cast(pl.String).zip_with(rounded, text)
    return exact.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1")
