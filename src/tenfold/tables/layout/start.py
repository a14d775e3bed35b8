"""Find where the table starts among a file's first rows, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

import numpy as np

from tenfold.results.finding import Finding
from tenfold.runtime.arrays import Bools, Ints
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.wording import counted, listed, quoted
from tenfold.tables.layout.grid import Record
from tenfold.tables.layout.header import SHAPE_ROWS, FirstRows
from tenfold.tables.layout.shapes import Shape, shapes_of, usual_shapes
from tenfold.tables.limits import check_width
from tenfold.tables.names import distinct_names, name_key, position_of, repeated_names, tidy
from tenfold.tables.options import ReadRequest

HEAD_ROWS = 500
_UNIT = re.compile(
    r"\[.*\]|\(.*\)|[$€£¥%°].{0,3}|[kcmµn]?[gmls](/\w+)?|units?|years?|days?|count|usd|eur", re.I
)
# What SurveyMonkey and Qualtrics write under the names of the questions.
_SURVEY = re.compile(r'(open-ended )?response|other \(please specify\)|\{"ImportId".*', re.I)
_SHAPE_COLUMNS = 200


class NoTableError(InputError):
    """A file or sheet holds no rows."""


@dataclass(frozen=True)
class Placement:
    """`header` has a cell for each of `names`, or is None. A whole row has `least_width` fields.

    `unit` is what the file's lines are called. `sample` holds the first rows of data, and
    `records_above` counts those before them that were skipped on a guess.
    """

    names: list[str]
    header: list[str] | None
    first_row: int
    least_width: int
    unit: str
    findings: list[Finding]
    new_rows: bool
    sample: Sequence[Record]
    repeated: frozenset[str] = frozenset()
    records_above: int = 0

    @cached_property
    def _sample_shapes(self) -> Ints:
        """The shapes in the sample's rows before any gap, which are whole rows if any are."""
        run = [
            row
            for i, row in enumerate(self.sample)
            if i < 3 or row.number - self.sample[0].number == i
        ]
        whole = [row for row in run if len(row.fields) >= self.least_width]
        return shapes_of(whole or run, range(min(len(self.names), _SHAPE_COLUMNS)))

    @cached_property
    def shapes(self) -> Ints:
        """What the cells of the first columns look like."""
        return usual_shapes(self._sample_shapes)

    @cached_property
    def uniform(self) -> Bools:
        """Whether all of a column's cells in the sample look that way."""
        shapes = self._sample_shapes
        return np.all((shapes == self.shapes) | (shapes == Shape.BLANK), axis=0)


