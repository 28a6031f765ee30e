"""Renames and drops stored conditions. Stored model calls are kept, so a later run does not pay for them again."""

import sqlite3
from collections.abc import Sequence
from pathlib import Path

from misstep.core import fields
from misstep.errors import InputError, check_choice
from misstep.store import identity
from misstep.store.editing import editing, free_name
from misstep.store.merge import join
from misstep.store.registering import FORMER_LABELS
from misstep.store.rows import StoredCondition, read_conditions
from misstep.store.schema import column, delete_episode, encode, update


def named_conditions(connection: sqlite3.Connection, name: str) -> list[StoredCondition]:
    """Returns all the conditions of the agent with this label, or else the one condition with this name."""
    every = read_conditions(connection).values()
    check_choice("agent or condition", name, dict.fromkeys(known for one in every for known in (one.agent, one.name)))
    return [one for one in every if one.agent == name] or [one for one in every if one.name == name]


def rename(path: Path, old: str, new: str) -> dict[str, str]:
    """Gives conditions a new label, and returns the old and new name of each condition whose name changed."""
    label = fields.label(new, "the new name").strip()
    with editing(path) as connection:
        before, moved = read_conditions(connection), named_conditions(connection, old)
        for one in moved:
            if one.agent == label:
                raise InputError(f"{one.name!r} has the label {label!r} already.")
            for other in (other for other in before.values() if other.agent == label):
                if not identity.are_levels_of_one_agent(other.identity, one.identity):
                    raise InputError(f"{path} already holds {other.name!r}. Choose another name, or drop that first.")
            former = list(dict.fromkeys([*one.notes.get(FORMER_LABELS, ()), one.agent]))
            update(connection, "conditions", one.key, agent=label, notes=encode(one.notes | {FORMER_LABELS: former}))
        after = read_conditions(connection)
    return {one.name: after[key].name for key, one in before.items() if one.name != after[key].name}


def drop(path: Path, names: Sequence[str]) -> Path:
    """Moves conditions into a new run file, and returns its path. They are deleted only once that file is complete."""
    if not names:
        raise InputError(f"name an agent or a condition to drop. `misstep show {path}` lists them.")
    with editing(path) as connection:
        keys = {one.key for name in names for one in named_conditions(connection, name)}
        kept = free_name(path, "dropped")
        with editing(kept, create=True) as target:
            join(connection, path, target, only=keys)
        for key in keys:
            for episode in column(connection, "SELECT key FROM episodes WHERE condition = ?", key):
                delete_episode(connection, episode)
            for table in ("discarded_calls", "unread"):
                connection.execute(f"DELETE FROM {table} WHERE condition = ?", (key,))
            for table in ("plans", "conditions"):
                connection.execute(f"DELETE FROM {table} WHERE key = ?", (key,))
    return kept
