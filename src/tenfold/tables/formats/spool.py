"""Frames that wait on disk, so that any number of rows takes little memory."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import IO

import polars as pl

from tenfold.columns.cells import as_text


class Spool:
    """Gives back the frames that it was given, with one type for each column in all of them."""

    def __init__(self, file: IO[bytes]) -> None:
        self.height = 0
        self._file = file
        self._sizes: list[int] = []
        self._dtypes: dict[str, set[pl.DataType]] = {}

    def append(self, frame: pl.DataFrame) -> None:
        packed = frame.write_ipc(None, compression="lz4")
        self._sizes.append(self._file.write(packed.getvalue()))
        self.height += frame.height
        for column in frame:
            self._dtypes.setdefault(column.name, set()).add(column.dtype)

    @property
    def schema(self) -> dict[str, pl.DataType]:
        return {name: _common_type(dtypes) for name, dtypes in self._dtypes.items()}

    def __iter__(self) -> Iterator[pl.DataFrame]:
        schema = self.schema
        self._file.seek(0)
        for size in self._sizes:
            frame = pl.read_ipc(self._file.read(size))
            yield pl.DataFrame([_cast(column, schema[column.name]) for column in frame])


@contextmanager
def spooled(frames: Iterable[pl.DataFrame]) -> Iterator[Spool]:
    """The file is private, and goes when the process does."""
    with TemporaryFile() as file:
        spool = Spool(file)
        for frame in frames:
            spool.append(frame)
        yield spool


def _common_type(dtypes: set[pl.DataType]) -> pl.DataType:
    known = dtypes - {pl.Null()}
    if len(known) == 1:
        return known.pop()
    if known == {pl.Int64(), pl.Float64()}:
        return pl.Float64()
    return pl.Binary() if pl.Binary() in known else pl.String()


def _cast(column: pl.Series, dtype: pl.DataType) -> pl.Series:
    if column.dtype != dtype and dtype in (pl.String, pl.Binary):
        column = as_text(column)
    return column.cast(dtype)
