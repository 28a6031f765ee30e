"""Finds an episode's entry in a file that lists tasks, and keeps count of the ids that match none."""

import logging
from collections import Counter
from collections.abc import Mapping
from typing import Generic, TypeVar

from misstep.core.logged_episode import LoggedEpisode
from misstep.errors import InputError
from misstep.io.lines import PathLike, file_name
from misstep.io.text import count
from misstep.logs.metadata import keys_of, own_task_id

Entry = TypeVar("Entry")
_MOST_NAMED = 5


class ByTask(Generic[Entry]):
    def __init__(self, path: PathLike, entries: Mapping[str, Entry]) -> None:
        self._name, self._entries = file_name(path), entries
        self._matched: Counter[str] = Counter()
        self._unmatched: dict[str, None] = {}

    def find(self, episode: LoggedEpisode) -> Entry | None:
        """An episode that names no task takes the id under which it is listed, such as its file's name."""
        key = next((key for key in keys_of(episode, by_task=True) if key in self._entries), None)
        if key is None:
            self._unmatched[own_task_id(episode)] = None
            return None
        self._matched[key] += 1
        episode.task_id = episode.task_id or key
        return self._entries[key]

    def shared_id(self) -> str | None:
        """An id whose entry went to several episodes."""
        return next((id for id, times in self._matched.items() if times > 1), None)

    def check(self, noun: str, consequence: str) -> None:
        """Refuses if most ids match nothing, since the file is then another benchmark's, or spells ids otherwise."""
        missing = list(self._unmatched)
        if len(missing) > len(self._matched):
            example = next((id for id in self._entries if id not in self._matched), next(iter(self._entries)))
            tasks = count(len(missing) + len(self._matched), "task")
            raise InputError(
                f"{self._name} has no {noun} for {len(missing):,} of the {tasks} "
                f"in the logs. It has ids such as {example!r}, and the logs such as {missing[0]!r}. Make them match, "
                "or name the log's field with --fields task_id=NAME."
            )
        if missing:
            named = ", ".join(map(repr, missing[:_MOST_NAMED])) + " and more" * (len(missing) > _MOST_NAMED)
            logging.getLogger("misstep").warning(
                "%s has no %s for %s: %s. %s", self._name, noun, count(len(missing), "task"), named, consequence
            )
