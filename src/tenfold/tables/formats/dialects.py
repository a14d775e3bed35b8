"""How a text file separates and quotes its fields."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from tenfold.runtime.errors import InputError
from tenfold.tables.formats.splitting import NO_SEPARATOR, Dialect, split_any
from tenfold.tables.layout.grid import Record

_SAMPLE_LINES = 60
_SAMPLE_CHARACTERS = 20_000
_QUOTED_CELL = re.compile(r'(?<![^,;\t| \n])"(?:[^"]|"")*+"(?![^,;\t| \n])')
_APOSTROPHE = re.compile(r"(?<=\w)'(?=\w)")
_PROSE_COMMA = re.compile(r",(?= )|(?<=\d),(?=\d{3}\b)")


def _sample(lines: list[str], prose: bool) -> list[str]:
    """Return the first lines without the cells' content that could pass for punctuation."""
    text = _QUOTED_CELL.sub('"x"', "\n".join(lines))
    # Where another separator is on every line, a comma and a space belong to a sentence or date.
    rows = text.split("\n")
    prose |= any(all(mark in row for row in rows) for mark in ";|")
    prose |= 2 * sum("\t" in row for row in rows) > len(rows)
    text = _APOSTROPHE.sub("", _PROSE_COMMA.sub("", text) if prose else text)
    sample = [re.sub(" +", " ", line).strip(" ") for line in text.split("\n")[:_SAMPLE_LINES]]
    # Of a very wide table, a header and a few rows are enough.
    return sample[: bisect(list(accumulate(map(len, sample))), _SAMPLE_CHARACTERS) + 3]


def _separator_and_quote(lines: list[str], prose: bool) -> tuple[str, str]:
    from clevercsv import Detector  # Slow to import, and not needed for frames.

    sample = _sample(lines, prose)
    # Sentences of one length line up as well as columns do, so spaces are the last resort.
    marked = sum(bool(re.search(r"[;\t|]|\D,|,\D", line)) for line in sample)
    candidates = ",;\t|" if prose or 2 * marked > len(sample) else ",;\t| "
    found = Detector().detect("\n".join(sample), delimiters=list(candidates))
    if found is None:
        raise InputError("Cannot tell what separates the columns. Name it, as in --separator ';'.")
    # A sample can miss quotes that come later, so double quotes always count.
    return found.delimiter or NO_SEPARATOR, "'" if found.quotechar == "'" else '"'


def detect_dialect(lines: list[str], separator: str | None, *, prose: bool = False) -> Dialect:
    """Judge from the first lines. With `prose`, the caller expects just a column of sentences."""
    sample = [line for line in lines if line.strip()]
    sample = [line for line in sample if not line.startswith("#")] or sample
    quote = '"'
    if separator is None and sample:
        separator, quote = _separator_and_quote(sample, prose)
    separator = separator or NO_SEPARATOR
    if separator == "\t":
        return _tab_dialect(sample)
    if separator == " ":
        ways = [Dialect(" ", quote, aligned=True), Dialect(" ", quote)]
        regularity = [_regularity(split_any(sample, way, 1, final=True).records) for way in ways]
        padded = any("  " in line or line != line.strip() for line in sample)
        return ways[0] if padded and regularity[0] >= regularity[1] else ways[1]
    return Dialect(separator, quote)


def _tab_dialect(lines: list[str]) -> Dialect:
    """Tab-separated text is often written without quoting, and then its quotes enclose nothing."""
    text = "\n".join(lines)
    cell = re.compile(r'(?<![^\t\n])"(?:[^"]|"")*+"(?![^\t\n])')
    enclosed = sum("\n" not in found for found in cell.findall(text))
    stray = len(re.findall(r'"[^\t\n]*', cell.sub("", text)))
    if stray > enclosed + 1:
        return Dialect("\t", None)
    return Dialect("\t", doubt_quotes=enclosed < 2 * (stray + 1))


def _regularity(records: Sequence[Record]) -> float:
    """Return the share of rows that have the commonest number of fields."""
    widths = Counter(len(row.fields) for row in records if row.filled)
    return max(widths.values(), default=0) / max(widths.total(), 1)


def is_one_column(head: Sequence[Record], dialect: Dialect) -> bool:
    """Say whether what seemed to separate columns is only the spaces or commas in one column."""
    rows = [row for row in head if row.filled and not row.fields[0].startswith("#")]
    if dialect.separator not in ", " or len(rows) < 2:
        return False
    lone_name = len(rows[0].fields) == 1
    joined = [dialect.separator.join(row.fields) for row in rows[1:]]
    if dialect.separator == ",":
        amounts = all(re.fullmatch(r"-?[\d.]+(,\d+)?", line) for line in joined)
        mostly_whole = 2 * sum(len(row.fields) == 1 for row in rows[-20:]) > len(rows[-20:])
        return lone_name and (amounts or (mostly_whole and len(rows[-1].fields) == 1))
    numeric = sum(bool(re.search(r"(^| )[+\-]?[\d.,]+( |$)", line)) for line in joined)
    return 2 * numeric < len(joined) and (lone_name or _regularity(rows) < 0.8)
