"""Merges run files, so that each episode counts once and each paid call stays on the bill."""

import json
import sqlite3
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property, partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from misstep.core.endings import INTERRUPTED
from misstep.envs.adapters import GRID
from misstep.errors import InputError
from misstep.io.json_text import digest
from misstep.io.lines import at
from misstep.store import code_changes, identity, ledger
from misstep.store.calls import read_calls
from misstep.store.editing import editing
from misstep.store.episodes import RECORDING, moves_from_text, read_scenes, same_scene
from misstep.store.logs import overrules
from misstep.store.missing import plan_union, read_plan, update_unread, write_plan
from misstep.store.opening import store_errors
from misstep.store.reader import Run
from misstep.store.registering import widen_env
from misstep.store.rows import StoredCondition, read_conditions
from misstep.store.schema import (
    EPISODE_PARTS,
    NOT_A_PROBE,
    column,
    delete_episode,
    encode,
    insert,
    read_settings,
    select,
    update,
)
from misstep.store.trials import Origin, Trials, origins_of

_SIDES = ("in the files before it", "in this one")
_differences = partial(identity.differences, sides=_SIDES)
_PLAYED_TWICE = "played twice"
_GROUPS = "SELECT DISTINCT probe, world, condition FROM episodes ORDER BY probe, world, condition"


class Merged(NamedTuple):
    """What one file added to a merge. The counts of episodes include answers to probes."""

    path: Path
    new: int
    duplicates: int
    further: int  # episodes that replaced an unfinished copy of themselves
    as_repeats: int  # episodes that were kept under a new repeat number
    calls_set_aside: int  # calls of episodes that were not kept, which still count as spent


def merge_runs(runs: Sequence[Run], out: Path, as_repeats: bool = False) -> list[Merged]:
    others = [run for run in runs if not (out.exists() and out.samefile(run.path))]
    if not others:
        raise InputError(f"name a run file to merge into {out}.")
    merged = []
    with editing(out, create=True) as target:
        for run in others:
            with run.opened() as source, store_errors(out), at(f"{run.path} cannot be merged, so nothing was"):
                source.execute("BEGIN")
                merged.append(join(source, run.path, target, as_repeats=as_repeats))
    return merged


def join(
    source: sqlite3.Connection,
    path: Path,
    target: sqlite3.Connection,
    *,
    as_repeats: bool = False,
    only: Collection[int] | None = None,
) -> Merged:
    """Adds to the target whatever it lacks of the source. `only` limits this to the conditions with these keys."""
    _join_settings(source, target)
    related = _join_invocations(source, target)
    worlds = {world["key"]: _join_world(world, target) for world in select(source, "worlds")}
    wanted = [one for key, one in read_conditions(source).items() if only is None or key in only]
    conditions = _join_conditions(wanted, source, target)
    for old, new in conditions.items():
        _join_discarded(select(source, "discarded_calls", condition=old), new, target, related)
        write_plan(target, new, plan_union(read_plan(target, new), read_plan(source, old)))
    unread = [
        (file, place, cause, conditions.get(condition), worlds.get(world))
        for _, file, place, cause, condition, world in source.execute("SELECT * FROM unread").fetchall()
        if only is None or condition in only
    ]
    update_unread(target, (), (), unread)
    counts = _EpisodeJoiner(source, target, as_repeats).join(worlds, conditions)
    return Merged(path, *(counts[name] for name in Merged._fields[1:]))


def _join_settings(source: sqlite3.Connection, target: sqlite3.Connection) -> None:
    theirs, ours = (stored and {"env": GRID, **stored} for stored in map(read_settings, (source, target)))
    if found := identity.setting_differences(ours, theirs, _SIDES):
        raise identity.refusal("its settings differ", found, "Keep them apart: compare and report take several files.")
    for record in select(source, "settings"):
        if record["name"] not in ours:
            insert(target, "settings", record)
    if ours and theirs:
        widen_env(target, ours["env"], theirs["env"])
        _check_environment_code(source, target, ours["env"])


