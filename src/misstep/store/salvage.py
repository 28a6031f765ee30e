"""Copies the undamaged episodes of a damaged run file into a new one."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from misstep.errors import InputError
from misstep.io.writing import replacing
from misstep.store import damage
from misstep.store.migrations import fill_in
from misstep.store.opening import Damaged, check_is_database, connect, open_database, store_errors
from misstep.store.schema import EPISODE_PARTS, TABLES, create_tables

_MOST_MISSES = 5000  # consecutive unreadable row numbers, which is more than several pages hold
_UNREADABLE = (sqlite3.DatabaseError, UnicodeDecodeError, MemoryError)  # a garbled length can ask for any amount


class Salvaged(NamedTuple):
    """Counts of episodes and answers to probes. `left_out` cannot include those of which no trace is left."""

    saved: int
    left_out: int
    replayed: int  # how many of the saved had no checksum, and were checked by playing their moves again


def salvage(path: Path, out: Path) -> Salvaged:
    if out.exists():
        raise InputError(f"{out} exists already. Name a new file.")
    with suppress(Damaged):
        connect(path).close()  # refuses a file of another kind, or of a later format
    check_is_database(path)
    with replacing(out) as draft, store_errors(out), closing(sqlite3.connect(draft)) as copy:
        create_tables(copy)
        with closing(open_database(path)) as source, copy:
            _copy_what_can_be_read(source, copy)
        with copy:
            # A damaged file can lack checksums. Records that have none are checked against each other.
            unmatched = damage.wrong_checksums(copy, TABLES)
            unsealed = unmatched - set(copy.execute("SELECT owner, key FROM checksums"))
            broken = (unmatched - unsealed) | damage.disagreeing(copy, unsealed)
            known = {key for (key,) in copy.execute("SELECT key FROM episodes")}
            known |= {key for table, key in broken if table == "episodes"}
            _remove(copy, broken)
            saved = set(copy.execute("SELECT 'episodes', key FROM episodes"))
            if not saved or not copy.execute("SELECT 1 FROM settings").fetchall():
                raise InputError(f"{path}: no episode in it is whole, along with its world and the run's settings.")
            fill_in(copy)
            damage.reset_checksums(copy, TABLES)
    return Salvaged(len(saved), len(known) - len(saved), len(saved & unsealed))


def _copy_what_can_be_read(source: sqlite3.Connection, copy: sqlite3.Connection) -> None:
    try:
        source.execute("PRAGMA writable_schema = ON")  # SQLite then opens a file that is shorter than it says
        source.execute("PRAGMA query_only = ON")
        names = {name for (name,) in source.execute("SELECT name FROM sqlite_master")}
    except _UNREADABLE:
        return
    for table in names & {*TABLES, "checksums"}:
        width = len(damage.columns_of(copy, table))
        for record in _readable_records(source, table):
            with suppress(sqlite3.IntegrityError, sqlite3.ProgrammingError):
                copy.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * width)})", record)


def _readable_records(source: sqlite3.Connection, table: str) -> Iterator[list[Any]]:
    """Yields a table's readable records. Each is fetched by its number, since a scan ends at the first bad page."""
    asked, misses = 1, 0
    while True:
        try:
            found = source.execute(f"SELECT rowid, * FROM {table} WHERE rowid >= ? LIMIT 1", (asked,)).fetchone()
        except _UNREADABLE:
            found = (0,)
        if found is None:
            return
        number, *record = found
        if number == asked or (misses > _MOST_MISSES and number > asked):  # a long gap is left by `drop`
            yield record
            asked, misses = number + 1, 0
        elif misses > _MOST_MISSES:
            return
        else:
            asked, misses = asked + 1, misses + 1


def _remove(copy: sqlite3.Connection, broken: set[damage.Owner]) -> None:
    for table, key in broken:
        if table in TABLES:
            keyed = "key" in damage.columns_of(copy, table)
            copy.execute(f"DELETE FROM {table} WHERE {'key = ?' if keyed else '? = 0'}", (key,))
    for table, column, owner in (
        ("episodes", "world", "worlds"),
        ("episodes", "condition", "conditions"),
        ("discarded_calls", "condition", "conditions"),
        ("plans", "key", "conditions"),
        *((part, "episode", "episodes") for part in EPISODE_PARTS),
    ):
        copy.execute(f"DELETE FROM {table} WHERE {column} NOT IN (SELECT key FROM {owner})")
    for column in ("condition", "world"):
        copy.execute(f"UPDATE unread SET {column} = NULL WHERE {column} NOT IN (SELECT key FROM {column}s)")
