"""A cap is a cap, and a price that is corrected holds for the whole run."""

import itertools
import json
import time
import zlib
from dataclasses import replace

import pytest

import misstep
from misstep.errors import InputError
from misstep.models.calls import Model, Price
from misstep.runs.study import as_price
from tests.support.clients import PROVIDERS, served
from tests.support.fake_models import solver
from tests.support.model_servers import AnthropicServer, ChatServer, Limits, Raw, Reply, faults_in_turn, output_limit
from tests.support.spoiled import CASES, spoiled
from tests.support.worlds import drawn

A_CENT_A_CALL = Price(10, 10)
CORRIDOR = [drawn("@" + "." * 29 + "G")]
LONG = 20_000
PRICE = Price(3, 15)


def flat_rate(messages):
    return Reply(solver(messages), input_tokens=700, output_tokens=300)


def uneven(long):
    """One reply in five is long and slow."""

    def reply(messages):
        is_long = zlib.crc32(json.dumps(messages).encode()) % 5 == 0
        time.sleep(0.1 * is_long)
        return Reply(solver(messages), output_tokens=long if is_long else 10)

    return reply


def cost(server, price):
    return sum(sent * price.input + received * price.output for sent, received in server.billed) / 1e6


@pytest.mark.parametrize(("concurrency", "cap"), [(8, 1), (128, 1), (128, 15)])
def test_with_an_output_limit_the_cap_holds_with_uneven_replies(play, concurrency, cap):
    settings = {"limit": 60, "repeats": 3, "concurrency": concurrency, "max_output_tokens": LONG}
    with ChatServer(uneven(LONG), keep=False) as server:
        result = play(server, price=PRICE, max_cost=cap, **settings)
    assert cap - 0.32 < cost(server, PRICE) <= cap
    assert cost(server, PRICE) == pytest.approx(sum(row["cost"] for row in result.rows()))
    assert server.most_in_flight > 1
    assert "--max-cost is" in result.stopped


@pytest.mark.parametrize("concurrency", [8, 32, 128])
@pytest.mark.parametrize(("long", "cap"), [(64_000, 4), (128_000, 1), (128_000, 40)])
def test_the_cap_holds_with_no_other_flag(play, concurrency, long, cap):
    with ChatServer(uneven(long), keep=False, limits=Limits()) as server:
        for _ in range(2):
            result = play(server, price=PRICE, max_cost=cap, limit=60, repeats=3, concurrency=concurrency)
            assert cap - long * 15e-6 - 0.02 < cost(server, PRICE) <= cap
    assert "output_limit" not in {row["terminated_reason"] for row in result.rows()}
    assert server.most_in_flight > 1 or cap == 1
    assert "--max-cost is" in result.stopped


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_reply_that_the_cap_cuts_off_interrupts_its_episode_and_changes_no_row(play, provider):
    def reply(messages):
        return Reply(solver(messages), output_tokens=64_000 if len(messages) == 6 else 10)

    with served(provider, reply, limits=Limits()) as (server, model):
        settings = {"models": replace(model, price=PRICE), "worlds": [drawn("@....G")]}
        (row,) = play(server, max_cost=0.5, **settings).rows()
        assert (row["terminated_reason"], row["moves"], server.answered) == ("interrupted", "RR", 3)
        assert 0.45 < cost(server, PRICE) <= 0.5
        resumed = list(play(server, max_cost=5, **settings).rows())
        assert server.answered == 6
        assert resumed == list(play(server, out="uncapped.db", **settings).rows())


def test_probes_keep_the_cap(tmp_path):
    with ChatServer(lambda messages: Reply("up", output_tokens=64_000), limits=Limits()) as server:
        model = Model("m", base_url=server.url, price=PRICE)
        result = misstep.probe(models=model, probes=30, max_cost=0.9, out=tmp_path / "run.db")
    assert 0.8 < cost(server, PRICE) <= 0.9
    assert {row["terminated_reason"] for row in result.probe_rows()} <= {"interrupted"}


def test_short_replies_let_more_calls_start_and_a_rare_long_one_is_asked_for_again(play):
    calls = itertools.count()

    def reply(messages):
        return Reply(solver(messages), output_tokens=50_000 if next(calls) == 60 else 10)

    with ChatServer(reply, limits=Limits(), delay=0.02) as server:
        result = play(server, price=PRICE, max_cost=3, worlds=[drawn("@" + "." * 9 + "G")], repeats=8)
    assert server.most_in_flight > 2
    assert [row["success"] for row in result.rows()] == [True] * 8
    assert cost(server, PRICE) <= 3


