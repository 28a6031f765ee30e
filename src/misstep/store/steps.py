"""Makes the rows for each step of a stored episode, and for each need of a diagnosed log."""

import json
from collections.abc import Iterator, Sequence

from misstep.core.diagnosis import DiagnosedEpisode
from misstep.core.protocols import AnyWorld
from misstep.core.row import FACTORS, Row
from misstep.envs.adapters import GRID
from misstep.envs.grid.grid import LETTER_OF_MOVE
from misstep.store.calls import ASKED, MOVE, Call, reply_columns
from misstep.store.episodes import Playback, Step

_EPISODE_COLUMNS = ("agent", "condition", "world_id", "repeat", "setting", "model", *FACTORS, "rules")
_LOG_COLUMNS = ("agent", "condition", "world_id", "repeat", "episode_id", "success", "diagnosis")


def step_rows(row: Row, world: AnyWorld, calls: Sequence[Call]) -> Iterator[Row]:
    shared = {name: row[name] for name in _EPISODE_COLUMNS}
    calls_by_step: dict[int, list[Call]] = {}
    for call in calls:
        calls_by_step.setdefault(call.step, []).append(call)
    whole = Playback.of(row, world)  # a stretch's waste is known only at its end
    whole.scores(row["terminated_reason"])
    wasted = whole.wasted()
    for step in Playback.of(row, world).steps():
        verdict = step.verdict
        yield {
            **shared,
            **verdict.columns(),
            "move": step.move,
            "mover": step.mover,
            **(_grid_columns if world.env == GRID else _scene_columns)(step),
            "wasted": wasted.get(verdict.step, 0),
            **_call_columns(calls_by_step.get(verdict.step, [])),
        }


def _grid_columns(step: Step) -> Row:
    observation = step.observation
    return {
        "targets": [list(cell) for cell in step.verdict.targets],
        "x": observation.position[0],
        "y": observation.position[1],
        "discovered": observation.discovered and observation.discovered.name,
        "achieved": observation.achieved and observation.achieved.name,
        "sound_moves": "".join(LETTER_OF_MOVE[move] for move in step.sound_moves),
    }


def _scene_columns(step: Step) -> Row:
    scene = step.observation
    return {
        "targets": sorted(map(str, step.verdict.targets)),
        "place": scene.place,
        "text": scene.text,
        "achieved": list(scene.achieved),
        "sound_moves": step.sound_moves,
    }


def _call_columns(calls: Sequence[Call]) -> Row:
    reply = next((call.answer for call in reversed(calls) if call.purpose in (MOVE, ASKED)), None)
    columns = reply_columns(reply)
    for name in ("input_tokens", "output_tokens", "cached_tokens", "cost"):
        amounts = [getattr(call.answer, name) for call in calls if call.answer.raw]
        columns[name] = sum(amounts) if amounts and None not in amounts else None
    return columns


def log_step_rows(row: Row, diagnosed: DiagnosedEpisode) -> Iterator[Row]:
    """Yields a row for each tool call. Calls made together share a `turn`, whose reply and tokens go on the first."""
    shared = {name: row[name] for name in _LOG_COLUMNS}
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
            **{name: row[name] for name in _LOG_COLUMNS},
            "need": need["name"],
            **{name: need[name] for name in ("kind", "status", "has_evidence", "found_step", "met_step", "tool")},
            "evidence_not_shown": [one["text"] for one in need["evidence"] if one["step"] is None],
            **{f"nearest_miss_{name}": miss.get(name) for name in ("step", "tool", "failed", "differences")},
        }


def _text(value: object) -> str | None:
    return value if isinstance(value, str | None) else json.dumps(value, ensure_ascii=False)
