"""Classifies a tool call by its words, such as whether it reads, edits or waits, and removes its commentary."""

import json
import re
from functools import lru_cache
from typing import Any

from misstep.loops.memory import Lazy, LazyText
from misstep.loops.noise import uuids_in
from misstep.loops.values import as_text, excerpt, fingerprint

_WORD = re.compile(r"[A-Z]{2,}s?(?![a-z])|[A-Z]?[a-z]+|[A-Z]")


def word_set(words: str) -> frozenset[str]:
    """Splits a text into a set of words. Unlike a pattern, a set adds nothing to the hook's start-up time."""
    return frozenset(words.split())


@lru_cache(maxsize=512)
def words_in(text: str) -> tuple[str, ...]:
    """The words of a name in lower case. Both `readFile` and `read_file` give read and file."""
    return tuple(map(str.lower, _WORD.findall(text)))


_SEARCHING = word_set("grep egrep rg search find glob lookup which")
_READING = _SEARCHING | word_set("cat read view open head tail nl awk ls list show diff")
_ASKING = _READING | word_set("get fetch query select ask describe status log logs output screenshot snapshot")
_EDITING = word_set("edit replace patch write insert apply update modify")
_CHANGING = _EDITING | word_set(
    "add append approve archive assign book cancel close commit copy cp create delete deploy install kill mark"
    " mkdir move mv notify post process publish push put remove rename restart rm save schedule send set start tag"
    " upload click tap press fill"
)
_VERBS = _ASKING | _CHANGING
_PAGING = word_set("next more scroll pagedown paginate advance pop dequeue receive consume")
_WAITING = word_set("wait sleep pause poll await watch")
_TERMINALS = word_set("bash shell terminal stdin input process")

_WRAPPERS = ("function", "arguments", "args", "input", "parameters")
_COMMANDS = ("command", "cmd", "chars", "keystrokes", "script")
_REPLACED = {"search": "replace", "find": "replace", "before": "after", "original": "replacement"}

HEAD = 400  # characters of a call that are searched for its verb, files and ids
_FILE = re.compile(r"(?<![\w./*@-])(?:[\w.-]{0,80}/[\w./-]{1,200}|[\w-]{1,80}\.[A-Za-z]\w{0,4}\b)")
_SLEEP = r"(?i)(?:^|[;:&|(\n]|\bdo |-l?c\W{1,4})\s{0,8}(?:time\.|asyncio\.|start-|\S{0,4}/bin/)?sleep[ (]"


