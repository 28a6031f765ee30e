"""Draws the grid, and lays out its graph of tasks."""

from collections import Counter
from graphlib import TopologicalSorter
from typing import Any

from misstep.core.tasks import Needs
from misstep.envs.grid.cells import CellSet
from misstep.envs.grid.grid import MOVE_OF_LETTER, MOVES, OPEN, Cell, neighbour
from misstep.envs.grid.knowledge import Observation
from misstep.envs.grid.world import World
from misstep.reporting.colours import MAP, TASK_STATES
from misstep.reporting.replays import symbols
from misstep.reporting.replays.sketch import Board, Mark, Sketch, draw_step
from misstep.store.episodes import Step

_SHIFTS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}
_WIDEST_WITH_NAMES = 11
_LEGEND = {
    **symbols.COMMON_LEGEND,
    **{kind: symbols.floor(kind) for kind in ("observed", "unobserved", "wall", "unknown")},
    "open but unknown": symbols.floor("hidden"),
    "unknown wall": symbols.floor("hidden-wall"),
    **{f"task {state}": symbols.task(state) for state in TASK_STATES},
    "goal": symbols.task("waiting", True),
}


class GridDrawer:
    def __init__(self, world: World) -> None:
        self._world, grid = world, world.grid
        self._width, self._height = grid.width, grid.height
        self._numbers = {task.name: number for number, task in enumerate(world.tasks)}
        self._task_cells = {self._cell(task.cell) for task in world.tasks}
        self._targets = CellSet(0, 0)
        self.goal = self._numbers[world.goal]
        self.tasks: list[dict[str, Any]] = [
            {
                "name": task.name,
                "cells": [self._cell(task.cell)],
                "needs": [[self._numbers[name] for name in group] for group in task.needs],
            }
            for task in world.tasks
        ]
        self.graph: dict[str, Any] | None = graph_layout(world)
        cells = enumerate("".join(reversed(grid.rows)))
        hidden = [(symbols.floor("hidden" if mark == OPEN else "hidden-wall"), cell, "") for cell, mark in cells]
        hidden += [self._task_mark(number, "undiscovered") for number in self._numbers.values()]
        axes = 0, grid.height - 1, -1
        self.board = Board(grid.width, grid.height, (symbols.CELL,) * 2, MAP["unknown"], axes, _LEGEND, hidden)

    def cell_of(self, observation: Observation) -> int:
        return self._cell(observation.position)

    def move_name(self, move: str | None) -> str:
        return MOVE_OF_LETTER.get(move or "X", move) or "no readable move"

    def draw_known(self, sketch: Sketch, known: Any, step: Step | None) -> None:
        here = sketch.path[-1]
        sketch.flash(symbols.agent((18, -18)) if here in self._task_cells else symbols.agent(), here)
        if step is None:
            sketch.keep(symbols.start(), here)
        elif not step.verdict.progress:
            return
        sketch.keep(symbols.floor("observed"), here)
        seen = known.latest
        for move in MOVES:
            x, y = beside = neighbour(seen.position, move)
            if move not in seen.legal_moves and 0 <= x < self._width and 0 <= y < self._height:
                sketch.keep(symbols.floor("wall"), self._cell(beside))
            elif move in seen.legal_moves and beside not in known.numbers:
                sketch.keep(symbols.floor("unobserved"), self._cell(beside))
        if seen.discovered or seen.achieved:
            achieved, ready = set(known.achieved), set(known.pending)
            for name in known.tasks:
                state = "achieved" if name in achieved else "ready" if name in ready else "waiting"
                if sketch.is_new(f"task {name}", state):
                    sketch.set_task(self._numbers[name], state)
                    sketch.show(name, [self._task_mark(self._numbers[name], state)])

    def draw_targets(self, sketch: Sketch, targets: Any) -> None:
        """Redraws only the targets that changed, since a large world has hundreds."""
        symbol, before, self._targets = symbols.target(), self._targets, targets
        if len(sketch.path) > 1 and before.stride == targets.stride:
            changed = CellSet(before.bits ^ targets.bits, targets.stride)
            sketch.toggle(symbol, [(symbol, self._cell(cell), "") for cell in changed])
        else:
            sketch.show(symbol, [(symbol, self._cell(cell), "") for cell in targets])

    def draw_move(self, sketch: Sketch, before: Observation, step: Step) -> None:
        kind = step.verdict.kind
        better = [_SHIFTS[move] for move in step.sound_moves] if kind else []
        draw_step(sketch, _SHIFTS.get(self.move_name(step.move)), kind, better)

    def _cell(self, cell: Cell) -> int:
        return (self._height - 1 - cell[1]) * self._width + cell[0]

    def _task_mark(self, number: int, state: str) -> Mark:
        task = self._world.tasks[number]
        fits = len(task.name) <= 4 and max(self._width, self._height) <= _WIDEST_WITH_NAMES
        text = task.name if fits else str(number + 1)
        return symbols.task(state, number == self.goal, len(text)), self._cell(task.cell), text


