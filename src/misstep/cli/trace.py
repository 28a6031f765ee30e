"""The trace command, and how it prints alarms."""

import logging
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import misstep
from misstep.cli.options import Several, take_back_files
from misstep.cli.output import print_json_lines, print_table
from misstep.core.row import Row
from misstep.errors import InputError, unknown
from misstep.io.lines import STANDARD_INPUT
from misstep.io.text import count, printable
from misstep.logs.sources import LOG_SUFFIXES
from misstep.reporting.terminal.loops import LEGEND, Totals, alarm_title, excerpts, finding, grouped_steps, squeezed
from misstep.scoring.tracing import not_all_read, trace_logs

_TIMELINE_WIDTH = 72
_EXCERPT_WIDTH = 100
_MONITOR = Parameter(group="The monitor's settings")
_ALARMS_SHOWN = 3  # of an episode, without --full


def trace(
    *files: Annotated[str, Parameter(allow_leading_hyphen=True)],
    json: bool = False,
    full: bool = False,
    html: str | None = None,
    follow: bool = False,
    max_loop_rate: float | None = None,
    calibrate: bool = False,
    outcomes: str | None = None,
    fields: Several = None,
    exempt: Annotated[Several, _MONITOR] = None,
    noise: Annotated[Several, _MONITOR] = None,
    wait_limit: Annotated[int, _MONITOR] = 100,
    stale_threshold: Annotated[int, _MONITOR] = 3,
    repeat_threshold: Annotated[int, _MONITOR] = 4,
    window: Annotated[int, _MONITOR] = 12,
) -> int:
    """Find loops in the logs of any agent.

    $ misstep trace logs/
    $ misstep trace logs/ --html loops.html --max-loop-rate 0.05
    $ misstep trace --follow session.jsonl

    Parameters
    ----------
    files
        Logs or folders of logs, compressed or not, or - for standard input. The format is told from the content.
    json
        Print one JSON row for each episode.
    full
        Print every alarm, with its calls and results in full.
    follow
        Watch one growing log, and report each alarm at once. Ctrl-C ends it.
    max_loop_rate
        Exit 1 if more than this share of the episodes loops, from 0 to 1. It always exits 2 if one is not read.
    calibrate
        Show catches against false alarms for each threshold, for logs with outcomes.
    fields
        The log's own names for its parts, such as action=command observation=screen.
    noise
        Regular expressions for text to ignore in calls and results. Write a hyphen at the start as [-].
    """
    files = take_back_files(files, lambda word: word == STANDARD_INPUT or _is_a_path(word), fields, exempt, noise)
    for file in files:
        if file.startswith("--"):  # a lone - has to be let through, and mistyped options come with it
            raise unknown("option", file, (f"--{name.replace('_', '-')}" for name in trace.__kwdefaults__ or ()))
    if max_loop_rate is not None and not 0 <= max_loop_rate <= 1:
        raise InputError(f"--max-loop-rate is {max_loop_rate:g}. Give a share from 0 to 1, such as 0.05 for 5%.")
    thresholds = {"stale_threshold": stale_threshold, "repeat_threshold": repeat_threshold}
    settings = {**thresholds, "window": window, "exempt": exempt, "noise": noise, "wait_limit": wait_limit}
    paths = files or ([] if sys.stdin.isatty() else [STANDARD_INPUT])
    totals, ended = Totals(), []

    def show(row: Row) -> None:
        if row["ended"]:
            totals.add(row)
            if calibrate:
                ended.append(row)
        if json and not calibrate:
            print_json_lines([row])
        elif row["looping"] and not calibrate:
            _print_episode(row, full)
        if follow:
            sys.stdout.flush()

    is_gate = max_loop_rate is not None
    unread = trace_logs(
        paths, settings, show, outcomes=outcomes, fields=fields, html=html, strict=is_gate, follow=follow
    )
    if calibrate:
        table = misstep.calibrate_loops(ended, **thresholds)
        (print_json_lines if json else _print_calibration)(table)
    elif not json:
        if totals.looping:
            print("Timeline: " + "   ".join(f"{mark} {name}" for mark, name in LEGEND.items()))
        print(totals)
    log = logging.getLogger("misstep")
    if html is not None:
        log.info("Wrote %s", html)
    if unread:
        raise InputError("the gate fails, since " * is_gate + not_all_read(unread))
    if max_loop_rate is not None and totals.loop_rate > max_loop_rate:
        log.info("The loop rate, %.4g, is above the limit of %g.", totals.loop_rate, max_loop_rate)
        return 1
    return 0


def _is_a_path(word: str) -> bool:
    """Whether a word is a path. One that only looks like a log counts too, so that a typo is reported as missing."""
    return Path(word).exists() or word.lower().endswith(LOG_SUFFIXES)


def _print_episode(row: Row, full: bool) -> None:
    name = row["id"] if str(row["id"]).startswith(row["file"]) else f"{row['id']} ({row['file']})"
    lines = [f"{name}: {finding(row)}", f"  {squeezed(row['timeline'], _TIMELINE_WIDTH)}"]
    alarms = row["alarms"] if full else row["alarms"][:_ALARMS_SHOWN]
    for index, alarm in enumerate(alarms):
        lines += [f"  then {alarm_title(alarm)}"] * bool(index) + list(_alarm_lines(alarm, full))
    if more := row["alarm_count"] - len(alarms):
        lines.append(f"  and {count(more, 'more alarm')}" + ("" if full else ": see --full"))
    text = "".join(printable(line).replace("\n", "\\n") + "\n" for line in lines)
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def _alarm_lines(alarm: Row, full: bool) -> Iterator[str]:
    shortened = excerpts(alarm, _EXCERPT_WIDTH)

    def lines(label: str, text: str) -> Iterator[str]:
        for index, line in enumerate(text.rstrip().split("\n") if full else [shortened(text)]):
            yield (" " * len(label) if index else label) + line

    for steps, call, result in grouped_steps(alarm):
        yield from lines(f"    {steps}: ", call)
        if result:
            yield from lines("      -> ", result)
    if alarm["message"]:
        yield from lines("    then said: ", alarm["message"])


def _print_calibration(table: list[Row]) -> None:
    columns = {
        "stale_threshold": "stale",
        "repeat_threshold": "repeats",
        "caught": "caught",
        "false_alarms": "false alarms",
        "step_cap": "step cap",
        "step_cap_caught": "cap caught",
        "step_cap_false_alarms": "cap false alarms",
    }
    print_table(
        ["", *columns.values()],
        [["in use" * row["in_use"], *(f"{row[key]:,}" for key in columns)] for row in table],
        caption=f"Caught: of {table[0]['failed']:,} failed episodes. False alarms: of {table[0]['successful']:,} "
        "successful ones.\nEach step cap is the lowest that raises no more false alarms than the thresholds beside it.",
    )
