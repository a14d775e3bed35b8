"""Write results so that they appear whole or not at all, and replace nothing unasked."""

import math
import os
import shutil
import sys
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import IO, TYPE_CHECKING

import polars as pl

from tenfold.columns.cells import as_text
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.urls import is_url, without_secrets
from tenfold.runtime.warning_log import warn
from tenfold.runtime.wording import CONTROLS, counted, listed
from tenfold.tables.formats.sheets import write_sheet
from tenfold.tables.formats.sources import database_of
from tenfold.tables.options import ReadOptions

if TYPE_CHECKING:
    from tenfold.tables.formats.databases.connections import Database

StrPath = str | os.PathLike[str]
MODEL_FILE = "model.tenfold"
_SUMMARY = "summary.json"
_COMMON_FILES = ("report.html", _SUMMARY)
# What commands write besides those.
_OWN_FILES = {
    "fit": (MODEL_FILE, "predictions.csv"),
    "evaluate": ("predictions.csv",),
    "effects": ("effects.csv",),
    "forecast": ("forecast.csv",),
    "cluster": (MODEL_FILE, "clusters.csv"),
    "reduce": (MODEL_FILE, "components.csv"),
}
# The key by which a summary shows that the model beside it is not from `fit`.
_MODEL_KEYS = {"cluster": "silhouette", "reduce": "loadings"}
_ROW_ENDINGS = (".csv", ".jsonl", ".parquet", ".xlsx")
# What a new database file will be. One that exists is known by its content.
_DATABASE_ENDINGS = {
    ".sqlite": "sqlite",
    ".sqlite3": "sqlite",
    ".db": "sqlite",
    ".duckdb": "duckdb",
    ".ddb": "duckdb",
}
# Windows cannot replace a file that Excel, say, has open: access is denied, or sharing is violated.
_OPEN_ELSEWHERE = (5, 32)
_WRITTEN_AS_TEXT = (pl.String, pl.Enum, pl.Categorical, pl.Duration)
# A sign starts a formula unless a plain amount, or nothing that could be run, follows it.
_FORMULA = r"^(?:[\t\r]|\s*[=@+\-])"
_HARMLESS = r"^ *(?:[=@+\-]+|[+\-][\p{Sc} ]*[\d.,][\d., ]*(?:[eE][+\-]?\d+)?[%\p{Sc}]?|[+\-]ve) *$"


def results_folder(
    out: StrPath,
    maker: str,
    force: bool = False,
    *,
    inputs: Iterable[object] = (),
    writes_rows: bool = True,
) -> Path:
    """Check, before any work, that a folder can take a command's results. Nothing is created.

    The paths among `inputs` are never replaced, even with `force`.
    """
    folder = Path(out).expanduser()
    own = _OWN_FILES.get(maker, ()) if writes_rows else (MODEL_FILE,)
    _check_folder(folder, [*_COMMON_FILES, *own], maker, force, inputs)
    return folder


def unused_folder(name: str) -> Path:
    """Return the first of `name`, `name`-2 and so on that does not exist."""
    names = chain([name], (f"{name}-{number}" for number in count(2)))
    return Path(next(each for each in names if not os.path.lexists(each)))


@contextmanager
def claimed_folder(name: str) -> Iterator[Path]:
    """Create an unused folder that no other run can take, and remove it if the block fails."""
    while True:
        with _explaining(folder := unused_folder(name)), suppress(FileExistsError):
            folder.mkdir()
            break
    try:
        yield folder
    except BaseException:
        with suppress(OSError):
            folder.rmdir()
        raise


def _check_folder(
    folder: Path, names: Collection[str], maker: str, force: bool, inputs: Iterable[object]
) -> None:
    """A run replaces only the files that it writes, and may leave none that belie its report."""
    _refuse_url(folder)
    with _explaining(folder):
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is a file. Name a folder with {option('out')}.")
        has_results = any((folder / name).exists() for name in (*_COMMON_FILES, MODEL_FILE))
        own = {*names} - ({MODEL_FILE} if _model_maker(folder) != maker else set())
        known = dict.fromkeys(chain(*_OWN_FILES.values()))
        if has_results and (others := [n for n in known if n not in own and (folder / n).exists()]):
            raise InputError(
                f"{folder} holds {listed(others)} from another kind of run, which not even "
                f"{option('force', True)} replaces. Use another {option('out')}, or delete that."
            )
        for name in names:
            check_file(folder / name, force, inputs=inputs)


def _refuse_url(path: StrPath) -> None:
    """As a path, a URL would put its password into the name of a folder."""
    if (shown := without_secrets(path)) != os.fspath(path):
        raise InputError(f"{shown} is a URL. Give {option('out')} a path on this computer.")


