import copy
import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from misstep.api.scoring import trace
from misstep.core.logged_episode import LoggedEpisode
from misstep.core.needs.record import EpisodeRecord
from misstep.errors import InputError
from misstep.io.json_stream import Record
from misstep.logs.scan import Scan
from misstep.loops.episode_watch import EpisodeWatch
from misstep.loops.monitor import LoopMonitor
from misstep.scoring.diagnosing import Diagnoser
from tests.support import logs
from tests.support.logs import CYCLE, PAGING, WRITERS, save

SAME_ERROR = [("run", {"try": f"way{index}"}, "Error: the disk is full") for index in range(6)]


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_the_same_findings(name, rows_of, caplog):
    write, format, has_tokens = WRITERS[name]
    [row] = rows_of(write(CYCLE))
    assert (row["format"], row["timeline"], row["cycle_length"]) == (format, "..ooo!!!!!", 2)
    assert (row["steps"], row["first_alarm_step"], row["steps_after_alarm"]) == (10, 6, 4)
    assert (row["tokens"], row["tokens_after_alarm"]) == ((1100, 440) if has_tokens else (None, None))
    assert [(row["looping"], row["steps"]) for row in rows_of(write(PAGING))] == [(False, 10)]
    assert [(row["reason"], row["first_alarm_step"]) for row in rows_of(write(SAME_ERROR))] == [("same_failure", 4)]
    assert not caplog.records


def call(id, name, **arguments):
    return {"id": id, "function": {"name": name, "arguments": json.dumps(arguments)}}


def test_parallel_calls_are_paired_by_id(rows_of):
    messages = []
    for turn in range(4):
        answers = [{"role": "tool", "tool_call_id": f"{name}{turn}", "content": name * 2} for name in "ab"]
        messages.append({"role": "assistant", "tool_calls": [call(f"{name}{turn}", name) for name in "ab"]})
        messages += answers[:: -1 if turn % 2 else 1]
    assert rows_of(messages)[0]["timeline"] == "..ooo!!!"


def test_parallel_calls_that_fail_together_are_not_a_loop(rows_of):
    calls = {"role": "assistant", "tool_calls": [call(str(k), "get", part=k) for k in range(8)]}
    answers = [{"role": "tool", "tool_call_id": str(k), "content": "Error: offline"} for k in range(8)]
    assert rows_of([calls, *answers])[0]["timeline"] == "." * 8


def test_a_call_without_a_result_takes_no_other_result(rows_of):
    lost = {"role": "assistant", "tool_calls": [call("call_0", "lost")]}
    assert rows_of([lost, *logs.openai(CYCLE)[2:], lost])[0]["timeline"] == "...ooo!!!!!!"


def test_the_older_function_calls(rows_of):
    asked = {"role": "assistant", "function_call": {"name": "next", "arguments": "{}"}}
    messages = [message for page in "123333" for message in (asked, {"role": "function", "content": page})]
    assert rows_of(messages)[0]["timeline"] == "...oo!"


@pytest.mark.parametrize(("screens", "loops"), [("abcdef", False), ("aaaaaa", True)])
def test_screenshots_are_results(screens, loops, rows_of):
    messages = logs.anthropic([("scroll", {}, "")] * 6)
    for message, screen in zip(messages[2::2], screens, strict=True):
        message["content"][0]["content"] = [{"type": "image", "source": {"type": "base64", "data": screen}}]
    assert rows_of(messages)[0]["looping"] == loops


def test_a_result_marked_as_an_error_is_a_failure(rows_of):
    messages = logs.anthropic([("try", {"way": index}, "nope") for index in range(4)])
    assert not rows_of(messages)[0]["looping"]
    for message in messages[2::2]:
        message["content"][0]["is_error"] = True
    assert rows_of(messages)[0]["reason"] == "same_failure"


def test_a_reworded_description_is_the_same_command(rows_of):
    steps = [("Bash", {"command": "ls", "description": f"Look, take {index}"}, "a.py") for index in range(4)]
    assert rows_of(logs.claude_code(steps))[0]["cycle"] == ['Bash {"command": "ls"}']


