"""Makes scenes of Minigrid's observations. It is given nothing else, so no scene can hold what was never seen."""

from collections.abc import Mapping
from typing import Any

from misstep.core.scene import Scene
from misstep.envs.minigrid.actions import DROP, FORWARD, PICKUP, TOGGLE
from misstep.envs.minigrid.board import FACINGS, Pose, cell_at, point_of
from misstep.envs.minigrid.things import COLOURS, FLOOR, GOAL, THINGS, UNSEEN, Thing

# Minigrid's numbers for the kinds, the colours and the states of things.
_KINDS = {"floor": 1, "wall": 2, "door": 4, "key": 5, "ball": 6, "box": 7, "goal": 8}
_STATES = {"": 0, "open": 0, "closed": 1, "locked": 2}
_LETTERS = {(0, 0, 0): UNSEEN} | {
    (_KINDS[thing.kind], number, _STATES[thing.state]): letter
    for letter, thing in THINGS.items()
    for number, colour in enumerate(COLOURS)
    if thing.colour in ("", colour)
}


def place_name(pose: Pose, held: Thing | None) -> str:
    return f"{point_of(pose.cell)} {FACINGS[pose.facing]}{f', holding a {held}' if held else ''}"


class SceneMaker:
    """Follows one episode. A view has the agent's pose, and a letter for each cell in the order of `view_offsets`.

    The position is counted from the start. As in Minigrid, the agent's own cell shows what it holds.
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
        """What an action on the cell ahead did, from what is held and ahead before it and after it."""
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
