"""Says what the agent did at a step, and why that was an error, sound or not judged."""

from collections.abc import Sequence
from typing import Any

from misstep.core.scene import Scene
from misstep.core.verdict import Verdict
from misstep.core.vocabulary import Vocabulary

_LONGEST_NAME = 100
_MOST_TASKS_NAMED = 3


def reason(
    verdict: Verdict, seen: Any, origin: Any, tasks: Sequence[str], words: Vocabulary, *, new: bool, diverged: bool
) -> str:
    """The text of `Verdict.why`, for the move from `origin` that gave the observation `seen`.

    `tasks` names the tasks that were ready before the move, and `new` says that the move explored something.
    """
    subject = _quoted(seen.move) if seen.move else "The reply"
    if diverged:
        judgement = "The replay of the game no longer matches the log here, so this step is not judged."
        return f"{subject} lost the game. {judgement}" if verdict.lost else judgement
    effect = _effect(verdict, seen, origin, words, new)
    forced = "No sound move was on offer." if verdict.forced else ""
    return " ".join(filter(None, [f"{subject} {effect}.", _judgement(verdict, seen, tasks, words, new), forced]))


def _effect(verdict: Verdict, seen: Any, origin: Any, words: Vocabulary, new: bool) -> str:
    is_scene = isinstance(seen, Scene)
    if is_scene and seen.explanation:
        return f"{seen.explanation}, which lost the game" if verdict.lost else seen.explanation
    if verdict.lost:
        return "lost the game"
    if not seen.move:
        return "named no action"
    if not verdict.valid:
        return words.refused
    achieved = seen.achieved if is_scene else [seen.achieved.name] if seen.achieved else []
    if seen.goal in achieved:
        return "completed the goal"
    if achieved:
        return f"completed {' and '.join(map(_quoted, achieved))}"
    place = _shortened(str(seen.position))
    if seen.position != origin:
        return f"led to {place}"
    return f"was tried for the first time at {place}" if new else f"left the agent at {place}"


def _judgement(verdict: Verdict, seen: Any, tasks: Sequence[str], words: Vocabulary, new: bool) -> str:
    if verdict.lost and not verdict.error:
        return "It counts as a loss, and not as an error of exploring or exploiting."
    if not verdict.case:
        if not verdict.targets:
            return "It is not judged, because the agent knew no way to anything left to do or to explore."
        if isinstance(seen, Scene) and seen.explanation:
            return "Such a step is not judged."
        return "The environment treats such a step as harmless, so it is not judged."
    if verdict.error and not verdict.valid:
        return "That is an error, because it wasted a step."
    if verdict.error and not verdict.gain:
        return f"That is an error, because the agent came no closer to {_aim(verdict, tasks, words)}."
    if verdict.error:
        return (
            "That is an error, because the agent was going over the same ground again, "
            "with nothing found or completed in between."
        )
    if new and not (verdict.gain and verdict.case == 2):
        return f"That explored an {words.unexplored}."
    return "" if verdict.progress and seen.achieved else f"That came closer to {_aim(verdict, tasks, words)}."


def _aim(verdict: Verdict, tasks: Sequence[str], words: Vocabulary) -> str:
    """Describes the step's targets, as a phrase that follows "closer to"."""
    if verdict.case == 2:
        return "the goal, which was ready to be completed"
    unexplored = f"{'an' if verdict.gain else 'any'} {words.unexplored}"
    if verdict.case == 1:
        return unexplored
    names = list(dict.fromkeys(tasks))
    named = f" ({' or '.join(map(_quoted, names))})" if 0 < len(names) <= _MOST_TASKS_NAMED else ""
    return f"a task that was ready{named}" + ("" if verdict.case == 3 else f" or to {unexplored}")


def _quoted(name: str) -> str:
    return f'"{_shortened(name)}"'


def _shortened(name: str) -> str:
    name = " ".join(name[: 2 * _LONGEST_NAME].split())
    return name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}..."
