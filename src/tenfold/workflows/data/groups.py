"""The groups that one column names, or several together, such as a centre and its patient."""

from collections.abc import Sequence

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


def group_numbers(names: Sequence[str], *tables: Table) -> Ints:
    """Number the groups from 0, for the rows of the tables one after the other.

    Rows share a group if they agree in all of the columns. A row that is blank in all of them is
    a group of its own.
    """
    groups: Ints = np.zeros(sum(table.frame.height for table in tables), dtype=np.int64)
    is_blank = np.ones(len(groups), dtype=bool)
    for name in names:
        cells = pl.concat(table.cells(table.find(name)).cast(pl.String) for table in tables)
        ranks = _ranks(cells)
        groups = renumber(groups * (len(groups) + 1) + ranks)
        is_blank &= ranks == 0
    return renumber(np.where(is_blank, -1 - np.arange(len(groups)), groups))


def _ranks(cells: pl.Series) -> Ints:
    """Number the values from 1, forgiving case, spaces and a final ".0". A blank is 0."""
    values = cells.str.strip_chars().str.to_lowercase().str.replace(r"^(\d+)\.0+$", "$1")
    return values.replace("", None).rank("dense").cast(pl.Int64).fill_null(0).to_numpy()
