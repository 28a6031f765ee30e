"""Through Inspect too, a provider's fault is never scored."""

import inspect_ai
import pytest

from misstep.envs.world_files import write_worlds
from tests.support.clients import PROVIDERS
from tests.support.model_servers import ChatServer, Raw, Reply, faults_in_turn
from tests.support.players import inspect_environ, step_of
from tests.support.spoiled import CASES, COMPLAINTS, SPOILED, ended, spoiled, without_reason
from tests.support.worlds import drawn

pytestmark = pytest.mark.usefixtures("no_waits")
LEFT = '{"move": "left"}'
MODELS = {
    "compatible": ("openai-api/loopback/stand-in", {}),
    "openai": ("openai/gpt-5.6", {"responses_api": True}),
    "anthropic": ("anthropic/claude-opus-4-6", {"streaming": False}),
    "google": ("google/gemini-3-flash-preview", {}),
    "openrouter": ("openrouter/maker/stand-in", {}),
}


@pytest.fixture
def meet(tmp_path, monkeypatch):
    """Gives the sample's row, or its error, and the server."""

    def meet(fault=None, provider="compatible", reply=lambda messages: LEFT, drawing="G@", task=(), **settings):
        write_worlds([drawn(drawing)], worlds := tmp_path / "worlds.jsonl")
        with PROVIDERS[provider][0](reply, fault=fault) as server:
            for name, value in (inspect_environ(server, tmp_path) | server.environ).items():
                monkeypatch.setenv(name, value)
            name, options = MODELS[provider]
            model = inspect_ai.model.get_model(name, base_url=server.url, memoize=False, **options)
            settings |= {"max_tokens": 99, "reasoning_summary": "none"}
            [log] = inspect_ai.eval(
                "misstep/grid", model=model, task_args={"worlds": str(worlds), **dict(task)}, **settings
            )
        server.requests = [request for request in server.requests if "count_tokens" not in request.path]
        [sample] = log.samples
        if sample.scores and (sample.error or sample.scores["missteps"].metadata["terminated_reason"] == "interrupted"):
            assert set(sample.scores["missteps"].value.values()) == {None}
        return (sample.error.message if sample.error else sample.scores["missteps"].metadata), server

    return meet


@pytest.mark.parametrize("name", CASES)
def test_each_case(meet, name):
    case = CASES[name]
    first = Raw(case["status"], case["body"])
    fault = (lambda messages: first) if case["right"].startswith("exit") else faults_in_turn(first)
    row, server = meet(fault, "compatible" if case["wire"] == "chat" else case["wire"])
    if case["right"].startswith("exit"):
        assert "credit is spent" in row
        assert case["body"]["error"]["message"] in row
        return
    moves, ending = ("", "context_overflow") if case["right"] == "context_overflow" else ("L", "goal_activated")
    assert (row["moves"], row["terminated_reason"]) == (moves, ending)
    assert len(server.requests) == (2 if case["right"].startswith(("retried", "played")) else 1)
    assert row["dropped_settings"] == ("system_role" if case["right"].startswith("played") else None)


@pytest.mark.parametrize("provider", ["compatible", "openai", "anthropic"])
def test_spoiled_successes_late_in_an_episode_change_nothing(meet, provider):
    bad = [spoiled(PROVIDERS[provider][0].wire, kind) for kind in SPOILED]
    row, server = meet(
        faults_in_turn(None, *(each for fault in bad for each in (fault, None))), provider, drawing="G........@"
    )
    assert (row["moves"], len(server.requests)) == ("L" * 9, 9 + len(bad))


@pytest.mark.parametrize(("reason", "text"), [("content_filter", ""), ("error", '{"move": "down"}')])
def test_a_reply_that_the_provider_stopped_is_no_move(meet, reason, text):
    stopped = without_reason(ChatServer.wire, text)
    stopped.body["choices"][0]["finish_reason"] = reason
    assert meet(faults_in_turn(stopped))[0]["moves"] == "L"
    error, _ = meet(lambda messages: stopped)
    assert "no answer after" in error
    assert reason in error


def test_a_rejected_prompt_costs_one_sample(tmp_path, monkeypatch):
    write_worlds([drawn("@G", id="odd"), drawn("G@", id="one"), drawn("G.@", id="two")], worlds := tmp_path / "w.jsonl")
    refusal = Raw(400, {"error": {"message": "Nein."}})
    with ChatServer(lambda messages: refusal if "moves: right" in messages[1]["content"] else LEFT) as server:
        for name, value in inspect_environ(server, tmp_path).items():
            monkeypatch.setenv(name, value)
        model = inspect_ai.model.get_model(MODELS["compatible"][0], base_url=server.url, memoize=False)
        [log] = inspect_ai.eval("misstep/grid", model=model, task_args={"worlds": str(worlds)}, max_samples=1)
    assert {sample.id: bool(sample.error) for sample in log.samples} == {"odd": True, "one": False, "two": False}
    assert log.status == "error"
    assert log.results.scores[0].metrics["mean"].value == 1


def test_a_passing_fault_is_left_to_inspect(meet):
    row, server = meet(faults_in_turn(*["503"] * 3))
    assert (row["moves"], len(server.requests)) == ("L", 4)


def test_reasoning_goes_back_with_its_signature(meet):
    _, server = meet(
        None,
        "anthropic",
        lambda messages: Reply(LEFT, thinking=f"At {step_of(messages)}."),
        "G.@",
        {"carry_reasoning": "on"},
    )
    assert server.requests[1].body["messages"][1]["content"][0]["thinking"] == "At 0."


@pytest.mark.parametrize("provider", ["compatible", "openai", "anthropic"])
def test_a_success_that_inspect_cannot_read_is_retried(meet, provider):
    bad = [*(Raw(200, body) for body in COMPLAINTS), Raw(200, '{"id": "1", "', {"Content-Type": "application/json"})]
    assert meet(faults_in_turn(*bad), provider)[0]["moves"] == "L"


def test_a_refusal_or_a_lost_call_is_no_move(meet):
    assert meet(faults_in_turn(ended("stop", refusal="No."), ended("tool_calls")))[0]["moves"] == "L"


def test_a_google_reply_with_no_candidate_is_no_move(meet):
    assert meet(faults_in_turn(Raw(200, {"error": {"code": 500, "message": "No."}})), "google")[0]["moves"] == "L"


def test_a_429_that_never_lifts_is_not_retried_for_ever(meet, monkeypatch):
    monkeypatch.setenv("MISSTEP_RETRIES", "3")
    error, _ = meet(lambda messages: Raw(429, {"error": {"message": "Kein Guthaben."}}))
    assert "Kein Guthaben" in error


def test_a_time_out_is_retried_once(meet):
    assert "no answer after 2 attempts" in meet(lambda messages: "timeout", attempt_timeout=1)[0]


def test_a_fault_is_not_scored_with_score_on_error(meet):
    error, _ = meet(faults_in_turn(None, "key"), drawing="G.@", score_on_error=True)
    assert "Incorrect API key" in error


def test_a_limit_that_retries_use_up_is_no_failure(meet):
    broken = spoiled(ChatServer.wire, "broken JSON")
    assert meet(lambda messages: broken, token_limit=400)[0]["terminated_reason"] == "interrupted"
