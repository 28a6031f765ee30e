"""Finds the worlds, or probes, that conditions can fairly be compared on."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from misstep.analysis.conditions import value_of
from misstep.analysis.curves import budget_multiplier
from misstep.analysis.table import Codes, Table, cached_on_table, distinct
from misstep.core.diagnosis import DiagnosisColumns
from misstep.core.row import MEASURED
from misstep.errors import InputError

# The fields that say who played. The other fields say how, or in which world.
PLAYERS = ("condition", "agent", "model", "run")
Mask = NDArray[np.bool_]
_LEAST_SHARED = 0.5  # of the worlds of the condition that has fewer; with less, pairing would discard most episodes
_RESULTS = {*MEASURED, *DiagnosisColumns.__annotations__}


@cached_on_table
def shared(table: Table, *, by: str = "condition") -> Table:
    """The rows of the worlds that every level of `by` finished, with the same content and budget. There may be none."""
    return _on_worlds_of(table, list(table.levels(by).values()))


def _on_worlds_of(table: Table, parts: list[Table]) -> Table:
    kept = np.ones(len(table), dtype=bool)
    for part in parts:
        kept &= np.isin(table.units, part.units)
    return table.keep(kept)


def same_worlds(table: Table, by: str = "condition") -> bool:
    return len(shared(table, by=by)) == len(table)


@cached_on_table
def described(table: Table, *, by: str = "condition") -> Table:
    """Selects the rows from which each level of `by` is described. Usually, that is all of its finished episodes.

    There are two exceptions. The episodes that break off are often the hard ones, so an interrupted run is cut to the
    worlds that its unfinished conditions did finish. And where a factor's levels are pooled over conditions, those
    are cut to the worlds that they all share, so that each level holds the same mix of agents.
    """
    if len(table.levels(by)) < len(table.levels()) and (by not in PLAYERS or table.may_stop_early):
        return shared(table) or table
    if table.holds_logs or not was_cut_short(table):
        return table
    unfinished = {value_of(row, "condition") for row in table.interrupted}
    cut = _on_worlds_of(table, [part for name, part in table.levels().items() if name in unfinished])
    return cut if len(cut.levels()) == len(table.levels()) else table


@cached_on_table
def was_cut_short(table: Table) -> bool:
    """Whether some episodes are interrupted, and the conditions were given the same worlds, or a part of them."""
    if not table.interrupted:
        return False
    planned: dict[Any, set[Any]] = {}
    for row in (*table.rows, *table.interrupted):
        planned.setdefault(value_of(row, "condition"), set()).add((row.get("world_id"), row.get("probe")))
    return all(fewer <= more for fewer, more in pairwise(sorted(planned.values(), key=len)))


@cached_on_table
def shared_rows(first: Table, second: Table) -> tuple[Table, Mask]:
    """The rows of the worlds that both tables played, and a mask that marks the rows of the first table."""
    both = first.join(second)
    is_first = np.arange(len(both)) < len(first)
    common = on_both_sides(both.units, is_first, ~is_first)
    return both.keep(common), is_first[common]


def on_both_sides(groups: Codes, first: Mask, second: Mask) -> Mask:
    """A mask of the rows whose group has a row under each of two masks."""
    return np.asarray((np.bincount(groups, first) * np.bincount(groups, second))[groups] > 0)


@cached_on_table
def unpaired_rows(first: Table, second: Table) -> tuple[Table, Mask]:
    """Like `shared_rows`, for the settings that both played. It is empty if they share enough worlds to be paired."""
    both = first.join(second)
    is_first = np.arange(len(both)) < len(first)
    settings = both.codes("env", "setting")
    common = on_both_sides(settings, is_first, ~is_first)
    fewer = min(distinct(both.units[common & side]) for side in (is_first, ~is_first))
    enough = distinct(shared_rows(first, second)[0].units) >= _LEAST_SHARED * fewer
    # Logs and probes have no settings to draw worlds from: other tasks are simply another test.
    if enough or both.holds_logs or both.holds_probes or mismatch(both):
        common[:] = False
    for setting in np.unique(settings[common]):
        inside = settings == setting
        one, other, together = (_one_budget_rule(both.take(inside & side)) for side in (is_first, ~is_first, True))
        if one and other and not together:
            common &= ~inside
    return both.take(common), is_first[common]


def _one_budget_rule(table: Table) -> bool:
    """Whether every budget is the same, or the same multiple of its world's size."""
    return distinct(table.codes("budget")) == 1 or budget_multiplier(table) is not None


def _comparable(first: Table, second: Table) -> bool:
    return bool(shared_rows(first, second)[0] or unpaired_rows(first, second)[0])


