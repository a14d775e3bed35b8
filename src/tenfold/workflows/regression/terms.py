"""Products of factors as the terms of a regression, and their design matrix.

Options and formulas both give a list of products, so all that follows is the same for both.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import combinations, product
from typing import Any

import numpy as np
import polars as pl

from tenfold.results.effects import EffectTerm
from tenfold.runtime.arrays import Array, Floats
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import command, option
from tenfold.runtime.threads import thread_map
from tenfold.runtime.wording import counted, listed, quoted
from tenfold.tables.names import name_key
from tenfold.workflows.input_table import InputTable
from tenfold.workflows.regression.factors import Factor, Part, column_factor
from tenfold.workflows.regression.sample import CompleteRows

MOST_TERMS = 1000
_MOST_CELLS = 10**9
# A designed experiment has up to this many terms, and may have hardly more rows.
_FEW_TERMS = 10
# Beyond that, more terms than this for each row leave too little to judge the noise by.
_MOST_TERMS_A_ROW = 2 / 3

Product = tuple[Factor, ...]


@dataclass(frozen=True, eq=False)
class Regressor:
    """A term yet to be estimated, which multiplies one of the `parts` of each of its `factors`.

    A reference level has no parts, and no column in the design matrix.
    """

    term: EffectTerm
    factors: Product
    parts: tuple[Part, ...] = ()

    @cached_property
    def inputs(self) -> frozenset[str]:
        return frozenset(name for factor in self.factors for name in factor.inputs)

    @property
    def is_number(self) -> bool:
        """Whether it is a column's own slope."""
        return [factor.kind for factor in self.factors] == ["number"]

    def values(self) -> Array:
        return reduce(np.multiply, (part.values() for part in self.parts))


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


def check_inputs(source: InputTable, keyword: str, names: Iterable[str]) -> None:
    if absent := [name for name in names if name not in source.used]:
        raise InputError(
            f"{option(keyword)} names {quoted(absent[0])}, which is not an input. "
            f"The inputs are {listed(source.used, 20)}."
        )


def input_factors(
    source: InputTable,
    frame: pl.DataFrame,
    references: Mapping[str, object],
    insisted: Collection[str],
) -> dict[str, Factor]:
    def factor_of(name: str) -> Factor:
        return column_factor(source.table.columns[name], frame[name], references.get(name))

    for name in source.used:
        if name in insisted and frame[name].n_unique() == 1:
            raise InputError(
                f"{quoted(name)} is the same in every row in use, and so has no effect to "
                "estimate. Leave it out."
            )
    return dict(zip(source.used, thread_map(factor_of, source.used), strict=True))


def check_references(products: Sequence[Product], names: Iterable[str]) -> None:
    categories = {factor.name for factors in products for factor in factors if factor.has_reference}
    for name in names:
        if name not in categories:
            raise InputError(
                f"{quoted(name)} is no category, and so has no reference level. "
                f"To compare its values, add {option('kind', {name: 'category'})}."
            )


def make_terms(products: Sequence[Product], rows: CompleteRows) -> list[Regressor]:
    """Give each product the columns that the intercept and the products before it do not span."""
    spanned: set[tuple[int, ...]] = {()}
    blocks = {factors: list(_new_blocks(factors, spanned)) for factors in products}
    _check_size(blocks, rows)
    regressors = []
    for factors, own in blocks.items():
        if len(factors) == 1 and factors[0].has_reference:
            reference = replace(factors[0].parts[0].term, note="reference")
            regressors.append(Regressor(reference, factors))
        for block in own:
            regressors += [Regressor(_term_of(parts), factors, parts) for parts in product(*block)]
    return regressors


def _new_blocks(factors: Product, spanned: set[tuple[int, ...]]) -> Iterator[list[Sequence[Part]]]:
    """Yield lists of each factor's parts to multiply, and add what they span to `spanned`.

    There is a block for each choice of the categories that are at their reference. It is new
    unless the product of the other factors came before. So after a and b, a:b has no reference
    level in it, but without x, g:x has a slope for every level.
    """
    categories = [factor for factor in factors if factor.has_reference]
    if len(set(categories)) < len(categories):
        raise InputError(f"{quoted(categories[0].name)} is a category, and so has no square.")
    for count in range(len(categories), -1, -1):
        for at_reference in combinations(categories, count):
            others = tuple(sorted(id(factor) for factor in factors if factor not in at_reference))
            if others not in spanned:
                spanned.add(others)
                yield [
                    factor.parts[:1]
                    if factor in at_reference
                    else factor.parts[factor.has_reference :]
                    for factor in factors
                ]


def _term_of(parts: Sequence[Part]) -> EffectTerm:
    terms = [part.term for part in parts]
    if len(terms) == 1:
        return terms[0]
    levels = [term for term in terms if term.level is not None and not term.label]
    amounts = " × ".join(term.title for term in terms if term not in levels)
    conditions = " and ".join(f"{term.column} {term.level}" for term in levels)
    return EffectTerm(
        ":".join(str(term.column) for term in terms),
        ":".join(term.level for term in terms if term.level is not None) or None,
        step=math.prod(term.step for term in terms),
        per=" × ".join(term.per for term in terms if term.per),
        label=", for ".join(filter(None, (amounts, conditions))),
    )


def _check_size(blocks: Mapping[Product, list[list[Sequence[Part]]]], rows: CompleteRows) -> None:
    sizes: Counter[str] = Counter()
    for factors, own in blocks.items():
        name = ":".join(factor.name for factor in factors)
        sizes[name] += sum(math.prod(map(len, block)) for block in own)
    count = 1 + sizes.total()
    if count == 1:
        raise InputError("No input varies in the rows in use. Add a column that does.")

    n_rows = len(rows.positions)
    supported = max(min(n_rows - 1, _FEW_TERMS), int(_MOST_TERMS_A_ROW * n_rows))
    if rows.are_batches:
        supported = n_rows
    most = min(supported, MOST_TERMS, _MOST_CELLS // n_rows)
    if count > most:
        wide = [f"{quoted(name)} ({size:,})" for name, size in sizes.most_common(3) if size > 1]
        causes = f" The most come from {', '.join(wide)}." if wide else ""
        raise InputError(
            f"The inputs make {count:,} terms, too many for {counted(n_rows, 'usable row')}: the "
            f"limit is {most:,}.{causes} Choose fewer with {option('only')} or {option('drop')}, "
            f"or predict with {command('fit')}."
        )


def design_matrix(regressors: Sequence[Regressor], n_rows: int) -> Floats:
    X = np.empty((n_rows, len(regressors)), order="F")
    thread_map(lambda place: np.copyto(X[:, place], regressors[place].values()), range(X.shape[1]))
    return X


def columns_of(terms: Iterable[EffectTerm]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(str(term.column) for term in terms))
