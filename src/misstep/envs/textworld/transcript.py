"""Follows a logged episode through a game's .json. The game is never run, so what the log shows is what happened."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from misstep.envs.textworld.answers import AnswerReader
from misstep.envs.textworld.events import Event
from misstep.envs.textworld.house import HELD, House, Sight
from misstep.envs.textworld.output import HEADING, without_prompt
from misstep.envs.textworld.quests import quest_of

_STATUS_LINE = re.compile(r"-= ([^\n=]+) =- *-?\d+/\d+\s*$")  # only the interpreter of .z8 games prints one
_CONDITIONAL = re.compile(r"\[if .*?\[end if\]|\[.*?\]", re.DOTALL)
_NO_EXIT = "You can't go that way."


class Step(NamedTuple):
    """One command of the log, and the game after it."""

    events: Sequence[Event]
    text: str
    sight: Sight
    dropped: bool  # the game answered a line of an earlier reply, and never read this command


class GameFacts:
    """What is needed from a game's .json to follow logs, worked out once for all of them."""

    def __init__(self, game: Mapping[str, Any]) -> None:
        self.house, self.quest, self.objective = House(game), quest_of(game), game["objective"]
        self.reader = AnswerReader(self.house)
        self.rooms = {info["name"].lower(): info for _, info in game["infos"] if info["type"] == "r"}


class _Mismatch(Exception):
    """The log shows something that this game would not have shown."""


class Transcript:
    """`steps` ends where the log first contradicts the game. `rooms_matched` counts the descriptions that agreed."""

    def __init__(self, game: GameFacts, opening: str, log: Sequence[tuple[str, str]]) -> None:
        self._house = house = game.house.copy()
        self._reader, self._objective, self._rooms = game.reader, game.objective, game.rooms
        self._unmentioned = {name for name, thing in house.sight().things.items() if thing.holder == HELD}
        self.rooms_matched = 0
        self.steps: list[Step] = []
        self.start = self._shown(opening)
        try:
            if headings := list(HEADING.finditer(opening)):
                self._check_room(headings[-1][1], opening[headings[-1].end() :])
            for step in self._follow(log):
                self.steps.append(step)
        except _Mismatch:
            pass

    def _follow(self, log: Sequence[tuple[str, str]]) -> Iterator[Step]:
        """Given several lines at once, the interpreter of .z8 games plays one each turn, and drops what is typed."""
        waiting: list[str] = []
        for command, output in log:
            status, dropped = _STATUS_LINE.search(output), bool(waiting)
            if not waiting:
                waiting = command.strip()[:198].split("\n") if status else [command]
            text = without_prompt(output)
            events = self._events(waiting.pop(0), text)
            if status and status[1].lower() != self._house.room.lower():
                raise _Mismatch
            yield Step(events, text, self._shown(text), dropped)

    def _events(self, command: str, text: str) -> list[Event]:
        """Applies what each part of an answer shows: a chain of commands can pass through several rooms."""
        house = self._house
        before, *rooms = HEADING.split(text)
        if rooms:
            events = [event for event in self._apply(command, before) if event.done and event.verb != "examine"]
        elif text == self._objective or (not text and command.strip()):  # a harness may cut the objective out
            return [Event("goal")]
        else:
            events = self._apply(command, text)
        for heading, description in zip(rooms[::2], rooms[1::2], strict=True):
            events.append(Event("look") if heading.lower() == house.room.lower() else self._walk(heading))
            self._check_room(heading, description)
            events += [event for event in self._apply("", description) if event.done]
        if text == _NO_EXIT and command.strip().lower().removeprefix("go ") in house.sight().doors:
            raise _Mismatch
        return events

    def _apply(self, command: str, answer: str) -> list[Event]:
        events = self._reader.events(command, answer.strip(), self._house.sight()) if answer.strip() else []
        for event in events:
            if event.done and event.changes_a_thing:
                if event.thing not in self._house.sight().things:
                    raise _Mismatch
                self._house.apply(event)
                self._unmentioned -= {event.thing, event.other}
            elif event.verb == "prepare meal":
                self._house.apply(event)
        return events

    def _walk(self, heading: str) -> Event:
        sight = self._house.sight()
        try:
            event = self._house.walk_to(self._rooms[heading.lower()]["name"])
        except (KeyError, ValueError):
            raise _Mismatch from None
        if (door := sight.doors[event.thing]) and sight.things[door].shut:
            raise _Mismatch
        return event

    def _check_room(self, heading: str, description: str) -> None:
        """It must have the room's own sentences, and name all that the scorer will count as seen."""
        house, shown = self._house, _letters(description)
        if heading.lower() != house.room.lower():
            raise _Mismatch
        sentences = _CONDITIONAL.split(self._rooms[heading.lower()]["desc"] or "")
        in_sight = [name.split()[-1] for name, thing in house.sight().things.items() if thing.holder != HELD]
        if any(_letters(part) not in shown for part in (*sentences, *in_sight)):
            raise _Mismatch
        self.rooms_matched += 1

    def _shown(self, text: str) -> Sight:
        """What the player began with is unknown to it until it reads its inventory, or uses the thing."""
        sight = self._house.sight()
        if "You are carrying" in text:
            self._unmentioned.clear()
        return sight._replace(things={name: one for name, one in sight.things.items() if name not in self._unmentioned})


def described(sight: Sight) -> str:
    """Stands in for the game's first text, where a log leaves that out."""
    exits = [
        f"{direction} ({'closed' if sight.things[door].shut else 'open'} {door})" if door else direction
        for direction, door in sight.doors.items()
    ]
    things = [name for name, thing in sight.things.items() if thing.kind != "d"]
    return (
        f"The log leaves out the game's first text. It described the {sight.room}.\n"
        f"Exits: {', '.join(exits) or 'none'}.\nThings: {', '.join(things) or 'none'}."
    )


def _letters(text: str) -> str:
    """Inform changes spaces and quotation marks as it prints."""
    return re.sub(r"[^a-z]", "", text.lower())
