"""A run that is killed, interrupted or out of disk ends with the rows of one that was left alone."""

import asyncio
import random
import resource
import signal
import subprocess
import sys
import threading

import pytest

from misstep.store.reader import Run
from tests.support.fake_models import erratic
from tests.support.model_servers import ChatServer, seeded_faults

CONCURRENCY = 3
HARNESS = """
class Diary:
    def __init__(self):
        self.entries = []

    def summary(self, history, ask):
        if len(history) % 3 == 0:
            self.entries.append(ask(f"Entry {len(self.entries)} at {history.latest.position}: {self.entries[-1:]}"))
        return " ".join(self.entries)
"""


def arguments(server, out):
    return [
        *("run", "--model", "fake", "--base-url", server.url, "--price", "1,2", "--out", str(out)),
        *("--suite", "small", "--limit", "2", "--budget", "0.7", "--concurrency", str(CONCURRENCY)),
        *("--memory", "summary", "a_harness:Diary", "--assist", "none", "exploit"),
    ]


def start(server, out, **options):
    command = [sys.executable, "-m", "misstep", *arguments(server, out)]
    return subprocess.Popen(
        command, cwd=out.parent, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options
    )


def contents(out):
    return list(Run(out).rows()), list(Run(out).step_rows())


@pytest.fixture
def undisturbed(cli, tmp_path, write_harness):
    """The rows of a run that was left alone, and the calls that it took."""
    write_harness(HARNESS)
    with ChatServer(erratic) as server:
        assert cli(*arguments(server, tmp_path / "calm.db")).code == 0
    return contents(tmp_path / "calm.db"), server.answered


class Tripwire:
    """A model that does something to its caller at a given call, just before it answers."""

    def __init__(self):
        self._lock = threading.Lock()
        self.set(0, None)

    def set(self, calls, action):
        self._left, self._action = calls, action

    def __call__(self, messages):
        with self._lock:
            self._left -= 1
            if self._left == 0:
                self._action()
        return erratic(messages)


@pytest.mark.slow
def test_faults_and_repeated_kills_change_no_row(cli, tmp_path, undisturbed):
    rows, calls = undisturbed
    out, rng, model, kills = tmp_path / "run.db", random.Random(0), Tripwire(), 4
    faults = seeded_faults(0.2, seed=1, kinds=("429", "500", "503") * 4 + ("drop", "malformed"))
    with ChatServer(model, fault=faults) as server:
        for _ in range(kills):
            with start(server, out) as process:
                model.set(rng.randint(5, calls // 5), process.kill)
                assert process.wait() == -signal.SIGKILL, process.stderr.read()
        assert any(row["terminated_reason"] == "interrupted" and row["steps"] for row in Run(out).rows())
        assert cli(*arguments(server, out)).code == 0
    assert contents(out) == rows
    assert server.answered <= calls + kills * CONCURRENCY
    assert sum(request.fault is not None for request in server.requests) > 0.15 * len(server.requests)


@pytest.mark.slow
def test_ctrl_c_stops_quietly_and_changes_no_row(cli, tmp_path, undisturbed):
    rows, calls = undisturbed
    out, model = tmp_path / "run.db", Tripwire()
    with ChatServer(model) as server:
        with start(server, out, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
            model.set(calls // 2, lambda: process.send_signal(signal.SIGINT))
            errors = process.stderr.read()
        assert (process.returncode, "Traceback" in errors) == (130, False), errors
        assert cli(*arguments(server, out)).code == 0
    assert contents(out) == rows
    assert server.answered <= calls + CONCURRENCY


def test_interrupting_a_notebook_cell_stops_the_calls(play, tmp_path):
    async def cell(server):
        play(server, limit=20, concurrency=CONCURRENCY)

    model, loop = Tripwire(), asyncio.new_event_loop()
    model.set(10, lambda: signal.pthread_kill(threading.main_thread().ident, signal.SIGINT))
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with ChatServer(model, delay=0.01) as server, pytest.raises(KeyboardInterrupt):
            loop.run_until_complete(cell(server))
    finally:
        signal.signal(signal.SIGINT, handler)
        loop.close()
    rows = [episode.row for episode in Run(tmp_path / "run.db").episodes()]
    assert len(rows) < 20
    assert 0 <= server.answered - sum(row["calls"] for row in rows) <= CONCURRENCY


@pytest.mark.slow
def test_a_full_disk_stops_the_run_and_changes_no_row(cli, tmp_path, undisturbed):
    rows, calls = undisturbed
    out, room = tmp_path / "run.db", (tmp_path / "calm.db").stat().st_size * 3 // 4
    with ChatServer(erratic) as server:
        with start(server, out, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))) as process:
            errors = process.stderr.read()
        assert (process.returncode, "Traceback" in errors, "make room" in errors) == (1, False, True), errors
        assert 0 < server.answered < calls
        assert cli(*arguments(server, out)).code == 0
    assert contents(out) == rows
    assert server.answered <= calls + CONCURRENCY
