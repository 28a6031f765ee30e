"""Stores episodes that were played elsewhere, one at a time. If any of them is refused, none is stored."""

import json
import os
import sqlite3
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

from misstep.core.diagnosis import DiagnosedEpisode
from misstep.core.episode import ScoredEpisode
from misstep.core.logged_episode import UnreadEpisode
from misstep.core.protocols import AnyWorld
from misstep.core.row import Row
from misstep.envs.spellings import Spellings
from misstep.envs.walk_scoring import is_recording
from misstep.envs.walks import Walk, agent_of
from misstep.errors import InputError
from misstep.io.lines import PathLike, at
from misstep.io.text import count, printable
from misstep.store import code_changes, registering
from misstep.store.editing import editing
from misstep.store.episodes import NO_BUDGET, RECORDING, moves_to_text, outcome_of
from misstep.store.identity import Condition
from misstep.store.logs import DERIVED, LoggedTask, overrules, own_fields, pack_log, task_of
from misstep.store.missing import update_unread
from misstep.store.reader import stored_settings
from misstep.store.schema import NOT_A_PROBE, SCORER_VERSION, column, delete_episode, encode, insert, update
from misstep.store.trials import UNNAMED, Origin, Trials, trial_of, walk_digest


class Options(NamedTuple):
    budget: float | None
    rules: str
    replace: bool  # New episodes replace the stored ones that they conflict with.
    as_repeats: bool  # New episodes are kept beside the stored ones, as further repeats.


class _NewEpisode(NamedTuple):
    place: str
    agent: str
    world: AnyWorld | LoggedTask
    origin: Origin
    record: dict[str, Any]  # its values in the table of episodes
    parts: dict[str, dict[str, Any]]  # its values in other tables, by table


@contextmanager
def recording(out: PathLike, paths: Sequence[PathLike], options: Options) -> Iterator["Recorder"]:
    """Opens the run file `out` for episodes that are read from `paths`, and commits them at the end."""
    seed = stored_settings(out).get("seed", 0)
    with editing(Path(out), create=True) as connection:
        recorder = Recorder(connection, Path(out), options, seed)
        yield recorder
        recorder.finish(paths)


