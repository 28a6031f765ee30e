"""The one way in which commands, study files and integrations name worlds."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from misstep.core.protocols import World
from misstep.envs.adapters import GRID
from misstep.envs.drafts import Draft, draft_of, made
from misstep.envs.grid import world as grid
from misstep.envs.scenes.world import SceneWorld
from misstep.envs.world_files import read_worlds
from misstep.errors import InputError, unknown
from misstep.io.lines import PathLike, at, file_name


def select_worlds(**selection: Any) -> list[World]:
    """It takes the arguments of `select_drafts`."""
    return made(select_drafts(**selection))


def select_drafts(
    *,
    env: str | Callable[..., Any] | None = None,
    suite: str | None = None,
    worlds: PathLike | Iterable[World] | None = None,
    generate: Mapping[str, Any] | None = None,
    seeds: int | None = None,
    first_seed: int | None = None,
    split: str | None = None,
    ids: Sequence[str] | None = None,
) -> list[Draft[World]]:
    """Worlds of an environment, a suite, generator settings (which can amend a suite's) or a file; then filtered."""
    found: Iterable[Draft[World]]
    if env not in (None, GRID):
        from misstep.envs.seeded import env_name, seeded_worlds

        if suite is not None or worlds is not None:
            raise InputError("--env makes its own worlds, from --seeds and --set. Leave out --suite and --worlds.")
        assert env is not None
        source = f"environment {env_name(env)!r}"
        found = map(draft_of, seeded_worlds(env, generate, seeds, first_seed))
    elif worlds is None:
        from misstep.envs.grid.generation.suites import SUITES, suite_drafts

        if suite is None and generate is None:
            raise InputError(
                f"no worlds were named. Give a suite (--suite {'|'.join(SUITES)}), "
                "a file (--worlds FILE), generator settings (--set KEY=VALUE) or an environment (--env NAME)."
            )
        source = "the generated worlds" if suite is None else f"suite {suite!r}"
        found = suite_drafts(suite, generate, seeds, first_seed)
    else:
        unused = {"a suite": suite, "generator settings": generate or None, "seeds": seeds, "a first seed": first_seed}
        for what, value in unused.items():
            if value is not None:
                raise InputError(f"{what} cannot go with worlds that are already made (--worlds). Leave one out.")
        if isinstance(worlds, str | os.PathLike):
            source, found = file_name(worlds), map(draft_of, read_worlds(worlds))
        else:
            source, found = "the given worlds", map(draft_of, _checked(worlds))
    with at(source):
        return _with_ids(_in_split(list(found), split), [ids] if isinstance(ids, str) else ids)


def only_grids(worlds: Iterable[World], feature: str) -> list[grid.World]:
    grids = []
    for world in worlds:
        if not isinstance(world, grid.World):
            raise InputError(f"{feature} works only on the grid, and world {world.id!r} is of {world.env!r}.")
        grids.append(world)
    return grids


def _checked(given: Iterable[World]) -> list[World]:
    worlds = list(given) if isinstance(given, Iterable) else [given]
    for world in worlds:
        if not isinstance(world, grid.World | SceneWorld):
            raise InputError(f"worlds must be one file's path or World objects, not {type(world).__name__}.")
    if not worlds:
        raise InputError("the list of worlds is empty. Give at least one.")
    name, times = Counter(world.id for world in worlds).most_common(1)[0]
    if times > 1:
        raise InputError(f"{times} of the given worlds have the id {name!r}. Give each its own.")
    return worlds


def _in_split(worlds: list[Draft[World]], split: str | None) -> list[Draft[World]]:
    if split is None:
        return worlds
    splits = sorted({world.split for world in worlds if world.split})
    if not splits:
        raise InputError(f"no world has a split, so none is in {split!r}. Leave the split out.")
    if split not in splits:
        raise unknown("split", split, splits)
    return [world for world in worlds if world.split == split]


def _with_ids(worlds: list[Draft[World]], ids: Sequence[str] | None) -> list[Draft[World]]:
    if not ids:
        return worlds
    by_id = {world.id: world for world in worlds}
    for name in ids:
        if name not in by_id:
            raise unknown("world id", name, by_id)
    return [by_id[name] for name in dict.fromkeys(ids)]


def named(world: World, names: str | None) -> World:
    """The world under the task names of a condition. None keeps its own."""
    from misstep.envs.grid.generation.names import renamed

    return world if names is None else renamed(only_grids([world], "--names")[0], names)
