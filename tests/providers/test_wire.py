"""What goes to each provider, and how its replies are read."""

import json
import pkgutil
import re
import warnings

import pytest

from misstep.models import messages as conversion
from misstep.models.calls import Message, PromptRejected, ProviderRefusal
from tests.support import wire_formats
from tests.support.clients import OPENING, PROVIDERS, SCHEMA, after, serving
from tests.support.model_servers import KEY, Raw, Reply, faults_in_turn

each_provider = pytest.mark.parametrize("provider", PROVIDERS)
SIGNING = ["openai", "anthropic", "google", "openrouter"]


def thoughtful(messages):
    return Reply("up", thinking="Let me see.")


@each_provider
def test_a_reply_has_its_text_thinking_and_tokens(provider):
    reply = Reply("süd ↑", thinking="Let me see.", input_tokens=900, output_tokens=40, cached_tokens=700)
    with serving(provider, reply=lambda messages: reply) as caller:
        answer = caller.ask()
    [request] = caller.server.requests
    assert request.messages == [{"role": message.role, "content": message.text} for message in OPENING]
    assert any(KEY in value for value in request.headers.values())
    assert (answer.text, answer.thinking, answer.cut_off, answer.dropped) == ("süd ↑", "Let me see.", False, ())
    assert (answer.input_tokens, answer.output_tokens, answer.cached_tokens) == (900, 40, 700)
    assert "127.0.0.1" not in answer.raw
    assert OPENING[1].text not in answer.raw


@pytest.mark.parametrize("cut_off", [False, True])
@pytest.mark.parametrize(
    ("wire", "reply_type"),
    [
        (wire_formats.Chat(), "openai.types.chat:ChatCompletion"),
        (wire_formats.Responses(), "openai.types.responses:Response"),
        (wire_formats.Anthropic(), "anthropic.types:Message"),
        (wire_formats.Google(), "google.genai.types:GenerateContentResponse"),
    ],
)
def test_the_loopback_replies_fit_the_providers_own_types(wire, reply_type, cut_off):
    reply = Reply("the move", "Hm.", cut_off, input_tokens=9, output_tokens=3, calls=(("move", "{}"),))
    parsed = pkgutil.resolve_name(reply_type).model_validate_json(json.dumps(wire.answer({"model": "m"}, reply, 2)))
    assert "the move" in parsed.model_dump_json()


def test_a_name_goes_to_a_compatible_server_as_typed_and_with_nothing_else():
    with serving(name="openai/gpt-5:Q4") as caller:
        caller.ask()
        assert caller.body.keys() == {"model", "messages", "stream"}
        caller.ask(temperature=0)
    assert (caller.body["model"], caller.body["temperature"]) == ("openai/gpt-5:Q4", 0)


@each_provider
def test_settings_that_were_not_asked_for_are_not_sent(provider):
    with serving(provider) as caller:
        caller.ask()
    sent = json.dumps(caller.body).lower()
    assert [word for word in ("temperature", "top_p", "effort", "thinking", "schema") if word in sent] == []
    assert ("tokens" in sent) == (provider == "anthropic")  # which requires a limit


@pytest.mark.parametrize(
    ("provider", "paths"),
    [
        ("compatible", "temperature reasoning_effort max_tokens response_format.json_schema.schema"),
        ("openai", "temperature reasoning.effort max_output_tokens text.format.schema"),
        ("anthropic", "temperature output_config.effort max_tokens output_config.format.schema"),
        ("google", "temperature thinkingConfig.thinking_level maxOutputTokens responseJsonSchema"),
        ("openrouter", "temperature reasoning.effort max_tokens response_format.json_schema.schema"),
    ],
)
def test_settings_go_out_exactly_as_asked(provider, paths):
    def at(value, path):
        for name in path.split("."):
            value = value[name]
        return value

    with serving(provider) as caller:
        caller.ask(temperature=0, reasoning="minimal", max_output_tokens=3000, schema=SCHEMA)
    temperature, effort, limit, schema = (
        at(caller.body.get("generationConfig", caller.body), p) for p in paths.split()
    )
    assert (temperature, effort.lower(), limit) == (0, "minimal", 3000)
    assert schema["properties"]["move"]["enum"] == ["up", "down", "left", "right"]
    assert caller.server.requests[0].messages[0]["content"] == OPENING[0].text


@pytest.mark.filterwarnings("ignore::pydantic_ai.exceptions.DeprecatedModelWarning")
@pytest.mark.parametrize("reasoning", [None, "high"])
@pytest.mark.parametrize(
    "name", ["openai:o3", "anthropic:claude-opus-4-7", "anthropic:claude-haiku-4-5", "openrouter:openai/gpt-5"]
)
def test_the_provider_and_not_the_library_decides_on_a_temperature(name, reasoning):
    with serving(name.partition(":")[0], name=name) as caller:
        caller.ask(temperature=0.3, reasoning=reasoning)
    assert caller.body["temperature"] == 0.3


