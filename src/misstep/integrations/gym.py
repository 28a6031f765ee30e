"""Gymnasium environments. Importing this module registers misstep/Grid-v0 and misstep/Text-v0."""

from abc import ABC, abstractmethod
from typing import Any, Generic, TypeVar

from misstep.errors import InputError, check_choice, check_whole, missing_extra

try:
    import gymnasium
except ImportError:
    raise missing_extra("gym", "A Gymnasium environment") from None

from misstep.agents.lm.conversation import Conversation
from misstep.agents.lm.factors import TOOL, Factors
from misstep.agents.lm.memory import is_users
from misstep.core.endings import GOAL_ACTIVATED
from misstep.core.episode import ScoredEpisode
from misstep.core.verdict import CASE_MASK, ERROR
from misstep.envs.grid import drawing
from misstep.envs.grid.drawing import plain
from misstep.envs.grid.grid import MOVES
from misstep.envs.grid.knowledge import Observation
from misstep.envs.grid.replies import read_move
from misstep.envs.grid.wording import describe
from misstep.envs.selection import only_grids
from misstep.integrations import pixels
from misstep.integrations.episodes import WorldSource, row_of
from misstep.integrations.gym_spaces import Arrays, KnownArrays, Prose
from misstep.io.text import printable
from misstep.limits import MAX_GRID_SIDE

Seen = TypeVar("Seen")

_MOVE_OF_ACTION = dict(enumerate(MOVES))
_FEWEST_TASK_SLOTS = 16
_LONGEST_PROMPT = 2**20
_LONGEST_REPLY = 2**14


class _Env(gymnasium.Env[Seen, Any], ABC, Generic[Seen]):
    """What both environments share. A subclass defines the form of observations and actions."""

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 4}  # noqa: RUF012

    def __init__(
        self,
        *,
        reward: str = "success",
        budget: float | None = None,
        rules: str = "released",
        render_mode: str | None = None,
        **selection: Any,
    ) -> None:
        if render_mode is not None:
            check_choice("render mode", render_mode, self.metadata["render_modes"])
        self.render_mode = render_mode
        self._source = WorldSource(selection, budget, rules, reward)
        self._episode: ScoredEpisode | None = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Seen, dict[str, Any]]:
        """Starts a random world, or the one whose number or id is `options["world"]`."""
        super().reset(seed=seed)
        for name in options or ():
            check_choice("option", name, ["world"])
        which = options["world"] if options else self.np_random.integers(self._source.size)
        episode, self._reward = self._source.start(which)
        self._episode = episode
        return self._observe(episode, episode.observation), {"world_id": episode.world.id}

    def step(self, action: Any) -> tuple[Seen, float, bool, bool, dict[str, Any]]:
        episode = self._episode
        if episode is None or episode.ending:
            raise gymnasium.error.ResetNeeded("No episode is under way. Call reset() first.")
        seen = self._observe(episode, episode.step(self._move(action)))
        mark, ending = episode.scorer.marks[-1], episode.ending  # the verdict's own form is too slow to make here
        error, success = bool(mark & ERROR), ending == GOAL_ACTIVATED
        info: dict[str, Any] = {"case": mark & CASE_MASK, "error": error}
        if ending:
            info |= {"is_success": success, "scores": row_of(episode)}
        return seen, self._reward.of_step(error, success), success, bool(ending) and not success, info

    def render(self) -> Any:
        """Draws what the agent knows, and nothing else of the world."""
        if self.render_mode is None:
            return None
        if self._episode is None:
            raise gymnasium.error.ResetNeeded("There is nothing to show yet. Call reset() first.")
        knowledge = self._episode.knowledge
        if self.render_mode == "rgb_array":
            return pixels.draw(knowledge)
        parts = plain(drawing.map_lines(knowledge)), drawing.LEGEND, plain(drawing.task_lines(knowledge))
        return printable("\n".join([*filter(None, parts), describe(knowledge.latest), ""]))

    def _move(self, action: Any) -> str | None:
        try:
            return _MOVE_OF_ACTION[action.__index__()]
        except (AttributeError, KeyError, TypeError):
            raise InputError(f"the action {action!r} is not 0 (up), 1 (down), 2 (left) or 3 (right).") from None

    @abstractmethod
    def _observe(self, episode: ScoredEpisode, observation: Observation) -> Seen: ...


