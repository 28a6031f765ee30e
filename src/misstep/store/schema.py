"""The run file's format, and how one is opened."""

import shlex
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

from misstep.errors import InputError, MisstepError
from misstep.io.expecting import likely_kind, use_of
from misstep.io.kinds import RUN, kind_of
from misstep.store import checksums
from misstep.store.waiting import SECONDS_A_TRY, PatientConnection

FORMAT_VERSION = 3
SCORER_VERSION = 3  # raise it when scores or their fields change: stored scores of another version are derived again
NOT_A_PROBE = -1
_APPLICATION_ID = 0x4D535450  # "MSTP"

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
_FAULTS_OF_THE_DISK = (
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_BUSY,
)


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
        if getattr(error, "sqlite_errorcode", 0) % 256 not in _FAULTS_OF_THE_DISK:
            raise Damaged(path, f"it is cut short or garbled ({str(error)[:60]})") from None
        raise StoreError(
            f"{path}: {error}. All that was stored is safe. If the disk is full, make room and repeat the command."
        ) from None


def open_database(path: Path, create: bool = False) -> sqlite3.Connection:
    """Readers open it for writing too, since they may have to roll back after a crash.

    The journal stays in its default mode: write-ahead logging fails on network file systems.
    """
    if path.is_dir() or not (create or path.exists()):
        raise InputError(f"{path}: {'it is a folder, not a run file' if path.is_dir() else 'no such run file'}.")
    address = f"{path.resolve().as_uri()}?mode={'rwc' if create else 'rw'}"
    with store_errors(path):
        connection = sqlite3.connect(
            address,
            uri=True,
            timeout=SECONDS_A_TRY,
            isolation_level="EXCLUSIVE",
            check_same_thread=False,
            factory=PatientConnection,
        )
    connection.name = str(path)
    return connection


def connect(path: Path, create: bool = False) -> sqlite3.Connection:
    """Opens a run file. With `create`, it is made if it is missing. It may be of an earlier format."""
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
    """Only with no connection open: closing a file drops all of this process's locks on it."""
    if (kind := likely_kind(path)) != RUN:
        found = kind or "empty"
        raise InputError(f"{path} is not a run file, but {found}. It was left as it is.{use_of(kind)}") from None


def format_of(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _check_format(connection: sqlite3.Connection, path: Path, create: bool) -> None:
    (application,) = connection.execute("PRAGMA application_id").fetchone()
    connection.execute("PRAGMA temp_store = MEMORY")
    if create and path.stat().st_size == 0:
        create_tables(connection)
        return
    with connection:
        connection.execute("BEGIN")  # a writer may upgrade it meanwhile
        version, tables = format_of(connection), table_definitions(connection)
    if application != _APPLICATION_ID and not tables.keys() >= _expected(1).keys():
        found = "another program's database" if path.stat().st_size > 1 else kind_of(path) or "empty"
        raise InputError(f"{path} is not a run file, but {found}. It was left as it is.")
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format {version}, and this misstep reads up to {FORMAT_VERSION}. Upgrade it.")
    if application != _APPLICATION_ID or version < 1 or not tables.items() >= _expected(version).items():
        raise Damaged(path, "its tables are not those of its format")


def table_definitions(connection: sqlite3.Connection) -> dict[str, str]:
    return dict(connection.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'").fetchall())


@cache
def _expected(version: int) -> dict[str, str]:
    with closing(sqlite3.connect(":memory:")) as blank:
        create_tables(blank, version)
        return table_definitions(blank)


def create_tables(connection: sqlite3.Connection, version: int = FORMAT_VERSION) -> None:
    tables = "".join(f"CREATE TABLE {table};" for number in range(1, version + 1) for table in ADDED_TABLES[number])
    marks = f"PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {version};"
    connection.executescript(f"BEGIN EXCLUSIVE; {marks} {tables} COMMIT;")
