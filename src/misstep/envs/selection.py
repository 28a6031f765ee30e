"""Selects worlds for a command: from an environment, a suite, generator settings or a file."""

import inspect
import logging
import os
from collections import Counter
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import product
from math import prod
from typing import Any

from misstep.core import fields
from misstep.core.protocols import AnyWorld
from misstep.core.row import setting_name
from misstep.envs.adapters import BUILT_IN, GRID, Settings, adapter_of, is_users
from misstep.envs.drafts import Draft, draft_of, made
from misstep.envs.grid import world as grid
from misstep.envs.scenes.live import Environment, described
from misstep.envs.scenes.world import SceneWorld, column
from misstep.envs.world_files import read_worlds
from misstep.errors import InputError, check_whole, unknown
from misstep.io.json_text import digest
from misstep.io.lines import PathLike, at, file_name
from misstep.limits import MAX_SEED, MAX_WORLDS, check_limit
from misstep.plugins.source import code_identity
from misstep.plugins.specs import import_users_class, parse_spec, resolve_settings, spec_value

EnvLike = str | Callable[..., Any]
DEFAULT_SEEDS = 10
DEFAULT_STEPS = 100


def select_worlds(**selection: Any) -> list[AnyWorld]:
    """Selects worlds and generates them. It takes the arguments of `select_drafts`."""
    return made(select_drafts(**selection))


def select_drafts(
    *,
    env: EnvLike | None = None,
    suite: str | None = None,
    worlds: PathLike | Iterable[AnyWorld] | None = None,
    generate: Mapping[str, Any] | None = None,
    seeds: int | None = None,
    first_seed: int | None = None,
    split: str | None = None,
    ids: Sequence[str] | None = None,
) -> list[Draft[AnyWorld]]:
    """Selects worlds without generating them. The arguments are those of `misstep.worlds`."""
    found: Iterable[Draft[AnyWorld]]
    if env is not None and env != GRID:
        if suite is not None or worlds is not None:
            raise InputError("--env makes its own worlds, from --seeds and --set. Leave out --suite and --worlds.")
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


def only_grids(worlds: Iterable[AnyWorld], feature: str) -> list[grid.World]:
    grids = []
    for world in worlds:
        if not isinstance(world, grid.World):
            raise InputError(f"{feature} works only on the grid, and world {world.id!r} is of {world.env!r}.")
        grids.append(world)
    return grids


def _checked(given: Iterable[AnyWorld]) -> list[AnyWorld]:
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


def _in_split(worlds: list[Draft[AnyWorld]], split: str | None) -> list[Draft[AnyWorld]]:
    if split is None:
        return worlds
    splits = sorted({world.split for world in worlds if world.split})
    if not splits:
        raise InputError(f"no world has a split, so none is in {split!r}. Leave the split out.")
    if split not in splits:
        raise unknown("split", split, splits)
    return [world for world in worlds if world.split == split]


def _with_ids(worlds: list[Draft[AnyWorld]], ids: Sequence[str] | None) -> list[Draft[AnyWorld]]:
    if not ids:
        return worlds
    by_id = {world.id: world for world in worlds}
    for name in ids:
        if name not in by_id:
            raise unknown("world id", name, by_id)
    return [by_id[name] for name in dict.fromkeys(ids)]


def named(world: AnyWorld, names: str | None) -> AnyWorld:
    """Gives the world with its tasks renamed as --names asks. With None, it keeps its own names."""
    from misstep.envs.grid.generation.names import renamed

    return world if names is None else renamed(only_grids([world], "--names")[0], names)


def env_name(env: EnvLike) -> str:
    if isinstance(env, str):
        return env.strip()
    if not hasattr(env, "__qualname__"):
        raise InputError("env must be a name or a class, not an instance. Give its arguments as generate={...}.")
    return f"{env.__module__}:{env.__qualname__}"


