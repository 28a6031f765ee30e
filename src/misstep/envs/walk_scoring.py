"""Turns the records that `score` is given into walks, scores them, and checks their recorded outcomes."""

import logging
from collections.abc import Mapping
from contextlib import closing
from functools import cache, cached_property
from typing import Any, NamedTuple

from misstep.core.endings import BUDGET_EXHAUSTED, GOAL_ACTIVATED, INTERRUPTED, LOST
from misstep.core.episode import ScoredEpisode
from misstep.core.protocols import AnyWorld
from misstep.core.row import Row, pairing_columns
from misstep.envs.adapters import GRID, adapter_of, is_users
from misstep.envs.checker import Cautions
from misstep.envs.scenes.recorded import SCENES, read_episode
from misstep.envs.selection import env_name, one_value_each, select_worlds
from misstep.envs.walks import Walk, check_world_hash, claimed_success, seed_of
from misstep.errors import InputError, unknown
from misstep.io.text import count

_LAST_STEPS = {GOAL_ACTIVATED: "the goal", LOST: "a loss"}
_MOST_CAUTIONS = 5
_RUNS_OWN_FIELDS = ("assist", "budget", "env", "graph_id", "setting")
_log = logging.getLogger("misstep")


class WalkReader:
    """Reads records as walks on the selected worlds. `selection` holds the arguments of `select_worlds`."""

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
        return Walk(place, world, adapter_of(world.env).read_moves(world, record), record)

    @cached_property
    def _worlds(self) -> dict[str, AnyWorld]:
        return {world.id: world for world in select_worlds(**self._selection)}

    def _world(self, record: Mapping[str, Any]) -> AnyWorld:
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

    def _world_of_seed(self, seed: int) -> AnyWorld:
        settings = self._selection.get("generate") or {}
        one_value_each(settings)
        return select_worlds(env=self._selection["env"], generate=settings, seeds=1, first_seed=seed)[0]


class ScoredWalk(NamedTuple):
    walk: Walk  # with the fields that are to be stored
    episode: ScoredEpisode
    row: Row


class Contradiction(InputError):
    """A walk's recorded outcome differs from the outcome of playing it again."""


class WalkScorer:
    def __init__(self, rules: str, budget: float | None, chance: bool) -> None:
        self._rules, self._budget, self._chance = rules, budget, chance
        self._columns = cache(pairing_columns)
        self._cautions = Cautions()
        self._scene_fields: set[str] = set()  # the fields of all episodes of scenes
        self._noted: dict[str, list[str]] = {}  # the places of the walks with each caution
        self._overlong: dict[str, list[str]] = {}

    def score(self, walk: Walk) -> ScoredWalk:
        budget = None if self._budget is None else walk.world.budget(self._budget)
        columns = (pairing_columns if is_recording(walk.world) else self._columns)(walk.world)
        # An exported episode brings figures that must not pass through stale, and can have been cut short.
        episode = ScoredEpisode(walk.world, budget, self._rules, self._chance or "forced_errors" in walk.fields)
        with closing(episode):
            episode.play(walk.moves, walk.movers)
        claimed = claimed_success(walk.fields)
        if walk.fields.get("terminated_reason") == INTERRUPTED:
            episode.end(INTERRUPTED)
        elif claimed is not None:
            _check_outcome(walk, episode, claimed)
        scores = episode.row()
        row = {**columns, **walk.fields, **scores}
        if episode.ending in _LAST_STEPS and scores["steps"] < len(walk.moves):
            self._overlong.setdefault(episode.ending, []).append(walk.place)
        for caution in walk.cautions:
            self._noted.setdefault(caution, []).append(walk.place)
        if is_users(walk.world.env):
            self._cautions.add(episode, row)
            self._scene_fields.update(walk.fields if walk.world.env == SCENES else ())
        if walk.world.env != GRID and claimed is not None and budget is None:
            row["recorded_success"] = claimed
            walk = walk._replace(fields={**walk.fields, "recorded_success": claimed})
        return ScoredWalk(walk, episode, row)

    def warn(self, storing: bool) -> None:
        """Logs each warning once, however many walks it applies to."""
        for caution, places in sorted(self._noted.items(), key=lambda item: -len(item[1]))[:_MOST_CAUTIONS]:
            _log.warning(f"in {count(len(places), 'walk')}, the first at {places[0]}: {caution}")
        for ending, places in self._overlong.items():
            left_out = f"moves after {_LAST_STEPS[ending]} were left out of {count(len(places), 'walk')}"
            _log.warning(f"{left_out}, the first at {places[0]}.")
        for message in self._cautions.messages():
            _log.warning(message)
        if storing and (taken := ", ".join(name for name in _RUNS_OWN_FIELDS if name in self._scene_fields)):
            _log.warning(f"a run file fills in these fields itself, so yours are not stored: {taken}. Rename them.")


def is_recording(world: AnyWorld) -> bool:
    return getattr(world, "scenes", None) is not None


def _check_outcome(walk: Walk, episode: ScoredEpisode, claimed: bool) -> None:
    """Raises `Contradiction` if the replay's outcome is not the recorded one, unless the budget cut it short."""
    steps = len(episode.scorer.marks)
    cut_by_budget = episode.ending == BUDGET_EXHAUSTED and steps < len(walk.moves)
    if cut_by_budget or claimed == (episode.ending == GOAL_ACTIVATED):
        return
    found = f"does not reach the goal in its {count(steps, 'step')}" if claimed else f"reaches the goal at step {steps}"
    fix = (
        "Check that the episode is whole, and that the field is the task's outcome."
        if is_recording(walk.world)
        else "Name the world that it was played on: check --suite or --env, --set, the seed and the version."
    )
    raise Contradiction(f"it is recorded as a {'success' if claimed else 'failure'}, but it {found}. {fix}")
