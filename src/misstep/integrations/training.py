"""An environment in the shape that TRL's `environment_factory` takes. TRL is not imported."""

from collections.abc import Iterable
from itertools import count
from typing import Any

from misstep.core.endings import ABANDONED, GOAL_ACTIVATED
from misstep.errors import MisstepError
from misstep.integrations.episodes import OVER, WorldSource, news, opening, row_of


class TrainingEnv:
    """Plays one episode at a time through the tool `move`. With no worlds named, they are training worlds.

    A trainer offers the model each public method but `reset` as a tool, so everything else here is a property.

    Parameters
    ----------
    reward
        "success" gives 1 for the goal. "dense" also charges a little for each step, and more for each error.
    budget
        The steps allowed, as a multiple of a world's open cells.
    rules
        "released" (the authors' scorer) or "written" (the paper's formula).
    selection
        Which worlds to play, with the arguments of `misstep.worlds`.

    Examples
    --------
    >>> env = TrainingEnv(suite="paper")
    >>> opening, news = env.reset(world=0), env.move("up")
    >>> env.scores["steps"]
    1
    """

    def __init__(
        self, *, reward: str = "dense", budget: float | None = None, rules: str = "released", **selection: Any
    ) -> None:
        self._source = WorldSource(selection, budget, rules, reward)
        self._resets = count()
        self.reset(world=0)  # some trainers read every property before their first reset

    def reset(self, *, world: int | str | None = None, **_row: object) -> str:
        """Starts the world of that number or id, and gives the rules and the first observation.

        Without one, the n-th reset starts world n, so that instances that are reset together share a world.
        """
        which = next(self._resets) % self._source.size if world is None else world
        self._episode, self._reward = self._source.start(which)
        self._earned = 0.0
        return opening(self._episode)

    def move(self, direction: str) -> str:
        """Move one cell on the grid. Each call uses up a step.

        Args:
            direction: up, down, left or right.

        Returns:
            Where you are now, what you found there, and which moves are legal.
        """
        episode = self._episode
        if episode.ending:
            return OVER
        episode.step(direction)
        self._earned += self._reward.of_step(episode.verdict.error, episode.ending == GOAL_ACTIVATED)
        return news(episode)

    @property
    def reward(self) -> float:
        """The episode's whole reward, if it stops here."""
        episode = self._episode
        # Each unused step is charged as an error. Otherwise the best way to fail would be to make no move.
        left = 0 if episode.ending else (episode.budget or 0) - episode.observation.step
        return self._earned + left * self._reward.error

    @property
    def scores(self) -> dict[str, Any]:
        """The episode's row, if it stops here."""
        row = row_of(self._episode)
        return row if self._episode.ending else row | {"terminated_reason": ABANDONED, "failure_cause": ABANDONED}


def episode_reward(environments: Iterable[object] | None = None, **_batch: object) -> list[float | None]:
    """A reward function for TRL's `reward_funcs`.

    Parameters
    ----------
    environments
        The environment of each rollout, which TRL passes.

    Returns
    -------
    list of float or None
        Each rollout's reward, or None if its environment is not a `TrainingEnv`.

    Examples
    --------
    >>> episode_reward([TrainingEnv(reward="success"), "another kind"])
    [0.0, None]
    """
    if environments is None:
        raise MisstepError("episode_reward was given no environments. Pass environment_factory=TrainingEnv too.")
    return [env.reward if isinstance(env, TrainingEnv) else None for env in environments]
