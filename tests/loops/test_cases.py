"""Chats after public bug reports, given to the monitor as an agent's loop would give them."""

import json
from pathlib import Path

import pytest

from misstep.loops.monitor import LoopMonitor

CASES = Path(__file__).with_name("cases")
FIRST_ALARMS = {
    "fine-polling-sleep": None,
    "fine-shell-error-none": None,
    "loop-click-refs": (7, "cycle"),
    "loop-commentary-argument": (4, "cycle"),
    "loop-ed-word-is-ack": (4, "same_result"),
    "loop-monologue-after-tool": (1, "same_message"),
    "loop-noop-edits": (4, "no_change"),
    "loop-random-wrapper-id": (4, "cycle"),
    "loop-shell-pgid": (4, "cycle"),
    "loop-shifted-rereads": (9, "reread"),
    "loop-syntax-error-moves": (4, "same_failure"),
}


def readings_of(messages):
    monitor, function = LoopMonitor(), None
    for message in messages:
        if message["role"] == "user":
            monitor.user_turn(message["content"])
        elif message["role"] == "tool":
            yield monitor.step(function["arguments"], message["content"], tool=function["name"])
        elif "tool_calls" in message:
            function = message["tool_calls"][0]["function"]
        else:
            yield monitor.message(message["content"])


@pytest.mark.parametrize("path", sorted(CASES.iterdir()), ids=lambda path: path.stem)
def test_first_alarm(path):
    readings = readings_of(json.loads(path.read_text("utf-8"))["messages"])
    live = next(((reading.step, reading.reason) for reading in readings if reading.looping), None)
    assert live == FIRST_ALARMS[path.stem]
