"""Finds the damaged records of a run file, because SQLite does not notice a changed value.

Each episode, world and condition has a checksum, which triggers update on every write. It is a sum over records, so a
missing record is noticed, and a later write does not hide earlier damage. Records that have no checksum are compared
with the other records that they follow from.
"""

import json
import sqlite3
import zlib
from collections import Counter
from collections.abc import Callable, Container, Iterable
from typing import Any

from misstep.agents.lm.factors import Factors
from misstep.core.diagnosis import LOGS
from misstep.core.endings import GOAL_ACTIVATED, INTERRUPTED, MOVES_ENDED
from misstep.core.episode import ScoredEpisode
from misstep.core.row import FACTORS, stored_world_columns, world_columns
from misstep.core.scorer import RULES
from misstep.core.verdict import AGENT
from misstep.envs.scenes.world import SceneWorld
from misstep.io.text import is_name
from misstep.store.calls import MOVE, read_calls
from misstep.store.episodes import (
    EPISODE_RECORDS,
    RECORDING,
    StoredRecord,
    moves_from_text,
    parse_world,
    read_scenes,
    scores_of,
    world_as_seen,
)
from misstep.store.logs import LoggedTask, task_of, unpack_log
from misstep.store.schema import NOT_A_PROBE, SCORER_VERSION, column, select

Owner = tuple[str, int]  # What a checksum covers: a table and a key in it, or 0 for a table that has no keys.
_HASHED = {"template", "wording"}  # These are hashed in a condition's columns or in its identity, but not in both.
_PLAYED = ("steps", "success", "assisted_steps")
_JUDGED = ("invalid_actions", "cases", "errors", "new_cells")


def keep_checksums(connection: sqlite3.Connection, tables: Iterable[str]) -> None:
    """Installs the triggers that update the checksums whenever this connection writes to these tables."""
    connection.create_function("checksum", -1, _checksum, deterministic=True)
    connection.execute("PRAGMA recursive_triggers = ON")  # otherwise REPLACE deletes without firing a trigger
    for table in tables:
        columns = columns_of(connection, table)
        add, remove = _change(table, columns, "NEW", "+"), _change(table, columns, "OLD", "-")
        for event, body in {"INSERT": add, "DELETE": remove, "UPDATE": remove + add}.items():
            connection.execute(
                f"CREATE TEMP TRIGGER IF NOT EXISTS {table}_{event} AFTER {event} ON main.{table} BEGIN {body} END"
            )


def reset_checksums(connection: sqlite3.Connection, tables: Iterable[str]) -> None:
    """Computes all checksums afresh from what the tables hold now."""
    connection.execute("DELETE FROM checksums")
    totals = _totals(connection, tables)
    connection.executemany("INSERT INTO checksums VALUES (?, ?, ?)", ((*owner, sum_) for owner, sum_ in totals.items()))


def wrong_checksums(connection: sqlite3.Connection, tables: Iterable[str]) -> set[Owner]:
    totals = _totals(connection, tables)
    found = {
        (owner, key)
        for owner, key, total in connection.execute("SELECT * FROM checksums")
        if totals.pop((owner, key), 0) != total
    }
    return found | totals.keys()


def columns_of(connection: sqlite3.Connection, table: str) -> list[str]:
    return [name for _, name, *_ in connection.execute(f"PRAGMA table_info({table})")]


def _checksum(*values: object) -> int:
    return zlib.crc32(ascii(values).encode())  # not repr, which changes with the version of Unicode


def _owner(table: str, columns: list[str]) -> tuple[str, str | None]:
    """Returns the table whose checksum covers this table's records, and the column that holds the key."""
    return ("episodes", "episode") if "episode" in columns else (table, "key" if "key" in columns else None)


def _change(table: str, columns: list[str], record: str, sign: str) -> str:
    owner, key = _owner(table, columns)
    values = ", ".join(f"{record}.{name}" for name in columns)
    return (
        f"INSERT INTO checksums VALUES ('{owner}', {f'{record}.{key}' if key else 0}, {sign}checksum({values}))"
        " ON CONFLICT (owner, key) DO UPDATE SET total = total + excluded.total;"
    )


def _totals(connection: sqlite3.Connection, tables: Iterable[str]) -> Counter[Owner]:
    totals: Counter[Owner] = Counter()
    for table in tables:
        owner, key_column = _owner(table, columns_of(connection, table))
        for key, *values in connection.execute(f"SELECT {key_column or 0}, * FROM {table} NOT INDEXED"):
            totals[owner, key] += _checksum(*values)
    return totals


