"""Implements `Play` for scenes, which come from a live environment or from a recording."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from misstep.core.endings import BUDGET_EXHAUSTED, GOAL_ACTIVATED, LOST
from misstep.core.protocols import Moves
from misstep.core.scene import Scene


class SceneSource(Protocol):
    """Supplies an episode's scenes, which are already checked and have their action, step and goal filled in."""

    def first(self) -> Scene: ...

    def answer(self, action: str | None, before: Scene) -> Scene: ...

    def close(self) -> None: ...


class Recording:
    def __init__(self, scenes: Sequence[Scene]) -> None:
        self._scenes = scenes

    def first(self) -> Scene:
        return self._scenes[0]

    def answer(self, action: str | None, before: Scene) -> Scene:
        return self._scenes[before.step + 1]

    def close(self) -> None:
        """Does nothing, since a recording has nothing to free."""


class ScenePlay:
    """Plays scenes for at most `budget` steps. `places` is the number of places in the world, if that is known."""

    no_move = None

    def __init__(self, source: SceneSource, budget: int | None, places: int | None = None) -> None:
        self._source, self._budget, self._places = source, budget, places
        self.observations = [source.first()]
        self.ending = self._ending_at(self.observations[0])

    @property
    def moves(self) -> list[str | None]:
        return [scene.action for scene in self.observations[1:]]

    @staticmethod
    def as_move(answer: object) -> str | None:
        return str(answer) if isinstance(answer, str) and answer.strip() else None

    @staticmethod
    def unpack(moves: Moves) -> Moves:
        return moves

    def take(self, moves: Iterable[str | None]) -> Iterator[Scene]:
        if self.ending:
            return
        scenes, answer = self.observations, self._source.answer
        for action in moves:
            scene = answer(action, scenes[-1])
            scenes.append(scene)
            self.ending = self._ending_at(scene)
            yield scene
            if self.ending:
                return

    def coverage(self, visited: int) -> float | None:
        return visited / self._places if self._places else None

    def close(self) -> None:
        self._source.close()

    def _ending_at(self, scene: Scene) -> str | None:
        if scene.goal in scene.achieved:
            return GOAL_ACTIVATED
        return LOST if scene.lost else BUDGET_EXHAUSTED if scene.step == self._budget else None
