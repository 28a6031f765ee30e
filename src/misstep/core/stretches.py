"""Wasted steps. An episode is cut wherever its map changes, and each stretch is set against the ground gained."""

from typing import Any, NamedTuple

from misstep.core.protocols import Map
from misstep.core.verdict import GAIN, IS_JUDGED, PROGRESS


class Stretch(NamedTuple):
    last_step: int
    case: int  # at its start
    last_mark: int
    wasted: int


class Stretches:
    """`marks` is the scorer's, and already holds the mark of an observation that is handed in."""

    def __init__(self, known: Map, marks: bytearray) -> None:
        self._known, self._marks = known, marks
        self._closed: list[Stretch] = []
        self._start, self._case, self._steps_before = known.latest.position, known.case, 0

    def update_map(self, observation: Any) -> None:
        """Distances are those of the map before it changes, so a stretch is measured first."""
        known, marks = self._known, self._marks
        if not (marks[-1] & PROGRESS or known.is_news(observation)):
            known.update(observation)
            return
        stretch = self._measure(observation)
        if stretch.wasted or stretch.case == 4:
            self._closed.append(stretch)
        known.update(observation)
        self._start, self._case, self._steps_before = observation.position, known.case, len(marks)

    def so_far(self) -> list[Stretch]:
        """Those that wasted a step or began in case 4, and the unfinished last one."""
        if len(self._marks) == self._steps_before:
            return list(self._closed)
        return [*self._closed, self._measure(self._known.latest)]

    def _measure(self, observation: Any) -> Stretch:
        marks = self._marks[self._steps_before :]
        steps, last = marks.translate(IS_JUDGED).count(1), marks[-1]
        if len(marks) == 1 or not steps:
            ground = 1 if last & GAIN else 0
        else:
            ground = self._known.ground(self._start, observation, last)
        return Stretch(len(self._marks), self._case, last, max(0, steps - ground))
