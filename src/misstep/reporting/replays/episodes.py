"""The episodes that can be replayed, and the episodes of `frontier` that a report plays itself for reference."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from misstep.agents.registry import resolve_agent
from misstep.agents.scripted import frontier_move
from misstep.analysis.bottleneck import REFERENCE
from misstep.analysis.table import Row
from misstep.core.episode import ScoredEpisode
from misstep.core.protocols import World
from misstep.envs.adapters import GRID
from misstep.io.json_text import digest
from misstep.store.episodes import scores_of
from misstep.store.reader import StoredEpisode
from misstep.store.rows import StoredCondition
from misstep.store.transcript import ModelTurn, transcript

REFERENCE_NAME = f"{REFERENCE} (reference)"
_PROBLEM = ("world_id", "world_hash", "budget")
_WORLD_COLUMNS = (*_PROBLEM, "env", "graph_id", "setting", "open_cells")


class Replayable(NamedTuple):
    row: Row
    world: World  # with the names of tasks that the agent saw
    turns: Callable[[], Iterable[ModelTurn]]
    player: str = ""  # identifies the condition in links, since its name can change when the run grows


def problem(row: Row) -> tuple[Any, ...]:
    """The episode's world and budget, as a key that is equal for episodes that faced the same problem."""
    return tuple(map(row.get, _PROBLEM))


def frontier_conditions(episodes: Iterable[StoredEpisode]) -> list[str]:
    """The conditions that are plain `frontier`, under any label."""
    identity = resolve_agent(REFERENCE).identity.items()
    plain = (one for one in episodes if one.row["assist"] == "none" and identity <= one.condition.identity.items())
    return list(dict.fromkeys(one.row["condition"] for one in plain))


def replayables(episodes: Iterable[StoredEpisode]) -> Iterator[Replayable]:
    worlds: dict[tuple[Any, ...], World] = {}
    for stored in episodes:
        row = stored.row
        key = row.get("run"), row["world_id"], stored.condition.columns["names"]
        if key not in worlds or worlds[key].env != GRID:  # any other world holds the scenes of one episode
            worlds[key] = stored.world()
        yield Replayable(row, worlds[key], partial(transcript, stored), _player(stored.condition))


def _player(condition: StoredCondition) -> str:
    return digest([condition.agent, {key: value for key, value in condition.identity.items() if value is not None}])[:8]


def play_references(episodes: Sequence[Replayable], problems: set[tuple[Any, ...]]) -> list[Replayable]:
    """Plays `frontier` on each of the problems that one of the episodes had, if its world is a grid."""
    examples = {key: one for one in reversed(episodes) if (key := problem(one.row)) in problems}
    return [_play_reference(one) for one in reversed(examples.values()) if one.world.env == GRID]


def _play_reference(example: Replayable) -> Replayable:
    episode = ScoredEpisode(example.world, example.row["budget"], example.row["rules"])
    while not episode.ending:
        episode.step(frontier_move(episode.knowledge))
    row = {field: example.row[field] for field in _WORLD_COLUMNS}
    row |= {"agent": REFERENCE, "condition": REFERENCE_NAME, "assist": "none", "repeat": 0}
    return Replayable(row | scores_of(episode), example.world, list, REFERENCE)
