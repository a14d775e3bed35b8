"""Which rows belong together: groups, and sets of copies."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from tenfold.runtime.arrays import Ints
from tenfold.tables.table import Table
from tenfold.workflows.supervised.copies import copy_sets, join_units, renumber


def _group_numbers(cells: pl.Series) -> Ints:
    """A row without a group is a group of its own."""
    names = cells.str.strip_chars().str.to_lowercase().str.replace(r"^(\d+)\.0+$", "$1")
    names = names.replace("", None)
    ranks = names.rank("dense").cast(pl.Int64).fill_null(0).to_numpy()
    return renumber(np.where(ranks == 0, -1 - np.arange(len(ranks)), ranks))


def find_units(
    tables: Sequence[Table], used: Sequence[str], target: str, group: str | None, seed: int
) -> tuple[Ints, Ints]:
    """Return the units, and the sets of copies alone, of the tables' rows one after another."""
    frames = [
        table.frame.select(pl.selectors.by_name(*used, target)).with_columns(
            pl.selectors.enum().to_physical().cast(pl.UInt32)
        )
        for table in tables
    ]
    rows = pl.concat(frames)
    copies = copy_sets(pl.DataFrame([rows[name] for name in used]), rows[target], seed)
    if group is None:
        return copies, copies
    cells = pl.concat([table.cells[table.find(group)].cast(pl.String) for table in tables])
    groups = _group_numbers(cells)
    # One stock phrase or blank form would otherwise chain nearly all groups into one.
    joined = join_units(copies, groups)
    if np.bincount(joined).max() > max(len(joined) / 2, np.bincount(groups).max()):
        return groups, copies
    return joined, copies
