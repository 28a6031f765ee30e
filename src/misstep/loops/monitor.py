"""The loop monitor, which says after each step whether an agent is repeating itself."""

import re
from collections import deque
from collections.abc import Hashable, Iterable, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from misstep.core.stale import StaleScore
from misstep.errors import InputError
from misstep.loops.calls import WatchedCall
from misstep.loops.memory import Recent
from misstep.loops.noise import MASK, PageRefs, without_likely_noise, without_noise
from misstep.loops.repeats import SHOWN, Count, Reason, RepeatCounter, Waiting
from misstep.loops.results import NOT_ENDED
from misstep.loops.steps import ResultKeys, WatchedStep
from misstep.loops.values import as_text, excerpt, fingerprint, unescaped

WARNING_PREFIX = "Loop monitor: "  # marks a warning, so that it is not mistaken for a person's message
_WORK_OUT = "so work out why it does not change and try a different approach."
_MESSAGES = {
    "same_failure": f"You have got the same failure {{times}} times{{quoted}}, {_WORK_OUT}",
    "same_result": f"You have got the same result {{times}} times{{quoted}}, {_WORK_OUT}",
    "no_change": "You have made {times} edits that changed nothing{quoted}, so read the file and decide anew.",
    "reread": "You have gone back {times} times to text that you had read, so use what you know or look elsewhere.",
    "same_message": "You have sent the same message {times} times{quoted}, so act on it or say what stops you.",
}


class LoopReading(NamedTuple):
    """The monitor's result for one step. The fields from `reason` on are empty unless `looping`."""

    step: int  # counts from 1
    looping: bool = False
    stale: int = 0  # c + e + n
    c: int = 0
    e: int = 0
    n: int = 0
    repeats: int = 0  # how often this step's outcome has come
    progress: bool = False
    exempt: bool = False
    reason: Reason | None = None
    cycle: tuple[str, ...] = ()  # the last calls of the cycle, oldest first
    cycle_length: int = 0
    repeated_result: str | None = None
    message: str = ""  # the warning for the model
    steps: tuple[int, ...] = ()  # the latest steps that caused the alarm


def _cycle_alarm(
    reading: LoopReading, calls: tuple[str, ...], length: int, result: str, steps: tuple[int, ...]
) -> LoopReading:
    if length == 1:
        what = f"you keep repeating `{calls[0]}`, and it brings nothing new"
    else:
        shown = ", ".join(f"`{call}`" for call in calls)
        what = f"your last {length} steps ({'..., ' * (length > len(calls))}{shown}) only went over old ground"
    return reading._replace(
        looping=True,
        reason="cycle",
        cycle=calls,
        cycle_length=length,
        repeated_result=excerpt(result, 160) or None,
        message=f"You are going in circles: {what}, so try something different.",
        steps=steps,
    )


def _repeat_alarm(reading: LoopReading, count: Count, result: str) -> LoopReading:
    shown = excerpt(result, 160)
    message = _MESSAGES[count.reason].format(times=count.times, quoted=f" (`{shown}`)" if shown else "")
    return reading._replace(
        looping=True, reason=count.reason, repeated_result=shown, message=message, steps=count.steps
    )


_ENDLESS = 2**30  # steps; a deque's length has to fit a machine word
_NO_COUNT = Count(0)
_TOOL_NAME = r"""^[\w.:/-]+|["'](?:name|tool|tool_name)["']: ["']([^"']{1,200})"""


