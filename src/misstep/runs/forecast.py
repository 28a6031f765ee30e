"""Forecasts how many worlds or probes, calls and dollars it takes to find a difference of a given size."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from misstep.agents.registry import resolve_agent
from misstep.analysis.decisions import TYPICAL_LAPSE, pairs_to_decide, size_needed
from misstep.analysis.metrics import EPISODE_LAPSES, LAPSES, SKILLS
from misstep.analysis.table import Table
from misstep.envs.grid.generation.suites import suite_worlds
from misstep.errors import InputError
from misstep.io.text import count, dollars
from misstep.runs.estimate import Range, RunEstimate, estimate_plan
from misstep.runs.plan import Plan, check_margin, spread
from misstep.runs.probes import probe_plan, probes_available
from misstep.runs.runner import Resources, execute
from misstep.store.identity import Condition
from misstep.store.reader import Run

_PILOT = f"noisy:explore={TYPICAL_LAPSE},exploit={TYPICAL_LAPSE}"
_PILOT_WORLDS, _PILOT_PROBES = 50, 300
_SMALLEST_MARGIN = 0.001


class Way(NamedTuple):
    """One way to look for a difference: a command and a metric.

    `size` counts worlds or probes, and `calls` and `cost` are for all conditions together.
    `limit` is the size to allow a run with `until_decided`, which stops sooner the larger the true difference is.
    `available` is how many the plan's worlds, or the probe set, hold.
    """

    command: str
    metric: str
    unit: str
    size: int
    limit: int
    calls: Range | None  # None without a model
    cost: Range | None  # US dollars; None if a price is unknown
    available: int

    def row(self) -> dict[str, Any]:
        row = self._asdict()
        for name in ("calls", "cost"):
            row[f"{name}_low"], row[f"{name}_high"] = row.pop(name) or (None, None)
        return row


@dataclass(frozen=True, kw_only=True)
class Forecast(RunEstimate):
    """A RunEstimate, with the `ways` to show a difference of `margin` in each of some `comparisons`."""

    margin: float
    comparisons: int
    ways: list[Way]

    def rows(self) -> list[dict[str, Any]]:
        return [*super().rows(), *(way.row() for way in self.ways)]

    def text(self, *, every_prompt: bool = False) -> str:
        from tabulate import tabulate

        cells = [
            {"command": way.command, "metric": way.metric, "needs": _show_size(way.size, way)}
            | ({"calls": str(way.calls), "cost": _show_cost(way.cost)} if way.calls else {})
            | {"--until-decided": f"up to {_show_size(way.limit, way)}"}
            for way in self.ways
        ]
        return (
            f"{super().text(every_prompt=every_prompt)}\n\n"
            f"To show a true difference of {self.margin:g} four times in five, with "
            f"{count(self.comparisons, 'comparison')}, it takes about:\n\n"
            f"{tabulate(cells, headers='keys', disable_numparse=True)}\n\n"
            f"Each difference is in its own metric's units. Sizes are for success near 50% and lapses near "
            f"{TYPICAL_LAPSE}, with errors that do not bunch; a model's may, and then need more. --until-decided "
            f"mostly stops well before its limit.{_shortage(self.ways)}"
        )


def _show_size(size: int, way: Way) -> str:
    return count(size, way.unit) + "*" * (size > way.available)


def _shortage(ways: Sequence[Way]) -> str:
    remedies = dict.fromkeys(
        f"The plan has {count(way.available, way.unit)}, and --seeds makes more."
        if way.unit == "world"
        else f"`{way.command}` has only {count(way.available, way.unit)}."
        for way in ways
        if way.limit > way.available
    )
    return " ".join(["\n* More than there are.", *remedies]) if remedies else ""


def _show_cost(cost: Range | None) -> str:
    return " to ".join(map(dollars, cost)) if cost else "unknown"


def forecast(estimate: RunEstimate, plan: Plan, margin: float) -> RunEstimate:
    """Adds to the estimate what it takes to detect a gap of `margin`, on worlds (the plan's, or `small`) and probes."""
    check_margin(margin)
    if not _SMALLEST_MARGIN <= margin < 1:
        if plan.stop_rule:
            return estimate  # the margin is in the units of that rule's metric, such as steps
        raise InputError(f"to plan for it, a margin must be from {_SMALLEST_MARGIN} to below 1: 0.05 is 5 points.")
    rows = [{"condition": index, "agent": one.label, **one.columns()} for index, one in enumerate(plan.conditions)]
    comparisons = max(1, len(pairs_to_decide(Table(rows))))
    ways = [way for sample in _samples(plan) for way in _ways(sample, margin, comparisons)]
    return Forecast(**vars(estimate), margin=margin, comparisons=comparisons, ways=ways)


class _Sample(NamedTuple):
    """The first part of a command's plan, and the metrics on which that command can compare agents."""

    command: str
    start: Plan
    metrics: Sequence[str]
    available: int


def _samples(plan: Plan) -> Iterator[_Sample]:
    episodes = Plan(plan.conditions, spread(suite_worlds("small"), plan.seed)) if plan.probes else plan
    start = replace(episodes, worlds=episodes.worlds[:_PILOT_WORLDS], repeats=1, stop_rule=None)
    command = "run --suite small" if plan.probes else "run"
    yield _Sample(command, start, ("success", *EPISODE_LAPSES[:2]), len(episodes.worlds))
    if all(one.assist == "none" and one.names is None for one in episodes.conditions):
        yield _Sample("probe", probe_plan(episodes.conditions, _PILOT_PROBES), LAPSES[:2], probes_available())
        for skill in SKILLS[:2]:
            start = probe_plan(episodes.conditions, _PILOT_PROBES, probe_set=2, skill=skill)
            yield _Sample(f"probe --probe-set 2 --skill {skill}", start, [f"{skill}_lapse"], probes_available(2, skill))


def _ways(sample: _Sample, margin: float, comparisons: int) -> Iterator[Way]:
    pilot, units = _pilot(sample.start), len(sample.start.probes or sample.start.worlds)
    models = estimate_plan(sample.start).models
    for metric in sample.metrics:
        if size := size_needed(pilot, metric, margin, comparisons):
            calls = _scaled([model.calls for model in models], size.fixed / units)
            cost = _scaled([model.cost for model in models], size.fixed / units)
            yield Way(sample.command, metric, pilot.unit, *size, calls, cost, sample.available)


def _pilot(sample: Plan) -> Table:
    """A scripted agent's rows, which show how many choices these worlds or probes offer."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "pilot.db")
        execute(replace(sample, conditions=[Condition(_PILOT, resolve_agent(_PILOT))]), path, Resources())
        return Table.of(Run(path).probe_rows() if sample.probes else Run(path).rows())


def _scaled(parts: Sequence[Range | None], times: float) -> Range | None:
    known = [part for part in parts if part]
    return Range(*(times * sum(end) for end in zip(*known, strict=True))) if len(parts) == len(known) > 0 else None
