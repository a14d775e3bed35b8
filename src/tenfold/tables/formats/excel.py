"""Read the table on one sheet of a workbook."""

import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from io import BytesIO
from xml.etree import ElementTree

import python_calamine as calamine

from tenfold.columns.clock import spell_duration
from tenfold.results.finding import Finding
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.wording import listed, quoted
from tenfold.tables.formats.merges import Merge, Rows, fill_down, join_header
from tenfold.tables.formats.opened import Opened
from tenfold.tables.layout.body import table_rows
from tenfold.tables.layout.grid import Grid, Record
from tenfold.tables.layout.start import HEAD_ROWS, NoTableError, Placement, find_layout
from tenfold.tables.limits import MAX_SPARSE_CELLS, check_memory, check_sparse
from tenfold.tables.names import name_key, suggestion
from tenfold.tables.options import ReadRequest
from tenfold.tables.table import RawTable

# A sheet with fewer full rows is a cover or a key, if the workbook has a larger table.
_TABLE_ROWS = 5
_DIMENSION = re.compile(rb'<dimension ref="(?:\w+:)?([A-Z]{1,3})(\d{1,7})"')
# A cell with something in it, unlike one that only has a format.
_FILLED = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,7})"[^>]*(?<!/)>(?!</)')


class _Workbook:
    def __init__(self, content: BytesIO) -> None:
        self.archive = zipfile.ZipFile(content) if content.read(2) == b"PK" else None
        parts = self.archive.infolist() if self.archive else []
        check_memory(3 * sum(part.file_size for part in parts))
        self.has_merges = not any(part.filename == "content.xml" for part in parts)  # Not in .ods.
        content.seek(0)
        self.reader = calamine.load_workbook(content)

    def sheet(self, name: str) -> tuple[Rows, list[Merge]]:
        """Return the rows from the sheet's first, as the text that would be typed for them."""
        self._check_size(name)
        sheet = self.reader.get_sheet_by_name(name, load_merged_cells=self.has_merges)
        top, left = sheet.start or (0, 0)
        rows = [[""] * sheet.width for _ in range(top)]
        rows += [list(map(_as_typed, row)) for row in sheet.to_python(preserve_errors=True)]
        merges = []
        for first, last in sheet.merged_cell_ranges if self.has_merges else []:
            merge = Merge(
                range(first[0], min(last[0] + 1, len(rows))),
                range(first[1] - left, min(last[1] - left + 1, sheet.width)),
            )
            if merge.rows and merge.columns and merge.columns.start >= 0:
                merges.append(merge)
        return rows, merges

    def _check_size(self, name: str) -> None:
        """The library unpacks a full rectangle, which one stray cell can make enormous."""
        if self.archive is None or "xl/workbook.xml" not in self.archive.namelist():
            return
        sheets, links = (
            ElementTree.fromstring(self.archive.read(f"xl/{part}"))
            for part in ("workbook.xml", "_rels/workbook.xml.rels")
        )
        sheet = next(each for each in sheets.iterfind(".//{*}sheet") if each.get("name") == name)
        link = next(value for key, value in sheet.items() if key.endswith("}id"))
        target = next(each.get("Target", "") for each in links if each.get("Id") == link)
        text = self.archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
        corner = _DIMENSION.search(text, 0, 4096)
        if corner and 1 < _column(corner[1]) * int(corner[2]) <= MAX_SPARSE_CELLS:
            return
        letters: Counter[bytes] = Counter()
        last_row = 0
        for cell in _FILLED.finditer(text):
            letters[cell[1]] += 1
            last_row = max(last_row, int(cell[2]))
        columns = sorted(map(_column, letters)) or [0]
        check_sparse(last_row, columns[-1] - columns[0] + 1, letters.total())


def _as_typed(value: object) -> str:
    match value:
        case str():
            return value
        case float():
            return repr(value).removesuffix(".0")
        case bool():
            return str(value).lower()
        case timedelta():
            return spell_duration(value.total_seconds())
        case calamine.CellError():
            return value.value
    return str(value).removesuffix(" 00:00:00")


def _column(letters: bytes) -> int:
    return sum((letter - 64) * 26**i for i, letter in enumerate(reversed(letters)))


def read_workbook(file: Opened, request: ReadRequest) -> Iterator[RawTable]:
    """Read the sheet that the options name, or else the first that holds a table."""
    try:
        book = _Workbook(file.whole())
        names = book.reader.sheet_names
        if request.options.sheet is not None:
            yield _read_sheet(book, _find_sheet(str(request.options.sheet), names), request)
            return
        name, cells = _first_table(book, request)
    except (calamine.CalamineError, ElementTree.ParseError, KeyError) as error:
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


def _first_table(book: _Workbook, request: ReadRequest) -> tuple[str, RawTable]:
    """Prefer a sheet that shows, has the columns asked for, and is more than a few notes."""
    wanted = set(map(name_key, request.columns))
    best = None
    refusal = None
    for sheet in book.reader.sheets_metadata:
        name = sheet.name
        try:
            cells = _read_sheet(book, name, request)
        except NoTableError as error:
            refusal = refusal or error
            continue
        filled = sum(column.count() > column.len() / 2 for column in cells.frame)
        merits = (
            wanted <= set(map(name_key, cells.frame.columns)),
            sheet.visible == calamine.SheetVisibleEnum.Visible,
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


def _read_sheet(book: _Workbook, name: str, request: ReadRequest) -> RawTable:
    rows, merges = book.sheet(name)
    fill_down(rows, merges)
    layout = _find_layout(rows, request)
    header_row = request.options.header_row
    # Years under a merged name look like data, so the table's first row may also be a header.
    last_top = layout.first_row if layout.header is None else layout.first_row - 1
    tops = range(last_top) if header_row is None else range(header_row - 1, header_row)
    if (position := join_header(rows, merges, tops)) is not None:
        options = replace(request.options, header_row=position + 1)
        layout = _find_layout(rows, replace(request, options=options))
    body = [Record(number, row) for number, row in enumerate(rows, 1) if number >= layout.first_row]
    grid = Grid.of_records(body, len(layout.names))
    (cells,) = table_rows([grid], layout, list(layout.findings))
    return replace(cells, from_sheet=True)


def _find_layout(rows: Rows, request: ReadRequest) -> Placement:
    head = rows[: (request.options.header_row or 0) + HEAD_ROWS]
    return find_layout([Record(n, row) for n, row in enumerate(head, 1)], request, "sheet row")
