"""Open a file or frame of any supported form as rows of cells."""

import gzip
import os
import zlib
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tenfold.runtime.errors import InputError
from tenfold.tables.formats.delimited import read_delimited
from tenfold.tables.formats.excel import read_workbook
from tenfold.tables.formats.frames import from_pandas, from_polars, read_parquet
from tenfold.tables.limits import BYTES_PER_CELL, check_memory
from tenfold.tables.names import suggestion
from tenfold.tables.options import ReadOptions
from tenfold.tables.table import Cells, Expected

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_GZIP = b"\x1f\x8b"


@cache
def _first_reader() -> int:
    """Return the process that started the threads of polars. A fork of it would hang on them."""
    return os.getpid()


def cell_batches(source: Any, options: ReadOptions, expected: Expected) -> Iterator[Cells]:
    """Yield the rows in batches, the last of which has all the findings.

    A file's form is told from its content. `expected` are the names that the caller will look for.
    """
    if _first_reader() != os.getpid():
        raise RuntimeError(
            "Tables cannot be read in a process forked from one that has read them: the threads of "
            "polars do not survive a fork. Use multiprocessing's 'spawn' or 'forkserver' method."
        )
    if isinstance(source, str | os.PathLike):
        yield from _file_batches(Path(os.path.expanduser(source)), options, expected)  # noqa: PTH111
    elif isinstance(source, pl.DataFrame | pl.LazyFrame):
        yield from_polars(source.lazy().collect())
    elif hasattr(source, "iloc") and hasattr(source, "columns"):
        yield from_pandas(source)
    else:
        raise InputError(
            f"The data must be a path or a pandas or polars frame, got {type(source).__name__}."
        )


def all_cells(source: Any, options: ReadOptions, expected: Expected) -> Cells:
    """Return all the rows, or refuse as soon as those read show that the rest will not fit."""
    batches, size = [], 0.0
    for cells in cell_batches(source, options, expected):
        batches.append(cells)
        size += cells.frame.estimated_size() + BYTES_PER_CELL * np.prod(cells.frame.shape)
        # About half of what the rows so far will need is taken already.
        check_memory(size / cells.share - size / 2)
    return replace(
        batches[-1],
        frame=pl.concat([cells.frame for cells in batches], rechunk=False),
        row_numbers=np.concatenate([cells.row_numbers for cells in batches]),
    )


def _file_batches(path: Path, options: ReadOptions, expected: Expected) -> Iterator[Cells]:
    try:
        _check_exists(path)
        with path.open("rb") as file:
            # A pipe cannot be measured or read twice.
            stream = file if path.is_file() else BytesIO(file.read())
            size = stream.seek(0, os.SEEK_END)
            stream.seek(0)
            start = stream.read(4)
            stream.seek(0)
            if start in _WORKBOOKS:
                yield read_workbook(stream.read(), options, expected)
            elif options.sheet is not None:
                raise InputError(f"{path} is not a workbook, so it has no sheets. Omit --sheet.")
            elif start == b"PAR1" and path.is_file() and b"\0" in file.peek():
                yield from read_parquet(path)
            else:
                text = gzip.GzipFile(fileobj=stream) if start.startswith(_GZIP) else stream
                yield from read_delimited(text, options, expected, lambda: stream.tell() / size)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is damaged or cut short ({error}). Copy it again.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None


def _check_exists(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a CSV, Excel or Parquet file.")
    if not (path.is_file() or path.is_fifo()):
        near = [other.name for other in path.parent.iterdir()] if path.parent.is_dir() else []
        hint = suggestion(path.name, near) or " Give the path of a file on this computer."
        raise InputError(f"There is no such file: {path}.{hint}")
