"""Stores a command's settings, conditions and worlds in a run file, and refuses those that conflict with it."""

import json
import logging
import shlex
import sqlite3
import sys
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from misstep.core.protocols import AnyWorld
from misstep.core.row import world_columns
from misstep.envs.adapters import GRID, family_of
from misstep.envs.world_files import any_world_to_json
from misstep.errors import InputError
from misstep.store import code_changes, identity
from misstep.store.identity import Condition
from misstep.store.logs import LoggedTask
from misstep.store.schema import encode, insert, read_settings, select
from misstep.version import VERSION

_UNPLAYED = """
SELECT key, agent, identity FROM conditions WHERE key NOT IN (
    SELECT condition FROM episodes UNION SELECT condition FROM discarded_calls
    UNION SELECT condition FROM unread WHERE condition IS NOT NULL
)
"""
FORMER_LABELS = "former_labels"  # the note of a renamed condition that lists its earlier labels


def register_settings(connection: sqlite3.Connection, env: str, settings: Mapping[str, Any]) -> None:
    stored = read_settings(connection)
    if stored and (found := identity.setting_differences({"env": GRID, **stored}, {"env": env, **settings})):
        raise identity.refusal("the run's settings differ", found, "Use the stored settings, or another --out file.")
    for name, value in {**settings, **({} if env == GRID else {"env": env})}.items():
        connection.execute("INSERT OR IGNORE INTO settings VALUES (?, ?)", (name, encode(value)))
    widen_env(connection, stored.get("env", env), env)


def widen_env(connection: sqlite3.Connection, stored: str, added: str) -> None:
    """If a file now holds several levels, stores their family, such as "textworld", as its environment."""
    if stored != added:
        connection.execute("UPDATE settings SET value = ? WHERE name = 'env'", (encode(family_of(added)),))


def add_invocation(connection: sqlite3.Connection, details: Mapping[str, Any]) -> None:
    versions = {"misstep": VERSION, "python": sys.version.split()[0]}
    now = datetime.now(UTC).isoformat(timespec="seconds")
    connection.execute("INSERT INTO invocations VALUES (NULL, ?, ?)", (now, encode({**versions, **details})))


def register_conditions(
    connection: sqlite3.Connection, conditions: Iterable[Condition], reason: str | None
) -> dict[Condition, int]:
    """Returns each condition's key, and stores the new ones. `reason` accepts a change to the user's code."""
    execute = connection.execute
    wanted = {condition: json.loads(encode(condition.identity())) for condition in conditions}
    _check_not_renamed(connection, wanted)
    # A condition that never played, perhaps because of a mistyped setting, is removed so that it can be corrected.
    # If it is still wanted it keeps its key, because keys order the rows.
    for key, label, text in execute(_UNPLAYED).fetchall():
        if not any(c.label == label and new == json.loads(text) for c, new in wanted.items()):
            execute("DELETE FROM plans WHERE key = ?", (key,))
            execute("DELETE FROM conditions WHERE key = ?", (key,))
    stored: dict[str, dict[int, identity.Identity]] = {}
    notices = []
    for label in dict.fromkeys(condition.label for condition in wanted):
        news = [new for condition, new in wanted.items() if condition.label == label]
        accepted = code_changes.settle_agent(connection, label, news, reason)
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
        record = {"agent": condition.label, "identity": encode(new), "columns": encode(condition.columns())}
        factors = condition.factors and encode(asdict(condition.factors))
        keys[condition] = key or insert(connection, "conditions", record | {"factors": factors})
        code_changes.keep_outlines(connection, keys[condition], new)
    return keys


def register_world(connection: sqlite3.Connection, world: AnyWorld | LoggedTask) -> int:
    """Returns the world's key, and stores the world if it is new."""
    record = {"id": world.id, "hash": world.content_hash}
    if found := connection.execute("SELECT key, hash FROM worlds WHERE id = ?", (world.id,)).fetchone():
        if found[1] != record["hash"]:
            raise InputError(f"it holds another world with the id {world.id!r}. Rename it, or use another --out file.")
        return int(found[0])
    columns = {} if isinstance(world, LoggedTask) else world_columns(world)
    body = {"env": world.env} if isinstance(world, LoggedTask) else any_world_to_json(world)
    return insert(connection, "worlds", record | {"columns": encode(columns), "body": encode(body)})


def _check_not_renamed(connection: sqlite3.Connection, wanted: Mapping[Condition, identity.Identity]) -> None:
    """Refuses a condition given by its label from before a rename, unless it is a reference agent, which is free."""
    stored = select(connection, "conditions")
    for record in stored:
        former, old = json.loads(record["notes"]).get(FORMER_LABELS, ()), json.loads(record["identity"])
        for condition, new in wanted.items():
            if condition.label in former and not condition.reference and identity.same(old, new):
                labels = [one["agent"] for one in stored if identity.same(json.loads(one["identity"]), new)]
                if condition.label not in labels:
                    raise InputError(
                        f"{condition.label!r} was renamed to {record['agent']!r}, and would be played again. "
                        f"Go on under the new name: --label {shlex.quote(record['agent'])}"
                    )
