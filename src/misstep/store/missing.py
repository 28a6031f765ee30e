"""Episodes that have no result: those that were planned and never began, and those whose log could not be read.

Both kinds are stored, so that they count in the statistics and no gate passes without them.
"""

import json
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path

from misstep.core.logged_episode import UnreadEpisode
from misstep.store.schema import NOT_A_PROBE, column, encode

Planned = dict[str, list[int]]  # for each world's id, the number of repeats and the budget
Place = tuple[int, int, int, int | None]  # a world's key, a condition's key, a repeat and a budget
BEGUN = f"""
SELECT id, repeat, condition FROM episodes JOIN worlds ON worlds.key = world WHERE probe = {NOT_A_PROBE}
"""
# A plan can be far larger than anyone means to play. Beyond this many missing rows, more hardly change an interval.
_MOST_MISSING, _MOST_MISSING_FOR_EACH_BEGUN = 10_000, 100
_UNREAD = """
SELECT place, cause, file, id, agent FROM unread
LEFT JOIN worlds ON worlds.key = world LEFT JOIN conditions ON conditions.key = condition ORDER BY unread.key
"""
_PLACES = f"""
SELECT world, condition, row_number() OVER (PARTITION BY world, condition ORDER BY key) + (
    SELECT coalesce(max(repeat), -1) FROM episodes
    WHERE probe = {NOT_A_PROBE} AND world = unread.world AND condition = unread.condition
), NULL FROM unread WHERE world IS NOT NULL AND condition IS NOT NULL ORDER BY key
"""
Entry = tuple[str | None, str, str, int | None, int | None]  # a file, a place, a cause, a condition and a world


def write_plan(connection: sqlite3.Connection, key: int, planned: Planned) -> None:
    if planned != read_plan(connection, key):
        connection.execute("REPLACE INTO plans VALUES (?, ?)", (key, encode(planned)))


def never_begun(connection: sqlite3.Connection) -> list[Place]:
    with connection:
        connection.execute("BEGIN")
        plans = {key: json.loads(text) for key, text in connection.execute("SELECT * FROM plans ORDER BY key")}
        if not plans:
            return []
        worlds = dict(connection.execute("SELECT id, key FROM worlds ORDER BY key").fetchall())
        begun = set(connection.execute(BEGUN))

    def places() -> Iterator[Place]:
        left = [(name, key, *plan[name]) for name in worlds for key, plan in plans.items() if name in plan]
        repeat = 0
        while left := [entry for entry in left if entry[2] > repeat]:
            for name, key, _, budget in left:
                if (name, repeat, key) not in begun:
                    yield worlds[name], key, repeat, budget
            repeat += 1

    return list(islice(places(), _MOST_MISSING + _MOST_MISSING_FOR_EACH_BEGUN * len(begun)))


def read_plan(connection: sqlite3.Connection, key: int) -> Planned:
    found = column(connection, "SELECT worlds FROM plans WHERE key = ?", key)
    return dict(json.loads(found[0])) if found else {}


def plan_union(first: Planned, second: Planned) -> Planned:
    return first | {name: max(entry, first.get(name, entry)) for name, entry in second.items()}


def read_unread(connection: sqlite3.Connection) -> list[UnreadEpisode]:
    return [UnreadEpisode(*record) for record in connection.execute(_UNREAD).fetchall()]


def unread_places(connection: sqlite3.Connection) -> list[Place]:
    """Returns a place for each unread episode whose agent and task are known. Each counts as a further repeat."""
    return connection.execute(_PLACES).fetchall()


def update_unread(
    connection: sqlite3.Connection, paths: Iterable[Path], conditions: Collection[int], entries: Iterable[Entry]
) -> bool:
    """Replaces the unread entries from these paths and conditions with new ones. Returns whether anything changed."""
    roots, new, changed = set(paths), Counter(entries), False
    for key, *values in connection.execute("SELECT * FROM unread").fetchall():
        file, _, _, condition, _ = entry = tuple(values)
        # A stream has no name, so its entries stay until the same agent is scored again.
        read_again = not roots.isdisjoint((Path(file), *Path(file).parents)) if file else condition in conditions
        if new[entry]:
            new[entry] -= 1
        elif read_again and (condition is None or condition in conditions):
            connection.execute("DELETE FROM unread WHERE key = ?", (key,))
            changed = True
    for entry in new.elements():
        connection.execute("INSERT INTO unread VALUES (NULL, ?, ?, ?, ?, ?)", entry)
    return changed or new.total() > 0
