"""The episodes that can be played back, and `frontier` played beside them for reference."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from misstep.agents.registry import resolve_agent
from misstep.agents.scripted import frontier_move
from misstep.analysis.bottleneck import REFERENCE
from misstep.analysis.table import Row
from misstep.core.episode import ScoredEpisode
from misstep.core.protocols import World
from misstep.envs.grid.world import GRID
from misstep.io.json_text import digest
from misstep.store.episodes import scores_of
from misstep.store.reader import StoredEpisode
from misstep.store.rows import StoredCondition
from misstep.store.transcript import Turn, transcript

REFERENCE_NAME = f"{REFERENCE} (reference)"
_PROBLEM = ("world_id", "world_hash", "budget")
_WORLD_COLUMNS = (*_PROBLEM, "env", "graph_id", "setting", "open_cells")


class Replayable(NamedTuple):
    row: Row
    world: World  # under the names that the agent saw
    turns: Callable[[], Iterable[Turn]]
    player: str = ""  # stands for the condition in links: its name changes when the run gains a level of a factor


def problem(row: Row) -> tuple[Any, ...]:
    """Equal for episodes on one world under one budget."""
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
        if key not in worlds or worlds[key].env != GRID:  # elsewhere, a world answers with one episode's scenes
            worlds[key] = stored.world()
        yield Replayable(row, worlds[key], partial(transcript, stored), _player(stored.condition))


def _player(condition: StoredCondition) -> str:
    return digest([condition.agent, {key: value for key, value in condition.identity.items() if value is not None}])[:8]


def play_references(episodes: Sequence[Replayable], problems: set[tuple[Any, ...]]) -> list[Replayable]:
    """`frontier` on each of the problems whose world is a grid among the episodes'."""
    examples = {key: one for one in reversed(episodes) if (key := problem(one.row)) in problems}
    return [_play_reference(one) for one in reversed(examples.values()) if one.world.env == GRID]


def _play_reference(example: Replayable) -> Replayable:
    episode = ScoredEpisode(example.world, example.row["budget"], example.row["rules"])
    while not episode.ending:
        episode.step(frontier_move(episode.knowledge))
    row = {field: example.row[field] for field in _WORLD_COLUMNS}
    row |= {"agent": REFERENCE, "condition": REFERENCE_NAME, "assist": "none", "repeat": 0}
    return Replayable(row | scores_of(episode), example.world, list, REFERENCE)
