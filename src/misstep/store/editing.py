"""Opens a run file for writing: one process at a time, and with a way to rescue a file that is deleted meanwhile."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path

from misstep.errors import InputError
from misstep.store.migrations import prepare_to_write
from misstep.store.opening import StoreError, check_for_damage, connect, store_errors


@contextmanager
def editing(path: Path, create: bool = False) -> Iterator[sqlite3.Connection]:
    """Opens a run file for one transaction. If that fails, the file is left as it was, or is not created."""
    if not create:
        connect(path).close()  # refuses a missing file before the lock creates its folder
    with sole_writer(path):
        new = not path.exists()
        try:
            with closing(connect(path, create)) as connection:
                check_for_damage(connection, path)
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
    """Holds an exclusive SQLite lock on a file beside the run file. The lock ends when the process does.

    Every release takes this kind of lock. The filelock library takes another kind, which would not keep them out.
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


def free_name(run: Path, ending: str) -> Path:
    """Returns an unused name beside the run file. The pattern `*.db` does not match it."""
    names = (run.with_name(f"{run.name}.{ending}{f'-{number}' if number > 1 else ''}") for number in count(1))
    return next(name for name in names if not os.path.lexists(name))


class DeletionWatch:
    """Notices when an open run file is deleted, moved or replaced. Until it is closed, it can still be copied."""

    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self._path, self._real, self._connection = path, path.resolve(), connection
        self._opened = self._real.stat()
        self.problem: str | None = None  # set once the file is gone

    def look(self) -> None:
        """Checks if the file is gone, and then keeps it writable to lose no answer. Call it between transactions."""
        with suppress(FileNotFoundError, NotADirectoryError):
            if self.problem or os.path.samestat(self._opened, self._real.stat()):
                return
        self.problem = f"{self._path} was deleted, moved or replaced during the run"
        self._connection.execute("PRAGMA journal_mode = MEMORY")  # SQLite keeps no journal for a file with no name

    def stop_if_gone(self) -> None:
        if self.problem:
            raise StoreError(f"{self.problem}.")

    def rescue_if_gone(self) -> None:
        self.look()
        if not self.problem:
            return
        copy = free_name(self._real, "rescued")
        try:
            copy.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(copy)) as target:
                self._connection.backup(target)
        except (OSError, sqlite3.Error) as error:
            lost = f"no copy could be made ({error}). If it was deleted, all of it is lost."
            raise StoreError(f"{self.problem}, and {lost}") from None
        raise StoreError(
            f"{self.problem}, so the run has stopped. It was still open, and all that it held was copied to {copy}. "
            f"To go on, rename that to {self._path.name} and repeat the command."
        ) from None
