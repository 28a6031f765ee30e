"""Commands that another harness recorded, on a challenge's seed or on a compiled game."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from misstep.envs.adapters import Settings
from misstep.envs.scenes.world import SceneWorld
from misstep.envs.textworld.challenges import DEFAULTS, challenge_worlds, column, setting_names
from misstep.envs.textworld.commands import runs_differently_elsewhere
from misstep.envs.textworld.own_games import NOT_UNDERSTOOD, find_game, own_world
from misstep.envs.walk_reader import actions_of, check_world_hash, seed_of
from misstep.envs.walks import Walk
from misstep.errors import InputError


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


def settings_of(challenge: str, settings: Settings, record: Mapping[str, Any]) -> dict[str, Any]:
    """A walk's own fields, such as `level`, are settings too."""
    own = {key: record[column(key)] for key in setting_names(challenge) if record.get(column(key)) is not None}
    for key in own.keys() & settings.keys():
        if str(own[key]).lower() != str(settings[key]).lower():
            raise InputError(f"its {key} is {own[key]!r}, and --set gives {settings[key]!r}. Leave one out.")
    return own | dict(settings)


def _own(named: Path, record: Mapping[str, Any]) -> SceneWorld:
    game = record.get("game")
    if named.is_dir() and (game is None or (named / str(game)).is_dir()):  # an exported row's `game` is its folder
        game = record.get("world_id")
    if not isinstance(game, str | None) or (named.is_dir() and not game):
        raise InputError('the walk needs a "game": the path of its compiled game. Or name one: --env textworld:FILE.')
    return own_world(find_game(named, game) if game else named, named)
