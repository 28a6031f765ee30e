"""Plays stored episodes again, to gather what is shown at each step. It also plays `frontier`, for reference."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from misstep.agents.scripted import frontier_move
from misstep.analysis.bottleneck import REFERENCE
from misstep.analysis.table import Row
from misstep.core.episode import ScoredEpisode
from misstep.core.protocols import AnyWorld
from misstep.core.scene import Scene
from misstep.core.verdict import AGENT
from misstep.envs.adapters import GRID
from misstep.envs.grid.world import World as GridWorld
from misstep.envs.minigrid.map import MinigridMap
from misstep.envs.scenes.world import SceneWorld
from misstep.io.json_text import digest
from misstep.io.text import printable
from misstep.reporting.replays.grid import GridDrawer
from misstep.reporting.replays.minigrid import MinigridDrawer
from misstep.reporting.replays.sketch import Drawer, Sketch
from misstep.reporting.replays.symbols import ERROR_NAMES
from misstep.store.episodes import Playback, Step, scores_of
from misstep.store.reader import StoredEpisode
from misstep.store.transcript import ModelTurn, transcript

REFERENCE_NAME = f"{REFERENCE} (reference)"
_PROBLEM = ("world_id", "world_hash", "budget")
_WORLD_COLUMNS = (*_PROBLEM, "env", "graph_id", "setting", "open_cells")
_MOST_BETTER = 4
_NAMES = {"sound": "sound", "unjudged": "not judged", "lost": "lost the game"}


class Replayable(NamedTuple):
    row: Row
    world: AnyWorld  # with the names of tasks that the agent saw
    turns: Callable[[], Iterable[ModelTurn]]
    player: str = ""  # identifies the condition in links, since its name can change when the run grows


def problem(row: Row) -> tuple[Any, ...]:
    """The episode's world and budget, as a key that is equal for episodes that faced the same problem."""
    return tuple(map(row.get, _PROBLEM))


def replayables(episodes: Iterable[StoredEpisode]) -> Iterator[Replayable]:
    worlds: dict[tuple[Any, ...], AnyWorld] = {}
    for stored in episodes:
        row = stored.row
        key = row.get("run"), row["world_id"], stored.condition.columns["names"]
        if key not in worlds or worlds[key].env != GRID:  # any other world holds the scenes of one episode
            worlds[key] = stored.world()
        identity = {name: value for name, value in stored.condition.identity.items() if value is not None}
        yield Replayable(row, worlds[key], partial(transcript, stored), digest([stored.condition.agent, identity])[:8])


def play_references(episodes: Sequence[Replayable], problems: set[tuple[Any, ...]]) -> Iterator[Replayable]:
    """Plays `frontier` on each of the problems that one of the episodes had, if its world is a grid."""
    examples = {key: one for one in reversed(episodes) if (key := problem(one.row)) in problems}
    for example in (one for one in reversed(examples.values()) if one.world.env == GRID):
        episode = ScoredEpisode(example.world, example.row["budget"], example.row["rules"])
        while not episode.ending:
            episode.step(frontier_move(episode.knowledge))
        row = {field: example.row[field] for field in _WORLD_COLUMNS}
        row |= {"agent": REFERENCE, "condition": REFERENCE_NAME, "assist": "none", "repeat": 0}
        yield Replayable(row | scores_of(episode), example.world, list, REFERENCE)


@dataclass(frozen=True)
class VerdictText:
    """A step's verdict in words. `kind` is a kind of error, or "sound", "unjudged" or "lost"."""

    kind: str
    name: str
    lines: tuple[str, ...]


class Replay(NamedTuple):
    """An episode, ready to show. Lists start at move 1, except `texts`, which has each scene's text from step 0."""

    sketch: Sketch
    moves: list[str]
    verdicts: list[VerdictText]
    stale: list[int]
    wasted: dict[int, int]  # the wasted steps of each detour, under the number of its last step
    texts: list[str]


def drawer_of(world: AnyWorld) -> Drawer:
    """Chooses the drawing by the kind of map. One with no drawing of its own is shown as a graph of places."""
    if isinstance(world, GridWorld):
        return GridDrawer(world)
    assert isinstance(world, SceneWorld) and world.scenes
    if isinstance(world.new_map(world.scenes[0]), MinigridMap):
        return MinigridDrawer(world.scenes)
    from misstep.reporting.replays.places import PlacesDrawer  # SciPy's graph routines are slow to import

    return PlacesDrawer(world.scenes)


def replay(episode: Replayable, drawer: Drawer) -> Replay:
    playback, sketch = Playback.of(dict(episode.row), episode.world), Sketch()
    known, observations = playback.episode.knowledge, playback.episode.observations
    sketch.begin_step(drawer.cell_of(observations[0]))
    drawer.draw_known(sketch, known, None)
    drawer.draw_targets(sketch, known.targets)
    moves, verdicts, stale = [], [], []
    steps = playback.steps()
    for is_error in episode.row["errors"]:
        # Judging the moves that were not made is slow, and they are shown only for an error.
        playback.episode.scorer.chances = [] if is_error == "1" else None
        step = next(steps)
        sketch.begin_step(drawer.cell_of(step.observation))
        drawer.draw_move(sketch, observations[-2], step)
        drawer.draw_known(sketch, known, step)
        if sketch.is_new("targets", step.verdict.targets):
            drawer.draw_targets(sketch, step.verdict.targets)
        moves.append(drawer.move_name(step.move))
        verdicts.append(_verdict_text(step, drawer))
        stale.append(step.verdict.stale)
    wasted = {last: steps for last, steps in playback.wasted().items() if episode.row["movers"][last - 1] == AGENT}
    texts = [printable(one.text) for one in observations if isinstance(one, Scene)]
    return Replay(sketch, moves, verdicts, stale, wasted, texts if any(texts) else [])


def _verdict_text(step: Step, drawer: Drawer) -> VerdictText:
    verdict = step.verdict
    lines = [printable(verdict.why)]
    if verdict.error and verdict.sound_moves:
        better = [drawer.move_name(move) for move in verdict.sound_moves[:_MOST_BETTER]]
        others = len(verdict.sound_moves) - len(better)
        lines.append(f"Better: {' or '.join(better)}{f', or {others:,} more' * bool(others)}.")
    if step.mover != AGENT:
        lines.append("The assistant made this move, so it is not in the agent's rates.")
    if kind := verdict.kind:
        name = ERROR_NAMES[kind] + ", with no sound move on offer" * verdict.forced
        return VerdictText(kind, f"lost the game, {name}" if verdict.lost else name, tuple(lines))
    kind = "lost" if verdict.lost else "sound" if verdict.case else "unjudged"
    return VerdictText(kind, _NAMES[kind], tuple(lines))
