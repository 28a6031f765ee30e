"""Loop alarms as text for the `trace` command, with the totals over many episodes and the table for thresholds."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from os.path import commonprefix

from misstep.core.row import Row
from misstep.errors import InputError
from misstep.io.text import count
from misstep.loops.episode_watch import ALARM, EXEMPT, NEW, SEEN
from misstep.loops.values import excerpt
from misstep.reporting.log_report.notes import describe_loop

LEGEND = {NEW: "new", SEEN: "seen before", ALARM: "alarm", EXEMPT: "exempt"}
_STALE_THRESHOLDS = (1, 2, 3, 4, 6, 10)
_REPEAT_THRESHOLDS = (2, 3, 4, 5, 6, 8)


@dataclass
class Totals:
    episodes: int = 0
    looping: int = 0
    steps: int = 0
    steps_after_alarm: int = 0
    tokens_after_alarm: int | None = None

    def add(self, row: Row) -> None:
        self.episodes += 1
        self.looping += row["looping"]
        self.steps += row["steps"]
        self.steps_after_alarm += row["steps_after_alarm"] or 0
        if row["tokens_after_alarm"] is not None:
            self.tokens_after_alarm = (self.tokens_after_alarm or 0) + row["tokens_after_alarm"]

    @property
    def loop_rate(self) -> float:
        return self.looping / self.episodes if self.episodes else 0.0

    def __str__(self) -> str:
        text = f"Looping: {self.looping:,} of {count(self.episodes, 'episode')} ({self.loop_rate:.1%})."
        if not self.looping:
            return f"{text} Read {count(self.steps, 'step')}."
        tokens = "" if self.tokens_after_alarm is None else f", and {count(self.tokens_after_alarm, 'logged token')}"
        return f"{text} Spent after a first alarm: {self.steps_after_alarm:,} of {count(self.steps, 'step')}{tokens}."


def finding(row: Row) -> str:
    """Describes the loop of an episode that has one, and what was spent after its first alarm."""
    after = "after" if row["reason"] == "same_message" else "at"
    text = f"{describe_loop(row['reason'], row['cycle_length'])}; first alarm {after} step {row['first_alarm_step']:,}"
    if not row["ended"]:
        return text
    tokens = "" if row["tokens_after_alarm"] is None else f" and {count(row['tokens_after_alarm'], 'token')}"
    return f"{text} of {row['steps']:,}; {count(row['steps_after_alarm'], 'step')}{tokens} spent after it"


def alarm_title(alarm: Row) -> str:
    loop = describe_loop(alarm["reason"], alarm["cycle_length"])
    return f"{'after' if alarm['message'] else 'at'} step {alarm['step']:,}: {loop}"


def grouped_steps(alarm: Row) -> Iterator[tuple[str, str, str]]:
    """Yields each different call and result behind an alarm, preceded by its steps, such as "steps 1, 3"."""
    groups: dict[tuple[str, str], list[int]] = {}
    for step in alarm["steps"]:
        groups.setdefault((step["call"], step["result"]), []).append(step["step"])
    first_with: dict[str, int] = {}
    for (call, result), steps in groups.items():
        label = f"step{'s' * (len(steps) > 1)} {', '.join(map(str, steps))}"
        if result and first_with.setdefault(result, steps[0]) != steps[0]:
            yield label, call, f"(the same as at step {first_with[result]})"
        else:
            yield label, call, result or "(no result)"


def excerpts(alarm: Row, length: int) -> Callable[[str], str]:
    """A function that shortens the alarm's texts. Two that would then look alike are shown from where they differ."""
    alike: dict[str, set[str]] = {}
    for step in alarm["steps"]:
        for text in filter(None, (step["call"], step["result"])):
            alike.setdefault(excerpt(text, length), set()).add(" ".join(text.split()))

    def shortened(text: str) -> str:
        short = excerpt(text, length)
        if len(alike.get(short, ())) < 2:
            return short
        shared = len(commonprefix(list(alike[short])))  # noqa: RUF071 (texts, not paths)
        start = max(shared - length // 4, length // 4)
        line = " ".join(text.split())
        return f"{line[: length // 4]} ... {line[start : start + length * 2 // 3]} ..."

    return shortened


def squeezed(timeline: str, width: int) -> str:
    """Shortens a timeline to `width` marks. Each mark is the most serious one among the steps that it covers."""
    if len(timeline) <= width:
        return timeline
    pieces = (timeline[index * len(timeline) // width : (index + 1) * len(timeline) // width] for index in range(width))
    return "".join(next(mark for mark in (ALARM, SEEN, NEW, EXEMPT) if mark in piece) for piece in pieces)


def calibration(rows: Iterable[Row], stale_threshold: int, repeat_threshold: int) -> list[Row]:
    """Counts the failed and successful episodes that would raise an alarm, changing one threshold at a time.

    For comparison, each row also has the lowest step limit that would stop no more successful episodes.
    """
    peaks: dict[bool, list[tuple[int, int, int]]] = {False: [], True: []}
    for row in rows:
        if row["success"] is not None:
            peaks[row["success"]].append((row["peak_stale"], row["peak_repeats"], row["steps"]))
    if not peaks[False] and not peaks[True]:
        raise InputError(
            "no episode has an outcome to calibrate on. Give each a 'success', 'resolved' or 'reward', "
            "or name a file of them with --outcomes."
        )
    failed_steps, successful_steps = (sorted(steps for *_, steps in peaks[success]) for success in (False, True))

    table = []
    settings = [(stale, repeat_threshold) for stale in sorted({*_STALE_THRESHOLDS, stale_threshold})]
    settings += [(stale_threshold, repeats) for repeats in _REPEAT_THRESHOLDS if repeats != repeat_threshold]
    for stale, repeats in settings:
        caught, false_alarms = (
            sum(peak[0] >= stale or peak[1] >= repeats for peak in peaks[success]) for success in (False, True)
        )
        cap = successful_steps[-false_alarms - 1] if false_alarms < len(successful_steps) else 0
        table.append(
            {
                "stale_threshold": stale,
                "repeat_threshold": repeats,
                "in_use": (stale, repeats) == (stale_threshold, repeat_threshold),
                "failed": len(failed_steps),
                "successful": len(successful_steps),
                "caught": caught,
                "false_alarms": false_alarms,
                "step_cap": cap,
                "step_cap_caught": len(failed_steps) - bisect_right(failed_steps, cap),
                "step_cap_false_alarms": len(successful_steps) - bisect_right(successful_steps, cap),
            }
        )
    return table
