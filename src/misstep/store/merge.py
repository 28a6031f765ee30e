"""Joins run files: their settings, worlds and conditions. `merge_episodes` joins what was played."""

import json
import sqlite3
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from itertools import count, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from misstep.core.endings import INTERRUPTED
from misstep.envs.grid.world import GRID
from misstep.errors import InputError
from misstep.io.json_text import digest
from misstep.io.lines import at
from misstep.store import code_changes, identity, ledger
from misstep.store.calls import read_calls
from misstep.store.editing import editing
from misstep.store.episodes import RECORDING, moves_from_text, read_scenes, same_scene
from misstep.store.logs import overrules
from misstep.store.missing import join_plans, join_unread
from misstep.store.opening import store_errors
from misstep.store.reader import Run
from misstep.store.registering import widen_env
from misstep.store.rows import StoredCondition, read_conditions
from misstep.store.schema import EPISODE_PARTS, NOT_A_PROBE, delete_episode, encode, insert, select
from misstep.store.trials import Trials, origins_of

_PLAYED_TWICE = "played twice"
_GROUPS = "SELECT DISTINCT probe, world, condition FROM episodes ORDER BY probe, world, condition"


class Merged(NamedTuple):
    """What one file brought: counts of episodes, with answers to probes among them."""

    path: Path
    new: int
    duplicates: int
    further: int  # that had got further than the unfinished one that they replace
    as_repeats: int  # that were given another repeat's number
    calls_set_aside: int  # of plays that are not kept; they still count as spent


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
    """Adds to the target what it lacks of the source, or of `only` some of the source's conditions."""
    _join_settings(source, target)
    related = _join_invocations(source, target)
    worlds = {world["key"]: _join_world(world, target) for world in select(source, "worlds")}
    wanted = [one for key, one in read_conditions(source).items() if only is None or key in only]
    conditions = _join_conditions(wanted, source, target)
    for old, new in conditions.items():
        _join_discarded(select(source, "discarded_calls", condition=old), new, target, related)
        join_plans(source, old, target, new)
    join_unread(source, target, worlds, conditions, only is None)
    joiner = EpisodeJoiner(source, target, as_repeats)
    joiner.join(worlds, conditions)
    return Merged(path, *(joiner.counts[name] for name in Merged._fields[1:]))


def _join_settings(source: sqlite3.Connection, target: sqlite3.Connection) -> None:
    def read(connection: sqlite3.Connection) -> dict[str, Any]:
        stored = {record["name"]: json.loads(record["value"]) for record in select(connection, "settings")}
        return {"env": GRID, **stored} if stored else {}

    theirs, ours = read(source), read(target)
    if found := identity.setting_differences(ours, theirs, identity.MERGE_SIDES):
        raise identity.refusal("its settings differ", found, "Keep them apart: compare and report take several files.")
    for record in select(source, "settings"):
        if record["name"] not in ours:
            insert(target, "settings", record)
    if ours and theirs:
        widen_env(target, ours["env"], theirs["env"])
        _check_environment_code(source, target, ours["env"])


def _check_environment_code(source: sqlite3.Connection, target: sqlite3.Connection, env: str) -> None:
    codes = [code_changes.environment_code(connection) for connection in (target, source)]
    changes = [one for connection in (target, source) for one in code_changes.environment_changes(connection, env)]
    accepted = {change[side] for change in changes for side in ("from", "to")}
    if None not in codes and codes[0] != codes[1] and not accepted.issuperset(codes):
        found = _differences({identity.HASH: codes[0]}, {identity.HASH: codes[1]})
        fix = (
            'If it plays just as before, repeat the older run\'s command with --accept-change "REASON", and merge then.'
        )
        raise identity.refusal(f"it was played with other code for {env}", found, fix)


def _differences(ours: identity.Identity, theirs: identity.Identity) -> list[str]:
    return identity.differences(ours, theirs, identity.MERGE_SIDES)


def _join_invocations(source: sqlite3.Connection, target: sqlite3.Connection) -> bool:
    """Tells whether the files share any of their past."""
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
    strangers = [old for old in ours if not any(equal(old, new) for new in theirs)]
    keys = {}
    for new in theirs:
        if old := next((old for old in ours if equal(old, new)), None):
            notes = encode(_union(old.notes, new.notes))
            target.execute("UPDATE conditions SET notes = ? WHERE key = ?", (notes, old.key))
            keys[new.key] = old.key
        else:
            _check_may_share_label(new, [old for old in strangers if old.agent == new.agent])
            [record] = select(source, "conditions", key=new.key)
            keys[new.key] = insert(target, "conditions", record | {"key": None})
        if old and old.columns["reference"] and not new.columns["reference"]:
            columns = encode(old.columns | {"reference": False})
            target.execute("UPDATE conditions SET columns = ? WHERE key = ?", (columns, old.key))
    return keys


