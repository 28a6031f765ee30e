"""Answers as providers really give them: each line of replies.jsonl, and its relatives on the other wire formats."""

import asyncio

import pytest

import misstep
from misstep.envs.world_files import write_worlds
from misstep.models.calls import ContextOverflow, Message, ModelAnswer, ProviderRefusal, ProviderUnavailable, Request
from tests.support.clients import PROVIDERS, TOOL, after, serving
from tests.support.model_servers import Raw, Reply, faults_in_turn
from tests.support.spoiled import CASES, COMPLAINTS, SPOILED, ended, spoiled, without_reason
from tests.support.worlds import drawn

each_provider = pytest.mark.parametrize("provider", PROVIDERS)
pytestmark = pytest.mark.usefixtures("no_waits")
UP, LEFT = '{"move": "up"}', '{"move": "left"}'


@pytest.fixture
def meet(cli, tmp_path, monkeypatch):
    """Runs the command on a world that takes one step left, with the named case as the first answer."""

    def meet(name, *flags):
        case = CASES[name]
        server_class, model = PROVIDERS["compatible" if case["wire"] == "chat" else case["wire"]]
        first = Raw(case["status"], case["body"], {"Retry-After": "1"} if "Retry-After" in name else {})
        write_worlds([drawn("G@")], worlds := tmp_path / "worlds.jsonl")
        with server_class(lambda messages: LEFT, fault=faults_in_turn(first)) as server:
            for variable, value in server.environ.items():
                monkeypatch.setenv(variable, value)
            place = ("--base-url", server.url) if case["wire"] == "chat" else ()
            out = tmp_path / "run.db"
            result = cli(
                "run", "--model", model, *place, "--worlds", worlds, "--max-output-tokens", 99, "--out", out, *flags
            )
        return result, next(iter(misstep.Run(out).rows()), None), server

    return meet


def named(right):
    found = [name for name, case in CASES.items() if case["right"].startswith(right)]
    assert found
    return pytest.mark.parametrize("name", found)


def test_every_case_has_a_test():
    assert all(case["right"].startswith(("retried", "exit 2", "context", "left", "played")) for case in CASES.values())


@named("retried")
def test_a_case_that_is_retried_and_never_scored(meet, name):
    result, row, server = meet(name)
    assert (result.code, row["moves"], row["calls"], len(server.requests)) == (0, "L", 1, 2)
    assert ("with fewer calls at once" in result.err) == ("in flight" in name)
    assert ("upstream died" in result.err) == (name == "error inside the choice")


@named("exit 2")
def test_a_case_that_stops_the_run_at_once(meet, name):
    result, row, server = meet(name)
    assert (result.code, row["terminated_reason"], row["steps"], len(server.requests)) == (2, "interrupted", 0, 1)
    assert CASES[name]["body"]["error"]["message"] in result.err


@named("context_overflow")
def test_a_case_that_is_an_overflow(meet, name):
    result, row, server = meet(name)
    assert (result.code, row["terminated_reason"], row["moves"], len(server.requests)) == (0, "context_overflow", "", 1)


@named("left")
@pytest.mark.parametrize("flags", [(), ("--strict",)])
def test_a_case_that_is_an_answer(meet, name, flags):
    result, row, server = meet(name, *flags)
    assert (result.code, row["moves"], len(server.requests)) == (0, "L", 1)
    assert ("reasoning field" in result.err) == ("reasoning field" in name)
    assert row["cached_tokens"] == (270 if "cached" in name else 0)


@named("played")
def test_a_case_with_no_system_role(meet, name):
    result, row, server = meet(name)
    refused, taken = (request.messages for request in server.requests)
    assert (result.code, row["moves"], row["dropped_settings"]) == (0, "L", "system_role")
    assert taken == [{"role": "user", "content": "\n\n".join(message["content"] for message in refused)}]


@each_provider
@pytest.mark.parametrize("fault", SPOILED)
def test_a_spoiled_success_is_never_an_answer(provider, fault):
    bad = spoiled(PROVIDERS[provider][0].wire, fault)
    with serving(provider, fault=faults_in_turn(None, bad, None, bad, bad), retries=1) as caller:
        assert [caller.ask(max_output_tokens=99).text for _ in range(2)] == [UP, UP]
        with pytest.raises(ProviderUnavailable, match="upstream died" if "error" in fault else "broken off|never ran"):
            caller.ask(max_output_tokens=99)


