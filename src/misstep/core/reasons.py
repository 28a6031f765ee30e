"""Says what the agent did at a step, and why that was an error, sound or not judged."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from misstep.core.scene import Scene
from misstep.core.verdict import CASE_MASK, ERROR, GAIN, INVALID, NEW, PROGRESS
from misstep.core.vocabulary import Vocabulary

_LONGEST_NAME = 100
_MOST_TASKS_NAMED = 3


class JudgedStep(NamedTuple):
    """What a reason is made from. `ready_tasks` holds the names from before the move, where the map gives them."""

    observation: Any
    mark: int
    moved: bool
    had_targets: bool
    ready_tasks: Sequence[str]
    lost: bool
    forced: bool
    diverged: bool = False


def reason(step: JudgedStep, words: Vocabulary) -> str:
    seen = step.observation
    if step.diverged:
        judgement = "The replay of the game no longer matches the log here, so this step is not judged."
        return f"{_subject(seen)} lost the game. {judgement}" if step.lost else judgement
    sentences = [f"{_subject(seen)} {_effect(step, words)}.", _judgement(step, words)]
    if step.forced:
        sentences.append("No sound move was on offer.")
    return " ".join(filter(None, sentences))


def _subject(seen: Any) -> str:
    return _quoted(seen.move) if seen.move else "The reply"


def _effect(step: JudgedStep, words: Vocabulary) -> str:
    seen, mark = step.observation, step.mark
    is_scene = isinstance(seen, Scene)
    if is_scene and seen.explanation:
        return f"{seen.explanation}, which lost the game" if step.lost else seen.explanation
    if step.lost:
        return "lost the game"
    if not seen.move:
        return "named no action"
    if mark & INVALID:
        return words.refused
    achieved = seen.achieved if is_scene else [seen.achieved.name] if seen.achieved else []
    if seen.goal in achieved:
        return "completed the goal"
    if achieved:
        return f"completed {' and '.join(map(_quoted, achieved))}"
    place = _shortened(str(seen.position))
    if step.moved:
        return f"led to {place}"
    return f"was tried for the first time at {place}" if mark & NEW else f"left the agent at {place}"


def _judgement(step: JudgedStep, words: Vocabulary) -> str:
    mark, seen = step.mark, step.observation
    if step.lost and not mark & ERROR:
        return "It counts as a loss, and not as an error of exploring or exploiting."
    if not mark & CASE_MASK:
        if not step.had_targets:
            return "It is not judged, because the agent knew no way to anything left to do or to explore."
        if isinstance(seen, Scene) and seen.explanation:
            return "Such a step is not judged."
        return "The environment treats such a step as harmless, so it is not judged."
    aim = _aim(step, words)
    if mark & ERROR and mark & INVALID:
        return "That is an error, because it wasted a step."
    if mark & ERROR and not mark & GAIN:
        return f"That is an error, because the agent came no closer to {aim}."
    if mark & ERROR:
        return (
            "That is an error, because the agent was going over the same ground again, "
            "with nothing found or completed in between."
        )
    if mark & NEW and not (mark & GAIN and mark & CASE_MASK == 2):
        return f"That explored an {words.unexplored}."
    return "" if mark & PROGRESS and seen.achieved else f"That came closer to {aim}."


def _aim(step: JudgedStep, words: Vocabulary) -> str:
    """What the agent could have made for, as it follows "closer to"."""
    case = step.mark & CASE_MASK
    if case == 2:
        return "the goal, which was ready to be completed"
    unexplored = f"{'an' if step.mark & GAIN else 'any'} {words.unexplored}"
    if case == 1:
        return unexplored
    names = list(dict.fromkeys(step.ready_tasks))
    tasks = "a task that was ready"
    if 0 < len(names) <= _MOST_TASKS_NAMED:
        tasks += f" ({' or '.join(map(_quoted, names))})"
    return tasks if case == 3 else f"{tasks} or to {unexplored}"


def _quoted(name: str) -> str:
    return f'"{_shortened(name)}"'


def _shortened(name: str) -> str:
    name = " ".join(name[: 2 * _LONGEST_NAME].split())
    return name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}..."
