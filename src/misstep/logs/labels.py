"""The name of the agent behind a logged episode."""

import os
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from misstep.core import fields
from misstep.core.logged_episode import LoggedEpisode, UnreadEpisode
from misstep.io.lines import STANDARD_INPUT, PathLike
from misstep.io.writing import plain_name

NUMBER_IN_FILE = "number_in_file"
_DEFAULT = "agent"


class Labels:
    """`label` names the agent. Without it the episode's own field does, and then the file or folder that was given."""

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


def _name_of(path: Path) -> str:
    return path.resolve().name if path.is_dir() else plain_name(path).stem.removesuffix(".traj")
