"""Read JSON and JSON Lines, in the file's own order of rows and columns."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from types import NoneType
from typing import TypeAlias

import polars as pl

from tenfold.results.finding import Finding
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.wording import listed, quoted
from tenfold.tables.formats.decoding import utf8_chunks
from tenfold.tables.formats.frames import cells_of
from tenfold.tables.formats.opened import Opened
from tenfold.tables.limits import TEXT_GROWTH, check_sparse, check_width
from tenfold.tables.names import name_key
from tenfold.tables.options import ReadRequest
from tenfold.tables.table import RawTable

Value: TypeAlias = "dict[str, Value] | list[Value] | str | float | None"
Record: TypeAlias = dict[str, Value]

_BLANKS_AND_COMMENTS = re.compile(r"\s*(?:#.*\s*)*+")
_NAMED_AS_LINES = re.compile(r"\.(jsonl|ndjson|jsonlines)\b", re.IGNORECASE)
# What pandas writes for a row's number or date. Years are left out: they also name columns.
_ROW_LABEL = re.compile(r"(?!(?:19|20)\d\d$)-?\d+|\d{4}-\d\d-\d\dT.*")


def read_json(file: Opened, request: ReadRequest) -> Iterator[RawTable]:
    findings: list[Finding] = []
    text = b"".join(utf8_chunks(file.whole(TEXT_GROWTH), request.options.encoding, findings))
    try:
        documents = list(_documents(text.decode()))
        del text
        first = documents[0] if len(documents) == 1 else None
        if isinstance(first, list):
            cells = _from_rows(first, request, findings)
        elif isinstance(first, dict) and not _NAMED_AS_LINES.search(file.name):
            cells = _from_object(first, request, findings)
        else:
            cells = _from_rows(documents, request, findings)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{file.name} is JSON that cannot be read ({error}). Correct it, or save it again."
        ) from None
    yield replace(cells, findings=(*findings, *cells.findings))


def _documents(text: str) -> Iterator[Value]:
    """Yield the one value of a JSON file, or each of JSON Lines."""
    decoder = json.JSONDecoder()
    # If the text is a list of records, the first shows a table too wide before all are parsed.
    if opening := re.match(r"\s*\[\s*(?=\{)", text):
        check_width(len(decoder.raw_decode(text, opening.end())[0]))
    end = 0
    while (gap := _BLANKS_AND_COMMENTS.match(text, end)) and gap.end() < len(text):
        is_later_line = end > 0
        document, end = decoder.raw_decode(text, gap.end())
        if is_later_line and isinstance(document, dict):
            check_width(len(document))
        yield document


def _from_rows(rows: Sequence[Value], request: ReadRequest, findings: list[Finding]) -> RawTable:
    if not rows or not isinstance(rows[0], list):
        return _from_records(rows)
    if line := request.options.header_row:
        return _from_lists(rows[line - 1] if line <= len(rows) else None, rows[line:])
    message = (
        "The rows have no names, so the columns are called column_1, column_2 and so on. "
        f"If the first row holds names, use {option('header_row', 1)}."
    )
    findings.append(Finding("no_header", message))
    return replace(_from_lists([""] * len(rows[0]), rows), has_header=False)


def _from_object(document: Record, request: ReadRequest, findings: list[Finding]) -> RawTable:
    """Find the table in one object, which may also be a single record."""
    wanted = set(map(name_key, request.columns))
    match document:
        case {"columns": list(names), "data": [list(), *_] as rows}:
            return _from_lists(names, list(rows))
        case {"schema": {"fields": list(fields)}, "data": list(rows)}:
            return _from_table_schema(fields, rows)
    lists = {name: value for name, value in document.items() if isinstance(value, list)}
    objects = {name: value for name, value in document.items() if isinstance(value, dict)}
    tables = {name: rows[0] for name, rows in lists.items() if rows and isinstance(rows[0], dict)}

    def has_wanted(record: Record) -> bool:
        return 2 * len(wanted.intersection(map(name_key, _plain_fields(record)))) > len(wanted)

    if has_wanted(document) and not any(map(has_wanted, tables.values())):
        return _from_records([document])
    if tables:
        longest = max(tables, key=lambda name: len(lists[name]))
        if others := [name for name in document if name != longest]:
            message = (
                f"Read the records in {quoted(longest)}, and skipped {listed(others)}. "
                "If the file is one record, end its name in .jsonl."
            )
            findings.append(Finding("skipped_fields", message))
        return _from_records(lists[longest])
    if len(lists) == len(document) and len(set(map(len, lists.values()))) == 1:
        return cells_of(list(lists), list(map(_column, lists.values())))
    if len(objects) == len(document):
        return _from_keyed(objects, wanted, findings)
    return _from_records([document])


def _plain_fields(record: Record, prefix: str = "") -> Iterator[str]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _plain_fields(value, f"{prefix}{name}.")
        elif not isinstance(value, list):
            yield prefix + name


def _from_keyed(outer: dict[str, Record], wanted: set[str], findings: list[Finding]) -> RawTable:
    """Read an object of objects, which pandas writes both by column (its default) and by row."""
    inner: dict[str, Record] = {}
    for outer_key, values in outer.items():
        for inner_key, value in values.items():
            inner.setdefault(inner_key, {})[outer_key] = value
    if len(outer) > 1 and all(len(values) == 1 for values in inner.values()):
        return _from_records([dict(outer)])  # Objects that share no key are one record's parts.

    def signs_of_columns(side: dict[str, Record]) -> tuple[int, bool, bool]:
        """Columns have the names asked for, are not numbered, and each hold one type."""
        mixed = sum(map(_mixes_types, side.values()))
        return (
            len(wanted.intersection(map(name_key, side))),
            not all(map(_ROW_LABEL.fullmatch, side)),
            2 * mixed < len(side),
        )

    by_column = signs_of_columns(outer)
    by_row = signs_of_columns(inner)
    if by_column != by_row:
        rows = inner if by_column > by_row else outer
    else:
        rows = max(inner, outer, key=len)
        message = (
            f"Took {listed(rows, 3)} for the labels of rows. If they name columns, save the "
            "table as a list of records, which is orient='records' in pandas."
        )
        findings.append(Finding("rows_guessed", message))
    return _from_records(list(rows.values()))


def _mixes_types(values: Record) -> bool:
    types = {float if type(value) is int else type(value) for value in values.values()}
    return len(types - {NoneType}) > 1


def _from_table_schema(fields: list[Value], rows: list[Value]) -> RawTable:
    """Read pandas' orient="table", which keeps the order of a category's levels."""
    cells = _from_records(rows)
    orders = {}
    for field in fields:
        match field:
            case {"name": str(name), "ordered": True, "constraints": {"enum": list(levels)}}:
                orders[name] = [str(level).removesuffix(".0") for level in levels]
    # Pandas writes an index that has no name first, as "index".
    index = ["index"] if cells.frame.columns[0] == "index" and cells.frame.width > 1 else []
    frame = cells.frame.drop(index)
    return replace(cells, frame=frame, orders={n: orders[n] for n in orders if n in frame})


def _from_lists(names: Value, rows: Sequence[Value]) -> RawTable:
    if not isinstance(names, list):
        raise InputError(f"{option('header_row')} must be the number of a list of names.")
    lists = [row for row in rows if isinstance(row, list) and len(row) == len(names)]
    if len(lists) < len(rows):
        number = next(n for n, row in enumerate(rows, 1) if row not in lists[n - 1 : n])
        raise InputError(f"Row {number} is not a list of {len(names)} values. Correct it.")
    check_sparse(len(rows), len(names), len(rows) * len(names))
    # A name is a list if the frame's header had several levels.
    header = [" ".join(map(str, n)) if isinstance(n, list) else str(n) for n in names]
    return cells_of(header, [_column([row[i] for row in lists]) for i in range(len(names))])


def _from_records(rows: Sequence[Value]) -> RawTable:
    records = []
    for number, row in enumerate(rows, 1):
        if not isinstance(row, dict | None):
            raise InputError(f"Record {number} is not an object with named fields. Correct it.")
        records.append(row or {})
    columns = list(_columns(records))
    return cells_of([name for name, _ in columns], [column for _, column in columns])


def _columns(records: Sequence[Record], prefix: str = "") -> Iterator[tuple[str, pl.Series]]:
    """Yield a column for each key, and for each field of a nested object, as in address.city."""
    names = dict.fromkeys(chain.from_iterable(records))
    check_sparse(len(records), len(names), sum(map(len, records)))
    for name in names:
        values = [record.get(name) for record in records]
        if dict in set(map(type, values)):
            nested = [value if isinstance(value, dict) else {} for value in values]
            yield from _columns(nested, f"{prefix}{name}.")
            values = [None if isinstance(value, dict) else value for value in values]
            if values.count(None) == len(values):
                continue
        yield prefix + name, _column(values)


def _column(values: Collection[Value]) -> pl.Series:
    types = set(map(type, values)) - {NoneType}
    if types <= {str}:
        return pl.Series(values, dtype=pl.String)
    if types == {bool}:
        return pl.Series(values, dtype=pl.Boolean)
    if types == {float}:
        return pl.Series(values, dtype=pl.Float64)
    if types <= {int, float}:
        numbers = pl.Series(values, dtype=pl.Float64 if float in types else pl.Int64, strict=False)
        if numbers.null_count() == list(values).count(None):  # Else an integer did not fit.
            return numbers
    if dict in types or not _are_words(v for v in values if isinstance(v, list)):
        return pl.Series([None] * len(values), dtype=pl.Binary)  # Skipped, with a notice.
    return pl.Series(list(map(_spelled, values)), dtype=pl.String)


def _are_words(lists: Iterable[list[Value]]) -> bool:
    return all(isinstance(item, str | None) for item in chain.from_iterable(lists))


def _spelled(value: Value) -> str | None:
    if isinstance(value, list):
        return ";".join(map(str, filter(None, value)))
    return value if isinstance(value, str | None) else json.dumps(value)
