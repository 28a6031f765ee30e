"""What the agent knows from its mission and its views: the cells, the things in them, and what is left to do."""

import re
from functools import lru_cache
from math import isqrt
from typing import NamedTuple

from misstep.core.scene import Scene
from misstep.envs.minigrid.board import STEPS, Pose, beside, cell_at, flood, point_of, view_offsets, window
from misstep.envs.minigrid.scenes import (
    COLOURS,
    DROP,
    FLOOR,
    FORWARD,
    GOAL,
    LEFT,
    PICKUP,
    PORTABLE,
    RIGHT,
    THINGS,
    TOGGLE,
    UNSEEN,
    WALL,
    Thing,
    action_played,
)
from misstep.errors import InputError

GO, PICK, OPEN, PUT, ENTER = "go to", "pick up", "open", "put", "get to"
SIDES = {"in front of you": 0, "on your right": 1, "behind you": 2, "on your left": 3}  # turns to the right

_TO_THE_GOAL = "get to the goal"
_PLAIN_WORDS = {
    "get to the green goal square": _TO_THE_GOAL,
    "reach the goal": _TO_THE_GOAL,
    "traverse the rooms to get to the goal": _TO_THE_GOAL,
    "use the key to open the door and then get to the goal": f"pick up the key, then {_TO_THE_GOAL}",
}
_THING = rf"(?:a|the) (?:({'|'.join(COLOURS)}) )?(object|key|ball|box|door|goal)(?: ({'|'.join(SIDES)}))?"
_INSTRUCTION = re.compile(rf"({GO}|{PICK}|{OPEN}|{PUT}|{ENTER}) {_THING}(?: next to {_THING})?")


class Description(NamedTuple):
    colour: str | None
    kind: str  # "object" is any that can be picked up
    side: str | None  # as the agent stood at the start, and only in that room


class Instruction(NamedTuple):
    name: str
    verb: str
    thing: Description
    next_to: Description | None
    stage: int  # it counts only once those of earlier stages are done


@lru_cache(maxsize=1024)
def instructions_of(mission: str) -> tuple[Instruction, ...]:
    words = _PLAIN_WORDS.get(mission, mission)
    stages = words.split(" after you ")[::-1] if " after you " in words else words.split(", then ")
    return tuple(_instruction(one, stage) for stage, part in enumerate(stages) for one in part.split(" and "))


def _instruction(words: str, stage: int) -> Instruction:
    found = _INSTRUCTION.fullmatch(words)
    if not found or bool(found[6]) != (found[1] == PUT):
        raise InputError(f"the instruction {words[:200]!r} is not one that misstep can judge.")
    next_to = Description(found[5], found[6], found[7]) if found[6] else None
    return Instruction(words, found[1], Description(found[2], found[3], found[4]), next_to, stage)


class Effect(NamedTuple):
    """What an action would do. The cells around the agent are always known, so this is certain."""

    action: str | None
    pose: Pose
    handled: Thing | None = None  # what is picked up, dropped or toggled


