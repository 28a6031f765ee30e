"""Lets code that is not async play an agent whose `move` is."""

import os
import threading
from collections.abc import Awaitable, Callable
from functools import cache
from typing import Any

_starting = threading.Lock()


def awaited(move: Callable[[], Any]) -> object:
    """Calls `move`, and waits for its result if it is async."""
    given = move()
    if not hasattr(given, "__await__"):
        return given
    import asyncio  # slow to import, and most agents never need it

    with _starting:
        outcome = asyncio.run_coroutine_threadsafe(_without_exit(given), _event_loop(os.getpid()))
    try:
        return outcome.result()
    finally:
        outcome.cancel()  # after Ctrl-C


async def _without_exit(move: Awaitable[object]) -> object:
    try:
        return await move
    except SystemExit as error:  # it would end the loop, and leave the other episodes waiting
        raise RuntimeError(f"it tried to exit with {error.code!r}") from error


@cache
def _event_loop(process: int) -> Any:
    """All episodes of a process share one loop, since an async client or lock belongs to the first that uses it."""
    import asyncio

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
