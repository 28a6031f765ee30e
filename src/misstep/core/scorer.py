"""Judges each move as it is made, from observations alone (Park et al., arXiv:2604.13151).

The map says which case a step is in, and whether it was a gain or progress. `with_error` holds the rules that decide
from this whether it was an error, and `Scorer._judge` applies them to a scene.
`Scorer._follow_grid` is the fast path, which applies the same rules on the grid.
"""

from collections.abc import Iterable, Sequence, Set
from typing import Any

from misstep.core.protocols import PAST_ANY_PLACE, GainCache, Map
from misstep.core.reasons import reason
from misstep.core.scene import ReadyTask, Scene
from misstep.core.scene_knowledge import SceneKnowledge
from misstep.core.stale import StaleScore
from misstep.core.stretches import Stretches
from misstep.core.verdict import CASE_MASK, ERROR, GAIN, INVALID, NEW, PROGRESS, Verdict
from misstep.core.vocabulary import Vocabulary
from misstep.errors import MisstepError, check_choice

RULES = ("released", "written")
_PLAIN_WORDS = Vocabulary()


def with_error(mark: int, stale_among_several: bool, written: bool = False) -> int:
    """Adds ERROR to a step's mark if the paper's rules make the step an error."""
    if not mark & CASE_MASK:  # There was no target, or the step is neutral, so it is not judged.
        return mark
    if not mark & GAIN:  # 1. A move without gain is an error. The written rules excuse one that makes progress.
        return mark if written and mark & PROGRESS else mark | ERROR
    if mark & PROGRESS:  # 2. Progress is sound.
        return mark
    # 3. Any other gain is an error only if there are several targets and it raises the stale score.
    return mark | ERROR if stale_among_several else mark


# What those rules give for a judged step without progress, as `_FLAGS[gain][stale_among_several]`.
_FLAGS = [[with_error(1 | gain, stale) & ~CASE_MASK for stale in (False, True)] for gain in (0, GAIN)]


