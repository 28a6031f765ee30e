"""Makes, reads and writes worlds."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Unpack, overload

from misstep.api.settings import WorldSettings, checked_world_settings
from misstep.envs.grid.world import World
from misstep.envs.scenes.world import SceneWorld
from misstep.envs.selection import select_worlds
from misstep.envs.world_files import check_writable, write_worlds
from misstep.errors import InputError
from misstep.io.lines import PathLike

_Worlds = PathLike | Iterable[World | SceneWorld] | None
_Env = str | Callable[..., Any]


@overload
def worlds(
    *, env: None = None, worlds: _Worlds = None, out: PathLike | None = None, **settings: Unpack[WorldSettings]
) -> list[World]: ...
@overload
def worlds(*, env: _Env, out: PathLike | None = None, **settings: Unpack[WorldSettings]) -> list[SceneWorld]: ...
def worlds(
    *, env: _Env | None = None, worlds: _Worlds = None, out: PathLike | None = None, **settings: Unpack[WorldSettings]
) -> list[Any]:
    """Gives the worlds of a suite, of generator settings or of a file, and can write them out.

    Parameters
    ----------
    env
        An environment besides the grid, by name or as your own class. `generate` then holds its settings.
    worlds
        A world file, or worlds.
    out
        A file to write: .jsonl, .json or .yaml, with or without .gz.
    **settings
        `suite` is paper, wide, small, layout, semantic or large. `generate` holds generator settings, alone or on top
        of the suite's, and lists in it are crossed, as in {"density": [0.05, 0.1], "tasks": 12}. `seeds` is how many
        seeds of each setting to generate, from `first_seed` on. `split` and `ids` keep only some of the worlds.

    Returns
    -------
    list
        A `World` for each grid, or a `SceneWorld` for each world of another environment or of a file of places.

    Examples
    --------
    >>> len(misstep.worlds(generate={"tasks": [4, 8]}, seeds=3))
    6
    """
    if out is not None:
        check_writable(out)
        if isinstance(worlds, str | os.PathLike) and Path(worlds).resolve() == Path(out).resolve():
            raise InputError(f"{out} is the file being read, and would be overwritten. Choose another name.")
    found = select_worlds(env=env, worlds=worlds, **checked_world_settings(settings))
    if out is not None:
        write_worlds(found, out)
    return found
