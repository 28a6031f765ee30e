"""What the logs of one command know of each other, so that history which is copied between them counts once."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from misstep.errors import InputError
from misstep.io.json_stream import Record, records
from misstep.io.lines import KEEP_BAD_BYTES, STANDARD_INPUT, PathLike, read_lines

Json = dict[str, Any]


class History:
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
            for file in dict.fromkeys([*self._files, *_beside(self._files)]):
                self._sessions.setdefault(next(map(id_in, _objects(file)), None), file)
        return _objects(self._sessions[id]) if id in self._sessions else None


def _beside(files: Iterable[Path]) -> Iterator[Path]:
    for folder in {file.parent for file in files}:
        yield from sorted(folder.glob("rollout-*"))


def _objects(file: Path) -> Iterator[Json]:
    """A file's faults are reported when it is read in its own right."""
    if file.is_file():  # a pipe can be read only once
        with suppress(InputError):
            for record in records(read_lines(file, KEEP_BAD_BYTES), lines_only=True):
                yield record.value if isinstance(record, Record) and isinstance(record.value, dict) else {}
