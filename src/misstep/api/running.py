"""Playing agents through worlds."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from misstep.agents.registry import AgentLike
from misstep.core.protocols import World
from misstep.io.lines import PathLike
from misstep.models.calls import Model
from misstep.runs.arguments import study_with_arguments
from misstep.runs.plan import Plan
from misstep.runs.runner import Played, Resources, execute
from misstep.runs.study import Study, with_default_carrying
from misstep.runs.writer import preview
from misstep.store.reader import Run

if TYPE_CHECKING:
    from misstep.runs.estimate import Estimate


class RunResult(Run):
    """The run file, and what this call did to it."""

    def __init__(self, path: PathLike, played: Played) -> None:
        super().__init__(path)
        self.planned = played.planned
        self.new = played.new
        self.unfinished = played.unfinished
        """Episodes that were interrupted or not reached. The same call goes on with them."""
        self.stopped = played.stopped
        """Why the run stopped early, if it did."""
        self.spared = played.spared
        """Episodes that `until_decided` did not need."""
        self.decisions = list(played.decisions)
        """With `until_decided`, each pair's outcome at the latest look."""
        if self.decisions:
            from misstep.reporting.sentences.results import with_sentences  # it imports NumPy

            self.decisions = with_sentences(self.decisions)


def run(
    *,
    out: PathLike,
    agents: AgentLike | Sequence[AgentLike] | None = None,
    models: str | Model | Sequence[str | Model] | None = None,
    study: PathLike | None = None,
    env: str | Callable[..., Any] | None = None,
    suite: str | None = None,
    worlds: PathLike | Iterable[World] | None = None,
    generate: Mapping[str, Any] | None = None,
    budget: float | None = None,
    repeats: int | None = None,
    limit: int | None = None,
    until_decided: str | None = None,
    margin: float | None = None,
    concurrency: int | None = None,
    max_cost: float | None = None,
    max_tokens: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
    **settings: Any,
) -> RunResult:
    """Plays, scores and stores whatever `out` still lacks. Calling it again resumes.

    Parameters
    ----------
    out
        The run file.
    agents
        Scripted agents by name, such as "frontier", or your own: a class, or "my.module:MyAgent".
    models
        "provider:name", or a `Model`.
    study
        A built-in study's name, or a study file. Other arguments take the place of its values.
    env, suite, worlds, generate
        What to play, as for `misstep.worlds`.
    budget
        The steps allowed, as a multiple of a grid's open cells, or of an environment's `max_steps`.
    repeats, limit
        The episodes of each condition on each world, and how many of the worlds to play.
    until_decided, margin
        Stops once each pair differs on this metric, or is within the margin. See the result's `decisions`.
    concurrency
        Episodes in flight for each model.
    max_cost, max_tokens
        Stops, ready to resume, before the file's calls pass this many dollars or tokens.
    workers, scheduler
        Local processes, or a Dask scheduler's address, for agents that are not models.
    progress
        Shows a progress bar.
    settings
        The other flags of `misstep run`, such as `seeds`, `base_url` or `memory`. A factor's levels go in a list.

    Examples
    --------
    >>> played = misstep.run(agents=["frontier", "random"], suite="paper", limit=5, out="mine.db")
    >>> len(list(played.rows()))
    10
    """
    resources = Resources(concurrency, max_cost, max_tokens, workers, scheduler)
    settings |= {"agents": agents, "models": models, "suite": suite, "worlds": worlds, "generate": generate}
    settings |= {"env": env, "budget": budget, "repeats": repeats, "limit": limit}
    settings |= {"until_decided": until_decided, "margin": margin}
    return RunResult(out, execute(planned(study_with_arguments(study, settings), out), out, resources, progress))


def estimate(*, study: PathLike | None = None, out: PathLike | None = None, **settings: Any) -> "Estimate":
    """What `run` would take. It calls no model, and needs no key. The result's `prompts` has each condition's first.

    Parameters
    ----------
    study, settings
        As for `run`. With a `margin`, the result's `ways` say what each way of finding such a difference takes.
    out
        A run file. The estimate covers only what that lacks.

    Examples
    --------
    >>> model = misstep.Model("mine", base_url="http://127.0.0.1:8080/v1", price=(0.1, 0.4))
    >>> print(misstep.estimate(models=model, suite="paper", memory=["none", "summary"]))
    """
    from misstep.runs.estimate import estimate_plan

    chosen = study_with_arguments(study, settings)
    plan = planned(chosen if chosen.until_decided else replace(chosen, margin=None), out)
    with preview(out, plan) as held:
        return with_ways(estimate_plan(plan, held), plan, chosen.margin)


def planned(study: Study, out: PathLike | None) -> Plan:
    return study.plan() if "carry_reasoning" in study.factors else with_default_carrying(study.plan(), out)


def with_ways(estimate: "Estimate", plan: Plan, margin: float | None) -> "Estimate":
    if margin is None:
        return estimate
    from misstep.api.planning import forecast

    return forecast(estimate, plan, margin)
