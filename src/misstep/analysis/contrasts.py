"""Chooses the pairs of conditions that answer the user's question, and finds what else differs within each."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from misstep.analysis.conditions import Key, RunName, keys, own_name, show_level, subject, value_of
from misstep.analysis.pairing import PLAYERS, unassisted, without_references
from misstep.analysis.results import Result
from misstep.analysis.table import Rows, Table, cached_on_table
from misstep.core.row import FACTORS
from misstep.errors import InputError, check_choice

DROPPED_REASONING = "whether earlier reasoning was dropped"
# The levels that mean "without this factor", in order of preference. If none occurs, the first level is the control.
_CONTROLS = (None, "none", "base", "all", "move", False)


@dataclass(frozen=True)
class Pair(Result):
    """Two conditions to compare. If the pair tests a `factor`, they have it at `level` and at `baseline_level`.

    If both are conditions of one `agent`, `subject` names it with its other factors. `confounds` is all else that
    differs between the two.
    """

    condition: Any
    baseline: Any
    agent: Any = None
    factor: str | None = None
    level: Any = None
    baseline_level: Any = None
    confounds: tuple[str, ...] = ()
    subject: str | None = None


@cached_on_table
def asked(table: Table, by: str = "condition", baseline: Any = None) -> tuple[str, list[Pair]]:
    """Returns the field whose levels are paired, and the pairs.

    The effect of a factor is tested within each agent. Agents are pooled only if none of them ran two of its levels.
    """
    if by not in PLAYERS and (within := effects(table, by, baseline)):
        return "condition", within
    if by == "condition" and baseline is None and (within := effects(table)):
        return by, within
    levels = table.levels(by)
    if baseline is not None:
        names = [pair for pair in baseline_pairs(table, by, baseline, warn=False) if set(pair) <= levels.keys()]
    else:
        own = unassisted(table) if by != "assist" else table
        rivals = list(without_references(own).levels(by))
        names = [two[::-1] for two in combinations(rivals if len(rivals) > 1 else own.levels(by), 2)]
    if by == "condition":
        found = keys(table.examples())
        return by, [_related(one, other, found, levels) for one, other in names]
    if by in PLAYERS:
        return by, [Pair(*two, confounds=confounds([levels[name] for name in two], by)) for two in names]
    return by, [Pair(*two, None, by, *two, confounds([levels[name] for name in two], by)) for two in names]


def effects(rows: Rows, factor: str | None = None, base: Any = None) -> list[Pair]:
    """Pairs each condition with the same agent's condition that differs only in having a factor at its control level.

    By default, it does so for every factor except the assist. For one named `factor`, it also gives the nearest pairs
    that differ in more, with their `confounds`. `base` names the control level, in place of those in _CONTROLS.
    """
    table = without_references(Table.of(rows))
    if factor != "assist":
        table = unassisted(table)
    extra = [factor] if factor else []
    found, parts = keys(table.examples(*extra), extra), table.levels()
    named = against(base, list(table.levels(factor)), factor) if factor and base is not None else []
    pairs = []
    for agent in dict.fromkeys(key.agent for key in found.values()):
        own = {name: key for name, key in found.items() if key.agent == agent}
        for name in extra or FACTORS:
            levels = list(dict.fromkeys(key.levels[name] for key in own.values()))
            if factor and any(isinstance(level, frozenset) for level in levels):
                return []  # the field varies within a condition, so it is not one of the study's factors
            control = named[0][1] if named else _control(levels)
            controls = {other: key for other, key in own.items() if key.levels[name] == control}
            for condition in [one for one in own if one not in controls]:
                nearest = _nearest(own[condition], controls)
                if nearest is not None and (factor or own[condition].differs_in(own[nearest]) == [name]):
                    pairs.append(_related(condition, nearest, found, parts, name))
    return pairs


def _control(levels: Sequence[Any]) -> Any:
    alike = (level for control in _CONTROLS for level in levels if level == control and type(level) is type(control))
    return next(alike, levels[0])


def _nearest(key: Key, controls: Mapping[Any, Key]) -> Any:
    """Names the control that differs least, preferably in the same run, or gives None if two exact matches tie."""
    distance = {name: (len(key.differs_in(other)), other.run != key.run) for name, other in controls.items()}
    nearest = [name for name in controls if distance[name] == min(distance.values())]
    return nearest[0] if len(nearest) == 1 or (nearest and distance[nearest[0]][0] > 1) else None


def _related(
    condition: Any, baseline: Any, found: Mapping[Any, Key], parts: Mapping[Any, Table], factor: str | None = None
) -> Pair:
    one, other = found[condition], found[baseline]
    if one.agent != other.agent:
        return Pair(condition, baseline)
    differing = one.differs_in(other)
    if factor is None and len(differing) == 1 and differing[0] in one.levels:
        factor = differing[0]
    also = (*(name for name in differing if name != factor), *_reasoning([parts[condition], parts[baseline]], factor))
    if factor is None:
        return Pair(condition, baseline, one.agent, confounds=also)
    name = subject(one, found.values(), without=differing)
    if one.run == other.run and len({key.run for key in found.values() if key.agent == one.agent}) > 1:
        name = f"{one.run}: {name}"
    return Pair(condition, baseline, one.agent, factor, one.levels[factor], other.levels[factor], also, name)


def drops_reasoning(table: Table) -> bool:
    return bool(np.nansum(table.numbers("reasoning_dropped")))


def _reasoning(parts: Iterable[Table], factor: str | None) -> list[str]:
    """Names dropped reasoning as a confound, unless it follows from the factor, as it does from a shorter history."""
    differs = len({drops_reasoning(part) for part in parts}) > 1
    return [DROPPED_REASONING] if differs and factor not in ("history", "reasoning", "carry_reasoning") else []


def confounds(parts: Sequence[Table], by: str) -> tuple[str, ...]:
    """Lists everything that differs between these pooled levels of `by`, apart from `by` itself."""
    groups = [list(keys(part.examples()).values()) for part in parts]
    same_agents = len({frozenset(key.agent for key in group) for group in groups}) == 1

    def differ(factors: Sequence[str]) -> bool:
        # A model's factors do not apply to a scripted agent, so it does not count as differing in them.
        seen = {
            frozenset(
                (key.agent if same_agents else None, *(key.levels[factor] for factor in factors))
                for key in group
                if key.model or any(key.levels[factor] is not None for factor in factors)
            )
            for group in groups
        }
        return len(seen - {frozenset()}) > 1

    others = [factor for factor in FACTORS if factor != by]
    found = [factor for factor in others if differ([factor])]
    if not found and same_agents and differ(others):  # each is balanced by itself, but not in combination
        found = [factor for factor in others if len({key.levels[factor] for group in groups for key in group}) > 1]
    if by not in PLAYERS and not same_agents:
        found.insert(0, "agent")
    elif by not in ("agent", "model") and len({frozenset(key.model for key in group) for group in groups}) > 1:
        found.insert(0, "model")
    return (*found, *_reasoning(parts, by))


def against(baseline: Any, levels: list[Any], field: str = "condition") -> list[tuple[Any, Any]]:
    """Pairs every other level with the baseline. A level that is not text may be named as it is printed."""
    if baseline not in levels:
        shown = {show_level(level, field): level for level in levels}
        spelled = {str(level): level for level in levels} | shown
        if baseline not in spelled:
            check_choice("baseline", baseline, shown)
        baseline = spelled[baseline]
    return [(level, baseline) for level in levels if level != baseline]


def baseline_pairs(table: Table, by: str, baseline: Any, warn: bool = True) -> list[tuple[Any, Any]]:
    """Returns the (level, baseline level) pairs, for a baseline that names a condition, a level or a whole run.

    Levels that have only interrupted rows are included, so that a gate sees them.
    """
    rows = [*table.examples(by), *table.interrupted]
    levels = list(dict.fromkeys(value_of(row, by) for row in rows))
    names_a_run = isinstance(baseline, RunName) or (
        baseline not in levels and any(row.get("run") == baseline for row in rows)
    )
    if not names_a_run or by == "run":
        renamed = {value_of(row, by) for row in rows if by == "condition" and own_name(row) == baseline}
        pairs = against(renamed.pop() if len(renamed) == 1 and baseline not in levels else baseline, levels, by)
    elif by == "condition":
        pairs = _counterparts({value_of(row, by): (row.get("run"), own_name(row)) for row in rows}, baseline, warn)
    else:
        raise InputError(f"the baseline is a run, but the comparison is by {by}. Name a level of {by} as the baseline.")
    if not pairs:
        raise InputError(f"there is nothing to compare with the baseline {baseline!r}. Add another run.")
    return pairs


def _counterparts(conditions: dict[Any, tuple[Any, Any]], baseline_run: str, warn: bool) -> list[tuple[Any, Any]]:
    """Pairs each condition with the one of the same name in the baseline run, or else with that run's only one.

    `conditions` gives the run of each condition, and its name in that run.
    """
    baselines = {name: condition for condition, (run, name) in conditions.items() if run == baseline_run}
    if not baselines:
        raise InputError(f"the baseline run {baseline_run!r} has no rows of the kind that is compared.")
    pairs = []
    for condition, (run, name) in conditions.items():
        if run == baseline_run:
            continue
        if name not in baselines and len(baselines) > 1:
            raise InputError(
                f"the baseline run {baseline_run!r} has no condition {name!r}, but "
                f"{', '.join(map(repr, baselines))}. Name one of those as the baseline, or choose with --only."
            )
        pairs.append((condition, baselines.get(name, next(iter(baselines.values())))))
    unused = [name for name in baselines.values() if all(name != other for _, other in pairs)]
    if warn and pairs and unused:
        logging.getLogger("misstep").warning(
            "Only the baseline run has %s, so nothing is compared with that.", ", ".join(unused)
        )
    return pairs
