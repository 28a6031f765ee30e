"""Names the agent and the task of a logged episode, from the log's fields or else from the file's path."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from misstep.core import fields
from misstep.core.logged_episode import LoggedEpisode, UnreadEpisode
from misstep.io.lines import STANDARD_INPUT, PathLike
from misstep.io.writing import plain_name
from misstep.logs import names
from misstep.logs.values import word

NUMBER_IN_FILE = "number_in_file"
_DEFAULT = "agent"
_NAMES_NO_TASK = {*names.LISTS, "events", "interact", "agent", "output", "result", "session", "run", "full"}


class Labels:
    """Names the agent of each episode: by `label`, else by its own field, else by the file or folder that was given."""

    def __init__(self, paths: Sequence[PathLike], label: str | None = None) -> None:
        self._label = None if label is None else fields.label(label, "the label").strip()
        self._paths = {Path(path): _name_of(Path(path)) for path in paths if path != STANDARD_INPUT}
        self._namesakes = Counter(self._paths.values())
        self._shared_folder = os.path.commonpath([path.resolve().parent for path in self._paths] or [Path()])

    def of(self, episode: LoggedEpisode | UnreadEpisode) -> str:
        if name := self._label or " ".join((episode.agent or "").split()):
            return name
        file = Path(episode.file or "")
        given = next((path for path in chain([file], file.parents) if path in self._paths), None)
        if given is None:
            return _DEFAULT
        name = self._paths[given]
        # `runs/*` names one file or folder for each task, and all are one agent's.
        id = episode.id if isinstance(episode, LoggedEpisode) else None
        is_alone = isinstance(episode, LoggedEpisode) and id == episode.file and NUMBER_IN_FILE not in episode.fields
        is_one_task = name in (episode.task_id, id) or (is_alone and given == file)
        if is_one_task and len(self._paths) > 1:
            return Path(self._shared_folder).name or _DEFAULT
        if self._namesakes[name] > 1:  # `old/logs` and `new/logs` are two agents
            return (given.resolve().parent.relative_to(self._shared_folder) / name).as_posix()
        return name or _DEFAULT


def own_task_id(episode: LoggedEpisode) -> str:
    """The id of an episode's task. If only a path names it, folders are left out, so that two agents' logs pair up."""
    id = str(episode.id)
    if id == episode.file or id.startswith(f"{episode.file}#"):
        path = Path(episode.file)
        name = plain_name(path).stem.removesuffix(".traj")
        is_generic = _NAMES_NO_TASK.issuperset(re.split(r"[-_.]", name))
        id = (path.resolve().parent.name if is_generic else name) + id[len(episode.file) :]
    return (episode.task_id or id).strip()


def keys_of(episode: LoggedEpisode, by_task: bool = False) -> list[str]:
    """The names under which another file may list the episode, the most particular first.

    An episode that names no task also goes by its file's name, or that of a folder above it, as a session does.
    In a file that lists tasks, an episode's own number is no name, since another task may have that number.
    """
    with_trial = f"{episode.task_id or episode.id}/{episode.trial}" if episode.trial else None
    keys = [with_trial, word(episode.id), episode.task_id]
    if by_task and episode.task_id:
        keys = [with_trial, episode.task_id, None if str(episode.id).isdigit() else word(episode.id)]
    if episode.task_id is None and not str(episode.id).startswith(f"{episode.file}#"):
        path = Path(episode.file)
        pieces = path.name.split(".")
        keys += [".".join(pieces[:end]) for end in range(len(pieces), 0, -1)] + list(reversed(path.parent.parts))
    return [key.strip() for key in keys if key] or [episode.file]


def _name_of(path: Path) -> str:
    return path.resolve().name if path.is_dir() else plain_name(path).stem.removesuffix(".traj")