def test_subagents_are_episodes_of_their_own(rows_of):
    side = [{**record, "isSidechain": True, "agentId": "x"} for record in logs.claude_code(CYCLE)]
    mixed = [record for pair in zip(logs.claude_code(PAGING), side, strict=True) for record in pair]
    assert [(row["id"], row["looping"]) for row in rows_of(mixed)] == [("s", False), ("s/x", True)]
    nested = logs.atif(PAGING)[0] | {"subagent_trajectories": [logs.atif(CYCLE)[0] | {"trajectory_id": "x"}]}
    assert [(row["id"], row["looping"]) for row in rows_of([nested])] == [("s", False), ("x", True)]


def test_spans_without_content_are_not_taken_for_a_loop(rows_of):
    with pytest.raises(InputError, match="content capture"):
        rows_of(logs.otlp([{"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "read"}] * 9))


def test_messages_in_which_no_step_is_found_are_an_error(rows_of):
    with pytest.raises(InputError, match="no step"):
        rows_of([{"messages": [{"role": "user", "content": "Hello"}]}])


def test_traces_of_one_conversation_are_one_episode(rows_of):
    attributes = {"gen_ai.tool.name": "ls", "gen_ai.tool.call.result": "a", "gen_ai.conversation.id": "c"}
    spans = [{"context": {"trace_id": f"0x{index}"}, "attributes": attributes} for index in range(4)]
    assert [(row["id"], row["looping"]) for row in rows_of(spans)] == [("c", True)]


def test_a_folder_with_a_file_for_each_event(tmp_path):
    for event in logs.openhands(CYCLE):
        save(tmp_path / "session" / "events" / f"{event['id']}.json", [event])
    assert [row["timeline"] for row in trace(tmp_path)] == ["..ooo!!!!!"]


@pytest.mark.parametrize(
    ("fields", "success"),
    [
        ({}, None),
        ({"success": False}, False),
        ({"success": "True"}, True),
        ({"success": 1}, True),
        ({"reward": 0.5}, False),
        ({"reward": 1.0}, True),
        ({"report": {"resolved": True}}, True),
    ],
)
def test_outcomes(fields, success, rows_of):
    assert rows_of(logs.plain(CYCLE, **fields))[0]["success"] is success


def places(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from places(value[key])


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["type", "id", "role", "a"]), inner),
    max_leaves=3,
)


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 10_000), st.booleans(), JSON), min_size=1, max_size=5))
def test_any_damage_gives_rows_or_a_clear_error(name, changes):
    records = copy.deepcopy(WRITERS[name][0](CYCLE[:2]))
    spots = list(places(records))
    for index, remove, value in changes:
        parent, key = spots[index % len(spots)]
        if remove and isinstance(parent, dict):
            parent.pop(key, None)
        else:
            parent[key] = value
    with suppress(InputError):
        for episode in Scan("log").episodes(Record(1, record) for record in records):
            if isinstance(episode, LoggedEpisode):
                watch = EpisodeWatch(episode, LoopMonitor()).watch()
                row = json.loads(json.dumps(watch.row(), allow_nan=False))
                assert row["steps"] == len(row["timeline"]) == len(list(episode.calls()))
                episode.reference = {"calls": [{"tool": "back", "arguments": {"pages": 1}}], "answer": "soup"}
                needs = Diagnoser([]).diagnose(episode, watch).columns["needs"]
                assert needs is None if EpisodeRecord(episode).lacks_results() else needs >= 1


def test_the_samples_of_real_logs(shared_data, caplog):
    rows = trace(shared_data / "agent-logs" / "formats")
    assert [(row["format"], row["steps"], row["tokens"]) for row in rows] == [
        ("atif", 3, 2412),
        ("atif", 2, 300),
        ("claude-code", 1, None),
        ("codex", 3, None),
        ("mini-swe-agent", 18, 120_206),
        ("openhands", 2, 9444),
        ("opentelemetry", 2, 172),
        ("opentelemetry", 0, 54),
        ("opentelemetry", 2, 150),
        ("swe-agent", 12, 123_981),
    ]
    assert not any(row["looping"] for row in rows)
    assert not caplog.records


@pytest.mark.slow
def test_catches_and_false_alarms_on_real_episodes(shared_data):
    rows = trace(shared_data / "agent-logs" / "outcomes")
    failed, successful = ([row["looping"] for row in rows if row["success"] is outcome] for outcome in (False, True))
    assert (len(failed), len(successful)) == (540, 958)
    assert sum(failed) >= 212
    assert sum(successful) <= 7
