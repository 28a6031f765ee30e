"""Splits one file of a log into records, whether it is JSON, a table, a transcript, an archive or still growing."""

import logging
import os
import re
import sys
import time
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from misstep import limits
from misstep.errors import InputError
from misstep.io import kinds
from misstep.io.csv_text import as_table
from misstep.io.json_stream import BadRecord, Record, opens_a_document, records, single_object
from misstep.io.lines import (
    KEEP_BAD_BYTES,
    STANDARD_INPUT,
    PathLike,
    decoded_lines,
    file_name,
    is_plain_text,
    read_lines,
    stream_lines,
)
from misstep.io.parquet import parquet_records
from misstep.logs import step_table
from misstep.logs.fields import Fields, advice
from misstep.logs.transcript import is_transcript, transcript_episodes
from misstep.logs.unread import NotALogError, not_a_log

_HEAD_LINES = 300  # of text that is not JSON, among which a transcript's first actions must stand
_SAMPLE = re.compile(r"samples/(.*)_epoch_(\d{1,9})(\.json|/sample\.json)", re.DOTALL)
_POLL_SECONDS = 0.2
_log = logging.getLogger("misstep")


def records_in(file: PathLike, fields: Fields) -> Iterator[Record | BadRecord]:
    name, kind = file_name(file), kinds.binary_kind(file)
    if kind == kinds.ZIP:
        yield from inspect_samples(file)
    elif kind == kinds.PARQUET:
        yield from (Record(number, row) for number, row in enumerate(parquet_records(file), 1))
    elif kind:
        raise NotALogError(name, not_a_log(kind))
    elif (record := single_object(file)) is not None:
        yield record
    else:
        yield from _in_text(read_lines(file, KEEP_BAD_BYTES), name, fields)


def _in_text(lines: Iterator[str], name: str, fields: Fields) -> Iterator[Record | BadRecord]:
    head = []
    for line in islice(lines, _HEAD_LINES):
        head.append(line)
        if len(head) == 1 and re.match(kinds.TAR_START, line):  # most lines of the logs in it would parse
            raise NotALogError(name, not_a_log(kinds.TAR))
        if len(head) < 10 and re.match(r'\s*(?:\{|\[\s*(?:[\[\]{"]|$))', line):
            return records(chain(head, lines), name)
    decoded = decoded_lines(chain(head, lines), name)
    table, _ = as_table(decoded, name, lambda header: step_table.is_header(header, fields))
    if table is not None:
        return step_table.episodes(table, name, fields)
    if is_transcript("".join(head)):
        return (Record(1, episode) for episode in transcript_episodes(decoded_lines(chain(head, lines), name)))
    if head and re.search(r"(?i)\.[ct]sv(?:\.\w+)?$", name):
        columns = dict.fromkeys(column.strip(' "') for column in re.split(r"[,;\t]", head[0].strip()))
        raise NotALogError(name, f"a table of steps needs the columns 'action' and 'observation'.{advice(columns)}")
    return records(chain(head, lines), name)


def inspect_samples(file: PathLike) -> Iterator[Record | BadRecord]:
    """The samples in Inspect's `.eval` log, which is a zip archive that Zstandard may have compressed."""
    if sys.version_info >= (3, 14):
        import zipfile

        from compression.zstd import ZstdError
    else:
        from backports.zstd import ZstdError, zipfile
    from zlib import error as ZlibError

    name = file_name(file)
    try:
        with zipfile.ZipFile(file) as archive:
            members = set(archive.namelist())  # a sample that was tried again is there twice, and the last counts
            if members.isdisjoint(("header.json", "_journal/start.json")):
                raise NotALogError(name, not_a_log(kinds.ZIP))
            yield Record(1, {"eval": {}, "plan": {}, "samples": []})
            samples = filter(None, map(_SAMPLE.fullmatch, members))
            for sample in sorted(samples, key=lambda sample: (int(sample[2]), sample[1].zfill(20))):
                if sample[3] != ".json":
                    raise InputError(
                        f"{name}: its samples are stored in chunks. Give the log from before that conversion."
                    )
                with archive.open(sample[0]) as member:
                    size = archive.getinfo(sample[0]).compress_size
                    yield from records(stream_lines(member, f"{name}, {sample[0]}", KEEP_BAD_BYTES, size), name)
    except (zipfile.BadZipFile, ZstdError, ZlibError, EOFError, OSError, RuntimeError):
        raise InputError(f"{name}: the archive is cut off or damaged. Copy it again.") from None


def followed_records(path: PathLike) -> Iterator[Record | BadRecord]:
    """Yields the records of a growing log so far, and then each new one, until Ctrl-C or the end of a pipe."""
    is_pipe = path == STANDARD_INPUT or not Path(path).is_file()
    lines = read_lines(path, KEEP_BAD_BYTES) if is_pipe else _growing_lines(Path(path))
    try:
        yield from records(lines, file_name(path), lines_only=not is_pipe)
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