@each_provider
def test_a_whole_answer_counts_without_a_finish_reason(provider):
    whole = without_reason(PROVIDERS[provider][0].wire, f"West is new. ```json\n{LEFT}\n```")
    first = Reply(LEFT, model=None if provider == "google" else "m")
    with serving(provider, reply=lambda messages: first, fault=faults_in_turn(None, whole), retries=0) as caller:
        assert LEFT in [caller.ask(max_output_tokens=99) for _ in range(2)][1].text


def test_a_server_that_never_gives_a_finish_reason_can_give_an_unreadable_reply(caplog):
    wire = PROVIDERS["compatible"][0].wire
    with serving(reply=lambda messages: without_reason(wire, "I have no idea"), retries=2) as caller:
        assert [caller.ask().text for _ in range(3)] == ["I have no idea"] * 3
    assert len(caller.server.requests) == 5
    assert "gives no finish reasons" in caplog.text


@pytest.mark.parametrize("text", ["Let", "I could go down."])
def test_first_replies_that_are_broken_off_are_no_answers(text):
    broken = without_reason(PROVIDERS["compatible"][0].wire, text)
    with serving(fault=faults_in_turn(broken, broken)) as caller:
        assert caller.ask().text == UP


@each_provider
@pytest.mark.parametrize("body", COMPLAINTS, ids=str)
def test_a_success_that_holds_no_reply_is_quoted(provider, body):
    with (
        serving(provider, fault=lambda messages: Raw(200, body), retries=0) as caller,
        pytest.raises(ProviderUnavailable, match="upstream died"),
    ):
        caller.ask(max_output_tokens=99)


@each_provider
def test_an_output_limit_that_was_reached_with_no_output_is_a_fault(provider):
    hollow = PROVIDERS[provider][0].wire.answer({"model": "m"}, Reply("", "", True, 0, 0), 2)
    with serving(provider, fault=faults_in_turn(Raw(200, hollow))) as caller:
        assert caller.ask(max_output_tokens=99).text == UP


def test_a_tool_call_that_the_server_lost_is_a_fault():
    with serving(fault=faults_in_turn(ended("tool_calls"))) as caller:
        assert caller.ask(tool=TOOL).text == UP


def test_a_filter_is_quoted_in_its_words_alone():
    with (
        serving(fault=lambda messages: ended("stop", refusal="Not here.")) as caller,
        pytest.raises(ProviderUnavailable, match=r"filter: Not here\.\)"),
    ):
        caller.ask()


def test_a_reply_with_no_finish_reason_that_used_the_whole_limit_was_cut_off():
    with serving(reply=lambda messages: without_reason(PROVIDERS["compatible"][0].wire, '{"mo')) as caller:
        assert caller.ask(max_output_tokens=9).cut_off


@each_provider
@pytest.mark.parametrize("limit", [None, 99])
@pytest.mark.parametrize(
    ("body", "error", "words"),
    [
        ({"error": {"message": "Top up now.", "code": "402"}}, ProviderRefusal, "spent .*Top up now"),
        ({"error": "Your credit balance is too low"}, ProviderRefusal, "spent .*too low"),
        ({"base_resp": {"status_code": 1008, "status_msg": "insufficient balance"}}, ProviderRefusal, "spent"),
        ({"type": "error", "error": {"type": "authentication_error", "message": "Who?"}}, ProviderRefusal, "key.*Who"),
        ({"code": 1113, "msg": "Please recharge.", "success": False}, ProviderRefusal, "spent .*Please recharge"),
        ({"object": "error", "message": "prompt is too long: 9 > 8"}, ContextOverflow, "9 > 8"),
    ],
)
def test_an_error_alone_under_200_is_taken_for_what_it_says(provider, limit, body, error, words):
    with serving(provider, fault=lambda messages: Raw(200, body)) as caller, pytest.raises(error, match=words):
        caller.ask(max_output_tokens=limit)
    assert len(caller.server.requests) == 1


@each_provider
def test_a_model_may_write_of_an_error(provider):
    with serving(provider, reply=lambda messages: Reply(calls=(("move", '{"error": "none"}'),)), retries=0) as caller:
        assert "none" in caller.ask(tool=TOOL, max_output_tokens=99).text


@each_provider
def test_a_spent_balance_sent_as_a_429_stops_at_once(provider):
    spent = Raw(429, {"error": {"code": 429, "message": "Your account is suspended: insufficient balance."}})
    with serving(provider, fault=lambda messages: spent) as caller, pytest.raises(ProviderRefusal, match="suspended"):
        caller.ask()
    assert len(caller.server.requests) == 1


