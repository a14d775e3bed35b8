"""Find where the table starts among a file's first rows, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_low

from tenfold.results.finding import Finding
from tenfold.runtime.errors import InputError
from tenfold.runtime.wording import counted, listed, quoted
from tenfold.tables.layout.grid import Record
from tenfold.tables.layout.header import Evidence
from tenfold.tables.limits import check_width
from tenfold.tables.names import distinct_names, name_key, position_of, tidy
from tenfold.tables.table import Expected

HEAD_ROWS = 500
_UNIT = re.compile(
    r"\[.*\]|\(.*\)|[$€£¥%°].{0,3}|[kcmµn]?[gmls](/\w+)?|units?|years?|days?|count|usd|eur", re.I
)


class NoTableError(InputError):
    """A file or sheet holds no rows."""


@dataclass(frozen=True)
class Layout:
    """`header` has a cell for each of `names`, or is None. A row needs `least_width` fields."""

    names: list[str]
    header: list[str] | None
    first_row: int
    least_width: int
    unit: str
    findings: list[Finding]


def find_layout(
    head: Sequence[Record], header_row: int | None, expected: Expected, unit: str
) -> Layout:
    """Find the table in the first rows. `expected` are names that the caller will look for."""
    filled = [row for row in head if row.filled]
    if not filled:
        raise NoTableError("The file is empty. It needs a table, with one row for each example.")
    rows = [row for row in filled if row.number >= (header_row or 0)]
    if header_row and (not rows or rows[0].number != header_row):
        raise InputError(
            f"--header-row is {header_row}, but no names are on that {unit}. "
            f"Count every {unit} from 1, empty ones too."
        )
    width = _usual_width(rows)
    # NumPy writes its header as a comment, whose mark is a field of its own among spaces.
    rows = [
        Record(number, [f"# {fields[1]}", *fields[2:]])
        if fields[0] == "#" and len(fields) == width + 1
        else Record(number, fields)
        for number, fields in rows
    ]
    check_width(max(width, len(rows[0].fields)))
    findings: list[Finding] = []
    start, has_header = 0, True
    if not header_row:
        start, has_header = _find_start(rows, width, header_row, expected, findings, unit)
    top, body = rows[start], rows[start + has_header :]
    if notes := [row for row in filled if row.number < top.number]:
        findings.insert(0, skipped(notes, unit, "above the table"))
    if not has_header:
        names = distinct_names([""] * width)
        return Layout(names, None, top.number, width, unit, findings)

    header = _header_cells(top, body, width)
    names = distinct_names(header)
    if renamed := [name for name, cell in zip(names, header, strict=True) if cell and name != cell]:
        message = f"Some columns share a name, so the later ones are called {listed(renamed)}."
        findings.append(Finding("renamed_columns", message, tuple(renamed)))
    if units := _rows_of_units(rows[start:], len(header)):
        findings.append(skipped(units, unit, "of units or notes under the header"))
    last = units[-1] if units else top
    # A quoted name may run over several lines.
    lines = 1 + sum(field.count("\n") for field in last.fields) * (unit == "line")
    return Layout(names, header, last.number + lines, Record(0, header).extent, unit, findings)


def skipped(rows: Sequence[Record], unit: str, where: str) -> Finding:
    return Finding(
        "skipped_rows",
        f"Skipped {counted(len(rows), unit)} {where} ({unit} {listed(row.number for row in rows)})"
        f", starting {quoted(' '.join(rows[0].filled))}.",
    )


def _usual_width(rows: Sequence[Record]) -> int:
    plain = [row for row in rows if not row.fields[0].startswith("#")] or rows
    widths = Counter(len(row.fields) for row in plain)
    return max(widths, key=lambda width: (width > 1, widths[width]))


def _find_start(
    rows: Sequence[Record],
    width: int,
    header_row: int | None,
    expected: Expected,
    findings: list[Finding],
    unit: str,
) -> tuple[int, bool]:
    """Return the position of the table's first row, and whether that is a header."""
    usual_filled = median_low([len(row.filled) for row in rows if len(row.fields) == width][-50:])

    def is_full(row: Record) -> bool:
        fits = (
            len(row.fields) >= width - (not row.fields[0].startswith("#")) and row.extent <= width
        )
        beside_index = width == 2 == row.extent
        return fits and (2 * len(row.filled) > usual_filled or beside_index)

    first = next((i for i, row in enumerate(rows) if is_full(row)), 0)
    evidence = Evidence(rows[first:], width)
    if header_row is None:
        best = _best_header(evidence)
        if _is_header(evidence, best, expected, findings, unit):
            return first + best, True
    # With no header here, the rows just above may be sparse data, or a header that does not fit.
    start = first
    while start and rows[start - 1].number + 1 == rows[start].number:
        above = rows[start - 1]
        is_title = len(above.filled) == 1 and not re.fullmatch(r"[\d.,\-]+", above.filled[0])
        if is_title or above.fields[0].startswith("#"):
            break
        start -= 1
    if header_row is None:
        if start < first and _is_header(Evidence(rows[start:], width), 0, expected, findings, unit):
            return start, True
        message = (
            "The file has no header, so the columns are called column_1, column_2 and so on. "
            f"If {unit} {rows[start].number} holds names, use --header-row {rows[start].number}."
        )
        findings.append(Finding("no_header", message))
    return start, False


