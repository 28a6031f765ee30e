"""Finds the ready tasks and the cells to explore, and the moves that lead to them."""

from collections import defaultdict
from collections.abc import Iterator
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from misstep.envs.minigrid.board import PoseDistances, beside, bottlenecks, flood
from misstep.envs.minigrid.knowledge import ENTER, GO, OPEN, PICK, PUT, Instruction, MinigridKnowledge
from misstep.envs.minigrid.scenes import DONE, DROP, FORWARD, LEFT, PICKUP, PORTABLE, RIGHT, TOGGLE

_ACTION_OF = {GO: None, PICK: PICKUP, OPEN: TOGGLE, ENTER: FORWARD}


class TaskKind(IntEnum):
    """The kinds of task, in an order that can be followed without swapping two things back and forth."""

    UNLOCK = 0
    INSTRUCTION = 1
    CLEAR = 2  # pick up a thing that blocks the only known way
    FETCH_KEY = 3
    FETCH = 4  # pick up a thing that is to be put somewhere
    PUT_DOWN = 5  # put down the held thing, because the agent has to go to it or open it


class MinigridTask(NamedTuple):
    name: str
    kind: TaskKind
    cells: int  # the task can be done while facing any of these
    action: str | None  # None means that facing the cell is enough


class Targets:
    """The reachable targets, valid until the knowledge changes. `reached` gives cells already known to be reachable."""

    def __init__(self, known: MinigridKnowledge, reached: int = 0) -> None:
        self._known = known
        cells: defaultdict[str, int] = defaultdict(int)
        for cell, thing in known.things.items():
            cells[thing.state or thing.kind] |= 1 << cell
        self._portable = sum(cells[kind] for kind in PORTABLE)
        self._doors = cells["open"] | cells["closed"] | cells["locked"]
        self.closed = cells["closed"]
        self.passable = known.floor | cells["open"] | self.closed
        self.clear = known.seen & ~(known.walls | self.closed | cells["locked"])
        self.unseen = beside(known.seen & ~known.walls) & ~known.seen
        self.boxes = cells["box"] if known.boxes_hide_things else 0
        self.ways = PoseDistances(self.passable, self.closed)
        self.reach = flood(reached | 1 << known.pose.cell, self.passable)
        self._faceable = beside(self.reach)

        # Facing a thing shows the cells around it.
        lookouts = beside(self.unseen & ~self._faceable) & self._faceable & self._portable
        self.unexplored = ((self.unseen | self.boxes) & self._faceable) | lookouts
        beyond = self.unseen & ~self._faceable & ~beside(lookouts)
        self.tasks = self._ready_tasks([beyond, (self.boxes | cells["locked"]) & ~self._faceable])
        goal = [task for task in self.tasks if task.kind is TaskKind.INSTRUCTION] if len(known.to_do) == 1 else []
        self.aims = goal or self.tasks
        self.case = 2 if goal else (4 if self.tasks else 1) if self.unexplored else 3 if self.tasks else 0
        self.cells = 0 if goal else self.unexplored
        for task in self.aims:
            self.cells |= task.cells
        self.wants_room = any(map(self.needs_room, self.aims))

    def needs_room(self, task: MinigridTask) -> bool:
        """Tells whether the held thing has to be dropped before the task can be done."""
        return task.kind is TaskKind.PUT_DOWN or (task.action == PICKUP and self._known.held is not None)

    def cut_off_by_a_drop(self) -> bool:
        """Tells whether dropping a thing in the cell ahead would block the only known way to a target."""
        pose = self._known.pose
        return bool(self.cells & ~beside(flood(1 << pose.cell, self.passable & ~(1 << pose.front))))

    @cached_property
    def drop_cells(self) -> int:
        return self._known.floor & self._faceable

    @cached_property
    def out_of_the_way(self) -> int:
        """The cells in which a dropped thing would block nothing."""
        needed = bottlenecks(self.passable | self._doors) | beside(self._doors)
        for instruction in self._known.to_do:
            needed |= beside(self._known.cells_of(instruction.next_to))
        return self.drop_cells & ~needed

    def _ready_tasks(self, out_of_reach: list[int]) -> list[MinigridTask]:
        tasks = []
        for task in self._known_tasks():
            if task.kind is TaskKind.PUT_DOWN:
                tasks.append(task)
            elif cells := task.cells & self._faceable & (self._known.floor if task.action == DROP else -1):
                tasks.append(task._replace(cells=cells))
            else:
                out_of_reach.append(task.cells)
        # The way to where a thing is to be put is best cleared before that thing is picked up.
        spots = [self._spots(one) for one in self._known.active if one.next_to]
        out_of_reach += [cells for cells in spots if not cells & self.drop_cells]
        blockers = 0
        for cells in filter(None, out_of_reach):
            blockers |= self._blockers(cells)
        return [*tasks, MinigridTask("clear the way", TaskKind.CLEAR, blockers, PICKUP)] if blockers else tasks

    def _known_tasks(self) -> Iterator[MinigridTask]:
        known = self._known
        for instruction in known.active:
            yield from self._tasks_of(instruction)
        for cell, door in known.things.items():
            if door.state != "locked":
                continue
            if known.unlocks(door):
                yield MinigridTask(f"unlock the {door.colour} door", TaskKind.UNLOCK, 1 << cell, TOGGLE)
            else:
                keys = sum(1 << at for at, key in known.things.items() if key[:2] == ("key", door.colour))
                yield MinigridTask(f"pick up a {door.colour} key", TaskKind.FETCH_KEY, keys, PICKUP)
        if known.boxes_hide_things and known.held and known.held.kind == "box":
            yield MinigridTask("put the box down", TaskKind.PUT_DOWN, 0, DROP)

    def _tasks_of(self, instruction: Instruction) -> Iterator[MinigridTask]:
        known, name, verb = self._known, instruction.name, instruction.verb
        cells, in_hand = known.cells_of(instruction.thing), known.fits(known.held, instruction.thing)
        if verb == PUT:
            if in_hand:
                yield MinigridTask(name, TaskKind.INSTRUCTION, self._spots(instruction), DROP)
            else:
                yield MinigridTask(f"pick up what is needed to {name}", TaskKind.FETCH, cells, PICKUP)
            return
        if verb == OPEN:
            locked = (at for at, door in known.things.items() if door.state == "locked" and not known.unlocks(door))
            cells &= ~sum(1 << at for at in locked)
        yield MinigridTask(name, TaskKind.INSTRUCTION, cells, _ACTION_OF[verb])
        if in_hand:
            yield MinigridTask(name, TaskKind.PUT_DOWN, 0, DROP)

    def _spots(self, instruction: Instruction) -> int:
        """Gives the cells where the instruction's thing can be put, once whatever lies there is taken away."""
        return beside(self._known.cells_of(instruction.next_to)) & (self._known.floor | self._portable)

    def _blockers(self, cells: int) -> int:
        """Gives the things to move first in order to reach one of the cells, on the ways with the fewest obstacles."""
        before = 0
        while cells != before and not cells & self._portable & self._faceable:
            before, cells = cells, flood(cells, self.passable)
            cells |= beside(cells) & self._portable
        return cells & self._portable & self._faceable


