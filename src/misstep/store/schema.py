"""The tables of a run file, and small functions that read and write their records."""

import json
import sqlite3
from collections.abc import Mapping
from typing import Any

FORMAT_VERSION = 3
SCORER_VERSION = 3  # Raise it when a score is computed differently. Scores of another version are computed again.
NOT_A_PROBE = -1
APPLICATION_ID = 0x4D535450  # "MSTP"
encode = json.JSONEncoder(separators=(",", ":")).encode

# What each format added. A file's table definitions are compared with this text, so it must never change.
_FORMAT_1 = """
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
_FORMAT_2 = """
CREATE TABLE scenes (episode INTEGER NOT NULL, first INTEGER NOT NULL, body BLOB NOT NULL, UNIQUE (episode, first));
CREATE TABLE episode_fields (episode INTEGER PRIMARY KEY, fields TEXT NOT NULL);
CREATE TABLE call_details (
    episode INTEGER NOT NULL, step INTEGER NOT NULL, number INTEGER NOT NULL, details TEXT NOT NULL,
    UNIQUE (episode, step, number)
);
CREATE TABLE discarded_calls (
    condition INTEGER NOT NULL, reason TEXT NOT NULL, input_tokens INTEGER, output_tokens INTEGER,
    cached_tokens INTEGER, cache_write_tokens INTEGER, cost REAL, text TEXT NOT NULL
);
CREATE TABLE checksums (owner TEXT NOT NULL, key INTEGER NOT NULL, total INTEGER NOT NULL, UNIQUE (owner, key));
"""
_FORMAT_3 = """
CREATE TABLE logs (episode INTEGER PRIMARY KEY, body BLOB NOT NULL);
CREATE TABLE origins (episode INTEGER PRIMARY KEY, file TEXT, trial TEXT, digest TEXT NOT NULL);
CREATE TABLE plans (key INTEGER PRIMARY KEY REFERENCES conditions, worlds TEXT NOT NULL);
CREATE TABLE unread (
    key INTEGER PRIMARY KEY, file TEXT, place TEXT NOT NULL, cause TEXT NOT NULL, condition INTEGER, world INTEGER
);
"""
EPISODE_PARTS = ("calls", "call_details", "scenes", "episode_fields", "logs", "origins")  # keyed by episode


def tables_of_format(version: int = FORMAT_VERSION) -> dict[str, str]:
    """Returns the statement that creates each table, by the table's name."""
    script = "".join((_FORMAT_1, _FORMAT_2, _FORMAT_3)[:version])
    return {statement.split()[2]: statement.strip() for statement in script.split(";")[:-1]}


TABLES = tuple(name for name in tables_of_format() if name != "checksums")  # the tables that checksums cover


def create_tables(connection: sqlite3.Connection) -> None:
    marks = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION}"
    connection.executescript(f"BEGIN EXCLUSIVE; {marks}; {';'.join(tables_of_format().values())}; COMMIT;")


def select(connection: sqlite3.Connection, table: str, **equal: Any) -> list[dict[str, Any]]:
    """Returns the whole records that have these values, in the order in which they were written."""
    wanted = " AND ".join(f"{name} = :{name}" for name in equal) or "1"
    cursor = connection.execute(f"SELECT * FROM {table} WHERE {wanted} ORDER BY rowid", equal)
    return [dict(zip((name for name, *_ in cursor.description), values, strict=True)) for values in cursor.fetchall()]


def insert(connection: sqlite3.Connection, table: str, record: Mapping[str, Any]) -> int:
    """Adds a record to a table, and returns its key."""
    query = f"INSERT INTO {table} ({', '.join(record)}) VALUES ({', '.join('?' * len(record))})"
    return connection.execute(query, tuple(record.values())).lastrowid or 0


def delete_episode(connection: sqlite3.Connection, key: int) -> None:
    for table in EPISODE_PARTS:
        connection.execute(f"DELETE FROM {table} WHERE episode = ?", (key,))
    connection.execute("DELETE FROM episodes WHERE key = ?", (key,))


def update(connection: sqlite3.Connection, table: str, key: int, **values: Any) -> None:
    assignments = ", ".join(f"{name} = ?" for name in values)
    connection.execute(f"UPDATE {table} SET {assignments} WHERE rowid = ?", (*values.values(), key))


def column(connection: sqlite3.Connection, query: str, *parameters: Any) -> list[Any]:
    """Runs a query that selects one column, and returns its values."""
    return [value for (value,) in connection.execute(query, parameters).fetchall()]


def read_settings(connection: sqlite3.Connection) -> dict[str, Any]:
    return {name: json.loads(value) for name, value in connection.execute("SELECT * FROM settings").fetchall()}
