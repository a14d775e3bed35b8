"""Arguments and options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from tenfold.runtime.errors import InputError
from tenfold.runtime.urls import is_url


def _reading(help_text: str, metavar: str | None = None) -> Any:
    return Option(help=help_text, metavar=metavar, rich_help_panel="Reading the file")


def _running(help_text: str, *names: str, **options: Any) -> Any:
    return Option(*names, help=help_text, rich_help_panel="Running", **options)


def path_or_url(text: str) -> Path | str:
    """Leave a URL as text, since a path would merge its slashes."""
    return text if is_url(text) else Path(text)


# Typer takes no union of types, so a command must allow for a URL's being text.
Data = Annotated[
    Path,
    Argument(
        metavar="DATA",
        parser=path_or_url,
        help="A table: a CSV, Excel, Parquet, JSON or other file, or a database's file or URL.",
    ),
]
SavedModel = Annotated[
    Path, Argument(metavar="MODEL", help="A model.tenfold file, or the folder that holds it.")
]
Out = Annotated[
    Path | None,
    _running("Folder for the results. By default a new one, such as churn-fit.", metavar="DIR"),
]
Only = Annotated[str | None, _reading("Use these columns as inputs, and no others.", "A,B,C")]
Copy = Annotated[
    list[str] | None,
    Option(metavar="COLUMN", help="Show this column, such as an ID, beside each row."),
]

Table = Annotated[str | None, _reading("The table or view of a database.", "NAME")]
Query = Annotated[str | None, _reading("A SELECT that gives the rows of a database.", "SQL")]
Sheet = Annotated[
    str | None, _reading("The sheet, by name or number from 1, or a file in a zip.", "NAME")
]
Separator = Annotated[
    str | None,
    _reading(
        "What separates fields: a character, or tab, space, comma, semicolon or pipe.", "CHAR"
    ),
]
Encoding = Annotated[
    str | None, _reading("The text encoding, if not UTF-8, UTF-16 or cp1252.", "NAME")
]
HeaderRow = Annotated[
    int | None, _reading("The line with the column names, counting empty lines; 0 for none.", "N")
]
Decimal = Annotated[
    Literal["point", "comma"] | None,
    _reading("The decimal mark, which decides what 1.234 means.", "point|comma"),
]
DateOrder = Annotated[
    Literal["day-first", "month-first"] | None,
    _reading("How to read a date such as 01/02/2024.", "day-first|month-first"),
]
Drop = Annotated[list[str] | None, _reading("Leave a column out.", "COLUMN")]
Include = Annotated[
    list[str] | None, _reading("Use a column that would be left out, such as an ID.", "COLUMN")
]
Kind = Annotated[
    list[str] | None,
    _reading(
        "Read a column as number, category, text, date, period, time, duration or tags.",
        "COLUMN=KIND",
    ),
]
AllowBlank = Annotated[
    list[str] | None, _reading("Accept a needed column that is empty in every row.", "COLUMN")
]
Order = Annotated[
    list[str] | None,
    _reading("Put a column's categories in order, from low to high.", "COLUMN=A,B,C"),
]

Seed = Annotated[
    int,
    _running(
        "Seed of every random choice. The same seed gives the same result.",
        min=0,
        max=2**32 - 1,
        metavar="N",
    ),
]
Jobs = Annotated[
    int | None, _running("How many threads to use. By default one for each core.", metavar="N")
]
Quiet = Annotated[bool, _running("Show no progress or notices.", "--quiet")]
Force = Annotated[bool, _running("Replace earlier results in the place that you named.", "--force")]


def assignments(option: str, example: str, given: list[str] | None) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in given or []:
        column, _, value = text.rpartition("=") if option == "--kind" else text.partition("=")
        if not (column and value):
            raise InputError(f"{option} got {text!r}. Write it as {option} {example}.")
        if column in pairs:
            raise InputError(f"{option} is given twice for {column!r}. Give it once.")
        pairs[column] = value
    return pairs


def _reading_options(
    *,
    drop: Drop = None,
    include: Include = None,
    kind: Kind = None,
    order: Order = None,
    table: Table = None,
    query: Query = None,
    sheet: Sheet = None,
    separator: Separator = None,
    encoding: Encoding = None,
    header_row: HeaderRow = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
) -> dict[str, Any]:
    orders = assignments("--order", "size=small,medium,large", order)
    return {
        "drop": drop or [],
        "include": include or [],
        "kind": assignments("--kind", "zip=category", kind),
        "order": {name: [v.strip() for v in levels.split(",")] for name, levels in orders.items()},
        "table": table,
        "query": query,
        "sheet": sheet,
        "separator": separator,
        "encoding": encoding,
        "header_row": header_row,
        "decimal": decimal,
        "date_order": date_order,
    }


def reads_data(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reading options, which reach it as keywords in `reading`."""
    added = inspect.signature(_reading_options).parameters
    own = [p for p in inspect.signature(command).parameters.values() if p.name != "reading"]

    def with_options(**arguments: Any) -> None:
        reading = _reading_options(**{name: arguments.pop(name) for name in added})
        command(**arguments, reading=reading)

    parameters = [*own, *added.values()]
    functools.update_wrapper(with_options, command, assigned=("__name__", "__doc__"))
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {p.name: p.annotation for p in parameters}
    return with_options