@pytest.mark.parametrize(
    "complaint",
    [
        Limits().complaint,
        "max_tokens is too large for this model.",
        "Invalid max_tokens value, the valid range of max_tokens is [1, {most}]",
        "This model's maximum context length is {most} tokens. However, you requested {limit} tokens.",
        "The request exceeds the context window.",
    ],
)
@pytest.mark.parametrize("cap", [0.5, 50])
def test_a_server_that_finds_the_caps_limit_too_large_plays_as_it_does_without_a_cap(play, complaint, cap):
    with ChatServer(solver, limits=Limits(8192, 8192, complaint)) as server:
        (row,) = play(server, price=PRICE, max_cost=cap, worlds=[drawn("@..G")]).rows()
    assert (row["success"], server.answered) == (True, 3)


def test_the_caps_limit_makes_room_for_an_accounts_tokens_a_minute(play):
    with ChatServer(solver) as server:
        answer = server.handle

        def handle(path, headers, body):
            asked = 500 + (output_limit(body) or 0)
            message = f"Request too large on tokens per min (TPM): Limit 30000, Requested {asked}."
            return Raw(429, {"error": {"message": message}}) if asked > 30_000 else answer(path, headers, body)

        server.handle = handle
        (row,) = play(server, price=PRICE, max_cost=50, worlds=[drawn("@..G")]).rows()
    assert row["success"]
    assert {output_limit(request.body) for request in server.requests} == {29_500}


def test_a_server_that_takes_no_output_limit_cannot_be_capped(play):
    with ChatServer(rejects=["max_tokens"]) as server, pytest.raises(InputError, match="Leave out any cap"):
        play(server, max_tokens=10**6)
    assert server.answered == 0


@pytest.mark.parametrize(("cap", "a_call"), [("max_tokens", 1000), ("max_cost", 0.01)])
@pytest.mark.parametrize("limit", [{}, {"max_output_tokens": 300}, {"extra": {"max_tokens": 300}}])
def test_a_cap_counts_the_whole_run_file(play, cap, a_call, limit):
    settings = {"worlds": CORRIDOR, "price": A_CENT_A_CALL, **limit}
    with ChatServer(flat_rate) as server:
        for calls in (12, 12, 20):
            result = play(server, **settings, **{cap: (calls + 0.9) * a_call})
            assert server.answered == sum(row["calls"] for row in result.rows()) == calls
            assert cap.replace("_", "-") in result.stopped
        result = play(server, **settings)
    assert (result.unfinished, result.stopped, server.answered) == (0, None, 30)


def test_a_cap_that_has_no_room_for_one_call_says_so(play):
    with ChatServer() as server:
        result = play(server, price=Price(0, 100), max_cost=1, max_output_tokens=LONG)
    assert (server.requests, "the next call could take $2.00" in result.stopped) == ([], True)


def test_a_server_that_ignores_the_limit_is_pointed_out_and_allowed_for(play, caplog):
    lengths = itertools.chain([LONG] * 4, itertools.repeat(128_000))
    with ChatServer(lambda messages: Reply(solver(messages), output_tokens=next(lengths))) as server:
        play(server, max_tokens=300_000, max_output_tokens=10, limit=8)
    assert 200_000 < sum(map(sum, server.billed)) <= 300_000
    assert "despite a limit of 10" in caplog.text


def test_a_time_out_counts_in_full_toward_the_cap_also_after_resuming(play, monkeypatch, no_waits, caplog):
    monkeypatch.setenv("MISSTEP_TIMEOUT", "1")
    settings = {"worlds": CORRIDOR, "price": Price(0, 10), "max_output_tokens": LONG, "max_cost": 0.5}
    with ChatServer(fault=lambda messages: "timeout") as server:
        (row,) = play(server, **settings).rows()
        assert (row["terminated_reason"], len(server.requests)) == ("interrupted", 2)
        assert "2 attempts gave no move, yet may be billed: up to $0.40" in caplog.text
        assert "$0.40 is spent" in play(server, **settings).stopped
    assert len(server.requests) == 2


def test_a_broken_reply_counts_toward_the_cap_as_billed(play, no_waits):
    broken = Raw(200, CASES["reply broken off with no finish reason"]["body"])
    with ChatServer(flat_rate, fault=faults_in_turn(*[broken] * 4)) as server:
        result = play(server, worlds=CORRIDOR, max_tokens=5100)
    assert f"{4 * 309 + 3 * 1000:,} is spent" in result.stopped


