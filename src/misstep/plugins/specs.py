"""Parses specs such as `noisy:explore=0.3` and `my.module:MyAgent:depth=3`, and imports the classes that they name."""

import importlib
import inspect
import json
import re
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from misstep.errors import InputError, unknown

_BARE_FRACTION = re.compile(r"-?\.[0-9]+")  # a number to a person, though not to JSON


class Spec(NamedTuple):
    name: str
    settings: dict[str, Any]

    @property
    def is_users(self) -> bool:
        return ":" in self.name


def parse_spec(text: str) -> Spec:
    head, equals, tail = text.strip().partition("=")
    if not equals:
        return Spec(head, {})
    name, colon, first_key = head.rpartition(":")
    if not colon:
        raise InputError(f"in {text!r}, put a colon between the name and its settings, as in 'noisy:explore=0.3'.")
    settings: dict[str, Any] = {}
    for pair in f"{first_key}={tail}".split(","):
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not (key and equals and value):
            raise InputError(f"in {text!r}, write each setting as key=value, with commas between them.")
        if key in settings:
            raise InputError(f"in {text!r}, {key!r} is set twice.")
        settings[key] = spec_value(value)
    return Spec(name, settings)


def spec_value(text: str) -> Any:
    """Reads a setting's value as a number, true, false or null if it can, and otherwise as text."""
    try:
        return float(text) if _BARE_FRACTION.fullmatch(text) else json.loads(text)
    except (ValueError, RecursionError):
        return text


def import_users_module(module_name: str, name: str) -> Any:
    """Imports a module, looking in the current folder too. `name` is what the user typed, for the error message."""
    if (folder := str(Path.cwd())) not in sys.path:
        sys.path.append(folder)
    importlib.invalidate_caches()
    try:
        return importlib.import_module(module_name)
    except (Exception, SystemExit) as error:  # a module that exits must not pass for a finished run
        raise InputError(
            f"cannot import {module_name!r} for {name!r}: {type(error).__name__}: {error}. "
            "Name a module in the current folder or on PYTHONPATH, without '.py'."
        ) from None


def import_users_class(name: str) -> Callable[..., Any]:
    """Imports the class that a name such as `my.module:MyClass` refers to."""
    module_name, _, attribute = name.partition(":")
    found = import_users_module(module_name, name)
    for part in attribute.split("."):
        if not hasattr(found, part):
            classes = [key for key, value in vars(found).items() if inspect.isclass(value)]
            raise InputError(f"in {module_name!r}: {unknown('class', part, classes)}")
        found = getattr(found, part)
    if not callable(found):
        raise InputError(f"{name!r} is not a class.")
    return found  # type: ignore[no-any-return]


def resolve_settings(name: str, factory: Callable[..., Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the settings with the factory's plain defaults filled in. Mistyped and missing ones are refused."""
    try:
        parameters = inspect.signature(factory).parameters.values()
    except ValueError:  # a class written in C
        return dict(settings)
    named = {p.name: p.default for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
    if not any(p.kind is p.VAR_KEYWORD for p in parameters):
        for key in settings:
            if key not in named:
                raise InputError(f"{name}: {unknown('setting', key, named) if named else 'it takes no settings.'}")
    for key, default in named.items():
        if default is inspect.Parameter.empty and key not in settings:
            raise InputError(f"{name}: the setting {key!r} is needed, as in '{name}:{key}=VALUE'.")
    plain = (str, int, float, bool, type(None))
    return {key: default for key, default in named.items() if isinstance(default, plain)} | dict(settings)
