"""Follows a logged episode through a game's .json, without running the game."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from misstep.envs.scenes.world import SceneWorld
from misstep.envs.textworld.events import ANSWERS, CUTS, ENQUIRIES, HEADING, Event, without_prompt
from misstep.envs.textworld.house import HELD, House, Sight
from misstep.envs.textworld.notes import COOKBOOK
from misstep.envs.textworld.tasks import APPLIANCES, KNIFE, quest_of

# The parser gave up, so the game tried no action.
_NOT_PARSED = re.compile(
    r"You can't see any such thing|That's not a verb|I only understood|I didn't understand|I beg your pardon"
    r"|Wh(?:at|om) do you want to|Which do you mean|You seem to want to talk|You can't use multiple objects"
    r"|You have to be more specific|I'm not sure what|There are none at all|That noun did not make sense"
)
_LOCKED = ("You have to unlock {thing} with", "{thing} is welded shut")
_STATUS_LINE = re.compile(r"-= ([^\n=]+) =- *-?\d+/\d+\s*$")  # only the interpreter of .z8 games prints one
_CONDITIONAL = re.compile(r"\[if .*?\[end if\]|\[.*?\]", re.DOTALL)
_NO_EXIT = "You can't go that way."
_COOKED = {"fried": "fry", "roasted": "roast", "grilled": "grill"}
_SYNONYMS = {
    **dict.fromkeys(("look inside", "look into", "look in", "search"), "search"),
    "look under": "look under",
    **dict.fromkeys(("look at", "look", "l", "x", "read", "check", "describe", "watch"), "examine"),
    **dict.fromkeys(("pick up", "get"), "take"),
}
_TYPED = re.compile(rf"({'|'.join(_SYNONYMS)}|[a-z]*)\b *(.*?)(?: (?:with|from) (.*))?(?:[.,\n]|$)")


class AnswerReader:
    """Works out events from the game's answers, since logs have no trace. Moves between rooms are read elsewhere."""

    def __init__(self, house: House) -> None:
        self._keys = house.keys
        self._names = {name.lower(): name for name in house.names}
        names = "|".join(map(re.escape, sorted(self._names, key=len, reverse=True))) or "(?!)"
        slots = {slot: rf"(?:the )?(?P<{slot}>{names})(?![\w'-])" for slot in ("thing", "other")}
        self._effects = {verb: re.compile(text.format(**slots), re.IGNORECASE) for verb, text in ANSWERS.items()}
        self._locked = [re.compile(text.format(**slots), re.IGNORECASE) for text in _LOCKED]

    def events(self, command: str, answer: str, sight: Sight) -> list[Event]:
        """Reads what happened from the answer. The command is used only to name what was looked at or tried in vain."""
        if _NOT_PARSED.match(answer):
            return []
        typed = _TYPED.match(command.strip().lower())
        verb, thing, other = typed.groups("") if typed else ("", "", "")
        verb, thing, other = _SYNONYMS.get(verb, verb), _meant(thing, sight), _meant(other, sight)
        if effects := sorted(self._find_effects(answer, other, sight)):
            return [event for _, event in effects]
        if locked := next(filter(None, (pattern.search(answer) for pattern in self._locked)), None):
            return [Event("open", self._names[locked["thing"].lower()], done=False)]
        if "Adding the meal to your inventory" in answer:
            return [Event("prepare meal")]
        if "Ingredients:" in answer:
            return [Event("examine", COOKBOOK)]
        if answer.startswith("You are carrying"):
            return [Event("inventory")]
        hands_full = "carrying too many things" in answer
        return [Event(verb, thing, "" if verb == "take" else other, verb in ENQUIRIES, hands_full)]

    def _find_effects(self, answer: str, typed_tool: str, sight: Sight) -> Iterator[tuple[int, Event]]:
        """Yields each successful action that the answer reports, with its position in the answer."""
        for verb, pattern in self._effects.items():
            for found in pattern.finditer(answer):
                thing = self._names[found["thing"].lower()]
                if verb in ("put", "insert"):
                    other = self._names[found["other"].lower()]
                elif verb == "cook":
                    kind = APPLIANCES.get(_COOKED.get(found["way"], ""))
                    other = next((name for name, seen in sight.things.items() if seen.kind == kind), typed_tool)
                else:
                    other = KNIFE if verb in CUTS else self._keys.get(thing, "") if verb.endswith("lock") else ""
                yield found.start(), Event(verb, thing, other)


