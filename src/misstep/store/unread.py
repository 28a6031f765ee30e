"""Episodes and files that could not be read. They are stored by name and cause, so that no gate passes without them."""

import sqlite3
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from misstep.core.logged_episode import UnreadEpisode
from misstep.store.plans import Place
from misstep.store.schema import NOT_A_PROBE

_UNREAD = """
SELECT place, cause, file, id, agent FROM unread
LEFT JOIN worlds ON worlds.key = world LEFT JOIN conditions ON conditions.key = condition ORDER BY unread.key
"""
_PLACES = f"""
SELECT world, condition,
(SELECT coalesce(max(repeat), -1) + 1 FROM episodes WHERE probe = {NOT_A_PROBE} AND world = unread.world
AND condition = unread.condition)
FROM unread WHERE world IS NOT NULL AND condition IS NOT NULL ORDER BY key
"""
Entry = tuple[str | None, str, str, int | None, int | None]  # a file, a place, a cause, a condition and a world


def read_unread(connection: sqlite3.Connection) -> list[UnreadEpisode]:
    return [UnreadEpisode(*record) for record in connection.execute(_UNREAD).fetchall()]


def unread_places(connection: sqlite3.Connection) -> list[Place]:
    """Those whose agent and task are known count as further repeats."""
    places: list[Place] = []
    before: Counter[tuple[int, int]] = Counter()
    for world, condition, first_free in connection.execute(_PLACES).fetchall():
        places.append((world, condition, first_free + before[world, condition], None))
        before[world, condition] += 1
    return places


def update_unread(
    connection: sqlite3.Connection, paths: Iterable[Path], conditions: Collection[int], entries: Iterable[Entry]
) -> bool:
    """Puts these entries in place of the earlier ones from the same paths and agents. Tells if that changed any."""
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


def join_unread(
    source: sqlite3.Connection,
    target: sqlite3.Connection,
    worlds: Mapping[int, int],
    conditions: Mapping[int, int],
    also_without_agent: bool,
) -> None:
    """The mappings give the target's key for each of the source's."""
    entries = [
        (file, place, cause, conditions.get(condition), worlds.get(world))
        for _, file, place, cause, condition, world in source.execute("SELECT * FROM unread").fetchall()
        if condition in conditions or (condition is None and also_without_agent)
    ]
    update_unread(target, (), (), entries)
