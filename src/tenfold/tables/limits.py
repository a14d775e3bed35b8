"""How large a table may be."""

import polars as pl

from tenfold.runtime.errors import InputError
from tenfold.runtime.memory import available_memory
from tenfold.runtime.wording import quoted
from tenfold.tables.table import RawTable

MAX_COLUMNS = 50_000
MAX_CELL_LENGTH = 1_000_000
MAX_LINE_BYTES = 64 * 2**20
# A cell costs a 16-byte reference to its text, its typed value, and room to work.
BYTES_PER_CELL = 32
# Parsed into Python's objects, JSON or ARFF takes about this many times its size.
TEXT_GROWTH = 10
# A small file can describe a huge table by leaving cells out. Filling in this many takes seconds.
MAX_SPARSE_CELLS = 10_000_000
SPARSE_SHARE = 0.01
# Empty lines are accounted for one by one. A spreadsheet may save this many, its whole height.
MAX_EMPTY_LINES = 2**20


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"The table has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Keep fewer, or check that rows and columns are not swapped."
        )


def check_cell_lengths(cells: RawTable) -> None:
    for column in cells.frame:
        # A column that is smaller than the limit needs no look at its cells.
        if column.dtype != pl.String or column.estimated_size() <= MAX_CELL_LENGTH:
            continue
        if len(rows := (column.str.len_chars() > MAX_CELL_LENGTH).arg_true()):
            raise InputError(
                f"Column {quoted(column.name)} has a cell longer than the limit of "
                f"{MAX_CELL_LENGTH:,} characters (row {cells.row_numbers[rows[0]]}). Shorten it."
            )


def check_sparse(rows: int, columns: int, cells_given: int) -> None:
    """Check the size of a table before filling in the cells that its file leaves out."""
    check_width(columns)
    cells = rows * columns
    if cells > MAX_SPARSE_CELLS and cells_given < SPARSE_SHARE * cells:
        raise InputError(
            f"The file gives {cells_given:,} cells of a table of {rows:,} rows and {columns:,} "
            f"columns, and the limit for so sparse a table is {MAX_SPARSE_CELLS:,} cells. "
            "Keep only the columns that many rows have."
        )
    check_memory(BYTES_PER_CELL * cells)


def check_memory(needed: float) -> None:
    available = available_memory()
    if needed > available:
        raise InputError(
            f"Unpacked, the table needs about {needed / 1e9:,.1f} GB of memory, and "
            f"{available / 1e9:,.1f} GB is available. Use a sample of its rows, or fewer columns."
        )
