"""Runs the loop monitor over the episodes of logs, also while a log is still growing."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from misstep.core.diagnosis import DiagnosedEpisode
from misstep.core.logged_episode import LoggedEpisode, UnreadEpisode
from misstep.core.row import Row
from misstep.io.kinds import PAGE
from misstep.io.lines import PathLike, file_name
from misstep.io.text import count
from misstep.io.writing import check_kind
from misstep.logs.builder import EpisodeBuilder
from misstep.logs.fields import FieldNames
from misstep.logs.outcomes import with_outcomes
from misstep.logs.reading import follow_log, read_logs
from misstep.logs.scan import Read
from misstep.logs.values import as_tuple
from misstep.loops.episode_watch import EpisodeWatch
from misstep.loops.monitor import LoopMonitor

_NO_RESULTS = "calls repeat, but no result is logged, so it is unknown whether they loop. Log the results too."
_log = logging.getLogger("misstep")


def trace_logs(
    paths: Sequence[PathLike],
    monitor_settings: Mapping[str, Any],
    on_row: Callable[[Row], None],
    *,
    outcomes: PathLike | None,
    fields: FieldNames | None,
    html: PathLike | None,
    strict: bool,
    follow: bool = False,
) -> list[UnreadEpisode]:
    """Hands each row of `trace` to `on_row` as soon as it is known, and gives the episodes that were not read.

    With `strict`, as for a gate, those include episodes whose repeated calls have no results.
    """
    patterns = {name: as_tuple(monitor_settings[name]) for name in ("exempt", "noise")}
    new_monitor = partial(LoopMonitor, **{**monitor_settings, **patterns})
    new_monitor()  # checks the settings
    if html is not None:
        from misstep.reporting.log_report.page import write_viewer
        from misstep.scoring.diagnosing import Diagnoser

        check_kind(html, PAGE)
        diagnoser = Diagnoser(paths)
    unread: list[UnreadEpisode] = []
    unjudged: list[UnreadEpisode] = []

    def watched(read: Iterable[Read]) -> Iterator[DiagnosedEpisode | UnreadEpisode]:
        for episode in with_outcomes(read, outcomes):
            watches = [EpisodeWatch(one, new_monitor()).watch() for one in _with_subagents(episode)]
            if watches and watches[0].lacks_results and isinstance(episode, LoggedEpisode):
                unjudged.append(UnreadEpisode(f"{episode.file}, episode {episode.id}", _NO_RESULTS))
            if isinstance(episode, UnreadEpisode):
                _log.warning("%s: %s", episode.place, episode.cause)
                unread.append(episode)
                yield episode
                continue
            for watch in watches:
                on_row(watch.row())
            if html is not None:
                yield diagnoser.diagnose(episode, watches[0])

    if follow:
        episodes = watched(follow_log(paths, _FirstAlarms(new_monitor, on_row).look, fields))
    else:
        episodes = watched(read_logs(paths, fields=fields, skip=[outcomes, html]))
    if html is None:
        deque(episodes, maxlen=0)
    else:
        write_viewer(episodes, Path(html), title=f"Episodes in {', '.join(map(file_name, paths[:3]))}")
    if unjudged:
        _log.warning(
            "%s raised no alarm, such as %s: %s", count(len(unjudged), "episode"), unjudged[0].place, _NO_RESULTS
        )
    return unread + unjudged * strict


class _FirstAlarms:
    """Gives a row at an episode's first alarm, without waiting for its end."""

    def __init__(self, new_monitor: Callable[[], LoopMonitor], on_row: Callable[[Row], None]) -> None:
        self._new_monitor, self._on_row = new_monitor, on_row
        self._watches: WeakKeyDictionary[EpisodeBuilder, dict[bool, EpisodeWatch]] = WeakKeyDictionary()

    def look(self, builder: EpisodeBuilder) -> None:
        # The first real call ends a chat's replies being steps, so the watch starts again there.
        watches = self._watches.setdefault(builder, {})
        if builder.has_calls not in watches:
            watches[builder.has_calls] = EpisodeWatch(builder.episode, self._new_monitor())
        watch = watches[builder.has_calls]
        if watch.first_alarm is None and watch.watch(ended=False).first_alarm:
            self._on_row(watch.row(ended=False))


def _with_subagents(episode: Read) -> Iterator[LoggedEpisode]:
    if isinstance(episode, LoggedEpisode):
        yield episode
        for subagent in episode.subagents:
            yield from _with_subagents(subagent)


def not_all_read(unread: Sequence[UnreadEpisode]) -> str:
    first = f"{unread[0].place}: {unread[0].cause}"
    return f"{count(len(unread), 'episode')} could not be read or judged. The first is {first}"
