"""Random tables in random dialects read back, and damaged files give only clear errors."""

import csv
import gzip
import io
import random
import zipfile
from contextlib import suppress
from datetime import datetime, time, timedelta

import pandas as pd
import polars as pl
import pytest

from tenfold import InputError, read_table
from tenfold.tables.conform import conform_batches
from tenfold.tables.reading import read
from tenfold.workflows.data.inputs import choose_columns
from tenfold.workflows.data.roles import Roles

WORDS = ["red", "café", "so,", "it's", 'a "b"', "x;y", "up|down", "two\nlines", "tab\there", "5%"]
KINDS = ["number", "date", "category", "text", "weight", "clock", "span", "tags"]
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
    if kind == "weight":
        grams = [500] + [rng.randrange(1000, 99_000, 10) for _ in range(height)]
        form = rng.choice(["{} kg", "{}kg", "{} Kilos"])
        return [g / 1000 for g in grams], [
            form.format(g / 1000).replace(".", decimal) for g in grams
        ]
    if kind == "clock":
        minutes = [rng.randrange(1440) for _ in range(height + 1)]
        form = rng.choice(["%H:%M", "%H:%M:%S", "%I:%M %p"])
        return [m / 60 for m in minutes], [time(*divmod(m, 60)).strftime(form) for m in minutes]
    if kind == "span":
        seconds = [90_061] + [rng.randrange(200_000) for _ in range(height)]
        write = rng.choice(
            [str, lambda span: str(pd.Timedelta(span)), lambda span: pd.Timedelta(span).isoformat()]
        )
        return seconds, [write(timedelta(seconds=each)) for each in seconds]
    if kind == "tags":
        sets = [rng.sample(["bar", "gym", "spa"], rng.randint(2, 3)) for _ in range(height - 1)]
        sets, mark = [["bar", "gym"], ["spa", "bar", "gym"], *sets], rng.choice([";", "|", ", "])
        return [";".join(sorted(tags)) for tags in sets], [mark.join(tags) for tags in sets]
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
    kinds = ["number", *rng.choices(KINDS, k=rng.randint(1, 5))]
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


FORMS = ["write_parquet", "write_excel", "write_ipc", "write_json", "write_ndjson"]


@pytest.mark.parametrize("seed", range(80, 100))
def test_the_same_cells_read_back_from_any_form(save, seed):
    content, _, rows = random_file(seed)
    stream, packed = io.BytesIO(), io.BytesIO()
    getattr(read(save(content)).source, FORMS[seed % len(FORMS)])(stream)
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("data", stream.getvalue())
    decimal = next(
        c.style for c in read(save(content)).columns.values() if c.kind == "number" and c.style
    )
    for source in (stream, packed):
        assert read_table(save(source.getvalue()), decimal=decimal).rows() == rows


def original(seed):
    if seed % 3:
        return random_file(seed)[0]
    stream, frame = io.BytesIO(), pl.DataFrame({"a": [1.5, 2, 3], "b": ["x", "y", None]})
    getattr(frame, FORMS[seed % len(FORMS)])(stream)
    return stream.getvalue()


def test_a_damaged_file_is_read_or_refused_and_nothing_else(save):
    read_count = 0
    for seed in range(150):
        with suppress(InputError):
            table = read(save(damaged(original(seed), random.Random(seed))))
            choose_columns(table, Roles())
            assert (
                len(table.frame)
                == len(table.cells(table.source.columns[0]))
                == len(table.row_numbers)
                > 0
            )
            read_count += 1
    assert 0 < read_count < 150
