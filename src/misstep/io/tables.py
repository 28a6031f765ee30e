"""Streams rows out as JSON Lines, CSV or Parquet."""

import csv
import json
from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from pathlib import Path
from typing import IO, Any

from misstep.errors import missing_extra
from misstep.io.text import printable, spreadsheet_safe

Rows = Iterable[Mapping[str, Any]]
_ROWS_IN_A_GROUP = 5000
_encode = json.JSONEncoder(separators=(",", ":")).encode


def write_json_lines(rows: Rows, stream: IO[str]) -> None:
    stream.writelines(_encode(row) + "\n" for row in rows)


def write_csv(rows: Rows, stream: IO[str]) -> None:
    """Writes the rows as CSV, with the columns of the first row."""
    writer = csv.writer(stream, lineterminator="\n")
    columns: list[str] = []
    for row in rows:
        if not columns:
            columns = list(row)
            writer.writerow(map(spreadsheet_safe, columns))
        writer.writerow([_cell(row.get(column)) for column in columns])


def _cell(value: object) -> object:
    return _encode(value) if isinstance(value, list | dict) else spreadsheet_safe(value)


def write_parquet(read_rows: Callable[[], Rows], sink: Path | IO[bytes]) -> None:
    """Writes the rows as Parquet. It reads them twice, because only the last row may show a column's type."""
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise missing_extra("frames", "Parquet") from None
    seen: dict[str, set[object]] = {}
    for row in read_rows():
        for column, value in row.items():
            seen.setdefault(column, set()).add(_kind(value))
    arrow_types: dict[frozenset[Any], Any] = {
        frozenset({bool}): pyarrow.bool_(),
        frozenset({int}): pyarrow.int64(),
        frozenset({float}): pyarrow.float64(),
        frozenset({int, float}): pyarrow.float64(),
        **{
            frozenset(kinds): pyarrow.list_(pyarrow.list_(pyarrow.int64())) for kinds in ({"cells"}, {"cells", "empty"})
        },
        **{frozenset(kinds): pyarrow.list_(pyarrow.string()) for kinds in ({"texts"}, {"texts", "empty"}, {"empty"})},
        frozenset(): pyarrow.null(),
    }
    kinds = {column: arrow_types.get(frozenset(types - {type(None)})) for column, types in seen.items()}
    schema = pyarrow.schema([(column, pyarrow.string() if kind is None else kind) for column, kind in kinds.items()])
    rows = iter(read_rows())
    with pyarrow.parquet.ParquetWriter(sink, schema) as writer:
        while group := list(islice(rows, _ROWS_IN_A_GROUP)):
            columns = {
                column: [_text(row.get(column)) if kind is None else row.get(column) for row in group]
                for column, kind in kinds.items()
            }
            writer.write_table(pyarrow.table(columns, schema))


def _kind(value: object) -> object:
    """Classifies a value, to choose its column's Parquet type. A kind without such a type is written as text."""
    if not isinstance(value, list):
        return "huge" if type(value) is int and not -(2**63) <= value < 2**63 else type(value)
    if all(item is None or (isinstance(item, str) and item == printable(item)) for item in value):
        return "texts" if value else "empty"
    return "cells" if all(type(item) is list and list(map(type, item)) == [int, int] for item in value) else list


def _text(value: object) -> bytes | None:
    if isinstance(value, list | dict):
        value = _encode(value)
    return None if value is None else str(value).encode(errors="backslashreplace")
