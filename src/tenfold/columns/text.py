"""Free text, which models read as words."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import polars as pl

from tenfold.columns.cells import MISSING, SAMPLE_SIZE, Cells
from tenfold.columns.describe import describe_text
from tenfold.columns.kind import Column, NotPlainError, Reading
from tenfold.results.summaries import ColumnSummary
from tenfold.runtime.arrays import Array, Floats, object_array
from tenfold.runtime.errors import ModelFileError

# Scripts without spaces have a word to about every two characters.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Khmer}\p{Lao}\p{Myanmar}"
_WORD = rf"[{_UNSPACED}]{{1,2}}|\p{{L}}[^\s{_UNSPACED}]*"
# Cells of at least so many words on average are text if more than so many of them differ. The
# answers of a survey are long too, but few.
_MOST_LEVELS_BY_WORDS = {5: 10, 3: 50}
# Cells of about two words, such as titles, are text only if there are many and most differ.
_SHORT_WORDS = 1.8
_MANY_SHORT = 20
_MISSING = frozenset(MISSING)


@dataclass(frozen=True)
class Words(Column):
    """What text and tags share: a value is a string of words, or None."""

    directions = ("shorter", "longer")
    gap_treatment = ""
    # What stands between the words of a value, and what one of them is called.
    separator: ClassVar[str]
    noun: ClassVar[str]

    def read(self, cells: Cells) -> Reading:
        return Reading(cells.spread(object_array(list(map(self.read_one, cells.texts)))), {})

    def read_one(self, cell: object) -> str | None:
        if not isinstance(cell, str | None):
            raise NotPlainError
        text = (cell or "").strip()
        return None if text in _MISSING else text

    def series(self, values: Array) -> pl.Series:
        return pl.Series(self.name, values.tolist(), dtype=pl.String)

    def values(self, series: pl.Series) -> Array:
        return object_array(series.to_list())

    def numbers(self, series: pl.Series) -> Floats:
        """A value stands for its length."""
        return series.str.len_chars().cast(pl.Float64).to_numpy()


@dataclass(frozen=True)
class EncoderName:
    """Which sentence encoder gives a column's vectors, each of `width` numbers.

    With a `revision`, the `name` is one on the hub. Otherwise it is a folder's, without its path.
    """

    name: str
    checksum: str
    width: int
    revision: str = ""

    def check(self) -> None:
        """A name on the hub goes into a command for the user to run, and a folder's into a path."""
        spelling = r"\w[\w.-]*(/[\w.-]+)?@\w+" if self.revision else r"[^/\\]+@"
        if not re.fullmatch(spelling, f"{self.name}@{self.revision}"):
            raise ModelFileError("the encoder has no proper name")


@dataclass(frozen=True)
class Text(Words):
    """A column of varied cells of several words. With an `encoder`, models may also embed them.

    >>> Text.recognises(Cells("x", ["see you at six", "call me when you can", "on my way home"]))
    True
    >>> Text.recognises(Cells("x", ["less than a year", "more than a year"] * 3))
    False
    """

    encoder: EncoderName | None = None

    kind = "text"
    separator = " "
    noun = "word"

    @property
    def treatment(self) -> str:
        return f"as words, and embedded by {self.encoder.name}" if self.encoder else "as words"

    @classmethod
    def recognises(cls, cells: Cells) -> bool:
        if cells.dtype != pl.String:
            return False
        distinct = distinct_values(cells)
        if not distinct:
            return False
        sample = pl.Series(distinct[:: len(distinct) // SAMPLE_SIZE + 1])
        n_words = float(np.mean(sample.str.count_matches(_WORD).to_numpy()))
        is_varied = 2 * len(distinct) > cells.is_filled.sum()
        for least_words, most_levels in _MOST_LEVELS_BY_WORDS.items():
            if n_words >= least_words:
                return bool(is_varied or len(distinct) > most_levels)
        return bool(n_words >= _SHORT_WORDS and is_varied and len(distinct) > _MANY_SHORT)

    def read(self, cells: Cells) -> Reading:
        texts = [None if text in _MISSING else text for text in cells.texts]
        return Reading(cells.spread(object_array(texts)), {})

    def summarise(
        self, series: pl.Series, quantiles: Sequence[float], stop_words: Collection[str]
    ) -> ColumnSummary | None:
        return describe_text(series, stop_words)


def distinct_values(cells: Cells) -> list[str]:
    return [text for text in dict.fromkeys(cells.texts) if text not in _MISSING]
