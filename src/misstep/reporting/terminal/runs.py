"""What a run file holds, as text for a terminal, and the layout that the texts of all episodes share."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from textwrap import indent
from typing import Any

from tabulate import tabulate

from misstep.core.endings import INTERRUPTED
from misstep.envs.adapters import GRID
from misstep.io.text import count, dollars
from misstep.store import ledger
from misstep.store.reader import Run, StoredEpisode
from misstep.store.rows import StoredCondition, read_conditions, rule_note
from misstep.store.schema import NOT_A_PROBE

_PLAYED = f"""
SELECT condition, CASE WHEN ending = '{INTERRUPTED}' THEN 'unfinished' WHEN probe = {NOT_A_PROBE} THEN 'episodes'
ELSE 'probes' END AS kind, count(*), count(DISTINCT world) FROM episodes GROUP BY condition, kind
"""


def contents_text(run: Run) -> str:
    """The run's settings, and each condition with its numbers of episodes, calls and tokens, and its cost."""
    played: dict[int, Counter[str]] = defaultdict(Counter)
    with run.opened() as connection:
        connection.execute("BEGIN")
        conditions, bills = read_conditions(connection), ledger.bills(connection)
        for key, kind, number, worlds in connection.execute(_PLAYED):
            played[key].update({kind: number, "worlds": worlds * (kind == "episodes")})
        [(worlds,)] = connection.execute("SELECT count(*) FROM worlds")
        commands = connection.execute("SELECT started, details FROM invocations ORDER BY started").fetchall()
    settings = ", ".join(
        f"{name} {value}" for name, value in {"env": GRID, **run.settings}.items() if value is not None
    )
    lines = [f"{run.path}: {count(len(conditions), 'condition')}, {count(worlds, 'world')}; {settings}."]
    if commands:
        releases = dict.fromkeys(json.loads(details)["misstep"] for _, details in commands)
        days = " to ".join(dict.fromkeys(started[:10] for started, _ in (commands[0], commands[-1])))
        lines.append(
            f"Format {run.format}. {count(len(commands), 'command')} of misstep {', '.join(releases)}, {days}."
        )
    rows = [_condition_cells(one, played[key], bills.get(key)) for key, one in conditions.items()]
    lines += ["", text_table(rows, left=2), ""]
    if apart := sum(bill.apart for bill in bills.values()):
        lines.append(f"Among the calls: {apart:,} that were paid for and are part of no episode.")
    for one in conditions.values():
        rules = filter(None, (one.notes.get(rule_note(probes=probes)) for probes in (False, True)))
        lines += [f"{one.name} could stop early on {rule['metric']}." for rule in rules]
    lines += [
        f"{change['condition']} went on after a change to {change['code']}: {change['reason']!r}."
        for change in run.accepted_changes()
    ]
    return "\n".join(lines)


def _condition_cells(one: StoredCondition, played: Counter[str], bill: ledger.Bill | None) -> dict[str, Any]:
    player = next((one.identity[name] for name in ("model", "agent", "played through") if name in one.identity), "")
    cells = {"condition": one.name, "player": player}
    cells |= {
        name: f"{played[name]:,}" if played[name] else None for name in ("episodes", "worlds", "probes", "unfinished")
    }
    return cells | {
        "calls": bill and f"{bill.calls:,}",
        "tokens": bill and ("unknown" if bill.tokens is None else f"{bill.tokens:,}"),
        "cost": bill and ("unknown" if bill.cost is None else dollars(bill.cost)),
    }


def episode_cells(number: int, episode: StoredEpisode) -> dict[str, Any]:
    """The episode's row in the list of a run file's episodes."""
    row = episode.row
    cells = {"number": number, "condition": row["condition"], "world": row["world_id"]}
    cells |= {"ending": row["terminated_reason"], "probe": row.get("probe"), "repeat": row["repeat"]}
    return cells | {"steps": len(episode.movers), "errors": row.get("union_errors", row.get("error"))}


def text_table(rows: Sequence[dict[str, Any]], left: int) -> str:
    """The rows as a table whose first `left` columns are aligned left. An empty column is left out."""
    if not rows:
        return "Nothing has been played."
    names = [name for name in rows[0] if any(row[name] is not None for row in rows)]
    aligned = ["left" if place < left else "right" for place in range(len(names))]
    cells = [[row[name] for name in names] for row in rows]
    return tabulate(cells, names, missingval="-", disable_numparse=True, colalign=aligned)


def quoted_lines(text: str) -> str:
    """Starts every line with a bar, so that a reply or a result cannot be mistaken for misstep's own words."""
    return indent(text, "  | ", lambda _: True)
