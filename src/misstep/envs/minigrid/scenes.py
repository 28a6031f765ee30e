"""Writes Minigrid's actions and observations as scenes, which hold only what the agent saw."""

import re
from collections.abc import Mapping
from math import isqrt
from numbers import Integral
from string import ascii_letters
from typing import Any, NamedTuple

from misstep.core.scene import Scene
from misstep.envs.minigrid.board import FACINGS, Pose, cell_at, point_of
from misstep.errors import InputError, unknown

ACTIONS = ("left", "right", "forward", "pickup", "drop", "toggle", "done")  # in the order of their numbers
LEFT, RIGHT, FORWARD, PICKUP, DROP, TOGGLE, DONE = ACTIONS
_NAMES = {action: action for action in ACTIONS}
_NAMES |= {"turnleft": LEFT, "turnright": RIGHT, "goforward": FORWARD, "moveforward": FORWARD}


def action_named(text: str | None) -> str | None:
    """Gives the action that a text names, or None. It also reads spellings such as "turn left" and "Pick_Up"."""
    return text and (_NAMES.get(text) or _NAMES.get(re.sub(r"[\s_-]", "", text.lower())))


def action_played(scene: Scene) -> str | None:
    """Gives the action that was played. Another harness may have played a default action for an unreadable reply."""
    return (scene.view or {}).get("default") or action_named(scene.action)


def action_numbered(number: object) -> str:
    if isinstance(number, bool) or not isinstance(number, Integral) or not 0 <= int(number) < len(ACTIONS):
        numbers = ", ".join(f"{index} ({action})" for index, action in enumerate(ACTIONS))
        raise InputError(f"the action {repr(number)[:200]} is none of {numbers}.")
    return ACTIONS[int(number)]


def recorded_action(given: object, exported: bool) -> str | None:
    """Reads a recorded name or number. An unknown name is refused, since its harness played some unknown action."""
    if not isinstance(given, str):
        return None if given is None else action_numbered(given)
    if re.fullmatch("[0-9]", given.strip()) and not exported:
        return action_numbered(int(given))
    if (action := action_named(given)) or exported:
        return action or given
    raise InputError(f"{unknown('action', given, ACTIONS)} Write the action that was played, or null for none.")


COLOURS = ("red", "green", "blue", "purple", "yellow", "grey")
PORTABLE = ("key", "ball", "box")


class Thing(NamedTuple):
    kind: str
    colour: str = ""
    state: str = ""  # a door's
    origin: int = 0  # the cell where it was first seen, which tells equal things apart

    def __str__(self) -> str:
        return " ".join(filter(None, (self.state, self.colour, self.kind)))


FLOOR, WALL, GOAL = Thing("floor"), Thing("wall"), Thing("goal")
UNSEEN = "?"

# Stored runs depend on these letters.
_COLOURED = [
    *(Thing(kind, colour) for kind in PORTABLE for colour in COLOURS),
    *(Thing("door", colour, state) for state in ("open", "closed", "locked") for colour in COLOURS),
]
THINGS = {".": FLOOR, "#": WALL, "*": GOAL, **dict(zip(ascii_letters, _COLOURED, strict=False))}


# Minigrid's numbers for the kinds, the colours and the states of things.
_KINDS = {"floor": 1, "wall": 2, "door": 4, "key": 5, "ball": 6, "box": 7, "goal": 8}
_STATES = {"": 0, "open": 0, "closed": 1, "locked": 2}
_LETTERS = {(0, 0, 0): UNSEEN} | {
    (_KINDS[thing.kind], number, _STATES[thing.state]): letter
    for letter, thing in THINGS.items()
    for number, colour in enumerate(COLOURS)
    if thing.colour in ("", colour)
}


def things_in_view(cells: str) -> dict[tuple[int, int], Thing]:
    """Gives what each seen cell of a view holds, by its distance to the right and its distance ahead."""
    size = isqrt(len(cells))
    return {(at % size - size // 2, at // size): THINGS[one] for at, one in enumerate(cells) if one != UNSEEN}


def place_name(pose: Pose, held: Thing | None) -> str:
    return f"{point_of(pose.cell)} {FACINGS[pose.facing]}{f', holding a {held}' if held else ''}"


class SceneMaker:
    """Makes the scenes of one episode. A `view` holds the agent's pose, counted from the start, and a letter per cell.

    The letters are in the order of `view_offsets`. As in Minigrid, the agent's own cell shows what it holds.
    """

    def __init__(self, observation: Mapping[str, Any], boxes_hide_things: bool) -> None:
        self.mission: str = observation["mission"]
        self._level = {"boxes": True} if boxes_hide_things else {}
        self._pose = Pose(cell_at(0, 0), 0)
        self._held = self._ahead = FLOOR
        self.latest = self.after(None, observation)

    def after(self, action: str | None, observation: Mapping[str, Any], won: bool = False) -> Scene:
        moved = action == FORWARD and (self._ahead in (FLOOR, GOAL) or self._ahead.state == "open")
        pose = self._pose = Pose(self._pose.front if moved else self._pose.cell, int(observation["direction"]))
        image = observation["image"]
        size = len(image)
        numbers = iter(image.transpose(1, 0, 2)[::-1].tobytes())
        cells = "".join(map(_LETTERS.__getitem__, zip(numbers, numbers, numbers, strict=True)))
        held, ahead = THINGS[cells[size // 2]], THINGS[cells[size + size // 2]]
        explanation = "" if won or moved else self._explanation(action, held, ahead)
        self._held, self._ahead = held, ahead
        self.latest = Scene(
            place_name(pose, None if held is FLOOR else held),
            achieved=(self.mission,) if won else (),
            view={"pose": [*point_of(pose.cell), pose.facing], "cells": cells, **self._level},
            explanation=explanation,
        )
        return self.latest

    def _explanation(self, action: str | None, held: Thing, ahead: Thing) -> str:
        """Says what an action did to the cell ahead, by comparing what is held and faced before and after it."""
        faced = self._ahead
        if action == FORWARD:
            return f"ran into the {faced}"
        if action not in (PICKUP, DROP, TOGGLE):
            return ""
        if held != self._held:
            return f"picked up the {held}" if action == PICKUP else f"dropped the {self._held}"
        if ahead != faced and faced.kind == "box" and not self._level:
            return f"destroyed the {faced}"
        if ahead != faced:
            return f"{'closed' if ahead.state == 'closed' else 'opened'} the {faced.colour} {faced.kind}"
        hands = f"holding a {held}" if held is not FLOOR else "with empty hands"
        return f"did nothing, {hands} and facing the {faced}"
