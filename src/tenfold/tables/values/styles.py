"""Settle the decimal mark and the date order of each column, or stop where nothing does."""

from collections.abc import Mapping

import polars as pl

from tenfold.results.finding import Finding
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.wording import quoted
from tenfold.tables.options import ReadOptions
from tenfold.tables.schema import DATE_ORDERS
from tenfold.tables.table import Cells
from tenfold.tables.values.cells import as_text
from tenfold.tables.values.readings import Readings, row_of

# The keyword that settles each kind's style, which is also the field of a column that stores it.
STYLES = {"number": "decimal", "date": "date_order"}
_CHOICES = {"number": ("point", "comma"), "date": DATE_ORDERS}
# So many different cells in the other style, and none in the stored one, are no slip.
_PLAIN_PROOF = 3


def settle(
    columns: Mapping[str, Readings], cells: Cells, options: ReadOptions
) -> tuple[dict[str, str | None], list[Finding]]:
    """Choose the style of columns that have none stored.

    An option decides first, then the column's own cells, then the file's other columns, then its
    separator.
    """
    styles: dict[str, str | None] = {}
    findings = []
    for kind, keyword in STYLES.items():
        given = getattr(options, keyword)
        group = {name: each for name, each in columns.items() if each.column.kind == kind}
        in_file = {each.shown for each in group.values()} - {None}
        usual = in_file.pop() if len(in_file) == 1 else None
        for name, readings in group.items():
            shown = "." if _are_true_numbers(readings, cells) else None
            style = styles[name] = shown or given or readings.shown or usual
            if style and readings.shown and not readings.by_style[style].count():
                styles[name] = readings.shown
            if shown or given or not len(readings.disputed):
                continue
            cell = readings.disputed[0]
            if not readings.shown and all(readings.proofs.values()):
                raise _ambiguity(readings, cell, cells)
            if style is None and kind == "number":
                style = styles[name] = _by_convention(cell, cells.separator)
            # In a sheet, 1.234 among decimal commas may be a true number among typed ones.
            if style is None or (cells.from_sheet and style == "," and "." in cell):
                raise _ambiguity(readings, cell, cells)
            if not readings.shown and not (style == "." and "." in cell):
                message = (
                    f"In {quoted(name)}, {quoted(cell)} was read as "
                    f"{quoted(_value(readings, cell, style))}, going by the rest of the file. "
                    f"If that is wrong, use {_options(kind)}."
                )
                findings.append(Finding("format_inferred", message, (name,)))
    return styles, findings


def in_stored_style(readings: Readings, style: str, cells: Cells) -> tuple[pl.Series, pl.Series]:
    """Read new rows, each cell by itself. Return the values, and the cells in the other style.

    A cell that either style can read has the stored one, unless the training range rules that out.
    """
    (other,) = set(readings.by_style) - {style}
    values, stored, rival = readings.values(style), *(readings.by_style[s] for s in (style, other))
    if stored is rival or not rival.count():
        return values, readings.source.clear()
    source = readings.source
    in_doubt = (stored != rival).fill_null(False)
    departs = stored.is_null() & rival.is_not_null()
    if readings.column.kind == "number":
        fits, rival_fits = _is_likely(stored, readings), _is_likely(rival, readings)
        flips = in_doubt & rival_fits & ~fits & (other == "." or may_hold_commas(cells))
        if cells.from_sheet:  # A sheet's numbers arrive as text with a point, whatever it showed.
            is_true = source.cast(pl.Float64, strict=False).is_not_null()
            flips = (in_doubt & (other == ".")).zip_with(is_true, flips)
            in_doubt, departs = in_doubt & ~is_true, departs & ~is_true
        values = rival.zip_with(flips, values)
        departs, in_doubt = departs | (flips & in_doubt), in_doubt & (fits == rival_fits)
    is_plain = not readings.proofs[style] and source.filter(departs).n_unique() >= _PLAIN_PROOF
    if is_plain and in_doubt.any():
        name, cell = readings.column.name, source.filter(in_doubt)[0]
        raise InputError(
            f"In column {quoted(name)}, row {row_of(cells, name, cell)}, {quoted(cell)} is "
            f"{_value(readings, cell, style)} in the style of the training file, but cells such as "
            f"{quoted(source.filter(departs)[0])} show another style. "
            f"Use {_options(readings.column.kind)}."
        )
    return values, source.filter(departs)


def may_hold_commas(cells: Cells) -> bool:
    """Say whether the source is of a sort that is written with decimal commas."""
    return cells.separator not in (None, ",")


def _is_likely(values: pl.Series, readings: Readings) -> pl.Series:
    """Mark the values within a factor of ten of the training range. Two readings differ by 1000."""
    low, high = readings.column.low or 0.0, readings.column.high or 0.0
    least = 0.0 if low <= 0 <= high else min(abs(low), abs(high))
    return values.abs().is_between(least / 10, 10 * max(-low, high)).fill_null(False)


def _are_true_numbers(readings: Readings, cells: Cells) -> bool:
    is_text = readings.column.kind == "number" and len(readings.disputed) > 0
    return is_text and cells.from_sheet and not readings.source.str.contains(",|[.].*[.]").any()


def _by_convention(cell: str, separator: str | None) -> str | None:
    """Commas separate columns where points mark decimals, and semicolons where commas do."""
    if separator == "," or "$" in cell or "£" in cell or (separator is None and "." in cell):
        return "."
    return "," if separator == ";" and "," in cell else None


def _options(kind: str) -> str:
    return " or ".join(option(STYLES[kind], choice) for choice in _CHOICES[kind])


def _value(readings: Readings, cell: str, style: str) -> str:
    return as_text(readings.by_style[style].filter(readings.source == cell).head(1))[0]


def _ambiguity(readings: Readings, cell: str, cells: Cells) -> InputError:
    name = readings.column.name
    first, second = (_value(readings, cell, style) for style in readings.by_style)
    return InputError(
        f"In column {quoted(name)}, row {row_of(cells, name, cell)}, {quoted(cell)} could be "
        f"{first} or {second}, and the rest of the file does not settle it. "
        f"Use {_options(readings.column.kind)}."
    )
