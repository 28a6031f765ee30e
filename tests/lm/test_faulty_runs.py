"""Whole runs against providers as they really are."""

import logging
import random
from collections import Counter

import pytest

import misstep
from misstep.models.calls import Model, Price
from tests.support.clients import PROVIDERS
from tests.support.fake_models import erratic, solver
from tests.support.model_servers import TRANSIENT, ChatServer, Raw, Reply
from tests.support.players import step_of
from tests.support.spoiled import CASES, SPOILED, spoiled
from tests.support.worlds import drawn

pytestmark = pytest.mark.usefixtures("no_waits")
CONTEXT = 30  # messages
RIGHT = '{"move": "right"}'


@pytest.fixture
def play_hosted(play, monkeypatch):
    def play_hosted(provider, reply, fault=None, rejects=(), **settings):
        server_class, name = PROVIDERS[provider]
        with server_class(reply, fault=fault, rejects=rejects) as server:
            for variable, value in server.environ.items():
                monkeypatch.setenv(variable, value)
            model = Model(name, "m", server.url if provider == "compatible" else None, price=Price(1, 2))
            return play(server, models=model, max_output_tokens=99, **settings), server

    return play_hosted


class Storm:
    """Spoils two requests in five, and words its overflows as no list does."""

    def __init__(self, wire):
        held = CASES["credit held by calls in flight, with Retry-After: 1"]["body"]
        self.faults = {
            **{kind: kind for kind in TRANSIENT},
            **{kind: spoiled(wire, kind) for kind in SPOILED},
            "a page": Raw(200, "<html>Try later.</html>"),
            "error alone": Raw(200, {"error": {"code": 503, "message": "No host is up."}}),
            "credit held": Raw(402, held, {"Retry-After": "0"}),
            "filtered": Raw(400, {"error": {"code": 400, "message": "It was flagged."}}),
            "gateway timed out": Raw(524, "A timeout occurred"),
            "balance spent": Raw(429, CASES["spent balance as 429"]["body"]),
        }
        self.met = Counter()
        self._rng = random.Random(0)
        self._order = self._rng.sample(list(self.faults), len(self.faults))

    def __call__(self, messages):
        if len(messages) > CONTEXT:
            return Raw(400, {"error": {"code": 400, "message": "The dialogue's input is beyond 900 tokens."}})
        if self._rng.random() > 0.4:
            return None
        kind = self._order[self.met.total() % len(self._order)]
        self.met[kind] += 1
        return self.faults[kind]


@pytest.mark.parametrize("provider", PROVIDERS)
def test_every_fault_in_one_run_gives_the_rows_of_a_calm_run(play_hosted, provider, tmp_path):
    settings = {"worlds": [drawn("@" + "." * n + "G", id=str(n)) for n in (1, 2, 3, 12)], "concurrency": 3}
    calm, _ = play_hosted(
        provider, erratic, lambda messages: "overflow" if len(messages) > CONTEXT else None, out="calm.db", **settings
    )
    storm, refusals = Storm(PROVIDERS[provider][0].wire), []
    for _ in range(20):
        try:
            if not play_hosted(provider, erratic, storm, **settings)[0].unfinished:
                break
        except misstep.InputError as refusal:
            refusals.append(str(refusal))
    stormy = misstep.Run(tmp_path / "run.db")
    assert list(stormy.rows()) == list(calm.rows())
    assert list(stormy.step_rows()) == list(calm.step_rows())
    assert "context_overflow" in [row["terminated_reason"] for row in calm.rows()]
    assert storm.met.keys() == storm.faults.keys()
    assert refusals
    assert all("Please recharge" in refusal for refusal in refusals)


def test_a_prompt_that_an_earlier_go_outdid_is_no_overflow(play):
    refusal = Raw(400, {"error": {"message": "Nein."}})
    long, short = drawn("@" + "." * 12 + "G", id="long"), drawn("@" + "." * 6 + "G", id="short")
    with ChatServer(solver) as server:
        play(server, worlds=[long])
        server.fault = lambda messages: refusal if len(messages) > 8 else None
        rows = play(server, worlds=[long, short]).rows()
    assert [row["terminated_reason"] for row in rows] == ["goal_activated", "interrupted"]


@pytest.mark.parametrize(
    ("reply", "warning"),
    [
        (lambda step: "I like\x1b[2J\nturtles", "4 of its first 4 replies hold no readable move"),
        (lambda step: RIGHT if step % 3 == 0 else "I like turtles", "4 of its first 6"),
        (lambda step: Reply("", thinking="Hmm", cut_off=True), "The output limit cuts them off"),
        (lambda step: "I like turtles" if step % 2 else RIGHT, None),
    ],
)
def test_mostly_unreadable_first_replies_get_one_warning_at_once(play, caplog, reply, warning):
    caplog.set_level(logging.WARNING)
    warned_at = []

    def model(messages):
        warned_at.append(bool(caplog.messages))
        return reply(step_of(messages))

    with ChatServer(model) as server:
        play(server, worlds=[drawn("@....G")], repeats=8, concurrency=1)
    warnings = [record.getMessage() for record in caplog.records if record.levelname == "WARNING"]
    assert [warning in message for message in warnings] == ([True] if warning else [])
    assert warned_at[6] == bool(warning)
    assert ("turtles" in caplog.text) == bool(warning and "of its" in warning)
    assert "\x1b[2J" not in caplog.text


def binding(messages):
    """A model whose thinking is bound to the prompt before it, which a summary changes from turn to turn."""
    summarised = "\n\n" in messages[-1]["content"]
    return Reply(RIGHT, thinking="East is open.", reasoning_dropped=summarised and step_of(messages) > 0)


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
def test_dropped_reasoning_is_recorded_and_compare_warns(play_hosted, provider, cli, caplog):
    result, _ = play_hosted(
        provider, binding, worlds=[drawn("@...G")], memory=["none", "summary"], carry_reasoning="on"
    )
    assert [(row["memory"], row["reasoning_dropped"]) for row in result.rows()] == [("none", 0), ("summary", 3)]
    assert "--carry-reasoning off" in caplog.text
    shown = cli("compare", result.path)
    assert "Earlier reasoning was dropped" in shown.out + shown.err


@pytest.mark.parametrize("provider", PROVIDERS)
def test_no_arm_carries_reasoning_when_that_is_switched_off(play_hosted, provider):
    def thinker(messages):
        return Reply(RIGHT, thinking="East is open.")

    for level in ("on", "off"):
        settings = {"worlds": [drawn("@.G")], "memory": ["none", "summary"], "carry_reasoning": level}
        result, server = play_hosted(provider, thinker, out=f"{level}.db", **settings)
        assert sum("East is open" in str(request.body) for request in server.requests) == (2 if level == "on" else 0)
        assert {row["carry_reasoning"] for row in result.rows()} == {level == "on"}


def test_no_name_claims_a_setting_that_was_dropped(play, cli):
    with ChatServer(solver) as server:
        answer = server.handle
        refusal = Raw(*server.wire.rejection("reasoning_effort"))
        server.handle = lambda *sent: refusal if sent[2].get("reasoning_effort") == "none" else answer(*sent)
        result = play(server, study="reasoning", worlds=[drawn("@G")])
    names = [row["condition"] for row in result.rows()]
    assert names == [f"fake [reasoning={level}]" for level in ("dropped", "low", "medium", "high")]
    for command in ("export", "compare"):
        shown = cli(command, result.path).out
        assert ("reasoning=dropped" in shown, "reasoning=none" in shown) == (True, False)
