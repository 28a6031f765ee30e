"""Defines the world of every environment except the grid, and its form in a run file."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from typing import Any

from misstep.core.endings import steps_allowed
from misstep.core.fields import is_row_field
from misstep.core.protocols import AnyWorld, Map, Wording
from misstep.core.scene import Scene
from misstep.core.scene_play import Recording, ScenePlay
from misstep.core.vocabulary import Vocabulary
from misstep.envs.adapters import adapter_of, is_users, vocabulary_of, wording_of
from misstep.envs.scenes.live import Environment, LiveScenes
from misstep.errors import InputError
from misstep.io.json_text import digest

FORMAT = "misstep-scene-world/1"


@dataclass(frozen=True)
class SceneWorld:
    """One world of any environment other than the grid, as `misstep.worlds(env=...)` gives it.

    Attributes
    ----------
    id
        The world's name.
    env
        The environment's name.
    rules
        What a model is told before it starts.
    setting
        The settings that the world was made with, apart from its `seed`.

    Examples
    --------
    >>> [world.id for world in misstep.worlds(env="minigrid:MiniGrid-Empty-5x5-v0", seeds=1)]
    ['MiniGrid-Empty-5x5-v0-s0']
    """

    id: str
    env: str
    rules: str = ""
    definition: Mapping[str, Any] = field(default_factory=dict, hash=False)  # with the seed, it defines the world
    seed: int | None = None
    setting: Mapping[str, str | int | float] = field(default_factory=dict, hash=False)
    default_budget: int | None = None
    size: int | None = None  # what --budget multiplies, if not the default budget
    places: int | None = None
    task_count: int | None = None
    cluster: str | None = None  # equal for worlds that are not independent
    split: str | None = None
    canary: object = field(default=None, hash=False)
    make: Callable[[], Environment] | None = field(default=None, compare=False, repr=False)  # makes the environment
    code: str | None = field(default=None, compare=False, repr=False)  # a hash of the environment class's source
    scenes: Sequence[Scene] | None = field(default=None, compare=False, repr=False)

    @cached_property
    def content_hash(self) -> str:
        return digest([self.env, self.rules, self.definition, self.seed, self.default_budget])

    @property
    def graph_id(self) -> str:
        return self.cluster or self.content_hash[:12]

    @property
    def wording(self) -> Wording:
        return wording_of(self.env, self.rules)

    @property
    def vocabulary(self) -> Vocabulary:
        return vocabulary_of(self.env)

    def budget(self, multiplier: float | None = None) -> int:
        if (size := self.size or self.default_budget) is None:
            raise InputError(f"a budget has no meaning for {self.id!r}, a recording of unknown size. Leave it out.")
        return steps_allowed(self.id, size, self.default_budget, multiplier)

    def open(self, budget: int | None) -> ScenePlay:
        if self.scenes is not None:
            return ScenePlay(Recording(self.scenes), budget, self.places)
        start = adapter_of(self.env).start
        if (make := self.make or (start and partial(start, self))) is None:
            raise InputError(f"world {self.id!r} cannot be played as it was stored. Name its environment with --env.")
        return ScenePlay(LiveScenes(make, self.seed or 0, self.id, is_users(self.env)), budget, self.places)

    def new_map(self, first: Scene) -> Map:
        return adapter_of(self.env).new_map(first)

    def facts(self) -> dict[str, Any]:
        return {"tasks": self.task_count, "open_cells": self.places, "density": None, "names": None}

    def recorded(self, scenes: Sequence[Scene]) -> "SceneWorld":
        """Gives a copy of the world that plays back these scenes instead of running its environment."""
        return replace(self, scenes=scenes)


_STORED = [one.name for one in fields(SceneWorld) if one.compare]


def column(setting: str) -> str:
    """Gives the name of a setting in the rows, where it must not clash with a row's own field."""
    return f"env_{setting}" if is_row_field(setting) else setting


def scene_world_to_json(world: AnyWorld) -> dict[str, Any]:
    return {"format": FORMAT, **{name: value for name in _STORED if (value := getattr(world, name)) is not None}}


def scene_world_from_json(record: Mapping[str, Any]) -> SceneWorld:
    return SceneWorld(**{name: record[name] for name in _STORED if name in record})
