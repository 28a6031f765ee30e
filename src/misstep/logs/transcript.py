"""Turns a text transcript into episodes of the plain format.

Each action stands after `>` or `Action:`, and the text up to the next action or thought is its result. Checked against
the logs of Reflexion and RAFA, and of an ALFWorld agent that wrote through Python's `logging`.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from misstep.logs.values import Json

_LOGGING = re.compile(
    r"""^(?:\[?\d{4}-\d\d-\d\d[ T][\d:.,]+Z?\]?[ ]?)?
        (?:[-|][ ](?:[\w.]+[ ][-|][ ])?)?\[?(?:DEBUG|INFO|WARNING|ERROR)\b\]?(?::[\w.]+:|[ ]*[-|:][ ]|[ ])""",
    re.VERBOSE | re.MULTILINE,
)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_OF_A_CLIENT = ("HTTP Request: ", "Retrying request to ")  # what a model's client writes to the same log
_ACTION = re.compile(r"^(?:>(?: |(?=[^>]))(?! )|(?:(\d{1,9}) )?(?:Action|Act|ACTION)(?: (\d{1,9}))?: ?)", re.MULTILINE)
_LABEL = re.compile(
    r"(?:(\d{1,9}) )?(thought|action input|observation|obs|final answer|correct answer)(?: (\d{1,9}))?: ?", re.I
)
_PARTS = {"action input": "arguments", "obs": "observation"}
_NEW_TASK = re.compile(r"(?:Question|Task): ")
_RULE = re.compile(r"[-=*]{5,}(?:.*[-=*]{5})?\s*$")
_END = re.compile(r"#{5,}\s*$|STATUS: ?(\w+)")
_OUTCOMES = {"OK": True, "SUCCESS": True, "FAIL": False, "FAILED": False}


def is_transcript(text: str, least_actions: int = 2) -> bool:
    if text.lstrip().startswith("{"):
        return False
    text = _LOGGING.sub("", _COLOUR.sub("", text))
    least = 1 if re.search(r"(?m)^Observation(?: \d+)?:", text) else least_actions
    return len(list(islice(_ACTION.finditer(text), least))) == least


def transcript_episodes(lines: Iterable[str]) -> Iterator[Json]:
    """Splits a transcript into episodes. Each ends at `STATUS:`, at a line of `#`, or where the next begins.

    One begins where the steps' numbers start again or, if they have none, at `Question:` or `Task:`.
    """
    episode = _TranscriptEpisode([])
    is_logged = False  # through `logging`, where a line with its prefix starts a new message
    for number, whole_line in enumerate(_COLOUR.sub("", line) for line in lines):
        prefix = _LOGGING.match(whole_line) if is_logged or not episode.steps else None
        is_logged = is_logged or bool(prefix and (number == 0 or whole_line[0].isdigit()))
        line = whole_line[prefix.end() :] if prefix and is_logged else whole_line
        if end := _END.match(line):
            yield from episode.finish(_OUTCOMES.get(end[1] or ""))
            episode = _TranscriptEpisode([])
        elif not line.startswith(_OF_A_CLIENT):
            if (task := episode.task_of_the_next(line)) is not None:
                yield from episode.finish()
                episode = _TranscriptEpisode(task)
            episode.add(line, starts_a_message=bool(prefix and is_logged))
    yield from episode.finish()


class _TranscriptEpisode:
    def __init__(self, task: list[str]) -> None:
        self.steps: list[dict[str, list[str]]] = []
        self._task = self._part = task  # the part is where a line without a label goes
        self._aside: list[str] = []  # text since the latest step that belongs to none
        self._marker = ""  # a transcript keeps to one, so a line of a result that starts with the other is no action
        self._number: int | None = None  # of the latest action

    def task_of_the_next(self, line: str) -> list[str] | None:
        """If this line starts another episode, returns the lines of its task that were already read, and else None."""
        if self._number is None:
            return [] if self.steps and _NEW_TASK.match(line) else None
        number = _number_of(_ACTION.match(line) or _LABEL.match(line))
        is_a_new_step = _ACTION.match(line) or line.lower().lstrip("0123456789 ").startswith("thought")
        if number is None or not is_a_new_step or number > min(self._number, 1):
            return None
        if number == self._number and not any(map(_states_a_task, self._aside or self._part)):
            return None
        if self._aside:
            return self._aside
        result = self._part
        starts = [at for at, one in enumerate(result) if at and (_NEW_TASK.match(one) or _RULE.match(one))]
        start = min(starts, default=next((at for at, one in enumerate(result) if at and not one.strip()), 1))
        task, result[start:] = result[start:], []
        return task

    def add(self, line: str, starts_a_message: bool) -> None:
        action, label = _ACTION.match(line), _LABEL.match(line)
        is_quoted = self._number is not None and _number_of(action) is None  # the real actions are numbered
        if action and not is_quoted and self._marker in ("", ">" if line[0] == ">" else "Action"):
            self._marker, self._number, self._aside = ">" if line[0] == ">" else "Action", _number_of(action), []
            self._step_without_action()["action"] = self._part = [line[action.end() :]]
            if self._marker == ">":
                self._part = self.steps[-1]["observation"] = []
        elif label and label[2].lower() == "correct answer":  # which the agent never saw
            self._part = self._aside
        elif label:
            name = _PARTS.get(label[2].lower(), label[2].lower())
            if name == "observation" and self.steps and name in self.steps[-1] and _number_of(label) is not None:
                del self.steps[-1][name]  # the model imagined a result before the real one came
            step = self._step_without_action() if name == "thought" else self.steps[-1] if self.steps else None
            self._part = self._task if step is None else step.setdefault(name, [])
            self._part.append(line[label.end() :])
        elif starts_a_message and self.steps and self._part:
            self._part = self._aside
            self._part.append(line)
        elif line.strip() and self._action_comes_late():
            self.steps[-1]["action"], self._part[:] = [line], []
        else:
            self._part.append(line)

    def _action_comes_late(self) -> bool:
        """Whether the latest `>` has had only blank lines after it, so that the next line is its action."""
        is_after_blanks = self._marker == ">" and bool(self._part) and not any(map(str.strip, self._part))
        return is_after_blanks and not any(map(str.strip, self.steps[-1].get("action", "?")))

    def _step_without_action(self) -> dict[str, list[str]]:
        if not self.steps or "action" in self.steps[-1]:
            self.steps.append({})
        return self.steps[-1]

    def finish(self, success: bool | None = None) -> Iterator[Json]:
        steps = [{name: "".join(lines).strip() for name, lines in step.items() if lines} for step in self.steps]
        if steps:
            answers = [step.pop("final answer") for step in steps if "final answer" in step]
            task = "".join(_after_the_last_rule(self._task)).strip()
            answer = answers[-1] if answers else None
            yield {"read_from": "transcript", "task": task, "steps": steps, "success": success, "final_answer": answer}


def _states_a_task(line: str) -> bool:
    return bool(_NEW_TASK.match(line)) or "your task is" in line.lower()


def _number_of(label: re.Match[str] | None) -> int | None:
    return next((int(group) for group in label.groups() if group and group.isdecimal()), None) if label else None


def _after_the_last_rule(lines: list[str]) -> list[str]:
    """Drops the lines above the last line of dashes if the task comes after it, since those are a heading."""
    rules = [at for at, line in enumerate(lines) if _RULE.match(line)]
    rest = lines[rules[-1] + 1 :] if rules else []
    return rest if any(map(_states_a_task, rest)) else lines
