"""Settle the decimal mark and the date order of each column, or stop where nothing does."""

from collections.abc import Sequence

from tenfold.columns.amount import Readings
from tenfold.results.finding import Finding
from tenfold.runtime.wording import quoted


def settle_styles(columns: Sequence[Readings]) -> tuple[list[str | None], list[Finding]]:
    """Choose the style of each of a table's columns.

    An option decides first, then the column's own cells, then the file's other columns, then what
    is usual in such a file.
    """
    shown: dict[str, set[str]] = {}
    for readings in columns:
        if readings.shown:
            shown.setdefault(readings.column.style_option, set()).add(readings.shown)
    agreed = {keyword: min(styles) for keyword, styles in shown.items() if len(styles) == 1}
    styles = []
    findings = []
    for readings in columns:
        style = _own_style(readings)
        if style is None and readings.is_disputed.any():
            style = _borrowed_style(readings, agreed.get(readings.column.style_option))
            findings += _inferred(readings, style)
        styles.append(style or agreed.get(readings.column.style_option))
    return styles, findings


def _own_style(readings: Readings) -> str | None:
    source = readings.cells.source
    given = source.styles.get(readings.column.style_option)
    # An option is for the columns that leave a choice.
    if given and (given in readings.by_style or not readings.shown):
        return given
    if source.is_sheet and readings.shown == ",":
        _refuse_true_numbers(readings)
    return readings.shown


def _borrowed_style(readings: Readings, agreed: str | None) -> str:
    """Return the style of a column whose own cells leave it open."""
    cell, _ = readings.cells.first(readings.is_disputed)
    source = readings.cells.source
    style = agreed or readings.column.by_convention(cell, source.separator)
    is_mixed = all(readings.proofs.values())
    if style is None or is_mixed:
        raise readings.ambiguity()
    if source.is_sheet and style == ",":
        _refuse_true_numbers(readings)
    return style


def _refuse_true_numbers(readings: Readings) -> None:
    """In a sheet, 1.234 among decimal commas may be a true number among typed ones."""
    if readings.is_disputed.any() and "." in readings.cells.first(readings.is_disputed)[0]:
        raise readings.ambiguity()


def _inferred(readings: Readings, style: str) -> list[Finding]:
    column = readings.column
    cell, _ = readings.cells.first(readings.is_disputed)
    # That a point is a decimal point surprises nobody.
    if style == column.usual_style and style in cell:
        return []
    message = (
        f"In {quoted(column.name)}, {quoted(cell)} was read as "
        f"{readings.exactly(style, readings.is_disputed)}, going by the rest of the file. "
        f"If that is wrong, use {column.style_choices}."
    )
    return [Finding("format_inferred", message, (column.name,))]
