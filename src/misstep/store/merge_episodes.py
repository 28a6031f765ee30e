"""Joins the episodes of two run files, so that each play counts once and each paid call stays on the bill."""

import json
import sqlite3
from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from itertools import count, zip_longest
from typing import Any

from misstep.core.endings import INTERRUPTED
from misstep.errors import InputError
from misstep.io.json_text import digest
from misstep.store import identity, ledger
from misstep.store.calls import read_calls
from misstep.store.editing import Record, delete_episode, insert, select
from misstep.store.logs import overrules
from misstep.store.records import RECORDING, moves_from_text
from misstep.store.rows import read_conditions
from misstep.store.scenes import read_scenes, same_scene
from misstep.store.schema import EPISODE_PARTS, NOT_A_PROBE
from misstep.store.trials import Trials, origins_of

_PLAYED_TWICE = "played twice"
_GROUPS = "SELECT DISTINCT probe, world, condition FROM episodes ORDER BY probe, world, condition"


class _Play:
    """A stored episode. Its parts are read only if it has to be told from another."""

    def __init__(self, connection: sqlite3.Connection, record: Record) -> None:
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
