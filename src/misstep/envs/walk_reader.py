"""Turns the records that `score` is given into walks: on named worlds, from a seed, or as scenes."""

import re
from collections.abc import Mapping
from functools import cache, cached_property, lru_cache
from typing import Any

from misstep.core import fields
from misstep.core.protocols import Moves, World
from misstep.core.row import pairing_columns
from misstep.envs.adapters import adapter_of
from misstep.envs.grid.formats.walks import letters_of
from misstep.envs.grid.world import GRID
from misstep.envs.scenes.recorded import read_episode
from misstep.envs.scenes.world import SceneWorld
from misstep.envs.seeded import env_name, one_value_each
from misstep.envs.selection import select_worlds
from misstep.envs.walks import Walk
from misstep.errors import InputError, unknown
from misstep.limits import MAX_STEPS, check_limit

_WORLD_HASH = re.compile(r"[0-9a-f]{16}")
_hash_of = lru_cache(4096)(lambda world: pairing_columns(world)["world_hash"])


class WalkReader:
    """`selection` holds the arguments of `select_worlds`."""

    def __init__(self, selection: Mapping[str, Any]) -> None:
        self._selection = {key: value for key, value in selection.items() if value is not None}
        env = self._selection.get("env")
        self._env = None if env in (None, GRID) else env_name(env)
        self._seeded = cache(self._world_of_seed)
        if self._selection and self._env is None:
            _ = self._worlds  # a mistake in naming them shows first

    def read(self, place: str, record: object, number: int) -> Walk:
        if not isinstance(record, Mapping):
            raise InputError(
                'a walk is an object such as {"world_id": "...", "moves": "UUR"}, '
                'and an episode of scenes one such as {"goal": "...", "scenes": [...]}.'
            )
        if "scenes" in record and not self._selection:
            return read_episode(place, record, number)
        if "scenes" in record and record.keys().isdisjoint(("moves", "actions")):
            raise InputError("this is an episode of scenes, which is scored with no worlds named. Leave them out.")
        if self._env and (own := adapter_of(self._env).read_walk):
            return own(self._env.partition(":")[2], one_value_each(self._selection.get("generate")), place, record)
        world = self._world(record)
        check_world_hash(record, world)
        if isinstance(world, SceneWorld) and (read_actions := adapter_of(world.env).read_actions):
            return Walk(place, world, read_actions(world, record), record)
        moves = letters_of(record.get("moves")) if world.env == GRID else actions_of(record)
        return Walk(place, world, moves, record)

    @cached_property
    def _worlds(self) -> dict[str, World]:
        return {world.id: world for world in select_worlds(**self._selection)}

    def _world(self, record: Mapping[str, Any]) -> World:
        if self._env and (record.get("seed") is not None or "seeds" not in self._selection):
            return self._seeded(seed_of(record))
        name = record.get("world_id", record.get("map_id"))
        if not self._selection and "moves" not in record:
            raise InputError(
                'it has neither "scenes" nor "moves". If it is an ALFWorld log, add --env alfworld. '
                "Other logs are read from files and folders that hold no walks."
            )
        if type(name) not in (str, int):
            raise InputError("the walk names no world. Give it a world_id (or map_id).")
        if (world := self._worlds.get(str(name)) or self._worlds.get(str(name).strip())) is None:
            raise unknown("world id", name, self._worlds)
        return world

    def _world_of_seed(self, seed: int) -> World:
        settings = self._selection.get("generate") or {}
        one_value_each(settings)
        return select_worlds(env=self._selection["env"], generate=settings, seeds=1, first_seed=seed)[0]


def check_world_hash(record: Mapping[str, Any], world: World) -> None:
    made_on = str(record.get("world_hash"))
    if _WORLD_HASH.fullmatch(made_on) and made_on != _hash_of(world):
        raise InputError(
            f"its world_hash says that it was made on another world with the id {world.id!r}. "
            "Name the worlds that it was made on, or remove that field."
        )


def seed_of(record: Mapping[str, Any]) -> int:
    """Its own field, or the end of a world id that misstep gave."""
    seed = record.get("seed")
    if seed is None and (named := re.search(r"-s([0-9]{1,18})$", str(record.get("world_id")))):
        seed = named[1]
    if seed is None:
        raise InputError("the walk needs the seed that its world was started from.")
    return (
        int(seed) if isinstance(seed, str) and re.fullmatch("[0-9]{1,18}", seed) else fields.of_kind(seed, int, "seed")
    )


def actions_of(record: Mapping[str, Any]) -> Moves:
    actions = record.get("actions", record.get("moves"))
    if not isinstance(actions, list | tuple):
        raise InputError("the walk needs actions (or moves): a list of text, with null for a reply that named none.")
    check_limit("steps", len(actions), MAX_STEPS)
    for number, action in enumerate(actions, 1):
        if not isinstance(action, str | None):
            raise fields.wrong(f"action {number}", "text", action)
    return [action if action and action.strip() else None for action in actions]
