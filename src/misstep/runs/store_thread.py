"""Writes to the run file from a thread, so that the event loop does not wait for the disk."""

import asyncio
import logging
import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar

from misstep.io.text import count
from misstep.runs.plan import Job
from misstep.runs.writer import Store
from misstep.store.calls import Call
from misstep.store.episodes import SoFar

T = TypeVar("T")
_SECONDS_BETWEEN_LOOKS = 0.1  # on Windows, a wait without a time limit cannot be interrupted


class StoreThread:
    """Work that is handed over is done even if the task that awaits it is cancelled. Queued calls share a commit."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._thread = ThreadPoolExecutor(1)
        self._unsaved: deque[tuple[Job, Call, SoFar]] = deque()
        self._last: Future[None] | None = None
        store.before_closing.callback(self.close)

    async def run(self, work: Callable[..., T], *arguments: object) -> T:
        """Calls a method of `store` in the thread."""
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
