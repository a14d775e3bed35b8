"""Open a file or frame of any supported form as rows of cells."""

import codecs
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from tenfold.runtime.errors import InputError
from tenfold.runtime.forks import require_polars
from tenfold.runtime.options import option
from tenfold.runtime.urls import is_url, without_secrets
from tenfold.runtime.wording import counted, listed
from tenfold.tables.formats.delimited import read_delimited
from tenfold.tables.formats.frames import from_pandas, from_polars
from tenfold.tables.formats.opened import Opened
from tenfold.tables.limits import BYTES_PER_CELL, check_cell_lengths, check_memory
from tenfold.tables.names import suggestion
from tenfold.tables.options import ReadRequest
from tenfold.tables.table import RawTable

if TYPE_CHECKING:
    from tenfold.tables.formats.databases.connections import Database

# Enough to see past a file's opening comments.
_START_BYTES = 2**20
# A workbook in a zip that was gzipped is packed three times. More is a file that unpacks forever.
_MOST_PACKINGS = 3
_TEXT = rb"(?:\xef\xbb\xbf)?\s*+"
# How a form starts, and the module and function that read it. Anything else is delimited text.
_READERS = {
    rb"\xd0\xcf\x11\xe0": "excel.read_workbook",
    rb"PAR1.*\0": "columnar.read_parquet",
    rb"ARROW1\0": "columnar.read_arrow",
    rb"\xff{4}": "columnar.read_arrow_stream",
    _TEXT + rb'(?:#[^\n]*\n\s*)*+(?:(?:\[\s*)?\{\s*["}]|\[\s*\[)': "json.read_json",
    _TEXT + rb"(?:%[^\r\n]*\s*)*+(?i:@relation)\s": "arff.read_arff",
    rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\0": "statistical.read_stata",
    rb"\$FL[23]@": "statistical.read_spss",
    rb".{0,200}SPSS PORT FILE": "statistical.read_spss_portable",
    rb"\0{12}\xc2\xea\x81\x60": "statistical.read_sas",
    rb"HEADER RECORD\*{7}LIB": "statistical.read_sas_transport",
}
# The options that each module of readers has a use for.
_TAKEN = {
    "delimited": ("separator", "encoding", "header_row"),
    "excel": ("sheet", "header_row"),
    "json": ("encoding", "header_row"),
    "arff": ("encoding",),
    "statistical": ("encoding",),
}
# The standard library's modules for these.
_COMPRESSIONS = {rb"\x1f\x8b": "gzip", rb"BZh[1-9]1AY&": "bz2", rb"\xfd7zXZ": "lzma"}
_DATABASES = {rb"SQLite format 3\0": "sqlite", rb".{8}DUCK.{4}\0": "duckdb"}
_OTHER_FORMS = {
    rb"\0\x01\0\0Standard (?:Jet|ACE)": "an Access database",
    rb"(?:RD[XA][23]\n)?X\n\0\0\0": "an R data file",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"\x93NUMPY": "a NumPy array",
    rb"\x89HDF|CDF[\x01\x02]": "an HDF5 or NetCDF file",
    rb"MATLAB \d\.\d MAT": "a MATLAB file",
    rb"PARE.*\0": "an encrypted Parquet file",
    rb"FEA1.*\0": "a Feather file of version 1",
    rb"Obj\x01|ORC[\0-\x1f].*\0": "an Avro or ORC file",
    rb"7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd|.{257}ustar[\0 ]": "a 7z, RAR, zstd or tar archive",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "an image",
    rb"%PDF-": "a PDF document",
    _TEXT + rb"(?i:<(?:!doctype|html|\?xml|table))": "an HTML or XML page",
}
# In a zip archive: folders, hidden files and what macOS adds; and files that are never the table.
_HIDDEN = re.compile(r"(^|/)(\.[^./]|__MACOSX|$)")
_DOCUMENTATION = re.compile(
    r"(^|/)(readme|licen[cs]e|index)(\.txt)?$|\.(md|pdf|html?|docx?|names|png|jpg|xml)$", re.I
)


def cell_batches(source: Any, request: ReadRequest) -> Iterator[RawTable]:
    """Yield the rows in batches, the last of which has all the findings."""
    require_polars()
    if database := database_of(source):
        from tenfold.tables.formats.databases.reading import read_database

        yield from read_database(database, request)
    elif isinstance(source, str | os.PathLike):
        yield from _file_batches(Path(os.path.expanduser(source)), request)  # noqa: PTH111
    elif isinstance(source, pl.DataFrame | pl.LazyFrame):
        request.options.check_unused("A frame")
        yield from_polars(source.lazy().collect())
    elif hasattr(source, "iloc") and hasattr(source, "columns"):
        request.options.check_unused("A frame")
        yield from_pandas(source)
    else:
        raise InputError(
            "The data must be a path, a database's URL as text, or a pandas or polars frame, "
            f"got {type(source).__name__}."
        )


def database_of(source: object) -> "Database | None":
    """Return the database that a URL or a file is, if it is one."""
    if not isinstance(source, str | os.PathLike):
        return None
    path = Path(os.path.expanduser(source))  # noqa: PTH111
    system = None
    # The reader of files explains one that cannot be opened. A pipe must not lose its start.
    with suppress(OSError):
        if not is_url(source) and path.is_file():
            with path.open("rb") as file:
                system = _look_up(_DATABASES, file.read(32))
    if not (system or is_url(source)):
        return None
    from tenfold.tables.formats.databases.connections import Database

    return Database.in_file(path, system) if system else Database.at(str(source))


