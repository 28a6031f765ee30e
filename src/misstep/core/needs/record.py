"""Indexes what an agent was shown and what it did, and gives a need its status from what was found there."""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Protocol

from misstep.core.diagnosis import Evidence, NearestMiss, NeedReading, Status
from misstep.core.logged_episode import LoggedEpisode, ToolCall, Turn

_ERROR = re.compile(r"""\s*(?:\w*(?:error|exception)\b\s*[:!-]|\{\s*"error"\s*:\s*(?!\s|null|false|""))""", re.I)
_MOST_OMITTED = 0.25  # of the turns with calls
_NAMED_ACTION = re.compile(r"\s*([\w.-]*)(.*)", re.DOTALL)


@dataclass
class NumberedCall:
    """A call with its number. A subagent's calls have the number of the step that started the subagent."""

    number: int
    call: ToolCall
    turn: Turn
    was_seen: bool  # the agent had another turn after the result

    @cached_property
    def _named(self) -> tuple[str, Any]:
        return _tool_and_arguments(self.call, self.turn)

    @property
    def tool(self) -> str:
        return self._named[0]

    @property
    def arguments(self) -> Any:
        return self._named[1]

    @property
    def failed(self) -> bool:
        return has_failed(self.call)


def has_failed(call: ToolCall) -> bool:
    """Whether a call failed, by its flag or exit code. Without either, by whether its result starts with an error."""
    if call.failed or call.exit_code is not None:
        return call.failed or call.exit_code != 0
    return bool(call.result.get("error") if isinstance(call.result, dict) else _ERROR.match(str(call.result)))


class EpisodeRecord:
    """An episode's calls, replies and shown texts. The agent's own words never count as something it was shown."""

    def __init__(self, episode: LoggedEpisode) -> None:
        self.episode = episode
        self.steps: list[NumberedCall] = []
        self.replies: list[tuple[int, Turn]] = []  # each with the number of its last call, or of the step before it
        self.opening = "\n".join([episode.task, *(turn.text for turn in episode.turns if turn.role == "system")])
        self.passages = [(0, self.opening)]
        self._on_one_line: dict[int, str] = {}
        self._add(episode, None)
        self.steps.sort(key=lambda step: step.number)
        self.passages.sort(key=lambda passage: passage[0])

    def _add(self, episode: LoggedEpisode, within_step: int | None) -> None:
        last = max((at for at, turn in enumerate(episode.turns) if turn.role == "assistant"), default=-1)
        number = within_step or 0
        for at, turn in enumerate(episode.turns[: last + 1]):
            if turn.role in ("user", "program"):
                self.passages.append((number, turn.text))
            for call in turn.calls:
                number += within_step is None
                was_seen = at < last or within_step is not None  # a subagent's log may stop before its report
                self.steps.append(NumberedCall(number, call, turn, was_seen))
                if was_seen:
                    self.passages.append((number, result_text(call.result)))
            if turn.role == "assistant" and within_step is None:
                self.replies.append((number, turn))
        for subagent in episode.subagents:
            self._add(subagent, self._step_that_started(subagent, number) if within_step is None else within_step)

    def _step_that_started(self, subagent: LoggedEpisode, otherwise: int) -> int:
        task = subagent.task.strip()[:200]
        return next((step.number for step in self.steps if task and task in flat_text(step.arguments)), otherwise)

    def lacks_results(self) -> bool:
        """Whether the log omits so many results that it cannot tell what the agent was shown."""
        turns = [turn for _, turn in self.replies[:-1] if turn.calls]
        omitted = sum(all(call.result is None for call in turn.calls) for turn in turns)
        return omitted > len(turns) * _MOST_OMITTED

    def first_shown(self, text: str) -> int | None:
        """The first step that showed the text. Runs of white space count as one space."""
        text = one_line(text)
        longest_word = max(text.split(" "), key=len)  # most passages lack it, and need not be rewritten
        for at, (step, passage) in enumerate(self.passages):
            if longest_word in passage:
                if at not in self._on_one_line:
                    self._on_one_line[at] = one_line(passage)
                if text in self._on_one_line[at]:
                    return step
        return None


def one_line(text: str) -> str:
    return " ".join(text.split())


def values_in(value: object) -> Iterator[object]:
    """Each value inside nested lists and objects."""
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from values_in(item)
    elif value is not None:
        yield value


def flat_text(value: object) -> str:
    return value if isinstance(value, str) else "\n".join(map(str, values_in(value)))


def result_text(result: object) -> str:
    """A result as searchable text. For JSON, the unescaped strings inside it are appended."""
    if not isinstance(result, str):
        return "" if result is None else f"{json.dumps(result, ensure_ascii=False, default=str)}\n{flat_text(result)}"
    if result.startswith(("{", "[", '"')) and "\\" in result:
        with suppress(ValueError, RecursionError):
            return f"{result}\n{flat_text(json.loads(result))}"
    return result


def _tool_and_arguments(call: ToolCall, turn: Turn) -> tuple[str, Any]:
    """A call's tool and arguments. In a text such as `Search[Paris]` or `refund(order="A17")`, the tool comes first.

    A reply that is only words calls no tool.
    """
    if call.tool is not None or not isinstance(call.arguments, str):
        return call.tool or "", call.arguments
    named = _NAMED_ACTION.match(call.arguments)
    tool, rest = (named[1], named[2].strip()) if named else ("", "")
    if call.arguments == turn.text.strip() and not rest.startswith(("(", "[", "{")):
        return "", call.arguments
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        if rest.startswith(("{", "({")):
            return tool, json.loads(rest.removeprefix("(").removesuffix(")"))
        if rest.startswith("("):
            written = ast.parse(f"f{rest}", mode="eval").body
            if isinstance(written, ast.Call) and not written.args:
                return tool, {word.arg: ast.literal_eval(word.value) for word in written.keywords}
    return tool, rest


class Need(Protocol):
    def read(self, record: EpisodeRecord) -> NeedReading | None:
        """The need's status and evidence in this episode, or None if the log cannot show them."""


def last_step(evidence: Sequence[Evidence]) -> int | None:
    """The step by which all of the evidence had been shown."""
    steps = [one["step"] for one in evidence]
    return None if None in steps or not steps else max(step or 0 for step in steps)


def reading(
    name: str,
    kind: Literal["file", "call", "answer", "custom"],
    evidence: list[Evidence],
    found_step: int | None,
    met_step: int | None,
    tool: str | None = None,
    nearest_miss: NearestMiss | None = None,
) -> NeedReading:
    """Gives a need its status, from the steps at which it was found and met."""
    has_evidence = bool(evidence) or kind == "file"
    status: Status = "not_used" if found_step is not None else "never_found" if has_evidence else "not_met"
    if met_step is not None:  # a need that was met also counts as found
        status, found_step = "met", met_step if found_step is None else min(found_step, met_step)
    return NeedReading(
        name=name,
        kind=kind,
        status=status,
        has_evidence=has_evidence,
        found_step=found_step if has_evidence else None,
        met_step=met_step,
        tool=tool,
        evidence=evidence,
        nearest_miss=None if status == "met" else nearest_miss,
    )
