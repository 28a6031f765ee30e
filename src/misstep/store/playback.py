"""Plays a stored episode again. Rows, steps, transcripts and the replay all come from this."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from misstep.core.endings import INTERRUPTED
from misstep.core.episode import ScoredEpisode
from misstep.core.protocols import Moves, World
from misstep.core.row import Row
from misstep.core.verdict import Verdict
from misstep.store.records import scores_of


class Step(NamedTuple):
    move: str | None  # as it is stored
    mover: str
    observation: Any
    verdict: Verdict
    sound_moves: list[str]  # before the move


class Playback:
    """`world` is as the agent saw it. While the steps are taken, `episode` stands just after the latest."""

    def __init__(self, world: World, moves: Moves, movers: str, budget: int | None, rules: str) -> None:
        self.episode = ScoredEpisode(world, budget, rules)
        self._moves, self._movers = moves, movers

    @classmethod
    def of(cls, row: Row, world: World) -> "Playback":
        return cls(world, row["moves"], row["movers"], row["budget"], row["rules"])

    def steps(self) -> Iterator[Step]:
        episode = self.episode
        for move, mover in zip(self._moves, self._movers, strict=True):
            observation, verdict = episode.step(move, mover), episode.verdict
            yield Step(move, mover, observation, verdict, list(verdict.sound_moves or ()))

    def scores(self, ending: str) -> Row:
        self.episode.play(self._moves, self._movers)
        scores = scores_of(self.episode, ending) | {"terminated_reason": ending}
        return scores | {"success": False, "failure_cause": None} if ending == INTERRUPTED else scores

    def wasted(self) -> dict[int, int]:
        """The steps wasted in each stretch so far, under the number of its last step."""
        stretches = self.episode.scorer.stretches
        return {one.last_step: one.wasted for one in stretches.so_far() if one.wasted} if stretches else {}
