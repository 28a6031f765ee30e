"""What may follow `--env textworld:`: a challenge, a compiled game, or a folder of them."""

import logging
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from misstep.core.logged_episode import LoggedEpisode
from misstep.envs.adapters import Settings
from misstep.envs.scenes.world import SceneWorld
from misstep.envs.textworld.challenges import DEFAULTS, challenge_worlds
from misstep.envs.textworld.logs import read_log
from misstep.envs.textworld.own_games import NOT_UNDERSTOOD, game_paths, own_world
from misstep.envs.textworld.walks import read_walk
from misstep.envs.walks import Walk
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
