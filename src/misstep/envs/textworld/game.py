"""A running game. TextWorld's interpreter, Jericho, loads a copy of its library for each, so threads share nothing."""

import json
import re
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from misstep.core.scene import Scene
from misstep.envs.textworld.commands import refusal, tidied
from misstep.envs.textworld.events import Event, TraceReader
from misstep.envs.textworld.house import House
from misstep.envs.textworld.narrator import Narrator
from misstep.envs.textworld.output import HEADING, LOST, WON, without_prompt, without_trace
from misstep.envs.textworld.quests import quest_of
from misstep.errors import InputError

_AGAIN = ("again", "g")


def description_of(path: Path) -> Mapping[str, Any]:
    """The .json that TextWorld writes beside a compiled game."""
    description: Mapping[str, Any] = json.loads(path.with_suffix(".json").read_bytes())
    return description


class Game:
    """`find` gives the compiled game, and may have to make it first."""

    rules = goal = ""

    def __init__(self, find: Callable[[], Path]) -> None:
        self._find = find
        self._interpreter: Any = None

    def reset(self, seed: int) -> Scene:
        import jericho

        path = self._find()
        description = description_of(path)
        self._house, self._quest = House(description), quest_of(description)
        self._rooms = {room.lower(): room for room in self._house.rooms}
        self._trace = TraceReader(self._house.names)
        self.goal = self._quest.goal

        warnings.simplefilter("ignore", jericho.UnsupportedGameWarning)
        self._interpreter = jericho.FrotzEnv(str(path), seed=1)
        opening = self._interpreter.reset()[0]
        heading = HEADING.search(opening)
        if heading is None or heading[1].lower() != self._house.room.lower():
            raise InputError(f"{path} and the .json beside it are of different games. Compile it again.")
        shown = [self._quest.objective, _words(opening[heading.start() :]), _words(self._send("inventory"))]
        if "succeeded]" not in self._send("tw-trace-actions"):
            raise InputError(f"{path} does not tell what its commands do. Compile it with TextWorld 1.7 or later.")
        self._has_command = False
        self._narrator = Narrator(self._quest, self._house.sight())
        return self._narrator.first("\n\n".join(shown))

    def step(self, action: str) -> Scene:
        output = refusal(action) or self._answer(tidied(action))
        house, events, text = self._house, self._trace.events(output), _words(output)
        heading = HEADING.search(text)
        if heading and self._room(heading) != house.room:
            events = [house.walk_to(self._room(heading))]
        elif any(event.verb == "go" for event in events):
            events = [Event("go", "nowhere", done=False)]
        elif any(event.verb == "goal" for event in events):
            text = self._quest.objective
        for event in events:
            if event.done:
                house.apply(event)
        text = text if heading else f"{text}\nRoom: {house.room}."
        return self._narrator.next(action, events, text, house.sight(), WON in output, LOST in output)

    def close(self) -> None:
        self._interpreter = None  # which unloads its library

    def _answer(self, command: str) -> str:
        """Until the player has typed a command, `again` would repeat the one that turned the trace on."""
        if command.split()[0] in _AGAIN and not self._has_command:
            return "You can hardly repeat that."
        self._has_command = True
        return self._send(command)

    def _send(self, command: str) -> str:
        return str(self._interpreter.step(command)[0])

    def _room(self, heading: re.Match[str]) -> str:
        if (room := self._rooms.get(heading[1].lower())) is None:
            raise ValueError(f"the game has a room {heading[1]!r}, and its .json has none")
        return room


def _words(output: str) -> str:
    return without_prompt(without_trace(output))
