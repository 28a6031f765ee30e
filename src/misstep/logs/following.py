"""The records of a log that is still growing."""

import logging
import os
import time
from collections.abc import Iterator
from pathlib import Path

from misstep import limits
from misstep.errors import InputError
from misstep.io.json_stream import BadRecord, Record, opens_a_document, records
from misstep.io.lines import KEEP_BAD_BYTES, STANDARD_INPUT, is_plain_text, read_lines
from misstep.logs.sources import Source

_POLL_SECONDS = 0.2
_log = logging.getLogger("misstep")


def followed_records(source: Source) -> Iterator[Record | BadRecord]:
    """The records so far and then each new one, until Ctrl-C or the end of a pipe."""
    path = source.files[0]
    is_pipe = path == STANDARD_INPUT or not Path(path).is_file()
    lines = read_lines(path, KEEP_BAD_BYTES) if is_pipe else _growing_lines(Path(path))
    try:
        yield from records(lines, source.name, lines_only=not is_pipe)
    except KeyboardInterrupt:
        return


def _growing_lines(path: Path) -> Iterator[str]:
    while True:
        with path.open("rb") as file:
            if not is_plain_text(file):
                raise InputError(f"{path}: only plain UTF-8 text can be followed. Leave out --follow.")
            line, is_first = bytearray(), True
            while True:
                line += file.readline(limits.MAX_LINE_CHARS + 1 - len(line))
                if line.endswith(b"\n"):
                    text = line.decode(errors=KEEP_BAD_BYTES)
                    if is_first and opens_a_document(text) and text.rstrip().endswith(("{", "[")):
                        raise InputError(
                            f"{path}: only a log with one record a line can be followed. Leave out --follow."
                        )
                    yield text
                    line, is_first = bytearray(), False
                elif len(line) > limits.MAX_LINE_CHARS:
                    raise InputError(f"{path}: a line is longer than the limit of {limits.MAX_LINE_CHARS:,}.")
                elif _was_replaced(path, file.fileno(), file.tell()):
                    _log.warning("%s was replaced or emptied. Following it from its start.", path)
                    break
                else:
                    time.sleep(_POLL_SECONDS)


def _was_replaced(path: Path, descriptor: int, position: int) -> bool:
    try:
        now = path.stat()
    except FileNotFoundError:
        return False
    return now.st_size < position or not os.path.samestat(now, os.fstat(descriptor))