@each_provider
def test_a_429_that_never_lifts_is_taken_for_a_spent_balance(provider):
    wall = Raw(429, {"error": {"code": 429, "message": "Kein Guthaben."}})
    with (
        serving(provider, fault=lambda messages: wall) as caller,
        pytest.raises(ProviderRefusal, match=r"seems to be spent.*Kein Guthaben"),
    ):
        caller.ask()


def test_a_429_while_other_calls_are_answered_is_no_spent_balance():
    async def both(client):
        one, other = (Request([Message("user", text)]) for text in ("Limited.", "Fine."))
        return await asyncio.gather(client.ask(one), client.ask(other), return_exceptions=True)

    def fault(messages):
        return "429" if messages[0]["content"] == "Limited." else None

    with serving(fault=fault, retry_after=None) as caller:
        assert [type(outcome) for outcome in caller.run(both(caller.client))] == [ProviderUnavailable, ModelAnswer]


@each_provider
@pytest.mark.parametrize(
    ("reply", "text"),
    [
        (Reply("", thinking=f"```json\n{LEFT}\n```"), LEFT),
        (Reply("", thinking=f"Perhaps {LEFT}"), ""),
        (Reply("", thinking=LEFT, cut_off=True), ""),
        (Reply(f"analysisSay {UP}?assistantcommentaryNo.assistantfinal{LEFT}"), LEFT),
        (Reply(f"analysisThe form is {UP}", cut_off=True), ""),
        (Reply(f"final{LEFT}"), LEFT),
        (Reply(f"analysis shows: {LEFT}"), f"analysis shows: {LEFT}"),
    ],
)
def test_the_answer_is_told_from_the_reasoning_and_goes_back_alone(provider, reply, text):
    with serving(provider, reply=lambda messages: reply) as caller:
        answer = caller.ask()
        caller.ask(after(answer))
    assert answer.text == text
    assert caller.server.requests[1].messages[2]["content"] == (text or "(empty reply)")


def test_commentary_that_is_cut_off_is_no_answer():
    body = CASES["commentary, then a final answer"]["body"]
    cut = {"output": body["output"][:1], "status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    with serving("openai", reply=lambda messages: Raw(200, body | cut)) as caller:
        answer = caller.ask()
    assert (answer.text, answer.thinking, answer.cut_off) == ("", UP, True)


@pytest.mark.parametrize("field", ["prompt_cache_hit_tokens", "cached_tokens", "cache_read_input_tokens"])
def test_cached_tokens_in_other_fields(field):
    body = CASES["cached tokens in a field of their own (DeepSeek)"]["body"]
    usage = {"prompt_tokens": 300, "completion_tokens": 9, field: 270}
    with serving(reply=lambda messages: Raw(200, body | {"usage": usage})) as caller:
        assert caller.ask().cached_tokens == 270


@pytest.mark.parametrize(
    ("provider", "status", "words"),
    [
        ("google", 400, "Developer instruction is not enabled for models/gemma-3-27b-it"),
        ("compatible", 500, "Jinja Exception: Conversation roles must alternate user/assistant/user/assistant/..."),
        ("openai", 400, "Unsupported value: 'messages[0].role' does not support 'system' with this model."),
        ("openrouter", 400, "System messages are not allowed."),
        ("anthropic", 400, "The system prompt is not supported by this model."),
    ],
)
def test_a_model_with_no_system_role_gets_the_rules_in_the_first_turn(provider, status, words):
    def fault(messages):
        return Raw(status, {"error": {"code": status, "message": words}}) if messages[0]["role"] == "system" else None

    with serving(provider, fault=fault, retries=0) as caller:
        answer = caller.ask(after(caller.ask()))
    assert (answer.dropped, len(caller.server.requests)) == (("system_role",), 3)
    assert caller.server.requests[2].messages[0] == {"role": "user", "content": "The rules.\n\nYou see a wall."}


@pytest.mark.parametrize(
    ("provider", "field"), [("compatible", "finish_reason"), ("openrouter", "native_finish_reason")]
)
@pytest.mark.parametrize("reason", ["model_length", "model_context_window_exceeded"])
def test_a_context_that_fills_during_the_reply_is_an_overflow(provider, field, reason):
    body = without_reason(PROVIDERS[provider][0].wire, '{"mo').body
    body["choices"][0] |= {"finish_reason": "length", field: reason}
    with serving(provider, reply=lambda messages: Raw(200, body)) as caller, pytest.raises(ContextOverflow):
        caller.ask()
