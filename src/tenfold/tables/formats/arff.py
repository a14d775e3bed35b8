"""Read Weka's ARFF files.

SciPy's reader refuses text attributes, sparse rows and any letter beyond ASCII, and liac-arff
refuses dates and weights.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime

import polars as pl

from tenfold.results.finding import Finding
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.wording import counted, quoted
from tenfold.tables.formats.decoding import line_blocks
from tenfold.tables.formats.frames import cells_of
from tenfold.tables.formats.opened import Opened
from tenfold.tables.limits import TEXT_GROWTH, check_memory, check_sparse, check_width
from tenfold.tables.options import ReadRequest
from tenfold.tables.table import RawTable

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_WORD = re.compile(rf"{_QUOTED}|[^\s,{{}}](?:[^,{{}}\t]*[^\s,{{}}])?")
_COMMENT = re.compile(rf"({_QUOTED})|%.*")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_SPARSE_CELL = re.compile(rf"[{{,]\s*([0-9]{{1,9}})\s+({_WORD.pattern})")
_WEIGHT = re.compile(r"(?<=.)\{\s*[0-9.eE+\-]+\s*\}$")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
# The fields of Java's date patterns, and strptime's for them.
_DATE_FIELDS = {
    "yy": "%y", "y+": "%Y", "MM?": "%m", "MMM": "%b", "M+": "%B", "d+": "%d", "D+": "%j",
    "E{1,3}": "%a", "E+": "%A", "H+": "%H", "h+": "%I", "a+": "%p", "m+": "%M", "s+": "%S",
    "S+": "%f", "Z+|X+": "%z", "z+": "%Z",
}  # fmt: skip
# Java puts a year of two digits at most this far in the future.
_YEARS_AHEAD = 20


@dataclass(frozen=True)
class _Attribute:
    """A declared column. `zero` is the cell that a sparse row leaves out."""

    name: str
    zero: str = "0"
    is_nominal: bool = False
    date_pattern: str | None = None


def read_arff(file: Opened, request: ReadRequest) -> Iterator[RawTable]:
    findings: list[Finding] = []
    lines = _lines(file, request.options.encoding, findings)
    attributes = []
    for _, line in lines:
        if line.lower().startswith("@data"):
            break
        if found := _ATTRIBUTE.match(line):
            attributes.append(_attribute(_unquoted(found[1]), found[2]))
    check_width(len(attributes))

    rows = []
    weighted = 0
    for number, line in lines:
        if line.endswith("}"):
            line, count = _WEIGHT.subn("", line)
            weighted += count
        rows.append(_row(line, number, len(attributes)))
    if weighted:
        message = (
            f"Left out the weights in braces of {counted(weighted, 'row')}. To use them, make "
            f"them an attribute and name it with {option('weights')}."
        )
        findings.append(Finding("weights_not_read", message))
    check_sparse(len(rows), len(attributes), sum(map(len, rows)))
    zeros = [attribute.zero for attribute in attributes]
    columns = zip(*(_in_full(row, zeros) for row in rows), strict=True)
    cells = cells_of([each.name for each in attributes], list(map(_column, attributes, columns)))
    yield replace(cells, separator=",", types={}, findings=(*findings, *cells.findings))


def _lines(
    file: Opened, encoding: str | None, findings: list[Finding]
) -> Iterator[tuple[int, str]]:
    """Yield the numbered lines that hold more than a comment."""
    number = size = 0
    for block in line_blocks(file.stream, encoding, findings):
        size += len(block)
        check_memory(TEXT_GROWTH * (size / file.share_read() - size))
        for line in block.decode().split("\n")[:-1]:
            number += 1
            if "%" in line:
                line = _COMMENT.sub(r"\1", line)
            if line := line.strip():
                yield number, line


def _attribute(name: str, declared: str) -> _Attribute:
    if declared.startswith("{"):
        levels = _words(declared)
        return _Attribute(name, levels[0] if levels else "?", is_nominal=True)
    if declared.lower().startswith("date"):
        pattern = declared[len("date") :].strip()
        return _Attribute(name, "?", date_pattern=_unquoted(pattern))
    if declared.lower().startswith("relational"):
        raise InputError(
            f"The attribute {quoted(name)} is relational, with a table in each cell, which is "
            "unsupported. Flatten it with Weka's MultiInstanceToPropositional filter."
        )
    return _Attribute(name)


def _row(line: str, number: int, width: int) -> list[str] | dict[int, str]:
    """Return all the cells of a dense row, or those that a sparse row gives by position."""
    if not line.startswith("{"):
        cells = _words(line)
        if len(cells) != width:
            raise InputError(
                f"Line {number} has {counted(len(cells), 'field')} where the file declares "
                f"{width}. Correct or delete the line."
            )
        return cells
    given = {int(position): _unquoted(word) for position, word in _SPARSE_CELL.findall(line)}
    if max(given, default=-1) >= width or _SPARSE_CELL.sub("", line).strip("{}, \t"):
        raise InputError(
            f"Line {number} is not a sparse row such as {{0 2.5, 3 yes}}, with positions below "
            f"{width}. Correct or delete the line."
        )
    return given


def _in_full(row: list[str] | dict[int, str], zeros: list[str]) -> list[str]:
    if isinstance(row, list):
        return row
    cells = zeros.copy()
    for position, cell in row.items():
        cells[position] = cell
    return cells


def _column(attribute: _Attribute, cells: Sequence[str]) -> pl.Series:
    if pattern := attribute.date_pattern:
        form = re.sub(r"'([^']*)'|([a-zA-Z])\2*|%", _strptime_field, pattern)
        dates = {cell: _iso_date(cell, form, attribute) for cell in dict.fromkeys(cells)}
        cells = [dates[cell] for cell in cells]
    column = pl.Series([None if cell == "?" else cell for cell in cells], dtype=pl.String)
    return column.cast(pl.Categorical) if attribute.is_nominal else column


def _strptime_field(found: re.Match[str]) -> str:
    if found[2] is None:
        return (found[1] or found[0][0]).replace("%", "%%")
    fields = (field for java, field in _DATE_FIELDS.items() if re.fullmatch(java, found[0]))
    return next(fields, found[0])


def _iso_date(cell: str, form: str, attribute: _Attribute) -> str:
    if cell == "?":
        return cell
    try:
        moment = datetime.strptime(cell, form)
    except (ValueError, re.error):  # The second is for a pattern that repeats a field.
        raise InputError(
            f"{quoted(attribute.name)} holds {quoted(cell)}, which cannot be read by its pattern "
            f"{attribute.date_pattern!r}. Correct it, or declare the attribute a string."
        ) from None
    if "%y" in form and moment.year > date.today().year + _YEARS_AHEAD:
        moment = moment.replace(year=moment.year - 100)
    has_day = re.search("%[yYmbBdj]", form)
    return str(moment if has_day else moment.timetz())


def _words(line: str) -> list[str]:
    words = _WORD.findall(line)
    return list(map(_unquoted, words)) if "'" in line or '"' in line else words


def _unquoted(word: str) -> str:
    if len(word) < 2 or word[0] not in "'\"" or word[-1] != word[0]:
        return word
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), word[1:-1])
