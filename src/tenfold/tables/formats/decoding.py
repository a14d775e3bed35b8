"""From a text file's bytes to blocks of whole lines in UTF-8."""

import codecs
import math
from collections.abc import Iterator
from typing import IO

from tenfold.results.finding import Finding
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.tables.limits import MAX_LINE_BYTES

BLOCK_BYTES = 8 * 2**20
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def line_blocks(
    stream: IO[bytes], encoding: str | None, findings: list[Finding]
) -> Iterator[bytes]:
    """Yield the text in blocks, every line ending in a line feed."""
    rest = b""
    for chunk in utf8_chunks(stream, encoding, findings):
        text = rest + chunk
        if b"\0" in text:
            raise InputError(
                "Found a NUL byte, which text never holds, so the file is not a table that can be "
                f"read. If it is text, name the encoding, as in {option('encoding', 'utf-16-le')}."
            )
        # Carriage returns at the very end may be the start of a line end.
        cut = text.rfind(b"\n") + 1 or text.rstrip(b"\r").rfind(b"\r") + 1
        if (text.find(b"\n") + 1 or len(text)) > MAX_LINE_BYTES:
            raise InputError(
                f"A line is longer than the limit of {MAX_LINE_BYTES // 2**20} MB. "
                "Check that the file is a table, with one row on each line."
            )
        if cut:
            yield _with_line_feeds(text[:cut])
        rest = text[cut:]
    if rest:
        yield _with_line_feeds(rest + b"\n")


def _with_line_feeds(text: bytes) -> bytes:
    if b"\r" not in text:
        return text
    # Python's csv module doubles the carriage return on Windows.
    return text.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def utf8_chunks(
    stream: IO[bytes], encoding: str | None, findings: list[Finding]
) -> Iterator[bytes]:
    """Yield the text in pieces, without a byte-order mark."""
    decoder = None
    while chunk := stream.read(BLOCK_BYTES) + stream.readline(BLOCK_BYTES):
        if decoder is None and (encoding or not chunk.isascii()):
            name = encoding or _encoding_of(chunk)
            decoder = codecs.getincrementaldecoder(name)()
            if name == "cp1252" and not encoding:
                message = (
                    "The file is not UTF-8, and was read as cp1252 (Western European). "
                    f"If that is wrong, use {option('encoding')}."
                )
                findings.append(Finding("encoding", message))
        try:
            yield decoder.decode(chunk).removeprefix("\ufeff").encode() if decoder else chunk
        except UnicodeError as error:
            raise InputError(
                f"The file is not all {name} text ({error}). "
                f"Name its encoding with {option('encoding')}, or save it again as UTF-8."
            ) from None


def _encoding_of(lines: bytes) -> str:
    from charset_normalizer import from_bytes

    # A table is not prose, so none of it is sampled for how tidy it looks. In UTF-16 a line
    # feed has two bytes, of which a line of bytes may end with the first.
    whole = lines[:-1] if len(lines) % 2 and lines.endswith(b"\n") else lines
    matches = from_bytes(whole, steps=1, chunk_size=1, threshold=math.inf, cp_isolation=_ENCODINGS)
    return matches[0].encoding if matches else "utf_8"
