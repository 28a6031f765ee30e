"""Makes the row of a stored episode, with the fields that `core.row` defines."""

import json
import sqlite3
from functools import lru_cache
from typing import NamedTuple

from misstep.core.diagnosis import LOGS
from misstep.core.endings import INTERRUPTED
from misstep.core.row import FACTORS, MEASURED, USAGE, Row, condition_names, has_added_columns, stored_world_columns
from misstep.envs.adapters import GRID, setting_with_level
from misstep.store.code_changes import ENV_CODE, environment_code
from misstep.store.episodes import Playback, StoredRecord, moves_from_text, world_as_seen
from misstep.store.logs import log_row
from misstep.store.schema import NOT_A_PROBE, SCORER_VERSION, column

_USAGE = """
SELECT count(*), count(input_tokens), sum(input_tokens), sum(output_tokens), sum(cached_tokens), count(cost), sum(cost),
group_concat(DISTINCT dropped), count(json_extract(details, '$.reasoning_dropped')),
total(json_extract(details, '$.reasoning_dropped'))
FROM calls LEFT JOIN call_details USING (episode, step, number) WHERE episode = ?
"""
_LEVELS = "SELECT count(DISTINCT json_extract(body, '$.env')) FROM worlds"
_DROPPED = "SELECT DISTINCT condition, dropped FROM calls JOIN episodes ON episodes.key = episode WHERE dropped != ''"


class StoredCondition(NamedTuple):
    agent: str
    name: str  # the agent's label, followed by the factors that vary among its conditions
    identity: Row
    columns: Row
    factors: Row | None
    notes: Row
    key: int


def rule_note(*, probes: bool) -> str:
    """Returns the name of the note that holds a condition's rule for stopping early."""
    return "probes_until_decided" if probes else "until_decided"


