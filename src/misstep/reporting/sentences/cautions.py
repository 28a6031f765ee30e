"""Writes warnings about whatever could make a table of results misleading."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from misstep.analysis.clusters import clusters_of
from misstep.analysis.conditions import keys, own_name, show_level, value_of
from misstep.analysis.contrasts import DROPPED_REASONING, confounds, drops_reasoning, effects
from misstep.analysis.differences import differences
from misstep.analysis.metrics import EPISODE_LAPSES, METRICS, SKILLS, lapses_for
from misstep.analysis.pairing import PLAYERS, changed_between_runs, described, mismatch, shared, without_references
from misstep.analysis.summary import basis, success_bounds
from misstep.analysis.table import Rows, Table, distinct
from misstep.core.logged_episode import UnreadEpisode
from misstep.io.text import count, listed

_EARLY_ENDINGS = ("context_overflow", "output_limit", "abandoned")
_ENDINGS_GAP = 0.10
_UNREADABLE_GAP = 0.05
_NO_LAPSE = 0.005  # an interval that starts below this is printed as starting at 0.00
_FEW_GRAPHS = 7
_MOST_NAMED = 5


def cautions(
    rows: Rows, *, by: str = "condition", metrics: Collection[str] | None = None, aggregate: str = "mean"
) -> list[str]:
    """Lists the warnings for a comparison of the levels of `by`. With `metrics`, only those that concern them."""
    table = Table.of(rows)

    def concerns(*kinds: str) -> bool:
        return metrics is None or any(name in kinds or METRICS[name].kind in kinds for name in metrics)

    found = list(_interrupted(table, aggregate))
    if not table.rows or table.holds_logs:
        changed = [f"The agents cannot be compared: {cause}"] if (cause := changed_between_runs(table)) else []
        return [*found, *changed, *_unknown_outcomes(table, by, aggregate)]
    for check in (_left_out, _confounded, _reasoning, _dropped, _clusters, _endings, _unreadable, _assisted):
        found.extend(check(table, by))
    found.extend(_hidden_by_pooling(table, by, metrics, aggregate))
    found += _unjudged(table, by) if concerns("rate", "lapse", "wasted_share", "wasted_steps") else ()
    found += _no_lapses(table) if concerns(*EPISODE_LAPSES) else ()
    found += _unknown_cost(table, by) if concerns("cost") else ()
    return found


def too_easy(lapses: Iterable[Mapping[str, Any]], *, by: str = "condition") -> list[str]:
    """Warns if any of these `lapse_rows` has a lapse that is below chance, and that cannot be told from 0."""
    names = []
    for row in lapses:
        ends = {skill: (row[f"{skill}_lapse_low"], row[f"{skill}_lapse_high"]) for skill in SKILLS}
        if easy := [skill for skill, (low, high) in ends.items() if low is not None and low < _NO_LAPSE and high < 1]:
            names.append(f"{show_level(row[by], by)} ({', '.join(easy)})")
    advice = (
        f"A lapse can't be told from 0 for {' and '.join(names)}. Single moves may be too easy to rank such agents. "
        "Compare wasted steps in whole episodes, with misstep run, or choose a harder environment with --env, such "
        "as TextWorld or Minigrid."
    )
    return [advice] if names else []


def namesakes(table: Table, groups: list[str]) -> list[str]:
    """Warns if a group pools one agent from several run files, since those are often before and after a change."""
    if "condition" in groups or "run" in groups or not table.has("run"):
        return []
    runs: dict[tuple[Any, ...], set[Any]] = {}
    for row in table.examples(*groups):
        runs.setdefault((row.get("agent"), own_name(row), *map(row.get, groups)), set()).add(row.get("run"))
    names = ", ".join(dict.fromkeys(str(key[0]) for key, pooled in runs.items() if len(pooled) > 1))
    return [f"Pooled over several run files: {names}. To keep the files apart, add --by run."] if names else []


def not_read(unread: Sequence[UnreadEpisode]) -> list[str]:
    if not unread:
        return []
    each = Counter(episode.agent for episode in unread if episode.agent)
    agents = f" ({', '.join(f'{agent}: {number:,}' for agent, number in each.items())})" if each else ""
    return [f"{count(len(unread), 'episode')} could not be read, and no figure includes them{agents}."]


def left_unvaried(agents: list[Any], by: str) -> list[str]:
    """Names the agents that `pairing.varied` left out."""
    return [f"Left out, because they ran only one level of {by}: {', '.join(map(str, agents))}."] if agents else []


def _interrupted(table: Table, aggregate: str) -> Iterator[str]:
    if counts := Counter(value_of(row, "condition") for row in table.interrupted):
        noun = f"{'unread' if table.holds_logs else 'interrupted'} {'probe' if table.holds_probes else 'episode'}"
        each = ", ".join(f"{name}: {number:,}" for name, number in counts.items())
        bounds = [
            f"{low:.1%} or {high:.1%} for {name}"
            for name, (low, high) in success_bounds(table, aggregate=aggregate).items()
            if name in counts
        ]
        counted = f" If they all failed, or all succeeded, success is {listed(bounds)}." if bounds else ""
        number = count(counts.total(), noun)
        remedy = "" if table.holds_logs else " If a run was cut short, repeat its command to resume."
        yield f"Left out of every figure: {number} ({each}).{counted}{remedy}"


def _unknown_outcomes(table: Table, by: str, aggregate: str) -> Iterator[str]:
    """Warns of unknown outcomes. They often belong to failures, so the success of the rest can be too high."""
    bounds = success_bounds(table, by=by, aggregate=aggregate)
    for name, part in table.levels(by).items():
        if 0 < (unknown := int(np.isnan(part.numbers("success")).sum())) < len(part):
            yield (
                f"The success of {show_level(name, by)} leaves out {count(unknown, 'episode')} of unknown outcome. "
                f"If they all failed, or all succeeded, it is {bounds[name][0]:.1%} or {bounds[name][1]:.1%}."
            )


def _left_out(table: Table, by: str) -> Iterator[str]:
    if (kept := distinct(described(table, by=by).units)) < (every := distinct(table.units)):
        yield f"Only {kept:,} of {count(every, table.unit)} were finished by all, and only those are compared."
    if cause := changed_between_runs(table) or mismatch(table, by) or mismatch(table):
        yield f"Not all {table.unit}s can be compared: {cause}"


def _confounded(table: Table, by: str) -> Iterator[str]:
    levels = list(without_references(shared(table) or table).levels(by).values())
    if by == "condition" or len(levels) < 2:
        return
    found = [name for name in confounds(levels, by) if name != DROPPED_REASONING]
    if "agent" in found:
        yield f"The levels of {by} hold different agents, so a difference may be due to the agents and not to {by}."
    if factors := [name for name in found if name != "agent"]:
        yield f"The levels of {by} also differ in {listed(factors)}, so a difference may not be due to {by}."


def _reasoning(table: Table, by: str) -> Iterator[str]:
    """Warns if only some models lost their earlier reasoning. Scripted agents have none, so their count is null."""
    counted = table.take(np.isfinite(table.numbers("reasoning_dropped"))).levels()
    dropping = [name for name, part in counted.items() if drops_reasoning(part)]
    if dropping and (keeping := [name for name in counted if name not in dropping]):
        yield (
            f"Earlier reasoning was dropped from the prompts of {listed(dropping)}, but not from those of "
            f"{listed(keeping)}. A difference between them may be due to that. "
            "To rule it out, run all with --carry-reasoning off."
        )


def _dropped(table: Table, by: str) -> Iterator[str]:
    found = keys(table.examples())
    for setting in sorted({setting for key in found.values() for setting in key.dropped}):
        # Where every condition ran without it, it cannot explain a difference.
        if len(names := [name for name, key in found.items() if setting in key.dropped]) < len(found) or setting == by:
            yield f"The model rejected the setting {setting}, so its default was in force for {listed(names)}."


def _hidden_by_pooling(table: Table, by: str, metrics: Collection[str] | None, aggregate: str) -> Iterator[str]:
    common = described(table, by=by)
    if by in PLAYERS or not common or len(pairs := effects(common, by)) < 2:
        return
    named = {(pair.condition, pair.baseline): pair for pair in pairs}
    chosen = metrics or [*([] if table.holds_probes else [table.outcome]), *lapses_for(table)]
    sides: dict[tuple[str, Any], tuple[list[Any], list[Any]]] = {}
    for one in differences(common, metrics=chosen, pairs=named, asked=named, aggregate=aggregate):
        pair = named[one.condition, one.baseline]
        if one.direction:
            sides.setdefault((one.metric, pair.level), ([], []))[one.direction < 0].append(pair.subject)
    for (metric, level), (raised, lowered) in sides.items():
        if raised and lowered:
            yield (
                f"Pooling hides opposite effects: with {by}={show_level(level, by)}, {METRICS[metric].title} is higher "
                f"for {listed(raised)}, and lower for {listed(lowered)}."
            )


def _clusters(table: Table, by: str) -> Iterator[str]:
    table = described(table, by=by)
    clustered_by, clusters = clusters_of(table)
    if not table.has("graph_id"):
        yield "The rows have no graph_id, so intervals are too narrow if several worlds have the same tasks."
    elif clustered_by != "graph":
        yield f"Every world has the same tasks, so intervals are over {clustered_by}s and say nothing of other tasks."
    elif distinct(clusters) < _FEW_GRAPHS:
        more = "probes" if table.holds_probes else "seeds"
        yield f"With only {basis(table)}, intervals are wide. More {more} narrow them; more repeats do little."


def _reaching(shares: Mapping[Any, float], gap: float, by: str) -> str | None:
    """Lists every level whose share reaches `gap`, and for contrast the lowest of the other levels."""
    ordered = [(show_level(name, by), share) for name, share in sorted(shares.items(), key=lambda one: -one[1])]
    if not (high := [f"{share:.0%} for {name}" for name, share in ordered if round(share, 9) >= gap]):
        return None
    lowest = [name for name, share in ordered[len(high) :] if share == ordered[-1][1]]
    return listed(high) + (f", against {ordered[-1][1]:.0%} for {listed(lowest, 3)}" if lowest else "")


def _endings(table: Table, by: str) -> Iterator[str]:
    shares = {
        name: sum(ending in _EARLY_ENDINGS for ending in part.values("terminated_reason")) / len(part)
        for name, part in table.levels(by).items()
    }
    if spread := _reaching(shares, _ENDINGS_GAP, by):
        if table.holds_probes:
            yield f"Many probes hit a context or output limit: {spread}. They count as errors."
        else:
            yield (
                f"Many episodes hit a limit or were abandoned: {spread}. They count as failures, and an agent "
                "that stops early seems to err less. Compare the lapses instead."
            )


def _unreadable(table: Table, by: str) -> Iterator[str]:
    shares = {}
    for name, part in table.levels(by).items():
        unreadable, replies = METRICS["unreadable_share" if table.holds_probes else "unreadable_rate"].read(part)[:2]
        shares[name] = float(np.nansum(unreadable) / np.nansum(replies)) if np.nansum(replies) else 0.0
    if spread := _reaching(shares, _UNREADABLE_GAP, by):
        yield f"Many replies were unreadable: {spread}. Each is an error, so the reply format affects the figures."


def _assisted(table: Table, by: str) -> Iterator[str]:
    if np.nansum(table.numbers("assisted_steps")):
        yield "Some moves were made by an assistant. They count towards success, and are left out of the error rates."


def _unjudged(table: Table, by: str) -> Iterator[str]:
    each = []
    for name, part in table.levels(by).items():
        unjudged, steps = (int(np.nansum(column)) for column in METRICS["unjudged_share"].read(part)[:2])
        each += [(unjudged / steps, f"{unjudged:,} of {steps:,} for {show_level(name, by)}")] if unjudged else []
    texts = [text for _, text in sorted(each, key=lambda one: -one[0])]
    if len(texts) > _MOST_NAMED:
        texts[_MOST_NAMED - 1 :] = [f"a smaller share for {len(texts) - _MOST_NAMED + 1} others"]
    if texts:
        yield f"Some steps could not be judged, and are left out of the rates and lapses: {listed(texts)}."


def _no_lapses(table: Table) -> Iterator[str]:
    if table.holds_probes or not table.has("chance_union_error_rate"):
        return
    if names := list(table.take(np.isnan(table.numbers("exploration_choices"))).levels()):
        yield f"The rows of {listed(names)} lack the counts for lapses, so no skill is named. Pass the run file itself."


def _unknown_cost(table: Table, by: str) -> Iterator[str]:
    unpriced = np.isnan(table.numbers("cost")) & (table.numbers("calls") > 0)
    if names := [show_level(name, by) for name in table.take(unpriced).levels(by)]:
        yield f"The cost of {', '.join(names)} is unknown: some calls have no price."