def test_anthropic_gets_a_temperature_under_the_api_version_that_takes_one():
    with serving("anthropic") as caller:
        caller.ask(temperature=0)
    assert caller.server.requests[0].headers["anthropic-version"] == "2023-06-01"


def test_openrouter_is_told_not_to_ignore_settings():
    with serving("openrouter", model={"extra": {"provider": {"order": ["a"]}}}) as caller:
        caller.ask(temperature=0)
    assert caller.body["provider"] == {"require_parameters": True, "order": ["a"]}


@each_provider
def test_extra_fields_are_sent(provider):
    with serving(provider, model={"extra": {"top_k": 5, "options": {"a": [1]}}}) as caller:
        caller.ask(max_output_tokens=50)
    assert (caller.body["top_k"], caller.body["options"]) == (5, {"a": [1]})


@pytest.mark.parametrize("provider", SIGNING)
def test_a_stored_reply_carries_its_signature_to_a_new_client(provider):
    with serving(provider, reply=thoughtful) as caller:
        first = caller.ask(reasoning="low")
    with serving(provider) as resumed:
        resumed.ask(after(first), reasoning="low")
    assert wire_formats.signature(2) in json.dumps(resumed.body)
    assert resumed.server.requests[0].messages[2] == {"role": "assistant", "content": "up"}


def test_a_prompt_whose_signatures_are_refused_goes_again_without_them(caplog):
    stale = Raw(400, {"error": {"code": 400, "message": "messages.1: Invalid `signature` in `thinking` block"}})
    with serving("openrouter", reply=thoughtful, fault=faults_in_turn(None, stale, None, stale)) as caller:
        answer = caller.ask(after(caller.ask()), reasoning="low", droppable=frozenset({"reasoning"}))
        assert wire_formats.signature(2) not in json.dumps(caller.body)
        with pytest.raises(PromptRejected, match="Invalid `signature`"):
            caller.ask()
    assert (answer.text, answer.dropped, answer.reasoning_dropped) == ("up", (), True)
    assert "earlier reasoning" in caplog.text


@each_provider
@pytest.mark.parametrize("thinking", ["", "Hm."])
def test_an_empty_reply_is_the_models_own_and_keeps_its_turn(provider, thinking):
    with serving(provider, reply=lambda messages: Reply("", thinking=thinking)) as caller:
        answer = caller.ask()
        caller.ask(after(answer))
    assert (answer.text, answer.cut_off, len(caller.server.requests)) == ("", False, 2)
    assert caller.server.requests[1].messages[2] == {"role": "assistant", "content": "(empty reply)"}


@each_provider
@pytest.mark.parametrize("text", ['{"mo', ""])
def test_a_cut_off_reply_is_marked_and_not_retried(provider, text):
    with serving(provider, reply=lambda messages: Reply(text, thinking="So far", cut_off=True)) as caller:
        answer = caller.ask(max_output_tokens=20)
    assert (answer.text, answer.cut_off, len(caller.server.requests)) == (text, True, 1)


def test_answers_from_another_model_are_pointed_out(caplog):
    def served_by(name):
        return Raw(
            200, wire_formats.Responses().answer({"model": name}, Reply("up", input_tokens=9, output_tokens=1), 2)
        )

    replies = faults_in_turn(*map(served_by, ["gpt-5.6"] * 3))
    with serving("openai", name="openai:gpt-4.1", reply=replies) as caller:
        caller.ask_at_once(3)
    [warning] = caplog.messages
    assert "come from 'gpt-5.6'" in warning


def test_inline_thinking_is_kept_apart_from_the_text():
    with serving(reply=lambda messages: "<think>down?</think>up") as caller:
        answer = caller.ask()
    assert (answer.thinking, answer.text) == ("down?", "up")


@each_provider
def test_half_a_surrogate_pair_can_be_stored_and_sent_back(provider):
    with serving(provider, reply=lambda messages: "up \ud83d") as caller:
        answer = caller.ask()
        caller.ask(after(answer))
    assert answer.text == caller.server.requests[-1].messages[2]["content"] == "up ?"
    assert json.loads(answer.raw.encode())


def test_a_stored_reply_that_cannot_be_read_goes_as_its_text():
    with serving() as caller:
        caller.ask([*OPENING, Message("assistant", "up", '{"kind": "other"}'), Message("user", "And now?")])
    assert caller.body["messages"][2] == {"role": "assistant", "content": "up"}


