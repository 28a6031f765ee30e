"""A grid world, which is a grid, a start and a graph of tasks, and the rules by which it is played."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, product
from operator import itemgetter
from typing import Any, NamedTuple, cast

from misstep.core import tasks as task_graphs
from misstep.core.endings import BUDGET_EXHAUSTED, GOAL_ACTIVATED, steps_allowed
from misstep.core.tasks import NO_NEEDS, Needs, needs_met
from misstep.envs.adapters import GRID
from misstep.envs.grid.grid import BLOCKED, LETTER_OF_MOVE, MOVE_OF_LETTER, MOVES, OPEN, Cell, Grid, as_move
from misstep.envs.grid.grid_map import GridMap
from misstep.envs.grid.knowledge import Observation, TaskInfo
from misstep.envs.grid.wording import GRID_WORDING, VOCABULARY
from misstep.errors import InputError
from misstep.io.json_text import digest
from misstep.limits import check_grid_size

ALPHABET = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"
_SYMBOL = re.compile(f"[{ALPHABET}]{{4}}")
_WORD = re.compile(r"[^\W\d_]{2}|[^\x00-\u2e7f]")  # two letters in a row, or one ideograph or picture
# The legal moves, for the marks of the cells that are up, down, left and right.
_LEGAL_MOVES = {
    around: tuple(move for move, mark in zip(MOVES, around, strict=True) if mark == OPEN)
    for around in product((OPEN, BLOCKED), repeat=len(MOVES))
}
_new = tuple.__new__  # a named tuple's own constructor would cost as much as the rest of a step
_move_of = itemgetter(Observation._fields.index("move"))
Place = tuple[Cell, tuple[str, ...], TaskInfo | None]  # an open cell, its legal moves, and its task


class Task(NamedTuple):
    name: str
    cell: Cell
    needs: Needs = NO_NEEDS


@dataclass(frozen=True, slots=True)
class World:
    """A grid world, as `misstep.worlds` gives it. It is always solvable. Agents never see it, only observations.

    Attributes
    ----------
    id
        The world's name.
    grid
        The cells, with `width`, `height`, `is_open(cell)` and `open_cells()`.
    start
        The cell in which the agent starts, as (x, y).
    tasks
        The tasks, each with `name`, `cell` and `needs`.
    goal
        The name of the task that wins.
    setting
        What the world was made with, such as its exploration level.

    Examples
    --------
    >>> [world] = misstep.worlds(generate={"tasks": 4}, seeds=1)
    >>> len(world.tasks), world.grid.is_open(world.start)
    (4, True)
    """

    env, wording, vocabulary, new_map = GRID, GRID_WORDING, VOCABULARY, GridMap

    id: str
    grid: Grid
    start: Cell
    tasks: tuple[Task, ...]
    goal: str
    setting: Mapping[str, str | int | float] = field(default_factory=dict, hash=False)
    seed: int | None = None
    default_budget: int | None = None
    split: str | None = None
    canary: object = field(default=None, hash=False)

    def __post_init__(self) -> None:
        try:
            task_graphs.check_tasks([(task.name, task.needs) for task in self.tasks], self.goal)
            self._check_places()
        except InputError as error:
            raise InputError(f"world {self.id!r}: {error}") from None

    def budget(self, multiplier: float | None = None) -> int:
        """Gives the steps allowed: `multiplier` times the open cells, or else the world's default, or else 3 times."""
        return steps_allowed(self.id, self.grid.open_count, self.default_budget, multiplier)

    def open(self, budget: int | None) -> "GridPlay":
        return GridPlay(self, budget)

    def facts(self) -> dict[str, Any]:
        tasks, grid = len(self.tasks), self.grid
        density = tasks / (grid.width * grid.height)
        return {"tasks": tasks, "open_cells": grid.open_count, "density": density, "names": naming_of(self)}

    @property
    def graph_id(self) -> str:
        """An id that is equal for worlds with the same task graph, which the statistics treat as one cluster."""
        return task_graphs.graph_id(((task.name, task.needs) for task in self.tasks), self.goal)

    @property
    def content_hash(self) -> str:
        """A hash of everything that decides how an episode goes."""
        places = sorted((task.name, task.cell) for task in self.tasks)
        return digest([self.grid.rows, self.start, places, self.graph_id, self.budget()])

    def _check_places(self) -> None:
        grid = self.grid
        check_grid_size(grid.width, grid.height)
        self._check_open("the start", self.start)
        taken: dict[Cell, str] = {}
        for task in self.tasks:
            self._check_open(f"task {task.name!r}", task.cell)
            if (other := taken.setdefault(task.cell, task.name)) != task.name:
                raise InputError(f"tasks {other!r} and {task.name!r} share the cell {task.cell}. Move one.")
        reached = grid.distances(self.start)
        if len(reached) < grid.open_count:
            cut_off = [cell for cell in grid.open_cells() if cell not in reached]
            raise InputError(
                f"open cells are cut off from the start: {len(cut_off)} in all, the first at {cut_off[0]}. "
                "Join them to the rest, or block them."
            )

    def _check_open(self, what: str, cell: Cell) -> None:
        if not self.grid.is_open(cell):
            inside = 0 <= cell[0] < self.grid.width and 0 <= cell[1] < self.grid.height
            where = "in a wall" if inside else "outside the grid"
            raise InputError(f"{what} at {cell} is {where}. Move it to an open cell.")


