"""Rows as points, for the methods that measure distances and directions."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from sklearn.preprocessing import normalize

from tenfold.base.state import State, Storable
from tenfold.features.encoder import TableEncoder
from tenfold.runtime.arrays import Array, Floats, Ints, Matrix
from tenfold.runtime.errors import InputError
from tenfold.runtime.wording import quoted
from tenfold.tables.schema import Column
from tenfold.workflows.unsupervised.source import Source

SCALES = {
    "z": "scaled to mean 0 and standard deviation 1",
    "minmax": "scaled to run from 0 to 1",
    "none": "left in their own units",
}
_MOST_LEVELS = 30
_LARGEST_UNSCALED = 1e140


def check_scale(scale: str) -> None:
    if scale not in SCALES:
        raise InputError(f"--scale must be z, minmax or none, got {scale!r}.")


def dense(points: Matrix) -> Floats:
    return points.toarray() if sparse.issparse(points) else points


def _is_a_coordinate(name: str, source: str, role: str) -> bool:
    if role == "word":
        return name[len(source) + 2 :] not in ENGLISH_STOP_WORDS
    # Flags for missing values and the cycles of a date would give their column extra votes.
    return role == "category" or (role == "number" and name == source)


@dataclass(frozen=True)
class Space(Storable):
    """The `kept` outputs of an encoder: numbers, then one-hot categories, then words.

    Numbers are multiplied by `factor`, and each row's words have length 1. So under z-scores a
    number, a category and the text each add about 2 to the squared distance of unrelated rows.
    """

    stored_as = "space"

    encoder: TableEncoder
    kept: Ints
    n_numbers: int
    n_words: int
    factor: float

    @classmethod
    def fit(cls, rows: pl.DataFrame, columns: list[Column], scale: str, max_words: int) -> Self:
        for column in columns if scale == "none" else ():
            if max(-(column.low or 0), column.high or 0) > _LARGEST_UNSCALED:
                raise InputError(f"{quoted(column.name)} is too large to square. Use --scale z.")
        encoder = TableEncoder(
            scale=scale,
            kinds={column.name: column.kind for column in columns},
            ordered=[column.name for column in columns if column.ordered],
            max_categories=_MOST_LEVELS,
            max_words=max_words,
            min_df=2,
            join_text=True,
        ).fit(rows)
        roles = encoder.roles_
        outputs = zip(encoder.get_feature_names_out(), encoder.sources_, roles, strict=True)
        kept = np.flatnonzero([_is_a_coordinate(*output) for output in outputs])
        if not len(kept):
            raise InputError(
                "No column is usable: the texts share no words. If a column holds labels, "
                "read it with --kind COLUMN=category."
            )
        # The encoder's deviations divide by n, and the usual z-score by n - 1.
        factor = np.sqrt(1 - 1 / rows.height) if scale == "z" else 1.0
        n_numbers, n_words = (int((roles[kept] == role).sum()) for role in ("number", "word"))
        return cls(encoder, kept, n_numbers, n_words, float(factor))

    @property
    def names(self) -> list[str]:
        return self.encoder.get_feature_names_out()[self.kept].tolist()

    @property
    def sources(self) -> Array:
        return self.encoder.sources_[self.kept]

    @property
    def first_word(self) -> int:
        return len(self.kept) - self.n_words

    @property
    def words(self) -> list[str]:
        return [name.rpartition(": ")[2] for name in self.names[self.first_word :]]

    def points(self, rows: pl.DataFrame) -> Matrix:
        encoded = self.encoder.transform(rows)
        if not sparse.issparse(encoded):
            points = encoded if len(self.kept) == encoded.shape[1] else encoded.take(self.kept, 1)
            points[:, : self.n_numbers] *= self.factor
            return points
        encoded = sparse.csr_array(encoded)
        plain, words = (encoded[:, part] for part in np.split(self.kept, [self.first_word]))
        plain.data[plain.indices < self.n_numbers] *= self.factor
        return sparse.hstack([plain, normalize(words)], format="csr") if self.n_words else plain

    def method(self, scale: str) -> str:
        """Say in words how the columns became coordinates."""
        parts = [
            (
                self.n_numbers,
                f"Numbers were {SCALES[scale]}, with the median where one is missing.",
            ),
            (self.first_word - self.n_numbers, "Each level of a category became a 0 or 1."),
            (self.n_words, f"Text became the TF-IDF weights of {self.n_words:,} common words."),
        ]
        return " ".join(sentence for present, sentence in parts if present)

    def to_state(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def from_state(cls, state: State) -> Self:
        encoder = state.part("encoder").restore(TableEncoder)
        kept = state.integers("kept", (None,), high=len(encoder.roles_) - 1)
        state.require(np.all(np.diff(kept) > 0), "the kept columns are out of order")
        n_numbers, n_words = (
            state.integer(name, 0, len(kept)) for name in ("n_numbers", "n_words")
        )
        return cls(encoder, kept, n_numbers, n_words, state.number("factor", 0, 1))


def used_part(source: Source) -> tuple[pl.DataFrame, list[Column]]:
    """Return the used columns and their descriptions, or refuse a table with too little in it."""
    if source.table.frame.height < 2:
        raise InputError("The table needs at least 2 rows. Check the file and --header-row.")
    source.require_columns()
    rows = pl.DataFrame([source.table.frame[name] for name in source.used])
    return rows, [source.table.columns[name] for name in source.used]
