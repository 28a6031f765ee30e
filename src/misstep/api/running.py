"""Plays agents through worlds or probes, and estimates what that would take."""

import logging
import shutil
import tempfile
import weakref
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from misstep.api.settings import ProbeSettings, ResourceSettings, RunSettings
from misstep.core.row import Row
from misstep.envs.adapters import GRID
from misstep.errors import InputError, check_choice
from misstep.io.lines import PathLike
from misstep.runs.arguments import study_with_arguments
from misstep.runs.plan import Plan, stop_rule
from misstep.runs.probe_results import default_file, lapses_by_condition
from misstep.runs.probes import SKILLS, probe_plan
from misstep.runs.runner import Played, Resources, execute
from misstep.runs.study import Study, with_default_carrying
from misstep.runs.writer import preview
from misstep.store.reader import Run

if TYPE_CHECKING:
    from misstep.runs.estimate import RunEstimate


class RunResult(Run):
    """What `run` returns: the run file as a `Run`, with counts of what this call did to it.

    Attributes
    ----------
    planned
        The number of episodes that the call asked for.
    new
        How many of those it played. The others were already stored, or are unfinished or spared.
    unfinished
        How many were interrupted or not reached. The same call goes on with them.
    spared
        How many `until_decided` did not need.
    stopped
        Why the run stopped early, or None.
    decisions
        With `until_decided`, how the comparison of each pair of conditions stands.

    Examples
    --------
    >>> misstep.run(agents="frontier", suite="paper", limit=2, out="mine.db").new
    2
    """

    def __init__(self, path: PathLike, played: Played) -> None:
        super().__init__(path)
        self.planned, self.new, self.unfinished = played.planned, played.new, played.unfinished
        self.spared, self.stopped, self.decisions = played.spared, played.stopped, list(played.decisions)
        if self.decisions:
            from misstep.reporting.sentences.results import with_sentences  # it imports NumPy

            self.decisions = with_sentences(self.decisions)


class ProbeResult(RunResult):
    """What `probe` returns: a `RunResult` whose counts are of answers.

    Attributes
    ----------
    lapses
        A method that sums up the answers of each agent.

    Examples
    --------
    >>> misstep.probe(agents="frontier", probes=3).lapses()[0]["answers"]
    3
    """

    def __init__(self, path: PathLike, played: Played, plan: Plan) -> None:
        super().__init__(path, played)
        self._plan = plan

    def lapses(self) -> list[Row]:
        """One row for each agent and level of the factors in this call: each skill's lapse, with its 95% interval.

        The rows cover the same answers: those that this call asked for, and that all of these agents have given.
        An agent with no answer at all has None for its lapses, and does not hold the others back.
        """
        return lapses_by_condition(self, self._plan, stopped_early=bool(self.spared))


def run(
    *, out: PathLike, study: PathLike | None = None, progress: bool = True, **settings: Unpack[RunSettings]
) -> RunResult:
    """Plays, scores and stores the episodes that `out` still lacks. Calling it again resumes.

    Parameters
    ----------
    out
        The run file.
    study
        A built-in study (see `misstep studies`) or a study file. Other settings take the place of its values.
    progress
        Whether to show a progress bar.
    **settings
        The other flags of `misstep run`. `agents` are scripted agents by name, or your own as a class or as
        "my.module:MyAgent". `models` are "provider:name" or a `Model`. The worlds are named as for `misstep.worlds`.
        Several levels of a factor go in a list, as in `memory=["none", "summary"]`. `max_cost` (in dollars) and
        `max_tokens` stop the run, ready to resume, before the file's calls pass them.

    Returns
    -------
    RunResult
        The run file, with counts of what this call played.

    Examples
    --------
    >>> played = misstep.run(agents=["frontier", "random"], suite="paper", limit=5, out="mine.db")
    >>> len(list(played.rows()))
    10
    """
    chosen, resources = _split(settings)
    return RunResult(out, execute(_run_plan(study_with_arguments(study, chosen), out), out, resources, progress))


def estimate(
    *, study: PathLike | None = None, out: PathLike | None = None, **settings: Unpack[RunSettings]
) -> "RunEstimate":
    """Estimates the calls, tokens and cost of `run`. It calls no model, and needs no key.

    Parameters
    ----------
    study
        A built-in study or a study file.
    out
        A run file. The estimate covers only what that file lacks.
    **settings
        The settings of `run`. With a `margin`, the result's `ways` say what it takes to find such a difference.

    Returns
    -------
    RunEstimate
        Print it, or read its `rows()`. Its `prompts` has the first prompt of each condition.

    Examples
    --------
    >>> model = misstep.Model("mine", base_url="http://127.0.0.1:8080/v1", price=(0.1, 0.4))
    >>> print(misstep.estimate(models=model, suite="paper", limit=2, memory=["none", "summary"]))
    """
    chosen = study_with_arguments(study, _split(settings)[0])
    plan = _run_plan(chosen if chosen.until_decided else replace(chosen, margin=None), out)
    return _estimate(plan, out, chosen.margin)


