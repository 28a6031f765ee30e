"""Plays the jobs of a plan that a run file does not hold yet."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from misstep.agents.registry import AgentMaker
from misstep.envs.adapters import GRID
from misstep.errors import InputError
from misstep.io.lines import PathLike
from misstep.models.calls import Model
from misstep.runs.plan import Job, Plan
from misstep.runs.progress import Progress, show_progress
from misstep.runs.scripted_runner import play_job, store_outcomes
from misstep.runs.writer import Store, open_store

if TYPE_CHECKING:
    from misstep.analysis.decisions import Decision


@dataclass(frozen=True)
class Resources:
    """The concurrency, caps and workers of a run. None of them changes its rows."""

    concurrency: int | None = None  # episodes in flight for each model, or threads for a user's agent
    max_cost: float | None = None
    max_tokens: int | None = None
    workers: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        for name in ("concurrency", "max_cost", "max_tokens", "workers"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise InputError(f"{name} must be above 0, not {value}.")
        if self.workers and self.scheduler:
            raise InputError("choose either workers or a scheduler, not both.")


class Played(NamedTuple):
    planned: int
    new: int  # finished by this command
    unfinished: int
    stopped: str | None  # why it stopped early, such as a cap
    spared: int = 0  # not needed under the rule for stopping early
    decisions: Sequence["Decision"] = ()


def execute(plan: Plan, path: PathLike, resources: Resources, progress_bar: bool = False) -> Played:
    _check_caps(plan, resources)
    models = None
    if any(isinstance(condition.player, Model) for condition in plan.conditions):
        from misstep.runs.model_runner import ModelRunner

        # It checks providers, keys and prices, before the run file is touched.
        models = ModelRunner(plan, resources.concurrency, resources.max_cost, resources.max_tokens)
    with open_store(path, plan) as store:
        missing, missing_jobs = store.missing(plan)
        scripted = any(isinstance(condition.player, AgentMaker) for condition in plan.conditions)

        with show_progress(len(plan), len(plan) - missing, progress_bar) as progress:

            def play(jobs: Callable[[], Iterable[Job]]) -> str | None:
                def of(kind: type) -> Iterator[Job]:
                    return (job for job in jobs() if isinstance(job.condition.player, kind))

                if scripted and next(of(AgentMaker), None):
                    _play_scripted(plan, of(AgentMaker), store, progress, resources)
                return models.play(of(Model), store, progress) if models else None

            if plan.stop_rule is None:
                store.expect(plan)
                stopped = play(missing_jobs)
                return Played(len(plan), progress.new, missing - progress.new, stopped)
            from misstep.runs.stages import Stages

            stages = Stages(plan, plan.stop_rule, store)
            stage, before, stopped = stages.next_stage(), None, None
            while stage and stage != before and not stopped:  # Interrupted jobs are tried again while any of them ends.
                stopped = play(stage.__iter__)
                before, stage = stage, stages.next_stage()
    unplayed = missing - progress.new
    spared = 0 if stage else unplayed
    return Played(len(plan), progress.new, unplayed - spared, stopped if stage else None, spared, stages.decisions)


def _check_caps(plan: Plan, resources: Resources) -> None:
    """Warns about or refuses a cap when a user's agent might pay for calls that misstep cannot count."""
    players = [condition.player for condition in plan.conditions]
    unseen = dict.fromkeys(repr(one.label) for one in players if isinstance(one, AgentMaker) and one.is_users)
    if not unseen or (resources.max_cost is None and resources.max_tokens is None):
        return
    problem = f"a cap counts only the calls that misstep makes, and none that {', '.join(unseen)} may make itself."
    fix = "Write move(self, history, ask), and name the model with --agent-model"
    if not any(isinstance(one, Model) for one in players):
        raise InputError(f"{problem} {fix}; or leave the cap out.")
    logging.getLogger("misstep").warning("%s", f"{problem} {fix}.")


def _play_scripted(plan: Plan, jobs: Iterator[Job], store: Store, progress: Progress, resources: Resources) -> None:
    makers = [condition.player for condition in plan.conditions if isinstance(condition.player, AgentMaker)]
    processes = resources.workers or 1
    # Threads help only an agent or an environment that waits, which a built-in agent on the grid never does.
    threads = (resources.concurrency or 1) if plan.env != GRID or any(maker.is_users for maker in makers) else 1
    if not resources.scheduler and processes == threads == 1:
        store_outcomes(((job, play_job(job)) for job in jobs), store, progress)
        return
    from misstep.runs import workers

    if resources.scheduler:
        open_pool = partial(workers.dask_pool, resources.scheduler)
    elif processes > 1:
        workers.check_sendable(makers, plan.worlds[0])
        open_pool = partial(workers.process_pool, processes)
    else:
        open_pool = partial(workers.thread_pool, threads)
    with closing(workers.play_in_pool(jobs, open_pool)) as outcomes:
        store_outcomes(outcomes, store, progress)
