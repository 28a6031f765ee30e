"""Reads the rows of a Parquet file as JSON records."""

from collections.abc import Iterator
from typing import Any

from misstep.errors import InputError, missing_extra
from misstep.io.lines import PathLike, file_name

_ROWS_AT_ONCE = 16  # a row may be a whole episode


def parquet_records(path: PathLike) -> Iterator[dict[str, Any]]:
    try:
        import pyarrow
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise missing_extra("frames", f"{file_name(path)}: Parquet") from None
    try:
        with ParquetFile(path) as file:
            for batch in file.iter_batches(_ROWS_AT_ONCE):
                yield from map(_as_json, batch.to_pylist())
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{file_name(path)}: the Parquet file is cut off or damaged ({error}).") from None


def _as_json(value: Any) -> Any:
    """Drops the nulls with which Parquet fills missing fields, and turns types that JSON lacks into text."""
    if isinstance(value, dict):
        return {key: _as_json(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return list(map(_as_json, value))
    return value if isinstance(value, str | int | float | None) else str(value)
