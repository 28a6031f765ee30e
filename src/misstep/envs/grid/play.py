"""The grid's rules of play."""

from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import TYPE_CHECKING, Any, cast

from misstep.core.endings import BUDGET_EXHAUSTED, GOAL_ACTIVATED
from misstep.core.tasks import needs_met
from misstep.envs.grid.board import Place, board_of
from misstep.envs.grid.moves import LETTER_OF_MOVE, MOVE_OF_LETTER, as_move
from misstep.envs.grid.observation import Observation, TaskInfo

if TYPE_CHECKING:
    from misstep.envs.grid.world import World

# Skips the Python-level constructor of a named tuple, which costs as much as the rest of a step.
_new = tuple.__new__
_move_of = itemgetter(Observation._fields.index("move"))


class GridPlay:
    """One play of a world. `budget` is in steps; None is no limit."""

    no_move = LETTER_OF_MOVE[None]
    as_move = staticmethod(as_move)

    def __init__(self, world: "World", budget: int | None = None) -> None:
        self.world = world
        self.budget = budget
        self.ending: str | None = None
        self._board = board_of(world)
        self._discovered: set[str] = set()
        self._achieved: set[str] = set()
        self._goal = world.goal
        cell, legal_moves, task = cast(Place, self._board[self._board.number(world.start)])
        news = self._enter_task(task) if task else (None, None)
        self.observations = [Observation(0, cell, legal_moves, world.goal, None, False, *news)]
        if budget == 0 and not self.ending:
            self.ending = BUDGET_EXHAUSTED

    @property
    def moves(self) -> str:
        """The moves so far, a letter each."""
        return "".join(itemgetter(*map(_move_of, self.observations))(LETTER_OF_MOVE))[1:]

    def unpack(self, moves: Iterable[Any]) -> Iterator[str | None]:
        return map(MOVE_OF_LETTER.__getitem__, moves)

    def coverage(self, visited: int) -> float:
        return visited / self.world.grid.open_count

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
