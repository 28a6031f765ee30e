"""The adapter for TextWorld. The name after `textworld:` is a challenge, a compiled game, or a folder of games."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from misstep.core.logged_episode import LoggedEpisode
from misstep.core.scene import Scene, diverged_scenes
from misstep.core.vocabulary import Vocabulary
from misstep.envs.adapters import Adapter, Settings
from misstep.envs.scenes.world import SceneWorld
from misstep.envs.textworld.command_map import CommandMap
from misstep.envs.textworld.events import HEADING, LOST, WON, runs_differently_elsewhere, without_prompt
from misstep.envs.textworld.game import description_of, game_file
from misstep.envs.textworld.narrator import Narrator
from misstep.envs.textworld.tasks import UNKNOWN_GOAL
from misstep.envs.textworld.transcript import FollowedLog, KnownGame, described
from misstep.envs.textworld.worlds import (
    DEFAULTS,
    NOT_UNDERSTOOD,
    challenge_worlds,
    find_game,
    full_settings,
    game_paths,
    own_world,
    settings_of,
)
from misstep.envs.walks import Walk, actions_of, check_world_hash, logged_action, seed_of
from misstep.errors import InputError, missing_extra, unknown
from misstep.io.text import count

Log = Sequence[tuple[str, str]]  # commands with their answers
_FIRST_ROOM, _SOME_EXIT = "the first room", "take an exit"


def _worlds(name: str, settings: Settings, seeds: Sequence[int]) -> list[SceneWorld]:
    _check(name, settings)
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


def _check(name: str, settings: Settings, *, plays: bool = True) -> None:
    if name not in DEFAULTS:
        if not (Path(name).suffix or Path(name).expanduser().exists()):
            raise InputError(f"{unknown('TextWorld game', name, DEFAULTS)} Or give the path of a game or a folder.")
        if settings:
            raise InputError(f"a compiled game has no settings. Leave out --set, or name one of {', '.join(DEFAULTS)}.")
    if plays and find_spec("textworld") is None:
        raise missing_extra("textworld", "Playing TextWorld")


def read_walk(name: str, settings: Settings, place: str, record: Mapping[str, Any]) -> Walk:
    """Reads a walk of commands that another harness recorded. An empty `name` means the current folder."""
    _check(name, settings)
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
    return Walk(place, world, actions, record, _cautions(world))


def _cautions(world: SceneWorld) -> tuple[str, ...]:
    return () if world.definition.get("quest_understood", True) else (NOT_UNDERSTOOD,)


def _own(named: Path, record: Mapping[str, Any]) -> SceneWorld:
    game = record.get("game")
    if named.is_dir() and (game is None or (named / str(game)).is_dir()):  # an exported row's `game` is its folder
        game = record.get("world_id")
    if not isinstance(game, str | None) or (named.is_dir() and not game):
        raise InputError('the walk needs a "game": the path of its compiled game. Or name one: --env textworld:FILE.')
    return own_world(find_game(named, game) if game else named, named)


def read_log(name: str, settings: Settings, episode: LoggedEpisode) -> Walk:
    """Finds the game that a log's text comes from, and turns the log into scenes without running the game."""
    _check(name, settings, plays=name in DEFAULTS)  # a challenge's games have to be generated
    log = [(str(logged_action(call) or ""), str(call.result or "")) for call in episode.calls() if call.answered]
    if not log:
        raise InputError("the episode has no command with the game's answer.")
    readings = [(game, FollowedLog(game, episode.task, log)) for game in _games(name, settings, episode)]
    longest = max(len(transcript.steps) for _, transcript in readings)
    best = [(game, transcript) for game, transcript in readings if len(transcript.steps) == longest]
    game, transcript = best[0]
    if longest < len(log) and (not transcript.rooms_matched or len(best) > 1):
        raise InputError(
            f"its text fits no game of textworld:{name}: each differs from it by step {longest + 1}. "
            "Name the folder of the games that it was played in."
        )
    worlds, versions = [one.world for one, _ in best], [_scenes(*one, episode, log) for one in best]
    world, scenes = _in_an_unknown_game(episode, worlds, versions) if len(best) > 1 else (game.world, versions[0])
    actions, fields = [scene.action for scene in scenes[1:]], {"rooms_visited": len({scene.place for scene in scenes})}
    return Walk(episode.file, world.recorded(scenes), actions, fields, _cautions(game.world))


