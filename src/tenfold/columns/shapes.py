"""Cells grouped by their shape: the text with every digit written as 9.

A million prices or dates have only a few shapes, such as "$9,999.99". Each shape is matched against
a pattern once, and the match says where the digits of all its cells lie. The same code therefore
reads one record and a large file, and needs no polars, which a forked process may not have.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import AnyStr

import numpy as np

from tenfold.runtime.arrays import Floats, Ints

# No number, date or time is longer. The limit also bounds the time that a pattern can take.
_LONGEST = 80
_MASK = bytes.maketrans(b"012345678", b"999999999")
# Full-width digits, typographic dashes and fixed spaces mean what their plain twins do.
_PLAIN = str.maketrans(
    "０１２３４５６７８９．，＋－％−–\u00a0\u202f\u2009",
    "0123456789.,+-%--   ",
)


@dataclass(frozen=True)
class Shape:
    """The `cells` that have the shape `text`, and their `positions` among all the cells."""

    text: str
    cells: list[str]
    positions: Ints

    def fields(self, match: re.Match[str], group: str) -> list[str]:
        """Return what each cell has where a group matched the shape."""
        start, stop = match.span(group)
        return [cell[start:stop] for cell in self.cells]

    def numbers(self, match: re.Match[str], group: str, default: float = 0.0) -> Floats:
        """Return a group's digits as numbers. A comma among them is a decimal mark."""
        digits = match.groupdict().get(group)
        if not digits:
            return np.full(len(self.cells), default)
        fields = self.fields(match, group)
        if "," in digits:
            fields = [field.replace(",", ".") for field in fields]
        return np.array(fields, dtype=np.float64)

    def by_ending(self, start: int) -> Iterator[tuple[str, "Shape"]]:
        """Group the cells by their real text from `start` on, which may have digits: m2, 5'11"."""
        if "9" not in self.text[start:]:
            yield self.text[start:], self
            return
        for ending, members in _grouped(cell[start:] for cell in self.cells).items():
            cells = [self.cells[member] for member in members]
            yield ending, Shape(self.text, cells, self.positions[members])


def shapes_of(texts: Sequence[str]) -> list[Shape]:
    """Group trimmed texts by their shape, leaving out those that cannot be amounts.

    >>> [(shape.text, shape.cells) for shape in shapes_of(["$12", "lost", "$3.5", "$70"])]
    [('$99', ['$12', '$70']), ('$9.9', ['$3.5'])]
    """
    short = [text if len(text) <= _LONGEST else "" for text in texts]
    plain = [text if text.isascii() else text.translate(_PLAIN) for text in short]
    masks = (text.encode(errors="replace").translate(_MASK) for text in plain)
    return [
        Shape(mask.decode(), [plain[member] for member in members], np.array(members))
        for mask, members in _grouped(masks).items()
        if b"9" in mask
    ]


def _grouped(keys: Iterable[AnyStr]) -> dict[AnyStr, list[int]]:
    positions = defaultdict(list)
    for position, key in enumerate(keys):
        positions[key].append(position)
    return positions
