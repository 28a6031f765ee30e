"""Keeps a checksum for each episode, world and condition, because SQLite does not notice a changed value.

Triggers update the checksums on every write. Each checksum is a sum over records, so a missing record is noticed, and a
later write does not hide earlier damage.
"""

import sqlite3
import zlib
from collections import Counter
from collections.abc import Iterable

Owner = tuple[str, int]  # What a checksum covers: a table and a key in it, or 0 for a table that has no keys.


def keep(connection: sqlite3.Connection, tables: Iterable[str]) -> None:
    """Installs the triggers that update the checksums whenever this connection writes to these tables."""
    connection.create_function("checksum", -1, _checksum, deterministic=True)
    connection.execute("PRAGMA recursive_triggers = ON")  # otherwise REPLACE deletes without firing a trigger
    for table in tables:
        columns = columns_of(connection, table)
        add, remove = _change(table, columns, "NEW", "+"), _change(table, columns, "OLD", "-")
        for event, body in {"INSERT": add, "DELETE": remove, "UPDATE": remove + add}.items():
            connection.execute(
                f"CREATE TEMP TRIGGER IF NOT EXISTS {table}_{event} AFTER {event} ON main.{table} BEGIN {body} END"
            )


def seal(connection: sqlite3.Connection, tables: Iterable[str]) -> None:
    """Computes all checksums afresh from what the tables hold now."""
    connection.execute("DELETE FROM checksums")
    totals = _totals(connection, tables)
    connection.executemany("INSERT INTO checksums VALUES (?, ?, ?)", ((*owner, sum_) for owner, sum_ in totals.items()))


def mismatches(connection: sqlite3.Connection, tables: Iterable[str]) -> set[Owner]:
    totals = _totals(connection, tables)
    found = {
        (owner, key)
        for owner, key, total in connection.execute("SELECT * FROM checksums")
        if totals.pop((owner, key), 0) != total
    }
    return found | totals.keys()


def columns_of(connection: sqlite3.Connection, table: str) -> list[str]:
    return [name for _, name, *_ in connection.execute(f"PRAGMA table_info({table})")]


def _checksum(*values: object) -> int:
    return zlib.crc32(ascii(values).encode())  # not repr, which changes with the version of Unicode


def _owner(table: str, columns: list[str]) -> tuple[str, str | None]:
    """Returns the table whose checksum covers this table's records, and the column that holds the key."""
    return ("episodes", "episode") if "episode" in columns else (table, "key" if "key" in columns else None)


def _change(table: str, columns: list[str], record: str, sign: str) -> str:
    owner, key = _owner(table, columns)
    values = ", ".join(f"{record}.{column}" for column in columns)
    return (
        f"INSERT INTO checksums VALUES ('{owner}', {f'{record}.{key}' if key else 0}, {sign}checksum({values}))"
        " ON CONFLICT (owner, key) DO UPDATE SET total = total + excluded.total;"
    )


def _totals(connection: sqlite3.Connection, tables: Iterable[str]) -> Counter[Owner]:
    totals: Counter[Owner] = Counter()
    for table in tables:
        owner, column = _owner(table, columns_of(connection, table))
        for key, *values in connection.execute(f"SELECT {column or 0}, * FROM {table} NOT INDEXED"):
            totals[owner, key] += _checksum(*values)
    return totals
