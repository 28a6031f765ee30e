"""Turns a text transcript into episodes of the plain format.

Each action stands after `>` or `Action:`, and the text up to the next action or thought is its result.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from misstep.logs.values import Json

_ACTION = re.compile(r"^(?:>(?: |(?=[^>]))(?! )|(?:Action|Act|ACTION)(?: \d+)?: ?)", re.MULTILINE)
_LABEL = re.compile(r"(thought|action input|observation|obs)(?: \d+)?: ?", re.IGNORECASE)
_PARTS = {"thought": "thought", "action input": "arguments", "observation": "observation", "obs": "observation"}
_NEW_TASK = re.compile(r"(?:Question|Task): ")
_END = re.compile(r"#{5,}\s*$|STATUS: ?(\w+)")
_OUTCOMES = {"OK": True, "SUCCESS": True, "FAIL": False, "FAILED": False}


def is_transcript(text: str, least_actions: int = 2) -> bool:
    if text.lstrip().startswith("{"):
        return False
    is_labelled = re.search(r"(?m)^Observation(?: \d+)?:", text)
    least = 1 if is_labelled else least_actions
    return len(list(islice(_ACTION.finditer(text), least))) == least


def transcript_episodes(lines: Iterable[str]) -> Iterator[Json]:
    """An episode ends at `STATUS:`, at a line of `#`, or where the next `Question:` or `Task:` begins."""
    task: list[str] = []
    steps: list[dict[str, list[str]]] = []
    part = task
    marker = ""  # a transcript keeps to one, so a line of a result that starts with the other is no action
    for line in lines:
        end = _END.match(line)
        if end or (steps and _NEW_TASK.match(line)):
            if steps:
                yield _episode(task, steps, _OUTCOMES.get((end and end[1]) or ""))
            task, steps = [] if end else [line], []
            part = task
        elif (action := _ACTION.match(line)) and marker in ("", line[0]):
            marker = line[0]
            if not steps or "action" in steps[-1]:
                steps.append({})
            part = steps[-1]["action"] = [line[action.end() :]]
            if marker == ">":
                part = steps[-1]["observation"] = []
        elif label := _LABEL.match(line):
            name = _PARTS[label[1].lower()]
            if name == "thought" and (not steps or "action" in steps[-1]):
                steps.append({})
            part = steps[-1].setdefault(name, []) if steps else task
            part.append(line[label.end() :])
        else:
            part.append(line)
    if steps:
        yield _episode(task, steps, None)


def _episode(task: list[str], steps: list[dict[str, list[str]]], success: bool | None) -> Json:
    joined = [{name: "".join(lines).strip() for name, lines in step.items() if lines} for step in steps]
    return {"read_from": "transcript", "task": "".join(task).strip(), "steps": joined, "success": success}