class LoopMonitor:
    """Watches one episode. Give it each action with its result, and it says whether the agent is looping.

    Parameters
    ----------
    stale_threshold
        The stale score that raises the alarm.
    repeat_threshold
        How many times the same failure or the same data must come back to raise the alarm.
    window
        The number of recent steps in which different calls that get the same result count as repeats.
    memory
        How many states are remembered. This limits the memory used, and the length of the cycles that are detected.
    exempt
        Tools whose steps are ignored, such as those that poll. `*` and `?` match as in a shell, and a pattern
        may also match a whole action.
    noise
        Regular expressions. What they match in a call or a result is ignored.
    wait_limit
        How many waits without a new result, such as sleeps, are ignored. With 0, a wait is a call like any other.

    Examples
    --------
    >>> monitor = LoopMonitor()
    >>> [monitor.step("npm run biuld", "Missing script", exit_code=1).looping for _ in range(4)]
    [False, False, False, True]
    """

    def __init__(
        self,
        *,
        stale_threshold: int = 3,
        repeat_threshold: int = 4,
        window: int = 12,
        memory: int = 10_000,
        exempt: Iterable[str] = (),
        noise: Iterable[str] = (),
        wait_limit: int = 100,
    ) -> None:
        check_at_least("the stale threshold", stale_threshold, 1)
        check_at_least("the repeat threshold", repeat_threshold, 2)
        check_at_least("the window", window, 2)
        check_at_least("the memory", memory, 1)
        check_at_least("the wait limit", wait_limit, 0)
        self._stale_threshold, self._repeat_threshold = stale_threshold, repeat_threshold
        self._window, self._memory, self._wait_limit = min(window, _ENDLESS), min(memory, _ENDLESS), wait_limit
        self._exempt = (exempt,) if isinstance(exempt, str) else tuple(exempt)
        self._declared = list(map(_compiled, (noise,) if isinstance(noise, str | re.Pattern) else noise))
        self._result_keys, self._refs = ResultKeys(memory), PageRefs()
        self.turns = 0  # the model's replies so far
        self._turn_start = 0  # the steps watched before this turn
        self._steps = self._watched = 0
        self._last_calls: deque[WatchedCall] = deque(maxlen=SHOWN)
        self._said: Recent[tuple[int, int]] = Recent(window)  # since the last call: times, and new requests before
        self._heard: Recent[bool] = Recent(window)
        self._new_requests = 0
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._score = StaleScore()
        self._unseen_in_segment = 0
        self._segment: deque[int] = deque(maxlen=SHOWN)  # its last steps
        self._repeats = RepeatCounter(self._window, self._memory)
        self._waiting = Waiting(self._wait_limit, self._window)
        self._states: Recent[tuple[int, int]] = Recent(self._memory)  # first visit, which is its number, and last
        self._moves: Recent[int] = Recent(self._memory)
        self._last_number = 0

    def step(
        self,
        action: object,
        result: object = None,
        *,
        tool: str | None = None,
        failed: bool = False,
        exit_code: int | None = None,
        parallel: bool = False,
        state: object = None,
        progress: bool | None = None,
    ) -> LoopReading:
        """Records one step, and says whether the agent is looping. It takes constant time.

        Parameters
        ----------
        action
            The call, as text or as anything that JSON can hold.
        result
            What the call returned, in the same forms, or an exception.
        tool
            The tool's name, if `action` holds only its arguments.
        failed
            Whether the call is known to have failed.
        exit_code
            The command's exit code, or 0 for any call that is known not to have failed. Without this or `failed`, the
            monitor looks in the result for an exit code or an error flag, and then for words of failure.
        parallel
            Whether the call was made together with the one before, without seeing its result.
        state
            Where the agent now is, such as a position or a URL. It takes the place of the action and its result,
            and only the stale score applies.
        progress
            Whether the step was progress. By default, progress is a state never seen before.

        Returns
        -------
        LoopReading
            `looping` says whether there is an alarm, `reason` says why, and `message` is a warning for the model.
        """
        self._steps += 1
        if not parallel or not self.turns:
            self.turns, self._turn_start = self.turns + 1, self._watched
        self._said.clear()
        call, score = WatchedCall(action, tool), self._score
        if progress:
            score.reset()
            self._segment.clear()
            self._waiting = Waiting(self._wait_limit, self._window)
            self._repeats = RepeatCounter(self._window, self._memory)
        if self._exempt and self._is_exempt(tool, action, call.text):
            return self._reading(exempt=True)

        text, count = "", _NO_COUNT
        if state is None:
            text = as_text(result)
            known = None if exit_code in (None, NOT_ENDED) else bool(exit_code)
            step = self._read(call, text, True if failed or isinstance(result, BaseException) else known)
            if self._waiting.passes_over(step) and not progress:
                return self._reading(exempt=True)
            state = step.call_key + step.result_key
            if parallel and self._states.get(state, (0, 0))[1] > self._turn_start and not progress:
                return self._reading()  # the same call was already made in this turn
            count = self._repeats.add(step)
        progress, cycle_length = self._visit(_hashable(state), progress)
        self._last_calls.append(call)

        reading = self._reading(count.times, progress)
        if reading.stale >= self._stale_threshold:
            calls = tuple(call.excerpt for call in list(self._last_calls)[-cycle_length:])
            return _cycle_alarm(reading, calls, cycle_length, text, tuple(self._segment))
        return _repeat_alarm(reading, count, text) if count.times >= self._repeat_threshold else reading

    def user_turn(self, text: str = "") -> None:
        """Records a message from a person, which resets the counts of repeats. The step numbers continue."""
        text = as_text(text)
        if not text.startswith(WARNING_PREFIX):
            self._new_requests += not self._heard.swap(fingerprint(text), True)
            self._start_afresh()

    def message(self, text: str) -> LoopReading:
        """Records a reply that calls no tool, and returns a reading, which has the number of the last step.

        The same reply again and again since the last call is a loop. Where the person asked something new each time,
        a repeat counts half, since "Noted." may well be the right answer to several things.
        """
        text = as_text(text)
        self.turns += 1
        if not text:
            return LoopReading(self._steps)
        key = fingerprint(without_likely_noise(without_noise(self._without_declared(text))))
        halves, requests = self._said.get(key) or (0, self._new_requests)
        halves += 2 if requests == self._new_requests else 1
        self._said.swap(key, (halves, self._new_requests))
        reading = LoopReading(self._steps, repeats=halves // 2)
        if reading.repeats < self._repeat_threshold:
            return reading
        return _repeat_alarm(reading, Count(reading.repeats, (), "same_message"), text)

    def _read(self, call: WatchedCall, result: str, failed: bool | None) -> WatchedStep:
        call_text, result = call.text, unescaped(result)
        if self._declared:
            call_text, result = self._without_declared(call_text), self._without_declared(result)
        step = WatchedStep(
            self._steps, self.turns, call, self._refs.in_call(call_text), self._refs.in_result(result), failed
        )
        step.result_key = self._result_keys.key_of(step)
        return step

    def _without_declared(self, text: str) -> str:
        for pattern in self._declared:
            text = pattern.sub(lambda match: MASK * bool(match[0]), text)
        return text

    def _reading(self, repeats: int = 0, progress: bool = False, exempt: bool = False) -> LoopReading:
        score = self._score
        return LoopReading(self._steps, False, score.total, score.c, score.e, score.n, repeats, progress, exempt)

    def _is_exempt(self, tool: str | None, action: object, call: str) -> bool:
        names = [call, tool] if tool else [call, *(match[1] or match[0] for match in re.finditer(_TOOL_NAME, call))]
        if isinstance(action, Mapping):
            names.append(as_text(action.get("command")))
        elif isinstance(action, str):
            names.append(action.strip())
        return any(fnmatchcase(name, pattern) for pattern in self._exempt for name in names)

    def _visit(self, state: Hashable, progress: bool | None) -> tuple[bool, int]:
        """Adds a state to the stale score. Returns whether it was progress, and the length of the cycle it closed."""
        self._watched += 1
        number, last_visit = self._states.get(state) or (self._watched, None)
        self._states.swap(state, (number, self._watched))
        last_crossing = self._moves.swap((self._last_number, number), self._watched)
        self._last_number = number
        progress = last_visit is None if progress is None else bool(progress)
        self._unseen_in_segment += last_visit is None
        # Each unseen state and each independent cycle takes memory, so a segment with too many starts again.
        if progress or self._unseen_in_segment + self._score.c > self._memory:
            self._score.reset()
            self._segment.clear()
            self._unseen_in_segment = 0
        if progress:
            self._waiting.progress()
        self._score.add(number)
        self._segment.append(self._steps)
        return progress, self._watched - (last_crossing or last_visit or self._watched - 1)


def _hashable(state: object) -> Hashable:
    try:
        hash(state)
    except TypeError:
        return fingerprint(as_text(state))
    return state


def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except (re.error, TypeError, OverflowError) as error:
        raise InputError(f"the noise pattern {pattern!r} is no regular expression: {error}.") from None


def check_at_least(what: str, value: int, least: int) -> None:
    if not isinstance(value, int) or value < least:
        raise InputError(f"{what} is {value!r}. Give a whole number of {least} or more.")
