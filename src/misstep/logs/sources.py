"""The logs behind the paths that a user gives: files, folders and standard input."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from misstep.core.logged_episode import LoggedEpisode, UnreadEpisode
from misstep.errors import InputError
from misstep.io.json_stream import BadRecord, Record
from misstep.io.lines import STANDARD_INPUT, PathLike, file_name
from misstep.logs import harbor
from misstep.logs.readers import balrog
from misstep.logs.records import records_in
from misstep.logs.scan import Read, Scan
from misstep.logs.unread import looks_like_a_log
from misstep.logs.values import Json, field, word

LOG_SUFFIXES = (
    *(".json", ".jsonl", ".ndjson", ".traj", ".log", ".txt", ".eval", ".csv", ".tsv", ".parquet"),
    *(".gz", ".zst", ".xz", ".bz2"),
)
_EVENT_FILE = re.compile(r"(?:event-)?(\d+)(?:-[\w-]+)?\.json")


class Source(NamedTuple):
    """One log. It has several files where a session keeps its events, or its subagents, in files of their own."""

    name: str
    files: tuple[PathLike, ...]
    in_folder: bool = False  # found rather than named, so it may well be something else
    trial: Json | None = None  # the result of the Harbor trial that it belongs to
    is_balrog: bool = False

    def unread(self, cause: str, place: str | None = None) -> UnreadEpisode:
        agent = balrog.agent_of(Path(self.name)) if self.is_balrog else harbor.agent_of(self.trial)
        return UnreadEpisode(place or self.name, cause, self.name, word(field(self.trial, "task_name")), agent)

    def episodes(self, scan: Scan) -> Iterator[Read]:
        if self.is_balrog:
            yield balrog.read_episode(Path(self.name))
        elif self.trial:
            has_log = Path(self.name).name != "result.json"
            parts = list(scan.episodes(self._records(scan))) if has_log else []
            if unread := next((part for part in parts if isinstance(part, UnreadEpisode)), None):
                yield self.unread(unread.cause, unread.place)
            else:
                logged = [part for part in parts if isinstance(part, LoggedEpisode)]
                yield harbor.trial_episode(logged, self.trial, self.name)
        else:
            yield from scan.episodes(self._records(scan))

    def _records(self, scan: Scan) -> Iterator[Record | BadRecord]:
        for file in self.files:
            if self.name == file_name(self.files[0]):
                scan.name = file_name(file)
            yield from records_in(file, scan.fields)


def find_sources(paths: Sequence[PathLike], skip: Iterable[PathLike | None] = ()) -> list[Source]:
    if not paths:
        raise InputError("no log was given. Name a file or a folder, or - for standard input.")
    sources = []
    for path in paths:
        if path != STANDARD_INPUT and not Path(path).exists():
            raise InputError(f"{os.fspath(path)}: no such file or folder.")
        if path == STANDARD_INPUT or not Path(path).is_dir():
            sources.append(_file_source(path, in_folder=False))
        elif found := list(_in_folder(Path(path))):
            sources += found
        else:
            raise InputError(f"{os.fspath(path)}: holds no file that ends in {', '.join(LOG_SUFFIXES)}.")
    # A file counts once, however often it is named.
    taken = {os.path.realpath(path) for path in skip if path is not None}
    unique = []
    for source in sources:
        if os.path.realpath(source.files[0]) not in taken:
            unique.append(source)
            taken.update(map(os.path.realpath, source.files))
    return unique


def _in_folder(top: Path) -> Iterator[Source]:
    closed: list[OSError] = []
    for parent, folders, files in os.walk(top, onerror=closed.append):
        folder = Path(parent)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        if trial := harbor.trial_result(folder):
            folders.clear()
            yield _trial_source(folder, trial)
            continue
        paths = [folder / name for name in sorted(files) if name[0] != "." and (folder / name).is_file()]
        paths = [path for path in paths if not balrog.is_bookkeeping(path)]
        paths = [path for path in paths if path.name.lower().endswith(LOG_SUFFIXES) or looks_like_a_log(path)]
        # OpenHands keeps a session as a folder with a numbered file for each event.
        events = {path: int(match[1]) for path in paths if (match := _EVENT_FILE.fullmatch(path.name))}
        if paths and len(events) == len(paths) and folder.resolve().name == "events":
            yield Source(parent, tuple(sorted(paths, key=events.__getitem__)), True)
        else:
            yield from (_file_source(path, in_folder=True) for path in paths)
    yield from (Source(error.filename, (error.filename,)) for error in closed)  # reading it reports the cause


def _file_source(path: PathLike, in_folder: bool) -> Source:
    files = path, *_subagent_files(Path(path))
    return Source(file_name(path), files, in_folder, is_balrog=balrog.is_episode(Path(path)))


def _trial_source(folder: Path, trial: Json) -> Source:
    """The log of a Harbor trial, which is its trajectory or, if that is missing, the agent's largest raw log."""
    files: list[Path] = []
    for agent in filter(Path.is_dir, harbor.agent_folders(folder, trial)):
        files += harbor.trajectories(agent) or _largest_log(agent)
    files = files or [folder / "result.json"]
    return Source(str(files[0]), tuple(files), trial=trial)


def _largest_log(folder: Path) -> list[Path]:
    logs = (source.files for source in _in_folder(folder) if looks_like_a_log(Path(source.files[0])))
    return list(map(Path, max(logs, key=lambda files: sum(Path(file).stat().st_size for file in files), default=())))


def _subagent_files(session: Path) -> list[Path]:
    """The logs of a session's subagents, which Claude Code keeps in a folder that is named like the session."""
    return sorted((session.with_suffix("") / "subagents").rglob("*.jsonl")) if session.suffix == ".jsonl" else []
