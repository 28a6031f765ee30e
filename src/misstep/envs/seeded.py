"""Makes the worlds of an environment that --env names: one for each seed and each combination of settings."""

import inspect
import logging
from collections.abc import Callable, Container, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import product
from math import prod
from typing import Any

from misstep.core import fields
from misstep.core.row import setting_name
from misstep.envs.adapters import BUILT_IN, Settings, adapter_of, is_users
from misstep.envs.scenes.live import Environment, described
from misstep.envs.scenes.world import SceneWorld
from misstep.errors import InputError, check_whole, unknown
from misstep.io.json_text import digest
from misstep.io.lines import at
from misstep.limits import MAX_SEED, MAX_WORLDS, check_limit
from misstep.plugins.source import code_identity
from misstep.plugins.specs import import_users_class, parse_spec, resolve_settings, spec_value

EnvLike = str | Callable[..., Any]
DEFAULT_SEEDS = 10
DEFAULT_STEPS = 100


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
    family, _, rest = name.partition(":")
    adapter = adapter_of(name)
    make: Callable[[Settings, Sequence[int]], Sequence[Any]]
    if factory := adapter.environment if isinstance(env, str) else env:
        make, levels = partial(users_worlds, name, factory), _levels(settings, text_settings(factory))
    elif adapter.worlds:
        make = partial(adapter.worlds, rest)
    elif not is_users(name):
        way = "is read from logs, with `misstep score`" if adapter.read_log else "worlds come from a file (--worlds)"
        raise InputError(f"--env {family} cannot be played: {family} {way}.")
    elif rest:
        name, own = parse_spec(name)
        factory = import_users_class(name)
        make, levels = partial(users_worlds, name, factory), _levels(own) | _levels(settings, text_settings(factory))
    elif name.endswith((".yaml", ".yml", ".toml", ".json", ".jsonl")):
        raise InputError(f"{name!r} is no environment. Name a file of worlds with --worlds.")
    else:
        raise InputError(f"{unknown('environment', name, BUILT_IN)} Your own is written my.module:MyEnv.")
    count = DEFAULT_SEEDS if seeds is None else check_whole("seeds", seeds, 1, MAX_SEED)
    first = 0 if first_seed is None else check_whole("the first seed", first_seed, 0, MAX_SEED)
    check_limit("worlds", count * prod(map(len, levels.values())), MAX_WORLDS)
    crossed = (dict(zip(levels, values, strict=True)) for values in product(*levels.values()))
    worlds = [world for setting in crossed for world in make(setting, range(first, first + count))]
    if (seeds or first_seed) and all(world.seed is None for world in worlds):
        logging.getLogger("misstep").warning(f"{name} has no seeds. To play each game several times, give --repeats.")
    return worlds


def one_value_each(settings: Mapping[str, Any] | None) -> dict[str, Any]:
    levels = _levels(settings)
    if several := [key for key, values in levels.items() if len(values) > 1]:
        raise InputError(f"give {several[0]} one value: the one that the walks were made with.")
    return {key: values[0] for key, values in levels.items()}


def _levels(settings: Mapping[str, Any] | None, texts: Container[str] = ()) -> dict[str, list[Any]]:
    """The command line gives all values as text."""
    levels: dict[str, list[Any]] = {}
    for key, given in (settings or {}).items():
        values = given if isinstance(given, list | tuple | range) else [given]
        for value in (spec_value(one) if isinstance(one, str) and key not in texts else one for one in values):
            if value not in levels.setdefault(key, []):
                levels[key].append(value)
        if key not in levels:
            raise InputError(f"the setting {key!r} has no values. Give it one, or leave it out.")
    return levels


def users_worlds(
    name: str, factory: Callable[..., Environment], settings: Mapping[str, Any], seeds: Sequence[int]
) -> list[SceneWorld]:
    """Checks the class by making one, so that a mistake shows before anything runs."""
    resolved = resolve_settings(name, factory, settings)
    make = partial(factory, **settings)
    with at(f"environment {name!r}"):
        try:
            digest(resolved)
        except TypeError:
            raise InputError("each setting must be text, a number, true, false or null.") from None
        rules, steps = _rules_and_steps(make)
    setting = {_column(key): _shown(value) for key, value in settings.items()}
    stem = "-".join([name.rpartition(":")[2].rpartition(".")[2], *filter(None, setting_name(setting).split(", "))])
    code = code_identity(factory)["source_hash"]
    world = partial(SceneWorld, setting=setting, default_budget=steps, make=make, code=code)
    # One seed under two settings can be much the same world, so those are not independent.
    return [world(f"{stem}-s{seed}", name, rules, resolved, seed, cluster=digest([name, seed])[:12]) for seed in seeds]


def text_settings(factory: Callable[..., Environment]) -> set[str]:
    """The arguments that take text, by their annotation or else their default. There, "1.10" is no number."""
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


def _column(key: str) -> str:
    """A setting stands beside the fields of a row."""
    return f"env_{key}" if fields.is_row_field(key) else key


def _shown(value: object) -> str | int | float:
    return value if isinstance(value, str | int | float) and not isinstance(value, bool) else str(value)
