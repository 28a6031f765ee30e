"""Helpers for the tests of run files."""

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


def contents(path):
    """Each episode's row, calls and scenes, by its place."""
    run = misstep.Run(path)
    return {
        (one.row["condition"], one.row["world_id"], one.row["repeat"], one.row.get("probe")): (
            one.row,
            one.calls(),
            getattr(one.world(), "scenes", None),
        )
        for probes in (False, True)
        for one in run.episodes(probes=probes)
    }


def calls_billed(path):
    with misstep.Run(path).opened() as connection:
        return sum(bill.calls for bill in ledger.bills(connection).values())
