"""Keeps the hook's state for each conversation in a small SQLite file, whose lock puts parallel events in order."""

import os
import pickle
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from misstep import __version__
from misstep.integrations.hook.events import HookState
from misstep.loops.values import fingerprint

# Importing pathlib would add to the time of each event.
# ruff: noqa: PTH103, PTH107, PTH110, PTH111, PTH116, PTH118

_LOCK_SECONDS = 5.0
_KEPT = 7 * 24 * 3600  # seconds after a conversation's last event
_SUFFIX = ".hook"


@contextmanager
def conversation(key: str) -> Iterator[HookState]:
    """Yields the state that the conversation's last event left, or a new one, and saves it unless the block raises."""
    folder = _folder()
    path = os.path.join(folder, fingerprint(f"{__version__} {key}").hex() + _SUFFIX)  # each version has its own state
    if not os.path.exists(path):
        _remove_old(folder)
    try:
        with closing(sqlite3.connect(path, timeout=_LOCK_SECONDS, isolation_level=None)) as database:
            database.execute("PRAGMA synchronous = OFF")
            database.execute("BEGIN IMMEDIATE")
            database.execute("CREATE TABLE IF NOT EXISTS state (id INTEGER PRIMARY KEY, pickled BLOB)")
            state = _loaded(database.execute("SELECT pickled FROM state").fetchone())
            yield state
            database.execute("REPLACE INTO state VALUES (1, ?)", [pickle.dumps(state)])
            database.execute("COMMIT")
    except sqlite3.DatabaseError as error:
        if not isinstance(error, sqlite3.OperationalError):  # damaged, and not just busy
            os.remove(path)
        raise


def _folder() -> str:
    """Returns the folder for the state files. Loading a pickle runs code, so nobody else may be able to write there."""
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.join(os.path.expanduser("~"), ".cache")
    folder = os.path.join(cache, "misstep", "hook")
    os.makedirs(folder, mode=0o700, exist_ok=True)
    status = os.stat(folder)
    if os.name == "posix" and (status.st_uid != os.getuid() or status.st_mode & 0o022):
        raise PermissionError(f"{folder} can be written by others. Remove it, or set XDG_CACHE_HOME.")
    return folder


def _loaded(row: tuple[bytes]) -> HookState:
    with suppress(Exception):  # there may be no row, and an unreadable pickle can raise anything
        if isinstance(state := pickle.loads(row[0]), HookState):
            return state
    return HookState()


def _remove_old(folder: str) -> None:
    for entry in os.scandir(folder):
        with suppress(OSError):  # another event may be removing it too
            if entry.name.endswith(_SUFFIX) and entry.stat().st_mtime < time.time() - _KEPT:
                os.remove(entry.path)