class WatchedCall(LazyText):
    """A call as the monitor sees it. `text` is the tool's name and arguments, without commentary such as a reason."""

    def __init__(self, action: object, tool: str | None) -> None:
        self._tool = tool or ""
        self._arguments: dict[str, Any] = {}
        text = as_text(action, self._without_commentary)
        self.text = f"{tool} {text}".strip() if tool else text
        self._command = self._command_in_arguments() if self._arguments else text if isinstance(action, str) else None
        self.replaces_with_the_same = bool(self._arguments) and _replaces_with_the_same(self._arguments)

    @Lazy
    def excerpt(self) -> str:
        return excerpt(self.text)

    @Lazy
    def _opening(self) -> list[str]:
        """The command's first words, without files. In `pytest -k test_insert`, "insert" is not one of them."""
        command = (self._command or "")[:HEAD]
        command = (command.startswith("cd ") and command.partition("&&")[2]) or command
        words = [word for word in command.partition("|")[0].split(None, 6)[:6] if "/" not in word]
        return [*words_in(words[0].partition(".")[0][:80]), *map(str.lower, words[1:])] if words else []

    @Lazy
    def verb(self) -> str | None:
        """The first known verb in the command, or else in the tool's name."""
        if self._opening[:1] == ["sed"]:
            return "edit" if "-i" in self._opening else "read"
        in_tool = words_in(self._tool)
        words = [*self._opening, *["replace"] * ("replace" in in_tool), *in_tool]
        verb = next(filter(_VERBS.__contains__, words), None)
        if verb in ("process", "deploy") and "status" in words:  # nouns here
            return "status"
        return verb or ("ask" if {"q", "query", "question"} & self._arguments.keys() else None)

    @Lazy
    def files(self) -> list[bytes]:
        """Digests of the files and ids that the call names."""
        head = self.text[:HEAD]
        files = [] if self.verb == "select" else _FILE.findall(head)  # `table.column` is no file
        return list(map(fingerprint, files + uuids_in(head)))

    @property
    def may_wait(self) -> bool:
        """A cheap first test for waiting. If it is false, the call is certainly no wait."""
        head = self.text[:HEAD].lower()
        return "output" in head or any(map(head.__contains__, _WAITING)) or not (self._command or "").strip()

    @Lazy
    def sleeps(self) -> bool:
        return "leep" in (command := (self._command or "")[:HEAD]) and bool(re.search(_SLEEP, command))

    @Lazy
    def waits(self) -> bool:
        """Whether it is a tool or a command for waiting, a look at a job's output, or an empty command to a job."""
        in_tool = words_in(self._tool)
        if in_tool[-1:] == ("output",) or not _WAITING.isdisjoint(in_tool):
            return True
        if self._command is not None and not self._command.strip():
            return bool(self._arguments) or not _TERMINALS.isdisjoint(in_tool)
        return not _WAITING.isdisjoint(self._opening[:3]) and (self._opening[0] in _WAITING or self.verb is None)

    @property
    def has_time_to_wait(self) -> bool:
        return any("wait" in str(name).lower() and type(time) in (int, float) for name, time in self._arguments.items())

    @property
    def searches(self) -> bool:
        return self.verb in _SEARCHING

    @property
    def reads(self) -> bool:
        return self.verb in _READING

    @property
    def asks(self) -> bool:
        return self.verb in _ASKING or self.waits

    @property
    def edits(self) -> bool:
        return self.verb in _EDITING and not self.waits

    @property
    def changes(self) -> bool:
        return self.verb in _CHANGING and not self.waits

    @property
    def pages(self) -> bool:
        """Whether the call has a word for paging, so that repeating it is meant to fetch the next part of something."""
        return not _PAGING.isdisjoint(words_in(_FILE.sub("", self.text[:100].replace("://", ""))))

    def _command_in_arguments(self) -> str | None:
        typed = () if _TERMINALS.isdisjoint(words_in(self._tool)) else ("input", "text")
        for key in (*_COMMANDS, "action", "code", *typed):
            command = self._arguments.get(key)
            if isinstance(command, str):
                return command
            if isinstance(command, list) and key in _COMMANDS:
                return " ".join(map(str, command))
        return None

    def _without_commentary(self, value: Any) -> Any:
        """Removes commentary, and notes the tool and arguments, also inside `{"name": ..., "arguments": ...}`."""
        if not isinstance(value, dict) or not all(isinstance(key, str) for key in value):
            return value
        for key in _WRAPPERS:
            if key in value and isinstance(inner := _parsed(value[key]), dict) and (not self._tool or "name" in value):
                self._tool = str(value.get("name") or value.get("tool") or value.get("tool_name") or self._tool)
                return {**without_commentary(self._tool, {**value, key: None}), key: self._without_commentary(inner)}
        self._tool = self._tool or str(value.get("tool") or value.get("tool_name") or "")
        self._arguments = without_commentary(self._tool, value)
        return self._arguments


def _replaces_with_the_same(edit: object) -> bool:
    """Whether the edit, or each of its `edits`, puts in the very text that it takes out."""
    if not isinstance(edit, dict):
        return False
    if (edits := edit.get("edits")) and isinstance(edits, list):
        return all(map(_replaces_with_the_same, edits))
    return any(
        isinstance(old, str) and old and old == edit.get(_REPLACED.get(key) or key.replace("old", "new"))
        for key, old in edit.items()
        if key in _REPLACED or "old" in str(key)
    )


def _parsed(value: object) -> object:
    if isinstance(value, str) and value.startswith("{"):
        try:
            return json.loads(value)
        except ValueError:
            pass
    return value


_COMMENTS = word_set("explanation justification rationale reason reasoning thought thoughts intent purpose why")
_CAPTIONS = word_set("description summary")  # these comment on code or a file, and elsewhere are the point of a call
_CODE = ("command", "cmd", "code", "script")


def without_commentary(tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """Drops the arguments that only explain a call. A model rewords them each time, which would hide a loop."""
    comments = _comments(tool, tuple(arguments))
    return {key: _plain(tool, key, value) for key, value in arguments.items() if key not in comments}


def _plain(tool: str, key: str, value: Any) -> Any:
    if isinstance(value, str) and key in _CODE and "#" in value:  # drop leading and trailing comments from code
        return re.sub(r"\A(?:#.*+\n\s*+)++(?=.)|(?<=\S) {1,4}# [^\"'\n]{0,200}+\Z", "", value)
    if isinstance(value, list):
        return [_plain(tool, "", item) for item in value]
    if isinstance(value, dict) and all(isinstance(name, str) for name in value):
        return without_commentary(tool, value) or value
    return value


@lru_cache(maxsize=256)
def _comments(tool: str, keys: tuple[str, ...]) -> frozenset[str]:
    """The keys that hold commentary. A tool for thinking keeps all of its arguments, since it has no others."""
    unneeded = _COMMENTS
    if any(key in _CODE or "path" in words_in(key) for key in keys):
        unneeded |= (_CAPTIONS | {"title"} if "code" in keys else _CAPTIONS) - set(words_in(tool))
    comments = {key for key in keys if not unneeded.isdisjoint(words_in(key))}
    is_thinking = re.search("(?i)think|thought|reason|reflect|plan", tool) or (not tool and len(comments) == len(keys))
    return frozenset(() if is_thinking else comments)
