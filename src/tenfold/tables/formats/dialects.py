"""How a text file separates and quotes its fields."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import accumulate, groupby

from tenfold.tables.formats.splitting import NO_SEPARATOR, Dialect, split_any
from tenfold.tables.layout.grid import Record
from tenfold.tables.limits import MAX_CELL_LENGTH, check_width
from tenfold.tables.names import name_key

_SAMPLE_LINES = 60
_SAMPLE_CHARACTERS = 20_000
_QUOTED_CELL = re.compile(r'(?<![^,;\t| \n])"(?:[^"]|"")*+"(?![^,;\t| \n])')
# In the order in which they are less often found inside cells.
_MARKS = "\t;|,"
# A true separator gives at least this share of the rows one width, titles and notes aside.
_REGULAR = 0.8
_APOSTROPHE = re.compile(r"(?<=\w)'(?=\w)")
_PROSE_COMMA = re.compile(r",(?= )|(?<=\d),(?=\d{3}\b)")


def _sample(lines: list[str], prose: bool) -> list[str]:
    """Return the first lines without the cells' content that could pass for punctuation."""
    text = _QUOTED_CELL.sub('"x"', "\n".join(lines).replace('\\"', ""))
    # Where another separator is on every line, a comma and a space belong to a sentence or date.
    rows = text.split("\n")
    prose |= any(all(mark in row for row in rows) for mark in ";|")
    prose |= 2 * sum("\t" in row for row in rows) > len(rows)
    text = _APOSTROPHE.sub("", _PROSE_COMMA.sub("", text) if prose else text)
    sample = [re.sub(" +", " ", line).strip(" ") for line in text.split("\n")[:_SAMPLE_LINES]]
    # Of a very wide table, a header and a few rows are enough.
    return sample[: bisect(list(accumulate(map(len, sample))), _SAMPLE_CHARACTERS) + 3]


def _named_separator(first: str, names: Collection[str]) -> str | None:
    """Return the mark that sets a model's column names apart on the first line, if one does."""
    keys = set(map(name_key, names))
    if {name_key(first)} == keys:
        return NO_SEPARATOR
    found = (m for m in _MARKS if len(keys.intersection(map(name_key, first.split(m)))) > 1)
    return next(found, None)


def _steady_lines(sample: list[str], mark: str) -> float:
    """Count the longest run of lines that have a mark alike.

    If no line has more than the first, the others may be short rows, and each counts for half.
    """
    counts = [line.count(mark) for line in sample]
    run = max((len(list(lines)) for count, lines in groupby(counts) if count), default=0)
    filled = len(counts) - counts.count(0)
    is_header = counts[0] == max(counts) and mark != " "
    return max(run, (counts.count(counts[0]) + filled) / 2 if is_header and filled else 0)


def _separator_and_quote(lines: list[str], expected: Mapping[str, str | None]) -> tuple[str, str]:
    prose = [*expected.values()] == ["text"]
    sample = _sample(lines, prose)
    # Sentences of one length line up as well as columns do, so spaces are the last resort.
    marked = sum(bool(re.search(r"[;\t|]|\D,|,\D", line)) for line in sample)
    marks = _MARKS if prose or 2 * marked > len(sample) else f"{_MARKS} "
    if all(re.fullmatch(r"-?\d+,\d+( -?\d+(,\d+)?)+", line) for line in sample):
        marks = " "

    def unquoted(mark: str) -> list[str]:
        edge = re.escape(mark)
        cell = rf"(?<![^{edge}]) ?'[^']*'(?![^{edge}])"
        return [re.sub(cell, "x", line) if "'" in line else line for line in sample]

    steady = {mark: _steady_lines(unquoted(mark), mark) for mark in marks}
    best = max(steady, key=steady.__getitem__)
    is_table = steady[best] >= min(2, len(sample)) or (len(sample) == 2 and best in sample[0])
    separator = _named_separator(sample[0], expected) or (best if is_table else NO_SEPARATOR)
    # A sample can miss quotes that come later, so double quotes count unless single ones are seen.
    rest = "\n".join(unquoted(separator))
    is_single = rest != "\n".join(sample) and not re.search(
        rf"\"x\"|(^|{re.escape(separator)})'", rest, re.M
    )
    return separator, "'" if is_single and separator != NO_SEPARATOR else '"'


def detect_dialect(
    lines: list[str], separator: str | None, expected: Mapping[str, str | None]
) -> Dialect:
    """Judge from the first lines. `expected` are the columns looked for, with any known kinds."""
    for line in lines:
        if len(line) > MAX_CELL_LENGTH:
            _check_fields(line, separator)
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


def _check_fields(line: str, separator: str | None) -> None:
    """Refuse a line of far too many fields before the slow work of splitting it."""
    bare = re.sub('"[^"]*"', "", line)
    check_width(1 + (max(map(bare.count, separator or _MARKS)) or bare.count(" ")))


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
    """Say whether what seemed to separate columns is only a mark inside the cells of one."""
    rows = [row for row in head if row.filled and not row.fields[0].startswith("#")]
    if len(rows) < 2:
        return False
    lone_name = len(rows[0].fields) == 1
    if dialect.separator not in ", ":
        widths = [len(row.fields) for row in rows[1:]]
        return lone_name and _regularity(rows[1:]) < _REGULAR and widths[0] < max(widths)
    joined = [dialect.separator.join(row.fields) for row in rows[1:]]
    if dialect.separator == ",":
        amounts = all(re.fullmatch(r"-?[\d.]+(,\d+)?", line) for line in joined)
        mostly_whole = 2 * sum(len(row.fields) == 1 for row in rows[-20:]) > len(rows[-20:])
        return lone_name and (amounts or (mostly_whole and len(rows[-1].fields) == 1))
    numeric = sum(bool(re.search(r"(^| )[+\-]?[\d.,]+( |$)", line)) for line in joined)
    return 2 * numeric < len(joined) and (lone_name or _regularity(rows) < _REGULAR)
