"""Reads the files that list something for each task, such as references, and finds the entry of each episode."""

import ast
import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, TypeVar

from misstep.core.logged_episode import LoggedEpisode
from misstep.core.needs.calls import ToolKinds
from misstep.core.needs.reference import KINDS, Reference, read_reference
from misstep.errors import InputError
from misstep.io import kinds
from misstep.io.csv_text import as_table
from misstep.io.json_stream import json_records
from misstep.io.lines import PathLike, at, file_name, read_lines
from misstep.io.parquet import parquet_records
from misstep.io.text import count
from misstep.logs import names
from misstep.logs.labels import keys_of, own_task_id
from misstep.logs.values import Json, field, parsed, word

Entry = TypeVar("Entry")
_MOST_NAMED = 5
_ID = (*names.TASK_ID, "id", "_id", "qid")
_MAY_BE_JSON = (*KINDS, "evidence", "changing", "evaluation_criteria")


def table_records(
    path: PathLike, is_header: Callable[[Sequence[str]], bool], what: str, columns: str
) -> Iterator[tuple[str, Json]]:
    """Each record with its place. `what` and `columns` say in messages what the file should hold."""
    name = file_name(path)
    if (kind := kinds.kind_of(Path(path))) not in (None, kinds.FINDINGS, kinds.PARQUET):
        raise InputError(f"{name} is {kind}. Give the {what} as JSON Lines, JSON, CSV or Parquet.")
    if kind == kinds.PARQUET:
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
    """The entries of a file by their ids. It remembers which episodes found none, to report them at the end."""

    def __init__(self, path: PathLike, entries: Mapping[str, Entry]) -> None:
        self._name, self._entries = file_name(path), entries
        self._matched: Counter[str] = Counter()
        self._unmatched: Counter[str] = Counter()

    def find(self, episode: LoggedEpisode) -> Entry | None:
        """The episode's entry. An episode that names no task takes the id under which it is listed."""
        key = self._match(keys_of(episode, by_task=True), own_task_id(episode))
        episode.task_id = episode.task_id or key
        return None if key is None else self._entries[key]

    def _match(self, keys: Sequence[str], shown_as: str) -> str | None:
        """The first of the keys that is listed. It counts the matches and the misses."""
        key = next((key for key in keys if key in self._entries), None)
        (self._unmatched if key is None else self._matched)[key or shown_as] += 1
        return key

    def shared_id(self) -> str | None:
        """An id whose entry went to several episodes."""
        return next((id for id, times in self._matched.items() if times > 1), None)

    def check(self, noun: str, consequence: str) -> None:
        """Warns of tasks that have no entry. If most have none, it raises, since the file is then the wrong one."""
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


def read_references(path: PathLike, tools: ToolKinds) -> dict[str, list[Reference]]:
    """Each task's references, by its id. A task that has several records has several references."""
    references: dict[str, list[Reference]] = {}
    for place, id, record in _by_task(path, KINDS, "references", "'id' and 'patch', 'calls', 'answer' or 'needs'"):
        given = {key: _cell(key, value) for key, value in record.items() if value != ""}
        if isinstance(criteria := given.get("evaluation_criteria"), dict):  # tau2-bench's tasks
            given = {"actions": criteria.get("actions") or []}
        with at(place):
            references.setdefault(id, []).append(read_reference(given, tools))
    return references


def read_predictions(path: PathLike) -> dict[str, str]:
    """The agent's patch for each task, from a SWE-bench predictions file."""
    patches: dict[str, str] = {}
    for place, id, record in _by_task(path, ("model_patch",), "predictions", "'instance_id' and 'model_patch'"):
        patch = record.get("model_patch") or ""
        if "model_patch" not in record or not isinstance(patch, str):
            raise InputError(f"{place}: a prediction needs a 'model_patch' as text, and this has {', '.join(record)}.")
        if patches.setdefault(id, patch) != patch:
            raise InputError(f"{place}: {id!r} has two different patches. Score each agent with its own predictions.")
    return patches


def _cell(key: str, value: object) -> Any:
    """Parses a cell that holds a list, as JSON or as Python writes it. An answer such as `[sic]` stays text."""
    if key not in _MAY_BE_JSON:
        return value
    if isinstance(value := parsed(value), str) and value.startswith(("['", "[{")):
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return ast.literal_eval(value)
    return value


def _by_task(path: PathLike, needed: Sequence[str], what: str, columns: str) -> Iterator[tuple[str, str, Json]]:
    """Each record with its place and its task's id. The file may also be one object from ids to records."""

    def is_header(header: Sequence[str]) -> bool:
        return not set(_ID).isdisjoint(header) and not set(needed).isdisjoint(header)

    is_empty = True
    for place, record in table_records(path, is_header, what, columns):
        is_empty = False
        if id := word(names.first(record, _ID)):
            yield place, id.strip(), record
        elif record and all(isinstance(value, Mapping) for value in record.values()):
            yield from (
                (f"{place}, {key!r}", word(field(one, "instance_id")) or key, one) for key, one in record.items()
            )
        else:
            raise InputError(f"{place}: it names no task. Give it an 'id', 'task_id' or 'instance_id'.")
    if is_empty:
        raise InputError(f"{file_name(path)} holds no {what}. Each needs {columns}.")