class Scorer:
    """Judges the steps of one episode. With `chance`, it also judges the moves not made, and counts wasted steps."""

    def __init__(
        self, known: Map, rules: str = "released", chance: bool = False, words: Vocabulary = _PLAIN_WORDS
    ) -> None:
        check_choice("rules", rules, RULES)
        self.known = known
        self.marks = bytearray()
        self.chances: list[float] | None = [] if chance else None  # each step's share of legal moves that were errors
        self.stretches = Stretches(known, self.marks) if chance else None
        self.stayed: set[int] = set()  # the indexes of the errors that were accepted, but left the agent in its place
        self.diverged_at: int | None = None  # the step from which a replay no longer matched its log
        self._words = words
        self._written = rules == "written"
        self._stale = StaleScore()
        self._failed_moves: set[tuple[Any, str]] = set()  # each place and move that was on offer, but did not work
        self._sound_before: list[str] | None = None
        self._latest_step: tuple[Any, Any, Set[Any], Sequence[ReadyTask]] | None = None
        self._start_segment()

    def step(self, observation: Any) -> None:
        """Judges the move that gave this observation, and keeps what `verdict` needs."""
        known = self.known
        step = observation, known.latest.position, known.targets, getattr(known, "ready", ())
        self.follow((observation,))
        self._latest_step = step

    def follow(self, observations: Iterable[Any]) -> None:
        """Judges a series of moves. It is faster than calling `step` for each, but leaves no `verdict`."""
        self._latest_step = None
        if self.known.gain_cache:
            self._follow_grid(observations, self.known.gain_cache)
            return
        for scene in observations:
            if scene.diverged or self.diverged_at:
                self._skip_diverged(scene)
                continue
            if self.chances is not None:
                self._judge_other_moves(self.chances)
            self._judge(scene)

    def _judge(self, scene: Scene) -> None:
        """Judges one step against the map as it was before the move, and then updates the map."""
        known = self.known
        mark = known.judge(scene)
        stale_rose = not mark & PROGRESS and self._extend_segment(scene, mark)
        mark = with_error(mark, stale_rose and known.several, self._written)
        if mark & ERROR or self._failed_moves:
            self._note_failed_move(mark, scene)
        self.marks.append(mark)
        (self.stretches or known).update(scene)
        if mark & PROGRESS:
            self._start_segment()

    def _start_segment(self) -> None:
        """Resets the stale score. Under the written rules, it starts with the current place."""
        self._stale.reset()
        if self._written:
            self._stale.add(self.known.numbers[self.known.latest.position])

    def _extend_segment(self, scene: Scene, mark: int) -> bool:
        """Adds a move to the stale score, and returns whether that rose. Staying put and neutral steps add nothing."""
        known = self.known
        if scene.place == known.latest.place or scene.neutral or (not mark & CASE_MASK and known.case):
            return False
        return self._stale.add(known.numbers.get(scene.place, len(known.numbers)))

    def _judge_other_moves(self, chances: list[float]) -> None:
        legal, sound = len(self.known.legal_moves), self.sound_moves()
        chances.append((legal - len(sound)) / legal if legal else 1)
        self._sound_before = sound

    def _skip_diverged(self, scene: Scene) -> None:
        """Marks a step as not judged. Once a replay differs from its log, nobody knows what the agent knew."""
        self.diverged_at = self.diverged_at or scene.step
        self.marks.append(0)
        if self.chances is not None:
            self.chances.append(0)
            self._sound_before = []

    def _note_failed_move(self, mark: int, scene: Scene) -> None:
        """Remembers a move that was on offer but did not work, so that it is no longer given as a sound move.

        It is trusted again once it works, or once a completed task may have cleared its way. A map that is not built
        from exits, such as Minigrid's, knows each move's effect for certain, and needs no such memory.
        """
        known = self.known
        move = (known.move_of(scene) if isinstance(known, SceneKnowledge) else scene.move) or ""
        place = known.latest.position
        if mark & PROGRESS and not mark & NEW:
            self._failed_moves.clear()
        elif mark & GAIN or scene.place != place:
            self._failed_moves.discard((place, move))
        elif mark & ERROR and isinstance(known, SceneKnowledge) and move in known.legal_moves:
            self._failed_moves.add((place, move))
        if not mark & ERROR:
            return
        if scene.place == place and not (mark & INVALID or scene.lost):
            self.stayed.add(len(self.marks))
        if self.chances is not None and self._sound_before and move in self._sound_before:
            self._sound_before.remove(move)
            self.chances[-1] = 1 - len(self._sound_before) / len(known.legal_moves)

    def _follow_grid(self, observations: Iterable[Any], cache: GainCache) -> None:
        """Judges a series of grid moves quickly. A step without progress only moves the agent, so needs no update."""
        known, marks, stale, chances, gains = self.known, self.marks, self._stale, self.chances, cache.answers
        numbers, update = known.numbers, (self.stretches or known).update
        here, case = numbers[known.latest.position], known.case
        for observation in observations:
            if chances is not None:
                self._judge_other_moves(chances)
            there = numbers.get(observation.position)
            if there is None or observation.achieved:  # progress
                marks.append(with_error(known.judge(observation), False, self._written))
                update(observation)
                if stale.last is not None:
                    self._start_segment()
                here, case = numbers[observation.position], known.case
                continue
            known.latest = observation
            if there == here:
                marks.append(case | INVALID | _FLAGS[False][False])
                continue
            gain = gains.get(here * PAST_ANY_PLACE + there)
            if gain is None:
                gain = cache.search(here, there)
            marks.append(case | _FLAGS[gain][stale.add(there) and cache.several])
            here = there

    @property
    def verdict(self) -> Verdict:
        """The verdict on the latest move."""
        if self._latest_step is None:
            raise MisstepError("there is no verdict until a move is made with step().")
        seen, origin, targets, ready = self._latest_step
        mark, stale = self.marks[-1], self._stale
        error_type = "refused" if mark & INVALID else "stayed" if len(self.marks) - 1 in self.stayed else "wrong_way"
        verdict = Verdict(
            step=seen.step,
            case=mark & CASE_MASK,
            targets=frozenset() if self.diverged_at else targets,
            valid=not mark & INVALID,
            gain=bool(mark & GAIN),
            progress=bool(mark & PROGRESS),
            c=stale.c,
            e=stale.e,
            n=stale.n,
            error=bool(mark & ERROR),
            error_type=error_type if mark & ERROR else None,
            lost=isinstance(seen, Scene) and seen.lost and seen.goal not in seen.achieved,
            sound_moves=self._sound_before,
        )
        tasks = [task.name for task in ready if task.place is None or task.place in targets]
        why = reason(verdict, seen, origin, tasks, self._words, new=bool(mark & NEW), diverged=bool(self.diverged_at))
        return verdict._replace(why=why)

    def sound_moves(self) -> list[str]:
        """The legal moves that `with_error` would pass if they were made now. There may be none."""
        known = self.known
        if not known.case:
            moves = list(known.legal_moves)
        else:
            gaining = known.gaining_moves(self._written)
            not_stale = self._stale.not_rising(gaining)
            moves = not_stale if len(not_stale) == len(gaining) or known.several else list(gaining)
        if self._failed_moves:
            return [move for move in moves if (known.latest.position, move) not in self._failed_moves]
        return moves
