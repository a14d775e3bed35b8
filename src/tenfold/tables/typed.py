"""Hand a raw table's cells to the kinds of column, with what the options and the file say."""

from collections.abc import Collection
from dataclasses import replace

import polars as pl

from tenfold.columns.cells import Source
from tenfold.columns.kind import Column
from tenfold.columns.training import Declared, learn_columns
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.wording import quoted
from tenfold.tables.names import find_name, position_of
from tenfold.tables.options import ReadOptions
from tenfold.tables.table import RawTable, Table


def source_of(raw: RawTable, options: ReadOptions, *, is_new: bool = False) -> Source:
    return Source(raw.row_numbers, is_new, raw.separator, raw.from_sheet, options.styles)


def typed_table(
    raw: RawTable,
    options: ReadOptions,
    target: str | None = None,
    task: str | None = None,
    verbatim: Collection[str] = (),
) -> Table:
    """Give each column its kind. `verbatim` columns are categories, whatever they look like."""
    declared = replace(_declared(raw, options), target=target, task=task, verbatim=verbatim)
    if target is not None:
        declared = replace(declared, label_type=raw.types.get(target))
    learned, inferred = learn_columns(raw.frame, source_of(raw, options), declared)
    columns = {own.column.name: _placed(own.column, own.series, raw, target) for own in learned}
    frame = pl.DataFrame([own.series for own in learned])
    findings = (*raw.findings, *inferred, *(f for own in learned for f in own.findings))
    return Table(frame, columns, raw.frame, raw.row_numbers, findings, frame.height, raw.unnamed)


def _declared(raw: RawTable, options: ReadOptions) -> Declared:
    names = raw.frame.columns
    kinds = {find_name(name, names): kind for name, kind in (options.kind or {}).items()}
    given = {find_name(name, names): order for name, order in (options.order or {}).items()}
    for name in given:
        if kinds.get(name, "category") != "category":
            raise InputError(
                f"{quoted(name)} has an {option('order')}, so its {option('kind')} must be "
                "category."
            )
    own = {name: order for name, order in raw.orders.items() if name not in kinds}
    return Declared(kinds, own | given)


def _placed(column: Column, series: pl.Series, raw: RawTable, target: str | None) -> Column:
    """Add what it takes to find the column among new rows, and to check them."""
    missing_share = series.null_count() / len(series)
    column = replace(column, missing_share=missing_share, name_shared=column.name in raw.repeated)
    if raw.has_header:
        return column
    width = (position_of(raw.frame.columns[-1]) or 0) + 1
    position = None if target is None else position_of(target)
    return replace(column, table_width=width, target_position=position)
