"""The grid's map, which tells the scorer whether a move was progress or came closer to a target."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from misstep.core.protocols import PAST_ANY_PLACE
from misstep.core.tasks import achievable
from misstep.core.verdict import GAIN, NEW, PROGRESS
from misstep.envs.grid.cells import Bitboards, CellSet
from misstep.envs.grid.grid import Cell
from misstep.envs.grid.knowledge import Knowledge, Observation

_LARGE = 1 << 1024  # beyond this known area, `_leads_nowhere` is tried before a full search


class GainSearch:
    """Finds whether a move comes closer to a target, and keeps each answer under `here * PAST_ANY_PLACE + there`."""

    def __init__(self, chart: Bitboards) -> None:
        self._chart = chart
        self.ready_goal: Cell | None = None
        self.aimed_at: CellSet | None = None
        self.answers: dict[int, bool] = {}
        self.several = False

    def aim(self) -> CellSet:
        """Finds the targets and restarts the search. It is called only when a move has to be judged."""
        chart = self._chart
        bits = chart.unvisited_or_flagged() if self.ready_goal is None else chart.bits_of([self.ready_goal])
        self._known, self._stride = chart.known, chart.stride
        self._targets = self._front = bits
        # The search spreads out from the targets only as far as needed. Its layers go into three sets in turn, which
        # is enough to tell a step towards the targets from a step away.
        self._rings = bits, 0, 0
        self._beyond = self._known ^ bits
        self.several = bits & bits - 1 != 0
        self.aimed_at = CellSet(bits, chart.stride)
        return self.aimed_at

    def search(self, here: int, there: int) -> bool:
        """Tells whether the cell numbered `there`, next to `here`, is strictly closer to at least one target."""
        if self.aimed_at is None:
            self.aim()
        start, end = 1 << here, 1 << there
        first, second, third = self._rings
        if (beyond := self._beyond) & start:
            front, stride = self._front, self._stride
            while beyond & start:
                front |= front << stride - 1
                front = (front << 1 | front >> stride) & beyond
                beyond ^= front
                first, second, third = third | front, first, second
            self._front, self._beyond, self._rings = front, beyond, (first, second, third)
            inner = second
        else:
            inner = second if first & start else third if second & start else first
        answer = inner & end != 0
        if not (answer and self.several):
            # If this move leads away from the nearest target, the move back leads towards it.
            self.answers[there * PAST_ANY_PLACE + here] = not answer
            if not answer and self.several and (self._known < _LARGE or not self._leads_nowhere(here, there)):
                answer = self._wins_a_target(start, end)
        self.answers[here * PAST_ANY_PLACE + there] = answer
        return answer

    def _leads_nowhere(self, here: int, there: int) -> bool:
        """Tells cheaply whether a move goes away from every target, as a move back into a large open area does.

        Take the line through `here` at right angles to the move. If no target is on the move's side, every path to one
        crosses that line. If all crossings are in one straight open run with `here`, each is closer to `here`.
        """
        stride, known, move = self._stride, self._known, there - here
        rows = 1 << (known.bit_length() // stride).bit_length()
        if abs(move) == 1:
            x, column = here % stride, _column(stride, rows)
            line = column << x
            side = line - column if move < 0 else (column << stride) - (line << 1)
        else:
            row = here - here % stride
            line = (1 << stride) - 1 << row
            side = (1 << row) - 1 if move < 0 else -1 << row + stride
        if self._targets & side:
            return False
        crossings = line & known & (known << -move if move < 0 else known >> move) | 1 << here
        lowest, highest = crossings & -crossings, 1 << crossings.bit_length()
        return not line & highest - lowest & ~known

    def _wins_a_target(self, start: int, end: int) -> bool:
        """Tells whether `end` is closer than `start` to any target.

        One search spreads from both cells. They have different chessboard colours, so no cell is equally far from both,
        and a target's colour tells which of the two reached it first.
        """
        odd, even = self._chart.odd, self._chart.even
        near, far = (odd, even) if end & odd else (even, odd)
        front, remaining, stride = start | end, self._targets, self._stride
        free = self._known ^ front
        diagonal = stride - 1
        while True:
            front |= front << diagonal
            front = (front << 1 | front >> stride) & free
            near, far = far, near
            if hit := front & remaining:
                if hit & near:
                    return True
                if not (remaining := remaining ^ hit):
                    return False
            elif not front & near:
                return False
            free ^= front


@lru_cache(maxsize=8)
def _column(stride: int, rows: int) -> int:
    """Gives the bits of the cells with x = 0."""
    return ((1 << stride * rows) - 1) // ((1 << stride) - 1)


class GridMap(Knowledge):
    """Judges moves on the grid. The targets change only when there is progress, so answers are kept until then."""

    def __init__(self, first: Observation) -> None:
        super().__init__(first)
        self.case = 1  # no task can be ready before the first move
        self._gaining: dict[tuple[int, bool], dict[str, int]] = {}
        self.numbers = self.chart.numbers
        self.gain_cache = GainSearch(self.chart)

    def update(self, observation: Observation) -> bool:
        if not Knowledge.update(self, observation):  # this is faster than super()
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
            self.case = 4 if self.chart.known != self.chart.visited else 3
        return True

    @property
    def targets(self) -> CellSet:
        search = self.gain_cache
        return search.aim() if search.aimed_at is None else search.aimed_at

    @property
    def several(self) -> bool:
        return bool(self.targets) and self.gain_cache.several

    def judge(self, observation: Observation) -> int:
        """Marks a step that made progress. Such a step is always a gain, unless the goal was ready (case 2)."""
        mark = self.case | (PROGRESS if observation.position in self.numbers else PROGRESS | NEW)
        if self.case != 2:
            return mark | GAIN
        here = self.numbers[self.latest.position]
        return mark | GAIN if self._is_gain(here, here + self.chart.offsets[observation.move]) else mark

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
                if self._is_gain(here, there) or (or_progress and chart.unvisited_or_flagged() >> there & 1):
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
