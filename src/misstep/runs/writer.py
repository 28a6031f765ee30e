"""Writes the episodes and model calls of a plan into a run file."""

import json
import logging
import os
import sqlite3
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager
from itertools import chain, compress, cycle
from pathlib import Path
from typing import Any, TypeVar

from misstep.core.endings import INTERRUPTED
from misstep.io.lines import PathLike, at
from misstep.io.text import count
from misstep.models.calls import Price, Usage
from misstep.runs.plan import Job, Plan
from misstep.store import code_changes, ledger, registering
from misstep.store.calls import Call, read_calls, write_call
from misstep.store.editing import DeletionWatch, sole_writer
from misstep.store.episodes import Begun, Outcome, SoFar, moves_from_text, moves_to_text, read_scenes
from misstep.store.identity import Condition
from misstep.store.migrations import prepare_to_write
from misstep.store.missing import BEGUN, Planned, plan_union, read_plan, write_plan
from misstep.store.opening import check_for_damage, connect, store_errors
from misstep.store.reader import Run
from misstep.store.schema import NOT_A_PROBE, SCORER_VERSION, column, delete_episode, encode, update

_IS_JOB = "probe = ? AND world = ? AND repeat = ? AND condition = ?"
T = TypeVar("T")
_SECONDS_BETWEEN_LOOKS = 0.1  # on Windows, a wait without a time limit cannot be interrupted


@contextmanager
def open_store(path: PathLike, plan: Plan) -> Iterator["Store"]:
    """Opens or creates the run file for a plan. If the plan conflicts with what is stored, nothing is changed."""
    with sole_writer(file := Path(path)), closing(connect(file, create=True)) as connection:
        check_for_damage(connection, file)
        store = Store(file, connection, plan)
        try:
            with store.before_closing:
                yield store
        finally:
            store.watch.rescue_if_gone()


class Store:
    """A run file that is open for one plan. Each method that writes is one transaction."""

    def __init__(self, path: Path, connection: sqlite3.Connection, plan: Plan) -> None:
        self.path = path
        self._connection = connection
        self.before_closing = ExitStack()
        self.watch = DeletionWatch(path, connection)
        with self._transaction(), at(str(path)):
            connection.execute("BEGIN EXCLUSIVE")
            prepare_to_write(connection, path)
            registering.register_settings(connection, plan.env, plan.settings())
            world = next(iter(plan.worlds), None)
            details = code_changes.settle_environment(connection, world, plan.env, plan.accept_change)
            sizes = {"worlds": len(plan.worlds), "probes": len(plan.probes), "repeats": plan.repeats}
            registering.add_invocation(connection, {"study": plan.study, **sizes, "planned": len(plan), **details})
            self.condition_keys = registering.register_conditions(connection, plan.conditions, plan.accept_change)
            self.world_keys = {world.id: registering.register_world(connection, world) for world in plan.worlds}

    def steps_made(self, job: Job) -> int | None:
        """Returns the number of steps that are stored for an unfinished job, or None if the job is finished."""
        query = f"SELECT ending, length(movers) FROM episodes WHERE {_IS_JOB}"
        ending, steps = self._connection.execute(query, self._place(job)).fetchone() or (INTERRUPTED, 0)
        return steps if ending == INTERRUPTED else None

    def unfinished(self, jobs: Iterable[Job]) -> bytearray:
        """Returns 1 for each job that is still to be played, and 0 for the others. One transaction makes it fast."""
        with self._transaction():
            self._connection.execute("BEGIN")
            return bytearray(self.steps_made(job) is not None for job in jobs)

    def repeats_begun(self) -> int:
        """Returns how many repeats have any episode, so that later ones need not be looked up job by job."""
        with self._transaction() as connection:
            return int(column(connection, "SELECT coalesce(max(repeat), -1) + 1 FROM episodes")[0])

    def missing(self, plan: Plan) -> tuple[int, Callable[[], Iterator[Job]]]:
        """Returns how many of the plan's jobs are still to be played, and a function that iterates over them."""
        wanted = self.unfinished(plan.first_repeats(self.repeats_begun()).jobs())
        return len(plan) - wanted.count(0), lambda: compress(plan.jobs(), chain(wanted, cycle([1])))

    def save(self, outcomes: Iterable[tuple[Job, Outcome]]) -> None:
        """Stores episodes as they stand. One that could not start is skipped, and gets its row from the plan."""
        with self._transaction():
            for job, outcome in outcomes:
                if outcome.scores:
                    so_far = SoFar(outcome.moves, outcome.movers, 0, outcome.scenes)
                    self._put(job, outcome.ending, so_far, outcome.scores)
        self.watch.stop_if_gone()

    def save_calls(self, entries: Iterable[tuple[Job, Call, SoFar]]) -> None:
        """Stores answered calls, each with its episode so far. The episode counts as interrupted until `save`."""
        with self._transaction():
            for job, call, so_far in entries:
                write_call(self._connection, self._put(job, INTERRUPTED, so_far, None), call)

    def expect(self, plan: Plan, jobs: Iterable[Job] | None = None) -> None:
        """Records the plan, or only these `jobs` of it, so that an episode that never begins still has a row.

        A new plan adds to the earlier one. A smaller plan replaces it only if it covers every episode that has begun.
        """
        if plan.probes:
            return
        whole = {world.id: [plan.repeats, world.budget(plan.budget)] for world in plan.worlds}
        staged: dict[Condition, Planned] = {condition: {} for condition in plan.conditions}
        for job in jobs or ():  # they come in the order of their repeats
            staged[job.condition][job.world.id] = [job.repeat + 1, job.budget]
        with self._transaction() as connection:
            for condition, key in self.condition_keys.items():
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
                write_plan(connection, key, planned)

    def calls(self, job: Job) -> list[Call]:
        return read_calls(self._connection, self._episode_key(job))

    def begun(self, job: Job) -> Begun:
        """Returns what a job resumes from. An episode with no stored call simply starts again."""
        if not (calls := read_calls(self._connection, key := self._episode_key(job))):
            return Begun()
        [(moves, movers)] = self._connection.execute("SELECT moves, movers FROM episodes WHERE key = ?", (key,))
        return Begun(calls, read_scenes(self._connection, key), moves_from_text(moves), movers)

    def discard(self, job: Job) -> None:
        """Deletes an episode so that it can start again. Its calls were paid for, so they are kept as discarded."""
        with self._transaction() as connection:
            for answer in (call.answer for call in self.calls(job)):
                ledger.discard(connection, self.condition_keys[job.condition], "diverged", answer.usage, answer.text)
            delete_episode(connection, self._episode_key(job))

    def save_lost(self, condition: Condition, usage: Usage) -> None:
        """Stores a model call that gave no move, but may still be billed."""
        with self._transaction():
            ledger.discard(self._connection, self.condition_keys[condition], "no move", usage)

    def reprice(self, agent: str, price: Price, *, every: bool) -> list[tuple[float | None, float]]:
        with self._transaction():
            return ledger.reprice(self._connection, agent, price, every=every)

    def spent(self) -> tuple[int, float]:
        return ledger.spent(self._connection)

    def add_notes(self, condition: Condition, notes: Mapping[str, Any]) -> None:
        """Stores facts about a condition that are not part of its identity, such as its system prompt."""
        key = self.condition_keys[condition]
        with self._transaction() as connection:
            [stored] = column(connection, "SELECT notes FROM conditions WHERE key = ?", key)
            update(connection, "conditions", key, notes=encode({**json.loads(stored), **notes}))

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with store_errors(self.path), self._connection:
            self.watch.look()
            yield self._connection

    def _place(self, job: Job) -> tuple[int, int, int, int]:
        probe = job.probe.number if job.probe else NOT_A_PROBE
        return probe, self.world_keys[job.world.id], job.repeat, self.condition_keys[job.condition]

    def _episode_key(self, job: Job) -> int:
        """Returns the key of the job's episode, or 0 if it has none."""
        return next(iter(column(self._connection, f"SELECT key FROM episodes WHERE {_IS_JOB}", *self._place(job))), 0)

    def _put(self, job: Job, ending: str, so_far: SoFar, scores: Mapping[str, Any] | None) -> int:
        execute, moves = self._connection.execute, moves_to_text(so_far.moves)
        execute(
            "INSERT INTO episodes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
            " ON CONFLICT (probe, world, repeat, condition) DO UPDATE SET ending = excluded.ending,"
            " scorer = excluded.scorer, moves = excluded.moves, movers = excluded.movers, scores = excluded.scores",
            (*self._place(job), job.budget, ending, SCORER_VERSION, moves, so_far.movers, scores and encode(scores)),
        )
        key = self._episode_key(job)
        if so_far.scenes is not None:
            execute("DELETE FROM scenes WHERE episode = ? AND first >= ?", (key, so_far.first_scene))
            execute("INSERT INTO scenes VALUES (?, ?, ?)", (key, so_far.first_scene, so_far.scenes))
        return key


