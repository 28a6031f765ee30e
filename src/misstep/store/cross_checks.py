"""Checks records that have no checksum. Most of what a run file holds follows from the rest, and must agree with it."""

import json
import sqlite3
import zlib
from collections.abc import Callable, Container, Iterator
from functools import lru_cache, partial
from typing import Any

from misstep.agents.lm.factors import Factors
from misstep.core.diagnosis import LOGS
from misstep.core.endings import GOAL_ACTIVATED, INTERRUPTED, MOVES_ENDED
from misstep.core.episode import ScoredEpisode
from misstep.core.protocols import World
from misstep.core.row import FACTORS, world_columns
from misstep.core.scorer import RULES
from misstep.core.verdict import AGENT
from misstep.envs.scenes.world import SceneWorld
from misstep.envs.selection import named
from misstep.envs.world_files import any_world_from_json
from misstep.io.text import is_name
from misstep.store.calls import MOVE, read_calls
from misstep.store.checksums import Owner
from misstep.store.episodes import NO_BUDGET, RECORDING, moves_from_text, read_scenes, scores_of
from misstep.store.logs import LoggedTask, task_of, unpack_log
from misstep.store.schema import NOT_A_PROBE, SCORER_VERSION

_HASHED = {"template", "wording"}  # in the columns or in the identity, and not in both
_PLAYED = ("steps", "success", "assisted_steps")
_JUDGED = ("invalid_actions", "cases", "errors", "new_cells")


def disagreeing(connection: sqlite3.Connection, among: Container[Owner] | None = None) -> set[Owner]:
    checks = _CrossChecks(connection).all()
    return {owner for owner, agrees in checks if (among is None or owner in among) and not _holds(agrees)}


def _holds(agrees: Callable[[], bool]) -> bool:
    try:
        return agrees()
    except sqlite3.OperationalError as error:
        if hasattr(error, "sqlite_errorcode"):  # a fault of the disk, and not text that cannot be decoded
            raise
    except (ValueError, LookupError, TypeError, AttributeError, zlib.error):  # from garbled values
        pass
    return False


class _CrossChecks:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._world = lru_cache(maxsize=8)(self._read_world)

    def all(self) -> Iterator[tuple[Owner, Callable[[], bool]]]:
        yield ("settings", 0), self._settings_agree
        for table, agrees in {
            "invocations": self._invocation_agrees,
            "worlds": self._world_agrees,
            "conditions": self._condition_agrees,
            "plans": lambda key: isinstance(json.loads(self._record("plans", "worlds", key)[0]), dict),
            "episodes": self._episode_agrees,
        }.items():
            for (key,) in self._connection.execute(f"SELECT key FROM {table} NOT INDEXED").fetchall():
                yield (table, key), partial(agrees, key)

    def _record(self, table: str, columns: str, key: int) -> Any:
        return self._connection.execute(f"SELECT {columns} FROM {table} WHERE key = ?", (key,)).fetchall()[0]

    def _settings_agree(self) -> bool:
        settings = {name: json.loads(value) for name, value in self._connection.execute("SELECT * FROM settings")}
        return settings.get("rules", "released") in RULES

    def _invocation_agrees(self, key: int) -> bool:
        return "misstep" in json.loads(self._record("invocations", "started, details", key)[1])

    def _read_world(self, key: int, names: str | None) -> World:
        return named(any_world_from_json(json.loads(self._record("worlds", "body", key)[0])), names)

    def _world_agrees(self, key: int) -> bool:
        *names, columns, body = self._record("worlds", "id, hash, columns, body", key)
        if json.loads(body).get("env") == LOGS:
            return names == [names[0], LoggedTask(names[0]).content_hash]
        world = self._world(key, None)
        derived = dict(json.loads(columns)).items() <= world_columns(world).items()
        return derived and names == [world.id, world.content_hash]

    def _condition_agrees(self, key: int) -> bool:
        agent, *texts = self._record("conditions", "agent, identity, columns, factors, notes", key)
        identity, columns, factors, _ = (json.loads(text or "null") for text in texts)
        if factors:
            Factors(**factors)
        repeated = {**(factors or {}), **identity}
        agree = all(repeated[name] == columns[name] for name in repeated.keys() & columns.keys() - _HASHED)
        known = {"names", "assist"} <= columns.keys() <= {"model", "reference", *FACTORS}
        return agree and known and is_name(agent)

    def _episode_agrees(self, key: int) -> bool:
        fields = "probe, world, condition, budget, ending, moves, movers, scores, scorer"
        probe, world, condition, budget, ending, moves, movers, scores, scorer = self._record("episodes", fields, key)
        identity, columns, factors = self._record("conditions", "identity, columns, factors", condition)
        has_fields = self._connection.execute("SELECT 1 FROM episode_fields WHERE episode = ?", (key,)).fetchall()
        if bool(has_fields) != (json.loads(identity).get("played through") == RECORDING):
            return False
        if factors:
            calls = read_calls(self._connection, key)
            for call in calls:
                json.loads(call.answer.raw or "null")
            if sum(call.purpose == MOVE for call in calls) < movers.count(AGENT):
                return False
        if scores is None:
            return bool(ending == INTERRUPTED)
        stored = json.loads(scores)
        if logs := self._connection.execute("SELECT body FROM logs WHERE episode = ?", (key,)).fetchall():
            diagnosed = unpack_log(logs[0][0], stored)  # Zstandard has a checksum of its own
            is_of_its_task = task_of(diagnosed.episode).id == self._record("worlds", "id", world)[0]
            return is_of_its_task and (moves, movers, ending) == ("", "", stored["ending"])
        seen = self._world(world, json.loads(columns)["names"])
        if isinstance(seen, SceneWorld):
            if len(scenes := read_scenes(self._connection, key)) != len(movers) + 1:
                return False
            seen = seen.recorded(scenes)
        budget, moves = None if budget == NO_BUDGET else budget, moves_from_text(moves)
        episode = ScoredEpisode(seen, budget, stored.get("rules", "released"), chance=False)
        episode.play(moves, movers)
        if (episode.moves, episode.movers) != (moves, movers):
            return False
        if probe != NOT_A_PROBE:
            answer = moves[stored["history_length"] :] or None
            return bool(stored["move"] == answer and (not answer or stored["error"] == episode.verdict.error))
        scored = scores_of(episode, ending if has_fields else MOVES_ENDED)
        judged_alike = scorer == SCORER_VERSION or not isinstance(seen, SceneWorld)  # the grid's rules are fixed
        compared = (*_PLAYED, *_JUDGED) if judged_alike else _PLAYED
        return stored["success"] == (ending == GOAL_ACTIVATED) and all(stored[n] == scored[n] for n in compared)
