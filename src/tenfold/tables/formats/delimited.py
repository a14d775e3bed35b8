"""Read CSV and other delimited text, a block at a time."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

from tenfold.results.finding import Finding
from tenfold.runtime.errors import InputError
from tenfold.runtime.wording import listed
from tenfold.tables.formats.decoding import line_blocks
from tenfold.tables.formats.dialects import detect_dialect, is_one_column
from tenfold.tables.formats.opened import Opened
from tenfold.tables.formats.splitting import NO_SEPARATOR, Dialect, split_any, split_regular
from tenfold.tables.layout.body import table_rows
from tenfold.tables.layout.grid import Grid
from tenfold.tables.layout.start import HEAD_ROWS, find_layout
from tenfold.tables.limits import MAX_CELL_LENGTH, MAX_EMPTY_LINES
from tenfold.tables.options import ReadRequest
from tenfold.tables.table import RawTable

_HEAD_BYTES = 2**20
_CELL_END = re.compile(rb'(?:[^"]|"")*+"(?:[,;\t|][^\n]*)?\n')
_EXCEL_HINT = re.compile(rb'"?sep=([^\n"])"?[,;\t]*\n', re.IGNORECASE)


def read_delimited(file: Opened, request: ReadRequest) -> Iterator[RawTable]:
    """Yield the table's rows in batches."""
    options = request.options
    findings: list[Finding] = []
    blocks = line_blocks(file.stream, options.encoding, findings)
    text = next(blocks, b"")
    separator = options.separator
    first_line = 1
    if hint := _EXCEL_HINT.match(text):
        separator = separator or hint[1].decode()
        first_line = 2
        text = text[hint.end() :]
    # A header and a few rows are needed, however long they are.
    while _line_offset(text, 10) == len(text) < 8 * _HEAD_BYTES and (more := next(blocks, b"")):
        text += more
    above = max((options.header_row or 0) - first_line, 0)
    end = min(_line_offset(text, above + HEAD_ROWS), text.find(b"\n", _HEAD_BYTES) + 1 or len(text))
    end = max(end, _line_offset(text, above + 20))
    end = _outside_cells(text, end)
    lines = _lines(text[:end])

    dialect = detect_dialect(lines[above:], separator, request.columns)
    head = split_any(lines, dialect, first_line, final=end == len(text)).records
    if separator is None and is_one_column(head[above:], dialect):
        dialect = Dialect(NO_SEPARATOR)
        head = split_any(lines, dialect, first_line, final=end == len(text)).records
    layout = find_layout(head, request, "line")
    findings += layout.findings

    body = chain([text[_line_offset(text, layout.first_row - first_line) :]], blocks)
    grids = _grids(body, dialect, len(layout.names), layout.first_row, findings)
    for cells in table_rows(grids, layout, findings):
        yield replace(cells, share=file.share_read(), separator=dialect.separator)


def _lines(block: bytes) -> list[str]:
    return block.decode().split("\n")[:-1]


def _line_offset(text: bytes, lines: int) -> int:
    offset = 0
    for _ in range(min(lines, len(text))):
        offset = text.find(b"\n", offset) + 1 or len(text)
    return offset


def _outside_cells(text: bytes, end: int) -> int:
    """Move the end of the first lines out of a quoted cell, whose own lines would pass for rows."""
    if text.count(b'"', 0, end) % 2 == 0:
        return end
    limit = end + MAX_CELL_LENGTH
    if closing := _CELL_END.match(text, end, limit):
        return closing.end()
    # A cell that is still open at the limit is left to be refused with the rows.
    quote = text.rfind(b'"', 0, end)
    is_too_long = len(text) > limit and b'"' not in text[end:limit]
    if is_too_long and text[quote - 1] in b",;\t|\n":
        return text.rfind(b"\n", 0, quote) + 1 or end
    return end


def _is_mostly_empty(block: bytes, dialect: Dialect) -> bool:
    """Say whether the lines hold less than one character each, judging by a spread of bytes."""
    sample = block[::101]
    return len(sample.translate(None, f" \t\n{dialect.separator}".encode())) < sample.count(b"\n")


def _grids(
    blocks: Iterable[bytes], dialect: Dialect, width: int, line: int, findings: list[Finding]
) -> Iterator[Grid]:
    unfinished: list[str] = []
    mended: list[int] = []
    empty_lines = 0
    for block in filter(None, blocks):
        if _is_mostly_empty(block, dialect):
            empty_lines += block.count(b"\n")
        if empty_lines > MAX_EMPTY_LINES:
            raise InputError(
                f"Most lines from line {line} on are empty, and the limit is "
                f"{MAX_EMPTY_LINES:,} such lines. Delete them."
            )
        grid = None if unfinished else split_regular(block, dialect, width, line)
        if grid is not None:
            line += len(grid)
            yield grid
            continue
        lines = unfinished + _lines(block)
        split = split_any(lines, dialect, line, final=False, width=width)
        unfinished = split.unfinished
        mended = (mended + split.mended)[:10]
        line += len(lines) - len(unfinished)
        yield Grid.of_records(split.records, width)
    if unfinished:
        split = split_any(unfinished, dialect, line, final=True, width=width)
        mended += split.mended
        yield Grid.of_records(split.records, width)
    if mended:
        message = f"Quote marks that enclose no cell were kept as text (line {listed(mended)})."
        findings.append(Finding("stray_quotes", message))
