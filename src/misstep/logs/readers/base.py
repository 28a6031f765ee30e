"""What all readers share: the episodes that are open, and those that are finished."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from typing import ClassVar

from misstep.logs.builder import EpisodeBuilder
from misstep.logs.history import History
from misstep.logs.metadata import describe, episode_id
from misstep.logs.values import Json, word

NewEpisode = Callable[[object, str], EpisodeBuilder]  # from an id and a format


class Reader(ABC):
    """Reads one file's records of one format. A record is a whole episode, or one event of an episode."""

    format: ClassVar[str]
    title: ClassVar[str]

    def __init__(self, new_episode: NewEpisode, history: History) -> None:
        self._new_episode, self.history = new_episode, history
        self.open: dict[Hashable, EpisodeBuilder] = {}
        self.finished: list[EpisodeBuilder] = []
        self._run: str | None = None
        self._first_run: str | None = None

    @classmethod
    @abstractmethod
    def knows(cls, record: Json) -> bool: ...

    def continues(self, record: Json) -> bool:
        """Whether the record is this format's, given that earlier ones were."""
        return False

    @abstractmethod
    def read(self, record: Json) -> None:
        """Raises InputError if the record is malformed."""

    def catch_up(self) -> None:  # noqa: B027
        """Passes on whatever was held back to be put in order."""

    def close(self) -> None:
        self.catch_up()
        self.finished += self.open.values()
        self.open.clear()

    def ongoing(self, id: str | None = None) -> EpisodeBuilder:
        """The episode that an event belongs to. Without an id, it is named after its place."""
        if id not in self.open:
            self.open[id] = self._new_episode(id, self.format)
        return self.open[id]

    def ongoing_by(self, record: Json, keys: tuple[str, ...]) -> EpisodeBuilder:
        """For events that may say which of a file's runs they belong to. A file's only run is named after the file."""
        self._run = "/".join(filter(None, (word(record.get(key)) for key in keys))) or self._run
        if None not in self.open or self._first_run is None:
            self._first_run = self._run
        if self._run == self._first_run:
            return self.ongoing()
        self.ongoing().episode.id = self._first_run
        return self.ongoing(self._run)

    def whole(self, record: Json, id: object = None) -> EpisodeBuilder:
        """The episode of a record that holds all of it. Call this after checking the record's shape."""
        builder = self._new_episode(episode_id(record) if id is None else id, self.format)
        describe(builder.episode, record)
        self.finished.append(builder)
        return builder
