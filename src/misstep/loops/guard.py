"""Turns the monitor's alarms into occasional warnings for the model, and can stop an agent that ignores them."""

from typing import Any

from misstep.errors import MisstepError
from misstep.loops.monitor import WARNING_PREFIX, LoopMonitor, LoopReading, check_at_least

_UNHEEDED = 3  # alarms after a warning, before a stop


class LoopError(MisstepError):
    """Raised with `stop=True` when the agent continues a loop after a warning.

    Attributes
    ----------
    reading
        The monitor's reading of the last step, with the `reason` for the alarm and its `message`.

    Examples
    --------
    >>> misstep.LoopError(misstep.LoopMonitor().step("ls", "a.txt")).reading.step
    1
    """

    def __init__(self, reading: LoopReading) -> None:
        super().__init__(reading)
        self.reading = reading

    def __str__(self) -> str:
        return f"misstep stopped the agent at step {self.reading.step}, still in a loop: {self.reading.message}"


class LoopGuard:
    """Decides when to warn the model of a loop, in one episode. Agents often escape a loop, so it warns rarely.

    Parameters
    ----------
    stop
        Whether to raise `LoopError` if a loop is still going on `quiet` turns after its warning.
    quiet
        The number of the model's turns after a warning during which no further warning is sent.
    **settings
        Any arguments of `LoopMonitor`.

    Examples
    --------
    >>> guard = LoopGuard()
    >>> [turn for turn in range(1, 20) if guard.advise(guard.monitor.step("ls", "a.txt"))]
    [4, 15]
    """

    def __init__(self, *, stop: bool = False, quiet: int = 10, **settings: Any) -> None:
        check_at_least("the quiet", quiet, 0)
        self.monitor = LoopMonitor(**settings)
        self._stop, self._quiet = stop, quiet
        self._quiet_left = self._last_alarm = self._turn = self._alarm_turn = 0
        self._unheeded: int | None = None  # None until the agent is warned of the present loop

    def user_turn(self, text: str = "") -> None:
        """Records a message from a person, which resets the counts of repeats."""
        self.monitor.user_turn(text)
        self._quiet_left, self._unheeded = 0, None

    def advise(self, *readings: LoopReading) -> str | None:
        """Takes the monitor's readings for one turn, and returns the warning to send to the model, or None."""
        if self._turn != self.monitor.turns:  # the readings of one turn may also come one by one
            self._turn, self._quiet_left = self.monitor.turns, max(self._quiet_left - 1, 0)
        alarms = [reading for reading in readings if reading.looping]
        if not alarms:
            return None
        alarm = alarms[-1]
        if self._alarm_turn != self._turn:
            goes_on = min(alarms[0].steps, default=alarms[0].step) <= self._last_alarm
            self._unheeded = self._unheeded + 1 if goes_on and self._unheeded is not None else None
        self._last_alarm, self._alarm_turn = alarm.step, self._turn
        if self._quiet_left:
            return None
        self._unheeded = self._unheeded or 0
        if self._stop and self._unheeded >= _UNHEEDED:
            raise LoopError(alarm)
        self._quiet_left = self._quiet + 1  # this turn too
        return WARNING_PREFIX + alarm.message
