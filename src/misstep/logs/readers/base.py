"""The base class of all readers, and what one reader can learn from the other logs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from misstep.errors import InputError
from misstep.io.json_stream import Record, records
from misstep.io.lines import KEEP_BAD_BYTES, STANDARD_INPUT, PathLike, read_lines
from misstep.logs.builder import EpisodeBuilder
from misstep.logs.metadata import describe, episode_id
from misstep.logs.values import Json, word


class OtherLogs:
    """What the logs that are read together know of each other, so that a history copied between them counts once."""

    def __init__(self, files: Sequence[PathLike] = ()) -> None:
        self._files = [Path(file) for file in files if file != STANDARD_INPUT]
        self._events: set[int] = set()
        self._sessions: dict[str | None, Path] | None = None

    def is_copy(self, *event: str | None) -> bool:
        """Whether an event with a unique id was met before, in this log or another."""
        known = len(self._events)
        self._events.add(hash(event))
        return len(self._events) == known

    def session(self, id: str, id_in: Callable[[Json], str | None]) -> Iterator[Json] | None:
        """The records of the log whose first record has this id. It may be one of the logs, or lie beside one."""
        if self._sessions is None:
            self._sessions = {}
            beside = (file for folder in {one.parent for one in self._files} for file in folder.glob("rollout-*"))
            for file in dict.fromkeys([*self._files, *sorted(beside)]):
                self._sessions.setdefault(next(map(id_in, _objects(file)), None), file)
        return _objects(self._sessions[id]) if id in self._sessions else None


def _objects(file: Path) -> Iterator[Json]:
    """The objects in a file of JSON Lines. Faults are ignored here, and reported when the file itself is read."""
    if file.is_file():  # a pipe can be read only once
        with suppress(InputError):
            for record in records(read_lines(file, KEEP_BAD_BYTES), lines_only=True):
                yield record.value if isinstance(record, Record) and isinstance(record.value, dict) else {}


class Reader(ABC):
    """Reads one file's records of one format. A record is a whole episode, or one event of an episode."""

    format: ClassVar[str]  # its name in the rows
    title: ClassVar[str]  # its name in the message that lists the formats

    def __init__(self, new_episode: Callable[[object, str], EpisodeBuilder], other_logs: OtherLogs) -> None:
        self._new_episode, self.other_logs = new_episode, other_logs
        self.open: dict[Hashable, EpisodeBuilder] = {}
        self.finished: list[EpisodeBuilder] = []
        self._run: str | None = None
        self._first_run: str | None = None
        self.set_up()

    def set_up(self) -> None:  # noqa: B027
        """Creates whatever state the reader keeps between the records of a file."""

    @classmethod
    @abstractmethod
    def knows(cls, record: Json) -> bool:
        """Whether the record is in this format."""

    def continues(self, record: Json) -> bool:
        """Whether the record is in this format, given that earlier records of the file were."""
        return False

    @abstractmethod
    def read(self, record: Json) -> None:
        """Adds the record to its episode. It raises InputError if the record is malformed."""

    def catch_up(self) -> None:  # noqa: B027
        """Adds any records that the reader has held back in order to sort them."""

    def close(self) -> None:
        self.catch_up()
        self.finished += self.open.values()
        self.open.clear()

    def ongoing(self, id: str | None = None) -> EpisodeBuilder:
        """The open episode with this id, which is started if need be. Without an id, it is named after the file."""
        if id not in self.open:
            self.open[id] = self._new_episode(id, self.format)
        return self.open[id]

    def ongoing_by(self, record: Json, keys: tuple[str, ...]) -> EpisodeBuilder:
        """The open episode of the run that these keys of the record name. A file's only run is named after the file."""
        self._run = "/".join(filter(None, (word(record.get(key)) for key in keys))) or self._run
        if None not in self.open or self._first_run is None:
            self._first_run = self._run
        if self._run == self._first_run:
            return self.ongoing()
        self.ongoing().episode.id = self._first_run
        return self.ongoing(self._run)

    def whole_episode(self, record: Json, id: object = None) -> EpisodeBuilder:
        """Starts the episode of a record that holds all of it. Check the record's shape before calling this."""
        builder = self._new_episode(episode_id(record) if id is None else id, self.format)
        describe(builder.episode, record)
        self.finished.append(builder)
        return builder
