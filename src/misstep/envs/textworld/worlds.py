"""Makes the worlds of TextWorld's three challenges, which take the settings of `tw-make`, and of compiled games."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from importlib.metadata import version
from itertools import takewhile
from operator import eq
from pathlib import Path, PureWindowsPath
from typing import Any

from misstep.core import fields
from misstep.core.endings import DEFAULT_MULTIPLIER
from misstep.envs.scenes.world import SceneWorld, column
from misstep.envs.textworld.events import refusal
from misstep.envs.textworld.game import Game, description_of, game_file, playable_file
from misstep.envs.textworld.house import House
from misstep.envs.textworld.tasks import quest_of
from misstep.errors import InputError, check_choice, check_whole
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
_RARE: Mapping[str, Mapping[str, Any]] = {"cooking": {"recipe_seed": 0, "split": None}}  # in the setting only if given
_MAX_SEED = 2**31 - 1
_MAX_ROOMS = 100
_SUFFIXES = (".ulx", ".z8")
NOT_UNDERSTOOD = (
    "the quest is not understood. Judged: exploring, locks, commands that fail, and commands repeated with nothing "
    "changed. Not judged: any other command the first time, a walk back included, since it may serve the quest. So the "
    "exploitation error says nothing of the quest. An objective with compass directions gives way to each quest's last "
    "command, where the game records them."
)


def rules_of(cooking: bool) -> str:
    return RULES + _COOKING_RULES * cooking


def settings_of(challenge: str, settings: Mapping[str, Any], record: Mapping[str, Any]) -> dict[str, Any]:
    """Adds to the settings of --set those that a walk or a log gives in its own fields, such as `level`."""
    names = [*DEFAULTS[challenge], *_RARE.get(challenge, {})]
    own = {key: record[column(key)] for key in names if record.get(column(key)) is not None}
    for key in own.keys() & settings.keys():
        if str(own[key]).lower() != str(settings[key]).lower():
            raise InputError(f"its {key} is {own[key]!r}, and --set gives {settings[key]!r}. Leave one out.")
    return own | dict(settings)


def challenge_worlds(challenge: str, given: Mapping[str, Any], seeds: Sequence[int]) -> list[SceneWorld]:
    """Makes a world for each seed, without compiling it. Worlds with one seed may share a map, so form a cluster."""
    settings = full_settings(challenge, given)
    rooms, chores = _size(challenge, settings)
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


def full_settings(challenge: str, given: Mapping[str, Any]) -> dict[str, Any]:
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


def _size(challenge: str, settings: Mapping[str, Any]) -> tuple[int, int]:
    """Checks the settings. Gives the number of rooms, and an allowance for the commands that do not change room."""
    if challenge == "treasure_hunter":
        return [(5, 2), (10, 10), (20, 20)][(check_whole("level", settings["level"], 1, 30) - 1) // 10]
    if challenge == "coin_collector":
        dead_ends, length = divmod(check_whole("level", settings["level"], 1, 300) - 1, 100)
        if (rooms := (dead_ends + 1) * (length + 1)) > _MAX_ROOMS:
            raise InputError(
                f"level {settings['level']} has {rooms} rooms, and TextWorld makes at most {_MAX_ROOMS}. "
                "Give a level from 1 to 150, or from 201 to 233."
            )
        return rooms, 0
    recipe = check_whole("recipe", settings["recipe"], 1, 5)
    take = check_whole("take", settings["take"], 0, recipe)
    if type(rooms := settings["go"]) is not int or rooms not in (1, 6, 9, 12):
        raise fields.wrong("go", "1, 6, 9 or 12 rooms", rooms)
    if check_whole("recipe_seed", settings["recipe_seed"], 0, _MAX_SEED) and not take:
        raise InputError("recipe_seed needs an ingredient to fetch. Set take to 1 or more.")
    if settings["split"] is not None:
        check_choice("split", settings["split"], ("train", "valid", "test"))
    return rooms, 3 + take + recipe * (settings["cook"] + settings["cut"] + settings["drop"])


def game_paths(path: Path) -> list[Path]:
    """Lists one game, or all those under a folder. If a game is there in both formats, the .z8 is taken."""
    if not path.is_dir():
        return [path]
    games = {game.with_suffix(""): game for suffix in _SUFFIXES for game in path.rglob(f"*{suffix}")}
    if not games:
        raise InputError(f"the folder {path} holds no .z8 or .ulx game.")
    return sorted(games.values())


def find_game(named: Path, game: str) -> Path:
    """Finds the game that a walk or a log names. It matches the end of the path, which may be from another machine."""
    parts = PureWindowsPath(game).parts  # which splits at both kinds of slash
    wanted = (*parts[:-1], re.sub(r"\.(?:z8|ulx|json)$", "", parts[-1] if parts else ""))
    if named.is_dir() and (exact := named / game).suffix in _SUFFIXES and exact.is_file():
        return exact
    shared = {path: _shared_ending(wanted, path.with_suffix("").parts) for path in game_paths(named)}
    if not (most := max(shared.values())):
        raise InputError(f"its game is {game!r}, and --env names {str(named)!r}, which holds no game of that name.")
    first, *others = [path for path, length in shared.items() if length == most]
    if others:
        raise InputError(f"its game {game!r} could be {first} or {others[0]}. Give the game with its folder.")
    return first


def _shared_ending(one: Sequence[str], other: Sequence[str]) -> int:
    return sum(takewhile(bool, map(eq, reversed(one), reversed(other))))


def own_world(path: Path, named: Path) -> SceneWorld:
    """Makes the world of a compiled game. Moving or recompiling the file does not change the world's hash.

    `named` is the path in --env. Each folder below it becomes a setting, and a part of its games' ids.
    """
    _check_compiled(path)
    inside = named.is_dir() and path.is_relative_to(named)
    name = (path.relative_to(named) if inside else path if named.is_dir() else Path(path.name)).with_suffix("")
    try:
        description = description_of(path)
        house, quest = House(description), quest_of(description)
        names = Counter(info["name"].lower() for _, info in description["infos"] if info["name"])
        identity = digest([description["world"], sorted(description["infos"]), description["objective"]])
        walkthrough = description["metadata"].get("walkthrough") or ()
    except OSError:
        raise InputError(f"{path} needs the {path.stem}.json that TextWorld wrote beside it.") from None
    except (ValueError, LookupError, TypeError, AttributeError, StopIteration):
        raise InputError(f"{path.with_suffix('.json')} is not TextWorld's description of a game.") from None
    if twice := [name for name, times in names.items() if times > 1]:
        raise InputError(f"{path} has two things or rooms called {twice[0]!r}, which cannot be told apart.")
    if untypable := [name for name in house.names if refusal(f"take {name}")]:
        raise InputError(f"{path} has a thing called {untypable[0]!r}. Name it with plain letters and digits.")
    size = len(house.rooms) + max(len(house.names), len(walkthrough))
    return SceneWorld(
        name.as_posix(),
        "textworld",
        rules_of(quest.cooking),
        {"game": identity, "quest_understood": quest.understood},
        setting={"game": name.parent.as_posix()} if inside and len(name.parts) > 1 else {},
        default_budget=DEFAULT_MULTIPLIER * size,
        size=size,
        places=len(house.rooms),
        cluster=identity[:12],
        make=partial(Game, partial(playable_file, path.resolve())),
    )


def _check_compiled(path: Path) -> None:
    """Checks a game's length and checksum, because the interpreter would end the whole process on a damaged game."""
    if path.suffix not in _SUFFIXES:
        raise InputError(f"{path} is not a .z8 or .ulx game.")
    try:
        story = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read the game {path}: {error.strerror}.") from None
    if path.suffix == ".ulx":  # only its .json is used
        return
    length, checksum = 8 * int.from_bytes(story[26:28]), int.from_bytes(story[28:30])
    if story[:1] != b"\x08" or not 64 < length <= len(story) or sum(story[64:length]) % 2**16 != checksum:
        raise InputError(f"{path} is damaged, or is no compiled game. Compile it again.")
