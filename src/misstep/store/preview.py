"""What a run file holds of a plan, without writing to it."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from misstep.io.lines import PathLike
from misstep.runs.plan import Job, Plan
from misstep.store import ledger
from misstep.store.reader import Run
from misstep.store.writer import Store

_BULKY = ("calls", "call_details", "scenes", "logs")


class Held(NamedTuple):
    path: Path
    steps: Callable[[Job], int | None]  # that were made in a job; None if it is finished
    spent: tuple[int, float]  # tokens and dollars
    repeats: int  # that were begun


@contextmanager
def preview(out: PathLike | None, plan: Plan) -> Iterator[Held | None]:
    """None if there is no run yet. The plan meets a copy in memory, so it is refused wherever a run would be."""
    if out is None or not (path := Path(out)).exists() or not path.stat().st_size:
        yield None
        return
    with closing(sqlite3.connect(":memory:")) as copy:
        with Run(path).opened() as stored, copy:
            stored.execute("BEGIN")
            for name, sql in stored.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'").fetchall():
                copy.execute(sql)
                table = '"{}"'.format(name.replace('"', '""'))
                records = stored.execute(f"SELECT * FROM {table} WHERE ?", (name not in _BULKY,))
                copy.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(records.description))})", records)
            copy.execute(f"PRAGMA user_version = {stored.execute('PRAGMA user_version').fetchone()[0]}")
            spent = ledger.spent(stored)
        store = Store(path, copy, plan)
        yield Held(path, store.steps_made, spent, store.repeats_begun())
