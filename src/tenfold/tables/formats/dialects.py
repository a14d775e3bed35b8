"""How a text file separates and quotes its fields."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import accumulate

from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.tables.formats.splitting import NO_SEPARATOR, Dialect, split_any
from tenfold.tables.layout.grid import Record
from tenfold.tables.names import name_key

_SAMPLE_LINES = 60
_SAMPLE_CHARACTERS = 20_000
_QUOTED_CELL = re.compile(r'(?<![^,;\t| \n])"(?:[^"]|"")*+"(?![^,;\t| \n])')
_IN_APOSTROPHES = re.compile(r"(?<![^,;\t| ])'[^']*'(?![^,;\t| ])")
# In the order in which they are less often found inside cells.
_MARKS = "\t;|,"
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


def _plain_separator(sample: list[str], names: Collection[str]) -> str | None:
    """Return the mark that sets a model's column `names` apart, or that all lines have alike."""
    keys = set(map(name_key, names))
    if {name_key(sample[0])} == keys:
        return NO_SEPARATOR
    for mark in _MARKS:
        if len(keys.intersection(map(name_key, sample[0].split(mark)))) > 1:
            return mark
    for mark in _MARKS:
        counts = [line.count(mark) for line in sample]
        if counts[0] and max(counts) == counts[0] and 2 * counts.count(0) < len(counts):
            # Without a header, the commas in "1,5 2,5" are decimal marks.
            return mark if mark != "," or not re.search(r"\d,\d.* .*\d,\d", sample[0]) else None
        if min(counts[len(counts) // 2 :]) and len(set(counts[len(counts) // 2 :])) == 1:
            break
    return None


def _separator_and_quote(lines: list[str], expected: Mapping[str, str | None]) -> tuple[str, str]:
    prose = [*expected.values()] == ["text"]
    sample = _sample(lines, prose)
    plain = _plain_separator(sample, expected)
    if plain and not any(map(_IN_APOSTROPHES.search, sample)):
        return plain, '"'
    from clevercsv import Detector  # Slow to import, and an ordinary file does without it.

    # Sentences of one length line up as well as columns do, so spaces are the last resort.
    marked = sum(bool(re.search(r"[;\t|]|\D,|,\D", line)) for line in sample)
    candidates = ",;\t|" if prose or 2 * marked > len(sample) else ",;\t| "
    found = Detector().detect("\n".join(sample), delimiters=list(plain or candidates))
    if found is None:
        raise InputError(
            f"Cannot tell what separates the columns. Name it, as in {option('separator', ';')}."
        )
    # A sample can miss quotes that come later, so double quotes always count.
    return found.delimiter or NO_SEPARATOR, "'" if found.quotechar == "'" else '"'


def detect_dialect(
    lines: list[str], separator: str | None, expected: Mapping[str, str | None]
) -> Dialect:
    """Judge from the first lines. `expected` are the columns looked for, with any known kinds."""
    sample = [line for line in lines if line.strip()]
    sample = [line for line in sample if not line.startswith("#")] or sample
    quote = '"'
    if separator is None and sample:
        separator, quote = _separator_and_quote(sample, expected)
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
