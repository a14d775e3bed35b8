"""Settle the decimal mark and the date order of each column, or stop where nothing does."""

from collections.abc import Mapping

from tenfold.results.finding import Finding
from tenfold.runtime.errors import InputError
from tenfold.runtime.wording import listed, quoted
from tenfold.tables.options import ReadOptions
from tenfold.tables.table import Cells
from tenfold.tables.values.cells import as_text
from tenfold.tables.values.readings import Readings

STYLE_OPTIONS = {
    "number": "--decimal point or --decimal comma",
    "date": "--date-order day-first or --date-order month-first",
}


def settle(
    columns: Mapping[str, Readings],
    cells: Cells,
    options: ReadOptions,
    trained: Mapping[str, str | None],
) -> tuple[dict[str, str | None], list[Finding]]:
    """Choose each column's style.

    An option decides first, then the column's own cells, then the style it was `trained` in,
    unless the file has departed from that, then the file's other columns, then its separator.
    """
    styles: dict[str, str | None] = {}
    findings = [_mixed_units(name, each) for name, each in columns.items() if len(each.units) > 1]
    for kind, option in (("number", options.decimal), ("date", options.date_order)):
        group = {name: readings for name, readings in columns.items() if readings.kind == kind}
        shown = {name: readings.shown for name, readings in group.items() if readings.shown}
        in_file = set(shown.values())
        usual = in_file.pop() if len(in_file) == 1 else None
        departs = any(trained.get(name) not in (None, style) for name, style in shown.items())
        for name, readings in group.items():
            stored = None if departs and usual else trained.get(name)
            style = styles[name] = option or shown.get(name) or stored or usual
            if option or (cell := readings.disputed) is None:
                continue
            if name not in shown and not stored and readings.is_mixed:
                raise _ambiguity(readings, cell, cells)
            if style is None and kind == "number":
                style = styles[name] = _by_convention(cell, cells.separator)
            # In a sheet, 1.234 among decimal commas may be a true number among typed ones.
            if style is None or (cells.from_sheet and style == "," and "." in cell):
                raise _ambiguity(readings, cell, cells)
            if name not in shown and not stored and not (style == "." and "." in cell):
                message = (
                    f"In {quoted(name)}, {quoted(cell)} was read as {_value(readings, cell, style)}"
                    f", going by the rest of the file. If that is wrong, use {STYLE_OPTIONS[kind]}."
                )
                findings.append(Finding("format_inferred", message, (name,)))
    return styles, findings


def _by_convention(cell: str, separator: str | None) -> str | None:
    """Commas separate columns where points mark decimals, and semicolons where commas do."""
    if separator == "," or "$" in cell or "£" in cell or (separator is None and "." in cell):
        return "."
    return "," if separator == ";" and "," in cell else None


def _value(readings: Readings, cell: str, style: str) -> str:
    return as_text(readings.by_style[style].filter(readings.source == cell).head(1))[0]


def _ambiguity(readings: Readings, cell: str, cells: Cells) -> InputError:
    name = readings.source.name
    first, second = (_value(readings, cell, style) for style in readings.by_style)
    return InputError(
        f"In column {quoted(name)}, {cells.locate(name, cell)}, {quoted(cell)} could be {first} or "
        f"{second}, and the rest of the file does not settle it. "
        f"Use {STYLE_OPTIONS[readings.kind]}."
    )


def _mixed_units(name: str, readings: Readings) -> Finding:
    signs = listed(sign or "no sign" for sign in readings.units)
    message = (
        f"{quoted(name)} mixes {signs}. A percentage was read as a fraction (12% as 0.12), and "
        "no currency was converted. Check that the values are on one scale."
    )
    return Finding("mixed_units", message, (name,), serious=True)