def _check_environment_code(source: sqlite3.Connection, target: sqlite3.Connection, env: str) -> None:
    codes = [code_changes.environment_code(connection) for connection in (target, source)]
    changes = code_changes.changes_on_record(select(target, "conditions") + select(source, "conditions"), env)
    accepted = {change[side] for change in changes for side in ("from", "to")}
    if None not in codes and codes[0] != codes[1] and not accepted.issuperset(codes):
        found = _differences({identity.HASH: codes[0]}, {identity.HASH: codes[1]})
        fix = 'If it plays just as before, repeat the older command with --accept-change "REASON", and then merge.'
        raise identity.refusal(f"it was played with other code for {env}", found, fix)


def _join_invocations(source: sqlite3.Connection, target: sqlite3.Connection) -> bool:
    """Copies the records of commands. Returns whether the files share any, as two copies of one file do."""
    ours, theirs = ([(one["started"], one["details"]) for one in select(c, "invocations")] for c in (target, source))
    for started, details in (Counter(theirs) - Counter(ours)).elements():
        insert(target, "invocations", {"started": started, "details": details})
    return not set(ours).isdisjoint(theirs)


def _join_world(world: dict[str, Any], target: sqlite3.Connection) -> int:
    if not (held := select(target, "worlds", id=world["id"])):
        return insert(target, "worlds", world | {"key": None})
    if held[0]["hash"] != world["hash"]:
        found = _differences(*(json.loads(one["body"]) for one in (held[0], world)))
        raise identity.refusal(f"it holds another world with the id {world['id']!r}", found, "Keep them apart.")
    return int(held[0]["key"])


def _join_conditions(
    theirs: Sequence[StoredCondition], source: sqlite3.Connection, target: sqlite3.Connection
) -> dict[int, int]:
    def equal(one: StoredCondition, other: StoredCondition) -> bool:
        return one.agent == other.agent and identity.same(one.identity, other.identity)

    ours = list(read_conditions(target).values())
    others = [old for old in ours if not any(equal(old, new) for new in theirs)]
    keys = {}
    for new in theirs:
        if old := next((old for old in ours if equal(old, new)), None):
            columns = old.columns | {"reference": old.columns["reference"] and new.columns["reference"]}
            update(target, "conditions", old.key, notes=encode(_union(old.notes, new.notes)), columns=encode(columns))
            keys[new.key] = old.key
            continue
        namesakes = [one.identity for one in others if one.agent == new.agent]
        if unlike := [one for one in namesakes if not identity.are_levels_of_one_agent(one, new.identity)]:
            found = min((_differences(one, new.identity) for one in unlike), key=len)
            fix = "To keep both, give one another name with `misstep rename`."
            raise identity.refusal(f"its {new.agent!r} has other settings", found, fix)
        keys[new.key] = insert(target, "conditions", select(source, "conditions", key=new.key)[0] | {"key": None})
    return keys


def _union(first: Any, second: Any) -> Any:
    """Combines the notes of two conditions. Where two plain values differ, the first is kept."""
    if isinstance(first, dict) and isinstance(second, dict):
        return first | {name: _union(first[name], value) if name in first else value for name, value in second.items()}
    if isinstance(first, list) and isinstance(second, list):
        return first + [item for item in second if item not in first]
    return first


def _join_discarded(theirs: list[dict[str, Any]], condition: int, target: sqlite3.Connection, related: bool) -> None:
    """Copies discarded calls. They have no id, so equal ones count as one only if the files are `related` copies."""

    def content(record: dict[str, Any]) -> tuple[Any, ...]:
        return tuple(value for name, value in record.items() if name not in ("condition", "cost"))  # prices can change

    held = Counter(map(content, select(target, "discarded_calls", condition=condition) if related else ()))
    for record in theirs:
        held[content(record)] -= 1
        if held[content(record)] < 0:
            insert(target, "discarded_calls", record | {"condition": condition})


