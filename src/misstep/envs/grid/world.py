"""A grid world: a grid, a start, and a graph of tasks."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from misstep.core import tasks as task_graphs
from misstep.core.endings import steps_allowed
from misstep.core.tasks import NO_NEEDS, Needs
from misstep.core.vocabulary import Vocabulary
from misstep.envs.adapters import GRID
from misstep.envs.grid.grid import Cell, Grid
from misstep.envs.grid.grid_map import GridMap
from misstep.envs.grid.knowledge import Observation
from misstep.envs.grid.play import GridPlay, board_of
from misstep.envs.grid.wording import GRID_WORDING, VOCABULARY, GridWording
from misstep.errors import InputError
from misstep.io.json_text import digest
from misstep.limits import check_grid_size

ALPHABET = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"
_SYMBOL = re.compile(f"[{ALPHABET}]{{4}}")
_WORD = re.compile(r"[^\W\d_]{2}|[^\x00-\u2e7f]")  # two letters in a row, or one ideograph or picture


class Task(NamedTuple):
    name: str
    cell: Cell
    needs: Needs = NO_NEEDS


@dataclass(frozen=True, slots=True)
class World:
    """A hidden world. Agents never get one; they get observations."""

    id: str
    grid: Grid
    start: Cell
    tasks: tuple[Task, ...]
    goal: str
    # What the world was made with, such as its exploration level. Worlds with equal values form one setting.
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
        """The steps allowed: floor(multiplier x open cells), else the world's own default, else 3 x."""
        return steps_allowed(self.id, self.grid.open_count, self.default_budget, multiplier)

    @property
    def env(self) -> str:
        return GRID

    @property
    def wording(self) -> GridWording:
        return GRID_WORDING

    @property
    def vocabulary(self) -> Vocabulary:
        return VOCABULARY

    def open(self, budget: int | None) -> GridPlay:
        return GridPlay(board_of(self.grid, self.tasks), self.start, self.goal, budget)

    def new_map(self, first: Observation) -> GridMap:
        return GridMap(first)

    def facts(self) -> dict[str, Any]:
        tasks, grid = len(self.tasks), self.grid
        density = tasks / (grid.width * grid.height)
        return {"tasks": tasks, "open_cells": grid.open_count, "density": density, "names": naming_of(self)}

    @property
    def graph_id(self) -> str:
        """Equal for worlds that share a task graph. Statistics cluster on it."""
        return task_graphs.graph_id(((task.name, task.needs) for task in self.tasks), self.goal)

    @property
    def content_hash(self) -> str:
        """Covers all that decides how an episode goes."""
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
    """The naming that a world comes with: symbolic if no name holds a word (K2AZ, B, 17), else meaningful.

    Names alone cannot show that they mislead, so ask this of the world before `renamed`, not after.
    """
    has_words = any(_WORD.search(name) and not _SYMBOL.fullmatch(name) for name, _, _ in world.tasks)
    return "meaningful" if has_words else "symbolic"
