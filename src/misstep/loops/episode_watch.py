"""Runs the monitor over a logged episode, and keeps what it finds."""

import json
from typing import Any

from misstep.core.diagnosis import Alarm
from misstep.core.logged_episode import LoggedEpisode, ToolCall
from misstep.loops.monitor import LoopMonitor, LoopReading
from misstep.loops.secrets import masked

NEW, SEEN, ALARM, EXEMPT = ".o!-"  # the characters of a timeline, one for each step
_MOST_ALARMS = 50  # listed for an episode
_RESULT_WITHIN_TURNS = 4  # in a log that is still growing, a call without a result is waited for this long


class EpisodeWatch:
    """Collects an episode's alarms. The monitor raises one at each step of a loop, and this lists the loop once."""

    def __init__(self, episode: LoggedEpisode, monitor: LoopMonitor) -> None:
        self.episode, self._monitor = episode, monitor
        self.first_alarm: LoopReading | None = None
        self.alarms: list[Alarm] = []
        self.alarm_count = self.peak_stale = self.peak_repeats = 0
        self.lacks_results = False  # calls repeat, and without any result it is unknown whether they loop
        self._timeline: list[str] = []
        self._turn = self._alarm_turn = 0
        self._alarm_steps: set[int] = set()
        self._last_message_step = -1

    def watch(self, ended: bool = True) -> "EpisodeWatch":
        """Gives the monitor the turns that are new to it. Until the episode ends, calls wait for their results."""
        turns = self.episode.turns
        while self._turn < len(turns):
            turn, later = turns[self._turn], len(turns) - self._turn - 1
            is_whole = all(call.answered for call in turn.calls) if turn.calls else later > 0
            if not (ended or is_whole or later >= _RESULT_WITHIN_TURNS):
                break
            if turn.role == "user":
                self._monitor.user_turn(turn.text)
            elif turn.role == "assistant" and not turn.calls and self._timeline and turn.text.strip():
                self._note(self._monitor.message(turn.text.strip()), turn.text.strip())
            for index, call in enumerate(turn.calls):
                self._watch_call(call, parallel=index > 0)
            self._turn += 1
        if self.first_alarm and not any(call.answered for call in self.episode.calls()):
            self.lacks_results, self.first_alarm, self.alarms, self.alarm_count = True, None, [], 0
        return self

    def _watch_call(self, call: ToolCall, parallel: bool) -> None:
        reading = self._monitor.step(
            call.arguments, call.result, tool=call.tool, failed=call.failed, exit_code=call.exit_code, parallel=parallel
        )
        self._timeline.append(EXEMPT if reading.exempt else NEW if reading.progress else SEEN)
        self._note(reading, None)

    def _note(self, reading: LoopReading, message: str | None) -> None:
        self.peak_stale = max(self.peak_stale, reading.stale)
        self.peak_repeats = max(self.peak_repeats, reading.repeats)
        if not reading.looping:
            return
        self._timeline[-1] = ALARM
        if self.first_alarm is None:
            self.first_alarm, self._alarm_turn = reading, self._turn
        if message is None:
            goes_on = not self._alarm_steps.isdisjoint(reading.steps)
            self._alarm_steps.add(reading.step)
        else:
            goes_on, self._last_message_step = reading.step == self._last_message_step, reading.step
        self.alarm_count += not goes_on
        if not goes_on and self.alarm_count <= _MOST_ALARMS:
            self.alarms.append(
                Alarm(
                    step=reading.step,
                    reason=reading.reason or "",
                    cycle_length=reading.cycle_length,
                    steps=list(reading.steps or (reading.step,)),
                    message=message and masked(message),
                )
            )

    def row(self, ended: bool = True) -> dict[str, Any]:
        """The row that `trace` gives, with the calls and results behind each alarm in full."""
        episode, alarm, steps = self.episode, self.first_alarm, len(self._timeline)
        calls = list(episode.calls())
        later = [turn.tokens for turn in episode.turns[self._alarm_turn + 1 :] if turn.role == "assistant"]
        has_tokens = episode.tokens is not None and any(turn.tokens for turn in episode.turns)
        return {
            "id": episode.id,
            "file": episode.file,
            "format": episode.format,
            "steps": steps,
            "looping": alarm is not None,
            "first_alarm_step": alarm and alarm.step,
            "peak_stale": self.peak_stale,
            "peak_repeats": self.peak_repeats,
            "reason": alarm and alarm.reason,
            "cycle": list(alarm.cycle) if alarm else [],
            "cycle_length": alarm.cycle_length if alarm else 0,
            "repeated_result": alarm and alarm.repeated_result,
            "steps_after_alarm": alarm and steps - alarm.step,
            "tokens": episode.tokens,
            "tokens_after_alarm": sum(filter(None, later)) if alarm and has_tokens else None,
            "success": episode.success,
            "ended": ended,
            "timeline": "".join(self._timeline),
            "alarm_count": self.alarm_count,
            "alarms": [
                {**one, "steps": [_shown(number, calls[number - 1]) for number in one["steps"]]} for one in self.alarms
            ],
        }


def _shown(number: int, call: ToolCall) -> dict[str, Any]:
    text = f"{call.tool or ''} {_text(call.arguments)}".strip()
    return {"step": number, "call": masked(text), "result": masked(_text(call.result))}


def _text(value: object) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
