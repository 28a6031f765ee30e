"""The rows for each step, and for each need, of an episode that was diagnosed from a log."""

import json
from collections.abc import Iterator

from misstep.core.diagnosis import DiagnosedEpisode
from misstep.core.row import Row

_EPISODE_COLUMNS = ("agent", "condition", "world_id", "repeat", "episode_id", "success", "diagnosis")


def log_step_rows(row: Row, diagnosed: DiagnosedEpisode) -> Iterator[Row]:
    """Calls that were made together share a `turn`. The turn's reply, reasoning and tokens stand with its first."""
    shared = {name: row[name] for name in _EPISODE_COLUMNS}
    needs = row["need_readings"] or ()
    unwanted = {action["step"] for action in row["unwanted_actions"] or ()}
    alarms = {alarm["step"]: alarm["reason"] for alarm in diagnosed.alarms}
    replies = (turn for turn in diagnosed.episode.turns if turn.role == "assistant" or turn.calls)
    calls = ((number, turn, call) for number, turn in enumerate(replies, 1) for call in turn.calls)
    for step, (number, turn, call) in enumerate(calls, 1):
        first = call is turn.calls[0]
        yield {
            **shared,
            "step": step,
            "turn": number,
            "tool": call.tool,
            "arguments": _text(call.arguments),
            "result": _text(call.result) if call.answered else None,
            "failed": call.failed,
            "exit_code": call.exit_code,
            "needs_found": [need["name"] for need in needs if need["found_step"] == step],
            "needs_met": [need["name"] for need in needs if need["met_step"] == step],
            "unwanted": step in unwanted,
            "alarm": alarms.get(step),
            "reply": turn.text if first else None,
            "thinking": turn.reasoning if first else None,
            "tokens": turn.tokens if first else None,
        }


def need_rows(row: Row) -> Iterator[Row]:
    for need in row.get("need_readings") or ():
        miss = need["nearest_miss"] or {}
        yield {
            **{name: row[name] for name in _EPISODE_COLUMNS},
            "need": need["name"],
            **{name: need[name] for name in ("kind", "status", "has_evidence", "found_step", "met_step", "tool")},
            "evidence_not_shown": [one["text"] for one in need["evidence"] if one["step"] is None],
            **{f"nearest_miss_{name}": miss.get(name) for name in ("step", "tool", "failed", "differences")},
        }


def _text(value: object) -> str | None:
    return value if isinstance(value, str | None) else json.dumps(value, ensure_ascii=False)
