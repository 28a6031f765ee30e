"""The adapter for TextWorld. The name after `textworld:` is a challenge, a compiled game, or a folder of games."""

import logging
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from misstep.core.logged_episode import LoggedEpisode
from misstep.core.vocabulary import Vocabulary
from misstep.envs.adapters import Adapter, Settings
from misstep.envs.scenes.world import SceneWorld
from misstep.envs.textworld.command_map import CommandMap
from misstep.envs.textworld.events import runs_differently_elsewhere
from misstep.envs.textworld.logs import read_log
from misstep.envs.textworld.worlds import (
    DEFAULTS,
    NOT_UNDERSTOOD,
    challenge_worlds,
    find_game,
    game_paths,
    own_world,
    settings_of,
)
from misstep.envs.walks import Walk, actions_of, check_world_hash, seed_of
from misstep.errors import InputError, missing_extra, unknown
from misstep.io.text import count


def named_worlds(name: str, settings: Settings, seeds: Sequence[int]) -> list[SceneWorld]:
    _check(name, settings)
    _check_installed()
    if name in DEFAULTS:
        return challenge_worlds(name, settings, seeds)
    if not name:
        raise InputError(f"name a game after the colon: textworld:{', '.join(DEFAULTS)}, or the path of a game.")
    named = Path(name).expanduser()
    worlds = [own_world(path, named) for path in game_paths(named)]
    if unclear := [world.id for world in worlds if not world.definition["quest_understood"]]:
        where = f"in {count(len(unclear), 'game')}, the first {unclear[0]!r}"
        logging.getLogger("misstep").warning(f"{where}: {NOT_UNDERSTOOD}")
    return worlds


def named_walk(name: str, settings: Settings, place: str, record: Mapping[str, Any]) -> Walk:
    _check(name, settings)
    _check_installed()
    return read_walk(name, settings, place, record)


def named_log(name: str, settings: Settings, episode: LoggedEpisode) -> Walk:
    """A log is read against a game's .json, so only a challenge, whose games must be made, needs TextWorld."""
    _check(name, settings)
    if name in DEFAULTS:
        _check_installed()
    return read_log(name, settings, episode)


def _check_installed() -> None:
    if find_spec("textworld") is None:
        raise missing_extra("textworld", "Playing TextWorld")


def _check(name: str, settings: Settings) -> None:
    if name in DEFAULTS:
        return
    path = Path(name).expanduser()
    if not (path.suffix or path.exists()):
        raise InputError(f"{unknown('TextWorld game', name, DEFAULTS)} Or give the path of a game or a folder.")
    if settings:
        raise InputError(f"a compiled game has no settings. Leave out --set, or name one of {', '.join(DEFAULTS)}.")


def read_walk(name: str, settings: Settings, place: str, record: Mapping[str, Any]) -> Walk:
    """`name` is a challenge, a game, or a folder of games. An empty one is the current folder."""
    actions, exported = actions_of(record), "world_hash" in record
    if name in DEFAULTS:
        given = settings_of(name, settings, record)
        [world] = challenge_worlds(name, given, [seed_of(record)])
        if not exported and (missing := [f"{key}={world.setting[key]}" for key in DEFAULTS[name] if key not in given]):
            raise InputError(
                f"a seed alone does not say which game it was. Give its settings, as in --set {' '.join(missing)}."
            )
    else:
        world = _own(Path(name).expanduser(), record)
    check_world_hash(record, world)
    for step, action in enumerate(() if exported else actions, 1):
        if action and runs_differently_elsewhere(action):
            raise InputError(
                f"step {step}, {action[:100]!r}, chains commands or undoes one, so a replay cannot tell what it did. "
                "Give each command as a step, or score the log that has the game's answers."
            )
    return Walk(
        place, world, actions, record, () if world.definition.get("quest_understood", True) else (NOT_UNDERSTOOD,)
    )


def _own(named: Path, record: Mapping[str, Any]) -> SceneWorld:
    game = record.get("game")
    if named.is_dir() and (game is None or (named / str(game)).is_dir()):  # an exported row's `game` is its folder
        game = record.get("world_id")
    if not isinstance(game, str | None) or (named.is_dir() and not game):
        raise InputError('the walk needs a "game": the path of its compiled game. Or name one: --env textworld:FILE.')
    return own_world(find_game(named, game) if game else named, named)


VOCABULARY = Vocabulary(
    name="TextWorld",
    activity="The agent types commands in a text game, to find a thing in a house of rooms or to cook a recipe there.",
    place="room",
    places="rooms",
    unexplored="untried exit, door or container",
    exploring="Exploring means taking an exit, or opening a door or a container, for the first time.",
    task="A task is a step that the agent knows it needs, such as taking a key, unlocking a door or slicing a carrot.",
    never_found="never found what it needed",
    not_returned="knew what to do next, but did not do it",
    unclear="left both tasks to do and rooms to explore",
    lost="lost the game by taking the wrong thing or spoiling an ingredient",
)
ADAPTER = Adapter(
    new_map=CommandMap, worlds=named_worlds, read_walk=named_walk, read_log=named_log, vocabulary=VOCABULARY
)
