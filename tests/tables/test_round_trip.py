"""Random tables in random dialects read back, and damaged files give only clear errors."""

import csv
import gzip
import io
import random
from contextlib import suppress
from datetime import datetime, timedelta

import polars as pl
import pytest

from tenfold import InputError, read_table
from tenfold.tables.conform import conform_batches
from tenfold.tables.reading import read
from tenfold.tables.roles import choose_columns

WORDS = ["red", "café", "so,", "it's", 'a "b"', "x;y", "up|down", "two\nlines", "tab\there", "5%"]
DATE_FORMS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y"]


def random_column(rng, kind, height, decimal):
    """Return values and their spellings. The first value shows the style beyond doubt."""
    if kind == "number":
        values = [0.5] + [
            round(rng.uniform(-9e3, 9e3), rng.choice([0, 2, 3])) for _ in range(height)
        ]
        form = rng.choice(["{}", "{:,}", "{} €"])
        marks = str.maketrans(".,", ",." if decimal == "," else ".,")
        return values, [form.format(value).translate(marks) for value in values]
    if kind == "date":
        values = [
            datetime(2024, 1, 25) + timedelta(i and rng.randrange(999)) for i in range(height + 1)
        ]
        form = rng.choice(DATE_FORMS)
        return values, [value.strftime(form) for value in values]
    if kind == "category":
        values = [rng.choice(["north", "south east", "Köln"]) for _ in range(height + 1)]
    else:
        values = [
            " ".join(["we", "saw", "the", *rng.choices(WORDS, k=4)]) for _ in range(height + 1)
        ]
    return values, list(values)


def random_file(seed):
    """Return a file's bytes, and the names and rows that it holds."""
    rng = random.Random(seed)
    height, decimal = rng.choice([8, 30, 120]), rng.choice(".,")
    kinds = ["number", *rng.choices(["number", "date", "category", "text"], k=rng.randint(1, 5))]
    rng.shuffle(kinds)
    columns = [random_column(rng, kind, height, decimal) for kind in kinds]
    rows = [list(row) for row in zip(*(values for values, _ in columns), strict=True)]
    cells = [list(row) for row in zip(*(spelled for _, spelled in columns), strict=True)]
    for i in rng.sample(range(1, height + 1), k=height // 8):
        j = rng.randrange(len(kinds))
        rows[i][j], cells[i][j] = None, rng.choice(["", "NA", "?", "#N/A"])
    names = [f"column_{j + 1}" for j in range(len(kinds))]
    if rng.random() < 0.8:
        names = [f"{kind} {'abcdef'[j]}" for j, kind in enumerate(kinds)]
        cells.insert(0, names)
    padding = [""] * (len(kinds) - 1) * rng.randint(0, 1)
    if rng.random() < 0.3:
        cells = [["Yearly figures", *padding], [], *cells]
    if rng.random() < 0.3:
        cells += [[], ["Source: our own survey", *padding]]
    text = io.StringIO()
    csv.writer(
        text,
        delimiter=rng.choice(",;\t|"),
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ).writerows(cells)
    lines = text.getvalue().replace("\r\n", rng.choice(["\n", "\r\n", "\r"]))
    content = lines.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    content = gzip.compress(content, mtime=0) if rng.random() < 0.2 else content
    return content, names, [tuple(row) for row in rows]


@pytest.mark.parametrize("seed", range(60))
def test_a_random_table_in_a_random_dialect_reads_back(save, seed):
    content, names, rows = random_file(seed)
    frame = read_table(save(content))
    assert (frame.columns, frame.rows()) == (names, rows)


@pytest.mark.parametrize("seed", range(60, 80))
def test_block_boundaries_change_nothing(save, request, seed):
    content, _, rows = random_file(seed)
    whole = read(save(content))
    request.getfixturevalue("small_blocks")
    batches = list(conform_batches(save(content), list(whole.columns.values())))
    assert [row for batch in batches for row in batch.frame.rows()] == rows
    assert [n for batch in batches for n in batch.row_numbers] == whole.row_numbers.tolist()


def damaged(content, rng):
    content = bytearray(content)
    for _ in range(rng.randint(1, 6)):
        at = rng.randrange(len(content) + 1)
        insert = rng.choice([b"", b'"', b",", b"\n", b"\t", b"#", b" ", b"-", rng.randbytes(1)])
        content[at : at + rng.choice([0, 1, 1, 20, 10**4])] = insert
    return bytes(content)


def original(seed):
    if seed % 4:
        return random_file(seed)[0]
    stream, frame = io.BytesIO(), pl.DataFrame({"a": [1.5, 2, 3], "b": ["x", "y", None]})
    frame.write_parquet(stream) if seed % 8 else frame.write_excel(stream)
    return stream.getvalue()


def test_a_damaged_file_is_read_or_refused_and_nothing_else(save):
    read_count = 0
    for seed in range(150):
        with suppress(InputError):
            table = read(save(damaged(original(seed), random.Random(seed))))
            choose_columns(table)
            assert len(table.frame) == len(table.cells) == len(table.row_numbers) > 0
            read_count += 1
    assert 0 < read_count < 150
