"""A model's failure stays in the rates, and nobody else's gets in: in `run`, in `probe` and through Inspect."""

import json
import threading
import time
from collections import Counter
from pathlib import Path

import pytest

import misstep
from misstep.envs.world_files import write_worlds
from misstep.models.calls import Model
from tests.support.clients import PROVIDERS, served
from tests.support.fake_models import solver
from tests.support.model_servers import ChatServer, Limits, Raw, Reply, faults_in_turn, output_limit
from tests.support.players import inspect_environ, step_of
from tests.support.worlds import drawn

pytestmark = pytest.mark.usefixtures("no_waits")
RIGHT = '{"move": "right"}'
HALL = drawn("@...G")
UNEXPLAINED = Raw(400, {"error": {"code": 400, "message": "Das geht nicht."}})


def case(name):
    return Raw(**json.loads((Path(__file__).parents[1] / "fixtures" / "replies" / f"{name}.json").read_text()))


def on_third_move(fault):
    return lambda messages: fault if len(messages) == 6 else None


def halls(count, length=3):
    return [drawn("@" + "." * (length + number) + "G", id=f"hall-{number}") for number in range(count)]


def endings(rows):
    return Counter(row["terminated_reason"] for row in rows)


@pytest.fixture(params=["run", "inspect"])
def episode(request, play, tmp_path, monkeypatch, caplog):
    """Plays one world. It gives the moves, the ending, and all that the user was told."""

    def in_run(server, world=HALL, **settings):
        said = ""
        try:
            play(server, worlds=[world], **settings)
        except misstep.InputError as refusal:
            said = str(refusal)
        rows = list(misstep.Run(tmp_path / "run.db").rows())
        moves, ending = (rows[0]["moves"], rows[0]["terminated_reason"]) if rows else ("", "interrupted")
        return moves, ending, said + caplog.text

    def in_inspect(server, world=HALL, max_output_tokens=None, **settings):
        import inspect_ai

        write_worlds([world], worlds := tmp_path / "worlds.jsonl")
        for name, value in inspect_environ(server, tmp_path).items():
            monkeypatch.setenv(name, value)
        model = inspect_ai.model.get_model("openai-api/loopback/stand-in", base_url=server.url, memoize=False)
        task = {"worlds": str(worlds), **settings}
        [log] = inspect_ai.eval("misstep/grid", model=model, task_args=task, max_tokens=max_output_tokens)
        [sample] = log.samples
        said = sample.error.message if sample.error else ""
        return sample.store["misstep:moves"], sample.store["misstep:ending"], said + caplog.text

    return in_run if request.param == "run" else in_inspect


@pytest.mark.parametrize("name", ["repetition", "own-output-unparsed", "own-output-fails-schema"])
def test_a_reply_that_the_model_spoiled_is_an_unreadable_move(episode, name):
    fault = case(name)
    with ChatServer(lambda messages: Reply(RIGHT, model="m"), fault=on_third_move(fault)) as server:
        assert episode(server)[:2] == ("RRXRR", "goal_activated")


def test_a_spoiled_reply_that_does_not_recur_changes_nothing(episode):
    with ChatServer(solver, fault=faults_in_turn(None, case("own-output-unparsed"))) as server:
        assert episode(server)[:2] == ("RRRR", "goal_activated")


def test_a_server_that_can_no_longer_read_any_reply_is_down(episode):
    with ChatServer(solver, fault=faults_in_turn(None, None, *[case("own-output-unparsed")] * 99)) as server:
        assert episode(server)[:2] == ("RR", "interrupted")


