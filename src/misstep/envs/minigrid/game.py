"""A live game of Minigrid."""

from misstep.core.scene import Scene
from misstep.envs.minigrid.actions import ACTIONS, action_named
from misstep.envs.minigrid.levels import hides_things_in_boxes, new_game
from misstep.envs.minigrid.scenes import SceneMaker
from misstep.envs.scenes.world import SceneWorld


class Game:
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
