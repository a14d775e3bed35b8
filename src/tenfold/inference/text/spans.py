"""Finds words as spans of code points, and numbers the distinct spans.

A token stays a start and a length until the end, so a Python string is made once for each distinct
term and not once for each occurrence.
"""

import unicodedata
from collections.abc import Iterator
from functools import cache

import numpy as np
import regex

from tenfold.runtime.arrays import Array, Ints, readonly
from tenfold.runtime.jit import kernel

_BREAK, _LETTER, _MARK, _UNSPACED = range(4)
_UNSPACED_SCRIPT = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\u30fc]"
)
_JOINERS = "\u200c\u200d"
_VARIATION_SELECTORS = range(0xFE00, 0xFE10)


def code_points(text: str) -> Array:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")


@cache
def _role(point: int) -> int:
    character = chr(point)
    if character.isalnum() or character == "_":
        return _UNSPACED if _UNSPACED_SCRIPT.match(character) else _LETTER
    is_mark = unicodedata.category(character) in ("Mn", "Mc") or character in _JOINERS
    return _MARK if is_mark and point not in _VARIATION_SELECTORS else _BREAK


def find_words(points: Array, ends: Ints) -> tuple[Ints, Ints, Ints]:
    """Return the start, length and document of each word. Document i stops at `ends[i]`.

    A word is two or more letters, digits or underscores, with the marks that attach to them.
    Scripts written without spaces give each character and each pair of neighbours instead.
    """
    present = [*range(128), *np.unique(points[points > 127]).tolist()]
    roles = np.zeros(present[-1] + 1, np.uint8)
    roles[present] = [_role(point) for point in present]
    most = 2 * len(points) if _UNSPACED in roles else len(points) // 2
    starts, lengths, documents = np.empty((3, most), np.int64)
    count = _scan(points, roles, readonly(ends, np.int64), starts, lengths, documents)
    return starts[:count], lengths[:count], documents[:count]


@kernel(allocates=False)
def _scan(
    points: Array, roles: Array, ends: Ints, starts: Ints, lengths: Ints, documents: Ints
) -> int:
    count = at = 0
    for document in range(len(ends)):
        end = ends[document]
        neighbour = -1
        while at < end:
            start, role = at, roles[points[at]]
            at += 1
            if role == _UNSPACED:
                while at < end and roles[points[at]] == _MARK:
                    at += 1
                if neighbour >= 0:
                    starts[count], lengths[count] = neighbour, at - neighbour
                    documents[count] = document
                    count += 1
                neighbour = start
            else:
                neighbour = -1
                if role != _LETTER:
                    continue
                while at < end and _LETTER <= roles[points[at]] <= _MARK:
                    at += 1
                if at - start < 2:
                    continue
            starts[count], lengths[count], documents[count] = start, at - start, document
            count += 1
    return count


def find_windows(segments: Ints, shortest: int, longest: int) -> tuple[Ints, Ints]:
    """Return the start and length of each run of items that stays inside one segment.

    Examples
    --------
    >>> find_windows(np.array([0, 0, 1, 1, 1]), 2, 3)
    (array([0, 2, 3, 2]), array([2, 2, 2, 3]))
    """
    starts = [np.empty(0, np.int64)]
    for length in range(shortest, min(longest, len(segments)) + 1):
        found = np.flatnonzero(segments[: len(segments) - length + 1] == segments[length - 1 :])
        if not len(found):
            break
        starts.append(found)
    lengths = np.arange(len(starts)) + shortest - 1
    return np.concatenate(starts), np.repeat(lengths, [len(found) for found in starts])


def number_spans(
    items: Array, starts: Ints, lengths: Ints
) -> tuple[Ints, Iterator[tuple[int, int]]]:
    """Give equal spans the same number. Return the numbers, and a start and stop for each."""
    numbers, firsts = np.empty(len(starts), np.int32), np.empty((len(starts), 2), np.uint64)
    slots = np.zeros(2 << len(starts).bit_length(), np.int32)
    spans = readonly(starts, np.int64), readonly(lengths, np.int64)
    begin, size = firsts[: _number(readonly(items, np.uint32), *spans, slots, numbers, firsts)].T
    return numbers, zip(begin.tolist(), (begin + size).tolist(), strict=True)


@kernel(allocates=False)
def _number(
    items: Array, starts: Ints, lengths: Ints, slots: Ints, numbers: Ints, firsts: Ints
) -> int:
    """`slots` is an open-addressing hash table of numbers plus one, at most half full.

    `firsts` gets the start and length of each number's first span.
    """
    count, mask = 0, len(slots) - 1
    for span in range(len(starts)):
        start, length = np.uint64(starts[span]), np.uint64(lengths[span])
        digest = length
        for offset in range(length):
            digest = (digest + items[start + offset]) * np.uint64(0x9E3779B97F4A7C15)
        slot = np.int64(digest >> np.uint64(32)) & mask
        while slots[slot]:
            other = firsts[slots[slot] - 1, 0]
            if firsts[slots[slot] - 1, 1] == length:
                for offset in range(length):
                    if items[start + offset] != items[other + offset]:
                        break
                else:
                    break
            slot = (slot + 1) & mask
        if not slots[slot]:
            firsts[count, 0], firsts[count, 1] = start, length
            count += 1
            slots[slot] = count
        numbers[span] = slots[slot] - 1
    return count
