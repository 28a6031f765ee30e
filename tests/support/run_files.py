"""Helpers for the tests of run files."""

import json
from pathlib import Path

import misstep
from misstep.store import ledger

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
WORLDS = {"generate": {"task_level": "easier", "exploration_level": "low"}, "seeds": 2}


def mock(server):
    return {"models": "mock", "base_url": server.url, "price": (1, 2)}


def episode_of_scenes(detours, **fields):
    hall, cellar = (
        {"place": "hall", "exits": {"down": "cellar", "out": None}},
        {"place": "cellar", "exits": {"up": "hall"}},
    )
    scenes = [hall, *[cellar | {"action": "down"}, hall | {"action": "up"}] * detours]
    end = {"place": "yard", "action": "out", "achieved": ["leave"], "text": "Fresh air."}
    return {"id": "house", "goal": "leave", "agent": "mine", "note": "kept", "scenes": [*scenes, end], **fields}


def logged_episode(task, refund=10, looks=True, **fields):
    """A scripted support agent's chat. It is to look up an order, and refund 10 on it."""

    def called(number, name, arguments, result):
        call = {"id": f"c{number}", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
        return [
            {"role": "assistant", "content": "Let me see.", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": f"c{number}", "content": result},
        ]

    messages = [{"role": "user", "content": "Refund my lamp."}]
    messages += called(1, "get_orders", {}, "Order AB12: a lamp." if looks else "Try later.")
    messages += called(2, "refund", {"order": "AB12" if looks else "none", "amount": refund}, "Done.")
    messages += [{"role": "assistant", "content": "It is refunded."}]
    return {"task_id": task, "success": looks and refund == 10, "messages": messages, **fields}


def write_lines(path, records):
    """Text is written as it is, and anything else as JSON."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("".join(f"{one if isinstance(one, str) else json.dumps(one)}\n" for one in records))
    return path


def write_references(path, tasks):
    calls = [{"name": "refund", "arguments": {"order": "AB12", "amount": 10}}]
    return write_lines(path, [{"task_id": task, "calls": calls} for task in tasks])


def contents(path):
    """Each episode's row, calls, and scenes or log, by its place."""
    run = misstep.Run(path)
    return {
        (one.row["condition"], one.row["world_id"], one.row["repeat"], one.row.get("probe")): (
            one.row,
            one.calls(),
            one.diagnosed() if one.row["env"] == "logs" else getattr(one.world(), "scenes", None),
        )
        for probes in (False, True)
        for one in run.episodes(probes=probes)
    }


def calls_billed(path):
    with misstep.Run(path).opened() as connection:
        return sum(bill.calls for bill in ledger.bills(connection).values())
