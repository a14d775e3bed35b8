"""Find where the table starts among a file's first rows, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from statistics import median_low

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
# A model's column names are looked for in so many first rows.
_TITLE_ROWS = 20
# So many rows of one width, with more than a label and a value in each, are a table.
_TABLE_ROWS = 4
# A header may have so many rows of units and descriptions under it.
_LABEL_ROWS = 3
_PLAIN_NUMBER = re.compile(r"-?[\d.,]+")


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
        first = self.sample[0].number if self.sample else 0
        run = [row for i, row in enumerate(self.sample) if i < 3 or row.number == first + i]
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
    rows = _filled_rows(head, request.options.header_row, unit)
    width = _usual_width(rows)
    rows = [_without_numpy_mark(row, width) for row in rows]
    check_width(max(width, len(rows[0].fields)))
    findings: list[Finding] = []
    start, has_header = _find_start(rows, width, request, findings, unit)
    top = rows[start]
    above = [row for row in head if row.number < top.number]
    if notes := [row for row in above if row.filled]:
        findings.insert(0, skipped(notes, unit, "above the table"))
    if has_header:
        return _under_header(rows[start:], width, request.new_rows, findings, unit)
    if not notes and unit == "line":
        # Empty records at the very top keep their place too.
        top = next((row for row in above if max(len(row.fields), 1) == width), top)
    names = distinct_names([""] * width)
    sample = rows[start:][:SHAPE_ROWS]
    return Placement(names, None, top.number, width, unit, findings, request.new_rows, sample)


def _filled_rows(head: Sequence[Record], header_row: int | None, unit: str) -> list[Record]:
    if not any(row.filled for row in head):
        raise NoTableError("The file is empty. It needs a table, with one row for each example.")
    rows = [row for row in head if row.filled and row.number >= (header_row or 0)]
    if header_row and (not rows or rows[0].number != header_row):
        raise InputError(
            f"{option('header_row')} is {header_row}, but no names are on that {unit}. "
            f"Count every {unit} from 1, empty ones too."
        )
    return rows


def _without_numpy_mark(row: Record, width: int) -> Record:
    """NumPy writes its header as a comment, whose mark is a field of its own among spaces."""
    if row.fields[0] == "#" and len(row.fields) == width + 1:
        return Record(row.number, [f"# {row.fields[1]}", *row.fields[2:]])
    return row


def _under_header(
    rows: Sequence[Record], width: int, new_rows: bool, findings: list[Finding], unit: str
) -> Placement:
    """Place the table whose header is the first of `rows`."""
    body = rows[1:][:SHAPE_ROWS]
    header = _header_cells(rows[0], body, width)
    labels, guessed = _rows_of_labels(rows, len(header))
    if labels and any(map(_SURVEY.fullmatch, labels[0].filled)):
        header = _with_answers(header, labels[0])
    names = distinct_names(header)
    repeated, renamed = repeated_names(header, names)
    findings += renamed
    if under := [*labels, *([] if new_rows else guessed)]:
        findings.append(skipped(under, unit, "of units or notes under the header"))
    last = rows[len(under)]
    first_row = last.number + 1
    if unit == "line":  # A quoted name may run over several lines.
        first_row += "".join(last.fields).count("\n")
    least_width = Record(0, header).extent
    sample = body[len(under) :]
    above = len(under) - len(labels)
    return Placement(
        names, header, first_row, least_width, unit, findings, new_rows, sample, repeated, above
    )


def _row_of_names(rows: Sequence[Record], expected: Collection[str]) -> int | None:
    """Return the position of the row that has most of a model's column names, if that is plain."""
    keys = set(map(name_key, expected))
    for position, row in enumerate(rows[:_TITLE_ROWS]):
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
    gaps = (i for i in range(_TABLE_ROWS, len(plain)) if plain[i].number > plain[i - 1].number + 1)
    end = next(gaps, len(plain))
    is_even = len({len(row.fields) for row in plain[:end][-_TABLE_ROWS:]}) == 1
    if is_even and len(plain[end - 1].filled) > 2:
        plain = plain[:end]
    widths = Counter(len(row.fields) for row in plain)
    usual = max(widths, key=lambda width: (width > 1, widths[width]))
    # Where most rows leave off their last fields, the header and a few others show the width.
    above = takewhile(lambda row: len(row.fields) != usual, plain)
    wider = [row.extent for row in above if row.extent > usual and widths[row.extent] > 1]
    return max(wider) if wider and max(wider) == max(widths) else usual


