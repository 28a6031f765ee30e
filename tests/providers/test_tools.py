"""A request that offers a tool gets a call of it, and earlier turns go back as calls and their results."""

import json

import pytest

from misstep.models.calls import Message
from tests.support import wire_formats
from tests.support.clients import OPENING, PROVIDERS, SCHEMA, TOOL, after, serving
from tests.support.model_servers import Raw, Reply, faults_in_turn

each_provider = pytest.mark.parametrize("provider", PROVIDERS)
UP, LEFT = '{"move": "up"}', '{"move": "left"}'


def calls_sent(caller):
    return len(caller.server.wire.calls_and_results(caller.body)[0])


@pytest.mark.parametrize(
    ("provider", "forced"),
    [
        ("compatible", '"tool_choice": "required"'),
        ("openrouter", '"tool_choice": "required"'),
        ("openai", '"tool_choice": "required"'),
        ("anthropic", '"type": "any"'),
        ("google", '"mode": "ANY"'),
    ],
)
@pytest.mark.parametrize("limit", [None, 50])
def test_the_tool_is_forced_and_its_arguments_are_the_answer(provider, forced, limit):
    with serving(provider, reply=lambda messages: Reply("I see.", calls=(("move", LEFT),))) as caller:
        answer = caller.ask(tool=TOOL, max_output_tokens=limit)
    assert (json.loads(answer.text), answer.called_tool, answer.dropped) == ({"move": "left"}, True, ())
    assert answer.thinking == ""
    assert forced in json.dumps(caller.body)
    assert TOOL.description in json.dumps(caller.body["tools"])


@each_provider
@pytest.mark.parametrize("carry", [True, False])
def test_own_and_scripted_turns_go_back_as_calls_with_the_observation_as_the_result(provider, carry):
    scripted = [*OPENING, Message("assistant", LEFT), Message("user", "You see a lamp.")]
    with serving(provider, reply=lambda messages: Reply(UP, thinking="Hm.")) as caller:
        first = caller.ask(scripted, tool=TOOL)
    with serving(provider) as resumed:
        resumed.ask(after(first, scripted), tool=TOOL, carry_reasoning=carry)
    said = [message["content"] for message in resumed.server.requests[0].messages]
    assert said[1::2] == ["You see a wall.", "You see a lamp.", "You see a door."]
    assert [json.loads(turn)["move"] for turn in said[2::2]] == ["left", "up"]
    assert calls_sent(resumed) == 2
    assert any(mark in json.dumps(resumed.body) for mark in ("Hm.", wire_formats.signature(4))) == carry


@each_provider
@pytest.mark.parametrize("reply", [Reply(UP, calls=()), Reply("", calls=(("fly", UP),))])
def test_a_reply_that_does_not_call_the_tool_stays_a_plain_turn(provider, reply, caplog):
    with serving(provider, reply=lambda messages: reply) as caller:
        answer = caller.ask(tool=TOOL)
        caller.ask(after(answer), tool=TOOL)
    assert (answer.text, answer.called_tool, calls_sent(caller)) == (reply.text, False, 0)
    assert ("without calling the tool" in caplog.text) == (not reply.calls)


@each_provider
def test_of_two_calls_the_first_counts_and_both_get_a_result(provider):
    with serving(provider, reply=lambda messages: Reply(calls=(("move", LEFT), ("move", UP)))) as caller:
        answer = caller.ask(tool=TOOL)
        caller.ask(after(answer), tool=TOOL)
    assert (json.loads(answer.text), calls_sent(caller)) == ({"move": "left"}, 2)
    assert "Not carried out" in json.dumps(caller.body)


@pytest.mark.parametrize("provider", ["compatible", "openai", "openrouter"])
def test_arguments_that_are_not_json_go_back_as_text(provider):
    with serving(provider, reply=lambda messages: Reply(calls=(("move", "{move: up"),))) as caller:
        answer = caller.ask(tool=TOOL)
        caller.ask(after(answer), tool=TOOL)
    assert (answer.text, calls_sent(caller)) == ("{move: up", 0)


@pytest.mark.parametrize(
    ("name", "reasoning"), [("claude-sonnet-5-5", None), ("claude-opus-4-6", "high"), ("claude-haiku-4-5", "low")]
)
def test_a_model_that_cannot_be_forced_while_it_thinks_keeps_its_thinking(name, reasoning, caplog):
    with serving("anthropic", name=f"anthropic:{name}") as caller:
        answer = caller.ask(tool=TOOL, reasoning=reasoning)
    assert (answer.called_tool, answer.dropped) == (True, ("tool_choice",))
    assert (caller.body["tool_choice"]["type"], "thinking" in caller.body) == ("auto", reasoning is not None)
    assert "offered but not forced" in caplog.text


def test_a_server_that_refuses_to_force_the_tool_is_offered_it():
    refusal = Raw(400, {"error": {"message": "Thinking mode does not support this tool_choice"}})
    with serving(fault=faults_in_turn(refusal)) as caller:
        assert caller.ask(tool=TOOL, reasoning="low").dropped == ("tool_choice",)
    assert (caller.body["tool_choice"], caller.body["reasoning_effort"]) == ("auto", "low")


def test_a_schema_makes_the_tool_strict():
    with serving("openai") as caller:
        caller.ask(tool=TOOL, schema=SCHEMA)
    assert (caller.body["tools"][0]["strict"], "text" in caller.body) == (True, False)


@pytest.mark.parametrize("provider", ["openai", "anthropic", "openrouter"])
def test_tool_results_are_marked_for_caching_only_where_they_are_repeated(provider):
    def marked(**options):
        with serving(provider) as caller:
            caller.converse(6, tool=TOOL, **options)
        turns = map(json.dumps, caller.body.get("messages") or caller.body["input"])
        return [turn for turn in turns if "cache" in turn and "Turn" in turn]

    assert "Turn 5." in marked()[0] if provider == "openrouter" else "Turn 4." in marked()[1]
    assert marked(window=2) == []
    assert not any("Summary" in turn for turn in marked(summary=lambda turn: " Summary."))
