"""Rows as points, for the methods that measure distances and directions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from tenfold.base.matrices import dense
from tenfold.columns.amount import Amount
from tenfold.columns.kind import Column
from tenfold.features.encoder import TableEncoder
from tenfold.inference.encoder.layout import Layout, Output
from tenfold.inference.encoder.rows import TableRows
from tenfold.inference.encoder.table import Encoder
from tenfold.inference.people import FEWEST_PEOPLE, with_shared_levels
from tenfold.inference.unsupervised import Coordinates
from tenfold.runtime.arrays import Array, Ints, Matrix, object_array
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.streams import draw_rows
from tenfold.runtime.wording import listed, quoted
from tenfold.workflows.data.copies import copy_sets
from tenfold.workflows.input_table import InputTable
from tenfold.workflows.unsupervised.evening import evened, flag_weights

SCALES = {
    "auto": "scaled to mean 0 and standard deviation 1",
    "z": "scaled to mean 0 and standard deviation 1",
    "minmax": "scaled to run from 0 to 1",
    "none": "left in their own units",
}
_MOST_LEVELS = 30
# This many rows give a correlation to about 0.02.
_CORRELATED_ROWS = 3000
_LARGEST_UNSCALED = 1e140


def check_scale(scale: str, allowed: Sequence[str] = ("z", "minmax", "none")) -> None:
    if scale not in allowed:
        choices = f"{', '.join(allowed[:-1])} or {allowed[-1]}"
        raise InputError(f"{option('scale')} must be {choices}, got {scale!r}.")


def shared_inputs(source: InputTable, seed: int) -> tuple[pl.DataFrame, list[Column], Ints]:
    """Return the inputs, their columns less any level of one person, and each row's person."""
    rows, columns = source.inputs()
    people = copy_sets(rows, pl.zeros(rows.height, eager=True), seed)
    for place, column in enumerate(columns):
        if column.name not in source.roles.ordered:
            columns[place] = with_shared_levels(column, rows[column.name], people)
    return rows, columns, people


def _coordinates(encoder: Encoder, layout: Layout) -> Ints:
    """Return the positions of the encoder's outputs that place a row."""
    # Flags for missing values and the cycles of a date would give their column extra votes.
    cycles = {measure.name for measure in layout.measures if measure.role == "cycle"}

    def is_kept(output: Output) -> bool:
        if output.role == "word":
            return output.name.removeprefix(f"{output.source}: ") not in ENGLISH_STOP_WORDS
        return output.role == "category" or (output.role == "number" and output.name not in cycles)

    return np.flatnonzero([is_kept(output) for output in encoder.outputs(layout)])


def _with_pairs_as_flags(kept: Ints, outputs: Sequence[Output]) -> Ints:
    """Keep one coordinate of a category of two levels, so that it counts as 0 and 1 would."""
    levels = [position for position in kept if outputs[position].role == "category"]
    counts = Counter(outputs[position].source for position in levels)
    paired = [position for position in levels if counts[outputs[position].source] == 2]
    return np.setdiff1d(kept, paired[::2]).astype(kept.dtype)


def _with_parts_unscaled(encoder: Encoder, layout: Layout) -> Encoder:
    """Leave tags as 0 or 1, like levels, and a time on its circle, which counts as one number."""
    numbers = encoder.numbers
    is_part = [layout.measures[position].role in ("flag", "dial") for position in numbers.measures]
    plain = {"centre": 0.0, "unit": 0.5, "shift": 0.0, "gain": 1.0}
    changed: dict[str, Any] = {
        k: np.where(is_part, v, getattr(numbers, k)) for k, v in plain.items()
    }
    return replace(encoder, numbers=replace(numbers, **changed))


