"""The container of a model file: a zip of one JSON manifest and the arrays that it names."""

import hashlib
import io
import json
import math
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from tenfold.runtime.arrays import Array
from tenfold.runtime.errors import ModelFileError
from tenfold.runtime.memory import available_memory
from tenfold.runtime.version import __version__

FORMAT = "tenfold-model"
FORMAT_VERSION = 3
MANIFEST = "manifest.json"
MAX_MANIFEST_BYTES = 256 * 2**20
_ARRAY = "$array"


def _checksum(model: Any, members: dict[str, bytes]) -> str:
    digest = hashlib.sha256(json.dumps(model, sort_keys=True, separators=(",", ":")).encode())
    for name in sorted(members):
        digest.update(members[name])
    return digest.hexdigest()


def _pack(values: Any) -> tuple[Any, dict[str, bytes]]:
    """Return the values with a name in place of each array, and the arrays' bytes by name."""
    members: dict[str, bytes] = {}

    def set_aside(array: Array) -> dict[str, str]:
        name, buffer = f"arrays/{len(members):06}.npy", io.BytesIO()
        np.lib.format.write_array(buffer, array, version=(1, 0), allow_pickle=False)
        members[name] = buffer.getvalue()
        return {_ARRAY: name}

    return json.loads(json.dumps(values, default=set_aside, allow_nan=False)), members


def checksum_of(values: Any) -> str:
    """Return the checksum that a file of these values would have."""
    return _checksum(*_pack(values))


def read_checksum(path: Path) -> str:
    """Return the checksum of a file that `read_archive` has accepted."""
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read(MANIFEST))["checksum"]


def write_archive(path: Path, values: Any) -> None:
    """Write JSON values and arrays. The same values give the same bytes."""
    model, members = _pack(values)
    manifest = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "checksum": _checksum(model, members),
        "model": model,
    }
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in {MANIFEST: json.dumps(manifest).encode(), **members}.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)


def _unpack(path: Path) -> dict[str, bytes]:
    with zipfile.ZipFile(path) as archive:
        entries = archive.infolist()
        size = sum(entry.file_size for entry in entries)
        # Loading holds the bytes, the arrays and their checked copies at once.
        room = available_memory() // 3
        if size > room or archive.getinfo(MANIFEST).file_size > MAX_MANIFEST_BYTES:
            raise ModelFileError(f"it unpacks to {size / 1e6:,.0f} MB, too much to load here")
        # Other methods unpack a whole stream at once, whatever size the entry claims.
        if any(e.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for e in entries):
            raise ModelFileError("it is compressed in a way that Tenfold never writes")
        return {entry.filename: archive.open(entry).read(entry.file_size) for entry in entries}


def _parse_array(content: bytes) -> Array:
    buffer = io.BytesIO(content)
    np.lib.format.read_magic(buffer)
    shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(buffer)
    if (
        dtype.kind not in "biuf"
        or math.prod(shape) * dtype.itemsize != len(content) - buffer.tell()
    ):
        raise ModelFileError("an array does not match its header")
    values = np.frombuffer(content, dtype, offset=buffer.tell())
    return values.reshape(shape, order="F" if fortran_order else "C").astype(
        dtype.newbyteorder("=")
    )


def _read(path: Path) -> tuple[Any, int]:
    members = _unpack(path)
    manifest = json.loads(members.pop(MANIFEST))
    if manifest["format"] != FORMAT:
        raise ModelFileError("it is not a Tenfold model")
    if manifest["format_version"] not in range(1, FORMAT_VERSION + 1):
        raise ModelFileError(
            f"it has format {int(manifest['format_version'])} and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade Tenfold to open a model saved by a newer release"
        )
    if manifest["checksum"] != _checksum(manifest["model"], members):
        raise ModelFileError("it was altered after it was saved")

    def attach(value: Any) -> Any:
        if isinstance(value, list):
            return [attach(item) for item in value]
        if not isinstance(value, dict):
            return value
        if _ARRAY in value:
            # Each array serves once, so a small file cannot grow without bound.
            return _parse_array(members.pop(value[_ARRAY]))
        return {name: attach(item) for name, item in value.items()}

    return attach(manifest["model"]), int(manifest["format_version"])


def read_archive(path: Path) -> tuple[Any, int]:
    """Return the values that `write_archive` was given, and the version of their format."""
    try:
        return _read(path)
    except (ModelFileError, PermissionError):
        raise
    except Exception as error:  # zipfile, zlib, json and NumPy each fail in ways of their own
        raise ModelFileError("it is cut short, damaged or not a Tenfold model") from error
