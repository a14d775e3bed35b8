"""Columns as the terms of a regression, in their own units."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from tenfold.columns.amount import Amount
from tenfold.columns.category import Category
from tenfold.columns.kind import Column
from tenfold.columns.number import Number
from tenfold.results.effects import EffectTerm
from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import command, option
from tenfold.runtime.threads import thread_map
from tenfold.runtime.wording import counted, listed, quoted
from tenfold.tables.names import name_key
from tenfold.workflows.input_table import InputTable

MOST_TERMS = 1000
_MOST_CELLS = 10**9
_SECONDS_IN = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "year": 365.25 * 86_400}


@dataclass(frozen=True)
class PendingTerm:
    """A term yet to be estimated, and what makes its column. A reference level has none."""

    term: EffectTerm
    values: Callable[[], Array] | None = None


def find_interactions(source: InputTable, asked: Any) -> list[tuple[str, str]]:
    """Read "A:B", or a pair of names. A name may hold a colon itself."""
    pairs = {}
    keys = {name_key(name) for name in source.table.columns}
    for given in [asked] if isinstance(asked, str) else asked or ():
        names = list(given) if isinstance(given, list | tuple) else str(given).split(":")
        if isinstance(given, str):
            splits = ([":".join(names[:i]), ":".join(names[i:])] for i in range(1, len(names)))
            names = next((two for two in splits if {*map(name_key, two)} <= keys), names)
        if len(names) != 2:
            example = option("interaction", "age:sex")
            raise InputError(f"An interaction has two columns, as in {example}; got {given!r}.")
        first, second = map(source.table.find, names)
        pairs[frozenset((first, second))] = first, second
    return list(pairs.values())


def make_terms(
    source: InputTable,
    frame: pl.DataFrame,
    references: Mapping[str, object],
    interactions: Sequence[tuple[str, str]],
    insisted: Collection[str],
) -> list[PendingTerm]:
    chosen = {source.table.find(name): level for name, level in references.items()}
    named = {"reference": chosen, "interaction": [name for pair in interactions for name in pair]}
    for keyword, names in named.items():
        if absent := [name for name in names if name not in source.used]:
            raise InputError(
                f"{option(keyword)} names {quoted(absent[0])}, which is not an input. "
                f"The inputs are {listed(source.used, 20)}."
            )

    for name in source.used:
        if name in insisted and frame[name].n_unique() == 1:
            raise InputError(
                f"{quoted(name)} is the same in every row in use, and so has no effect to "
                "estimate. Leave it out."
            )

    def terms_of(name: str) -> list[PendingTerm]:
        column, cells = source.table.columns[name].comparable(frame[name])
        if isinstance(column, Category):
            return _levels(column.values(cells), column, chosen.get(name))
        if name in chosen:
            raise InputError(
                f"{quoted(name)} is no category, and so has no reference level. "
                f"To compare its values, add {option('kind', {name: 'category'})}."
            )
        if not isinstance(column, Amount):
            return _tags(cells, column)
        values = column.values(cells)
        if not column.time_units:
            return [_number(values, column)]
        origin = values.min() if column.is_time else 0.0
        return [_time_span(name, values - origin, column.time_units)]

    by_column = dict(zip(source.used, thread_map(terms_of, source.used), strict=True))
    sizes = {name: len(_estimated(terms)) for name, terms in by_column.items()}
    _check_size(sizes | {f"{a}:{b}": sizes[a] * sizes[b] for a, b in interactions}, frame.height)
    products = [_products(by_column[a], by_column[b]) for a, b in interactions]
    return [regressor for terms in (*by_column.values(), *products) for regressor in terms]


def design_matrix(regressors: Iterable[PendingTerm], n_rows: int) -> Floats:
    makers = [regressor.values for regressor in regressors if regressor.values]
    X = np.empty((n_rows, len(makers)), order="F")
    thread_map(lambda place: np.copyto(X[:, place], makers[place]()), range(len(makers)))
    return X


def columns_of(terms: Iterable[EffectTerm]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(str(term.column) for term in terms))


def _estimated(regressors: Iterable[PendingTerm]) -> list[PendingTerm]:
    return [regressor for regressor in regressors if regressor.values]


def _round_step(values: Floats) -> float:
    """Return the power of ten nearest the spread, and at least 1 for whole numbers."""
    some = values[:: max(1, len(values) // 10_000)]
    size = np.abs(some).max() or 1.0
    step = 10.0 ** round(np.log10((some / size).std() * size or 1.0) - 0.2)
    return max(step, 1.0) if np.all(some % 1 == 0) else step


def _number(values: Floats, column: Column) -> PendingTerm:
    if values.min() == 0 and values.max() == 1 and np.all(values % 1 == 0):
        return PendingTerm(
            EffectTerm(column.name, reference="0", rows=int(values.sum())), lambda: values
        )
    step = _round_step(values)
    unit = column.unit if isinstance(column, Number) else ""
    term = EffectTerm(
        column.name, unit="100%" if unit == "%" else unit, step=step, per=column.spell(step)
    )
    return PendingTerm(term, lambda: values)


def _time_span(name: str, seconds: Floats, units: Sequence[str]) -> PendingTerm:
    """Measure in the longest of these units that the values span twice."""
    unit = [units[0], *(unit for unit in units if np.ptp(seconds) >= 2 * _SECONDS_IN[unit])][-1]
    values = seconds / _SECONDS_IN[unit]
    step = max(_round_step(values), 1.0)
    return PendingTerm(
        EffectTerm(name, unit=unit, step=step, per=counted(int(step), unit)), lambda: values
    )


def _tags(cells: pl.Series, column: Column) -> list[PendingTerm]:
    def flag(tag: str) -> PendingTerm:
        has_it = tags.list.contains(tag).to_numpy()
        return PendingTerm(
            EffectTerm(column.name, tag, reference="not", rows=int(has_it.sum())), lambda: has_it
        )

    tags = cells.fill_null("").str.split(";")
    return [flag(tag) for tag in column.levels]


def _levels(codes: Ints, column: Category, asked: object) -> list[PendingTerm]:
    counts = np.bincount(codes)
    present = {column.levels[code]: int(code) for code in np.flatnonzero(counts)}
    reference = next(iter(present)) if column.is_ordered else column.levels[counts.argmax()]
    if asked is not None:
        reference = str(asked).strip()
        alike = [level for level in present if level.casefold() == reference.casefold()]
        if reference not in present and len(alike) != 1:
            raise InputError(
                f"No row in use has {quoted(reference)} in {quoted(column.name)}. "
                f"Give {option('reference')} one of {listed(present, 20)}."
            )
        reference = reference if reference in present else alike[0]

    def compared(level: str) -> PendingTerm:
        term = EffectTerm(column.name, level, rows=int(counts[present[level]]))
        if level == reference:
            return PendingTerm(replace(term, note="reference"))
        return PendingTerm(replace(term, reference=reference), lambda: codes == present[level])

    return [compared(level) for level in sorted(present, key=lambda level: level != reference)]


def _products(firsts: list[PendingTerm], seconds: list[PendingTerm]) -> list[PendingTerm]:
    def multiply(first: PendingTerm, second: PendingTerm) -> PendingTerm:
        a = first.term
        b = second.term
        left = first.values
        right = second.values
        assert left and right
        level = ":".join(level for level in (a.level, b.level) if level is not None) or None
        per = " × ".join(filter(None, (a.per, b.per)))
        term = EffectTerm(f"{a.column}:{b.column}", level, step=a.step * b.step, per=per)
        return PendingTerm(term, lambda: left() * right())

    return [multiply(*pair) for pair in product(_estimated(firsts), _estimated(seconds))]


def _check_size(sizes: Mapping[str, int], n_rows: int) -> None:
    count = 1 + sum(sizes.values())
    if count == 1:
        raise InputError("No input varies in the rows in use. Add a column that does.")
    # A designed experiment has few terms, and may have hardly more rows.
    most = min(max(min(n_rows - 1, 10), 2 * n_rows // 3), MOST_TERMS, _MOST_CELLS // n_rows)
    if count > most:
        wide = sorted((name for name in sizes if sizes[name] > 1), key=lambda name: -sizes[name])
        causes = ", ".join(f"{quoted(name)} ({sizes[name]:,})" for name in wide[:3])
        raise InputError(
            f"The inputs make {count:,} terms, too many for {counted(n_rows, 'usable row')}: the "
            f"limit is {most:,}.{f' The most come from {causes}.' if causes else ''} Choose fewer "
            f"with {option('only')} or {option('drop')}, or predict with {command('fit')}."
        )