def _games(name: str, settings: Settings, episode: LoggedEpisode) -> list[KnownGame]:
    """Gives the games that the episode may have been played in. Of several copies of a game, the first is kept."""
    if name in DEFAULTS:
        if episode.format == "balrog":
            raise InputError("BALROG's seed does not make its games. Name their folder: --env textworld:FOLDER.")
        given, seed = settings_of(name, settings, episode.fields), seed_of(episode.fields)
        [world] = challenge_worlds(name, given, [seed])
        return [KnownGame(world, description_of(game_file(name, full_settings(name, given), seed)))]
    named = Path(name).expanduser()
    if isinstance(game := episode.fields.get("game"), str) and not (named / game).is_dir():
        paths = [find_game(named, game)]
    else:
        paths = game_paths(named)
        paths = [path for path in paths if path.parent.name == episode.task_id] or paths
    games = [_own_game(path, named, _changed_at(path)) for path in paths]
    return list({game.world.graph_id: game for game in reversed(games)}.values())[::-1]


def _changed_at(path: Path) -> int:
    description = path.with_suffix(".json")
    return description.stat().st_mtime_ns if description.exists() else 0


@lru_cache(maxsize=1024)
def _own_game(path: Path, named: Path, _changed_at: int) -> KnownGame:
    return KnownGame(own_world(path, named), description_of(path))


def _scenes(game: KnownGame, transcript: FollowedLog, episode: LoggedEpisode, log: Log) -> list[Scene]:
    quest = game.quest
    narrator = Narrator(quest._replace(told=_knows_treasure(game, episode)), transcript.start)
    opening = episode.task if HEADING.search(episode.task) else described(transcript.start)
    scenes = [narrator.first(opening)._replace(goal=quest.goal)]
    for (command, output), (events, text, sight, dropped) in zip(log, transcript.steps, strict=False):
        if game.objective in text:
            narrator.name_the_treasure()
        scene = narrator.next(command, events, text, sight, WON in output, LOST in output)
        if dropped:
            unread = "never reached the game, which answered a line left over from an earlier reply"
            scene = scene._replace(neutral=True, explanation=unread)
        scenes.append(scene._replace(action=command if command.strip() else None, step=len(scenes), goal=quest.goal))
    rest = [(command or None, without_prompt(output)) for command, output in log[len(transcript.steps) :]]
    won, lost = (any(ending in output for _, output in log) for ending in (WON, LOST))
    return scenes + diverged_scenes(scenes[-1], rest, won=won, lost=lost)


def _knows_treasure(game: KnownGame, episode: LoggedEpisode) -> bool:
    """Tells whether the player knew what to find: its task named the treasure, or the game holds nothing else."""
    told = HEADING.split(episode.task)[0]
    named = re.search(rf"\b{re.escape(game.quest.treasure or '')}\b", told, re.IGNORECASE)
    return bool(named) or game.house.names == [game.quest.treasure]


def _in_an_unknown_game(
    episode: LoggedEpisode, worlds: Sequence[SceneWorld], readings: Sequence[Sequence[Scene]]
) -> tuple[SceneWorld, list[Scene]]:
    """Gives a stand-in world for a log that fits several games, because the agent never saw a room's description.

    Leaving such episodes out would flatter weak agents, so they are scored if all the games judge them alike.
    """
    judged = {
        tuple(
            (one.place == scenes[0].place, bool(one.ready), one.achieved, one.neutral, one.view and one.view["trial"])
            for one in scenes
        )
        for scenes in readings
    }
    first = readings[0][0]
    if len(judged) > 1 or any(scene.ready or scene.exits != first.exits for scene in readings[0]):
        raise InputError(f'its text fits both {worlds[0].id} and {worlds[1].id}. Give it a "game" field.')
    scenes = [scene._replace(place=_FIRST_ROOM, exits={_SOME_EXIT: None}, goal=UNKNOWN_GOAL) for scene in readings[0]]
    scenes[0] = scenes[0]._replace(text=episode.task or "The log leaves out the game's first text.")
    name, like = f"unknown game of {episode.id}", worlds[0]
    places = like.places if all(world.places == like.places for world in worlds) else None
    setting = like.setting if all(world.setting == like.setting for world in worlds) else {}
    world = replace(like, id=name, definition={"id": name}, setting=setting, places=places, cluster=None, make=None)
    return world, scenes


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
ADAPTER = Adapter(vocabulary=VOCABULARY, worlds=_worlds, new_map=CommandMap, read_walk=read_walk, read_log=read_log)
