"""Several tags in one cell, such as "wifi;pool;spa"."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from tenfold.columns.category import tidied
from tenfold.columns.cells import SAMPLE_SIZE, Cells
from tenfold.columns.describe import describe_categories
from tenfold.columns.kind import Measure
from tenfold.columns.text import Words, distinct_values
from tenfold.results.summaries import ColumnSummary
from tenfold.runtime.arrays import Array, Bools

MOST_TAGS = 300
SEPARATORS = ";|,"
# What a written list, such as ['a', ['b']], has around its tags.
WRAPPING = " \"'[]{}"
# At least this share of the different cells must be lists, and of their tags must recur.
_LIST_SHARE = 0.2
_RECURRING_SHARE = 0.8
_MOST_WORDS_IN_A_TAG = 4


@dataclass(frozen=True)
class Tags(Words):
    """A column of sets. A value is its tags, sorted, in lower case, and joined by semicolons.

    `levels` are the tags that get a flag, and `spellings` the other ways that training wrote them.

    >>> [Tags("x").read_one(cell) for cell in ["Wifi | pool", "[hot, ['rice']]", "NA"]]
    ['pool;wifi', 'hot;rice', None]
    """

    levels: tuple[str, ...] = ()
    spellings: tuple[str, ...] = ()

    kind = "tags"
    treatment = "as a flag for each tag"
    separator = ";"
    noun = "tag"

    @classmethod
    def recognises(cls, cells: Cells) -> bool:
        if cells.dtype != pl.String:
            return False
        distinct = distinct_values(cells)
        return _are_tags(distinct[:: len(distinct) // SAMPLE_SIZE + 1])

    @classmethod
    def learn(cls, cells: Cells) -> Self:
        """A tag that only a single row has could name a person, and gets no flag."""
        column = cls(cells.name)
        counts: Counter[str] = Counter()
        spellings = set()
        for text, count in zip(cells.texts, cells.counts.tolist(), strict=True):
            if tags := column.read_one(text):
                counts.update(dict.fromkeys(tags.split(";"), count))
                spellings.update(_split(text))
        common = sorted((tag for tag in counts if counts[tag] > 1), key=lambda t: (-counts[t], t))
        column = replace(column, spellings=tuple(sorted(spellings - counts.keys())))
        return column.with_levels(sorted(common[:MOST_TAGS]))

    def with_levels(self, kept: Iterable[str]) -> Self:
        """Return the column with only some of its tags, and no trace of the others."""
        levels = tuple(kept)
        spellings = tuple(text for text in self.spellings if tag_of(text) in levels)
        return replace(self, levels=levels, spellings=spellings)

    def read_one(self, cell: object) -> str | None:
        text = super().read_one(cell) or ""
        return ";".join(sorted(set(map(tag_of, _split(text))))) or None

    @property
    def measures(self) -> list[Measure]:
        return [Measure(self, "flag", f"has {tag}") for tag in self.levels]

    def measure(self, values: Sequence[Any] | Array) -> list[ArrayLike]:
        return list(self.flags(values))

    def flags(self, values: Sequence[Any] | Array) -> Bools:
        """Return whether each row has each tag, shape (n_tags, n_rows). A blank has none."""
        positions = {tag: position for position, tag in enumerate(self.levels)}
        places = {value: place for place, value in enumerate(dict.fromkeys(values))}
        flags = np.zeros((len(self.levels), len(places)), dtype=bool)
        for value, place in places.items():
            tags = (value or "").split(";")
            flags[[positions[tag] for tag in tags if tag in positions], place] = True
        return flags[:, [places[value] for value in values]]

    def summarise(
        self, series: pl.Series, quantiles: Sequence[float], stop_words: Collection[str]
    ) -> ColumnSummary | None:
        return describe_categories(series, separator=self.separator)


def tag_of(spelling: str) -> str:
    return tidied(spelling.lower())


def _split(text: str) -> list[str]:
    pieces = (piece.strip().strip(WRAPPING).strip() for piece in re.split(f"[{SEPARATORS}]", text))
    return [piece for piece in pieces if piece]


def _are_tags(distinct: list[str]) -> bool:
    """Tell tags from names with commas: tags recur in other company, and have no fixed place.

    >>> _are_tags(["wifi;pool", "pool;spa", "wifi", "spa"])
    True
    >>> _are_tags(["Paris, TX", "Paris, FR", "Austin, TX", "Nice, FR"])
    False
    """
    n_lists = sum(bool(re.search(f"[{SEPARATORS}]", text)) for text in distinct)
    if n_lists < max(_LIST_SHARE * len(distinct), 2):
        return False
    lists = [list(map(tag_of, _split(text))) for text in distinct]
    counts = Counter(tag for tags in lists for tag in tags)
    recurring = Counter({tag: count for tag, count in counts.items() if count > 1})
    n_recurring = recurring.total()
    if n_recurring < _RECURRING_SHARE * max(counts.total(), 1) or len(recurring) > len(distinct):
        return False
    n_words = sum(count * len(tag.split()) for tag, count in recurring.items())
    if n_words >= _MOST_WORDS_IN_A_TAG * n_recurring:
        return False
    has_commas = any("," in text for text in distinct)
    if has_commas and all(re.fullmatch(r"[0-9. \-]+", tag) for tag in recurring):
        return False
    # After a comma, the last word may always be of one sort, as in "Yes, always" or "Leeds, UK".
    n_lengths = len(set(map(len, lists)))
    return n_lengths > 1 + has_commas or 4 * _n_moving(lists) >= n_recurring


def _n_moving(lists: list[list[str]]) -> int:
    """Count the uses of tags that stand at different places in different lists."""
    places = defaultdict(list)
    for tags in (tags for tags in lists if len(tags) > 1):
        for place, tag in enumerate(tags):
            places[tag].append(place)
    return sum(len(own) for own in places.values() if len(set(own)) > 1)
