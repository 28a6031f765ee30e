import pytest
from hypothesis import given
from hypothesis import strategies as st

from misstep.agents.lm.turns import HarnessError
from misstep.store.calls import pack, unpack
from misstep.store.transcript import transcript
from tests.support.fake_models import erratic
from tests.support.model_servers import ChatServer, faults_in_turn
from tests.support.worlds import drawn

SETTINGS = {"worlds": [drawn("@.......G")], "budget": 1, "memory": "a_harness:M"}
PLAIN = """
class M:
    def summary(self, history, replies):
        return f"At {history.knowledge.position}, after {replies[-1:]}" if len(history) % 2 else None
"""
BLOCKING = """
class M:
    notes = ""
    def summary(self, history, ask):
        self.notes += ask(f"Go on from: {self.notes}", system="Keep notes.", max_output_tokens=50)
        return self.notes
"""
PARALLEL = """
import asyncio
class M:
    notes = ""
    async def summary(self, history, ask):
        self.notes += "".join(await asyncio.gather(ask(f"One {self.notes}"), ask(f"Two {self.notes}")))
        return self.notes
"""


@pytest.mark.parametrize(("source", "calls_a_step"), [(PLAIN, 1), (BLOCKING, 2), (PARALLEL, 3)])
def test_a_harness_is_capped_and_resumed_at_no_cost(play, write_harness, caplog, source, calls_a_step):
    write_harness(source)
    with ChatServer(erratic) as server:
        (whole,) = play(server, "whole.db", **SETTINGS).episodes()
    asked_for_moves = [request.messages for request in server.requests if "Step" in request.messages[-1]["content"]]
    with ChatServer(erratic) as server:
        tokens = whole.row["input_tokens"]
        for cap in (1, tokens // 5, tokens // 2):
            assert play(server, max_tokens=cap, **SETTINGS).unfinished == 1
        (resumed,) = play(server, **SETTINGS).episodes()
    assert resumed.row == whole.row
    assert resumed.row["calls"] == server.answered == 9 * calls_a_step
    turns = list(transcript(resumed))
    assert [turn.messages[-1].text for turn in turns] == [messages[-1]["content"] for messages in asked_for_moves]
    assert {len(turn.asked) for turn in turns} == {calls_a_step - 1}
    assert "wrote other text" not in caplog.text


def test_a_harness_call_has_its_own_prompt_and_is_retried(play, write_harness):
    write_harness(BLOCKING)
    with ChatServer(erratic, fault=faults_in_turn("500", "429")) as server:
        assert play(server, schema=True, temperature=0.5, **SETTINGS).new == 1
    own, move = server.requests[2:4]
    assert [message["content"] for message in own.messages] == ["Keep notes.", "Go on from: "]
    assert (own.body["temperature"], "response_format" in own.body, "response_format" in move.body) == (
        0.5,
        False,
        True,
    )
    assert move.messages[-1]["content"].endswith(erratic(own.messages))


def test_a_harness_cannot_hide_a_providers_fault(play, write_harness, monkeypatch):
    monkeypatch.setenv("MISSTEP_RETRIES", "0")
    write_harness("""
        class M:
            def summary(self, history, ask):
                for _ in range(5):
                    try:
                        return ask("Notes?")
                    except Exception:
                        pass
                return "no notes"
    """)
    with ChatServer(erratic, fault=faults_in_turn(None, None, "500")) as server:
        (row,) = play(server, **SETTINGS).rows()
    assert (row["terminated_reason"], row["steps"], len(server.requests)) == ("interrupted", 1, 3)


def test_a_harness_that_is_not_repeatable_resumes_with_a_warning(play, write_harness, caplog):
    write_harness("""
        import uuid
        class M:
            async def summary(self, history, ask):
                return await ask(str(uuid.uuid4())) + str(uuid.uuid4())
    """)
    with ChatServer(erratic) as server:
        play(server, max_tokens=1500, **SETTINGS)
        assert play(server, **SETTINGS).new == 1
    assert server.answered <= 9 * 2 + 1
    assert "wrote other text" in caplog.text


@pytest.mark.parametrize(
    ("body", "message"),
    [("return 1 / (len(history) - 2) and 'x'", r"a_harness.py, line 3: ZeroDivisionError"), ("return 7", "not int")],
)
def test_a_bug_in_a_harness_stops_the_run(play, write_harness, body, message):
    write_harness(f"class M:\n  def summary(self, history):\n    {body}")
    with ChatServer(erratic) as server, pytest.raises(HarnessError, match=message):
        play(server, **SETTINGS)


@given(st.lists(st.text(st.characters() | st.sampled_from("ab\ud800"))), st.text(), st.text())
def test_packed_notes_come_back_whole(middles, start, end):
    before = ""
    for notes in [*(start + middle + end for middle in middles), "", start]:
        assert unpack(pack(notes, before), before) == notes
        before = notes


def test_growing_notes_take_little_room():
    def notes(steps):
        return f"Step {steps}\nSeen: {list(range(steps))}\nLeft: {list(range(7, 7 * steps, 7))}\n"

    assert len(pack(notes(1001), notes(1000))) < len(notes(1001)) / 30
    assert len(pack("x" * 10**6 + " and more", "x" * 10**6)) < 40
