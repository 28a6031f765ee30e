"""A setting that a model rejects is dropped in the open, or stops the run."""

import json

import pytest

from misstep.errors import InputError
from misstep.models.calls import PromptRejected, ProviderRefusal
from tests.support.clients import PROVIDERS, SCHEMA, serving
from tests.support.model_servers import Raw, faults_in_turn

each_provider = pytest.mark.parametrize("provider", PROVIDERS)
TEMPERATURE = frozenset({"temperature"})
pytestmark = pytest.mark.filterwarnings("ignore::pydantic_ai.exceptions.DeprecatedModelWarning")


def complaint(message, status=400):
    return Raw(status, {"error": {"code": status, "message": message}})


@each_provider
def test_a_droppable_setting_is_dropped_said_once_and_reported(provider, caplog):
    with serving(provider, rejects=["temperature"], concurrency=4, retries=0) as caller:
        answers = caller.ask_at_once(12, temperature=0, max_output_tokens=99, droppable=TEMPERATURE)
    assert {answer.dropped for answer in answers} == {("temperature",)}
    assert len(caller.server.requests) <= 12 + 4
    assert "99" in json.dumps(caller.body)
    [warning] = caplog.messages
    assert "rejects temperature=0" in warning


@each_provider
def test_the_users_own_setting_is_never_dropped(provider):
    with serving(provider, rejects=["temperature"]) as caller:
        caller.ask(temperature=0, droppable=TEMPERATURE)
        with pytest.raises(ProviderRefusal, match="rejects temperature=0"):
            caller.ask(temperature=0, reasoning="low", droppable=frozenset({"reasoning"}))
        with pytest.raises(ProviderRefusal, match="rejects temperature=0"):
            caller.ask(temperature=0)


def test_a_temperature_rejected_with_thinking_is_still_sent_without_thinking():
    both = frozenset({"temperature", "reasoning"})
    fault = faults_in_turn(complaint("`temperature` may only be set to 1 when thinking is enabled."))
    with serving("anthropic", fault=fault) as caller:
        assert caller.ask(temperature=0, reasoning="high", droppable=both).dropped == ("temperature",)
        assert caller.body["output_config"] == {"effort": "high"}
        assert caller.ask(temperature=0, reasoning="none", droppable=both).dropped == ()
        assert caller.body["temperature"] == 0


def test_several_settings_can_go():
    asked = {"reasoning": "low", "temperature": 0, "schema": SCHEMA}
    with serving(rejects=["temperature", "reasoning_effort", "response_format"]) as caller:
        assert caller.ask(**asked, droppable=frozenset(asked)).dropped == tuple(asked)
    assert caller.body.keys() == {"model", "messages", "stream"}


def test_a_rejection_of_something_else_drops_nothing():
    with (
        serving(rejects=["top_k"], model={"extra": {"top_k": 3}}) as caller,
        pytest.raises(PromptRejected, match=r"rejected the request .*top_k"),
    ):
        caller.ask(temperature=0, droppable=TEMPERATURE)
    assert len(caller.server.requests) == 1


def test_openrouter_names_no_setting_so_the_temperature_goes_first():
    fault = faults_in_turn(complaint("No endpoints found that can handle the requested parameters.", 404))
    with serving("openrouter", fault=fault) as caller:
        answer = caller.ask(temperature=0, reasoning="low", droppable=frozenset({"temperature", "reasoning"}))
    assert answer.dropped == ("temperature",)


@pytest.mark.parametrize(
    ("name", "level"),
    [
        ("google:gemini-2.5-pro", "none"),
        ("google:gemini-3.1-pro-preview", "none"),
        ("google:gemini-3.1-pro-preview", "max"),
        ("google:gemini-2.0-flash", "high"),
    ],
)
def test_a_level_that_a_model_lacks_is_not_swapped_for_another(name, level):
    with serving("google", name=name) as caller:
        with pytest.raises(ProviderRefusal, match=f"rejects reasoning={level}"):
            caller.ask(reasoning=level)
        assert caller.ask(reasoning=level, droppable=frozenset({"reasoning"})).dropped == ("reasoning",)
    assert len(caller.server.requests) == 1
    assert "thinkingConfig" not in caller.body["generationConfig"]


def test_older_models_get_a_level_as_a_budget():
    with serving("google", name="google:gemini-2.5-flash-lite") as caller:
        caller.ask(reasoning="none")
    assert caller.body["generationConfig"]["thinkingConfig"] == {"thinking_budget": 0}
    with serving("anthropic", name="anthropic:claude-haiku-4-5") as caller:
        caller.ask(reasoning="low", max_output_tokens=1500)
        assert caller.body["thinking"]["budget_tokens"] == 2048  # not shrunk to fit
        caller.ask(max_output_tokens=900_000)
        assert caller.body["max_tokens"] == 900_000


def test_the_output_limit_takes_its_newer_name_where_a_server_asks_for_that():
    fault = faults_in_turn(complaint("'max_tokens' is not supported. Use 'max_completion_tokens' instead."))
    with serving(fault=fault) as caller:
        assert caller.ask(max_output_tokens=50).dropped == ()
    assert caller.body["max_completion_tokens"] == 50
    assert "max_tokens" not in caller.body


@pytest.mark.parametrize("extra", [{"temperature": 1}, {"generationConfig": {"temperature": 1}}])
def test_an_extra_field_may_not_replace_a_setting(extra):
    with serving(model={"extra": extra}) as caller, pytest.raises(ProviderRefusal, match="would replace"):
        caller.ask(temperature=0)
    assert caller.server.requests == []


def test_a_mistyped_level_is_refused():
    with serving() as caller, pytest.raises(InputError, match="Did you mean 'high'"):
        caller.ask(reasoning="hihg")