def _best_header(evidence: Evidence) -> int:
    """Of the rows of words above the first numbers, take the fullest, or one set off by a gap."""
    rows, count = evidence.rows, 1
    while count < len(rows) - 1:
        votes = evidence.by_shape(count)
        under_comment = rows[count - 1].fields[0].startswith("# ")
        if votes.value or not (votes.name or under_comment):
            break
        count += 1

    def merit(i: int) -> tuple[bool, int, bool]:
        number, fields = rows[i]
        names = len(rows[i].filled) + (not fields[0].strip())
        after_gap = i > 0 and number > rows[i - 1].number + 1
        is_units = all(map(_UNIT.fullmatch, rows[i].filled))
        return not fields[0].startswith("# "), names, after_gap and not is_units

    return max(range(count), key=merit)


def _is_header(
    evidence: Evidence, row: int, expected: Expected, findings: list[Finding], unit: str
) -> bool:
    record = evidence.rows[row]
    shape, content = evidence.by_shape(row), evidence.by_content(row)
    found = {name_key(field) for field in record.fields} & set(map(name_key, expected))
    if 2 * len(found) > len(expected) and not (len(found) == 1 and content.value):
        return True
    if shape.name or shape.value:
        verdict = 2 * shape.name + content.name > 2 * shape.value + content.value
        sure = not shape.value
    else:
        expects_none = bool(expected) and all(position_of(name) is not None for name in expected)
        worded = any(re.search(r"[^\W\d]", field) for field in record.fields)
        tie = worded and not expects_none and not content.value
        verdict = content.name > content.value or (content.name == content.value and tie)
        sure = content.name > 0 or len(evidence.rows) == 1
    if verdict and not sure:
        message = (
            f"Took {unit} {record.number} ({listed(record.filled, 3)}) for the column names. "
            "If it is data, use --header-row 0."
        )
        findings.append(Finding("header_guessed", message))
    return verdict


def _header_cells(top: Record, body: Sequence[Record], width: int) -> list[str]:
    """Return one cell for each column. If the rows do not fit that, they are reported later."""
    cells = [tidy(field) for field in top.fields]
    cells[0] = cells[0].removeprefix("# ") if len(cells[0]) > 2 else cells[0]
    rows = [row for row in body if len(row.fields) == width]
    if len(cells) < width and any(row.extent > len(cells) for row in rows):
        # R writes no name above its row names.
        firsts = {row.fields[0] for row in rows}
        row_names = len(firsts) == len(rows) and not any("." in name for name in firsts)
        return ["", *cells] if len(cells) == width - 1 and row_names else cells
    return (cells + [""] * width)[: max(width, top.extent)]


def _rows_of_units(rows: Sequence[Record], width: int) -> Sequence[Record]:
    """Return the rows under the header that hold units or labels, and no values."""
    evidence = Evidence(rows[:30], width)
    count = 1
    while count < min(4, len(rows) - 2) and not evidence.by_shape(count).value:
        words = evidence.words_among_values(count)
        # One word throughout, such as "unknown", is a row of data.
        dashes = not "".join(rows[count].filled).strip("-:")
        telling = len(words) > 1 or any(map(_UNIT.fullmatch, words)) or dashes
        if not telling or evidence.by_content(count).value:
            break
        count += 1
    return rows[1:count]
