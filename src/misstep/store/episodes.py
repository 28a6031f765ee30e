"""What is stored of an episode."""

import json
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from misstep.core import endings
from misstep.core.endings import INTERRUPTED
from misstep.core.episode import ScoredEpisode
from misstep.core.protocols import Moves, World
from misstep.core.row import Row
from misstep.core.scene import Scene, checked_scene, scene_to_json
from misstep.core.verdict import ASSISTANT, Verdict
from misstep.errors import MisstepError
from misstep.store.calls import Call

NO_BUDGET = -1
RECORDING = "a recording"  # the player of episodes that were played elsewhere
_encode = json.JSONEncoder(separators=(",", ":")).encode


class Outcome(NamedTuple):
    moves: Moves
    movers: str
    ending: str
    scores: dict[str, Any]  # derived from the rest, and kept only to save scoring again
    scenes: bytes | None = None
    trouble: str | None = None  # what the environment did wrong; it is said, and not stored


class SoFar(NamedTuple):
    """An episode at the time of a call, with the scenes that are not yet stored."""

    moves: Moves
    movers: str
    first_scene: int = 0
    scenes: bytes | None = None


class Begun(NamedTuple):
    """What an unfinished episode goes on from."""

    calls: Sequence[Call] = ()
    scenes: Sequence[Scene] = ()
    moves: Moves = ""
    movers: str = ""


def scores_of(episode: ScoredEpisode, unended: str = endings.MOVES_ENDED) -> dict[str, Any]:
    """The measured fields of a stored episode's row."""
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


class Step(NamedTuple):
    move: str | None  # as it is stored
    mover: str
    observation: Any
    verdict: Verdict
    sound_moves: list[str]  # before the move


class Playback:
    """`world` is as the agent saw it. While the steps are taken, `episode` stands just after the latest."""

    def __init__(self, world: World, moves: Moves, movers: str, budget: int | None, rules: str) -> None:
        self.episode = ScoredEpisode(world, budget, rules)
        self._moves, self._movers = moves, movers

    @classmethod
    def of(cls, row: Row, world: World) -> "Playback":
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
        """The steps wasted in each stretch so far, under the number of its last step."""
        stretches = self.episode.scorer.stretches
        return {one.last_step: one.wasted for one in stretches.so_far() if one.wasted} if stretches else {}
