"""Finds the game in a logged episode: its opening text, and the commands that it was sent, with its answers."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from misstep.core.logged_episode import LoggedEpisode, ToolCall
from misstep.envs.alfworld.room import NAME, tells_of_an_effect
from misstep.errors import InputError
from misstep.logs import names
from misstep.logs.actions import action_in
from misstep.logs.values import text_of

_ROOM = re.compile(r"(?:around you,? |^\W*)you see ([^.]*)", re.IGNORECASE)
_TASK = re.compile(r"your task is to:?\s*([^\n.]*)", re.IGNORECASE)
_LABELLED_TASK = re.compile(r"^(?:task|goal):\s*([^\n.]*)", re.IGNORECASE | re.MULTILINE)
_PROMPT_SIGN = re.compile(r"^[\s>]*")
_THOUGHT = re.compile(r"(?:think|thought(?: \d+)?)\s*[:\[]", re.IGNORECASE)
_THOUGHT_ANSWER = re.compile(r"\s*(?:observation(?: \d+)?:\s*)?ok\.?\s*", re.IGNORECASE)
_CURRENT_ANSWER = re.compile(r"current observation(?: is)?:", re.IGNORECASE)
_COMMAND = re.compile(rf"(?:go to|open|close|take|put|move|use|clean|heat|cool|slice) {NAME}", re.IGNORECASE)


class Opening(NamedTuple):
    text: str
    task: str
    receptacles: tuple[str, ...]


class Dialogue(NamedTuple):
    opening: Opening
    steps: list[tuple[str, str]]  # each command, and the game's answer
    unanswered: str | None  # a last command whose answer the log lacks
    examples: int  # the games that were shown to the agent before its own


def read_dialogue(episode: LoggedEpisode) -> Dialogue:
    """The agent's own game is the last one that opens. Games before it are the worked examples of its prompt."""
    opening, examples = None, 0
    calls: list[ToolCall] = []
    earlier_text = ""
    for text, call in _texts(episode):
        found = _opening_in(text)
        if found and (opening is None or found[1:] != opening[1:]):
            examples += bool(opening and calls)
            opening, calls, earlier_text = found, [], earlier_text + text
        elif call:
            calls.append(call)
    if opening is None:
        raise InputError("the log lacks the game's first text, with what is in the room and 'Your task is to: ...'.")
    # A conversation is one episode, but a transcript may well run on from one game into the next.
    if examples and episode.format == "transcript" and "example" not in earlier_text.lower():
        raise InputError("the transcript holds several games. End each with a line of #####.")
    steps, unanswered = _steps(calls)
    last = episode.turns[-1] if episode.turns else None
    if last and last.role == "assistant" and not last.calls and last.text:
        unanswered = str(action_in(last.text).arguments)
    return Dialogue(opening, steps, unanswered, examples)


def _texts(episode: LoggedEpisode) -> Iterator[tuple[str, ToolCall | None]]:
    """All that the agent was told, in order, each with the call that it answers."""
    yield from ((turn.text, None) for turn in episode.turns if turn.role == "system")
    yield episode.task, None
    for turn in episode.turns:
        if turn.role in ("user", "program"):
            yield turn.text, None
        yield from ((text_of(call.result), call) for call in turn.calls)


def _opening_in(text: str) -> Opening | None:
    rooms = [room for room in _ROOM.finditer(text) if re.search(NAME, room[1].lower())]
    tasks = rooms and (list(_TASK.finditer(text)) or list(_LABELLED_TASK.finditer(text)))
    if not tasks:
        return None
    room, task = rooms[-1], tasks[-1]
    start = text.rfind("\n", 0, min(room.start(1), task.start())) + 1
    end = text.find("\n", max(room.end(), task.end()))
    receptacles = tuple(dict.fromkeys(re.findall(NAME, room[1].lower())))
    return Opening(text[start : end if end >= 0 else None], task[1].strip().lower(), receptacles)


def _steps(calls: list[ToolCall]) -> tuple[list[tuple[str, str]], str | None]:
    """Thoughts and other notes are no steps, because the game is never sent them."""
    steps: list[tuple[str, str]] = []
    unanswered = None
    for call in calls:
        # Some harnesses repeat the whole history in each prompt, before the newest answer.
        command, answer = _command_of(call), _CURRENT_ANSWER.split(text_of(call.result))[-1].strip()
        if _THOUGHT.match(command) and tells_of_an_effect(answer):
            raise InputError(f"a thought cannot have led to {answer[:200]!r}. Log the action that the game was sent.")
        if _THOUGHT.match(command) or _THOUGHT_ANSWER.fullmatch(answer) or not (answer or _COMMAND.match(command)):
            continue
        if unanswered:
            raise InputError(f"step {len(steps) + 1}: the log lacks the game's answer to {unanswered[:200]!r}.")
        if answer:
            steps.append((command, answer))
        else:
            unanswered = command
    return steps, unanswered


def _command_of(call: ToolCall) -> str:
    """The game may be a tool, which takes the command as its argument."""
    command = call.arguments
    if isinstance(command, dict):
        command = names.first(command, names.ACTION) or " ".join(map(text_of, command.values()))
    return _PROMPT_SIGN.sub("", text_of(command)).strip()
