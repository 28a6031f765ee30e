"""One episode for a player outside the process: a person, or an agent product. Each move is stored as it is made."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

from misstep.core.endings import ABANDONED, INTERRUPTED
from misstep.core.protocols import AnyWorld
from misstep.core.scorer import RULES
from misstep.envs.scenes.live import EnvError
from misstep.errors import InputError, check_choice
from misstep.io.lines import PathLike
from misstep.runs.attempt import Attempt
from misstep.runs.plan import Job, Plan, spread
from misstep.runs.writer import Store, open_store
from misstep.store.episodes import outcome_of
from misstep.store.identity import Condition
from misstep.store.reader import stored_settings


class NothingLeft(InputError):
    """The player has an episode on every world that was named."""


class Session:
    """An episode in play. Until it ends it is stored as abandoned, which stays right if the process is killed."""

    def __init__(self, job: Job, store: Store, left: int) -> None:
        self.job = job
        self.left = left  # episodes that remain after this one
        self._attempt = Attempt(job)
        self._store = store
        self.episode = self._attempt.episode
        self.history = self._attempt.history

    def look(self) -> Any:
        """Returns the latest observation. The episode is stored from the first look or move, and not before."""
        if not self.episode.observation.step:
            self._save()
        return self.episode.observation

    def step(self, move: object) -> Any:
        try:
            return self.episode.step(move)
        except EnvError:
            self.episode.end(INTERRUPTED)
            raise
        finally:
            self._save()

    def _save(self) -> None:
        self._store.save([(self.job, outcome_of(self.episode, ABANDONED))])


@contextmanager
def open_session(
    out: PathLike,
    label: str,
    through: str,
    worlds: Sequence[AnyWorld],
    *,
    budget: float | None = None,
    repeats: int = 1,
    rules: str | None = None,
) -> Iterator[Session]:
    """Serves the first of the worlds, in the run's order, on which `label` lacks an episode.

    `through` says how the player connects, such as "keyboard". Settings that are not given are those of the run file.
    """
    if not label.strip() or repeats < 1:
        raise InputError("give a label that is not blank, and 1 or more repeats.")
    stored = stored_settings(out)
    seed = stored.get("seed", 0)
    rules = rules or stored.get("rules", "released")
    check_choice("rules", rules, RULES)
    budget = stored.get("budget") if budget is None else budget
    plan = Plan([Condition(label, through)], spread(worlds, seed), repeats, budget, seed, rules)
    with open_store(out, plan) as store:
        missing, jobs = store.missing(plan)
        if not missing:
            raise NothingLeft(f"{out}: {label!r} has played all of these worlds. Name others, or raise --repeats.")
        session = Session(next(jobs()), store, missing - 1)
        with closing(session.episode):
            yield session
