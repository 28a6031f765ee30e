"""Makes, reads and writes worlds."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from misstep.core.protocols import World
from misstep.envs.selection import select_worlds
from misstep.envs.world_files import check_writable, write_worlds
from misstep.errors import InputError
from misstep.io.lines import PathLike


def worlds(
    *,
    env: str | Callable[..., Any] | None = None,
    suite: str | None = None,
    worlds: PathLike | Iterable[World] | None = None,
    generate: Mapping[str, Any] | None = None,
    seeds: int | None = None,
    first_seed: int | None = None,
    split: str | None = None,
    ids: Sequence[str] | None = None,
    out: PathLike | None = None,
) -> list[Any]:
    """Gives the worlds of a suite, of generator settings or of a file, and can write them out.

    Parameters
    ----------
    env
        An environment besides the grid, by name or as your own class. `generate` then holds its settings.
    suite
        paper, wide, small, layout, semantic or large.
    worlds
        A world file, or worlds.
    generate
        Generator settings, alone or on top of the suite's. Lists are crossed: {"density": [0.05, 0.1], "tasks": 12}.
    seeds, first_seed
        How many seeds of each setting to generate, and the first of them.
    split, ids
        Keeps only the worlds in this split, or with these ids.
    out
        A file to write: .jsonl, .json or .yaml, with or without .gz.

    Examples
    --------
    >>> len(misstep.worlds(generate={"tasks": [4, 8]}, seeds=3))
    6
    """
    if out is not None:
        check_writable(out)
        if isinstance(worlds, str | os.PathLike) and Path(worlds).resolve() == Path(out).resolve():
            raise InputError(f"{out} is the file being read, and would be overwritten. Choose another name.")
    found = select_worlds(
        env=env, suite=suite, worlds=worlds, generate=generate, seeds=seeds, first_seed=first_seed, split=split, ids=ids
    )
    if out is not None:
        write_worlds(found, out)
    return found
