"""The adapter for Minigrid and BabyAI."""

from misstep.core.scene import Scene
from misstep.core.vocabulary import Vocabulary
from misstep.envs.adapters import Adapter
from misstep.envs.minigrid.levels import hides_things_in_boxes, minigrid_worlds, new_game
from misstep.envs.minigrid.logs import read_log
from misstep.envs.minigrid.map import MinigridMap
from misstep.envs.minigrid.scenes import ACTIONS, SceneMaker, action_named, recorded_actions
from misstep.envs.minigrid.wording import MinigridWording
from misstep.envs.scenes.world import SceneWorld


class MinigridGame:
    """It plays on past Minigrid's own limit on steps, since the budget is the episode's to keep."""

    def __init__(self, world: SceneWorld) -> None:
        self.rules, self.goal = world.rules, world.definition["mission"]
        self._level = world.env.partition(":")[2]
        self._game = new_game(self._level, world.definition["settings"], world.seed or 0)

    def reset(self, seed: int) -> Scene:
        observation, _ = self._game.reset(seed=seed)
        self._scenes = SceneMaker(observation, hides_things_in_boxes(self._level))
        return self._scenes.latest

    def step(self, action: str) -> Scene:
        if (name := action_named(action)) is None:
            return self._scenes.latest
        observation, _, ended, _, _ = self._game.step(ACTIONS.index(name))
        # No modelled level can be lost. The reward tells nothing, since it falls below 0 past Minigrid's limit.
        return self._scenes.after(name, observation, won=ended)


VOCABULARY = Vocabulary(
    name="Minigrid",
    activity="The agent turns and walks in a grid, seeing only what is ahead, to do a mission such as fetching a ball.",
    place="position",
    places="positions",
    unexplored="unseen cell",
    exploring="Exploring means bringing a cell into view for the first time, or opening a box that may hide a key.",
    task="A task is a part of the mission whose object the agent has seen, or a step on the way, such as taking a key.",
    never_found="never saw something that the mission needed",
    not_returned="saw what the mission needed, but did not complete it",
    unclear="left the mission unfinished, and its steps do not show one cause",
    refused="had no effect",
)
ADAPTER = Adapter(
    vocabulary=VOCABULARY,
    worlds=minigrid_worlds,
    start=MinigridGame,
    new_map=MinigridMap,
    wording=MinigridWording,
    read_moves=recorded_actions,
    read_log=read_log,
)
