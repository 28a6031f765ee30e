"""What the monitor says of a step."""

from typing import NamedTuple

from misstep.loops.repeats import Count, Reason
from misstep.loops.values import excerpt

WARNING_PREFIX = "Loop monitor: "  # tells a warning that is sent as a user's message from what a person says
_WORK_OUT = "so work out why it does not change and try a different approach."
_MESSAGES = {
    "same_failure": f"You have got the same failure {{times}} times{{quoted}}, {_WORK_OUT}",
    "same_result": f"You have got the same result {{times}} times{{quoted}}, {_WORK_OUT}",
    "no_change": "You have made {times} edits that changed nothing{quoted}, so read the file and decide anew.",
    "reread": "You have gone back {times} times to text that you had read, so use what you know or look elsewhere.",
    "same_message": "You have sent the same message {times} times{quoted}, so act on it or say what stops you.",
}


class LoopReading(NamedTuple):
    """What the monitor makes of one step. The fields from `reason` on are empty unless `looping`."""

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
    cycle: tuple[str, ...] = ()  # its last calls, oldest first
    cycle_length: int = 0
    repeated_result: str | None = None
    message: str = ""  # for the model
    steps: tuple[int, ...] = ()  # the latest of those behind the alarm


def in_a_cycle(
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


def with_a_repeat(reading: LoopReading, count: Count, result: str) -> LoopReading:
    shown = excerpt(result, 160)
    message = _MESSAGES[count.reason].format(times=count.times, quoted=f" (`{shown}`)" if shown else "")
    return reading._replace(
        looping=True, reason=count.reason, repeated_result=shown, message=message, steps=count.steps
    )
