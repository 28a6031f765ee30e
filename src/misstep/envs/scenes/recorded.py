"""Scores scenes that were played elsewhere, either as whole episodes or one by one."""

from collections.abc import Mapping, Sequence
from typing import Any

from misstep.core import fields
from misstep.core.episode import ScoredEpisode
from misstep.core.scene import Scene, checked_scene
from misstep.core.scene_knowledge import SceneKnowledge
from misstep.core.verdict import Verdict
from misstep.envs.scenes.world import SceneWorld
from misstep.envs.spellings import SceneSpellings
from misstep.envs.walks import Walk
from misstep.errors import InputError, MisstepError
from misstep.io.json_text import digest
from misstep.io.lines import at
from misstep.limits import MAX_STEPS, check_limit

SCENES = "scenes"  # the environment's name in the rows


def read_episode(place: str, record: Mapping[str, Any], number: int) -> Walk:
    """Reads a recorded episode of scenes. Episodes with the same `world_id`, or else `id`, are plays of one world."""
    goal = read_goal(record.get("goal"))
    name = next((record[key] for key in ("world_id", "id") if record.get(key) is not None), None)
    if name is not None and type(name) not in (str, int):
        raise fields.wrong("the episode's id", "text or a whole number", name)
    scenes = read_scenes(record["scenes"], goal, SceneSpellings(goal))
    if name is None:  # its number alone would pair it with an unrelated episode of another file
        name = f"episode-{number}-{digest([(scene.action, scene.place) for scene in scenes])[:6]}"
    world = SceneWorld(str(name), SCENES, definition={"id": str(name)}, scenes=scenes)
    others = {key: value for key, value in record.items() if key != "scenes"}
    return Walk(place, world, [scene.action for scene in scenes[1:]], others)


def read_goal(goal: object) -> str:
    if not isinstance(goal, str) or not goal:
        raise InputError('the episode needs a "goal": the name of the task that ends it with success, as text.')
    return goal


def read_scenes(given: object, goal: str, spellings: SceneSpellings | None = None) -> Sequence[Scene]:
    if not isinstance(given, list | tuple) or not given:
        raise fields.wrong("scenes", "a list that begins with the start", given)
    check_limit("steps", len(given), MAX_STEPS)
    scenes: list[Scene] = []
    try:
        for step, one in enumerate(given):
            scene = read_scene(one, step, goal)
            scenes.append(spellings.checked(scene) if spellings else scene)
    except InputError as error:
        raise InputError(f"scene {len(scenes)}: {error}") from None
    return scenes


def read_scene(given: Any, step: int, goal: str) -> Scene:
    """Reads one scene, which names the action that led to it. A null action stands for an unreadable reply."""
    action = None
    if type(given) is dict or isinstance(given, Mapping):
        action = given.get("action")
        if action is None and step and "action" not in given:
            raise InputError("action is missing. Each scene after the first says what the agent did.")
    elif isinstance(given, Scene) and (action := given.action) is None and step and not given.step:
        raise InputError("action is missing. Give it as in Scene(place, action=...).")
    if action is not None and not isinstance(action, str):
        raise fields.wrong("action", "text", action)
    if action and not step:
        raise InputError("the first scene is the start, and has no action. Add the scene that came before it.")
    return checked_scene(given, action if step else None, step, goal)


class SceneScorer:
    """Scores an episode one scene at a time, inside your own loop.

    Parameters
    ----------
    goal
        The name of the task that ends the episode with success.
    first
        The scene at the start: a `misstep.Scene`, or a mapping with its fields.
    rules
        "released" or "written": the rules of the paper's released code, or those in its text.

    Examples
    --------
    >>> scorer = misstep.SceneScorer("out", {"place": "hall", "exits": {"north": None}})
    >>> verdict = scorer.step({"action": "wait", "place": "hall"})
    >>> verdict.kind, scorer.row()["steps"]
    ('exploration', 1)
    """

    def __init__(self, goal: str, first: Scene | Mapping[str, Any], rules: str = "released") -> None:
        goal = read_goal(goal)
        self._spellings = SceneSpellings(goal)
        with at("scene 0"):
            self._scenes = [self._spellings.checked(read_scene(first, 0, goal))]
        self._episode = ScoredEpisode(SceneWorld("episode", SCENES, scenes=self._scenes), None, rules)

    @property
    def ending(self) -> str | None:
        """Why the episode ended, or None while it goes on."""
        return self._episode.ending

    @property
    def knowledge(self) -> SceneKnowledge:
        """What the agent can know from the scenes so far. Do not change it."""
        return self._episode.knowledge  # type: ignore[no-any-return]

    def step(self, scene: Scene | Mapping[str, Any]) -> Verdict:
        """Takes the next scene, which must name its `action`, and gives the verdict. A bad scene changes nothing."""
        if self.ending:
            raise MisstepError(f"the episode has ended ({self.ending}), and takes no more scenes.")
        with at(f"scene {len(self._scenes)}"):
            self._scenes.append(self._spellings.checked(read_scene(scene, len(self._scenes), self._scenes[0].goal)))
        self._episode.step(self._scenes[-1].action)
        return self._episode.verdict

    def sound_moves(self) -> list[str]:
        """Gives the actions on offer that would not be errors now."""
        return self._episode.sound_moves()

    def row(self) -> dict[str, Any]:
        """Gives the row that `misstep score --chance` would give for the scenes so far."""
        return self._episode.row()
