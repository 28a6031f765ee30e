"""What the metric says of one step."""

from collections.abc import Set
from typing import Any, NamedTuple

EXPLORATION_CASES = (1, 4)
EXPLOITATION_CASES = (2, 3, 4)
SKILL_CASES = {"exploration": (1,), "exploitation": (2, 3), "mixed": (4,)}  # these do not overlap
_KINDS = {1: "exploration", 2: "exploitation", 3: "exploitation", 4: "both"}
_AIMS = {1: "any {}", 2: "the goal", 3: "any ready task", 4: "any ready task or {}"}


class Verdict(NamedTuple):
    """The case and the targets are those before the move; c, e and n are those after it. Case 0 is not judged."""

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

    @property
    def stale(self) -> int:
        return self.c + self.e + self.n

    @property
    def kind(self) -> str | None:
        """What the error counts as: "exploration", "exploitation" or "both". None for a sound step."""
        return _KINDS[self.case] if self.error else None

    def columns(self) -> dict[str, Any]:
        """The verdict as columns of a step's row."""
        return {**self._asdict(), "kind": self.kind, "why": self.why}

    @property
    def why(self) -> str:
        if not self.case:
            return f"The step is not judged: {'it was neutral' if self.targets else 'no target was within reach'}."
        # A map's own kind of set can bring its own words.
        unexplored, news = getattr(self.targets, "words", ("unexplored place", "found something new"))
        aim = _AIMS[self.case].format(unexplored)
        if not self.valid:
            return "The move was invalid, so it used a step and went nowhere."
        if self.progress and not self.gain:
            return "The move made progress, but away from the goal, which was ready."
        if not self.gain:
            return f"The move did not get closer to {aim}."
        if self.progress:
            return f"The move made progress: it {news} or achieved a task."
        if self.error:
            return f"The move got closer to one target, but over old ground: the stale score rose to {self.stale}."
        if len(self.targets) == 1:
            return "The move got closer to the only target."
        return "The move got closer to a target, and did not raise the stale score."
