"""Scores an episode in anyone's log from its text, in the game that the text comes from."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from misstep.core.logged_episode import LoggedEpisode, ToolCall
from misstep.core.scene import Scene, diverged_scenes
from misstep.envs.adapters import Settings
from misstep.envs.scenes.world import SceneWorld
from misstep.envs.textworld.events import HEADING, LOST, WON, without_prompt
from misstep.envs.textworld.game import description_of
from misstep.envs.textworld.narrator import Narrator
from misstep.envs.textworld.tasks import UNKNOWN_GOAL
from misstep.envs.textworld.transcript import GameFacts, Transcript, described
from misstep.envs.textworld.worlds import (
    DEFAULTS,
    NOT_UNDERSTOOD,
    challenge_file,
    challenge_worlds,
    find_game,
    game_paths,
    own_world,
    settings_of,
)
from misstep.envs.walks import Walk, seed_of
from misstep.errors import InputError

Log = Sequence[tuple[str, str]]  # commands with their answers
_FIRST_ROOM, _SOME_EXIT = "the first room", "take an exit"


class _Game(NamedTuple):
    world: SceneWorld
    facts: GameFacts


def read_log(name: str, settings: Settings, episode: LoggedEpisode) -> Walk:
    """`name` is a challenge, a game, or a folder of games."""
    log = [(_command(call), str(call.result or "")) for call in episode.calls() if call.answered]
    if not log:
        raise InputError("the episode has no command with the game's answer.")
    readings = [(game, Transcript(game.facts, episode.task, log)) for game in _games(name, settings, episode)]
    longest = max(len(transcript.steps) for _, transcript in readings)
    best = [(game, transcript) for game, transcript in readings if len(transcript.steps) == longest]
    game, transcript = best[0]
    if longest < len(log) and (not transcript.rooms_matched or len(best) > 1):
        raise InputError(
            f"its text fits no game of textworld:{name}: each differs from it by step {longest + 1}. "
            "Name the folder of the games that it was played in."
        )
    world, scenes = game.world, _scenes(game, transcript, episode, log)
    if len(best) > 1:
        world, scenes = _in_an_unknown_game(
            episode, [one.world for one, _ in best], [_scenes(*one, episode, log) for one in best]
        )
    cautions = () if game.facts.quest.understood else (NOT_UNDERSTOOD,)
    rooms = len({scene.place for scene in scenes})
    return Walk(
        episode.file, world.recorded(scenes), [scene.action for scene in scenes[1:]], {"rooms_visited": rooms}, cautions
    )


def _command(call: ToolCall) -> str:
    """A harness with tools passes the command as the only argument."""
    given = call.arguments
    if isinstance(given, Mapping):
        given = next(iter(given.values())) if len(given) == 1 else call.tool
    return str(given or "")


def _games(name: str, settings: Settings, episode: LoggedEpisode) -> list[_Game]:
    """The games that the episode may have been played in. Of copies of one game, the first is kept."""
    if name in DEFAULTS:
        if episode.format == "balrog":
            raise InputError("BALROG's seed does not make its games. Name their folder: --env textworld:FOLDER.")
        [world] = challenge_worlds(name, settings_of(name, settings, episode.fields), [seed_of(episode.fields)])
        return [_Game(world, GameFacts(description_of(challenge_file(world))))]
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
def _own_game(path: Path, named: Path, _changed_at: int) -> _Game:
    return _Game(own_world(path, named), GameFacts(description_of(path)))


def _scenes(game: _Game, transcript: Transcript, episode: LoggedEpisode, log: Log) -> list[Scene]:
    quest = game.facts.quest
    narrator = Narrator(quest._replace(told=_knows_treasure(game.facts, episode)), transcript.start)
    opening = episode.task if HEADING.search(episode.task) else described(transcript.start)
    scenes = [narrator.first(opening)._replace(goal=quest.goal)]
    for (command, output), (events, text, sight, dropped) in zip(log, transcript.steps, strict=False):
        if game.facts.objective in text:
            narrator.name_the_treasure()
        scene = narrator.next(command, events, text, sight, WON in output, LOST in output)
        if dropped:
            unread = "never reached the game, which answered a line left over from an earlier reply"
            scene = scene._replace(neutral=True, explanation=unread)
        scenes.append(scene._replace(action=command if command.strip() else None, step=len(scenes), goal=quest.goal))
    rest = [(command or None, without_prompt(output)) for command, output in log[len(transcript.steps) :]]
    won, lost = (any(ending in output for _, output in log) for ending in (WON, LOST))
    return scenes + diverged_scenes(scenes[-1], rest, won=won, lost=lost)


def _knows_treasure(game: GameFacts, episode: LoggedEpisode) -> bool:
    """It does if its task names the treasure before describing a room, or if the game holds nothing else to take."""
    told = HEADING.split(episode.task)[0]
    named = re.search(rf"\b{re.escape(game.quest.treasure or '')}\b", told, re.IGNORECASE)
    return bool(named) or game.house.names == [game.quest.treasure]


def _in_an_unknown_game(
    episode: LoggedEpisode, worlds: Sequence[SceneWorld], readings: Sequence[Sequence[Scene]]
) -> tuple[SceneWorld, list[Scene]]:
    """An agent that never left its first room or looked at it gives no text to tell the game by.

    Leaving those episodes out would flatter weak agents, so they are scored if all games that fit judge them alike.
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
    name = f"unknown game of {episode.id}"
    places = worlds[0].places if len({world.places for world in worlds}) == 1 else None
    setting = worlds[0].setting if all(world.setting == worlds[0].setting for world in worlds) else {}
    return replace(
        worlds[0], id=name, definition={"id": name}, setting=setting, places=places, cluster=None, make=None
    ), scenes
