"""Joins run files: their settings, worlds and conditions. `merge_episodes` joins what was played."""

import json
import sqlite3
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from misstep.envs.grid.world import GRID
from misstep.errors import InputError
from misstep.io.lines import at
from misstep.store import code_changes, identity, plans
from misstep.store.editing import editing, encode, insert, select
from misstep.store.merge_episodes import EpisodeJoiner
from misstep.store.reader import Run
from misstep.store.registering import widen_env
from misstep.store.rows import StoredCondition, read_conditions
from misstep.store.schema import store_errors
from misstep.store.unread import join_unread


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
        plans.join(source, old, target, new)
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
