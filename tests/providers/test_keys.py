"""Names, URLs and keys are checked before any call, and no key goes anywhere but to its own server."""

import base64
import logging
import subprocess
import sys
import traceback
import warnings

import pytest

from misstep.errors import InputError
from misstep.models.calls import Model, ProviderRefusal, ProviderUnavailable
from misstep.models.client import Client
from misstep.models.endpoint import HOSTS
from misstep.models.notices import Notices
from tests.support.clients import PROVIDERS, calling, serving
from tests.support.model_servers import KEY, ChatServer, Raw, Reply, faults_in_turn

LOCAL = "http://127.0.0.1:8080/v1"  # never called


@pytest.fixture(autouse=True)
def no_keys(monkeypatch):
    for host in HOSTS.values():
        for variable in (*host.key_variables, host.url_variable):
            monkeypatch.delenv(variable, raising=False)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Model("antropic:claude"), "Did you mean 'anthropic'"),
        (Model("gpt-4.1"), "PROVIDER:NAME"),
        (Model("openai:"), "PROVIDER:NAME"),
        (Model("llama3:8b"), "give --base-url"),
        (Model(" ", base_url=LOCAL), "empty"),
        (Model("openai:gpt-4.1"), "set the environment variable OPENAI_API_KEY"),
        (Model("google:gemini"), "GOOGLE_API_KEY or GEMINI_API_KEY"),
        (Model("m", base_url=LOCAL, key_env="NO_SUCH_KEY"), "set the environment variable NO_SUCH_KEY"),
        (Model("m", base_url=LOCAL, key_env=KEY), "not the key itself"),
        (Model("m", base_url="127.0.0.1:8080/v1"), "not a URL"),
        (Model("m", base_url=""), "not a URL"),
        (Model("m", base_url="http://[::1/v1"), "not a URL"),
        (Model("m", base_url=f"http://me:{KEY}@127.0.0.1:eighty/v1"), "not a URL"),
        (Model("m", base_url=LOCAL, extra={"stream": True}), "extra field 'stream'"),
        (Model("m", base_url=LOCAL, extra={"a": {1}}), "JSON values"),
    ],
)
def test_a_bad_model_is_refused_before_any_call(model, message):
    with pytest.raises(InputError, match=message) as error:
        Client(model, concurrency=1)
    assert KEY not in str(error.value)


@pytest.mark.parametrize(
    ("variable", "value"),
    [("OPENAI_API_KEY", f"“{KEY}”"), ("OPENAI_BASE_URL", "here"), ("MISSTEP_TIMEOUT", "0"), ("MISSTEP_RETRIES", "-1")],
)
def test_a_bad_variable_is_named(monkeypatch, variable, value):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv(variable, value)
    with pytest.raises(InputError, match=variable) as error:
        Client(Model("openai:gpt-4.1"), concurrency=1)
    assert KEY not in str(error.value)


def test_the_environment_sets_the_retries_and_a_key_may_end_in_a_newline(monkeypatch):
    monkeypatch.setenv("MISSTEP_RETRIES", "1")
    monkeypatch.setenv("MY_KEY", KEY + "\r\n")
    with (
        ChatServer(fault=lambda messages: "500") as server,
        calling(Model("m", base_url=server.url + "/chat/completions/", key_env="MY_KEY")) as caller,
        pytest.raises(ProviderUnavailable),
    ):
        caller.ask()
    assert [request.headers["authorization"] for request in server.requests] == [f"Bearer {KEY}"] * 2


def test_making_a_client_imports_no_sdk():
    code = f"""
import sys
from misstep.models.calls import Model
from misstep.models.client import Client
Client(Model("m", base_url={LOCAL!r}), concurrency=1)
print([name for name in ("pydantic_ai", "openai", "anthropic", "httpx2") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def test_nothing_meant_for_openai_goes_to_another_server(monkeypatch):
    for variable in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(variable, KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Gateway-Key: {KEY}")
    with ChatServer() as server, calling(Model("m", base_url=server.url)) as caller:
        caller.ask()
    assert KEY not in str(server.requests)
    assert "authorization" not in server.requests[0].headers


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_key_that_the_server_echoes_goes_no_further(provider, caplog):
    caplog.set_level(logging.INFO)
    echo = {"error": {"message": f"{'x' * 380} {KEY} is wrong"}}  # where the quote is cut short
    faults = faults_in_turn(Raw(500, echo, {"Retry-After": "0"}), None, Raw(401, echo))
    with serving(provider, reply=lambda messages: Reply(f"up {KEY}", thinking=KEY), fault=faults) as caller:
        answer = caller.ask()
        with pytest.raises(ProviderRefusal) as refusal:
            caller.ask()
    assert answer.text == caller.client.redact(f"up {KEY}") == "up [redacted]"
    assert "retrying" in caplog.text
    assert KEY[:7] not in repr(answer) + caplog.text + "".join(traceback.format_exception(refusal.value))


def test_credentials_in_a_url_reach_the_server_and_nothing_else(caplog):
    caplog.set_level(logging.INFO)
    caplog.set_level(logging.INFO, logger="httpx2")  # Inspect quiets it for the whole process
    token = base64.b64encode(b"me:p@ss").decode()
    faults = faults_in_turn(None, Raw(403, f"p@ss, p%40ss, {token} and {KEY} are wrong"))
    with ChatServer(fault=faults) as server:
        url = server.url.replace("//", "//me:p%40ss@") + f"?code={KEY}"
        with calling(Model("m", base_url=url)) as caller:
            answer = caller.ask()
            with pytest.raises(ProviderRefusal) as refusal:
                caller.ask()
    assert server.requests[0].headers["authorization"] == f"Basic {token}"
    assert server.requests[0].path == f"/v1/chat/completions?code={KEY}"
    shown = repr(answer) + caplog.text + str(refusal.value)
    assert "chat/completions?code=" in caplog.text
    assert [secret for secret in ("p@ss", "p%40ss", token, KEY) if secret in shown] == []


def test_a_dummy_key_does_not_change_a_reply(monkeypatch):
    monkeypatch.setenv("MY_KEY", "up")
    with ChatServer() as server, calling(Model("m", base_url=server.url, key_env="MY_KEY")) as caller:
        assert caller.ask().text == '{"move": "up"}'


def test_a_librarys_warning_shows_no_key():
    notices = Notices("model", [KEY])
    shown = warnings.formatwarning(f"unexpected value {KEY!r}", UserWarning, "sdk.py", 1)
    assert (KEY in shown, notices.redact(KEY) in shown) == (False, True)
