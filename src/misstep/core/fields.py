"""Reads typed fields from a parsed record, and raises errors that name the field.

It does not use pydantic, whose import alone takes longer than reading the 250 (EXPLO)²-Bench maps.
"""

import math
import reprlib
from collections.abc import Mapping
from typing import Any, TypeVar

from misstep.core.row import BUILT_IN
from misstep.core.tasks import Needs
from misstep.errors import InputError
from misstep.io.text import is_name

T = TypeVar("T")
_KINDS = {str: "text", int: "a whole number", list: "a list", dict: "a mapping of names to values"}


def is_row_field(name: str) -> bool:
    """Whether an environment's setting of this name is stored as `env_NAME`.

    The stored name is part of a world's identity, so this ignores added columns. `world_columns` handles those.
    """
    return name in BUILT_IN or name in ("run", "seed", "probe") or "error" in name


def wrong(name: str, expected: str, value: object) -> InputError:
    return InputError(f"{name} must be {expected}, not {reprlib.repr(value)}.")


def of_kind(value: Any, kind: type[T], name: str) -> T:
    if type(value) is not kind:
        raise wrong(name, _KINDS[kind], value)
    return value


def optional(record: Mapping[str, Any], path: str, kind: type[T]) -> T | None:
    """The value at a dotted path such as `grid.width`, or None if it is missing."""
    value: Any = record
    keys = path.split(".")
    for depth, key in enumerate(keys):
        value = of_kind(value, dict, ".".join(keys[:depth]) or "a world").get(key)
        if value is None:
            return None
    return of_kind(value, kind, path)


def required(record: Mapping[str, Any], path: str, kind: type[T]) -> T:
    value = optional(record, path, kind)
    if value is None:
        raise InputError(f"the field {path} is missing. Add it.")
    return value


def cell(value: Any, name: str) -> tuple[int, int]:
    if type(value) is list and len(value) == 2 and type(value[0]) is int and type(value[1]) is int:
        return value[0], value[1]
    raise wrong(name, "a cell, [x, y]", value)


def needs(value: Any, name: str) -> Needs:
    if type(value) is list and all(type(group) is list and all(type(n) is str for n in group) for group in value):
        return tuple(map(tuple, value))
    raise wrong(name, 'alternatives of groups, such as [["A", "B"], ["C"]]', value)


def label(value: Any, name: str) -> str:
    if type(value) is not str or not is_name(value):
        raise wrong(name, "printable text on one line", value)
    return value


def split(record: Mapping[str, Any]) -> str | None:
    return None if record.get("split") is None else label(record["split"], "split")


def budget(value: int | None, name: str) -> int | None:
    if value is not None and value < 1:
        raise wrong(name, "a number of steps above 0", value)
    return value


def setting(value: Mapping[str, Any] | None) -> dict[str, str | int | float]:
    for key, item in (value or {}).items():
        label(key, "a name in setting")
        if type(item) is str:
            label(item, f"setting.{key}")
        elif not (type(item) is int or (type(item) is float and math.isfinite(item))):
            raise wrong(f"setting.{key}", "text or a number", item)
    return dict(value or {})