class _Play:
    """A stored episode. Its calls and scenes are read only when it is compared with another."""

    def __init__(self, connection: sqlite3.Connection, record: dict[str, Any]) -> None:
        self.connection, self.record = connection, record
        self.key, self.repeat, self.finished = record["key"], record["repeat"], record["ending"] != INTERRUPTED

    @cached_property
    def calls(self) -> list[tuple[str, str]]:
        """Each reply, with a hash of the provider's whole message, whose time and id tell equal replies apart."""
        return [(call.answer.text, digest(call.answer.raw)) for call in read_calls(self.connection, self.key)]

    @property
    def call_names(self) -> list[str]:
        """A name for each call. A discarded call is stored under it, so that a later merge does not bill it again."""
        return [f"{_PLAYED_TWICE}: {number} {message[:16]}" for number, (_, message) in enumerate(self.calls)]

    @property
    def progress(self) -> tuple[bool, int, int]:
        return self.finished, len(self.calls), len(self.record["movers"])

    def is_same_play(self, other: "_Play") -> bool:
        """Whether this is a copy of the other, perhaps made when it was less or more complete."""
        early, late = sorted((self, other), key=lambda play: play.progress)
        if early.calls and not early.finished:
            return early.calls == late.calls[: len(early.calls)]
        return self.difference(other) is None and self.calls == other.calls

    def difference(self, other: "_Play") -> str | None:
        """Describes the first thing that differs between two plays, or returns None if they went alike."""
        if found := _differences(self._events(), other._events()):
            return found[0]
        scenes = (read_scenes(play.connection, play.key) for play in (self, other))
        steps = (step for step, pair in enumerate(zip(*scenes, strict=False)) if not same_scene(*pair))
        return next((f"the environment answered differently at step {step}" for step in steps), None)

    def _events(self) -> dict[str, Any]:
        moves = {f"move {step}": move for step, move in enumerate(moves_from_text(self.record["moves"]), 1)}
        replies = {f"reply {number}": text for number, (text, _) in enumerate(self.calls, 1)}
        return moves | {name: self.record[name] for name in ("ending", "budget", "movers")} | replies


