"""Decides whether an episode that was played elsewhere is already stored, is a further trial, or conflicts with one."""

import hashlib
import json
import sqlite3
import zlib
from collections.abc import Mapping
from typing import Any, NamedTuple

from misstep.io.text import printable
from misstep.store.schema import NOT_A_PROBE

_STORED = f"""
SELECT key, repeat, file, trial, digest FROM episodes JOIN origins ON episode = key
WHERE probe = {NOT_A_PROBE} AND condition = ? AND world = ?
"""
UNNAMED = "unnamed "
_MOST_DIGITS = 4  # A trial with more digits is probably a seed or a time, and is not used as a repeat number.


class Origin(NamedTuple):
    file: str | None  # its absolute path, or UNNAMED and a number for a list of records or a stream; None if unknown
    trial: str | None  # if the episode names one
    digest: str  # a hash of what happened in the episode


def trial_of(fields: Mapping[str, Any]) -> str | None:
    """Returns the trial that a walk's fields name. An exported row names it as its `repeat`."""
    trial = next((fields[name] for name in ("trial", "repeat") if fields.get(name) is not None), None)
    return None if trial is None else printable(str(trial).strip().removesuffix(".0"))


def walk_digest(moves: str, scenes: bytes | None, fields: str) -> str:
    """Hashes the stored parts of an episode. The name of its file is left out, since it can be spelt in many ways."""
    own = {name: value for name, value in json.loads(fields).items() if name not in ("file", "episode_id")}
    content = json.dumps([moves, own]).encode() + (zlib.decompress(scenes) if scenes else b"")
    return hashlib.sha256(content).hexdigest()[:32]


def origins_of(connection: sqlite3.Connection, condition: int, world: int) -> dict[int, Origin]:
    """Returns the origin of each episode of one condition on one world, by the episode's key."""
    return {key: Origin(*origin) for key, _, *origin in connection.execute(_STORED, (condition, world))}


class Repeats:
    """Gives repeat numbers to one agent's episodes of one task. A trial's own small number is used if it is free."""

    def __init__(self) -> None:
        self.taken: set[int] = set()
        self._lowest_free = 0

    def next_for(self, trial: str | None) -> int:
        is_number = trial is not None and trial.isdecimal() and len(trial) <= _MOST_DIGITS
        if not is_number or (repeat := int(trial or 0)) in self.taken:
            while self._lowest_free in self.taken:
                self._lowest_free += 1
            repeat = self._lowest_free
        self.taken.add(repeat)
        return repeat


class Trials:
    """Matches new episodes of one agent on one task with the stored ones."""

    def __init__(self, connection: sqlite3.Connection, condition: int, world: int, as_repeats: bool) -> None:
        self._as_repeats = as_repeats
        self._repeats = Repeats()
        self._unmatched: dict[str, dict[int, Origin]] = {}  # by digest and key
        self.added: list[Origin] = []
        for key, repeat, *values in connection.execute(_STORED, (condition, world)):
            self._repeats.taken.add(repeat)
            origin = Origin(*values)
            self._unmatched.setdefault(origin.digest, {})[key] = origin

    def take_match(self, new: Origin) -> int | None:
        """Returns the key of the stored copy of this episode, if any. Each matches once, since trials can be equal."""
        alike = self._unmatched.get(new.digest, {})
        key = next((key for key, old in alike.items() if self._is_same(old, new)), None)
        if key is not None:
            del alike[key]
        return key

    def add(self, new: Origin) -> int:
        """Notes an episode that has no stored copy, and returns its repeat number."""
        self.added.append(new)
        return self._repeats.next_for(new.trial)

    def clashing(self) -> dict[int, Origin]:
        """Returns the stored episodes that an added one might be a correction of."""
        trials = {new.trial for new in self.added}
        return {
            key: old
            for alike in self._unmatched.values()
            for key, old in alike.items()
            if trials and (old.trial is None or None in trials or old.trial in trials)
        }

    def _is_same(self, old: Origin, new: Origin) -> bool:
        """Whether two episodes with the same content are one episode, rather than two trials that went alike."""
        if None not in (old.trial, new.trial) and old.trial != new.trial:
            return False
        if old.file == new.file:
            return True
        names_its_trial = new.trial is not None and old.trial == new.trial
        both_in_files = all(file is not None and not file.startswith(UNNAMED) for file in (old.file, new.file))
        return not self._as_repeats and (names_its_trial or not both_in_files)
