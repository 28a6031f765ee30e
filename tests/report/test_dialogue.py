"""The replay's prompts, against the bodies of the requests."""

import json
import re

import pytest

import misstep
from misstep.reporting.replays.dialogue import dialogue_data
from misstep.store.transcript import transcript
from tests.support import wire_formats
from tests.support.clients import PROVIDERS, served
from tests.support.model_servers import Raw, Reply, faults_in_turn
from tests.support.worlds import drawn

HALL = {"worlds": [drawn("@.....G")]}


def thinker(**more):
    """Each reply has a thought of its own. The second has no text, so its thought cannot go back."""
    turns = iter(range(1, 99))

    def reply(messages):
        turn = next(turns)
        return Reply("" if turn == 2 else '{"move": "right"}', thinking=f"Thought {turn}.", **more)

    return reply


def talk_of(run):
    [episode] = run.episodes()
    return dialogue_data(transcript(episode))


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize(
    ("factors", "carried"),
    [
        ({"carry_reasoning": True}, 5),
        ({"reply_style": "tool", "history": 3}, 3),
        ({"carry_reasoning": False, "reply_style": "tool"}, 0),
    ],
    ids=str,
)
def test_the_replay_shows_what_was_sent(play, provider, factors, carried):
    with served(provider, thinker()) as (server, model):
        talk = talk_of(play(models=model, **HALL, **factors))
    for turn, request in zip(talk["turns"], server.requests, strict=True):
        parts = [part for message in talk["log"][turn["start"] : turn["end"]] for part in message]
        said = [text.replace(" ", "") for kind, text, _ in parts if kind != "reasoning"]
        assert said == [message["content"].replace(" ", "") for message in request.messages[1:-1]]
        assert talk["system"] == request.messages[0]["content"]
        shown = [text for kind, text, _ in parts if kind == "reasoning"]
        assert shown == list(dict.fromkeys(re.findall(r"Thought \d+\.", json.dumps(request.body))))
        assert sum(kind == "tool call" for kind, *_ in parts) == len(server.wire.calls_and_results(request.body)[0])
        assert (talk["tool"] is not None) == bool(request.body.get("tools"))
    assert len(shown) == carried


def test_reasoning_that_the_provider_refused_or_dropped_is_told_apart(play):
    words = "messages.1.content.0: Invalid `signature` in `thinking` block"
    refusal = Raw(400, {"type": "error", "error": {"type": "invalid_request_error", "message": words}})
    with served("anthropic", thinker(), fault=faults_in_turn(None, refusal)) as (server, model):
        talk = talk_of(play("refused", models=model, carry_reasoning=True, **HALL))
    assert [turn["earlierReasoning"] for turn in talk["turns"][:3]] == [None, "refused", None]
    assert [wire_formats.signature(2) in json.dumps(one.body) for one in server.requests[2:4]] == [False, True]
    with served("anthropic", thinker(reasoning_dropped=True)) as (server, model):
        assert (
            talk_of(play("dropped", models=model, carry_reasoning=True, **HALL))["turns"][1]["earlierReasoning"]
            == "dropped"
        )


MOVE, LOOK = ("move", '{"move": "right"}'), ("look", '{"at": "wall"}')
ODD_REPLIES = [
    Reply("Going east.", thinking="Hmm.", calls=(MOVE, LOOK)),
    Reply(calls=(LOOK,)),
    Reply("right", calls=()),
]


@pytest.mark.parametrize("provider", PROVIDERS)
def test_every_call_and_result_is_shown_and_text_beside_a_call_is_no_reasoning(play, provider):
    replies = iter(ODD_REPLIES)
    with served(provider, lambda messages: next(replies)) as (server, model):
        run = play(models=model, worlds=[drawn("@.G")], reply_style="tool")
    talk = talk_of(run)
    shown = [[(heading.partition(" (")[0], text) for heading, text, _ in turn["reply"]] for turn in talk["turns"]]
    assert shown == [
        [
            ("Reasoning", "Hmm."),
            ("Text beside the call", "Going east."),
            ("Tool call: move", MOVE[1]),
            ("Tool call: look, not carried out", LOOK[1]),
        ],
        [("Tool call: look, not carried out", LOOK[1])],
        [("Reply with no tool call", "right")],
    ]
    assert [(row["thinking"], row["other_text"], len(row["tool_calls"])) for row in run.step_rows()] == [
        ("Hmm.", "Going east.", 2),
        ("", "", 1),
        ("", "", 0),
    ]
    body, text = server.requests[2].body, misstep.show(run, 1, step=3)
    calls, results = server.wire.calls_and_results(body)
    assert re.findall(r"^  tool call: (\w+):", text, re.MULTILINE) == ["move", "look"]
    assert text.count("  tool result:") == len(results) == len(calls) == 2
    for said in ("Going east.", "Hmm.", talk["notCarriedOut"]):
        assert text.count(said) == json.dumps(body).count(said) > 0 or (provider, said) == ("openrouter", "Hmm.")


class Chatty:
    def __init__(self):
        self.said = []

    def move(self, history, ask):
        self.said.append({"role": "user", "content": f"Turn {len(history)}.\nWhich way?"})
        self.said.append({"role": "assistant", "content": ask(self.said, system="Be brief.")})
        return self.said[-1]["content"]


@pytest.mark.parametrize("provider", PROVIDERS)
def test_the_prompts_of_a_users_agent_are_shown_also_after_resuming(play, provider):
    with served(provider, lambda messages: "right", fault=faults_in_turn(None, None, "key")) as (server, model):
        settings = {"agents": Chatty, "agent_models": model, **HALL}
        with pytest.raises(misstep.InputError):
            play(**settings)
        run = play(**settings)
    [episode] = run.episodes()
    kept = [[(one.role, one.text) for one in turn.asked[0].messages] for turn in transcript(episode)]
    assert kept == [[tuple(one.values()) for one in sent.messages] for sent in server.requests if not sent.fault]
    assert "  user, from the agent:\n  | Turn 3.\n  | Which way?" in misstep.show(run, 1)
    assert talk_of(run)["turns"][1]["asked"][0]["messages"] == [
        ["system", 1],
        ["user", 2],
        ["assistant", 1],
        ["user", 2],
    ]
