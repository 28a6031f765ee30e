"""What a run has been billed for: its episodes' calls, and those that are part of no episode."""

import math
import sqlite3
from typing import Any, NamedTuple

from misstep.models.calls import Price, Usage

_SPENT = """
SELECT total(input_tokens) + total(output_tokens), total(cost) FROM (
    SELECT input_tokens, output_tokens, cost FROM calls
    UNION ALL SELECT input_tokens, output_tokens, cost FROM discarded_calls
)
"""
_BILLS = """
SELECT condition, count(*), sum(apart), CASE WHEN count(tokens) = count(*) THEN sum(tokens) END,
CASE WHEN count(cost) = count(*) THEN sum(cost) END FROM (
    SELECT condition, 0 AS apart, input_tokens + output_tokens AS tokens, cost FROM calls JOIN episodes ON key = episode
    UNION ALL SELECT condition, 1, input_tokens + output_tokens, cost FROM discarded_calls
) GROUP BY condition
"""
_CALLS = """
SELECT calls.rowid AS key, episode, text, input_tokens, output_tokens, cached_tokens, cost,
json_extract(details, '$.cache_write_tokens') AS cache_write_tokens, condition
FROM calls JOIN episodes ON episodes.key = episode LEFT JOIN call_details USING (episode, step, number)
"""
_BILLED = {"calls": _CALLS, "discarded_calls": "SELECT rowid AS key, * FROM discarded_calls"}
_USAGE = ", ".join(Usage._fields)
_DISCARD = f"INSERT INTO discarded_calls (condition, reason, text, {_USAGE})"


class Repriced(NamedTuple):
    calls: int
    before: float | None  # None if none of them had a price
    after: float


class Bill(NamedTuple):
    """A sum with a part missing is unknown."""

    calls: int
    apart: int  # of them, those that are part of no episode
    tokens: int | None
    cost: float | None


def bills(connection: sqlite3.Connection) -> dict[int, Bill]:
    """For each condition that has made a call."""
    return {condition: Bill(*fields) for condition, *fields in connection.execute(_BILLS)}


def billed_calls(connection: sqlite3.Connection, episode: int) -> list[dict[str, Any]]:
    """An episode's calls, as `discarded_calls` holds them."""
    query = f"SELECT text, {_USAGE} FROM ({_CALLS} WHERE episode = ? ORDER BY step, number)"
    return [dict(zip(("text", *Usage._fields), call, strict=True)) for call in connection.execute(query, (episode,))]


def spent(connection: sqlite3.Connection) -> tuple[int, float]:
    """The tokens and the known cost, over all agents."""
    tokens, cost = connection.execute(_SPENT).fetchone()
    return int(tokens), cost


def add_lost(connection: sqlite3.Connection, condition: int, usage: Usage) -> None:
    connection.execute(f"{_DISCARD} VALUES (?, 'no move', '', ?, ?, ?, ?, ?)", (condition, *usage))


def add_diverged(connection: sqlite3.Connection, episode: int | None) -> None:
    query = f"{_DISCARD} SELECT condition, 'diverged', text, {_USAGE} FROM ({_CALLS}) WHERE episode = ?"
    connection.execute(query, (episode,))


def reprice(connection: sqlite3.Connection, agent: str, price: Price, *, every: bool) -> Repriced:
    """Prices every one of the agent's calls anew, or only those of unknown cost."""
    changes: list[tuple[float | None, float]] = []
    for table, billed in _BILLED.items():
        query = f"SELECT key, {_USAGE} FROM ({billed}) WHERE (? OR cost IS NULL)"
        query += " AND condition IN (SELECT key FROM conditions WHERE agent = ?)"
        for key, *fields in connection.execute(query, (every, agent)).fetchall():
            old, new = (usage := Usage(*fields)).cost, price.cost(usage)
            if new is not None and (old is None or not math.isclose(old, new)):
                connection.execute(f"UPDATE {table} SET cost = ? WHERE rowid = ?", (new, key))
                changes.append((old, new))
    known = [old for old, _ in changes if old is not None]
    return Repriced(len(changes), sum(known) if known else None, sum(new for _, new in changes))
