"""An episode as the page and saved images show it. Every verdict is made here: they only look things up."""

from typing import NamedTuple

from misstep.core.protocols import World
from misstep.core.scene import Scene
from misstep.core.verdict import AGENT
from misstep.envs.grid.world import World as GridWorld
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


class Judgement(NamedTuple):
    """A verdict in words. `kind` is a kind of error, "sound", "unjudged" or "lost"."""

    kind: str
    name: str
    lines: tuple[str, ...]


class Replay(NamedTuple):
    """Lists with an item for each move start at move 1. `texts` start at step 0, and only scenes have them."""

    sketch: Sketch
    moves: list[str]
    judgements: list[Judgement]
    stale: list[int]
    wasted: dict[int, int]  # under the last step of each stretch
    texts: list[str]


def drawer_of(world: World) -> Drawer:
    if isinstance(world, GridWorld):
        return GridDrawer(world)
    assert isinstance(world, SceneWorld) and world.scenes
    if world.env.partition(":")[0] == "minigrid":
        return MinigridDrawer(world.scenes)
    from misstep.reporting.replays.places import PlacesDrawer  # SciPy's graph routines are slow to import

    return PlacesDrawer(world.scenes)


def replay(episode: Replayable, drawer: Drawer) -> Replay:
    playback, sketch = Playback.of(dict(episode.row), episode.world), Sketch()
    known, observations = playback.episode.knowledge, playback.episode.observations
    sketch.begin_step(drawer.cell_of(observations[0]))
    drawer.draw_known(sketch, known, None)
    drawer.draw_targets(sketch, known.targets)
    moves, judgements, stale = [], [], []
    steps = playback.steps()
    for is_error in episode.row["errors"]:
        # Judging the moves not made is the slowest part of a step, and only an error shows them.
        playback.episode.scorer.chances = [] if is_error == "1" else None
        step = next(steps)
        sketch.begin_step(drawer.cell_of(step.observation))
        drawer.draw_move(sketch, observations[-2], step)
        drawer.draw_known(sketch, known, step)
        if sketch.is_new("targets", step.verdict.targets):
            drawer.draw_targets(sketch, step.verdict.targets)
        moves.append(drawer.move_name(step.move))
        judgements.append(_judgement(step, drawer))
        stale.append(step.verdict.stale)
    wasted = {last: steps for last, steps in playback.wasted().items() if episode.row["movers"][last - 1] == AGENT}
    texts = [printable(one.text) for one in observations if isinstance(one, Scene)]
    return Replay(sketch, moves, judgements, stale, wasted, texts if any(texts) else [])


def _judgement(step: Step, drawer: Drawer) -> Judgement:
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
        return Judgement(kind, f"lost the game, {name}" if verdict.lost else name, tuple(lines))
    kind = "lost" if verdict.lost else "sound" if verdict.case else "unjudged"
    return Judgement(kind, _NAMES[kind], tuple(lines))
