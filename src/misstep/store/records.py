"""What is stored of an episode."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from misstep.core import endings
from misstep.core.episode import ScoredEpisode
from misstep.core.protocols import Moves
from misstep.core.scene import Scene
from misstep.core.verdict import ASSISTANT
from misstep.store.calls import Call
from misstep.store.scenes import pack_scenes

NO_BUDGET = -1
RECORDING = "a recording"  # the player of episodes that were played elsewhere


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
