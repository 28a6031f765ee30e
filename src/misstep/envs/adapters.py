"""Lists the built-in environments, and defines the `Adapter` through which the rest of misstep uses each of them."""

from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Any, NamedTuple

from misstep.core.graph_map import GraphMap
from misstep.core.logged_episode import LoggedEpisode
from misstep.core.protocols import AnyWorld, Map, Moves, Wording
from misstep.core.vocabulary import Vocabulary
from misstep.envs.scenes.live import Environment
from misstep.envs.scenes.wording import SceneWording
from misstep.envs.walks import Walk, actions_of

GRID = "grid"  # the environment that is used when none is named
# The module that holds each environment's `ADAPTER`. It is imported when the environment is first named.
BUILT_IN = {
    GRID: "misstep.envs.grid.adapter",
    "places": "misstep.envs.places",
    "textworld": "misstep.envs.textworld.adapter",
    "minigrid": "misstep.envs.minigrid.adapter",
    "alfworld": "misstep.envs.alfworld.adapter",
}
Settings = Mapping[str, Any]


class Adapter(NamedTuple):
    """Describes one environment to misstep. Most environments need only `environment` and `vocabulary`.

    In the fields below, the level is what follows the colon in --env, and the settings are those of --set.
    """

    environment: Callable[..., Environment] | None = None
    """A class with the methods of `misstep.Environment`. Its arguments are the settings."""
    vocabulary: Vocabulary = Vocabulary()
    worlds: Callable[[str, Settings, Sequence[int]], Sequence[AnyWorld]] | None = None
    """Makes the worlds of a level, settings and seeds, for an environment that gives no `environment`."""
    start: Callable[[Any], Environment] | None = None
    """Makes the environment of a world that has no `make` of its own."""
    new_map: Callable[[Any], Map] = GraphMap
    """Makes the map that judges an episode, from its first observation."""
    wording: Callable[[str, Callable[[Any], Map]], Wording] = SceneWording
    """Makes the text for a model, from a world's rules and `new_map`."""
    read_moves: Callable[[Any, Mapping[str, Any]], Moves] = lambda world, record: actions_of(record)
    """Reads the moves of a walk, from its world and its record."""
    read_walk: Callable[[str, Settings, str, Mapping[str, Any]], Walk] | None = None
    """Reads a walk whose world is not given by a seed alone, from a level, settings, a place in a file and a record."""
    read_log: Callable[[str, Settings, LoggedEpisode], Walk] | None = None
    """Turns a logged episode into a walk, from a level, settings and the episode."""


def adapter_of(env: str) -> Adapter:
    """Gives the adapter of an --env name. A user's own class, and scenes from a file, get the default adapter."""
    return Adapter() if is_users(env) else import_module(BUILT_IN[family_of(env)]).ADAPTER


def wording_of(env: str, rules: str = "") -> Wording:
    adapter = adapter_of(env)
    return adapter.wording(rules, adapter.new_map)


def vocabulary_of(env: str) -> Vocabulary:
    """Gives the words that reports use for an environment. A user's own class gets the default words and its name."""
    if is_users(env) and env != "scenes":
        return Vocabulary(name=env.rpartition(":")[2].rpartition(".")[2])
    return adapter_of(env).vocabulary


def is_users(env: str) -> bool:
    """Tells whether the scenes come from the user's own code or file, and not from a built-in environment."""
    return env.partition(":")[0] not in BUILT_IN or env.startswith(f"{GRID}:")  # the user's own grid.py


def family_of(env: str) -> str:
    """Gives a built-in environment's name without its level, such as "textworld" for "textworld:cooking"."""
    return env if is_users(env) else env.partition(":")[0]


def setting_with_level(setting: str, env: str) -> str:
    """Adds the environment's level to a setting's name, so that the levels in one run are reported separately."""
    level = env.partition(":")[2]
    return ", ".join(filter(None, ("" if level in setting else f"game={level}", setting)))