def _check_may_share_label(new: StoredCondition, others: Sequence[StoredCondition]) -> None:
    if unlike := [old for old in others if not identity.are_levels_of_one_agent(old.identity, new.identity)]:
        found = min((_differences(old.identity, new.identity) for old in unlike), key=len)
        fix = "To keep both, give one another name with `misstep rename`."
        raise identity.refusal(f"its {new.agent!r} has other settings", found, fix)


def _union(first: Any, second: Any) -> Any:
    """Of notes. Where two plain values differ, the first stays."""
    if isinstance(first, dict) and isinstance(second, dict):
        return first | {name: _union(first[name], value) if name in first else value for name, value in second.items()}
    if isinstance(first, list) and isinstance(second, list):
        return first + [item for item in second if item not in first]
    return first


def _join_discarded(theirs: list[dict[str, Any]], condition: int, target: sqlite3.Connection, related: bool) -> None:
    """These calls have no identity. Equal ones are taken for the same only in files that share some of their past."""

    def content(record: dict[str, Any]) -> tuple[Any, ...]:
        return tuple(value for name, value in record.items() if name not in ("condition", "cost"))  # prices can change

    held = Counter(map(content, select(target, "discarded_calls", condition=condition) if related else ()))
    for record in theirs:
        held[content(record)] -= 1
        if held[content(record)] < 0:
            insert(target, "discarded_calls", record | {"condition": condition})


class _Play:
    """A stored episode. Its parts are read only if it has to be told from another."""

    def __init__(self, connection: sqlite3.Connection, record: dict[str, Any]) -> None:
        self.connection, self.record = connection, record
        self.key, self.repeat, self.finished = record["key"], record["repeat"], record["ending"] != INTERRUPTED

    @cached_property
    def calls(self) -> list[tuple[str, str]]:
        """Each reply, with a hash of the provider's whole message, whose time and id tell it from an equal one."""
        return [(call.answer.text, digest(call.answer.raw)) for call in read_calls(self.connection, self.key)]

    @property
    def call_names(self) -> list[str]:
        """As reasons for setting them aside. They keep a call from being billed again by a later merge."""
        return [f"{_PLAYED_TWICE}: {number} {message[:16]}" for number, (_, message) in enumerate(self.calls)]

    @property
    def progress(self) -> tuple[bool, int, int]:
        return self.finished, len(self.calls), len(self.record["movers"])

    def is_same_play(self, other: "_Play") -> bool:
        """A copy of the other, or the other at an earlier or later time."""
        early, late = sorted((self, other), key=lambda play: play.progress)
        if early.calls and not early.finished:
            return early.calls == late.calls[: len(early.calls)]
        return self.difference(other) is None and self.calls == other.calls

    def difference(self, other: "_Play") -> str | None:
        """The first, in words."""
        return next(filter(None, (find(other) for find in (self._in_moves, self._in_outcome, self._in_parts))), None)

    def _in_moves(self, other: "_Play") -> str | None:
        moves = [moves_from_text(play.record["moves"]) for play in (self, other)]
        if moves[0] == moves[1]:
            return None
        step, pair = next(
            (n, two) for n, two in enumerate(zip_longest(*moves, fillvalue="(none)"), 1) if two[0] != two[1]
        )
        return _contrast(f"move {step}", *pair)

    def _in_outcome(self, other: "_Play") -> str | None:
        names = (name for name in ("ending", "budget", "movers") if self.record[name] != other.record[name])
        return next((_contrast(name, self.record[name], other.record[name]) for name in names), None)

    def _in_parts(self, other: "_Play") -> str | None:
        for number, ((ours, _), (theirs, _)) in enumerate(zip_longest(self.calls, other.calls, fillvalue=("", "")), 1):
            if ours != theirs:
                return _contrast(f"reply {number}", ours, theirs)
        scenes = (read_scenes(play.connection, play.key) for play in (self, other))
        steps = (step for step, pair in enumerate(zip(*scenes, strict=False)) if not same_scene(*pair))
        return next((f"the environment answered differently at step {step}" for step in steps), None)


def _contrast(what: str, ours: Any, theirs: Any) -> str:
    return identity.differences({what: ours}, {what: theirs}, identity.MERGE_SIDES)[0]


