"""Finds which weakness costs an agent its successes, from what it gains with each kind of help on the same worlds."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from misstep.analysis.clusters import aggregation_of
from misstep.analysis.conditions import keys, subject
from misstep.analysis.differences import Difference, difference_of, differences, help_pairs
from misstep.analysis.matching import pair
from misstep.analysis.metrics import METRICS
from misstep.analysis.pairing import shared
from misstep.analysis.results import Result
from misstep.analysis.summary import Estimate, estimate
from misstep.analysis.table import Rows, Table

REFERENCE = "frontier"
SKILL_HELPED = {"explore": "exploration", "exploit": "exploitation"}
_ASSISTS = (*SKILL_HELPED, "both")


@dataclass(frozen=True)
class Help:
    """The success with one assist, its `gain` over no help, and the share of moves that the assistant made."""

    assist: str
    success: Estimate
    gain: Difference
    taken_over: Estimate


@dataclass(frozen=True)
class Bottleneck(Result):
    """What one agent gains from help. `condition` is its unassisted condition, and `name` is that without the assist.

    `bottleneck` is "exploration", "exploitation", "both" (each kind of help raises success, and neither is shown to
    raise it more), or None. `remaining` is the success of `frontier` minus that of the agent with both kinds of help,
    if the rows have both. `helps_differ` says whether one kind of help is shown to gain more than the other.
    """

    condition: Any
    name: str
    unassisted: Estimate
    helps: tuple[Help, ...]
    remaining: Difference | None
    bottleneck: str | None
    helps_differ: bool = field(repr=False)
    sentence: str = ""

    def row(self) -> dict[str, Any]:
        """The fields as a flat dictionary, in which each assist's figures begin with its name."""
        row = {"condition": self.condition, "name": self.name}
        row |= {"bottleneck": self.bottleneck, "success": self.unassisted.value}
        for one in self.helps:
            figures = {"gain": one.gain.difference, "low": one.gain.low, "high": one.gain.high}
            row |= {f"{one.assist}_{name}": value for name, value in figures.items()}
            row[f"{one.assist}_taken_over"] = one.taken_over.value
        if gap := self.remaining:
            row |= {"remaining": gap.difference, "remaining_low": gap.low, "remaining_high": gap.high}
        return row | {"aggregate": self.unassisted.aggregate, "rules": self.unassisted.rules, "sentence": self.sentence}


def bottlenecks(rows: Rows, *, aggregate: str = "mean") -> list[Bottleneck]:
    """Returns a Bottleneck for each agent that finished some worlds both without help and with each of its assists."""
    table = Table.of(rows)
    aggregate = aggregation_of(table, aggregate)
    if set(_ASSISTS).isdisjoint(table.values("assist")):
        return []
    reference = table.where("agent", REFERENCE).where("assist", "none")
    gains = differences(table, metrics="success", pairs=help_pairs(table), aggregate=aggregate)
    corrected = {(one.condition, one.baseline): one for one in gains}
    return [
        _bottleneck(name, assists, reference, corrected, aggregate)
        for name, family in _families(table)
        if "none" in (assists := shared(family, by="assist").levels("assist")) and len(assists) > 1
    ]


def _families(table: Table) -> Iterator[tuple[str, Table]]:
    """Groups the conditions that differ only in the assist, and gives each group a name."""
    found = keys((shared(table) or table).examples())
    families: dict[tuple[Any, ...], list[Any]] = {}
    for name, key in found.items():
        levels = (level for factor, level in key.levels.items() if factor != "assist")
        families.setdefault((key.agent, key.model, *levels), []).append(name)
    for names in families.values():
        family, name = table.where("condition", *names), subject(found[names[0]], found.values(), ["assist"])
        if family.has("run") and len(family.levels()) > len(family.levels("assist")):
            yield from ((f"{run}: {name}", part) for run, part in family.levels("run").items())
        else:
            yield name, family


def _bottleneck(
    name: str, assists: Mapping[str, Table], reference: Table, gains: Mapping[Any, Difference], aggregate: str
) -> Bottleneck:
    def gap(first: Table, second: Table) -> Difference:
        names, metric = (first.values("condition")[0], second.values("condition")[0]), METRICS["success"]
        return gains.get(names) or difference_of(
            names, metric, pair(first, second, metric, aggregate), first, aggregate
        )

    def measure(assist: str, metric: str = "success") -> Estimate:
        return estimate(assists[assist], metric, aggregate=aggregate)

    helps = tuple(
        Help(assist, measure(assist), gap(assists[assist], assists["none"]), measure(assist, "assisted_share"))
        for assist in _ASSISTS
        if assist in assists
    )
    remaining = gap(reference, assists["both"]) if reference and "both" in assists else None
    lead = gap(assists["explore"], assists["exploit"]).direction if assists.keys() >= SKILL_HELPED.keys() else 0
    weak = [SKILL_HELPED[one.assist] for one in helps if one.assist in SKILL_HELPED and one.gain.direction > 0]
    named = ("both", *weak)[lead] if len(weak) == 2 else next(iter(weak), None)
    remaining = remaining if remaining and remaining.n else None
    return Bottleneck(assists["none"].values("condition")[0], name, measure("none"), helps, remaining, named, lead != 0)
