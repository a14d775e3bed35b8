"""Undo a sheet's merged cells, whose value is stored only in their first cell."""

from collections.abc import Sequence
from typing import NamedTuple

from tenfold.tables.names import tidy

Rows = list[list[str]]


class Merge(NamedTuple):
    """The positions that one merged cell covers."""

    rows: range
    columns: range


def fill_down(rows: Rows, merges: Sequence[Merge]) -> None:
    """Give each row the value of a cell that is merged downwards over it."""
    for merge in merges:
        column = merge.columns.start
        for row in merge.rows[1:]:
            rows[row][column] = rows[merge.rows.start][column]


def join_header(rows: Rows, merges: Sequence[Merge], tops: range) -> int | None:
    """Put the names of a header of several rows into its last row, and return that position.

    A cell merged across, such as Interval above Lower and Upper, gives "Interval: Lower" and
    "Interval: Upper". The topmost such cell is in one of the rows `tops`.
    """
    groups = [m for m in merges if len(m.columns) > 1 and rows[m.rows.start][m.columns.start]]
    for top in sorted({group.rows.start for group in groups if group.rows.start in tops}):
        bottom = top
        while _has_names_below(rows, groups, top, bottom):
            bottom += 1
        if bottom == top or _is_title(rows[top : bottom + 1]):
            continue
        bottom += _names_the_index(rows, top, bottom)
        for group in groups:
            if top <= group.rows.start < bottom:
                row = rows[group.rows.start]
                for column in group.columns:
                    row[column] = row[group.columns.start]
        for column, parts in enumerate(zip(*rows[top : bottom + 1], strict=True)):
            rows[bottom][column] = ": ".join(dict.fromkeys(filter(None, map(tidy, parts))))
        for position in range(top, bottom):
            rows[position] = [""] * len(rows[position])
        return bottom
    return None


def _is_title(band: Rows) -> bool:
    """A title stands alone at the left, and lines of notes leave most columns empty."""
    named = list(map(any, zip(*band, strict=True)))
    return not any(band[0][1:]) or 2 * sum(named) <= len(named)


def _names_the_index(rows: Rows, top: int, bottom: int) -> bool:
    """Pandas puts the names of its index on a further row, in the columns that have none yet."""
    columns = list(zip(*rows[top : bottom + 2], strict=True))
    return bottom + 1 < len(rows) and not any(cells[-1] and any(cells[:-1]) for cells in columns)


def _has_names_below(rows: Rows, groups: Sequence[Merge], top: int, bottom: int) -> bool:
    """Say whether the next row divides merged names, and adds nothing under the other names."""
    divided = [column for group in groups if bottom in group.rows for column in group.columns]
    if bottom + 1 == len(rows) or not any(rows[bottom + 1][column] for column in divided):
        return False
    band = [group for group in groups if top <= group.rows.start <= bottom]
    grouped = {column for group in band for column in group.columns}
    pairs = enumerate(zip(rows[bottom], rows[bottom + 1], strict=True))
    return all(i in grouped or not upper or lower in ("", upper) for i, (upper, lower) in pairs)
