"""The run file's format, and how one is opened."""

import json
import sqlite3
from collections.abc import Mapping
from typing import Any

from misstep.store import checksums

FORMAT_VERSION = 3
SCORER_VERSION = 3  # raise it when scores or their fields change: stored scores of another version are derived again
NOT_A_PROBE = -1
APPLICATION_ID = 0x4D535450  # "MSTP"
encode = json.JSONEncoder(separators=(",", ":")).encode

_FIRST_TABLES = """
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE invocations (key INTEGER PRIMARY KEY, started TEXT NOT NULL, details TEXT NOT NULL);
CREATE TABLE worlds (
    key INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, hash TEXT NOT NULL, columns TEXT NOT NULL, body TEXT NOT NULL
);
CREATE TABLE conditions (
    key INTEGER PRIMARY KEY, agent TEXT NOT NULL, identity TEXT NOT NULL, columns TEXT NOT NULL,
    factors TEXT, notes TEXT NOT NULL DEFAULT '{}'
);
CREATE TABLE episodes (
    key INTEGER PRIMARY KEY,
    probe INTEGER NOT NULL, world INTEGER NOT NULL REFERENCES worlds, repeat INTEGER NOT NULL,
    condition INTEGER NOT NULL REFERENCES conditions,
    budget INTEGER NOT NULL, ending TEXT NOT NULL, scorer INTEGER, moves TEXT NOT NULL, movers TEXT NOT NULL,
    scores TEXT,
    UNIQUE (probe, world, repeat, condition)
);
CREATE TABLE calls (
    episode INTEGER NOT NULL REFERENCES episodes, step INTEGER NOT NULL, number INTEGER NOT NULL,
    purpose TEXT NOT NULL, cut_off INTEGER NOT NULL,
    input_tokens INTEGER, output_tokens INTEGER, cached_tokens INTEGER, cost REAL, dropped TEXT NOT NULL,
    prompt TEXT NOT NULL, text TEXT NOT NULL, thinking TEXT NOT NULL, raw TEXT NOT NULL,
    UNIQUE (episode, step, number)
);
"""
# The tables that each format added. A file's definitions are compared with these, so they never change.
ADDED_TABLES = {
    1: tuple(table.strip().removeprefix("CREATE TABLE ") for table in _FIRST_TABLES.split(";")[:-1]),
    2: (
        "scenes (episode INTEGER NOT NULL, first INTEGER NOT NULL, body BLOB NOT NULL, UNIQUE (episode, first))",
        "episode_fields (episode INTEGER PRIMARY KEY, fields TEXT NOT NULL)",
        """call_details (
    episode INTEGER NOT NULL, step INTEGER NOT NULL, number INTEGER NOT NULL, details TEXT NOT NULL,
    UNIQUE (episode, step, number)
)""",
        # Calls that were paid for, and are part of no episode.
        """discarded_calls (
    condition INTEGER NOT NULL, reason TEXT NOT NULL, input_tokens INTEGER, output_tokens INTEGER,
    cached_tokens INTEGER, cache_write_tokens INTEGER, cost REAL, text TEXT NOT NULL
)""",
        checksums.TABLE,
    ),
    3: (
        "logs (episode INTEGER PRIMARY KEY, body BLOB NOT NULL)",
        "origins (episode INTEGER PRIMARY KEY, file TEXT, trial TEXT, digest TEXT NOT NULL)",
        "plans (key INTEGER PRIMARY KEY REFERENCES conditions, worlds TEXT NOT NULL)",
        """unread (
    key INTEGER PRIMARY KEY, file TEXT, place TEXT NOT NULL, cause TEXT NOT NULL, condition INTEGER, world INTEGER
)""",
    ),
}
TABLES = tuple(table.split()[0] for added in ADDED_TABLES.values() for table in added if table != checksums.TABLE)
EPISODE_PARTS = ("calls", "call_details", "scenes", "episode_fields", "logs", "origins")  # these belong to an episode


def table_definitions(connection: sqlite3.Connection) -> dict[str, str]:
    return dict(connection.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'").fetchall())


def create_tables(connection: sqlite3.Connection, version: int = FORMAT_VERSION) -> None:
    tables = "".join(f"CREATE TABLE {table};" for number in range(1, version + 1) for table in ADDED_TABLES[number])
    marks = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {version};"
    connection.executescript(f"BEGIN EXCLUSIVE; {marks} {tables} COMMIT;")


def select(connection: sqlite3.Connection, table: str, **equal: Any) -> list[dict[str, Any]]:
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
