"""Counts the people who hold each word or level. One that only one holds could name that person.

A *person* is a number that rows share if they are of one group, or are copies of each other.
"""

from itertools import compress
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from scipy import sparse

from tenfold.base.matrices import marked
from tenfold.columns.category import Category
from tenfold.columns.kind import Column
from tenfold.columns.tags import Tags
from tenfold.runtime.arrays import Ints, Matrix

if TYPE_CHECKING:
    from tenfold.inference.text.bags import Bags

FEWEST_PEOPLE = 2


def _count_people(holds: Matrix, people: Ints) -> Ints:
    """Count the people with a value in each column of a matrix whose rows they own."""
    rows_of = marked(people[:, None], int(people.max(initial=0)) + 1).T.tocsr()
    return np.bincount((rows_of @ holds).indices, minlength=holds.shape[1])


def people_by_code(codes: Ints, n_codes: int, people: Ints) -> Ints:
    """Count the people with each code, given each row's code and person."""
    return _count_people(marked(codes[:, None], n_codes), people)


def people_by_term(bags: "Bags", people: Ints | None) -> Ints:
    """`people` are those of all the rows that the bags select from; by default one for each."""
    if people is None or people.max(initial=-1) + 1 == len(people):
        return bags.frequencies[0]
    shape = (len(people), len(bags.terms))
    counts = sparse.csr_array((bags.counts, bags.columns, bags.starts), shape=shape)
    return _count_people(counts[bags.rows], people[bags.rows])


def with_shared_levels(column: Column, cells: pl.Series, people: Ints) -> Column:
    """Return a column without the levels or tags that too few people hold."""
    if isinstance(column, Category):
        counts = people_by_code(column.values(cells), column.missing_code + 1, people)
    elif isinstance(column, Tags):
        flags = column.flags(column.values(cells)).astype(np.float64)
        counts = _count_people(sparse.csr_array(flags.T), people)
    else:
        return column
    return column.with_levels(compress(column.levels, counts >= FEWEST_PEOPLE))
