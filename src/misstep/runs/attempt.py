"""A job that is being played. It makes the moves that are not the agent's: a probe's script, and assisted moves."""

from functools import lru_cache
from typing import Any

from misstep.agents.protocol import History
from misstep.agents.scripted import frontier_move
from misstep.core.endings import INTERRUPTED
from misstep.core.episode import ScoredEpisode
from misstep.core.protocols import AnyWorld
from misstep.core.verdict import ASSISTANT, SCRIPT
from misstep.envs.selection import named
from misstep.runs.plan import ASSISTED_CASES, Job, Probe
from misstep.store.episodes import Outcome, outcome_of

ANSWERED = "answered"  # a probe's ordinary ending


@lru_cache(maxsize=1024)
def _content_hash(world: AnyWorld) -> str:
    return world.content_hash


class Attempt:
    """One job in play. While `needs_move()` is true, give `history` to the agent and its move to `episode.step`."""

    def __init__(self, job: Job) -> None:
        self.job = job
        probe = job.probe
        self.episode = ScoredEpisode(named(job.world, job.condition.names), job.budget, job.rules, chance=not probe)
        seed = job.seed, _content_hash(job.world), job.repeat, probe and probe.number
        self.history = History(self.episode, *seed)
        self._assisted_cases = ASSISTED_CASES[job.condition.assist]
        self._decision: dict[str, Any] = {}
        if probe:
            self.episode.play(probe.script, SCRIPT * len(probe.script))
            legal = len(self.episode.observation.legal_moves)
            wrong = legal - len(self.episode.sound_moves())
            self._decision = {"case": self.episode.knowledge.case, "chance": wrong / legal}

    def needs_move(self) -> bool:
        """Makes any assisted moves, and tells whether the episode now waits for the agent."""
        episode = self.episode
        while not episode.ending:
            if episode.knowledge.case not in self._assisted_cases:
                return True
            episode.step(frontier_move(episode.knowledge), ASSISTANT)
        return False

    def outcome(self) -> Outcome:
        """Returns what to store. An episode that has not ended is ended as interrupted."""
        self.episode.end(INTERRUPTED)
        return self._probe_outcome(self.job.probe) if self.job.probe else outcome_of(self.episode)

    def _probe_outcome(self, probe: Probe) -> Outcome:
        episode = self.episode
        moves = episode.moves
        move = moves[len(probe.script) :]
        ending = ANSWERED if move else str(episode.ending)
        failed = None if ending == INTERRUPTED else 1
        scores = {
            **probe.facts,
            **self._decision,
            "history_length": len(probe.script),
            "move": move or None,
            "error": int(episode.verdict.error) if move else failed,
            "invalid": int(bool(move) and not episode.verdict.valid),
            "unreadable": int(move == "X"),
        }
        return Outcome(moves, episode.movers, ending, scores)