def naming_of(world: World) -> str:
    """Gives "symbolic" if no task's name holds a word, and otherwise "meaningful". Use it before `renamed`."""
    has_words = any(_WORD.search(name) and not _SYMBOL.fullmatch(name) for name, _, _ in world.tasks)
    return "meaningful" if has_words else "symbolic"


class _NumberedCells(dict[int, Place | None]):
    """Maps a cell's number to its `Place`, or to None for a wall. Each cell is worked out when it is first entered."""

    def __init__(self, world: World) -> None:
        grid, unlocks = world.grid, dependents(world.tasks)
        # A border of walls, so that no move needs a check of the bounds.
        self._stride = stride = grid.width + 1
        self._marks = BLOCKED.join([BLOCKED * (stride - 1), *grid.rows, BLOCKED * stride])
        self._tasks = {
            cell: TaskInfo(name, tuple(sorted([tuple(sorted(group)) for group in needs])), unlocks[name])
            for name, cell, needs in world.tasks
        }
        self.offsets: dict[str | None, int] = {move: dy * stride + dx for move, (dx, dy) in MOVES.items()}
        self.offsets[None] = 0

    def number(self, cell: Cell) -> int:
        return (cell[1] + 1) * self._stride + cell[0]

    def __missing__(self, number: int) -> Place | None:
        marks, stride, place = self._marks, self._stride, None
        if marks[number] == OPEN:
            cell = number % stride, number // stride - 1
            around = marks[number + stride], marks[number - stride], marks[number - 1], marks[number + 1]
            place = cell, _LEGAL_MOVES[around], self._tasks.get(cell)
        self[number] = place
        return place


_board_of = lru_cache(maxsize=16)(_NumberedCells)


def dependents(tasks: Sequence[Sequence[Any]]) -> dict[str, tuple[str, ...]]:
    """Gives the sorted names of the tasks that need each task. A task starts with its name, and ends with its needs."""
    found: dict[str, set[str]] = {task[0]: set() for task in tasks}
    for task in tasks:
        for parent in chain.from_iterable(task[-1]):
            found[parent].add(task[0])
    return {parent: tuple(sorted(names)) for parent, names in found.items()}


class GridPlay:
    """Plays one episode of a world. `budget` is the number of steps allowed, or None for no limit."""

    no_move = LETTER_OF_MOVE[None]
    as_move = staticmethod(as_move)

    def __init__(self, world: World, budget: int | None) -> None:
        self._grid, self._board, self._goal, self.budget = world.grid, _board_of(world), world.goal, budget
        self.ending: str | None = None
        self._discovered: set[str] = set()
        self._achieved: set[str] = set()
        cell, legal_moves, task = cast(Place, self._board[self._board.number(world.start)])
        news = self._enter_task(task) if task else (None, None)
        self.observations = [Observation(0, cell, legal_moves, world.goal, None, False, *news)]
        if budget == 0 and not self.ending:
            self.ending = BUDGET_EXHAUSTED

    @property
    def moves(self) -> str:
        """The moves so far, with one letter for each."""
        return "".join(itemgetter(*map(_move_of, self.observations))(LETTER_OF_MOVE))[1:]

    def unpack(self, moves: Iterable[Any]) -> Iterator[str | None]:
        return map(MOVE_OF_LETTER.__getitem__, moves)

    def coverage(self, visited: int) -> float:
        return visited / self._grid.open_count

    def close(self) -> None:
        """Does nothing, since a grid holds no resources."""

    def take(self, moves: Iterable[str | None]) -> Iterator[Observation]:
        """Plays "up", "down", "left", "right", or None for an unreadable reply."""
        if self.ending:
            return
        board, offsets, observations = self._board, self._board.offsets, self.observations
        here = board.number(observations[-1].position)
        goal, budget, step = self._goal, self.budget, len(observations) - 1
        for move in moves:
            step += 1
            there = here + offsets[move]
            if place := move and board[there]:
                here = there
                cell, legal_moves, task = place
                found, achieved = self._enter_task(task) if task else (None, None)
                observation = _new(Observation, (step, cell, legal_moves, goal, move, True, found, achieved))
            else:
                observation = Observation(step, observations[-1].position, observations[-1].legal_moves, goal, move)
            observations.append(observation)
            if step == budget and not self.ending:
                self.ending = BUDGET_EXHAUSTED
            yield observation
            if self.ending:
                return

    def _enter_task(self, task: TaskInfo) -> tuple[TaskInfo | None, TaskInfo | None]:
        """Enters a task's cell. Gives the task if it is discovered now, and again if it is achieved now."""
        if task.name in self._achieved:
            return None, None
        discovered = None if task.name in self._discovered else task
        self._discovered.add(task.name)
        if not needs_met(task.needs, self._achieved):
            return discovered, None
        self._achieved.add(task.name)
        if task.name == self._goal:
            self.ending = GOAL_ACTIVATED
        return discovered, task
