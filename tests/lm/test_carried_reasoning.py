"""A test of memory is fair by default, and a run that was begun under the earlier default goes on under it."""

import json
import shutil
from pathlib import Path

import pytest

import misstep
from tests.support.clients import served
from tests.support.model_servers import Reply
from tests.support.players import step_of
from tests.support.worlds import drawn

# Version 0.1.0 made these with `begin` below.
BEGUN = Path(__file__).parents[1] / "fixtures" / "begun-with-reasoning"
THOUGHT = "East is open."
HALL = {"worlds": [drawn("@....G")], "concurrency": 1}


def binding(messages):
    """A provider that drops earlier reasoning when a summary changes the prompt from turn to turn."""
    summarised = "\n\n" in messages[-1]["content"]
    return Reply('{"move": "right"}', thinking=THOUGHT, reasoning_dropped=summarised and step_of(messages) > 0)


def carried(server):
    return sum(THOUGHT in json.dumps(request.body) for request in server.requests)


def begin():
    """Writes the fixtures to the current folder."""
    with served("anthropic", binding) as (server, model):
        misstep.probe(models=model, probes=2)
        server.fault = lambda messages: "key" if len(messages) > 6 and "\n\n" in messages[-1]["content"] else None
        with pytest.raises(misstep.InputError):
            misstep.run(models=model, out="run.db", study="harness", **HALL)


@pytest.mark.parametrize(
    ("settings", "level"),
    [
        ({"study": "harness"}, False),
        ({"memory": ["none", "summary"]}, False),
        ({"memory": ["none", "summary"], "reply_style": "tool"}, False),
        ({"reply_style": ["move", "tool"]}, False),
        ({"strategy": ["base", "explore"], "reply_style": "tool"}, True),
    ],
)
def test_all_conditions_get_the_same_reasoning(play, settings, level):
    with served("anthropic", lambda messages: Reply('{"move": "right"}', thinking=THOUGHT)) as (server, model):
        rows = play(server, models=model, **HALL, **settings).rows()
    assert [row["carry_reasoning"] for row in rows] == [level] * 2
    assert carried(server) == 8 * level


def test_a_memory_that_is_added_later_gets_a_fair_test(play):
    with served("anthropic", binding) as (server, model):
        play(server, models=model, **HALL)
        assert len(list(play(server, models=model, memory="summary", **HALL).rows())) == 2
    assert carried(server) == 0


@pytest.fixture
def begun(tmp_path, monkeypatch):
    shutil.copytree(BEGUN, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def test_a_run_that_carried_reasoning_resumes_without_paying_again(play, begun):
    with served("anthropic", binding) as (server, model):
        assert misstep.estimate(models=model, out="run.db", study="harness", worlds=HALL["worlds"]).episodes == 1
        rows = play(server, models=model, study="harness", **HALL).rows()
    assert [(row["success"], row["carry_reasoning"], row["calls"]) for row in rows] == [(True, True, 5)] * 2
    assert len(server.requests) == carried(server) == 2


def test_probes_find_the_file_that_they_began(begun):
    with served("anthropic", binding) as (server, model):
        result = misstep.probe(models=model, probes=3)
    assert (result.new, len(server.requests), (BEGUN / result.path.name).exists()) == (1, 1, True)


def test_another_memory_is_not_added_beside_conditions_that_carried_reasoning(play, begun):
    settings = {"study": "harness", "memory": ["none", "summary", "summary:walls=off"], **HALL}
    with served("anthropic", binding) as (server, model):
        with pytest.raises(misstep.InputError, match="might differ in two ways"):
            play(server, models=model, **settings)
        assert not server.requests
        assert len(list(play(server, models=model, carry_reasoning="on", **settings).rows())) == 3
