"""Counts repeated outcomes, and recognises the repeats that are only waiting.

The counts detect loops in which every call is new, which the stale score cannot see.
"""

import re
from collections import deque
from collections.abc import Iterable
from itertools import takewhile
from operator import attrgetter
from typing import Literal, NamedTuple

from misstep.loops.calls import HEAD
from misstep.loops.memory import Recent
from misstep.loops.results import is_still_going
from misstep.loops.steps import WatchedStep

Reason = Literal["cycle", "same_failure", "same_result", "no_change", "reread", "same_message"]
SHOWN = 8  # the most steps that an alarm lists
_FEWEST_READS = _FEWEST_LINES = 4
_OLD_SHARE = 0.75  # of a text's lines; pages that overlap by less are paging


class Count(NamedTuple):
    """How many turns had the same outcome, with the latest steps that had it. A turn counts only once."""

    times: int = 1
    steps: tuple[int, ...] = ()
    reason: Reason = "same_failure"
    turn: int = 0  # of the last step

    def and_again(self, step: WatchedStep) -> "Count":
        if step.turn == self.turn:
            return self
        return Count(self.times + 1, (*self.steps[1 - SHOWN :], step.number), self.reason, step.turn)


_ONCE = Count()


class RepeatCounter:
    """Applies five rules for repeated outcomes. Each starts with a cheap test, so most texts are never analysed."""

    def __init__(self, window: int, memory: int) -> None:
        self._latest: deque[WatchedStep] = deque(maxlen=window)
        self._latest_results: deque[bytes] = deque(maxlen=window)
        self._latest_calls: deque[int] = deque(maxlen=window)
        self._results: Recent[bool] = Recent(memory)
        self._by_call: Recent[tuple[bytes, int, int, Count | None]] = Recent(memory)  # result, step, turn, its run
        self._errors: Count | None = None

    def add(self, step: WatchedStep) -> Count:
        """Records a step, and returns the highest count that any rule gives its outcome."""
        step.is_new_result = not self._results.swap(step.result_key, True)
        counts = [self._same_call_failing(step), self._same_error_running(step)]
        self._latest.append(step)
        self._latest_results.append(step.result_key)
        self._latest_calls.append(step.unnumbered_call)
        if not step.is_new_result and self._latest_results.count(step.result_key) > 1:
            counts += self._same_result(step), self._no_change(step)
        elif step.call.replaces_with_the_same:
            counts.append(self._no_change(step))
        if step.is_new_call and self._latest_calls.count(step.unnumbered_call) >= _FEWEST_READS:
            counts.append(self._reread(step))
        return max(filter(None, counts), key=attrgetter("times")) if any(counts) else _ONCE

    def _same_call_failing(self, step: WatchedStep) -> Count | None:
        """Counts the same call failing in the same way. Failed reads and searches count only within the window."""
        result, number, turn, run = self._by_call.get(step.call_key) or (None, 0, 0, None)
        step.is_new_call = result is None
        if (
            result == step.result_key
            and step.failed
            and ((step.kind == "failure" and not step.call.reads) or number >= self._latest[0].number)
        ):
            run = (run or Count(1, (number,), turn=turn)).and_again(step)
        else:
            run = None
        self._by_call.swap(step.call_key, (step.result_key, step.number, step.turn, run))
        return run

    def _same_error_running(self, step: WatchedStep) -> Count | None:
        """Counts consecutive calls whose errors differ only in what they quote from the call."""
        run, self._errors = self._errors, None
        last = self._latest[-1] if self._latest else None
        if not (last and last.may_quote_call and step.may_quote_call and last.failed and step.failed):
            return None
        if (step.result_key == last.result_key or step.has_the_error_of(last)) and step.kind == "failure":
            self._errors = (run or _count([last], "same_failure")).and_again(step)
        return self._errors

    def _same_result(self, step: WatchedStep) -> Count | None:
        """Counts the same failure within the window, or the same data with nothing new in between."""
        if step.kind == "failure":
            return _count((other for other in self._latest if other.result_key == step.result_key), "same_failure")
        if step.kind != "data":
            return None
        same: list[WatchedStep] = []
        named: set[bytes] = set()
        for other in self._latest:
            is_news = (other.is_new_result and other.kind == "data") or (
                other.is_new_call and (other.kind == "acknowledgement" or not named.issuperset(other.call.files))
            )
            named.update(other.call.files)
            same = ([] if is_news else same) + [other] * (other.result_key == step.result_key)
        return _count(same, "same_result")

    def _no_change(self, step: WatchedStep) -> Count | None:
        """Counts edits that replace a text with itself, repeat the previous edit, or report that nothing changed."""
        if step.call.replaces_with_the_same:
            return _count((other for other in self._latest if other.call.replaces_with_the_same), "no_change")
        if (step.is_new_call and not step.says_no_change) or not step.call.edits:
            return None
        idle, last_edit = [], None
        for edit in (other for other in self._latest if other.call.edits):
            is_repeat, last_edit = edit.call_key == last_edit and bool(edit.call.files), edit.call_key
            if (is_repeat or edit.says_no_change) and edit.call.files[:1] == step.call.files[:1]:
                idle.append(edit)
        return _count(idle, "no_change") if step in idle else None

    def _reread(self, step: WatchedStep) -> Count | None:
        """Counts calls that differ only in numbers and return the same lines, once a part is read a third time."""
        once: set[int] = set()
        twice: set[int] = set()
        again, last_old = [], None
        for other in self._latest:
            is_alike = other.unnumbered_call == step.unnumbered_call and other.call.files[:1] == step.call.files[:1]
            if not is_alike or not other.is_new_call or len(other.lines) < _FEWEST_LINES:
                continue
            lines = set(other.lines)
            old = lines & once
            if other is step and len(old & twice) < _OLD_SHARE * len(lines):
                return None
            # Records of one form also share most lines, but always the same ones. A log that is followed grows.
            has_grown = other.call.verb in ("tail", "log", "logs") and other.lines[-1] not in old
            if len(old) >= _OLD_SHARE * len(lines) and old != last_old and not has_grown and _is_one_run(other, old):
                again.append(other)
            once, twice, last_old = once | lines, twice | old, old
        if step not in again:
            return None
        since_a_change = list(takewhile(lambda other: not other.call.changes, reversed(self._latest)))
        return _count((other for other in again if other in since_a_change), "reread")


