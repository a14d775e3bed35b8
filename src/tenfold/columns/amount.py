"""What numbers, dates and times share: each cell is a point on a scale."""

import math
from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from tenfold.columns.cells import Cells
from tenfold.columns.describe import describe_numbers
from tenfold.columns.kind import Column, Measure, NotPlainError, Reading
from tenfold.columns.ticks import round_step, round_ticks, tick_labels
from tenfold.results.summaries import ColumnSummary
from tenfold.runtime.arrays import Array, Bools, Floats, Ints
from tenfold.runtime.errors import InputError, ModelFileError
from tenfold.runtime.options import option
from tenfold.runtime.wording import quoted

# A kind that reads less of a sample than this is not tried on the whole column.
LIKELY_SHARE = 0.3
# A column of so few different values may be levels, such as 1, 2 and "3 or more".
FEW_VALUES = 10
# Stray words may be a tenth of a column, or half if they are a few stock phrases such as "lost".
_STRAY_SHARE = 0.1
_STOCK_PHRASES = 3
# Among few values, a word is a level unless it is this rare, or one of two slips.
_RARE_SHARE = 0.02
# A column may have this share of slips in the other style and still show which is its own.
_SLIPS = 0.05
# So many different cells in the other style, and none in the stored one, are no slip.
_PLAIN_PROOF = 3
_RANGES = 5


class AmbiguityError(InputError):
    """A cell has a different value in each style, and nothing says which is meant."""


@dataclass(frozen=True)
class Readings:
    """A column's values in each style that it could be written in, NaN where that cannot read it.

    Where no style matters, the one entry is under "". `strays` marks the cells that hold something
    else, such as a word, and `remarks` those that deserve another notice, by its code.
    """

    column: "Amount"
    cells: Cells
    by_style: Mapping[str, Floats]
    strays: Bools
    remarks: Mapping[str, Bools] = field(default_factory=dict)

    @classmethod
    def of_numbers(cls, column: "Amount", cells: Cells, numbers: Floats, style: str = "") -> Self:
        """Take numbers that needed no parsing. Infinities are strays."""
        is_infinite = np.isinf(numbers)
        if is_infinite.any():
            numbers = np.where(is_infinite, np.nan, numbers)
        return cls(column, cells, {style: numbers}, is_infinite)

    @classmethod
    def of_texts(
        cls, column: "Amount", cells: Cells, by_style: Mapping[str, Floats], **remarks: Bools
    ) -> Self:
        is_read = np.any([~np.isnan(values) for values in by_style.values()], axis=0)
        return cls(column, cells, by_style, cells.is_filled & ~is_read, remarks)

    def values(self, style: str | None = None) -> Floats:
        """Return the values in `style`. A cell that only the other can read is not in doubt."""
        if len(self.by_style) == 1:
            return next(iter(self.by_style.values()))
        first, second = self.pair(style)
        return np.where(np.isnan(first), second, first)

    def pair(self, style: str | None) -> tuple[Floats, Floats]:
        """Return the values in `style`, and those in the other."""
        first, second = sorted(self.by_style, key=lambda own: own != style)
        return self.by_style[first], self.by_style[second]

    @cached_property
    def proofs(self) -> dict[str, int]:
        """For each of two styles, the number of cells that only it can read."""
        proofs = {}
        for style in self.by_style:
            own, other = self.pair(style)
            proofs[style] = int(np.sum(np.isnan(other) & ~np.isnan(own)))
        return proofs

    @property
    def shown(self) -> str | None:
        """The style that some cells prove, unless others prove the opposite."""
        if len(self.by_style) == 1:
            return next(iter(self.by_style)) or None
        if min(self.proofs.values()) >= _SLIPS * max(self.proofs.values()):
            return None
        return max(self.proofs, key=self.proofs.__getitem__)

    @cached_property
    def is_disputed(self) -> Bools:
        """Mark the cells that have another value in each style."""
        if len(self.by_style) == 1:
            return np.zeros(len(self.cells), dtype=bool)
        first, second = self.pair(None)
        return np.abs(first - second) > 0

    def exactly(self, style: str, is_chosen: Bools) -> str:
        """Spell the value that the first marked cell has in a style."""
        return self.column.exactly(self.by_style[style][is_chosen.argmax()])

    def ambiguity(self) -> AmbiguityError:
        cell, row = self.cells.first(self.is_disputed)
        first, second = (self.exactly(style, self.is_disputed) for style in self.by_style)
        return AmbiguityError(
            f"In column {quoted(self.column.name)}, row {row}, {quoted(cell)} could be {first} or "
            f"{second}, and the rest of the file does not settle it. "
            f"Use {self.column.style_choices}."
        )

    @property
    def share_read(self) -> float:
        return 1 - float(self.strays.mean())

    def has_few_strays(self) -> bool:
        """Tell a few words among measurements from levels such as 1, 2 and "3 or more"."""
        if not self.strays.any():
            return True
        words = set(self.cells.at(np.flatnonzero(self.strays)))
        if all(word.lower().lstrip("+-") in ("inf", "infinity") for word in words):
            return True
        values = self.values()
        values = values[~np.isnan(values)]
        n_strays = int(self.strays.sum())
        share = n_strays / (n_strays + len(values))
        distinct = len(np.unique(values))
        if distinct > FEW_VALUES:
            return share <= _STRAY_SHARE or (share <= 0.5 and len(words) <= _STOCK_PHRASES)
        are_slips = n_strays <= 2 and share <= 0.25
        return distinct > 2 and (share <= _RARE_SHARE or are_slips)