class _EpisodeJoiner:
    def __init__(self, source: sqlite3.Connection, target: sqlite3.Connection, as_repeats: bool) -> None:
        self._source, self._target, self._as_repeats = source, target, as_repeats
        self._conditions = read_conditions(target)
        self._conflicts: list[str] = []
        reasons = column(target, "SELECT reason FROM discarded_calls WHERE reason LIKE ?", f"{_PLAYED_TWICE}%")
        self._set_aside_before = set(reasons)
        self._counts: Counter[str] = Counter()

    def join(self, worlds: Mapping[int, int], conditions: Mapping[int, int]) -> Counter[str]:
        """Copies the episodes, and returns the counts for `Merged`. The mappings lead from source to target keys."""
        for probe, world, condition in self._source.execute(_GROUPS).fetchall():
            if condition in conditions:
                records = select(self._source, "episodes", probe=probe, world=world, condition=condition)
                place = {"probe": probe, "world": worlds[world], "condition": conditions[condition]}
                theirs = [_Play(self._source, record | place) for record in records]
                if self._conditions[place["condition"]].identity.get("played through") == RECORDING:
                    self._join_recorded(theirs, origins_of(self._source, condition, world), place)
                else:
                    self._join_repeats(theirs, place)
                if self._set_aside_before:
                    self._take_back(place)
        if self._conflicts:
            more = [f"and {len(self._conflicts) - 3:,} more"] if len(self._conflicts) > 3 else []
            fix = "Keep both as repeats with --as-repeats, or as two conditions with `misstep rename`."
            raise identity.refusal("these episodes went differently", [*self._conflicts[:3], *more], fix)
        return self._counts

    def _join_recorded(self, theirs: list[_Play], origins: Mapping[int, Origin], place: Mapping[str, int]) -> None:
        """Joins episodes that were played elsewhere. They are matched in the same way as `score` matches them."""
        trials = Trials(self._target, place["condition"], place["world"], self._as_repeats)
        for play in theirs:
            origin = origins[play.key]
            if (match := trials.take_match(origin)) is None:
                self._copy(play, trials.add(origin), "new")
                continue
            own = _Play(self._target, select(self._target, "episodes", key=match)[0])
            scores = [json.loads(one.record["scores"]) for one in (own, play)]
            if not overrules(*reversed(scores)):
                self._counts["duplicates"] += 1
            elif overrules(*scores):
                self._conflicts.append(f"{self._name(play)}: its outcome or its reference differs")
            else:
                delete_episode(self._target, match)
                self._copy(play, own.repeat, "further")
        if trials.clashing() and not self._as_repeats:
            self._conflicts.append(f"{self._name(theirs[0])}: each file has an episode that the other lacks")

    def _join_repeats(self, theirs: list[_Play], place: Mapping[str, int]) -> None:
        """Joins the episodes that one condition played on one world."""
        held = {one["repeat"]: _Play(self._target, one) for one in select(self._target, "episodes", **place)}
        unmatched, others = dict(held), []
        for play in theirs:
            if (own := held.get(play.repeat)) and own.is_same_play(play):
                self._keep_fuller(unmatched.pop(play.repeat), play)
            else:
                others.append(play)
        claimed = {play.repeat for play in theirs}
        free, new = count(1 + max([*held, *claimed])), []
        for play in others:
            # An earlier merge may have renumbered it. Repeats of a scripted agent are often equal, but each one counts.
            may_be_any = play.repeat in held or (unmatched and play.calls)
            candidates = (one for one in unmatched.values() if may_be_any or one.repeat in claimed)
            if match := next((one for one in candidates if one.is_same_play(play)), None):
                self._keep_fuller(unmatched.pop(match.repeat), play)
            else:
                new.append(play)
        for play in new:
            if play.repeat in held:
                self._settle(play, place, free)
            else:
                self._copy(play, play.repeat, "new")

    def _settle(self, play: _Play, place: Mapping[str, int], free: "count[int]") -> None:
        """Decides what to keep when the target has another play under the same repeat number."""
        own = _Play(self._target, select(self._target, "episodes", repeat=play.repeat, **place)[0])
        both_finished = own.finished and play.finished
        if self._as_repeats and both_finished:
            self._copy(play, next(free), "as_repeats")
        elif both_finished and (difference := own.difference(play)):
            self._conflicts.append(f"{self._name(play)}: {difference}")
        else:
            self._set_aside(own if play.progress > own.progress else play, place["condition"])
            self._keep_fuller(own, play)

    def _keep_fuller(self, own: _Play, play: _Play) -> None:
        if play.progress > own.progress:
            delete_episode(self._target, own.key)
            self._copy(play, own.repeat, "further")
        else:
            self._counts["duplicates"] += 1

    def _copy(self, play: _Play, repeat: int, counted_as: str) -> None:
        key = insert(self._target, "episodes", play.record | {"key": None, "repeat": repeat})
        for table in EPISODE_PARTS:
            for record in select(self._source, table, episode=play.key):
                insert(self._target, table, record | {"episode": key})
        self._counts[counted_as] += 1

    def _set_aside(self, play: _Play, condition: int) -> None:
        for reason, call in zip(play.call_names, read_calls(play.connection, play.key), strict=True):
            if reason not in self._set_aside_before:
                ledger.discard(self._target, condition, reason, call.answer.usage, call.answer.text)
                self._counts["calls_set_aside"] += 1

    def _take_back(self, place: Mapping[str, int]) -> None:
        """Removes the calls that an earlier merge discarded and that now belong to an episode again."""
        for record in select(self._target, "episodes", **place):
            for reason in self._set_aside_before.intersection(_Play(self._target, record).call_names):
                query = "DELETE FROM discarded_calls WHERE reason = ? AND condition = ?"
                self._target.execute(query, (reason, place["condition"]))

    def _name(self, play: _Play) -> str:
        record = play.record
        [world] = select(self._target, "worlds", key=record["world"])
        where = f"world {world['id']!r}" if record["probe"] == NOT_A_PROBE else f"probe {record['probe']}"
        return f"{self._conditions[record['condition']].name!r} on {where}, repeat {play.repeat}"
