"""Enters a command's settings, conditions and worlds in a run file, and refuses those that do not fit what it holds."""

import json
import logging
import shlex
import sqlite3
import sys
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

import misstep
from misstep.core.protocols import World
from misstep.core.row import world_columns
from misstep.envs.grid.world import GRID
from misstep.envs.walk_names import family_of
from misstep.envs.world_files import any_world_to_json
from misstep.errors import InputError
from misstep.store import code_changes, identity
from misstep.store.identity import Condition
from misstep.store.logs import LoggedTask
from misstep.store.schema import encode

_UNPLAYED = """
SELECT key, agent, identity FROM conditions WHERE key NOT IN (
    SELECT condition FROM episodes UNION SELECT condition FROM discarded_calls
    UNION SELECT condition FROM unread WHERE condition IS NOT NULL
)
"""
_NOTE = "former_labels"


def register_settings(connection: sqlite3.Connection, env: str, settings: Mapping[str, Any]) -> None:
    stored = {name: json.loads(value) for name, value in connection.execute("SELECT name, value FROM settings")}
    identity.check_settings({"env": GRID, **stored} if stored else {}, {"env": env, **settings})
    for name, value in {**settings, **({} if env == GRID else {"env": env})}.items():
        connection.execute("INSERT OR IGNORE INTO settings VALUES (?, ?)", (name, encode(value)))
    widen_env(connection, stored.get("env", env), env)


def widen_env(connection: sqlite3.Connection, stored: str, added: str) -> None:
    """A file with several levels has their family for its environment, such as "textworld"."""
    if stored != added:
        connection.execute("UPDATE settings SET value = ? WHERE name = 'env'", (encode(family_of(added)),))


def add_invocation(connection: sqlite3.Connection, details: Mapping[str, Any]) -> None:
    versions = {"misstep": misstep.__version__, "python": sys.version.split()[0]}
    now = datetime.now(UTC).isoformat(timespec="seconds")
    connection.execute("INSERT INTO invocations VALUES (NULL, ?, ?)", (now, encode({**versions, **details})))


def register_conditions(
    connection: sqlite3.Connection, conditions: Iterable[Condition], reason: str | None
) -> dict[Condition, int]:
    """Gives each condition's key. `reason` is the user's word that changed code plays as the stored code did."""
    execute = connection.execute
    wanted = {condition: json.loads(encode(condition.identity())) for condition in conditions}
    # A condition that never played, say for a mistyped setting, must not block its corrected self.
    # One that is still wanted keeps its key, which orders the rows.
    for key, label, text in execute(_UNPLAYED).fetchall():
        if not any(c.label == label and new == json.loads(text) for c, new in wanted.items()):
            execute("DELETE FROM plans WHERE key = ?", (key,))
            execute("DELETE FROM conditions WHERE key = ?", (key,))
    stored: dict[str, dict[int, identity.Identity]] = {}
    notices = []
    for label in dict.fromkeys(condition.label for condition in wanted):
        news = [new for condition, new in wanted.items() if condition.label == label]
        accepted = code_changes.settle(connection, label, news, reason)
        records = execute("SELECT key, identity FROM conditions WHERE agent = ?", (label,))
        stored[label] = {key: json.loads(text) for key, text in records}
        notices += [f"{label!r} goes on with {change}, on your word: {reason!r}." for change in accepted]
        if levels := identity.check_agent(label, list(stored[label].values()), news):
            notices.append(f"this adds {', '.join(levels)} to {label!r}. What is stored stays beside it.")
    for notice in notices:
        logging.getLogger("misstep").info("%s", notice)
    keys = {}
    for condition, new in wanted.items():
        key = next((key for key, old in stored.get(condition.label, {}).items() if identity.same(old, new)), None)
        if key is None:
            factors = condition.factors and encode(asdict(condition.factors))
            key = execute(
                "INSERT INTO conditions (agent, identity, columns, factors) VALUES (?, ?, ?, ?)",
                (condition.label, encode(new), encode(condition.columns()), factors),
            ).lastrowid
        keys[condition] = int(key or 0)
        code_changes.keep_outlines(connection, keys[condition], new)
    return keys


def register_world(connection: sqlite3.Connection, world: World | LoggedTask) -> int:
    content_hash = world.content_hash
    found = connection.execute("SELECT key, hash FROM worlds WHERE id = ?", (world.id,)).fetchone()
    if found is None:
        parts = (
            ({}, {"env": world.env})
            if isinstance(world, LoggedTask)
            else (world_columns(world), any_world_to_json(world))
        )
        values = world.id, content_hash, *map(encode, parts)
        return int(connection.execute("INSERT INTO worlds VALUES (NULL, ?, ?, ?, ?)", values).lastrowid or 0)
    if found[1] != content_hash:
        raise InputError(f"it holds another world with the id {world.id!r}. Rename it, or use another --out file.")
    return int(found[0])


def with_former_label(notes: Mapping[str, Any], label: str) -> dict[str, Any]:
    return {**notes, _NOTE: list(dict.fromkeys([*notes.get(_NOTE, ()), label]))}


def check_not_renamed(connection: sqlite3.Connection, conditions: Iterable[Condition]) -> None:
    """A study's reference is let through: it is free, and takes no label."""
    records = connection.execute("SELECT agent, identity, notes FROM conditions").fetchall()
    stored = [(label, json.loads(text), json.loads(notes).get(_NOTE, ())) for label, text, notes in records]
    once_used = {label for *_, former in stored for label in former}
    for condition in (one for one in conditions if one.label in once_used and not one.reference):
        wanted = json.loads(json.dumps(condition.identity()))
        equal = {label: former for label, old, former in stored if identity.same(old, wanted)}
        renamed = [label for label, former in equal.items() if condition.label in former]
        if renamed and condition.label not in equal:
            raise InputError(
                f"{condition.label!r} was renamed to {renamed[0]!r}, and would be played again. "
                f"Go on under the new name: --label {shlex.quote(renamed[0])}"
            )
