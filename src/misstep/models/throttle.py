"""Limits the calls in flight. The limit halves when the provider asks for fewer calls, and grows back with answers."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class Throttle:
    def __init__(self, most: int) -> None:
        self.limit = self._most = float(most)
        self._in_flight = self._halvings = 0
        self._queue, self._slot_freed = asyncio.Lock(), asyncio.Event()
        self._paused_until = 0.0

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[int]:
        """Waits until a call may start, in order of arrival. It yields the ticket that `slow_down` takes."""
        async with self._queue:
            while self._in_flight >= int(self.limit):
                self._slot_freed.clear()
                await self._slot_freed.wait()
            # Only one call starts in each pass of the event loop. Calls that start together would stay in step, and
            # each would wait for all the others' CPU time at every turn.
            await asyncio.sleep(0)
            while (pause := self._paused_until - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            self._in_flight += 1
        try:
            yield self._halvings
        finally:
            self._in_flight -= 1
            self._slot_freed.set()

    def speed_up(self) -> None:
        self.limit = min(self._most, self.limit + 1 / self.limit)

    def slow_down(self, ticket: int, pause: float) -> None:
        """Holds back all calls for `pause` seconds. Calls that were in flight together halve the limit only once."""
        self._paused_until = max(self._paused_until, time.monotonic() + pause)
        if ticket == self._halvings:
            self._halvings += 1
            self.limit = max(1, self.limit / 2)
