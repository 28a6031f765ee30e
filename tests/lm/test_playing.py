import asyncio
import json
import os
import time

import pytest

from misstep.agents.lm.factors import Factors
from misstep.api.running import run
from misstep.models.calls import Model, Price, ProviderRefusal
from misstep.runs.plan import Plan, Probe
from misstep.runs.runner import Resources, execute
from misstep.runs.writer import Store
from misstep.store.identity import Condition
from misstep.store.reader import Run
from misstep.store.transcript import transcript
from tests.support.fake_models import erratic, overlapping, solver
from tests.support.model_servers import KEY, AnthropicServer, ChatServer, Raw, Reply, faults_in_turn
from tests.support.worlds import drawn

CORRIDOR = drawn("@...G")
STUDIES = {
    "paper": 8,
    "prompts": 4,
    "harness": 2,
    "harness-parts": 7,
    "semantic": 3,
    "reasoning": 4,
    "layout": 1,
    "quick": 1,
    "bottleneck": 4,
}


def in_turn(*replies):
    left = iter(replies)
    return lambda messages: next(left)


def sent(request):
    return [(message["role"], message["content"]) for message in request.messages]


def test_the_prompts_hold_enough_to_play_as_frontier_does(play):
    with ChatServer(solver) as server:
        rows = list(play(server, agents="frontier", limit=6).rows())
    moves = {(row["agent"], row["world_id"]): row["moves"] for row in rows}
    assert len(moves) == 12
    assert all(letters == moves["frontier", world] for (_, world), letters in moves.items())
    assert all(row["calls"] == row["steps"] for row in rows if row["agent"] == "fake")


@pytest.mark.parametrize(("study", "conditions"), STUDIES.items())
def test_each_built_in_study_runs_to_the_end(play, study, conditions):
    with ChatServer(solver) as server:
        result = play(server, study=study, limit=1, budget=0.25)
    rows = [row for row in result.rows() if row["model"]]
    assert (result.unfinished, len({row["condition"] for row in rows})) == (0, conditions)
    assert sum(row["calls"] for row in rows) == server.answered > 0


def test_unreadable_replies_are_kept_and_counted_apart_from_walls(play):
    replies = ["", "half a pair \ud83d", '{"move": "up"}', *['{"move": "right"}'] * 4]
    with ChatServer(in_turn(*replies)) as server:
        result = play(server, worlds=[CORRIDOR])
    (row,) = result.rows()
    assert (row["moves"], row["invalid_actions"], row["unreadable_replies"], row["cost"]) == ("XXURRRR", 3, 2, None)
    assert [step["reply"][:11] for step in result.step_rows()] == [reply[:11] for reply in replies]
    *_, last = transcript(next(result.episodes()))
    assert [message[:2] for message in last.messages] == sent(server.requests[-1])


def test_strict_makes_prose_unreadable(play):
    with ChatServer(lambda messages: 'So: {"move": "right"}') as server:
        (row,) = play(server, worlds=[CORRIDOR], strict=True, budget=1).rows()
    assert row["moves"] == "XXXXX"


@pytest.mark.parametrize(
    ("fault", "ending", "calls"), [("overflow", "context_overflow", 2), ("cut_off", "output_limit", 3)]
)
def test_a_limit_ends_the_episode_for_good(play, fault, ending, calls):
    with ChatServer(solver, fault=faults_in_turn(None, None, fault)) as server:
        play(server, worlds=[CORRIDOR])
        result = play(server, worlds=[CORRIDOR])
    (episode,) = result.episodes()
    row = episode.row
    assert (row["terminated_reason"], row["moves"], row["calls"], row["success"]) == (ending, "RR", calls, False)
    assert (result.new, len(server.requests)) == (0, 3)
    assert [[message[:2] for message in turn.messages] for turn in transcript(episode)] == list(
        map(sent, server.requests)
    )


def test_a_cut_off_reply_that_holds_a_move_is_a_move(play):
    with ChatServer(lambda messages: Reply('{"move": "right"} because the', cut_off=True)) as server:
        (row,) = play(server, worlds=[CORRIDOR]).rows()
    assert (row["success"], row["moves"]) == (True, "RRRR")


@pytest.mark.parametrize(("fault", "message"), [("key", "refused"), ("model", "no such model"), ("quota", "spent")])
def test_a_refusal_stops_the_run_at_once(cli, tmp_path, fault, message):
    with ChatServer(fault=lambda messages: fault) as server:
        arguments = ["--model", "fake", "--base-url", server.url, "--concurrency", 4]
        result = cli("run", "--suite", "small", "--out", tmp_path / "run.db", *arguments)
    assert (result.code, result.err.count("\n")) == (2, 1)
    assert message in result.err
    assert len(server.requests) <= 4


