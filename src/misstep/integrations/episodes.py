"""What the integrations share about episodes that another program drives: their worlds, rewards, texts and rows.

The rewards are for training only, and are no part of the metric.
"""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from misstep.core.endings import BUDGET_EXHAUSTED, GOAL_ACTIVATED, LOST
from misstep.core.episode import ScoredEpisode
from misstep.core.row import pairing_columns
from misstep.core.scorer import RULES
from misstep.envs.grid.generation.suites import SUITES, crossed, training_world
from misstep.envs.grid.world import World
from misstep.envs.selection import only_grids, select_worlds
from misstep.errors import InputError, check_choice, check_whole, unknown
from misstep.limits import MAX_SEED

_SELECTORS = ("suite", "worlds", "generate", "seeds", "first_seed", "split", "ids")
_REWARDS = ("success", "dense")
# What the dense reward charges over a whole budget. Together they are less than 1, so any success beats any failure.
_ALL_STEPS, _ALL_ERRORS = 0.1, 0.4
# What an agent that moves by calling a tool is told, besides the rules and observations of the prompts.
HOW = "Make each move with the move tool, and keep going until it says that the episode is over."
OVER = "The episode is over, and takes no more moves."
_ENDINGS = {GOAL_ACTIVATED: "You achieved the goal.", BUDGET_EXHAUSTED: "Your steps have run out.", LOST: "You lost."}


class Reward(NamedTuple):
    """What a step costs in one episode. The step that achieves the goal also earns 1."""

    sound: float = 0.0
    error: float = 0.0

    def of_step(self, error: bool, success: bool) -> float:
        return (self.error if error else self.sound) + success


def row_of(episode: ScoredEpisode) -> dict[str, Any]:
    """Returns the row that `misstep score` gives for the same moves."""
    return episode.row() | pairing_columns(episode.world)


class WorldSource:
    """Starts episodes on the selected worlds. No selection, or `generate` alone, means the endless training worlds."""

    def __init__(self, selection: Mapping[str, Any], budget: float | None, rules: str, reward: str) -> None:
        for name in selection:
            if name not in _SELECTORS:
                raise InputError(f"there is no argument {name!r}. Worlds are named with {', '.join(_SELECTORS)}.")
        check_choice("rules", rules, RULES)
        check_choice("reward", reward, _REWARDS)
        self._budget, self._rules, self._reward = budget, rules, reward
        given = {name: value for name, value in selection.items() if value is not None}
        self._training = given.keys() <= {"generate"}
        self._settings = given.get("generate") or SUITES["wide"].settings
        if self._training:
            worlds = [training_world(index, **self._settings) for index in range(len(crossed(self._settings)))]
        else:
            worlds = only_grids(select_worlds(**given), "a training environment")
        self.examples = worlds  # all of the selected worlds, or one training world for each setting
        self.size = MAX_SEED if self._training else len(worlds)
        self._by_id = {world.id: world for world in worlds}
        self.start(0)  # so that a budget that allows no step is refused at once

    def start(self, which: object) -> tuple[ScoredEpisode, Reward]:
        """Starts an episode on the world of that number or id."""
        world = self._world(which)
        if not (steps := world.budget(self._budget)):
            raise InputError(f"the budget allows no step in world {world.id!r}. Raise it.")
        episode = ScoredEpisode(world, steps, self._rules, chance=False)
        if episode.ending:
            raise InputError(f"world {world.id!r} starts on its goal, so there is no move to make. Move the start.")
        dense = Reward(-_ALL_STEPS / steps, -(_ALL_STEPS + _ALL_ERRORS) / steps)
        return episode, dense if self._reward == "dense" else Reward()

    def _world(self, which: Any) -> World:
        if not isinstance(which, str):
            number = check_whole("the number of a world", which, 0, self.size - 1)
            return training_world(number, **self._settings) if self._training else self.examples[number]
        if which in self._by_id:
            return self._by_id[which]
        seed = re.search(r"-s([0-9]{1,16})$", which) if self._training else None
        if seed and (world := self._world(int(seed[1]))).id == which:
            return world
        raise unknown("world id", which, self._by_id)


def opening(episode: ScoredEpisode) -> str:
    return f"{episode.world.wording.rules}\n\n{HOW}\n\n{news(episode)}"


def news(episode: ScoredEpisode) -> str:
    text = episode.world.wording.describe(episode.observation, episode.knowledge)
    return text if episode.ending is None else f"{text}\n{_ENDINGS.get(episode.ending, '')} {OVER}"
