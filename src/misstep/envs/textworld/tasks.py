"""Works out a game's quest from its .json, and the tasks that are ready from the player's notes."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from misstep.core.scene import ReadyTask
from misstep.envs.textworld.events import CUTS
from misstep.envs.textworld.house import OPPOSITE, facts_of
from misstep.envs.textworld.notes import COOKBOOK, Notes

KNIFE, MEAL, KITCHEN = "knife", "meal", "kitchen"
UNKNOWN_GOAL = "win the game"
APPLIANCES = {"fry": "stove", "roast": "oven", "grill": "toaster"}


class Quest(NamedTuple):
    """What the player is told to do. misstep understands a quest only if it is to find a treasure or to cook."""

    objective: str
    treasure: str | None = None
    cooking: bool = False
    told: bool = True  # False while a log has not shown the player which thing is the treasure

    @property
    def understood(self) -> bool:
        return self.cooking or self.treasure is not None

    @property
    def goal(self) -> str:
        return f"eat {MEAL}" if self.cooking else f"take {self.treasure}" if self.treasure else UNKNOWN_GOAL


class Tasks:
    """Works out the tasks that are ready now. Each is named after the command that achieves it."""

    def __init__(self, notes: Notes, quest: Quest) -> None:
        self._notes, self._quest = notes, quest
        self._barriers = list(notes.barriers())
        recipe = None if MEAL in notes.things else notes.recipe
        self._ingredients = recipe.ingredients if recipe else ()
        self._directions = [step for step in recipe.directions if not self._is_done(*step)] if recipe else []
        self._uncut = [food for verb, food in self._directions if verb in CUTS]

    @property
    def needed(self) -> list[str]:
        """The things that the player knows it must hold. A key may be a decoy, so it counts only if a lock named it."""
        notes = self._notes
        keys = [notes.locks.get(name) for name, _ in self._barriers]
        knife = [KNIFE] if self._uncut else []
        cutting = [*knife, *self._uncut] if any(map(notes.holds, self._uncut)) else [*self._uncut, *knife]
        meal = MEAL if self._quest.cooking else None
        treasure = self._quest.treasure if self._quest.told else None
        return list(dict.fromkeys(filter(None, [treasure, meal, *keys, *cutting, *self._ingredients])))

    def ready(self) -> tuple[ReadyTask, ...]:
        notes = self._notes
        tasks = list(self._cooking()) if self._quest.cooking else []
        for name, room in self._barriers:
            if command := notes.opening(name):
                tasks.append(ReadyTask(command, room, command))
        for name in self.needed:
            if name in notes.things and not notes.holds(name):
                tasks += self._reaching(name, f"take {name}")
        return tuple(tasks)

    def _cooking(self) -> Iterator[ReadyTask]:
        notes = self._notes
        if notes.holds(MEAL):
            yield ReadyTask(self._quest.goal, None, self._quest.goal)
        if notes.recipe is None and COOKBOOK in notes.things and MEAL not in notes.things:
            yield from self._reaching(COOKBOOK, f"examine {COOKBOOK}")
        for verb, food in self._directions:
            if verb in CUTS:
                tools = [KNIFE] if notes.holds(KNIFE) else []
            else:
                tools = [name for name, thing in notes.things.items() if thing.kind == APPLIANCES[verb]]
            for tool in tools if notes.holds(food) else ():
                command = f"{verb if verb in CUTS else 'cook'} {food} with {tool}"
                yield ReadyTask(command, notes.room_of(tool), command)
        if self._ingredients and not self._directions and all(map(notes.holds, self._ingredients)):
            yield ReadyTask("prepare meal", KITCHEN, "prepare meal")

    def _reaching(self, name: str, command: str) -> list[ReadyTask]:
        notes = self._notes
        holder = notes.things[name].holder
        if holder in notes.things and notes.things[holder].shut:
            actions = list(filter(None, [notes.opening(holder)]))
        elif command == f"take {name}" and notes.capacity is not None and len(notes.held) >= notes.capacity:
            actions = [f"drop {held}" for held in self._making_room(name)]
        else:
            actions = [command]
        return [ReadyTask(command, notes.room_of(name), action) for action in actions]

    def _making_room(self, wanted: str) -> list[str]:
        """Gives the held things that may be dropped to make room for `wanted`. Things that are not needed go first."""
        held, needed = self._notes.held, self.needed
        if spare := [name for name in held if name not in needed]:
            return spare
        uncut = [name for name in held if name in self._uncut]
        if wanted == KNIFE:
            return [name for name in held if uncut != [name]]
        return [] if uncut else sorted(held, key=lambda name: name == KNIFE)

    def _is_done(self, verb: str, food: str) -> bool:
        thing = self._notes.things.get(food)
        return thing is not None and (thing.cut if verb in CUTS else thing.cooked)


_COOKING = "You are hungry. Read the cookbook in the kitchen, prepare its meal there, and eat the meal."
_FETCHING = ("go", "open", "unlock", "take")
_COMPASS = re.compile(rf"\b(?:{'|'.join(OPPOSITE)})\b")


def quest_of(game: Mapping[str, Any]) -> Quest:
    if str(game["metadata"].get("uuid")).startswith("tw-cooking"):
        return Quest(_COOKING, cooking=True)
    if treasure := _treasure(game):
        warning = " Taking the wrong thing can lose the game." if game["quests"][0]["fail_events"] else ""
        return Quest(f"Find the {treasure}, and take it.{warning}", treasure)
    if _COMPASS.search(game["objective"]) and (aims := list(_aims(game))) and all(aims):
        return Quest(f"Do all of this: {'; '.join(aims)}.")
    return Quest(game["objective"])


def _aims(game: Mapping[str, Any]) -> Iterator[str]:
    """Yields the last command of each required quest, or an empty text if the game does not record it."""
    for quest in game["quests"]:
        if quest["win_events"] and not quest.get("optional"):
            event = quest["win_events"][0]
            last = (event["commands"] or quest["commands"] or [""])[-1]
            if last.startswith("go "):
                rooms = [fact[2] for fact in facts_of(event["condition"]["preconditions"]) if fact[:2] == ("at", "P")]
                yield f"reach the {dict(game['infos'])[rooms[0]]['name']}" if rooms else ""
            else:
                yield last.partition(" from ")[0]


def _treasure(game: Mapping[str, Any]) -> str | None:
    """Gives the thing to take in order to win, if only doors, containers and their keys stand in the way."""
    if [len(quest["win_events"]) for quest in game["quests"]] != [1]:
        return None
    [quest] = game["quests"]
    commands = game["metadata"].get("walkthrough") or quest["commands"]
    if not commands or any(command.split()[0] not in _FETCHING for command in commands):
        return None
    conditions = facts_of(quest["win_events"][0]["condition"]["preconditions"])
    held = [fact[1] for fact in conditions if fact[0] == "in" and fact[2] == "I"]
    if len(held) != 1 or not commands[-1].startswith("take "):
        return None
    return str(dict(game["infos"])[held[0]]["name"])
