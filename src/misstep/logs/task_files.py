"""Reads the files that go with logs, such as outcomes and references, and finds the entry of each episode."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Generic, TypeVar

from misstep.core.logged_episode import LoggedEpisode
from misstep.errors import InputError
from misstep.io import kinds
from misstep.io.csv_text import as_table
from misstep.io.json_stream import json_records
from misstep.io.lines import PathLike, file_name, read_lines
from misstep.io.parquet import parquet_records
from misstep.io.text import count
from misstep.logs.labels import keys_of, own_task_id
from misstep.logs.unread import other_kind
from misstep.logs.values import Json

Entry = TypeVar("Entry")
_MOST_NAMED = 5


def table_records(
    path: PathLike, is_header: Callable[[Sequence[str]], bool], what: str, columns: str
) -> Iterator[tuple[str, Json]]:
    """Each record with its place. `what` and `columns` say in messages what the file should hold."""
    name = file_name(path)
    if (kind := other_kind(Path(path))) not in (None, kinds.FINDINGS):
        raise InputError(f"{name} is {kind}. Give the {what} as JSON Lines, JSON, CSV or Parquet.")
    if kinds.binary_kind(path) == kinds.PARQUET:
        yield from ((f"{name}, row {number}", row) for number, row in enumerate(parquet_records(path), 1))
        return
    table, lines = as_table(read_lines(path), name, is_header)
    if table is not None:
        yield from ((f"{name}, line {row.line}", row.by_name) for row in table)
        return
    has_records = False
    try:
        for place, record in json_records(path, lines):
            if not isinstance(record, dict):
                raise InputError(f"{place}: this is not an object with {columns}.")
            has_records = True
            yield place, record
    except InputError as error:
        raise InputError(f"{error}" + f" If it is a table, name its columns {columns}." * (not has_records)) from None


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
