"""What an agent on the grid is told, and what it can know from that. Nothing here has access to the world."""

from collections.abc import Iterable, Set
from types import MappingProxyType
from typing import NamedTuple

from misstep.core.tasks import Needs, needs_met
from misstep.envs.grid.cells import Bitboards, CellSet
from misstep.envs.grid.grid import MOVES, Cell, neighbour


class TaskInfo(NamedTuple):
    """What an agent is told about a task. The names are sorted, so that their order gives nothing away."""

    name: str
    needs: Needs
    unlocks: tuple[str, ...]  # the tasks that directly depend on this one


class Observation(NamedTuple):
    """What an agent on the grid is told at the start and after each move.

    Attributes
    ----------
    step
        The number of moves so far.
    position
        The agent's cell, as (x, y).
    legal_moves
        Those of "up", "down", "left" and "right" that do not run into a wall.
    goal
        The name of the task that wins.
    move
        The move just tried, or None at the start and after an unreadable reply. `moved` tells whether it worked.
    discovered
        The task that this move found, or None. It has a `name`, its `needs` and the tasks that it `unlocks`.
    achieved
        The task that this move achieved, or None.

    Examples
    --------
    >>> [world] = misstep.worlds(generate={"tasks": 4}, seeds=1)
    >>> misstep.ScoredEpisode(world).observation.position == world.start
    True
    """

    step: int
    position: Cell
    legal_moves: tuple[str, ...]
    goal: str
    move: str | None = None
    moved: bool = False
    discovered: TaskInfo | None = None
    achieved: TaskInfo | None = None


class KnownTask(NamedTuple):
    name: str
    cell: Cell
    needs: Needs
    unlocks: tuple[str, ...]
    found_at: int  # the step


class Knowledge:
    """What an agent can know from its observations. Apart from `latest`, it changes only when there is progress."""

    def __init__(self, first: Observation) -> None:
        self.goal = first.goal
        self.latest = first
        self.last_progress = first.step
        self.chart = Bitboards()  # its flagged cells are those of the pending tasks
        self._first_visits: dict[Cell, int] = {}
        self._tasks: dict[str, KnownTask] = {}
        self._achieved: dict[str, int] = {}
        self._pending: dict[str, KnownTask] = {}
        self._make_views()
        Knowledge.update(self, first)  # a subclass has not yet set its own fields

    def _make_views(self) -> None:
        """Makes the public mappings. They are read-only, because agents share this object with the scorer."""
        self.first_visits = MappingProxyType(self._first_visits)  # the step at which each cell was first entered
        self.tasks = MappingProxyType(self._tasks)  # the discovered tasks, in the order in which they were found
        self.achieved = MappingProxyType(self._achieved)  # the step at which each task was achieved
        self.pending = MappingProxyType(self._pending)  # the discovered tasks that are ready, and not yet achieved

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if type(value) is not MappingProxyType}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self._make_views()

    def update(self, observation: Observation) -> bool:
        """Takes the next observation, and tells whether it was progress."""
        self.latest = observation
        position = observation.position
        if position not in self._first_visits:
            self._first_visits[position] = observation.step
            self.chart.visit(position, observation.legal_moves)
        elif observation.achieved is None:
            return False
        if task := observation.discovered or observation.achieved:
            self._learn(task, position, observation.step, observation.achieved is not None)
        self.last_progress = observation.step
        return True

    @property
    def position(self) -> Cell:
        return self.latest.position

    @property
    def legal_moves(self) -> tuple[str, ...]:
        return self.latest.legal_moves

    @property
    def observed(self) -> CellSet:
        """The cells that the agent has stood on."""
        return CellSet(self.chart.visited, self.chart.stride)

    @property
    def unobserved(self) -> CellSet:
        """The open cells next to observed ones that the agent has not yet stood on."""
        return CellSet(self.chart.known ^ self.chart.visited, self.chart.stride)

    @property
    def pending_cells(self) -> CellSet:
        return CellSet(self.chart.flagged, self.chart.stride)

    @property
    def walls(self) -> Set[Cell]:
        """The cells known to be blocked. The outside of the grid looks like any other wall."""
        around = {neighbour(cell, move) for cell in self._first_visits for move in MOVES}
        return around.difference(CellSet(self.chart.known, self.chart.stride))

    def distance(self, targets: Iterable[Cell]) -> int | None:
        """Gives the steps over known cells to the nearest target, or None if no way is known."""
        return self.chart.distance(self.latest.position, targets)

    def moves_toward(self, targets: Iterable[Cell]) -> list[str]:
        """Gives the moves that start a shortest known way to the nearest target."""
        return self.chart.moves_toward(self.latest.position, targets)

    def next_targets(self) -> Set[Cell]:
        """Gives the goal's cell if it is ready, or else the cells of ready tasks, or else the unvisited cells."""
        if not self._pending:
            return CellSet(self.chart.known ^ self.chart.visited, self.chart.stride)
        goal = self._pending.get(self.goal)
        return {goal.cell} if goal else self.pending_cells

    def frontier_moves(self) -> list[str]:
        return self.chart.moves_toward(self.latest.position, self.next_targets())

    def _learn(self, info: TaskInfo, cell: Cell, step: int, achieved: bool) -> None:
        if info.name not in self._tasks:
            self._tasks[info.name] = KnownTask(info.name, cell, info.needs, info.unlocks, step)
        if not achieved:
            return
        self._achieved[info.name] = step
        if self._pending.pop(info.name, None):
            self.chart.set_flag(cell, False)
        for name in info.unlocks:
            task = self._tasks.get(name)
            if task and name not in self._achieved and needs_met(task.needs, self._achieved):
                self._pending[name] = task
                self.chart.set_flag(task.cell, True)