def _model_maker(folder: Path) -> str:
    """Return the command that wrote a folder's model, if it has one."""
    summary = (folder / _SUMMARY).read_bytes() if (folder / _SUMMARY).is_file() else b""
    marked = (name for name, key in _MODEL_KEYS.items() if f'\n  "{key}":'.encode() in summary)
    return next(marked, "fit")


def check_file(path: StrPath, force: bool = False, *, inputs: Iterable[object] = ()) -> Path:
    """Check, before any work, that a file can be written and would replace nothing unasked."""
    _refuse_url(path)
    file = Path(path).expanduser()
    with _explaining(file):
        if file.exists():
            paths = (own for own in inputs if isinstance(own, str | os.PathLike))
            sources = [Path(own).expanduser() for own in paths if not is_url(own)]
            elsewhere = f"Use another {option('out')}"
            if any(source.exists() and file.samefile(source) for source in sources):
                raise InputError(f"{file} is an input, and is never replaced. {elsewhere}.")
            if not file.is_file():
                raise InputError(f"{file} is not an ordinary file. {elsewhere}.")
            if not force:
                raise InputError(
                    f"{file} exists. {elsewhere}, or {option('force', True)} to replace it."
                )
        with _staging(file.resolve().parent):
            pass
    return file


@contextmanager
def atomic_file(
    path: StrPath, force: bool = False, *, inputs: Iterable[object] = ()
) -> Iterator[Path]:
    """Give a path to write to, which becomes `path` once the block has ended without an error."""
    file = check_file(path, force, inputs=inputs).resolve()
    with _explaining(file), _staging(file.parent) as stage:
        draft = stage / file.name
        yield draft
        _finish(draft, file)
        check_file(file, force)
        file.parent.mkdir(parents=True, exist_ok=True)
        draft.replace(file)


@contextmanager
def atomic_folder(path: StrPath, force: bool = False) -> Iterator[Path]:
    """Give an empty folder to fill, whose files reach `path` once the block has ended well.

    A new folder appears in one step. In one that exists, only those files are replaced.
    """
    folder = Path(path).expanduser().resolve()
    with _explaining(folder), _staging(folder if folder.is_dir() else folder.parent) as stage:
        draft = stage / "new"
        draft.mkdir()
        yield draft
        names = sorted(file.name for file in draft.iterdir())
        _check_folder(Path(path).expanduser(), names, _model_maker(draft), force, ())
        for name in names:
            _finish(draft / name, folder / name)
        if folder.exists():
            _exchange(names, draft, folder, stage)
        else:
            folder.parent.mkdir(parents=True, exist_ok=True)
            draft.rename(folder)


def _exchange(names: list[str], draft: Path, folder: Path, aside: Path) -> None:
    """Move all the old results out before any new one goes in, so that two runs never mix."""
    moves = [(folder / name, aside / name) for name in names if (folder / name).exists()]
    moves += [(draft / name, folder / name) for name in names]
    begun = []
    try:
        for source, destination in moves:
            begun.append((source, destination))
            source.replace(destination)
    except BaseException:
        for source, destination in reversed(begun):
            if not source.exists():
                destination.replace(source)
        raise


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    """Give a hidden folder on the same disk as `folder`, since only a rename there is atomic."""
    nearest = next(place for place in (folder, *folder.parents) if place.exists())
    stage = nearest / f".tenfold-{os.urandom(8).hex()}"
    try:
        # On Windows, what is made in a private folder stays private after it has been moved out.
        stage.mkdir(0o700 if os.name == "posix" else 0o777)
        yield stage
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def _finish(draft: Path, replaced: Path) -> None:
    """Put a file on the disk, with the owner and the permissions of any that it replaces."""
    with draft.open("rb+") as stream:
        os.fsync(stream.fileno())
    if replaced.exists():
        old = replaced.stat()
        for owner in ((-1, old.st_gid), (old.st_uid, -1)) if hasattr(os, "chown") else ():
            with suppress(PermissionError):
                os.chown(draft, *owner)
        shutil.copymode(replaced, draft)


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        may_be_open = getattr(error, "winerror", None) in _OPEN_ELSEWHERE
        advice = "Close it if another program has it open, or choose" if may_be_open else "Choose"
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. "
            f"{advice} another place with {option('out')}."
        ) from error


