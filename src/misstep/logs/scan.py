"""Gives each record of one log to the reader that knows it, and yields each episode as it ends."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from misstep import limits
from misstep.core.logged_episode import LoggedEpisode, UnreadEpisode
from misstep.errors import InputError
from misstep.io.json_stream import BadRecord, Record
from misstep.io.text import count
from misstep.logs import names
from misstep.logs.builder import EpisodeBuilder
from misstep.logs.fields import Fields, advice
from misstep.logs.formats import reader_classes
from misstep.logs.readers.base import OtherLogs, Reader
from misstep.logs.readers.langchain import stream_part
from misstep.logs.unread import LOG_MARK, NotALogError
from misstep.logs.values import Json, objects, parsed

Read = LoggedEpisode | UnreadEpisode
_MOST_WARNINGS = 20  # a file
_MOST_BAD_AT_START = 1_000  # records, before the file is taken for something else
_UNKNOWN = "not a record of any known format."
_log = logging.getLogger("misstep")
_DEEPEST = 3


class Scan:
    """Reads the records of one log into episodes. `name` is the current file, since a log may span several."""

    def __init__(self, name: str, fields: Fields | None = None, other_logs: OtherLogs | None = None) -> None:
        self.name = name
        self.fields, self._other_logs = fields or Fields(), other_logs or OtherLogs()
        self._readers: dict[type[Reader], Reader] = {}
        self._line = self._stray_lines = self._unnamed = 0
        self._is_a_log = False  # once a record has been read
        self._bad: list[BadRecord] = []  # they wait until the file is known to be a log
        self._advice = ""

    def episodes(
        self, records: Iterable[Record | BadRecord], on_open: Callable[[EpisodeBuilder], None] | None = None
    ) -> Iterator[Read]:
        """Yields each episode as it ends. To follow a growing log, `on_open` gets each open one after each record."""
        array = 0
        try:
            for record in records:
                self._line = record.line
                if isinstance(record, BadRecord):
                    self._bad.append(record)
                else:
                    if record.array != array:
                        array = record.array
                        yield from self._close()
                    yield from self._read(record.value, on_open)
                yield from self._report_bad_records()
        except InputError:
            for reader in self._readers.values():
                for builder in reader.open.values():
                    builder.misread("the rest of the file")
            yield from self._close()
            raise
        yield from self._close()
        if not self._is_a_log:
            raise self._not_a_log()
        if self._stray_lines > _MOST_WARNINGS:
            _log.warning("%s: %s skipped in all.", self.name, count(self._stray_lines, "line"))

    def _read(self, value: object, on_open: Callable[[EpisodeBuilder], None] | None) -> Iterator[Read]:
        value = stream_part(value) or value
        if isinstance(value, list):  # an episode's events, as an item of a list of episodes
            yield from self._close()
            for item in value:
                yield from self._read(item, on_open)
            yield from self._close()
            return
        if not isinstance(value, dict):
            self._bad.append(BadRecord(self._line, _UNKNOWN, is_object=False))
            return
        record = self.fields.rename(with_parsed_lists(value))
        if (reader := self._reader_for(record)) is None:
            inside = [] if self._open() else list(episodes_inside(record))
            for episode in inside:
                yield from self._read(episode, on_open)
            if not inside:
                self._pass_over(record, value)
            return
        try:
            reader.read(record)
        except InputError as error:
            self._bad.append(BadRecord(self._line, f"{error}{advice(value)}"))
        except RecursionError:  # in JSON that is held in a string
            self._bad.append(BadRecord(self._line, f"nested deeper than the limit of {limits.MAX_NESTING}."))
        else:
            self._is_a_log = True
        yield from self._finished(reader, value)
        if on_open:
            reader.catch_up()
            for builder in reader.open.values():
                on_open(builder)

    def _pass_over(self, record: Json, original: Json) -> None:
        """Skips a record that no reader knows. If it seems to be a call, the open episodes become unreadable."""
        kind = record.get("type")
        what = f"the record in line {self._line}" + f" of type {kind!r}" * isinstance(kind, str)
        builders = self._open()
        words = kind, record.get("event"), record.get("kind"), *(key for key, value in record.items() if value)
        if not self._is_a_log:
            self._advice = self._advice or advice(original)
        if builders and any(map(names.names_a_call_or_result, words)):
            for builder in builders:
                builder.misread(what)
        elif "type" not in record:
            for builder in builders:
                builder.pass_over(what)
            is_lost = bool(LOG_MARK.search(str(original)[: 2**18]))
            self._bad.append(BadRecord(self._line, _UNKNOWN + advice(original) * is_lost, is_object=is_lost))

    def _open(self) -> list[EpisodeBuilder]:
        return [builder for reader in self._readers.values() for builder in reader.open.values()]

    def _reader_for(self, record: Json) -> Reader | None:
        if reader := next((reader for reader in self._readers.values() if reader.continues(record)), None):
            return reader
        kind = next((reader for reader in reader_classes() if reader.knows(record)), None)
        if kind is not None and kind not in self._readers:
            self._readers[kind] = kind(self._new_episode, self._other_logs)
        return self._readers[kind] if kind else None

    def _new_episode(self, id: object, format: str) -> EpisodeBuilder:
        if id is None:
            self._unnamed += 1
            id = self.name if self._unnamed == 1 else f"{self.name}#{self._unnamed}"
        return EpisodeBuilder(LoggedEpisode(id, self.name, format))

    def _finished(self, reader: Reader, record: Json | None = None) -> Iterator[Read]:
        """Yields the episodes that a reader has finished, with each subagent's episode inside its parent's."""
        read, reader.finished = [builder.finish() for builder in reader.finished], []
        by_id = {one.id: one for one in read if isinstance(one, LoggedEpisode)}
        outer: list[Read] = []
        for one in read:
            if isinstance(one, UnreadEpisode):
                outer.append(replace(one, cause=one.cause + advice(record)) if record else one)
            elif one.parent_id != one.id and one.parent_id in by_id:
                by_id[one.parent_id].subagents.append(one)
            else:
                outer.append(one)
        return iter(outer)

    def _close(self) -> Iterator[Read]:
        for reader in self._readers.values():
            reader.close()
            yield from self._finished(reader)

    def _report_bad_records(self) -> Iterator[UnreadEpisode]:
        """Reports each damaged record as an unread episode. A stray line of text only gets a warning."""
        if not self._is_a_log:
            if len(self._bad) > _MOST_BAD_AT_START:
                raise self._not_a_log()
            return
        bad, self._bad = self._bad, []
        for one in bad:
            place = f"{self.name}, line {one.line}"
            if one.is_last and self._open():
                _log.info("%s: the last record is half written, and was left out.", place)
            elif one.is_object:
                yield UnreadEpisode(place, one.cause, self.name)
            else:
                self._stray_lines += 1
                if self._stray_lines <= _MOST_WARNINGS:
                    _log.warning("%s: %s Skipped that line.", place, one.cause)

    def _not_a_log(self) -> NotALogError:
        first = self._bad[0] if self._bad else None
        if first is None or first.cause.startswith(_UNKNOWN) or not any(one.is_object for one in self._bad):
            return NotALogError(self.name, f"it holds no episode in a known format.{self._advice}")
        return NotALogError(f"{self.name}, line {first.line}", first.cause)


def with_parsed_lists(record: Json) -> Json:
    """Parses any list of turns that the record keeps as a string of JSON, as data sets often do."""
    lists = {key: parsed(record[key]) for key in names.LISTS if isinstance(record.get(key), str)}
    return record | lists if lists else record


def episodes_inside(record: Json, depth: int = 0) -> Iterator[Json]:
    """Finds the episodes inside a wrapper such as `{"results": [...]}`. A lone one inherits the wrapper's fields."""
    inner = {key: value for key, value in record.items() if isinstance(value, dict)}
    own = {key: value for key, value in inner.items() if _is_an_episode(value)}
    if len(own) == 1 and len(inner) < len(record):
        [(key, episode)] = own.items()
        yield {name: value for name, value in record.items() if name != key} | episode
        return
    shared = {"agent": record["agent"]} if "agent" in record else {}
    for key, value in record.items():
        if key in own:
            yield shared | ({} if names.first(value, names.ID) else {"id": key}) | value
        elif depth < _DEEPEST:
            for item in [value] if key in inner else objects(value):
                yield from [shared | item] if _is_an_episode(item) else episodes_inside(item, depth + 1)


def _is_an_episode(record: Json) -> bool:
    has_outcome = names.first(record, names.OUTCOME) is not None  # an episode without a step still counts then
    has_turns = any(isinstance(record.get(key), list | str) and (record[key] or has_outcome) for key in names.LISTS)
    return has_turns and any(reader.knows(with_parsed_lists(record)) for reader in reader_classes())
