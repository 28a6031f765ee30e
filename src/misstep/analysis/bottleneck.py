"""Which weakness costs the successes: what each kind of help buys on the same worlds."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from misstep.analysis.answers import direction
from misstep.analysis.clusters import aggregation_of
from misstep.analysis.conditions import keys, subject
from misstep.analysis.differences import Difference, describe, differences, help_pairs, show_gap
from misstep.analysis.matching import pair
from misstep.analysis.metrics import METRICS
from misstep.analysis.pairing import shared
from misstep.analysis.summary import Estimate, estimate
from misstep.analysis.table import Rows, Table

REFERENCE = "frontier"
_WEAKNESSES = {"explore": "exploration", "exploit": "exploitation"}
_HELP = {"explore": "Help with exploring", "exploit": "Help with exploiting", "both": "Help with both"}
_SUCCESS = METRICS["success"]


@dataclass(frozen=True)
class Help:
    """One assist: the success with it, the `gain` over no help, and the share of moves that were taken over."""

    assist: str
    success: Estimate
    gain: Difference
    taken_over: Estimate


@dataclass(frozen=True)
class Bottleneck:
    """One agent's assisted runs. `condition` is that of its unassisted episodes, and `name` leaves out the assist.

    `bottleneck` is "exploration", "exploitation", "both" (each buys success, and neither is shown to buy more), or
    None. `remaining` is `frontier` minus the agent with both kinds of help, which is the cost of case 4; it is None
    unless the rows have both.
    """

    condition: Any
    unassisted: Estimate
    helps: tuple[Help, ...]
    remaining: Difference | None
    bottleneck: str | None
    sentence: str
    name: str

    def row(self) -> dict[str, Any]:
        """Flat, with each assist's figures under its name."""
        row = {"condition": self.condition, "name": self.name}
        row |= {"bottleneck": self.bottleneck, "success": self.unassisted.value}
        for one in self.helps:
            figures = {"gain": one.gain.difference, "low": one.gain.low, "high": one.gain.high}
            row |= {f"{one.assist}_{name}": value for name, value in figures.items()}
            row[f"{one.assist}_taken_over"] = one.taken_over.value
        if gap := self.remaining:
            row |= {"remaining": gap.difference, "remaining_low": gap.low, "remaining_high": gap.high}
        return row | {"aggregate": self.unassisted.aggregate, "rules": self.unassisted.rules, "sentence": self.sentence}

    def rows(self) -> list[dict[str, Any]]:
        """A flat row for each assist."""
        return [
            {
                "condition": self.name,
                "assist": one.assist,
                "unassisted_success": self.unassisted.value,
                "success": one.success.value,
                "gain": one.gain.difference,
                "low": one.gain.low,
                "high": one.gain.high,
                "taken_over": one.taken_over.value,
                "n": one.gain.n,
                "bottleneck": self.bottleneck,
                "aggregate": one.gain.aggregate,
                "rules": one.gain.rules,
            }
            for one in self.helps
        ]


def bottlenecks(rows: Rows, *, aggregate: str = "mean") -> list[Bottleneck]:
    """One for each agent that finished some worlds both unassisted and with each assist that it ran."""
    table = Table.of(rows)
    aggregate = aggregation_of(table, aggregate)
    if not _HELP.keys() & set(table.values("assist")):
        return []
    reference = table.where("agent", REFERENCE).where("assist", "none")
    gains = differences(table, metrics="success", pairs=help_pairs(table), aggregate=aggregate)
    corrected = {(one.condition, one.baseline): one for one in gains}
    found = []
    for name, family in _families(table):
        arms = shared(family, by="assist").levels("assist")
        if "none" in arms and len(arms) > 1:
            found.append(_analyse(name, arms, reference, corrected, aggregate))
    return found


def _families(table: Table) -> Iterator[tuple[str, Table]]:
    """Conditions that differ in the assist alone, with a name for them all."""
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


def _gap(first: Table, second: Table, aggregate: str) -> Difference:
    names = next(iter(first.levels())), next(iter(second.levels()))
    return describe(names, _SUCCESS, pair(first, second, _SUCCESS, aggregate), first, aggregate)


def _analyse(
    name: str, arms: Mapping[str, Table], reference: Table, gains: Mapping[Any, Difference], aggregate: str
) -> Bottleneck:
    def gain(assist: str) -> Difference:
        names = tuple(next(iter(arms[arm].levels())) for arm in (assist, "none"))
        return gains.get(names) or _gap(arms[assist], arms["none"], aggregate)

    helps = tuple(
        Help(
            assist,
            estimate(arms[assist], "success", aggregate=aggregate),
            gain(assist),
            estimate(arms[assist], "assisted_share", aggregate=aggregate),
        )
        for assist in _HELP
        if assist in arms
    )
    remaining = _gap(reference, arms["both"], aggregate) if reference and "both" in arms else None
    if remaining and not remaining.n:
        remaining = None
    buying = [one.assist for one in helps if one.assist in _WEAKNESSES and direction(one.gain) > 0]
    named = _WEAKNESSES[buying[0]] if buying else None
    lead = _gap(arms["explore"], arms["exploit"], aggregate) if arms.keys() >= _WEAKNESSES.keys() else None
    if lead and len(buying) == 2:
        named = _WEAKNESSES["explore" if (lead.difference or 0) > 0 else "exploit"] if lead.distinguishable else "both"
    condition = next(iter(arms["none"].levels()))
    unassisted = estimate(arms["none"], "success", aggregate=aggregate)
    untried = [weakness for assist, weakness in _WEAKNESSES.items() if assist not in arms]
    verdict = _verdict(name, named, untried, leads=bool(lead and lead.distinguishable))
    sentences = [verdict, f"Unassisted, its success is {_SUCCESS.show(unassisted.value)}."]
    for one in helps:
        bought = show_gap(_SUCCESS, one.gain.difference, one.gain.low, one.gain.high)
        taken = f", and takes over {one.taken_over.value:.0%} of the moves" if one.taken_over.value is not None else ""
        sentences.append(f"{_HELP[one.assist]} changes it by {bought}{taken}.")
    if remaining:
        gap = show_gap(_SUCCESS, remaining.difference, remaining.low, remaining.high)
        sentences.append(
            f"No help is given when the agent could either explore or do a ready task, and {REFERENCE}'s lead over "
            f"help with both is {gap}."
        )
    return Bottleneck(condition, unassisted, helps, remaining, named, " ".join(sentences), name)


def _verdict(condition: str, named: str | None, untried: list[str], *, leads: bool) -> str:
    if named is None:
        return f"The data name no bottleneck for {condition}."
    if named == "both":
        return (
            f"Exploration and exploitation both cost {condition} successes, and the data cannot say which costs more."
        )
    if untried:
        return f"{named.capitalize()} costs {condition} successes; help with {untried[0]} was not tried."
    if not leads:
        return (
            f"{named.capitalize()} costs {condition} successes, and the data cannot say whether the other costs less."
        )
    return f"The bottleneck of {condition} is {named}."