class RowMaker:
    def __init__(self, connection: sqlite3.Connection, rules: str, settings: Row) -> None:
        self._connection = connection
        self._rules = rules
        self._settings = settings
        self._env = settings.get("env", GRID)
        self._env_code = {ENV_CODE: code} if (code := environment_code(connection)) else {}
        self._has_levels = self._env != GRID and column(connection, _LEVELS)[0] > 1
        self._conditions: dict[int, StoredCondition] = {}
        self._world_columns = lru_cache(maxsize=512)(self._read_world_columns)
        self._blank_world = stored_world_columns(self._blanks("worlds", "columns"))
        self._blank_fields = self._blanks("episode_fields", "fields")

    def condition(self, key: int) -> StoredCondition:
        if key not in self._conditions:
            self._conditions = read_conditions(self._connection)
        return self._conditions[key]

    def row(self, record: StoredRecord) -> Row:
        condition = self.condition(record.condition)
        if self._env == LOGS:
            world_id, own = self._world_columns(record.world)["world_id"], json.loads(record.fields or "{}")
            columns = json.loads(record.scores or "{}")
            return log_row(condition.agent, world_id, record.repeat, columns, self._blank_fields | own)
        row = self._names(record.world, condition, record.repeat)
        row["until_decided"] = condition.notes.get(rule_note(probes=record.probe != NOT_A_PROBE), {}).get("metric")
        row["terminated_reason"] = record.ending
        if record.probe == NOT_A_PROBE:
            scores = json.loads(record.scores) if record.scores and record.scorer == SCORER_VERSION else {}
            moves = moves_from_text(record.moves)
            if scores.get("rules") != self._rules or not has_added_columns(scores):
                world = world_as_seen(self._connection, record, condition.columns["names"])
                scores = Playback(world, moves, record.movers, record.budget, self._rules).scores(record.ending)
            row |= {"budget": record.budget, **scores, "moves": moves, "movers": record.movers}
        else:
            row |= {"probe": record.probe, "probe_set": self._settings.get("probe_set")}
            row |= json.loads(record.scores or "{}")
        row |= dict.fromkeys(USAGE) if condition.factors is None else self._usage(record.key)
        # A setting that the model rejected was not in force, so the row must not claim it.
        row |= dict.fromkeys(row.keys() & (row["dropped_settings"] or "").split())
        if self._blank_fields:
            given = self._blank_fields | json.loads(record.fields or "{}")
            row |= {name: value for name, value in given.items() if row.get(name) is None and name not in MEASURED}
        return row

    def missing_row(self, world: int, condition_key: int, repeat: int, budget: int | None) -> Row:
        """Returns the row of an episode that has no result, because it never began or its log could not be read."""
        condition = self.condition(condition_key)
        if self._env == LOGS:
            row = log_row(condition.agent, self._world_columns(world)["world_id"], repeat, {}, self._blank_fields)
            return row | {"terminated_reason": INTERRUPTED}
        row = self._names(world, condition, repeat)
        row |= {"until_decided": condition.notes.get(rule_note(probes=False), {}).get("metric"), "budget": budget}
        row |= dict.fromkeys(MEASURED) | dict.fromkeys(("movers", "cases", "errors", "new_cells"), "")
        row |= {"success": False, "terminated_reason": INTERRUPTED, "steps": 0, "rules": self._rules}
        row |= {"moves": "" if self._env == GRID else []}
        row |= dict.fromkeys(USAGE) if condition.factors is None else self._usage(None)
        return row | {name: None for name in self._blank_fields if name not in row}

    def _names(self, world_key: int, condition: StoredCondition, repeat: int) -> Row:
        world = self._world_columns(world_key)
        row = {"agent": condition.agent, "condition": condition.name, "world_id": world["world_id"], "repeat": repeat}
        row |= {"env": self._env, **world, **condition.columns, **self._env_code}
        row["names"] = row["names"] or world["names"]
        return row

    def _blanks(self, table: str, name: str) -> Row:
        """Returns None for each field that any record has in this JSON column, so that all rows get the same fields."""
        query = f"SELECT DISTINCT field.key FROM {table}, json_each({name}) AS field"
        return dict.fromkeys(column(self._connection, query))

    def _usage(self, episode: int | None) -> Row:
        [record] = self._connection.execute(_USAGE, (episode,))
        calls, counted, *tokens, priced, cost, dropped, noted, without_reasoning = record
        # If any call has no count or no cost, the total is unknown.
        tokens = [0, 0, 0] if calls == 0 else tokens if counted == calls else [None] * 3
        cost = 0.0 if calls == 0 else cost if priced == calls else None
        dropped = " ".join(sorted(set((dropped or "").replace(",", " ").split())))
        without_reasoning = int(without_reasoning) if without_reasoning or noted == calls else None
        return dict(zip(USAGE, (calls, *tokens, cost, dropped or None, without_reasoning), strict=True))

    def _read_world_columns(self, key: int) -> Row:
        [(world_id, columns)] = self._connection.execute("SELECT id, columns FROM worlds WHERE key = ?", (key,))
        found = {**self._blank_world, **stored_world_columns(json.loads(columns)), "world_id": world_id}
        if self._has_levels:
            [(env,)] = self._connection.execute("SELECT json_extract(body, '$.env') FROM worlds WHERE key = ?", (key,))
            found |= {"env": env, "setting": setting_with_level(found["setting"], env)}
        return found


def read_conditions(connection: sqlite3.Connection) -> dict[int, StoredCondition]:
    records = connection.execute("SELECT key, agent, identity, columns, factors, notes FROM conditions").fetchall()
    plain = {
        key: StoredCondition._make((agent, agent, *(json.loads(text or "null") for text in texts), key))
        for key, agent, *texts in records
    }
    for one in plain.values():
        one.columns.update({name: None for name in FACTORS if name not in one.columns})
    dropped = {(key, name) for key, names in connection.execute(_DROPPED) for name in names.split()}
    names = condition_names({key: (one.agent, one.columns) for key, one in plain.items()}, dropped)
    return {key: condition._replace(name=names[key]) for key, condition in plain.items()}
