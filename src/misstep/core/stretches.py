"""Counts wasted steps.

An episode is cut into stretches wherever its map changes. A stretch wastes the steps that it took beyond those by which
it came closer to a target.
"""

from typing import Any, NamedTuple

from misstep.core.protocols import Map
from misstep.core.verdict import CASE_MASK, GAIN, PROGRESS, where


class Stretch(NamedTuple):
    last_step: int
    case: int  # at its start
    last_mark: int
    wasted: int


class Stretches:
    """Cuts an episode into stretches at each change to the map, and measures the steps wasted in each."""

    def __init__(self, known: Map, marks: bytearray) -> None:
        self._known, self._marks = known, marks
        self._closed: list[Stretch] = []
        self._start, self._case, self._steps_before = known.latest.position, known.case, 0

    def update(self, observation: Any) -> None:
        """Updates the map, and ends the stretch if the map changes. The step's mark must already be in `marks`."""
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
        """The finished stretches that wasted a step or began in case 4, followed by the unfinished one."""
        if len(self._marks) == self._steps_before:
            return list(self._closed)
        return [*self._closed, self._measure(self._known.latest)]

    def _measure(self, observation: Any) -> Stretch:
        marks = self._marks[self._steps_before :]
        last = marks[-1]
        if len(marks) == 1:  # the usual stretch while exploring, which needs no search
            return Stretch(len(self._marks), self._case, last, int(bool(last & CASE_MASK) and not last & GAIN))
        steps = where(marks).count(1)
        ground = self._known.ground(self._start, observation, last) if steps else 0
        return Stretch(len(self._marks), self._case, last, max(0, steps - ground))
