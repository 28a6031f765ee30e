"""The adapter for Minigrid and BabyAI. A log is scored by replaying its actions and checking each view."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from math import isqrt
from textwrap import shorten
from typing import Any

from misstep.core.logged_episode import LoggedEpisode
from misstep.core.protocols import Moves
from misstep.core.scene import Scene, diverged_scenes
from misstep.core.vocabulary import Vocabulary
from misstep.envs.adapters import Adapter, Settings
from misstep.envs.minigrid import levels
from misstep.envs.minigrid.map import MinigridMap
from misstep.envs.minigrid.scenes import ACTIONS, FLOOR, WALL, SceneMaker, action_named, recorded_action, things_in_view
from misstep.envs.minigrid.wording import MinigridWording
from misstep.envs.scenes.world import SceneWorld
from misstep.envs.walks import Walk, logged_action, seed_of
from misstep.errors import InputError
from misstep.io.lines import at
from misstep.limits import MAX_STEPS, check_limit

_MOST_DRAWS = 30
_ANOTHER_GAME = "so it was played in another game. Check the level, the seed, --set and Minigrid's version."
_SIGHTING = re.compile(r"^(?:You see )?(a [a-z ]+ \d+ steps? (?:forward|left|right).*|You carry a .*)$", re.MULTILINE)


def read_log(name: str, settings: Settings, episode: LoggedEpisode) -> Walk:
    """Turns a log into scenes. `name` is the level, and may be empty if the log names the level."""
    logged_level, _, kind = str(episode.fields.get("level") or episode.fields.get("task") or "").partition("/")
    level, is_balrog = name or logged_level, episode.format == "balrog"
    if is_balrog and level.rpartition(":")[2] != logged_level:
        raise InputError(f"it was played in {logged_level}, and --env names {level}.")
    levels.check_settings(settings)
    if is_balrog and kind and not settings:
        # BALROG does not log its settings. Most submissions have its default, and some the level's own.
        with suppress(InputError):
            return _walk(level, kind, {"num_dists": 0}, episode)
    return _walk(level, kind, settings, episode)


def _walk(level: str, kind: str, settings: Settings, episode: LoggedEpisode) -> Walk:
    seed = seed_of(episode.fields)
    game = _game_with_mission(level, settings, seed, episode.fields.get("mission"))
    world = levels.world_of(game, level, settings, seed)
    if kind:  # one seed gives another game for each kind of mission
        world = replace(world, id=f"{world.id}-{kind}", setting={"game": kind, **settings})
    scenes = _replay(game, level, episode)
    return Walk(episode.file, world.recorded(scenes), [scene.action for scene in scenes[1:]], {})


def _game_with_mission(level: str, settings: Settings, seed: int, mission: object) -> Any:
    """Makes the game with the logged mission. Some levels draw it before they are seeded, so it may take retries."""
    wanted = mission.lower().strip(". \n") if isinstance(mission, str) else None
    for draw in range(_MOST_DRAWS):
        game = levels.started_game(level, settings, seed, draw)
        if wanted in (None, game.mission):
            return game
    raise InputError(f"its mission is {wanted!r:.200}, which {level} does not give with seed {seed}, {_ANOTHER_GAME}")


def _replay(game: Any, level: str, episode: LoggedEpisode) -> list[Scene]:
    maker = SceneMaker(game.gen_obs(), levels.hides_things_in_boxes(level))
    scenes = [maker.latest._replace(goal=maker.mission)]
    steps = [(turn.text, call) for turn in episode.turns for call in turn.calls]
    has_views = any(_SIGHTING.search(str(call.result)) for _, call in steps)
    for number, (reply, call) in enumerate(steps, 1):
        with at(f"step {number}"):
            action = None if (given := logged_action(call)) == "" else recorded_action(given, exported=False)
        scene = maker.latest._replace(explanation="")
        if action is not None:
            observation, _, ended, _, _ = game.step(ACTIONS.index(action))
            scene = maker.after(action, observation, won=ended)
        differs = has_views and call.answered and set(_SIGHTING.findall(str(call.result))) != _sightings(scene)
        if differs and number == 1:
            raise InputError("its first view is not that of the replay. Check the seed, --set and Minigrid's version.")
        if differs:
            rest = [(str(one.arguments), str(one.result or "")) for _, one in steps[number - 1 :]]
            return scenes + diverged_scenes(scenes[-1], rest, won=bool(episode.success), lost=False)
        if call.failed and episode.format == "balrog":
            said = f'{shorten(reply, 60)!r} named no action, so the harness played "{call.arguments}" in its place'
            scene = scene._replace(view={**scene.view, "default": action}, explanation=said)
            action = None
        scenes.append(scene._replace(action=action, text=str(call.result or ""), step=number, goal=maker.mission))
        if scene.achieved:
            break
    return scenes


def recorded_actions(world: SceneWorld, record: Mapping[str, Any]) -> Moves:
    """Reads the actions of a walk. If the walk names its mission, that must be the world's."""
    recorded, mission = record.get("mission"), world.definition["mission"]
    if isinstance(recorded, str) and recorded.lower().strip(". \n") != mission:
        raise InputError(f"its mission is {recorded[:200]!r}, but that of {world.id!r} is {mission!r}, {_ANOTHER_GAME}")
    given = record.get("actions", record.get("moves"))
    if not isinstance(given, list | tuple):
        raise InputError('the walk needs actions: a list of names or numbers, such as ["left", "forward"] or [0, 2].')
    check_limit("steps", len(given), MAX_STEPS)
    actions: list[str | None] = []
    try:
        for one in given:
            actions.append(recorded_action(one, exported="world_hash" in record))
    except InputError as error:
        raise InputError(f"step {len(actions) + 1}: {error}") from None
    return actions


