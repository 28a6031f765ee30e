"""Generates, compiles and runs games. Each is compiled once, and kept in the user's cache folder."""

import json
import re
import shutil
import tempfile
import threading
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

from misstep.core.scene import Scene
from misstep.envs.textworld.events import HEADING, LOST, WON, Event, TraceReader, refusal, tidied, words_of
from misstep.envs.textworld.house import House
from misstep.envs.textworld.narrator import Narrator
from misstep.envs.textworld.tasks import quest_of
from misstep.errors import InputError
from misstep.io.json_text import digest

SPARE_SEEDS_APART = 1_000_003
_GENERATOR = threading.Lock()  # TextWorld's parsers and its random generator are global


def game_file(challenge: str, settings: Mapping[str, Any], seed: int) -> Path:
    return _cached(f"{challenge}-{digest(settings)[:12]}-s{seed}", partial(_compile, challenge, settings, seed))


def playable_file(game: Path) -> Path:
    """Gives a game that can be played. TextWorld no longer runs .ulx games, so they are compiled again."""
    if game.suffix == ".z8":
        return game
    description = game.with_suffix(".json")
    return _cached(f"ulx-{digest(description.read_text('utf-8'))[:12]}", partial(_recompile, description))


def _cached(name: str, compile_to: Callable[[Path], None]) -> Path:
    """Gives a game from the cache, and compiles it if it is missing. Other workers wait for the one that compiles."""
    from filelock import FileLock
    from platformdirs import user_cache_path

    cache = user_cache_path("misstep") / f"textworld-{version('textworld')}"
    folder = cache / name
    if not _holds_game(folder):
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"), tempfile.TemporaryDirectory(dir=cache) as scratch:
            if not _holds_game(folder):
                draft = Path(scratch) / "draft"
                with _GENERATOR:
                    compile_to(draft / "game.z8")
                shutil.rmtree(folder, ignore_errors=True)
                draft.rename(folder)  # so that a game is there whole, or not at all
    return folder / "game.z8"


def _holds_game(folder: Path) -> bool:
    """Tells whether both files of a game are there, since a cache cleaner may delete a file and leave its folder."""
    return all((folder / name).exists() for name in ("game.z8", "game.json"))


def _recompile(description: Path, path: Path) -> None:
    import textworld

    options = textworld.GameOptions()
    options.path = str(path)
    textworld.generator.compile_game(textworld.Game.load(str(description)), options)


def _compile(challenge: str, settings: Mapping[str, Any], seed: int, path: Path) -> None:
    """Generates and compiles a game. If the seed's map has no quest of the right length, a spare seed is used."""
    import textworld
    import textworld.challenges

    warnings.simplefilter("ignore", textworld.GenerationWarning)  # these only concern the names of things
    _, make, _ = textworld.challenges.CHALLENGES[f"tw-{challenge}"]
    for spare in count(seed, SPARE_SEEDS_APART):
        options = textworld.GameOptions()
        options.seeds, options.path = spare, str(path)
        try:
            game = make(dict(settings), options)
        except textworld.generator.QuestGenerationError:
            continue
        textworld.generator.compile_game(game, options)
        return


def description_of(path: Path) -> Mapping[str, Any]:
    """Reads the .json that TextWorld writes beside a compiled game."""
    description: Mapping[str, Any] = json.loads(path.with_suffix(".json").read_bytes())
    return description


class Game:
    """A running game. `find` gives the path of the compiled game, and may have to compile it first."""

    rules = goal = ""

    def __init__(self, find: Callable[[], Path]) -> None:
        self._find = find
        self._interpreter: Any = None

    def reset(self, seed: int) -> Scene:
        import jericho

        path = self._find()
        description = description_of(path)
        self._house, self._quest = House(description), quest_of(description)
        self._rooms = {room.lower(): room for room in self._house.rooms}
        self._trace = TraceReader(self._house.names)
        self.goal = self._quest.goal

        warnings.simplefilter("ignore", jericho.UnsupportedGameWarning)
        self._interpreter = jericho.FrotzEnv(str(path), seed=1)
        opening = self._interpreter.reset()[0]
        heading = HEADING.search(opening)
        if heading is None or heading[1].lower() != self._house.room.lower():
            raise InputError(f"{path} and the .json beside it are of different games. Compile it again.")
        shown = [self._quest.objective, words_of(opening[heading.start() :]), words_of(self._send("inventory"))]
        if "succeeded]" not in self._send("tw-trace-actions"):
            raise InputError(f"{path} does not tell what its commands do. Compile it with TextWorld 1.7 or later.")
        self._has_command = False
        self._narrator = Narrator(self._quest, self._house.sight())
        return self._narrator.first("\n\n".join(shown))

    def step(self, action: str) -> Scene:
        output = refusal(action) or self._answer(tidied(action))
        house, events, text = self._house, self._trace.events(output), words_of(output)
        heading = HEADING.search(text)
        if heading and self._room(heading) != house.room:
            events = [house.walk_to(self._room(heading))]
        elif any(event.verb == "go" for event in events):
            events = [Event("go", "nowhere", done=False)]
        elif any(event.verb == "goal" for event in events):
            text = self._quest.objective
        for event in events:
            if event.done:
                house.apply(event)
        text = text if heading else f"{text}\nRoom: {house.room}."
        return self._narrator.next(action, events, text, house.sight(), WON in output, LOST in output)

    def close(self) -> None:
        self._interpreter = None  # this unloads the interpreter's library

    def _answer(self, command: str) -> str:
        """Sends a command. A first `again` is refused, since it would repeat the command that turned the trace on."""
        if command.split()[0] in ("again", "g") and not self._has_command:
            return "You can hardly repeat that."
        self._has_command = True
        return self._send(command)

    def _send(self, command: str) -> str:
        return str(self._interpreter.step(command)[0])

    def _room(self, heading: re.Match[str]) -> str:
        if (room := self._rooms.get(heading[1].lower())) is None:
            raise ValueError(f"the game has a room {heading[1]!r}, and its .json has none")
        return room
