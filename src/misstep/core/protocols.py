"""The interfaces of an environment: `AnyWorld`, a `Play` of it, a `Map` of what was observed, and a model's `Wording`.

Each environment has its own type of observation. All have `step`, `position`, `goal`, `move` and `achieved`.
"""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence, Set
from typing import Any, Protocol

from misstep.core.vocabulary import Vocabulary

Moves = Sequence[str | None]  # as stored: a text with a letter for each move on the grid, and a list elsewhere
PAST_ANY_PLACE = 2**23  # larger than any place's number, so that two numbers can be packed into one key
NOWHERE = -1  # the place number given for a move that cannot raise the stale score, such as progress


class AnyWorld(Protocol):
    """One problem in an environment. Agents never see the world itself, but only observations."""

    def __hash__(self) -> int: ...

    @property
    def id(self) -> str: ...

    @property
    def env(self) -> str:
        """The environment's name."""

    @property
    def setting(self) -> Mapping[str, Any]:
        """The parameters that the world was made with. Worlds with equal parameters form one setting."""

    @property
    def split(self) -> str | None: ...

    @property
    def canary(self) -> object: ...

    @property
    def graph_id(self) -> str:
        """An id that worlds share if they are not independent. The statistics treat them as one cluster."""

    @property
    def content_hash(self) -> str:
        """A hash of everything that decides how an episode in this world goes."""

    @property
    def wording(self) -> "Wording": ...

    @property
    def vocabulary(self) -> Vocabulary: ...

    def budget(self, multiplier: float | None = None) -> int:
        """The steps allowed."""

    def open(self, budget: int | None) -> "Play": ...

    def new_map(self, first: Any) -> "Map": ...

    def facts(self) -> Mapping[str, Any]:
        """The columns `tasks`, `open_cells`, `density` and `names`, each None where it is unknown."""


class Play(Protocol):
    """One episode's state in a world. It takes moves, and returns observations."""

    observations: list[Any]
    ending: str | None

    @property
    def moves(self) -> Moves: ...

    @property
    def no_move(self) -> str | None:
        """How a reply that named no move is stored."""

    def as_move(self, answer: object) -> str | None:
        """The move that an agent's answer names, or None."""

    def unpack(self, moves: Moves) -> Iterable[str | None]:
        """Converts stored moves back into moves that `take` accepts."""

    def take(self, moves: Iterable[str | None]) -> Iterator[Any]:
        """Plays moves until they run out or the episode ends. It reads a move only after yielding the last result."""

    def coverage(self, visited: int) -> float | None: ...

    def close(self) -> None: ...


class GainCache(Protocol):
    """Remembers which moves are gains, for the scorer's fast path.

    A map can offer one only if it changes only at progress, and a move is invalid exactly when it goes nowhere.
    """

    answers: dict[int, bool]  # under `here * PAST_ANY_PLACE + there`
    several: bool

    def search(self, here: int, there: int) -> bool: ...


class Map(Protocol):
    """All that follows from the observations so far. It is never given the world, so it cannot leak the world."""

    latest: Any  # the latest observation

    def __init__(self, first: Any) -> None: ...

    def update(self, observation: Any) -> bool:
        """Learns from the next observation, and returns whether its step was progress."""

    # What the scorer needs to judge a move.

    @property
    def case(self) -> int: ...

    @property
    def targets(self) -> Set[Any]: ...

    @property
    def several(self) -> bool:
        """Whether the targets lie in more than one place."""

    @property
    def numbers(self) -> Mapping[Any, int]:
        """A number for each visited place, which stays the same until the next progress.

        A place that is first visited without progress is numbered by how many places came before it.
        """

    @property
    def gain_cache(self) -> GainCache | None: ...

    def judge(self, observation: Any) -> int:
        """The mark of the step that gave this observation, without ERROR. It does not change the map."""

    def failure_cause(self) -> str:
        """The cause if the episode were to fail now: never_found, not_returned or unclear."""

    # What it needs to judge the moves not made, and to count wasted steps.

    @property
    def legal_moves(self) -> Sequence[str]: ...

    def gaining_moves(self, or_progress: bool) -> Mapping[str, int]:
        """The legal moves that would be a gain (or progress, if asked), each with the number of the place reached."""

    def is_news(self, observation: Any) -> bool:
        """Whether an observation without progress would still change the targets or the ways to them."""

    def ground(self, start: Hashable, observation: Any, mark: int) -> int:
        """By how many steps the agent came closer to any one target, between `start` and this observation."""

    def frontier_moves(self) -> Sequence[str]:
        """For agents: the moves that start a shortest way to the ready goal, else a ready task, else a new place."""


class Wording(Protocol):
    """What a model is told in an environment, and how its reply is read."""

    @property
    def rules(self) -> str: ...

    @property
    def strategies(self) -> Mapping[str, str]: ...

    @property
    def reply_formats(self) -> Mapping[str, str]: ...

    @property
    def summary_parts(self) -> Sequence[str]: ...

    @property
    def move_field(self) -> tuple[str, dict[str, Any]]:
        """The key of the move in a JSON reply, and its schema."""

    def new_map(self, first: Any) -> Map: ...

    def describe(self, observation: Any, known: Any) -> str:
        """The text of an observation for the model. The map `known` has already been updated with it."""

    def summarise(self, known: Any, parts: Collection[str]) -> str: ...

    def read(self, reply: str, known: Any, *, strict: bool, cut_off: bool) -> str | None:
        """The one move that a reply gives, or None if it is unreadable."""
