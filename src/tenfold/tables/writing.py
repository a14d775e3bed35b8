"""Write results so that they appear whole or not at all, and replace nothing unasked."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path
from typing import IO

import polars as pl

from tenfold.runtime.errors import InputError

StrPath = str | os.PathLike[str]
RESULT_FILES = ("report.html", "model.tenfold", "clusters.csv", "components.csv", "summary.json")
# A sign starts a formula unless a plain amount, or nothing that could be run, follows it.
_FORMULA = r"^(?:[\t\r]|\s*[=@+\-])"
_HARMLESS = r"^ *(?:[=@+\-]+|[+\-][\p{Sc} ]*[\d.,][\d., ]*(?:[eE][+\-]?\d+)?[%\p{Sc}]?|[+\-]ve) *$"


def results_folder(
    out: StrPath | None, default_name: str, force: bool = False, *, inputs: Iterable[object] = ()
) -> Path:
    """Choose the folder for results and check, before any work, that it can take them.

    Without `out` it is `default_name`, numbered if that exists. Nothing is created. The paths
    among `inputs` are never replaced, even with `force`.
    """
    if out is None:
        names = chain([default_name], (f"{default_name}-{number}" for number in count(2)))
        out = next(name for name in names if not os.path.lexists(name))
    folder = Path(out).expanduser()
    with _explaining(folder):
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is a file. Name a folder with --out.")
        for name in RESULT_FILES:
            check_file(folder / name, force, inputs=inputs)
    return folder


def check_file(path: StrPath, force: bool = False, *, inputs: Iterable[object] = ()) -> Path:
    """Check, before any work, that a file can be written and would replace nothing unasked."""
    file = Path(path).expanduser()
    with _explaining(file):
        if file.exists():
            sources = [Path(s).expanduser() for s in inputs if isinstance(s, str | os.PathLike)]
            if any(source.exists() and file.samefile(source) for source in sources):
                raise InputError(f"{file} is an input, and is never replaced. Use another --out.")
            if not file.is_file():
                raise InputError(f"{file} is not an ordinary file. Use another --out.")
            if not force:
                raise InputError(f"{file} exists. Use another --out, or --force to replace it.")
        tempfile.TemporaryFile(dir=_nearest_existing(file.resolve().parent)).close()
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
        _flush(draft)
        check_file(file, force)
        file.parent.mkdir(parents=True, exist_ok=True)
        draft.replace(file)


@contextmanager
def atomic_folder(
    path: StrPath, force: bool = False, *, inputs: Iterable[object] = ()
) -> Iterator[Path]:
    """Give an empty folder to fill, whose files reach `path` once the block has ended well.

    A new folder appears in one step. In one that exists, only `RESULT_FILES` are replaced.
    """
    folder = results_folder(path, "", force, inputs=inputs).resolve()
    with _explaining(folder), _staging(folder) as stage:
        draft = stage / "new"
        draft.mkdir()
        yield draft
        for file in draft.iterdir():
            _flush(file)
        results_folder(folder, "", force)
        if folder.exists():
            _exchange(draft, folder, stage)
        else:
            folder.parent.mkdir(parents=True, exist_ok=True)
            draft.rename(folder)


def _exchange(draft: Path, folder: Path, aside: Path) -> None:
    """Move all the old results out before any new one goes in, so that two runs never mix."""
    moves = [(folder / name, aside / name) for name in RESULT_FILES if (folder / name).exists()]
    moves += [(file, folder / file.name) for file in sorted(draft.iterdir())]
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


def _nearest_existing(folder: Path) -> Path:
    return next(place for place in (folder, *folder.parents) if place.exists())


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    """Give a hidden folder on the same disk as `folder`, since only a rename there is atomic."""
    stage = Path(tempfile.mkdtemp(prefix=".tenfold-", dir=_nearest_existing(folder)))
    try:
        yield stage
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def _flush(file: Path) -> None:
    with file.open("rb+") as stream:
        os.fsync(stream.fileno())


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Choose another place with --out."
        ) from error


def write_rows(
    batches: pl.DataFrame | Iterable[pl.DataFrame],
    path: StrPath | None,
    force: bool = False,
    *,
    inputs: Iterable[object] = (),
) -> None:
    """Write frames one after another, as CSV or Parquet by `path`'s ending, in flat memory.

    Without a path, CSV goes to standard output in UTF-8, and a closed pipe raises BrokenPipeError.
    """
    frames = [batches] if isinstance(batches, pl.DataFrame) else batches
    if path is None:
        sys.stdout.flush()
        _write_csv(frames, sys.stdout.buffer)
        return
    suffix = Path(path).suffix.lower()
    if suffix not in (".csv", ".parquet"):
        raise InputError(f"Cannot tell how to write {path}. End the name in .csv or .parquet.")
    with atomic_file(path, force, inputs=inputs) as draft, draft.open("wb") as stream:
        if suffix == ".csv":
            _write_csv(frames, stream)
        else:
            _write_parquet(frames, stream, draft.parent)


def _write_csv(frames: Iterable[pl.DataFrame], stream: IO[bytes]) -> None:
    for number, frame in enumerate(frames):
        if number == 0:
            names = _defused(pl.Series(frame.columns)).to_frame().transpose()
            stream.write(names.write_csv(include_header=False).encode())
        safe = frame.with_columns(
            _defused(column.cast(pl.String))
            for column in frame
            if column.dtype in (pl.String, pl.Enum, pl.Categorical)
        )
        stream.write(safe.write_csv(include_header=False).encode())
    stream.flush()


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
    try:
        for number, frame in enumerate(frames):
            parts.append(scratch / f"{number}.part")
            frame.write_parquet(parts[-1], compression="lz4")
        pl.scan_parquet(parts, glob=False, hive_partitioning=False).sink_parquet(stream)
    except pl.exceptions.ComputeError as error:  # This is how polars reports a full disk.
        raise OSError(str(error)) from error