def find_layout(head: Sequence[Record], request: ReadRequest, unit: str) -> Placement:
    """Find the table in the first rows."""
    header_row, new_rows = request.options.header_row, request.new_rows
    filled = [row for row in head if row.filled]
    if not filled:
        raise NoTableError("The file is empty. It needs a table, with one row for each example.")
    rows = [row for row in filled if row.number >= (header_row or 0)]
    if header_row and (not rows or rows[0].number != header_row):
        raise InputError(
            f"{option('header_row')} is {header_row}, but no names are on that {unit}. "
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
    named = _row_of_names(rows, request.columns) if header_row is None and new_rows else None
    if named is not None:
        start = named
    elif not header_row:
        start, has_header = _find_start(rows, width, request, findings, unit)
    top, body = rows[start], rows[start + has_header :][:SHAPE_ROWS]
    if notes := [row for row in filled if row.number < top.number]:
        findings.insert(0, skipped(notes, unit, "above the table"))
    if not has_header:
        # Empty records at the very top keep their place too.
        blanks = [
            row for row in head if row.number < top.number and max(len(row.fields), 1) == width
        ]
        first = blanks[0] if blanks and not notes and unit == "line" else top
        names = distinct_names([""] * width)
        return Placement(names, None, first.number, width, unit, findings, new_rows, body)

    header = _header_cells(top, body, width)
    labels, guessed = _rows_of_labels(rows[start:], len(header))
    if any(_SURVEY.fullmatch(cell) for row in labels[:1] for cell in row.filled):
        header = _with_answers(header, labels[0])
    names = distinct_names(header)
    repeated, renamed = repeated_names(header, names)
    findings += renamed
    if under := [*labels, *([] if new_rows else guessed)]:
        findings.append(skipped(under, unit, "of units or notes under the header"))
    last = under[-1] if under else top
    # A quoted name may run over several lines.
    first_row = last.number + 1 + sum(field.count("\n") for field in last.fields) * (unit == "line")
    least_width, sample = Record(0, header).extent, body[len(under) :]
    above = len(under) - len(labels)
    return Placement(
        names, header, first_row, least_width, unit, findings, new_rows, sample, repeated, above
    )


def _row_of_names(rows: Sequence[Record], expected: Collection[str]) -> int | None:
    """Return the position of the row that has most of a model's column names, if that is plain."""
    keys = set(map(name_key, expected))
    for position, row in enumerate(rows[:20]):
        found = len(keys.intersection(map(name_key, row.fields)))
        if 2 * found > len(keys) and (found > 1 or position == 0):
            return position
    return None


def skipped(rows: Sequence[Record], unit: str, where: str) -> Finding:
    return Finding(
        "skipped_rows",
        f"Skipped {counted(len(rows), unit)} {where} ({unit} {listed(row.number for row in rows)})"
        f", starting {quoted(' '.join(rows[0].filled))}.",
    )


def _usual_width(rows: Sequence[Record]) -> int:
    plain = [row for row in rows if not row.fields[0].startswith("#")] or rows
    # Of two tables, the first counts.
    gaps = [i for i in range(4, len(plain)) if plain[i].number > plain[i - 1].number + 1]
    if gaps and len({len(row.fields) for row in plain[gaps[0] - 4 : gaps[0]]}) == 1:
        plain = plain[: gaps[0]] if len(plain[gaps[0] - 1].filled) > 2 else plain
    widths = Counter(len(row.fields) for row in plain)
    usual = max(widths, key=lambda width: (width > 1, widths[width]))
    # Where most rows leave off their last fields, the header and a few others show the width.
    above = takewhile(lambda row: len(row.fields) != usual, plain)
    wider = [row.extent for row in above if row.extent > usual and widths[row.extent] > 1]
    return max(wider) if wider and max(wider) == max(widths) else usual


def _find_start(
    rows: Sequence[Record],
    width: int,
    request: ReadRequest,
    findings: list[Finding],
    unit: str,
) -> tuple[int, bool]:
    """Return the position of the table's first row, and whether that is a header."""
    header_row, expected = request.options.header_row, request.columns
    counts = sorted([len(row.filled) for row in rows if len(row.fields) == width][-50:])
    usual_filled = counts[(len(counts) - 1) // 2] if counts else width

    def is_full(row: Record) -> bool:
        fits = (
            len(row.fields) >= width - (not row.fields[0].startswith("#")) and row.extent <= width
        )
        beside_index = width == 2 == row.extent
        return fits and (2 * len(row.filled) > usual_filled or beside_index)

    first = next((i for i, row in enumerate(rows) if is_full(row)), 0)
    evidence = FirstRows(rows[first:], width)
    if header_row is None:
        best = _best_header(evidence)
        if _is_header(evidence, best, expected, findings, unit):
            return first + best, True
    # With no header here, the rows just above may be sparse data, or a header that does not fit.
    start = first
    while start and rows[start - 1].number + 1 == rows[start].number:
        above = rows[start - 1]
        is_title = len(above.filled) == 1 and not re.fullmatch(r"[\d.,\-]+", above.filled[0])
        is_title &= not (request.new_rows and len(above.fields) == width and unit == "line")
        if is_title or above.fields[0].startswith("#"):
            break
        start -= 1
    if header_row is None:
        if start < first and _is_header(
            FirstRows(rows[start:], width), 0, expected, findings, unit
        ):
            return start, True
        message = (
            "The file has no header, so the columns are called column_1, column_2 and so on. "
            f"If {unit} {rows[start].number} holds names, use "
            f"{option('header_row', rows[start].number)}."
        )
        findings.append(Finding("no_header", message))
    return start, False


def _best_header(evidence: FirstRows) -> int:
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
        is_survey = i > 0 and any(map(_SURVEY.fullmatch, rows[i].filled))
        is_grouping = not fields[0].strip() and evidence.by_shape(i).value > 0
        return (
            not (fields[0].startswith("# ") or is_survey or is_grouping),
            names,
            after_gap and not is_units,
        )

    return max(range(count), key=merit)


def _is_header(
    evidence: FirstRows, row: int, expected: Collection[str], findings: list[Finding], unit: str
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
            f"If it is data, use {option('header_row', 0)}."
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


def _rows_of_labels(
    rows: Sequence[Record], width: int
) -> tuple[Sequence[Record], Sequence[Record]]:
    """Return the rows under the header that surely hold units or labels, and those that seem to."""
    if surveyed := [i for i, row in enumerate(rows[1:3], 1) if _is_survey_row(row, rows[i + 1 :])]:
        return rows[1 : surveyed[-1] + 1], []
    if len(rows) < 4 or any(re.fullmatch(r"-?[\d.]+", cell) for cell in rows[1].filled):
        return [], []
    evidence = FirstRows(rows[:30], width)
    count = sure = 1
    while count < min(4, len(rows) - 2) and not evidence.by_shape(count).value:
        words = evidence.words_among_values(count)
        is_sure = any(map(_UNIT.fullmatch, words)) or not "".join(rows[count].filled).strip("-:")
        # One word throughout, such as "unknown", is a row of data.
        is_under_names = (
            bool(words) and not rows[count].fields[0].strip() and len(rows[count].filled) > 1
        )
        if not (is_sure or len(words) > 1 or is_under_names) or evidence.by_content(count).value:
            break
        count += 1
        sure = count if is_sure else sure
    return rows[1:sure], rows[sure:count]


def _is_survey_row(row: Record, below: Sequence[Record]) -> bool:
    """A cell such as "Response" is a label, unless it is also a value of its column."""
    marked = [i for i, cell in enumerate(row.fields) if _SURVEY.fullmatch(cell.strip())]
    recurs = any(
        other.fields[i : i + 1] == row.fields[i : i + 1] for other in below for i in marked
    )
    has_number = any(re.fullmatch(r"-?[\d.]+", cell) for cell in row.fields)
    return bool(marked) and not recurs and not (has_number and row.fields[0].strip())


def _with_answers(header: list[str], labels: Record) -> list[str]:
    """Name each column of a question with several answers by the question and its answer."""
    answers = [*map(tidy, labels.fields), *[""] * len(header)]
    names, question = [], ""
    for position, cell in enumerate(header):
        question = cell or question
        is_shared = not cell or header[position + 1 : position + 2] == [""]
        is_answer = is_shared and answers[position].lower() not in ("", "response")
        names.append(f"{question}: {answers[position]}" if is_answer else cell)
    return names
