"""Opens a run file for a change that no plan asks for: scored episodes, a merge, a new name or a drop."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from misstep.store.damage import check_whole
from misstep.store.lock import sole_writer
from misstep.store.migrations import prepare_to_write
from misstep.store.schema import EPISODE_PARTS, connect, store_errors

Record = dict[str, Any]
encode = json.JSONEncoder(separators=(",", ":")).encode


@contextmanager
def editing(path: Path, create: bool = False) -> Iterator[sqlite3.Connection]:
    """One transaction. If it fails, the file is as it was, or is not made."""
    if not create:
        connect(path).close()  # before the lock makes a folder for it
    with sole_writer(path):
        new = not path.exists()
        try:
            with closing(connect(path, create)) as connection:
                check_whole(connection, path)
                with store_errors(path), connection:
                    connection.execute("BEGIN EXCLUSIVE")
                    prepare_to_write(connection, path)
                    yield connection
        except BaseException:
            if new:
                path.unlink(missing_ok=True)
            raise


def select(connection: sqlite3.Connection, table: str, **equal: Any) -> list[Record]:
    """Whole records, in the order in which they were written."""
    wanted = " AND ".join(f"{column} = :{column}" for column in equal) or "1"
    cursor = connection.execute(f"SELECT * FROM {table} WHERE {wanted} ORDER BY rowid", equal)
    return [dict(zip((name for name, *_ in cursor.description), values, strict=True)) for values in cursor.fetchall()]


def insert(connection: sqlite3.Connection, table: str, record: Mapping[str, Any]) -> int:
    """Gives the new record's key."""
    query = f"INSERT INTO {table} ({', '.join(record)}) VALUES ({', '.join('?' * len(record))})"
    return connection.execute(query, tuple(record.values())).lastrowid or 0


def delete_episode(connection: sqlite3.Connection, key: int) -> None:
    for table in EPISODE_PARTS:
        connection.execute(f"DELETE FROM {table} WHERE episode = ?", (key,))
    connection.execute("DELETE FROM episodes WHERE key = ?", (key,))
