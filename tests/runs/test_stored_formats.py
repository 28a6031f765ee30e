"""Files that earlier releases stored must open whole, and resume. The fixtures are never written again.

Their "mock" is a script behind a loopback server, not a language model.
"""

import json
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

import misstep
from misstep.store.schema import FORMAT_VERSION
from tests.support.fake_models import solver
from tests.support.model_servers import ChatServer

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
WORLDS = {"generate": {"task_level": "easier", "exploration_level": "low"}, "seeds": 2}
VERSIONS = range(1, FORMAT_VERSION + 1)


def calls(url):
    """What made the finished episodes and probes of the fixture."""
    mock = {"models": "mock", "base_url": url, "price": (1, 2)}
    return [
        partial(misstep.run, agents=["frontier", "noisy:explore=0.5"], assist=["none", "explore"], **WORLDS),
        partial(misstep.run, **mock, memory=["none", "summary"], temperature=0, limit=1, **WORLDS),
        partial(misstep.probe, agents="random", probes=3),
    ]


def unfinished(url):
    return {"models": "mock", "label": "capped", "base_url": url, "limit": 1, **WORLDS}


@pytest.fixture(params=VERSIONS)
def stored(request, tmp_path):
    return Path(shutil.copy(FIXTURES / f"format-{request.param}.db", tmp_path))


def test_a_stored_run_opens_whole(stored):
    run = misstep.Run(stored)
    expected = [json.loads(line) for line in (FIXTURES / f"{stored.stem}.rows.jsonl").read_text().splitlines()]
    for row, old in zip([*run.rows(), *run.probe_rows()], expected, strict=True):
        assert {name: row[name] for name in old} == old
    steps = list(run.step_rows())
    assert len(steps) == sum(row["steps"] for row in run.rows())
    assert all(step["reply"] for step in steps if step["model"])
    assert misstep.worlds(worlds=FIXTURES / f"{stored.stem}.worlds.jsonl") == misstep.worlds(**WORLDS)


def test_a_stored_run_resumes_without_repeating_a_call(stored):
    (before,) = (row for row in misstep.Run(stored).rows() if row["terminated_reason"] == "interrupted")
    with ChatServer(solver) as server:
        assert [call(out=stored).new for call in calls(server.url)] == [0, 0, 0]
        (after,) = (row for row in misstep.run(out=stored, **unfinished(server.url)).rows() if row["agent"] == "capped")
    assert after["success"]
    assert 0 < server.answered == after["calls"] - before["calls"] < after["calls"]


def test_reading_an_old_file_never_changes_it(stored, cli, tmp_path):
    before = stored.read_bytes()
    for command in (["export", "--steps"], ["compare"], ["report", "--out", tmp_path / "page.html"]):
        assert cli(command[0], stored, *command[1:]).code == 0
    assert stored.read_bytes() == before


def test_stored_logs_open_whole():
    run = misstep.Run(FIXTURES / "format-3-logs.db")
    expected = [json.loads(line) for line in (FIXTURES / "format-3-logs.rows.jsonl").read_text().splitlines()]
    for row, old in zip(run.rows(), expected, strict=True):
        assert {name: row[name] for name in old} == old
    results = [call.result for episode in run.episodes() for call in episode.diagnosed().episode.calls()]
    assert results == ["Order AB12: a lamp.", "Done."] * 2 + ["Try later.", "Done."]
    assert [unread.place for unread in run.unread()] == ["mine.jsonl, line 1"]


@pytest.mark.slow
def test_a_migration_that_is_killed_loses_nothing(tmp_path):
    old = Path(shutil.copy(FIXTURES / "format-1.db", tmp_path))
    before = list(misstep.Run(old).rows())
    script = f"""
import os, misstep
from misstep.store import registering
def die(connection, world):
    connection.execute("PRAGMA cache_size = 1")
    connection.execute("UPDATE calls SET text = text || zeroblob(10000)")  # spills into the file itself
    os._exit(9)
registering.register_world = die
misstep.run(agents="random", out={str(old)!r}, **{WORLDS!r})
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert list(misstep.Run(old).rows()) == before
    assert old.read_bytes() == (FIXTURES / "format-1.db").read_bytes()
    after = misstep.run(agents="random", label="new", out=old, **WORLDS).rows()
    assert [row for row in after if row["agent"] != "new"] == before