Spot = tuple[float, float]

_HALF_TASK = 13
_BETWEEN_LAYERS = 56
_GATE = 21
_LANES = (0, -0.05, 0.05, -0.1, 0.1)


def graph_layout(world: World) -> dict[str, Any]:
    """Lays out the task graph. x counts columns from the middle, and y counts pixels downwards.

    `tasks` has each task's position, `gates` has each AND or OR with its position, and `links` has each line as the
    number of the task that it leads to and its points.
    """
    places = _places(world)
    sizes = Counter(layer for layer, _ in places.values())
    levels = [_HALF_TASK + 3]
    for layer in range(1, len(sizes)):
        gates_deep = max(_gates_deep(task.needs) for task in world.tasks if places[task.name][0] == layer)
        levels.append(levels[-1] + _BETWEEN_LAYERS + _GATE * gates_deep)
    gates: list[tuple[str, Spot]] = []
    links: list[tuple[int, list[Spot]]] = []

    def route(parent: str, layer: int, end: Spot) -> list[Spot]:
        """The points of a link. One that skips a layer passes between that layer's tasks, so as not to touch them."""
        start, x = places[parent]
        spots: list[Spot] = [(x, levels[start]), (x, levels[start] + _HALF_TASK)]
        for between in range(start + 1, layer):
            aim = x + (end[0] - x) * (between - start) / (layer - start)
            half = sizes[between] / 2
            gap = min(sizes[between], max(0, round(aim + half))) - half + _LANES[round(x + sizes[start] / 2 - 0.5) % 5]
            spots += [(round(gap, 2), levels[between] + side * _HALF_TASK) for side in (-1, 1)]
        return [*spots, end]

    for number, task in enumerate(world.tasks):
        layer, x = places[task.name]
        joint: Spot = x, levels[layer] - _HALF_TASK
        if layer:
            links.append((number, [joint, (x, levels[layer])]))
        if layer and len(task.needs) > 1:
            gates.append(("OR", (x, joint[1] - 13)))
            links.append((number, [gates[-1][1], joint]))
            joint = gates[-1][1]
        groups = sorted(filter(None, task.needs), key=lambda group: sum(places[name][1] for name in group) / len(group))
        for place, group in enumerate(groups):
            end = joint
            if len(group) > 1:
                aside = min(0.4, 0.9 / len(groups)) * (place - (len(groups) - 1) / 2)
                end = round(x + aside, 2), joint[1] - (_GATE if len(task.needs) > 1 else 14)
                gates.append(("AND", end))
                links.append((number, [end, joint]))
            links += [(number, route(parent, layer, end)) for parent in group]
    return {
        "tasks": [(places[task.name][1], levels[places[task.name][0]]) for task in world.tasks],
        "gates": gates,
        "links": links,
        "columns": max(sizes.values()) + 0.3,
        "height": levels[-1] + _HALF_TASK + 3,
    }


def _gates_deep(needs: Needs) -> int:
    return (len(needs) > 1) + any(len(group) > 1 for group in needs)


def _places(world: World) -> dict[str, tuple[int, float]]:
    """Each task's layer and column. A task is placed near the tasks that it needs."""
    parents = {task.name: sorted({name for group in task.needs for name in group}) for task in world.tasks}
    depths: dict[str, int] = {}
    for name in TopologicalSorter(parents).static_order():
        depths[name] = max((depths[parent] + 1 for parent in parents[name]), default=0)
    places: dict[str, tuple[int, float]] = {}
    for depth in range(max(depths.values()) + 1):
        layer = [name for name in parents if depths[name] == depth]
        layer.sort(key=lambda name: sum(places[parent][1] for parent in parents[name]) / (len(parents[name]) or 1))
        places |= {name: (depth, place - (len(layer) - 1) / 2) for place, name in enumerate(layer)}
    return places
