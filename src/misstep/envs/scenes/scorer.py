"""Scores scenes one by one, inside somebody else's loop."""

from collections.abc import Mapping
from typing import Any

from misstep.core.episode import ScoredEpisode
from misstep.core.scene import Scene
from misstep.core.scene_knowledge import SceneKnowledge
from misstep.core.verdict import Verdict
from misstep.envs.scenes.recorded import SCENES, read_goal, read_scene
from misstep.envs.scenes.spellings import Spellings
from misstep.envs.scenes.world import SceneWorld
from misstep.errors import MisstepError
from misstep.io.lines import at


class SceneScorer:
    """Takes an episode's scenes as they come, and gives the verdict on each step.

    Parameters
    ----------
    goal
        The name of the task that ends the episode with success.
    first
        The scene at the start: a `misstep.Scene`, or a mapping with its fields.
    rules
        released or written.

    Examples
    --------
    >>> scorer = misstep.SceneScorer("out", {"place": "hall", "exits": {"north": None}})
    >>> verdict = scorer.step({"action": "wait", "place": "hall"})
    >>> verdict.kind, scorer.row()["steps"]
    ('exploration', 1)
    """

    def __init__(self, goal: str, first: Scene | Mapping[str, Any], rules: str = "released") -> None:
        goal = read_goal(goal)
        self._spellings = Spellings(goal)
        with at("scene 0"):
            self._scenes = [self._spellings.checked(read_scene(first, 0, goal))]
        self._episode = ScoredEpisode(SceneWorld("episode", SCENES, scenes=self._scenes), None, rules)

    @property
    def ending(self) -> str | None:
        """Why the episode ended, or None while it goes on."""
        return self._episode.ending

    @property
    def knowledge(self) -> SceneKnowledge:
        """What follows from the scenes so far. Read it, and never change it."""
        return self._episode.knowledge  # type: ignore[no-any-return]

    def step(self, scene: Scene | Mapping[str, Any]) -> Verdict:
        """Takes the scene that followed an action, with that as its `action`. A bad scene changes nothing."""
        if self.ending:
            raise MisstepError(f"the episode has ended ({self.ending}), and takes no more scenes.")
        with at(f"scene {len(self._scenes)}"):
            self._scenes.append(self._spellings.checked(read_scene(scene, len(self._scenes), self._scenes[0].goal)))
        self._episode.step(self._scenes[-1].action)
        return self._episode.verdict

    def sound_moves(self) -> list[str]:
        """The actions on offer that would be error-free now."""
        return self._episode.sound_moves()

    def row(self) -> dict[str, Any]:
        """The row that `misstep score --chance` gives for the scenes so far."""
        return self._episode.row()