def test_a_refusal_keeps_the_answers_on_their_way(play, tmp_path):
    with ChatServer(solver, fault=faults_in_turn(*[None] * 7, "quota"), delay=0.02) as server:
        with pytest.raises(ProviderRefusal):
            play(server, limit=8, concurrency=4)
        assert sum(row["calls"] for row in Run(tmp_path / "run.db").rows()) == server.answered
        assert play(server, limit=8).unfinished == 0


def test_a_dead_server_is_not_asked_for_every_episode(play, monkeypatch):
    monkeypatch.setenv("MISSTEP_RETRIES", "1")
    with ChatServer(solver, fault=lambda messages: "503" if len(server.requests) >= 5 else None) as server:
        result = play(server, limit=40, concurrency=2)
    rows = [episode.row for episode in result.episodes()]
    assert (result.new, result.unfinished) == (0, 40)
    assert "interruptions in a row" in result.stopped
    assert 3 <= len(rows) <= 4
    assert {row["terminated_reason"] for row in rows} == {"interrupted"}


def test_episodes_that_always_fail_do_not_block_the_others(play, monkeypatch):
    monkeypatch.setenv("MISSTEP_RETRIES", "0")
    with ChatServer(solver) as server:
        play(server, "first.db", limit=3, budget=0.2)
        doomed = {request.messages[1]["content"] for request in server.requests}
        server.fault = lambda messages: "500" if messages[1]["content"] in doomed else None
        result = play(server, limit=8, budget=0.2, concurrency=1)
    assert (result.new, result.unfinished) == (5, 3)


def test_a_conversation_that_is_always_rejected_does_not_strand_the_run(play, caplog):
    replies = iter(["an odd reply"])
    rejection = Raw(400, {"error": {"message": "could not apply the chat template"}})

    def fault(messages):
        return rejection if any(message["content"] == "an odd reply" for message in messages) else None

    with ChatServer(lambda messages: next(replies, None) or solver(messages), fault=fault) as server:
        first, resumed = play(server, concurrency=1), play(server, limit=4, concurrency=1)
    assert [(result.new, result.unfinished) for result in (first, resumed)] == [(2, 1), (1, 1)]
    assert "could not apply the chat template" in caplog.text


def test_a_dropped_setting_is_recorded_and_stays_dropped(play, caplog):
    with ChatServer(solver, rejects=["temperature"]) as server:
        assert play(server, study="quick", limit=2, max_tokens=2000).unfinished == 2
    with ChatServer(solver) as server:
        rows = list(play(server, study="quick", limit=3).rows())
    assert not any("temperature" in request.body for request in server.requests)
    assert [(row["temperature"], row["dropped_settings"]) for row in rows] == [(None, "temperature")] * 3
    assert "rejected temperature earlier" in caplog.text


def test_a_setting_of_the_users_own_is_never_dropped(play):
    with ChatServer(solver, rejects=["temperature"]) as server, pytest.raises(ProviderRefusal, match="temperature"):
        play(server, temperature=0.5)


def test_assisted_moves_cost_no_call_and_are_told_as_the_models_own(play):
    with ChatServer(solver) as server:
        (row,) = play(server, worlds=[drawn("@G.A", G="A")], assist="explore").rows()
    assert (row["moves"], row["movers"], row["calls"]) == ("RRRLL", "HHHAA", 2)
    assert [text for role, text in sent(server.requests[0]) if role == "assistant"] == ['{"move": "right"}'] * 3


def test_a_probe_costs_one_call(tmp_path):
    probes = [Probe(number, CORRIDOR, "R" * (number + 1), {}) for number in range(3)]
    replies = in_turn('{"move": "right"}', '{"move": "left"}', Reply("Let me", cut_off=True))
    with ChatServer(replies) as server:
        plan = Plan(
            [Condition("fake", Model("fake", base_url=server.url), Factors())], [CORRIDOR], probes=probes, probe_set="x"
        )
        for _ in range(2):
            execute(plan, tmp_path / "run.db", Resources(concurrency=1))
    assert [len(request.messages) for request in server.requests] == [4, 6, 8]
    rows = [(row["error"], row["terminated_reason"], row["calls"]) for row in Run(tmp_path / "run.db").probe_rows()]
    assert rows == [(0, "answered", 1), (1, "answered", 1), (1, "output_limit", 1)]


