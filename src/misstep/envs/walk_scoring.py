"""Plays walks through the scorer, and checks each against the outcome that came with it."""

import logging
from contextlib import closing
from typing import NamedTuple

from misstep.core.endings import BUDGET_EXHAUSTED, GOAL_ACTIVATED, INTERRUPTED, LOST
from misstep.core.episode import ScoredEpisode
from misstep.core.protocols import World
from misstep.core.row import Row, pairing_columns
from misstep.envs.adapters import is_users
from misstep.envs.grid.world import GRID
from misstep.envs.scenes.cautions import Cautions, storing_cautions
from misstep.envs.walks import Walk, claimed_success
from misstep.errors import InputError
from misstep.io.text import count

_LAST_STEPS = {GOAL_ACTIVATED: "the goal", LOST: "a loss"}
_MOST_CAUTIONS = 5
_log = logging.getLogger("misstep")


class ScoredWalk(NamedTuple):
    walk: Walk  # with the fields that are to be stored
    episode: ScoredEpisode
    row: Row


class Contradiction(InputError):
    """A walk, played again, does not end as its record says."""


class WalkScorer:
    def __init__(self, rules: str, budget: float | None, chance: bool) -> None:
        self._rules, self._budget, self._chance = rules, budget, chance
        self._worlds: dict[int, tuple[int | None, Row, World]] = {}
        self._cautions = Cautions()
        self._users_walks: list[Walk] = []
        self._noted: dict[str, list[str]] = {}  # the places of the walks with each caution
        self._overlong: dict[str, list[str]] = {}

    def score(self, walk: Walk) -> ScoredWalk:
        budget, columns = self._facts(walk.world)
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
            self._users_walks.append(walk)
        if walk.world.env != GRID and claimed is not None and budget is None:
            row["recorded_success"] = claimed
            walk = walk._replace(fields={**walk.fields, "recorded_success": claimed})
        return ScoredWalk(walk, episode, row)

    def warn(self, storing: bool) -> None:
        """Says once what several walks have in common."""
        for caution, places in sorted(self._noted.items(), key=lambda item: -len(item[1]))[:_MOST_CAUTIONS]:
            _log.warning(f"in {count(len(places), 'walk')}, the first at {places[0]}: {caution}")
        for ending, places in self._overlong.items():
            left_out = f"moves after {_LAST_STEPS[ending]} were left out of {count(len(places), 'walk')}"
            _log.warning(f"{left_out}, the first at {places[0]}.")
        for message in (*self._cautions.messages(), *(storing_cautions(self._users_walks) if storing else ())):
            _log.warning(message)

    def _facts(self, world: World) -> tuple[int | None, Row]:
        if id(world) not in self._worlds:
            budget = None if self._budget is None else world.budget(self._budget)
            facts = budget, pairing_columns(world)
            if is_recording(world):  # it serves one walk only
                return facts
            self._worlds[id(world)] = *facts, world  # held, so that its id is not used again
        return self._worlds[id(world)][:2]


def is_recording(world: World) -> bool:
    return getattr(world, "scenes", None) is not None


def _check_outcome(walk: Walk, episode: ScoredEpisode, claimed: bool) -> None:
    """A replay that parted from its log ends as the log does, so any difference here is a real one."""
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
