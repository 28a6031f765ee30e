"""Opens a run file for a change that no plan asks for: scored episodes, a merge, a new name or a drop."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path

from misstep.errors import InputError
from misstep.store.migrations import prepare_to_write
from misstep.store.opening import StoreError, check_whole, connect, store_errors


@contextmanager
def editing(path: Path, create: bool = False) -> Iterator[sqlite3.Connection]:
    """One transaction. If it fails, the file is as it was, or is not made."""
    if not create:
        connect(path).close()  # before the lock makes a folder for it
    with sole_writer(path):
        new = not path.exists()
        try:
            with closing(connect(path, create)) as connection:
                check_whole(connection, path)
                with store_errors(path), connection:
                    connection.execute("BEGIN EXCLUSIVE")
                    prepare_to_write(connection, path)
                    yield connection
        except BaseException:
            if new:
                path.unlink(missing_ok=True)
            raise


class Busy(InputError):
    """Another process is writing to the run file."""


@contextmanager
def sole_writer(run: Path) -> Iterator[None]:
    """Holds an exclusive SQLite lock on a file beside the run. That is portable, and ends when the process does.

    Not filelock, whose kind of lock would not keep out a writer of an earlier release.
    """
    real = run.resolve()
    if os.path.exists(real) and not real.is_file():  # noqa: PTH110 - Path's can raise
        raise InputError(f"{run}: it is a {'folder' if real.is_dir() else 'device or a pipe'}, not a run file.")
    path = real.with_name(f"{real.name}.lock")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():  # opening and closing it would drop a lock that this process holds
            path.touch()
        inode = path.stat().st_ino
        connection = sqlite3.connect(path, timeout=0, isolation_level=None, check_same_thread=False)
    except (OSError, sqlite3.Error) as error:
        raise InputError(f"{run}: cannot be written: {getattr(error, 'strerror', None) or error}.") from None
    with closing(connection):
        try:
            connection.execute("PRAGMA journal_mode = OFF")
            connection.execute("BEGIN EXCLUSIVE")
            held = path.stat().st_ino == inode  # the writer before may have just removed it
        except (sqlite3.OperationalError, FileNotFoundError):
            held = False
        if not held:
            raise Busy(f"{run} is being written by another process. Wait for it, or choose another file.")
        try:
            yield
        finally:
            with suppress(OSError):
                path.unlink()


class Gone(StoreError):
    """The run file was deleted, moved or replaced while it was open."""


def free_name(run: Path, ending: str) -> Path:
    """A name beside the run file, which `*.db` does not match."""
    names = (run.with_name(f"{run.name}.{ending}{f'-{number}' if number > 1 else ''}") for number in count(1))
    return next(name for name in names if not os.path.lexists(name))


class Watch:
    """Notices that the path no longer leads to the open file."""

    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self._path, self._real, self._connection = path, path.resolve(), connection
        self._opened = self._real.stat()
        self._gone = False

    def look(self) -> bool:
        """Between transactions. Tells whether it is gone, and if so lets writing go on, so that no answer is lost."""
        if not self._gone and not self._is_in_place():
            self._gone = True
            self._connection.execute("PRAGMA journal_mode = MEMORY")  # SQLite keeps no journal for a file with no name
        return self._gone

    def stop_if_gone(self) -> None:
        if self._gone:
            raise Gone(f"{self._path} was deleted, moved or replaced during the run.")

    def rescue_if_gone(self) -> None:
        if not self.look():
            return
        what, copy = f"{self._path} was deleted, moved or replaced during the run", free_name(self._real, "rescued")
        try:
            copy.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(copy)) as target:
                self._connection.backup(target)
        except (OSError, sqlite3.Error) as error:
            raise Gone(f"{what}, and no copy could be made ({error}). If it was deleted, all of it is lost.") from None
        raise Gone(
            f"{what}, so the run has stopped. It was still open, and all that it held was copied to {copy}. "
            f"To go on, rename that to {self._path.name} and repeat the command."
        ) from None

    def _is_in_place(self) -> bool:
        try:
            return os.path.samestat(self._opened, self._real.stat())
        except (FileNotFoundError, NotADirectoryError):
            return False