@dataclass(frozen=True)
class RowSpace:
    """The coordinates of a table's rows, and what each stands for.

    The columns that are `drawn_in` had long tails.
    """

    layout: Layout
    coordinates: Coordinates
    drawn_in: Sequence[str] = ()

    @classmethod
    def fit(
        cls,
        rows: pl.DataFrame,
        columns: list[Column],
        scale: str,
        max_words: int,
        people: Ints | None = None,
    ) -> Self:
        amounts = [column for column in columns if isinstance(column, Amount)]
        for column in amounts if scale == "none" else ():
            if max(-(column.low or 0), column.high or 0) > _LARGEST_UNSCALED:
                remedy = f"Use {option('scale', 'z')}."
                raise InputError(f"{quoted(column.name)} is too large to square. {remedy}")
        layout = Layout(tuple(columns))
        table_rows = replace(TableRows.of(rows, layout), people=people)
        encoder = TableEncoder(
            scale="z" if scale == "auto" else scale,
            max_categories=_MOST_LEVELS,
            max_words=max_words,
            min_df=FEWEST_PEOPLE,
            join_text=True,
        ).fit(table_rows)
        roles = encoder.roles_
        kept = _coordinates(encoder.fitted_form(), layout)
        if not len(kept):
            raise InputError(
                "No column is usable: the texts share no words. If a column holds labels, "
                f"read it with {option('kind', {columns[0].name: 'category'})}."
            )
        # The encoder's deviations divide by n, and the usual z-score by n - 1.
        factor = np.sqrt(1 - 1 / rows.height) if scale == "z" else 1.0
        n_numbers, n_words = (int((roles[kept] == role).sum()) for role in ("number", "word"))
        form = _with_parts_unscaled(encoder.fitted_form(), layout)
        space = cls(layout, Coordinates(form, kept, n_numbers, n_words, float(factor)))
        return space._evened(rows, table_rows) if scale == "auto" else space

    def _evened(self, rows: pl.DataFrame, table_rows: TableRows) -> Self:
        encoder = self.coordinates.encoder
        numbers, drawn_in = evened(encoder.numbers, table_rows)
        kept = _with_pairs_as_flags(self.coordinates.kept, encoder.outputs(self.layout))
        coordinates = replace(
            self.coordinates, encoder=replace(encoder, numbers=numbers), kept=kept
        )
        space = replace(self, coordinates=coordinates, drawn_in=drawn_in)

        plain = slice(space.first_word)
        sample = space.points(rows[draw_rows(rows.height, _CORRELATED_ROWS)])
        weights = np.ones(len(kept))
        weights[plain] = flag_weights(dense(sample[:, plain]), space.sources[plain])
        return replace(space, coordinates=replace(coordinates, weights=weights))

    @property
    def n_numbers(self) -> int:
        return self.coordinates.n_numbers

    @property
    def n_words(self) -> int:
        return self.coordinates.n_words

    @cached_property
    def _outputs(self) -> list[Output]:
        outputs = self.coordinates.encoder.outputs(self.layout)
        return [outputs[position] for position in self.coordinates.kept]

    @property
    def names(self) -> list[str]:
        return [output.name for output in self._outputs]

    @property
    def sources(self) -> Array:
        return object_array([output.source for output in self._outputs])

    @property
    def weights(self) -> dict[str, float]:
        """How much each column counts against the one that counts most, if they differ."""
        weights = self.coordinates.weights
        if weights is None:
            return {}
        return dict(zip(self.sources, (weights / weights.max()).tolist(), strict=True))

    @property
    def first_word(self) -> int:
        return len(self.coordinates.kept) - self.n_words

    @property
    def words(self) -> list[str]:
        return [name.rpartition(": ")[2] for name in self.names[self.first_word :]]

    def points(self, rows: pl.DataFrame) -> Matrix:
        return self.coordinates.apply(TableRows.of(rows, self.layout))

    def unfenced_points(self, rows: pl.DataFrame) -> Matrix:
        """Return the points with strays left as far out as they are."""
        encoder = self.coordinates.encoder
        unfenced = replace(encoder, numbers=replace(encoder.numbers, fences=None))
        return replace(self.coordinates, encoder=unfenced).apply(TableRows.of(rows, self.layout))

    def method(self, scale: str) -> str:
        """Say in words how the columns became coordinates."""
        numbers = f"Numbers were {SCALES[scale]}, with the median where one is missing."
        roles = {measure.role for measure in self.layout.measures}
        parts = [
            (self.n_numbers, numbers),
            (self.drawn_in, f"Long tails were first drawn in, for {listed(self.drawn_in)}."),
            (
                scale == "auto",
                "Any column of two values counts only as far as it goes with another.",
            ),
            (self.first_word - self.n_numbers, "Each level of a category became a 0 or 1."),
            ("flag" in roles, "Each tag became a 0 or 1."),
            ("dial" in roles, "A time became a point on a circle."),
            (self.n_words, f"Text became the TF-IDF weights of {self.n_words:,} common words."),
        ]
        return " ".join(sentence for present, sentence in parts if present)
