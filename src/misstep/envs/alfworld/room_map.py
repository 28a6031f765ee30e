"""The graph map, for a room in which far more actions work than are worth listing."""

from collections.abc import Mapping

from misstep.core.graph_map import GraphMap
from misstep.core.protocols import NOWHERE
from misstep.core.scene import Scene
from misstep.core.verdict import INVALID

FAILED = "failed"  # the view of a scene whose action did nothing


class RoomMap(GraphMap):
    def __init__(self, first: Scene) -> None:
        self._refused_at: dict[str | None, str] = {}  # the moves on offer that the game refused, each with its place
        super().__init__(first)

    def update(self, scene: Scene) -> bool:
        if scene.view != FAILED:
            self._refused_at.pop(scene.action, None)
        elif scene.action in self.legal_moves:
            self._refused_at[scene.action] = self.position
        return super().update(scene)

    def judge(self, scene: Scene) -> int:
        """Heating the wrong thing is an error, but no invalid action."""
        mark = super().judge(scene) & ~INVALID
        return mark | INVALID if scene.view == FAILED and not scene.neutral else mark

    def gaining_moves(self, or_progress: bool) -> Mapping[str, int]:
        """Opening the goal's receptacle is an untried exit, and yet the way to the goal.

        A move that the game refused may work from another place, so it is given there if it is the only way on.
        """
        here = (task.action for task in self.ready if task.name == self.goal and task.place == self.position)
        moves = {**super().gaining_moves(or_progress), **dict.fromkeys(filter(None, here), NOWHERE)}
        never_refused = {move: far for move, far in moves.items() if move not in self._refused_at}
        return never_refused or {move: far for move, far in moves.items() if self._refused_at[move] != self.position}

    def failure_cause(self) -> str:
        """Every task here is a part of the goal, so a ready one means that the object was found."""
        return "not_returned" if self.ready else "never_found"
