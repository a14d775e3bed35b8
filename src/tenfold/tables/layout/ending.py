"""Find where a table ends: at footnotes, or at the header of another table."""

import re
from collections.abc import Sequence
from itertools import pairwise

from tenfold.results.finding import Finding
from tenfold.tables.layout.grid import Grid, Record
from tenfold.tables.layout.shapes import Shape, shapes_of
from tenfold.tables.layout.start import Placement, skipped
from tenfold.tables.names import name_key, tidy

# Notes and a second table are looked for among so many last rows.
TAIL_ROWS = 60
_MARKED_NOTE = re.compile(
    r"(sources?|notes?|n\.?b\.?)\s*(:|$)|[*†©]|# |\(\d+ rows?\b|[-=_`]{3}", re.IGNORECASE
)
# A note fills no more cells than a label and its value, such as "Exported" and a date.
_NOTE_CELLS = 2
# So many words are a sentence, and no longer a name.
_SENTENCE_WORDS = 3
# A record may have a word such as "unknown" in place of a number or two, but not this many kinds.
_HEADER_WORDS = 3


def is_second_header(row: Record, layout: Placement, after_gap: bool) -> bool:
    """Say whether a row has a different word in each column that holds numbers or dates."""
    if not layout.header or not _could_be_names(row, layout.header):
        return False
    (shapes,) = shapes_of([row], range(len(layout.shapes)))
    typed = shapes[(layout.shapes >= Shape.NUMBER) & (shapes != Shape.BLANK)]
    if (typed != Shape.WORD).any():
        return False
    shares_a_name = not set(map(name_key, row.filled)).isdisjoint(map(name_key, layout.header))
    if not after_gap:
        return len(typed) >= _HEADER_WORDS or (len(typed) > 0 and shares_a_name)
    if shares_a_name or len(typed) > 1 or row.extent > len(layout.names):
        return True
    return len(typed) == 1 and row.extent < layout.least_width and not layout.new_rows


def _could_be_names(row: Record, header: Sequence[str]) -> bool:
    """Names are distinct, and only an index lacks one. A repeat of the header starts nothing."""
    cells = list(map(tidy, row.filled))
    are_distinct = len(set(cells)) == len(cells) > 1
    return are_distinct and len(cells) >= row.extent - 1 and cells != list(filter(None, header))


def table_end(tail: Grid, layout: Placement, findings: list[Finding]) -> int:
    """Return how many of the last rows belong to the table, and note what follows it."""
    rows = tail.records()
    filled = [i for i, row in enumerate(rows) if row.filled or tail.widths[i] > len(layout.names)]
    gaps = [after for before, after in pairwise(filled) if after > before + 1]
    end = len(rows)
    if layout.new_rows:
        notes_start = _marked_notes(rows, gaps, len(layout.names))
    else:
        end = next((gap for gap in gaps if _starts_table(rows[gap:], layout)), end)
        if others := [row for row in rows[end:] if row.filled]:
            findings.append(skipped(others, layout.unit, "of a second table or of notes"))
        notes_start = _notes(rows[:end], [gap for gap in gaps if gap < end], layout)
    if notes := [row for row in rows[notes_start:end] if row.filled]:
        findings.append(skipped(notes, layout.unit, "below the table"))
    elif layout.new_rows:
        return len(rows)
    return max((i + 1 for i in filled if i < notes_start), default=0)


def _starts_table(rows: Sequence[Record], layout: Placement) -> bool:
    """A second table may have a title above its header."""
    return any(is_second_header(row, layout, after_gap=True) for row in rows[:2])


def _marked_notes(rows: Sequence[Record], gaps: list[int], width: int) -> int:
    """Among new rows, notes start only after a gap, at a line that begins as notes do."""
    for gap in gaps:
        cells = rows[gap].filled
        is_marked = len(cells) == 1 and _MARKED_NOTE.match(cells[0])
        if is_marked and all(len(row.filled) <= min(_NOTE_CELLS, width - 1) for row in rows[gap:]):
            return gap
    return len(rows)


def _notes(rows: Sequence[Record], gaps: list[int], layout: Placement) -> int:
    """Return where the notes at the end of the rows start."""
    full = [i for i, row in enumerate(rows) if len(row.filled) >= min(2, len(layout.names))]
    if not full:
        return len(rows)
    # An empty row sets notes apart, unless the table has them between its own rows.
    apart_from = next((gap for gap in gaps if 2 * sum(i >= gap for i in full) < len(full)), None)
    above = [rows[i] for i in full if apart_from is None or i < apart_from]
    for i in range(len(rows) - 1, full[0], -1):
        is_apart = apart_from is not None and i >= apart_from
        if rows[i].filled and not _is_note(rows[i], is_apart, above, layout):
            return i + 1
    return full[0] + 1


def _is_note(row: Record, is_apart: bool, above: Sequence[Record], layout: Placement) -> bool:
    (shapes,) = shapes_of([row], range(len(layout.shapes)))
    typed = shapes[layout.shapes >= Shape.NUMBER]
    is_marked = bool(_MARKED_NOTE.match(row.filled[0]))
    is_misplaced = Shape.WORD in typed
    if len(layout.names) == 1:
        return is_apart and (is_marked or is_misplaced)
    is_sparse = len(row.filled) < min(_NOTE_CELLS + 1, *(len(other.filled) for other in above))
    if is_apart and is_sparse and (Shape.WORD in shapes or shapes.max() == Shape.DATE):
        return True
    if (typed >= Shape.NUMBER).any() or Shape.WORD not in shapes:
        return False
    if is_apart:
        return is_marked or is_misplaced
    # Right under a column of sentences, one more is a record that lacks its other cells.
    if any(map(_is_sentence, above[: (len(above) + 1) // 2])):
        return False
    if len(row.filled) == 1:
        return is_marked or _is_sentence(row) or (is_misplaced and len(layout.names) > _NOTE_CELLS)
    is_short = row.extent < layout.least_width
    return (is_marked and len(typed) > 0) or (_is_sentence(row) and is_misplaced and is_short)


def _is_sentence(row: Record) -> bool:
    return len(row.fields[0].split()) >= _SENTENCE_WORDS
