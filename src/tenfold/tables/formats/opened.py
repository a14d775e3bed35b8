"""An open file, which may be a pipe or packed inside another."""

from collections.abc import Callable
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import IO

from tenfold.tables.limits import check_memory

_CHUNK_BYTES = 32 * 2**20


@dataclass(frozen=True)
class Opened:
    """`share_read` says how far reading has come. Only a plain file on disk has a `path`."""

    stream: IO[bytes]
    name: str
    share_read: Callable[[], float]
    path: Path | None = None

    def whole(self, growth: float = 1) -> BytesIO:
        """Return all the bytes, or refuse as soon as `growth` times their size will not fit."""
        content = BytesIO()
        while chunk := self.stream.read(_CHUNK_BYTES):
            content.write(chunk)
            check_memory(growth * content.tell() / self.share_read() - content.tell() + len(chunk))
        content.seek(0)
        return content
