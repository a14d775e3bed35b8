"""Find where a table ends: at footnotes, a row of totals, or the header of another table."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from tenfold.results.finding import Finding
from tenfold.runtime.wording import listed
from tenfold.tables.layout.grid import Grid, Record
from tenfold.tables.layout.shapes import Shape, shapes_of, usual_shapes
from tenfold.tables.layout.start import Placement, skipped
from tenfold.tables.names import name_key, tidy

TAIL_ROWS = 60
_TAIL_COLUMNS = 60
_NOTE = re.compile(
    r"(sources?|notes?|n\.?b\.?)\s*(:|$)|[*†©]|# |\(\d+ rows?\b|[-=_`]{3}", re.IGNORECASE
)
_TOTAL = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)


def is_second_header(row: Record, layout: Placement, after_gap: bool, surely: bool = False) -> bool:
    """Say whether a row has a different word in each column that holds numbers or dates."""
    if not layout.header or len(row.filled) < 2 or len(set(row.filled)) < len(row.filled):
        return False
    if list(map(tidy, row.filled)) == list(filter(None, layout.header)):
        return False
    (shapes,) = shapes_of([row], range(len(layout.shapes)))
    typed = shapes[(layout.shapes >= Shape.NUMBER) & (shapes != Shape.BLANK)]
    if (typed != Shape.WORD).any() or len(row.filled) < row.extent - 1:
        return False
    known = len(set(map(name_key, row.filled)) & set(map(name_key, layout.header)))
    if not after_gap:
        return len(typed) >= 3 or (len(typed) > 0 and known > 0)
    if known or len(typed) > 1 or row.extent > len(layout.names):
        return True
    if layout.new_rows:
        return False
    if len(row.fields) < layout.least_width:
        return len(typed) > 0 or bool(layout.uniform.all())
    return len(typed) > 0 and (row.extent < layout.least_width or not surely)


def table_end(tail: Grid, layout: Placement, findings: list[Finding]) -> int:
    """Return how many of the last rows belong to the table, and note what follows it."""
    width, rows = len(layout.names), tail.records()
    most = width if width > 1 else 0
    filled = [i for i, row in enumerate(rows) if row.filled or tail.widths[i] > most]
    gaps = [after for before, after in pairwise(filled) if after > before + 1]
    if layout.new_rows:
        return _end_of_records(rows, filled, gaps, layout, findings)
    for gap in gaps:
        if any(
            is_second_header(row, layout, after_gap=True, surely=True)
            for row in rows[gap : gap + 2]
        ):
            others = [row for row in rows[gap:] if row.filled]
            findings.append(skipped(others, layout.unit, "of a second table or of notes"))
            filled = [i for i in filled if i < gap]
            break
    end = _end_before_notes(tail, filled, [gap for gap in gaps if gap in filled], layout)
    if notes := [rows[i] for i in filled if i >= end and rows[i].filled]:
        findings.append(skipped(notes, layout.unit, "below the table"))
    return end


def _end_of_records(
    rows: Sequence[Record],
    filled: list[int],
    gaps: list[int],
    layout: Placement,
    findings: list[Finding],
) -> int:
    """Keep every new row, up to a line that stands apart and starts as only a note does."""
    if len(layout.names) == 1:
        return len(rows)
    for at, start in enumerate(filled):
        notes = [rows[i] for i in filled[at:]]
        is_apart = start in gaps or (at > 0 and len(notes[0].fields) == 1)
        is_note = is_apart and len(notes[0].filled) == 1 and _NOTE.match(notes[0].filled[0])
        if is_note and all(len(row.filled) < min(3, len(layout.names)) for row in notes):
            findings.append(skipped(notes, layout.unit, "below the table"))
            return filled[at - 1] + 1
    if filled and (last := rows[filled[-1]]).filled and _is_total(last, rows[: filled[-1]]):
        message = (
            f"The last row ({listed(last.filled, 3)}) may be a total, but was kept like any other. "
            "If it is one, delete it."
        )
        findings.append(Finding("total_kept", message))
    return len(rows)


def _end_before_notes(tail: Grid, filled: list[int], gaps: list[int], layout: Placement) -> int:
    width, rows, filled = len(layout.names), tail.records(), list(filled)
    fits = (tail.widths >= layout.least_width) & (tail.widths <= width)
    shapes = shapes_of(rows, range(min(width, _TAIL_COLUMNS)))
    full = [i for i in filled if fits[i] and len(rows[i].filled) >= min(2, width)]
    if not full:
        return filled[-1] + 1 if filled else 0
    typed = usual_shapes(shapes[full]) >= Shape.NUMBER
    has_prose = any(len(rows[i].fields[0].split()) >= 3 for i in full[:-1] or full)
    # An empty row sets notes apart, unless the table has them between its own rows.
    apart_from = next((i for i in gaps if 2 * sum(j >= i for j in full) < len(full)), len(rows))
    above = [len(rows[i].filled) for i in full if i < apart_from]
    least_filled = np.quantile(above, 0.1) if above else 0

    def is_note(i: int) -> bool:
        row = rows[i]
        if not row.filled or i == full[0]:
            return False
        if _is_total(row, rows[:i]) and typed.any():
            return True
        lone, apart = len(row.filled) == 1, i >= apart_from
        values = shapes[i][typed]
        if width == 1:
            return apart and bool(_NOTE.match(row.filled[0]) or (values == Shape.WORD).any())
        is_sparse = len(row.filled) < least_filled and len(row.filled) <= max(2, width / 2)
        is_worded = Shape.WORD in shapes[i, :2] or (lone and shapes[i].max() == Shape.DATE)
        if apart and is_sparse and is_worded:
            return True
        if (values >= Shape.NUMBER).any() or not (shapes[i] == Shape.WORD).any():
            return False
        if _NOTE.match(row.filled[0]) and (lone or typed.any() or not fits[i]):
            return apart or not has_prose or not fits[i]
        if apart:
            return lone or not fits[i] or bool((values == Shape.WORD).any())
        sentence = len(row.fields[0].split()) >= 3 and not has_prose
        return (sentence and (lone or not fits[i])) or (lone and bool(typed[0]) and width > 2)

    while filled and is_note(filled[-1]):
        filled.pop()
    return filled[-1] + 1 if filled else 0


def _is_total(row: Record, above: Sequence[Record]) -> bool:
    label = row.filled[0]
    return bool(_TOTAL.fullmatch(label)) and not any(label in other.filled for other in above)
