"""Plays an episode and scores it at the same time. Runs, stored walks and the integrations all use this class."""

from collections.abc import Callable
from itertools import compress, repeat
from typing import Any

from misstep.core import endings, totals
from misstep.core.protocols import AnyWorld, Moves
from misstep.core.row import ADDED
from misstep.core.scorer import Scorer
from misstep.core.verdict import AGENT, ERROR, NEW, Verdict
from misstep.errors import MisstepError

_CAUSES = {
    endings.GOAL_ACTIVATED: None,
    endings.INTERRUPTED: None,
    endings.CONTEXT_OVERFLOW: "limit_hit",
    endings.OUTPUT_LIMIT: "limit_hit",
    endings.ABANDONED: "abandoned",
    endings.LOST: "lost",
}


class ScoredEpisode:
    """Plays one episode in any environment, and judges each move as it is made.

    Parameters
    ----------
    world
        One of the worlds that `misstep.worlds` returns.
    budget
        The steps allowed. With None there is no limit.
    rules
        "released" for the rules of the authors' scorer, or "written" for those in the paper's text.
    chance
        Whether to judge the moves not made as well. Forced errors, chance rates, lapses and wasted steps need that.

    Examples
    --------
    >>> episode = misstep.ScoredEpisode(misstep.worlds(suite="paper")[0])
    >>> observation = episode.step(episode.sound_moves()[0])
    >>> episode.verdict.error, episode.row()["steps"]
    (False, 1)
    """

    def __init__(
        self, world: AnyWorld, budget: int | None = None, rules: str = "released", chance: bool = True
    ) -> None:
        self.world = world
        self.budget = budget
        self.rules = rules
        self._play = world.open(budget)
        self.observations = self._play.observations
        self.scorer = Scorer(world.new_map(self.observations[0]), rules, chance, world.vocabulary)
        self._other_movers: dict[int, str] = {}

    @property
    def observation(self) -> Any:
        """The latest observation."""
        return self.observations[-1]

    @property
    def knowledge(self) -> Any:
        """The map of all that the observations so far imply. The scorer uses it too, so do not change it."""
        return self.scorer.known

    @property
    def verdict(self) -> Verdict:
        """The verdict on the latest move."""
        return self.scorer.verdict

    @property
    def ending(self) -> str | None:
        """Why the episode ended, or None while it goes on."""
        return self._play.ending

    @property
    def moves(self) -> Moves:
        return self._play.moves

    @property
    def movers(self) -> str:
        """A letter for each move, which says who made it."""
        steps = len(self.scorer.marks)
        if not self._other_movers:
            return AGENT * steps
        return "".join([self._other_movers.get(index, AGENT) for index in range(steps)])

    def new_cells(self) -> str:
        """A digit for each step, which is 1 if it reached a new place or took an untried exit."""
        return totals.digits(self.scorer.marks, NEW)

    def sound_moves(self) -> list[str]:
        """Returns the legal moves that would not be errors now. There may be none."""
        return self.scorer.sound_moves()

    def as_move(self, answer: object) -> str | None:
        """The move that an agent's answer names, or None."""
        return self._play.as_move(answer)

    def step(self, move: object, mover: str = AGENT) -> Any:
        """Plays and judges `move`, and returns the next observation. Anything that names no move is an invalid move."""
        play = self._play
        if play.ending:
            raise MisstepError(f"the episode has ended ({play.ending}), and takes no more moves.")
        [observation] = play.take((play.as_move(move),))
        if mover != AGENT:
            self._other_movers[observation.step - 1] = mover
        self.scorer.step(observation)
        return observation

    def play(self, moves: Moves, movers: str = "") -> None:
        """Plays moves in the form in which a run file stores them, and stops early if the episode ends."""
        marks, play = self.scorer.marks, self._play
        before = len(marks)
        self.scorer.follow(play.take(play.unpack(moves[:-1])))
        if moves and not play.ending:
            self.step(moves[-1])
        if movers:
            played = zip(range(before, len(marks)), movers, strict=False)
            self._other_movers |= {index: mover for index, mover in played if mover != AGENT}

    def play_out(self, choose: Callable[[], object]) -> None:
        """Plays the moves that `choose` returns until the episode ends. This is fast, but leaves no `verdict`."""
        as_move = self._play.as_move
        self.scorer.follow(self._play.take(as_move(choose()) for _ in repeat(None)))

    def end(self, ending: str) -> None:
        """Ends the episode for a reason outside the rules of play, unless it has already ended."""
        self._play.ending = self._play.ending or ending

    def close(self) -> None:
        """Frees what the environment holds. The scores can still be read."""
        self._play.close()

    def row(self, unended: str = endings.MOVES_ENDED) -> dict[str, Any]:
        """Returns the episode's scores as a dict. If it has not ended, its `terminated_reason` is `unended`."""
        scorer, moves, ending = self.scorer, self._play.moves, self._play.ending or unended
        marks, chances = scorer.marks, scorer.chances
        own_marks, own_moves = marks, moves
        if self._other_movers:
            own = [mover == AGENT for mover in self.movers]
            own_marks, own_moves = bytearray(compress(marks, own)), list(compress(moves, own))
            chances = None if chances is None else list(compress(chances, own))
        stayed = bytearray([marks[index] for index in scorer.stayed if index not in self._other_movers])
        errors = totals.error_totals(own_marks, stayed, self._play.unpack(own_moves))
        coverage = None if scorer.diverged_at else self._play.coverage(len(self.knowledge.numbers))
        row = {
            "world_id": self.world.id,
            "success": ending == endings.GOAL_ACTIVATED,
            "terminated_reason": ending,
            "failure_cause": self._failure_cause(ending),
            "steps": len(marks),
            "invalid_actions": errors["invalid_actions"],
            "unreadable_replies": own_moves.count(self._play.no_move),
            "coverage": coverage,
            "new_places": None if coverage is None or scorer.known.gain_cache else self._new_place_digits(),
            **errors,
            "diverged_at": scorer.diverged_at,
        }
        if chances is not None and scorer.stretches:
            stretches = scorer.stretches.so_far()
            own_stretches = (one for one in stretches if one.last_step - 1 not in self._other_movers)
            row |= totals.chance_totals(own_marks, chances) | totals.waste_totals(own_marks, own_stretches)
            whole = totals.waste_totals(marks, stretches) if self._other_movers else row
            row |= {"episode_wasted_steps": whole["wasted_steps"], "episode_wasted_share": whole["wasted_share"]}
        row |= {
            "rules": self.rules,
            "moves": moves,
            "cases": totals.digits(marks),
            "errors": totals.digits(marks, ERROR),
        }
        for column in ADDED:
            row[column.name] = column.measure and column.measure(row, self.observations)
        return row

    def _new_place_digits(self) -> str:
        first_steps: dict[object, int] = {}
        firsts = [first_steps.setdefault(seen.position, seen.step) == seen.step for seen in self.observations]
        return "".join(["1" if first else "0" for first in firsts[1:]])

    def _failure_cause(self, ending: str) -> str | None:
        if ending in _CAUSES:
            return _CAUSES[ending]
        return "unclear" if self.scorer.diverged_at else self.scorer.known.failure_cause()
