"""Opens a run file, checks that it is one and is undamaged, and turns SQLite's errors into misstep's."""

import logging
import shlex
import sqlite3
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from misstep.errors import InputError, MisstepError
from misstep.io.kinds import RUN, kind_of
from misstep.io.text import count
from misstep.store import damage
from misstep.store.schema import APPLICATION_ID, FORMAT_VERSION, TABLES, create_tables, tables_of_format

_DISK_ERRORS = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_PERM", "SQLITE_BUSY")
_SECONDS_PER_TRY = 0.25  # SQLite's own wait cannot be interrupted
_SILENT_SECONDS = 2.0
_NOUNS = {"episodes": "episode", "worlds": "world", "conditions": "condition"}


class StoreError(MisstepError):
    """The run file could not be read or written."""


class Damaged(InputError):
    """The run file does not hold what misstep wrote to it."""

    def __init__(self, path: Path, cause: str) -> None:
        whole = path.with_name(f"{path.stem}-whole.db")
        super().__init__(
            f"{path} is damaged, or was changed by another program: {cause}. It was left as it is. If there is no good "
            f"copy, save the episodes that are whole with: misstep salvage {shlex.quote(str(path))} "
            f"--out {shlex.quote(str(whole))}"
        )


@contextmanager
def store_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:  # SQLite's own message quotes the damaged text
        raise Damaged(path, "its list of tables cannot be read") from None
    except sqlite3.DatabaseError as error:
        if type(error) not in (sqlite3.DatabaseError, sqlite3.OperationalError):
            raise
        if "user-defined function" in str(error):  # SQLite swallows a Ctrl-C that comes while it takes a checksum
            raise KeyboardInterrupt from None
        if not getattr(error, "sqlite_errorname", "").startswith(_DISK_ERRORS):
            raise Damaged(path, f"it is cut short or garbled ({str(error)[:60]})") from None
        raise StoreError(
            f"{path}: {error}. All that was stored is safe. If the disk is full, make room and repeat the command."
        ) from None


def open_database(path: Path, create: bool = False) -> sqlite3.Connection:
    """Opens the file without checking it. Readers open it for writing too, so that they can roll back after a crash.

    The journal stays in its default mode, because write-ahead logging fails on network file systems.
    """
    if path.is_dir() or not (create or path.exists()):
        raise InputError(f"{path}: {'it is a folder, not a run file' if path.is_dir() else 'no such run file'}.")
    address = f"{path.resolve().as_uri()}?mode={'rwc' if create else 'rw'}"
    with store_errors(path):
        return _WaitingConnection(address, str(path))


def connect(path: Path, create: bool = False) -> sqlite3.Connection:
    """Opens a run file of any format that this release reads. With `create`, a missing file is created."""
    connection = open_database(path, create)
    try:
        with store_errors(path):
            _check_format(connection, path, create)
    except BaseException as error:
        connection.close()
        if isinstance(error, Damaged):
            check_is_database(path)
        raise
    return connection


def check_is_database(path: Path) -> None:
    """Refuses a file of another kind. Close the database first, since closing any handle on it drops its locks."""
    if (kind := kind_of(path)) != RUN:
        raise InputError(f"{path} is not a run file{f', but {kind}' if kind else ''}. It was left as it is.") from None


def format_of(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _table_definitions(connection: sqlite3.Connection) -> dict[str, str]:
    return dict(connection.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'").fetchall())


def _check_format(connection: sqlite3.Connection, path: Path, create: bool) -> None:
    (application,) = connection.execute("PRAGMA application_id").fetchone()
    connection.execute("PRAGMA temp_store = MEMORY")
    if create and path.stat().st_size == 0:
        create_tables(connection)
        return
    with connection:
        connection.execute("BEGIN")  # a writer may upgrade it meanwhile
        version, tables = format_of(connection), _table_definitions(connection)
    if application != APPLICATION_ID and not tables.keys() >= tables_of_format(1).keys():
        found = "another program's database" if path.stat().st_size > 1 else "empty"
        raise InputError(f"{path} is not a run file, but {found}. It was left as it is.")
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format {version}, and this misstep reads up to {FORMAT_VERSION}. Upgrade it.")
    if application != APPLICATION_ID or version < 1 or not tables.items() >= tables_of_format(version).items():
        raise Damaged(path, "its tables are not those of its format")


class _WaitingConnection(sqlite3.Connection):
    """A connection that waits for as long as another program has the file locked, and tells the user so.

    Writes take their exclusive lock when they begin, so a statement that is tried again has not changed anything yet.
    """

    def __init__(self, address: str, name: str) -> None:
        super().__init__(address, timeout=_SECONDS_PER_TRY, check_same_thread=False, uri=True)
        self.name, self.isolation_level = name, "EXCLUSIVE"

    def execute(self, sql: str, parameters: Any = (), /) -> sqlite3.Cursor:
        started, said = time.monotonic(), False
        while True:
            try:
                cursor = super().execute(sql, parameters)
            except sqlite3.OperationalError as error:
                if getattr(error, "sqlite_errorcode", None) != sqlite3.SQLITE_BUSY:
                    raise
                if not said and (said := time.monotonic() - started > _SILENT_SECONDS):
                    logging.getLogger("misstep").warning(
                        f"waiting for {self.name}, which another program has locked. If a database browser, a sqlite3 "
                        "shell or a notebook has it open, end its query or close it. Nothing is lost meanwhile."
                    )
            else:
                if said:
                    logging.getLogger("misstep").info(f"{self.name} is free again.")
                return cursor


def check_for_damage(connection: sqlite3.Connection, path: Path) -> None:
    """Raises `Damaged` unless SQLite's own structure is sound and every checksum in the file matches."""
    with store_errors(path), connection:
        connection.execute("BEGIN")
        [(integrity,)] = connection.execute("PRAGMA main.integrity_check(1)")
        [(page_size,)] = connection.execute("PRAGMA page_size")
        if integrity != "ok" or path.stat().st_size % page_size:
            raise Damaged(path, "it is cut short or garbled")
        if "checksums" in (present := _table_definitions(connection)):
            refuse_broken(damage.wrong_checksums(connection, present.keys() & TABLES), path)


def refuse_broken(broken: set[damage.Owner], path: Path) -> None:
    if broken:
        kinds = Counter(_NOUNS.get(table, "other record") for table, _ in broken)
        raise Damaged(path, f"{' and '.join(count(n, noun) for noun, n in sorted(kinds.items()))} failed the check")
