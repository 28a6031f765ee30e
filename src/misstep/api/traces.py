"""Finds loops in the logs of any agent."""

from collections.abc import Iterable

from misstep.core.row import Row
from misstep.errors import InputError
from misstep.io.lines import PathLike
from misstep.logs.fields import FieldNames
from misstep.reporting.terminal.loops import calibration
from misstep.scoring.tracing import not_all_read, trace_logs


def trace(
    *paths: PathLike,
    exempt: Iterable[str] = (),
    stale_threshold: int = 3,
    repeat_threshold: int = 4,
    window: int = 12,
    noise: Iterable[str] = (),
    wait_limit: int = 100,
    outcomes: PathLike | None = None,
    fields: FieldNames | None = None,
    strict: bool = False,
    html: PathLike | None = None,
) -> list[Row]:
    """Finds the episodes in which an agent went round in circles.

    Parameters
    ----------
    *paths
        Files, folders, or `-` for standard input.
    exempt
        Tools that may repeat, such as those that poll. `*` matches anything.
    stale_threshold
        The stale score that raises the alarm.
    repeat_threshold
        How many times one failure, or the same data, must come to raise the alarm.
    window
        The number of steps within which different calls must get that result.
    noise
        Regular expressions for text to ignore in calls and results.
    wait_limit
        How many waits and polls in a row are passed over. With 0, waiting loops like any other call.
    outcomes
        A CSV or JSON file with each episode's id and success, for logs that do not hold them.
    fields
        The log's own names for its parts, such as `{"action": "command", "observation": "screen"}`.
    strict
        Raise InputError if any episode could not be read. Otherwise each is named in a warning, and has no row.
    html
        Also write a page to this file, on which every episode opens.

    Returns
    -------
    list[Row]
        A row for each episode, in order, which says whether it loops and lists its alarms.

    Examples
    --------
    >>> rows = misstep.trace("logs", outcomes="outcomes.csv")
    >>> [row["id"] for row in rows if row["looping"]]
    """
    thresholds = {"stale_threshold": stale_threshold, "repeat_threshold": repeat_threshold, "window": window}
    settings = {**thresholds, "exempt": exempt, "noise": noise, "wait_limit": wait_limit}
    rows: list[Row] = []
    unread = trace_logs(paths, settings, rows.append, outcomes=outcomes, fields=fields, html=html, strict=strict)
    if unread and strict:
        raise InputError(not_all_read(unread))
    return rows


def calibrate_loops(rows: Iterable[Row], *, stale_threshold: int = 3, repeat_threshold: int = 4) -> list[Row]:
    """Counts the failures caught and the false alarms raised at thresholds near the given ones.

    Parameters
    ----------
    rows
        The rows from `trace`, with outcomes.
    stale_threshold
        The stale threshold in use. It is varied while the other stays as it is.
    repeat_threshold
        The repeat threshold in use, which is varied in the same way.

    Returns
    -------
    list[Row]
        A row for each pair of thresholds, which also says what a plain cap on the steps would catch.

    Examples
    --------
    >>> misstep.calibrate_loops(misstep.trace("logs", outcomes="outcomes.csv"))
    """
    return calibration(rows, stale_threshold, repeat_threshold)