@pytest.mark.parametrize("provider", ["openai", "anthropic", "openrouter"])
def test_only_what_the_next_prompt_repeats_is_marked_for_caching(provider):
    def marked(body):
        return [json.dumps(turn) for turn in body.get("messages") or body["input"] if "cache" in json.dumps(turn)]

    with serving(provider) as caller:
        caller.converse(6, summary=lambda turn: " Summary.")
        growing = [turn for turn in marked(caller.body) if "Turn" in turn]
        caller.converse(6, window=2)
        sliding = [turn for turn in marked(caller.body) if "Turn" in turn]
    assert len(growing) == 2
    assert "Turn 3." in growing[0]
    assert "Turn 4." in growing[1]
    assert sliding == []


@pytest.mark.parametrize("name", ["openai:gpt-5.6", "openrouter:openai/gpt-5.6"])
@pytest.mark.parametrize("window", [None, 2])
def test_newer_openai_models_are_told_to_cache_only_what_is_marked(name, window):
    with serving(name.partition(":")[0], name=name) as caller:
        caller.converse(5, window=window)
    assert {request.body["prompt_cache_options"]["mode"] for request in caller.server.requests} == {"explicit"}


@pytest.mark.parametrize("provider", ["openai", "anthropic", "openrouter"])
def test_a_prefix_that_separate_requests_share_is_marked(provider):
    scripted = [OPENING[0]]
    for turn in range(6):
        scripted += [Message("user", f"Turn {turn}."), Message("assistant", "up")]
    with serving(provider) as caller:
        caller.ask(scripted[:-1], shared=(4, 9))
    turns = map(json.dumps, caller.body.get("messages") or caller.body["input"])
    assert re.findall(r"Turn \d", "".join(turn for turn in turns if "cache" in turn)) == ["Turn 1", "Turn 3"]


@each_provider
def test_reasoning_can_be_kept_out_of_later_turns(provider):
    with serving(provider, reply=thoughtful) as caller:
        answer = caller.ask(after(caller.ask()), carry_reasoning=False)
    assert caller.server.requests[1].messages[2] == {"role": "assistant", "content": "up"}
    assert [mark for mark in ("Let me see", wire_formats.signature(2)) if mark in json.dumps(caller.body)] == []
    assert answer.reasoning_dropped is False


@pytest.mark.parametrize(("provider", "limit"), [("anthropic", None), ("anthropic", 50), ("openai", None)])
def test_reasoning_that_the_provider_drops_is_recorded(provider, limit, caplog):
    with serving(provider, reply=lambda turns: Reply("up", "Hm.", reasoning_dropped=len(turns) > 2)) as caller:
        first = caller.ask(max_output_tokens=limit)
        second = caller.ask(after(first), max_output_tokens=limit)
    assert (first.reasoning_dropped, second.reasoning_dropped) == (False, True)
    assert "--carry-reasoning off" in caplog.text


def test_a_librarys_warning_reaches_the_user_and_the_process_keeps_its_own_handler():
    with pytest.warns(match="deprecated .* 2026-11-30"):
        handler = warnings.showwarning
        with serving("anthropic", name="anthropic:claude-sonnet-4-5") as caller:
            caller.ask()
        assert warnings.showwarning is handler


def test_a_model_without_cache_marks_gets_none():
    with serving("openai", name="openai:gpt-4.1") as caller:
        caller.converse(4)
    assert "prompt_cache" not in json.dumps(caller.body)


def test_each_message_is_converted_once_and_forgotten_when_unused():
    cache = conversion.MessageConverter(period=5)
    [first] = cache.convert(OPENING[:1])
    assert all(cache.convert(OPENING)[0] is first for _ in range(20))
    for _ in range(10):
        cache.convert(OPENING[1:])
    assert cache.convert(OPENING)[0] is not first


def tokens(messages):
    return sum(len(message["content"]) for message in messages) // 4


def test_a_server_that_drops_old_turns_is_refused():
    def forgetful(messages):
        kept = list(messages)
        while tokens(kept) > 150:
            del kept[1]
        return Reply("up", input_tokens=tokens(kept))

    with serving(reply=forgetful) as caller:
        caller.converse(6)
        with pytest.raises(ProviderRefusal, match="drops old turns"):
            caller.converse(16)


def test_one_long_prompt_with_few_tokens_is_refused():
    with (
        serving(reply=lambda messages: Reply("up", input_tokens=256)) as caller,
        pytest.raises(ProviderRefusal, match="drops old turns"),
    ):
        caller.ask([Message("user", "word " * 2000)])


@pytest.mark.parametrize("window", [None, 1, 5])
def test_a_window_or_a_shrinking_summary_is_not_taken_for_dropped_turns(caplog, window):
    with serving() as caller:
        caller.converse(16, window=window, summary=lambda turn: " (3, 4)" * (turn * 37 % 60))
    assert not caplog.records
