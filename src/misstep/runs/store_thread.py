"""The store, for an event loop. A commit waits for the disk, and would hold up every other episode meanwhile."""

import asyncio
import logging
import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar

from misstep.io.text import count
from misstep.models.calls import Usage
from misstep.runs.plan import Job
from misstep.runs.writer import Store
from misstep.store.calls import Call
from misstep.store.episodes import Begun, Outcome, SoFar
from misstep.store.identity import Condition

T = TypeVar("T")
_SECONDS_BETWEEN_LOOKS = 0.1  # on Windows, a wait without a time limit cannot be interrupted


class StoreThread:
    """What is handed over is stored also if whoever waits for it is cancelled. Calls that queue up share a commit."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._thread = ThreadPoolExecutor(1)
        self._unsaved: deque[tuple[Job, Call, SoFar]] = deque()
        self._last: Future[None] | None = None
        store.before_closing.callback(self.close)

    async def begun(self, job: Job) -> Begun:
        return await self._run(lambda: self._store.begun(job))

    async def discard(self, job: Job) -> None:
        await self._run(lambda: self._store.discard(job))

    async def save(self, job: Job, outcome: Outcome) -> None:
        await self._run(lambda: self._store.save([(job, outcome)]))

    async def save_call(self, job: Job, call: Call, so_far: SoFar) -> None:
        self._unsaved.append((job, call, so_far))
        await self._run(self._commit_calls)

    async def save_lost(self, condition: Condition, usage: Usage) -> None:
        await self._run(lambda: self._store.save_lost(condition, usage))

    def close(self) -> None:
        """Waits until all is stored, also through Ctrl-C: the connection must not be closed under the thread."""
        while not (self._last and self._last.done()):
            try:
                self._last = self._last or self._thread.submit(self._commit_calls)
                wait([self._last], _SECONDS_BETWEEN_LOOKS)
            except KeyboardInterrupt:
                logging.getLogger("misstep").warning(
                    f"still waiting to store {count(len(self._unsaved), 'answered call')} in {self._store.path}, and "
                    f"stopping after that. Close what has it locked. To give them up, kill process {os.getpid()}."
                )
        self._thread.shutdown()

    async def _run(self, work: Callable[[], T]) -> T:
        return await asyncio.shield(asyncio.wrap_future(self._thread.submit(work)))

    def _commit_calls(self) -> None:
        """Calls leave the queue only once they are stored, so after a failure each of their episodes tries again."""
        if entries := list(self._unsaved.copy()):
            self._store.save_calls(entries)
            for _ in entries:
                self._unsaved.popleft()
            self._store.watch.stop_if_gone()
