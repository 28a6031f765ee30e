"""The grid's map: its knowledge, and what the scorer asks of that. It keeps sets of cells as bitboards."""

from collections.abc import Mapping
from typing import Any

from misstep.core.protocols import PAST_ANY_PLACE
from misstep.core.tasks import achievable
from misstep.core.verdict import GAIN, NEW, PROGRESS
from misstep.envs.grid.cells import CellSet
from misstep.envs.grid.gains import GainSearch
from misstep.envs.grid.knowledge import Knowledge
from misstep.envs.grid.observation import Observation

_update = Knowledge.update  # faster than super(), at every progress


class GridMap(Knowledge):
    """The known cells and the targets hold still from one progress to the next, so answers are kept for that long."""

    def __init__(self, first: Observation) -> None:
        self.case = 1
        self._gaining: dict[tuple[int, bool], dict[str, int]] = {}
        self._begin(first)
        self.numbers = self.chart.numbers
        self.gain_cache = GainSearch(self.chart)
        self.update(first)

    def update(self, observation: Observation) -> bool:
        if not _update(self, observation):
            return False
        search = self.gain_cache
        if search.aimed_at is not None:
            search.aimed_at = None
            search.answers.clear()
            self._gaining.clear()
        if not self._pending:
            self.case = 1
        elif goal := self._pending.get(self.goal):
            self.case, search.ready_goal = 2, goal.cell
        else:
            self.case = 4 if self.chart.has_unvisited() else 3
        return True

    @property
    def targets(self) -> CellSet:
        search = self.gain_cache
        return search.aim() if search.aimed_at is None else search.aimed_at

    @property
    def several(self) -> bool:
        return bool(self.targets) and self.gain_cache.several

    def judge(self, observation: Observation) -> int:
        """Only progress comes here. Outside case 2, every cell that gives progress is a target."""
        mark = self.case | (PROGRESS if observation.position in self.numbers else PROGRESS | NEW)
        if self.case != 2:
            return mark | GAIN
        here = self.numbers[self.latest.position]
        return mark | GAIN if self._is_gain(here, here + self.chart.offsets[observation.move]) else mark

    def is_neutral(self, observation: Observation) -> bool:
        return False

    def is_news(self, observation: Observation) -> bool:
        return False

    def gaining_moves(self, or_progress: bool) -> Mapping[str, int]:
        here = self.numbers[self.latest.position]
        moves = self._gaining.get((here, or_progress))
        if moves is None:
            moves = self._gaining[here, or_progress] = {}
            chart = self.chart
            for move in self.latest.legal_moves:
                there = here + chart.offsets[move]
                if self._is_gain(here, there) or (or_progress and chart.is_unvisited_or_flagged(there)):
                    moves[move] = there
        return moves

    def ground(self, start: Any, observation: Observation, mark: int) -> int:
        end = observation.position
        if mark & PROGRESS and self.case != 2:
            return self.chart.distance(start, [end]) or 0
        before, after = self.chart.distances(start, self.targets), self.chart.distances(end, self.targets)
        return max([0, *(steps - after[target] for target, steps in before.items())])

    def failure_cause(self) -> str:
        found = {name: task.needs for name, task in self.tasks.items()}
        return "not_returned" if self.goal in achievable(found, self.achieved) else "never_found"

    def _is_gain(self, here: int, there: int) -> bool:
        gain = self.gain_cache.answers.get(here * PAST_ANY_PLACE + there)
        return self.gain_cache.search(here, there) if gain is None else gain