class MinigridKnowledge:
    """What the agent can know from its scenes. It relies on nothing changing except by the agent's own actions."""

    def __init__(self, first: Scene) -> None:
        self.latest, self.view = first, first.view
        self.view_size = isqrt(len(self.view["cells"]))
        self.boxes_hide_things = bool(self.view.get("boxes"))
        x, y, facing = self.view["pose"]
        self.pose = self._start = Pose(cell_at(x, y), facing)
        self.things: dict[int, Thing] = {}  # all but floor and walls
        self.seen = self.floor = 1 << self.pose.cell
        self.walls = 0
        in_hand = THINGS[self.view["cells"][self.view_size // 2]]
        self.held = None if in_hand is FLOOR else in_hand
        self.to_do = list(instructions_of(first.goal))
        self.done: list[Instruction] = []
        self._start_room = self.floor
        self._minds_sides = any(one.thing.side or (one.next_to and one.next_to.side) for one in self.to_do)
        self._not_doors = self.floor
        self._vacated: list[tuple[int, Thing]] = []
        self._look()

    @property
    def active(self) -> list[Instruction]:
        return [one for one in self.to_do if one.stage == self.to_do[0].stage]

    def fits(self, thing: Thing | None, description: Description | None) -> bool:
        if thing is None or description is None or description.colour not in (None, thing.colour):
            return False
        if thing.kind != description.kind and not (description.kind == "object" and thing.kind in PORTABLE):
            return False
        return description.side is None or self._began_on_side(thing, SIDES[description.side])

    def cells_of(self, description: Description | None) -> int:
        return sum(1 << cell for cell, thing in self.things.items() if self.fits(thing, description))

    def is_named(self, thing: Thing) -> bool:
        return any(self.fits(thing, one.thing) or self.fits(thing, one.next_to) for one in self.to_do)

    def unlocks(self, door: Thing) -> bool:
        return door.state == "locked" and self.held is not None and self.held[:2] == ("key", door.colour)

    def needs_held(self) -> bool:
        """Tells whether the held thing is still needed: as the key to a locked door, or to be put somewhere."""
        to_put = (one.thing for one in self.active if one.next_to)
        return any(map(self.unlocks, self.things.values())) or any(self.fits(self.held, thing) for thing in to_put)

    def effect(self, action: str | None) -> Effect:
        pose = self.pose
        if action in (LEFT, RIGHT):
            return Effect(action, pose.turned(1 if action == RIGHT else -1))
        front = pose.front
        thing = self.things.get(front)
        if thing is None:
            if self.floor >> front & 1:
                if action == FORWARD:
                    return Effect(action, Pose(front, pose.facing))
                if action == DROP:
                    return Effect(action, pose, self.held)
        elif action == FORWARD:
            if thing.state == "open" or thing.kind == GOAL.kind:
                return Effect(action, Pose(front, pose.facing))
        elif action == PICKUP:
            if thing.kind in PORTABLE and self.held is None:
                return Effect(action, pose, thing)
        elif action == TOGGLE and (thing.kind == "box" or thing.state in ("open", "closed") or self.unlocks(thing)):
            return Effect(action, pose, thing)
        return Effect(action, pose)

    def finished_by(self, effect: Effect) -> list[Instruction]:
        """Gives the instructions that an action completes. It may also count for the next stage, except for a "put"."""
        finished: list[Instruction] = []
        if effect.action is None or not self.to_do:
            return finished
        stage = self.to_do[0].stage
        for one in self.to_do:
            if one.stage != stage and len(finished) < len(self.active):
                break
            if self._finishes(effect, one) and (one.stage == stage or one.next_to is None):
                finished.append(one)
        return finished

    def learn(self, scene: Scene) -> bool:
        """Takes the next scene, and tells whether more than the agent's pose has changed."""
        self.latest = scene
        if scene.view is None:
            return False
        self.view = scene.view
        effect = self.effect(action_played(scene))
        finished = self.finished_by(effect)
        for one in finished:
            self.to_do.remove(one)
            self.done.append(one)
        x, y, facing = self.view["pose"]
        self.pose = Pose(cell_at(x, y), facing)
        if effect.action == DROP:
            self._vacated.clear()
        if effect.handled:
            self._handle(effect.action, effect.handled)
        return self._look() or bool(finished or effect.handled)

    def _finishes(self, effect: Effect, instruction: Instruction) -> bool:
        action, pose, handled = effect
        verb, wanted = instruction.verb, instruction.thing
        if verb == GO:
            # BabyAI counts the cell where a thing was, until the next `drop`.
            there = [] if action == DROP else [thing for cell, thing in self._vacated if cell == pose.front]
            return any(self.fits(thing, wanted) for thing in (handled, self.things.get(pose.front), *there))
        if verb == ENTER:
            return self.fits(self.things.get(pose.cell), wanted)
        if handled is None or not self.fits(handled, wanted):
            return False
        if verb == PICK:
            return action == PICKUP
        if verb == OPEN:
            return handled.state != "open"
        return action == DROP and bool(beside(1 << pose.front) & self.cells_of(instruction.next_to))

    def _handle(self, action: str | None, thing: Thing) -> None:
        front = self.pose.front
        if thing.kind == "door":
            self.things[front] = thing._replace(state="closed" if thing.state == "open" else "open")
            return
        if action == DROP:
            self.things[front], self.held = thing, None
            self.floor ^= 1 << front
            return
        del self.things[front]
        self._vacated.append((front, thing))
        if action == PICKUP:
            self.held = thing
            self.floor |= 1 << front
        else:
            self.seen ^= 1 << front  # the view will show what the box held

    def _look(self) -> bool:
        if not window(self.pose, self.view_size) & ~self.seen:
            return False
        before, here = self.seen, self.pose.cell
        for offset, letter in zip(view_offsets(self.view_size, self.pose.facing), self.view["cells"], strict=True):
            if letter != UNSEEN and not before & (bit := 1 << here + offset):
                self.seen |= bit
                thing = THINGS[letter]
                if thing is WALL:
                    self.walls |= bit
                    continue
                if thing is FLOOR:
                    self.floor |= bit
                else:
                    self.things[here + offset] = thing._replace(origin=here + offset)
                if thing.kind != "door":
                    self._not_doors |= bit
        if self._minds_sides:
            self._start_room = flood(self._start_room, self._not_doors)
        return self.seen != before

    def _began_on_side(self, thing: Thing, turns: int) -> bool:
        if not (self._start_room | beside(self._start_room)) >> thing.origin & 1:
            return False
        step = STEPS[(self._start.facing + turns) % 4]
        axis = 0 if abs(step) == 1 else 1
        return (point_of(thing.origin)[axis] - point_of(self._start.cell)[axis]) * step > 0