def seeded_worlds(
    env: EnvLike, settings: Mapping[str, Any] | None, seeds: int | None, first_seed: int | None
) -> list[SceneWorld]:
    name, levels = env_name(env), _levels(settings)
    adapter, (family, _, rest) = adapter_of(name), name.partition(":")
    make: Callable[[Settings, Sequence[int]], Sequence[Any]]
    if factory := (None if rest else adapter.environment) if isinstance(env, str) else env:
        make, levels = partial(_class_worlds, name, factory), _levels(settings, _text_settings(factory))
    elif adapter.worlds:
        make = partial(adapter.worlds, rest)
    elif not (is_users(name) or adapter.environment):
        way = "is read from logs, with `misstep score`" if adapter.read_log else "worlds come from a file (--worlds)"
        raise InputError(f"--env {family} cannot be played: {family} {way}.")
    elif rest:
        name, own = parse_spec(name)
        factory = import_users_class(name)
        make, levels = partial(_class_worlds, name, factory), _levels(own) | _levels(settings, _text_settings(factory))
    elif name.endswith((".yaml", ".yml", ".toml", ".json", ".jsonl")):
        raise InputError(f"{name!r} is no environment. Name a file of worlds with --worlds.")
    else:
        raise InputError(f"{unknown('environment', name, BUILT_IN)} Your own is written my.module:MyEnv.")
    count = DEFAULT_SEEDS if seeds is None else check_whole("seeds", seeds, 1, MAX_SEED)
    first = 0 if first_seed is None else check_whole("the first seed", first_seed, 0, MAX_SEED)
    check_limit("worlds", count * prod(map(len, levels.values())), MAX_WORLDS)
    crossed = (dict(zip(levels, values, strict=True)) for values in product(*levels.values()))
    worlds: list[Any] = [world for setting in crossed for world in make(setting, range(first, first + count))]
    if (seeds or first_seed) and all(world.seed is None for world in worlds):
        logging.getLogger("misstep").warning(f"{name} has no seeds. To play each game several times, give --repeats.")
    return worlds


def one_value_each(settings: Mapping[str, Any] | None) -> dict[str, Any]:
    levels = _levels(settings)
    if several := [key for key, values in levels.items() if len(values) > 1]:
        raise InputError(f"give {several[0]} one value: the one that the walks were made with.")
    return {key: values[0] for key, values in levels.items()}


def _levels(settings: Mapping[str, Any] | None, texts: Container[str] = ()) -> dict[str, list[Any]]:
    """Lists the values of each setting. Text is read as a number where it can be, except for keys in `texts`."""
    levels: dict[str, list[Any]] = {}
    for key, given in (settings or {}).items():
        values = given if isinstance(given, list | tuple | range) else [given]
        for value in (spec_value(one) if isinstance(one, str) and key not in texts else one for one in values):
            if value not in levels.setdefault(key, []):
                levels[key].append(value)
        if key not in levels:
            raise InputError(f"the setting {key!r} has no values. Give it one, or leave it out.")
    return levels


def _class_worlds(
    name: str, factory: Callable[..., Environment], settings: Mapping[str, Any], seeds: Sequence[int]
) -> list[SceneWorld]:
    """Makes the worlds of an environment class. It makes one instance first, so that mistakes show before a run."""
    resolved = resolve_settings(name, factory, settings)
    make = partial(factory, **settings)
    with at(f"environment {name!r}"):
        try:
            digest(resolved)
        except TypeError:
            raise InputError("each setting must be text, a number, true, false or null.") from None
        rules, steps = _rules_and_steps(make)
    setting = {column(key): _shown(value) for key, value in settings.items()}
    stem = "-".join([name.rpartition(":")[2].rpartition(".")[2], *filter(None, setting_name(setting).split(", "))])
    code = code_identity(factory)["source_hash"]
    world = partial(SceneWorld, setting=setting, default_budget=steps, make=make, code=code)
    # One seed under two settings can be much the same world, so those are not independent.
    return [world(f"{stem}-s{seed}", name, rules, resolved, seed, cluster=digest([name, seed])[:12]) for seed in seeds]


def _text_settings(factory: Callable[..., Environment]) -> set[str]:
    """Gives the arguments whose annotation or default is text, so that "1.10" is not turned into a number for them."""
    try:
        parameters = inspect.signature(factory).parameters.values()
    except ValueError:  # a class written in C
        return set()
    return {
        one.name
        for one in parameters
        if one.annotation in (str, "str") or (one.annotation is one.empty and isinstance(one.default, str))
    }


def _rules_and_steps(make: Callable[[], Environment]) -> tuple[str, int]:
    try:
        env = make()
        rules, steps = getattr(env, "rules", None), getattr(env, "max_steps", DEFAULT_STEPS)
    except (Exception, SystemExit) as error:
        raise InputError(f"making one failed: {described(error)}") from error
    with suppress(Exception, SystemExit):  # it may close what only reset opens
        getattr(env, "close", bool)()
    for method, argument in (("reset", "seed"), ("step", "action")):
        if not callable(getattr(env, method, None)):
            raise InputError(f"it has no method {method}(self, {argument}).")
    if not isinstance(rules, str) or not rules.strip():
        raise InputError('it needs `rules` before reset: the text that a model is told, as in rules = "Buy a lamp."')
    if type(steps) is not int or steps < 1:
        raise fields.wrong("max_steps", "a whole number above 0", steps)
    return rules, steps


def _shown(value: object) -> str | int | float:
    return value if isinstance(value, str | int | float) and not isinstance(value, bool) else str(value)
