"""The worlds of a user's own environment class."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from misstep.core import fields
from misstep.core.row import setting_name
from misstep.envs.scenes.live import Environment, described
from misstep.envs.scenes.world import SceneWorld
from misstep.errors import InputError
from misstep.io.json_text import digest
from misstep.io.lines import at
from misstep.plugins.source import code_identity
from misstep.plugins.specs import resolve_settings

DEFAULT_STEPS = 100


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
