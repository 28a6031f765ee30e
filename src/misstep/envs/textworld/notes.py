"""Tracks what a player with a perfect memory knows, from sights, events and answers. It never reads hidden state."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from misstep.envs.textworld.events import Event
from misstep.envs.textworld.house import HELD, OPPOSITE, Entity, Sight

COOKBOOK = "cookbook"
_UNDESCRIBED = ("oven", "toaster")  # the game never says that an oven or a barbecue is shut
_LOCKED = re.compile(r"You have to unlock .+ with the (.+) first\.|is welded shut\.")
_INGREDIENTS = re.compile(r"Ingredients:\n(.+?)\n\s*Directions:\n(.+)", re.DOTALL)
_DIRECTION = re.compile(r"^ *(slice|dice|chop|fry|roast|grill) the (.+)$", re.MULTILINE)


class Recipe(NamedTuple):
    ingredients: Sequence[str]
    directions: Sequence[tuple[str, str]]  # a verb and an ingredient


class Notes:
    def __init__(self, first: Sight) -> None:
        self.room = first.room
        self.doors: dict[str, dict[str, str | None]] = {}  # for each visited room, the door (or None) of each exit
        self.far: dict[tuple[str, str], str] = {}  # the room that a direction is known to lead to from a room
        self.things: dict[str, Entity] = {}  # each as it was last seen
        self.locks: dict[str, str | None] = {}  # what is known to be locked, with the key that the game named
        self.recipe: Recipe | None = None
        self.capacity: int | None = None
        self._tried: set[str] = set()  # doors and containers that were seen open, or that the player tried to open
        self._searched: set[str] = set()
        self._see(first)

    def update(self, events: Sequence[Event], text: str, sight: Sight) -> None:
        left = self.room
        self._see(sight)
        for event in events:
            verb, thing = event.verb, event.thing
            if event.hands_full:
                self.capacity = len(self.held)
            elif verb == "open" and (locked := _LOCKED.search(text)):
                self._tried.add(thing)
                self.locks[thing] = locked[1]
            elif not event.done:
                continue
            elif verb == "go":
                self.far[left, thing], self.far[self.room, OPPOSITE[thing]] = self.room, left
            elif verb == "lock":
                self.locks[thing] = event.other
            elif verb == "unlock":
                self.locks.pop(thing, None)
            elif verb == "examine" and thing == COOKBOOK and (page := _INGREDIENTS.search(text)):
                self.recipe = Recipe([line.strip() for line in page[1].splitlines()], _DIRECTION.findall(page[2]))

    @property
    def held(self) -> list[str]:
        return [name for name, thing in self.things.items() if thing.holder == HELD]

    def holds(self, name: str | None) -> bool:
        return name in self.things and self.things[name].holder == HELD

    def room_of(self, name: str) -> str | None:
        """Gives the room that a thing is in, or None if the player holds it."""
        holder = self.things[name].holder
        return None if holder == HELD else self.things[holder].holder if holder in self.things else holder

    def opening(self, name: str) -> str | None:
        """Gives the next command towards opening a door or container, or None if the player lacks its key."""
        if name not in self.locks:
            return f"open {name}"
        return f"unlock {name} with {self.locks[name]}" if self.holds(self.locks[name]) else None

    def exits(self, room: str) -> dict[str, str | None]:
        """Gives a room's exits. A door that was shut again is still an exit, through the command that opens it."""
        here = {name: one for name, one in self.things.items() if one.holder == room and one.kind not in _UNDESCRIBED}
        exits: dict[str, str | None] = {f"open {n}": None for n in here if here[n].shut and n not in self._tried}
        for direction, door in self.doors[room].items():
            far = self.far.get((room, direction))
            if door is None or not self.things[door].shut:
                exits[f"go {direction}"] = far
            elif door not in self._tried:
                exits[f"open {door}"] = None
            elif far and (command := self.opening(door)):
                exits[command] = far
        return exits

    def barriers(self) -> Iterator[tuple[str, str]]:
        """Yields each door or container that was tried and still hides something unseen, with its room."""
        for name, thing in self.things.items():
            if thing.shut and name in self._tried and thing.kind != "d" and name not in self._searched:
                yield name, thing.holder
        for room, doors in self.doors.items():
            for direction, door in doors.items():
                if door and self.things[door].shut and door in self._tried and (room, direction) not in self.far:
                    yield door, room

    def _see(self, sight: Sight) -> None:
        self.room = sight.room
        self.doors[sight.room] = dict(sight.doors)
        for used_up in [name for name in self.held if name not in sight.things]:
            del self.things[used_up]
        self.things |= sight.things
        opened = [name for name, thing in sight.things.items() if not thing.shut]
        self._searched.update(opened)
        self._tried.update(opened)
