"""Checks records that have no checksum, by comparing each with the other records that it follows from."""

import json
import sqlite3
import zlib
from collections.abc import Callable, Container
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
from misstep.store.checksums import Owner
from misstep.store.episodes import (
    EPISODE_RECORDS,
    RECORDING,
    EpisodeRecord,
    moves_from_text,
    parse_world,
    read_scenes,
    scores_of,
    world_as_seen,
)
from misstep.store.logs import LoggedTask, task_of, unpack_log
from misstep.store.schema import NOT_A_PROBE, SCORER_VERSION, column, select

_HASHED = {"template", "wording"}  # These are hashed in a condition's columns or in its identity, but not in both.
_PLAYED = ("steps", "success", "assisted_steps")
_JUDGED = ("invalid_actions", "cases", "errors", "new_cells")


def disagreeing(connection: sqlite3.Connection, among: Container[Owner] | None = None) -> set[Owner]:
    """Returns the records that fail their check. With `among`, only those records are checked."""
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
    [record] = map(EpisodeRecord._make, connection.execute(f"{EPISODE_RECORDS} WHERE key = ?", (key,)))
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
