"""Scores an episode in anyone's log by playing its actions again, and checking each view against the logged one."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from math import isqrt
from textwrap import shorten
from typing import Any

from misstep.core.logged_episode import LoggedEpisode, ToolCall
from misstep.core.scene import Scene, diverged_scenes
from misstep.envs.adapters import Settings
from misstep.envs.minigrid.levels import check_settings, hides_things_in_boxes, started_game, world_of
from misstep.envs.minigrid.scenes import ACTIONS, FLOOR, THINGS, WALL, SceneMaker, recorded_action
from misstep.envs.walks import Walk, seed_of
from misstep.errors import InputError
from misstep.io.lines import at

_MOST_DRAWS = 30
_SIGHTING = re.compile(r"^(?:You see )?(a [a-z ]+ \d+ steps? (?:forward|left|right).*|You carry a .*)$", re.MULTILINE)


def read_log(name: str, settings: Settings, episode: LoggedEpisode) -> Walk:
    """`name` is a level, with or without its module. It may be left out where the log names the level."""
    logged_level, _, kind = str(episode.fields.get("level") or episode.fields.get("task") or "").partition("/")
    level, is_balrog = name or logged_level, episode.format == "balrog"
    if is_balrog and level.rpartition(":")[2] != logged_level:
        raise InputError(f"it was played in {logged_level}, and --env names {level}.")
    check_settings(settings)
    if is_balrog and kind and not settings:
        # BALROG does not log its settings. Most submissions have its default, and some the level's own.
        with suppress(InputError):
            return _walk(level, kind, {"num_dists": 0}, episode)
    return _walk(level, kind, settings, episode)


def _walk(level: str, kind: str, settings: Settings, episode: LoggedEpisode) -> Walk:
    seed = seed_of(episode.fields)
    game = _game_with_mission(level, settings, seed, episode.fields.get("mission"))
    world = world_of(game, level, settings, seed)
    if kind:  # one seed gives another game for each kind of mission
        world = replace(world, id=f"{world.id}-{kind}", setting={"game": kind, **settings})
    scenes = _replay(game, level, episode)
    return Walk(episode.file, world.recorded(scenes), [scene.action for scene in scenes[1:]], {})


def _game_with_mission(level: str, settings: Settings, seed: int, mission: object) -> Any:
    """A level that draws its kind of mission before it is seeded is made again until it draws the logged kind."""
    wanted = mission.lower().strip(". \n") if isinstance(mission, str) else None
    for draw in range(_MOST_DRAWS):
        game = started_game(level, settings, seed, draw)
        if wanted in (None, game.mission):
            return game
    raise InputError(
        f"its mission is {str(mission)[:200]!r}, which {level} does not give with seed {seed}, so it was played in "
        "another game. Check the level, the seed, --set and Minigrid's version."
    )


def _replay(game: Any, level: str, episode: LoggedEpisode) -> list[Scene]:
    maker = SceneMaker(game.gen_obs(), hides_things_in_boxes(level))
    scenes = [maker.latest._replace(goal=maker.mission)]
    steps = [(turn.text, call) for turn in episode.turns for call in turn.calls]
    has_views = any(_SIGHTING.search(str(call.result)) for _, call in steps)
    for number, (reply, call) in enumerate(steps, 1):
        with at(f"step {number}"):
            action = recorded_action(_given_action(call), exported=False)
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
            explanation = (
                f'{shorten(reply, 60)!r} named no action, so the harness played "{call.arguments}" in its place'
            )
            scene = scene._replace(view={**scene.view, "default": action}, explanation=explanation)
            action = None
        scenes.append(scene._replace(action=action, text=str(call.result or ""), step=number, goal=maker.mission))
        if scene.achieved:
            break
    return scenes


def _given_action(call: ToolCall) -> object:
    """A harness with tools has one tool for each action, or passes the action as the only argument."""
    given = call.arguments
    if isinstance(given, Mapping):
        given = next(iter(given.values())) if len(given) == 1 else call.tool
    return None if given == "" else given


def _sightings(scene: Scene) -> set[str]:
    """The lines in which BabyAI-Text gives a view: each thing, and the walls straight ahead, left and right."""
    cells = scene.view["cells"]
    size = isqrt(len(cells))
    seen = {
        (index % size - size // 2, index // size): THINGS[letter]
        for index, letter in enumerate(cells)
        if THINGS.get(letter, FLOOR) is not FLOOR
    }
    lines = {f"You carry a {seen.pop((0, 0))}"} if (0, 0) in seen else set()
    shown = [point for point, thing in seen.items() if thing is not WALL]
    for right, ahead in ((0, 1), (-1, 0), (1, 0)):
        shown += [point for steps in range(1, size) if (point := (right * steps, ahead * steps)) in seen][:1]
    for right, ahead in shown:
        offsets = ((abs(right), "left" if right < 0 else "right"), (ahead, "forward"))
        way = " and ".join(f"{steps} step{'s' * (steps > 1)} {side}" for steps, side in offsets if steps)
        lines.add(f"a {seen[right, ahead]} {way}")
    return lines
