"""The protocol that an agent follows, the history that it is given, and the waiting for a move that is async."""

import hashlib
import os
import random
import threading
from collections.abc import Awaitable, Callable, Sequence
from functools import cache
from typing import Any, Protocol, TypeVar

from misstep.core.episode import ScoredEpisode

T = TypeVar("T")
_MASK = 2**64 - 1
_starting = threading.Lock()


class StepRandom(random.Random):
    """A SplitMix64 generator. Seeding the standard generator at each step would cost more than the step itself."""

    _state = 0

    def seed(self, a: Any = 0, version: int = 2) -> None:
        self._state = int(a or 0)

    def getstate(self) -> tuple[int]:
        return (self._state,)

    def setstate(self, state: tuple[Any, ...]) -> None:
        (self._state,) = state

    def _next(self) -> int:
        z = self._state = (self._state + 0x9E3779B97F4A7C15) & _MASK
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 & _MASK
        z = (z ^ z >> 27) * 0x94D049BB133111EB & _MASK
        return z ^ z >> 31

    def random(self) -> float:
        return (self._next() >> 11) / 2**53

    def getrandbits(self, k: int) -> int:
        return sum(self._next() << shift for shift in range(0, k, 64)) & ((1 << k) - 1)

    def choice(self, seq: Sequence[T]) -> T:  # type: ignore[override]
        return seq[self._next() * len(seq) >> 64]


class History(Sequence[Any]):
    """An episode's observations from step 0 on, as a read-only sequence that grows with the episode.

    misstep passes one to an agent's `move`. The observations are of type `Observation` on the grid, and `Scene`
    elsewhere. The agent did not always choose the earlier moves, since a script or an assistant may have made them.

    Parameters
    ----------
    episode
        The episode to show.
    seed
        The values from which `rng` is derived.

    Attributes
    ----------
    knowledge
        The map that follows from the observations.

    Examples
    --------
    >>> history = misstep.History(misstep.ScoredEpisode(misstep.worlds(suite="paper")[0], 10))
    >>> len(history), history.rng.choice(history.legal_moves) in history.legal_moves
    (1, True)
    """

    def __init__(self, episode: ScoredEpisode, *seed: object) -> None:
        self._observations = episode.observations
        self.knowledge = episode.knowledge
        self._key = int.from_bytes(hashlib.sha256(repr(seed).encode()).digest()[:8])
        self._rng = StepRandom()
        self._rng_step = -1

    @property
    def latest(self) -> Any:
        """The newest observation."""
        return self._observations[-1]

    @property
    def legal_moves(self) -> Sequence[str]:
        """The moves on offer now."""
        return self.knowledge.legal_moves  # type: ignore[no-any-return]

    @property
    def rng(self) -> random.Random:
        """Random numbers that follow from the seed, the world, the repeat and the step, and from nothing else."""
        step = len(self._observations) - 1
        if step != self._rng_step:
            self._rng_step = step
            self._rng._state = self._key + (step << 32)
        return self._rng

    def rng_at(self, step: int) -> random.Random:
        """Returns a new generator for the given step, so that an agent can repeat a choice that it made there."""
        return StepRandom(self._key + (step << 32) + (1 << 31))

    def __len__(self) -> int:
        return len(self._observations)

    def __getitem__(self, index: int | slice) -> Any:
        return self._observations[index]


class Agent(Protocol):
    """An agent is any class with a method `move`. Each episode gets a new instance of it.

    If it has a `version` attribute, that is stored with its results, and a run refuses to mix two versions.

    Examples
    --------
    >>> class Wanderer:
    ...     def move(self, history):
    ...         return history.rng.choice(history.legal_moves)
    >>> misstep.run(agents=Wanderer, suite="paper", limit=2, out="mine.db")
    """

    def move(self, history: History) -> str | Awaitable[str | None] | None:
        """Chooses the next move. The method may be `async`.

        Parameters
        ----------
        history
            The observations so far. If the method also takes `ask`, it can call a model that `agent_models` names.

        Returns
        -------
        str or None
            "up", "down", "left" or "right" on the grid, and an action elsewhere. None counts as an unreadable move.
        """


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
    """Starts the event loop that a process's episodes share, since an async client or lock works in only one loop."""
    import asyncio

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