class EpisodeJoiner:
    def __init__(self, source: sqlite3.Connection, target: sqlite3.Connection, as_repeats: bool) -> None:
        self._source, self._target, self._as_repeats = source, target, as_repeats
        self._conditions = read_conditions(target)
        self._conflicts: list[str] = []
        reasons = target.execute("SELECT reason FROM discarded_calls WHERE reason LIKE ?", (f"{_PLAYED_TWICE}%",))
        self._set_aside_before = {reason for (reason,) in reasons}
        self.counts: Counter[str] = Counter()

    def join(self, worlds: Mapping[int, int], conditions: Mapping[int, int]) -> None:
        """The mappings give the target's key for each of the source's."""
        for probe, world, condition in self._source.execute(_GROUPS).fetchall():
            if condition in conditions:
                theirs = select(self._source, "episodes", probe=probe, world=world, condition=condition)
                place = {"probe": probe, "world": worlds[world], "condition": conditions[condition]}
                recorded = self._conditions[place["condition"]].identity.get("played through") == RECORDING
                join_plays = self._join_recorded if recorded else self._join_repeats
                join_plays([_Play(self._source, record | place) for record in theirs], place)
                if self._set_aside_before:
                    self._take_back(place)
        if self._conflicts:
            more = [f"and {len(self._conflicts) - 3:,} more"] if len(self._conflicts) > 3 else []
            fix = "Keep both as repeats with --as-repeats, or as two conditions with `misstep rename`."
            raise InputError(
                "\n  ".join(["these episodes went differently:", *self._conflicts[:3], *more]) + f"\n{fix}"
            )

    def _join_recorded(self, theirs: list[_Play], place: Mapping[str, int]) -> None:
        """Episodes that were played elsewhere are told apart as `score` tells them."""
        trials = Trials(self._target, place["condition"], place["world"], self._as_repeats)
        origins = origins_of(self._source, *self._source_place(theirs[0]))
        for play in theirs:
            origin = origins[play.key]
            if (twin := trials.take_twin(origin)) is None:
                self._copy(play, trials.add(origin), "new")
                continue
            own = _Play(self._target, select(self._target, "episodes", key=twin)[0])
            scores = [json.loads(one.record["scores"]) for one in (own, play)]
            if not overrules(*reversed(scores)):
                self.counts["duplicates"] += 1
            elif overrules(*scores):
                self._conflicts.append(f"{self._name(play)}: its outcome or its reference differs")
            else:
                delete_episode(self._target, twin)
                self._copy(play, own.repeat, "further")
        if trials.clashing() and not self._as_repeats:
            self._conflicts.append(f"{self._name(theirs[0])}: each file has an episode that the other lacks")

    def _source_place(self, play: _Play) -> tuple[int, int]:
        [record] = select(self._source, "episodes", key=play.key)
        return record["condition"], record["world"]

    def _join_repeats(self, theirs: list[_Play], place: Mapping[str, int]) -> None:
        """One condition's episodes on one world."""
        held = {one["repeat"]: _Play(self._target, one) for one in select(self._target, "episodes", **place)}
        unmatched, strangers = dict(held), []
        for play in theirs:
            if (own := held.get(play.repeat)) and own.is_same_play(play):
                self._keep_fuller(unmatched.pop(play.repeat), play)
            else:
                strangers.append(play)
        claimed = {play.repeat for play in theirs}
        free, new = count(1 + max([*held, *claimed])), []
        for play in strangers:
            # An earlier merge may have given it another number. Scripted repeats are often equal, and yet each counts.
            may_be_any = play.repeat in held or (unmatched and play.calls)
            candidates = (one for one in unmatched.values() if may_be_any or one.repeat in claimed)
            if twin := next((one for one in candidates if one.is_same_play(play)), None):
                self._keep_fuller(unmatched.pop(twin.repeat), play)
            else:
                new.append(play)
        for play in new:
            if play.repeat not in held:
                self._copy(play, play.repeat, "new")
            else:
                self._settle(play, free)

    def _settle(self, play: _Play, free: "count[int]") -> None:
        """Two plays claim one repeat."""
        place = {name: play.record[name] for name in ("probe", "world", "repeat", "condition")}
        own = _Play(self._target, select(self._target, "episodes", **place)[0])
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
            self.counts["duplicates"] += 1

    def _copy(self, play: _Play, repeat: int, counted_as: str) -> None:
        key = insert(self._target, "episodes", play.record | {"key": None, "repeat": repeat})
        for table in EPISODE_PARTS:
            for record in select(self._source, table, episode=play.key):
                insert(self._target, table, record | {"episode": key})
        self.counts[counted_as] += 1

    def _set_aside(self, play: _Play, condition: int) -> None:
        billed = ledger.billed_calls(play.connection, play.key)
        for reason, call in zip(play.call_names, billed, strict=True):
            if reason not in self._set_aside_before:
                insert(self._target, "discarded_calls", {"condition": condition, "reason": reason, **call})
                self.counts["calls_set_aside"] += 1

    def _take_back(self, place: Mapping[str, int]) -> None:
        """Calls that an earlier merge set aside, and that are part of an episode here."""
        for record in select(self._target, "episodes", **place):
            for reason in self._set_aside_before.intersection(_Play(self._target, record).call_names):
                query = "DELETE FROM discarded_calls WHERE reason = ? AND condition = ?"
                self._target.execute(query, (reason, place["condition"]))

    def _name(self, play: _Play) -> str:
        record = play.record
        [world] = select(self._target, "worlds", key=record["world"])
        where = f"world {world['id']!r}" if record["probe"] == NOT_A_PROBE else f"probe {record['probe']}"
        return f"{self._conditions[record['condition']].name!r} on {where}, repeat {play.repeat}"
