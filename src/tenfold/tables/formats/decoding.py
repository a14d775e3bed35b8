"""From a text file's bytes to blocks of whole lines in UTF-8."""

import codecs
import math
from collections.abc import Iterator
from io import BufferedIOBase

from charset_normalizer import from_bytes

from tenfold.results.finding import Finding
from tenfold.runtime.errors import InputError
from tenfold.tables.limits import MAX_LINE_BYTES

BLOCK_BYTES = 8 * 2**20
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_NOT_TEXT = (
    "The file is not a table in CSV, Excel or Parquet form, or its encoding is not UTF-8, UTF-16 "
    "or cp1252. If it is text, name the encoding, as in --encoding utf-16-le or --encoding cp1250."
)


def line_blocks(
    stream: BufferedIOBase, encoding: str | None, findings: list[Finding]
) -> Iterator[bytes]:
    """Yield the text in blocks, without a byte-order mark, every line ending in a line feed."""
    rest, first = b"", True
    for chunk in _utf8_chunks(stream, encoding, findings):
        text = chunk.removeprefix(codecs.BOM_UTF8) if first else chunk
        if b"\0" in text:
            raise InputError(f"Found a NUL byte, which text never holds. {_NOT_TEXT}")
        # A carriage return at the very end may be half of a line end.
        cut = text.rfind(b"\n") + 1 or text.rfind(b"\r", 0, -1) + 1
        if cut:
            yield _with_line_feeds(rest + memoryview(text)[:cut])
        rest, first = text[cut:] if cut else rest + text, False
        if len(rest) > MAX_LINE_BYTES:
            raise InputError(
                f"A line is longer than the limit of {MAX_LINE_BYTES // 2**20} MB. "
                "Check that the file is a table, with one row on each line."
            )


def _with_line_feeds(text: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


def _utf8_chunks(
    stream: BufferedIOBase, encoding: str | None, findings: list[Finding]
) -> Iterator[bytes]:
    """Yield the text in pieces, with a line end added if the last line has none."""
    decoder = codecs.getincrementaldecoder(encoding)() if encoding else None
    following = stream.read(BLOCK_BYTES)
    while chunk := following:
        following = stream.read(BLOCK_BYTES)
        # ASCII reads the same in every candidate, so only other text can tell them apart.
        if decoder is None and not chunk.isascii():
            encoding = _detect(_whole_lines(chunk) if following else chunk)
            decoder = codecs.getincrementaldecoder(encoding)()
            if encoding == "cp1252":
                message = "The file is not UTF-8, and was read as cp1252 (Western European). "
                findings.append(Finding("encoding", f"{message}If that is wrong, use --encoding."))
        if decoder is not None:
            try:
                chunk = decoder.decode(chunk, final=not following).encode()
            except UnicodeError as error:
                raise InputError(
                    f"The file is not all {encoding} text ({error}). "
                    "Name its encoding with --encoding, or save it again as UTF-8."
                ) from None
        yield chunk if following or chunk.endswith(b"\n") else chunk + b"\n"


def _whole_lines(chunk: bytes) -> bytes:
    """Cut at a line end, at the even length that UTF-16 needs."""
    end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))
    return chunk[: end + end % 2] if end > 0 and not chunk[:end].isascii() else chunk


def _detect(sample: bytes) -> str:
    # Tables are not prose, so the library's ranking by how tidy the text looks is switched off.
    matches = from_bytes(
        sample, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    possible = [name for match in matches for name in match.could_be_from_charset]
    if not possible:
        raise InputError(_NOT_TEXT)
    return min(possible, key=_ENCODINGS.index)
