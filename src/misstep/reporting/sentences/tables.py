"""Lays out results as small tables, and writes the notes that say how they were computed."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from misstep.analysis.clusters import aggregation_of
from misstep.analysis.conditions import show_level
from misstep.analysis.counts import OUTCOMES, CauseCounts, Miss, Refusal
from misstep.analysis.differences import Difference
from misstep.analysis.gate import Check
from misstep.analysis.link import Link
from misstep.analysis.metrics import METRICS
from misstep.analysis.pairing import comparable_groups, same_worlds
from misstep.analysis.summary import Basis, Estimate, basis
from misstep.analysis.table import Rows, Table
from misstep.io.text import listed, quoted
from misstep.reporting.sentences.logs import CAUSE_LABELS, describe_miss
from misstep.reporting.sentences.results import show_names
from misstep.reporting.table import Entry, Measure, ResultTable, title_of

_LONGEST_COMMAND = 70
_OUTCOME_LABELS = {"failed": "failures", "succeeded": "successes", "unknown": "outcome unknown"}


def estimate_table(estimates: Sequence[Estimate], metrics: Iterable[str], whole: Basis) -> ResultTable | None:
    """A row for each group, and a column for each of the metrics that has a value and is not a field of the group."""
    cells = {(tuple(one.group.items()), one.metric): Measure.of(one, whole) for one in estimates}
    measured = {one.metric for one in estimates if one.value is not None and one.metric not in one.group}
    if not (shown := [name for name in metrics if name in measured]):
        return None
    rows: list[list[Entry]] = [
        [*(show_level(level, field) for field, level in group), *(cells[group, name] for name in shown)]
        for group in dict.fromkeys(group for group, _ in cells)
    ]
    fields = list(estimates[0].group)
    if fields and estimates[0].unit == "probe":
        fields[0] += ", on probes"
    return ResultTable([*fields, *map(title_of, shown)], rows, len(fields))


def difference_table(differences: Sequence[Difference], whole: Basis) -> ResultTable:
    """A row for each of the differences on one metric."""
    metric = METRICS[differences[0].metric]
    rows: list[list[Entry]] = [
        [
            *show_names(one),
            Measure(one.metric, one.difference, own_count=whole.own_count(one), is_difference=True),
            metric.show_interval(one.low, one.high, difference=True),
            one.n if one.paired else f"{one.n:,}, unpaired",
            "yes" if one.distinguishable else "no",
            one.n_needed or "",
        ]
        for one in differences
    ]
    return ResultTable([metric.title, "minus", "difference", "95% interval", "n", "differ", "run needed"], rows, left=2)


def fit_table(links: Sequence[Link]) -> ResultTable:
    rows: list[list[Entry]] = [
        [
            link.setting,
            METRICS[link.metric].title,
            len(link.points),
            f"{link.r_squared:.2f} ({link.low:.2f} to {link.high:.2f})",
            "rises" if link.slope > 0 else "falls",
            "" if link.rests_on is None else f"{link.r_squared_without_it:.2f} without {link.rests_on}",
        ]
        for link in links
    ]
    fitted = f"{METRICS[links[0].outcome].title} against log"
    return ResultTable(["setting", fitted, "agents", "R²", "line", "rests on one point"], rows, left=2)


def cause_table(counts: Sequence[CauseCounts], by: str) -> ResultTable:
    """A row for each agent and outcome, and a column for each cause that occurs."""
    groups = [(one, outcome, getattr(one, outcome)) for one in counts for outcome in OUTCOMES if getattr(one, outcome)]
    causes = [cause for cause in CAUSE_LABELS if any(diagnoses[cause] for _, _, diagnoses in groups)]
    rows = [
        [str(one.condition), _OUTCOME_LABELS[outcome], diagnoses.total()]
        + [f"{diagnoses[cause]:,} ({diagnoses[cause] / diagnoses.total():.0%})" for cause in causes]
        for one, outcome, diagnoses in groups
    ]
    return ResultTable([by, "outcome", "episodes", *(CAUSE_LABELS[cause] for cause in causes)], rows, left=2)


def miss_table(misses: Sequence[Miss], most: int, by: str) -> ResultTable:
    """For each agent, the `most` frequent needs that it never found, wrong arguments, and other misses.

    The counts are of episodes. A miss that occurs only in successes is left out.
    """
    shown, leading = [], ("never_found", "wrong_argument")
    for _, group in groupby((miss for miss in misses if miss.failed or miss.unknown), lambda miss: miss.condition):
        own = list(group)
        for kind in (*leading, None):
            shown += [miss for miss in own if (miss.kind if miss.kind in leading else None) == kind][:most]
    outcomes = [*(OUTCOMES[:2] if any(miss.failed or miss.succeeded for miss in shown) else ())]
    outcomes += OUTCOMES[2:] if any(miss.unknown for miss in shown) else ()
    rows: list[list[Entry]] = [
        [str(miss.condition), describe_miss(miss), len(miss.tasks), *(getattr(miss, outcome) for outcome in outcomes)]
        for miss in shown
    ]
    return ResultTable([by, "most frequent misses", "tasks", *(_OUTCOME_LABELS[one] for one in outcomes)], rows, left=2)


def show_command(text: str) -> str:
    return quoted(text if len(text) <= _LONGEST_COMMAND else f"{text[:_LONGEST_COMMAND]}…")


def refusal_table(refusals: Sequence[Refusal], by: str) -> ResultTable:
    rows: list[list[Entry]] = [
        [show_level(one.condition, by), show_command(one.command), one.times, one.episodes, f"{one.share:.0%}"]
        for one in refusals
    ]
    return ResultTable([by, "most refused commands", "times", "episodes", "of its refused commands"], rows, left=2)


def method_note(rows: Rows, aggregate: str = "mean") -> str:
    """States a table's rules and aggregation, and what its intervals are based on."""
    table = Table.of(rows)
    if table.holds_logs:
        return f"95% intervals over {basis(table)}."
    looks = ", widened to hold wherever the run stopped" if table.may_stop_early else ""
    return f"{_method(table, aggregation_of(table, aggregate))} 95% intervals over {basis(table)}{looks}."


def gate_note(table: Table, checks: Iterable[Check]) -> str:
    looks = " Intervals are widened to hold wherever the run stopped." if table.may_stop_early else ""
    return _method(table, listed(dict.fromkeys(check.aggregate for check in checks))) + looks


def _method(table: Table, aggregate: str) -> str:
    return f"Rules: {table.rules or 'not recorded'}. Aggregation: {aggregate}."


def pairing_note(table: Table, by: str = "condition") -> str:
    """Says which worlds a table's rows describe, and on which worlds two rows are compared."""
    unit = table.unit
    if same_worlds(table, by):
        return f"All rows are on the same {unit}s." if len(table.levels(by)) > 1 else ""
    own = f"Each row is on all of its own {unit}s."
    if len(comparable_groups(table, by)) == len(table.levels(by)):
        return f"{own} They have nothing in common, so they are not compared."
    unpaired = " If those are few, the result is marked as unpaired, and uses the settings that both played."
    return f"{own} Two rows are compared on the {unit}s that they share.{unpaired if unit == 'world' else ''}"
