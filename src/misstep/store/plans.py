"""What each condition was planned to play, so that episodes which never began are not missing from the statistics."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

from misstep.runs.plan import Condition, Job, Plan
from misstep.store.editing import encode
from misstep.store.schema import NOT_A_PROBE

Planned = dict[str, list[int]]  # for each world's id, the number of repeats and the budget
Place = tuple[int, int, int, int | None]  # a world's key, a condition's key, a repeat and a budget
_BEGUN = f"""
SELECT id, repeat, condition FROM episodes JOIN worlds ON worlds.key = world WHERE probe = {NOT_A_PROBE}
"""
# A plan can be far larger than anyone means to play. With this many rows missing, more would hardly move a bound.
_MOST_MISSING, _MOST_MISSING_FOR_EACH_BEGUN = 10_000, 100


def record(
    connection: sqlite3.Connection, plan: Plan, keys: Mapping[Condition, int], jobs: Iterable[Job] | None
) -> None:
    """Plans add up. A smaller plan replaces the earlier one only if it covers all that has begun."""
    if plan.probes:
        return
    whole = {world.id: [plan.repeats, world.budget(plan.budget)] for world in plan.worlds}
    staged: dict[Condition, Planned] = {condition: {} for condition in plan.conditions}
    for job in jobs or ():  # they come in the order of their repeats
        staged[job.condition][job.world.id] = [job.repeat + 1, job.budget]
    for condition in plan.conditions:
        key = keys[condition]
        earlier = _read(connection, key)
        if jobs is not None:
            planned = {name: entry for name, entry in earlier.items() if name not in whole} | staged[condition]
        elif whole.keys() <= earlier.keys() and all(
            name in whole and repeat < plan.repeats
            for name, repeat, _ in connection.execute(f"{_BEGUN} AND condition = ?", (key,)).fetchall()
        ):
            planned = whole
        else:
            planned = _union(earlier, whole)
        if planned != earlier:
            connection.execute("REPLACE INTO plans VALUES (?, ?)", (key, encode(planned)))


def join(source: sqlite3.Connection, source_key: int, target: sqlite3.Connection, target_key: int) -> None:
    """Adds one file's plan for a condition to another's."""
    if planned := _union(_read(target, target_key), _read(source, source_key)):
        target.execute("REPLACE INTO plans VALUES (?, ?)", (target_key, encode(planned)))


def never_begun(connection: sqlite3.Connection) -> list[Place]:
    with connection:
        connection.execute("BEGIN")
        plans = {key: json.loads(text) for key, text in connection.execute("SELECT * FROM plans ORDER BY key")}
        if not plans:
            return []
        worlds = dict(connection.execute("SELECT id, key FROM worlds ORDER BY key").fetchall())
        begun = set(connection.execute(_BEGUN))

    def places() -> Iterator[Place]:
        left = [(name, key, *plan[name]) for name in worlds for key, plan in plans.items() if name in plan]
        repeat = 0
        while left := [entry for entry in left if entry[2] > repeat]:
            for name, key, _, budget in left:
                if (name, repeat, key) not in begun:
                    yield worlds[name], key, repeat, budget
            repeat += 1

    return list(islice(places(), _MOST_MISSING + _MOST_MISSING_FOR_EACH_BEGUN * len(begun)))


def _read(connection: sqlite3.Connection, key: int) -> Planned:
    found = connection.execute("SELECT worlds FROM plans WHERE key = ?", (key,)).fetchall()
    return dict(json.loads(found[0][0])) if found else {}


def _union(first: Planned, second: Planned) -> Planned:
    return first | {name: max(entry, first.get(name, entry)) for name, entry in second.items()}