class GridEnv(_Env[Arrays]):
    """The grid as a Gymnasium environment with array observations. Actions 0 to 3 are up, down, left and right.

    Parameters
    ----------
    radius
        The map is a window of this many cells to each side of the agent.
    settings
        `reward` ("success" or "dense"), `budget` (steps, as a multiple of the open cells), `rules`, `render_mode`, and
        the arguments of `misstep.worlds`. If no worlds are named, it plays the endless training worlds.

    Examples
    --------
    >>> env = GridEnv(suite="paper", reward="dense")
    >>> observation, info = env.reset(seed=0)
    >>> observation, reward, terminated, truncated, info = env.step(0)
    """

    def __init__(self, *, radius: int = 15, **settings: Any) -> None:
        super().__init__(**settings)
        worlds = self._source.examples
        tasks = max(_FEWEST_TASK_SLOTS, *(len(world.tasks) for world in worlds))
        alternatives = max(2, *(len(task.needs) for world in worlds for task in world.tasks))
        self._arrays = KnownArrays(check_whole("the radius", radius, 1, MAX_GRID_SIDE), tasks, alternatives)
        self.observation_space = self._arrays.space
        self.action_space = gymnasium.spaces.Discrete(len(MOVES))

    def _observe(self, episode: ScoredEpisode, observation: Observation) -> Arrays:
        if not observation.step:
            grid = only_grids([episode.world], "GridEnv")[0].grid
            self._arrays.start(episode.knowledge, grid.width, grid.height)
        elif episode.knowledge.last_progress == observation.step:
            self._arrays.learn(observation)
        return self._arrays.now(observation)


class TextEnv(_Env[str]):
    """The grid as a Gymnasium environment for language models. An observation is a prompt, and an action a reply.

    Parameters
    ----------
    strategy
        The strategy that the first prompt suggests: "base", "explore", "exploit" or "balance".
    memory
        "summary" adds a summary of what is known to each prompt.
    reply_style
        "move" asks for the move alone, and "reason" for a short reason before it.
    strict
        Whether a reply must be exactly the JSON that was asked for.
    settings
        As for `GridEnv`.

    Examples
    --------
    >>> env = TextEnv(suite="paper", memory="summary")
    >>> prompt, info = env.reset(seed=0)
    >>> prompt, reward, terminated, truncated, info = env.step('{"action": "up"}')
    """

    def __init__(
        self,
        *,
        strategy: str = "base",
        memory: str = "none",
        reply_style: str = "move",
        strict: bool = False,
        **settings: Any,
    ) -> None:
        self._factors = Factors(strategy=strategy, memory=memory, reply_style=reply_style, strict=strict, history="0")
        if reply_style == TOOL:
            raise InputError("an action here is text, so the reply style 'tool' cannot work. Use move or reason.")
        if is_users(self._factors.memory):
            raise InputError(f"{memory!r} is a harness of your own. Here, add its text to the observations yourself.")
        super().__init__(**settings)
        names = "".join(task.name for world in self._source.examples for task in world.tasks)
        self.observation_space = Prose(_LONGEST_PROMPT, names)
        self.action_space = Prose(_LONGEST_REPLY)

    def _move(self, action: Any) -> str | None:
        return read_move(action, strict=self._factors.strict) if isinstance(action, str) else super()._move(action)

    def _observe(self, episode: ScoredEpisode, observation: Observation) -> str:
        if not observation.step:
            self._conversation = Conversation(self._factors, observation)
            return "\n\n".join(message.text for message in self._conversation.messages())
        self._conversation.add(observation, reply="")  # the caller keeps the history
        return self._conversation.messages()[-1].text


gymnasium.register("misstep/Grid-v0", entry_point=f"{__name__}:GridEnv")
gymnasium.register("misstep/Text-v0", entry_point=f"{__name__}:TextEnv")
