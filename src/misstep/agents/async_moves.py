"""Lets ordinary code play an agent whose `move` is async."""

import os
import threading
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

_loops: dict[int, "AbstractEventLoop"] = {}  # by process, since a thread does not outlive a fork
_starting = threading.Lock()


def awaited(move: Callable[[], Any]) -> object:
    """What `move` gives, once it is ready.

    All episodes of a process share one event loop, since an async client or lock belongs to the first that uses it.
    """
    given = move()
    if not hasattr(given, "__await__"):
        return given
    import asyncio  # slow to import, and most agents never need it

    outcome = asyncio.run_coroutine_threadsafe(_without_exit(given), _loop())
    try:
        return outcome.result()
    finally:
        outcome.cancel()  # after Ctrl-C


async def _without_exit(move: Awaitable[object]) -> object:
    try:
        return await move
    except SystemExit as error:  # it would end the loop, and leave the other episodes waiting
        raise RuntimeError(f"it tried to exit with {error.code!r}") from error


def _loop() -> "AbstractEventLoop":
    import asyncio

    with _starting:
        if (process := os.getpid()) not in _loops:
            _loops[process] = asyncio.new_event_loop()
            threading.Thread(target=_loops[process].run_forever, daemon=True).start()
        return _loops[process]
