"""A provider's fault ends in a retry or in an error of its own, and never in an answer."""

import socket
import time

import pytest

from misstep.models.calls import ContextOverflow, Model, ProviderRefusal, ProviderUnavailable
from misstep.models.retry_policy import backoff
from tests.support import wire_formats
from tests.support.clients import PROVIDERS, calling, serving
from tests.support.model_servers import TRANSIENT, Raw, Reply, faults_in_turn, seeded_faults

each_provider = pytest.mark.parametrize("provider", PROVIDERS)
UP = '{"move": "up"}'


def completion(message, **choice):
    choices = [{"index": 0, "message": {"role": "assistant", **message}, **choice}]
    return Raw(200, {"id": "1", "object": "chat.completion", "created": 1, "model": "m", "choices": choices})


def failure(status, message, headers=None, **fields):
    return Raw(status, {"error": {"message": message, **fields}}, headers or {})


@each_provider
def test_passing_faults_are_retried(provider, no_waits):
    with serving(provider, fault=faults_in_turn(*TRANSIENT), retries=len(TRANSIENT)) as caller:
        assert caller.ask().text == UP
    assert len(caller.server.requests) == len(TRANSIENT) + 1


@each_provider
@pytest.mark.parametrize("fault", ["429", "500", "drop"])
def test_retries_are_bounded_and_the_sdk_adds_none(provider, fault, no_waits):
    with (
        serving(provider, fault=lambda messages: fault, retries=2) as caller,
        pytest.raises(ProviderUnavailable, match="after 3 attempts"),
    ):
        caller.ask()
    assert len(caller.server.requests) == 3


@each_provider
def test_a_call_that_gets_no_answer_times_out_and_is_retried_once(provider, no_waits):
    with (
        serving(provider, fault=lambda messages: "timeout", retries=10, timeout=0.2) as caller,
        pytest.raises(ProviderUnavailable, match=r"2 attempts .*time limit"),
    ):
        caller.ask()


@each_provider
@pytest.mark.filterwarnings("ignore:Handling of this content block")
@pytest.mark.parametrize("limit", [None, 50])  # without one, Anthropic's reply is streamed
def test_a_malformed_success_is_a_fault_and_not_an_empty_reply(provider, limit, no_waits):
    as_json = {"Content-Type": "application/json"}
    bodies = [
        Raw(200, "<html>Please sign in</html>"),
        Raw(200, "", as_json),
        Raw(200, '{"id": "1", "choi', as_json),
        Raw(200, None),
        Raw(200, []),
        Raw(200, {}),
        Raw(200, {"choices": [], "candidates": [], "output": [], "content": []}),
        Raw(200, {"choices": [{}], "candidates": [{}], "output": [{}], "content": [{}]}),
        Raw(200, {"error": {"code": 502, "message": "Upstream failed"}}),
        completion({"content": None}),
        completion({"content": '{"move": "le'}, finish_reason="error"),
        completion({"content": '{"move": "le'}, finish_reason="abort"),
    ]
    with serving(provider, fault=faults_in_turn(*bodies), retries=len(bodies)) as caller:
        assert caller.ask(max_output_tokens=limit).text == UP
    assert len(caller.server.requests) == len(bodies) + 1


def test_a_stream_that_breaks_off_is_retried(no_waits):
    wire = wire_formats.Anthropic()
    events = list(wire.events(wire.answer({"model": "m"}, Reply("left", input_tokens=9, output_tokens=1), 2)))
    overloaded = 'event: error\ndata: {"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}\n\n'
    streams = ["".join(events[:1]), "".join(events[:3]), "".join([*events[:3], overloaded])]
    broken = [Raw(200, stream, {"Content-Type": "text/event-stream"}) for stream in streams]
    with serving("anthropic", fault=faults_in_turn(*broken)) as caller:
        assert caller.ask().text == UP


@pytest.mark.parametrize(("reason", "cut_off"), [(None, False), ("eos", False), ("model_length", True)])
def test_other_servers_finish_reasons_are_understood(reason, cut_off):
    with serving(reply=lambda messages: completion({"content": "up"}, finish_reason=reason), retries=0) as caller:
        answer = caller.ask()
    assert (answer.text, answer.cut_off) == ("up", cut_off)


@each_provider
@pytest.mark.parametrize(
    ("fault", "message"), [("key", "_KEY was refused"), ("model", "no such model"), ("quota", "credit is spent")]
)
def test_a_refusal_stops_at_once(provider, fault, message):
    with serving(provider, fault=lambda messages: fault) as caller, pytest.raises(ProviderRefusal, match=message):
        caller.ask()
    assert len(caller.server.requests) == 1