@pytest.mark.parametrize(
    "settings",
    [
        {"memory": "summary:walls=off", "history": 2, "loop_warning": True, "names": "symbolic"},
        {"history": "summary", "reply_style": "reason", "assist": "explore"},
        {"strategy": "explore"},
    ],
)
def test_the_transcript_gives_each_prompt_as_it_was_sent(play, settings):
    with ChatServer(erratic) as server:
        (episode,) = play(server, worlds=[drawn("@G.A", G="A")], budget=4, **settings).episodes()
    turns = list(transcript(episode))
    assert [[message[:2] for message in turn.messages] for turn in turns] == list(map(sent, server.requests))
    assert [turn.answer.text for turn in turns] == [erratic(request.messages) for request in server.requests]
    assert [turn.step for turn in turns] == [step for step, mover in enumerate(episode.movers, 1) if mover == "A"] != []


def test_each_model_keeps_to_its_own_concurrency(tmp_path):
    with ChatServer(erratic, delay=0.03) as one, ChatServer(overlapping(erratic), delay=0.03) as other:
        models = [Model("a", base_url=one.url, concurrency=1), Model("b", base_url=other.url, concurrency=4)]
        run(out=tmp_path / "run.db", models=models, suite="small", limit=5, budget=0.2)
    assert one.most_in_flight == 1 < other.most_in_flight <= 4


def test_on_a_slow_disk_calls_share_commits_and_each_is_stored_before_the_next(play, monkeypatch):
    commits, save_calls = [], Store.save_calls

    def slowly(store, entries):
        time.sleep(0.2)
        save_calls(store, entries)
        commits.append(len(entries))

    def reply(messages):
        unstored.append(len(unstored) - sum(commits))
        return erratic(messages)

    unstored = []
    monkeypatch.setattr(Store, "save_calls", slowly)
    with ChatServer(reply) as server:
        play(server, limit=8, budget=0.2, concurrency=8)
    assert len(commits) < sum(commits) == server.answered
    assert max(unstored) < 8


def test_it_runs_inside_a_running_event_loop(play):
    async def notebook_cell(server):
        return play(server)

    with ChatServer(solver) as server:
        assert asyncio.run(notebook_cell(server)).new == 3


@pytest.mark.parametrize("memory", ["none", "summary"])
def test_the_run_file_grows_linearly(play, memory):
    world, sizes = drawn("@" + "." * 120 + "G"), []
    with ChatServer(lambda messages: '{"move": "right"}', keep=False) as server:
        for budget in (0.01, 0.5, 1):
            sizes.append(play(server, f"{budget}.db", worlds=[world], budget=budget, memory=memory).path.stat().st_size)
    assert sizes[2] - sizes[0] < 2.3 * (sizes[1] - sizes[0])
    assert sizes[2] - sizes[0] < 121 * 1500


def test_no_key_reaches_the_run_file_or_the_terminal(cli, tmp_path, monkeypatch):
    echo = Raw(500, {"type": "error", "error": {"type": "api_error", "message": f"bad {KEY}"}}, {"Retry-After": "0"})
    reply = Reply(f'{KEY} {{"move": "up"}}', thinking=KEY)
    with AnthropicServer(lambda messages: reply, fault=faults_in_turn(None, echo)) as server:
        for name, value in server.environ.items():
            monkeypatch.setenv(name, value)
        arguments = ["--suite", "small", "--limit", 1, "--budget", 0.3, "--out", tmp_path / "run.db"]
        result = cli("run", "--model", "anthropic:claude-haiku-4-5", *arguments)
    assert (result.code, server.answered > 1) == (0, True)
    assert KEY not in result.out + result.err
    assert KEY.encode() not in (tmp_path / "run.db").read_bytes()


def test_tokens_and_cost_are_recorded_for_each_step(play):
    reply = Reply('{"move": "right"}', input_tokens=1000, output_tokens=10, cached_tokens=400)
    with ChatServer(lambda messages: reply) as server:
        result = play(server, worlds=[CORRIDOR], price=Price(2, 10, 1))
    assert [step["cost"] for step in result.step_rows()] == [pytest.approx(0.0017)] * 4
    (row,) = result.rows()
    assert (row["input_tokens"], row["output_tokens"], row["cached_tokens"]) == (4000, 40, 1600)


@pytest.mark.real_model
def test_a_real_model_plays_a_short_episode(cli, tmp_path):
    model = ["--model", "small", "--base-url", os.environ["MISSTEP_TEST_BASE_URL"], "--temperature", 0]
    short = ["--suite", "small", "--limit", 1, "--budget", 0.5, "--max-output-tokens", 32, "--schema"]
    assert cli("run", *model, *short, "--out", tmp_path / "run.db").code == 0
    (row,) = map(json.loads, cli("export", tmp_path / "run.db", "--format", "jsonl").out.splitlines())
    assert row["terminated_reason"] in ("goal_activated", "budget_exhausted")
    assert row["calls"] == row["steps"] == len(row["errors"]) > 0
    assert row["unreadable_replies"] == 0
    assert row["input_tokens"] > row["output_tokens"] > 0
