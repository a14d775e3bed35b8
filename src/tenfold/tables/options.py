"""The choices that settle how a file is read."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

from tenfold.columns.amount import Amount
from tenfold.columns.category import Category, tidied
from tenfold.columns.date import Date
from tenfold.columns.kind import Column
from tenfold.columns.kinds import KIND_NAMES
from tenfold.columns.moment import Moment
from tenfold.columns.number import Number
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.wording import quoted
from tenfold.tables.names import as_name, name_key

_SPOKEN = {
    "tab": "\t",
    "\\t": "\t",
    "space": " ",
    "comma": ",",
    "semicolon": ";",
    "pipe": "|",
    "point": ".",
}


@dataclass(frozen=True)
class ReadOptions:
    """Whatever is left as None is worked out from the file.

    `sheet` is a name or a number from 1. `header_row` is a line or sheet row from 1, or 0 for no
    header. `decimal` is "." or ",", and `date_order` "day-first" or "month-first". `kind` maps
    column names to kinds, and `order` maps them to their levels from low to high. Of a
    database, `table` names a table or a view, or `query` is a SELECT statement.
    """

    sheet: str | int | None = None
    separator: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    kind: Mapping[str, str] | None = field(default_factory=dict)
    order: Mapping[str, Sequence[str]] | None = field(default_factory=dict)
    decimal: str | None = None
    date_order: str | None = None
    table: str | None = None
    query: str | None = None

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        """Take the keywords that a workflow has left over, which must all be reading options."""
        known = [each.name for each in fields(cls)]
        if unknown := [name for name in keywords if name not in known]:
            raise TypeError(
                f"There is no option {unknown[0]!r}. Besides the function's own, the options for "
                f"reading are {', '.join(known)}."
            )
        return cls(**keywords)

    def check_unused(self, source: str, taken: Collection[str] = ()) -> None:
        """Refuse an option for finding the table, unless it is `taken` by this source's reader."""
        for name in ("sheet", "separator", "encoding", "header_row", "table", "query"):
            if getattr(self, name) is not None and name not in taken:
                raise InputError(
                    f"{source} has no {name.replace('_', ' ')} to choose. Omit {option(name)}."
                )

    def check_against(self, columns: Sequence[Column]) -> None:
        """Allow the `kind` and `order` of `fit`, but none that a model's columns would overrule."""
        by_key = {name_key(column.name): column for column in columns}
        for keyword, given in (("kind", self.kind), ("order", self.order)):
            for name, value in (given or {}).items():
                column = by_key.get(name_key(as_name(name)))
                if column is not None and not _describes(value, column):
                    raise InputError(
                        f"The model reads {quoted(column.name)} as it did in training. Leave out "
                        f"{option(keyword, {name: value})}, or fit again."
                    )

    @property
    def styles(self) -> dict[str, str | None]:
        """The options that say how a kind of column is written."""
        return {Number.style_option: self.decimal, Date.style_option: self.date_order}

    def __post_init__(self) -> None:
        for name in ("separator", "decimal"):
            object.__setattr__(self, name, _SPOKEN.get(getattr(self, name), getattr(self, name)))
        self._check_text_options()
        if self.table is not None and self.query is not None:
            raise InputError(f"Give {option('table')} or {option('query')}, not both.")
        _check_choice(option("decimal"), self.decimal, Number.styles)
        _check_choice(option("date_order"), self.date_order, Date.styles)
        for name, kind in (self.kind or {}).items():
            _check_choice(f"{option('kind')} of {name!r}", kind, KIND_NAMES)

    def _check_text_options(self) -> None:
        mark = self.separator
        if mark is not None and (len(mark.encode(errors="replace")) != 1 or mark in '"\r\n\0'):
            raise InputError(
                f"{option('separator')} must be one plain character, such as ';', or 'tab', "
                f"got {mark!r}."
            )
        if self.header_row is not None and self.header_row < 0:
            raise InputError(
                f"{option('header_row')} must be a line number from 1, or 0 for none, "
                f"got {self.header_row}."
            )
        if self.encoding is not None:
            try:
                "".encode(self.encoding)
            except (LookupError, ValueError):
                raise InputError(
                    f"{option('encoding', self.encoding)} is not known. "
                    "Try utf-8, cp1250 or shift-jis."
                ) from None


class BorrowedOptions(ReadOptions):
    """The options of one file, applied to another where they have a use there."""

    def check_unused(self, source: str, taken: Collection[str] = ()) -> None:
        return


@dataclass(frozen=True)
class ReadRequest:
    """How to read a source, and the `columns` that will be looked for, each with any known kind.

    Of `new_rows`, none is ever guessed away, since an answer must stand beside each.
    `levels` are those that a model stored for its columns.
    """

    options: ReadOptions
    columns: Mapping[str, str | None]
    new_rows: bool = False
    levels: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @classmethod
    def of_new_rows(cls, options: ReadOptions, columns: Sequence[Column]) -> Self:
        kinds = {column.name: column.kind for column in columns}
        levels = {column.name: column.levels for column in columns}
        return cls(options, kinds, new_rows=True, levels=levels)


def _describes(kind_or_order: str | Sequence[str], column: Column) -> bool:
    if kind_or_order == "number":
        return isinstance(column, Amount) and not isinstance(column, Moment)
    if isinstance(kind_or_order, str):
        return kind_or_order == column.kind
    levels = tuple(tidied(str(level)) for level in kind_or_order)
    return isinstance(column, Category) and column.is_ordered and levels == column.levels


def _check_choice(name: str, value: str | None, choices: Collection[str]) -> None:
    if value is not None and value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}.")