@cached_on_table
def comparable_groups(table: Table, by: str) -> list[list[Any]]:
    """Splits the levels of `by` into groups that cannot be compared with each other, such as two environments."""
    levels = table.levels(by)
    groups: list[set[Any]] = []
    for name, part in levels.items():
        linked = [group for group in groups if any(_comparable(part, levels[other]) for other in group)]
        groups = [*(group for group in groups if group not in linked), {name}.union(*linked)]
    return [[name for name in levels if name in group] for group in groups]


@cached_on_table
def changed_between_runs(table: Table) -> str | None:
    """Returns an error message if a task's references, or the code of a user's environment, differ between runs."""
    references: dict[object, dict[object, set[str]]] = {}  # by task and condition
    for row in (row for row in table.rows if isinstance(row.get("reference_id"), str) and row["reference_id"]):
        references.setdefault(row["world_id"], {}).setdefault(row.get("condition"), set()).add(row["reference_id"])
    for task, held in references.items():
        if not set.intersection(*held.values()):
            return (
                f"these runs were scored against different references, as on the task {task!r}. "
                "Score them again with the same --references, --read-only and --changing. "
                "With --references successes, score all of the logs in one command."
            )
    codes = {(row.get("env"), row["env_code"]) for row in table.rows if row.get("env_code")}
    if len(codes) == len(dict(codes)):
        return None
    return (
        "the environment's code differs between these runs. Play both with the same code, or, if it behaves the "
        "same, repeat the older run's command with --accept-change REASON."
    )


def check_pairable(table: Table, by: str) -> None:
    """Raises InputError if levels that were meant to be paired cannot be, and says why."""
    if cause := changed_between_runs(table):
        raise InputError(cause)
    levels = table.levels(by)
    if len(levels) < 2 or distinct(table.units) < sum(distinct(part.units) for part in levels.values()):
        return
    cause = mismatch(table, by)
    if not cause and by in PLAYERS and was_cut_short(table):
        cause = "some were interrupted. Repeat the run's command to resume it."
    if cause:
        raise InputError(f"no {table.unit} was finished by any two of {', '.join(map(repr, levels))}: {cause}")


def varied(table: Table, by: str) -> tuple[Table, list[Any]]:
    """Leaves out the agents that ran one level of a factor while others ran several, and returns their names too.

    A study's reference agent would otherwise be averaged into that one level.
    """
    if by in PLAYERS or not table.has("agent"):
        return table, []
    levels: dict[Any, set[Any]] = {}
    for row in (*table.rows, *table.interrupted):
        levels.setdefault(row.get("agent"), set()).add(row.get(by))
    fixed = [agent for agent, own in levels.items() if len(own) == 1]
    if len(fixed) == len(levels):
        fixed = list(dict.fromkeys(row.get("agent") for row in table.examples() if row.get("reference")))
    if len(fixed) in (0, len(levels)):
        return table, []
    rows = (row for row in (*table.rows, *table.interrupted) if row.get("agent") not in fixed)
    return Table.of(rows, table.outcome), fixed


@cached_on_table
def unassisted(table: Table) -> Table:
    """Leaves out the assisted episodes, unless there are no others."""
    return table.keep(np.array([assist == "none" for assist in table.values("assist")], dtype=bool)) or table


@cached_on_table
def without_references(table: Table) -> Table:
    """Leaves out a study's reference agents, unless there are no others."""
    return table.keep(table.numbers("reference") != 1) or table


def roles(table: Table, fields: list[str]) -> tuple[list[str], str]:
    """From the fields of `--by`, chooses those that group the summary, and the one whose levels are compared."""
    table.check_fields(fields)

    def fixed_within(key: str, name: str) -> bool:
        return distinct(table.codes(key, name)) == distinct(table.codes(key))

    # A field that says how an episode went is not a factor, so it only splits the summary.
    given = [name for name in fields if name not in _RESULTS and name != table.outcome]
    factors = [name for name in given if fixed_within("condition", name) or not fixed_within("world_id", name)]
    return fields if factors else ["condition", *fields], factors[0] if len(factors) == 1 else "condition"


def mismatch(table: Table, by: str = "condition") -> str | None:
    """Returns an error message if a world of one name was not the same problem for every level of `by`."""
    if table.holds_probes:
        if distinct(table.codes("probe_set")) > 1:
            return "the probes come from different probe sets. Probe every agent with the same set."
        return None
    for field, cause, fix in (
        ("budget", "has different budgets ({})", "Rates depend on the budget, so run all with the same --budget."),
        ("world_hash", "is not the same world in every run", "Run all on the same worlds."),
    ):
        if distinct(table.codes("env", "world_id", field)) == distinct(table.codes("env", "world_id")):
            continue
        for group, part in table.split(*(name for name in ("env", "world_id") if table.has(name))):
            seen = {frozenset(level.values(field)) for level in part.levels(by).values()}
            if len(seen) > 1:
                values = " and ".join(map(str, dict.fromkeys(part.values(field))))
                return f"world {group['world_id']!r} {cause.format(values)}. {fix}"
    return None
