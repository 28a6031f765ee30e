"""Names the file for the answers to probes, and sums up the answers that one plan asked for."""

import json
import re
from collections import Counter

from misstep.core.endings import CONTEXT_OVERFLOW, INTERRUPTED, OUTPUT_LIMIT
from misstep.core.row import Row
from misstep.io.json_text import digest
from misstep.models.calls import Model
from misstep.runs.plan import Plan
from misstep.store import identity
from misstep.store.identity import Condition
from misstep.store.reader import Run

_USAGE = ("calls", "input_tokens", "output_tokens", "cost")


def lapses_by_condition(run: Run, plan: Plan, stopped_early: bool) -> list[Row]:
    """A row for each condition, over the probes that all answered or, after an early stop, over its own."""
    from misstep.analysis.metrics import LAPSES
    from misstep.analysis.summary import lapse_rows

    asked = _asked_rows(run, plan)
    answered = [{_place(row) for row in rows if row["terminated_reason"] != INTERRUPTED} for rows in asked.values()]
    common = set.intersection(*filter(None, answered)) if any(answered) else set()
    unmeasured = {f"{lapse}{end}": None for lapse in LAPSES for end in ("", "_low", "_high")}
    results = []
    for (condition, rows), own in zip(asked.items(), answered, strict=True):
        counted = [row for row in rows if _place(row) in (own if stopped_early else common)] if own else []
        endings = Counter(row["terminated_reason"] for row in counted)
        factors = {name: level for name, level in condition.columns().items() if name not in ("names", "assist")}
        results.append(
            {"agent": condition.label, "condition": rows[0]["condition"] if rows else condition.label}
            | {"probes": 0, "answers": len(counted), **unmeasured}
            | (lapse_rows(counted)[0] if counted else {})
            | {"probes": len({row["probe"] for row in counted})}
            | {name: sum(row[name] for row in counted) for name in ("invalid", "unreadable")}
            | {ending: endings[ending] for ending in (CONTEXT_OVERFLOW, OUTPUT_LIMIT)}
            | {"unfinished": 0 if stopped_early else len(plan.probes) * plan.repeats - len(own)}
            | {name: _total(rows, name) for name in _USAGE}
            | {name: rows[0][name] if rows else level for name, level in factors.items()}
            | {"probe_set": plan.probe_set}
        )
    return results


def _asked_rows(run: Run, plan: Plan) -> dict[Condition, list[Row]]:
    """The rows that the plan asked for. The file may also hold other agents, other probes and further repeats."""
    by_name: dict[str, list[Row]] = {}
    stored = {}
    numbers = {probe.number for probe in plan.probes}
    for episode in run.episodes(probes=True):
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


def default_file(plan: Plan) -> str | None:
    """A file name made from the models, their servers and the settings, so that the same command resumes."""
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
