"""The built-in environments besides the grid. Each is a package with an `ADAPTER`, imported when it is first named."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from misstep.core.graph_map import GraphMap
from misstep.core.logged_episode import LoggedEpisode
from misstep.core.protocols import Map, Moves, Wording
from misstep.core.scene import Scene
from misstep.core.vocabulary import Vocabulary
from misstep.envs.scenes.wording import SceneWording

if TYPE_CHECKING:
    from misstep.envs.scenes.live import Environment
    from misstep.envs.scenes.world import SceneWorld
    from misstep.envs.walks import Walk

BUILT_IN = ("places", "textworld", "minigrid", "alfworld")

Settings = Mapping[str, Any]


class Adapter(NamedTuple):
    """`name` is what follows the colon in --env. Stored runs use only `new_map` and `wording`, so need no extra."""

    new_map: Callable[[Scene], Map] = GraphMap
    wording: Callable[[str, Callable[[Scene], Map]], Wording] = SceneWording
    """From a world's rules, and `new_map`."""
    environment: "Callable[[SceneWorld], Environment] | None" = None
    worlds: "Callable[[str, Settings, Sequence[int]], list[SceneWorld]] | None" = None
    """From a name, one value of each setting, and seeds."""
    read_walk: "Callable[[str, Settings, str, Mapping[str, Any]], Walk] | None" = None
    """From a name, the settings, a place in a file and the record there. By default, that has a seed and actions."""
    read_actions: "Callable[[SceneWorld, Mapping[str, Any]], Moves] | None" = None
    """From the world of a record's seed, and the record. By default, they are a list of text."""
    read_log: "Callable[[str, Settings, LoggedEpisode], Walk] | None" = None
    """From a name, the settings and an episode in anyone's log."""
    vocabulary: Vocabulary = Vocabulary()


@cache
def adapter_of(env: str) -> Adapter:
    """A user's own class, and scenes from a file, have the plain one."""
    family = env.partition(":")[0]
    return import_module(f"misstep.envs.{family}").ADAPTER if family in BUILT_IN else Adapter()


@cache
def vocabulary_of(env: str) -> Vocabulary:
    """The words of the environment that a row's `env` names. A user's own class has plain words, under its name."""
    if env == "grid":  # imported when it is named, as each adapter is
        words: Vocabulary = import_module("misstep.envs.grid.vocabulary").VOCABULARY
        return words
    if is_users(env) and env != "scenes":
        return Vocabulary(name=env.rpartition(":")[2].rpartition(".")[2])
    return adapter_of(env).vocabulary


def is_users(env: str) -> bool:
    """Whether its scenes are the user's own to fix."""
    return env.partition(":")[0] not in (*BUILT_IN, "grid")
