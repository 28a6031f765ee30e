"""Scenes as they are stored. Beyond the grid they cannot be derived, since the environment may not be at hand."""

import json
import sqlite3
import zlib
from collections.abc import Sequence
from typing import Any

from misstep.core.scene import Scene, checked_scene, scene_to_json
from misstep.errors import MisstepError

_encode = json.JSONEncoder(separators=(",", ":")).encode


def pack_scenes(observations: Sequence[Any]) -> bytes | None:
    """None for the grid's observations."""
    if not observations or not isinstance(observations[0], Scene):
        return None
    try:
        text = _encode([observations[0].goal, [scene_to_json(scene) for scene in observations]])
    except (TypeError, ValueError) as error:
        raise MisstepError(f"a scene's view must hold only JSON values: {error}.") from None
    return zlib.compress(text.encode())


def same_scene(one: Scene, other: Scene) -> bool:
    """As they would be stored, but for the order of the exits and for misstep's own explanation."""
    records = ([scene.goal, scene_to_json(scene) | {"explanation": ""}] for scene in (one, other))
    first, second = (json.dumps(record, sort_keys=True) for record in records)
    return first == second


def read_scenes(connection: sqlite3.Connection, episode: int) -> list[Scene]:
    scenes: list[Scene] = []
    for (body,) in connection.execute(
        "SELECT body FROM scenes WHERE episode = ? ORDER BY first", (episode,)
    ).fetchall():
        goal, records = json.loads(zlib.decompress(body))
        scenes += [checked_scene(one, one.get("action"), step, goal) for step, one in enumerate(records, len(scenes))]
    return scenes