def frontier_moves(known: MinigridKnowledge, now: Targets, drop_cells: int) -> list[str]:
    # It never drops a needed thing to fetch another, since it would then swap them back and forth.
    tasks = [task for task in now.aims if not (task.kind is TaskKind.FETCH and known.needs_held())]
    if not tasks:
        return _toward(known, now, {TOGGLE: now.unexplored})
    first = min((task.kind, now.needs_room(task)) for task in tasks)
    if first[1]:
        return _toward(known, now, {DROP: drop_cells})
    deeds: dict[str, int] = {}
    for task in tasks:
        if (task.kind, now.needs_room(task)) == first:
            deeds[task.action or DONE] = deeds.get(task.action or DONE, 0) | task.cells
    return _toward(known, now, deeds)


def _toward(known: MinigridKnowledge, now: Targets, deeds: dict[str, int]) -> list[str]:
    """Gives the moves towards the nearest cell in `deeds`, which maps each action to the cells to use it on."""
    pose, cells = known.pose, 0
    for action, own in deeds.items():
        if own >> pose.front & 1:
            return [action]
        cells |= own
    if (steps := now.ways.to_face(pose, cells)) is None:
        return []
    moves = [
        action for action in (FORWARD, LEFT, RIGHT) if now.ways.to_face(known.effect(action).pose, cells) == steps - 1
    ]
    return moves or [TOGGLE]  # the way leads through the closed door ahead
