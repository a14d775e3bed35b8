"""The groups that one column names, or several together, such as a centre and its patient."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from tenfold.runtime.arrays import Ints
from tenfold.runtime.wording import quoted
from tenfold.tables.table import Table
from tenfold.workflows.data.dataset import renumber


def group_title(names: Sequence[str]) -> str:
    """Name a group's columns in a message.

    >>> print(group_title(["id"]), "or", group_title(["center", "id"]))
    'id' or 'center' and 'id'
    """
    return " and ".join(map(quoted, names))


def ranks_of(cells: pl.Series) -> Ints:
    """Number a column's values from 1, in their order. A gap is 0."""
    return cells.rank("dense").fill_null(0).to_numpy().astype(np.int64)


def joint_codes(columns: Iterable[Ints], n_rows: int) -> Ints:
    """Number the rows from 0, so that those which agree in all of the columns share a number.

    >>> joint_codes([np.array([5, 2, 5, 2]), np.array([1, 1, 1, 0])], 4)
    array([2, 1, 2, 0])
    """
    codes: Ints = np.zeros(n_rows, np.int64)
    for column in columns:
        codes = ranks_of(pl.Series(codes * (column.max(initial=0) + 1) + column)) - 1
    return codes


def part_alike(first: Ints, second: Ints) -> bool:
    """Say whether two numberings from 0 make the same groups of rows."""
    return bool(joint_codes([first, second], len(first)).max() == first.max() == second.max())


def group_numbers(names: Sequence[str], *tables: Table) -> Ints:
    """Number the groups from 0, for the rows of the tables one after the other.

    Rows share a group if they agree in all of the columns. A row that is blank in all of them is
    a group of its own.
    """
    n_rows = sum(table.frame.height for table in tables)
    ranks = [ranks_of(_labels(name, tables)) for name in names]
    is_blank = ~np.any(ranks, axis=0)
    return renumber(np.where(is_blank, -1 - np.arange(n_rows), joint_codes(ranks, n_rows)))


def _labels(name: str, tables: Sequence[Table]) -> pl.Series:
    """Return the cells as typed, forgiving case, spaces and a final ".0"."""
    cells = pl.concat(table.cells(table.find(name)).cast(pl.String) for table in tables)
    labels = cells.str.strip_chars().str.to_lowercase().str.replace(r"^(\d+)\.0+$", "$1")
    return labels.replace("", None)
