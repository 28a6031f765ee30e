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

from misstep.store import damage
from misstep.store.opening import format_of, refuse_broken, store_errors
from misstep.store.schema import FORMAT_VERSION, TABLES, tables_of_format, update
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
    """Migrates the file and starts updating its checksums. Call it in a transaction, so that it is all or nothing."""
    version = format_of(connection)
    for table, statement in tables_of_format().items():
        if table not in tables_of_format(version):
            connection.execute(statement)
    if version == 1:  # it has no checksums, so its moves are played again and compared with its scores
        refuse_broken(damage.disagreeing(connection), path)
        damage.reset_checksums(connection, TABLES)
    damage.keep_checksums(connection, TABLES)
    if version < FORMAT_VERSION:
        fill_in(connection)
        connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def fill_in(connection: sqlite3.Connection) -> None:
    """Stores the values that earlier formats left out. Records of the current format are not changed."""
    _mark_conditions(connection)
    connection.execute(_CACHE_WRITES)  # format 1 had them only in the provider's message
    for key, moves, scenes, fields in connection.execute(_WITHOUT_ORIGIN).fetchall():
        origin = trial_of(json.loads(fields)), walk_digest(moves, scenes, fields)
        connection.execute("INSERT INTO origins VALUES (?, NULL, ?, ?)", (key, *origin))


def _mark_conditions(connection: sqlite3.Connection) -> None:
    """Adds two columns. Format 1 always carried reasoning, and its studies used `frontier` as their reference."""
    records = connection.execute("SELECT key, agent, columns, factors FROM conditions").fetchall()
    [(studied,)] = connection.execute("SELECT count(json_extract(details, '$.study')) FROM invocations")
    has_reference = bool(studied) and any(factors for *_, factors in records)
    for key, agent, text, factors in records:
        columns = json.loads(text)
        columns.setdefault("reference", has_reference and agent == "frontier" and columns["assist"] == "none")
        columns.setdefault("carry_reasoning", True if factors else None)
        if columns != json.loads(text):
            update(connection, "conditions", key, columns=json.dumps(columns))


def migrated_copy(source: sqlite3.Connection, path: Path, owner: object) -> Path:
    """Returns a temporary copy of an old run file in the current format. It is deleted along with `owner`."""
    folder = mkdtemp(prefix="misstep-")
    weakref.finalize(owner, rmtree, folder, ignore_errors=True)
    with store_errors(path), closing(sqlite3.connect(file := Path(folder, "run.db"))) as copy, copy:
        copy.execute("PRAGMA synchronous = OFF")
        source.backup(copy)
        copy.execute("BEGIN")
        prepare_to_write(copy, path)
    return file
