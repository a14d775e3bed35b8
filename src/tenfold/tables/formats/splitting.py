"""Split lines of delimited text into fields."""

import csv
import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.tables.layout.grid import Grid, Record
from tenfold.tables.limits import MAX_CELL_LENGTH

# Stands for the separator of a file with one column.
NO_SEPARATOR = "\x1f"
_NUMBER = re.compile(r"""["']?[-+$€£]?[\d.][\d.:/\-]*["'%]?""")
_LINE_FEED = ord("\n")


@dataclass(frozen=True)
class Dialect:
    """`quote` is None where quote marks are plain text, and `doubt_quotes` says that they may be.

    `aligned` takes a run of spaces as one separator.
    """

    separator: str
    quote: str | None = '"'
    doubt_quotes: bool = False
    aligned: bool = False


def split_regular(block: bytes, dialect: Dialect, width: int, first_line: int) -> Grid | None:
    """Split a block in compiled code, provided that each line is one whole, well-quoted row.

    Polars pads a short row without saying so, and is lenient with quotes, hence the checks.
    """
    codes = np.frombuffer(block, np.uint8)
    separator = ord(dialect.separator)
    quoted = dialect.quote is not None and dialect.quote.encode() in block
    if dialect.aligned or (quoted and not _well_quoted(block, dialect)):
        return None
    try:
        frame = pl.read_csv(
            block,
            has_header=False,
            separator=dialect.separator,
            quote_char=dialect.quote if quoted else None,
            schema=dict.fromkeys(map(str, range(width)), pl.String),
        )
    except pl.exceptions.PolarsError:
        return None
    if frame.height != np.count_nonzero(codes == _LINE_FEED):
        return None
    if frame.to_series(-1).has_nulls():
        if width == 1:
            return None
        expected = frame.height * (width - 1)
        if quoted:
            inside = pl.all().str.count_matches(dialect.separator, literal=True).sum()
            expected += sum(frame.select(inside).row(0))
        if np.count_nonzero(codes == separator) != expected:
            return None
    return Grid.regular(frame, first_line)


def _well_quoted(block: bytes, dialect: Dialect) -> bool:
    """Say whether every quote mark opens a field, closes one or is doubled inside one."""
    codes = np.frombuffer(block, np.uint8)
    quote = ord(dialect.quote or '"')
    marks = np.flatnonzero(codes == quote)
    is_edge = np.zeros(256, dtype=bool)
    is_edge[[quote, ord(dialect.separator), _LINE_FEED]] = True
    # The block ends in a line feed, which also serves as what precedes its first byte.
    opens = is_edge[codes[marks[::2] - 1]]
    closes = is_edge[codes[marks[1::2] + 1]]
    return len(marks) % 2 == 0 and bool(opens.all() and closes.all())


@dataclass(frozen=True)
class SplitLines:
    """`unfinished` lines end inside a quoted field. `mended` ones had quotes taken as text."""

    records: list[Record]
    unfinished: list[str]
    mended: list[int]


def split_any(
    lines: list[str], dialect: Dialect, first_line: int, *, final: bool, width: int | None = None
) -> SplitLines:
    """Split any lines. A stray quote mark affects its own line only, and never swallows others."""
    if csv.field_size_limit() < MAX_CELL_LENGTH:
        csv.field_size_limit(MAX_CELL_LENGTH)
    records = []
    mended = []
    position = 0

    def feed(index: int) -> str:
        return (lines[index].strip() if dialect.aligned else lines[index]) + "\n"

    while position < len(lines):
        start = position
        reader = csv.reader(
            map(feed, range(start, len(lines))),
            delimiter=dialect.separator,
            quotechar=dialect.quote,
            quoting=csv.QUOTE_MINIMAL if dialect.quote else csv.QUOTE_NONE,
            skipinitialspace=dialect.aligned or dialect.separator != " ",
            strict=True,
        )
        try:
            for fields in reader:
                end = start + reader.line_num
                if end > position + 1 and _are_rows(lines[position:end], dialect, len(fields)):
                    break
                records.append(Record(first_line + position, fields))
                position = end
            else:
                break
        except csv.Error:
            if not final and start + reader.line_num == len(lines):
                break
            if _is_one_long_cell(lines[position : start + reader.line_num], dialect, width):
                raise _too_long(first_line + position) from None
        records.append(Record(first_line + position, _mend(lines[position], dialect, width)))
        if max(map(len, records[-1].fields)) > MAX_CELL_LENGTH:
            raise _too_long(first_line + position)
        if any(field.startswith(dialect.quote or '"') for field in records[-1].fields):
            mended.append(first_line + position)
        position += 1
    return SplitLines(records, lines[position:], mended)


def _too_long(line: int) -> InputError:
    return InputError(
        f"Line {line} has a cell longer than the limit of {MAX_CELL_LENGTH:,} characters. Shorten "
        f"it, or check {option('separator')}."
    )


def _is_one_long_cell(lines: list[str], dialect: Dialect, width: int | None) -> bool:
    """Say whether a quote mark that is still open at the limit holds text, and not whole rows."""
    if width is None or sum(map(len, lines)) + len(lines) <= MAX_CELL_LENGTH:
        return False
    n_rows = sum(line.count(dialect.separator) >= width - 1 for line in lines)
    return 2 * n_rows < len(lines)


def _are_rows(lines: list[str], dialect: Dialect, width: int) -> bool:
    """Say whether lines that two quote marks would join are each a whole row already.

    Where quoting is not in doubt, that is believed of ditto marks, and of lines that have their
    numbers in the same places. Those of an address with commas and line breaks do not.
    """
    rows = [line.split(dialect.separator) for line in lines if line]
    if width < 2 or len(rows) < 2 or not all(len(row) == len(rows[0]) >= width for row in rows):
        return False
    if dialect.doubt_quotes or (dialect.quote in rows[0] and dialect.quote in rows[-1]):
        return True
    columns = [
        {bool(_NUMBER.fullmatch(c)) for c in cells if c} for cells in zip(*rows, strict=True)
    ]
    is_prose = any(cell.startswith(" ") or cell.count(" ") > 1 for row in rows for cell in row)
    has_evidence = {True} in columns or (len(rows) > 2 and not is_prose)
    return has_evidence and all(len(kinds) < 2 for kinds in columns)


def _mend(line: str, dialect: Dialect, width: int | None) -> list[str]:
    """Split a line that breaks the rules of quoting.

    A quoted field may have spaces after it, and quotes inside that are bare or follow a backslash.

    >>> _mend('"a, b" ,"say "no" now","open', Dialect(","), None)
    ['a, b', 'say "no" now', '"open']
    """
    mark = re.escape(dialect.separator)
    quote = dialect.quote or '"'
    literal = line.split(dialect.separator)
    if len(line) > MAX_CELL_LENGTH:
        return literal
    field = rf" *{quote}(.*?)(?<!\\){quote} *(?:{mark}|$)|([^{mark}]*){mark}"
    fields = [
        bare or inner.replace(f"\\{quote}", quote).replace(quote * 2, quote)
        for inner, bare in re.findall(field, line + dialect.separator)
    ]
    return literal if len(fields) != width == len(literal) else fields
