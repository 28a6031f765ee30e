"""What any environment brings: worlds, a play of one, a map of what was observed, and words for a model.

An observation is of the environment's own type. All have `step`, `position`, `goal`, `move` and `achieved`.
"""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence, Set
from typing import Any, Protocol

from misstep.core.vocabulary import Vocabulary

Moves = Sequence[str | None]  # as they are stored: a letter each on the grid, and a list of actions elsewhere
PAST_ANY_PLACE = 2**23  # above any place's number, to make one key of two
NOWHERE = -1  # stands for the far side of a move that makes progress, which is never in the stale segment


class World(Protocol):
    """One problem of an environment. Agents never get one; they get observations."""

    def __hash__(self) -> int: ...

    @property
    def id(self) -> str: ...

    @property
    def env(self) -> str:
        """The environment's name."""

    @property
    def setting(self) -> Mapping[str, Any]:
        """What the world was made with. Worlds with equal values form one setting."""

    @property
    def split(self) -> str | None: ...

    @property
    def canary(self) -> object: ...

    @property
    def graph_id(self) -> str:
        """Equal for worlds that are not independent. Statistics cluster on it."""

    @property
    def content_hash(self) -> str:
        """Covers all that decides how an episode goes."""

    @property
    def wording(self) -> "Wording": ...

    @property
    def vocabulary(self) -> Vocabulary: ...

    def budget(self, multiplier: float | None = None) -> int:
        """The steps allowed."""

    def open(self, budget: int | None) -> "Play": ...

    def new_map(self, first: Any) -> "Map": ...

    def facts(self) -> Mapping[str, Any]:
        """`tasks`, `open_cells`, `density` and `names` for the rows, each None where it is unknown."""


class Play(Protocol):
    """One play of a world: it takes actions, and gives observations."""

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
        """The moves that are stored in this form."""

    def take(self, moves: Iterable[str | None]) -> Iterator[Any]:
        """Plays moves until they or the episode end. It takes each only once the observation before has been used."""

    def coverage(self, visited: int) -> float | None: ...

    def close(self) -> None: ...


class GainCache(Protocol):
    """For a map that changes only at progress, and on which a move is invalid exactly when it goes nowhere.

    The scorer then judges a step on old ground without calling the map.
    """

    answers: dict[int, bool]  # under `here * PAST_ANY_PLACE + there`
    several: bool

    def search(self, here: int, there: int) -> bool: ...


class Map(Protocol):
    """What follows from observations. It is never given the world, so nothing that reads it can leak the world.

    All of it describes the decision that the agent now faces.
    """

    latest: Any

    def __init__(self, first: Any) -> None: ...

    @property
    def case(self) -> int: ...

    @property
    def numbers(self) -> Mapping[Any, int]:
        """A number for each place that was stood on. It holds until the next progress.

        A place that is first stood on without progress gets the next number: how many there were before it.
        """

    @property
    def gain_cache(self) -> GainCache | None: ...

    @property
    def legal_moves(self) -> Sequence[str]:
        """The moves on offer."""

    @property
    def targets(self) -> Set[Any]: ...

    @property
    def several(self) -> bool:
        """Whether the targets lie in more than one place."""

    def judge(self, observation: Any) -> int:
        """The mark of the step that gave this observation, without ERROR. The map stays as it is."""

    def is_neutral(self, observation: Any) -> bool: ...

    def is_news(self, observation: Any) -> bool:
        """Whether the observation, though no progress, would change the targets or the ways to them."""

    def update(self, observation: Any) -> bool:
        """Takes the next observation, and tells whether it was progress."""

    def gaining_moves(self, or_progress: bool) -> Mapping[str, int]:
        """The legal moves that would be a gain, or also progress, each with the number of its far side."""

    def frontier_moves(self) -> Sequence[str]:
        """Moves that start a shortest way to the ready goal, else a ready task, else somewhere to explore."""

    def ground(self, start: Hashable, observation: Any, mark: int) -> int:
        """The most steps gained on any one target, from `start` to where this observation was made."""

    def failure_cause(self) -> str:
        """What it would come down to if the episode failed now: never_found, not_returned or unclear."""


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
        """One observation, which `known` has already taken."""

    def summarise(self, known: Any, parts: Collection[str]) -> str: ...

    def read(self, reply: str, known: Any, *, strict: bool, cut_off: bool) -> str | None:
        """The one move that a reply gives, or None if it is unreadable."""
