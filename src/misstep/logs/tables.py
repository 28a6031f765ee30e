"""The records of a file that goes with the logs, such as outcomes or references, in JSON, CSV or Parquet."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from misstep.errors import InputError
from misstep.io import kinds
from misstep.io.csv_text import as_table
from misstep.io.json_stream import json_records
from misstep.io.lines import PathLike, file_name, read_lines
from misstep.io.parquet import parquet_records
from misstep.logs.unread import other_kind
from misstep.logs.values import Json


def table_records(
    path: PathLike, is_header: Callable[[Sequence[str]], bool], what: str, columns: str
) -> Iterator[tuple[str, Json]]:
    """Each record with its place. `what` and `columns` say in messages what the file should hold."""
    name = file_name(path)
    if (kind := other_kind(Path(path))) not in (None, kinds.FINDINGS):
        raise InputError(f"{name} is {kind}. Give the {what} as JSON Lines, JSON, CSV or Parquet.")
    if kinds.binary_kind(path) == kinds.PARQUET:
        yield from ((f"{name}, row {number}", row) for number, row in enumerate(parquet_records(path), 1))
        return
    table, lines = as_table(read_lines(path), name, is_header)
    if table is not None:
        yield from ((f"{name}, line {row.line}", row.by_name) for row in table)
        return
    has_records = False
    try:
        for place, record in json_records(path, lines):
            if not isinstance(record, dict):
                raise InputError(f"{place}: this is not an object with {columns}.")
            has_records = True
            yield place, record
    except InputError as error:
        raise InputError(f"{error}" + f" If it is a table, name its columns {columns}." * (not has_records)) from None
