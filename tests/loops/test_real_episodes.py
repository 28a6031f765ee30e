"""The monitor and the hook on public episodes whose outcomes are known."""

import csv
import tarfile
from collections import Counter
from pathlib import Path

import pytest

from misstep.integrations.hook.events import HookState
from misstep.logs.reading import read_logs
from misstep.loops.episode_watch import EpisodeWatch
from misstep.loops.monitor import LoopMonitor

pytestmark = pytest.mark.slow


def test_many_failures_are_flagged_and_hardly_any_success(shared_data):
    counts = Counter(
        (episode.success, EpisodeWatch(episode, LoopMonitor()).watch().first_alarm is not None)
        for episode in read_logs([shared_data / "agent-logs" / "outcomes"])
    )
    assert counts.total() == 1498
    assert counts[False, True] >= 210
    assert counts[True, True] <= 4


def hook_answers(episode):
    """What the hook would have answered if Claude Code's shell had run the commands."""
    conversation = HookState()
    for number, call in enumerate(episode.calls()):
        code, _, output = str(call.result).removeprefix("<returncode>").partition("</returncode>\n")
        output = output.removeprefix("<output>\n").removesuffix("</output>")
        response = output if code == "0" else f"Exit code {code}\n{output}"
        event = {"tool_name": "Bash", "tool_input": {"command": call.arguments}, "tool_response": response}
        batch = {"hook_event_name": "PostToolBatch", "tool_calls": [event | {"tool_use_id": number}]}
        yield conversation.answer(batch, {"stop": True, "memory": 500})


def test_the_hook_stops_no_successful_coding_run(shared_data, tmp_path):
    with tarfile.open(shared_data / "needs" / "swe-runs.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    with (shared_data / "needs" / "swe-outcomes.csv").open() as file:
        resolved = {row["instance_id"] for row in csv.DictReader(file) if row["resolved"] == "True"}
    stopped = [
        any("stopReason" in answer for answer in hook_answers(episode))
        for episode in read_logs([tmp_path])
        if Path(episode.file).parent.name in resolved
    ]
    assert (len(stopped), sum(stopped)) == (197, 0)
