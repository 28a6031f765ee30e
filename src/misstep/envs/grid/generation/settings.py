"""Defines the generator's settings, and the named levels that each stand for several settings."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from misstep.errors import InputError, check_choice, unknown
from misstep.limits import MAX_GRID_CELLS, MAX_TASKS

MAX_CORRIDOR_WIDTH = 9
DEFAULT_LEVEL = "medium"
EVALUATION = "evaluation"  # part of every random seed, except those of training worlds
Levels = Mapping[str, Mapping[str, Any]]
_LEVELS = {"exploration_level": ("density", "corridor_width"), "task_level": ("tasks",)}
# Rows measure `tasks` and `density` in the world itself, so the requested values go by other names.
_LABELS = {"tasks": "task_count", "density": "target_density"}


@dataclass(frozen=True, slots=True)
class GraphSettings:
    tasks: int
    layer_cap: int
    alternatives: float  # the chance that a task has two
    largest_group: int
    depth: int | None = None  # layers, the goal's included; None draws it
    depth_bias: float = 2.0  # the k-th smallest depth has weight 1 / k ** depth_bias
    parent_bias: float = 1.0  # a prerequisite's weight falls by e ** parent_bias for each layer further back
    chained: bool = False  # every group holds a task of the layer just before, so no layer can be skipped
    decoys: float = 0.0  # the share of the tasks that do not lead to the goal


@dataclass(frozen=True, slots=True)
class LayoutSettings:
    density: float
    corridor_width: str
    spacing: int | None = None  # None is max(2, widest corridor)
    early: float | None = None  # the share of tasks with prerequisites that are found before they are ready


def _tasks(tasks: int, layer_cap: int, alternatives: float, largest_group: int) -> dict[str, Any]:
    return {"tasks": tasks, "layer_cap": layer_cap, "alternatives": alternatives, "largest_group": largest_group}


_DEEP = {"chained": True, "decoys": 0.25, "depth_bias": 4.0}
TASK_LEVELS: Levels = {
    "easier": _tasks(2, 1, 0.0, 1),
    "easy": _tasks(4, 3, 0.0, 2),
    "medium": _tasks(6, 3, 0.2, 2),
    "hard": _tasks(8, 3, 0.4, 3),
    "harder": _tasks(10, 3, 0.6, 4),
    **{
        f"deep-{tasks}": _tasks(tasks, layer_cap, 0.4, 3) | _DEEP
        for tasks, layer_cap in {4: 1, 8: 2, 16: 2, 32: 3, 64: 4, 128: 6}.items()
    },
}
EXPLORATION_LEVELS: Levels = {
    "lower": {"density": 0.4, "corridor_width": "1"},
    "low": {"density": 0.15, "corridor_width": "1"},
    "medium": {"density": 0.1, "corridor_width": "1-2"},
    "high": {"density": 0.075, "corridor_width": "1:0.3+2:0.45+3:0.25"},
    "higher": {"density": 0.05, "corridor_width": "2:0.4+3:0.6"},
}


def width_chances(text: str) -> dict[int, float]:
    """Reads "2", "1-3" (equally likely) or "1:0.3+2:0.7" (with weights)."""
    chances: dict[int, float] = {}
    if match := re.fullmatch(r"([0-9]{1,2})(?:-([0-9]{1,2}))?", text):
        chances = dict.fromkeys(range(int(match[1]), int(match[2] or match[1]) + 1), 1.0)
    elif all(parts := [re.fullmatch(r"([0-9]{1,2}):([0-9]{0,9}\.?[0-9]+)", part) for part in text.split("+")]):
        chances = {int(part[1]): float(part[2]) for part in parts if part and float(part[2])}
    if not chances or not 1 <= min(chances) <= max(chances) <= MAX_CORRIDOR_WIDTH:
        raise ValueError(f"a width from 1 to {MAX_CORRIDOR_WIDTH}, a range such as 1-3, or weights such as 1:0.3+2:0.7")
    return dict(sorted(chances.items()))


def _widths(value: object) -> str:
    pairs = value.items() if isinstance(value, Mapping) else ()
    text = "+".join(f"{width}:{chance}" for width, chance in pairs) or str(value).replace(" ", "")
    width_chances(text)
    return text


def _number(kind: type[int] | type[float], low: float, high: float, value: object) -> float:
    with suppress(ValueError):
        number = float(str(value))
        if low <= number <= high and kind(number) == number:
            return kind(number) + 0  # never -0.0
    raise ValueError(f"a {'whole ' if kind is int else ''}number from {low:g} to {high:g}")


def _switch(value: object) -> bool:
    word = str(value).lower()
    if word not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise ValueError("true or false")
    return word in ("true", "yes", "on", "1")


_READERS: Mapping[str, Callable[[Any], Any]] = {
    "exploration_level": str,
    "task_level": str,
    "tasks": partial(_number, int, 1, MAX_TASKS),
    "layer_cap": partial(_number, int, 1, MAX_TASKS),
    "alternatives": partial(_number, float, 0, 1),
    "largest_group": partial(_number, int, 1, 16),
    "depth": partial(_number, int, 1, MAX_TASKS),
    "depth_bias": partial(_number, float, -20, 20),
    "parent_bias": partial(_number, float, 0, 20),
    "chained": _switch,
    "decoys": partial(_number, float, 0, 0.9),
    "density": partial(_number, float, 1 / MAX_GRID_CELLS, 1),
    "corridor_width": _widths,
    "spacing": partial(_number, int, 1, 20),
    "early": partial(_number, float, 0, 1),
}
SETTING_NAMES = tuple(_READERS)


def checked(name: str, value: object) -> tuple[str, Any]:
    """Checks one setting, and gives its standard name and value. The value may be text from a command line."""
    key = str(name).replace("-", "_")
    if key not in _READERS:
        raise unknown("generator setting", name, _READERS)
    try:
        return key, _READERS[key](value)
    except ValueError as expected:
        raise InputError(f"the generator setting {key} must be {expected}, not {value!r}.") from None


def setting_of(chosen: Mapping[str, Any]) -> dict[str, Any]:
    """Gives a world's `setting`: the chosen settings, and each default level that they do not override."""
    named = {level: DEFAULT_LEVEL for level, parts in _LEVELS.items() if chosen.keys().isdisjoint(parts)} | dict(chosen)
    return {
        _LABELS.get(key, key): str(named[key]).lower() if isinstance(named[key], bool) else named[key]
        for key in SETTING_NAMES
        if key in named
    }


def world_id(family: str, setting: Mapping[str, Any], seed: int) -> str:
    parts = [value if key in _LEVELS else f"{key}={value}" for key, value in setting.items()]
    return "-".join([family, *parts, f"s{seed}"])


def resolve(
    chosen: Mapping[str, Any], exploration_levels: Levels = EXPLORATION_LEVELS
) -> tuple[GraphSettings, LayoutSettings]:
    """Gives the full settings of the graph and the layout. What was not chosen comes from the two levels."""
    if "early" in chosen and (unused := sorted(chosen.keys() & {"corridor_width", "spacing"})):
        raise InputError(f"early lays a world out as rooms, so {unused[0]} would have no effect. Leave one out.")
    values: dict[str, Any] = {}
    for key, levels in (("exploration_level", exploration_levels), ("task_level", TASK_LEVELS)):
        check_choice(key.replace("_", " "), level := chosen.get(key, DEFAULT_LEVEL), levels)
        values |= levels[level]
    values |= chosen
    return (
        GraphSettings(**{key: values[key] for key in GraphSettings.__match_args__ if key in values}),
        LayoutSettings(**{key: values[key] for key in LayoutSettings.__match_args__ if key in values}),
    )
