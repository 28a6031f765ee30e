"""Waiting is no loop: a sleep, an empty command to a running job, and the look that follows to see if it is done."""

import re
from collections import deque

from misstep.loops.calls import HEAD
from misstep.loops.results import is_still_going
from misstep.loops.steps import WatchedStep


class Waiting:
    def __init__(self, limit: int, window: int) -> None:
        self._limit = limit
        self._latest: deque[WatchedStep] = deque(maxlen=window)
        self._results: deque[bytes] = deque(maxlen=window)
        self._waits = 0  # that brought no news, since the last progress
        self._is_idle = False

    def progress(self) -> None:
        """The step was a new state. A sleep of another length is one too, but it brought no news."""
        if not self._is_idle:
            self._waits = 0

    def passes_over(self, step: WatchedStep) -> bool:
        """Whether the step only found, after a wait, what the agent had found before it."""
        self._is_idle = step.result_key in self._results and self._follows_a_wait(step)
        self._latest.append(step)
        self._results.append(step.result_key)
        self._waits += self._is_idle and step.is_wait
        return self._is_idle and self._waits < self._limit

    def _follows_a_wait(self, step: WatchedStep) -> bool:
        between = [step]
        for other in reversed(self._latest):
            if other.result_key == step.result_key and (step.is_wait or other.call_key == step.call_key):
                has_changed = any(one.call.changes for one in between)
                return any(one.is_wait for one in between) and not has_changed and not _is_in_vain(step)
            between.append(other)
        return False


def _is_in_vain(step: WatchedStep) -> bool:
    """Tests that fail do not pass by waiting, and a tool for waiting that fails has not waited."""
    if step.kind != "failure" or is_still_going(step.text) or "timed out" in step.text.lower():
        return False
    return step.call.waits or bool(re.search(r"test|check|lint|build|compile|\bmake\b", step.call.text[:HEAD]))