def _meant(typed: str, sight: Sight) -> str:
    """Gives the thing in sight whose name best matches the typed words, or else the words themselves."""
    words = set(typed.split())
    shared = {name: len(words & set(name.lower().split())) for name in sight.things}
    best = max(shared, key=lambda name: (shared[name], -len(name)), default=None)
    return best if best and shared[best] else typed


class LoggedCommand(NamedTuple):
    """One command of a log: its events, the game's answer, and what the player could see afterwards."""

    events: Sequence[Event]
    text: str
    sight: Sight
    dropped: bool  # the game answered a line of an earlier reply, and never read this command


class KnownGame:
    """Holds what is needed to follow logs through one game, so that its .json is read once for all of them."""

    def __init__(self, world: SceneWorld, game: Mapping[str, Any]) -> None:
        self.world, self.house, self.quest, self.objective = world, House(game), quest_of(game), game["objective"]
        self.reader = AnswerReader(self.house)
        self.rooms = {info["name"].lower(): info for _, info in game["infos"] if info["type"] == "r"}


class _Mismatch(Exception):
    """The log shows something that this game would not have shown."""


class FollowedLog:
    """Follows a log through a game. `steps` ends at the first contradiction, and `rooms_matched` counts the rooms."""

    def __init__(self, game: KnownGame, opening: str, log: Sequence[tuple[str, str]]) -> None:
        self._house = house = game.house.copy()
        self._reader, self._objective, self._rooms = game.reader, game.objective, game.rooms
        self._unmentioned = {name for name, thing in house.sight().things.items() if thing.holder == HELD}
        self.rooms_matched = 0
        self.steps: list[LoggedCommand] = []
        self.start = self._shown(opening)
        with suppress(_Mismatch):
            if headings := list(HEADING.finditer(opening)):
                self._check_room(headings[-1][1], opening[headings[-1].end() :])
            for step in self._follow(log):
                self.steps.append(step)

    def _follow(self, log: Sequence[tuple[str, str]]) -> Iterator[LoggedCommand]:
        """Yields each step. Given several lines at once, the .z8 interpreter plays one a turn and ignores new input."""
        waiting: list[str] = []
        for command, output in log:
            status, dropped = _STATUS_LINE.search(output), bool(waiting)
            if not waiting:
                waiting = command.strip()[:198].split("\n") if status else [command]
            text = without_prompt(output)
            events = self._events(waiting.pop(0), text)
            if status and status[1].lower() != self._house.room.lower():
                raise _Mismatch
            yield LoggedCommand(events, text, self._shown(text), dropped)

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
        """Checks that a room's description has the room's own sentences, and names all that will count as seen."""
        house, shown = self._house, _letters(description)
        if heading.lower() != house.room.lower():
            raise _Mismatch
        sentences = _CONDITIONAL.split(self._rooms[heading.lower()]["desc"] or "")
        in_sight = [name.split()[-1] for name, thing in house.sight().things.items() if thing.holder != HELD]
        if any(_letters(part) not in shown for part in (*sentences, *in_sight)):
            raise _Mismatch
        self.rooms_matched += 1

    def _shown(self, text: str) -> Sight:
        """Gives what the player can see. What it held at the start is hidden until it is listed or used."""
        sight = self._house.sight()
        if "You are carrying" in text:
            self._unmentioned.clear()
        return sight._replace(things={name: one for name, one in sight.things.items() if name not in self._unmentioned})


def described(sight: Sight) -> str:
    """Describes the first room, for a log that leaves out the game's opening text."""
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
    """Keeps only the letters of a text, since Inform changes spaces and quotation marks as it prints."""
    return re.sub(r"[^a-z]", "", text.lower())