def _sightings(scene: Scene) -> set[str]:
    """Gives the lines that BabyAI-Text would print for a view: each thing, and the walls ahead, left and right."""
    size = isqrt(len(scene.view["cells"]))
    seen = {point: thing for point, thing in things_in_view(scene.view["cells"]).items() if thing is not FLOOR}
    lines = {f"You carry a {seen.pop((0, 0))}"} if (0, 0) in seen else set()
    shown = [point for point, thing in seen.items() if thing is not WALL]
    for right, ahead in ((0, 1), (-1, 0), (1, 0)):
        shown += [point for steps in range(1, size) if (point := (right * steps, ahead * steps)) in seen][:1]
    for right, ahead in shown:
        offsets = ((abs(right), "left" if right < 0 else "right"), (ahead, "forward"))
        way = " and ".join(f"{steps} step{'s' * (steps > 1)} {side}" for steps, side in offsets if steps)
        lines.add(f"a {seen[right, ahead]} {way}")
    return lines


class MinigridGame:
    """A running game. It ignores Minigrid's own step limit, because the episode enforces the budget."""

    def __init__(self, world: SceneWorld) -> None:
        self.rules, self.goal = world.rules, world.definition["mission"]
        self._level = world.env.partition(":")[2]
        self._game = levels.new_game(self._level, world.definition["settings"], world.seed or 0)

    def reset(self, seed: int) -> Scene:
        observation, _ = self._game.reset(seed=seed)
        self._scenes = SceneMaker(observation, levels.hides_things_in_boxes(self._level))
        return self._scenes.latest

    def step(self, action: str) -> Scene:
        if (name := action_named(action)) is None:
            return self._scenes.latest
        observation, _, ended, _, _ = self._game.step(ACTIONS.index(name))
        # No modelled level can be lost. The reward tells nothing, since it falls below 0 past Minigrid's limit.
        return self._scenes.after(name, observation, won=ended)


VOCABULARY = Vocabulary(
    name="Minigrid",
    activity="The agent turns and walks in a grid, seeing only what is ahead, to do a mission such as fetching a ball.",
    place="position",
    places="positions",
    unexplored="unseen cell",
    exploring="Exploring means bringing a cell into view for the first time, or opening a box that may hide a key.",
    task="A task is a part of the mission whose object the agent has seen, or a step on the way, such as taking a key.",
    never_found="never saw something that the mission needed",
    not_returned="saw what the mission needed, but did not complete it",
    unclear="left the mission unfinished, and its steps do not show one cause",
    refused="had no effect",
)
ADAPTER = Adapter(
    vocabulary=VOCABULARY,
    worlds=levels.minigrid_worlds,
    start=MinigridGame,
    new_map=MinigridMap,
    wording=MinigridWording,
    read_moves=recorded_actions,
    read_log=read_log,
)