def all_cells(source: Any, request: ReadRequest) -> RawTable:
    """Return all the rows, or refuse as soon as those read show that the rest will not fit."""
    batches = []
    size = 0.0
    for cells in cell_batches(source, request):
        batches.append(cells)
        size += cells.frame.estimated_size() + BYTES_PER_CELL * np.prod(cells.frame.shape)
        # About half of what the rows so far will need is taken already.
        check_memory(size / cells.share - size / 2)
    return replace(
        batches[-1],
        frame=pl.concat([cells.frame for cells in batches], rechunk=False),
        row_numbers=np.concatenate([cells.row_numbers for cells in batches]),
    )


def _file_batches(path: Path, request: ReadRequest) -> Iterator[RawTable]:
    try:
        _check_exists(path)
        with path.open("rb") as file:
            is_file = path.is_file()
            # A pipe cannot be measured or read twice.
            stream = file if is_file else Opened(file, str(path), lambda: 1.0).whole()
            size = stream.seek(0, os.SEEK_END)
            stream.seek(0)
            opened = Opened(
                stream, str(path), lambda: stream.tell() / size, path if is_file else None
            )
            for cells in _batches(opened, request, depth=0):
                check_cell_lengths(cells)
                yield cells
    except (EOFError, zlib.error) as error:
        raise InputError(f"{path} is damaged or cut short ({error}). Copy it again.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None


def _batches(file: Opened, request: ReadRequest, depth: int) -> Iterator[RawTable]:
    """Read a file by what it starts with, whatever its name."""
    start = file.stream.read(_START_BYTES)
    file.stream.seek(0)
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        start = start.decode("utf-16", "ignore").encode()
    reader = _look_up(_READERS, start)
    if depth < _MOST_PACKINGS and (compression := _look_up(_COMPRESSIONS, start)):
        yield from _unpacked_batches(file, compression, request, depth)
    elif depth < _MOST_PACKINGS and start.startswith(b"PK\x03\x04"):
        yield from _zip_batches(file, request, depth)
    elif _look_up(_DATABASES, start):
        raise InputError(f"{file.name} is a packed or piped database. Name its plain file.")
    elif other := _look_up(_OTHER_FORMS, start):
        raise InputError(
            f"{file.name} is {other}, not a table that can be read. "
            "Save its table as CSV or Parquet."
        )
    elif reader and not (reader == "json.read_json" and request.options.separator):
        yield from _read(reader, file, request)
    else:
        request.options.check_unused(file.name, _TAKEN["delimited"])
        yield from read_delimited(file, request)


def _look_up(forms: dict[bytes, str], start: bytes) -> str | None:
    return next((form for mark, form in forms.items() if re.match(mark, start, re.DOTALL)), None)


def _unpacked_batches(
    file: Opened, compression: str, request: ReadRequest, depth: int
) -> Iterator[RawTable]:
    module = import_module(compression)
    try:
        inner = replace(file, stream=module.open(file.stream), path=None)
        yield from _batches(inner, request, depth + 1)
    except getattr(module, "LZMAError", EOFError) as error:
        raise EOFError(error) from None


def _read(reader: str, file: Opened, request: ReadRequest) -> Iterator[RawTable]:
    """Import a reader only when a file needs it."""
    module, function = reader.split(".")
    request.options.check_unused(file.name, _TAKEN.get(module, ()))
    return getattr(import_module(f"{__package__}.{module}"), function)(file, request)


def _zip_batches(file: Opened, request: ReadRequest, depth: int) -> Iterator[RawTable]:
    import zipfile

    try:
        with zipfile.ZipFile(file.stream if file.path else file.whole()) as archive:
            names = archive.namelist()
            if {"xl/workbook.xml", "xl/workbook.bin", "content.xml"} & set(names):
                file.stream.seek(0)
                yield from _read("excel.read_workbook", file, request)
                return
            name, sheet = _table_among(names, file.name, request.options.sheet)
            request = replace(request, options=replace(request.options, sheet=sheet))
            size = max(archive.getinfo(name).file_size, 1)
            with archive.open(name) as member:
                inner = Opened(member, f"{name} in {file.name}", lambda: member.tell() / size)
                yield from _batches(inner, request, depth + 1)
    except zipfile.BadZipFile as error:
        raise EOFError(error) from None
    except (NotImplementedError, RuntimeError) as error:  # A password, or a rare compression.
        raise InputError(f"Cannot unpack {file.name} ({error}). Unpack it first.") from None


def _table_among(
    names: list[str], archive: str, sheet: str | int | None
) -> tuple[str, str | int | None]:
    """Return the file that `sheet` names, or else the only table and the sheet to find in it."""
    if "[Content_Types].xml" in names:
        raise InputError(f"{archive} is a document, not a table. Save its table as CSV or Excel.")
    files = [name for name in names if not _HIDDEN.search(name)]
    if sheet is not None:
        wanted = Path(str(sheet))
        exact = [name for name in files if Path(name) == wanted]
        near = [name for name in files if str(wanted) in (Path(name).name, Path(name).stem)]
        if len(exact or near) == 1:
            return (exact or near)[0], None
    tables = [name for name in files if not _DOCUMENTATION.search(name)] or files
    if len(tables) != 1:
        raise InputError(
            f"{archive} holds {counted(len(files), 'file')}: {listed(files, 10)}. Unpack it, or "
            f"name the table's file with {option('sheet')}."
        )
    return tables[0], sheet


def _check_exists(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a CSV, Excel or Parquet file.")
    if not (path.is_file() or path.is_fifo()):
        near = [other.name for other in path.parent.iterdir()] if path.parent.is_dir() else []
        hint = suggestion(path.name, near) or " Give the path of a file on this computer."
        raise InputError(f"There is no such file: {without_secrets(path)}.{hint}")
