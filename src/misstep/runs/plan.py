"""A plan lists what a run is to play: each condition on each world, for each repeat."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any, NamedTuple, TypeVar

from misstep.core.protocols import AnyWorld
from misstep.core.row import FACTORS as FACTORS
from misstep.core.row import setting_name
from misstep.envs.adapters import GRID, family_of
from misstep.envs.drafts import Draft
from misstep.errors import InputError
from misstep.io.json_text import digest
from misstep.limits import MAX_EPISODES, check_limit
from misstep.store.identity import Condition

Named = TypeVar("Named", AnyWorld, Draft[AnyWorld])
# For each level of `assist`, the scorer's cases in which `frontier` moves for the agent. Case 4 is never assisted.
ASSISTED_CASES: Mapping[str, tuple[int, ...]] = {"none": (), "explore": (1,), "exploit": (2, 3), "both": (1, 2, 3)}


class StopRule(NamedTuple):
    """Stop once each pair differs on `metric`, or is shown to be within `margin`."""

    metric: str
    margin: float | None = None


class Probe(NamedTuple):
    """A scripted history, after which the agent gives one move."""

    number: int  # its place in the frozen set
    world: AnyWorld
    script: str  # the scripted moves, as letters
    facts: Mapping[str, Any]  # columns for its rows: third, distance, fact_age...
    shared_steps: tuple[int, ...] = ()  # the steps up to which it shares its prompt with the probes before and after it


class Job(NamedTuple):
    """One episode or one probe, with all that is needed to play it anywhere."""

    condition: Condition
    world: AnyWorld  # under its own names
    repeat: int
    budget: int  # in steps
    seed: int
    rules: str
    probe: Probe | None = None


@dataclass(frozen=True)
class Plan:
    """The jobs of a run. If it has `probes`, those are asked instead of whole episodes, and `worlds` are theirs."""

    conditions: Sequence[Condition]
    worlds: Sequence[AnyWorld]
    repeats: int = 1
    budget: float | None = None  # a multiple of each world's usual budget
    seed: int = 0
    rules: str = "released"
    probes: Sequence[Probe] = ()
    probe_set: str | None = None  # its hash
    study: str | None = None
    stop_rule: StopRule | None = None
    accept_change: str | None = None  # the user's reason why changed code plays as the stored code did

    def __post_init__(self) -> None:
        if len(envs := sorted({family_of(world.env) for world in self.worlds})) > 1:
            raise InputError(f"a run holds one environment, not {' and '.join(envs)}. Give each a run file of its own.")
        check_limit("episodes", self.__len__(), MAX_EPISODES)  # len() would overflow

    @property
    def env(self) -> str:
        envs = {world.env for world in self.worlds} or {GRID}
        return envs.pop() if len(envs) == 1 else family_of(envs.pop())

    def __len__(self) -> int:
        return len(self.conditions) * len(self.probes or self.worlds) * self.repeats

    def jobs(self) -> Iterator[Job]:
        """Yields the jobs repeat by repeat and world by world, so that a run that stops early is a fair sample."""
        budgets = [] if self.probes else [world.budget(self.budget) for world in self.worlds]
        for repeat in range(self.repeats):
            for probe in self.probes:
                for condition in self.conditions:
                    yield Job(condition, probe.world, repeat, len(probe.script) + 1, self.seed, "released", probe)
            for world, budget in zip(self.worlds, budgets, strict=False):
                for condition in self.conditions:
                    yield Job(condition, world, repeat, budget, self.seed, self.rules)

    def first_repeats(self, repeats: int) -> "Plan":
        return replace(self, repeats=min(repeats, self.repeats))

    def settings(self) -> dict[str, Any]:
        """Returns the settings that all conditions in a run file must share."""
        if self.probes:
            return {"seed": self.seed, "probe_set": self.probe_set}
        env = {} if self.env == GRID else {"env": self.env}
        return {"seed": self.seed, "budget": self.budget, "rules": self.rules, **env}


def chains(jobs: Iterable[Job]) -> list[list[Job]]:
    """Groups the jobs that must be played in order: a condition's probes along one script, which share a prompt."""
    found: dict[object, list[Job]] = {}
    for place, job in enumerate(jobs):
        chained = job.probe and job.probe.shared_steps
        found.setdefault((job.condition, job.world.id, job.repeat) if chained else place, []).append(job)
    return list(found.values())


def spread(worlds: Iterable[Named], seed: int) -> list[Named]:
    """Shuffles worlds into a seeded order that takes one world from each setting in turn."""
    by_setting: dict[str, list[Named]] = {}
    for world in sorted(worlds, key=lambda world: digest([seed, world.id])):
        by_setting.setdefault(setting_name(world.setting), []).append(world)
    return [world for turn in zip_longest(*by_setting.values()) for world in turn if world is not None]


def stop_rule(metric: str | None, margin: float | None, conditions: int, *, probes: bool) -> StopRule | None:
    """Checks the settings of `until_decided`, and returns their rule, or None if there is no metric."""
    if metric is None:
        if margin is not None:
            raise InputError("a margin needs --until-decided METRIC, or --dry-run to plan for a difference that large.")
        return None
    from misstep.analysis.metrics import metric_of

    if not isinstance(metric, str):
        raise InputError(f"until_decided takes the name of one metric, such as 'success', not {metric!r}.")
    if conditions < 2:
        raise InputError("--until-decided needs two things to compare. Name another agent, or two levels of a factor.")
    chosen = metric_of(metric, probes=probes)
    if margin is not None:
        check_margin(margin)
        chosen.check_margin(margin)
    return StopRule(metric, margin)


def check_margin(margin: object) -> None:
    if isinstance(margin, bool) or not isinstance(margin, int | float) or not 0 < margin < float("inf"):
        raise InputError(f"the margin must be a number above 0, not {margin!r}.")
