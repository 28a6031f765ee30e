"""Turns a file into lines of text. This is the one place that knows of compression and encodings."""

import io
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any

from misstep import limits
from misstep.errors import InputError

PathLike = str | os.PathLike[str]
STANDARD_INPUT = "-"
KEEP_BAD_BYTES = "surrogateescape"  # with this, bytes that are not UTF-8 spoil only the record that holds them
NOT_UTF_8 = "this is not UTF-8 text. Save it as UTF-8."
_BAD_BYTE = re.compile("[\udc80-\udcff]")
PIECE = 2**22  # the characters held in memory before a text is known to be within its size limit
SIGNATURES = {
    b"SQLite format 3\0": "a run file",
    b"\x89PNG": "a PNG image",
    b"%PDF": "a PDF file",
    b"\xff\xd8\xff": "a JPEG image",
    b"PAR1": "a Parquet table",
    b"PK\3\4": "a zip archive",
}


def signature_kind(start: bytes) -> str | None:
    """The binary format of a file that starts with these bytes, if it is a known one."""
    return next((kind for signature, kind in SIGNATURES.items() if start.startswith(signature)), None)


def file_name(path: PathLike) -> str:
    return "standard input" if path == STANDARD_INPUT else os.fspath(path)


@contextmanager
def at(place: str) -> Iterator[None]:
    """Prefixes the message of any InputError raised in the block with `place`, such as a file and a line."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def read_lines(path: PathLike, errors: str = "strict") -> Iterator[str]:
    """Streams a file's lines, each ending in a plain newline if it had any line ending.

    Compression and the encoding are detected from the content. `-` is standard input. With `KEEP_BAD_BYTES`, the
    caller must refuse any text that `has_bad_bytes`.
    """
    name = file_name(path)
    try:
        with ExitStack() as stack:
            if path == STANDARD_INPUT:
                yield from stream_lines(sys.stdin.buffer, name, errors)
                return
            file = stack.enter_context(Path(path).open("rb"))
            # Hide the name from xopen, which would trust the ".gz" of a file that a browser has already unpacked.
            unnamed = stack.enter_context(open(file.fileno(), "rb", closefd=False))
            yield from stream_lines(unnamed, name, errors, os.fstat(file.fileno()).st_size)
    except OSError as error:
        raise InputError(f"{name}: cannot be read: {error.strerror or error}.") from None


def stream_lines(stream: Any, name: str, errors: str = "strict", stored_size: int = 0) -> Iterator[str]:
    """The lines of a binary stream, which is left open. `stored_size` is its size when compressed, if known."""
    from xopen import xopen

    most = limits.MAX_FILE_BYTES
    if stored_size:
        most = min(most, max(limits.MAX_DOCUMENT_CHARS, stored_size * limits.MAX_EXPANSION))
    packed = stream if hasattr(stream, "peek") else io.BufferedReader(stream)
    binary: Any = xopen(packed, "rb", threads=0)
    number = size = blanks = 0
    text = None
    try:
        if errors == "strict" and (kind := signature_kind(binary.peek(16))):
            raise InputError(f"{name} is {kind}, and not a text file.")
        text = io.TextIOWrapper(binary, json.detect_encoding(binary.peek(4)[:4]), errors)
        while line := text.readline(PIECE):
            number += 1
            if not line.endswith("\n") or len(line) > limits.MAX_LINE_CHARS:
                too_long = f"{name}, line {number}: longer than the limit of {limits.MAX_LINE_CHARS:,}."
                line = _joined(_rest_of_line(line, text), limits.MAX_LINE_CHARS, too_long)
            size += len(line)
            if size > most:
                raise InputError(f"{name}: its text is larger than the limit of {most:,} bytes. Split it.")
            blanks = blanks + 1 if line.isspace() else 0
            if blanks > limits.MAX_BLANK_LINES:
                raise InputError(f"{name}, line {number}: over {limits.MAX_BLANK_LINES:,} blank lines in a row.")
            yield line
    except UnicodeError:
        raise InputError(f"{_after(name, number)}: {NOT_UTF_8}") from None
    except Exception as error:  # each decompressor has errors of its own
        if binary is packed or isinstance(error, InputError | MemoryError):
            raise
        cause = "the compressed data is cut off or damaged. Copy it again."
        raise InputError(f"{_after(name, number)}: {cause}") from None
    finally:
        if text is not None and not text.closed:
            text.detach()  # or it would close standard input


def has_bad_bytes(text: str) -> bool:
    return not text.isascii() and bool(_BAD_BYTE.search(text))


def decoded_lines(lines: Iterable[str], name: str) -> Iterator[str]:
    for number, line in enumerate(lines, 1):
        if has_bad_bytes(line):
            raise InputError(f"{name}, line {number}: {NOT_UTF_8}")
        yield line


def _after(name: str, line: int) -> str:
    return f"{name}, after line {line}" if line else name


def is_plain_text(file: io.BufferedReader) -> bool:
    """Whether the file's bytes are UTF-8 as they stand, with no compression."""
    from xopen import xopen

    start = file.peek(8)[:8]
    stream = io.BufferedReader(io.BytesIO(start))
    return xopen(stream, "rb", threads=0) is stream and json.detect_encoding(start).startswith("utf-8")


def head_of(path: Path, size: int = 2**16) -> str:
    """Roughly the first `size` characters of a file, after decompression."""
    head = io.StringIO()
    for line in read_lines(path.absolute(), KEEP_BAD_BYTES):
        head.write(line[:size])
        if head.tell() >= size:
            break
    return head.getvalue()


def _rest_of_line(piece: str, text: IO[str]) -> Iterator[str]:
    while piece:
        yield piece
        piece = text.readline(PIECE) if len(piece) == PIECE and not piece.endswith("\n") else ""


def join_lines(lines: Iterable[str], name: str) -> str:
    """Joins lines into one text, and refuses a text that is over the size limit for one document."""
    limit = limits.MAX_DOCUMENT_CHARS
    return _joined(lines, limit, f"{name}: larger than the limit of {limit:,} for one document.")


def _joined(pieces: Iterable[str], limit: int, too_large: str) -> str:
    """Joins the pieces. A large text is gathered in a temporary file, so that refusing it takes little memory."""
    held: list[str] = []
    size = spilled = 0
    with ExitStack() as stack:
        disk = None
        for piece in pieces:
            size += len(piece)
            if size > limit:
                raise InputError(too_large)
            held.append(piece)
            if size - spilled > PIECE or len(held) > 2**18:
                from tempfile import TemporaryFile

                disk = disk or stack.enter_context(TemporaryFile())
                disk.write("".join(held).encode(errors="surrogatepass"))
                held, spilled = [], size
        if disk is None:
            return "".join(held)
        disk.seek(0)
        return "".join(chain([disk.read().decode(errors="surrogatepass")], held))


def read_text(path: PathLike) -> str:
    return join_lines(read_lines(path), file_name(path))
