"""The worlds of a user's own compiled games."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import takewhile
from operator import eq
from pathlib import Path, PureWindowsPath

from misstep.core.endings import DEFAULT_MULTIPLIER
from misstep.envs.scenes.world import SceneWorld
from misstep.envs.textworld.challenges import rules_of
from misstep.envs.textworld.commands import refusal
from misstep.envs.textworld.game import Game, description_of
from misstep.envs.textworld.generation import playable_file
from misstep.envs.textworld.house import House
from misstep.envs.textworld.quests import quest_of
from misstep.errors import InputError
from misstep.io.json_text import digest

ENV = "textworld"
_SUFFIXES = (".ulx", ".z8")
NOT_UNDERSTOOD = (
    "the quest is not understood. Judged: exploring, locks, commands that fail, and commands repeated with nothing "
    "changed. Not judged: any other command the first time, a walk back included, since it may serve the quest. So the "
    "exploitation error says nothing of the quest. An objective with compass directions gives way to each quest's last "
    "command, where the game records them."
)


def game_paths(path: Path) -> list[Path]:
    """A game, or those in a folder and the folders below it. Of a game in both formats, the .z8 is taken."""
    if not path.is_dir():
        return [path]
    games = {game.with_suffix(""): game for suffix in _SUFFIXES for game in path.rglob(f"*{suffix}")}
    if not games:
        raise InputError(f"the folder {path} holds no .z8 or .ulx game.")
    return sorted(games.values())


def find_game(named: Path, game: str) -> Path:
    """The game that a walk or a log names. Its path may be another machine's, so the end of the path decides."""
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
    """It is the same world wherever the file lies, and after it is compiled again.

    `named` is what --env names. Below it, each folder of games is a setting, and is a part of its games' ids.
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
        ENV,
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
    """The interpreter ends the whole process on a damaged game, so its header's length and checksum are tested."""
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
