"""The records in one file of a log, whether it is JSON, a table, a transcript or an archive."""

import re
from collections.abc import Iterator
from itertools import chain, islice

from misstep.io import kinds
from misstep.io.csv_text import as_table
from misstep.io.json_stream import BadRecord, Record, records, single_object
from misstep.io.lines import KEEP_BAD_BYTES, PathLike, decoded_lines, file_name, read_lines
from misstep.io.parquet import parquet_records
from misstep.logs import step_table
from misstep.logs.fields import Fields, advice
from misstep.logs.inspect_archive import inspect_samples
from misstep.logs.transcript import is_transcript, transcript_episodes
from misstep.logs.unread import NotALogError, not_a_log

_HEAD_LINES = 300  # of text that is not JSON, among which a transcript's first actions must stand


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
    table, _ = as_table(
        decoded_lines(chain(head, lines), name), name, lambda header: step_table.is_header(header, fields)
    )
    if table is not None:
        return step_table.episodes(table, name, fields)
    if is_transcript("".join(head)):
        return (Record(1, episode) for episode in transcript_episodes(decoded_lines(chain(head, lines), name)))
    if head and re.search(r"(?i)\.[ct]sv(?:\.\w+)?$", name):
        columns = dict.fromkeys(column.strip(' "') for column in re.split(r"[,;\t]", head[0].strip()))
        raise NotALogError(name, f"a table of steps needs the columns 'action' and 'observation'.{advice(columns)}")
    return records(chain(head, lines), name)
