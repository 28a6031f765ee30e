"""Brings a run file of an earlier format up to the current one. No other module reads an earlier format.

A writer migrates the file itself, in its first transaction. A reader migrates a temporary copy, so that reading never
changes a file.
"""

import json
import sqlite3
import weakref
from contextlib import closing
from pathlib import Path
from shutil import rmtree
from tempfile import mkdtemp

from misstep.store import checksums
from misstep.store.cross_checks import disagreeing
from misstep.store.opening import format_of, refuse_broken, store_errors
from misstep.store.schema import ADDED_TABLES, FORMAT_VERSION, TABLES
from misstep.store.trials import trial_of, walk_digest

_CACHE_WRITES = """
INSERT OR IGNORE INTO call_details SELECT episode, step, number, json_object('cache_write_tokens', tokens) FROM (
    SELECT episode, step, number, CASE WHEN typeof(raw) = 'text' AND json_valid(raw)
    THEN json_extract(raw, '$.usage.cache_write_tokens') END AS tokens
    FROM calls WHERE instr(raw, 'cache_write_tokens')
) WHERE tokens > 0
"""
_WITHOUT_ORIGIN = """
SELECT key, moves, body, fields FROM episodes JOIN episode_fields ON episode_fields.episode = key
LEFT JOIN scenes ON scenes.episode = key WHERE key NOT IN (SELECT episode FROM origins)
"""


def prepare_to_write(connection: sqlite3.Connection, path: Path) -> None:
    """Migrates the file and starts keeping its checksums. In the caller's transaction, so it happens whole or not."""
    version = format_of(connection)
    for later in range(version + 1, FORMAT_VERSION + 1):
        for table in ADDED_TABLES[later]:
            connection.execute(f"CREATE TABLE {table}")
    if version == 1:  # it has no checksums, so its moves are played again and compared with its scores
        refuse_broken(disagreeing(connection), path)
        checksums.seal(connection, TABLES)
    checksums.keep(connection, TABLES)
    if version < FORMAT_VERSION:
        fill_in(connection)
        connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def fill_in(connection: sqlite3.Connection) -> None:
    """Writes down what earlier formats left to be inferred. It changes nothing in records of the current format."""
    _mark_conditions(connection)
    connection.execute(_CACHE_WRITES)  # format 1 had them only in the provider's message
    for key, moves, scenes, fields in connection.execute(_WITHOUT_ORIGIN).fetchall():
        origin = trial_of(json.loads(fields)), walk_digest(moves, scenes, fields)
        connection.execute("INSERT INTO origins VALUES (?, NULL, ?, ?)", (key, *origin))


def _mark_conditions(connection: sqlite3.Connection) -> None:
    """Format 1 always carried reasoning, and did not mark a study's reference: beside models, plain `frontier`."""
    records = connection.execute("SELECT key, agent, columns, factors FROM conditions").fetchall()
    [(studied,)] = connection.execute("SELECT count(json_extract(details, '$.study')) FROM invocations")
    has_reference = bool(studied) and any(factors for *_, factors in records)
    for key, agent, text, factors in records:
        columns = json.loads(text)
        columns.setdefault("reference", has_reference and agent == "frontier" and columns["assist"] == "none")
        columns.setdefault("carry_reasoning", True if factors else None)
        if columns != json.loads(text):
            connection.execute("UPDATE conditions SET columns = ? WHERE key = ?", (json.dumps(columns), key))


class MigratedCopy:
    """A temporary copy of an old run file in the current format. It is deleted along with this object."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._copies: dict[tuple[int, int], Path] = {}

    def file_for(self, connection: sqlite3.Connection) -> Path | None:
        """The file to read in place of the connection's. None if that has the current format."""
        if format_of(connection) == FORMAT_VERSION:
            return None
        status = self._path.stat()
        if (state := (status.st_mtime_ns, status.st_size)) not in self._copies:  # an earlier release can be writing
            self._copies[state] = self._copy(connection)
        return self._copies[state]

    def _copy(self, source: sqlite3.Connection) -> Path:
        folder = mkdtemp(prefix="misstep-")
        weakref.finalize(self, rmtree, folder, ignore_errors=True)
        file = Path(folder, "run.db")
        with store_errors(self._path), closing(sqlite3.connect(file)) as copy:
            copy.execute("PRAGMA synchronous = OFF")
            source.backup(copy)
            with copy:
                copy.execute("BEGIN")
                prepare_to_write(copy, self._path)
        return file
