"""How large a table may be."""

from tenfold.runtime.errors import InputError
from tenfold.runtime.memory import available_memory

MAX_COLUMNS = 50_000
MAX_CLASSES = 1_000
MAX_CELL_LENGTH = 1_000_000
MAX_LINE_BYTES = 64 * 2**20
# A cell costs a 16-byte reference to its text, its typed value, and room to work.
BYTES_PER_CELL = 32


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"The table has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Keep fewer, or check that rows and columns are not swapped."
        )


def check_memory(needed: float) -> None:
    available = available_memory()
    if needed > available:
        raise InputError(
            f"Unpacked, the table needs about {needed / 1e9:,.1f} GB of memory, and "
            f"{available / 1e9:,.1f} GB is available. Use a sample of its rows, or fewer columns."
        )
