"""TextWorld's map for the scorer. A command can have many spellings, and a task can take several commands."""

from collections.abc import Hashable, Mapping

from misstep.core.graph_map import GraphMap
from misstep.core.protocols import NOWHERE
from misstep.core.scene import Scene
from misstep.core.verdict import CASE_MASK, GAIN, INVALID, PROGRESS
from misstep.envs.textworld.tasks import UNKNOWN_GOAL


class CommandMap(GraphMap):
    """A graph map that also counts a preparing command as a gain, once between one progress and the next.

    Such commands free a hand, take back what was dropped, or reopen something that is in the way.
    """

    def __init__(self, first: Scene) -> None:
        self._prepared: set[tuple[str, str | None]] = set()
        super().__init__(first)

    def update(self, scene: Scene) -> bool:
        meant = self._meant(scene)
        if self._has_prepared(meant):
            self._prepared.add((meant.place, meant.action))
        if progress := super().update(meant):
            self._prepared.clear()
        self.latest = scene
        return progress

    def _is_neutral(self, scene: Scene) -> bool:
        """Tells whether a step goes unjudged. A first try of a command does, unless the goal is ready."""
        return scene.neutral or (scene.view is not None and scene.view["trial"] and self.case != 2)

    def move_of(self, scene: Scene) -> str | None:
        return self._meant(scene).action or scene.action

    def is_news(self, scene: Scene) -> bool:
        return super().is_news(self._meant(scene))

    def judge(self, scene: Scene) -> int:
        meant = self._meant(scene)
        mark = super().judge(meant)
        if _is_done(scene):
            mark &= ~INVALID
        return mark | GAIN if mark & CASE_MASK and not mark & PROGRESS and self._has_prepared(meant) else mark

    def gaining_moves(self, or_progress: bool) -> Mapping[str, int]:
        here, gaining = self.latest.place, dict(super().gaining_moves(or_progress))
        for action in self.legal_moves:
            if (here, action) in self._prepared:
                gaining.pop(action, None)
            elif self._prepares(action):
                gaining[action] = NOWHERE
        return gaining

    def ground(self, start: Hashable, scene: Scene, mark: int) -> int:
        prepared = bool(mark & GAIN) and not mark & PROGRESS and scene.place == self.latest.place and _is_done(scene)
        return super().ground(start, self._meant(scene), mark) + (prepared and scene is not self.latest)

    def failure_cause(self) -> str:
        return "unclear" if self.goal == UNKNOWN_GOAL else super().failure_cause()

    def _meant(self, scene: Scene) -> Scene:
        if scene.view is None:
            return scene
        return scene._replace(action=scene.view["command"] or None, neutral=self._is_neutral(scene))

    def _has_prepared(self, meant: Scene) -> bool:
        here = self.latest.place
        is_first = (here, meant.action) not in self._prepared
        return meant.place == here and _is_done(meant) and is_first and self._prepares(meant.action or "")

    def _prepares(self, action: str) -> bool:
        here = self.latest.place
        if any(task.action == action and task.place in (None, here) for task in self._aims(here)):
            return True
        far = self.ways.exits_of(here).get(action)
        return far is not None and not action.startswith("go ") and bool(self.case) and self._is_closer(here, far)


def _is_done(scene: Scene) -> bool:
    return scene.view is not None and scene.view["done"]
