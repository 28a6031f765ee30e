"""Tracks the whole state of a game, including hidden things. The player is only ever given a `Sight` of it."""

from collections.abc import Iterable, Mapping
from copy import copy
from typing import Any, NamedTuple

from misstep.envs.textworld.events import CUTS, Event

HELD = "(held)"
OPPOSITE = {"north": "south", "east": "west", "south": "north", "west": "east"}


class Entity(NamedTuple):
    kind: str  # TextWorld's type, such as d for a door, or oven
    holder: str  # a room, a container, a supporter or HELD
    shut: bool = False  # locked or not, which cannot be seen
    cooked: bool = False
    cut: bool = False


class Sight(NamedTuple):
    """What the player can see now, from the room's description and the inventory."""

    room: str
    doors: Mapping[str, str | None]  # for each direction that has an exit
    things: Mapping[str, Entity]


def facts_of(propositions: Iterable[Mapping[str, Any]]) -> list[tuple[str, ...]]:
    return [(one["name"], *(argument["name"] for argument in one["arguments"])) for one in propositions]


class House:
    """The state of a game. It starts from the game's .json, and is updated by each event."""

    def __init__(self, game: Mapping[str, Any]) -> None:
        infos, facts = dict(game["infos"]), facts_of(game["world"])
        name = {key: info["name"] for key, info in infos.items()} | {"I": HELD}
        states = {fact for fact in facts if len(fact) == 2}

        def has(key: str, *words: str) -> bool:
            return any((word, key) in states for word in words)

        self._things = {
            name[key]: Entity(
                info["type"],
                "",
                has(key, "closed", "locked"),
                has(key, "fried", "roasted", "grilled"),
                has(key, "sliced", "diced", "chopped"),
            )
            for key, info in sorted(infos.items(), key=lambda item: item[1]["name"] or "")
            if info["name"] and info["type"] != "r"
        }
        self._ways: dict[str, dict[str, str]] = {name[key]: {} for key, info in infos.items() if info["type"] == "r"}
        self._doors: dict[tuple[str, str], str] = {}
        self.keys = {name[fact[2]]: name[fact[1]] for fact in facts if fact[0] == "match"}  # by door or container
        self._ingredients = [name[fact[1]] for fact in facts if fact[0] == "base"]
        self.room: str = next(name[fact[2]] for fact in facts if fact[:2] == ("at", "P"))
        for relation, *keys in facts:
            if relation in ("at", "in", "on") and name[keys[0]]:
                self._change(name[keys[0]], holder=name[keys[1]])
            elif relation == "link":
                self._doors[name[keys[0]], name[keys[2]]] = name[keys[1]]
            elif (direction := relation.removesuffix("_of")) in OPPOSITE:
                self._ways[name[keys[1]]][direction] = name[keys[0]]
        self.names, self.rooms = list(self._things), list(self._ways)

    def copy(self) -> "House":
        other = copy(self)
        other._things = dict(self._things)
        return other

    def walk_to(self, room: str) -> Event:
        directions = [direction for direction, far in self._ways[self.room].items() if far == room]
        if not directions:
            raise ValueError(f"the game went from {self.room!r} to {room!r}, and its .json has no such exit")
        self.room = room
        return Event("go", directions[0])

    def apply(self, event: Event) -> None:
        verb, thing = event.verb, event.thing
        holders = {"take": HELD, "drop": self.room, "put": event.other, "insert": event.other, "eat": "", "drink": ""}
        if verb == "prepare meal":
            for ingredient in self._ingredients:
                self._change(ingredient, holder="")
            self._change("meal", holder=HELD)
        elif verb in holders:
            self._change(thing, holder=holders[verb])
        elif verb in ("open", "close"):
            self._change(thing, shut=verb == "close")
        elif verb == "cook":
            self._change(thing, cooked=True)
        elif verb in CUTS:
            self._change(thing, cut=True)

    def sight(self) -> Sight:
        room, things = self.room, self._things
        ways = self._ways[room]
        doors = {direction: self._doors.get((room, ways[direction])) for direction in OPPOSITE if direction in ways}
        in_view = {room, HELD} | {name for name, thing in things.items() if thing.holder == room and not thing.shut}
        seen = {name: thing for name, thing in things.items() if thing.holder in in_view}
        return Sight(room, doors, seen | {door: things[door] for door in doors.values() if door})

    def _change(self, name: str, **changes: Any) -> None:
        if name in self._things:
            self._things[name] = self._things[name]._replace(**changes)
