"""Rows of text as a file or sheet holds them, before the table among them is found."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from tenfold.runtime.arrays import Ints


class Record(NamedTuple):
    """One row, with its line or row number."""

    number: int
    fields: Sequence[str]

    @property
    def filled(self) -> list[str]:
        return list(filter(None, map(str.strip, self.fields)))

    @property
    def extent(self) -> int:
        """The number of fields up to the last that is filled."""
        return next((n for n in range(len(self.fields), 0, -1) if self.fields[n - 1].strip()), 0)


@dataclass(frozen=True)
class Grid:
    """Rows cut or padded to one width, with the number of fields that each really had."""

    frame: pl.DataFrame
    numbers: Ints
    widths: Ints

    @classmethod
    def regular(cls, frame: pl.DataFrame, first_number: int) -> "Grid":
        numbers = np.arange(first_number, first_number + frame.height)
        return cls(frame, numbers, np.full(frame.height, frame.width))

    @classmethod
    def of_records(cls, records: Sequence[Record], width: int) -> "Grid":
        rows = [
            fields if len(fields) == width else [*fields[:width], *[""] * (width - len(fields))]
            for _, fields in records
        ]
        columns = zip(*rows, strict=True) if rows else [()] * width
        frame = pl.DataFrame(
            [pl.Series(str(i), column, pl.String) for i, column in enumerate(columns)]
        )
        # Empty fields past the table's edge hold nothing that could be lost.
        widths = [
            max(row.extent, width) if len(row.fields) > width else len(row.fields)
            for row in records
        ]
        return cls(
            frame.select(pl.all().replace("", None)),
            np.array([row.number for row in records], dtype=np.int64),
            np.array(widths, dtype=np.int64),
        )

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: slice | Ints) -> "Grid":
        return Grid(self.frame[rows], self.numbers[rows], self.widths[rows])

    def __add__(self, other: "Grid") -> "Grid":
        return Grid(
            self.frame.vstack(other.frame),
            np.concatenate([self.numbers, other.numbers]),
            np.concatenate([self.widths, other.widths]),
        )

    def records(self) -> list[Record]:
        return [
            Record(int(number), [cell or "" for cell in row])
            for number, row in zip(self.numbers, self.frame.rows(), strict=True)
        ]
