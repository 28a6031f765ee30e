"""Plays a stored episode again, and gathers what the page and saved pictures show at each step."""

from dataclasses import dataclass
from typing import NamedTuple

from misstep.core.protocols import World
from misstep.core.scene import Scene
from misstep.core.verdict import AGENT
from misstep.envs.grid.world import World as GridWorld
from misstep.envs.minigrid.map import MinigridMap
from misstep.envs.scenes.world import SceneWorld
from misstep.io.text import printable
from misstep.reporting.replays.episodes import Replayable
from misstep.reporting.replays.grid import GridDrawer
from misstep.reporting.replays.minigrid import MinigridDrawer
from misstep.reporting.replays.sketch import Drawer, Sketch
from misstep.reporting.replays.symbols import ERROR_NAMES
from misstep.store.episodes import Playback, Step

_MOST_BETTER = 4
_NAMES = {"sound": "sound", "unjudged": "not judged", "lost": "lost the game"}


@dataclass(frozen=True)
class VerdictText:
    """A step's verdict in words. `kind` is a kind of error, or "sound", "unjudged" or "lost"."""

    kind: str
    name: str
    lines: tuple[str, ...]


class Replay(NamedTuple):
    """An episode, ready to show. Lists start at move 1, except `texts`, which has the text of each scene from step 0."""

    sketch: Sketch
    moves: list[str]
    verdicts: list[VerdictText]
    stale: list[int]
    wasted: dict[int, int]  # the wasted steps of each detour, under the number of its last step
    texts: list[str]


def drawer_of(world: World) -> Drawer:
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
