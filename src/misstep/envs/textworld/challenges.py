"""TextWorld's three challenges: their settings, which are those of `tw-make`, and a world for each seed."""

from collections.abc import Mapping, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from misstep.core import fields
from misstep.core.endings import DEFAULT_MULTIPLIER
from misstep.envs.grid.generation.suites import check_whole
from misstep.envs.scenes.world import SceneWorld
from misstep.envs.textworld.game import Game
from misstep.envs.textworld.generation import game_file
from misstep.errors import InputError, check_choice
from misstep.io.json_text import digest

RULES = (
    "You are playing a text game. Type one short command each turn, such as: go north, go east, go south, go west, "
    "look, inventory, examine THING, take THING, drop THING, open THING, unlock THING with KEY. "
    "A closed door must be opened before you can go through it."
)
_COOKING_RULES = (
    " To follow a recipe, hold the food and type: slice FOOD with knife, dice FOOD with knife, chop FOOD with knife "
    "(hold the knife too), cook FOOD with stove (to fry), cook FOOD with oven (to roast), cook FOOD with BBQ (to "
    "grill). Then, in the kitchen and holding every ingredient: prepare meal, eat meal. "
    "Cutting or cooking an ingredient in the wrong way, or twice, loses the game."
)
DEFAULTS: Mapping[str, Mapping[str, Any]] = {
    "coin_collector": {"level": 110},
    "treasure_hunter": {"level": 20},
    "cooking": {"recipe": 2, "take": 2, "go": 6, "open": True, "cook": True, "cut": True, "drop": False},
}
_RARE: Mapping[str, Mapping[str, Any]] = {"cooking": {"recipe_seed": 0, "split": None}}  # shown only where they are set
_MAX_SEED = 2**31 - 1
_MAX_ROOMS = 100


def rules_of(cooking: bool) -> str:
    return RULES + _COOKING_RULES * cooking


def setting_names(challenge: str) -> list[str]:
    return [*DEFAULTS[challenge], *_RARE.get(challenge, {})]


def column(key: str) -> str:
    """A setting stands beside the fields of a row."""
    return f"env_{key}" if fields.is_row_field(key) else key


def challenge_worlds(challenge: str, given: Mapping[str, Any], seeds: Sequence[int]) -> list[SceneWorld]:
    """No game is compiled until it is played. A seed's games are one cluster, since settings can share its map."""
    settings = _resolved(challenge, given)
    rooms, chores = _SIZES[challenge](settings)
    rare = _RARE.get(challenge, {})
    shown = {key: value for key, value in settings.items() if key not in rare or value != rare[key]}
    stem = "-".join([challenge, *(key if value is True else f"{key}{value}" for key, value in shown.items() if value)])
    definition = {"textworld": version("textworld"), **settings}
    return [
        SceneWorld(
            f"{stem}-s{check_whole('a seed of TextWorld', seed, 0, _MAX_SEED)}",
            f"textworld:{challenge}",
            rules_of(challenge == "cooking"),
            definition,
            seed,
            {column(key): str(value).lower() if type(value) is bool else value for key, value in shown.items()},
            default_budget=DEFAULT_MULTIPLIER * (rooms + chores),
            size=rooms + chores,
            places=rooms,
            cluster=digest([challenge, seed])[:12],
            make=partial(Game, partial(game_file, challenge, settings, seed)),
        )
        for seed in seeds
    ]


def challenge_file(world: SceneWorld) -> Path:
    """The compiled game of a challenge's world."""
    settings = {key: value for key, value in world.definition.items() if key != "textworld"}
    return game_file(world.env.partition(":")[2], settings, world.seed or 0)


def _resolved(challenge: str, given: Mapping[str, Any]) -> dict[str, Any]:
    settings = {**DEFAULTS[challenge], **_RARE.get(challenge, {})}
    for key, value in given.items():
        check_choice(f"setting of {challenge}", key, settings)
        if type(settings[key]) is bool:
            if str(value).lower() not in ("true", "false", "1", "0"):
                raise fields.wrong(key, "true or false", value)
            value = str(value).lower() in ("true", "1")
        settings[key] = value
    if challenge == "cooking" and "take" not in given:
        settings["take"] = settings["recipe"]
    return settings


def _coin_collector_size(settings: Mapping[str, Any]) -> tuple[int, int]:
    dead_ends, length = divmod(check_whole("level", settings["level"], 1, 300) - 1, 100)
    if (rooms := (dead_ends + 1) * (length + 1)) > _MAX_ROOMS:
        raise InputError(
            f"level {settings['level']} has {rooms} rooms, and TextWorld makes at most {_MAX_ROOMS}. "
            "Give a level from 1 to 150, or from 201 to 233."
        )
    return rooms, 0


def _treasure_hunter_size(settings: Mapping[str, Any]) -> tuple[int, int]:
    return [(5, 2), (10, 10), (20, 20)][(check_whole("level", settings["level"], 1, 30) - 1) // 10]


def _cooking_size(settings: Mapping[str, Any]) -> tuple[int, int]:
    recipe = check_whole("recipe", settings["recipe"], 1, 5)
    take = check_whole("take", settings["take"], 0, recipe)
    if type(rooms := settings["go"]) is not int or rooms not in (1, 6, 9, 12):
        raise fields.wrong("go", "1, 6, 9 or 12 rooms", rooms)
    if check_whole("recipe_seed", settings["recipe_seed"], 0, _MAX_SEED) and not take:
        raise InputError("recipe_seed needs an ingredient to fetch. Set take to 1 or more.")
    if settings["split"] is not None:
        check_choice("split", settings["split"], ("train", "valid", "test"))
    return rooms, 3 + take + recipe * (settings["cook"] + settings["cut"] + settings["drop"])


# The rooms, and an allowance for the commands that are given in place.
_SIZES = {"coin_collector": _coin_collector_size, "treasure_hunter": _treasure_hunter_size, "cooking": _cooking_size}
