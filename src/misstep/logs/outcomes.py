"""Outcomes that are kept apart from the logs, and the episodes that they belong to."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from misstep.core.logged_episode import LoggedEpisode
from misstep.errors import InputError
from misstep.io.lines import PathLike
from misstep.io.text import count
from misstep.logs import names
from misstep.logs.labels import keys_of
from misstep.logs.scan import Read
from misstep.logs.task_files import ByTask, table_records
from misstep.logs.values import word

_ID = ("episode", *names.ID, "file")
_FAILED_LISTS = ("unresolved_ids", "empty_patch_ids", "error_ids", "unresolved")  # as SWE-bench counts them
_NO_OUTCOME = ("", "none", "null", "nan", "na", "n/a", "-")
_log = logging.getLogger("misstep")


class Outcomes(ByTask[bool]):
    def __init__(self, path: PathLike) -> None:
        by_id: dict[str, bool] = {}
        super().__init__(path, by_id)
        records = list(table_records(path, _is_header, "outcomes", "'id' and 'success'"))
        self._by_task = all(_id_field(record) in names.TASK_ID for _, record in records)
        # The results on SWE-bench's leaderboard list only what was resolved, so every other task failed.
        self._others_failed = all(_lists_only_successes(record) for _, record in records)
        for place, id, value in (entry for record in records for entry in _in_record(*record)):
            if word(id) is None or str(value).lower() in _NO_OUTCOME:
                continue
            if (outcome := names.outcome(value)) is None:
                raise InputError(f"{place}: {repr(value)[:100]} is no outcome. Use true, false or a reward up to 1.")
            if by_id.setdefault(str(word(id)), outcome) != outcome:
                raise InputError(f"{place}: {id!r} has both succeeded and failed. Keep one.")
        if not by_id:
            raise InputError(f"{self._name} holds no outcome. Give each episode an 'id' and a 'success'.")

    def lookup(self, keys: Sequence[str]) -> bool | None:
        """The outcome under the first of an episode's names that is listed."""
        key = self._match(keys, keys[0])
        return self._entries[key] if key else False if self._others_failed else None

    def joined(self, episodes: Iterable[Read], check: bool) -> Iterator[Read]:
        """Gives each episode its listed outcome. With `check`, it checks after the last that the ids matched."""
        for one in episodes:
            if isinstance(one, LoggedEpisode) and (outcome := self.lookup(keys_of(one, self._by_task))) is not None:
                one.success = outcome
            yield one
        if check:
            self.check_joined()

    def check_joined(self) -> None:
        unmatched = next(iter(self._unmatched), None)
        if not self._matched:
            raise InputError(
                f"{self._name}: no outcome matches an episode. It has ids such as {next(iter(self._entries))!r}, "
                f"and the logs such as {unmatched!r}."
            )
        if unmatched and not self._others_failed:
            missing = count(self._unmatched.total(), "episode")
            _log.warning("%s has no outcome for %s, such as %r.", self._name, missing, unmatched)
        [(key, times)] = self._matched.most_common(1)
        if times > 1:
            raise InputError(
                f"{self._name} has one outcome for {key!r}, and {times} episodes go by that name. Score each agent "
                "with its own outcomes, and tell trials apart by a 'trial' field or an 'id' of their own."
            )


def with_outcomes(episodes: Iterable[Read], path: PathLike | None, check: bool = True) -> Iterable[Read]:
    return episodes if path is None else Outcomes(path).joined(episodes, check)


def _is_header(columns: Sequence[str]) -> bool:
    return not set(_ID).isdisjoint(columns) and not set(names.OUTCOME).isdisjoint(columns)


def _lists_only_successes(record: dict[str, Any]) -> bool:
    return isinstance(record.get("resolved"), list) and record.keys().isdisjoint(_FAILED_LISTS)


def _id_field(record: dict[str, Any]) -> str | None:
    return next((key for key in _ID if key in record), None)


def _in_record(place: str, record: dict[str, Any]) -> Iterator[tuple[str, object, object]]:
    """Yields the place, the id and the outcome of each episode that one record of the file lists."""
    resolved = record.get("resolved_ids", record.get("resolved"))
    if isinstance(resolved, list):
        yield from ((place, id, True) for id in resolved)
        for failed in map(record.get, _FAILED_LISTS):
            yield from ((place, id, False) for id in (failed if isinstance(failed, list) else ()))
    elif (key := _id_field(record)) is not None:
        trial = word(names.first(record, names.TRIAL))
        id = f"{word(record[key])}/{trial}" if trial and key not in names.EPISODE else record[key]
        yield place, id, _value(record)
    else:
        yield from ((f"{place}, {id!r}", id, _value(value)) for id, value in record.items())


def _value(entry: object) -> object:
    if not isinstance(entry, dict):
        return entry
    value = names.first(entry, names.OUTCOME)
    return _value(names.first(entry, ("report", "reward_info"))) if value is None else value
