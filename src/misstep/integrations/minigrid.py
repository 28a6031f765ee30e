"""A Gymnasium wrapper that adds each step's verdict to `info`, for a policy that is trained on Minigrid or BabyAI."""

from typing import Any, SupportsFloat

from misstep.errors import InputError, check_choice, missing_extra

try:
    import gymnasium
    from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit
except ImportError:
    raise missing_extra("minigrid", "The wrapper for Minigrid") from None

from misstep.core.endings import BUDGET_EXHAUSTED
from misstep.core.episode import ScoredEpisode
from misstep.core.scene import Scene
from misstep.core.scorer import RULES
from misstep.envs.minigrid import levels
from misstep.envs.minigrid.scenes import SceneMaker, action_numbered
from misstep.integrations.episodes import row_of

_HARMLESS = (OrderEnforcing, PassiveEnvChecker, TimeLimit)  # what gymnasium.make adds
_LOOKS = ("render_mode", "tile_size", "highlight", "screen_size", "agent_pov")


class VerdictWrapper(gymnasium.Wrapper[Any, Any, Any, Any], gymnasium.utils.RecordConstructorArgs):
    """Judges each step in a Minigrid level, and leaves the observations and rewards as they are.

    A step's `info` has `case`, `error`, `exploration_error` and `exploitation_error`. The last step's also has
    `is_success`, and the episode's row as `scores`.

    Parameters
    ----------
    env
        A level, straight from `gymnasium.make`. Put any other wrappers around this one.
    rules
        "released" (the authors' scorer) or "written" (the paper's formula).
    chance
        Whether to judge the moves that were not made too, which adds chance rates, lapses and wasted steps to `scores`.

    Examples
    --------
    >>> env = VerdictWrapper(gymnasium.make("minigrid:BabyAI-GoTo-v0"))
    >>> observation, info = env.reset(seed=0)
    >>> observation, reward, terminated, truncated, info = env.step(2)
    >>> info["error"]
    """

    def __init__(self, env: gymnasium.Env[Any, Any], rules: str = "released", chance: bool = False) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self, rules=rules, chance=chance)
        gymnasium.Wrapper.__init__(self, env)
        check_choice("rules", rules, RULES)
        self._rules, self._chance = rules, chance
        self._level, self._settings = _level_of(env)
        self._episode: ScoredEpisode | None = None

    @property
    def episode(self) -> ScoredEpisode:
        """The current episode. Its `verdict` explains the last step, and `sound_moves()` lists the error-free moves."""
        if self._episode is None:
            raise gymnasium.error.ResetNeeded("No episode has begun. Call reset() first.")
        return self._episode

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._maker = SceneMaker(observation, levels.hides_things_in_boxes(self._level))
        self._scenes: list[Scene] = [self._maker.latest._replace(goal=self._maker.mission)]
        world = levels.world_of(self.env.unwrapped, self._level, self._settings, seed)
        self._episode = ScoredEpisode(world.recorded(self._scenes), None, self._rules, self._chance)
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        episode = self.episode
        if episode.ending:
            raise gymnasium.error.ResetNeeded("The episode has ended. Call reset() first.")
        name = action_numbered(action.item() if getattr(action, "shape", None) in ((), (1,)) else action)
        observation, reward, terminated, truncated, info = self.env.step(action)
        scene = self._maker.after(name, observation, won=terminated)
        self._scenes.append(scene._replace(action=name, step=len(self._scenes), goal=self._maker.mission))
        episode.step(name)
        verdict = episode.verdict
        info = {
            **info,
            "case": verdict.case,
            "error": verdict.error,
            "exploration_error": verdict.kind in ("exploration", "both"),
            "exploitation_error": verdict.kind in ("exploitation", "both"),
        }
        if terminated or truncated:
            episode.end(BUDGET_EXHAUSTED)
            info |= {"is_success": terminated, "scores": row_of(episode)}
        return observation, reward, terminated, truncated, info


def _level_of(env: gymnasium.Env[Any, Any]) -> tuple[str, dict[str, Any]]:
    """Returns the level's id, and the settings in which it differs from the registered level."""
    while isinstance(env, gymnasium.Wrapper):
        if type(env) not in _HARMLESS:
            raise InputError(
                f"{type(env).__name__} may change the actions or the view. Put it around VerdictWrapper, not inside."
            )
        env = env.env
    levels.import_minigrid()
    if env.spec is None or not type(env).__module__.startswith("minigrid."):
        raise InputError("VerdictWrapper takes one of Minigrid's own levels, made with gymnasium.make.")
    levels.check_level(env.spec.id)
    levels.check_size(env)
    usual = gymnasium.spec(env.spec.id).kwargs
    settings = {key: value for key, value in env.spec.kwargs.items() if key not in _LOOKS and value != usual.get(key)}
    levels.check_settings(settings)
    return env.spec.id, settings
