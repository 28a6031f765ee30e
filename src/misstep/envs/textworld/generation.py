"""Makes and compiles the games that `tw-make` would, once for each machine."""

import shutil
import tempfile
import threading
import warnings
from collections.abc import Callable, Mapping
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

from misstep.io.json_text import digest

SPARE_SEEDS_APART = 1_000_003
_GENERATOR = threading.Lock()  # TextWorld's parsers and its random generator are global


def game_file(challenge: str, settings: Mapping[str, Any], seed: int) -> Path:
    return _cached(
        f"{challenge}-{digest(settings)[:12]}-s{seed}", lambda path: _compile(challenge, settings, seed, path)
    )


def playable_file(game: Path) -> Path:
    """TextWorld no longer runs .ulx games, so one is compiled again, from its .json."""
    if game.suffix == ".z8":
        return game
    description = game.with_suffix(".json")
    return _cached(f"ulx-{digest(description.read_text('utf-8'))[:12]}", lambda path: _recompile(description, path))


def _cached(name: str, compile_to: Callable[[Path], None]) -> Path:
    """The compiled game, with its .json beside it. Of several workers that ask, one makes it and the others wait."""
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
    """A cleaner of caches can take a file and leave its folder."""
    return all((folder / name).exists() for name in ("game.z8", "game.json"))


def _recompile(description: Path, path: Path) -> None:
    import textworld

    options = textworld.GameOptions()
    options.path = str(path)
    textworld.generator.compile_game(textworld.Game.load(str(description)), options)


def _compile(challenge: str, settings: Mapping[str, Any], seed: int, path: Path) -> None:
    """A seed whose map holds no quest of the level's length, which `tw-make` refuses, gives way to a spare one."""
    import textworld
    import textworld.challenges

    warnings.simplefilter("ignore", textworld.GenerationWarning)  # of how it names things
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