class Recorder:
    """Adds walks and diagnosed logs to a run file, and counts how many were new, already stored or replaced."""

    def __init__(self, connection: sqlite3.Connection, path: Path, options: Options, seed: int) -> None:
        self._connection, self._path, self._options = connection, path, options
        self._settings = {"seed": seed, "budget": options.budget, "rules": options.rules}
        unnamed = f"{UNNAMED}{uuid4().hex}"
        self._absolute = lru_cache(maxsize=16)(lambda file: _absolute(file) or unnamed)
        self._details: dict[str, dict[str, Any]] = {}  # for each environment that has been entered
        self._ids = Spellings("id", set(column(connection, "SELECT id FROM worlds")), str(path))
        self._conditions: dict[str, int] = {}
        self._worlds: dict[str, tuple[int, AnyWorld | LoggedTask]] = {}
        self._trials: dict[tuple[str, str], Trials] = {}
        self._added: dict[tuple[str, str], list[int]] = {}
        self._named: dict[tuple[str, str, str], tuple[str, str]] = {}  # each trial's digest and place
        self._files_seen_before: set[str | None] = set()
        self._overruled: list[tuple[str, str]] = []
        self._unread: list[tuple[str | None, str, str, str | None, int | None]] = []
        self.counts: Counter[str] = Counter()

    def add_walk(self, walk: Walk, episode: ScoredEpisode) -> None:
        outcome = outcome_of(episode)
        moves = moves_to_text(outcome.moves)
        fields = _json_fields({name: value for name, value in walk.fields.items() if name not in DERIVED})
        origin = Origin(self._absolute(walk.file), trial_of(walk.fields), walk_digest(moves, outcome.scenes, fields))
        record = {"budget": NO_BUDGET if episode.budget is None else episode.budget, "ending": outcome.ending}
        record |= {"moves": moves, "movers": outcome.movers, "scores": encode(outcome.scores)}
        parts: dict[str, dict[str, Any]] = {"episode_fields": {"fields": fields}}
        if outcome.scenes is not None:
            parts["scenes"] = {"first": 0, "body": outcome.scenes}
        with at(walk.place):
            agent = agent_of(walk.fields)
        self._add(_NewEpisode(walk.place, agent, walk.world, origin, record, parts))

    def add_diagnosed(self, diagnosed: DiagnosedEpisode) -> None:
        episode, columns = diagnosed.episode, diagnosed.columns
        body, digest = pack_log(diagnosed)
        origin = Origin(self._absolute(episode.file), trial_of({"trial": episode.trial}), digest)
        record = {"budget": NO_BUDGET, "ending": columns["ending"], "moves": "", "movers": ""}
        record["scores"] = json.dumps(columns, separators=(",", ":"), default=str)
        parts: Row = {"episode_fields": {"fields": _json_fields(own_fields(episode))}, "logs": {"body": body}}
        place = episode.file if episode.id == episode.file else f"{episode.file}, episode {episode.id}"
        self._add(_NewEpisode(place, printable(str(episode.agent)), task_of(episode), origin, record, parts))

    def add_unread(self, unread: UnreadEpisode, world: AnyWorld | LoggedTask | None) -> None:
        world_key = None if world is None else self._world_key(world, unread.place)
        file, agent = _absolute(unread.file), None if unread.agent is None else printable(unread.agent)
        self._unread.append((file, printable(unread.place), printable(unread.cause), agent, world_key))

    def finish(self, paths: Sequence[PathLike]) -> None:
        self._settle_clashes()
        entries = [
            (file, place, cause, None if agent is None else self._condition_key(agent), world)
            for file, place, cause, agent, world in self._unread
        ]
        roots = [Path(path) for path in map(_absolute, paths) if path]
        unread_changed = update_unread(self._connection, roots, set(self._conditions.values()), entries)
        if unread_changed or self.counts.keys() - {"stored"}:
            details = {name: value for found in self._details.values() for name, value in found.items()}
            registering.add_invocation(self._connection, {"study": None, "worlds": len(self._worlds), **details})

    def summary(self) -> str:
        new, stored, again, replaced = (self.counts[name] for name in ("new", "stored", "diagnosed again", "replaced"))
        listed = f"{new:,} new" + (f" (in place of {replaced:,})" if replaced else "")
        listed += f", {again:,} diagnosed again" if again else ""
        return f"{count(new + stored + again, 'episode')}: {listed}, {stored:,} already in {self._path}."

    def _add(self, episode: _NewEpisode) -> None:
        world = self._world_key(episode.world, episode.place)
        condition = self._condition_key(episode.agent)
        if (pair := (episode.agent, episode.world.id)) not in self._trials:
            self._trials[pair] = Trials(self._connection, condition, world, self._options.as_repeats)
        if self._was_given_before(episode):
            self.counts["stored"] += 1
        elif (match := self._trials[pair].take_match(episode.origin)) is not None:
            self._files_seen_before.add(episode.origin.file)
            self._refresh(match, episode)
        else:
            place = {"probe": NOT_A_PROBE, "world": world, "condition": condition}
            key = self._insert(episode, place | {"repeat": self._trials[pair].add(episode.origin)})
            self._added.setdefault(pair, []).append(key)
            self.counts["new"] += 1

    def _was_given_before(self, episode: _NewEpisode) -> bool:
        """Whether this command already had a copy of the episode. Another episode of the same trial is refused."""
        _, trial, digest = episode.origin
        if trial is None or self._options.as_repeats:
            return False
        if (name := (episode.agent, episode.world.id, trial)) not in self._named:
            self._named[name] = digest, episode.place
            return False
        if self._named[name][0] != digest:
            raise InputError(
                f"{self._named[name][1]} and {episode.place} differ, and both are trial {trial} of {episode.agent!r} "
                f"on {episode.world.id!r}. Nothing was stored. If they come from two agents, score each with a --label "
                "of its own. To keep both as repeats of one agent, add --as-repeats."
            )
        return True

    def _insert(self, episode: _NewEpisode, place: Mapping[str, int]) -> int:
        key = insert(self._connection, "episodes", {**place, **episode.record, "scorer": SCORER_VERSION})
        for table, values in {**episode.parts, "origins": episode.origin._asdict()}.items():
            insert(self._connection, table, {"episode": key, **values})
        return key

    def _refresh(self, key: int, episode: _NewEpisode) -> None:
        """Updates a stored log whose diagnosis has changed, for example because references are now given."""
        query = "SELECT probe, world, condition, repeat, scores FROM episodes WHERE key = ?"
        [(*place, scores)] = self._connection.execute(query, (key,))
        if "logs" not in episode.parts or scores == episode.record["scores"]:
            self.counts["stored"] += 1
            return
        if not self._options.replace and overrules(json.loads(scores), json.loads(episode.record["scores"])):
            self._overruled.append((episode.agent, episode.world.id))
        delete_episode(self._connection, key)
        self._insert(episode, dict(zip(("probe", "world", "condition", "repeat"), place, strict=True)))
        self.counts["diagnosed again"] += 1

    def _settle_clashes(self) -> None:
        if self._overruled:
            raise InputError(
                f"{self._holds(self._overruled)}, from the same logs but with another outcome or reference. Nothing "
                "was stored. To replace what is stored, add --replace. To keep both, give another --label."
            )
        clashes = {pair: found for pair, trials in self._trials.items() if (found := trials.clashing())}
        if clashes and not (self._options.replace or self._options.as_repeats):
            raise InputError(
                f"{self._holds(list(clashes))}. Nothing was stored. Say what the new episodes are:\n"
                "  --replace      a correction, which takes the place of the stored episodes of those tasks\n"
                "  --as-repeats   further trials of the same agent\n"
                "  --label NAME   another agent, or another version of it"
            )
        for pair, stored in clashes.items():
            files = {new.file for new in self._trials[pair].added}
            from_these_files = {key: old.file for key, old in stored.items() if old.file in files}
            if self._options.replace:  # a corrected file leaves the trials of other files alone
                self._replace(pair, list(from_these_files or stored))
            elif changed := self._files_seen_before.intersection(from_these_files.values()):
                raise InputError(
                    f"{changed.pop()} has changed in part since it was stored, so a new trial cannot be told from the "
                    "stored one. Nothing was stored. Give each trial's file a name of its own, or use --replace."
                )

    def _replace(self, pair: tuple[str, str], keys: Sequence[int]) -> None:
        """Deletes stored episodes, and gives their repeat numbers to the new ones."""
        freed = sorted(column(self._connection, "SELECT repeat FROM episodes WHERE key = ?", key)[0] for key in keys)
        for key in keys:
            delete_episode(self._connection, key)
        for key, repeat in zip(self._added[pair], freed, strict=False):
            update(self._connection, "episodes", key, repeat=repeat)
        self.counts["replaced"] += len(keys)

    def _holds(self, pairs: Sequence[tuple[str, str]]) -> str:
        agent, task = pairs[0]
        tasks = count(len({task for other, task in pairs if other == agent}), "task")
        return f"{self._path} already holds episodes of {agent!r} on {tasks} of these, such as {task!r}"

    def _condition_key(self, agent: str) -> int:
        if agent not in self._conditions:
            with at(str(self._path)):
                wanted = [Condition(label, RECORDING) for label in (*self._conditions, agent)]
                keys = registering.register_conditions(self._connection, wanted, None)
            self._conditions[agent] = keys[wanted[-1]]
        return self._conditions[agent]

    def _world_key(self, world: AnyWorld | LoggedTask, place: str) -> int:
        if world.id not in self._worlds:
            if isinstance(world, LoggedTask) or is_recording(world):
                self._ids.check(world.id, place)
            with at(str(self._path)):
                if world.env not in self._details:
                    registering.register_settings(self._connection, world.env, self._settings)
                    self._details[world.env] = code_changes.settle_environment(self._connection, world, world.env, None)
                self._worlds[world.id] = registering.register_world(self._connection, world), world
        key, first = self._worlds[world.id]
        if first is not world and first.content_hash != world.content_hash:
            raise InputError(f"{place}: an earlier episode was on another world with the id {world.id!r}.")
        return key


def _absolute(file: PathLike | None) -> str | None:
    """Returns the absolute path of a file or folder, or None for a stream."""
    if file is None or not (os.path.isfile(file) or os.path.isdir(file)):  # noqa: PTH112, PTH113 - Path's can raise
        return None
    return printable(os.path.realpath(file))


def _json_fields(fields: Mapping[str, Any]) -> str:
    # SQLite's JSON has no NaN, which data frames write for what is missing.
    return json.dumps(json.loads(json.dumps(fields, default=str), parse_constant=lambda _: None), sort_keys=True)
