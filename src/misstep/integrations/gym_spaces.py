"""The observation spaces of the Gymnasium environments: arrays of what the agent has seen, and prose."""

import multiprocessing
import string
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import create_shared_memory, read_from_shared_memory, write_to_shared_memory
from numpy.typing import NDArray

from misstep.envs.grid.grid import MOVES, Cell
from misstep.envs.grid.knowledge import Knowledge, Observation, TaskInfo
from misstep.limits import MAX_GRID_SIDE

Arrays = dict[str, NDArray[Any]]

VISITED, FRONTIER, WALL, WAITING, READY, ACHIEVED, GOAL = PLANES = range(7)
IS_NAMED, IS_FOUND, IS_READY, IS_ACHIEVED, X, Y = COLUMNS = range(6)

_MOST_BYTES_A_CHARACTER = 4
_MASKS = {
    tuple(move for move, legal in zip(MOVES, mask, strict=True) if legal): np.array(mask, np.int8)
    for mask in product((0, 1), repeat=len(MOVES))
}


class KnownArrays:
    """Updates the arrays with each observation, since building them anew would cost more than the step itself."""

    def __init__(self, radius: int, tasks: int, alternatives: int) -> None:
        self._radius = radius
        self._side = side = 2 * radius + 1
        self._tasks = np.zeros((tasks, len(COLUMNS)), np.int16)
        self._needs = np.zeros((tasks, tasks, 1 + alternatives), np.uint8)
        highest = np.ones_like(self._tasks)
        highest[:, X:] = MAX_GRID_SIDE
        self.space: spaces.Space[Any] = spaces.Dict(
            {
                "map": spaces.Box(0, 1, (side, side, len(PLANES)), np.uint8),
                "position": spaces.Box(0, MAX_GRID_SIDE, (2,), np.int16),
                "legal_moves": spaces.MultiBinary(len(MOVES)),
                "tasks": spaces.Box(np.zeros_like(highest), highest, dtype=np.int16),
                "needs": spaces.Box(0, 1, self._needs.shape, np.uint8),
            }
        )

    def start(self, knowledge: Knowledge, width: int, height: int) -> None:
        """Begins an episode. The grid's size is used only to allocate memory, and does not show in the arrays."""
        self._knowledge = knowledge
        self._top = height - 1
        self._canvas = np.zeros((height + self._side - 1, width + self._side - 1, len(PLANES)), np.uint8)
        self._tasks.fill(0)
        self._needs.fill(0)
        self._slots: dict[str, int] = {}
        self._slot(knowledge.goal)
        self.learn(knowledge.latest)

    def learn(self, observation: Observation) -> None:
        """Adds an observation that made progress. Any other observation changes only the position."""
        canvas, visited, legal = self._canvas, self._knowledge.first_visits, observation.legal_moves
        x, y = observation.position
        row, column = self._place(observation.position)
        canvas[row, column, VISITED] = 1
        canvas[row, column, FRONTIER] = 0
        for move, (dx, dy) in MOVES.items():
            if (x + dx, y + dy) not in visited:
                canvas[row - dy, column + dx, FRONTIER if move in legal else WALL] = 1
        if observation.discovered:
            self._discover(observation.discovered, observation.position)
        if task := observation.achieved:
            self._set_state(task.name, ACHIEVED)
            for name in task.unlocks:
                if name in self._knowledge.pending:
                    self._set_state(name, READY)

    def now(self, observation: Observation) -> Arrays:
        x, y = observation.position
        row = self._top - y
        return {
            "legal_moves": _MASKS[observation.legal_moves].copy(),
            "map": self._canvas[row : row + self._side, x : x + self._side].copy(),
            "needs": self._needs.copy(),
            "position": np.array((x, y), np.int16),
            "tasks": self._tasks.copy(),
        }

    def _place(self, cell: Cell) -> tuple[int, int]:
        return self._top - cell[1] + self._radius, cell[0] + self._radius

    def _slot(self, name: str) -> int:
        """Returns a task's index. Tasks are numbered in the order of first mention, so an index reveals nothing."""
        slot = self._slots.setdefault(name, len(self._slots))
        self._tasks[slot, IS_NAMED] = 1
        return slot

    def _discover(self, task: TaskInfo, cell: Cell) -> None:
        slot = self._slot(task.name)
        self._tasks[slot, IS_FOUND] = 1
        self._tasks[slot, X:] = cell
        self._canvas[(*self._place(cell), GOAL)] = task.name == self._knowledge.goal
        self._set_state(task.name, WAITING)
        for number, group in enumerate(task.needs, 1):
            for name in group:
                needed = self._slot(name)
                self._needs[slot, needed, 0] = self._needs[slot, needed, number] = 1
        for name in task.unlocks:
            self._needs[self._slot(name), slot, 0] = 1

    def _set_state(self, name: str, state: int) -> None:
        planes = self._canvas[self._place(self._knowledge.tasks[name].cell)]
        planes[WAITING:GOAL] = 0
        planes[state] = 1
        columns = self._tasks[self._slots[name]]
        columns[IS_READY], columns[IS_ACHIEVED] = state == READY, state == ACHIEVED


class Prose(spaces.Text):
    """A space for any text up to a length. It samples from, and can flatten, printable ASCII and `characters`.

    It has its own shared memory for async vector environments, since Gymnasium 1.4 reads that of a Text space once,
    before anything is written, and returns the same text at each step.
    """

    def __init__(self, max_length: int, characters: str = "") -> None:
        super().__init__(max_length, min_length=0, charset=frozenset(string.printable + characters))

    def contains(self, x: Any) -> bool:
        return isinstance(x, str) and len(x) <= self.max_length


class _SharedTexts(Sequence[str]):
    """A live view of the workers' texts. A vector environment hands out a deep copy of it, which is a tuple."""

    def __init__(self, buffers: Sequence[Any]) -> None:
        self._buffers = buffers

    def __len__(self) -> int:
        return len(self._buffers)

    def __getitem__(self, index: Any) -> Any:
        return self.__deepcopy__()[index] if isinstance(index, slice) else self._buffers[index].value.decode()

    def __deepcopy__(self, memo: object = None) -> tuple[str, ...]:
        return tuple(self)


@create_shared_memory.register(Prose)
def _create(space: Prose, n: int = 1, ctx: Any = multiprocessing) -> Any:
    return [ctx.RawArray("c", _MOST_BYTES_A_CHARACTER * space.max_length + 1) for _ in range(n)]


@read_from_shared_memory.register(Prose)
def _read(space: Prose, shared_memory: Any, n: int = 1) -> Any:
    return _SharedTexts(shared_memory)


@write_to_shared_memory.register(Prose)
def _write(space: Prose, index: int, value: str, shared_memory: Any) -> None:
    shared_memory[index].value = value.encode()