@each_provider
def test_an_overflow_is_not_retried(provider):
    with serving(provider, fault=lambda messages: "overflow") as caller, pytest.raises(ContextOverflow):
        caller.ask(max_output_tokens=50, droppable=frozenset({"max_output_tokens"}))
    assert len(caller.server.requests) == 1


@pytest.mark.parametrize(
    "message",
    [
        "This model's maximum context length is 4096 tokens. However, you requested 5000 tokens.",
        "The decoder prompt (length 5000) is longer than the maximum model length of 4096.",
        "The input (5000 tokens) is longer than the model's context length (4096 tokens).",
        "input length and `max_tokens` exceed context limit: 199000 + 8192 > 200000",
        "The prompt (total length 25938) is too long to fit into the model (context length 4096).",
        "You passed 4097 input tokens. However, the model's context length is only 4096 tokens.",
        "max_tokens must be at least 1, got -53.",
        "This model's maximum prompt length is 131072 but the request contains 537812 tokens.",
        "Input is too long for requested model.",
        "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).",
        "However, the model is loaded with context length of only 4096 tokens, which is not enough.",
    ],
)
def test_other_wordings_of_an_overflow(message):
    with serving(fault=lambda messages: failure(400, message)) as caller, pytest.raises(ContextOverflow):
        caller.ask()


@pytest.mark.parametrize(
    "fault",
    [
        failure(429, "Too many tokens a minute. Please reduce the length of the messages."),
        failure(500, "Context size has been exceeded."),
    ],
)
def test_a_busy_server_is_not_taken_for_an_overflow(fault, no_waits):
    with serving(fault=faults_in_turn(fault)) as caller:
        assert caller.ask().text == UP


@pytest.mark.parametrize(
    "fault",
    [
        completion({"content": ""}, finish_reason="content_filter"),
        failure(400, "Invalid prompt: it may violate our usage policy.", code="invalid_prompt"),
    ],
)
def test_a_content_filter_interrupts_one_episode_after_few_attempts(fault, no_waits):
    with serving(fault=lambda messages: fault, retries=10) as caller, pytest.raises(ProviderUnavailable):
        caller.ask()
    assert len(caller.server.requests) == 3


def test_an_error_page_is_quoted_short_and_harmless():
    page = Raw(400, "<html>\n\x1b[2J" + "blah " * 5000)
    with serving(fault=lambda messages: page) as caller, pytest.raises(ProviderUnavailable) as refusal:
        caller.ask()
    assert len(str(refusal.value)) < 600
    assert str(refusal.value).isprintable()


def test_a_url_without_its_path_gets_a_hint():
    with (
        serving() as served,
        calling(Model("m", base_url=served.server.url.removesuffix("/v1"))) as caller,
        pytest.raises(ProviderRefusal, match="ends in /v1"),
    ):
        caller.ask()


def test_a_server_that_never_was_there_stops_the_run(no_waits):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        model = Model("m", base_url=f"http://127.0.0.1:{reserved.getsockname()[1]}/v1")
        with calling(model) as caller, pytest.raises(ProviderRefusal, match="that the server is running"):
            caller.ask()


def test_a_missing_certificate_file_gets_a_message(monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing.pem"))
    with serving() as caller, pytest.raises(ProviderRefusal, match="certificate variables"):
        caller.ask()


def test_a_server_that_goes_away_interrupts_the_episode(no_waits):
    with serving(fault=faults_in_turn(None, "drop")) as caller:
        caller.ask()
        caller.server.__exit__()
        with pytest.raises(ProviderUnavailable, match="no connection"):
            caller.ask()


@each_provider
def test_retry_after_holds_back_every_call(provider, no_waits):
    times, faults = [], faults_in_turn("429")

    def fault(messages):
        times.append(time.monotonic())
        return faults(messages)

    with serving(provider, fault=fault, retry_after=0.3) as caller:
        caller.ask_at_once(2)
    assert times[1] - times[0] >= 0.3


def test_a_wait_of_hours_stops_the_run():
    with (
        serving(fault=lambda messages: "429", retry_after=7200) as caller,
        pytest.raises(ProviderRefusal, match="7,200"),
    ):
        caller.ask()


def test_waits_double_up_to_a_minute_and_never_undercut_the_provider():
    assert backoff(1, None) == pytest.approx(0.25, rel=0.25)
    assert backoff(5, None) == pytest.approx(4, rel=0.25)
    assert backoff(5000, 1) == pytest.approx(60, rel=0.25)
    assert backoff(1, 30) == 30


def test_many_calls_get_through_seeded_faults_with_one_warning_a_kind(no_waits, caplog):
    with serving(fault=seeded_faults(0.2), concurrency=8, retries=10) as caller:
        answers = caller.ask_at_once(100)
    assert [answer.text for answer in answers] == [UP] * 100
    assert caller.server.answered == 100 < len(caller.server.requests)
    assert len(caplog.messages) == 2