def disagreeing(connection: sqlite3.Connection, among: Container[Owner] | None = None) -> set[Owner]:
    """Checks records without using checksums, and returns those that fail. `among` limits it to those records."""
    checks: dict[str, Callable[[dict[str, Any]], bool]] = {
        "settings": lambda record: json.loads(record["value"]) in RULES or record["name"] != "rules",
        "invocations": lambda record: "misstep" in json.loads(record["details"]),
        "plans": lambda record: isinstance(json.loads(record["worlds"]), dict),
        "worlds": _world_agrees,
        "conditions": _condition_agrees,
        "episodes": lambda record: _episode_agrees(connection, record["key"]),
    }

    def passes(table: str, key: int) -> bool:
        try:
            return checks[table](select(connection, table, rowid=key)[0])
        except (ValueError, LookupError, TypeError, AttributeError, zlib.error, sqlite3.OperationalError) as error:
            if hasattr(error, "sqlite_errorcode"):  # This is a fault of the disk. The others come from garbled values.
                raise
            return False

    failed = set()
    for table in checks:
        for key in column(connection, f"SELECT rowid FROM {table} NOT INDEXED"):
            owner = table, 0 if table == "settings" else key
            if (among is None or owner in among) and not passes(table, key):
                failed.add(owner)
    return failed


def _world_agrees(record: dict[str, Any]) -> bool:
    if json.loads(record["body"]).get("env") == LOGS:
        return bool(record["hash"] == LoggedTask(record["id"]).content_hash)
    world = parse_world(record["body"])
    derived = stored_world_columns(json.loads(record["columns"])).items() <= world_columns(world).items()
    return derived and (record["id"], record["hash"]) == (world.id, world.content_hash)


def _condition_agrees(record: dict[str, Any]) -> bool:
    names = ("identity", "columns", "factors", "notes")
    identity, columns, factors, _ = (json.loads(record[name] or "null") for name in names)
    Factors(**factors or {})
    repeated = {**(factors or {}), **identity}
    agree = all(repeated[name] == columns[name] for name in repeated.keys() & columns.keys() - _HASHED)
    known = {"names", "assist"} <= columns.keys() <= {"model", "reference", *FACTORS}
    return agree and known and is_name(record["agent"])


def _episode_agrees(connection: sqlite3.Connection, key: int) -> bool:
    """Plays the episode's moves again, and compares the result with its stored scores."""
    [record] = map(StoredRecord._make, connection.execute(f"{EPISODE_RECORDS} WHERE key = ?", (key,)))
    [condition] = select(connection, "conditions", key=record.condition)
    if bool(record.fields) != (json.loads(condition["identity"]).get("played through") == RECORDING):
        return False
    calls = read_calls(connection, key)
    for call in calls:
        json.loads(call.answer.raw or "null")
    if condition["factors"] and sum(call.purpose == MOVE for call in calls) < record.movers.count(AGENT):
        return False
    if record.scores is None:
        return record.ending == INTERRUPTED
    stored = json.loads(record.scores)
    if logs := select(connection, "logs", episode=key):  # Zstandard has a checksum of its own.
        task = task_of(unpack_log(logs[0]["body"], stored).episode)
        is_of_its_task = bool(select(connection, "worlds", key=record.world, id=task.id))
        return is_of_its_task and (record.moves, record.movers, record.ending) == ("", "", stored["ending"])
    world = world_as_seen(connection, record, json.loads(condition["columns"])["names"])
    moves = moves_from_text(record.moves)
    if isinstance(world, SceneWorld) and len(read_scenes(connection, key)) != len(record.movers) + 1:
        return False
    episode = ScoredEpisode(world, record.budget, stored.get("rules", "released"), chance=False)
    episode.play(moves, record.movers)
    if (episode.moves, episode.movers) != (moves, record.movers):
        return False
    if record.probe != NOT_A_PROBE:
        answer = moves[stored["history_length"] :] or None
        return bool(stored["move"] == answer and (not answer or stored["error"] == episode.verdict.error))
    scored = scores_of(episode, record.ending if record.fields else MOVES_ENDED)
    judged_alike = record.scorer == SCORER_VERSION or not isinstance(world, SceneWorld)  # the grid's rules are fixed
    compared = (*_PLAYED, *_JUDGED) if judged_alike else _PLAYED
    return stored["success"] == (record.ending == GOAL_ACTIVATED) and all(stored[n] == scored[n] for n in compared)
