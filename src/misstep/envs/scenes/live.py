"""Takes scenes from a running environment, and keeps its faults apart from the agent's errors."""

import logging
import traceback
from collections.abc import Callable, Mapping
from typing import Any, Protocol

from misstep.core.scene import Scene, checked_scene
from misstep.envs.spellings import SceneSpellings
from misstep.errors import InputError, MisstepError

NO_ACTION = "Your reply did not give one action, so nothing has changed."
_READ_BEFORE_RESET = {
    "rules": "Put what depends on the seed in `goal`, or in the scenes' text.",
    "max_steps": "Set it in the class or in __init__; to end an episode sooner, give a scene with lost=True.",
}


class Environment(Protocol):
    """What your own environment class must have. Each episode gets a new instance, made with the settings of --set.

    It may also have `max_steps`, the steps allowed (100 without it), and a method `close()`.

    Examples
    --------
    >>> class Door:
    ...     rules, goal = "Leave the room.", "out"
    ...
    ...     def reset(self, seed):
    ...         return misstep.Scene("room", exits={"open door": None}, text="You can: open door.")
    ...
    ...     def step(self, action):
    ...         return misstep.Scene("street", achieved=["out"]) if action == "open door" else self.reset(0)
    >>> misstep.run(env=Door, seeds=1, agents="frontier", out="door.db")
    """

    @property
    def rules(self) -> str:
        """What a model is told before it starts."""

    @property
    def goal(self) -> str:
        """The name of the task that wins. It is read after `reset`."""

    def reset(self, seed: int) -> Scene | Mapping[str, Any]:
        """Starts a world. The same seed and actions must always give the same scenes."""

    def step(self, action: str) -> Scene | Mapping[str, Any]:
        """Takes an action, and gives the next scene. It must also answer text that is not a valid action."""


class EnvError(MisstepError):
    """The environment failed. The episode is interrupted, and the failure is not scored."""


class CouldNotStart(EnvError):
    """The environment failed before its first scene. There is nothing to store, and other worlds may still start."""


class LiveScenes:
    """Runs an environment and checks its scenes. If it `is_users`, names that are spelt in two ways are refused."""

    def __init__(self, make: Callable[[], Environment], seed: int, world_id: str, is_users: bool = False) -> None:
        self._make, self._seed, self._world_id, self._is_users = make, seed, world_id, is_users
        self._spellings: SceneSpellings | None = None
        self._env: Environment | None = None

    def first(self) -> Scene:
        try:
            return self._start()
        except BaseException:
            self.close()
            raise

    def _start(self) -> Scene:
        try:
            env = self._env = self._make()
            before = {name: getattr(env, name, None) for name in _READ_BEFORE_RESET}
            given, goal = env.reset(self._seed), getattr(env, "goal", None)
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            raise self._failure("at its start", described(error), CouldNotStart) from error
        for name, advice in _READ_BEFORE_RESET.items():
            if getattr(env, name, None) != before[name]:
                raise self._failure("at its start", f"reset changed `{name}`, which is read before it. {advice}")
        if not isinstance(goal, str) or not goal:
            raise self._failure("at its start", f"its `goal` must be the name of the task that wins, not {goal!r}.")
        self._spellings = SceneSpellings(goal, live=True) if self._is_users else None
        return self._checked(given, None, 0, goal)

    def answer(self, action: str | None, before: Scene) -> Scene:
        step = before.step + 1
        if action is None:
            text = before.text if before.text.startswith(NO_ACTION) else f"{NO_ACTION}\n{before.text}".strip()
            return Scene(before.place, text=text if before.text else "", step=step, goal=before.goal)
        assert self._env is not None
        try:
            given = self._env.step(action)
        except (Exception, SystemExit) as error:
            raise self._failure(f"at step {step}, on {action[:200]!r}", described(error)) from error
        return self._checked(given, action, step, before.goal)

    def close(self) -> None:
        env, self._env = self._env, None
        try:
            getattr(env, "close", bool)()
        except (Exception, SystemExit) as error:
            logging.getLogger("misstep").warning("%s", self._failure("on closing", described(error)))

    def _checked(self, given: object, action: str | None, step: int, goal: str) -> Scene:
        try:
            scene = checked_scene(given, action, step, goal)
            _check_playable(scene)
            return self._spellings.checked(scene) if self._spellings else scene
        except InputError as error:
            raise self._failure(f"in scene {step}", f"{error} `misstep check` finds such mistakes.") from None

    def _failure(self, when: str, cause: str, kind: type[EnvError] = EnvError) -> EnvError:
        return kind(f"the environment failed on world {self._world_id!r} {when}: {cause}")


def _check_playable(scene: Scene) -> None:
    """Refuses a blank action. A blank reply counts as no action, so no agent could ever take it."""
    if scene.exits or scene.links or scene.ready:
        linked, of_tasks = [link[1] for link in scene.links], [task.action for task in scene.ready or ()]
        if any(action is not None and not action.strip() for action in (*(scene.exits or ()), *linked, *of_tasks)):
            raise InputError("an action is blank. Give it a name; a task that is done on arrival has None.")


def described(error: BaseException) -> str:
    """Describes an exception, with the file and line if it was raised inside the code that was called."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    where = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{where}."
