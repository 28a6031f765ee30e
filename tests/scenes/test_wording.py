"""Reading a model's action, and a user's own wording."""

import sys
from pathlib import Path

import pytest

import misstep
from misstep.envs.replies import read_action
from misstep.store.transcript import transcript
from tests.support.model_servers import ChatServer

TERSE = """
class Terse:
    def system_prompt(self, usual):
        return "Answer with an arrow."

    def describe(self, observation, usual):
        return f"At {observation.position}."

    def write(self, move, usual):
        return {"up": "^", "down": "v", "left": "<", "right": ">"}[move]

    def read(self, reply, usual):
        return {"^": "up", ">": "right"}.get(reply, usual)
"""


@pytest.mark.parametrize(
    ("reply", "action"),
    [
        ('{"action": "open door"}', "open door"),
        ('{"reason": "the \\"action\\": \\"x\\" failed", "action": "Go North"}', "go north"),
        ('```json\n{"action": "say \\"hi\\""}\n```', 'say "hi"'),
        ('<think>{"action": "wait"}</think>Then: {"action": "go north"} it is.', "go north"),
        ("{'action': 'go north'}", "go north"),
        ("Thought: the hall is new.\n**Action:** go north.", "go north"),
        ("> take red key", "take red key"),
        ('{"action": "go north"} or {"action": "wait"}', None),
        ('{"action": ["go north"]}', None),
        ('{"action": ""}', None),
        ("I am not sure what to do", None),
        ("The door is shut. Perhaps go north?", None),
        ("", None),
    ],
)
def test_the_action_in_a_reply(reply, action):
    assert read_action(reply, ["go north"]) == action


def test_strict_and_cut_off_replies():
    assert read_action("go north", ["go north"], cut_off=True) is None
    assert read_action('Well: {"action": "go north"}', ["go north"], strict=True) is None
    assert read_action('{"action": "go north"}', [], strict=True) == "go north"


def test_own_wording_on_the_grid_resumes_and_replays_without_its_code(write_module):
    write_module("words", TERSE)
    with ChatServer(lambda messages: "^>"[len(messages) // 2 % 2]) as server:
        settings = {"models": "mock", "base_url": server.url, "suite": "paper", "limit": 1, "budget": 2}
        settings |= {"wording": "words:Terse", "assist": "exploit", "out": "run.db"}
        [calm] = misstep.run(**settings | {"out": "calm.db"}).rows()
        server.requests.clear()
        assert misstep.run(**settings, max_tokens=calm["input_tokens"] // 3).unfinished
        [stored] = misstep.run(**settings).episodes()
    assert stored.row == calm
    assert (calm["wording"], calm["unreadable_replies"]) == ("words:Terse", 0)
    Path("words.py").unlink()
    del sys.modules["words"]
    sent = [request.body["messages"] for request in server.requests]
    assert [[{"role": m.role, "content": m.text} for m in turn.messages] for turn in transcript(stored)] == sent
    assert (sent[0][0]["content"], sent[0][1]["content"][:4]) == ("Answer with an arrow.", "At (")


def test_a_failing_wording_stops_the_run_and_is_no_error_of_the_models(write_module, shop, cli):
    write_module("words", "class Bad:\n    def read(self, reply, usual):\n        return reply.missing")
    with ChatServer() as server:
        model = "--model", "mock", "--base-url", server.url, "--env", "shop:Shop", "--seeds", 1
        result = cli("run", *model, "--wording", "words:Bad", "--out", "run.db")
    assert (result.code, "words:Bad failed in read(self, reply, usual)" in result.err) == (1, True)
    assert [(row["steps"], row["calls"]) for row in misstep.Run("run.db").rows()] == [(0, 1)]
