"""Plays agents through worlds or probes, and estimates what that would take."""

import json
import logging
import re
import shutil
import tempfile
import weakref
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from misstep.agents.registry import AgentLike
from misstep.core.endings import CONTEXT_OVERFLOW, INTERRUPTED, OUTPUT_LIMIT
from misstep.core.protocols import World
from misstep.core.row import Row
from misstep.envs.adapters import GRID
from misstep.errors import InputError, check_choice
from misstep.io.json_text import digest
from misstep.io.lines import PathLike
from misstep.models.calls import Model
from misstep.runs.arguments import study_with_arguments
from misstep.runs.plan import Plan, stop_rule
from misstep.runs.probes import SKILLS, Lengths, Skills, probe_plan
from misstep.runs.runner import Played, Resources, execute
from misstep.runs.study import Study, with_default_carrying
from misstep.runs.writer import preview
from misstep.store import identity
from misstep.store.identity import MODEL_FACTORS, Condition
from misstep.store.reader import Run

if TYPE_CHECKING:
    from misstep.runs.estimate import Estimate
if TYPE_CHECKING:
    from misstep.runs.estimate import Estimate

DEFAULT_PROBES = 300
_PLAYER_SETTINGS = (
    "agents",
    "models",
    "agent_models",
    "label",
    "base_url",
    "key_env",
    "price",
    "extra",
    "context_length",
    "accept_change",
)
_SETTINGS = (*_PLAYER_SETTINGS, *MODEL_FACTORS, "names", "repeats", "seed", "until_decided", "margin")
_CHOICE_OF_PROBES = ("probe_set", "skill", "length")
_USAGE = ("calls", "input_tokens", "output_tokens", "cost")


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


class ProbeResult(RunResult):
    """The run file, and what this call did to it. `probe_rows()` gives every answer in the file."""

    def __init__(self, path: PathLike, played: Played, plan: Plan) -> None:
        super().__init__(path, played)
        self._plan = plan

    def lapses(self) -> list[Row]:
        """One row for each agent and level of the factors in this call: each third's lapse, with its 95% interval.

        The rows cover the same answers: those that this call asked for, and that all of these agents have given.
        An agent with no answer at all has None for its lapses, and does not hold the others back.
        """
        from misstep.analysis.lapses import lapse_rows
        from misstep.analysis.metrics import LAPSES

        asked = self._asked_rows()
        answered = [{_place(row) for row in rows if row["terminated_reason"] != INTERRUPTED} for rows in asked.values()]
        common = set.intersection(*filter(None, answered)) if any(answered) else set()
        unmeasured = {f"{lapse}{end}": None for lapse in LAPSES for end in ("", "_low", "_high")}
        results = []
        for (condition, rows), own in zip(asked.items(), answered, strict=True):
            counted = [row for row in rows if _place(row) in (own if self.spared else common)] if own else []
            endings = Counter(row["terminated_reason"] for row in counted)
            results.append(
                {"agent": condition.label, "condition": rows[0]["condition"] if rows else condition.label}
                | {"probes": 0, "answers": len(counted), **unmeasured}
                | (lapse_rows(counted)[0] if counted else {})
                | {"probes": len({row["probe"] for row in counted})}
                | {name: sum(row[name] for row in counted) for name in ("invalid", "unreadable")}
                | {ending: endings[ending] for ending in (CONTEXT_OVERFLOW, OUTPUT_LIMIT)}
                | {"unfinished": 0 if self.spared else len(self._plan.probes) * self._plan.repeats - len(own)}
                | {name: _total(rows, name) for name in _USAGE}
                | {name: rows[0][name] if rows else level for name, level in _factor_columns(condition).items()}
                | {"probe_set": self._plan.probe_set}
            )
        return results

    def _asked_rows(self) -> dict[Condition, list[Row]]:
        """The file may also hold other agents, other probes and further repeats."""
        plan = self._plan
        by_name: dict[str, list[Row]] = {}
        stored = {}
        numbers = {probe.number for probe in plan.probes}
        for episode in self.episodes(probes=True):
            if episode.row["probe"] > plan.probes[-1].number:
                break
            if episode.row["probe"] in numbers and episode.row["repeat"] < plan.repeats:
                stored[episode.condition.name] = episode.condition
                by_name.setdefault(episode.condition.name, []).append(episode.row)
        asked: dict[Condition, list[Row]] = {}
        for condition in plan.conditions:
            wanted = json.loads(json.dumps(condition.identity()))  # as it is stored
            own = (one for one in stored.values() if one.agent == condition.label)
            asked[condition] = next((by_name[one.name] for one in own if identity.same(one.identity, wanted)), [])
        return asked


