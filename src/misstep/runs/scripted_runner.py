"""Plays scripted agents and users' own agents, and stores their episodes in batches."""

import time
import traceback
from collections.abc import Callable, Iterable
from functools import partial
from threading import Event

from misstep.agents.protocol import awaited
from misstep.agents.registry import AgentMaker
from misstep.core.endings import INTERRUPTED
from misstep.envs.scenes.live import CouldNotStart, EnvError
from misstep.errors import MisstepError
from misstep.runs.attempt import Attempt
from misstep.runs.plan import Job
from misstep.runs.progress import FailureLog, Progress
from misstep.runs.writer import Store
from misstep.store.episodes import Outcome

_SECONDS_BETWEEN_COMMITS = 0.5
_MOST_UNSAVED = 2000


class AgentError(MisstepError):
    """A user's agent raised an exception. The run stops, because that is a bug to fix and not a move to score."""


def play_job(job: Job, stop: Event | None = None) -> Outcome:
    maker = job.condition.player
    assert isinstance(maker, AgentMaker)
    try:
        attempt = Attempt(job)
    except CouldNotStart as error:
        return Outcome((), "", INTERRUPTED, {}, trouble=str(error))
    history = attempt.history
    try:
        choose: Callable[[], object] = partial(maker.make().move, history)
        if maker.is_users:
            choose = partial(awaited, choose)
        if job.condition.assist == "none" and not job.probe and stop is None:
            attempt.episode.play_out(choose)
        while attempt.needs_move() and not (stop and stop.is_set()):
            attempt.episode.step(choose())
    except EnvError as error:
        return attempt.outcome()._replace(trouble=str(error))
    except (Exception, SystemExit) as error:
        raise AgentError(
            f"agent {job.condition.label!r} failed on world {job.world.id!r} at step {len(history)}. "
            f"What had finished is in the run file, if you named one.\n{traceback.format_exc().rstrip()}"
        ) from error
    finally:
        attempt.episode.close()
    return attempt.outcome()


def store_outcomes(outcomes: Iterable[tuple[Job, Outcome]], store: Store, progress: Progress) -> None:
    """Stores episodes as they finish. Those that have finished are stored even if a later one fails."""
    unsaved: list[tuple[Job, Outcome]] = []
    failures = FailureLog()
    due = 0.0

    def commit() -> None:
        store.save(unsaved)
        progress.advance(sum(outcome.ending != INTERRUPTED for _, outcome in unsaved))
        unsaved.clear()

    try:
        for job, outcome in outcomes:
            unsaved.append((job, outcome))
            if outcome.trouble:
                failures.interrupted(outcome.trouble)
            if isinstance(outcome.moves, str) and "X" in outcome.moves:
                problem = f"agent {job.condition.label!r} gave an answer that is not up, down, left or right"
                where = f"first on world {job.world.id!r}"
                failures.warn_once(f"{problem}, {where}. Each such answer is an invalid move.", problem)
            if time.monotonic() >= due or len(unsaved) >= _MOST_UNSAVED:
                commit()
                due = time.monotonic() + _SECONDS_BETWEEN_COMMITS
    finally:
        commit()
