"""Checks the needs that expect a tool call or that the user wrote, and decides which tools change something."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from misstep.core.diagnosis import ArgumentDifference, Evidence, NearestMiss, NeedReading
from misstep.core.needs.record import EpisodeRecord, NumberedCall, flat_text, last_step, one_line, reading, values_in

READING_WORDS = ("get", "list", "search", "find", "read", "open", "view", "fetch", "lookup", "think", "calculate")
HANDING_OVER = "transfer"
_IDENTIFIER = re.compile(r"(?=.*[^\W\d_])(?=.*\d)\S{4,}")


@dataclass(frozen=True)
class ToolKinds:
    """Tells the tools that change something from those that only read or hand over. `*` in a name matches anything."""

    read_only: Sequence[str] = ()
    changing: Sequence[str] = ()
    guessed: set[str] = field(default_factory=set)  # the tools that were taken as read-only because of their names

    def changes(self, tool: str) -> bool:
        if any(fnmatchcase(tool, name) for name in self.changing):
            return True
        if not tool or any(fnmatchcase(tool, name) for name in self.read_only):
            return False
        if (words_of(tool) or [""])[0] in (*READING_WORDS, HANDING_OVER):
            self.guessed.add(tool)
            return False
        return True


def words_of(tool: str) -> list[str]:
    """The words of a tool's name, without its server's or module's: `mcp__shop__getOrder` gives get and order."""
    name = re.split(r"__|[./:]", tool)[-1]
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


@dataclass(frozen=True)
class ExpectedCall:
    tool: str
    arguments: Any

    def __str__(self) -> str:
        if not isinstance(self.arguments, Mapping):
            return f"{self.tool} {self.arguments}"
        listed = (f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in sorted(self.arguments.items()))
        return f"{self.tool}({', '.join(listed)})"

    def is_made_by(self, step: NumberedCall) -> bool:
        return step.tool == self.tool and _includes(step.arguments, self.arguments) and not step.failed

    def first_step(self, record: EpisodeRecord) -> int | None:
        return next((step.number for step in record.steps if self.is_made_by(step)), None)

    def nearest_miss(self, record: EpisodeRecord, others: Iterable["ExpectedCall"] = ()) -> NearestMiss | None:
        """Finds the latest call of the tool with the fewest wrong arguments, skipping other expected calls."""
        misses = [
            NearestMiss(step=step.number, tool=step.tool, failed=step.failed, differences=self._differences(step))
            for step in record.steps
            if step.tool == self.tool and not any(other.is_made_by(step) for other in others)
        ]
        return min(reversed(misses), key=lambda miss: (len(miss["differences"]), miss["failed"]), default=None)

    def _differences(self, step: NumberedCall) -> list[ArgumentDifference]:
        expected, actual = self.arguments, step.arguments
        if not isinstance(expected, Mapping):
            expected, actual = {"arguments": expected}, {"arguments": actual}
        given = actual if isinstance(actual, Mapping) else {}
        return [
            ArgumentDifference(argument=name, expected=value, actual=given.get(name))
            for name, value in expected.items()
            if not _includes(given.get(name), value)
        ]


@dataclass(frozen=True)
class CallNeed:
    call: ExpectedCall
    evidence: Sequence[str]  # beside the identifiers among the arguments
    all_calls: Sequence[ExpectedCall]  # of the reference

    def read(self, record: EpisodeRecord) -> NeedReading:
        """Finds the need's status. The call's identifiers are evidence, unless the opening messages gave them."""
        texts = (value for value in values_in(self.call.arguments) if isinstance(value, str))
        identifiers = (text for text in texts if _IDENTIFIER.fullmatch(text) and text not in record.opening)
        wanted = dict.fromkeys([*identifiers, *self.evidence])
        evidence = [Evidence(text=text, step=record.first_shown(text)) for text in wanted]
        met_step, miss = self.call.first_step(record), self.call.nearest_miss(record, self.all_calls)
        return reading(str(self.call), "call", evidence, last_step(evidence), met_step, self.call.tool, miss)


def _includes(actual: object, expected: object) -> bool:
    """Whether an argument matches. Extra keys are allowed, and 10 matches 10.0 and "10", but true is not 1."""
    if isinstance(actual, str) != isinstance(expected, str):  # many logs and tables keep every argument as text
        with suppress(ValueError, RecursionError):
            actual, expected = (json.loads(one) if isinstance(one, str) else one for one in (actual, expected))
    if isinstance(expected, Mapping):
        given = actual if isinstance(actual, Mapping) else {}
        return all(_includes(given.get(name), value) for name, value in expected.items())
    if isinstance(expected, list) and isinstance(actual, list | tuple):
        return len(actual) == len(expected) and all(map(_includes, actual, expected))
    return actual == expected and isinstance(actual, bool) == isinstance(expected, bool)


@dataclass(frozen=True)
class CustomNeed:
    """A need that the user wrote, with what the agent has to see and what it then has to do."""

    name: str
    see: Sequence[str | ExpectedCall]
    do: str | ExpectedCall | None

    def read(self, record: EpisodeRecord) -> NeedReading:
        evidence = [Evidence(text=str(item), step=_seen_at(item, record)) for item in self.see]
        found_step = last_step(evidence)
        if isinstance(self.do, ExpectedCall):
            met_step, miss = self.do.first_step(record), self.do.nearest_miss(record)
            return reading(self.name, "custom", evidence, found_step, met_step, self.do.tool, miss)
        return reading(self.name, "custom", evidence, found_step, _said_at(self.do, record) if self.do else found_step)


def _seen_at(item: str | ExpectedCall, record: EpisodeRecord) -> int | None:
    if isinstance(item, str):
        return record.first_shown(item)
    return next(
        (one.number for one in record.steps if item.is_made_by(one) and one.was_seen and one.call.answered), None
    )


def _said_at(text: str, record: EpisodeRecord) -> int | None:
    """The first step at which a reply or a successful action holds the text. The agent's thoughts do not count."""
    said = [
        (one.number, f"{one.call.tool or ''} {flat_text(one.call.arguments)}") for one in record.steps if not one.failed
    ]
    said += [(step, turn.text) for step, turn in record.replies if all(call.tool for call in turn.calls)]
    return min((step for step, words in said if one_line(text) in one_line(words)), default=None)
