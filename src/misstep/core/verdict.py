"""What the metric says of one step."""

from collections.abc import Callable, Set
from typing import Any, NamedTuple

CASE_MASK = 7
ERROR = 8
INVALID = 16
PROGRESS = 32
GAIN = 64
NEW = 128  # progress by exploring: a new place, or an untried exit

# Who made a move. Only the agent's moves count in its rates.
AGENT, ASSISTANT, SCRIPT = "A", "H", "S"


def table(read: Callable[[int], int]) -> bytes:
    """For `bytes.translate`, which reads all of an episode's marks at once."""
    return bytes(map(read, range(256)))


IS_JUDGED = table(lambda mark: bool(mark & CASE_MASK))


# The cases that count in each error rate. Case 4 counts in both kinds of error.
SCOPE_CASES = {"exploration": (1, 4), "exploitation": (2, 3, 4), "union": (1, 2, 3, 4)}
SKILL_CASES = {"exploration": (1,), "exploitation": (2, 3), "mixed": (4,)}  # these do not overlap
EXPLORATION_CASES, EXPLOITATION_CASES = SCOPE_CASES["exploration"], SCOPE_CASES["exploitation"]
_KINDS = {1: "exploration", 2: "exploitation", 3: "exploitation", 4: "both"}


class Verdict(NamedTuple):
    """The judgement of one step.

    Attributes
    ----------
    case, targets
        What the agent could aim for before the move. A step in case 0 is not judged.
    c, e, n
        The parts of the stale score after the move.
    error_type
        "refused", "stayed" or "wrong_way" for an error, and otherwise None.
    lost
        Whether the step lost the game. That alone does not make it an error.
    sound_moves
        The moves on offer that were no error, or None if the moves not made were not judged.
    why
        What the agent did and how that was judged, in whole sentences.
    """

    step: int
    case: int
    targets: Set[Any]
    valid: bool
    gain: bool
    progress: bool
    c: int
    e: int
    n: int
    error: bool
    error_type: str | None = None
    lost: bool = False
    sound_moves: list[str] | None = None
    why: str = ""

    @property
    def stale(self) -> int:
        return self.c + self.e + self.n

    @property
    def kind(self) -> str | None:
        """What the error counts as: "exploration", "exploitation" or "both". None for a sound step."""
        return _KINDS[self.case] if self.error else None

    @property
    def forced(self) -> bool:
        """Whether the step was an error with no sound move on offer."""
        return self.error and self.sound_moves == []

    def columns(self) -> dict[str, Any]:
        """The verdict as columns of a step's row."""
        return {**self._asdict(), "kind": self.kind, "forced": self.forced}