def _find_start(
    rows: Sequence[Record], width: int, request: ReadRequest, findings: list[Finding], unit: str
) -> tuple[int, bool]:
    """Return the position of the table's first row, and whether that is a header."""
    if request.options.header_row:
        return 0, True
    first = _first_full_row(rows, width)
    start = _first_sparse_row(rows, first, width if request.new_rows and unit == "line" else None)
    if request.options.header_row == 0:
        return start, False
    if request.new_rows and (named := _row_of_names(rows, request.columns)) is not None:
        return named, True
    evidence = FirstRows(rows[first:], width)
    best = _best_header(evidence)
    if _is_header(evidence, best, request.columns, findings, unit):
        return first + best, True
    # A header that does not fit the rows is still one, and the misfit is reported later.
    evidence = FirstRows(rows[start:], width)
    if start < first and _is_header(evidence, 0, request.columns, findings, unit):
        return start, True
    message = (
        "The file has no header, so the columns are called column_1, column_2 and so on. "
        f"If {unit} {rows[start].number} holds names, use "
        f"{option('header_row', rows[start].number)}."
    )
    findings.append(Finding("no_header", message))
    return start, False


def _first_full_row(rows: Sequence[Record], width: int) -> int:
    """Pass over titles, which have another width or fill at most half the usual cells."""
    counts = [len(row.filled) for row in rows if len(row.fields) == width]
    usual = median_low(counts or [width])
    for position, row in enumerate(rows):
        # R's header is one field short, as it has no name for the row names.
        least = width if row.fields[0].startswith("#") else width - 1
        fits = len(row.fields) >= least and row.extent <= width
        if fits and (2 * len(row.filled) > usual or width == row.extent == 2):
            return position
    return 0


def _first_sparse_row(rows: Sequence[Record], start: int, record_width: int | None) -> int:
    """Go up from a full row to a gap, comment or title. No title has `record_width` fields."""
    while start and rows[start - 1].number + 1 == rows[start].number:
        above = rows[start - 1]
        is_lone_word = len(above.filled) == 1 and not _PLAIN_NUMBER.fullmatch(above.filled[0])
        if above.fields[0].startswith("#") or (is_lone_word and len(above.fields) != record_width):
            break
        start -= 1
    return start


def _best_header(evidence: FirstRows) -> int:
    """Of the rows of words above the first numbers, take the fullest, or one set off by a gap."""
    rows = evidence.rows
    count = 1
    while count < len(rows) - 1:
        votes = evidence.by_shape(count)
        under_comment = rows[count - 1].fields[0].startswith("# ")
        if votes.value or not (votes.name or under_comment):
            break
        count += 1

    def merit(i: int) -> tuple[bool, int, bool]:
        first = rows[i].fields[0]
        is_survey = i > 0 and any(map(_SURVEY.fullmatch, rows[i].filled))
        is_grouping = not first.strip() and evidence.by_shape(i).value > 0
        n_names = len(rows[i].filled) + (not first.strip())
        after_gap = i > 0 and rows[i].number > rows[i - 1].number + 1
        return not (first.startswith("# ") or is_survey or is_grouping), n_names, after_gap

    return max(range(count), key=merit)


def _is_header(
    evidence: FirstRows, row: int, expected: Collection[str], findings: list[Finding], unit: str
) -> bool:
    record = evidence.rows[row]
    shape = evidence.by_shape(row)
    content = evidence.by_content(row)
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
    if len(rows) < _TABLE_ROWS or any(map(_PLAIN_NUMBER.fullmatch, rows[1].filled)):
        return [], []
    evidence = FirstRows(rows[:SHAPE_ROWS], width)
    end = sure_end = 1
    for i in range(1, min(1 + _LABEL_ROWS, len(rows) - 2)):
        words = evidence.words_among_values(i)
        cells = rows[i].filled
        is_sure = any(map(_UNIT.fullmatch, words)) or not "".join(cells).strip("-:")
        # One word throughout, such as "unknown", is a row of data, unless its first cell is empty.
        is_likely = len(words) > 1 or (words and len(cells) > 1 and not rows[i].fields[0].strip())
        if evidence.by_shape(i).value or evidence.by_content(i).value or not (is_sure or is_likely):
            break
        end = i + 1
        if is_sure:
            sure_end = end
    return rows[1:sure_end], rows[sure_end:end]


def _is_survey_row(row: Record, below: Sequence[Record]) -> bool:
    """A cell such as "Response" is a label, unless it is also a value of its column."""
    marked = [i for i, cell in enumerate(row.fields) if _SURVEY.fullmatch(cell.strip())]
    recurs = any(
        other.fields[i : i + 1] == row.fields[i : i + 1] for other in below for i in marked
    )
    has_number = any(map(_PLAIN_NUMBER.fullmatch, row.fields))
    return bool(marked) and not recurs and not (has_number and row.fields[0].strip())


def _with_answers(header: list[str], labels: Record) -> list[str]:
    """Name each column of a question with several answers by the question and its answer."""
    answers = [*map(tidy, labels.fields), *[""] * len(header)]
    names = []
    question = ""
    for position, cell in enumerate(header):
        question = cell or question
        is_shared = not cell or header[position + 1 : position + 2] == [""]
        is_answer = is_shared and answers[position].lower() not in ("", "response")
        names.append(f"{question}: {answers[position]}" if is_answer else cell)
    return names
