"""Collects the rows of scored episodes, names those that could not be read, and shows the progress."""

import logging
import sys
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from misstep.core.diagnosis import DiagnosedEpisode
from misstep.core.logged_episode import UnreadEpisode
from misstep.core.protocols import AnyWorld
from misstep.core.row import Row
from misstep.envs.spellings import Spellings
from misstep.errors import InputError
from misstep.io.text import count
from misstep.store.logs import LoggedTask, diagnosed_row, task_of
from misstep.store.trials import Repeats, trial_of

if TYPE_CHECKING:
    from misstep.envs.walk_scoring import ScoredWalk
    from misstep.store.recording import Recorder

T = TypeVar("T")
_SECONDS_BETWEEN_UPDATES, _SECONDS_BETWEEN_LINES = 0.5, 10.0
_MOST_NAMED = 60  # of the episodes that could not be read
_log = logging.getLogger("misstep")


class Scores(list[Row]):
    """What `score` returns: a list with a row for each episode.

    Attributes
    ----------
    unread
        The episodes that could not be read, each with its `place` and `cause`.
    from_logs
        Whether the episodes came from logs, and not from walks.

    Examples
    --------
    >>> misstep.score("episodes.jsonl").unread
    []
    """

    def __init__(self, from_logs: bool) -> None:
        super().__init__()
        self.from_logs = from_logs
        self.unread: list[UnreadEpisode] = []


class Unjudged(NamedTuple):
    unread: UnreadEpisode
    world: AnyWorld | LoggedTask | None  # if it is known


def with_tasks(episodes: Iterable[DiagnosedEpisode | UnreadEpisode]) -> Iterator[DiagnosedEpisode | Unjudged]:
    """Gives each unread episode its task, and refuses two spellings of one task's id."""
    tasks = Spellings("task")
    for one in episodes:
        if isinstance(one, UnreadEpisode):
            yield Unjudged(one, None if one.task_id is None else LoggedTask(one.task_id))
        else:
            tasks.check(task_of(one.episode).id, one.episode.file)
            yield one


def gather(
    episodes: Iterable["ScoredWalk | DiagnosedEpisode | Unjudged"], scores: Scores, recorder: "Recorder | None"
) -> Scores:
    """Records each episode, and keeps only its row, so that memory does not grow with the logs."""
    repeats: dict[object, Repeats] = defaultdict(Repeats)
    levels: list[tuple[Row, str]] = []
    for one in episodes:
        if isinstance(one, Unjudged):
            scores.unread.append(one.unread)
            if recorder:
                recorder.add_unread(*one)
        elif not isinstance(one, DiagnosedEpisode):
            scores.append(one.row)
            levels.append((one.row, one.walk.world.env))
            if recorder:
                recorder.add_walk(one.walk, one.episode)
        else:
            episode = one.episode
            repeat = repeats[episode.agent, episode.task_id].next_for(trial_of({"trial": episode.trial}))
            scores.append(diagnosed_row(one, repeat))
            if recorder:
                recorder.add_diagnosed(one)
    if not scores:
        raise InputError("\n".join(["no episode could be scored.", *_by_cause(scores.unread)]))
    if len({env for _, env in levels}) > 1:
        from misstep.envs.adapters import setting_with_level

        for row, env in levels:
            row["setting"] = setting_with_level(row["setting"], env)
    return scores


def warn_of_unread(unread: Sequence[UnreadEpisode]) -> None:
    if unread:
        heading = f"{count(len(unread), 'episode')} could not be read, and went unscored:"
        _log.warning("\n".join([heading, *_by_cause(unread)]))


def _by_cause(unread: Sequence[UnreadEpisode]) -> list[str]:
    """Lines that name the episodes under each cause. The rarest cause comes first, so that no other hides it."""
    places = defaultdict(list)
    for one in unread:
        places[one.cause].append(one.place)
    causes = sorted(places, key=lambda cause: len(places[cause]))
    most = max(1, _MOST_NAMED // len(causes))
    lines, named = [], 0
    for cause in causes[:_MOST_NAMED]:
        *others, last = shown = places[cause][:most]
        lines += [*(f"  {place}," for place in others), f"  {last}: {cause}"]
        named += len(shown)
    if named < len(unread):
        lines.append(
            f"  There are {len(unread) - named:,} more. With --out, misstep.Run(FILE).unread() lists them all."
        )
    return lines


class ScoringProgress:
    """Counts episodes on standard error: in place on a terminal, and otherwise in a line now and then."""

    def __init__(self) -> None:
        self._on_terminal = sys.stderr.isatty()
        self._pause = _SECONDS_BETWEEN_UPDATES if self._on_terminal else _SECONDS_BETWEEN_LINES
        self._due = time.monotonic() + self._pause
        self._episodes, self._files, self._shown = 0, "", ""

    def on_file(self, done: int, total: int) -> None:
        self._files = f" Reading file {done + 1:,} of {total:,}." if total > 1 else ""
        self._show()

    def count(self, episodes: Iterable[T]) -> Iterator[T]:
        try:
            for episode in episodes:
                yield episode
                self._episodes += 1
                self._show()
        finally:
            if self._shown:
                self._overwrite("")

    def _show(self) -> None:
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + self._pause
            text = f"Episodes read: {self._episodes:,}.{self._files}"
            (self._overwrite if self._on_terminal else _log.info)(text)

    def _overwrite(self, text: str) -> None:
        """Prints the text and returns the cursor to the line's start, so that the next output replaces it."""
        print(text.ljust(len(self._shown)), end="\r", file=sys.stderr, flush=True)
        self._shown = text
