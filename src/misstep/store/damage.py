"""Finds out whether a run file still holds what was written to it."""

import sqlite3
from collections import Counter
from pathlib import Path

from misstep.io.text import count
from misstep.store import checksums
from misstep.store.schema import TABLES, Damaged, store_errors, table_definitions

_NOUNS = {"episodes": "episode", "worlds": "world", "conditions": "condition"}


def check_whole(connection: sqlite3.Connection, path: Path) -> None:
    """Raises `Damaged` unless SQLite's own structure is sound, and every checksum that the file has is right."""
    with store_errors(path), connection:
        connection.execute("BEGIN")
        [(verdict,)] = connection.execute("PRAGMA main.integrity_check(1)")
        [(page_size,)] = connection.execute("PRAGMA page_size")
        if verdict != "ok" or path.stat().st_size % page_size:
            raise Damaged(path, "it is cut short or garbled")
        if "checksums" in (present := table_definitions(connection)):
            refuse_broken(checksums.mismatches(connection, present.keys() & TABLES), path)


def refuse_broken(broken: set[checksums.Owner], path: Path) -> None:
    if broken:
        kinds = Counter(_NOUNS.get(table, "other record") for table, _ in broken)
        raise Damaged(path, f"{' and '.join(count(n, noun) for noun, n in sorted(kinds.items()))} failed the check")
