"""Judges each move as it is made, from observations alone (Park et al., arXiv:2604.13151)."""

from collections.abc import Iterable, Iterator, Sequence, Set
from typing import Any

from misstep.core.protocols import PAST_ANY_PLACE, Map
from misstep.core.reasons import JudgedStep, reason
from misstep.core.scene import ReadyTask, Scene
from misstep.core.scene_knowledge import SceneKnowledge
from misstep.core.stale import StaleScore
from misstep.core.stretches import Stretches
from misstep.core.verdict import CASE_MASK, ERROR, GAIN, INVALID, NEW, PROGRESS, Verdict
from misstep.core.vocabulary import Vocabulary
from misstep.errors import MisstepError, check_choice

RULES = ("released", "written")
_PLAIN_WORDS = Vocabulary()


class Scorer:
    """With `chance`, it also weighs what else each step could have been: the other legal moves, and a shorter way."""

    def __init__(
        self, known: Map, rules: str = "released", chance: bool = False, words: Vocabulary = _PLAIN_WORDS
    ) -> None:
        if rules not in RULES:
            check_choice("rules", rules, RULES)
        self.known = known
        self.marks = bytearray()
        self.chances: list[float] | None = [] if chance else None
        """Each step's share of legal moves that were errors."""
        self.stretches = Stretches(known, self.marks) if chance else None
        self.stayed: set[int] = set()
        """The indexes of the errors in which the environment took the action, and the agent stayed where it was."""
        self.diverged_at: int | None = None
        """The first step that is not judged because a replay parted from its log."""
        self._words = words
        self._written = rules == "written"
        self._stale = StaleScore()
        self._failed_moves: set[tuple[Any, str]] = set()  # with their places; they were on offer, and went nowhere
        self._sound_before: list[str] | None = None
        self._latest_step: tuple[Any, Any, Set[Any], Sequence[ReadyTask]] | None = None
        if self._written:
            self._stale.add(known.numbers[known.latest.position])

    def step(self, observation: Any) -> None:
        """Takes the observation that follows a move."""
        known = self.known
        step = observation, known.latest.position, known.targets, getattr(known, "ready", ())
        self.follow((observation,))
        self._latest_step = step

    def follow(self, observations: Iterable[Any]) -> None:
        """Takes observations as they come. It is faster than `step` on each, but leaves only marks, and no verdict."""
        self._latest_step = None
        known, marks, stale, written = self.known, self.marks, self._stale, self._written
        chances, stretches, numbers, cache = self.chances, self.stretches, known.numbers, known.gain_cache
        here, case = numbers[known.latest.position], known.case
        gains = cache.answers if cache else {}
        for observation in self._until_diverged(observations) if cache is None else observations:
            if chances is not None:
                legal, sound = len(known.legal_moves), self.sound_moves()
                chances.append((legal - len(sound)) / legal if legal else 1)
                self._sound_before = sound
            there = numbers.get(observation.position)
            if there is None or observation.achieved or cache is None:
                mark = known.judge(observation)
                if not mark & PROGRESS:
                    there = len(numbers) if there is None else there
                    mark = self._without_progress(mark, observation, there if there != here else None)
                elif not (mark & GAIN or written) and mark & CASE_MASK:
                    mark |= ERROR
                if cache is None and (mark & ERROR or self._failed_moves):
                    self._note_outcome(mark, observation)
                marks.append(mark)
                if stretches is None:
                    known.update(observation)
                else:
                    stretches.update_map(observation)
                here, case = numbers[observation.position], known.case
                if mark & PROGRESS and stale.last is not None:
                    stale.reset()
                    if written:
                        stale.add(here)
                continue
            # The same rules as `_without_progress`, on old ground where nothing but the position changes.
            known.latest = observation
            if there == here:
                marks.append(case | INVALID | ERROR)
                continue
            gain = gains.get(here * PAST_ANY_PLACE + there)
            if gain is None:
                gain = cache.search(here, there)
            rose = stale.add(there)
            if not gain:
                marks.append(case | ERROR)
            else:
                marks.append(case | GAIN | ERROR if rose and cache.several else case | GAIN)
            here = there

    def _without_progress(self, mark: int, observation: Any, moved_to: int | None) -> int:
        rose = moved_to is not None and not self.known.is_neutral(observation) and self._stale.add(moved_to)
        if mark & CASE_MASK and (not mark & GAIN or (rose and self.known.several)):
            return mark | ERROR
        return mark

    def _until_diverged(self, scenes: Iterable[Scene]) -> Iterator[Scene]:
        """The later scenes are marked as not judged. The map never sees them, as what the agent knew is unknown."""
        for scene in scenes:
            if not (scene.diverged or self.diverged_at):
                yield scene
                continue
            self.diverged_at = self.diverged_at or scene.step
            self.marks.append(0)
            if self.chances is not None:
                self.chances.append(0)
                self._sound_before = []

    def _note_outcome(self, mark: int, scene: Scene) -> None:
        """Beyond the grid a move can look sound and still fail. It is then sound neither at this step nor later.

        It is trusted again once it works, or once a completed task may have cleared its way. A map that is not built
        from exits, such as Minigrid's, knows each move's effect for certain, and needs no such memory.
        """
        known = self.known
        move = (known.move_of(scene) if isinstance(known, SceneKnowledge) else scene.move) or ""
        place = known.latest.position
        if mark & PROGRESS and not mark & NEW:
            self._failed_moves.clear()
        elif mark & GAIN or scene.position != place:
            self._failed_moves.discard((place, move))
        elif mark & ERROR and isinstance(known, SceneKnowledge) and move in known.legal_moves:
            self._failed_moves.add((place, move))
        if not mark & ERROR:
            return
        if scene.position == place and not (mark & INVALID or scene.lost):
            self.stayed.add(len(self.marks))
        if self.chances is not None and self._sound_before and move in self._sound_before:
            self._sound_before.remove(move)
            self.chances[-1] = 1 - len(self._sound_before) / len(known.legal_moves)

    @property
    def verdict(self) -> Verdict:
        """The verdict on the latest move."""
        if self._latest_step is None:
            raise MisstepError("there is no verdict until a move is made with step().")
        seen, origin, targets, ready = self._latest_step
        mark, stale, sound = self.marks[-1], self._stale, self._sound_before
        error = bool(mark & ERROR)
        error_type = "refused" if mark & INVALID else "stayed" if len(self.marks) - 1 in self.stayed else "wrong_way"
        lost = isinstance(seen, Scene) and seen.lost and seen.goal not in seen.achieved
        tasks = [task.name for task in ready if task.place is None or task.place in targets]
        step = JudgedStep(seen, mark, seen.position != origin, bool(targets), tasks, lost, error and sound == [])
        return Verdict(
            step=seen.step,
            case=mark & CASE_MASK,
            targets=frozenset() if self.diverged_at else targets,
            valid=not mark & INVALID,
            gain=bool(mark & GAIN),
            progress=bool(mark & PROGRESS),
            c=stale.c,
            e=stale.e,
            n=stale.n,
            error=error,
            error_type=error_type if error else None,
            lost=lost,
            sound_moves=sound,
            why=reason(step._replace(diverged=True) if self.diverged_at else step, self._words),
        )

    def sound_moves(self) -> list[str]:
        """The legal moves that would be error-free now. There may be none."""
        known = self.known
        if not known.case:
            moves = list(known.legal_moves)
        else:
            gaining = known.gaining_moves(self._written)
            calm = self._stale.not_rising(gaining)
            moves = calm if len(calm) == len(gaining) or known.several else list(gaining)
        if self._failed_moves:
            return [move for move in moves if (known.latest.position, move) not in self._failed_moves]
        return moves
