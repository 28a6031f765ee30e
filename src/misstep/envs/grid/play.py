"""The grid's rules of play."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, product
from operator import itemgetter
from typing import Any, cast

from misstep.core.endings import BUDGET_EXHAUSTED, GOAL_ACTIVATED
from misstep.core.tasks import Needs, needs_met
from misstep.envs.grid.grid import BLOCKED, LETTER_OF_MOVE, MOVE_OF_LETTER, MOVES, OPEN, Cell, Grid, as_move
from misstep.envs.grid.knowledge import Observation, TaskInfo

Tasks = tuple[tuple[str, Cell, Needs], ...]
Place = tuple[Cell, tuple[str, ...], TaskInfo | None]  # an open cell, its legal moves, and its task
# This skips the Python-level constructor of a named tuple, which costs as much as the rest of a step.
_new = tuple.__new__
_move_of = itemgetter(Observation._fields.index("move"))
# By the marks of the cells up, down, left and right.
_LEGAL_MOVES = {
    around: tuple(move for move, mark in zip(MOVES, around, strict=True) if mark == OPEN)
    for around in product((OPEN, BLOCKED), repeat=len(MOVES))
}


class NumberedGrid(dict[int, Place | None]):
    """Maps a cell's number to its place, or to None for a wall."""

    def __init__(self, grid: Grid, tasks: Tasks) -> None:
        self.grid = grid
        # A border of walls, so that no move needs a check of the bounds.
        self._stride = stride = grid.width + 1
        self._marks = BLOCKED.join([BLOCKED * (stride - 1), *grid.rows, BLOCKED * stride])
        self._tasks = _describe_tasks(tasks)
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


board_of = lru_cache(maxsize=16)(NumberedGrid)


def _describe_tasks(tasks: Tasks) -> dict[Cell, TaskInfo]:
    unlocks = dependents((name, needs) for name, _, needs in tasks)
    return {
        cell: TaskInfo(name, tuple(sorted([tuple(sorted(group)) for group in needs])), unlocks.get(name, ()))
        for name, cell, needs in tasks
    }


def dependents(tasks: Iterable[tuple[str, Needs]]) -> dict[str, tuple[str, ...]]:
    """Gives, for each task that others need, the sorted names of those others."""
    found: dict[str, set[str]] = {}
    for name, needs in tasks:
        for parent in chain.from_iterable(needs):
            found.setdefault(parent, set()).add(name)
    return {parent: tuple(sorted(names)) for parent, names in found.items()}


class GridPlay:
    """One play of a world. `budget` is in steps; None is no limit."""

    no_move = LETTER_OF_MOVE[None]
    as_move = staticmethod(as_move)

    def __init__(self, board: NumberedGrid, start: Cell, goal: str, budget: int | None) -> None:
        self._board, self._goal, self.budget = board, goal, budget
        self.ending: str | None = None
        self._discovered: set[str] = set()
        self._achieved: set[str] = set()
        cell, legal_moves, task = cast(Place, board[board.number(start)])
        news = self._enter_task(task) if task else (None, None)
        self.observations = [Observation(0, cell, legal_moves, goal, None, False, *news)]
        if budget == 0 and not self.ending:
            self.ending = BUDGET_EXHAUSTED

    @property
    def moves(self) -> str:
        """The moves so far, a letter each."""
        return "".join(itemgetter(*map(_move_of, self.observations))(LETTER_OF_MOVE))[1:]

    def unpack(self, moves: Iterable[Any]) -> Iterator[str | None]:
        return map(MOVE_OF_LETTER.__getitem__, moves)

    def coverage(self, visited: int) -> float:
        return visited / self._board.grid.open_count

    def close(self) -> None:
        """It holds nothing."""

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
        """What entering the task's cell discovers and achieves."""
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
