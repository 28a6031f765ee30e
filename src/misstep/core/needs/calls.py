"""The need to make a call, and which tools only read."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from misstep.core.diagnosis import Difference, Evidence, NearestMiss, NeedReading
from misstep.core.needs.readings import last_step, reading
from misstep.core.needs.record import EpisodeRecord, Step, values_in

READING_WORDS = ("get", "list", "search", "find", "read", "open", "view", "fetch", "lookup", "think", "calculate")
HANDING_OVER = "transfer"
_IDENTIFIER = re.compile(r"(?=.*[^\W\d_])(?=.*\d)\S{4,}")


@dataclass(frozen=True)
class ToolKinds:
    """Tells the tools that change something from those that only read or hand over. `*` in a name matches anything."""

    read_only: Sequence[str] = ()
    changing: Sequence[str] = ()
    guessed: set[str] = field(default_factory=set)  # the tools that were set aside for their names alone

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

    def is_made_by(self, step: Step) -> bool:
        return step.tool == self.tool and _includes(step.arguments, self.arguments) and not step.failed

    def first_step(self, record: EpisodeRecord) -> int | None:
        return next((step.number for step in record.steps if self.is_made_by(step)), None)

    def nearest_miss(self, record: EpisodeRecord, others: Iterable["ExpectedCall"] = ()) -> NearestMiss | None:
        """The latest call of the tool with the fewest wrong arguments. One that is another expected call is no miss."""
        misses = [
            NearestMiss(step=step.number, tool=step.tool, failed=step.failed, differences=self._differences(step))
            for step in record.steps
            if step.tool == self.tool and not any(other.is_made_by(step) for other in others)
        ]
        return min(reversed(misses), key=lambda miss: (len(miss["differences"]), miss["failed"]), default=None)

    def _differences(self, step: Step) -> list[Difference]:
        expected, actual = self.arguments, step.arguments
        if not isinstance(expected, Mapping):
            expected, actual = {"arguments": expected}, {"arguments": actual}
        given = actual if isinstance(actual, Mapping) else {}
        return [
            Difference(argument=name, expected=value, actual=given.get(name))
            for name, value in expected.items()
            if not _includes(given.get(name), value)
        ]


@dataclass(frozen=True)
class CallNeed:
    call: ExpectedCall
    evidence: Sequence[str]  # beside the identifiers among the arguments
    all_calls: Sequence[ExpectedCall]  # of the reference

    def read(self, record: EpisodeRecord) -> NeedReading:
        """An identifier in the system prompt or the first message is no evidence, since nobody had to find it."""
        texts = (value for value in values_in(self.call.arguments) if isinstance(value, str))
        identifiers = (text for text in texts if _IDENTIFIER.fullmatch(text) and text not in record.opening)
        wanted = dict.fromkeys([*identifiers, *self.evidence])
        evidence = [Evidence(text=text, step=record.first_shown(text)) for text in wanted]
        met_step, miss = self.call.first_step(record), self.call.nearest_miss(record, self.all_calls)
        return reading(str(self.call), "call", evidence, last_step(evidence), met_step, self.call.tool, miss)


def _includes(actual: object, expected: object) -> bool:
    """An object may have more keys than the expected one. 10 equals 10.0 and "10", but true does not equal 1."""
    if isinstance(actual, str) != isinstance(expected, str):  # many logs and tables keep every argument as text
        with suppress(ValueError, RecursionError):
            actual, expected = (json.loads(one) if isinstance(one, str) else one for one in (actual, expected))
    if isinstance(expected, Mapping):
        given = actual if isinstance(actual, Mapping) else {}
        return all(_includes(given.get(name), value) for name, value in expected.items())
    if isinstance(expected, list) and isinstance(actual, list | tuple):
        return len(actual) == len(expected) and all(map(_includes, actual, expected))
    return actual == expected and isinstance(actual, bool) == isinstance(expected, bool)