def write_rows(
    batches: pl.DataFrame | Iterable[pl.DataFrame],
    path: StrPath | None,
    force: bool = False,
    *,
    inputs: Iterable[object] = (),
    remedy: str = "take the frame in Python",
) -> None:
    """Write frames one after another, in the form that `path`'s ending names, a few at a time.

    Without a path, CSV goes to standard output in UTF-8, and a closed pipe raises OSError.
    `remedy` tells the user how to get cells exact that CSV must change.
    """
    frames = [batches] if isinstance(batches, pl.DataFrame) else batches
    if path is None:
        sys.stdout.flush()
        _write_csv(frames, sys.stdout.buffer, remedy, sys.stdout.isatty())
        return
    suffix = Path(path).suffix.lower()
    if is_url(path) or suffix in _DATABASE_ENDINGS:
        raise InputError(
            f"{without_secrets(path)} is a database. Name its new table with {option('into')}."
        )
    if suffix not in _ROW_ENDINGS:
        raise InputError(
            f"Cannot tell how to write {without_secrets(path)}. End the name in .csv, .jsonl, "
            ".parquet or .xlsx."
        )
    with atomic_file(path, force, inputs=inputs) as draft, draft.open("wb") as stream:
        match suffix:
            case ".csv":
                _write_csv(frames, stream, remedy)
            case ".jsonl":
                stream.writelines(frame.write_ndjson().encode() for frame in frames)
            case ".parquet":
                _write_parquet(frames, stream, draft.parent)
            case ".xlsx":
                write_sheet(frames, stream, draft.parent)


def write_table(
    frames: Iterable[pl.DataFrame],
    out: StrPath | None,
    name: str,
    force: bool,
    source: object,
    options: ReadOptions,
) -> None:
    """Write frames as a new table in a database file or at a URL, in one transaction.

    No table is replaced that is read from `source` with these `options`.
    """
    from tenfold.tables.formats.databases.writing import NewTable

    with _output_database(out) as database:
        table = NewTable(database, name, force)
        table.check(database_of(source), options)
        table.write(frames)


@contextmanager
def _output_database(out: StrPath | None) -> Iterator["Database"]:
    """A new file appears only if the block ends well."""
    from tenfold.tables.formats.databases.connections import Database

    database = database_of(out)
    path = Path(out or "").expanduser()
    if database is None and (system := _DATABASE_ENDINGS.get(path.suffix.lower())):
        database = Database.in_file(path, system)
    if database is None:
        raise InputError(
            f"{option('into')} names a table in a database. Give {option('out')} a .sqlite or "
            ".duckdb file, or a URL."
        )
    if database.path is None or database.path.exists():
        yield database
    else:
        with atomic_file(database.path) as draft:
            yield replace(Database.in_file(draft, database.system), name=database.name)


def _write_csv(
    frames: Iterable[pl.DataFrame], stream: IO[bytes], remedy: str, is_terminal: bool = False
) -> None:
    changed: Counter[str] = Counter()

    def safe(column: pl.Series) -> pl.Series:
        text = as_text(column)
        defused = _defused(text)
        changed[column.name] += int((defused != text).sum())
        return defused.str.replace_many(CONTROLS) if is_terminal else defused

    for number, frame in enumerate(frames):
        if number == 0:
            names = safe(pl.Series("the header", frame.columns)).to_frame().transpose()
            stream.write(names.write_csv(include_header=False).encode())
        texts = (column for column in frame if column.dtype in _WRITTEN_AS_TEXT)
        # Other programs skip an empty line, which would move the later answers up.
        blank = '""' if frame.width == 1 else ""
        rows = frame.with_columns(map(safe, texts)).write_csv(
            include_header=False, null_value=blank
        )
        stream.write(rows.encode())
    stream.flush()
    if changed.total():
        warn(
            f"Put an apostrophe before {counted(changed.total(), 'cell')} of {listed(+changed)}, "
            "which a spreadsheet would run as a formula. To keep the cells exact, as a join needs, "
            f"{remedy}."
        )


def _defused(text: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run as a formula.

    >>> _defused(pl.Series(["=1+1", "-3.5", "-", ">50K", "-2+cmd"])).to_list()
    ["'=1+1", '-3.5', '-', '>50K', "'-2+cmd"]
    """
    runs = text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)
    return ("'" + text).zip_with(runs.fill_null(False), text).alias(text.name)


def _write_parquet(frames: Iterable[pl.DataFrame], stream: IO[bytes], scratch: Path) -> None:
    """Polars cannot append to Parquet, so each frame waits on disk until all can be joined."""
    parts = []
    n_rows = 0
    try:
        for number, frame in enumerate(frames):
            parts.append(scratch / f"{number}.part")
            frame.write_ipc(parts[-1], compression="lz4")
            n_rows += frame.height
        whole = pl.scan_ipc(parts, glob=False, hive_partitioning=False)
        # One group of rows is held in memory, so a wide table gets short ones. But so is an entry
        # for each group, as large as about 256 rows, so a long table gets fewer.
        size = max(2**22 // max(frame.width, 32), math.isqrt(256 * n_rows))
        whole.sink_parquet(stream, row_group_size=size)
    except pl.exceptions.ComputeError as error:  # This is how polars reports a full disk.
        raise OSError(str(error)) from error