@contextmanager
def preview(out: PathLike | None, plan: Plan) -> Iterator[Store | None]:
    """Opens a temporary copy of the run file for a dry run of the plan. Gives None if there is no file yet."""
    if out is None or not (path := Path(out)).exists() or not path.stat().st_size:
        yield None
        return
    with closing(sqlite3.connect("")) as copy:  # SQLite deletes a database with no name when it is closed.
        with Run(path).opened() as stored:
            stored.backup(copy)
        yield Store(path, copy, plan)


class StoreThread:
    """Uses a store from a thread, so that the event loop does not wait for the disk.

    Work that is handed over is done even if the task that awaits it is cancelled. Queued calls share a commit.
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        self._thread = ThreadPoolExecutor(1)
        self._unsaved: deque[tuple[Job, Call, SoFar]] = deque()
        self._last: Future[None] | None = None
        store.before_closing.callback(self.close)

    async def run(self, work: Callable[..., T], *arguments: object) -> T:
        """Calls a method of `store` in the thread."""
        import asyncio  # slow to import, and scripted runs do not need it

        return await asyncio.shield(asyncio.wrap_future(self._thread.submit(work, *arguments)))

    async def save_call(self, job: Job, call: Call, so_far: SoFar) -> None:
        self._unsaved.append((job, call, so_far))
        await self.run(self._commit_calls)

    def close(self) -> None:
        """Waits until everything is stored, even through Ctrl-C, because the thread still needs the connection."""
        while not (self._last and self._last.done()):
            try:
                self._last = self._last or self._thread.submit(self._commit_calls)
                wait([self._last], _SECONDS_BETWEEN_LOOKS)
            except KeyboardInterrupt:
                logging.getLogger("misstep").warning(
                    f"still waiting to store {count(len(self._unsaved), 'answered call')} in {self.store.path}, and "
                    f"stopping after that. Close what has it locked. To give them up, kill process {os.getpid()}."
                )
        self._thread.shutdown()

    def _commit_calls(self) -> None:
        """Stores the queued calls. They leave the queue only once stored, so a failed commit is tried again."""
        if entries := list(self._unsaved.copy()):
            self.store.save_calls(entries)
            for _ in entries:
                self._unsaved.popleft()
            self.store.watch.stop_if_gone()