def probe(
    *, probes: int = 300, out: PathLike | None = None, progress: bool = True, **settings: Unpack[ProbeSettings]
) -> ProbeResult:
    """Asks each player for one move in each probe, and stores the answers. Calling it again resumes.

    Parameters
    ----------
    probes
        How many of the fixed probes to ask, from the first on. Each costs a model one call.
    probe_set
        1 or 2. Set 2 is harder and cheaper: ten probes share each history, so most of a prompt is cached.
    skill
        Ask only the probes of these skills: exploration, exploitation or mixed.
    length
        For set 2, the length of the histories in steps: 48 (the default), 144 or 432, or several of them.
    out
        The run file. Without it, a model's answers go to a file that is named after its settings. If no model plays,
        the answers are not kept.
    progress
        Whether to show a progress bar.
    **settings
        The other flags of `misstep probe`, such as `agents`, `models`, `memory` or `max_cost`, as for `run`.

    Returns
    -------
    ProbeResult
        The run file, whose `lapses()` sums up the answers.

    Examples
    --------
    >>> misstep.probe(agents=["frontier", "random"], probes=30, probe_set=2, skill="exploration").lapses()
    """
    chosen, resources = _split(settings)
    plan, file = _probe_plan(probes, out, chosen)
    if file is None:
        file = Path(tempfile.mkdtemp(prefix="misstep-probes-"), "probes.db")
        weakref.finalize(plan, shutil.rmtree, file.parent, ignore_errors=True)  # the result keeps the plan alive
    elif out is None:
        logging.getLogger("misstep").info(f"The answers go to {file}. Name another file with --out.")
    return ProbeResult(file, execute(plan, file, resources, progress), plan)


def estimate_probes(
    *, probes: int = 300, out: PathLike | None = None, **settings: Unpack[ProbeSettings]
) -> "RunEstimate":
    """Estimates the calls, tokens and cost of `probe`. It calls no model, and needs no key.

    Parameters
    ----------
    probes
        How many probes would be asked.
    out
        A run file. The estimate covers only what that file lacks.
    **settings
        The settings of `probe`. A `margin` adds `ways`, as for `estimate`, with episodes on the `small` suite.

    Returns
    -------
    RunEstimate
        Print it, or read its `rows()`.

    Examples
    --------
    >>> model = misstep.Model("mine", base_url="http://127.0.0.1:8080/v1", price=(0.1, 0.4))
    >>> print(misstep.estimate_probes(models=model, probes=30))
    """
    planned = _split(settings)[0] | ({} if settings.get("until_decided") else {"margin": None})
    plan, file = _probe_plan(probes, out, planned)
    return _estimate(plan, file, settings.get("margin"))


def _split(settings: Mapping[str, Any]) -> tuple[dict[str, Any], Resources]:
    """Separates the settings that decide what is played from those that limit the resources for it."""
    rest = dict(settings)
    return rest, Resources(**{name: rest.pop(name, None) for name in ResourceSettings.__annotations__})


def _run_plan(study: Study, out: PathLike | None) -> Plan:
    return study.plan() if "carry_reasoning" in study.factors else with_default_carrying(study.plan(), out)


def _probe_plan(count: int, out: PathLike | None, settings: Mapping[str, Any]) -> tuple[Plan, PathLike | None]:
    """The plan, and the file for its answers if they are to be kept."""
    if (env := settings.get("env")) not in (None, GRID):
        raise InputError(
            f"probes exist only on the grid, not in {env}. Leave --env out, or play whole episodes there with "
            "`misstep run`, which gives episode lapses."
        )
    for name in settings:
        check_choice("setting", name, (*ProbeSettings.__annotations__, "env"))
    choice = {key: settings[key] for key in ("probe_set", "skill", "length") if key in settings}
    study = study_with_arguments(None, {key: value for key, value in settings.items() if key not in choice})
    plan = probe_plan(study.conditions(), count, repeats=study.repeats, seed=study.seed, **choice)
    rule = stop_rule(study.until_decided, study.margin, len(plan.conditions), probes=True)
    skill = rule and rule.metric.removesuffix("_lapse")
    if skill in SKILLS and all(probe.facts["third"] != skill for probe in plan.probes):
        raise InputError(f"none of these probes tests {skill}, so its lapse can't be decided. Give --skill {skill}.")
    plan = replace(plan, stop_rule=rule, accept_change=study.accept_change)
    out = default_file(plan) if out is None else out
    return plan if "carry_reasoning" in study.factors else with_default_carrying(plan, out), out


def _estimate(plan: Plan, out: PathLike | None, margin: float | None) -> "RunEstimate":
    from misstep.runs.estimate import estimate_plan

    with preview(out, plan) as held:
        found = estimate_plan(plan, held)
        if margin is None:
            return found
        from misstep.runs.forecast import forecast  # it imports SciPy

        return forecast(found, plan, margin)
