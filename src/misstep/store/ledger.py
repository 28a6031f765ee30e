"""What a run has been billed for: the calls of its episodes, and discarded calls, which belong to no episode."""

import math
import sqlite3
from typing import NamedTuple

from misstep.models.calls import Price, Usage
from misstep.store.calls import storable
from misstep.store.schema import insert, update

_ALL_CALLS = """
SELECT condition, 0 AS apart, input_tokens, output_tokens, cost FROM calls JOIN episodes ON key = episode
UNION ALL SELECT condition, 1, input_tokens, output_tokens, cost FROM discarded_calls
"""
_SPENT = f"SELECT total(input_tokens) + total(output_tokens), total(cost) FROM ({_ALL_CALLS})"
_BILLS = f"""
SELECT condition, count(*), sum(apart),
CASE WHEN count(input_tokens + output_tokens) = count(*) THEN sum(input_tokens + output_tokens) END,
CASE WHEN count(cost) = count(*) THEN sum(cost) END FROM ({_ALL_CALLS}) GROUP BY condition
"""
_CALLS = """
SELECT calls.rowid AS key, input_tokens, output_tokens, cached_tokens, cost,
json_extract(details, '$.cache_write_tokens') AS cache_write_tokens, condition
FROM calls JOIN episodes ON episodes.key = episode LEFT JOIN call_details USING (episode, step, number)
"""
_BILLED = {"calls": _CALLS, "discarded_calls": "SELECT rowid AS key, * FROM discarded_calls"}
_USAGE = ", ".join(Usage._fields)


class Bill(NamedTuple):
    """The totals of one condition's calls. A total is None if it is unknown for any call."""

    calls: int
    apart: int  # how many of the calls belong to no episode
    tokens: int | None
    cost: float | None


def bills(connection: sqlite3.Connection) -> dict[int, Bill]:
    """Returns the bill of each condition that has made a call, by the condition's key."""
    return {condition: Bill(*fields) for condition, *fields in connection.execute(_BILLS)}


def discard(connection: sqlite3.Connection, condition: int, reason: str, usage: Usage, text: str = "") -> None:
    """Stores a call that was billed and belongs to no episode."""
    record = {"condition": condition, "reason": reason, "text": storable(text)}
    insert(connection, "discarded_calls", record | usage._asdict())


def spent(connection: sqlite3.Connection) -> tuple[int, float]:
    """Returns the tokens and the known cost of all calls in the file."""
    tokens, cost = connection.execute(_SPENT).fetchone()
    return int(tokens), cost


def reprice(
    connection: sqlite3.Connection, agent: str, price: Price, *, every: bool
) -> list[tuple[float | None, float]]:
    """Prices the agent's calls that have no cost, or `every` call. Returns the old and new cost of each change."""
    changes = []
    for table, billed in _BILLED.items():
        query = f"SELECT key, {_USAGE} FROM ({billed}) WHERE (? OR cost IS NULL)"
        query += " AND condition IN (SELECT key FROM conditions WHERE agent = ?)"
        for key, *fields in connection.execute(query, (every, agent)).fetchall():
            old, new = (usage := Usage(*fields)).cost, price.cost(usage)
            if new is not None and (old is None or not math.isclose(old, new)):
                update(connection, table, key, cost=new)
                changes.append((old, new))
    return changes
