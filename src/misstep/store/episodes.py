"""The stored form of an episode, which is its moves and any scenes, and how it is played back."""

import json
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from misstep.core import endings
from misstep.core.endings import INTERRUPTED
from misstep.core.episode import ScoredEpisode
from misstep.core.protocols import AnyWorld, Moves
from misstep.core.row import Row
from misstep.core.scene import Scene, checked_scene, scene_to_json
from misstep.core.verdict import ASSISTANT, Verdict
from misstep.envs.scenes.world import SceneWorld
from misstep.envs.selection import named
from misstep.envs.world_files import any_world_from_json
from misstep.errors import MisstepError
from misstep.store.calls import Call
from misstep.store.schema import column, encode

NO_BUDGET = -1
RECORDING = "a recording"  # stands for the player of episodes that were played elsewhere
EPISODE_RECORDS = f"""
SELECT probe, world, repeat, condition, key, nullif(budget, {NO_BUDGET}), ending, scorer, moves, movers, scores, fields
FROM episodes LEFT JOIN episode_fields ON episode = key
"""


class StoredRecord(NamedTuple):
    """An episode as `EPISODE_RECORDS` selects it."""

    probe: int
    world: int
    repeat: int
    condition: int
    key: int
    budget: int | None
    ending: str
    scorer: int
    moves: str
    movers: str
    scores: str | None
    fields: str | None  # the user's own fields of an episode played elsewhere


class Outcome(NamedTuple):
    moves: Moves
    movers: str
    ending: str
    scores: dict[str, Any]  # These follow from the rest, and are stored only to save scoring again.
    scenes: bytes | None = None
    trouble: str | None = None  # How the environment failed. This is reported, and not stored.


class SoFar(NamedTuple):
    """An episode's moves at the time of a model call, with the scenes that are not stored yet."""

    moves: Moves
    movers: str
    first_scene: int = 0
    scenes: bytes | None = None


class Begun(NamedTuple):
    """What is stored of an unfinished episode, from which it resumes."""

    calls: Sequence[Call] = ()
    scenes: Sequence[Scene] = ()
    moves: Moves = ""
    movers: str = ""


def scores_of(episode: ScoredEpisode, unended: str = endings.MOVES_ENDED) -> dict[str, Any]:
    """Returns the measured fields of an episode's row. `unended` is the ending to give it if it has none."""
    movers, new_cells = episode.movers, episode.new_cells()
    return episode.row(unended) | {"movers": movers, "assisted_steps": movers.count(ASSISTANT), "new_cells": new_cells}


def outcome_of(episode: ScoredEpisode, unended: str = endings.MOVES_ENDED) -> Outcome:
    scores = scores_of(episode, unended)
    moves, movers, ending = (scores.pop(name) for name in ("moves", "movers", "terminated_reason"))
    return Outcome(moves, movers, ending, scores, pack_scenes(episode.observations))


def moves_to_text(moves: Moves) -> str:
    return moves if isinstance(moves, str) else json.dumps(moves, separators=(",", ":"))


def moves_from_text(text: str) -> Moves:
    return json.loads(text) if text.startswith("[") else text


def pack_scenes(observations: Sequence[Any]) -> bytes | None:
    """Compresses scenes for storing. Returns None for the grid, whose observations follow from the moves."""
    if not observations or not isinstance(observations[0], Scene):
        return None
    try:
        text = encode([observations[0].goal, [scene_to_json(scene) for scene in observations]])
    except (TypeError, ValueError) as error:
        raise MisstepError(f"a scene's view must hold only JSON values: {error}.") from None
    return zlib.compress(text.encode())


def same_scene(one: Scene, other: Scene) -> bool:
    """Whether two scenes are equal, apart from the order of their exits and misstep's own explanation."""
    records = ([scene.goal, scene_to_json(scene) | {"explanation": ""}] for scene in (one, other))
    first, second = (json.dumps(record, sort_keys=True) for record in records)
    return first == second


def read_scenes(connection: sqlite3.Connection, episode: int) -> list[Scene]:
    scenes: list[Scene] = []
    for body in column(connection, "SELECT body FROM scenes WHERE episode = ? ORDER BY first", episode):
        goal, records = json.loads(zlib.decompress(body))
        scenes += [checked_scene(one, one.get("action"), step, goal) for step, one in enumerate(records, len(scenes))]
    return scenes


@lru_cache(maxsize=8)
def parse_world(body: str) -> AnyWorld:
    return any_world_from_json(json.loads(body))


def world_as_seen(connection: sqlite3.Connection, record: StoredRecord, names: str | None) -> AnyWorld:
    """Returns an episode's world under the task names that the agent saw. A world of scenes replays the stored ones."""
    world = named(parse_world(column(connection, "SELECT body FROM worlds WHERE key = ?", record.world)[0]), names)
    return world.recorded(read_scenes(connection, record.key)) if isinstance(world, SceneWorld) else world


class Step(NamedTuple):
    move: str | None  # as it is stored
    mover: str
    observation: Any
    verdict: Verdict
    sound_moves: list[str]  # before the move


class Playback:
    """Plays stored moves again in the world as the agent saw it. `episode` holds the state after the latest step."""

    def __init__(self, world: AnyWorld, moves: Moves, movers: str, budget: int | None, rules: str) -> None:
        self.episode = ScoredEpisode(world, budget, rules)
        self._moves, self._movers = moves, movers

    @classmethod
    def of(cls, row: Row, world: AnyWorld) -> "Playback":
        return cls(world, row["moves"], row["movers"], row["budget"], row["rules"])

    def steps(self) -> Iterator[Step]:
        episode = self.episode
        for move, mover in zip(self._moves, self._movers, strict=True):
            observation, verdict = episode.step(move, mover), episode.verdict
            yield Step(move, mover, observation, verdict, list(verdict.sound_moves or ()))

    def scores(self, ending: str) -> Row:
        self.episode.play(self._moves, self._movers)
        scores = scores_of(self.episode, ending) | {"terminated_reason": ending}
        return scores | {"success": False, "failure_cause": None} if ending == INTERRUPTED else scores

    def wasted(self) -> dict[int, int]:
        """Returns the number of wasted steps in each stretch so far, keyed by the stretch's last step."""
        stretches = self.episode.scorer.stretches
        return {one.last_step: one.wasted for one in stretches.so_far() if one.wasted} if stretches else {}