def probe(
    *,
    agents: AgentLike | Sequence[AgentLike] | None = None,
    models: str | Model | Sequence[str | Model] | None = None,
    probes: int = DEFAULT_PROBES,
    probe_set: int = 1,
    skill: Skills = None,
    length: Lengths = None,
    out: PathLike | None = None,
    repeats: int | None = None,
    until_decided: str | None = None,
    margin: float | None = None,
    concurrency: int | None = None,
    max_cost: float | None = None,
    max_tokens: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
    **settings: Any,
) -> ProbeResult:
    """Asks each player for one move in each probe, and stores the answers. Calling it again resumes.

    Parameters
    ----------
    agents, models, repeats, until_decided, margin, concurrency, max_cost, max_tokens, workers, scheduler, progress
        As for `run`.
    probes
        How many, from the start of the set.
    probe_set
        1, or 2 for ten probes along each history, which a provider can cache.
    skill
        Only the probes of exploration, exploitation or mixed. Several go in a list.
    length
        For set 2, the histories' length in steps: 48 (the default), 144 or 432. Several go in a list.
    out
        The run file. By default, a model's answers go to a file here that is named after the settings. If no model
        plays, they go to a temporary file that lasts as long as the result.
    settings
        The other flags of `misstep probe`, such as `seed`, `base_url` or `memory`.

    Examples
    --------
    >>> misstep.probe(agents=["frontier", "random"], probes=30, probe_set=2, skill="exploration").lapses()
    """
    resources = Resources(concurrency, max_cost, max_tokens, workers, scheduler)
    settings |= {"until_decided": until_decided, "margin": margin}
    settings |= {"probe_set": probe_set, "skill": skill, "length": length}
    plan = _plan(probes, settings | {"agents": agents, "models": models, "repeats": repeats})
    if out is None and (out := _default_file(plan)):
        logging.getLogger("misstep").info(f"The answers go to {out}. Name another file with --out.")
    if settings.get("carry_reasoning") is None:
        plan = with_default_carrying(plan, out)
    if out is not None:
        return ProbeResult(out, execute(plan, out, resources, progress), plan)
    folder = tempfile.mkdtemp(prefix="misstep-probes-")
    try:
        out = Path(folder, "probes.db")
        result = ProbeResult(out, execute(plan, out, resources, progress), plan)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    weakref.finalize(result, shutil.rmtree, folder, ignore_errors=True)
    return result


def estimate_probes(*, probes: int = DEFAULT_PROBES, out: PathLike | None = None, **settings: Any) -> "Estimate":
    """What `probe` would take. It calls no model, and needs no key.

    Parameters
    ----------
    probes, out, settings
        As for `probe`. A `margin` adds `ways`, as for `estimate`, with whole episodes planned on the `small` suite.

    Examples
    --------
    >>> model = misstep.Model("mine", base_url="http://127.0.0.1:8080/v1", price=(0.1, 0.4))
    >>> print(misstep.estimate_probes(models=model, probes=30))
    """
    from misstep.runs.estimate import estimate_plan

    plan = _plan(probes, settings if settings.get("until_decided") else settings | {"margin": None})
    out = out or _default_file(plan)
    if settings.get("carry_reasoning") is None:
        plan = with_default_carrying(plan, out)
    with preview(out, plan) as held:
        return with_ways(estimate_plan(plan, held), plan, settings.get("margin"))


def _plan(count: int, settings: Mapping[str, Any]) -> Plan:
    if (env := settings.get("env")) not in (None, GRID):
        raise InputError(
            f"probes exist only on the grid, not in {env}. Leave --env out, or play whole episodes there with "
            "`misstep run`, which gives episode lapses."
        )
    for name in settings:
        check_choice("setting", name, (*_SETTINGS, *_CHOICE_OF_PROBES, "env"))
    study = study_with_arguments(None, {name: settings[name] for name in _SETTINGS if name in settings})
    choice = {name: settings[name] for name in _CHOICE_OF_PROBES if name in settings}
    plan = probe_plan(study.conditions(), count, repeats=study.repeats, seed=study.seed, **choice)
    rule = stop_rule(study.until_decided, study.margin, len(plan.conditions), probes=True)
    third = rule and rule.metric.removesuffix("_lapse")
    if third in SKILLS and all(probe.facts["third"] != third for probe in plan.probes):
        raise InputError(f"none of these probes tests {third}, so its lapse can't be decided. Give --skill {third}.")
    return replace(plan, stop_rule=rule, accept_change=study.accept_change)


def _default_file(plan: Plan) -> str | None:
    """The same command finds its file again. Another server under the same model name does not."""
    models = [(condition, condition.player) for condition in plan.conditions if isinstance(condition.player, Model)]
    if not models:
        return None
    players = sorted(digest([condition.label, condition.identity(), model.base_url]) for condition, model in models)
    name = re.sub(r"[^A-Za-z0-9.]+", "-", min(condition.label for condition, _ in models))[-40:].strip("-")
    return f"probes-{name}-{digest([players, plan.settings()])[:8]}.db"


def _place(row: Row) -> tuple[int, int]:
    return row["probe"], row["repeat"]


def _total(rows: list[Row], name: str) -> float | None:
    values = [row[name] for row in rows]
    return None if not values or None in values else sum(values)


def _factor_columns(condition: Condition) -> Row:
    return {name: level for name, level in condition.columns().items() if name not in ("names", "assist")}