def test_a_slow_answer_from_before_an_outage_does_not_show_that_the_server_works(play):
    slow_call_began, outage_began = threading.Event(), threading.Event()

    def reply(messages):
        if "moves: left" in messages[1]["content"] and not outage_began.is_set():
            slow_call_began.set()
            outage_began.wait(10)
            return '{"move": "left"}'
        slow_call_began.wait(10)
        if outage_began.is_set():
            time.sleep(0.3)  # so that the slow answer arrives between two failures
        outage_began.set()
        return case("own-output-unparsed")

    with ChatServer(reply) as server:
        rows = play(server, worlds=[drawn("G@", id="slow"), drawn("@.G", id="hit")]).rows()
    assert {row["world_id"]: row["moves"] for row in rows} == {"slow": "L", "hit": ""}


@pytest.mark.parametrize("fault", ["500", UNEXPLAINED])
def test_a_large_output_limit_does_not_make_an_outage_an_overflow(play, fault):
    with ChatServer(solver, fault=lambda messages: fault if len(messages) > 4 else None) as server:
        (row,) = play(server, worlds=[HALL], context_length=8192, max_output_tokens=8000).rows()
    assert (row["moves"], row["terminated_reason"]) == ("RR", "interrupted")


def test_a_prompt_that_leaves_no_room_for_the_output_limit_is_an_overflow(play):
    def fault(messages):
        return UNEXPLAINED if tokens(messages) + 500 > 1000 else None

    with ChatServer(solver, fault=fault) as server:
        (row,) = play(server, worlds=halls(1, 30), context_length=1000, max_output_tokens=500).rows()
    assert (row["terminated_reason"], row["steps"] > 0) == ("context_overflow", True)


@pytest.mark.parametrize("name", ["account-limit", "never-fits-a-minute"])
def test_an_accounts_limit_interrupts_at_once(episode, name):
    with ChatServer(solver, fault=on_third_move(case(name))) as server:
        moves, ending, said = episode(server)
    assert (moves, ending) == ("RR", "interrupted")
    assert len(server.requests) <= 5  # under Inspect, the SDK itself tries a 429 three times
    assert "waiting won't help" in said


def test_a_wait_that_is_named_in_the_body_is_kept(episode, monkeypatch):
    waits = []
    for module in ("models.retrier", "integrations.inspect_calls"):
        monkeypatch.setattr(f"misstep.{module}.backoff", lambda failures, asked: waits.append(asked) or 0)
    monkeypatch.setattr("misstep.models.retry_policy.pause", lambda fault: 0)
    with ChatServer(solver, fault=faults_in_turn(None, None, *[case("wait-in-a-list")] * 3)) as server:
        assert episode(server)[:2] == ("RRRR", "goal_activated")
    assert set(waits) == {40}


@pytest.mark.parametrize(
    ("context_length", "ending"), [(None, "interrupted"), (10**5, "interrupted"), (100, "context_overflow")]
)
def test_an_unexplained_refusal_is_an_overflow_only_past_the_given_context_length(episode, context_length, ending):
    with ChatServer(solver, fault=lambda messages: UNEXPLAINED if len(messages) > 6 else None) as server:
        given = {"context_length": context_length} if context_length else {}
        assert episode(server, **given)[:2] == ("RRR", ending)


def test_answers_from_another_model_stop_the_run(episode):
    with ChatServer(lambda messages: Reply(RIGHT, model="large" if step_of(messages) < 2 else "small")) as server:
        moves, ending, said = episode(server)
    assert (moves, ending, server.answered) == ("RR", "interrupted", 3)
    assert "now come from" in said


