"""Writes a run file. A world and its moves or scenes are the whole truth; scores only save deriving them again."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from itertools import chain, compress, cycle
from pathlib import Path
from typing import Any, NamedTuple

from misstep.core.endings import INTERRUPTED
from misstep.core.protocols import World
from misstep.io.lines import PathLike, at
from misstep.models.calls import Price, Usage
from misstep.runs.plan import Job, Plan
from misstep.store import code_changes, ledger, registering
from misstep.store.calls import Call, read_calls, write_call
from misstep.store.editing import Watch, sole_writer
from misstep.store.episodes import Begun, Outcome, SoFar, moves_from_text, moves_to_text, read_scenes
from misstep.store.identity import Condition
from misstep.store.migrations import prepare_to_write
from misstep.store.missing import BEGUN, Planned, plan_union, read_plan
from misstep.store.opening import check_for_damage, connect, store_errors
from misstep.store.reader import Run
from misstep.store.registering import check_not_renamed
from misstep.store.schema import NOT_A_PROBE, SCORER_VERSION, encode

_IS_JOB = "probe = ? AND world = ? AND repeat = ? AND condition = ?"
_BULKY = ("calls", "call_details", "scenes", "logs")


@contextmanager
def open_store(path: PathLike, plan: Plan) -> Iterator["Store"]:
    """Opens or makes the run file for a plan. If the plan does not fit what is stored, nothing is changed."""
    file = Path(path)
    with sole_writer(file), closing(connect(file, create=True)) as connection:
        check_for_damage(connection, file)
        store = Store(file, connection, plan)
        try:
            with store.before_closing:
                yield store
        finally:
            store.watch.rescue_if_gone()


class Store:
    """Each method that writes is one transaction."""

    def __init__(self, path: Path, connection: sqlite3.Connection, plan: Plan) -> None:
        self.path = path
        self._connection = connection
        self.before_closing = ExitStack()
        self.watch = Watch(path, connection)
        with self._transaction(), at(str(path)):
            connection.execute("BEGIN EXCLUSIVE")
            prepare_to_write(connection, path)
            registering.register_settings(connection, plan.env, plan.settings())
            check_not_renamed(connection, plan.conditions)
            code = getattr(plan.worlds[0], "code", None) if plan.worlds else None
            details = code_changes.settle_environment(connection, plan.env, code, plan.accept_change)
            sizes = {"worlds": len(plan.worlds), "probes": len(plan.probes), "repeats": plan.repeats}
            registering.add_invocation(connection, {"study": plan.study, **sizes, "planned": len(plan), **details})
            self._conditions = registering.register_conditions(connection, plan.conditions, plan.accept_change)
            self._worlds = {world.id: registering.register_world(connection, world) for world in plan.worlds}

    def is_finished(self, job: Job) -> bool:
        return self.steps_made(job) is None

    def steps_made(self, job: Job) -> int | None:
        """None if the job is finished."""
        query = f"SELECT ending, length(movers) FROM episodes WHERE {_IS_JOB}"
        ending, steps = self._connection.execute(query, self._place(job)).fetchone() or (INTERRUPTED, 0)
        return steps if ending == INTERRUPTED else None

    def unfinished(self, jobs: Iterable[Job]) -> bytearray:
        """1 for each job that is still to be played. One read transaction, since each costs several system calls."""
        with self._transaction():
            self._connection.execute("BEGIN")
            return bytearray(not self.is_finished(job) for job in jobs)

    def repeats_begun(self) -> int:
        """From this repeat on, nothing is stored: a huge plan need not be looked up job by job."""
        with self._transaction():
            return int(self._connection.execute("SELECT coalesce(max(repeat), -1) + 1 FROM episodes").fetchone()[0])

    def missing(self, plan: Plan) -> tuple[int, Callable[[], Iterator[Job]]]:
        """How many of a plan's jobs are still to be played, and a way to go through them."""
        wanted = self.unfinished(plan.first_repeats(self.repeats_begun()).jobs())
        return len(plan) - wanted.count(0), lambda: compress(plan.jobs(), chain(wanted, cycle([1])))

    def save(self, outcomes: Iterable[tuple[Job, Outcome]]) -> None:
        """Stores episodes as they stand. One that could not start has no scores, and its row comes from the plan."""
        with self._transaction():
            for job, outcome in outcomes:
                if outcome.scores:
                    self._put_outcome(job, outcome)
        self.watch.stop_if_gone()

    def save_calls(self, entries: Iterable[tuple[Job, Call, SoFar]]) -> None:
        """Stores answered calls, each with its episode so far. Until `save`, an episode is interrupted."""
        with self._transaction():
            for job, call, so_far in entries:
                key = self._put(job, INTERRUPTED, so_far, None)
                write_call(self._connection, key, call)

    def expect(self, plan: Plan, jobs: Iterable[Job] | None = None) -> None:
        """Records what is to be played, so that an episode that never begins still has a row.

        With `jobs`, only those are expected of the plan.
        """
        with self._transaction():
            _record_plan(self._connection, plan, self._conditions, jobs)

    def calls(self, job: Job) -> list[Call]:
        key = self._episode_key(job)
        return [] if key is None else read_calls(self._connection, key)

    def begun(self, job: Job) -> Begun:
        """With no call, nothing rests on how the episode went before."""
        if not (calls := self.calls(job)):
            return Begun()
        query = f"SELECT key, moves, movers FROM episodes WHERE {_IS_JOB}"
        [(key, moves, movers)] = self._connection.execute(query, self._place(job))
        return Begun(calls, read_scenes(self._connection, key), moves_from_text(moves), movers)

    def discard(self, job: Job) -> None:
        """Clears an episode for a new start. Its calls were paid for, so they are kept apart."""
        key = self._episode_key(job)
        with self._transaction():
            ledger.add_diverged(self._connection, key)
            for table in ("calls", "call_details", "scenes"):
                self._connection.execute(f"DELETE FROM {table} WHERE episode = ?", (key,))
            self._connection.execute("DELETE FROM episodes WHERE key = ?", (key,))

    def save_lost(self, condition: Condition, usage: Usage) -> None:
        """Stores an attempt that may be billed, though it gave no move."""
        with self._transaction():
            ledger.add_lost(self._connection, self._conditions[condition], usage)

    def reprice(self, agent: str, price: Price, *, every: bool) -> ledger.Repriced:
        with self._transaction():
            return ledger.reprice(self._connection, agent, price, every=every)

    def spent(self) -> tuple[int, float]:
        return ledger.spent(self._connection)

    def key_of(self, condition: Condition) -> int:
        return self._conditions[condition]

    def in_stored_order(self, worlds: Iterable[World]) -> list[World]:
        """In the order in which the file first learned of them."""
        return sorted(worlds, key=lambda world: self._worlds[world.id])

    def notes(self, condition: Condition) -> dict[str, Any]:
        """What was learned or resolved while playing, such as the system prompt. It is no part of the identity."""
        query = "SELECT notes FROM conditions WHERE key = ?"
        return dict(json.loads(self._connection.execute(query, (self._conditions[condition],)).fetchone()[0]))

    def add_notes(self, condition: Condition, notes: Mapping[str, Any]) -> None:
        with self._transaction():
            values = encode({**self.notes(condition), **notes}), self._conditions[condition]
            self._connection.execute("UPDATE conditions SET notes = ? WHERE key = ?", values)

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with store_errors(self.path), self._connection:
            self.watch.look()
            yield

    def _place(self, job: Job) -> tuple[int, int, int, int]:
        probe = job.probe.number if job.probe else NOT_A_PROBE
        return probe, self._worlds[job.world.id], job.repeat, self._conditions[job.condition]

    def _episode_key(self, job: Job) -> int | None:
        found = self._connection.execute(f"SELECT key FROM episodes WHERE {_IS_JOB}", self._place(job)).fetchone()
        return None if found is None else int(found[0])

    def _put_outcome(self, job: Job, outcome: Outcome) -> int:
        return self._put(job, outcome.ending, SoFar(outcome.moves, outcome.movers, 0, outcome.scenes), outcome.scores)

    def _put(self, job: Job, ending: str, so_far: SoFar, scores: Mapping[str, Any] | None) -> int:
        execute, moves = self._connection.execute, moves_to_text(so_far.moves)
        execute(
            "INSERT INTO episodes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
            " ON CONFLICT (probe, world, repeat, condition) DO UPDATE SET ending = excluded.ending,"
            " scorer = excluded.scorer, moves = excluded.moves, movers = excluded.movers, scores = excluded.scores",
            (*self._place(job), job.budget, ending, SCORER_VERSION, moves, so_far.movers, scores and encode(scores)),
        )
        key = self._episode_key(job) or 0
        if so_far.scenes is not None:
            execute("DELETE FROM scenes WHERE episode = ? AND first >= ?", (key, so_far.first_scene))
            execute("INSERT INTO scenes VALUES (?, ?, ?)", (key, so_far.first_scene, so_far.scenes))
        return key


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


def _record_plan(
    connection: sqlite3.Connection, plan: Plan, keys: Mapping[Condition, int], jobs: Iterable[Job] | None
) -> None:
    """Plans add up. A smaller plan replaces the earlier one only if it covers all that has begun."""
    if plan.probes:
        return
    whole = {world.id: [plan.repeats, world.budget(plan.budget)] for world in plan.worlds}
    staged: dict[Condition, Planned] = {condition: {} for condition in plan.conditions}
    for job in jobs or ():  # they come in the order of their repeats
        staged[job.condition][job.world.id] = [job.repeat + 1, job.budget]
    for condition in plan.conditions:
        key = keys[condition]
        earlier = read_plan(connection, key)
        if jobs is not None:
            planned = {name: entry for name, entry in earlier.items() if name not in whole} | staged[condition]
        elif whole.keys() <= earlier.keys() and all(
            name in whole and repeat < plan.repeats
            for name, repeat, _ in connection.execute(f"{BEGUN} AND condition = ?", (key,)).fetchall()
        ):
            planned = whole
        else:
            planned = plan_union(earlier, whole)
        if planned != earlier:
            connection.execute("REPLACE INTO plans VALUES (?, ?)", (key, encode(planned)))
