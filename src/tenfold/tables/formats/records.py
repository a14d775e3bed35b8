"""Read text whose records name or declare their fields: JSON, JSON Lines and ARFF."""

import re
from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from tenfold.results.finding import Finding
from tenfold.runtime.errors import InputError
from tenfold.runtime.wording import counted
from tenfold.tables.formats.decoding import utf8_chunks
from tenfold.tables.formats.frames import cells_of, from_polars
from tenfold.tables.formats.opened import Opened
from tenfold.tables.options import ReadRequest
from tenfold.tables.table import Cells

# Parsed, such text takes about this many times its size.
_GROWTH = 10
# Python writes these for numbers, though JSON has no such words.
_NOT_FINITE = re.compile(rb'("(?:[^"\\]|\\.)*+")|-?Infinity|NaN')
_WORD = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^\s,{}](?:[^,{}\t]*[^\s,{}])?"""
_ATTRIBUTE = re.compile(
    r"""@attribute\s+('(?:[^'\\]|\\.)*'|"[^"]*"|[^\s{]+)\s*(.*)""", re.IGNORECASE
)


def _text(file: Opened, request: ReadRequest, findings: list[Finding]) -> bytes:
    return b"".join(utf8_chunks(file.whole(_GROWTH), request.options.encoding, findings)).strip()


def read_json(file: Opened, request: ReadRequest) -> Iterator[Cells]:
    findings: list[Finding] = []
    text = _text(file, request, findings)
    if b"NaN" in text or b"Infinity" in text:
        text = _NOT_FINITE.sub(lambda found: found[1] or b"null", text)
    is_lines = bool(re.match(rb"\{[^\n]*\}\s*\n\s*\{", text))
    try:
        frame = (pl.read_ndjson if is_lines else pl.read_json)(text, infer_schema_length=None)
        frame = _flattened(frame if is_lines or text.startswith(b"[") else _unwrapped(frame))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(
            f"{file.name} is JSON that cannot be read as records "
            f"({str(error).partition(chr(10))[0]}). It needs a list of objects, or one a line."
        ) from None
    cells = from_polars(frame)
    yield replace(cells, findings=(*findings, *cells.findings))


def _unwrapped(document: pl.DataFrame) -> pl.DataFrame:
    """Find the rows in one object: a list of records in it, or columns as pandas writes them."""
    types = document.schema
    lists = [name for name, kind in types.items() if isinstance(kind, pl.List)]
    if records := [name for name in lists if types[name].inner == pl.Struct]:  # type: ignore[attr-defined]
        longest = max((document[name][0] for name in records), key=len)
        return longest.struct.unnest()
    if {"columns", "data"} <= set(lists):
        rows = document["data"][0].list.to_struct(
            fields=document["columns"][0].cast(pl.String).to_list()
        )
        return rows.struct.unnest()
    if len(lists) == len(types):
        return document.explode(lists)
    if all(kind == pl.Struct for kind in types.values()):
        columns = {name: list(document[name][0].values()) for name in types}
        return pl.DataFrame(columns, strict=False)
    return document


def _flattened(frame: pl.DataFrame) -> pl.DataFrame:
    """Make a column of each field of a nested object, named as in address.city."""
    while nested := [name for name, kind in frame.schema.items() if kind == pl.Struct]:
        frame = frame.unnest(nested, separator=".")
    return frame


def read_arff(file: Opened, request: ReadRequest) -> Iterator[Cells]:
    """SciPy's reader of ARFF refuses text attributes, sparse rows and any letter beyond ASCII."""
    findings: list[Finding] = []
    lines = enumerate(map(str.strip, _text(file, request, findings).decode().split("\n")), 1)
    names, levels = [], []
    for _, line in lines:
        if line.lower().startswith("@data"):
            break
        if found := _ATTRIBUTE.match(line):
            names.append(_unquoted(found[1]))
            levels.append(_fields(found[2]) if found[2].startswith("{") else [])
    # A sparse row leaves out zeros, and the first level of a category.
    zeros = [declared[0] if declared else "0" for declared in levels]
    rows = []
    for number, line in lines:
        if not line or line.startswith("%"):
            continue
        if line.startswith("{"):
            given = dict(re.findall(rf"(\d+)\s+({_WORD})", line))
            rows.append(
                [_unquoted(given[k]) if (k := str(i)) in given else z for i, z in enumerate(zeros)]
            )
        elif len(fields := _fields(line)) == len(names):
            rows.append(fields)
        else:
            raise InputError(
                f"Line {number} has {counted(len(fields), 'field')} where the file declares "
                f"{len(names)}. Correct or delete the line."
            )
    columns = (pl.Series(cells, dtype=pl.String) for cells in zip(*rows, strict=True))
    typed = [
        c.replace("?", None).cast(pl.Categorical if d else pl.String)
        for c, d in zip(columns, levels, strict=False)
    ]
    cells = cells_of(names, typed)
    yield replace(cells, separator=",", types={}, findings=(*findings, *cells.findings))


def _fields(line: str) -> list[str]:
    return list(map(_unquoted, re.findall(_WORD, line)))


def _unquoted(word: str) -> str:
    if word[0] not in "'\"":
        return word
    return re.sub(
        r"\\(.)",
        lambda found: {"n": "\n", "t": "\t", "r": "\r"}.get(found[1], found[1]),
        word[1:-1],
    )