def tokens(messages):
    return sum(len(message["content"]) // 4 + 4 for message in messages)


def forgetful(messages, context=700):
    """It drops the oldest turns until the prompt fits, and goes the wrong way once it has."""
    kept = list(messages)
    while tokens(kept) > context:
        del kept[1:3]
    return Reply(RIGHT if kept == messages else '{"move": "left"}', input_tokens=tokens(kept))


@pytest.mark.parametrize("memory", ["none", "summary"])
def test_a_server_that_drops_old_turns_stops_the_run(episode, memory):
    with ChatServer(forgetful) as server:
        _, ending, said = episode(server, drawn("@" + "." * 40 + "G"), memory=memory)
    assert (ending, "drops old turns" in said) == ("interrupted", True)
    assert sum(tokens(request.messages) > 700 for request in server.requests) <= (3 if memory == "none" else 6)


@pytest.mark.parametrize("most", [None, 32_000])
def test_a_servers_default_limit_fails_no_episode(episode, most):
    with ChatServer(lambda messages: Reply(RIGHT, output_tokens=20_000), limits=Limits(4096, most)) as server:
        assert episode(server)[:2] == ("RRRR", "goal_activated")
    assert server.answered == 5


@pytest.mark.parametrize(("given", "limits"), [(4096, Limits()), (None, Limits(4096, 8192))])
def test_the_users_limit_or_the_models_maximum_fails_the_episode(episode, given, limits):
    with ChatServer(lambda messages: Reply(RIGHT, output_tokens=20_000), limits=limits) as server:
        assert episode(server, max_output_tokens=given)[:2] == ("", "output_limit")


def test_earlier_reasoning_does_not_go_back_by_default(episode):
    with ChatServer(lambda messages: Reply(RIGHT, thinking="East is open.")) as server:
        assert episode(server)[1] == "goal_activated"
    assert not any("East is open" in json.dumps(request.body) for request in server.requests)


@pytest.mark.parametrize(("name", "default"), [("claude-next", 16_384), ("claude-sonnet-4-0", 4096)])
def test_anthropics_default_limit_fails_no_episode(play, name, default):
    def reply(messages):
        return Reply(RIGHT, output_tokens=20_000)

    limits = Limits(most=64_000, complaint="max_tokens: {limit} > {most}, which is the maximum allowed number")
    with served("anthropic", reply, limits=limits) as (server, _):
        (row,) = play(server, models=f"anthropic:{name}", worlds=[drawn("@.G")]).rows()
    assert row["success"]
    assert [output_limit(request.body) for request in server.requests] == [default, 128_000, 64_000, 64_000]


def probe(server, tmp_path, **settings):
    model = Model("m", base_url=server.url)
    return misstep.probe(models=model, out=tmp_path / "run.db", **{"probes": 12, "concurrency": 1} | settings)


@pytest.mark.parametrize(
    ("name", "ending", "unreadable"),
    [
        ("repetition", "answered", 1),
        ("own-output-unparsed", "answered", 1),
        ("own-output-fails-schema", "answered", 1),
        ("account-limit", "interrupted", 0),
        ("never-fits-a-minute", "interrupted", 0),
        ("unexplained", "interrupted", 0),
    ],
)
def test_a_fault_on_one_probe_concerns_that_probe_only(tmp_path, name, ending, unreadable):
    prompts = {}

    def fault(messages):
        if prompts.setdefault(str(messages), len(prompts)) != 3:
            return None
        return UNEXPLAINED if name == "unexplained" else case(name)

    with ChatServer(fault=fault) as server:
        rows = list(probe(server, tmp_path).probe_rows())
    assert endings(rows) == Counter(["answered"] * 11 + [ending])
    assert sum(row.get("unreadable") or 0 for row in rows) == unreadable


def test_probes_stop_at_another_model(tmp_path):
    with ChatServer(lambda messages: Reply("up", model="large")) as server:
        probe(server, tmp_path, probes=3)
        server.reply = lambda messages: Reply("up", model="small")
        with pytest.raises(misstep.InputError, match="now come from 'small'"):
            probe(server, tmp_path)
    assert endings(misstep.Run(tmp_path / "run.db").probe_rows())["answered"] == 3


def test_no_probe_that_a_server_cut_short_is_scored(tmp_path):
    with (
        ChatServer(lambda messages: forgetful(messages, 1400)) as server,
        pytest.raises(misstep.InputError, match="drops old turns"),
    ):
        probe(server, tmp_path, probes=60)
    rows = [row for row in misstep.Run(tmp_path / "run.db").probe_rows() if row["terminated_reason"] == "answered"]
    assert {row["move"] for row in rows} == {"R"}


@pytest.mark.parametrize("memory", ["none", "summary"])
def test_once_the_server_has_room_the_rows_are_those_of_a_sound_run(play, memory):
    settings = {"worlds": [*halls(2, 1), drawn("@" + "." * 20 + "G", id="long")], "memory": memory, "concurrency": 1}
    with ChatServer(forgetful) as server:
        with pytest.raises(misstep.InputError, match="drops old turns"):
            play(server, **settings)
        server.reply = lambda messages: RIGHT
        assert list(play(server, **settings).rows()) == list(play(server, out="sound.db", **settings).rows())


def test_a_server_that_lost_room_costs_no_episode_of_an_earlier_go(play, tmp_path):
    first, second = halls(2, 25)
    with ChatServer(lambda messages: RIGHT) as server:
        play(server, worlds=[first])
        server.reply = forgetful
        with pytest.raises(misstep.InputError, match="drops old turns"):
            play(server, worlds=[first, second])
    rows = misstep.Run(tmp_path / "run.db").rows()
    assert [(row["terminated_reason"], row["steps"]) for row in rows] == [("goal_activated", 26), ("interrupted", 0)]


@pytest.mark.parametrize("provider", PROVIDERS)
def test_another_model_is_noticed_after_resuming_and_can_be_accepted(play, provider):
    with served(provider, lambda messages: Reply(RIGHT, model="big-2025-01-01")) as (server, model):
        play(server, models=model, worlds=halls(1))
        server.reply = lambda messages: Reply(RIGHT, model="maker/Big")
        play(server, models=model, worlds=halls(2))
        server.reply = lambda messages: Reply(RIGHT, model="big-2026-02-02")
        with pytest.raises(misstep.InputError, match="now come from 'big-2026-02-02'"):
            play(server, models=model, worlds=halls(3), accept_change="added a comment")
        play(server, models=model, worlds=halls(3), accept_change="big-2026-02-02 is the same")
        assert endings(play(server, models=model, worlds=halls(4)).rows()) == {"goal_activated": 4}


@pytest.mark.parametrize("concurrency", [1, 8])
def test_worlds_whose_first_prompt_is_rejected_cost_only_their_own_episodes(play, concurrency, caplog):
    worlds = [*halls(4), *(drawn("G" + "." * (3 + number) + "@", id=f"odd-{number}") for number in range(5))]
    with ChatServer(solver, fault=lambda sent: UNEXPLAINED if "moves: left" in sent[1]["content"] else None) as server:
        for _ in range(2):
            result = play(server, worlds=worlds, concurrency=concurrency)
            assert endings(result.rows()) == {"goal_activated": 4, "interrupted": 5}
            assert (result.unfinished, result.stopped) == (5, None)
    assert "on world 'odd-" in caplog.text


def test_settings_under_which_every_prompt_is_rejected_stop_the_run_and_can_be_corrected(play):
    with ChatServer(solver, rejects=["top_k"]) as server:
        with pytest.raises(misstep.InputError, match="'top_k' is not supported"):
            play(server, worlds=halls(2), extra={"top_k": 1})
        assert endings(play(server, worlds=halls(2)).rows()) == {"goal_activated": 2}


def test_an_episode_whose_reset_raises_is_an_interrupted_row(play):
    class Door:
        rules, goal = "Leave.", "out"

        def reset(self, seed):
            if seed % 2:
                raise OSError("no display")
            return misstep.Scene("room", exits={"open": None})

        def step(self, action):
            return misstep.Scene("street", achieved=["out"])

    with ChatServer(lambda messages: '{"action": "open"}') as server:
        rows = play(server, env=Door, seeds=4, suite=None, limit=None).rows()
    assert endings(rows) == {"goal_activated": 2, "interrupted": 2}
