"""The judgement of a step, in two forms: a `Verdict` for users, and a one-byte mark for fast counting."""

from collections.abc import Set
from functools import cache
from typing import Any, NamedTuple

# A mark is the step's case, which is 0 if the step is not judged, plus these flags.
CASE_MASK = 7
ERROR = 8
INVALID = 16
PROGRESS = 32
GAIN = 64
NEW = 128  # progress by exploring: a new place, or an untried exit

# Who made a move. Only the agent's moves count in its rates.
AGENT, ASSISTANT, SCRIPT = "A", "H", "S"

# The cases that count in each error rate. Case 4 counts in both kinds of error.
SCOPE_CASES = {"exploration": (1, 4), "exploitation": (2, 3, 4), "union": (1, 2, 3, 4)}
SKILL_CASES = {"exploration": (1,), "exploitation": (2, 3), "mixed": (4,)}  # these do not overlap
_KINDS = {1: "exploration", 2: "exploitation", 3: "exploitation", 4: "both"}


def where(marks: bytearray, flags: int = 0, cases: tuple[int, ...] = SCOPE_CASES["union"]) -> bytearray:
    """A byte for each mark, which is 1 if it has all the flags and is in one of the cases, and otherwise 0."""
    return marks.translate(_selection(flags, cases))


@cache
def _selection(flags: int, cases: tuple[int, ...]) -> bytes:
    return bytes(mark & flags == flags and mark & CASE_MASK in cases for mark in range(256))


class Verdict(NamedTuple):
    """The judgement of one step.

    Attributes
    ----------
    step
        The step's number, counted from 1.
    case
        What was open to the agent before the move: 1 is only exploring, 2 the ready goal, 3 only ready tasks, and 4
        both tasks and exploring. A step in case 0 is not judged.
    targets
        The places that the agent could aim for before the move.
    valid
        Whether the environment accepted the move.
    gain
        Whether the move ended closer to at least one target.
    progress
        Whether the move explored something new, or achieved a task.
    c, e, n
        The three parts of the stale score after the move, whose sum is `stale`.
    error
        Whether the step was an error.
    error_type
        "refused", "stayed" or "wrong_way" for an error, and otherwise None.
    lost
        Whether the step lost the game. That alone does not make it an error.
    sound_moves
        The moves on offer that were no error, or None if the moves not made were not judged.
    why
        What the agent did and how that was judged, in whole sentences.

    Examples
    --------
    >>> episode = misstep.ScoredEpisode(misstep.worlds(suite="paper")[0])
    >>> observation = episode.step("fly")
    >>> episode.verdict.error, episode.verdict.kind, episode.verdict.error_type
    (True, 'exploration', 'refused')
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