def _is_one_run(step: WatchedStep, old: set[int]) -> bool:
    longest = max(map(len, bytes(map(old.__contains__, step.lines)).split(b"\0")))
    return longest >= _OLD_SHARE * len(step.lines)


def _count(steps: Iterable[WatchedStep], reason: Reason) -> Count:
    count = Count(0, (), reason)
    for step in steps:
        count = count.and_again(step)
    return count


class Waiting:
    """Recognises waiting, which is no loop: a sleep, an empty command to a job, and the check that follows."""

    def __init__(self, limit: int, window: int) -> None:
        self._limit = limit
        self._latest: deque[WatchedStep] = deque(maxlen=window)
        self._results: deque[bytes] = deque(maxlen=window)
        self._waits = 0  # the waits without a new result since the last progress
        self._is_idle = False

    def progress(self) -> None:
        """Resets the count of waits after progress, unless the new state was only a sleep of another length."""
        if not self._is_idle:
            self._waits = 0

    def passes_over(self, step: WatchedStep) -> bool:
        """Whether to ignore the step, because it follows a wait and only found what the agent had found before."""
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
    """Whether waiting cannot help: a test or a build failed, or the waiting tool itself did."""
    if step.kind != "failure" or is_still_going(step.text) or "timed out" in step.text.lower():
        return False
    return step.call.waits or bool(re.search(r"test|check|lint|build|compile|\bmake\b", step.call.text[:HEAD]))