@dataclass(frozen=True)
class Amount(Column):
    """A column whose values are floats.

    Attributes
    ----------
    low, high
        The range of the training values.
    style
        How the training file wrote its values, if it showed that: one of `styles`.
    """

    low: float | None = None
    high: float | None = None
    style: str | None = None

    # The option that says how this kind is written, and each style with its spelling there.
    style_option: ClassVar[str] = ""
    styles: ClassVar[Mapping[str, str]] = {}
    # The style of new rows where training showed none.
    usual_style: ClassVar[str | None] = None
    # The units of time in which a change of the column can be told, from short to long.
    time_units: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def parse(self, cells: Cells) -> Readings:
        """Read the cells in every style."""

    @classmethod
    def try_reading(cls, cells: Cells) -> Readings | None:
        """Return the readings if this kind reads the cells, a few stray words aside."""
        if cells.numbers is None:
            sample = cells.sample
            if not sample.shapes or cls.learn(sample).parse(sample).share_read < LIKELY_SHARE:
                return None
        readings = cls.learn(cells).parse(cells)
        return readings if readings.has_few_strays() else None

    def with_range(self, values: Floats) -> Self:
        low = float(np.fmin.reduce(values))
        if math.isnan(low):
            return replace(self, low=None, high=None)
        return replace(self, low=low, high=float(np.fmax.reduce(values)))

    def read(self, cells: Cells) -> Reading:
        readings = self.parse(cells)
        values, departs = self._in_stored_style(readings)
        values = self.without_codes(values)
        low, high = self._expected
        remarks = {
            "unreadable_cells": readings.strays,
            **readings.remarks,
            "format_changed": departs & (self.style is not None),
            "out_of_range": (values < low) | (values > high),
        }
        return Reading(values, remarks)

    def read_one(self, cell: object) -> float:
        if cell is None:
            return math.nan
        low, high = self._expected
        if isinstance(cell, float | int | np.integer) and low <= cell <= high:
            return float(cell)
        raise NotPlainError

    @cached_property
    def _expected(self) -> tuple[float, float]:
        """The training range, and as much again on either side. Further values get a notice."""
        largest = float(np.finfo(np.float64).max)
        if self.low is None or self.high is None:
            return -largest, largest
        width = self.high - self.low
        return max(self.low - width, -largest), min(self.high + width, largest)

    def without_codes(self, values: Floats) -> Floats:
        """Return the values with NaN for those that stand for a missing value."""
        return values

    def is_likely(self, values: Floats, style: str, cells: Cells) -> Bools:
        """Mark the values, read in a style, that a new row could well have."""
        return np.ones(len(values), dtype=bool)

    def by_convention(self, cell: str, separator: str | None) -> str | None:
        """Return the style that such a cell has in such a file, if there is a custom."""
        return None

    @property
    def style_choices(self) -> str:
        return " or ".join(option(self.style_option, word) for word in self.styles.values())

    def _in_stored_style(self, readings: Readings) -> tuple[Floats, Bools]:
        """Return the values of new rows, and mark those that are in the other style.

        A cell that both styles can read has the stored one, unless the training range forbids it.
        """
        cells = readings.cells
        given = cells.source.styles.get(self.style_option)
        style = given or self.style or self.usual_style
        in_doubt = readings.is_disputed
        if style is None and in_doubt.any():
            raise readings.ambiguity()
        if given or style is None or len(readings.by_style) == 1:
            return readings.values(style), np.zeros(len(cells), dtype=bool)
        (other,) = set(readings.by_style) - {style}
        stored, rival = readings.pair(style)
        fits = self.is_likely(stored, style, cells)
        rival_fits = self.is_likely(rival, other, cells)
        departs = (np.isnan(stored) & ~np.isnan(rival)) | (in_doubt & rival_fits & ~fits)
        self._refuse_another_style(readings, style, departs, in_doubt & (fits == rival_fits))
        return np.where(departs, rival, stored), departs

    def _refuse_another_style(
        self, readings: Readings, style: str, departs: Bools, in_doubt: Bools
    ) -> None:
        """A file that is plainly in the other style would have its doubtful cells misread."""
        if readings.proofs[style] or not in_doubt.any():
            return
        departing = readings.cells.at(np.flatnonzero(departs))
        if len(set(departing)) >= _PLAIN_PROOF:
            cell, row = readings.cells.first(in_doubt)
            raise InputError(
                f"In column {quoted(self.name)}, row {row}, {quoted(cell)} is "
                f"{readings.exactly(style, in_doubt)} in the style of the training file, but cells "
                f"such as {quoted(departing[0])} show another style. Use {self.style_choices}."
            )

    def series(self, values: Array) -> pl.Series:
        return pl.Series(self.name, values, dtype=pl.Float64, nan_to_null=True)

    def values(self, series: pl.Series) -> Floats:
        values = series.cast(pl.Float64).to_numpy()
        is_infinite = np.isinf(values)
        return np.where(is_infinite, np.nan, values) if is_infinite.any() else values

    def numbers(self, series: pl.Series) -> Floats:
        return self.values(series)

    @property
    def measures(self) -> list[Measure]:
        return [Measure(self, "value")]

    def measure(self, values: Sequence[Any] | Array) -> list[ArrayLike]:
        return [values]

    def summarise(
        self, series: pl.Series, quantiles: Sequence[float], stop_words: Collection[str]
    ) -> ColumnSummary | None:
        return describe_numbers(self.values(series), quantiles)

    def exactly(self, value: float) -> str:
        """Write a value in full, so that two readings of a cell can be told apart."""
        return f"{value:.15g}"

    def roughly(self, value: float, step: float | None = None) -> str:
        """Write a value to four digits, or to three and as many more as a `step` away needs."""
        if step is None:
            return self.spell(float(f"{value:.4g}"))
        if not math.isfinite(value):
            return "more than can be counted"
        if abs(value) < 1e-12 * step:
            return self.spell(0.0)
        finest = min(step or math.inf, abs(value) / 100) or 1.0
        return self.spell(round(float(value), -math.floor(math.log10(finest))))

    def _round_unit(self, span: float) -> float:
        """Return the unit in which a range this wide has its round numbers."""
        return 1.0

    def ticks(self, low: float, high: float) -> dict[float, str]:
        """Return round values within a range, and their labels on an axis."""
        unit = self._round_unit(high - low)
        ticks = (round_ticks(low / unit, high / unit) * unit).tolist()
        labels = [self.spell(tick) for tick in ticks]
        if not self.unit_name or len(set(labels)) < len(labels):
            labels = tick_labels(ticks)
        return dict(zip(ticks, labels, strict=True))

    def bins(self, values: Floats) -> tuple[list[str], Ints]:
        """Return the names of a few ranges, and each value's. They end near the quintiles."""
        distinct = np.unique(values)
        lasts = np.quantile(values, np.arange(1, _RANGES) / _RANGES, method="lower")
        lasts = np.unique(lasts[lasts < distinct[-1]])
        if not len(lasts):
            lasts = distinct[-2:-1]
        if not len(lasts):
            return ["any number"], np.zeros(len(values), dtype=np.intp)
        edges = self._round_edges(distinct, lasts)
        names = [self.spell(edge) for edge in edges.tolist()]
        if len(set(names)) < len(names):
            names = [self.exactly(edge) for edge in edges]
        middle = [f"{low} to under {high}" for low, high in pairwise(names)]
        ranges = [f"under {names[0]}", *middle, f"{names[-1]} or more"]
        return ranges, np.searchsorted(edges, values, side="right")

    def _round_edges(self, distinct: Floats, lasts: Floats) -> Floats:
        """Return a round number just above each range's last value, within a fifth of a range."""
        gaps = np.diff([distinct[0], *lasts, distinct[-1]])
        least = 1 if (distinct % 1 == 0).all() else np.diff(distinct).min()
        unit = self._round_unit(_RANGES * float(np.median(gaps)))
        finest = np.maximum(np.minimum(gaps[:-1], gaps[1:]) / 5, least)
        steps = unit * np.array([round_step(step / unit) for step in finest])
        edges = (np.floor(lasts / steps + 1e-9) + 1) * steps
        return np.unique([float(f"{edge:.15g}") for edge in edges])

    def check(self) -> None:
        if self.style not in (None, *self.styles):
            raise ModelFileError("a column's style is unknown")