@pytest.mark.parametrize(
    "body", ['{"id": "1", "choices": [{"message": {"content": "I could', {"choices": [{"message": {"content": "{"}}]}]
)
def test_a_reply_that_breaks_off_before_its_token_counts_is_counted_in_full(play, no_waits, body):
    with ChatServer(fault=lambda messages: Raw(200, body, {"Content-Type": "application/json"})) as server:
        result = play(server, worlds=CORRIDOR, price=Price(0, 10), max_output_tokens=LONG, max_cost=0.5)
    assert (len(server.requests), "$0.40 is spent" in result.stopped) == (2, True)


def test_a_limit_that_the_server_refuses_is_not_sent_again_and_again(play):
    def handle(path, headers, body):
        limits.append(limit := output_limit(body))
        assert len(limits) < 20
        if limit > 2000:
            message = f"Request too large on tokens per min (TPM): Limit 2000, Requested {limit + 500}."
            return Raw(429, {"error": {"message": message}})
        return Raw(400, {"error": {"message": "max_tokens must be greater than the thinking budget."}})

    limits = []
    with ChatServer() as server, pytest.raises(InputError, match="rejects the output limit"):
        server.handle = handle
        play(server, price=PRICE, max_cost=50, worlds=CORRIDOR)
    assert limits == [128_000, 1500, 1500]


@pytest.mark.parametrize("provider", PROVIDERS)
def test_an_error_beside_a_billed_reply_counts_toward_the_cap(play, no_waits, provider):
    failed = spoiled(PROVIDERS[provider][0].wire, "error beside")
    with served(provider, flat_rate, fault=lambda messages: failed) as (server, model):
        result = play(server, models=model, worlds=CORRIDOR, max_tokens=2500, max_output_tokens=9)
    assert f"{309 * len(server.requests):,} is spent" in result.stopped
    assert 309 <= 309 * len(server.requests) <= 2500


def test_a_cost_cap_needs_a_price(play, tmp_path):
    with ChatServer() as server, pytest.raises(InputError, match="price of 'fake' is unknown"):
        play(server, max_cost=1)
    assert (server.requests, list(tmp_path.iterdir())) == ([], [])


def test_a_cap_is_not_pretended_when_no_tokens_are_reported(play):
    with ChatServer(lambda messages: Reply("up", usage=False)) as server:
        assert "no token counts" in play(server, max_tokens=10**6).stopped
    assert server.answered == 1


def test_calls_from_before_the_price_was_given_count_toward_the_cap(play, caplog):
    with ChatServer(flat_rate) as server:
        play(server, worlds=CORRIDOR, max_tokens=5900)
        play(server, worlds=CORRIDOR, max_cost=0.079, price=A_CENT_A_CALL)
    assert server.answered == 7
    assert "repriced 5 stored calls, which had no price, at $0.05" in caplog.text


def test_a_corrected_price_reprices_a_finished_run_and_no_other_model(play, caplog):
    with ChatServer(flat_rate) as server:
        play(server, worlds=CORRIDOR, price=Price(100, 100), label="other")
        play(server, worlds=CORRIDOR, price=Price(100, 100))
        for _ in range(2):
            rows = play(server, worlds=CORRIDOR, price=A_CENT_A_CALL).rows()
    assert {row["agent"]: row["cost"] for row in rows} == pytest.approx({"other": 3, "fake": 0.3})
    assert [message for message in caplog.messages if "repriced" in message] == [
        "model 'fake': repriced 30 stored calls, which had cost $3.00, at $0.30."
    ]


def test_cache_writes_have_a_price_of_their_own_also_when_repriced(play, monkeypatch):
    reply = Reply('{"move": "right"}', input_tokens=1000, output_tokens=10, cached_tokens=600, written_tokens=300)
    with AnthropicServer(lambda messages: reply) as server:
        for name, value in server.environ.items():
            monkeypatch.setenv(name, value)
        settings = {"worlds": [drawn("@G")], "max_output_tokens": 99}
        play(server, models="anthropic:claude-sonnet-5-5", **settings)
        (row,) = play(server, models=Model("anthropic:claude-sonnet-5-5", price="1,2,3,4"), **settings).rows()
    assert row["cost"] == pytest.approx((100 * 1 + 10 * 2 + 600 * 3 + 300 * 4) / 1e6)


@pytest.mark.parametrize("given", ["1,2,,4", (1, 2, None, 4), {"input": 1, "output": 2, "cache_write": 4}])
def test_a_price_for_writes_is_never_taken_for_the_price_of_reads(given):
    assert as_price(given) == Price(1, 2, None, 4)
